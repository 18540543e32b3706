#include "config.h"

#include "tfg-elementwise-rules-private.h"

static void
where_gradient (TfgGradient *gradient)
{
  const TfgBinaryParams *params = gradient->params;

  for (guint i = 1; i < gradient->n_inputs; i++)
    {
      TfgBinaryParams or_zero = { TFG_SCALAR_INT (0), .reverse = i == 2 || params->reverse };

      if (gradient->wanted[i])
        tfg_gradient_set_summed (gradient, i,
                                 TFG_APPLY (gradient, &tfg_op_where, &or_zero, gradient->inputs[0],
                                            gradient->output_gradients[0]));
    }
}

TFG_DEFINE_OP (where,
               .description = N_ ("a where the condition is non-zero, and b elsewhere."),
               .inputs = TFG_NAMES ("condition", "a", "b"),
               .n_optional_inputs = 1,
               .params = tfg_binary_params,
               .params_size = sizeof (TfgBinaryParams),
               .infer = tfg_binary_infer,
               .in_place_inputs = TFG_BIT (0) | TFG_BIT (1) | TFG_BIT (2),
               .gradient = where_gradient,
               .saved_inputs = TFG_BIT (0),
               .data = &(const TfgElementwise){ TFG_RESULT_SAME });

static TfgDType
promote_by_bound (TfgScalar bound, TfgDType dtype)
{
  return bound.kind == TFG_KIND_NONE ? dtype : tfg_scalar_promote (bound, dtype);
}

/* A bound that every value of @dtype obeys is dropped, even though @dtype cannot hold it. */
static gboolean
check_bound (TfgScalar *bound, gboolean is_lower, TfgDType dtype, GError **error)
{
  if (bound->kind == TFG_KIND_NONE || tfg_scalar_check_range (*bound, dtype, NULL))
    return TRUE;
  if ((tfg_scalar_to_double (*bound) < 0) != is_lower)
    return tfg_scalar_check_range (*bound, dtype, error);

  *bound = TFG_SCALAR_NONE;
  return TRUE;
}

static gboolean
clip_infer (TfgInference *inference, GError **error)
{
  TfgClipParams *params = inference->params;
  TfgArrayType *output = &inference->outputs[0];

  *output = inference->inputs[0];
  output->dtype = promote_by_bound (params->min, promote_by_bound (params->max, output->dtype));
  return check_bound (&params->min, TRUE, output->dtype, error) &&
         check_bound (&params->max, FALSE, output->dtype, error);
}

static const TfgParam clip_params[] = {
  TFG_PARAM (TfgClipParams, min, SCALAR, "none", N_ ("The lower bound.")),
  TFG_PARAM (TfgClipParams,
             max,
             SCALAR,
             "none",
             N_ ("The upper bound, which wins if the two cross.")),
  { NULL },
};

TFG_DEFINE_BACKWARD_OP (clip,
                        TFG_NAMES ("gradient", "x"),
                        .params = clip_params,
                        .params_size = sizeof (TfgClipParams));

TFG_DEFINE_OP (
    clip,
    .description =
        N_ ("Limits each element to a range. For bounds that are arrays, use maximum and minimum."),
    .inputs = TFG_NAMES ("x"),
    .params = clip_params,
    .params_size = sizeof (TfgClipParams),
    .infer = clip_infer,
    .in_place_inputs = TFG_BIT (0),
    .gradient = tfg_unary_gradient,
    .saved_inputs = TFG_BIT (0),
    .data = &(const TfgElementwise){ TFG_RESULT_SAME, &tfg_op_clip_backward });
