#include "config.h"

#include <math.h>

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

/* Quantized operators give the exact integers that ONNX defines, but by way of floats. */

/* A float32 holds any sum of this many products of two numbers below 256. */
#define EXACT_DEPTH 256

/* A scale or a zero point, made to broadcast against input 0. */
static TfgValue *
spread (TfgOnnxCall *call, TfgValue *value)
{
  if (tfg_shape_size (tfg_onnx_shape_of (call, value)) == 1)
    return tfg_onnx_reshape (call, value, (TfgShape){ 0 });

  int axis = tfg_onnx_get_axis (call, "axis", 1, call->shape->ndim);
  gint64 block = tfg_onnx_get_int (call, "block_size", 0);

  if (block == 0)
    return tfg_onnx_align (call, value, axis, call->shape->ndim);
  return tfg_onnx_take (call, value,
                        tfg_onnx_with (call, "floor_divide",
                                       tfg_onnx_count (call, call->shape->dims[axis], 0, 1),
                                       (double) block),
                        axis);
}

/* @zero may be NULL. */
static TfgValue *
center (TfgOnnxCall *call, TfgValue *value, TfgValue *zero, TfgDType dtype)
{
  value = tfg_onnx_cast (call, value, dtype);
  return zero != NULL ? TFG_ONNX (call, "subtract", value, tfg_onnx_cast (call, zero, dtype))
                      : value;
}

static TfgValue *
quantize (TfgOnnxCall *call, TfgValue *steps, TfgValue *zero, TfgDType dtype)
{
  double range = ldexp (1, 8 * (int) tfg_dtype_size (dtype));
  double lowest = tfg_dtype_kind (dtype) == TFG_KIND_SIGNED ? -range / 2 : 0;

  if (tfg_dtype_is_float (dtype) || tfg_dtype_size (dtype) > 2)
    tfg_onnx_fail (call, TFG_ERROR_DTYPE, _ ("cannot quantize to %s"), tfg_dtype_get_name (dtype));

  steps = TFG_ONNX (call, "round", tfg_onnx_cast (call, steps, TFG_DTYPE_FLOAT32));
  if (zero != NULL)
    steps = TFG_ONNX (call, "add", steps, zero);
  return tfg_onnx_cast (call, tfg_onnx_clip (call, steps, lowest, lowest + range - 1), dtype);
}

static void
lower_quantize_linear (TfgOnnxCall *call)
{
  TfgValue *zero = tfg_onnx_input (call, 2);
  TfgDType precision =
      tfg_onnx_get_dtype (call, "precision", tfg_onnx_dtype_of (call, call->inputs[1]));
  TfgValue *steps = TFG_ONNX (call, "divide", tfg_onnx_cast (call, call->inputs[0], precision),
                              tfg_onnx_cast (call, spread (call, call->inputs[1]), precision));

  call->outputs[0] =
      quantize (call, steps, spread (call, zero),
                zero != NULL ? tfg_onnx_dtype_of (call, zero)
                             : tfg_onnx_get_dtype (call, "output_dtype", TFG_DTYPE_UINT8));
}

static void
lower_dequantize_linear (TfgOnnxCall *call)
{
  TfgValue *steps =
      center (call, call->inputs[0], spread (call, tfg_onnx_input (call, 2)), TFG_DTYPE_FLOAT32);

  call->outputs[0] = tfg_onnx_cast (
      call, TFG_ONNX (call, "multiply", steps, spread (call, call->inputs[1])),
      tfg_onnx_get_dtype (call, "output_dtype", tfg_onnx_dtype_of (call, call->inputs[1])));
}

static void
lower_dynamic_quantize_linear (TfgOnnxCall *call)
{
  TfgValue *x = call->inputs[0];
  TfgValue *low = tfg_onnx_with (call, "minimum", TFG_ONNX (call, "min", x), 0);
  TfgValue *high = tfg_onnx_with (call, "maximum", TFG_ONNX (call, "max", x), 0);
  TfgValue *span = TFG_ONNX (call, "subtract", high, low);
  TfgValue *scale = tfg_onnx_keep (call, span, tfg_onnx_with (call, "divide", span, G_MAXUINT8), 1);
  TfgValue *zero =
      quantize (call, TFG_ONNX (call, "divide", TFG_ONNX (call, "negative", low), scale), NULL,
                TFG_DTYPE_UINT8);

  call->outputs[0] = quantize (call, TFG_ONNX (call, "divide", x, scale), zero, TFG_DTYPE_UINT8);
  call->outputs[1] = scale;
  call->outputs[2] = zero;
}

/* A list for the left operand has an item for each row. */
static TfgValue *
by_row (TfgOnnxCall *call, TfgValue *value)
{
  const TfgShape *shape = tfg_onnx_shape_of (call, value);

  if (tfg_shape_size (shape) == 1)
    return tfg_onnx_reshape (call, value, (TfgShape){ 0 });
  return shape->ndim == 1 ? tfg_onnx_align (call, value, 0, 2) : value;
}

static TfgValue *
multiply_exactly (TfgOnnxCall *call, TfgValue *a, TfgValue *a_zero, TfgValue *b, TfgValue *b_zero)
{
  int a_axis = MAX (tfg_onnx_shape_of (call, a)->ndim - 1, 0);
  int b_axis = MAX (tfg_onnx_shape_of (call, b)->ndim - 2, 0);
  gint64 depth =
      MAX (tfg_onnx_shape_of (call, a)->dims[a_axis], tfg_onnx_shape_of (call, b)->dims[b_axis]);
  TfgValue *sum = NULL;

  a = center (call, a, by_row (call, a_zero), TFG_DTYPE_FLOAT32);
  b = center (call, b, b_zero, TFG_DTYPE_FLOAT32);
  tfg_onnx_expect_steps (call, depth / EXACT_DEPTH);
  for (gint64 begin = 0; (begin < depth || sum == NULL) && call->error == NULL;
       begin += EXACT_DEPTH)
    {
      gint64 end = MIN (begin + EXACT_DEPTH, depth);
      TfgValue *part = TFG_ONNX (call, "matmul", tfg_onnx_slice (call, a, a_axis, begin, end),
                                 tfg_onnx_slice (call, b, b_axis, begin, end));

      part = tfg_onnx_cast (call, part, TFG_DTYPE_INT32);
      sum = sum != NULL ? TFG_ONNX (call, "add", sum, part) : part;
    }
  return sum;
}

/* What one tap of each window sees along a spatial axis, with zeros where that is padding. */
static TfgValue *
follow_tap (TfgOnnxCall *call,
            TfgValue *x,
            const TfgOnnxWindow *window,
            int axis,
            gint64 tap,
            gint64 n_windows)
{
  gint64 extent = call->shape->dims[axis + 2];
  gint64 stride = window->stride.dims[axis];
  gint64 origin = tap * window->dilation.dims[axis] - window->before.dims[axis];
  gint64 first = MIN ((MAX (-origin, 0) + stride - 1) / stride, n_windows);
  gint64 end = CLAMP ((MAX (extent - origin, 0) + stride - 1) / stride, first, n_windows);
  gint64 begin = end > first ? origin + first * stride : 0;
  gint64 stop = begin + (end - first) * stride;

  if (end - first < extent)
    x = tfg_onnx_apply (call, "slice", TFG_VALUES (x), "axes=%d;begin=%lld;end=%lld;step=%lld",
                        axis + 2, (long long) begin, (long long) stop, (long long) stride);
  return tfg_onnx_pad (call, x, axis + 2, first, n_windows - end, 0);
}

/* Adds to @taps, in the order of a filter's elements, what each sees along the axes from @axis on.
 */
static void
follow_taps (TfgOnnxCall *call,
             TfgValue *x,
             const TfgOnnxWindow *window,
             const TfgShape *output,
             int axis,
             GPtrArray *taps)
{
  if (axis == window->kernel.ndim)
    g_ptr_array_add (taps, x);
  else
    for (gint64 tap = 0; tap < window->kernel.dims[axis] && call->error == NULL; tap++)
      follow_taps (call, follow_tap (call, x, window, axis, tap, output->dims[axis + 2]), window,
                   output, axis + 1, taps);
}

/* A product of the filters and the windows. A convolution of float32 may take a way that rounds,
 * such as Winograd's, and one of float64 has only plain loops. */
static TfgValue *
convolve_exactly (TfgOnnxCall *call, TfgValue *x_zero, TfgValue *weight, TfgValue *weight_zero)
{
  TfgValue *x = center (call, call->inputs[0], x_zero, TFG_DTYPE_FLOAT32);
  g_autoptr (GPtrArray) taps = g_ptr_array_new ();
  TfgOnnxWindow window;

  weight = center (call, weight, tfg_onnx_align (call, weight_zero, 0, call->shape->ndim),
                   TFG_DTYPE_FLOAT32);

  /* This step checks the shapes. Nothing uses its value, so it never runs. */
  const TfgShape *output = tfg_onnx_shape_of (call, tfg_onnx_convolve (call, x, weight, NULL));
  const TfgShape *filters = tfg_onnx_shape_of (call, weight);

  if (!tfg_onnx_get_window (call, weight, &window))
    return NULL;
  if (tfg_shape_size (output) == 0 || tfg_shape_size (filters) == 0)
    return tfg_onnx_fill (call, *output, 0, TFG_DTYPE_INT32);

  gint64 n_groups = tfg_onnx_get_count (call, "group", 1);
  gint64 depth = tfg_shape_product (filters, 1, filters->ndim);

  follow_taps (call, x, &window, output, 0, taps);
  if (call->error != NULL)
    return NULL;
  x = taps->len == 1
          ? taps->pdata[0]
          : tfg_onnx_apply (call, "stack", (TfgValues){ (TfgValue **) taps->pdata, taps->len },
                            "axis=2");
  x = tfg_onnx_reshape (
      call, x,
      TFG_INTS (output->dims[0], n_groups, depth, tfg_shape_product (output, 2, output->ndim)));
  weight = tfg_onnx_reshape (call, weight, TFG_INTS (n_groups, filters->dims[0] / n_groups, depth));
  return tfg_onnx_reshape (call, multiply_exactly (call, weight, NULL, x, NULL), *output);
}

static void
lower_mat_mul_integer (TfgOnnxCall *call)
{
  call->outputs[0] = multiply_exactly (call, call->inputs[0], tfg_onnx_input (call, 2),
                                       call->inputs[1], tfg_onnx_input (call, 3));
}

static void
lower_conv_integer (TfgOnnxCall *call)
{
  call->outputs[0] =
      convolve_exactly (call, tfg_onnx_input (call, 2), call->inputs[1], tfg_onnx_input (call, 3));
}

/* The inputs of QLinearMatMul and QLinearConv. */
enum
{
  LEFT,
  LEFT_SCALE,
  LEFT_ZERO,
  RIGHT,
  RIGHT_SCALE,
  RIGHT_ZERO,
  OUTPUT_SCALE,
  OUTPUT_ZERO,
  BIAS,
};

static void
requantize (TfgOnnxCall *call, TfgValue *sums, TfgValue *right_scale)
{
  TfgValue *left_scale =
      tfg_onnx_cast (call, by_row (call, call->inputs[LEFT_SCALE]), TFG_DTYPE_FLOAT32);
  TfgValue *factor = TFG_ONNX (call, "divide", TFG_ONNX (call, "multiply", left_scale, right_scale),
                               by_row (call, call->inputs[OUTPUT_SCALE]));
  TfgValue *zero = by_row (call, call->inputs[OUTPUT_ZERO]);

  call->outputs[0] = quantize (
      call, TFG_ONNX (call, "multiply", tfg_onnx_cast (call, sums, TFG_DTYPE_FLOAT32), factor),
      zero, tfg_onnx_dtype_of (call, zero));
}

static void
lower_q_linear_mat_mul (TfgOnnxCall *call)
{
  TfgValue **inputs = call->inputs;

  requantize (
      call,
      multiply_exactly (call, inputs[LEFT], inputs[LEFT_ZERO], inputs[RIGHT], inputs[RIGHT_ZERO]),
      inputs[RIGHT_SCALE]);
}

static void
lower_q_linear_conv (TfgOnnxCall *call)
{
  int ndim = call->shape->ndim;
  TfgValue **inputs = call->inputs;
  TfgValue *sums = convolve_exactly (call, inputs[LEFT_ZERO], inputs[RIGHT], inputs[RIGHT_ZERO]);

  if (call->n_inputs > BIAS)
    sums = TFG_ONNX (call, "add", sums, tfg_onnx_align (call, inputs[BIAS], 1, ndim));
  requantize (call, sums, tfg_onnx_align (call, inputs[RIGHT_SCALE], 1, ndim));
}

#define CONVOLUTION "auto_pad dilations group kernel_shape pads strides"

const TfgOnnxOp tfg_onnx_quantized_ops[] = {
  { "ConvInteger", lower_conv_integer, 2, 4, CONVOLUTION },
  { "DequantizeLinear", lower_dequantize_linear, 2, 3, "axis block_size output_dtype" },
  { "DynamicQuantizeLinear", lower_dynamic_quantize_linear, 1, 1, .max_outputs = 3 },
  { "MatMulInteger", lower_mat_mul_integer, 2, 4 },
  { "QLinearConv", lower_q_linear_conv, 8, 9, CONVOLUTION },
  { "QLinearMatMul", lower_q_linear_mat_mul, 8, 8 },
  { "QuantizeLinear", lower_quantize_linear, 2, 3,
    "axis block_size output_dtype precision saturate" },
  { NULL },
};
