#include "config.h"

#include <math.h>

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

typedef struct
{
  TfgShape axes;
  gboolean keep;
} Reduction;

static Reduction
get_reduction (TfgOnnxCall *call)
{
  Reduction reduction = { tfg_onnx_get_list (call, "axes", 1),
                          tfg_onnx_get_int (call, "keepdims", 1) != 0 };

  if (reduction.axes.ndim <= 0)
    reduction.axes.ndim = tfg_onnx_get_int (call, "noop_with_empty_axes", 0) ? 0 : -1;
  if (!tfg_onnx_normalize_axes (call, &reduction.axes, call->shape->ndim))
    reduction.axes.ndim = 0;
  return reduction;
}

static TfgValue *
reduce (TfgOnnxCall *call, const char *name, TfgValue *value)
{
  Reduction reduction = get_reduction (call);

  return tfg_onnx_reduce (call, name, value, reduction.axes, reduction.keep);
}

static void
give (TfgOnnxCall *call, TfgValue *value)
{
  call->outputs[0] = tfg_onnx_cast (call, value, call->dtype);
}

static void
lower_reduce (TfgOnnxCall *call)
{
  give (call, reduce (call, call->op->counterpart, call->inputs[0]));
}

static TfgScalar
get_extreme (TfgDType dtype, gboolean highest)
{
  guint64 all_bits = G_MAXUINT64 >> (64 - 8 * tfg_dtype_size (dtype));

  if (tfg_dtype_is_float (dtype))
    return TFG_SCALAR_FLOAT (highest ? INFINITY : -INFINITY);
  if (tfg_dtype_kind (dtype) == TFG_KIND_SIGNED)
    return TFG_SCALAR_INT (highest ? (gint64) (all_bits / 2) : -(gint64) (all_bits / 2) - 1);
  return (TfgScalar){ .kind = tfg_dtype_kind (dtype), .natural = highest ? all_bits : 0 };
}

/* Of no elements, it is the value that any element would beat. */
static TfgValue *
find_extreme (TfgOnnxCall *call, const char *name, TfgValue *x, Reduction reduction)
{
  if (tfg_shape_size (call->shape) > 0)
    return tfg_onnx_reduce (call, name, x, reduction.axes, reduction.keep);

  TfgDType dtype = tfg_onnx_dtype_of (call, x);
  TfgValue *like = tfg_onnx_reduce (call, "sum", x, reduction.axes, reduction.keep);

  return tfg_onnx_apply (call, "full", TFG_NO_VALUES, "shape=%s;value=%s;dtype=%s",
                         TFG_SHAPE_TEXT (tfg_onnx_shape_of (call, like)),
                         TFG_SCALAR_TEXT (get_extreme (dtype, g_str_equal (name, "min"))),
                         tfg_dtype_get_name (dtype));
}

static void
lower_extreme (TfgOnnxCall *call)
{
  give (call, find_extreme (call, call->op->counterpart, call->inputs[0], get_reduction (call)));
}

static void
lower_sum_of (TfgOnnxCall *call)
{
  give (call, reduce (call, "sum", TFG_ONNX (call, call->op->counterpart, call->inputs[0])));
}

static void
lower_l2 (TfgOnnxCall *call)
{
  give (call,
        TFG_ONNX (call, "sqrt", reduce (call, "sum", TFG_ONNX (call, "square", call->inputs[0]))));
}

static void
lower_log_sum (TfgOnnxCall *call)
{
  give (call, TFG_ONNX (call, "log", reduce (call, "sum", call->inputs[0])));
}

static TfgValue *
keep_finite (TfgOnnxCall *call, TfgValue *value)
{
  return tfg_onnx_keep (call, TFG_ONNX (call, "isfinite", value), value, 0);
}

static TfgValue *
exp_above (TfgOnnxCall *call, TfgValue *value, TfgValue *base)
{
  return TFG_ONNX (call, "exp", TFG_ONNX (call, "subtract", value, base));
}

static void
lower_log_sum_exp (TfgOnnxCall *call)
{
  Reduction kept = { get_reduction (call).axes, TRUE };
  TfgValue *x =
      tfg_onnx_cast (call, call->inputs[0], tfg_dtype_promote (call->dtype, TFG_DTYPE_FLOAT32));
  TfgValue *base = keep_finite (call, find_extreme (call, "max", x, kept));
  TfgValue *logarithm = TFG_ONNX (call, "log", reduce (call, "sum", exp_above (call, x, base)));

  give (call, TFG_ONNX (call, "add", logarithm,
                        tfg_onnx_reshape (call, base, *tfg_onnx_shape_of (call, logarithm))));
}

static TfgValue *
flip_if (TfgOnnxCall *call, gboolean wanted, TfgValue *value, int axis)
{
  return wanted ? tfg_onnx_apply (call, "flip", TFG_VALUES (value), "axis=%d", axis) : value;
}

static void
lower_position (TfgOnnxCall *call)
{
  int axis = tfg_onnx_get_axis (call, "axis", 0, call->shape->ndim);
  gboolean last = tfg_onnx_get_int (call, "select_last_index", 0) != 0;
  TfgValue *position = tfg_onnx_apply (
      call, call->op->counterpart, TFG_VALUES (flip_if (call, last, call->inputs[0], axis)),
      "axis=%d;keepdims=%d", axis, tfg_onnx_get_int (call, "keepdims", 1) != 0);

  call->outputs[0] =
      last ? tfg_onnx_from (call, "subtract", (double) call->shape->dims[axis] - 1, position)
           : position;
}

/* Moves the elements @distance towards the end of the axis. */
static TfgValue *
shift (TfgOnnxCall *call, TfgValue *value, int axis, gint64 distance, double fill)
{
  return tfg_onnx_slice (call, tfg_onnx_pad (call, value, axis, distance, 0, fill), axis, 0,
                         call->shape->dims[axis]);
}

static void
lower_cumulative (TfgOnnxCall *call)
{
  gint64 given_axis = tfg_onnx_read_int (call, call->inputs[1], 0);

  if (call->error != NULL || !tfg_axis_normalize (&given_axis, call->shape->ndim, &call->error))
    return;

  int axis = (int) given_axis;
  gboolean multiplies = g_str_equal (call->op->counterpart, "multiply");
  gboolean reverse = tfg_onnx_get_int (call, "reverse", 0) != 0;
  TfgValue *x = flip_if (call, reverse, call->inputs[0], axis);

  if (tfg_onnx_get_int (call, "exclusive", 0))
    x = shift (call, x, axis, 1, multiplies);
  if (multiplies)
    for (gint64 distance = 1; distance < call->shape->dims[axis]; distance *= 2)
      x = TFG_ONNX (call, "multiply", x, shift (call, x, axis, distance, 1));
  else
    x = tfg_onnx_apply (call, "cumsum", TFG_VALUES (x), "axis=%d", axis);
  give (call, flip_if (call, reverse, x, axis));
}

static void
lower_log_cum_sum_exp (TfgOnnxCall *call)
{
  int axis = tfg_onnx_get_axis (call, "axis", 0, call->shape->ndim);
  TfgValue *x = call->inputs[0];

  for (gint64 distance = 1; call->error == NULL && distance < call->shape->dims[axis];
       distance *= 2)
    {
      TfgValue *earlier = shift (call, x, axis, distance, -INFINITY);
      TfgValue *high = TFG_ONNX (call, "maximum", x, earlier);
      TfgValue *low = TFG_ONNX (call, "minimum", x, earlier);

      x = TFG_ONNX (call, "add", high,
                    TFG_ONNX (call, "log1p", exp_above (call, low, keep_finite (call, high))));
    }
  give (call, x);
}

#define REDUCTION 1, 2, "axes keepdims noop_with_empty_axes"

const TfgOnnxOp tfg_onnx_reduction_ops[] = {
  { "ArgMax", lower_position, 1, 1, "axis keepdims select_last_index", "argmax" },
  { "ArgMin", lower_position, 1, 1, "axis keepdims select_last_index", "argmin" },
  { "CumProd", lower_cumulative, 2, 2, "exclusive reverse", "multiply", .widens = TRUE },
  { "CumSum", lower_cumulative, 2, 2, "exclusive reverse", "add" },
  { "LogCumSumExp", lower_log_cum_sum_exp, 1, 1, "axis", .widens = TRUE },
  { "ReduceL1", lower_sum_of, REDUCTION, "abs" },
  { "ReduceL2", lower_l2, REDUCTION, .widens = TRUE },
  { "ReduceLogSum", lower_log_sum, REDUCTION, .widens = TRUE },
  { "ReduceLogSumExp", lower_log_sum_exp, REDUCTION, .widens = TRUE },
  { "ReduceMax", lower_extreme, REDUCTION, "max" },
  { "ReduceMean", lower_reduce, REDUCTION, "mean" },
  { "ReduceMin", lower_extreme, REDUCTION, "min" },
  { "ReduceProd", lower_reduce, REDUCTION, "prod" },
  { "ReduceSum", lower_reduce, REDUCTION, "sum" },
  { "ReduceSumSquare", lower_sum_of, REDUCTION, "square", .widens = TRUE },
  { NULL },
};
