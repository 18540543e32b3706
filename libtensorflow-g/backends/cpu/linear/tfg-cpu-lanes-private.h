#pragma once

#include "tfg-cpu-linear-private.h"
#include "tfg-cpu-vector-private.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

/* Short names for the float32 vectors, which are the only ones that this family uses. */

#define LANES ((gint64) TFG_LANES_F32)
#define PANEL (2 * LANES)

/* Inlining turns the arguments that choose a loop's form into constants. */
#define SPECIALIZED static inline __attribute__ ((always_inline))
#define UNROLLED _Pragma ("GCC unroll 16")

typedef TfgVectorF32 Floats;
typedef float Four __attribute__ ((vector_size (4 * sizeof (float))));
typedef gint32 Mask __attribute__ ((vector_size (TFG_VECTOR_BYTES)));

#define load tfg_vector_load_f32
#define store tfg_vector_store_f32

/* These two touch only @count floats. */
SPECIALIZED Floats
load_some (const float *from, gint64 count)
{
  return count >= LANES ? load (from) : tfg_vector_load_part_f32 (from, count, 0);
}

SPECIALIZED void
store_some (float *to, Floats value, gint64 count)
{
  if (count >= LANES)
    store (to, value);
  else
    tfg_vector_store_part_f32 (to, count, value);
}

SPECIALIZED Floats
keep_where (Mask mask, Floats value)
{
  return (Floats) (mask & (Mask) value);
}

SPECIALIZED Mask
number_lanes (void)
{
  Mask lanes;

  UNROLLED
  for (int i = 0; i < LANES; i++)
    lanes[i] = i;
  return lanes;
}

/* So many floats ahead, a fetch from memory arrives in time. */
#define AHEAD 1024

/* The place may lie beyond the array. */
SPECIALIZED void
prefetch (const float *array, gint64 index)
{
  __builtin_prefetch ((const char *) array + index * (gint64) sizeof (float));
}

/* Takes the line away from the other cores. GCC's built-in does that only for a named processor,
 * though every x86-64 accepts the instruction. */
SPECIALIZED void
prefetch_to_write (const float *array, gint64 index)
{
  const char *place = (const char *) array + index * (gint64) sizeof (float);

#if defined(__x86_64__)
  __asm__("prefetchw %a0" : : "p"(place));
#else
  __builtin_prefetch (place, 1);
#endif
}

/* Takes @count runs off @runs, into the second-level cache. */
SPECIALIZED void
fetch_runs (TfgRuns *runs, gint64 count)
{
  for (; count > 0 && runs->n_runs > 0; count--, runs->n_runs--, runs->data += runs->step)
    {
      for (gint64 i = 0; i < runs->length; i += 16)
        __builtin_prefetch (runs->data + i, 0, 2);
      __builtin_prefetch (runs->data + runs->length - 1, 0, 2);
    }
}

#if TFG_VECTOR_BYTES == 64 && defined(__AVX512F__)
#define INTRINSIC(name) _mm512_##name##_ps
#elif TFG_VECTOR_BYTES == 32 && defined(__AVX__)
#define INTRINSIC(name) _mm256_##name##_ps
#elif TFG_VECTOR_BYTES == 16 && defined(__x86_64__)
#define INTRINSIC(name) _mm_##name##_ps
#endif

/* Both give @x if either is NaN. */
#ifdef INTRINSIC
#define at_least(bound, x) ((Floats) INTRINSIC (max) (bound, x))
#define at_most(bound, x) ((Floats) INTRINSIC (min) (bound, x))
#else
#define at_least(bound, x) tfg_vector_select_f32 ((bound) > (x), bound, x)
#define at_most(bound, x) tfg_vector_select_f32 ((bound) < (x), bound, x)
#endif

/* NaN stays NaN. */
SPECIALIZED Floats
rectify (Floats value)
{
  return keep_where (~(value <= 0), value);
}

void TFG_LEVEL_NAME (tfg_block_multiply) (const TfgBlock *block);
void TFG_LEVEL_NAME (tfg_narrow_multiply) (const TfgBlock *block);
#if TFG_VECTOR_BYTES == 32 && defined(__AVX2__)
#define HAVE_SKIPPING 1
void TFG_LEVEL_NAME (tfg_skipping_multiply) (const TfgBlock *block);
#endif
extern const TfgWinogradVectors TFG_LEVEL_NAME (tfg_winograd_vectors);
extern const TfgPoolFunc TFG_LEVEL_NAME (tfg_pool_vectors)[TFG_N_POOL_KINDS];
