#include "config.h"

#include "tfg-fused-ops-private.h"
#include "tfg-linear-rules-private.h"

#define FINISH_PARAM(field, kind, fallback_, ...)                                                  \
  {                                                                                                \
    .name = #field, .type = TFG_PARAM_##kind, .offset = offsetof (TfgPackedParams, finish.field),  \
    .fallback = fallback_, .description = __VA_ARGS__                                              \
  }

#define FINISH_PARAMS                                                                              \
  FINISH_PARAM (function, CHOICE, "none", N_ ("The function applied to the result."),              \
                .choices = TFG_NAMES ("none", "clip", "leaky_relu", "gelu", "tanh_gelu",           \
                                      "sigmoid", "silu")),                                         \
      FINISH_PARAM (low, FLOAT, "0", N_ ("The lower bound.")),                                     \
      FINISH_PARAM (high, FLOAT, "inf", N_ ("The upper bound.")),                                  \
      FINISH_PARAM (alpha, FLOAT, "0.01", N_ ("The slope below zero."))

static void
require_float32 (TfgInference *inference)
{
  for (guint i = 0; i < inference->n_inputs; i++)
    inference->inputs[i].dtype = TFG_DTYPE_FLOAT32;
  inference->outputs[0].dtype = TFG_DTYPE_FLOAT32;
}

static TfgShape
get_packed_shape (gint64 n_outputs, gint64 depth)
{
  gint64 n_panels = (n_outputs + TFG_PACKED_WIDTH - 1) / TFG_PACKED_WIDTH;

  return (TfgShape){ 3, { n_panels, depth, TFG_PACKED_WIDTH } };
}

static gboolean
infer_pack_weight (TfgInference *inference, GError **error)
{
  const TfgPackParams *params = inference->params;
  const TfgShape *weight = &inference->inputs[0].shape;

  if (weight->ndim < 2 || tfg_shape_size (weight) == 0)
    return tfg_fail (error, TFG_ERROR_SHAPE, _ ("cannot pack a weight of shape %s"),
                     TFG_SHAPE_TEXT (weight));

  gint64 n_outputs = weight->dims[params->order == TFG_WEIGHT_OUTPUTS_LAST ? weight->ndim - 1 : 0];

  if (inference->n_inputs > 1 && tfg_shape_size (&inference->inputs[1].shape) != n_outputs)
    return tfg_fail (
        error, TFG_ERROR_SHAPE,
        g_dngettext (
            GETTEXT_PACKAGE, "the scale has shape %s, but needs one element for %lld output",
            "the scale has shape %s, but needs one element for each of %lld outputs", n_outputs),
        TFG_SHAPE_TEXT (&inference->inputs[1].shape), (long long) n_outputs);

  require_float32 (inference);
  inference->outputs[0].shape = get_packed_shape (n_outputs, tfg_shape_size (weight) / n_outputs);
  return TRUE;
}

TFG_DEFINE_OP (
    pack_weight,
    .description = N_ (
        "Rearranges a weight for packed_product and packed_convolution, and multiplies each "
        "output by its scale."),
    .flags = TFG_OP_INTERNAL,
    .inputs = TFG_NAMES ("weight", "scale"),
    .n_optional_inputs = 1,
    .params = TFG_PARAMS (
        TFG_PARAM (TfgPackParams,
                   order,
                   CHOICE,
                   "channels_first",
                   N_ ("The order of the weight’s axes."),
                   .choices = TFG_NAMES ("channels_first", "channels_last", "outputs_last"))),
    .params_size = sizeof (TfgPackParams),
    .infer = infer_pack_weight);

/* Sets the output's last extent, and checks all inputs but x. @depth is 0 if it overflowed. */
static gboolean
infer_operands (TfgInference *inference, gint64 depth, GError **error)
{
  const TfgArrayType *inputs = inference->inputs;
  const TfgShape *weight = &inputs[TFG_PACKED_WEIGHT].shape;
  TfgShape *output = &inference->outputs[0].shape;
  gint64 n_outputs = tfg_shape_size (&inputs[TFG_PACKED_BIAS].shape);
  TfgShape packed = get_packed_shape (n_outputs, depth);
  double n_products = (double) depth;

  if (depth == 0 || !tfg_shape_equal (weight, &packed))
    return tfg_fail (
        error, TFG_ERROR_SHAPE,
        g_dngettext (GETTEXT_PACKAGE, "the packed weight %s does not take x %s to %lld output",
                     "the packed weight %s does not take x %s to %lld outputs", n_outputs),
        TFG_SHAPE_TEXT (weight), TFG_SHAPE_TEXT (&inputs[TFG_PACKED_X].shape),
        (long long) n_outputs);

  output->dims[output->ndim - 1] = n_outputs;
  if (inference->n_inputs > TFG_PACKED_RESIDUAL &&
      !tfg_shape_equal (&inputs[TFG_PACKED_RESIDUAL].shape, output))
    return tfg_fail (error, TFG_ERROR_SHAPE, _ ("the residual has shape %s, but the result %s"),
                     TFG_SHAPE_TEXT (&inputs[TFG_PACKED_RESIDUAL].shape), TFG_SHAPE_TEXT (output));

  for (int axis = 0; axis < output->ndim; axis++)
    n_products *= (double) output->dims[axis];
  require_float32 (inference);
  tfg_affine_set_cost (inference, n_products, 0.25);
  return TRUE;
}

static gboolean
infer_packed_product (TfgInference *inference, GError **error)
{
  const TfgShape *x = &inference->inputs[TFG_PACKED_X].shape;

  inference->outputs[0].shape = *x;
  return infer_operands (inference, x->ndim > 0 ? x->dims[x->ndim - 1] : 0, error);
}

#define PACKED_RULES                                                                               \
  .flags = TFG_OP_INTERNAL, .inputs = TFG_NAMES ("x", "weight", "bias", "residual"),               \
  .n_optional_inputs = 1, .params_size = sizeof (TfgPackedParams)

TFG_DEFINE_OP (packed_product,
               .description = N_ ("Multiplies the last axis of x by a packed weight, adds the bias "
                                  "and the residual, and applies a function."),
               .params = TFG_PARAMS (FINISH_PARAMS),
               .infer = infer_packed_product,
               PACKED_RULES);

static gboolean
infer_packed_convolution (TfgInference *inference, GError **error)
{
  TfgWindowParams *window = &((TfgPackedParams *) inference->params)->window;
  const TfgShape *x = &inference->inputs[TFG_PACKED_X].shape;

  window->layout = TFG_LAYOUT_CHANNELS_LAST;
  inference->outputs[0].shape = *x;
  if (!tfg_window_normalize (window, x, error) ||
      !tfg_window_slide (window, &inference->outputs[0].shape, error))
    return FALSE;

  gint64 channels = x->dims[x->ndim - 1];
  gint64 depth = channels / window->groups;

  if (window->groups > 1 &&
      (window->groups != channels ||
       tfg_shape_size (&inference->inputs[TFG_PACKED_BIAS].shape) != channels))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("with groups=%lld, each group must have one input and one output"),
                     (long long) window->groups);

  for (int i = 0; i < window->kernel.ndim; i++)
    if (__builtin_mul_overflow (depth, window->kernel.dims[i], &depth))
      depth = 0;
  return infer_operands (inference, depth, error);
}

#define WINDOW_PARAMS                                                                              \
  TFG_WINDOW_LIST (kernel, "1", 1, N_ ("The size of a window.")),                                  \
      TFG_WINDOW_LIST (stride, "1", 1, N_ ("The step from one window to the next.")),              \
      TFG_PADDING_PARAMS, TFG_DILATION_PARAM

TFG_DEFINE_OP (
    packed_convolution,
    .description = N_ ("Convolves x, which has its channels last, with a packed weight, adds the "
                       "bias and the residual, and applies a function."),
    .params = TFG_PARAMS (WINDOW_PARAMS,
                          TFG_PARAM (TfgWindowParams,
                                     groups,
                                     INT,
                                     "1",
                                     N_ ("1, or the number of channels."),
                                     .minimum = 1,
                                     .maximum = G_MAXINT32),
                          FINISH_PARAMS),
    .infer = infer_packed_convolution,
    PACKED_RULES);

TfgWindowParams
tfg_bottleneck_get_inner_window (const TfgBottleneckParams *params, gint64 channels)
{
  return (TfgWindowParams){
    .kernel = { 2, { 3, 3 } },
    .stride = { 2, { params->inner_stride, params->inner_stride } },
    .padding = { 2, { params->inner_padding, params->inner_padding } },
    .padding_after = { 2, { params->inner_padding_after, params->inner_padding_after } },
    .dilation = { 2, { 1, 1 } },
    .layout = TFG_LAYOUT_CHANNELS_LAST,
    .groups = channels,
  };
}

/* Takes the output so far through the convolution whose weight is input @first. */
static gboolean
infer_layer (TfgInference *inference, guint first, TfgPackedParams *params, GError **error)
{
  TfgArrayType inputs[TFG_PACKED_RESIDUAL + 1] = { inference->outputs[0] };
  TfgInference layer = *inference;

  layer.params = params;
  layer.inputs = inputs;
  layer.n_inputs = 1 + (first == TFG_BOTTLENECK_LAST ? inference->n_inputs - first : 2);
  memcpy (inputs + 1, inference->inputs + first, (layer.n_inputs - 1) * sizeof *inputs);
  if (!infer_packed_convolution (&layer, error))
    return FALSE;

  inference->cost = MIN (inference->cost, G_MAXINT64 - layer.cost) + layer.cost;
  return TRUE;
}

static gboolean
infer_packed_bottleneck (TfgInference *inference, GError **error)
{
  TfgBottleneckParams *params = inference->params;
  const TfgShape *x = &inference->inputs[TFG_BOTTLENECK_X].shape;
  gint64 channels = tfg_shape_size (&inference->inputs[TFG_BOTTLENECK_FIRST + 1].shape);
  TfgPackedParams depthwise = { tfg_bottleneck_get_inner_window (params, channels) };
  TfgPackedParams last = { .window.groups = 1 };

  if (x->ndim != 4 || channels == 0 || channels % TFG_PACKED_WIDTH != 0)
    return tfg_fail (error, TFG_ERROR_SHAPE,
                     _ ("x must have two spatial axes, and the inner channels must be a multiple "
                        "of %d"),
                     TFG_PACKED_WIDTH);

  params->outer.window.groups = 1;
  inference->outputs[0].shape = *x;
  inference->cost = 0;
  require_float32 (inference);
  return infer_layer (inference, TFG_BOTTLENECK_FIRST, &params->outer, error) &&
         infer_layer (inference, TFG_BOTTLENECK_DEPTHWISE, &depthwise, error) &&
         infer_layer (inference, TFG_BOTTLENECK_LAST, &last, error);
}

#define INNER_PARAM(field, ...) TFG_PARAM (TfgBottleneckParams, inner_##field, __VA_ARGS__)

TFG_DEFINE_OP (packed_bottleneck,
               .description = N_ (
                   "A packed convolution, a 3 × 3 one with a group for each channel and a 1 × 1 "
                   "one, whose inner results never exist as a whole."),
               .flags = TFG_OP_INTERNAL,
               .inputs = TFG_NAMES ("x",
                                    "first_weight",
                                    "first_bias",
                                    "depthwise_weight",
                                    "depthwise_bias",
                                    "last_weight",
                                    "last_bias",
                                    "residual"),
               .n_optional_inputs = 1,
               .params = TFG_PARAMS (
                   WINDOW_PARAMS,
                   INNER_PARAM (stride,
                                INT,
                                "1",
                                N_ ("The step from one window to the next."),
                                .minimum = 1,
                                .maximum = 2),
                   INNER_PARAM (padding,
                                INT,
                                "1",
                                N_ ("The padding before each axis of the depthwise convolution."),
                                .minimum = 0,
                                .maximum = 1),
                   INNER_PARAM (padding_after,
                                INT,
                                "1",
                                N_ ("The padding after each axis of the depthwise convolution."),
                                .minimum = 0,
                                .maximum = 1),
                   INNER_PARAM (low, FLOAT, "0", N_ ("The lower bound.")),
                   INNER_PARAM (high, FLOAT, "inf", N_ ("The upper bound.")),
                   FINISH_PARAMS),
               .params_size = sizeof (TfgBottleneckParams),
               .infer = infer_packed_bottleneck);
