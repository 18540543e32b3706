#include "config.h"

#include <math.h>

#include "tfg-elementwise-rules-private.h"

const TfgParam tfg_binary_params[] = {
  TFG_PARAM (TfgBinaryParams,
             scalar,
             SCALAR,
             "none",
             N_ ("A number that stands in for b. It has no width, so it keeps the dtype of a "
                 "unless it is of a higher kind.")),
  TFG_PARAM (TfgBinaryParams,
             reverse,
             BOOL,
             "false",
             N_ ("Whether the scalar and a change places.")),
  { NULL },
};

static gboolean
broadcast_inputs (TfgInference *inference, GError **error)
{
  TfgShape *shape = &inference->outputs[0].shape;

  *shape = inference->inputs[0].shape;
  for (guint i = 1; i < inference->n_inputs; i++)
    if (!tfg_shape_equal (shape, &inference->inputs[i].shape) &&
        !tfg_shape_broadcast (shape, &inference->inputs[i].shape, shape, error))
      return FALSE;
  return TRUE;
}

/* Integers become floats one by one: int8 and uint8 both fit float16, though int16 does not. */
static TfgDType
promote_to_float (TfgDType a, TfgDType b)
{
  if (tfg_dtype_is_float (a) || tfg_dtype_is_float (b))
    return tfg_dtype_promote (a, b);
  return tfg_dtype_promote_to_float (tfg_dtype_size (a) > tfg_dtype_size (b) ? a : b);
}

static gboolean
choose_dtype (TfgInference *inference, TfgDType a, TfgDType b, GError **error)
{
  TfgResultRule rule = ((const TfgElementwise *) inference->op->data)->result;
  TfgDType dtype = a == b ? a : tfg_dtype_promote (a, b);

  if (rule == TFG_RESULT_NUMBER && dtype == TFG_DTYPE_BOOL)
    return tfg_fail (error, TFG_ERROR_DTYPE,
                     _ ("bool has no sign: cast it to a number, or use a logical operator"));
  if ((rule == TFG_RESULT_BITS || rule == TFG_RESULT_SHIFT) && tfg_dtype_is_float (dtype))
    return tfg_fail (error, TFG_ERROR_DTYPE,
                     _ ("needs integers or bools, but the operands give %s"),
                     tfg_dtype_get_name (dtype));

  if (rule == TFG_RESULT_BOOL)
    dtype = TFG_DTYPE_BOOL;
  else if (rule == TFG_RESULT_FLOAT)
    dtype = promote_to_float (a, b);
  else if (rule == TFG_RESULT_QUOTIENT && !tfg_dtype_is_float (dtype))
    dtype = TFG_DTYPE_FLOAT64;
  else if ((rule == TFG_RESULT_WIDEN_BOOL || rule == TFG_RESULT_SHIFT) && dtype == TFG_DTYPE_BOOL)
    dtype = TFG_DTYPE_INT8;

  inference->outputs[0].dtype = dtype;
  return TRUE;
}

gboolean
tfg_elementwise_infer (TfgInference *inference, GError **error)
{
  TfgDType first = inference->inputs[0].dtype;

  for (guint i = 1; i + 1 < inference->n_inputs; i++)
    first = tfg_dtype_promote (first, inference->inputs[i].dtype);

  return broadcast_inputs (inference, error) &&
         choose_dtype (inference, first, inference->inputs[inference->n_inputs - 1].dtype, error);
}

gboolean
tfg_binary_infer (TfgInference *inference, GError **error)
{
  TfgBinaryParams *params = inference->params;
  const TfgArrayType *last = &inference->inputs[inference->n_inputs - 1];
  gboolean has_b = inference->n_inputs == inference->op->cache->n_inputs;
  gboolean has_scalar = params->scalar.kind != TFG_KIND_NONE;

  if (has_b && (has_scalar || params->reverse))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("“scalar” and “reverse” cannot be used together with the input b"));
  if (!has_b && !has_scalar)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("needs either the input b or the parameter “scalar”"));
  if (!broadcast_inputs (inference, error))
    return FALSE;
  if (has_b)
    return choose_dtype (inference, last[-1].dtype, last->dtype, error);

  TfgDType dtype = tfg_scalar_promote (params->scalar, last->dtype);

  if (!choose_dtype (inference, dtype, dtype, error))
    return FALSE;
  if (tfg_dtype_is_float (dtype))
    return TRUE;

  /* Rounded to a double, it could equal an element that it is beyond. */
  if (params->scalar.is_oversized && inference->outputs[0].dtype == TFG_DTYPE_BOOL)
    params->scalar = TFG_SCALAR_FLOAT (copysign (INFINITY, params->scalar.real));
  return tfg_scalar_check_range (params->scalar, inference->outputs[0].dtype, error);
}

void
tfg_unary_gradient (TfgGradient *gradient)
{
  const TfgOp *op = gradient->op;
  TfgValue *saved = op->saved_outputs != 0 ? gradient->outputs[0] : gradient->inputs[0];

  gradient->input_gradients[0] = TFG_APPLY (gradient, ((const TfgElementwise *) op->data)->backward,
                                            gradient->params, gradient->output_gradients[0], saved);
}

void
tfg_zero_gradient (TfgGradient *gradient)
{
}

void
tfg_gradient_set_summed (TfgGradient *gradient, guint input, TfgValue *value)
{
  const TfgShape *shape = &gradient->input_types[input].shape;

  if (!tfg_shape_equal (shape, &gradient->output_types[0].shape))
    value = TFG_APPLY (gradient, &tfg_op_sum_to, TFG_TO_SHAPE (*shape), value);
  gradient->input_gradients[input] = value;
}
