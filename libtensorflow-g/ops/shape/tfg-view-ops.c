#include "config.h"

#include "tfg-shape-ops-private.h"

/* Operators that give the same elements another shape, and are views whenever none moves. */

typedef struct
{
  gint64 start_axis;
  gint64 end_axis;
} FlattenParams;

static gboolean
give_view (TfgInference *inference, const TfgShape *shape)
{
  inference->outputs[0] = (TfgArrayType){ inference->inputs[0].dtype, *shape };
  inference->is_view = TRUE;
  return TRUE;
}

static void
restore_shape (TfgGradient *gradient)
{
  gradient->input_gradients[0] = tfg_gradient_reshape (gradient, gradient->output_gradients[0],
                                                       gradient->input_types[0].shape);
}

static gboolean
infer_reshape (TfgInference *inference, GError **error)
{
  const TfgShape *wanted = &((TfgShapeParams *) inference->params)->shape;
  gint64 size = tfg_shape_size (&inference->inputs[0].shape);
  TfgShape shape = *wanted;
  gint64 *unknown = NULL;
  gint64 known = 1;
  gboolean overflow = FALSE;

  for (int i = 0; i < shape.ndim; i++)
    if (shape.dims[i] == -1 && unknown == NULL)
      unknown = &shape.dims[i];
    else if (shape.dims[i] < 0)
      return tfg_fail (error, TFG_ERROR_SHAPE,
                       _ ("the shape %s may have one extent of -1, and no other negative one"),
                       TFG_SHAPE_TEXT (wanted));
    else
      overflow |= __builtin_mul_overflow (known, shape.dims[i], &known);

  if (overflow || (unknown != NULL ? known == 0 || size % known != 0 : known != size))
    return tfg_fail (error, TFG_ERROR_SHAPE, _ ("cannot reshape %s, of size %lld, to %s"),
                     TFG_SHAPE_TEXT (&inference->inputs[0].shape), (long long) size,
                     TFG_SHAPE_TEXT (wanted));
  if (unknown != NULL)
    *unknown = size / known;
  return give_view (inference, &shape);
}

TFG_DEFINE_OP (reshape,
               .description = N_ ("A view of the same elements in another shape."),
               .inputs = TFG_NAMES ("x"),
               .params = TFG_PARAMS (
                   TFG_PARAM (TfgShapeParams,
                              shape,
                              INTS,
                              NULL,
                              N_ ("The new shape. One extent may be -1, and is then worked out."))),
               .params_size = sizeof (TfgShapeParams),
               .infer = infer_reshape,
               .gradient = restore_shape);

static gboolean
infer_squeeze (TfgInference *inference, GError **error)
{
  const TfgShape *input = &inference->inputs[0].shape;
  TfgShape axes = ((TfgAxisListParams *) inference->params)->axis;
  gboolean named = axes.ndim >= 0;
  TfgShape shape = { 0 };
  guint mask;

  if (!tfg_axes_normalize (&axes, input->ndim, &mask, error))
    return FALSE;

  for (int i = 0; i < input->ndim; i++)
    {
      gboolean chosen = (mask & TFG_BIT (i)) != 0;

      if (named && chosen && input->dims[i] != 1)
        return tfg_fail (error, TFG_ERROR_SHAPE,
                         _ ("cannot remove axis %d of %s: its extent is not 1"), i,
                         TFG_SHAPE_TEXT (input));
      if (!chosen || input->dims[i] != 1)
        shape.dims[shape.ndim++] = input->dims[i];
    }
  return give_view (inference, &shape);
}

TFG_DEFINE_OP (
    squeeze,
    .description = N_ ("A view without axes of extent 1."),
    .inputs = TFG_NAMES ("x"),
    .params = TFG_PARAMS (TFG_PARAM (TfgAxisListParams,
                                     axis,
                                     INTS,
                                     "none",
                                     N_ ("The axes to remove; by default all of extent 1."))),
    .params_size = sizeof (TfgAxisListParams),
    .infer = infer_squeeze,
    .gradient = restore_shape);

static gboolean
infer_expand_dims (TfgInference *inference, GError **error)
{
  const TfgShape *input = &inference->inputs[0].shape;
  TfgShape *axes = &((TfgAxisListParams *) inference->params)->axis;
  TfgShape shape = *input;
  guint mask;

  if (!tfg_shape_splice (&shape, 0, 0, axes, error) ||
      !tfg_axes_normalize (axes, shape.ndim, &mask, error))
    return FALSE;

  for (int i = 0, next = 0; i < shape.ndim; i++)
    shape.dims[i] = mask & TFG_BIT (i) ? 1 : input->dims[next++];
  return give_view (inference, &shape);
}

TFG_DEFINE_OP (expand_dims,
               .description = N_ ("A view with new axes of extent 1."),
               .inputs = TFG_NAMES ("x"),
               .params = TFG_PARAMS (TFG_PARAM (TfgAxisListParams,
                                                axis,
                                                INTS,
                                                NULL,
                                                N_ ("Where the new axes are in the result."))),
               .params_size = sizeof (TfgAxisListParams),
               .infer = infer_expand_dims,
               .gradient = restore_shape);

static gboolean
infer_flatten (TfgInference *inference, GError **error)
{
  FlattenParams *params = inference->params;
  const TfgShape *input = &inference->inputs[0].shape;
  TfgShape shape = tfg_shape_with_ndim (input, MAX (input->ndim, 1));

  if (!tfg_axis_normalize (&params->start_axis, shape.ndim, error) ||
      !tfg_axis_normalize (&params->end_axis, shape.ndim, error))
    return FALSE;

  int first = (int) params->start_axis;
  int last = (int) params->end_axis;
  if (first > last)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("the first axis, %d, comes after the last, %d"), first, last);

  TfgShape merged = TFG_INTS (tfg_shape_product (&shape, first, last + 1));
  return tfg_shape_splice (&shape, first, last + 1, &merged, error) &&
         give_view (inference, &shape);
}

TFG_DEFINE_OP (flatten,
               .description = N_ ("A view in which a run of axes, by default all, is merged."),
               .inputs = TFG_NAMES ("x"),
               .params = TFG_PARAMS (
                   TFG_PARAM (FlattenParams, start_axis, INT, "0", N_ ("The first axis to merge.")),
                   TFG_PARAM (FlattenParams, end_axis, INT, "-1", N_ ("The last axis to merge."))),
               .params_size = sizeof (FlattenParams),
               .infer = infer_flatten,
               .gradient = restore_shape);

static gboolean
infer_broadcast_to (TfgInference *inference, GError **error)
{
  const TfgShape *input = &inference->inputs[0].shape;
  const TfgShape *shape = &((TfgShapeParams *) inference->params)->shape;

  inference->outputs[0] = (TfgArrayType){ inference->inputs[0].dtype, *shape };
  if (!tfg_array_type_check (&inference->outputs[0], error))
    return FALSE;
  if (input->ndim > shape->ndim)
    return tfg_fail (error, TFG_ERROR_SHAPE, _ ("cannot broadcast %s to %s, which has fewer axes"),
                     TFG_SHAPE_TEXT (input), TFG_SHAPE_TEXT (shape));

  inference->is_view = tfg_shape_size (input) == tfg_shape_size (shape);
  return tfg_shape_check_fits (input, shape, error);
}

static void
broadcast_to_gradient (TfgGradient *gradient)
{
  gradient->input_gradients[0] =
      TFG_APPLY (gradient, &tfg_op_sum_to, TFG_TO_SHAPE (gradient->input_types[0].shape),
                 gradient->output_gradients[0]);
}

TFG_DEFINE_OP (
    broadcast_to,
    .description = N_ ("Repeats an array along its axes of extent 1 and along new leading axes."),
    .inputs = TFG_NAMES ("x"),
    .params =
        TFG_PARAMS (TFG_PARAM (TfgShapeParams, shape, INTS, NULL, N_ ("The shape of the result."))),
    .params_size = sizeof (TfgShapeParams),
    .infer = infer_broadcast_to,
    .gradient = broadcast_to_gradient);

static gboolean
infer_transpose (TfgInference *inference, GError **error)
{
  const TfgShape *input = &inference->inputs[0].shape;
  TfgShape *axes = &((TfgAxesParams *) inference->params)->axes;
  TfgArrayType *output = &inference->outputs[0];
  gint64 previous = -1;
  guint mask;

  if (axes->ndim < 0)
    for (axes->ndim = 0; axes->ndim < input->ndim; axes->ndim++)
      axes->dims[axes->ndim] = input->ndim - 1 - axes->ndim;
  if (axes->ndim != input->ndim)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("the axes %s are not an order for an array of rank %d"),
                     TFG_SHAPE_TEXT (axes), input->ndim);
  if (!tfg_axes_normalize (axes, input->ndim, &mask, error))
    return FALSE;

  *output = inference->inputs[0];
  inference->is_view = TRUE;
  for (int i = 0; i < input->ndim; i++)
    {
      output->shape.dims[i] = input->dims[axes->dims[i]];
      if (output->shape.dims[i] == 1)
        continue;
      inference->is_view &= axes->dims[i] > previous;
      previous = axes->dims[i];
    }
  return TRUE;
}

TfgAxesParams
tfg_axes_invert (const TfgAxesParams *order)
{
  TfgAxesParams inverse = { { .ndim = order->axes.ndim } };

  for (int i = 0; i < order->axes.ndim; i++)
    inverse.axes.dims[order->axes.dims[i]] = i;
  return inverse;
}

static void
transpose_gradient (TfgGradient *gradient)
{
  TfgAxesParams inverse = tfg_axes_invert (gradient->params);

  gradient->input_gradients[0] =
      TFG_APPLY (gradient, &tfg_op_transpose, &inverse, gradient->output_gradients[0]);
}

TFG_DEFINE_OP (
    transpose,
    .description = N_ ("Puts the axes in another order."),
    .inputs = TFG_NAMES ("x"),
    .params = TFG_PARAMS (TFG_PARAM (
        TfgAxesParams,
        axes,
        INTS,
        "none",
        N_ ("The input's axis for each axis of the result; by default the reverse order."))),
    .params_size = sizeof (TfgAxesParams),
    .infer = infer_transpose,
    .gradient = transpose_gradient);
