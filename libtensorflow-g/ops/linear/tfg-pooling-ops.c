#include "config.h"

#include "tfg-linear-rules-private.h"

#define POOL_PARAMS                                                                                \
  TFG_WINDOW_LIST (kernel, "none", 1, N_ ("The size of a window; none pools each axis whole.")),   \
      TFG_WINDOW_LIST (stride, "none", 1,                                                          \
                       N_ ("The step from one window to the next; none means the kernel.")),       \
      TFG_PADDING_PARAMS,                                                                          \
      TFG_PARAM (TfgWindowParams, ceil_mode, BOOL, "false",                                        \
                 N_ ("Whether a last window may reach beyond the padding.")),                      \
      TFG_LAYOUT_PARAM

static double
count_taps (const TfgWindowParams *params)
{
  double n_taps = 1;

  for (int i = 0; i < params->kernel.ndim; i++)
    n_taps *= (double) params->kernel.dims[i];
  return n_taps;
}

static void
set_cost (TfgInference *inference, const TfgShape *windows)
{
  double n_reads = count_taps (inference->params);

  for (int axis = 0; axis < windows->ndim; axis++)
    n_reads *= (double) windows->dims[axis];
  tfg_affine_set_cost (inference, n_reads, 4);
}

static gboolean
check_windows_meet_input (const TfgWindowParams *params, const TfgShape *extents, GError **error)
{
  for (int i = 0; i < extents->ndim; i++)
    {
      gint64 padding = MAX (params->padding.dims[i], params->padding_after.dims[i]);

      if (padding > (params->kernel.dims[i] - 1) * params->dilation.dims[i])
        return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                         _ ("a padding of %lld holds a whole window on spatial axis %d"),
                         (long long) padding, i);
    }
  return TRUE;
}

static gboolean
infer_pool (TfgInference *inference, GError **error)
{
  TfgWindowParams *params = inference->params;
  const TfgShape *x = &inference->inputs[0].shape;
  TfgShape extents = tfg_window_get_extents (params->layout, x);

  if (tfg_shape_size (&extents) == 0)
    return tfg_fail (error, TFG_ERROR_SHAPE, _ ("cannot pool %s: a spatial axis is empty"),
                     TFG_SHAPE_TEXT (x));

  if (params->kernel.ndim <= 0)
    params->kernel = extents;
  if (params->stride.ndim <= 0)
    params->stride = params->kernel;

  inference->outputs[0] = inference->inputs[0];
  if (!tfg_window_normalize (params, x, error) ||
      !tfg_window_slide (params, &inference->outputs[0].shape, error) ||
      !check_windows_meet_input (params, &extents, error))
    return FALSE;
  if (count_taps (params) > 0x1p62)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("the window %s is too large"),
                     TFG_SHAPE_TEXT (&params->kernel));
  return TRUE;
}

/* The hidden output has the place of each maximum within its window. Its elements are in the order
 * of the channels-last layout, whichever the input has. Where a relu has cut the maximum off, the
 * place is -1 or 255, which no tap has, so the backward pass needs nothing more. */
static gboolean
infer_max_pool (TfgInference *inference, GError **error)
{
  const TfgWindowParams *params = inference->params;
  TfgArrayType *places = &inference->outputs[1];

  if (!infer_pool (inference, error))
    return FALSE;

  double n_places = count_taps (params) + (params->activation != TFG_ACTIVATION_NONE);

  *places = TFG_NO_ELEMENTS (n_places <= G_MAXUINT8 + 1 ? TFG_DTYPE_UINT8 : TFG_DTYPE_INT64);
  if (inference->recording)
    places->shape = inference->outputs[0].shape;
  set_cost (inference, &inference->outputs[0].shape);
  return TRUE;
}

static gboolean
infer_average_pool (TfgInference *inference, GError **error)
{
  tfg_affine_promote (inference, TRUE);
  if (!infer_pool (inference, error))
    return FALSE;
  set_cost (inference, &inference->outputs[0].shape);
  return TRUE;
}

static void
differentiate_pool (TfgGradient *gradient)
{
  TfgWindowParams params = *(const TfgWindowParams *) gradient->params;
  TfgValue *head = gradient->output_gradients[0];

  params.x_shape = gradient->input_types[0].shape;
  gradient->input_gradients[0] =
      gradient->op == &tfg_op_max_pool
          ? TFG_APPLY (gradient, &tfg_op_max_pool_backward, &params, head, gradient->outputs[1])
          : TFG_APPLY (gradient, &tfg_op_average_pool_backward, &params, head);
}

static gboolean
infer_pool_backward (TfgInference *inference, GError **error)
{
  const TfgWindowParams *params = inference->params;

  inference->outputs[0] = (TfgArrayType){ inference->inputs[0].dtype, params->x_shape };
  set_cost (inference, &inference->inputs[0].shape);
  return TRUE;
}

TFG_DEFINE_OP (max_pool,
               .description = N_ ("The largest element of each window over 1 to 3 spatial axes, or "
                                  "NaN if it holds one. The gradient goes to the first maximum."),
               .inputs = TFG_NAMES ("x"),
               .outputs = TFG_NAMES ("output", "places"),
               .n_hidden_outputs = 1,
               .params = TFG_PARAMS (POOL_PARAMS,
                                     TFG_DILATION_PARAM,
                                     TFG_ACTIVATION_PARAM (TfgWindowParams)),
               .params_size = sizeof (TfgWindowParams),
               .infer = infer_max_pool,
               .gradient = differentiate_pool,
               .saved_outputs = TFG_BIT (1));

TFG_DEFINE_OP (max_pool_backward,
               .description = N_ ("The gradient of max_pool."),
               .flags = TFG_OP_INTERNAL,
               .inputs = TFG_NAMES ("gradient", "places"),
               .params_size = sizeof (TfgWindowParams),
               .infer = infer_pool_backward);

TFG_DEFINE_OP (average_pool,
               .description = N_ ("The mean of each window over 1 to 3 spatial axes."),
               .inputs = TFG_NAMES ("x"),
               .params = TFG_PARAMS (POOL_PARAMS,
                                     TFG_PARAM (TfgWindowParams,
                                                count_padding,
                                                BOOL,
                                                "false",
                                                N_ ("Whether the padding counts, as zeros."))),
               .params_size = sizeof (TfgWindowParams),
               .infer = infer_average_pool,
               .gradient = differentiate_pool);

TFG_DEFINE_OP (average_pool_backward,
               .description = N_ ("The gradient of average_pool."),
               .flags = TFG_OP_INTERNAL,
               .inputs = TFG_NAMES ("gradient"),
               .params_size = sizeof (TfgWindowParams),
               .infer = infer_pool_backward);
