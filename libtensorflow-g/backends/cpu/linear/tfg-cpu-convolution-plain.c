#include "config.h"

#include "tfg-cpu-convolution-private.h"

/* Multiplications that are worth a slice. */
#define GRAIN 16384
/* Channels of one pixel or tap whose sums are taken together. */
#define BLOCK 32

/* Each element of a result is one thread's sum, in double precision. */
typedef struct
{
  const TfgConvolution *convolution;
  const TfgWindow *window;
  TfgSteps x;
  TfgSteps weight;
  TfgSteps output;
  /* Channels in a group. */
  gint64 n_inputs;
  gint64 n_outputs;
} Job;

/* A matrix within an array. */
typedef struct
{
  gconstpointer data;
  gint64 start;
  gint64 depth_step;
  gint64 column_step;
} Matrix;

static inline void
add_typed (TfgDType dtype, Matrix row, Matrix matrix, gint64 depth, gint64 columns, double *sums)
{
  for (gint64 k = 0; k < depth; k++)
    {
      double value = tfg_real_load (dtype, row.data, row.start + k * row.depth_step);
      gint64 start = matrix.start + k * matrix.depth_step;

      for (gint64 j = 0; j < columns; j++)
        sums[j] += value * tfg_real_load (dtype, matrix.data, start + j * matrix.column_step);
    }
}

static void
add_product (const Job *job, Matrix row, Matrix matrix, gint64 depth, gint64 columns, double *sums)
{
  if (job->convolution->dtype == TFG_DTYPE_FLOAT64)
    add_typed (TFG_DTYPE_FLOAT64, row, matrix, depth, columns, sums);
  else
    add_typed (TFG_DTYPE_FLOAT32, row, matrix, depth, columns, sums);
}

/* Some channels of one group, at one position of one image or filter. */
typedef struct
{
  gint64 image;
  gint64 pixel;
  gint64 position[3];
  gint64 group;
  /* Within the group. */
  gint64 channel;
  gint64 n_channels;
} Spot;

static void
sum_output (const Job *job, const Spot *spot, double *sums)
{
  const TfgWindow *window = job->window;
  const gint64 *dilation = window->dilation;
  gint64 channel = spot->group * job->n_outputs + spot->channel;
  gint64 x_start = spot->image * job->x.image + spot->group * job->n_inputs * job->x.channel;
  Matrix x = { job->convolution->x, .depth_step = job->x.channel };
  Matrix weight = { job->convolution->weight, 0, job->weight.channel, job->weight.image };
  gint64 origin[3], first[3], last[3];

  for (int i = 0; i < 3; i++)
    origin[i] = tfg_window_clip (window, i, spot->position[i], &first[i], &last[i]);

  for (gint64 i = first[0]; i < last[0] && job->n_inputs > 0; i++)
    for (gint64 j = first[1]; j < last[1]; j++)
      for (gint64 k = first[2]; k < last[2]; k++)
        {
          x.start =
              x_start + job->x.pixel * tfg_flatten (window->input, origin[0] + i * dilation[0],
                                                    origin[1] + j * dilation[1],
                                                    origin[2] + k * dilation[2]);
          weight.start = channel * job->weight.image +
                         tfg_flatten (window->kernel, i, j, k) * job->weight.pixel;
          add_product (job, x, weight, job->n_inputs, spot->n_channels, sums);
        }

  for (gint64 i = 0; i < spot->n_channels; i++)
    {
      if (job->convolution->bias != NULL)
        sums[i] += tfg_real_load (job->convolution->dtype, job->convolution->bias, channel + i);
      if (job->convolution->relu && sums[i] <= 0)
        sums[i] = 0;
    }
}

/* The window whose @tap falls on @position along @axis, or -1. */
static gint64
find_window (const TfgWindow *window, int axis, gint64 position, gint64 tap)
{
  gint64 origin = position + window->padding[axis] - tap * window->dilation[axis];
  gint64 index = origin / window->stride[axis];

  return origin >= 0 && origin % window->stride[axis] == 0 && index < window->output[axis] ? index
                                                                                           : -1;
}

static void
sum_x_gradient (const Job *job, const Spot *spot, double *sums)
{
  const TfgWindow *window = job->window;
  gint64 first = spot->group * job->n_outputs;
  gint64 head_start = spot->image * job->output.image + first * job->output.channel;
  gint64 weight_start = first * job->weight.image + spot->channel * job->weight.channel;
  Matrix head = { job->convolution->gradient, .depth_step = job->output.channel };
  Matrix weight = { job->convolution->weight, 0, job->weight.image, job->weight.channel };

  for (gint64 i = 0; i < window->kernel[0] && job->n_outputs > 0; i++)
    {
      gint64 z = find_window (window, 0, spot->position[0], i);

      for (gint64 j = 0; j < window->kernel[1] && z >= 0; j++)
        {
          gint64 y = find_window (window, 1, spot->position[1], j);

          for (gint64 k = 0; k < window->kernel[2] && y >= 0; k++)
            {
              gint64 x = find_window (window, 2, spot->position[2], k);

              if (x < 0)
                continue;
              head.start = head_start + tfg_flatten (window->output, z, y, x) * job->output.pixel;
              weight.start =
                  weight_start + tfg_flatten (window->kernel, i, j, k) * job->weight.pixel;
              add_product (job, head, weight, job->n_outputs, spot->n_channels, sums);
            }
        }
    }
}

/* Here the spot's image is a filter, and its position a tap. */
static void
sum_weight_gradient (const Job *job, const Spot *spot, double *sums)
{
  const TfgWindow *window = job->window;
  const gint64 *stride = window->stride;
  gint64 channel = spot->image / job->n_outputs * job->n_inputs + spot->channel;
  Matrix head = { job->convolution->gradient, .depth_step = job->output.pixel };
  Matrix x = { job->convolution->x, 0, MIN (stride[2], window->input[2]) * job->x.pixel,
               job->x.channel };
  gint64 origin[3], first[3], last[3];

  for (int i = 0; i < 3; i++)
    {
      origin[i] = spot->position[i] * window->dilation[i] - window->padding[i];
      first[i] = tfg_count_blocks (MAX (-origin[i], 0), stride[i]);
      last[i] = tfg_count_blocks (MAX (window->input[i] - origin[i], 0), stride[i]);
      last[i] = MIN (last[i], window->output[i]);
      if (first[i] >= last[i])
        return;
    }

  for (gint64 image = 0; image < window->batch; image++)
    for (gint64 i = first[0]; i < last[0]; i++)
      for (gint64 j = first[1]; j < last[1]; j++)
        {
          head.start = image * job->output.image + spot->image * job->output.channel +
                       tfg_flatten (window->output, i, j, first[2]) * job->output.pixel;
          x.start = image * job->x.image + channel * job->x.channel +
                    job->x.pixel * tfg_flatten (window->input, origin[0] + i * stride[0],
                                                origin[1] + j * stride[1],
                                                origin[2] + first[2] * stride[2]);
          add_product (job, head, x, last[2] - first[2], spot->n_channels, sums);
        }
}

/* One result, as images of @extents with @groups × @n_channels channels. */
typedef struct
{
  const Job *job;
  void (*sum) (const Job *job, const Spot *spot, double *sums);
  gpointer data;
  TfgSteps steps;
  const gint64 *extents;
  gint64 groups;
  gint64 n_channels;
} Result;

static void
fill_spot (const Result *result, const Spot *spot)
{
  gint64 channel = spot->group * result->n_channels + spot->channel;
  gint64 start = spot->image * result->steps.image + spot->pixel * result->steps.pixel;
  double sums[BLOCK] = { 0 };

  result->sum (result->job, spot, sums);
  for (gint64 i = 0; i < spot->n_channels; i++)
    tfg_real_store (result->job->convolution->dtype, result->data,
                    start + (channel + i) * result->steps.channel, sums[i]);
}

static void
fill_pixels (gint64 begin, gint64 end, gpointer data)
{
  const Result *result = data;
  gint64 n_pixels = tfg_volume (result->extents);

  for (gint64 i = begin; i < end; i++)
    {
      Spot spot = { .image = i / n_pixels, .pixel = i % n_pixels };

      tfg_unflatten (result->extents, spot.pixel, spot.position);
      for (spot.group = 0; spot.group < result->groups; spot.group++)
        for (spot.channel = 0; spot.channel < result->n_channels; spot.channel += BLOCK)
          {
            spot.n_channels = MIN (BLOCK, result->n_channels - spot.channel);
            fill_spot (result, &spot);
          }
    }
}

static void
fill (const Job *job, gint64 n_images, Result result)
{
  gint64 n_pixels = n_images * tfg_volume (result.extents);
  double work = (double) (job->window->batch * job->output.image) * (double) job->weight.image;

  result.job = job;
  if (result.data != NULL)
    tfg_parallel_range (n_pixels, 1 + (gint64) ((double) n_pixels * GRAIN / MAX (work, GRAIN)),
                        fill_pixels, &result);
}

void
tfg_convolution_run_plain (const TfgConvolution *convolution)
{
  const TfgWindow *window = &convolution->window;
  Job job = {
    .convolution = convolution,
    .window = window,
    .x = tfg_window_input_steps (window),
    .weight = tfg_window_weight_steps (window),
    .output = tfg_window_output_steps (window),
    .n_inputs = window->in_channels / window->groups,
    .n_outputs = window->out_channels / window->groups,
  };

  if (!convolution->backward)
    fill (&job, window->batch,
          (Result){ .sum = sum_output,
                    convolution->output,
                    job.output,
                    window->output,
                    window->groups,
                    job.n_outputs });
  fill (&job, window->batch,
        (Result){ .sum = sum_x_gradient,
                  convolution->x_gradient,
                  job.x,
                  window->input,
                  window->groups,
                  job.n_inputs });
  fill (&job, window->out_channels,
        (Result){ .sum = sum_weight_gradient,
                  convolution->weight_gradient,
                  job.weight,
                  window->kernel,
                  1,
                  job.n_inputs });
}
