#include "config.h"

#include <stdatomic.h>

#include "tfg-cpu-onednn-private.h"
#include "tfg-cpu-product-private.h"

/* oneDNN orders its sums by the size it is given, so tiles are cut by shape alone. */
#define TILE 512

/* Rows that are a multiple of this apart compete for the same cache sets, which halves the
 * speed of oneDNN's kernels that read b, or a transposed a, in place. Ours copy those anyway. */
#define CONFLICTING_STEP 256

typedef struct
{
  const TfgLinearVectors *vectors;
  const TfgProduct *product;
  TfgGrid grid;
  /* By whether the tile is the last down, and the last across. */
  TfgPrimitive *primitives[2][2];
  float *scratch;

  gint64 lane_size;
  atomic_bool failed;
} Job;

static TfgPrimitiveArray
describe_matrix (gint64 rows, gint64 columns, gint64 row_step, gint64 column_step)
{
  return (TfgPrimitiveArray){ 2, { rows, columns }, { row_step, column_step } };
}

static TfgPrimitive *
get_primitive (const Job *job, gint64 down, gint64 across)
{
  const TfgProduct *product = job->product;
  TfgTile tile = tfg_product_get_tile (product, &job->grid, down * job->grid.n_across + across);

  return tfg_primitive_get (&(TfgPrimitiveKey){
      .kind = TFG_PRIMITIVE_MATMUL,
      .source =
          describe_matrix (tile.rows, product->depth, product->a.outer_step, product->a.depth_step),
      .weight = describe_matrix (product->depth, tile.columns, product->b.depth_step,
                                 product->b.outer_step),
      .target = describe_matrix (tile.rows, tile.columns, product->columns, 1),
  });
}

static void
run_tile (gint64 index, guint lane, gpointer data)
{
  Job *job = data;
  const TfgProduct *product = job->product;
  TfgTile tile = tfg_product_get_tile (product, &job->grid, index);
  float *scratch = job->scratch + lane * job->lane_size;

  if (!tfg_primitive_run (
          job->primitives[tile.rows < job->grid.row_unit][tile.columns < job->grid.column_unit],
          tile.a, tile.b, tile.c, NULL, scratch))
    job->failed = TRUE;
  job->vectors->activate (tile.c, product->columns, tile.rows, tile.columns, tile.bias,
                          product->relu);
}

/* Equal parts, in whole cache lines; the last may be shorter. */
static void
cut (gint64 length, gint64 wanted, gint64 *unit, gint64 *count)
{
  *unit = MIN (tfg_round_to_blocks (tfg_count_blocks (length, wanted), 16), length);
  *count = tfg_count_blocks (length, *unit);
}

static gboolean
prepare (Job *job)
{
  const TfgProduct *product = job->product;
  TfgGrid *grid = &job->grid;

  if (product->a.depth_step % CONFLICTING_STEP == 0 ||
      MAX (product->b.depth_step, product->b.outer_step) % CONFLICTING_STEP == 0)
    return FALSE;

  cut (product->rows, tfg_count_blocks (product->rows, TILE), &grid->row_unit, &grid->n_down);
  /* An even number of tiles shares out better. */
  cut (product->columns,
       tfg_round_to_blocks (tfg_count_blocks (product->columns, TILE), 1 + grid->n_down % 2),
       &grid->column_unit, &grid->n_across);

  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 2; j++)
      {
        job->primitives[i][j] =
            get_primitive (job, i * (grid->n_down - 1), j * (grid->n_across - 1));
        if (job->primitives[i][j] == NULL)
          return FALSE;
        job->lane_size =
            MAX (job->lane_size, tfg_primitive_get_scratch_size (job->primitives[i][j]));
      }

  job->lane_size = tfg_align_floats (job->lane_size);
  return TRUE;
}

static gboolean
run (TfgKernelCall *call, Job *job, GError **error)
{
  gint64 n_tiles = tfg_product_count_tiles (job->product, &job->grid);
  guint width = (guint) MIN (tfg_parallel_get_width (), n_tiles);

  job->scratch = tfg_get_temp_floats (call, width * job->lane_size, error);
  if (job->scratch == NULL)
    return FALSE;
  tfg_parallel_for (n_tiles, width, run_tile, job);
  return !job->failed || tfg_fail (error, TFG_ERROR_FAILED, _ ("oneDNN could not run the product"));
}

gboolean
tfg_product_run_onednn (TfgKernelCall *call,
                        const TfgProduct *product,
                        gboolean *done,
                        GError **error)
{
  Job job = { .vectors = call->kernel_data, .product = product };

  *done = prepare (&job);

  gboolean success = !*done || run (call, &job, error);

  for (int i = 0; i < 2; i++)
    for (int j = 0; j < 2; j++)
      tfg_primitive_unref (job.primitives[i][j]);
  return success;
}
