#include "config.h"

#include "tfg-neural-ops-private.h"
#include "tfg-promotion-private.h"

void
tfg_neural_promote (TfgInference *inference, guint n_inputs)
{
  TfgDType dtype = tfg_inference_promote (inference, n_inputs);

  tfg_inference_cast (inference, n_inputs, tfg_dtype_promote_to_float (dtype));
  inference->outputs[0] = inference->inputs[0];
}

gboolean
tfg_neural_check_shape (const TfgInference *inference,
                        guint input,
                        const TfgShape *shape,
                        GError **error)
{
  const TfgShape *given = &inference->inputs[input].shape;

  if (tfg_shape_equal (given, shape))
    return TRUE;
  return tfg_fail (error, TFG_ERROR_SHAPE,
                   _ ("“%s” must have the shape %s, not %s, for “%s” of shape %s"),
                   inference->op->inputs[input], TFG_SHAPE_TEXT (shape), TFG_SHAPE_TEXT (given),
                   inference->op->inputs[0], TFG_SHAPE_TEXT (&inference->inputs[0].shape));
}
