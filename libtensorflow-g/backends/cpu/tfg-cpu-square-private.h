#pragma once

#include <glib.h>
#include <string.h>

/* Four lines of four elements of 4 bytes, from which transpositions are built. Squares of four need
 * no shuffle across the halves of a wider vector, which is slow. Strides are in bytes. */
typedef struct
{
  float __attribute__ ((vector_size (16))) lines[4];
} TfgSquare;

/* The bits stay as they are, so the elements need not be floats. */
G_ALWAYS_INLINE static inline TfgSquare
tfg_square_load_transposed (gconstpointer from, gint64 stride)
{
  TfgSquare rows, pairs, columns;

#pragma GCC unroll 4
  for (int i = 0; i < 4; i++)
    memcpy (&rows.lines[i], (const char *) from + i * stride, sizeof rows.lines[i]);
#pragma GCC unroll 2
  for (int i = 0; i < 4; i += 2)
    {
      pairs.lines[i / 2] = __builtin_shufflevector (rows.lines[i], rows.lines[i + 1], 0, 4, 1, 5);
      pairs.lines[i / 2 + 2] =
          __builtin_shufflevector (rows.lines[i], rows.lines[i + 1], 2, 6, 3, 7);
    }
#pragma GCC unroll 2
  for (int i = 0; i < 4; i += 2)
    {
      columns.lines[i] = __builtin_shufflevector (pairs.lines[i], pairs.lines[i + 1], 0, 1, 4, 5);
      columns.lines[i + 1] =
          __builtin_shufflevector (pairs.lines[i], pairs.lines[i + 1], 2, 3, 6, 7);
    }
  return columns;
}

G_ALWAYS_INLINE static inline TfgSquare
tfg_square_scale (TfgSquare self, float factor)
{
#pragma GCC unroll 4
  for (int i = 0; i < 4; i++)
    self.lines[i] *= factor;
  return self;
}

G_ALWAYS_INLINE static inline void
tfg_square_store (TfgSquare self, gpointer to, gint64 stride)
{
#pragma GCC unroll 4
  for (int i = 0; i < 4; i++)
    memcpy ((char *) to + i * stride, &self.lines[i], sizeof self.lines[i]);
}
