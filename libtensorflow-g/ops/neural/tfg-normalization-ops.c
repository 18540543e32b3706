#include "config.h"

#include "tfg-neural-ops-private.h"

#define EPSILON_PARAM                                                                              \
  TFG_PARAM (TfgNormalizationParams, epsilon, FLOAT, "1e-5",                                       \
             N_ ("Added to the variance before its root is taken."), .maximum = G_MAXFLOAT)

static const TfgParam batch_norm_params[] = {
  TFG_PARAM (TfgNormalizationParams, axis, INT, "1", N_ ("The axis of channels.")),
  EPSILON_PARAM,
  TFG_PARAM (TfgNormalizationParams,
             momentum,
             FLOAT,
             "0.9",
             N_ ("The share of the running statistics that a training step keeps."),
             .maximum = 1),
  { NULL },
};

static const TfgParam layer_norm_params[] = {
  TFG_PARAM (TfgNormalizationParams,
             axis,
             INT,
             "-1",
             N_ ("The first of the trailing axes to normalize over.")),
  EPSILON_PARAM,
  { NULL },
};

/* What tells the two normalizations apart; it is the data of their operators. */
typedef struct
{
  gboolean by_channel;
  const TfgOp *backward;
} Normalization;

/* Gives the shapes of gamma and of the statistics. */
static gboolean
split_shape (TfgInference *inference, TfgShape *gamma, TfgShape *statistics, GError **error)
{
  const Normalization *normalization = inference->op->data;
  TfgNormalizationParams *params = inference->params;
  const TfgShape *shape = &inference->inputs[TFG_NORM_X].shape;

  if (!tfg_axis_normalize (&params->axis, shape->ndim, error))
    return FALSE;

  if (normalization->by_channel)
    {
      *gamma = *statistics = (TfgShape){ 1, { shape->dims[params->axis] } };
      return TRUE;
    }

  *statistics = (TfgShape){ 1, { tfg_shape_product (shape, 0, (int) params->axis) } };
  return tfg_shape_init (gamma, shape->dims + params->axis, shape->ndim - params->axis, error);
}

static gboolean
infer_forward (TfgInference *inference, GError **error)
{
  TfgArrayType statistics = { TFG_DTYPE_FLOAT64 };
  TfgShape gamma;

  if (!split_shape (inference, &gamma, &statistics.shape, error))
    return FALSE;
  for (guint i = TFG_NORM_GAMMA; i < inference->n_inputs; i++)
    if (!tfg_neural_check_shape (inference, i, &gamma, error))
      return FALSE;

  for (guint i = TFG_NORM_RUNNING_MEAN; i < inference->n_inputs; i++)
    {
      if (!tfg_dtype_is_float (inference->inputs[i].dtype))
        return tfg_fail (error, TFG_ERROR_DTYPE, _ ("“%s” must hold floats, not %s"),
                         inference->op->inputs[i], tfg_dtype_get_name (inference->inputs[i].dtype));
      if (inference->training)
        inference->updated_inputs |= TFG_BIT (i);
    }

  tfg_neural_promote (inference, TFG_NORM_BETA + 1);
  inference->outputs[TFG_NORM_MEAN] = statistics;
  inference->outputs[TFG_NORM_INVERSE_DEVIATION] = statistics;
  return TRUE;
}

static gboolean
infer_backward (TfgInference *inference, GError **error)
{
  TfgArrayType *inputs = inference->inputs;
  TfgShape gamma;
  TfgShape statistics;

  if (!split_shape (inference, &gamma, &statistics, error) ||
      !tfg_neural_check_shape (inference, TFG_NORM_BACKWARD_GAMMA, &gamma, error) ||
      !tfg_neural_check_shape (inference, TFG_NORM_BACKWARD_HEAD, &inputs[0].shape, error))
    return FALSE;

  for (guint i = TFG_NORM_BACKWARD_MEAN; i < inference->n_inputs; i++)
    {
      if (!tfg_neural_check_shape (inference, i, &statistics, error))
        return FALSE;
      inputs[i].dtype = TFG_DTYPE_FLOAT64;
    }

  tfg_neural_promote (inference, TFG_NORM_BACKWARD_HEAD + 1);
  inference->outputs[TFG_NORM_GAMMA] = inputs[TFG_NORM_BACKWARD_GAMMA];
  inference->outputs[TFG_NORM_BETA] = inputs[TFG_NORM_BACKWARD_GAMMA];
  return TRUE;
}

/* The statistics are the forward call's outputs in either mode, so a training step that comes
 * between the two passes changes nothing. */
static void
differentiate (TfgGradient *gradient)
{
  const Normalization *normalization = gradient->op->data;
  TfgValue *results[TFG_NORM_BETA + 1] = { NULL };

  TFG_APPLY_ALL (gradient, normalization->backward, gradient->params, results,
                 gradient->inputs[TFG_NORM_X], gradient->inputs[TFG_NORM_GAMMA],
                 gradient->output_gradients[TFG_NORM_OUTPUT], gradient->outputs[TFG_NORM_MEAN],
                 gradient->outputs[TFG_NORM_INVERSE_DEVIATION]);
  for (guint i = 0; i < G_N_ELEMENTS (results); i++)
    if (gradient->wanted[i])
      gradient->input_gradients[i] = results[i];
}

#define BACKWARD_RULES                                                                             \
  .flags = TFG_OP_INTERNAL,                                                                        \
  .inputs = TFG_NAMES ("x", "gamma", "head", "mean", "inverse_deviation"),                         \
  .outputs = TFG_NAMES ("x_gradient", "gamma_gradient", "beta_gradient"),                          \
  .params_size = sizeof (TfgNormalizationParams), .infer = infer_backward, .element_cost = 4

#define FORWARD_RULES                                                                              \
  .outputs = TFG_NAMES ("output", "mean", "inverse_deviation"), .n_hidden_outputs = 2,             \
  .params_size = sizeof (TfgNormalizationParams), .infer = infer_forward, .element_cost = 4,       \
  .in_place_inputs = TFG_BIT (TFG_NORM_X), .gradient = differentiate,                              \
  .saved_inputs = TFG_BIT (TFG_NORM_X) | TFG_BIT (TFG_NORM_GAMMA),                                 \
  .saved_outputs = TFG_BIT (TFG_NORM_MEAN) | TFG_BIT (TFG_NORM_INVERSE_DEVIATION)

extern const TfgOp tfg_op_batch_norm_backward;
extern const TfgOp tfg_op_layer_norm_backward;

static const Normalization by_channel = { TRUE, &tfg_op_batch_norm_backward };
static const Normalization by_sample = { FALSE, &tfg_op_layer_norm_backward };

TFG_DEFINE_OP (
    batch_norm,
    .description = N_ ("Gives each channel a mean of beta and a deviation of gamma. In training it "
                       "uses the batch’s mean and biased variance, and moves the running ones "
                       "towards them; otherwise it uses the running ones. These get no gradient."),
    .inputs = TFG_NAMES ("x", "gamma", "beta", "running_mean", "running_variance"),
    .params = batch_norm_params,
    .data = &by_channel,
    FORWARD_RULES);

TFG_DEFINE_OP (batch_norm_backward,
               .description = N_ ("The gradients of batch_norm."),
               .params = batch_norm_params,
               .data = &by_channel,
               BACKWARD_RULES);

TFG_DEFINE_OP (
    layer_norm,
    .description = N_ ("Gives each sample a mean of 0 and a variance of 1 over the trailing axes, "
                       "then multiplies by gamma and adds beta, which have those axes’ shape."),
    .inputs = TFG_NAMES ("x", "gamma", "beta"),
    .params = layer_norm_params,
    .data = &by_sample,
    FORWARD_RULES);

TFG_DEFINE_OP (layer_norm_backward,
               .description = N_ ("The gradients of layer_norm."),
               .params = layer_norm_params,
               .data = &by_sample,
               BACKWARD_RULES);
