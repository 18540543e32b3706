#include "config.h"

#include "tfg-mxnet-private.h"

/* Our fused updates keep other state than MXNet's, and clip at another point, so these are composed
 * of elementwise operators. Each gives the new weight and changes its state in place. */

enum
{
  WEIGHT,
  GRADIENT,
  FIRST_MOMENT,
  SECOND_MOMENT
};

typedef struct
{
  double lr;
  double momentum;
  double beta1;
  double beta2;
  double epsilon;
  double wd;
  double rescale_grad;
  double clip_gradient;
  /* Matters only to sparse gradients. */
  gboolean lazy_update;
} Update;

static TfgValue *
scale (TfgMxnetCall *call, TfgValue *value, double factor)
{
  return factor == 1 ? value : tfg_mxnet_with_number (call, "multiply", value, factor);
}

static TfgValue *
rescale_gradient (TfgMxnetCall *call)
{
  for (guint i = 1; i < call->n_inputs; i++)
    tfg_mxnet_check_shape (call, i, call->shape);
  return scale (call, call->inputs[GRADIENT], ((const Update *) call->attributes)->rescale_grad);
}

static TfgValue *
clip (TfgMxnetCall *call, TfgValue *gradient)
{
  double bound = ((const Update *) call->attributes)->clip_gradient;

  if (bound < 0)
    return gradient;
  return tfg_mxnet_apply (call, "clip", TFG_VALUES (gradient), "min=%s;max=%s",
                          TFG_FLOAT_TEXT (-bound), TFG_FLOAT_TEXT (bound));
}

static TfgValue *
add_decay (TfgMxnetCall *call, TfgValue *gradient)
{
  double decay = ((const Update *) call->attributes)->wd;

  if (decay == 0)
    return gradient;
  return tfg_mxnet_apply (call, "add",
                          TFG_VALUES (gradient, scale (call, call->inputs[WEIGHT], decay)), NULL);
}

/* state = kept · state + added · value */
static TfgValue *
blend_state (TfgMxnetCall *call, guint input, double kept, TfgValue *value, double added)
{
  TfgStep step = { .role = TFG_STEP_STATE, .state = call->inputs[input] };
  TfgValue *old = scale (call, step.state, kept);

  return tfg_mxnet_apply_step (call, step, "add", TFG_VALUES (old, scale (call, value, added)),
                               NULL);
}

static void
translate_sgd (TfgMxnetCall *call)
{
  const Update *attributes = call->attributes;
  TfgValue *gradient = add_decay (call, clip (call, rescale_gradient (call)));
  TfgValue *step =
      call->n_inputs > FIRST_MOMENT
          ? blend_state (call, FIRST_MOMENT, attributes->momentum, gradient, -attributes->lr)
          : scale (call, gradient, -attributes->lr);

  tfg_mxnet_give (call, "add", TFG_VALUES (call->inputs[WEIGHT], step), NULL);
}

static void
translate_adam (TfgMxnetCall *call)
{
  const Update *attributes = call->attributes;
  TfgValue *gradient = clip (call, add_decay (call, rescale_gradient (call)));
  TfgValue *squares = tfg_mxnet_apply (call, "square", TFG_VALUES (gradient), NULL);
  TfgValue *mean =
      blend_state (call, FIRST_MOMENT, attributes->beta1, gradient, 1 - attributes->beta1);
  TfgValue *variance =
      blend_state (call, SECOND_MOMENT, attributes->beta2, squares, 1 - attributes->beta2);
  TfgValue *root = tfg_mxnet_apply (call, "sqrt", TFG_VALUES (variance), NULL);
  TfgValue *divisor = tfg_mxnet_with_number (call, "add", root, attributes->epsilon);
  TfgValue *step = tfg_mxnet_apply (call, "divide",
                                    TFG_VALUES (scale (call, mean, attributes->lr), divisor), NULL);

  tfg_mxnet_give (call, "subtract", TFG_VALUES (call->inputs[WEIGHT], step), NULL);
}

#define SETTING(field, fallback) TFG_ATTRIBUTE (Update, field, FLOAT, fallback)
#define COMMON                                                                                     \
  SETTING (wd, "0"), SETTING (rescale_grad, "1"), SETTING (clip_gradient, "-1"),                   \
      TFG_ATTRIBUTE (Update, lazy_update, BOOL, "true")

const TfgMxnetOp tfg_mxnet_update_ops[] = {
  { "sgd_update", "weight grad", translate_sgd, TFG_PARAMS (SETTING (lr, NULL), COMMON) },
  { "sgd_mom_update", "weight grad mom", translate_sgd,
    TFG_PARAMS (SETTING (lr, NULL), SETTING (momentum, "0"), COMMON) },
  { "adam_update", "weight grad mean var", translate_adam,
    TFG_PARAMS (SETTING (lr, NULL),
                SETTING (beta1, "0.9"),
                SETTING (beta2, "0.999"),
                SETTING (epsilon, "1e-8"),
                COMMON) },
  { NULL },
};
