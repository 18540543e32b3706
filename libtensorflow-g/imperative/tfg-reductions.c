#include "config.h"

#include "tfg-reductions.h"

#include "tfg-invoke-private.h"
#include "tfg-reduction-ops-private.h"

/**
 * SECTION:tfg-reductions
 * @title: Reductions
 * @short_description: Sums, means and extremes
 *
 * The common reductions. Negative axes count from the last. A result does not depend on the number
 * of workers. tfg_invoke() reaches the others, such as `var`, `cumsum` and `topk`.
 */

static TfgNDArray *
reduce (TfgNDArray *self,
        const TfgOp *op,
        const gint64 *axes,
        gsize n_axes,
        gboolean keepdims,
        GError **error)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), NULL);

  TfgReduceParams params = { .axis = TFG_INTS_NONE, .keepdims = keepdims };

  if (n_axes > 0 && !tfg_shape_init (&params.axis, axes, n_axes, error))
    return NULL;
  return TFG_INVOKE (op, &params, error, self);
}

/**
 * tfg_ndarray_sum:
 * @self: an array
 * @axes: (array length=n_axes) (nullable): the axes to reduce
 * @n_axes: the number of @axes; 0 reduces all
 * @keepdims: whether reduced axes stay, with extent 1
 * @error: return location for an error
 *
 * Adds up the elements along @axes. Integers and bools are added in 64 bits.
 *
 * Returns: (transfer full): the sums, or %NULL on error
 */
TfgNDArray *
tfg_ndarray_sum (TfgNDArray *self,
                 const gint64 *axes,
                 gsize n_axes,
                 gboolean keepdims,
                 GError **error)
{
  return reduce (self, &tfg_op_sum, axes, n_axes, keepdims, error);
}

/**
 * tfg_ndarray_mean:
 * @self: an array
 * @axes: (array length=n_axes) (nullable): the axes to reduce
 * @n_axes: the number of @axes; 0 reduces all
 * @keepdims: whether reduced axes stay, with extent 1
 * @error: return location for an error
 *
 * Averages the elements along @axes. Integers and bools give float64.
 *
 * Returns: (transfer full): the means, or %NULL on error
 */
TfgNDArray *
tfg_ndarray_mean (TfgNDArray *self,
                  const gint64 *axes,
                  gsize n_axes,
                  gboolean keepdims,
                  GError **error)
{
  return reduce (self, &tfg_op_mean, axes, n_axes, keepdims, error);
}

/**
 * tfg_ndarray_max:
 * @self: an array
 * @axes: (array length=n_axes) (nullable): the axes to reduce
 * @n_axes: the number of @axes; 0 reduces all
 * @keepdims: whether reduced axes stay, with extent 1
 * @error: return location for an error
 *
 * Finds the largest element along @axes, or NaN if there is one. The axes must not be empty.
 *
 * Returns: (transfer full): the maxima, or %NULL on error
 */
TfgNDArray *
tfg_ndarray_max (TfgNDArray *self,
                 const gint64 *axes,
                 gsize n_axes,
                 gboolean keepdims,
                 GError **error)
{
  return reduce (self, &tfg_op_max, axes, n_axes, keepdims, error);
}

/**
 * tfg_ndarray_min:
 * @self: an array
 * @axes: (array length=n_axes) (nullable): the axes to reduce
 * @n_axes: the number of @axes; 0 reduces all
 * @keepdims: whether reduced axes stay, with extent 1
 * @error: return location for an error
 *
 * Finds the smallest element along @axes, or NaN if there is one. The axes must not be empty.
 *
 * Returns: (transfer full): the minima, or %NULL on error
 */
TfgNDArray *
tfg_ndarray_min (TfgNDArray *self,
                 const gint64 *axes,
                 gsize n_axes,
                 gboolean keepdims,
                 GError **error)
{
  return reduce (self, &tfg_op_min, axes, n_axes, keepdims, error);
}

/**
 * tfg_ndarray_argmax:
 * @self: an array
 * @axis: the axis to search, which must not be empty
 * @keepdims: whether @axis stays, with extent 1
 * @error: return location for an error
 *
 * Finds the first largest element along @axis, or the first NaN.
 *
 * Returns: (transfer full): the positions, as int64, or %NULL on error
 */
TfgNDArray *
tfg_ndarray_argmax (TfgNDArray *self, int axis, gboolean keepdims, GError **error)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), NULL);

  TfgArgReduceParams params = { .axis = axis, .keepdims = keepdims };

  return TFG_INVOKE (&tfg_op_argmax, &params, error, self);
}

/**
 * tfg_ndarray_argmin:
 * @self: an array
 * @axis: the axis to search, which must not be empty
 * @keepdims: whether @axis stays, with extent 1
 * @error: return location for an error
 *
 * Finds the first smallest element along @axis, or the first NaN.
 *
 * Returns: (transfer full): the positions, as int64, or %NULL on error
 */
TfgNDArray *
tfg_ndarray_argmin (TfgNDArray *self, int axis, gboolean keepdims, GError **error)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), NULL);

  TfgArgReduceParams params = { .axis = axis, .keepdims = keepdims };

  return TFG_INVOKE (&tfg_op_argmin, &params, error, self);
}
