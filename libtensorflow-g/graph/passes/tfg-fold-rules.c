#include "config.h"

#include "tfg-rewrite-private.h"

/* What follows a fully connected layer or a convolution becomes part of it, and a relu beside a
 * max_pool part of that. The operators stay the public ones, so these rules serve every device, and
 * all but the first serve training. */

typedef struct
{
  const TfgOp *op;
  union
  {
    TfgFullyConnectedParams connected;
    TfgWindowParams window;
  } params;
  TfgActivation *activation;
  TfgPlanValue *inputs[3];
  /* The axes of outputs in the result, and in the weight; there, -1 if it has none. */
  int axis;
  int weight_axis;
} Layer;

/* Whether @value, which has no other use, comes from a layer with @activation. */
static gboolean
find_layer (TfgRewrite *rewrite, TfgPlanValue *value, TfgActivation activation, Layer *layer)
{
  TfgPlanStep *step =
      value->step != NULL ? tfg_rewrite_find_sole (rewrite, value, value->step->op) : NULL;
  int ndim = value->type.shape.ndim;

  if (step == NULL)
    return FALSE;

  *layer = (Layer){ step->op, .activation = &layer->params.connected.activation, .axis = ndim - 1 };
  for (guint i = 0; i < G_N_ELEMENTS (layer->inputs); i++)
    layer->inputs[i] = tfg_step_input (step, i);

  if (step->op == &tfg_op_fully_connected)
    layer->params.connected = *(const TfgFullyConnectedParams *) step->params;
  else if (step->op == &tfg_op_convolution || step->op == &tfg_op_deconvolution)
    {
      layer->params.window = *(const TfgWindowParams *) step->given_params;
      layer->activation = &layer->params.window.activation;
      layer->axis = tfg_layout_channel_axis (layer->params.window.layout, ndim);
      if (step->op == &tfg_op_deconvolution)
        layer->weight_axis = layer->params.window.groups == 1 ? layer->axis : -1;
    }
  else if (step->op == &tfg_op_matmul)
    {
      const TfgMatmulParams *params = step->params;

      layer->op = &tfg_op_fully_connected;
      return activation == TFG_ACTIVATION_NONE && !params->transpose_a && params->transpose_b &&
             layer->inputs[TFG_AFFINE_WEIGHT]->type.shape.ndim == 2 &&
             tfg_context_has_kernel (step->context, layer->op);
    }
  else
    return FALSE;
  return *layer->activation == activation;
}

static TfgPlanValue *
add_layer (TfgRewrite *rewrite, const Layer *layer)
{
  return tfg_rewrite_apply (rewrite, layer->op, &layer->params, layer->inputs,
                            layer->inputs[TFG_AFFINE_BIAS] != NULL ? 3 : 2);
}

TfgPlanValue *
tfg_rule_fold_batch_norm (TfgRewrite *rewrite, TfgPlanStep *step)
{
  const TfgNormalizationParams *params = step->params;
  TfgPlanValue *output = step->outputs[0];
  TfgBinaryParams epsilon, arrays;
  Layer layer;

  /* Folded weights of 16 bits would be rounded again. */
  if (step->op != &tfg_op_batch_norm || step->training || tfg_dtype_is_half (output->type.dtype) ||
      !find_layer (rewrite, tfg_step_input (step, TFG_NORM_X), TFG_ACTIVATION_NONE, &layer) ||
      layer.axis != params->axis || layer.weight_axis < 0)
    return NULL;

  TfgPlanValue *weight = layer.inputs[TFG_AFFINE_WEIGHT];
  TfgPlanValue *bias = layer.inputs[TFG_AFFINE_BIAS];
  TfgPlanValue *mean = tfg_step_input (step, TFG_NORM_RUNNING_MEAN);
  TfgShape column = { weight->type.shape.ndim };

  if (!weight->invariant || (bias != NULL && !bias->invariant))
    return NULL;
  for (guint i = TFG_NORM_GAMMA; i < step->n_inputs; i++)
    if (!tfg_step_input (step, i)->invariant)
      return NULL;

  for (int i = 0; i < column.ndim; i++)
    column.dims[i] = i == layer.weight_axis ? weight->type.shape.dims[i] : 1;
  memset (&epsilon, 0, sizeof epsilon);
  memset (&arrays, 0, sizeof arrays);
  epsilon.scalar.kind = TFG_KIND_FLOAT;
  epsilon.scalar.real = params->epsilon;
  arrays.scalar.kind = TFG_KIND_NONE;

  TfgPlanValue *variance = TFG_REWRITE (rewrite, &tfg_op_add, &epsilon,
                                        tfg_step_input (step, TFG_NORM_RUNNING_VARIANCE));
  TfgPlanValue *scale =
      TFG_REWRITE (rewrite, &tfg_op_divide, &arrays, tfg_step_input (step, TFG_NORM_GAMMA),
                   TFG_REWRITE (rewrite, &tfg_op_sqrt, NULL, variance));

  if (bias != NULL)
    mean = TFG_REWRITE (rewrite, &tfg_op_subtract, &arrays, mean, bias);
  layer.inputs[TFG_AFFINE_WEIGHT] = TFG_REWRITE (rewrite, &tfg_op_multiply, &arrays, weight,
                                                 tfg_rewrite_reshape (rewrite, scale, &column));
  layer.inputs[TFG_AFFINE_BIAS] =
      TFG_REWRITE (rewrite, &tfg_op_subtract, &arrays, tfg_step_input (step, TFG_NORM_BETA),
                   TFG_REWRITE (rewrite, &tfg_op_multiply, &arrays, mean, scale));
  return add_layer (rewrite, &layer);
}

TfgPlanValue *
tfg_rule_fuse_bias (TfgRewrite *rewrite, TfgPlanStep *step)
{
  Layer layer;

  for (guint i = 0; step->op == &tfg_op_add && step->n_inputs == 2 && i < 2; i++)
    {
      TfgPlanValue *sums = tfg_step_input (step, i), *bias = tfg_step_input (step, 1 - i);

      if (find_layer (rewrite, sums, TFG_ACTIVATION_NONE, &layer) &&
          layer.inputs[TFG_AFFINE_BIAS] == NULL &&
          tfg_value_runs_along (bias, &sums->type.shape, layer.axis))
        {
          layer.inputs[TFG_AFFINE_BIAS] = tfg_rewrite_flatten (rewrite, bias);
          return add_layer (rewrite, &layer);
        }
    }
  return NULL;
}

TfgPlanValue *
tfg_rule_fuse_relu (TfgRewrite *rewrite, TfgPlanStep *step)
{
  Layer layer;

  if (step->op != &tfg_op_relu ||
      !find_layer (rewrite, tfg_step_input (step, 0), TFG_ACTIVATION_NONE, &layer))
    return NULL;
  *layer.activation = TFG_ACTIVATION_RELU;
  return add_layer (rewrite, &layer);
}

static TfgPlanValue *
add_rectified_pool (TfgRewrite *rewrite, const TfgPlanStep *pool, TfgPlanValue *x)
{
  TfgWindowParams params = *(const TfgWindowParams *) pool->given_params;

  params.activation = TFG_ACTIVATION_RELU;
  return TFG_REWRITE (rewrite, &tfg_op_max_pool, &params, x);
}

TfgPlanValue *
tfg_rule_relu_after_pool (TfgRewrite *rewrite, TfgPlanStep *step)
{
  TfgPlanStep *pool =
      step->op == &tfg_op_relu
          ? tfg_rewrite_find_sole (rewrite, tfg_step_input (step, 0), &tfg_op_max_pool)
          : NULL;

  return pool != NULL ? add_rectified_pool (rewrite, pool, tfg_step_input (pool, 0)) : NULL;
}

/* The two commute, unless a dilated window misses the input altogether. A layer's own relu costs
 * nothing until a gradient has to pass it, so it moves only then. */
TfgPlanValue *
tfg_rule_relu_before_pool (TfgRewrite *rewrite, TfgPlanStep *step)
{
  if (step->op != &tfg_op_max_pool ||
      tfg_shape_size (&((const TfgWindowParams *) step->params)->dilation) != 1)
    return NULL;

  TfgPlanValue *x = tfg_step_input (step, 0);
  TfgPlanStep *relu = tfg_rewrite_find_sole (rewrite, x, &tfg_op_relu);
  Layer layer;

  if (relu != NULL)
    return add_rectified_pool (rewrite, step, tfg_step_input (relu, 0));
  if (!x->differentiable || !find_layer (rewrite, x, TFG_ACTIVATION_RELU, &layer))
    return NULL;
  *layer.activation = TFG_ACTIVATION_NONE;
  return add_rectified_pool (rewrite, step, add_layer (rewrite, &layer));
}
