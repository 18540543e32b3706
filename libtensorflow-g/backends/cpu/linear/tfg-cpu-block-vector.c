#include "config.h"

#include "tfg-cpu-lanes-private.h"

/* Six rows of two vectors, with two vectors of b and one element of a, fill 15 of 16 registers. */
#define MAX_ROWS 6

/* A sum of so many terms takes long enough to fetch its place in c meanwhile. */
#define LONG_DEPTH 96
/* Up to so many, as in the first layer of a network, setting up a tile weighs as much as its sums.
 */
#define SHORT_DEPTH 32

typedef Floats Sums[MAX_ROWS][2];

/* Up to MAX_ROWS rows of a block. */
typedef struct
{
  const float *a[MAX_ROWS];
  float *c;
} Strip;

SPECIALIZED void
add_products (Sums sums, const Strip *strip, gint64 offset, const float *b, int rows, int vectors)
{
  Floats left = load (b);
  Floats right = vectors > 1 ? load (b + LANES) : left;

  UNROLLED
  for (int i = 0; i < rows; i++)
    {
      float a = strip->a[i][offset];

      sums[i][0] += a * left;
      if (vectors > 1)
        sums[i][1] += a * right;
    }
}

#define FOR_EACH_COLUMN TFG_SIMD_LOOP for (int j = 0; j < count; j++)
#define FOR_EACH_SUM                                                                               \
  UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int v = 0; v < vectors; v++)

SPECIALIZED void
store_sums (const TfgBlock *block, Sums sums, float *c, gint64 column, int rows, int vectors)
{
  gint64 step = block->c_step;

  if (block->accumulate)
    FOR_EACH_SUM sums[i][v] += load (c + i * step + v * LANES);
  if (block->bias != NULL)
    FOR_EACH_SUM sums[i][v] += load (block->bias + column + v * LANES);
  if (block->relu)
    FOR_EACH_SUM sums[i][v] = rectify (sums[i][v]);
  FOR_EACH_SUM store (c + i * step + v * LANES, sums[i][v]);
}

SPECIALIZED void
store_columns (const TfgBlock *block,
               const float *sums,
               float *c,
               gint64 column,
               int rows,
               int count)
{
  const TfgBlock flags = *block;

  for (int i = 0; i < rows; i++, c += flags.c_step, sums += PANEL)
    {
      float values[LANES];

      memcpy (values, sums, count * sizeof (float));
      if (flags.accumulate)
        FOR_EACH_COLUMN values[j] += c[j];
      if (flags.bias != NULL)
        FOR_EACH_COLUMN values[j] += flags.bias[column + j];
      if (flags.relu)
        FOR_EACH_COLUMN values[j] = values[j] <= 0 ? 0 : values[j];
      memcpy (c, values, count * sizeof (float));
    }
}

/* The last columns, in runs whose lengths are powers of two. */
static __attribute__ ((noinline)) void
store_ragged_sums (const TfgBlock *block, const float *sums, float *c, gint64 column, int rows)
{
  gint64 left = block->columns - column;
  gint64 done = 0;

  UNROLLED
  for (int count = LANES; count > 0; count /= 2)
    if (left & count)
      {
        store_columns (block, sums + done, c + done, column + done, rows, count);
        done += count;
      }
}

SPECIALIZED void
multiply_panel (const TfgBlock *block, const Strip *strip, gint64 column, int rows, int vectors)
{
  const float *b = block->b + column / PANEL * block->b_panel_step;
  const gint64 *offsets = block->depth_offsets;
  gint64 b_step = block->b_step;
  gint64 a_step = block->a_depth_step;
  gint64 depth = block->depth;
  Sums sums;

  FOR_EACH_SUM sums[i][v] = (Floats){ 0 };
  if (block->depth >= LONG_DEPTH)
    FOR_EACH_SUM prefetch_to_write (strip->c, i * block->c_step + column + v * (PANEL - 1));

  if (offsets != NULL)
    for (gint64 k = 0; k < depth; k++, b += b_step)
      add_products (sums, strip, offsets[k], b, rows, vectors);
  else if (a_step != 1 || rows < 4)
    for (gint64 k = 0; k < depth * a_step; k += a_step, b += b_step)
      add_products (sums, strip, k, b, rows, vectors);
  else
    {
#pragma GCC unroll 4
      for (gint64 k = 0; k < depth; k++, b += b_step)
        add_products (sums, strip, k, b, rows, vectors);
    }

  if (column + vectors * LANES <= block->columns)
    store_sums (block, sums, strip->c + column, column, rows, vectors);
  else
    {
      float spilled[MAX_ROWS * PANEL];

      FOR_EACH_SUM store (spilled + i * PANEL + v * LANES, sums[i][v]);
      store_ragged_sums (block, spilled, strip->c + column, column, rows);
    }
}

SPECIALIZED void
multiply_strip (const TfgBlock *block, gint64 row, int rows)
{
  Strip strip;
  gint64 column = 0;

  strip.c = block->c + row * block->c_step;
  UNROLLED
  for (int i = 0; i < rows; i++)
    strip.a[i] = block->a + (block->row_offsets != NULL ? block->row_offsets[row + i]
                                                        : (row + i) * block->a_row_step);

  for (; column + LANES < block->columns; column += PANEL)
    multiply_panel (block, &strip, column, rows, 2);
  if (column < block->columns)
    multiply_panel (block, &strip, column, rows, 1);
}

#define DEFINE_STRIP(rows)                                                                         \
  static void multiply_strip_##rows (const TfgBlock *block, gint64 row)                            \
  {                                                                                                \
    multiply_strip (block, row, rows);                                                             \
  }

DEFINE_STRIP (1)
DEFINE_STRIP (2)
DEFINE_STRIP (3)
DEFINE_STRIP (4)
DEFINE_STRIP (5)
DEFINE_STRIP (6)

/* Whole strips and panels of a block with both tables, which overwrites c. */
SPECIALIZED void
multiply_shallow (const TfgBlock *block, gint64 n_rows, gboolean relu)
{
  const TfgBlock own = *block;
  const gint64 *end = own.depth_offsets + own.depth;
  const int rows = MAX_ROWS, vectors = 2;

  for (gint64 row = 0; row < n_rows; row += rows)
    {
      const float *panel = own.b;
      Strip strip;

      UNROLLED
      for (int i = 0; i < rows; i++)
        strip.a[i] = own.a + own.row_offsets[row + i];

      for (gint64 column = 0; column < own.columns; column += PANEL, panel += own.b_panel_step)
        {
          const float *b = panel;
          float *c = own.c + row * own.c_step + column;
          Sums sums;

          FOR_EACH_SUM sums[i][v] = (Floats){ 0 };
          for (const gint64 *offset = own.depth_offsets; offset < end; offset++, b += PANEL)
            add_products (sums, &strip, *offset, b, rows, vectors);
          if (own.bias != NULL)
            FOR_EACH_SUM sums[i][v] += load (own.bias + column + v * LANES);

          UNROLLED
          for (int i = 0; i < rows; i++, c += own.c_step)
            {
              /* Or else GCC keeps an address for every row, on the stack. */
              __asm__("" : "+r"(c));
              store (c, relu ? rectify (sums[i][0]) : sums[i][0]);
              store (c + LANES, relu ? rectify (sums[i][1]) : sums[i][1]);
            }
        }
    }
}

/* Returns how many rows it has done. */
static gint64
try_shallow (const TfgBlock *block)
{
  gint64 n_rows = block->rows / MAX_ROWS * MAX_ROWS;

  if (block->depth > SHORT_DEPTH || block->row_offsets == NULL || block->depth_offsets == NULL ||
      block->accumulate || block->columns % PANEL != 0 || block->b_step != PANEL)
    return 0;

  if (block->relu)
    multiply_shallow (block, n_rows, TRUE);
  else
    multiply_shallow (block, n_rows, FALSE);
  return n_rows;
}

/* Takes @count runs off @runs, into the second-level cache. */
static void
fetch_runs (TfgRuns *runs, gint64 count)
{
  for (; count > 0 && runs->n_runs > 0; count--, runs->n_runs--, runs->data += runs->step)
    {
      for (gint64 i = 0; i < runs->length; i += 16)
        __builtin_prefetch (runs->data + i, 0, 2);
      __builtin_prefetch (runs->data + runs->length - 1, 0, 2);
    }
}

void
TFG_LEVEL_NAME (tfg_block_multiply) (const TfgBlock *block)
{
  static void (*const strips[MAX_ROWS]) (const TfgBlock *, gint64) = {
    multiply_strip_1, multiply_strip_2, multiply_strip_3,
    multiply_strip_4, multiply_strip_5, multiply_strip_6,
  };

  TfgRuns ahead = block->ahead;
  gint64 runs_per_strip =
      ahead.n_runs > 0 ? tfg_count_blocks (ahead.n_runs * MAX_ROWS, block->rows) : 0;

  for (gint64 row = try_shallow (block), rows; row < block->rows; row += rows)
    {
      gint64 left = block->rows - row;

      /* The last two strips share their rows: a short one would wait on its own sums. */
      rows = left >= 2 * (gint64) MAX_ROWS ? MAX_ROWS : left > MAX_ROWS ? (left + 1) / 2 : left;
      fetch_runs (&ahead, runs_per_strip);
      strips[rows - 1](block, row);
    }
}
