#include "config.h"

#include "tfg-cpu-lanes-private.h"

#ifdef HAVE_SKIPPING

/* One row at a time, with a bit for each of its terms. Every multiplication needs a load from b,
 * so the loop is a tenth slower than the block kernel's for each term that it does not skip. */

#define MAX_VECTORS (TFG_SKIPPING_MAX_COLUMNS / LANES)
/* So many rows ahead, a and c are fetched. */
#define ROWS_AHEAD 4

#define FOR_EACH_VECTOR UNROLLED for (int v = 0; v < vectors; v++)

SPECIALIZED guint64
find_terms (const float *a, gint64 depth)
{
  guint64 terms = 0;
  gint64 k = 0;

  if (depth == TFG_SKIPPING_DEPTH)
    {
      UNROLLED
      for (int i = 0; i < TFG_SKIPPING_DEPTH; i += LANES)
        terms |= (guint64) _mm256_movemask_ps ((__m256) (load (a + i) != 0)) << i;
      return terms;
    }

  for (; k + LANES <= depth; k += LANES)
    terms |= (guint64) _mm256_movemask_ps ((__m256) (load (a + k) != 0)) << k;
  for (; k < depth; k++)
    terms |= (guint64) (a[k] != 0) << k;
  return terms;
}

SPECIALIZED void
sum_terms (Floats *sums, const float *a, const float *b, guint64 terms, int vectors)
{
  FOR_EACH_VECTOR sums[v] = (Floats){ 0 };
  for (; terms != 0; terms &= terms - 1)
    {
      gsize k = (guint) __builtin_ctzll (terms);
      const float *line = b + k * vectors * LANES;

      /* Keeps the addresses simple. */
      __asm__("" : "+r"(line));
      FOR_EACH_VECTOR sums[v] += a[k] * load (line + v * LANES);
    }
}

/* Zero times an infinity or a NaN is NaN, so then no term may be skipped. */
SPECIALIZED guint64
find_required_terms (const TfgBlock *block, int vectors)
{
  static const float zeros[TFG_SKIPPING_DEPTH];
  guint64 all = G_MAXUINT64 >> (TFG_SKIPPING_DEPTH - block->depth);
  Floats sums[MAX_VECTORS], total = { 0 };

  sum_terms (sums, zeros, block->b, all, vectors);
  FOR_EACH_VECTOR total += sums[v];
  return tfg_vector_sum_f32 (total) == 0 ? 0 : all;
}

SPECIALIZED void
store_sums (const TfgBlock *block, Floats *sums, float *c, gint64 columns, int vectors)
{
#define COUNT(v) ((v) < vectors - 2 ? LANES : MAX (columns - (v) *LANES, 0))
  if (block->accumulate)
    FOR_EACH_VECTOR sums[v] += load_some (c + v * LANES, COUNT (v));
  if (block->bias != NULL)
    FOR_EACH_VECTOR sums[v] += load_some (block->bias + v * LANES, COUNT (v));
  if (block->relu)
    FOR_EACH_VECTOR sums[v] = rectify (sums[v]);
  FOR_EACH_VECTOR store_some (c + v * LANES, sums[v], COUNT (v));
}

SPECIALIZED void
multiply_rows (const TfgBlock *block, int vectors)
{
  TfgBlock own = *block;
  const float *a = own.a;
  float *c = own.c;
  guint64 required = find_required_terms (&own, vectors);
  guint64 next = find_terms (a, own.depth);

  for (gint64 row = 0; row < own.rows; row++, a += own.a_row_step, c += own.c_step)
    {
      guint64 terms = next | required;
      Floats sums[MAX_VECTORS];

      UNROLLED
      for (gint64 k = 0; k < TFG_SKIPPING_DEPTH; k += 16)
        prefetch (a, ROWS_AHEAD * own.a_row_step + k);
      UNROLLED
      for (gint64 j = 0; j < vectors * LANES; j += 16)
        prefetch_to_write (c, row + ROWS_AHEAD < own.rows ? ROWS_AHEAD * own.c_step + j : j);
      fetch_runs (&own.ahead, 1);
      if (row + 1 < own.rows)
        next = find_terms (a + own.a_row_step, own.depth);

      sum_terms (sums, a, own.b, terms, vectors);
      if (G_LIKELY (own.columns == vectors * LANES))
        store_sums (&own, sums, c, vectors * LANES, vectors);
      else
        store_sums (&own, sums, c, own.columns, vectors);
    }
}

void
TFG_LEVEL_NAME (tfg_skipping_multiply) (const TfgBlock *block)
{
  G_STATIC_ASSERT (TFG_SKIPPING_MIN_COLUMNS > 2 * PANEL && MAX_VECTORS == 12);

  switch (block->b_step / LANES)
    {
    case 6:
      multiply_rows (block, 6);
      break;
    case 8:
      multiply_rows (block, 8);
      break;
    case 10:
      multiply_rows (block, 10);
      break;
    default:
      multiply_rows (block, 12);
    }
}

#endif
