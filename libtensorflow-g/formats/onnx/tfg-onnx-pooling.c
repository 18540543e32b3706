#include "config.h"

#include <math.h>

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

static gboolean
rounds_up (TfgOnnxCall *call, const TfgOnnxWindow *window)
{
  return window->auto_pad == TFG_ONNX_PAD_AS_GIVEN && tfg_onnx_get_int (call, "ceil_mode", 0);
}

static TfgValue *
pool (TfgOnnxCall *call, const char *name, const TfgOnnxWindow *window, const char *more)
{
  return tfg_onnx_apply (call, name, TFG_VALUES (call->inputs[0]),
                         "kernel=%s;stride=%s;padding=%s;padding_after=%s;ceil_mode=%d;%s",
                         TFG_SHAPE_TEXT (&window->kernel), TFG_SHAPE_TEXT (&window->stride),
                         TFG_SHAPE_TEXT (&window->before), TFG_SHAPE_TEXT (&window->after),
                         rounds_up (call, window), more);
}

/* What our pools cannot do is done on the windows' elements, laid out in rows. */
typedef struct
{
  /* The shape of the pooled array. */
  TfgShape shape;
  /* (windows, taps): each tap's place in a channel, or the channel's size if it is outside. */
  TfgValue *places;
  /* The same shape: whether it is inside. */
  TfgValue *inside;
} Taps;

static gint64
count_windows (TfgOnnxCall *call, const TfgOnnxWindow *window, int axis)
{
  gint64 stride = window->stride.dims[axis];
  gint64 end = window->before.dims[axis] + call->shape->dims[axis + 2];
  gint64 room = end + window->after.dims[axis] - tfg_onnx_window_span (window, axis) +
                (rounds_up (call, window) ? stride - 1 : 0);

  if (room < 0)
    return 0;
  return room / stride + (rounds_up (call, window) && room / stride * stride >= end ? 0 : 1);
}

static TfgValue *
narrow_mask (TfgOnnxCall *call, TfgValue *mask, TfgValue *positions, gint64 end)
{
  TfgValue *within =
      TFG_ONNX (call, "logical_and", tfg_onnx_with (call, "greater_equal", positions, 0),
                tfg_onnx_with (call, "less", positions, (double) end));

  return mask != NULL ? TFG_ONNX (call, "logical_and", mask, within) : within;
}

static Taps
locate_taps (TfgOnnxCall *call, const TfgOnnxWindow *window)
{
  int n_axes = window->kernel.ndim;
  Taps taps = { *call->shape, tfg_onnx_fill (call, (TfgShape){ 0 }, 0, TFG_DTYPE_INT64) };
  TfgShape table = TFG_INTS (1, 1);

  for (int i = 0; i < n_axes; i++)
    {
      gint64 extent = call->shape->dims[i + 2];
      gint64 n_windows = taps.shape.dims[i + 2] = count_windows (call, window, i);
      TfgValue *starts =
          tfg_onnx_with (call, "multiply", tfg_onnx_count (call, n_windows, i, 2 * n_axes),
                         (double) window->stride.dims[i]);
      TfgValue *offsets = tfg_onnx_with (
          call, "multiply", tfg_onnx_count (call, window->kernel.dims[i], n_axes + i, 2 * n_axes),
          (double) window->dilation.dims[i]);
      TfgValue *positions =
          tfg_onnx_with (call, "subtract", TFG_ONNX (call, "add", starts, offsets),
                         (double) window->before.dims[i]);

      taps.places = TFG_ONNX (
          call, "add", tfg_onnx_with (call, "multiply", taps.places, (double) extent), positions);
      taps.inside = narrow_mask (call, taps.inside, positions, extent);
      table.dims[0] = tfg_onnx_times (call, table.dims[0], n_windows);
      table.dims[1] = tfg_onnx_times (call, table.dims[1], window->kernel.dims[i]);
    }

  taps.places = tfg_onnx_keep (call, taps.inside, taps.places,
                               (double) tfg_shape_product (call->shape, 2, call->shape->ndim));
  taps.places = tfg_onnx_reshape (call, taps.places, table);
  taps.inside = tfg_onnx_reshape (call, taps.inside, table);
  return taps;
}

/* (channels of all samples, windows, taps), with @fill outside. */
static TfgValue *
unfold (TfgOnnxCall *call, TfgValue *x, const Taps *taps, double fill)
{
  TfgShape planes = TFG_INTS (tfg_shape_product (call->shape, 0, 2),
                              tfg_shape_product (call->shape, 2, call->shape->ndim));

  return tfg_onnx_take (call,
                        tfg_onnx_pad (call, tfg_onnx_reshape (call, x, planes), 1, 0, 1, fill),
                        taps->places, 1);
}

static TfgValue *
sum_taps (TfgOnnxCall *call, TfgValue *taps)
{
  return tfg_onnx_reduce (call, "sum", taps, TFG_INTS (-1), FALSE);
}

static void
lower_average_pool (TfgOnnxCall *call)
{
  gboolean count_padding = tfg_onnx_get_int (call, "count_include_pad", 0) != 0;
  gboolean is_plain = TRUE;
  TfgOnnxWindow window;

  if (!tfg_onnx_get_window (call, NULL, &window))
    return;
  for (int i = 0; i < window.kernel.ndim; i++)
    is_plain &= window.dilation.dims[i] == 1 &&
                MAX (window.before.dims[i], window.after.dims[i]) < window.kernel.dims[i];

  if (is_plain)
    {
      call->outputs[0] =
          pool (call, "average_pool", &window, count_padding ? "count_padding=1" : "");
      return;
    }

  Taps taps = locate_taps (call, &window);
  TfgValue *counts =
      sum_taps (call, count_padding ? tfg_onnx_fill (call, *tfg_onnx_shape_of (call, taps.inside),
                                                     1, TFG_DTYPE_BOOL)
                                    : taps.inside);
  TfgValue *means =
      TFG_ONNX (call, "divide", sum_taps (call, unfold (call, call->inputs[0], &taps, 0)),
                tfg_onnx_cast (call, counts, call->dtype));

  call->outputs[0] = tfg_onnx_reshape (call, means, taps.shape);
}

/* Turns places in a channel from row-major into column-major order. */
static TfgValue *
reorder_places (TfgOnnxCall *call, TfgValue *places)
{
  TfgShape reversed = { call->shape->ndim - 2 };

  for (int i = 0; i < reversed.ndim; i++)
    reversed.dims[i] = call->shape->dims[call->shape->ndim - 1 - i];

  TfgValue *numbers =
      tfg_onnx_reshape (call, tfg_onnx_count (call, tfg_shape_size (&reversed), 0, 1), reversed);

  return TFG_ONNX (call, "take", TFG_ONNX (call, "transpose", numbers), places);
}

static TfgValue *
locate_maxima (TfgOnnxCall *call, const TfgOnnxWindow *window)
{
  Taps taps = locate_taps (call, window);
  TfgValue *x =
      tfg_onnx_cast (call, call->inputs[0], tfg_dtype_promote (call->dtype, TFG_DTYPE_FLOAT32));
  TfgValue *rows = unfold (call, x, &taps, -INFINITY);
  TfgValue *winners =
      TFG_ONNX (call, "logical_and", taps.inside,
                TFG_ONNX (call, "logical_not",
                          TFG_ONNX (call, "less", rows,
                                    tfg_onnx_reduce (call, "max", rows, TFG_INTS (2), TRUE))));
  TfgValue *first = tfg_onnx_apply (call, "argmax", TFG_VALUES (winners), "axis=2;keepdims=1");
  TfgValue *places =
      TFG_ONNX (call, "take_along_axis",
                tfg_onnx_apply (call, "expand_dims", TFG_VALUES (taps.places), "axis=0"), first);
  TfgValue *channels = tfg_onnx_with (
      call, "multiply", tfg_onnx_count (call, tfg_shape_product (call->shape, 0, 2), 0, 3),
      (double) tfg_shape_product (call->shape, 2, call->shape->ndim));

  if (tfg_onnx_get_int (call, "storage_order", 0))
    places = reorder_places (call, places);
  return tfg_onnx_reshape (call, TFG_ONNX (call, "add", channels, places), taps.shape);
}

static void
lower_max_pool (TfgOnnxCall *call)
{
  TfgOnnxWindow window;

  if (!tfg_onnx_get_window (call, NULL, &window))
    return;

  g_autofree char *dilation = g_strconcat ("dilation=", TFG_SHAPE_TEXT (&window.dilation), NULL);

  call->outputs[0] = pool (call, "max_pool", &window, dilation);
  if (call->n_outputs > 1)
    call->outputs[1] = locate_maxima (call, &window);
}

static void
lower_max_unpool (TfgOnnxCall *call)
{
  TfgShape shape = tfg_onnx_get_list (call, "output_shape", 2);
  TfgOnnxWindow window;

  if (!tfg_onnx_get_window (call, NULL, &window))
    return;

  TfgShape natural = *call->shape;

  for (int i = 0; i < window.kernel.ndim; i++)
    natural.dims[i + 2] = tfg_onnx_times (call, natural.dims[i + 2] - 1, window.stride.dims[i]) +
                          window.kernel.dims[i] - window.before.dims[i] - window.after.dims[i];
  if (shape.ndim < 0)
    shape = natural;
  if (call->use->opset < 22 && !tfg_shape_equal (&shape, &natural))
    tfg_onnx_fail (call, TFG_ERROR_NOT_SUPPORTED,
                   _ ("“output_shape” is not supported before opset 22, since readers disagree on "
                      "what the indices then count"));

  TfgValue *zeros = tfg_onnx_align (call, tfg_onnx_fill (call, shape, 0, call->dtype), 0, 1);

  call->outputs[0] = tfg_onnx_reshape (
      call, TFG_ONNX (call, "scatter", zeros, call->inputs[0], call->inputs[1]), shape);
}

static TfgValue *
raise_magnitudes (TfgOnnxCall *call, gint64 power)
{
  return tfg_onnx_with (call, "power", TFG_ONNX (call, "abs", call->inputs[0]), (double) power);
}

static void
lower_lp_pool (TfgOnnxCall *call)
{
  gint64 power = tfg_onnx_get_count (call, "p", 2);
  TfgOnnxWindow window;

  if (!tfg_onnx_get_window (call, NULL, &window))
    return;

  Taps taps = locate_taps (call, &window);
  TfgValue *sums = sum_taps (call, unfold (call, raise_magnitudes (call, power), &taps, 0));

  call->outputs[0] =
      tfg_onnx_reshape (call, tfg_onnx_with (call, "power", sums, 1 / (double) power), taps.shape);
}

static TfgValue *
reduce_channels (TfgOnnxCall *call, const char *name, TfgValue *x)
{
  TfgShape axes = { MAX (call->shape->ndim - 2, 0), { 2, 3, 4, 5, 6, 7 } };

  return tfg_onnx_reduce (call, name, x, axes, TRUE);
}

static void
lower_global_pool (TfgOnnxCall *call)
{
  const char *name = call->op->counterpart;

  if (call->shape->ndim >= 3 && call->shape->ndim <= 5)
    call->outputs[0] = TFG_ONNX (call, name, call->inputs[0]);
  else
    call->outputs[0] =
        reduce_channels (call, g_str_equal (name, "max_pool") ? "max" : "mean", call->inputs[0]);
}

static void
lower_global_lp_pool (TfgOnnxCall *call)
{
  gint64 power = tfg_onnx_get_count (call, "p", 2);

  call->outputs[0] =
      tfg_onnx_with (call, "power", reduce_channels (call, "sum", raise_magnitudes (call, power)),
                     1 / (double) power);
}

#define WINDOW "auto_pad ceil_mode dilations kernel_shape pads strides "

const TfgOnnxOp tfg_onnx_pooling_ops[] = {
  { "AveragePool", lower_average_pool, 1, 1, WINDOW "count_include_pad" },
  { "GlobalAveragePool", lower_global_pool, 1, 1, NULL, "average_pool" },
  { "GlobalLpPool", lower_global_lp_pool, 1, 1, "p", .widens = TRUE },
  { "GlobalMaxPool", lower_global_pool, 1, 1, NULL, "max_pool" },
  { "LpPool", lower_lp_pool, 1, 1, WINDOW "p", .widens = TRUE },
  { "MaxPool", lower_max_pool, 1, 1, WINDOW "storage_order", .max_outputs = 2 },
  { "MaxUnpool", lower_max_unpool, 2, 3, "kernel_shape pads strides" },
  { NULL },
};
