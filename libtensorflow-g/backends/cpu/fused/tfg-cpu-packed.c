#include "config.h"

#include "tfg-cpu-packed-private.h"

/* A block of rows has about this many floats, so that it stays in the second-level cache. */
#define BLOCK_FLOATS 49152
#define MIN_BLOCK_ROWS 48
#define MAX_BLOCK_ROWS 192
/* A band of the weight is widened up to this many floats, which fit the first-level cache. */
#define BAND_FLOATS 4096

/* A unit is one block of rows times one band of columns. */
typedef struct
{
  const TfgPacked *packed;
  /* Whether the windows have to be written out as rows. */
  gboolean unfolds;
  gint64 n_blocks;
  gint64 n_bands;
  gint64 band_columns;
} Job;

/* Copies @count runs of @length floats, from @vectors - 1 to @vectors vectors long. */
SPECIALIZED void
copy_short_runs (float *to,
                 gint64 to_step,
                 const float *from,
                 gint64 from_step,
                 gint64 count,
                 gint64 length,
                 int vectors)
{
  for (gint64 i = 0; i < count; i++, to += to_step, from += from_step)
    UNROLLED for (int v = 0; v < vectors; v++)
    {
      gint64 start = v < vectors - 1 ? v * LANES : length - LANES;

      store (to + start, load (from + start));
    }
}

static void
copy_runs (float *to,
           gint64 to_step,
           const float *from,
           gint64 from_step,
           gint64 count,
           gint64 length)
{
  if (length >= LANES && length <= 2 * LANES)
    copy_short_runs (to, to_step, from, from_step, count, length, 2);
  else if (length >= LANES && length <= 3 * LANES)
    copy_short_runs (to, to_step, from, from_step, count, length, 3);
  else
    for (gint64 i = 0; i < count; i++)
      memcpy (to + i * to_step, from + i * from_step, length * sizeof (float));
}

static void
unfold_taps (const TfgPacked *packed, gint64 image, const gint64 origin[3], float *to)
{
  const TfgWindow *window = &packed->window;
  const gint64 *dilation = window->dilation;
  gint64 channels = window->in_channels;
  gint64 run = tfg_packed_get_run (channels);
  gint64 n_taps = tfg_volume (window->kernel);

  for (gint64 z = 0; z < window->kernel[0]; z++)
    for (gint64 y = 0; y < window->kernel[1]; y++)
      for (gint64 x = 0; x < window->kernel[2]; x++, to += run)
        {
          const float *from =
              locate_input (packed, image, origin[0] + z * dilation[0], origin[1] + y * dilation[1],
                            origin[2] + x * dilation[2]);

          if (run != WIDTH && from != NULL)
            memcpy (to, from, run * sizeof (float));
          else if (run != WIDTH)
            memset (to, 0, run * sizeof (float));
          else
            for (gint64 c = 0; c < channels; c += WIDTH)
              UNROLLED for (gint64 i = 0; i < WIDTH; i += LANES)
                  store (to + c * n_taps + i, from != NULL ? load (from + c + i) : splat (0));
        }
}

void
tfg_packed_unfold (const TfgPacked *packed, gint64 first, gint64 count, float *to)
{
  const TfgWindow window = packed->window;
  gint64 run = window.kernel[2] * window.in_channels;
  gint64 line = window.input[2] * window.in_channels;
  gboolean copies_lines =
      window.dilation[2] == 1 && tfg_packed_get_run (window.in_channels) == window.in_channels;
  Pixel pixel = find_pixel (&window, first);
  gint64 origin[3];

  for (gint64 n_alike; count > 0; count -= n_alike, to += n_alike * packed->depth)
    {
      n_alike = 1;
      if (place_window (&window, &pixel, origin) && copies_lines)
        {
          const float *from = locate_input (packed, pixel.image, origin[0], origin[1], origin[2]);

          n_alike =
              MIN ((window.input[2] - window.kernel[2] - origin[2]) / window.stride[2] + 1, count);
          for (gint64 z = 0; z < window.kernel[0]; z++)
            for (gint64 y = 0; y < window.kernel[1]; y++)
              copy_runs (
                  to + (z * window.kernel[1] + y) * run, packed->depth,
                  from + (z * window.dilation[0] * window.input[1] + y * window.dilation[1]) * line,
                  window.stride[2] * window.in_channels, n_alike, run);
        }
      else
        unfold_taps (packed, pixel.image, origin, to);

      pixel.at[2] += n_alike - 1;
      advance_pixel (&window, &pixel);
    }
}

static void
multiply_unit (gint64 unit, TfgSharer *sharer, gconstpointer data)
{
  const Job *job = data;
  const TfgPacked *packed = job->packed;
  gint64 index = unit / job->n_bands;
  gint64 row = tfg_cut_evenly (packed->n_pixels, job->n_blocks, index);
  gint64 column = unit % job->n_bands * job->band_columns;
  TfgPackedBlock block = {
    .a = job->unfolds ? sharer->scratch : packed->x + row * packed->depth,
    .a_step = packed->depth,
    .b = packed->weight,
    .depth = packed->depth,
    .first_row = row,
    .rows = tfg_cut_evenly (packed->n_pixels, job->n_blocks, index + 1) - row,
    .first_column = column,
    .end_column = MIN (column + job->band_columns, packed->target.columns),
    .looks_ahead = column + job->band_columns < packed->target.columns,
  };

  if (job->unfolds && sharer->held != index)
    tfg_packed_unfold (packed, row, block.rows, sharer->scratch);
  sharer->held = index;
  tfg_packed_multiply (&block, &packed->target);
}

static gboolean
multiply (TfgKernelCall *call, const TfgPacked *packed, gboolean unfolds, GError **error)
{
  gint64 most = CLAMP (BLOCK_FLOATS / packed->depth, 2 * MIN_BLOCK_ROWS, MAX_BLOCK_ROWS);
  gint64 columns = packed->target.columns;
  Job job = {
    .packed = packed,
    .unfolds = unfolds,
    .n_blocks = tfg_cpu_count_shared_blocks (packed->n_pixels, MIN_BLOCK_ROWS, most),
    .band_columns = MAX (BAND_FLOATS / packed->depth / SPAN, 1) * SPAN,
  };
  gint64 block_rows = tfg_count_blocks (packed->n_pixels, job.n_blocks);

  job.n_bands = tfg_count_blocks (columns, job.band_columns);
  return tfg_cpu_share (call, job.n_blocks * job.n_bands,
                        (double) (MAX (packed->n_pixels, TILE_ROWS) * columns) *
                            (double) packed->depth,
                        unfolds ? block_rows * packed->depth : 0, multiply_unit, &job, error);
}

TfgPacked
tfg_packed_describe (const float *x,
                     const TfgTensor *operands,
                     guint n_operands,
                     const TfgFinish *finish,
                     const TfgTensor *output)
{
  gint64 columns = operands[1].size;

  return (TfgPacked){
    .x = x,
    .weight = operands[0].data,
    .n_pixels = output->size / columns,
    .depth = operands[0].shape.dims[1],
    .target = {
      .data = output->data,
      .columns = columns,
      .step = columns,
      .bias = operands[1].data,
      .residual = n_operands > 2 ? operands[2].data : NULL,
      .residual_step = columns,
      .function = finish->function,
      .low = (float) finish->low,
      .high = (float) finish->high,
      .alpha = (float) finish->alpha,
    },
  };
}

static TfgPacked
describe (const TfgKernelCall *call)
{
  return tfg_packed_describe (call->inputs[TFG_PACKED_X].data, call->inputs + TFG_PACKED_WEIGHT,
                              call->n_inputs - TFG_PACKED_WEIGHT,
                              &((const TfgPackedParams *) call->params)->finish, &call->outputs[0]);
}

static gboolean
run_packed_product (TfgKernelCall *call, GError **error)
{
  TfgPacked packed = describe (call);

  return multiply (call, &packed, FALSE, error);
}

static gboolean
run_packed_convolution (TfgKernelCall *call, GError **error)
{
  TfgPacked packed = describe (call);

  tfg_window_init (&packed.window, call->params, &call->inputs[TFG_PACKED_X].shape,
                   &call->outputs[0].shape);
  if (tfg_packed_suits_sliding (&packed))
    return tfg_packed_run_sliding (call, &packed, error);
  if (packed.window.groups > 1)
    return tfg_packed_run_depthwise (call, &packed, error);
  if (tfg_packed_suits_winograd (&packed))
    return tfg_packed_run_winograd (call, &packed, error);
  return multiply (call, &packed, !tfg_window_is_pointwise (&packed.window), error);
}

TFG_DEFINE_CPU_KERNEL (packed_product, .func = run_packed_product);
TFG_DEFINE_CPU_KERNEL (packed_convolution, .func = run_packed_convolution);
