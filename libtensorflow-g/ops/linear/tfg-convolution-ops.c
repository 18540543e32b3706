#include "config.h"

#include "tfg-linear-rules-private.h"
#include "tfg-raw-task-private.h"

#define CONVOLUTION_PARAMS                                                                         \
  TFG_WINDOW_LIST (stride, "1", 1, N_ ("The step from one window to the next.")),                  \
      TFG_PADDING_PARAMS, TFG_DILATION_PARAM,                                                      \
      TFG_PARAM (TfgWindowParams, groups, INT, "1",                                                \
                 N_ ("The number of groups of channels that are convolved separately."),           \
                 .minimum = 1, .maximum = G_MAXINT32),                                             \
      TFG_LAYOUT_PARAM, TFG_ACTIVATION_PARAM (TfgWindowParams)

/* @windows is the array that has a pixel for each window. */
static void
set_cost (TfgInference *inference, const TfgShape *windows, const TfgShape *weight)
{
  double n_products = (double) tfg_shape_product (weight, 1, weight->ndim);

  for (int axis = 0; axis < windows->ndim; axis++)
    n_products *= (double) windows->dims[axis];
  tfg_affine_set_cost (inference, n_products, 4);
  if (n_products > TFG_TINY_CONVOLUTION)
    inference->cost = MAX (inference->cost, TFG_INLINE_COST + 1);
}

/* Checks the weight against x, and gives the output the shape of x with its own channels. */
static gboolean
infer_channels (TfgInference *inference, gboolean transposed, GError **error)
{
  TfgWindowParams *params = inference->params;
  const TfgShape *x = &inference->inputs[TFG_AFFINE_X].shape;
  const TfgShape *weight = &inference->inputs[TFG_AFFINE_WEIGHT].shape;
  int axis = tfg_layout_channel_axis (params->layout, x->ndim);
  gint64 grouped;

  if (weight->ndim != x->ndim)
    return tfg_fail (error, TFG_ERROR_SHAPE, _ ("the weight %s must have as many axes as x, %s"),
                     TFG_SHAPE_TEXT (weight), TFG_SHAPE_TEXT (x));

  params->kernel = tfg_window_get_extents (params->layout, weight);
  if (!tfg_window_normalize (params, x, error))
    return FALSE;

  if (weight->dims[0] % params->groups != 0)
    return tfg_fail (
        error, TFG_ERROR_SHAPE,
        g_dngettext (
            GETTEXT_PACKAGE, "the first axis of the weight %s does not divide into %lld group",
            "the first axis of the weight %s does not divide into %lld groups", params->groups),
        TFG_SHAPE_TEXT (weight), (long long) params->groups);
  if (__builtin_mul_overflow (weight->dims[axis], params->groups, &grouped))
    return tfg_fail (error, TFG_ERROR_SHAPE, _ ("%lld × %lld channels are too many"),
                     (long long) params->groups, (long long) weight->dims[axis]);

  gint64 n_inputs = transposed ? weight->dims[0] : grouped;
  gint64 n_outputs = transposed ? grouped : weight->dims[0];

  if (x->dims[axis] != n_inputs)
    return tfg_fail (
        error, TFG_ERROR_SHAPE,
        g_dngettext (
            GETTEXT_PACKAGE, "x %s has %lld channel, but the weight %s with groups=%lld takes %lld",
            "x %s has %lld channels, but the weight %s with groups=%lld takes %lld", x->dims[axis]),
        TFG_SHAPE_TEXT (x), (long long) x->dims[axis], TFG_SHAPE_TEXT (weight),
        (long long) params->groups, (long long) n_inputs);

  inference->outputs[0] = (TfgArrayType){ tfg_affine_promote (inference, TRUE), *x };
  inference->outputs[0].shape.dims[axis] = n_outputs;
  return tfg_affine_check_bias (inference, n_outputs, error);
}

static void
choose_saved (gconstpointer params, guint32 wanted, guint32 *inputs, guint32 *outputs)
{
  tfg_affine_choose_saved (((const TfgWindowParams *) params)->activation, wanted, inputs, outputs);
}

static gboolean
infer_convolution (TfgInference *inference, GError **error)
{
  TfgShape *output = &inference->outputs[0].shape;

  if (!infer_channels (inference, FALSE, error) ||
      !tfg_window_slide (inference->params, output, error))
    return FALSE;
  set_cost (inference, output, &inference->inputs[TFG_AFFINE_WEIGHT].shape);
  return TRUE;
}

static void
differentiate_convolution (TfgGradient *gradient)
{
  TfgWindowParams params = *(const TfgWindowParams *) gradient->params;
  const gboolean *wanted = gradient->wanted;
  TfgValue *head = gradient->output_gradients[0];
  TfgValue *results[3] = { NULL };

  params.x_shape = gradient->input_types[TFG_AFFINE_X].shape;
  params.wanted = 0;
  for (guint i = 0; i < gradient->n_inputs; i++)
    params.wanted |= wanted[i] ? TFG_BIT (i) : 0;

  TFG_APPLY_ALL (gradient, &tfg_op_convolution_backward, &params, results, head,
                 wanted[TFG_AFFINE_WEIGHT] ? gradient->inputs[TFG_AFFINE_X] : head,
                 wanted[TFG_AFFINE_X] ? gradient->inputs[TFG_AFFINE_WEIGHT] : head,
                 params.activation != TFG_ACTIVATION_NONE ? gradient->outputs[0] : head);

  for (guint i = 0; i < gradient->n_inputs; i++)
    if (wanted[i])
      gradient->input_gradients[i] = results[i];
}

TFG_DEFINE_OP (
    convolution,
    .description = N_ ("Slides filters over 1 to 3 spatial axes, without flipping them, and adds "
                       "the bias. The weight is (outputs, inputs / groups, kernel…) with channels "
                       "first and (outputs, kernel…, inputs / groups) with channels last. In a "
                       "graph, the parameters filters and kernel make the weight."),
    .inputs = TFG_NAMES ("x", "weight", "bias"),
    .n_optional_inputs = 1,
    .params = TFG_PARAMS (CONVOLUTION_PARAMS),
    .params_size = sizeof (TfgWindowParams),
    .infer = infer_convolution,
    .gradient = differentiate_convolution,
    .choose_saved = choose_saved);

static gboolean
infer_convolution_backward (TfgInference *inference, GError **error)
{
  const TfgWindowParams *params = inference->params;
  const TfgShape *head = &inference->inputs[TFG_BACKWARD_GRADIENT].shape;
  TfgDType dtype = tfg_affine_promote (inference, TRUE);
  int axis = tfg_layout_channel_axis (params->layout, head->ndim);
  TfgShape shapes[] = { params->x_shape, params->x_shape, { 1, { head->dims[axis] } } };
  TfgShape *weight = &shapes[TFG_AFFINE_WEIGHT];

  weight->dims[0] = head->dims[axis];
  weight->dims[axis] /= params->groups;
  for (int i = 0; i < params->kernel.ndim; i++)
    weight->dims[tfg_layout_spatial_axis (params->layout) + i] = params->kernel.dims[i];

  for (guint i = 0; i < G_N_ELEMENTS (shapes); i++)
    inference->outputs[i] =
        params->wanted & TFG_BIT (i) ? (TfgArrayType){ dtype, shapes[i] } : TFG_NO_ELEMENTS (dtype);
  set_cost (inference, head, weight);
  return TRUE;
}

TFG_DEFINE_OP (convolution_backward,
               .description = N_ ("The gradients of a convolution."),
               .flags = TFG_OP_INTERNAL,
               .inputs = TFG_NAMES ("gradient", "x", "weight", "output"),
               .outputs = TFG_NAMES ("x_gradient", "weight_gradient", "bias_gradient"),
               .params_size = sizeof (TfgWindowParams),
               .infer = infer_convolution_backward);

static gboolean
infer_deconvolution (TfgInference *inference, GError **error)
{
  if (!infer_channels (inference, TRUE, error) ||
      !tfg_window_spread (inference->params, &inference->outputs[0].shape, error))
    return FALSE;
  set_cost (inference, &inference->inputs[TFG_AFFINE_X].shape,
            &inference->inputs[TFG_AFFINE_WEIGHT].shape);
  return TRUE;
}

/* The gradient is that of the convolution which this transposes, with x and the head swapped. */
static void
differentiate_deconvolution (TfgGradient *gradient)
{
  TfgWindowParams params = *(const TfgWindowParams *) gradient->params;
  const TfgShape *shape = &gradient->output_types[0].shape;
  TfgValue *head = tfg_affine_undo_activation (
      gradient, params.activation, tfg_layout_channel_axis (params.layout, shape->ndim));

  params.activation = TFG_ACTIVATION_NONE;
  if (gradient->wanted[TFG_AFFINE_X])
    gradient->input_gradients[TFG_AFFINE_X] = TFG_APPLY (gradient, &tfg_op_convolution, &params,
                                                         head, gradient->inputs[TFG_AFFINE_WEIGHT]);

  if (gradient->wanted[TFG_AFFINE_WEIGHT])
    {
      TfgValue *x = gradient->inputs[TFG_AFFINE_X];
      TfgValue *results[3] = { NULL };

      params.x_shape = *shape;
      params.wanted = TFG_BIT (TFG_AFFINE_WEIGHT);
      TFG_APPLY_ALL (gradient, &tfg_op_convolution_backward, &params, results, x, head, x, x);
      gradient->input_gradients[TFG_AFFINE_WEIGHT] = results[TFG_AFFINE_WEIGHT];
    }
}

TFG_DEFINE_OP (
    deconvolution,
    .description = N_ ("The transpose of a convolution, plus the bias. It takes that convolution's "
                       "parameters and weight: (inputs, outputs / groups, kernel…) with channels "
                       "first and (inputs, kernel…, outputs / groups) with channels last. In a "
                       "graph, the parameters filters and kernel make the weight."),
    .inputs = TFG_NAMES ("x", "weight", "bias"),
    .n_optional_inputs = 1,
    .params =
        TFG_PARAMS (CONVOLUTION_PARAMS,
                    TFG_WINDOW_LIST (output_padding,
                                     "0",
                                     0,
                                     N_ ("Elements added at the far end of each spatial axis; "
                                         "fewer than the stride."))),
    .params_size = sizeof (TfgWindowParams),
    .infer = infer_deconvolution,
    .gradient = differentiate_deconvolution,
    .choose_saved = choose_saved);
