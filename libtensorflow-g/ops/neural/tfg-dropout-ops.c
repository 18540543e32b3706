#include "config.h"

#include "tfg-neural-ops-private.h"

static const TfgParam dropout_params[] = {
  TFG_PARAM (TfgDropoutParams,
             rate,
             FLOAT,
             "0.5",
             N_ ("The probability that an element becomes 0."),
             .maximum = 1),
  { NULL },
};

static gboolean
infer_dropout_backward (TfgInference *inference, GError **error)
{
  tfg_neural_promote (inference, 1);
  inference->inputs[1].dtype = TFG_DTYPE_BOOL;
  return tfg_neural_check_shape (inference, 1, &inference->inputs[0].shape, error);
}

TFG_DEFINE_OP (dropout_backward,
               .description = N_ ("The gradient of dropout."),
               .flags = TFG_OP_INTERNAL,
               .inputs = TFG_NAMES ("head", "kept"),
               .params = dropout_params,
               .params_size = sizeof (TfgDropoutParams),
               .infer = infer_dropout_backward,
               .in_place_inputs = TFG_BIT (0));

static gboolean
infer_dropout (TfgInference *inference, GError **error)
{
  tfg_neural_promote (inference, 1);
  inference->outputs[1].dtype = TFG_DTYPE_BOOL;
  inference->outputs[1].shape =
      inference->training ? inference->inputs[0].shape : (TfgShape){ 1, { 0 } };
  return TRUE;
}

static void
differentiate_dropout (TfgGradient *gradient)
{
  TfgValue *head = gradient->output_gradients[0];

  gradient->input_gradients[0] = gradient->training
                                     ? TFG_APPLY (gradient, &tfg_op_dropout_backward,
                                                  gradient->params, head, gradient->outputs[1])
                                     : head;
}

TFG_DEFINE_OP (dropout,
               .description = N_ ("In training, sets random elements to 0 and divides the others "
                                  "by 1 − rate. Otherwise it changes nothing."),
               .flags = TFG_OP_RANDOM,
               .inputs = TFG_NAMES ("x"),
               .outputs = TFG_NAMES ("output", "kept"),
               .n_hidden_outputs = 1,
               .params = dropout_params,
               .params_size = sizeof (TfgDropoutParams),
               .infer = infer_dropout,
               .element_cost = 4,
               .in_place_inputs = TFG_BIT (0),
               .gradient = differentiate_dropout,
               .saved_outputs = TFG_BIT (1));
