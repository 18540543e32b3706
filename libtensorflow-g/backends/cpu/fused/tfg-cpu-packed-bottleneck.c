#include "config.h"

#include "tfg-cpu-packed-private.h"
#include "tfg-linear-rules-private.h"

/* Three convolutions, line by line. A thread keeps the last three lines of the first result and one
 * of the second, so that neither leaves its cache. A unit is a band of output lines. */

/* A band that does not follow the thread's last one computes up to two lines again. */
#define MIN_BAND_LINES 2
#define MAX_BAND_LINES 4

typedef struct
{
  TfgPacked first;
  TfgPacked depthwise;
  TfgPacked last;
  gint64 n_bands;
  /* What a line in the padding reads. */
  const float *zeros;

  /* The scratch space has three lines of the first result, and then room for the first layer's
   * windows or for a line of the second result. */
  gint64 line_size;
} Job;

static void
multiply_line (const TfgPacked *packed, const float *a, gint64 width, gint64 row, float *results)
{
  TfgTarget target = packed->target;
  TfgPackedBlock block = {
    .a = a,
    .a_step = packed->depth,
    .b = packed->weight,
    .depth = packed->depth,
    .first_row = row,
    .rows = width,
    .end_column = target.columns,
  };

  target.data = results;
  tfg_packed_multiply (&block, &target);
}

/* @line counts through all images. */
static void
compute_first_line (const Job *job, gint64 line, float *room, float *to)
{
  const TfgPacked *first = &job->first;
  gint64 width = first->window.output[2];
  const float *windows = room;

  if (tfg_window_is_pointwise (&first->window))
    windows = first->x + line * width * first->depth;
  else
    tfg_packed_unfold (first, line * width, width, room);
  multiply_line (first, windows, width, 0, to);
}

static void
compute_band (gint64 unit, TfgSharer *sharer, gconstpointer data)
{
  const Job *job = data;
  const TfgWindow *window = &job->depthwise.window;
  gint64 image = unit / job->n_bands, band = unit % job->n_bands;
  gint64 height = window->output[1], width = window->output[2], stride = window->stride[1];
  gint64 begin = height * band / job->n_bands;
  gint64 end = height * (band + 1) / job->n_bands;
  float *room = sharer->scratch + 3 * job->line_size;
  /* How many of the next window's lines the one before has left. */
  gint64 n_kept = band > 0 && sharer->held == unit - 1 ? 3 - stride : 0;

  for (gint64 y = begin; y < end; y++, n_kept = 3 - stride)
    {
      const float *lines[3] = { job->zeros, job->zeros, job->zeros };

      for (gint64 i = 0, line = y * stride - window->padding[1]; i < 3; i++, line++)
        if (line >= 0 && line < window->input[1])
          {
            float *slot = sharer->scratch + line % 3 * job->line_size;

            if (i >= n_kept)
              compute_first_line (job, image * window->input[1] + line, room, slot);
            lines[i] = slot;
          }

      tfg_packed_slide_line (&job->depthwise, lines, room);
      multiply_line (&job->last, room, width, (image * height + y) * width, job->last.target.data);
    }
  sharer->held = unit;
}

static void
describe (const TfgKernelCall *call, Job *job)
{
  const TfgBottleneckParams *params = call->params;
  const TfgTensor *inputs = call->inputs, *x = &inputs[TFG_BOTTLENECK_X];
  const TfgWindowParams *outer = &params->outer.window;
  gint64 channels = inputs[TFG_BOTTLENECK_FIRST + 1].size;
  TfgWindowParams inner = tfg_bottleneck_get_inner_window (params, channels);
  TfgFinish clip = { TFG_FINISH_CLIP, params->inner_low, params->inner_high };
  TfgTensor results[2] = { { .shape = x->shape }, { .shape = call->outputs[0].shape } };

  tfg_window_slide (outer, &results[0].shape, NULL);
  for (int i = 0; i < 2; i++)
    {
      results[i].shape.dims[3] = channels;
      results[i].size = tfg_shape_size (&results[i].shape);
    }

  job->first = tfg_packed_describe (x->data, inputs + TFG_BOTTLENECK_FIRST, 2, &clip, &results[0]);
  job->depthwise =
      tfg_packed_describe (NULL, inputs + TFG_BOTTLENECK_DEPTHWISE, 2, &clip, &results[1]);
  job->last =
      tfg_packed_describe (NULL, inputs + TFG_BOTTLENECK_LAST, call->n_inputs - TFG_BOTTLENECK_LAST,
                           &params->outer.finish, &call->outputs[0]);
  tfg_window_init (&job->first.window, outer, &x->shape, &results[0].shape);
  tfg_window_init (&job->depthwise.window, &inner, &results[0].shape, &results[1].shape);
}

static double
count_products (const TfgPacked *packed)
{
  return (double) packed->n_pixels * (double) (packed->target.columns * packed->depth);
}

static gboolean
run_packed_bottleneck (TfgKernelCall *call, GError **error)
{
  Job job;

  describe (call, &job);

  const TfgWindow *window = &job.depthwise.window;
  gint64 channels = window->in_channels;
  gint64 room = window->input[2] * MAX (job.first.depth, channels);

  job.n_bands = tfg_cpu_count_shared_blocks (window->output[1], MIN_BAND_LINES, MAX_BAND_LINES);
  job.line_size = window->input[2] * channels;

  float *zeros = tfg_get_temp_floats (call, job.line_size, error);

  if (zeros == NULL)
    return FALSE;
  job.zeros = memset (zeros, 0, job.line_size * sizeof (float));
  return tfg_cpu_share (call, window->batch * job.n_bands,
                        count_products (&job.first) + count_products (&job.depthwise) +
                            count_products (&job.last),
                        3 * job.line_size + room, compute_band, &job, error);
}

TFG_DEFINE_CPU_KERNEL (packed_bottleneck, .func = run_packed_bottleneck);
