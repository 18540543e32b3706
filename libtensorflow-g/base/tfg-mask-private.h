#pragma once

#include <glib.h>

/* Sets of inputs, outputs or axes, as the bits of a word. */

#define TFG_BIT(index) (1u << (index))

static inline gboolean
tfg_mask_has (guint32 mask, guint index)
{
  return index < 32 && (mask >> index & 1);
}

/* The lowest @count bits. */
static inline guint32
tfg_mask_of (guint count)
{
  return count < 32 ? TFG_BIT (count) - 1 : G_MAXUINT32;
}
