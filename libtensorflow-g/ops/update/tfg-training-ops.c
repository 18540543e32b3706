#include "config.h"

#include "tfg-training-ops-private.h"

static gboolean
infer_accumulate (TfgInference *inference, GError **error)
{
  const TfgArrayType *totals = &inference->inputs[0];

  if (totals->dtype != TFG_DTYPE_FLOAT64 || tfg_shape_size (&totals->shape) != 2)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“totals” must be a pair of float64"));

  inference->updated_inputs = TFG_BIT (0);
  inference->outputs[0] = (TfgArrayType){ TFG_DTYPE_FLOAT64 };
  return TRUE;
}

TFG_DEFINE_OP (
    accumulate,
    .description = N_ ("Adds the sum and the count of some scores to a metric’s totals."),
    .flags = TFG_OP_INTERNAL | TFG_OP_CONSTANT,
    .inputs = TFG_NAMES ("totals", "scores"),
    .infer = infer_accumulate,
    .element_cost = 16);

static gboolean
infer_sample_order (TfgInference *inference, GError **error)
{
  const TfgSampleOrderParams *params = inference->params;

  inference->outputs[0] = (TfgArrayType){ TFG_DTYPE_INT64, { 1, { params->length } } };
  return TRUE;
}

static const TfgParam sample_order_params[] = {
  TFG_PARAM (TfgSampleOrderParams, length, INT, NULL, N_ ("The number of samples.")),
  TFG_PARAM (TfgSampleOrderParams, shuffle, BOOL, "true", N_ ("Whether the order is random.")),
  TFG_PARAM (TfgSampleOrderParams, seed, INT, "-1", N_ ("Fixes the order, unless it is negative.")),
  TFG_PARAM (TfgSampleOrderParams, epoch, INT, "0", N_ ("Which of the seed’s orders to give.")),
  { NULL },
};

TFG_DEFINE_OP (sample_order,
               .description = N_ ("The order in which an epoch visits its samples."),
               .flags = TFG_OP_INTERNAL | TFG_OP_CONSTANT | TFG_OP_RANDOM,
               .params = sample_order_params,
               .params_size = sizeof (TfgSampleOrderParams),
               .infer = infer_sample_order,
               .element_cost = 64);
