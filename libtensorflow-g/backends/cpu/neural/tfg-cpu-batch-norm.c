#include "config.h"

#include <math.h>

#include "tfg-cpu-group-loops-private.h"

/* x is seen as (outer, channels, inner), and a group is a channel. The outer axis is cut into
 * bands and the channels into blocks; a tile is one block of one band. Sums are taken by tile and
 * merged in order, so they do not depend on the number of workers. */

#define TILE_ELEMENTS 16384
#define MIN_TILE_WIDTH 2048
/* The bands are merged by one thread, so there must be few of them. */
#define MIN_GROUP_ELEMENTS 64

typedef struct _Job Job;

typedef void (*TileFunc) (const Job *job, TfgTile tile, gint64 band, gint64 channel);

struct _Job
{
  const TfgKernelCall *call;
  const TfgGroupLoops *loops;
  TileFunc func;
  gint64 outer;
  gint64 n_channels;
  gint64 inner;
  gint64 band_length;
  gint64 n_bands;
  gint64 block_length;

  /* By channel. */
  const double *means;
  double *scales;
  double *shifts;
  double *weights;
  /* By band, then by channel. */
  double *sums;
  double *second_sums;
};

static gboolean
prepare (Job *job, TfgKernelCall *call, GError **error)
{
  const TfgTensor *x = &call->inputs[TFG_NORM_X];
  int axis = (int) ((const TfgNormalizationParams *) call->params)->axis;

  job->call = call;
  job->loops = tfg_group_loops_get (x->dtype);
  job->outer = x->size > 0 ? tfg_shape_product (&x->shape, 0, axis) : 0;
  job->n_channels = x->shape.dims[axis];
  job->inner = MAX (tfg_shape_product (&x->shape, axis + 1, x->shape.ndim), 1);
  job->block_length = MIN (CLAMP (MIN_TILE_WIDTH / job->inner, 1, TFG_MAX_GROUPS), job->n_channels);
  job->band_length = tfg_count_parts (TILE_ELEMENTS, job->block_length * job->inner);
  job->band_length = MAX (job->band_length, MIN_GROUP_ELEMENTS / job->inner);
  job->n_bands = tfg_count_parts (job->outer, job->band_length);

  job->scales = tfg_kernel_call_get_temp (
      call, (3 + 2 * job->n_bands) * job->n_channels * sizeof (double), error);
  if (job->scales == NULL)
    return FALSE;
  job->shifts = job->scales + job->n_channels;
  job->weights = job->shifts + job->n_channels;
  job->sums = job->weights + job->n_channels;
  job->second_sums = job->sums + job->n_bands * job->n_channels;
  return TRUE;
}

static gint64
get_band_length (const Job *job, gint64 band)
{
  return MIN (job->band_length, job->outer - band * job->band_length);
}

static void
run_tiles (gint64 begin, gint64 end, gpointer data)
{
  const Job *job = data;
  gint64 n_blocks = tfg_count_parts (job->n_channels, job->block_length);

  for (gint64 i = begin; i < end; i++)
    {
      gint64 band = i / n_blocks;
      gint64 channel = i % n_blocks * job->block_length;
      TfgTile tile = {
        .offset = (band * job->band_length * job->n_channels + channel) * job->inner,
        .n_groups = MIN (job->block_length, job->n_channels - channel),
        .run_length = job->inner,
        .n_runs = get_band_length (job, band),
        .run_stride = job->n_channels * job->inner,
      };

      job->func (job, tile, band, channel);
    }
}

static void
run_pass (Job *job, TileFunc func)
{
  gint64 tile_elements = CLAMP (job->outer, 1, job->band_length) * job->block_length * job->inner;

  job->func = func;
  tfg_parallel_range (job->n_bands * tfg_count_parts (job->n_channels, job->block_length),
                      tfg_count_parts (2 * (gint64) TILE_ELEMENTS, tile_elements), run_tiles, job);
}

static double
add_bands (const Job *job, const double *sums, gint64 channel)
{
  double total = 0;

  for (gint64 band = 0; band < job->n_bands; band++)
    total += sums[band * job->n_channels + channel];
  return total;
}

/* Squares are taken about the tile's own mean: that needs one trip to memory, and loses no digits
 * to a large mean. */
static void
measure_tile (const Job *job, TfgTile tile, gint64 band, gint64 channel)
{
  gconstpointer x = job->call->inputs[TFG_NORM_X].data;
  gint64 slot = band * job->n_channels + channel;
  double means[TFG_MAX_GROUPS];

  job->loops->mean (tile, x, means);
  for (gint64 g = 0; g < tile.n_groups; g++)
    job->sums[slot + g] = means[g] * (double) (tile.n_runs * tile.run_length);
  job->loops->sum_squares (tile, x, means, job->second_sums + slot);
}

static void
merge_bands (const Job *job, gint64 channel, double *mean, double *variance)
{
  double count = (double) (job->outer * job->inner);
  double squares = add_bands (job, job->second_sums, channel);

  *mean = add_bands (job, job->sums, channel) / count;
  for (gint64 band = 0; band < job->n_bands; band++)
    {
      double band_count = (double) (get_band_length (job, band) * job->inner);
      double distance = job->sums[band * job->n_channels + channel] / band_count - *mean;

      squares += band_count * distance * distance;
    }
  *variance = squares / count;
}

static void
move_towards (const TfgTensor *running, gint64 channel, double value, double momentum)
{
  tfg_tensor_set (running, channel,
                  momentum * tfg_tensor_get (running, channel) + (1 - momentum) * value);
}

static void
normalize_tile (const Job *job, TfgTile tile, gint64 band, gint64 channel)
{
  job->loops->affine (tile, job->call->inputs[TFG_NORM_X].data, job->means + channel,
                      job->scales + channel, job->shifts + channel,
                      job->call->outputs[TFG_NORM_OUTPUT].data);
}

static gboolean
run_batch_norm (TfgKernelCall *call, GError **error)
{
  const TfgNormalizationParams *params = call->params;
  const TfgTensor *inputs = call->inputs;
  double *means = call->outputs[TFG_NORM_MEAN].data;
  double *inverses = call->outputs[TFG_NORM_INVERSE_DEVIATION].data;
  /* An empty batch has no statistics, and must not spoil the running ones. */
  gboolean measuring = call->training && inputs[TFG_NORM_X].size > 0;
  Job job = { .means = means };

  if (!prepare (&job, call, error))
    return FALSE;
  if (measuring)
    run_pass (&job, measure_tile);

  for (gint64 channel = 0; channel < job.n_channels; channel++)
    {
      double variance = tfg_tensor_get (&inputs[TFG_NORM_RUNNING_VARIANCE], channel);

      means[channel] = tfg_tensor_get (&inputs[TFG_NORM_RUNNING_MEAN], channel);
      if (measuring)
        {
          merge_bands (&job, channel, &means[channel], &variance);
          move_towards (&inputs[TFG_NORM_RUNNING_MEAN], channel, means[channel], params->momentum);
          move_towards (&inputs[TFG_NORM_RUNNING_VARIANCE], channel, variance, params->momentum);
        }
      inverses[channel] = 1 / sqrt (variance + params->epsilon);
      job.scales[channel] = tfg_tensor_get (&inputs[TFG_NORM_GAMMA], channel) * inverses[channel];
      job.shifts[channel] = tfg_tensor_get (&inputs[TFG_NORM_BETA], channel);
    }

  run_pass (&job, normalize_tile);
  return TRUE;
}

static void
sum_head_tile (const Job *job, TfgTile tile, gint64 band, gint64 channel)
{
  const TfgTensor *inputs = job->call->inputs;
  gconstpointer head = inputs[TFG_NORM_BACKWARD_HEAD].data;
  gint64 slot = band * job->n_channels + channel;

  job->loops->sum (tile, head, job->sums + slot);
  job->loops->sum_products (tile, inputs[TFG_NORM_BACKWARD_X].data, job->means + channel, head,
                            job->second_sums + slot);
}

static void
differentiate_tile (const Job *job, TfgTile tile, gint64 band, gint64 channel)
{
  gconstpointer head = job->call->inputs[TFG_NORM_BACKWARD_HEAD].data;
  gpointer out = job->call->outputs[TFG_NORM_X].data;

  if (job->call->training)
    job->loops->affine_plus (tile, job->call->inputs[TFG_NORM_BACKWARD_X].data,
                             job->means + channel, job->scales + channel, job->shifts + channel,
                             head, job->weights + channel, out);
  else
    job->loops->affine (tile, head, tfg_group_zeros, job->weights + channel, tfg_group_zeros, out);
}

static gboolean
run_batch_norm_backward (TfgKernelCall *call, GError **error)
{
  const double *inverses = call->inputs[TFG_NORM_BACKWARD_INVERSE_DEVIATION].data;
  Job job = { .means = call->inputs[TFG_NORM_BACKWARD_MEAN].data };

  if (!prepare (&job, call, error))
    return FALSE;
  run_pass (&job, sum_head_tile);

  for (gint64 channel = 0; channel < job.n_channels; channel++)
    {
      double count = (double) MAX (job.outer * job.inner, 1);
      double beta_gradient = add_bands (&job, job.sums, channel);
      double gamma_gradient = add_bands (&job, job.second_sums, channel) * inverses[channel];
      double weight =
          tfg_tensor_get (&call->inputs[TFG_NORM_BACKWARD_GAMMA], channel) * inverses[channel];

      tfg_tensor_set (&call->outputs[TFG_NORM_GAMMA], channel, gamma_gradient);
      tfg_tensor_set (&call->outputs[TFG_NORM_BETA], channel, beta_gradient);
      job.weights[channel] = weight;
      job.scales[channel] = -weight * inverses[channel] * gamma_gradient / count;
      job.shifts[channel] = -weight * beta_gradient / count;
    }

  run_pass (&job, differentiate_tile);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (batch_norm, .func = run_batch_norm, .flags = TFG_CPU_KERNEL_WIDEN_HALF);
TFG_DEFINE_CPU_KERNEL (batch_norm_backward,
                       .func = run_batch_norm_backward,
                       .flags = TFG_CPU_KERNEL_WIDEN_HALF);
