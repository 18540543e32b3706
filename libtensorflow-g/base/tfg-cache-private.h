#pragma once

#include <glib.h>

#define TFG_CACHE_LINE 64

/* Asks for the start of a row of @size bytes. Unless it is inlined first, GCC takes a function that
 * only prefetches for one without effect. */
G_ALWAYS_INLINE static inline void
tfg_prefetch_row (const char *row, gint64 size)
{
  for (gint64 byte = 0; byte < MIN (size, (gint64) 4 * TFG_CACHE_LINE); byte += TFG_CACHE_LINE)
    __builtin_prefetch (row + byte);
}
