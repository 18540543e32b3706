#include "config.h"

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

static void
lower_mat_mul (TfgOnnxCall *call)
{
  call->outputs[0] = TFG_ONNX (call, "matmul", call->inputs[0], call->inputs[1]);
}

static TfgValue *
scale (TfgOnnxCall *call, TfgValue *value, double factor)
{
  return factor == 1 ? value : tfg_onnx_with (call, "multiply", value, factor);
}

static void
lower_gemm (TfgOnnxCall *call)
{
  double alpha = tfg_onnx_get_float (call, "alpha", 1);
  double beta = tfg_onnx_get_float (call, "beta", 1);
  gboolean transpose_a = tfg_onnx_get_int (call, "transA", 0) != 0;
  gboolean transpose_b = tfg_onnx_get_int (call, "transB", 0) != 0;
  TfgValue *a = call->inputs[0];
  TfgValue *b = call->inputs[1];
  TfgValue *c = beta != 0 && call->n_inputs > 2 ? scale (call, call->inputs[2], beta) : NULL;
  TfgValue *y;

  if (!tfg_onnx_check_rank (call, b, 2, 2))
    return;

  if (transpose_b && !transpose_a && alpha == 1 && tfg_dtype_is_float (call->dtype) &&
      (c == NULL || tfg_shape_equal (tfg_onnx_shape_of (call, c),
                                     &TFG_INTS (tfg_onnx_shape_of (call, b)->dims[0]))))
    y = TFG_ONNX (call, "fully_connected", a, b, c);
  else
    {
      y = scale (call,
                 tfg_onnx_apply (call, "matmul", TFG_VALUES (a, b), "transpose_a=%d;transpose_b=%d",
                                 transpose_a, transpose_b),
                 alpha);
      if (c != NULL)
        y = TFG_ONNX (call, "add", y, c);
    }
  call->outputs[0] = tfg_onnx_cast (call, y, call->dtype);
}

static TfgValue *
slide (TfgOnnxCall *call, const char *name, TfgValues inputs, const TfgOnnxWindow *window)
{
  return tfg_onnx_apply (call, name, inputs,
                         "stride=%s;dilation=%s;padding=%s;padding_after=%s;groups=%lld",
                         TFG_SHAPE_TEXT (&window->stride), TFG_SHAPE_TEXT (&window->dilation),
                         TFG_SHAPE_TEXT (&window->before), TFG_SHAPE_TEXT (&window->after),
                         (long long) tfg_onnx_get_count (call, "group", 1));
}

TfgValue *
tfg_onnx_convolve (TfgOnnxCall *call, TfgValue *x, TfgValue *weight, TfgValue *bias)
{
  TfgOnnxWindow window;

  if (!tfg_onnx_get_window (call, weight, &window))
    return NULL;
  return slide (call, "convolution", TFG_VALUES (x, weight, bias), &window);
}

static void
lower_conv (TfgOnnxCall *call)
{
  call->outputs[0] =
      tfg_onnx_convolve (call, call->inputs[0], call->inputs[1], tfg_onnx_input (call, 2));
}

/* Sets what is cut off each end of the axis, which is negative where the output reaches further
 * than any window. */
static void
crop_transposed (TfgOnnxCall *call, TfgOnnxWindow *window, int axis, gint64 extra, gint64 wanted)
{
  gint64 reach = tfg_onnx_times (call, call->shape->dims[axis + 2], window->stride.dims[axis]);
  gint64 covered = reach - window->stride.dims[axis] + tfg_onnx_window_span (window, axis) + extra;

  if (wanted < 0 && window->auto_pad >= TFG_ONNX_PAD_SAME_UPPER)
    wanted = reach;
  if (wanted >= 0)
    {
      gint64 total = covered - wanted;

      window->before.dims[axis] =
          (MAX (total, 0) + (window->auto_pad != TFG_ONNX_PAD_SAME_UPPER)) / 2;
      window->after.dims[axis] = total - window->before.dims[axis];
    }
  window->after.dims[axis] -= extra;
}

static void
lower_conv_transpose (TfgOnnxCall *call)
{
  TfgShape extra = tfg_onnx_get_list (call, "output_padding", TFG_ONNX_ANY);
  TfgShape wanted = tfg_onnx_get_list (call, "output_shape", TFG_ONNX_ANY);
  int ndim = call->shape->ndim;
  gint64 beyond[TFG_MAX_NDIM] = { 0 };
  gboolean reaches_beyond = FALSE;
  TfgOnnxWindow window;

  if (!tfg_onnx_get_window (call, call->inputs[1], &window) ||
      (extra.ndim > 0 && !tfg_onnx_check_length (call, "output_padding", extra.ndim, ndim - 2)) ||
      (wanted.ndim > 0 && wanted.ndim != ndim &&
       !tfg_onnx_check_length (call, "output_shape", wanted.ndim, ndim - 2)))
    return;

  for (int i = 0; i < ndim - 2; i++)
    {
      gint64 extent = wanted.ndim > 0 ? wanted.dims[wanted.ndim - (ndim - 2) + i] : -1;

      crop_transposed (call, &window, i, extra.ndim > 0 ? CLAMP (extra.dims[i], 0, G_MAXINT32) : 0,
                       CLAMP (extent, -1, G_MAXINT64 / 8));
      beyond[i] = MAX (-window.after.dims[i], 0);
      window.after.dims[i] += beyond[i];
      reaches_beyond |= beyond[i] > 0;
    }

  TfgValue *bias = tfg_onnx_input (call, 2);
  TfgValue *y =
      slide (call, "deconvolution",
             TFG_VALUES (call->inputs[0], call->inputs[1], reaches_beyond ? NULL : bias), &window);

  for (int i = 0; i < ndim - 2; i++)
    y = tfg_onnx_pad (call, y, i + 2, 0, beyond[i], 0);
  if (reaches_beyond && bias != NULL)
    y = TFG_ONNX (call, "add", y, tfg_onnx_align (call, bias, 1, ndim));
  call->outputs[0] = y;
}

const TfgOnnxOp tfg_onnx_linear_ops[] = {
  { "Conv", lower_conv, 2, 3, "auto_pad dilations group kernel_shape pads strides" },
  { "ConvTranspose", lower_conv_transpose, 2, 3,
    "auto_pad dilations group kernel_shape output_padding output_shape pads strides" },
  { "Gemm", lower_gemm, 2, 3, "alpha beta transA transB" },
  { "MatMul", lower_mat_mul, 2, 2 },
  { NULL },
};
