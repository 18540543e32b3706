#include "config.h"

#include "tfg-basic-ops-private.h"

static gboolean
copy_infer (TfgInference *inference, GError **error)
{
  const TfgCopyParams *params = inference->params;

  inference->outputs[0] = inference->inputs[0];
  if (params->dtype != TFG_DTYPE_NONE)
    inference->outputs[0].dtype = params->dtype;
  return TRUE;
}

void
tfg_identity_gradient (TfgGradient *gradient)
{
  gradient->input_gradients[0] = gradient->output_gradients[0];
}

TFG_DEFINE_OP (
    copy,
    .description = N_ ("Copies an array, to any dtype or context. Floats that become integers are "
                       "truncated, and NaN becomes 0; integers that do not fit wrap around."),
    .flags = TFG_OP_CROSS_CONTEXT,
    .inputs = TFG_NAMES ("x"),
    .params = TFG_PARAMS (TFG_PARAM (TfgCopyParams,
                                     dtype,
                                     DTYPE,
                                     "none",
                                     N_ ("The dtype of the copy, if not that of x."))),
    .params_size = sizeof (TfgCopyParams),
    .infer = copy_infer,
    .gradient = tfg_identity_gradient);
