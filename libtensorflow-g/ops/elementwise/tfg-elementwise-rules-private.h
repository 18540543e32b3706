#pragma once

#include "tfg-elementwise-ops-private.h"

/* What the declarations of the elementwise operators share. Their rules ask for no casts: a kernel
 * converts each input to the result's dtype as it goes. */

/* How the result's dtype follows from the operands' promoted one. */
typedef enum
{
  TFG_RESULT_SAME,
  /* The same, and bool is refused. */
  TFG_RESULT_NUMBER,
  /* The same, and bool becomes int8. */
  TFG_RESULT_WIDEN_BOOL,
  /* The same, and floats are refused. */
  TFG_RESULT_BITS,
  /* The last two together. */
  TFG_RESULT_SHIFT,
  /* The smallest float that holds every operand. */
  TFG_RESULT_FLOAT,
  /* A float stays; all else becomes float64. */
  TFG_RESULT_QUOTIENT,
  TFG_RESULT_BOOL,
} TfgResultRule;

/* An operator's data. */
typedef struct
{
  TfgResultRule result;
  /* For tfg_unary_gradient(): takes the output's gradient and the one saved value. */
  const TfgOp *backward;
} TfgElementwise;

/* Element costs, for operators that take much longer than an addition. */
#define TFG_COST_FUNCTION 4
#define TFG_COST_SERIAL 16

extern const TfgParam tfg_binary_params[];

/* For operands that are all arrays. */
gboolean tfg_elementwise_infer (TfgInference *inference, GError **error);
/* For operators whose last two operands TfgBinaryParams describes. */
gboolean tfg_binary_infer (TfgInference *inference, GError **error);

void tfg_unary_gradient (TfgGradient *gradient);
/* For functions that are flat between their steps. */
void tfg_zero_gradient (TfgGradient *gradient);

/* Sets the gradient of an input from a value in the output's shape. */
void tfg_gradient_set_summed (TfgGradient *gradient, guint input, TfgValue *value);

#define TFG_DEFINE_UNARY_OP(name, result, text, ...)                                               \
  TFG_DEFINE_OP (name, .description = (text), .inputs = TFG_NAMES ("x"),                           \
                 .infer = tfg_elementwise_infer, .in_place_inputs = TFG_BIT (0),                   \
                 .data = &(const TfgElementwise){ TFG_RESULT_##result }, __VA_ARGS__)

/* An operator of a gradient rule. Its first input is the gradient of the forward output. */
#define TFG_DEFINE_BACKWARD_OP(name, inputs_, ...)                                                 \
  TFG_DEFINE_OP (name##_backward, .description = N_ ("A step of an elementwise gradient."),        \
                 .flags = TFG_OP_INTERNAL, .inputs = (inputs_), .infer = tfg_elementwise_infer,    \
                 .in_place_inputs = G_MAXUINT32,                                                   \
                 .data = &(const TfgElementwise){ TFG_RESULT_FLOAT }, __VA_ARGS__)

/* Defines NAME and NAME_backward. @saved is `inputs` or `outputs`: where the derivative is computed
 * from. The further arguments go to both. */
#define TFG_DEFINE_FUNCTION_OPS(name, result, saved, text, ...)                                    \
  TFG_DEFINE_BACKWARD_OP (name, TFG_NAMES ("gradient", "saved"), __VA_ARGS__);                     \
  TFG_DEFINE_OP (name, .description = (text), .inputs = TFG_NAMES ("x"),                           \
                 .infer = tfg_elementwise_infer, .in_place_inputs = TFG_BIT (0),                   \
                 .data =                                                                           \
                     &(const TfgElementwise){ TFG_RESULT_##result, &tfg_op_##name##_backward },    \
                 .gradient = tfg_unary_gradient, .saved_##saved = TFG_BIT (0), __VA_ARGS__)

#define TFG_DEFINE_BINARY_OP(name, result, text, ...)                                              \
  TFG_DEFINE_BINARY_OP_WITH_RULE (name, result, tfg_binary_infer, text, __VA_ARGS__)

#define TFG_DEFINE_BINARY_OP_WITH_RULE(name, result, rule, text, ...)                              \
  TFG_DEFINE_OP (name, .description = (text), .inputs = TFG_NAMES ("a", "b"),                      \
                 .n_optional_inputs = 1, .params = tfg_binary_params,                              \
                 .params_size = sizeof (TfgBinaryParams), .infer = (rule),                         \
                 .in_place_inputs = TFG_BIT (0) | TFG_BIT (1),                                     \
                 .data = &(const TfgElementwise){ TFG_RESULT_##result }, __VA_ARGS__)
