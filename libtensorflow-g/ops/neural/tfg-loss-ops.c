#include "config.h"

#include "tfg-neural-ops-private.h"

#define REDUCTION_PARAM(Struct)                                                                    \
  TFG_PARAM (Struct, reduction, CHOICE, "mean",                                                    \
             N_ ("Whether to give the losses’ mean, their sum, or each of them."),                 \
             .choices = TFG_NAMES ("mean", "sum", "none"))

static gboolean
infer_cross_entropy (TfgInference *inference, GError **error)
{
  TfgCrossEntropyParams *params = inference->params;
  const TfgArrayType *logits = &inference->inputs[0];
  TfgDType label_dtype = inference->inputs[1].dtype;
  TfgShape samples = { 0 };

  if (!tfg_axis_normalize (&params->axis, logits->shape.ndim, error))
    return FALSE;
  if (tfg_dtype_is_float (label_dtype))
    return tfg_fail (error, TFG_ERROR_DTYPE, _ ("labels must be integers, not %s"),
                     tfg_dtype_get_name (label_dtype));

  for (int i = 0; i < logits->shape.ndim; i++)
    if (i != params->axis)
      samples.dims[samples.ndim++] = logits->shape.dims[i];

  tfg_neural_promote (inference, 1);
  inference->outputs[0].shape = params->reduction == TFG_LOSS_NONE ? samples : (TfgShape){ 0 };
  /* Divided by a large batch, the slopes would underflow a 16-bit float. */
  inference->outputs[1] =
      (TfgArrayType){ tfg_dtype_promote (logits->dtype, TFG_DTYPE_FLOAT32), logits->shape };
  return tfg_neural_check_shape (inference, 1, &samples, error);
}

/* The slopes come from the forward task, so a bad label fails the gradient too. */
static void
differentiate_cross_entropy (TfgGradient *gradient)
{
  const TfgCrossEntropyParams *params = gradient->params;
  TfgValue *head = gradient->output_gradients[0];

  if (params->reduction == TFG_LOSS_NONE)
    {
      TfgShape shape = gradient->input_types[0].shape;

      shape.dims[params->axis] = 1;
      head = TFG_APPLY (gradient, &tfg_op_reshape, TFG_TO_SHAPE (shape), head);
    }
  gradient->input_gradients[0] =
      TFG_APPLY (gradient, &tfg_op_multiply, TFG_TWO_ARRAYS, gradient->outputs[1], head);
}

static const TfgParam cross_entropy_params[] = {
  TFG_PARAM (TfgCrossEntropyParams,
             axis,
             INT,
             "-1",
             N_ ("The logits’ axis of classes, which the labels lack.")),
  REDUCTION_PARAM (TfgCrossEntropyParams),
  TFG_PARAM (TfgCrossEntropyParams,
             label_smoothing,
             FLOAT,
             "0",
             N_ ("The share of the target that is spread evenly over all classes."),
             .maximum = 1),
  TFG_PARAM (TfgCrossEntropyParams,
             ignored_label,
             INT,
             "none",
             N_ ("A label whose samples have no loss and do not count in the mean.")),
  { NULL },
};

TFG_DEFINE_OP (
    cross_entropy,
    .description =
        N_ ("The negative logarithm of the probability that softmax gives to each sample’s label."),
    .inputs = TFG_NAMES ("logits", "labels"),
    .outputs = TFG_NAMES ("loss", "slopes"),
    .n_hidden_outputs = 1,
    .params = cross_entropy_params,
    .params_size = sizeof (TfgCrossEntropyParams),
    .infer = infer_cross_entropy,
    .element_cost = 16,
    .gradient = differentiate_cross_entropy,
    .saved_outputs = TFG_BIT (1));

/* No broadcasting: (n, 1) against (n,) would train on n² pairs without a word. */
static gboolean
infer_squared_error (TfgInference *inference, GError **error)
{
  const TfgSquaredErrorParams *params = inference->params;

  tfg_neural_promote (inference, 2);
  if (params->reduction != TFG_LOSS_NONE)
    inference->outputs[0].shape = (TfgShape){ 0 };
  return tfg_neural_check_shape (inference, 1, &inference->inputs[0].shape, error);
}

static void
differentiate_squared_error (TfgGradient *gradient)
{
  const TfgSquaredErrorParams *params = gradient->params;
  gint64 count =
      params->reduction == TFG_LOSS_MEAN ? tfg_shape_size (&gradient->input_types[0].shape) : 1;
  TfgValue *factor =
      TFG_APPLY (gradient, &tfg_op_multiply, TFG_WITH_FLOAT (2.0 / (double) MAX (count, 1)),
                 gradient->output_gradients[0]);

  for (guint i = 0; i < 2; i++)
    if (gradient->wanted[i])
      {
        TfgValue *difference = TFG_APPLY (gradient, &tfg_op_subtract, TFG_TWO_ARRAYS,
                                          gradient->inputs[i], gradient->inputs[1 - i]);

        gradient->input_gradients[i] =
            TFG_APPLY (gradient, &tfg_op_multiply, TFG_TWO_ARRAYS, difference, factor);
      }
}

TFG_DEFINE_OP (squared_error,
               .description = N_ ("The squared differences of two arrays of one shape."),
               .inputs = TFG_NAMES ("predictions", "targets"),
               .params = TFG_PARAMS (REDUCTION_PARAM (TfgSquaredErrorParams)),
               .params_size = sizeof (TfgSquaredErrorParams),
               .infer = infer_squared_error,
               .gradient = differentiate_squared_error,
               .saved_inputs = TFG_BIT (0) | TFG_BIT (1));
