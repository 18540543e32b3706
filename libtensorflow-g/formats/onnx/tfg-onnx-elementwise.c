#include "config.h"

#include <math.h>

#include "tfg-elementwise-math-private.h"
#include "tfg-onnx-private.h"

static void
lower_plain (TfgOnnxCall *call)
{
  call->outputs[0] = tfg_onnx_apply (call, call->op->counterpart,
                                     (TfgValues){ call->inputs, call->n_inputs }, NULL);
}

static gboolean
is_number_for (TfgOnnxCall *call, TfgValue *value, TfgValue *other, TfgScalar *number)
{
  return tfg_onnx_dtype_of (call, value) == tfg_onnx_dtype_of (call, other) &&
         tfg_onnx_is_number (call, value, tfg_onnx_shape_of (call, other)->ndim, number);
}

/* A constant number becomes a parameter, which kernels and passes have faster forms for. */
static TfgValue *
combine (TfgOnnxCall *call, const char *name, TfgValue *a, TfgValue *b)
{
  TfgScalar number;

  if (is_number_for (call, b, a, &number))
    return tfg_onnx_apply (call, name, TFG_VALUES (a), "scalar=%s", TFG_SCALAR_TEXT (number));
  if (is_number_for (call, a, b, &number))
    return tfg_onnx_apply (call, name, TFG_VALUES (b), "scalar=%s;reverse=true",
                           TFG_SCALAR_TEXT (number));
  return TFG_ONNX (call, name, a, b);
}

static void
lower_chain (TfgOnnxCall *call)
{
  call->outputs[0] = call->inputs[0];
  for (guint i = 1; i < call->n_inputs; i++)
    call->outputs[0] = combine (call, call->op->counterpart, call->outputs[0], call->inputs[i]);
}

static void
lower_mean (TfgOnnxCall *call)
{
  lower_chain (call);
  call->outputs[0] = tfg_onnx_with (call, "divide", call->outputs[0], call->n_inputs);
}

/* Where rounding a quotient of integers down differs from rounding it towards zero. */
static TfgValue *
is_rounded_away (TfgOnnxCall *call, TfgValue *a, TfgValue *b, TfgValue *rest)
{
  TfgValue *opposed = TFG_ONNX (call, "logical_xor", tfg_onnx_with (call, "less", a, 0),
                                tfg_onnx_with (call, "less", b, 0));

  return TFG_ONNX (call, "logical_and", opposed, rest);
}

static void
lower_div (TfgOnnxCall *call)
{
  TfgValue *a = call->inputs[0];
  TfgValue *b = call->inputs[1];

  if (tfg_dtype_is_float (call->dtype))
    call->outputs[0] = combine (call, "divide", a, b);
  else
    call->outputs[0] = TFG_ONNX (call, "add", TFG_ONNX (call, "floor_divide", a, b),
                                 is_rounded_away (call, a, b, TFG_ONNX (call, "remainder", a, b)));
}

static void
lower_mod (TfgOnnxCall *call)
{
  TfgValue *a = call->inputs[0];
  TfgValue *b = call->inputs[1];

  if (!tfg_onnx_get_int (call, "fmod", 0))
    call->outputs[0] = TFG_ONNX (call, "remainder", a, b);
  else if (tfg_dtype_is_float (call->dtype))
    call->outputs[0] = TFG_ONNX (
        call, "multiply", TFG_ONNX (call, "sign", a),
        TFG_ONNX (call, "remainder", TFG_ONNX (call, "abs", a), TFG_ONNX (call, "abs", b)));
  else
    {
      TfgValue *rest = TFG_ONNX (call, "remainder", a, b);

      call->outputs[0] = TFG_ONNX (call, "where", is_rounded_away (call, a, b, rest),
                                   TFG_ONNX (call, "subtract", rest, b), rest);
    }
}

static void
lower_pow (TfgOnnxCall *call)
{
  TfgValue *base = call->inputs[0];
  TfgValue *exponent = call->inputs[1];
  TfgScalar number;
  TfgValue *power;

  if (tfg_onnx_is_number (call, exponent, call->shape->ndim, &number))
    power =
        tfg_onnx_apply (call, "power", TFG_VALUES (base), "scalar=%s", TFG_SCALAR_TEXT (number));
  else if (tfg_dtype_is_float (call->dtype) ||
           tfg_dtype_is_float (tfg_onnx_dtype_of (call, exponent)))
    power = TFG_ONNX (call, "power", base, exponent);
  else
    power = TFG_ONNX (call, "power", base, tfg_onnx_cast (call, exponent, call->dtype));
  call->outputs[0] = tfg_onnx_cast (call, power, call->dtype);
}

static void
lower_bit_shift (TfgOnnxCall *call)
{
  gboolean right = tfg_onnx_get_choice (call, "direction", TFG_NAMES ("LEFT", "RIGHT"));

  call->outputs[0] =
      TFG_ONNX (call, right ? "right_shift" : "left_shift", call->inputs[0], call->inputs[1]);
}

static void
lower_is_inf (TfgOnnxCall *call)
{
  gboolean negative = tfg_onnx_get_int (call, "detect_negative", 1) != 0;
  gboolean positive = tfg_onnx_get_int (call, "detect_positive", 1) != 0;

  call->outputs[0] = negative && positive ? TFG_ONNX (call, "isinf", call->inputs[0])
                                          : tfg_onnx_with (call, "equal", call->inputs[0],
                                                           positive   ? INFINITY
                                                           : negative ? -INFINITY
                                                                      : NAN);
}

static void
lower_cast (TfgOnnxCall *call)
{
  TfgDType dtype = call->n_inputs > 1 ? tfg_onnx_dtype_of (call, call->inputs[1])
                                      : tfg_onnx_get_dtype (call, "to", TFG_DTYPE_NONE);

  call->outputs[0] = tfg_onnx_cast (call, call->inputs[0], dtype);
}

static gboolean
get_bound (TfgOnnxCall *call, const char *name, guint position, TfgNumberText *text)
{
  TfgValue *input = tfg_onnx_input (call, position);
  TfgScalar bound = TFG_SCALAR_FLOAT (tfg_onnx_get_float (call, name, NAN));

  if (input != NULL && !is_number_for (call, input, call->inputs[0], &bound))
    return FALSE;
  *text = input == NULL && isnan (bound.real) ? (TfgNumberText){ "none" }
                                              : tfg_dialect_format_number (bound);
  return TRUE;
}

static void
lower_clip (TfgOnnxCall *call)
{
  TfgValue *x = call->inputs[0];
  TfgNumberText low, high;

  if (get_bound (call, "min", 1, &low) && get_bound (call, "max", 2, &high))
    x = tfg_onnx_apply (call, "clip", TFG_VALUES (x), "min=%s;max=%s", low.text, high.text);
  else
    for (guint i = 1; i < call->n_inputs; i++)
      if (call->inputs[i] != NULL)
        x = TFG_ONNX (call, i == 1 ? "maximum" : "minimum", x,
                      tfg_onnx_reshape (call, call->inputs[i], (TfgShape){ 0 }));
  call->outputs[0] = x;
}

/* Activations. */

static TfgValue *
apply_with_alpha (TfgOnnxCall *call, const char *name, double fallback)
{
  return tfg_onnx_apply (call, name, TFG_VALUES (call->inputs[0]), "alpha=%s",
                         TFG_FLOAT_TEXT (tfg_onnx_get_float (call, "alpha", fallback)));
}

static void
lower_elu (TfgOnnxCall *call)
{
  call->outputs[0] = apply_with_alpha (call, "elu", 1);
}

static void
lower_leaky_relu (TfgOnnxCall *call)
{
  call->outputs[0] = apply_with_alpha (call, "leaky_relu", 0.01);
}

static void
lower_selu (TfgOnnxCall *call)
{
  call->outputs[0] =
      tfg_onnx_with (call, "multiply", apply_with_alpha (call, "elu", TFG_SELU_ALPHA),
                     tfg_onnx_get_float (call, "gamma", TFG_SELU_SCALE));
}

static void
lower_celu (TfgOnnxCall *call)
{
  TfgValue *x = call->inputs[0];
  double alpha = tfg_onnx_get_float (call, "alpha", 1);
  TfgValue *below = tfg_onnx_with (call, "divide", tfg_onnx_clip (call, x, -INFINITY, 0), alpha);

  call->outputs[0] =
      TFG_ONNX (call, "add", TFG_ONNX (call, "relu", x),
                tfg_onnx_with (call, "multiply", TFG_ONNX (call, "expm1", below), alpha));
}

static void
lower_prelu (TfgOnnxCall *call)
{
  TfgValue *x = call->inputs[0];

  call->outputs[0] = TFG_ONNX (
      call, "add", TFG_ONNX (call, "relu", x),
      TFG_ONNX (call, "multiply", tfg_onnx_clip (call, x, -INFINITY, 0), call->inputs[1]));
}

static void
lower_thresholded_relu (TfgOnnxCall *call)
{
  TfgValue *x = call->inputs[0];

  call->outputs[0] = tfg_onnx_keep (
      call, tfg_onnx_with (call, "greater", x, tfg_onnx_get_float (call, "alpha", 1)), x, 0);
}

static TfgValue *
ramp (TfgOnnxCall *call, double slope, double offset)
{
  TfgValue *scaled = tfg_onnx_with (call, "multiply", call->inputs[0], slope);

  return tfg_onnx_clip (call, tfg_onnx_with (call, "add", scaled, offset), 0, 1);
}

static void
lower_hard_sigmoid (TfgOnnxCall *call)
{
  call->outputs[0] =
      ramp (call, tfg_onnx_get_float (call, "alpha", 0.2), tfg_onnx_get_float (call, "beta", 0.5));
}

static void
lower_hard_swish (TfgOnnxCall *call)
{
  call->outputs[0] = TFG_ONNX (call, "multiply", call->inputs[0], ramp (call, 1.0 / 6, 0.5));
}

static void
lower_mish (TfgOnnxCall *call)
{
  TfgValue *x = call->inputs[0];

  call->outputs[0] =
      TFG_ONNX (call, "multiply", x, TFG_ONNX (call, "tanh", TFG_ONNX (call, "softplus", x)));
}

static void
lower_shrink (TfgOnnxCall *call)
{
  TfgValue *x = call->inputs[0];
  double bias = tfg_onnx_get_float (call, "bias", 0);
  double limit = tfg_onnx_get_float (call, "lambd", 0.5);
  TfgValue *above = tfg_onnx_keep (call, tfg_onnx_with (call, "greater", x, limit),
                                   tfg_onnx_with (call, "subtract", x, bias), 0);

  call->outputs[0] =
      tfg_onnx_cast (call,
                     TFG_ONNX (call, "where", tfg_onnx_with (call, "less", x, -limit),
                               tfg_onnx_with (call, "add", x, bias), above),
                     call->dtype);
}

/* The gated forms have a second input. */
static void
give_gated (TfgOnnxCall *call, TfgValue *gate)
{
  if (call->n_inputs > 1 &&
      !tfg_shape_equal (call->shape, tfg_onnx_shape_of (call, call->inputs[1])))
    tfg_onnx_fail (call, TFG_ERROR_SHAPE, _ ("the inputs must have one shape"));
  call->outputs[0] = call->n_inputs > 1 ? TFG_ONNX (call, "multiply", gate, call->inputs[1]) : gate;
}

static void
lower_gelu (TfgOnnxCall *call)
{
  const char *const *forms = TFG_NAMES ("none", "tanh");

  give_gated (call, tfg_onnx_apply (call, "gelu", TFG_VALUES (call->inputs[0]), "approximate=%s",
                                    forms[tfg_onnx_get_choice (call, "approximate", forms)]));
}

static void
lower_swish (TfgOnnxCall *call)
{
  TfgValue *x = call->inputs[0];
  double alpha = tfg_onnx_get_float (call, "alpha", 1);

  give_gated (call, alpha == 1 ? TFG_ONNX (call, "silu", x)
                               : TFG_ONNX (call, "multiply", x,
                                           TFG_ONNX (call, "sigmoid",
                                                     tfg_onnx_with (call, "multiply", x, alpha))));
}

const TfgOnnxOp tfg_onnx_elementwise_ops[] = {
  { "Abs", lower_plain, 1, 1, NULL, "abs" },
  { "Acos", lower_plain, 1, 1, NULL, "arccos" },
  { "Acosh", lower_plain, 1, 1, NULL, "arccosh" },
  { "Asin", lower_plain, 1, 1, NULL, "arcsin" },
  { "Asinh", lower_plain, 1, 1, NULL, "arcsinh" },
  { "Atan", lower_plain, 1, 1, NULL, "arctan" },
  { "Atanh", lower_plain, 1, 1, NULL, "arctanh" },
  { "BitwiseNot", lower_plain, 1, 1, NULL, "invert" },
  { "Ceil", lower_plain, 1, 1, NULL, "ceil" },
  { "Cos", lower_plain, 1, 1, NULL, "cos" },
  { "Cosh", lower_plain, 1, 1, NULL, "cosh" },
  { "Erf", lower_plain, 1, 1, NULL, "erf" },
  { "Exp", lower_plain, 1, 1, NULL, "exp" },
  { "Expm1", lower_plain, 1, 1, NULL, "expm1" },
  { "Floor", lower_plain, 1, 1, NULL, "floor" },
  { "IsNaN", lower_plain, 1, 1, NULL, "isnan" },
  { "Log", lower_plain, 1, 1, NULL, "log" },
  { "Log1p", lower_plain, 1, 1, NULL, "log1p" },
  { "Neg", lower_plain, 1, 1, NULL, "negative" },
  { "Not", lower_plain, 1, 1, NULL, "logical_not" },
  { "Reciprocal", lower_plain, 1, 1, NULL, "reciprocal" },
  { "Relu", lower_plain, 1, 1, NULL, "relu" },
  { "Round", lower_plain, 1, 1, NULL, "round" },
  { "Sigmoid", lower_plain, 1, 1, NULL, "sigmoid" },
  { "Sign", lower_plain, 1, 1, NULL, "sign" },
  { "Sin", lower_plain, 1, 1, NULL, "sin" },
  { "Sinh", lower_plain, 1, 1, NULL, "sinh" },
  { "Softplus", lower_plain, 1, 1, NULL, "softplus" },
  { "Softsign", lower_plain, 1, 1, NULL, "softsign" },
  { "Sqrt", lower_plain, 1, 1, NULL, "sqrt" },
  { "Tan", lower_plain, 1, 1, NULL, "tan" },
  { "Tanh", lower_plain, 1, 1, NULL, "tanh" },

  { "Add", lower_chain, 2, 2, NULL, "add" },
  { "And", lower_chain, 2, 2, NULL, "logical_and" },
  { "BitwiseAnd", lower_chain, 2, 2, NULL, "bitwise_and" },
  { "BitwiseOr", lower_chain, 2, 2, NULL, "bitwise_or" },
  { "BitwiseXor", lower_chain, 2, 2, NULL, "bitwise_xor" },
  { "Equal", lower_chain, 2, 2, NULL, "equal" },
  { "Greater", lower_chain, 2, 2, NULL, "greater" },
  { "GreaterOrEqual", lower_chain, 2, 2, NULL, "greater_equal" },
  { "Less", lower_chain, 2, 2, NULL, "less" },
  { "LessOrEqual", lower_chain, 2, 2, NULL, "less_equal" },
  { "Mul", lower_chain, 2, 2, NULL, "multiply" },
  { "Or", lower_chain, 2, 2, NULL, "logical_or" },
  { "Sub", lower_chain, 2, 2, NULL, "subtract" },
  { "Xor", lower_chain, 2, 2, NULL, "logical_xor" },

  { "Where", lower_plain, 3, 3, NULL, "where" },
  { "Max", lower_chain, 1, TFG_ONNX_ANY, NULL, "maximum" },
  { "Min", lower_chain, 1, TFG_ONNX_ANY, NULL, "minimum" },
  { "Sum", lower_chain, 1, TFG_ONNX_ANY, NULL, "add" },
  { "Mean", lower_mean, 1, TFG_ONNX_ANY, NULL, "add", .widens = TRUE },
  { "Div", lower_div, 2, 2 },
  { "Mod", lower_mod, 2, 2, "fmod" },
  { "Pow", lower_pow, 2, 2 },
  { "BitShift", lower_bit_shift, 2, 2, "direction" },
  { "IsInf", lower_is_inf, 1, 1, "detect_negative detect_positive" },
  /* The other attributes are for floats of 8 bits. */
  { "Cast", lower_cast, 1, 1, "to saturate round_mode", .since = 6 },
  { "CastLike", lower_cast, 2, 2, "saturate round_mode" },
  { "Clip", lower_clip, 1, 3, "min max" },

  { "Celu", lower_celu, 1, 1, "alpha", .widens = TRUE },
  { "Elu", lower_elu, 1, 1, "alpha" },
  { "GeGLU", lower_gelu, 2, 2, "approximate", .widens = TRUE },
  { "Gelu", lower_gelu, 1, 1, "approximate" },
  { "HardSigmoid", lower_hard_sigmoid, 1, 1, "alpha beta", .widens = TRUE },
  { "HardSwish", lower_hard_swish, 1, 1, .widens = TRUE },
  { "LeakyRelu", lower_leaky_relu, 1, 1, "alpha" },
  { "Mish", lower_mish, 1, 1, .widens = TRUE },
  { "PRelu", lower_prelu, 2, 2, .since = 7 },
  { "Selu", lower_selu, 1, 1, "alpha gamma", .since = 6, .widens = TRUE },
  { "Shrink", lower_shrink, 1, 1, "bias lambd" },
  { "SwiGLU", lower_swish, 2, 2, "alpha", .widens = TRUE },
  { "Swish", lower_swish, 1, 1, "alpha", .widens = TRUE },
  { "ThresholdedRelu", lower_thresholded_relu, 1, 1, "alpha" },
  { NULL },
};
