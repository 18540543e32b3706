#include "config.h"

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

static TfgValue *
mark_maxima (TfgOnnxCall *call, TfgValue *x, int axis)
{
  const TfgShape *shape = tfg_onnx_shape_of (call, x);
  TfgValue *first = tfg_onnx_apply (call, "argmax", TFG_VALUES (x), "axis=%d;keepdims=1", axis);

  return tfg_onnx_cast (
      call,
      TFG_ONNX (call, "equal", first, tfg_onnx_count (call, shape->dims[axis], axis, shape->ndim)),
      call->dtype);
}

/* Before opset 13 these take the axes from "axis" on as one. */
static void
lower_softmax (TfgOnnxCall *call)
{
  int ndim = call->shape->ndim;
  gboolean merges = call->use->opset < 13;
  int axis = tfg_onnx_get_axis (call, "axis", merges ? 1 : -1, ndim);
  TfgShape shape = *call->shape;

  if (merges && call->error == NULL)
    {
      shape.ndim = axis + 1;
      shape.dims[axis] = tfg_shape_product (call->shape, axis, ndim);
    }

  TfgValue *x = tfg_onnx_reshape (call, call->inputs[0], shape);
  TfgValue *y = call->op->counterpart != NULL
                    ? tfg_onnx_apply (call, call->op->counterpart, TFG_VALUES (x), "axis=%d", axis)
                    : mark_maxima (call, x, axis);

  call->outputs[0] = tfg_onnx_reshape (call, y, *call->shape);
}

/* Normalizations. */

static double
get_epsilon (TfgOnnxCall *call)
{
  return tfg_onnx_get_float (call, "epsilon", 1e-5);
}

static TfgShape
list_axes (int begin, int end)
{
  TfgShape axes = { 0 };

  for (int axis = begin; axis < end; axis++)
    axes.dims[axes.ndim++] = axis;
  return axes;
}

static TfgValue *
invert_deviation (TfgOnnxCall *call, TfgValue *variance)
{
  return TFG_ONNX (call, "rsqrt", tfg_onnx_with (call, "add", variance, get_epsilon (call)));
}

static TfgValue *
scale_channels (TfgOnnxCall *call, TfgValue *x)
{
  int ndim = tfg_onnx_shape_of (call, x)->ndim;

  x = TFG_ONNX (call, "multiply", x, tfg_onnx_align (call, call->inputs[1], 1, ndim));
  return TFG_ONNX (call, "add", x, tfg_onnx_align (call, call->inputs[2], 1, ndim));
}

static void
normalize_batch (TfgOnnxCall *call)
{
  double momentum = tfg_onnx_get_float (call, "momentum", 0.9);
  TfgShape axes = list_axes (1, call->shape->ndim);
  TfgValue *x = call->inputs[0];

  axes.dims[0] = 0;

  TfgValue *statistics[] = { tfg_onnx_reduce (call, "mean", x, axes, TRUE),
                             tfg_onnx_reduce (call, "var", x, axes, TRUE) };

  x = TFG_ONNX (call, "multiply", TFG_ONNX (call, "subtract", x, statistics[0]),
                invert_deviation (call, statistics[1]));
  call->outputs[0] = tfg_onnx_cast (call, scale_channels (call, x), call->dtype);
  for (guint i = 0; i < G_N_ELEMENTS (statistics); i++)
    call->outputs[i + 1] = TFG_ONNX (
        call, "add", tfg_onnx_with (call, "multiply", call->inputs[i + 3], momentum),
        tfg_onnx_with (call, "multiply", tfg_onnx_align (call, statistics[i], 0, 1), 1 - momentum));
}

static void
lower_batch_normalization (TfgOnnxCall *call)
{
  if (!tfg_onnx_get_int (call, "spatial", 1))
    tfg_onnx_fail (call, TFG_ERROR_NOT_SUPPORTED, _ ("“%s=%s” is not supported"), "spatial", "0");

  if (tfg_onnx_get_int (call, "training_mode", 0))
    normalize_batch (call);
  else
    call->outputs[0] = tfg_onnx_cast (
        call,
        tfg_onnx_apply (call, "batch_norm", (TfgValues){ call->inputs, call->n_inputs },
                        "epsilon=%s", TFG_FLOAT_TEXT (get_epsilon (call))),
        call->dtype);
}

/* Over the axes from @axis on. @gamma and @beta may be NULL. */
static TfgValue *
normalize (TfgOnnxCall *call, TfgValue *x, int axis, TfgValue *gamma, TfgValue *beta)
{
  const TfgShape *shape = tfg_onnx_shape_of (call, x);
  TfgShape trailing = tfg_shape_with_ndim (shape, MAX (shape->ndim - axis, 0));

  return tfg_onnx_apply (
      call, "layer_norm",
      TFG_VALUES (x, gamma != NULL ? gamma : tfg_onnx_fill (call, trailing, 1, call->dtype),
                  beta != NULL ? beta : tfg_onnx_fill (call, trailing, 0, call->dtype)),
      "axis=%d;epsilon=%s", axis, TFG_FLOAT_TEXT (get_epsilon (call)));
}

/* (samples, groups, the rest) */
static TfgValue *
normalize_groups (TfgOnnxCall *call, gint64 n_groups)
{
  if (!tfg_onnx_check_rank (call, call->inputs[0], 2, TFG_MAX_NDIM))
    return NULL;

  gint64 size = tfg_shape_product (call->shape, 1, call->shape->ndim) / MAX (n_groups, 1);
  TfgValue *groups =
      tfg_onnx_reshape (call, call->inputs[0], TFG_INTS (call->shape->dims[0], n_groups, size));

  return normalize (call, groups, 2, NULL, NULL);
}

static void
lower_instance_normalization (TfgOnnxCall *call)
{
  call->outputs[0] = scale_channels (
      call, tfg_onnx_reshape (call, normalize_groups (call, call->shape->dims[1]), *call->shape));
}

/* Before opset 21 the scale and the bias are those of groups. */
static void
lower_group_normalization (TfgOnnxCall *call)
{
  TfgValue *groups = normalize_groups (call, tfg_onnx_get_count (call, "num_groups", TFG_INT_NONE));

  call->outputs[0] = call->use->opset < 21
                         ? tfg_onnx_reshape (call, scale_channels (call, groups), *call->shape)
                         : scale_channels (call, tfg_onnx_reshape (call, groups, *call->shape));
}

static void
lower_layer_normalization (TfgOnnxCall *call)
{
  int ndim = call->shape->ndim;
  int axis = tfg_onnx_get_axis (call, "axis", -1, ndim);
  TfgShape trailing = tfg_shape_with_ndim (call->shape, ndim - axis);
  TfgValue *x = call->inputs[0];
  TfgValue *gamma = call->inputs[1];
  TfgValue *beta = tfg_onnx_input (call, 2);

  if (tfg_shape_equal (tfg_onnx_shape_of (call, gamma), &trailing) &&
      (beta == NULL || tfg_shape_equal (tfg_onnx_shape_of (call, beta), &trailing)))
    call->outputs[0] = normalize (call, x, axis, gamma, beta);
  else
    {
      TfgValue *y = TFG_ONNX (call, "multiply", normalize (call, x, axis, NULL, NULL), gamma);

      call->outputs[0] = beta != NULL ? TFG_ONNX (call, "add", y, beta) : y;
    }

  if (call->n_outputs > 1)
    {
      x = tfg_onnx_cast (call, x, tfg_onnx_get_dtype (call, "stash_type", TFG_DTYPE_FLOAT32));
      call->outputs[1] = tfg_onnx_reduce (call, "mean", x, list_axes (axis, ndim), TRUE);
      call->outputs[2] =
          invert_deviation (call, tfg_onnx_reduce (call, "var", x, list_axes (axis, ndim), TRUE));
    }
}

static void
lower_rms_normalization (TfgOnnxCall *call)
{
  int ndim = call->shape->ndim;
  TfgShape axes = list_axes (tfg_onnx_get_axis (call, "axis", -1, ndim), ndim);
  TfgValue *x = call->inputs[0];
  TfgValue *mean = tfg_onnx_reduce (call, "mean", TFG_ONNX (call, "square", x), axes, TRUE);

  call->outputs[0] =
      TFG_ONNX (call, "multiply", TFG_ONNX (call, "multiply", x, invert_deviation (call, mean)),
                call->inputs[1]);
}

static void
lower_mean_variance_normalization (TfgOnnxCall *call)
{
  TfgShape axes = tfg_onnx_get_list (call, "axes", TFG_ONNX_ANY);
  TfgValue *x = call->inputs[0];

  if (axes.ndim < 0)
    axes = TFG_INTS (0, 2, 3);
  else if (axes.ndim == 0)
    axes = list_axes (0, call->shape->ndim);
  call->outputs[0] = TFG_ONNX (
      call, "divide", TFG_ONNX (call, "subtract", x, tfg_onnx_reduce (call, "mean", x, axes, TRUE)),
      tfg_onnx_with (call, "add", tfg_onnx_reduce (call, "std", x, axes, TRUE),
                     tfg_onnx_get_float (call, "epsilon", 1e-9)));
}

static void
lower_lp_normalization (TfgOnnxCall *call)
{
  TfgValue *x = call->inputs[0];
  TfgValue *norm = tfg_onnx_apply (call, "norm", TFG_VALUES (x), "axis=%d;ord=%lld;keepdims=1",
                                   tfg_onnx_get_axis (call, "axis", -1, call->shape->ndim),
                                   (long long) tfg_onnx_get_int (call, "p", 2));

  call->outputs[0] = TFG_ONNX (call, "divide", x, tfg_onnx_keep (call, norm, norm, 1));
}

static void
lower_lrn (TfgOnnxCall *call)
{
  gint64 size = tfg_onnx_get_count (call, "size", TFG_INT_NONE);

  if (!tfg_onnx_check_rank (call, call->inputs[0], 2, TFG_MAX_NDIM))
    return;

  /* The channels as the rows of a picture. */
  TfgShape picture = TFG_INTS (call->shape->dims[0], 1, call->shape->dims[1],
                               tfg_shape_product (call->shape, 2, call->shape->ndim));
  TfgValue *squares = tfg_onnx_reshape (call, TFG_ONNX (call, "square", call->inputs[0]), picture);
  TfgValue *energy =
      tfg_onnx_apply (call, "average_pool", TFG_VALUES (squares),
                      "kernel=%lld,1;stride=1;padding=%lld,0;padding_after=%lld,0;count_padding=1",
                      (long long) size, (long long) (size - 1) / 2, (long long) size / 2);

  energy = tfg_onnx_with (call, "multiply", tfg_onnx_reshape (call, energy, *call->shape),
                          tfg_onnx_get_float (call, "alpha", 1e-4));
  energy = tfg_onnx_with (call, "add", energy, tfg_onnx_get_float (call, "bias", 1));
  call->outputs[0] =
      TFG_ONNX (call, "divide", call->inputs[0],
                tfg_onnx_with (call, "power", energy, tfg_onnx_get_float (call, "beta", 0.75)));
}

/* Losses. */

static TfgValue *
measure_loss (TfgOnnxCall *call, TfgValue *logarithms)
{
  enum
  {
    MEAN,
    SUM,
    NONE,
  };
  int reduction = tfg_onnx_get_choice (call, "reduction", TFG_NAMES ("mean", "sum", "none"));
  TfgValue *labels = call->inputs[1];
  TfgValue *counts = tfg_onnx_fill (call, *tfg_onnx_shape_of (call, labels), 1, TFG_DTYPE_BOOL);

  if (tfg_onnx_get_text (call, "ignore_index", NULL) != NULL)
    counts = tfg_onnx_apply (call, "not_equal", TFG_VALUES (labels), "scalar=%lld",
                             (long long) tfg_onnx_get_int (call, "ignore_index", 0));
  labels = tfg_onnx_keep (call, counts, labels, 0);

  TfgValue *column = tfg_onnx_apply (call, "expand_dims", TFG_VALUES (labels), "axis=1");
  TfgValue *chosen = tfg_onnx_pick (
      call, tfg_onnx_apply (call, "take_along_axis", TFG_VALUES (logarithms, column), "axis=1"), 1,
      0);
  TfgValue *weights =
      call->n_inputs > 2
          ? tfg_onnx_keep (call, counts, tfg_onnx_take (call, call->inputs[2], labels, 0), 0)
          : tfg_onnx_cast (call, counts, call->dtype);
  TfgValue *losses =
      TFG_ONNX (call, "multiply", weights,
                tfg_onnx_keep (call, counts, TFG_ONNX (call, "negative", chosen), 0));

  if (reduction == NONE)
    return losses;
  losses = TFG_ONNX (call, "sum", losses);
  return reduction == SUM ? losses
                          : TFG_ONNX (call, "divide", losses, TFG_ONNX (call, "sum", weights));
}

static void
lower_negative_log_likelihood_loss (TfgOnnxCall *call)
{
  call->outputs[0] = measure_loss (call, call->inputs[0]);
}

static void
lower_softmax_cross_entropy_loss (TfgOnnxCall *call)
{
  call->outputs[1] = tfg_onnx_apply (call, "log_softmax", TFG_VALUES (call->inputs[0]), "axis=1");
  call->outputs[0] = measure_loss (call, call->outputs[1]);
}

const TfgOnnxOp tfg_onnx_neural_ops[] = {
  { "Hardmax", lower_softmax, 1, 1, "axis" },
  { "LogSoftmax", lower_softmax, 1, 1, "axis", "log_softmax" },
  { "Softmax", lower_softmax, 1, 1, "axis", "softmax" },

  { "BatchNormalization", lower_batch_normalization, 5, 5, "epsilon momentum spatial training_mode",
    .max_outputs = 3, .since = 7, .statistics = TFG_BIT (3) | TFG_BIT (4) },
  { "GroupNormalization", lower_group_normalization, 3, 3, "epsilon num_groups stash_type",
    .widens = TRUE },
  { "InstanceNormalization", lower_instance_normalization, 3, 3, "epsilon", .widens = TRUE },
  { "LayerNormalization", lower_layer_normalization, 2, 3, "axis epsilon stash_type",
    .max_outputs = 3 },
  { "LpNormalization", lower_lp_normalization, 1, 1, "axis p", .widens = TRUE },
  { "LRN", lower_lrn, 1, 1, "alpha beta bias size", .widens = TRUE },
  { "MeanVarianceNormalization", lower_mean_variance_normalization, 1, 1, "axes epsilon",
    .widens = TRUE },
  { "RMSNormalization", lower_rms_normalization, 2, 2, "axis epsilon stash_type", .widens = TRUE },

  { "NegativeLogLikelihoodLoss", lower_negative_log_likelihood_loss, 2, 3, "ignore_index reduction",
    .widens = TRUE },
  { "SoftmaxCrossEntropyLoss", lower_softmax_cross_entropy_loss, 2, 3, "ignore_index reduction",
    .max_outputs = 2, .widens = TRUE },
  { NULL },
};
