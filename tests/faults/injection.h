#pragma once

#include <glib.h>

/* The linker puts these wrappers between the library's objects and the functions that they call;
 * see meson.build. */

typedef enum
{
  FAULT_ALLOCATION,
  /* Opening, writing, syncing, linking and renaming a file. */
  FAULT_FILE,
  N_FAULTS,
} Fault;

/* Lets @n_passes calls of this kind pass, and fails the next. */
void fault_arm (Fault fault, int n_passes);

/* Tells whether that call came. */
gboolean fault_disarm (Fault fault);

/* Tells whether the last file operation that failed is one that a save can do without: an open,
 * which has a second way, or the sync of a folder. */
gboolean fault_was_dispensable (void);
