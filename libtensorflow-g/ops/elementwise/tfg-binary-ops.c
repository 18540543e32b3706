#include "config.h"

#include "tfg-elementwise-rules-private.h"

typedef enum
{
  LEFT,
  RIGHT,
} Side;

/* The gradient of one operand, in the output's shape. */
typedef TfgValue *(*PartialFunc) (TfgGradient *gradient, Side side, TfgValue *head);

#define BOTH_INPUTS (TFG_BIT (0) | TFG_BIT (1))
#define BACKWARD_INPUTS TFG_NAMES ("gradient", "a", "b")

TFG_DEFINE_BACKWARD_OP (divisor, BACKWARD_INPUTS);
TFG_DEFINE_BACKWARD_OP (base, BACKWARD_INPUTS, .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_BACKWARD_OP (exponent, BACKWARD_INPUTS, .element_cost = TFG_COST_FUNCTION);
TFG_DEFINE_BACKWARD_OP (maximum, BACKWARD_INPUTS);
TFG_DEFINE_BACKWARD_OP (arctan2, BACKWARD_INPUTS);

static void
apply_partials (TfgGradient *gradient, PartialFunc partial)
{
  const TfgBinaryParams *params = gradient->params;

  for (guint i = 0; i < gradient->n_inputs; i++)
    if (gradient->wanted[i])
      tfg_gradient_set_summed (gradient, i,
                               partial (gradient, i == 1 || params->reverse ? RIGHT : LEFT,
                                        gradient->output_gradients[0]));
}

#define DEFINE_GRADIENT(name)                                                                      \
  static void name##_gradient (TfgGradient *gradient)                                              \
  {                                                                                                \
    apply_partials (gradient, name##_partial);                                                     \
  }

/* A saved input, or the scalar as an array. */
static TfgValue *
get_operand (TfgGradient *gradient, Side side)
{
  const TfgBinaryParams *params = gradient->params;
  TfgFullParams full = { .value = params->scalar, .dtype = gradient->output_types[0].dtype };

  if (gradient->n_inputs == 2)
    return gradient->inputs[side];
  if (side == (params->reverse ? RIGHT : LEFT))
    return gradient->inputs[0];
  return gradient->apply (gradient, &tfg_op_full, &full, NULL, 0, NULL);
}

static Side
opposite (Side side)
{
  return side == LEFT ? RIGHT : LEFT;
}

/* backward (head, the operand on the side @first, the other operand) */
static TfgValue *
apply_backward (TfgGradient *gradient, const TfgOp *backward, TfgValue *head, Side first)
{
  TfgValue *a = get_operand (gradient, first);
  TfgValue *b = get_operand (gradient, opposite (first));

  return TFG_APPLY (gradient, backward, NULL, head, a, b);
}

static TfgValue *
negate (TfgGradient *gradient, TfgValue *value)
{
  return TFG_APPLY (gradient, &tfg_op_negative, NULL, value);
}

static TfgValue *
add_partial (TfgGradient *gradient, Side side, TfgValue *head)
{
  return head;
}

static TfgValue *
subtract_partial (TfgGradient *gradient, Side side, TfgValue *head)
{
  return side == LEFT ? head : negate (gradient, head);
}

/* Repeats the forward call, with @head in place of the operand on @side. */
static TfgValue *
multiply_partial (TfgGradient *gradient, Side side, TfgValue *head)
{
  if (gradient->n_inputs == 1)
    return TFG_APPLY (gradient, gradient->op, gradient->params, head);
  return TFG_APPLY (gradient, gradient->op, gradient->params, head,
                    gradient->inputs[opposite (side)]);
}

static void
multiply_choose_saved (gconstpointer params, guint32 wanted, guint32 *inputs, guint32 *outputs)
{
  gboolean has_scalar = ((const TfgBinaryParams *) params)->scalar.kind != TFG_KIND_NONE;

  *inputs = has_scalar ? 0 : (wanted << 1 | wanted >> 1) & BOTH_INPUTS;
  *outputs = 0;
}

static TfgValue *
divide_partial (TfgGradient *gradient, Side side, TfgValue *head)
{
  if (side == LEFT)
    return multiply_partial (gradient, side, head);
  return apply_backward (gradient, &tfg_op_divisor_backward, head, LEFT);
}

static void
divide_choose_saved (gconstpointer params, guint32 wanted, guint32 *inputs, guint32 *outputs)
{
  multiply_choose_saved (params, wanted, inputs, outputs);
  *inputs |= wanted & TFG_BIT (((const TfgBinaryParams *) params)->reverse ? 0 : 1);
}

static TfgValue *
remainder_partial (TfgGradient *gradient, Side side, TfgValue *head)
{
  if (side == LEFT)
    return head;

  TfgValue *quotient = gradient->apply (gradient, &tfg_op_floor_divide, gradient->params,
                                        gradient->inputs, gradient->n_inputs, NULL);

  return negate (gradient, TFG_APPLY (gradient, &tfg_op_multiply, TFG_TWO_ARRAYS, head, quotient));
}

static void
remainder_choose_saved (gconstpointer params, guint32 wanted, guint32 *inputs, guint32 *outputs)
{
  if (((const TfgBinaryParams *) params)->reverse)
    *inputs = TFG_BIT (0);
  else
    *inputs = wanted & TFG_BIT (1) ? BOTH_INPUTS : 0;
  *outputs = 0;
}

static TfgValue *
power_partial (TfgGradient *gradient, Side side, TfgValue *head)
{
  const TfgBinaryParams *params = gradient->params;

  if (side == RIGHT)
    return apply_backward (gradient, &tfg_op_exponent_backward, head, LEFT);

  double exponent = gradient->n_inputs == 1 ? tfg_scalar_to_double (params->scalar) : 0;

  if (exponent == 0)
    return apply_backward (gradient, &tfg_op_base_backward, head, LEFT);
  if (exponent == 2)
    return TFG_APPLY (gradient, &tfg_op_square_backward, NULL, head, gradient->inputs[0]);

  /* In steps, to reach the kernel's quick forms for the usual exponents. */
  TfgValue *lower =
      TFG_APPLY (gradient, &tfg_op_power, TFG_WITH_FLOAT (exponent - 1), gradient->inputs[0]);
  TfgValue *slope = TFG_APPLY (gradient, &tfg_op_multiply, TFG_WITH_FLOAT (exponent), lower);

  return TFG_APPLY (gradient, &tfg_op_multiply, TFG_TWO_ARRAYS, head, slope);
}

static gboolean
power_infer (TfgInference *inference, GError **error)
{
  const TfgBinaryParams *params = inference->params;

  if (!tfg_binary_infer (inference, error))
    return FALSE;
  if (params->scalar.kind == TFG_KIND_SIGNED && params->scalar.integer < 0 && !params->reverse &&
      !tfg_dtype_is_float (inference->outputs[0].dtype))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("cannot raise an integer to the negative power %lld"),
                     (long long) params->scalar.integer);
  return TRUE;
}

static TfgValue *
maximum_partial (TfgGradient *gradient, Side side, TfgValue *head)
{
  return apply_backward (gradient, &tfg_op_maximum_backward, head, side);
}

static TfgValue *
minimum_partial (TfgGradient *gradient, Side side, TfgValue *head)
{
  return maximum_partial (gradient, opposite (side), head);
}

static TfgValue *
arctan2_partial (TfgGradient *gradient, Side side, TfgValue *head)
{
  return subtract_partial (gradient, side,
                           apply_backward (gradient, &tfg_op_arctan2_backward, head, side));
}

DEFINE_GRADIENT (add)
DEFINE_GRADIENT (subtract)
DEFINE_GRADIENT (multiply)
DEFINE_GRADIENT (divide)
DEFINE_GRADIENT (remainder)
DEFINE_GRADIENT (power)
DEFINE_GRADIENT (maximum)
DEFINE_GRADIENT (minimum)
DEFINE_GRADIENT (arctan2)

TFG_DEFINE_BINARY_OP (add, SAME, N_ ("a + b. Integers wrap around."), .gradient = add_gradient);

TFG_DEFINE_BINARY_OP (subtract,
                      NUMBER,
                      N_ ("a - b. Integers wrap around."),
                      .gradient = subtract_gradient);

TFG_DEFINE_BINARY_OP (multiply,
                      SAME,
                      N_ ("a · b. Integers wrap around."),
                      .gradient = multiply_gradient,
                      .choose_saved = multiply_choose_saved);

TFG_DEFINE_BINARY_OP (divide,
                      QUOTIENT,
                      N_ ("a / b. Integers give float64."),
                      .gradient = divide_gradient,
                      .choose_saved = divide_choose_saved);

TFG_DEFINE_BINARY_OP (floor_divide,
                      WIDEN_BOOL,
                      N_ ("a / b, rounded down. An integer divided by 0 gives 0."),
                      .element_cost = TFG_COST_SERIAL,
                      .gradient = tfg_zero_gradient);

TFG_DEFINE_BINARY_OP (remainder,
                      WIDEN_BOOL,
                      N_ ("What floor_divide leaves over; it has the sign of b."),
                      .element_cost = TFG_COST_SERIAL,
                      .gradient = remainder_gradient,
                      .choose_saved = remainder_choose_saved);

TFG_DEFINE_BINARY_OP_WITH_RULE (power,
                                WIDEN_BOOL,
                                power_infer,
                                N_ ("a to the power of b. An integer has no negative powers."),
                                .element_cost = TFG_COST_FUNCTION,
                                .gradient = power_gradient,
                                .saved_inputs = BOTH_INPUTS);

TFG_DEFINE_BINARY_OP (
    maximum,
    SAME,
    N_ ("The larger of a and b, or NaN if either is. Equal operands share the gradient."),
    .gradient = maximum_gradient,
    .saved_inputs = BOTH_INPUTS);

TFG_DEFINE_BINARY_OP (
    minimum,
    SAME,
    N_ ("The smaller of a and b, or NaN if either is. Equal operands share the gradient."),
    .gradient = minimum_gradient,
    .saved_inputs = BOTH_INPUTS);

TFG_DEFINE_BINARY_OP (arctan2,
                      FLOAT,
                      N_ ("The angle, from -π to π, of the point whose x is b and whose y is a."),
                      .element_cost = TFG_COST_FUNCTION,
                      .gradient = arctan2_gradient,
                      .saved_inputs = BOTH_INPUTS);
