#include "config.h"

#include "tfg-cpu-window-private.h"

/* Channels that are pooled together when an image must be shared out or transposed. */
#define CHANNEL_BLOCK 16
/* Elements of input that are worth a slice. */
#define GRAIN 16384

/* The work is cut into units: a block of channels, or a band of output lines, of one image. */
typedef struct
{
  TfgWindow window;
  gboolean backward;
  gboolean count_padding;
  gboolean partitions;
  gboolean relu;
  TfgPoolFunc func;
  /* Set if units are transposed, because the vector loops need their channels together. */
  const TfgLinearVectors *transposer;

  char *x;
  char *output;
  gint64 element_size;
  char *places;
  gint64 place_size;

  gint64 block;
  gint64 n_bands;
  gint64 n_units;
  gint64 n_slices;
  gint64 max_taps;
  char *scratch;
  gint64 lane_size;
} Pool;

/* One unit's memory, as the runs see it. */
typedef struct
{
  gint64 channels;
  gint64 first_line;
  gint64 end_line;
  char *x;
  TfgSteps x_steps;
  char *output;
  TfgSteps output_steps;
  char *places;
  TfgTap *taps;
} Unit;

/* Lists the taps of the window at @position that lie within the input, from the image's start. */
static void
list_taps (const Pool *pool, const Unit *unit, const gint64 position[3], TfgPoolRun *run)
{
  const TfgWindow *window = &pool->window;
  const gint64 *dilation = window->dilation;
  gint64 origin[3], first[3], last[3];
  double padded = 1;

  for (int i = 0; i < 3; i++)
    {
      origin[i] = tfg_window_clip (window, i, position[i], &first[i], &last[i]);
      padded *=
          (double) MIN (window->kernel[i], window->input[i] + window->padding_after[i] - origin[i]);
    }

  run->n_taps = 0;
  for (gint64 z = first[0]; z < last[0]; z++)
    for (gint64 y = first[1]; y < last[1]; y++)
      for (gint64 x = first[2]; x < last[2]; x++)
        unit->taps[run->n_taps++] = (TfgTap){
          .offset = tfg_flatten (window->input, origin[0] + z * dilation[0],
                                 origin[1] + y * dilation[1], origin[2] + x * dilation[2]) *
                    unit->x_steps.pixel,
          .place = tfg_flatten (window->kernel, z, y, x),
        };
  run->divisor = pool->count_padding ? padded : (double) run->n_taps;
}

/* How many windows, from @column on along the last axis, have the same taps. */
static gint64
count_alike (const TfgWindow *window, gint64 column)
{
  gint64 origin = column * window->stride[2] - window->padding[2];
  gint64 room = window->input[2] - origin - tfg_window_span (window, 2);

  return origin < 0 || room < 0 ? 1
                                : MIN (room / window->stride[2] + 1, window->output[2] - column);
}

static void
pool_unit (const Pool *pool, const Unit *unit)
{
  const TfgWindow *window = &pool->window;
  gint64 at[3];
  gint64 pixel = unit->first_line * window->output[2];
  TfgPoolRun run = {
    .channels = unit->channels,
    .taps = unit->taps,
    .partitions = pool->partitions,
    .relu = pool->relu,
    .x = unit->x,
    .x_window_step = MIN (window->stride[2], window->input[2]) * unit->x_steps.pixel,
    .x_channel_step = unit->x_steps.channel,
    .output_window_step = unit->output_steps.pixel,
    .output_channel_step = unit->output_steps.channel,
    .place_window_step = window->in_channels,
    .wide_places = pool->place_size > 1,
  };

  while (pixel < unit->end_line * window->output[2])
    for (tfg_unflatten (window->output, pixel, at); at[2] < window->output[2];
         at[2] += run.n_windows, pixel += run.n_windows)
      {
        list_taps (pool, unit, at, &run);
        run.n_windows = count_alike (window, at[2]);
        run.output = unit->output + pixel * run.output_window_step * pool->element_size;
        if (unit->places != NULL)
          run.places = unit->places + pixel * run.place_window_step * pool->place_size;
        pool->func (&run);
      }
}

static void
pool_in_place (const Pool *pool, const Unit *unit)
{
  gint64 n_pixels = tfg_volume (pool->window.input);

  if (pool->backward && !pool->partitions)
    {
      if (unit->x_steps.pixel <= unit->channels)
        memset (unit->x, 0, n_pixels * unit->channels * pool->element_size);
      else
        for (gint64 i = 0; i < n_pixels; i++)
          memset (unit->x + i * unit->x_steps.pixel * pool->element_size, 0,
                  unit->channels * pool->element_size);
    }
  pool_unit (pool, unit);
}

static void
pool_transposed (const Pool *pool, const Unit *unit)
{
  const TfgWindow *window = &pool->window;
  gint64 channels = unit->channels;
  gint64 n_pixels[2] = { tfg_volume (window->input), tfg_volume (window->output) };
  float *outer[2] = { (float *) unit->x, (float *) unit->output };
  float *inner[2] = { (float *) (unit->taps + pool->max_taps) };
  int from = pool->backward ? 1 : 0;
  int to = 1 - from;
  Unit staged = *unit;

  inner[1] = inner[0] + n_pixels[0] * channels;
  staged.x = (char *) inner[0];
  staged.x_steps = tfg_layout_get_steps (TFG_LAYOUT_CHANNELS_LAST, window->input, channels);
  staged.output = (char *) inner[1];
  staged.output_steps = tfg_layout_get_steps (TFG_LAYOUT_CHANNELS_LAST, window->output, channels);

  pool->transposer->transpose (outer[from], n_pixels[from], channels, n_pixels[from], inner[from],
                               channels);
  pool_in_place (pool, &staged);
  pool->transposer->transpose (inner[to], channels, n_pixels[to], channels, outer[to],
                               n_pixels[to]);
}

static void
run_slice (gint64 slice, guint lane, gpointer data)
{
  const Pool *pool = data;
  const TfgWindow *window = &pool->window;
  gint64 n_blocks = pool->n_units / window->batch / pool->n_bands;
  gint64 n_lines = window->output[0] * window->output[1];
  gint64 end = tfg_cut_evenly (pool->n_units, pool->n_slices, slice + 1);
  Unit unit = {
    .x_steps = tfg_window_input_steps (window),
    .output_steps = tfg_window_output_steps (window),
    .taps = (TfgTap *) (pool->scratch + lane * pool->lane_size),
  };

  for (gint64 i = tfg_cut_evenly (pool->n_units, pool->n_slices, slice); i < end; i++)
    {
      gint64 image = i / n_blocks / pool->n_bands;
      gint64 band = i / n_blocks % pool->n_bands;
      gint64 channel = i % n_blocks * pool->block;
      gint64 output_start = image * unit.output_steps.image;

      unit.first_line = tfg_cut_evenly (n_lines, pool->n_bands, band);
      unit.end_line = tfg_cut_evenly (n_lines, pool->n_bands, band + 1);
      unit.channels = MIN (pool->block, window->in_channels - channel);
      unit.x = pool->x +
               (image * unit.x_steps.image + channel * unit.x_steps.channel) * pool->element_size;
      unit.output =
          pool->output + (output_start + channel * unit.output_steps.channel) * pool->element_size;
      if (pool->places != NULL)
        unit.places = pool->places + (output_start + channel) * pool->place_size;

      if (pool->transposer != NULL)
        pool_transposed (pool, &unit);
      else
        pool_in_place (pool, &unit);
    }
}

static void
measure_windows (Pool *pool)
{
  const TfgWindow *window = &pool->window;

  pool->partitions = TRUE;
  pool->max_taps = 1;
  for (int i = 0; i < 3; i++)
    {
      pool->max_taps *= MIN (window->kernel[i], window->input[i]);
      if (window->kernel[i] != window->stride[i] || window->dilation[i] != 1 ||
          window->output[i] * window->stride[i] < window->padding[i] + window->input[i])
        pool->partitions = FALSE;
    }
  /* What follows the taps in a lane's scratch space starts on a cache line. */
  pool->max_taps = tfg_round_to_blocks (pool->max_taps, 64 / sizeof (TfgTap));
}

static gboolean
run_pool (TfgKernelCall *call, TfgPoolKind kind, TfgTensor *places, GError **error)
{
  const TfgWindowParams *params = call->params;
  const TfgLinearVectors *vectors = tfg_linear_get_vectors (call);
  gboolean backward = kind == TFG_POOL_MAX_BACKWARD || kind == TFG_POOL_AVERAGE_BACKWARD;
  const TfgTensor *x = backward ? &call->outputs[0] : &call->inputs[0];
  const TfgTensor *output = backward ? &call->inputs[0] : &call->outputs[0];
  gint64 width = tfg_parallel_get_width ();
  Pool pool = {
    .backward = backward,
    .count_padding = params->count_padding,
    .relu = params->activation == TFG_ACTIVATION_RELU,
    .x = x->data,
    .output = output->data,
    .element_size = (gint64) tfg_dtype_size (x->dtype),
    .places = places != NULL && places->size > 0 ? places->data : NULL,
    .place_size = places != NULL ? (gint64) tfg_dtype_size (places->dtype) : 1,
  };
  const TfgWindow *window = &pool.window;

  tfg_window_init (&pool.window, params, &x->shape, &output->shape);
  measure_windows (&pool);

  if (window->in_channels < 4 || (pool.places != NULL && pool.place_size > 1))
    vectors = NULL;
  pool.func = vectors != NULL ? vectors->pools[kind] : tfg_cpu_get_plain_pool (kind, x->dtype);
  pool.transposer = window->layout == TFG_LAYOUT_CHANNELS_FIRST ? vectors : NULL;

  pool.block = window->in_channels;
  pool.n_bands = 1;

  gboolean cuts_images = window->batch < 4 * width && x->size > GRAIN;

  if (cuts_images && !backward && window->layout == TFG_LAYOUT_CHANNELS_LAST &&
      window->output[0] * window->output[1] >= 4 * width)
    pool.n_bands = 4 * width;
  else if (cuts_images || pool.transposer != NULL)
    pool.block = MIN (pool.block, CHANNEL_BLOCK);
  pool.n_units = window->batch * pool.n_bands * tfg_count_blocks (window->in_channels, pool.block);
  pool.n_slices = CLAMP (x->size / GRAIN, 1, MIN (pool.n_units, 16 * width));

  pool.lane_size = pool.max_taps * (gint64) sizeof (TfgTap);
  if (pool.transposer != NULL)
    pool.lane_size +=
        pool.element_size *
        tfg_align_floats (pool.block * (tfg_volume (window->input) + tfg_volume (window->output)));

  width = MIN (width, pool.n_slices);
  pool.scratch = tfg_kernel_call_get_temp (call, width * pool.lane_size, error);
  if (pool.scratch == NULL)
    return FALSE;
  tfg_parallel_for (pool.n_slices, (guint) width, run_slice, &pool);
  return TRUE;
}

gboolean
tfg_cpu_max_pool (TfgKernelCall *call, GError **error)
{
  return run_pool (call, TFG_POOL_MAX, &call->outputs[1], error);
}

gboolean
tfg_cpu_max_pool_backward (TfgKernelCall *call, GError **error)
{
  return run_pool (call, TFG_POOL_MAX_BACKWARD, &call->inputs[1], error);
}

gboolean
tfg_cpu_average_pool (TfgKernelCall *call, GError **error)
{
  return run_pool (call, TFG_POOL_AVERAGE, NULL, error);
}

gboolean
tfg_cpu_average_pool_backward (TfgKernelCall *call, GError **error)
{
  return run_pool (call, TFG_POOL_AVERAGE_BACKWARD, NULL, error);
}
