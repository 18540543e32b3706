#include "config.h"

#include "tfg-cpu-product-private.h"
#include "tfg-cpu-share-private.h"

/* A product that skips the zeros of a. A relu leaves half or more of its result zero, and of its
 * gradient too. A unit is a tile of a few panels' width. */

/* With fewer rows, columns or terms, what is done once for a block or a row outweighs the saving.
 */
#define MIN_ROWS 32
#define MIN_COLUMNS 64
#define MIN_DEPTH 64
/* Or looking at a does. */
#define MIN_PRODUCTS (1 << 20)
/* The sums of the blocks make one chain of additions. */
#define MAX_DEPTH (TFG_SKIPPING_DEPTH * TFG_DEPTH_BLOCK)

/* So many runs of a are looked at, and at most this share of them may be other than zero. */
#define N_SAMPLES 64
#define SAMPLE_LENGTH 8
#define MAX_DENSITY 0.6
/* A last panel that is not whole costs about so many more columns. */
#define RAGGED_COLUMNS 32

#define TILE_ROWS 192
#define PANELS_SIZE ((gint64) TFG_SKIPPING_DEPTH * TFG_SKIPPING_MAX_COLUMNS)
#define TURNED_STEP ((gint64) TFG_DEPTH_BLOCK + 16)

typedef struct
{
  const TfgLinearVectors *vectors;
  const TfgProduct *product;
  TfgGrid grid;
} Job;

gboolean
tfg_product_suits_skipping (const TfgLinearVectors *vectors, const TfgProduct *product)
{
  gint64 size = product->rows * product->depth;
  gint64 extra = product->columns % (2 * vectors->lanes) != 0 ? RAGGED_COLUMNS : 0;
  int n_terms = 0;

  if (vectors->multiply_skipping == NULL || tfg_shape_size (&product->batch) > 1 ||
      product->rows < MIN_ROWS || product->columns < MIN_COLUMNS || product->depth < MIN_DEPTH ||
      product->depth > MAX_DEPTH || size < MIN_PRODUCTS / product->columns)
    return FALSE;

  for (guint32 i = 0; i < N_SAMPLES; i++)
    {
      /* Multiples of the golden ratio spread evenly, and follow no pattern of rows or columns. */
      double place = (guint32) (i * 0x9e3779b9u) * 0x1p-32 * (double) (size - SAMPLE_LENGTH);
      const float *sample = (const float *) product->a.data + (gint64) place;

      for (int j = 0; j < SAMPLE_LENGTH; j++)
        n_terms += sample[j] != 0;
    }
  return n_terms * (double) (product->columns + extra) <=
         MAX_DENSITY * N_SAMPLES * SAMPLE_LENGTH * (double) product->columns;
}

static void
copy_b (const Job *job, TfgBlock *block, float *to)
{
  gint64 column_step = job->product->b.outer_step;
  gint64 step = tfg_round_to_blocks (block->columns, job->grid.column_unit);

  if (step > block->columns)
    memset (to, 0, block->depth * step * sizeof (float));
  if (column_step == 1)
    for (gint64 k = 0; k < block->depth; k++)
      memcpy (to + k * step, block->b + k * block->b_step, block->columns * sizeof (float));
  else
    job->vectors->transpose (block->b, column_step, block->columns, block->depth, to, step);
  block->b = to;
  block->b_step = step;
}

/* Rows of a transposed a are turned for several blocks at once. If that is all of them, they serve
 * the tiles beside this one too. */
static void
turn_a (const Job *job, TfgBlock *block, gint64 down, gint64 first, TfgSharer *sharer)
{
  float *turned = sharer->scratch + PANELS_SIZE;
  gint64 start = first / TFG_DEPTH_BLOCK * TFG_DEPTH_BLOCK;
  gint64 key = down * job->product->depth + start;

  if (sharer->held != key)
    job->vectors->transpose (block->a, block->a_depth_step,
                             MIN (job->product->depth - start, TFG_DEPTH_BLOCK), block->rows,
                             turned, TURNED_STEP);
  sharer->held = key;
  block->a = turned + first - start;
  block->a_row_step = TURNED_STEP;
  block->a_depth_step = 1;
}

static void
multiply_tile (gint64 unit, TfgSharer *sharer, gconstpointer data)
{
  const Job *job = data;
  const TfgProduct *product = job->product;
  TfgTile tile = tfg_product_get_tile (product, &job->grid, unit);
  TfgTile next = tfg_product_get_tile (product, &job->grid, (unit + 1) % job->grid.n_across);

  for (gint64 first = 0; first < product->depth; first += TFG_SKIPPING_DEPTH)
    {
      TfgBlock block = tfg_product_get_block (product, &tile, first, TFG_SKIPPING_DEPTH);
      gint64 end = first + block.depth;

      copy_b (job, &block, sharer->scratch);
      if (block.a_depth_step != 1)
        turn_a (job, &block, unit / job->grid.n_across, first, sharer);
      block.ahead = end < product->depth
                        ? tfg_product_locate_b (product, &tile, end, TFG_SKIPPING_DEPTH)
                        : tfg_product_locate_b (product, &next, 0, TFG_SKIPPING_DEPTH);
      job->vectors->multiply_skipping (&block);
    }
}

/* No element's sum depends on where tiles are cut, so the cut may follow the number of workers. */
static TfgGrid
plan_tiles (const TfgLinearVectors *vectors, const TfgProduct *product)
{
  gint64 width = tfg_parallel_get_width ();
  TfgGrid grid = { .row_unit = 16, .column_unit = 2 * vectors->lanes };
  gint64 n_panels = tfg_count_blocks (product->columns, grid.column_unit);
  gint64 wanted;

  grid.n_across = tfg_cpu_count_shared_blocks (n_panels, MIN_COLUMNS / grid.column_unit,
                                               TFG_SKIPPING_MAX_COLUMNS / grid.column_unit);
  /* Each worker turns rows of its own. */
  wanted = product->a.depth_step != 1 ? width : tfg_count_blocks (width, grid.n_across);
  grid.n_down =
      MAX (tfg_count_blocks (product->rows, TILE_ROWS), MIN (wanted, product->rows / MIN_ROWS));
  return grid;
}

gboolean
tfg_product_run_skipping (TfgKernelCall *call, const TfgProduct *product, GError **error)
{
  Job job = { call->kernel_data, product, plan_tiles (call->kernel_data, product) };
  gint64 turned_size = product->a.depth_step != 1 ? TILE_ROWS * TURNED_STEP : 0;

  return tfg_cpu_share (call, tfg_product_count_tiles (product, &job.grid),
                        (double) (product->rows * product->columns) * (double) product->depth / 2,
                        PANELS_SIZE + turned_size, multiply_tile, &job, error);
}
