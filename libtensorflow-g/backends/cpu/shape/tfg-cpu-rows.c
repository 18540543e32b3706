#include "config.h"

#include "tfg-cpu-strided-private.h"
#include "tfg-cpu-vector-private.h"

/* memcpy() would take a call for each row, and from 2 KiB up it uses a string instruction that some
 * processors are slow at unless both sides are aligned alike. */

typedef struct
{
  __typeof__ (tfg_copy_rows) *copy_rows;
  __typeof__ (tfg_copy_alternate_words) *copy_alternate_words;
} Loops;

#define EACH_ROW for (gint64 row = 0; row < n_rows; row++, to += to_stride, from += from_stride)

/* For @size from @piece to twice that. */
TFG_VECTOR_INLINE void
copy_ends (char *to, const char *from, gint64 size, gint64 piece)
{
  memcpy (to, from, piece);
  memcpy (to + size - piece, from + size - piece, piece);
}

TFG_VECTOR_INLINE void
copy_vector (char *to, const char *from)
{
  TfgVectorF32 vector;

  memcpy (&vector, from, sizeof vector);
  memcpy (to, &vector, sizeof vector);
}

/* Between the ends, which overlap their neighbours, no store straddles two cache lines. */
TFG_VECTOR_INLINE void
copy_vectors (char *to, const char *from, gint64 size)
{
  gint64 last = size - TFG_VECTOR_SIZE;

  copy_vector (to, from);
  for (gint64 i = TFG_VECTOR_SIZE - (gint64) ((guintptr) to % TFG_VECTOR_SIZE); i < last;
       i += TFG_VECTOR_SIZE)
    copy_vector (to + i, from + i);
  copy_vector (to + last, from + last);
}

static void
copy_rows (char *to,
           gint64 to_stride,
           const char *from,
           gint64 from_stride,
           gint64 n_rows,
           gint64 size)
{
  if (size > 64)
    EACH_ROW copy_vectors (to, from, size);
  else if (size >= 32)
    EACH_ROW copy_ends (to, from, size, 32);
  else if (size >= 16)
    EACH_ROW copy_ends (to, from, size, 16);
  else if (size >= 8)
    EACH_ROW copy_ends (to, from, size, 8);
  else if (size >= 4)
    EACH_ROW copy_ends (to, from, size, 4);
  else if (size >= 2)
    EACH_ROW copy_ends (to, from, size, 2);
  else if (size == 1)
    EACH_ROW memcpy (to, from, 1);
}

static void
copy_alternate_words (char *to,
                      gint64 to_stride,
                      const char *from,
                      gint64 from_stride,
                      gint64 n_rows,
                      gint64 count)
{
  typedef guint32 Word __attribute__ ((may_alias));

  EACH_ROW
  {
    TFG_SIMD_LOOP for (gint64 i = 0; i < count; i++) ((Word *) to)[i] =
        ((const Word *) from)[2 * i];
  }
}

TFG_DEFINE_AT_LEVELS (Loops, tfg_row_loops, { copy_rows, copy_alternate_words });

#ifndef TFG_VECTOR_BYTES

void
tfg_copy_rows (char *to,
               gint64 to_stride,
               const char *from,
               gint64 from_stride,
               gint64 n_rows,
               gint64 size)
{
  TFG_AT_CURRENT_LEVEL (tfg_row_loops).copy_rows (to, to_stride, from, from_stride, n_rows, size);
}

void
tfg_copy_alternate_words (char *to,
                          gint64 to_stride,
                          const char *from,
                          gint64 from_stride,
                          gint64 n_rows,
                          gint64 count)
{
  TFG_AT_CURRENT_LEVEL (tfg_row_loops)
      .copy_alternate_words (to, to_stride, from, from_stride, n_rows, count);
}

#endif
