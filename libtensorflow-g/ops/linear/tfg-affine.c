#include "config.h"

#include "tfg-linear-rules-private.h"
#include "tfg-promotion-private.h"

TfgDType
tfg_affine_promote (TfgInference *inference, gboolean to_float)
{
  TfgDType dtype = tfg_inference_promote (inference, inference->n_inputs);

  if (to_float && !tfg_dtype_is_float (dtype))
    dtype = tfg_dtype_promote (dtype, TFG_DTYPE_FLOAT32);

  return tfg_inference_cast (inference, inference->n_inputs, dtype);
}

gboolean
tfg_affine_check_bias (const TfgInference *inference, gint64 n_channels, GError **error)
{
  if (inference->n_inputs <= TFG_AFFINE_BIAS)
    return TRUE;

  const TfgShape *bias = &inference->inputs[TFG_AFFINE_BIAS].shape;

  if (bias->ndim == 1 && bias->dims[0] == n_channels)
    return TRUE;
  return tfg_fail (
      error, TFG_ERROR_SHAPE,
      g_dngettext (GETTEXT_PACKAGE, "the bias has shape %s, but needs one element for %lld output",
                   "the bias has shape %s, but needs one element for each of %lld outputs",
                   n_channels),
      TFG_SHAPE_TEXT (bias), (long long) n_channels);
}

/* A double, because outputs are not yet checked for overflow. */
static double
count_elements (const TfgArrayType *types, guint n_types)
{
  double total = 0;

  for (guint i = 0; i < n_types; i++)
    {
      double size = 1;

      for (int axis = 0; axis < types[i].shape.ndim; axis++)
        size *= (double) types[i].shape.dims[axis];
      total += size;
    }
  return total;
}

void
tfg_affine_set_cost (TfgInference *inference, double n_products, double weight)
{
  double cost = n_products * weight + count_elements (inference->inputs, inference->n_inputs) +
                count_elements (inference->outputs, inference->n_outputs);

  inference->cost = (gint64) MIN (cost, 0x1p62);
}

void
tfg_affine_choose_saved (TfgActivation activation,
                         guint32 wanted,
                         guint32 *inputs,
                         guint32 *outputs)
{
  *inputs = (wanted & TFG_BIT (TFG_AFFINE_X) ? TFG_BIT (TFG_AFFINE_WEIGHT) : 0) |
            (wanted & TFG_BIT (TFG_AFFINE_WEIGHT) ? TFG_BIT (TFG_AFFINE_X) : 0);
  *outputs = activation != TFG_ACTIVATION_NONE ? TFG_BIT (0) : 0;
}

TfgValue *
tfg_affine_undo_activation (TfgGradient *gradient, TfgActivation activation, int axis)
{
  TfgValue *head = gradient->output_gradients[0];
  gboolean activated = activation != TFG_ACTIVATION_NONE;
  TfgValue *results[2] = { NULL };
  TfgBiasActivationParams params = {
    .activation = activation,
    .axis = axis,
    .bias_wanted = gradient->n_inputs > TFG_AFFINE_BIAS && gradient->wanted[TFG_AFFINE_BIAS],
  };

  if (activated || params.bias_wanted)
    TFG_APPLY_ALL (gradient, &tfg_op_bias_activation_backward, &params, results, head,
                   activated ? gradient->outputs[0] : head);
  if (params.bias_wanted)
    gradient->input_gradients[TFG_AFFINE_BIAS] = results[1];
  return activated ? results[0] : head;
}

static gboolean
infer_bias_activation_backward (TfgInference *inference, GError **error)
{
  const TfgBiasActivationParams *params = inference->params;
  TfgDType dtype = tfg_affine_promote (inference, TRUE);
  const TfgArrayType *head = &inference->inputs[0];

  inference->outputs[0] = inference->outputs[1] = TFG_NO_ELEMENTS (dtype);
  if (params->activation != TFG_ACTIVATION_NONE)
    inference->outputs[0] = *head;
  if (params->bias_wanted)
    inference->outputs[1].shape.dims[0] = head->shape.dims[params->axis];
  return TRUE;
}

TFG_DEFINE_OP (bias_activation_backward,
               .description = N_ ("The gradients of an activation and of the bias before it."),
               .flags = TFG_OP_INTERNAL,
               .inputs = TFG_NAMES ("gradient", "output"),
               .outputs = TFG_NAMES ("input_gradient", "bias_gradient"),
               .params_size = sizeof (TfgBiasActivationParams),
               .infer = infer_bias_activation_backward);
