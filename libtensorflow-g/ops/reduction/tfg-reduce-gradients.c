#include "config.h"

#include "tfg-elementwise-ops-private.h"
#include "tfg-reduction-ops-private.h"

static const TfgReduceParams *
get_params (TfgGradient *gradient)
{
  return gradient->params;
}

/* How many elements went into each result. */
static double
count_reduced (TfgGradient *gradient)
{
  const TfgShape *axes = &get_params (gradient)->axis;
  double count = 1;

  for (int i = 0; i < axes->ndim; i++)
    count *= (double) gradient->input_types[0].shape.dims[axes->dims[i]];
  return count;
}

/* Makes a value of the output's shape broadcast against the input. */
static TfgValue *
align (TfgGradient *gradient, TfgValue *value)
{
  const TfgReduceParams *params = get_params (gradient);

  if (params->keepdims)
    return value;
  return tfg_gradient_reshape (gradient, value,
                               tfg_shape_collapse (&gradient->input_types[0].shape, &params->axis));
}

/* Reduces over the forward call's axes, and keeps them. */
static TfgValue *
reduce (TfgGradient *gradient, const TfgOp *op, TfgValue *value)
{
  TfgReduceParams params = { .axis = get_params (gradient)->axis, .keepdims = TRUE };

  return TFG_APPLY (gradient, op, &params, value);
}

static TfgValue *
combine (TfgGradient *gradient, const TfgOp *op, TfgValue *a, TfgValue *b)
{
  return TFG_APPLY (gradient, op, TFG_TWO_ARRAYS, a, b);
}

static TfgValue *
is_zero (TfgGradient *gradient, TfgValue *value)
{
  return TFG_APPLY (gradient, &tfg_op_equal, TFG_WITH_FLOAT (0), value);
}

static TfgValue *
ones_for_zeros (TfgGradient *gradient, TfgValue *value)
{
  return combine (gradient, &tfg_op_add, value, is_zero (gradient, value));
}

static void
spread (TfgGradient *gradient, TfgValue *value)
{
  gradient->input_gradients[0] =
      TFG_APPLY (gradient, &tfg_op_broadcast_to, TFG_TO_SHAPE (gradient->input_types[0].shape),
                 align (gradient, value));
}

/* @factor has the output's shape. */
static void
spread_times (TfgGradient *gradient, TfgValue *factor, TfgValue *derivative)
{
  gradient->input_gradients[0] =
      combine (gradient, &tfg_op_multiply, derivative, align (gradient, factor));
}

/* Works in float32 at least, since a count may not fit a 16-bit float. */
static TfgValue *
divide_by_count (TfgGradient *gradient, TfgValue *value, double count)
{
  if (tfg_dtype_is_half (gradient->input_types[0].dtype))
    value = TFG_APPLY (gradient, &tfg_op_copy, &(TfgCopyParams){ TFG_DTYPE_FLOAT32 }, value);
  return TFG_APPLY (gradient, &tfg_op_divide, TFG_WITH_FLOAT (MAX (count, 0)), value);
}

void
tfg_sum_gradient (TfgGradient *gradient)
{
  spread (gradient, gradient->output_gradients[0]);
}

void
tfg_mean_gradient (TfgGradient *gradient)
{
  spread (gradient,
          divide_by_count (gradient, gradient->output_gradients[0], count_reduced (gradient)));
}

/* The product of the other elements: that of the other nonzero ones, unless one of them is zero. */
void
tfg_prod_gradient (TfgGradient *gradient)
{
  TfgValue *zero = is_zero (gradient, gradient->inputs[0]);
  TfgValue *nonzero = combine (gradient, &tfg_op_add, gradient->inputs[0], zero);
  TfgValue *others =
      combine (gradient, &tfg_op_divide, reduce (gradient, &tfg_op_prod, nonzero), nonzero);
  TfgValue *no_other_zero =
      combine (gradient, &tfg_op_equal, reduce (gradient, &tfg_op_sum, zero), zero);

  spread_times (gradient, gradient->output_gradients[0],
                combine (gradient, &tfg_op_multiply, others, no_other_zero));
}

/* The output's gradient, shared evenly among the elements of @candidates that equal the output. */
static TfgValue *
share_among_ties (TfgGradient *gradient, TfgValue *candidates)
{
  TfgCopyParams to_float = { tfg_dtype_promote (gradient->input_types[0].dtype,
                                                TFG_DTYPE_FLOAT32) };
  TfgValue *tied =
      combine (gradient, &tfg_op_equal, candidates, align (gradient, gradient->outputs[0]));
  TfgValue *weights = TFG_APPLY (gradient, &tfg_op_copy, &to_float, tied);
  TfgValue *share =
      combine (gradient, &tfg_op_divide, align (gradient, gradient->output_gradients[0]),
               reduce (gradient, &tfg_op_sum, weights));

  return combine (gradient, &tfg_op_multiply, weights, share);
}

void
tfg_extreme_gradient (TfgGradient *gradient)
{
  gradient->input_gradients[0] = share_among_ties (gradient, gradient->inputs[0]);
}

static void
spread_over_deviations (TfgGradient *gradient, TfgValue *factor, double weight)
{
  TfgValue *x = gradient->inputs[0];
  double freedom = count_reduced (gradient) - get_params (gradient)->ddof;

  spread_times (gradient, divide_by_count (gradient, factor, freedom / weight),
                combine (gradient, &tfg_op_subtract, x, reduce (gradient, &tfg_op_mean, x)));
}

void
tfg_var_gradient (TfgGradient *gradient)
{
  spread_over_deviations (gradient, gradient->output_gradients[0], 2);
}

/* For a square root. Where it is 0, so is all that this multiplies: the subgradient 0, not NaN. */
static TfgValue *
divide_by_output (TfgGradient *gradient)
{
  return combine (gradient, &tfg_op_divide, gradient->output_gradients[0],
                  ones_for_zeros (gradient, gradient->outputs[0]));
}

void
tfg_std_gradient (TfgGradient *gradient)
{
  spread_over_deviations (gradient, divide_by_output (gradient), 1);
}

void
tfg_norm_gradient (TfgGradient *gradient)
{
  TfgValue *x = gradient->inputs[0];
  double ord = get_params (gradient)->ord;

  if (ord == 2)
    {
      spread_times (gradient, divide_by_output (gradient), x);
      return;
    }

  TfgValue *sign = TFG_APPLY (gradient, &tfg_op_sign, NULL, x);
  if (ord == 1)
    spread_times (gradient, gradient->output_gradients[0], sign);
  else
    gradient->input_gradients[0] =
        combine (gradient, &tfg_op_multiply, sign,
                 share_among_ties (gradient, TFG_APPLY (gradient, &tfg_op_abs, NULL, x)));
}
