#include "config.h"

#include "tfg-cpu-packed-private.h"

/* A 3 × 3 convolution with a group for each channel. The nine taps of one vector of channels stay
 * in registers while it slides along a line, so each column of the input is loaded once. A unit is
 * one line of output. */

/* The pixels that a vector slides over before the next takes its turn. Their inputs stay in the
 * first-level cache. */
#define MAX_RUN 32

typedef struct
{
  const TfgPacked *packed;
  /* What a line in the padding reads. */
  const float *zeros;
} Job;

typedef struct
{
  Floats rows[3];
} Column;

/* Three lines of input, and the next column to read from them. */
typedef struct
{
  const float *lines[3];
  gint64 offset;
  gint64 step;
  gint64 end;
} Reader;

/* The windows jump through memory, so what the next line needs is fetched in its own order
 * meanwhile. These count floats from the start of the input and of the output. */
typedef struct
{
  gint64 input;
  gint64 output;
} Ahead;

SPECIALIZED Column
read_column (Reader *reader)
{
  gint64 offset = reader->offset;

  reader->offset += reader->step;
  if (G_UNLIKELY ((guint64) offset >= (guint64) reader->end))
    return (Column){ 0 };
  return (Column){ { load (reader->lines[0] + offset), load (reader->lines[1] + offset),
                     load (reader->lines[2] + offset) } };
}

SPECIALIZED Floats
add_column (Floats sum, const Column *taps, Column column)
{
  UNROLLED
  for (int i = 0; i < 3; i++)
    sum += taps->rows[i] * column.rows[i];
  return sum;
}

/* @ahead may be NULL. */
SPECIALIZED void
slide (const TfgPacked *packed,
       Reader reader,
       gint64 channel,
       float *to,
       gint64 count,
       const Ahead *ahead,
       int stride)
{
  const TfgTarget *target = &packed->target;
  const float *weight = locate_column (packed->weight, 9, channel);
  gboolean clips = target->function == TFG_FINISH_CLIP;
  Floats bias = load (target->bias + channel);
  Floats low = splat (clips ? target->low : -INFINITY);
  Floats high = splat (clips ? target->high : INFINITY);
  const float *x = packed->x, *output = target->data;
  Column taps[3], column;

  UNROLLED
  for (gint64 tap = 0; tap < 9; tap++)
    taps[tap % 3].rows[tap / 3] = load (weight + tap * WIDTH);

  /* The sums of the windows that have seen one column, and two. */
  Floats begun = add_column (bias, &taps[0], read_column (&reader)), further = begun;

  if (stride == 1)
    {
      column = read_column (&reader);
      further = add_column (begun, &taps[1], column);
      begun = add_column (bias, &taps[0], column);
    }

  for (gint64 i = 0; i < count; i++, to += reader.step)
    {
      if (ahead != NULL)
        {
          UNROLLED
          for (gint64 j = 0; j < stride * stride * LANES; j += 16)
            prefetch (x, ahead->input + i * stride * stride * LANES + j);
          prefetch (output, ahead->output + i * LANES);
        }

      if (stride == 2)
        further = add_column (begun, &taps[1], read_column (&reader));
      column = read_column (&reader);
      store (to, at_most (high, at_least (low, add_column (further, &taps[2], column))));
      if (stride == 1)
        further = add_column (begun, &taps[1], column);
      begun = add_column (bias, &taps[0], column);
    }
}

/* @next has the start of the next line of input and of this line of output, or is NULL. */
SPECIALIZED void
slide_line (const TfgPacked *packed, const float *const lines[3], float *to, const Ahead *next)
{
  const TfgWindow *window = &packed->window;
  gint64 channels = window->in_channels, width = window->output[2], stride = window->stride[2];
  gint64 n_runs = tfg_count_blocks (width, MAX_RUN);
  Reader reader = { { lines[0], lines[1], lines[2] }, 0, channels, window->input[2] * channels };

  for (gint64 run = 0; run < n_runs; run++)
    {
      gint64 first = tfg_cut_evenly (width, n_runs, run);
      gint64 count = tfg_cut_evenly (width, n_runs, run + 1) - first;

      for (gint64 c = 0; c < channels; c += LANES)
        {
          gint64 done = first * channels + c * count;
          float *results = to + first * channels + c;
          Ahead ahead = { 0 };

          if (next != NULL)
            ahead = (Ahead){ next->input + done * stride * stride,
                             next->output + count * channels + done };
          reader.offset = (first * stride - window->padding[2]) * channels + c;
          if (stride == 1)
            slide (packed, reader, c, results, count, next != NULL ? &ahead : NULL, 1);
          else
            slide (packed, reader, c, results, count, next != NULL ? &ahead : NULL, 2);
        }
    }
}

void
tfg_packed_slide_line (const TfgPacked *packed, const float *const lines[3], float *to)
{
  slide_line (packed, lines, to, NULL);
}

static void
convolve_line (gint64 line, TfgSharer *sharer, gconstpointer data)
{
  const Job *job = data;
  const TfgWindow *window = &job->packed->window;
  gint64 image = line / window->output[1];
  gint64 top = line % window->output[1] * window->stride[1] - window->padding[1];
  Ahead next = {
    .input = (image * window->input[1] + MAX (top + 3, 0)) * window->input[2] * window->in_channels,
    .output = line * window->output[2] * window->in_channels,
  };
  const float *lines[3];

  for (int i = 0; i < 3; i++)
    {
      lines[i] = locate_input (job->packed, image, 0, top + i, 0);
      if (lines[i] == NULL)
        lines[i] = job->zeros;
    }
  slide_line (job->packed, lines, job->packed->target.data + next.output, &next);
}

gboolean
tfg_packed_suits_sliding (const TfgPacked *packed)
{
  const TfgWindow *window = &packed->window;

  return window->n_axes == 2 && window->kernel[1] == 3 && window->kernel[2] == 3 &&
         window->dilation[1] == 1 && window->dilation[2] == 1 && window->stride[2] <= 2 &&
         window->groups > 1 && window->in_channels % LANES == 0 && window->input[1] > 0 &&
         packed->target.residual == NULL && packed->target.function <= TFG_FINISH_CLIP;
}

gboolean
tfg_packed_run_sliding (TfgKernelCall *call, const TfgPacked *packed, GError **error)
{
  const TfgWindow *window = &packed->window;
  gint64 line_size = window->input[2] * window->in_channels;
  float *zeros = tfg_get_temp_floats (call, line_size, error);

  if (zeros == NULL)
    return FALSE;

  Job job = { packed, memset (zeros, 0, line_size * sizeof (float)) };

  return tfg_cpu_share (call, window->batch * window->output[1],
                        2 * 9 * (double) (packed->n_pixels * window->in_channels), 0, convolve_line,
                        &job, error);
}
