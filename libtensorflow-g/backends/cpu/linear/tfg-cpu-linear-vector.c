#include "config.h"

#include "tfg-cpu-lanes-private.h"
#include "tfg-cpu-square-private.h"

SPECIALIZED void
dot_some_rows (const float *x,
               const float *rows,
               gint64 step,
               int n_rows,
               gint64 depth,
               float *results,
               gint64 result_step)
{
  gint64 whole = depth / LANES * LANES;
  double totals[4] = { 0 };

  for (gint64 k = 0; k < whole;)
    {
      Floats sums[4] = { { 0 } };

      for (gint64 end = MIN (k + TFG_DEPTH_BLOCK * LANES, whole); k < end; k += LANES)
        {
          UNROLLED
          for (int i = 0; i < n_rows; i++)
            sums[i] += load (x + k) * load (rows + i * step + k);
        }
      UNROLLED
      for (int i = 0; i < n_rows; i++)
        totals[i] += tfg_vector_sum_f32 (sums[i]);
    }

  for (int i = 0; i < n_rows; i++)
    {
      for (gint64 k = whole; k < depth; k++)
        totals[i] += x[k] * rows[i * step + k];
      results[i * result_step] = (float) totals[i];
    }
}

static void
dot_rows (const float *x,
          const float *rows,
          gint64 step,
          gint64 n_rows,
          gint64 depth,
          float *results,
          gint64 result_step)
{
  gint64 i = 0;

  for (; i + 4 <= n_rows; i += 4)
    dot_some_rows (x, rows + i * step, step, 4, depth, results + i * result_step, result_step);
  for (; i < n_rows; i++)
    dot_some_rows (x, rows + i * step, step, 1, depth, results + i * result_step, result_step);
}

SPECIALIZED void
transpose_square (const float *from, gint64 from_step, float *to, gint64 to_step)
{
  tfg_square_store (tfg_square_load_transposed (from, from_step * 4), to, to_step * 4);
}

/* The last square overlaps its neighbour. */
SPECIALIZED void
transpose_band (const float *from,
                gint64 from_step,
                int n_rows,
                gint64 n_columns,
                float *to,
                gint64 to_step)
{
  for (gint64 column = 0; column < n_columns; column += 4)
    {
      gint64 j = MIN (column, n_columns - 4);

      UNROLLED
      for (int i = 0; i < n_rows; i += 4)
        transpose_square (from + i * from_step + j, from_step, to + j * to_step + i, to_step);
    }
}

static void
transpose (const float *from,
           gint64 from_step,
           gint64 n_rows,
           gint64 n_columns,
           float *to,
           gint64 to_step)
{
  gint64 row = 0;

  if (n_rows < 4 || n_columns < 4)
    {
      for (gint64 i = 0; i < n_rows; i++)
        for (gint64 j = 0; j < n_columns; j++)
          to[j * to_step + i] = from[i * from_step + j];
      return;
    }

  /* Bands of 16 rows fill whole cache lines of @to. */
  for (; row + 16 <= n_rows; row += 16)
    transpose_band (from + row * from_step, from_step, 16, n_columns, to + row, to_step);
  for (; row < n_rows; row += 4)
    {
      gint64 i = MIN (row, n_rows - 4);

      transpose_band (from + i * from_step, from_step, 4, n_columns, to + i, to_step);
    }
}

static void
pack_last_panel (const float *rows, gint64 step, gint64 n_rows, gint64 n_columns, float *panel)
{
  gint64 end = (n_rows - 1) * step + n_columns;
  Mask lanes = number_lanes ();

  /* Whole vectors may be read wherever they end before the last row does. */
  for (gint64 i = 0; i < n_rows; i++)
    for (gint64 j = 0; j < PANEL; j += LANES)
      store (panel + i * PANEL + j,
             keep_where (lanes < (gint32) (n_columns - j),
                         load_some (rows + MIN (i * step + j, end), end - (i * step + j))));
}

static void
pack_rows (const float *rows, gint64 step, gint64 n_rows, gint64 n_columns, float *panels)
{
  gint64 whole = n_columns / PANEL * PANEL;

  /* A few rows at a time keep both the reads and the writes in runs. */
  for (gint64 band = 0; band < n_rows; band += 8)
    for (gint64 j = 0; j < whole; j += PANEL)
      for (gint64 i = band; i < MIN (band + 8, n_rows); i++)
        {
          store (panels + j * n_rows + i * PANEL, load (rows + i * step + j));
          store (panels + j * n_rows + i * PANEL + LANES, load (rows + i * step + j + LANES));
        }

  if (whole < n_columns)
    pack_last_panel (rows + whole, step, n_rows, n_columns - whole, panels + whole * n_rows);
}

SPECIALIZED void
add_vectors (const float *rows, gint64 step, gint64 n_rows, int n_vectors, float *sums)
{
  Floats totals[4] = { { 0 } };

  for (gint64 i = 0; i < n_rows; i++)
    {
      UNROLLED
      for (int v = 0; v < n_vectors; v++)
        totals[v] += load (rows + i * step + v * LANES);
    }
  UNROLLED
  for (int v = 0; v < n_vectors; v++)
    store (sums + v * LANES, load (sums + v * LANES) + totals[v]);
}

static void
add_rows (const float *rows, gint64 step, gint64 n_rows, gint64 n_columns, float *sums)
{
  for (gint64 first = 0; first < n_rows; first += TFG_DEPTH_BLOCK)
    {
      const float *block = rows + first * step;
      gint64 count = MIN (TFG_DEPTH_BLOCK, n_rows - first);
      gint64 j = 0;

      for (; j + 4 * LANES <= n_columns; j += 4 * LANES)
        add_vectors (block + j, step, count, 4, sums + j);
      for (; j + LANES <= n_columns; j += LANES)
        add_vectors (block + j, step, count, 1, sums + j);
      for (; j < n_columns; j++)
        {
          float total = 0;

          for (gint64 i = 0; i < count; i++)
            total += block[i * step + j];
          sums[j] += total;
        }
    }
}

static void
spread_rows (const float *rows,
             gint64 step,
             gint64 n_rows,
             gint64 n_columns,
             const gint64 *offsets,
             float *sums)
{
  for (gint64 i = 0; i < n_rows; i++, rows += step)
    {
      float *to = sums + offsets[i];
      gint64 j = 0;

      for (; j + LANES <= n_columns; j += LANES)
        store (to + j, load (to + j) + load (rows + j));
      for (; j < n_columns; j++)
        to[j] += rows[j];
    }
}

SPECIALIZED void
add_scaled_vector (const float *scales,
                   const float *rows,
                   gint64 step,
                   int n_rows,
                   gint64 count,
                   float *sums)
{
  Floats sum = scales[0] * load_some (rows, count);

  UNROLLED
  for (int i = 1; i < n_rows; i++)
    sum += scales[i] * load_some (rows + i * step, count);
  store_some (sums, load_some (sums, count) + sum, count);
}

SPECIALIZED void
add_scaled_band (const float *scales,
                 gint64 scale_step,
                 const float *rows,
                 gint64 step,
                 int n_rows,
                 gint64 n_columns,
                 float *sums)
{
  float own_scales[TFG_STREAMED_ROWS];
  gint64 j = 0;

  UNROLLED
  for (int i = 0; i < n_rows; i++)
    own_scales[i] = scales[i * scale_step];
  for (; j + PANEL <= n_columns; j += PANEL)
    {
      Floats left = own_scales[0] * load (rows + j),
             right = own_scales[0] * load (rows + j + LANES);

      UNROLLED
      for (int i = 1; i < n_rows; i++)
        {
          left += own_scales[i] * load (rows + i * step + j);
          right += own_scales[i] * load (rows + i * step + j + LANES);
        }
      store (sums + j, load (sums + j) + left);
      store (sums + j + LANES, load (sums + j + LANES) + right);
    }
  for (; j + LANES <= n_columns; j += LANES)
    add_scaled_vector (own_scales, rows + j, step, n_rows, LANES, sums + j);
  if (j < n_columns)
    add_scaled_vector (own_scales, rows + j, step, n_rows, n_columns - j, sums + j);
}

static void
add_scaled_rows (const float *scales,
                 gint64 scale_step,
                 const float *rows,
                 gint64 step,
                 gint64 n_rows,
                 gint64 n_columns,
                 float *sums)
{
  gint64 i = 0;

  for (; i + TFG_STREAMED_ROWS <= n_rows; i += TFG_STREAMED_ROWS)
    add_scaled_band (scales + i * scale_step, scale_step, rows + i * step, step, TFG_STREAMED_ROWS,
                     n_columns, sums);
  for (; i < n_rows; i++)
    add_scaled_band (scales + i * scale_step, scale_step, rows + i * step, step, 1, n_columns,
                     sums);
}

static void
activate (float *rows,
          gint64 step,
          gint64 n_rows,
          gint64 n_columns,
          const float *bias,
          gboolean relu)
{
  for (gint64 i = 0; (bias != NULL || relu) && i < n_rows; i++)
    for (gint64 j = 0; j < n_columns; j += LANES)
      {
        Floats value = load_some (rows + i * step + j, n_columns - j);

        if (bias != NULL)
          value += load_some (bias + j, n_columns - j);
        store_some (rows + i * step + j, relu ? rectify (value) : value, n_columns - j);
      }
}

static void
mask (const float *gradient, const float *output, gint64 length, float *result)
{
  gint64 i = 0;

  for (; i + LANES <= length; i += LANES)
    store (result + i, keep_where (~(load (output + i) <= 0), load (gradient + i)));
  for (; i < length; i++)
    result[i] = output[i] <= 0 ? 0 : gradient[i];
}

static const TfgLinearVectors vectors = {
  .level = TFG_CPU_LEVEL,
  .lanes = LANES,
  .multiply = TFG_LEVEL_NAME (tfg_block_multiply),
  .multiply_narrow = TFG_LEVEL_NAME (tfg_narrow_multiply),
#ifdef HAVE_SKIPPING
  .multiply_skipping = TFG_LEVEL_NAME (tfg_skipping_multiply),
#endif
  .dot_rows = dot_rows,
  .transpose = transpose,
  .pack_rows = pack_rows,
  .add_rows = add_rows,
  .spread_rows = spread_rows,
  .add_scaled_rows = add_scaled_rows,
  .activate = activate,
  .mask = mask,
  .winograd = &TFG_LEVEL_NAME (tfg_winograd_vectors),
  .pools = TFG_LEVEL_NAME (tfg_pool_vectors),
};

TFG_DEFINE_LINEAR_KERNELS (&vectors);
