#include "config.h"

#include <math.h>

#include "tfg-cpu-group-loops-private.h"

/* x is seen as a matrix, and a group is a row. */

#define TILE_ELEMENTS 2048
#define GRAIN_ELEMENTS 32768
/* The backward pass cuts the rows into bands, each with sums of its own for gamma and beta. */
#define MAX_BANDS 64
#define MIN_BAND_LENGTH 16
/* This many rows are summed in their own precision before they join those sums. */
#define PIECE_LENGTH 64

typedef struct
{
  const TfgKernelCall *call;
  const TfgGroupLoops *loops;
  gint64 n_rows;
  gint64 row_length;
  gint64 tile_length;
  gint64 band_length;
  /* For each band, a row for gamma and a row for beta. */
  double *sums;
  /* The same for the piece at hand, in the dtype of x. */
  char *partials;
} Job;

static Job
make_job (const TfgKernelCall *call, gint64 n_rows)
{
  gint64 row_length = call->inputs[TFG_NORM_GAMMA].size;

  return (Job){
    .call = call,
    .loops = tfg_group_loops_get (call->inputs[TFG_NORM_X].dtype),
    .n_rows = n_rows,
    .row_length = row_length,
    .tile_length = CLAMP (TILE_ELEMENTS / MAX (row_length, 1), 1, TFG_MAX_GROUPS),
  };
}

static TfgTile
get_tile (const Job *job, gint64 row, gint64 end)
{
  return tfg_tile_of_rows (row * job->row_length, MIN (job->tile_length, end - row),
                           job->row_length);
}

static void
normalize_rows (gint64 begin, gint64 end, gpointer data)
{
  const Job *job = data;
  const TfgTensor *inputs = job->call->inputs;
  const TfgTensor *outputs = job->call->outputs;
  double epsilon = ((const TfgNormalizationParams *) job->call->params)->epsilon;
  double count = (double) MAX (job->row_length, 1);

  for (gint64 row = begin; row < end; row += job->tile_length)
    {
      TfgTile tile = get_tile (job, row, end);
      double *means = (double *) outputs[TFG_NORM_MEAN].data + row;
      double *inverses = (double *) outputs[TFG_NORM_INVERSE_DEVIATION].data + row;

      job->loops->mean (tile, inputs[TFG_NORM_X].data, means);
      job->loops->sum_squares (tile, inputs[TFG_NORM_X].data, means, inverses);
      for (gint64 g = 0; g < tile.n_groups; g++)
        inverses[g] = 1 / sqrt (inverses[g] / count + epsilon);
      job->loops->affine_by_place (tile, inputs[TFG_NORM_X].data, means, inverses,
                                   inputs[TFG_NORM_GAMMA].data, inputs[TFG_NORM_BETA].data,
                                   outputs[TFG_NORM_OUTPUT].data);
    }
}

static gboolean
run_layer_norm (TfgKernelCall *call, GError **error)
{
  Job job = make_job (call, call->outputs[TFG_NORM_MEAN].size);

  tfg_parallel_range (job.n_rows, tfg_count_parts (GRAIN_ELEMENTS, MAX (job.row_length, 1)),
                      normalize_rows, &job);
  return TRUE;
}

/* With y the normalized x and h = head * gamma: (h - mean (h) - y * mean (h * y)) / deviation. */
static void
differentiate_tile (const Job *job, TfgTile tile, gint64 row, char *partials)
{
  const TfgTensor *inputs = job->call->inputs;
  gconstpointer x = inputs[TFG_NORM_BACKWARD_X].data;
  const double *means = (const double *) inputs[TFG_NORM_BACKWARD_MEAN].data + row;
  const double *inverses = (const double *) inputs[TFG_NORM_BACKWARD_INVERSE_DEVIATION].data + row;
  gpointer out = job->call->outputs[TFG_NORM_X].data;
  double scales[TFG_MAX_GROUPS];
  double shifts[TFG_MAX_GROUPS];

  job->loops->affine_by_place_backward (
      tile, x, means, inverses, inputs[TFG_NORM_BACKWARD_GAMMA].data,
      inputs[TFG_NORM_BACKWARD_HEAD].data, partials,
      partials + job->row_length * tfg_dtype_size (inputs[0].dtype), out);
  job->loops->sum (tile, out, shifts);
  job->loops->sum_products (tile, x, means, out, scales);
  for (gint64 g = 0; g < tile.n_groups; g++)
    {
      shifts[g] *= -inverses[g] / (double) job->row_length;
      scales[g] *= -inverses[g] * inverses[g] * inverses[g] / (double) job->row_length;
    }
  job->loops->affine_plus (tile, x, means, scales, shifts, out, inverses, out);
}

static void
differentiate_piece (const Job *job, gint64 band, gint64 begin, gint64 end)
{
  gint64 width = 2 * job->row_length;
  TfgTensor partials = { .dtype = job->call->inputs[0].dtype };
  gsize size = width * tfg_dtype_size (partials.dtype);

  partials.data = memset (job->partials + band * size, 0, size);
  for (gint64 row = begin; row < end; row += job->tile_length)
    differentiate_tile (job, get_tile (job, row, end), row, partials.data);
  for (gint64 i = 0; i < width; i++)
    job->sums[band * width + i] += tfg_tensor_get (&partials, i);
}

static void
differentiate_bands (gint64 begin, gint64 end, gpointer data)
{
  const Job *job = data;

  for (gint64 band = begin; band < end; band++)
    {
      gint64 last = MIN ((band + 1) * job->band_length, job->n_rows);

      memset (job->sums + 2 * band * job->row_length, 0, 2 * job->row_length * sizeof (double));
      for (gint64 row = band * job->band_length; row < last; row += PIECE_LENGTH)
        differentiate_piece (job, band, row, MIN (row + PIECE_LENGTH, last));
    }
}

static gboolean
run_layer_norm_backward (TfgKernelCall *call, GError **error)
{
  Job job = make_job (call, call->inputs[TFG_NORM_BACKWARD_MEAN].size);
  gint64 width = 2 * job.row_length;

  job.band_length = MAX (tfg_count_parts (job.n_rows, MAX_BANDS),
                         MAX (GRAIN_ELEMENTS / job.row_length, MIN_BAND_LENGTH));

  gint64 n_bands = MAX (tfg_count_parts (job.n_rows, job.band_length), 1);
  job.sums = tfg_kernel_call_get_temp (call, 2 * n_bands * width * sizeof (double), error);
  if (job.sums == NULL)
    return FALSE;

  job.partials = (char *) (job.sums + n_bands * width);
  tfg_parallel_range (n_bands, 1, differentiate_bands, &job);
  for (gint64 band = 1; band < n_bands; band++)
    for (gint64 i = 0; i < width; i++)
      job.sums[i] += job.sums[band * width + i];
  for (gint64 i = 0; i < job.row_length; i++)
    {
      tfg_tensor_set (&call->outputs[TFG_NORM_GAMMA], i, job.sums[i]);
      tfg_tensor_set (&call->outputs[TFG_NORM_BETA], i, job.sums[job.row_length + i]);
    }
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (layer_norm, .func = run_layer_norm, .flags = TFG_CPU_KERNEL_WIDEN_HALF);
TFG_DEFINE_CPU_KERNEL (layer_norm_backward,
                       .func = run_layer_norm_backward,
                       .flags = TFG_CPU_KERNEL_WIDEN_HALF);
