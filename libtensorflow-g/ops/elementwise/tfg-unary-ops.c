#include "config.h"

#include "tfg-elementwise-rules-private.h"

static void
negative_gradient (TfgGradient *gradient)
{
  gradient->input_gradients[0] =
      TFG_APPLY (gradient, &tfg_op_negative, NULL, gradient->output_gradients[0]);
}

TFG_DEFINE_UNARY_OP (negative,
                     NUMBER,
                     N_ ("Changes the sign of each element."),
                     .gradient = negative_gradient);
TFG_DEFINE_FUNCTION_OPS (abs, SAME, inputs, N_ ("The absolute value of each element."));
TFG_DEFINE_FUNCTION_OPS (square, WIDEN_BOOL, inputs, N_ ("The square of each element."));
TFG_DEFINE_FUNCTION_OPS (reciprocal,
                         WIDEN_BOOL,
                         outputs,
                         N_ ("1 / x. For integers it is truncated, and 0 gives 0."));
TFG_DEFINE_FUNCTION_OPS (sqrt, FLOAT, outputs, N_ ("The square root of each element."));
TFG_DEFINE_FUNCTION_OPS (rsqrt, FLOAT, outputs, N_ ("1 / sqrt(x)."));

TFG_DEFINE_FUNCTION_OPS (exp,
                         FLOAT,
                         outputs,
                         N_ ("e to the power of each element."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (expm1,
                         FLOAT,
                         inputs,
                         N_ ("exp(x) - 1, accurate near 0."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (log,
                         FLOAT,
                         inputs,
                         N_ ("The natural logarithm of each element."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (log1p,
                         FLOAT,
                         inputs,
                         N_ ("log(1 + x), accurate near 0."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (log2,
                         FLOAT,
                         inputs,
                         N_ ("The logarithm to the base 2."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (log10,
                         FLOAT,
                         inputs,
                         N_ ("The logarithm to the base 10."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (erf,
                         FLOAT,
                         inputs,
                         N_ ("The Gauss error function."),
                         .element_cost = TFG_COST_FUNCTION);

TFG_DEFINE_FUNCTION_OPS (sin,
                         FLOAT,
                         inputs,
                         N_ ("The sine of angles in radians."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (cos,
                         FLOAT,
                         inputs,
                         N_ ("The cosine of angles in radians."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (tan,
                         FLOAT,
                         outputs,
                         N_ ("The tangent of angles in radians."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (arcsin,
                         FLOAT,
                         inputs,
                         N_ ("The inverse sine, in radians."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (arccos,
                         FLOAT,
                         inputs,
                         N_ ("The inverse cosine, in radians."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (arctan,
                         FLOAT,
                         inputs,
                         N_ ("The inverse tangent, in radians."),
                         .element_cost = TFG_COST_FUNCTION);

TFG_DEFINE_FUNCTION_OPS (sinh,
                         FLOAT,
                         inputs,
                         N_ ("The hyperbolic sine."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (cosh,
                         FLOAT,
                         inputs,
                         N_ ("The hyperbolic cosine."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (tanh,
                         FLOAT,
                         outputs,
                         N_ ("The hyperbolic tangent."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (arcsinh,
                         FLOAT,
                         inputs,
                         N_ ("The inverse hyperbolic sine."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (arccosh,
                         FLOAT,
                         inputs,
                         N_ ("The inverse hyperbolic cosine."),
                         .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_FUNCTION_OPS (arctanh,
                         FLOAT,
                         inputs,
                         N_ ("The inverse hyperbolic tangent."),
                         .element_cost = TFG_COST_FUNCTION);

TFG_DEFINE_UNARY_OP (sign,
                     NUMBER,
                     N_ ("-1, 0 or 1, as an element is negative, zero or positive."),
                     .gradient = tfg_zero_gradient);
TFG_DEFINE_UNARY_OP (floor,
                     SAME,
                     N_ ("Rounds down to a whole number."),
                     .gradient = tfg_zero_gradient);
TFG_DEFINE_UNARY_OP (ceil,
                     SAME,
                     N_ ("Rounds up to a whole number."),
                     .gradient = tfg_zero_gradient);
TFG_DEFINE_UNARY_OP (round,
                     SAME,
                     N_ ("Rounds to the nearest whole number, and halves to the even one."),
                     .gradient = tfg_zero_gradient);
TFG_DEFINE_UNARY_OP (trunc, SAME, N_ ("Rounds towards zero."), .gradient = tfg_zero_gradient);

TFG_DEFINE_UNARY_OP (isnan, BOOL, N_ ("Whether each element is NaN."), .flags = TFG_OP_CONSTANT);
TFG_DEFINE_UNARY_OP (isinf,
                     BOOL,
                     N_ ("Whether each element is infinite."),
                     .flags = TFG_OP_CONSTANT);
TFG_DEFINE_UNARY_OP (isfinite,
                     BOOL,
                     N_ ("Whether each element is neither NaN nor infinite."),
                     .flags = TFG_OP_CONSTANT);
TFG_DEFINE_UNARY_OP (logical_not,
                     BOOL,
                     N_ ("Whether each element is zero."),
                     .flags = TFG_OP_CONSTANT);
TFG_DEFINE_UNARY_OP (invert,
                     BITS,
                     N_ ("Flips every bit of an integer, or negates a bool."),
                     .flags = TFG_OP_CONSTANT);
