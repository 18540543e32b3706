#include "config.h"

#include "tfg-cache-private.h"
#include "tfg-cpu-sparse-private.h"
#include "tfg-cpu-vector-private.h"

/* Weighted sums of a matrix's rows: the loop of CSR × dense, and of embeddings' gradients. A stripe
 * of the result stays in registers while a line's entries go by. */

#define MAX_VECTORS 8
/* How many entries ahead the loop asks for a row. */
#define PREFETCH_DISTANCE 12
/* A matrix up to this size is taken to be in the cache, if its rows are read more than once. */
#define CACHED_BYTES (512 << 10)

#define UNROLLED _Pragma ("GCC unroll 8")

/* Defines NAME, for the columns from @column to @end of one line. They make @n_vectors, of which
 * the last overlaps the one before unless they come out even. */
#define DEFINE_STRIPE(name, Type, lanes)                                                           \
  TFG_VECTOR_INLINE void name (const TfgRowMix *job, gint64 line, gint64 column, gint64 end,       \
                               gint64 prefetch_end, const int n_vectors)                           \
  {                                                                                                \
    typedef Type Vector __attribute__ ((vector_size ((lanes) * sizeof (Type)),                     \
                                        aligned (sizeof (Type)), may_alias));                      \
    const Type *matrix = (const Type *) job->matrix + column;                                      \
    const Type *weights = job->weights;                                                            \
    const gint64 *indices = job->indices;                                                          \
    Type *result = (Type *) job->result + line * job->width + column;                              \
    gint64 width = job->width;                                                                     \
    gint64 last = end - column - (lanes);                                                          \
    Vector sums[MAX_VECTORS];                                                                      \
                                                                                                   \
    UNROLLED for (int v = 0; v < n_vectors; v++) sums[v] = (Vector){ 0 };                          \
    for (gint64 i = job->starts[line], stop = job->starts[line + 1]; i < stop; i++)                \
      {                                                                                            \
        const Type *row = matrix + indices[i] * width;                                             \
                                                                                                   \
        if (i < prefetch_end)                                                                      \
          {                                                                                        \
            const Type *ahead = matrix + indices[i + PREFETCH_DISTANCE] * width;                   \
                                                                                                   \
            UNROLLED for (gsize byte = 0; byte < (n_vectors - 1) * sizeof (Vector);                \
                          byte += TFG_CACHE_LINE)                                                  \
                __builtin_prefetch ((const char *) ahead + byte);                                  \
            if (n_vectors * sizeof (Vector) <= TFG_CACHE_LINE)                                     \
              __builtin_prefetch (ahead + last + (lanes) -1);                                      \
          }                                                                                        \
        UNROLLED for (gint64 v = 0; v < n_vectors; v++) sums[v] +=                                 \
            weights[i] * *(const Vector *) (row + (v < n_vectors - 1 ? v * (lanes) : last));       \
      }                                                                                            \
    UNROLLED for (gint64 v = 0; v < n_vectors; v++) *                                              \
        (Vector *) (result + (v < n_vectors - 1 ? v * (lanes) : last)) = sums[v];                  \
  }

#define FOR_EACH_LINE(call)                                                                        \
  for (gint64 line = begin; line < end; line++)                                                    \
  call

#define STRIPE_CASE(suffix, n)                                                                     \
  case n:                                                                                          \
    FOR_EACH_LINE (stripe_##suffix (&job, line, column, stop, prefetch_end, n))                    \
      ;                                                                                            \
    break;

#define DEFINE_MIX(suffix, Type, lanes)                                                            \
  DEFINE_STRIPE (stripe_##suffix, Type, lanes)                                                     \
  DEFINE_STRIPE (stripe_of_8_##suffix, Type, MIN (8, lanes))                                       \
  DEFINE_STRIPE (stripe_of_4_##suffix, Type, MIN (4, lanes))                                       \
  DEFINE_STRIPE (stripe_of_2_##suffix, Type, 2)                                                    \
                                                                                                   \
  static inline void dot_##suffix (const TfgRowMix *job, gint64 line)                              \
  {                                                                                                \
    const Type *vector = job->matrix;                                                              \
    const Type *weights = job->weights;                                                            \
    const gint64 *indices = job->indices;                                                          \
    gint64 i = job->starts[line];                                                                  \
    gint64 end = job->starts[line + 1];                                                            \
    Type a = 0;                                                                                    \
    Type b = 0;                                                                                    \
    Type c = 0;                                                                                    \
    Type d = 0;                                                                                    \
                                                                                                   \
    for (; i + 4 <= end; i += 4)                                                                   \
      {                                                                                            \
        a += weights[i] * vector[indices[i]];                                                      \
        b += weights[i + 1] * vector[indices[i + 1]];                                              \
        c += weights[i + 2] * vector[indices[i + 2]];                                              \
        d += weights[i + 3] * vector[indices[i + 3]];                                              \
      }                                                                                            \
    for (; i < end; i++)                                                                           \
      a += weights[i] * vector[indices[i]];                                                        \
    ((Type *) job->result)[line] = (a + b) + (c + d);                                              \
  }                                                                                                \
                                                                                                   \
  static void mix_##suffix (gint64 begin, gint64 end, gpointer data)                               \
  {                                                                                                \
    const TfgRowMix job = *(const TfgRowMix *) data;                                               \
    gint64 width = job.width;                                                                      \
    gboolean is_cached = job.matrix_size * sizeof (Type) <= CACHED_BYTES &&                        \
                         job.starts[end] * width > job.matrix_size;                                \
    gint64 prefetch_end = is_cached ? 0 : job.starts[end] - PREFETCH_DISTANCE;                     \
                                                                                                   \
    if (width == 1)                                                                                \
      FOR_EACH_LINE (dot_##suffix (&job, line))                                                    \
        ;                                                                                          \
    else if (width < MIN (4, lanes))                                                               \
      FOR_EACH_LINE (stripe_of_2_##suffix (&job, line, 0, width, prefetch_end, 2))                 \
        ;                                                                                          \
    else if (width < MIN (8, lanes))                                                               \
      FOR_EACH_LINE (stripe_of_4_##suffix (&job, line, 0, width, prefetch_end, 2))                 \
        ;                                                                                          \
    else if (width < (lanes))                                                                      \
      FOR_EACH_LINE (stripe_of_8_##suffix (&job, line, 0, width, prefetch_end, 2))                 \
        ;                                                                                          \
                                                                                                   \
    for (gint64 column = 0, stop; width >= (lanes) && column < width; column = stop)               \
      {                                                                                            \
        stop = MIN (column + (gint64) MAX_VECTORS * (lanes), width);                               \
        switch (tfg_count_parts (stop - column, lanes))                                            \
          {                                                                                        \
            STRIPE_CASE (suffix, 1)                                                                \
            STRIPE_CASE (suffix, 2)                                                                \
            STRIPE_CASE (suffix, 3)                                                                \
            STRIPE_CASE (suffix, 4)                                                                \
            STRIPE_CASE (suffix, 5)                                                                \
            STRIPE_CASE (suffix, 6)                                                                \
            STRIPE_CASE (suffix, 7)                                                                \
          default:                                                                                 \
            FOR_EACH_LINE (stripe_##suffix (&job, line, column, stop, prefetch_end, MAX_VECTORS))  \
              ;                                                                                    \
          }                                                                                        \
      }                                                                                            \
  }

DEFINE_MIX (f32, float, TFG_LANES_F32)
DEFINE_MIX (f64, double, TFG_LANES_F64)

typedef struct
{
  TfgRangeFunc for_float32;
  TfgRangeFunc for_float64;
} MixLoops;

TFG_DEFINE_AT_LEVELS (MixLoops, tfg_row_mix_loops, { mix_f32, mix_f64 });

#ifndef TFG_VECTOR_BYTES

void
tfg_row_mix_run (const TfgRowMix *self, gint64 n_lines, TfgDType dtype)
{
  const MixLoops *loops = &TFG_AT_CURRENT_LEVEL (tfg_row_mix_loops);

  if (n_lines > 0 && self->width > 0)
    tfg_parallel_range (
        n_lines,
        tfg_lines_per_grain (n_lines, (self->starts[n_lines] + n_lines) * (1 + self->width / 8)),
        dtype == TFG_DTYPE_FLOAT64 ? loops->for_float64 : loops->for_float32, (gpointer) self);
}

#endif
