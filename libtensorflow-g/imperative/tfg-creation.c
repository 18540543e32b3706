#include "config.h"

#include "tfg-creation-ops-private.h"
#include "tfg-creation.h"
#include "tfg-invoke-private.h"

/**
 * SECTION:tfg-creation
 * @title: Creating arrays
 * @short_description: Constant, evenly spaced and random arrays
 *
 * Each function pushes a task and returns without waiting for it. tfg_invoke() reaches the other
 * operators of this kind: `linspace`, `eye`, `random_integers` and `random_permutation`.
 *
 * Random numbers depend on the context's seed and on the order of the calls, never on the number of
 * workers. They come from the Philox generator, and are not fit for secrets.
 */

static TfgNDArray *
create (const TfgOp *op, gconstpointer params, TfgContext *context, GError **error)
{
  TfgNDArray *array = NULL;
  TfgInvocation invocation = {
    .op = op, .params = params, .outputs = &array, .n_outputs = 1, .context = context
  };

  g_return_val_if_fail (context == NULL || TFG_IS_CONTEXT (context), NULL);

  return tfg_invocation_run (&invocation, error) ? array : NULL;
}

/**
 * tfg_zeros:
 * @shape: (array length=ndim): the extent of each axis
 * @ndim: the number of axes
 * @dtype: the dtype
 * @context: (nullable): where the array will be, or %NULL for this thread's default
 * @error: where to store an error
 *
 * Makes an array of zeros.
 *
 * Returns: (transfer full): a new array, or %NULL on error
 */
TfgNDArray *
tfg_zeros (const gint64 *shape, gsize ndim, TfgDType dtype, TfgContext *context, GError **error)
{
  return tfg_full (shape, ndim, 0, dtype, context, error);
}

/**
 * tfg_ones:
 * @shape: (array length=ndim): the extent of each axis
 * @ndim: the number of axes
 * @dtype: the dtype
 * @context: (nullable): where the array will be, or %NULL for this thread's default
 * @error: where to store an error
 *
 * Makes an array of ones.
 *
 * Returns: (transfer full): a new array, or %NULL on error
 */
TfgNDArray *
tfg_ones (const gint64 *shape, gsize ndim, TfgDType dtype, TfgContext *context, GError **error)
{
  return tfg_full (shape, ndim, 1, dtype, context, error);
}

/**
 * tfg_full:
 * @shape: (array length=ndim): the extent of each axis
 * @ndim: the number of axes
 * @value: a number that @dtype can hold, once truncated
 * @dtype: the dtype
 * @context: (nullable): where the array will be, or %NULL for this thread's default
 * @error: where to store an error
 *
 * Makes an array with one value throughout.
 *
 * Returns: (transfer full): a new array, or %NULL on error
 */
TfgNDArray *
tfg_full (const gint64 *shape,
          gsize ndim,
          double value,
          TfgDType dtype,
          TfgContext *context,
          GError **error)
{
  TfgFullParams params = { .value = tfg_scalar_from_number (value), .dtype = dtype };

  if (!tfg_shape_init (&params.shape, shape, ndim, error))
    return NULL;
  return create (&tfg_op_full, &params, context, error);
}

/**
 * tfg_arange:
 * @start: the first value
 * @stop: where the values end; it is left out
 * @step: the distance from one value to the next; not 0
 * @dtype: any dtype but bool
 * @context: (nullable): where the array will be, or %NULL for this thread's default
 * @error: where to store an error
 *
 * Makes an array of one axis, with values @step apart.
 *
 * Returns: (transfer full): a new array, or %NULL on error
 */
TfgNDArray *
tfg_arange (double start,
            double stop,
            double step,
            TfgDType dtype,
            TfgContext *context,
            GError **error)
{
  TfgArangeParams params = {
    .start = tfg_scalar_from_number (start),
    .stop = tfg_scalar_from_number (stop),
    .step = tfg_scalar_from_number (step),
    .dtype = dtype,
  };

  if (!tfg_dtype_check (dtype, error))
    return NULL;
  return create (&tfg_op_arange, &params, context, error);
}

/**
 * tfg_random_uniform:
 * @shape: (array length=ndim): the extent of each axis
 * @ndim: the number of axes
 * @low: the smallest value that can be drawn
 * @high: the upper limit, which is left out
 * @dtype: a float dtype
 * @context: (nullable): where the array will be, or %NULL for this thread's default
 * @error: where to store an error
 *
 * Makes an array of random numbers, spread evenly over an interval.
 *
 * Returns: (transfer full): a new array, or %NULL on error
 */
TfgNDArray *
tfg_random_uniform (const gint64 *shape,
                    gsize ndim,
                    double low,
                    double high,
                    TfgDType dtype,
                    TfgContext *context,
                    GError **error)
{
  TfgUniformParams params = { .low = low, .high = high, .dtype = dtype };

  if (!tfg_shape_init (&params.shape, shape, ndim, error))
    return NULL;
  return create (&tfg_op_random_uniform, &params, context, error);
}

/**
 * tfg_random_normal:
 * @shape: (array length=ndim): the extent of each axis
 * @ndim: the number of axes
 * @mean: the mean
 * @deviation: the standard deviation
 * @dtype: a float dtype
 * @context: (nullable): where the array will be, or %NULL for this thread's default
 * @error: where to store an error
 *
 * Makes an array of random numbers from a normal distribution.
 *
 * Returns: (transfer full): a new array, or %NULL on error
 */
TfgNDArray *
tfg_random_normal (const gint64 *shape,
                   gsize ndim,
                   double mean,
                   double deviation,
                   TfgDType dtype,
                   TfgContext *context,
                   GError **error)
{
  TfgNormalParams params = { .mean = mean, .deviation = deviation, .dtype = dtype };

  if (!tfg_shape_init (&params.shape, shape, ndim, error))
    return NULL;
  return create (&tfg_op_random_normal, &params, context, error);
}
