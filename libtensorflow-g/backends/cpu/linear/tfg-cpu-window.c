#include "config.h"

#include "tfg-cpu-window-private.h"

static void
fill_axes (gint64 axes[3], const gint64 *values, int n_axes, gint64 filler)
{
  for (int i = 0; i < 3; i++)
    axes[i] = i < 3 - n_axes ? filler : values[i - (3 - n_axes)];
}

void
tfg_window_init (TfgWindow *window,
                 const TfgWindowParams *params,
                 const TfgShape *input,
                 const TfgShape *output)
{
  int n_axes = input->ndim - 2;
  int channel_axis = tfg_layout_channel_axis (params->layout, input->ndim);
  int spatial_axis = tfg_layout_spatial_axis (params->layout);

  window->n_axes = n_axes;
  window->layout = params->layout;
  window->batch = input->dims[0];
  window->groups = MAX (params->groups, 1);
  window->in_channels = input->dims[channel_axis];
  window->out_channels = output->dims[channel_axis];

  fill_axes (window->input, input->dims + spatial_axis, n_axes, 1);
  fill_axes (window->output, output->dims + spatial_axis, n_axes, 1);
  fill_axes (window->kernel, params->kernel.dims, n_axes, 1);
  fill_axes (window->stride, params->stride.dims, n_axes, 1);
  fill_axes (window->dilation, params->dilation.dims, n_axes, 1);
  fill_axes (window->padding, params->padding.dims, n_axes, 0);
  fill_axes (window->padding_after, params->padding_after.dims, n_axes, 0);
}

gint64
tfg_window_clip (const TfgWindow *window, int axis, gint64 index, gint64 *first, gint64 *last)
{
  gint64 origin = index * window->stride[axis] - window->padding[axis];
  gint64 room = window->input[axis] - origin;

  *first = origin < 0 ? tfg_count_blocks (-origin, window->dilation[axis]) : 0;
  *last = room >= tfg_window_span (window, axis)
              ? window->kernel[axis]
              : tfg_count_blocks (MAX (room, 0), window->dilation[axis]);
  return origin;
}
