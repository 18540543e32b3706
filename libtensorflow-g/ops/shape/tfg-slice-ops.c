#include "config.h"

#include "tfg-reduction-ops-private.h"

TfgSliceParams
tfg_slice_along (gint64 axis, gint64 begin, gint64 end)
{
  return (TfgSliceParams){ TFG_INTS (begin), TFG_INTS (end), TFG_INTS_NONE, TFG_INTS (axis) };
}

static gint64
count_steps (gint64 begin, gint64 end, gint64 step)
{
  gint64 distance = step > 0 ? end - begin : begin - (end == TFG_INT_NONE ? -1 : end);

  return distance > 0 ? (distance - 1) / ABS (step) + 1 : 0;
}

static gint64
clamp_bound (gint64 bound, gint64 fallback, gint64 extent, gint64 lowest)
{
  if (bound == TFG_INT_NONE)
    return fallback;
  return CLAMP (bound < 0 ? bound + extent : bound, lowest, extent + lowest);
}

/* A step that is never taken becomes 1, so that no product of a step and a stride can overflow. */
static void
normalize_axis (gint64 *begin, gint64 *end, gint64 *step, gint64 extent)
{
  gboolean forward = *step > 0;

  *begin = clamp_bound (*begin, forward ? 0 : extent - 1, extent, forward ? 0 : -1);
  *end = clamp_bound (*end, forward ? extent : -1, extent, forward ? 0 : -1);

  gint64 count = count_steps (*begin, *end, *step);
  if (count <= 1)
    {
      *begin = count == 1 ? *begin : 0;
      *end = *begin + count;
      *step = 1;
    }
  else if (*end < 0)
    *end = TFG_INT_NONE;
}

static gint64
get_item (const TfgShape *list, int position, gint64 fallback)
{
  return position < list->ndim && list->dims[position] != TFG_INT_NONE ? list->dims[position]
                                                                       : fallback;
}

gboolean
tfg_slice_normalize (TfgSliceParams *params, const TfgShape *shape, GError **error)
{
  TfgSliceParams given = *params;
  int n_items = MAX (given.begin.ndim, MAX (given.end.ndim, given.step.ndim));
  int items[TFG_MAX_NDIM];
  guint mask;

  if (!tfg_axes_normalize (&given.axes, shape->ndim, &mask, error))
    return FALSE;
  if (n_items > given.axes.ndim)
    return tfg_fail (error, TFG_ERROR_INDEX, _ ("too many indices: %d for the axes %s"), n_items,
                     TFG_SHAPE_TEXT (&given.axes));

  for (int i = 0; i < given.axes.ndim; i++)
    items[given.axes.dims[i]] = i;

  params->begin.ndim = params->end.ndim = params->step.ndim = shape->ndim;
  params->axes = TFG_INTS_NONE;
  for (int i = 0; i < shape->ndim; i++)
    {
      int item = mask & TFG_BIT (i) ? items[i] : TFG_MAX_NDIM;

      params->begin.dims[i] = get_item (&given.begin, item, TFG_INT_NONE);
      params->end.dims[i] = get_item (&given.end, item, TFG_INT_NONE);
      params->step.dims[i] = get_item (&given.step, item, 1);
      if (params->step.dims[i] == 0)
        return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("the step along axis %d is zero"),
                         i);
      normalize_axis (&params->begin.dims[i], &params->end.dims[i], &params->step.dims[i],
                      shape->dims[i]);
    }
  return TRUE;
}

TfgShape
tfg_slice_get_shape (const TfgSliceParams *params)
{
  TfgShape shape = { .ndim = params->begin.ndim };

  for (int i = 0; i < shape.ndim; i++)
    shape.dims[i] = count_steps (params->begin.dims[i], params->end.dims[i], params->step.dims[i]);
  return shape;
}

gboolean
tfg_slice_is_contiguous (const TfgSliceParams *params, const TfgShape *shape, gint64 *offset)
{
  TfgShape part = tfg_slice_get_shape (params);
  gint64 stride = 1;
  gint64 run = 1;

  *offset = 0;
  if (tfg_shape_size (&part) == 0)
    return TRUE;

  for (int i = shape->ndim - 1; i >= 0; i--)
    {
      if (part.dims[i] > 1 && (params->step.dims[i] != 1 || run != stride))
        return FALSE;
      *offset += params->begin.dims[i] * stride;
      run *= part.dims[i];
      stride *= shape->dims[i];
    }
  return TRUE;
}

static const TfgParam slice_params[] = {
  TFG_PARAM (TfgSliceParams,
             begin,
             INTS,
             "none",
             N_ ("The first position on each axis; negative ones count from the end."),
             .sparse = TRUE),
  TFG_PARAM (TfgSliceParams,
             end,
             INTS,
             "none",
             N_ ("The position to stop before, on each axis."),
             .sparse = TRUE),
  TFG_PARAM (TfgSliceParams,
             step,
             INTS,
             "none",
             N_ ("The step on each axis; a negative one goes backwards."),
             .sparse = TRUE),
  TFG_PARAM (TfgSliceParams,
             axes,
             INTS,
             "none",
             N_ ("The axes that the other lists describe; by default the leading ones.")),
  { NULL },
};

static gboolean
infer_slice (TfgInference *inference, GError **error)
{
  TfgSliceParams *params = inference->params;
  const TfgArrayType *input = &inference->inputs[0];
  gint64 offset;

  if (!tfg_slice_normalize (params, &input->shape, error))
    return FALSE;

  inference->outputs[0] = (TfgArrayType){ input->dtype, tfg_slice_get_shape (params) };
  inference->cost = 4 * tfg_shape_size (&inference->outputs[0].shape) + 1;
  inference->is_view = tfg_slice_is_contiguous (params, &input->shape, &offset);
  if (inference->is_view)
    inference->view_offset = offset;
  return TRUE;
}

static void
slice_gradient (TfgGradient *gradient)
{
  const TfgArrayType *input = &gradient->input_types[0];

  gradient->input_gradients[0] = TFG_APPLY (
      gradient, &tfg_op_slice_assign, gradient->params,
      tfg_gradient_full (gradient, input->shape, input->dtype, 0), gradient->output_gradients[0]);
}

TFG_DEFINE_OP (
    slice,
    .description = N_ (
        "Evenly spaced elements of each axis; a view if they are contiguous. Bounds are clamped."),
    .inputs = TFG_NAMES ("x"),
    .params = slice_params,
    .params_size = sizeof (TfgSliceParams),
    .infer = infer_slice,
    .gradient = slice_gradient);

static gboolean
infer_slice_assign (TfgInference *inference, GError **error)
{
  if (!tfg_slice_normalize (inference->params, &inference->inputs[0].shape, error))
    return FALSE;

  TfgShape part = tfg_slice_get_shape (inference->params);
  inference->inputs[1].dtype = inference->inputs[0].dtype;
  inference->outputs[0] = inference->inputs[0];
  return tfg_shape_check_fits (&inference->inputs[1].shape, &part, error);
}

static void
slice_assign_gradient (TfgGradient *gradient)
{
  TfgValue *head = gradient->output_gradients[0];

  if (gradient->wanted[1])
    gradient->input_gradients[1] =
        TFG_APPLY (gradient, &tfg_op_sum_to, TFG_TO_SHAPE (gradient->input_types[1].shape),
                   TFG_APPLY (gradient, &tfg_op_slice, gradient->params, head));
  if (gradient->wanted[0])
    gradient->input_gradients[0] = TFG_APPLY (
        gradient, &tfg_op_slice_assign, gradient->params, head,
        tfg_gradient_full (gradient, (TfgShape){ 0 }, gradient->input_types[0].dtype, 0));
}

TFG_DEFINE_OP (
    slice_assign,
    .description = N_ ("An array with one slice replaced by values, which are cast and broadcast."),
    .inputs = TFG_NAMES ("x", "values"),
    .params = slice_params,
    .params_size = sizeof (TfgSliceParams),
    .infer = infer_slice_assign,
    .in_place_inputs = TFG_BIT (0),
    .gradient = slice_assign_gradient);

static gboolean
infer_flip (TfgInference *inference, GError **error)
{
  guint mask;

  inference->outputs[0] = inference->inputs[0];
  return tfg_axes_normalize (&((TfgAxisListParams *) inference->params)->axis,
                             inference->inputs[0].shape.ndim, &mask, error);
}

static void
flip_gradient (TfgGradient *gradient)
{
  gradient->input_gradients[0] =
      TFG_APPLY (gradient, &tfg_op_flip, gradient->params, gradient->output_gradients[0]);
}

TFG_DEFINE_OP (flip,
               .description = N_ ("Reverses the order of the elements along axes."),
               .inputs = TFG_NAMES ("x"),
               .params = TFG_PARAMS (TFG_PARAM (TfgAxisListParams,
                                                axis,
                                                INTS,
                                                "none",
                                                N_ ("The axes to reverse; by default all."))),
               .params_size = sizeof (TfgAxisListParams),
               .infer = infer_flip,
               .gradient = flip_gradient);

/* Leaves one width for each axis. */
static gboolean
normalize_widths (TfgShape *widths, int ndim, GError **error)
{
  if (widths->ndim != 1 && widths->ndim != ndim)
    return tfg_fail (
        error, TFG_ERROR_INVALID_ARGUMENT,
        _ ("the widths %s do not suit an array of rank %d: give one, or one for each axis"),
        TFG_SHAPE_TEXT (widths), ndim);

  for (int i = widths->ndim; i < ndim; i++)
    widths->dims[i] = widths->dims[0];
  widths->ndim = ndim;
  return TRUE;
}

static gboolean
infer_pad (TfgInference *inference, GError **error)
{
  TfgPadParams *params = inference->params;
  const TfgArrayType *input = &inference->inputs[0];

  if (!normalize_widths (&params->before, input->shape.ndim, error) ||
      !normalize_widths (&params->after, input->shape.ndim, error) ||
      !tfg_scalar_check_range (params->value, input->dtype, error))
    return FALSE;

  inference->outputs[0] = *input;
  for (int i = 0; i < input->shape.ndim; i++)
    {
      gint64 added = params->before.dims[i] + params->after.dims[i];

      if (added > 0 && params->mode != TFG_PAD_CONSTANT &&
          !tfg_axis_check_not_empty (&input->shape, i, error))
        return FALSE;
      inference->outputs[0].shape.dims[i] += added;
    }
  return TRUE;
}

/* Pads the axis's own positions, to learn where each element of the output came from. */
static TfgValue *
find_padding_sources (TfgGradient *gradient, int axis)
{
  const TfgPadParams *params = gradient->params;
  TfgShape line = TFG_INTS (gradient->input_types[0].shape.dims[axis]);
  TfgValue *from_end = TFG_APPLY (gradient, &tfg_op_cumsum, &(TfgCumsumParams){ .reverse = TRUE },
                                  tfg_gradient_full (gradient, line, TFG_DTYPE_INT64, -1));
  TfgPadParams along = *params;

  along.before = TFG_INTS (params->before.dims[axis]);
  along.after = TFG_INTS (params->after.dims[axis]);
  return TFG_APPLY (gradient, &tfg_op_pad, &along, from_end);
}

static void
pad_gradient (TfgGradient *gradient)
{
  const TfgPadParams *params = gradient->params;
  const TfgShape *input = &gradient->input_types[0].shape;
  TfgSliceParams interior = { params->before, params->before, TFG_INTS_NONE, TFG_INTS_NONE };
  TfgScatterAddParams folded = { .shape = gradient->output_types[0].shape };
  TfgValue *value = gradient->output_gradients[0];

  for (int i = 0; i < input->ndim; i++)
    {
      interior.end.dims[i] += input->dims[i];
      if (params->mode == TFG_PAD_CONSTANT || folded.shape.dims[i] == input->dims[i])
        continue;
      folded.axis = i;
      folded.shape.dims[i] = input->dims[i];
      value = TFG_APPLY (gradient, &tfg_op_gather_backward, &folded, value,
                         find_padding_sources (gradient, i));
    }

  gradient->input_gradients[0] = params->mode == TFG_PAD_CONSTANT
                                     ? TFG_APPLY (gradient, &tfg_op_slice, &interior, value)
                                     : value;
}

/* Keeps the sum of two widths and an extent within 64 bits. */
#define MAX_WIDTH 1e18

static const TfgParam pad_params[] = {
  TFG_PARAM (TfgPadParams,
             before,
             INTS,
             "0",
             N_ ("The width before each axis, or one for all."),
             .maximum = MAX_WIDTH),
  TFG_PARAM (TfgPadParams,
             after,
             INTS,
             "0",
             N_ ("The width after each axis, or one for all."),
             .maximum = MAX_WIDTH),
  TFG_PARAM (TfgPadParams,
             mode,
             CHOICE,
             "constant",
             N_ ("Fill with a constant, repeat the edge, or reflect about it."),
             .choices = TFG_NAMES ("constant", "edge", "reflect")),
  TFG_PARAM (TfgPadParams, value, SCALAR, "0", N_ ("The constant.")),
  { NULL },
};

TFG_DEFINE_OP (pad,
               .description = N_ ("Adds elements before and after each axis."),
               .inputs = TFG_NAMES ("x"),
               .params = pad_params,
               .params_size = sizeof (TfgPadParams),
               .infer = infer_pad,
               .gradient = pad_gradient);
