#pragma once

#include "tfg-cpu-linear-private.h"

/* The geometry of a convolution or a pool. It always has three spatial axes: those that the call
 * lacks come first, with an extent of 1. */
typedef struct
{
  int n_axes;
  TfgLayout layout;
  gint64 batch;
  gint64 groups;
  gint64 in_channels;
  gint64 out_channels;

  gint64 input[3];
  gint64 output[3];
  gint64 kernel[3];
  gint64 stride[3];
  gint64 dilation[3];
  gint64 padding[3];
  gint64 padding_after[3];
} TfgWindow;

void tfg_window_init (TfgWindow *window,
                      const TfgWindowParams *params,
                      const TfgShape *input,
                      const TfgShape *output);

/* The taps from @first to before @last of window @index along @axis lie within the input. Returns
 * the position of the window's tap 0. */
gint64
tfg_window_clip (const TfgWindow *window, int axis, gint64 index, gint64 *first, gint64 *last);

static inline gint64
tfg_window_span (const TfgWindow *window, int axis)
{
  return (window->kernel[axis] - 1) * window->dilation[axis] + 1;
}

/* Whether each output pixel comes from the input pixel in its place alone. */
static inline gboolean
tfg_window_is_pointwise (const TfgWindow *window)
{
  for (int i = 0; i < 3; i++)
    if (window->kernel[i] > 1 || window->stride[i] > 1 || window->output[i] != window->input[i])
      return FALSE;
  return TRUE;
}

static inline gint64
tfg_volume (const gint64 extents[3])
{
  return extents[0] * extents[1] * extents[2];
}

static inline gint64
tfg_flatten (const gint64 extents[3], gint64 z, gint64 y, gint64 x)
{
  return (z * extents[1] + y) * extents[2] + x;
}

static inline void
tfg_unflatten (const gint64 extents[3], gint64 index, gint64 position[3])
{
  position[2] = index % extents[2];
  position[1] = index / extents[2] % extents[1];
  position[0] = index / extents[2] / extents[1];
}

/* Distances in elements. A weight is laid out as images are, with its taps for pixels. */
typedef struct
{
  gint64 image;
  gint64 pixel;
  gint64 channel;
} TfgSteps;

static inline TfgSteps
tfg_layout_get_steps (TfgLayout layout, const gint64 extents[3], gint64 channels)
{
  gint64 pixels = tfg_volume (extents);

  if (layout == TFG_LAYOUT_CHANNELS_LAST)
    return (TfgSteps){ pixels * channels, channels, 1 };
  return (TfgSteps){ pixels * channels, 1, pixels };
}

static inline TfgSteps
tfg_window_input_steps (const TfgWindow *window)
{
  return tfg_layout_get_steps (window->layout, window->input, window->in_channels);
}

static inline TfgSteps
tfg_window_output_steps (const TfgWindow *window)
{
  return tfg_layout_get_steps (window->layout, window->output, window->out_channels);
}

static inline TfgSteps
tfg_window_weight_steps (const TfgWindow *window)
{
  return tfg_layout_get_steps (window->layout, window->kernel,
                               window->in_channels / window->groups);
}
