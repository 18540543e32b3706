#include "config.h"

#include <math.h>

#include "tfg-reduction-ops-private.h"

TfgShape
tfg_shape_collapse (const TfgShape *shape, const TfgShape *axes)
{
  TfgShape result = *shape;

  for (int i = 0; i < axes->ndim; i++)
    result.dims[axes->dims[i]] = 1;
  return result;
}

TfgDType
tfg_dtype_of_sum (TfgDType dtype)
{
  if (tfg_dtype_is_float (dtype))
    return dtype;
  return tfg_dtype_kind (dtype) == TFG_KIND_UNSIGNED ? TFG_DTYPE_UINT64 : TFG_DTYPE_INT64;
}

static gboolean
infer_reduction (TfgInference *inference, TfgDType dtype, GError **error)
{
  TfgReduceParams *params = inference->params;
  const TfgShape *input = &inference->inputs[0].shape;
  TfgShape shape = { 0 };
  guint mask;

  if (!tfg_axes_normalize (&params->axis, input->ndim, &mask, error))
    return FALSE;

  for (int i = 0; i < input->ndim; i++)
    if (!(mask & TFG_BIT (i)))
      shape.dims[shape.ndim++] = input->dims[i];
    else if (params->keepdims)
      shape.dims[shape.ndim++] = 1;

  inference->outputs[0] = (TfgArrayType){ dtype, shape };
  return TRUE;
}

static gboolean
infer_total (TfgInference *inference, GError **error)
{
  return infer_reduction (inference, tfg_dtype_of_sum (inference->inputs[0].dtype), error);
}

static gboolean
infer_mean (TfgInference *inference, GError **error)
{
  if (!tfg_dtype_is_float (inference->inputs[0].dtype))
    inference->inputs[0].dtype = TFG_DTYPE_FLOAT64;
  return infer_reduction (inference, inference->inputs[0].dtype, error);
}

static gboolean
infer_norm (TfgInference *inference, GError **error)
{
  double ord = ((TfgReduceParams *) inference->params)->ord;

  if (ord != 1 && ord != 2 && ord != INFINITY)
    return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED, _ ("“ord” must be 1, 2 or inf, not %g"), ord);
  return infer_mean (inference, error);
}

static gboolean
infer_truth (TfgInference *inference, GError **error)
{
  inference->inputs[0].dtype = TFG_DTYPE_BOOL;
  return infer_reduction (inference, TFG_DTYPE_BOOL, error);
}

static gboolean
infer_extreme (TfgInference *inference, GError **error)
{
  const TfgShape *axes = &((TfgReduceParams *) inference->params)->axis;
  const TfgShape *input = &inference->inputs[0].shape;

  if (!infer_reduction (inference, inference->inputs[0].dtype, error))
    return FALSE;

  for (int i = 0; i < axes->ndim; i++)
    if (!tfg_axis_check_not_empty (input, axes->dims[i], error))
      return FALSE;
  return TRUE;
}

gboolean
tfg_axis_check_not_empty (const TfgShape *shape, gint64 axis, GError **error)
{
  if (shape->dims[axis] == 0)
    return tfg_fail (error, TFG_ERROR_SHAPE, _ ("axis %d of %s has no elements to choose from"),
                     (int) axis, TFG_SHAPE_TEXT (shape));
  return TRUE;
}

#define AXIS_PARAMS                                                                                \
  TFG_PARAM (TfgReduceParams, axis, INTS, "none", N_ ("The axes to reduce; by default all.")),     \
      TFG_PARAM (TfgReduceParams, keepdims, BOOL, "false",                                         \
                 N_ ("Whether reduced axes stay, with extent 1."))

static const TfgParam axis_params[] = { AXIS_PARAMS, { NULL } };

static const TfgParam spread_params[] = {
  AXIS_PARAMS,
  TFG_PARAM (TfgReduceParams,
             ddof,
             FLOAT,
             "0",
             N_ ("What is taken off the count before dividing by it."),
             .maximum = G_MAXDOUBLE),
  { NULL },
};

static const TfgParam norm_params[] = {
  AXIS_PARAMS,
  TFG_PARAM (TfgReduceParams, ord, FLOAT, "2", N_ ("The order of the norm: 1, 2 or inf.")),
  { NULL },
};

#define DEFINE_REDUCTION(name, params_, ...)                                                       \
  TFG_DEFINE_OP (name, .inputs = TFG_NAMES ("x"), .params = params_,                               \
                 .params_size = sizeof (TfgReduceParams), __VA_ARGS__)

DEFINE_REDUCTION (sum,
                  axis_params,
                  .description = N_ ("The sum. Integers and bools are added in 64 bits."),
                  .infer = infer_total,
                  .gradient = tfg_sum_gradient);

DEFINE_REDUCTION (prod,
                  axis_params,
                  .description = N_ ("The product. Integers and bools are multiplied in 64 bits."),
                  .infer = infer_total,
                  .gradient = tfg_prod_gradient,
                  .saved_inputs = TFG_BIT (0));

DEFINE_REDUCTION (mean,
                  axis_params,
                  .description = N_ ("The arithmetic mean; float64 for integers and bools."),
                  .infer = infer_mean,
                  .gradient = tfg_mean_gradient);

DEFINE_REDUCTION (var,
                  spread_params,
                  .description = N_ ("The variance; float64 for integers and bools."),
                  .infer = infer_mean,
                  .element_cost = 2,
                  .gradient = tfg_var_gradient,
                  .saved_inputs = TFG_BIT (0));

DEFINE_REDUCTION (std,
                  spread_params,
                  .description = N_ ("The standard deviation; float64 for integers and bools."),
                  .infer = infer_mean,
                  .element_cost = 2,
                  .gradient = tfg_std_gradient,
                  .saved_inputs = TFG_BIT (0),
                  .saved_outputs = TFG_BIT (0));

DEFINE_REDUCTION (norm,
                  norm_params,
                  .description = N_ ("The vector norm of the elements along the given axes."),
                  .infer = infer_norm,
                  .gradient = tfg_norm_gradient,
                  .saved_inputs = TFG_BIT (0),
                  .saved_outputs = TFG_BIT (0));

DEFINE_REDUCTION (
    max,
    axis_params,
    .description = N_ ("The largest element, or NaN if there is one. Ties share the gradient."),
    .infer = infer_extreme,
    .gradient = tfg_extreme_gradient,
    .saved_inputs = TFG_BIT (0),
    .saved_outputs = TFG_BIT (0));

DEFINE_REDUCTION (
    min,
    axis_params,
    .description = N_ ("The smallest element, or NaN if there is one. Ties share the gradient."),
    .infer = infer_extreme,
    .gradient = tfg_extreme_gradient,
    .saved_inputs = TFG_BIT (0),
    .saved_outputs = TFG_BIT (0));

DEFINE_REDUCTION (any,
                  axis_params,
                  .description = N_ ("Whether any element is other than zero."),
                  .flags = TFG_OP_CONSTANT,
                  .infer = infer_truth);

DEFINE_REDUCTION (all,
                  axis_params,
                  .description = N_ ("Whether every element is other than zero."),
                  .flags = TFG_OP_CONSTANT,
                  .infer = infer_truth);

static gboolean
infer_sum_to (TfgInference *inference, GError **error)
{
  const TfgArrayType *input = &inference->inputs[0];
  const TfgShape *shape = &((TfgShapeParams *) inference->params)->shape;

  if (!tfg_shape_check_fits (shape, &input->shape, error))
    return FALSE;

  inference->outputs[0] = (TfgArrayType){ tfg_dtype_of_sum (input->dtype), *shape };
  inference->is_view = inference->outputs[0].dtype == input->dtype &&
                       tfg_shape_size (shape) == tfg_shape_size (&input->shape);
  return TRUE;
}

static void
sum_to_gradient (TfgGradient *gradient)
{
  const TfgShape *input = &gradient->input_types[0].shape;
  TfgShape aligned = tfg_shape_with_ndim (&gradient->output_types[0].shape, input->ndim);

  gradient->input_gradients[0] =
      TFG_APPLY (gradient, &tfg_op_broadcast_to, TFG_TO_SHAPE (*input),
                 tfg_gradient_reshape (gradient, gradient->output_gradients[0], aligned));
}

TFG_DEFINE_OP (
    sum_to,
    .description = N_ ("Sums over the axes along which a shape broadcasts to the input's."),
    .inputs = TFG_NAMES ("x"),
    .params =
        TFG_PARAMS (TFG_PARAM (TfgShapeParams, shape, INTS, NULL, N_ ("The shape of the result."))),
    .params_size = sizeof (TfgShapeParams),
    .infer = infer_sum_to,
    .gradient = sum_to_gradient);

static gboolean
infer_cumsum (TfgInference *inference, GError **error)
{
  TfgArrayType *output = &inference->outputs[0];

  inference->inputs[0].dtype = tfg_dtype_of_sum (inference->inputs[0].dtype);
  *output = inference->inputs[0];
  return tfg_axis_resolve (((TfgCumsumParams *) inference->params)->axis, &output->shape, NULL,
                           error);
}

static void
cumsum_gradient (TfgGradient *gradient)
{
  TfgCumsumParams params = *(const TfgCumsumParams *) gradient->params;

  params.reverse = !params.reverse;
  gradient->input_gradients[0] = tfg_gradient_reshape (
      gradient, TFG_APPLY (gradient, &tfg_op_cumsum, &params, gradient->output_gradients[0]),
      gradient->input_types[0].shape);
}

TFG_DEFINE_OP (
    cumsum,
    .description = N_ ("Running sums along an axis. Integers and bools are added in 64 bits."),
    .inputs = TFG_NAMES ("x"),
    .params = TFG_PARAMS (TFG_PARAM (TfgCumsumParams,
                                     axis,
                                     INT,
                                     "none",
                                     N_ ("The axis; by default the array is flattened.")),
                          TFG_PARAM (TfgCumsumParams,
                                     reverse,
                                     BOOL,
                                     "false",
                                     N_ ("Whether the sums run from the end."))),
    .params_size = sizeof (TfgCumsumParams),
    .infer = infer_cumsum,
    .element_cost = 4,
    .in_place_inputs = TFG_BIT (0),
    .gradient = cumsum_gradient);
