#include "config.h"

#include "tfg-cpu-lanes-private.h"

/* Six rows of two vectors, with two vectors of b and one element of a, fill 15 of 16 registers. */
#define MAX_ROWS 6

/* A sum of so many terms takes long enough to fetch its place in c meanwhile. */
#define LONG_DEPTH 96
/* Up to so many, setting up a tile weighs as much as its sums.
 */
#define SHORT_DEPTH 64

/* A burst of more prefetches than this would hold up the strip that follows it. */
#define MAX_FETCHED_LINES 40

/* A tile has up to six rows of two vectors, or three rows of three. */
typedef Floats Sums[MAX_ROWS][3];

#define FOR_EACH_VECTOR UNROLLED for (int v = 0; v < vectors; v++)
#define FOR_EACH_SUM UNROLLED for (int i = 0; i < rows; i++) FOR_EACH_VECTOR

/* A third vector is the first of the next panel. */
SPECIALIZED void
add_products (Sums sums,
              const float *const *a,
              gint64 offset,
              const float *b,
              gint64 panel_step,
              int rows,
              int vectors)
{
  Floats line[3];

  FOR_EACH_VECTOR line[v] = load (b + (v < 2 ? v * LANES : panel_step));
  FOR_EACH_SUM sums[i][v] += a[i][offset] * line[v];
}

/* Left to itself, GCC keeps an address for every vector of c, on the stack. */
SPECIALIZED float *
hide_origin (float *c)
{
  __asm__("" : "+r"(c));
  return c;
}

#define FOR_EACH_ROW_OF(c, step)                                                                   \
  float *row = (c);                                                                                \
  UNROLLED for (int i = 0; i < rows; i++, row = hide_origin (row + (step)))

#define FOR_EACH_COLUMN TFG_SIMD_LOOP for (int j = 0; j < count; j++)

SPECIALIZED void
store_rows (Sums sums, float *c, gint64 step, int rows, int vectors)
{
  FOR_EACH_ROW_OF (c, step) FOR_EACH_VECTOR store (row + v * LANES, sums[i][v]);
}

SPECIALIZED void
store_sums (const TfgBlock *block, Sums sums, float *c, gint64 column, int rows, int vectors)
{
  gint64 step = block->c_step;

  if (block->accumulate)
    {
      FOR_EACH_ROW_OF (c, step) FOR_EACH_VECTOR sums[i][v] += load (row + v * LANES);
    }
  if (block->bias != NULL)
    FOR_EACH_SUM sums[i][v] += load (block->bias + column + v * LANES);
  if (block->relu)
    FOR_EACH_SUM sums[i][v] = rectify (sums[i][v]);
  store_rows (sums, c, step, rows, vectors);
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

/* Stores the vectors from @first on of a tile that begins at @column. */
SPECIALIZED void
store_panel (const TfgBlock *block,
             Sums all,
             float *c,
             gint64 column,
             int first,
             int rows,
             int vectors)
{
  Sums sums;

  c += first * LANES;
  column += first * LANES;
  FOR_EACH_SUM sums[i][v] = all[i][first + v];
  if (G_LIKELY (column + vectors * LANES <= block->columns))
    store_sums (block, sums, c, column, rows, vectors);
  else
    {
      float spilled[MAX_ROWS * PANEL];

      FOR_EACH_SUM store (spilled + i * PANEL + v * LANES, sums[i][v]);
      store_ragged_sums (block, spilled, c, column, rows);
    }
}

/* @b and @c are those of @column. */
SPECIALIZED void
multiply_tile (const TfgBlock *block,
               const float *const *a,
               const float *b,
               float *c,
               gint64 column,
               int rows,
               int vectors)
{
  const gint64 *offsets = block->depth_offsets;
  gint64 b_step = block->b_step, panel_step = block->b_panel_step;
  gint64 a_step = block->a_depth_step;
  gint64 depth = block->depth;
  Sums sums;

  FOR_EACH_SUM sums[i][v] = (Floats){ 0 };
  if (depth >= LONG_DEPTH)
    {
      FOR_EACH_ROW_OF (c, block->c_step)
      FOR_EACH_VECTOR prefetch_to_write (row, v > 0 ? (v + 1) * LANES - 1 : 0);
    }

  if (offsets != NULL)
    for (gint64 k = 0; k < depth; k++, b += b_step)
      add_products (sums, a, offsets[k], b, panel_step, rows, vectors);
  else if (a_step != 1 || (rows < 4 && vectors < 3))
    for (gint64 k = 0; k < depth * a_step; k += a_step, b += b_step)
      add_products (sums, a, k, b, panel_step, rows, vectors);
  else
    {
#pragma GCC unroll 4
      for (gint64 k = 0; k < depth; k++, b += b_step)
        add_products (sums, a, k, b, panel_step, rows, vectors);
    }

  store_panel (block, sums, c, column, 0, rows, MIN (vectors, 2));
  if (vectors > 2)
    store_panel (block, sums, c, column, 2, rows, 1);
}

SPECIALIZED void
multiply_strip (const TfgBlock *block, gint64 row, int rows)
{
  const float *a[MAX_ROWS], *b = block->b;
  float *c = block->c + row * block->c_step;
  gint64 n_vectors = tfg_count_blocks (block->columns, LANES);
  /* The six sums of a last single vector would wait on one another, so it joins the panel before.
   */
  gboolean ends_wide = rows == MAX_ROWS && n_vectors > 1 && n_vectors % 2 == 1;
  gint64 end = (n_vectors / 2 - ends_wide) * PANEL;
  gint64 column = 0;

  UNROLLED
  for (int i = 0; i < rows; i++)
    a[i] = block->a + (block->row_offsets != NULL ? block->row_offsets[row + i]
                                                  : (row + i) * block->a_row_step);

  for (; column < end; column += PANEL, b += block->b_panel_step)
    multiply_tile (block, a, b, c + column, column, rows, 2);

  if (ends_wide)
    {
      multiply_tile (block, a, b, c + column, column, 3, 3);
      multiply_tile (block, a + 3, b, c + 3 * block->c_step + column, column, 3, 3);
    }
  else if (column < block->columns)
    multiply_tile (block, a, b, c + column, column, rows, 1);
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

SPECIALIZED void
multiply_shallow_strips (const TfgBlock *block, gint64 n_rows, gboolean has_tables)
{
  const TfgBlock own = *block;
  const int rows = MAX_ROWS, vectors = 2;

  for (gint64 row = 0; row < n_rows; row += rows)
    {
      const float *a[MAX_ROWS], *panel = own.b;
      float *c = own.c + row * own.c_step;

      UNROLLED
      for (int i = 0; i < rows; i++)
        a[i] = own.a + (has_tables ? own.row_offsets[row + i] : (row + i) * own.a_row_step);

      for (gint64 column = 0; column < own.columns; column += PANEL, panel += own.b_panel_step)
        {
          const float *b = panel;
          Sums sums;

          FOR_EACH_SUM sums[i][v] = (Floats){ 0 };
          if (has_tables)
            for (gint64 k = 0; k < own.depth; k++, b += own.b_step)
              add_products (sums, a, own.depth_offsets[k], b, 0, rows, vectors);
          else
            {
#pragma GCC unroll 4
              for (gint64 k = 0; k < own.depth; k++, b += own.b_step)
                add_products (sums, a, k, b, 0, rows, vectors);
            }
          store_sums (&own, sums, c + column, column, rows, vectors);
        }
    }
}

/* Does the whole strips of a block of short sums and whole panels, in one loop. Returns the number
 * of rows that it has done. */
static gint64
multiply_shallow (const TfgBlock *block)
{
  gint64 n_rows = block->rows / MAX_ROWS * MAX_ROWS;

  if (block->depth > SHORT_DEPTH || block->columns % PANEL != 0)
    return 0;

  /* The last strips share their rows. */
  if (n_rows > 0 && n_rows < block->rows)
    n_rows -= MAX_ROWS;
  if (block->row_offsets != NULL && block->depth_offsets != NULL)
    multiply_shallow_strips (block, n_rows, TRUE);
  else if (block->row_offsets == NULL && block->depth_offsets == NULL && block->a_depth_step == 1)
    multiply_shallow_strips (block, n_rows, FALSE);
  else
    return 0;
  return n_rows;
}

void
TFG_LEVEL_NAME (tfg_block_multiply) (const TfgBlock *block)
{
  static void (*const strips[MAX_ROWS]) (const TfgBlock *, gint64) = {
    multiply_strip_1, multiply_strip_2, multiply_strip_3,
    multiply_strip_4, multiply_strip_5, multiply_strip_6,
  };

  TfgRuns ahead = block->ahead;
  gint64 runs_per_strip = 0;

  if (ahead.n_runs > 0)
    runs_per_strip = tfg_count_blocks (ahead.n_runs * MAX_ROWS, block->rows);
  if (runs_per_strip * (ahead.length / 16 + 1) > MAX_FETCHED_LINES)
    runs_per_strip = 0;

  for (gint64 row = multiply_shallow (block), rows; row < block->rows; row += rows)
    {
      gint64 left = block->rows - row;

      /* The last two strips share their rows: a short one would wait on its own sums. */
      rows = left >= 2 * (gint64) MAX_ROWS ? MAX_ROWS : left > MAX_ROWS ? (left + 1) / 2 : left;
      fetch_runs (&ahead, runs_per_strip);
      strips[rows - 1](block, row);
    }
}
