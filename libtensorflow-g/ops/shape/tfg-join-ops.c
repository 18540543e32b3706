#include "config.h"

#include "tfg-promotion-private.h"
#include "tfg-reduction-ops-private.h"

/* Operators that join arrays, cut them up or repeat them. */

#define MAX_SECTIONS 65536

static gboolean
fail_too_long (int axis, GError **error)
{
  return tfg_fail (error, TFG_ERROR_OUT_OF_MEMORY,
                   _ ("axis %d of the result is too long for any memory"), axis);
}

static void
promote_inputs (TfgInference *inference)
{
  tfg_inference_cast (inference, inference->n_inputs,
                      tfg_inference_promote (inference, inference->n_inputs));
}

static gboolean
infer_concatenate (TfgInference *inference, GError **error)
{
  gint64 *axis = &((TfgAxisParams *) inference->params)->axis;
  const TfgShape *first = &inference->inputs[0].shape;
  TfgArrayType *output = &inference->outputs[0];

  if (!tfg_axis_normalize (axis, first->ndim, error))
    return FALSE;

  promote_inputs (inference);
  *output = inference->inputs[0];
  for (guint i = 1; i < inference->n_inputs; i++)
    {
      const TfgShape *shape = &inference->inputs[i].shape;
      TfgShape rest = *shape;
      gint64 *total = &output->shape.dims[*axis];

      rest.dims[*axis] = first->dims[*axis];
      if (!tfg_shape_equal (&rest, first))
        return tfg_fail (error, TFG_ERROR_SHAPE, _ ("cannot join %s and %s along axis %d"),
                         TFG_SHAPE_TEXT (first), TFG_SHAPE_TEXT (shape), (int) *axis);
      if (__builtin_add_overflow (*total, shape->dims[*axis], total))
        return fail_too_long ((int) *axis, error);
    }
  return TRUE;
}

static TfgValue *
slice_output_gradient (TfgGradient *gradient, gint64 axis, gint64 begin, gint64 end)
{
  TfgSliceParams part = tfg_slice_along (axis, begin, end);

  return TFG_APPLY (gradient, &tfg_op_slice, &part, gradient->output_gradients[0]);
}

static void
concatenate_gradient (TfgGradient *gradient)
{
  gint64 axis = ((const TfgAxisParams *) gradient->params)->axis;
  gint64 end = 0;

  for (guint i = 0; i < gradient->n_inputs; i++)
    {
      gint64 begin = end;

      end += gradient->input_types[i].shape.dims[axis];
      if (gradient->wanted[i])
        gradient->input_gradients[i] = slice_output_gradient (gradient, axis, begin, end);
    }
}

TFG_DEFINE_OP (concatenate,
               .description = N_ ("Joins arrays along an axis that they have."),
               .flags = TFG_OP_VARIADIC,
               .inputs = TFG_NAMES ("arrays"),
               .params = TFG_PARAMS (
                   TFG_PARAM (TfgAxisParams, axis, INT, "0", N_ ("The axis to join along."))),
               .params_size = sizeof (TfgAxisParams),
               .infer = infer_concatenate,
               .gradient = concatenate_gradient);

static gboolean
infer_stack (TfgInference *inference, GError **error)
{
  gint64 *axis = &((TfgAxisParams *) inference->params)->axis;
  const TfgShape *first = &inference->inputs[0].shape;
  TfgShape count = TFG_INTS (inference->n_inputs);

  if (!tfg_axis_normalize (axis, first->ndim + 1, error))
    return FALSE;
  for (guint i = 1; i < inference->n_inputs; i++)
    if (!tfg_shape_equal (first, &inference->inputs[i].shape))
      return tfg_fail (error, TFG_ERROR_SHAPE,
                       _ ("cannot stack %s and %s: the shapes must be equal"),
                       TFG_SHAPE_TEXT (first), TFG_SHAPE_TEXT (&inference->inputs[i].shape));

  promote_inputs (inference);
  inference->outputs[0] = inference->inputs[0];
  return tfg_shape_splice (&inference->outputs[0].shape, (int) *axis, (int) *axis, &count, error);
}

static void
stack_gradient (TfgGradient *gradient)
{
  gint64 axis = ((const TfgAxisParams *) gradient->params)->axis;

  for (guint i = 0; i < gradient->n_inputs; i++)
    if (gradient->wanted[i])
      gradient->input_gradients[i] =
          tfg_gradient_reshape (gradient, slice_output_gradient (gradient, axis, i, i + 1),
                                gradient->input_types[i].shape);
}

TFG_DEFINE_OP (
    stack,
    .description = N_ ("Joins arrays of one shape along a new axis."),
    .flags = TFG_OP_VARIADIC,
    .inputs = TFG_NAMES ("arrays"),
    .params = TFG_PARAMS (
        TFG_PARAM (TfgAxisParams, axis, INT, "0", N_ ("Where the new axis is in the result."))),
    .params_size = sizeof (TfgAxisParams),
    .infer = infer_stack,
    .gradient = stack_gradient);

static guint
count_parts (gconstpointer data)
{
  const TfgSplitParams *params = data;

  if (params->sections != TFG_INT_NONE)
    return (guint) params->sections;
  return (guint) MAX (params->positions.ndim, 0) + 1;
}

static gboolean
split_evenly (TfgInference *inference, gint64 length, GError **error)
{
  const TfgSplitParams *params = inference->params;

  if (length % params->sections != 0)
    return tfg_fail (
        error, TFG_ERROR_SHAPE,
        g_dngettext (GETTEXT_PACKAGE, "cannot split axis %d of %s into %lld equal part",
                     "cannot split axis %d of %s into %lld equal parts", params->sections),
        (int) params->axis, TFG_SHAPE_TEXT (&inference->inputs[0].shape),
        (long long) params->sections);

  for (guint i = 0; i < inference->n_outputs; i++)
    inference->outputs[i].shape.dims[params->axis] = length / params->sections;
  return TRUE;
}

static gboolean
split_at_positions (TfgInference *inference, gint64 length, GError **error)
{
  const TfgSplitParams *params = inference->params;
  gint64 begin = 0;

  for (int i = 0; i <= params->positions.ndim; i++)
    {
      gint64 end = i < params->positions.ndim ? params->positions.dims[i] : length;

      end = CLAMP (end < 0 ? end + length : end, 0, length);
      if (end < begin)
        return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("the positions %s are not in order"),
                         TFG_SHAPE_TEXT (&params->positions));
      inference->outputs[i].shape.dims[params->axis] = end - begin;
      begin = end;
    }
  return TRUE;
}

static gboolean
infer_split (TfgInference *inference, GError **error)
{
  TfgSplitParams *params = inference->params;
  const TfgArrayType *input = &inference->inputs[0];
  gboolean even = params->sections != TFG_INT_NONE;

  if (even == (params->positions.ndim >= 0))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("give either “sections” or “positions”"));
  if (!tfg_axis_normalize (&params->axis, input->shape.ndim, error))
    return FALSE;

  for (guint i = 0; i < inference->n_outputs; i++)
    inference->outputs[i] = *input;
  return (even ? split_evenly : split_at_positions) (inference, input->shape.dims[params->axis],
                                                     error);
}

static void
split_gradient (TfgGradient *gradient)
{
  gint64 axis = ((const TfgSplitParams *) gradient->params)->axis;

  gradient->input_gradients[0] =
      gradient->apply (gradient, &tfg_op_concatenate, TFG_ALONG (axis), gradient->output_gradients,
                       gradient->n_outputs, NULL);
}

static const TfgParam split_params[] = {
  TFG_PARAM (TfgSplitParams,
             sections,
             INT,
             "none",
             N_ ("The number of equal parts."),
             .minimum = 1,
             .maximum = MAX_SECTIONS),
  TFG_PARAM (TfgSplitParams,
             positions,
             INTS,
             "none",
             N_ ("Where to cut instead, in rising order.")),
  TFG_PARAM (TfgSplitParams, axis, INT, "0", N_ ("The axis to cut.")),
  { NULL },
};

TFG_DEFINE_OP (split,
               .description = N_ ("Cuts an array into equal parts, or at given positions."),
               .inputs = TFG_NAMES ("x"),
               .count_outputs = count_parts,
               .params = split_params,
               .params_size = sizeof (TfgSplitParams),
               .infer = infer_split,
               .gradient = split_gradient);

static gboolean
infer_tile (TfgInference *inference, GError **error)
{
  TfgShape *reps = &((TfgTileParams *) inference->params)->reps;
  const TfgArrayType *input = &inference->inputs[0];
  int ndim = MAX (reps->ndim, input->shape.ndim);
  TfgShape shape = tfg_shape_with_ndim (&input->shape, ndim);

  *reps = tfg_shape_with_ndim (reps, ndim);
  for (int i = 0; i < ndim; i++)
    if (__builtin_mul_overflow (shape.dims[i], reps->dims[i], &shape.dims[i]))
      return fail_too_long (i, error);

  inference->outputs[0] = (TfgArrayType){ input->dtype, shape };
  return TRUE;
}

static TfgValue *
sum_copies (TfgGradient *gradient, TfgValue *value, gint64 outer, gint64 copies, gint64 inner)
{
  return TFG_APPLY (gradient, &tfg_op_sum, TFG_OVER_AXES (1),
                    tfg_gradient_reshape (gradient, value, TFG_INTS (outer, copies, inner)));
}

/* One axis at a time, since splitting them all at once could need too many. */
static void
tile_gradient (TfgGradient *gradient)
{
  const TfgShape *reps = &((const TfgTileParams *) gradient->params)->reps;
  const TfgShape *output = &gradient->output_types[0].shape;
  TfgShape input = tfg_shape_with_ndim (&gradient->input_types[0].shape, reps->ndim);
  TfgValue *value = gradient->output_gradients[0];

  if (tfg_shape_size (output) == 0)
    return;

  for (int i = 0; i < reps->ndim; i++)
    if (reps->dims[i] != 1)
      value = sum_copies (gradient, value, tfg_shape_product (&input, 0, i), reps->dims[i],
                          input.dims[i] * tfg_shape_product (output, i + 1, output->ndim));
  gradient->input_gradients[0] =
      tfg_gradient_reshape (gradient, value, gradient->input_types[0].shape);
}

TFG_DEFINE_OP (
    tile,
    .description = N_ ("Lays copies of a whole array side by side."),
    .inputs = TFG_NAMES ("x"),
    .params = TFG_PARAMS (TFG_PARAM (TfgTileParams,
                                     reps,
                                     INTS,
                                     NULL,
                                     N_ ("The number of copies along each of the last axes."),
                                     .maximum = (double) G_MAXINT64)),
    .params_size = sizeof (TfgTileParams),
    .infer = infer_tile,
    .gradient = tile_gradient);

static gboolean
infer_repeat (TfgInference *inference, GError **error)
{
  const TfgRepeatParams *params = inference->params;
  TfgShape *shape = &inference->outputs[0].shape;
  int axis;

  inference->outputs[0] = inference->inputs[0];
  if (!tfg_axis_resolve (params->axis, shape, &axis, error))
    return FALSE;
  if (__builtin_mul_overflow (shape->dims[axis], params->repeats, &shape->dims[axis]))
    return fail_too_long (axis, error);
  return TRUE;
}

static void
repeat_gradient (TfgGradient *gradient)
{
  const TfgRepeatParams *params = gradient->params;
  const TfgShape *input = &gradient->input_types[0].shape;
  TfgAxisExtents extents = tfg_shape_around_axis (input, params->axis);

  if (tfg_shape_size (&gradient->output_types[0].shape) == 0)
    return;

  TfgValue *sums = sum_copies (gradient, gradient->output_gradients[0],
                               extents.outer * extents.length, params->repeats, extents.inner);
  gradient->input_gradients[0] = tfg_gradient_reshape (gradient, sums, *input);
}

static const TfgParam repeat_params[] = {
  TFG_PARAM (TfgRepeatParams,
             repeats,
             INT,
             NULL,
             N_ ("The number of copies of each element."),
             .maximum = (double) G_MAXINT64),
  TFG_PARAM (TfgRepeatParams,
             axis,
             INT,
             "none",
             N_ ("The axis; by default the array is flattened.")),
  { NULL },
};

TFG_DEFINE_OP (repeat,
               .description = N_ ("Repeats each element along an axis."),
               .inputs = TFG_NAMES ("x"),
               .params = repeat_params,
               .params_size = sizeof (TfgRepeatParams),
               .infer = infer_repeat,
               .gradient = repeat_gradient);
