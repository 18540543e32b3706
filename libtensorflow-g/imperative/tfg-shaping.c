#include "config.h"

#include "tfg-shaping.h"

#include "tfg-invoke-private.h"
#include "tfg-shape-ops-private.h"

/**
 * SECTION:tfg-shaping
 * @title: Shaping
 * @short_description: Rearranging and joining arrays
 *
 * The common shape operators. Negative axes count from the last. tfg_invoke() reaches the others,
 * such as `split`, `pad` and `tile`.
 */

/**
 * tfg_ndarray_reshape:
 * @self: an array
 * @shape: (array length=ndim) (nullable): the new shape; one extent may be -1, and is worked out
 * @ndim: the number of extents
 * @error: return location for an error
 *
 * Gives the same elements another shape.
 *
 * Returns: (transfer full): a view, or %NULL on error
 */
TfgNDArray *
tfg_ndarray_reshape (TfgNDArray *self, const gint64 *shape, gsize ndim, GError **error)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), NULL);

  TfgShapeParams params;

  if (!tfg_shape_init (&params.shape, shape, ndim, error))
    return NULL;
  return TFG_INVOKE (&tfg_op_reshape, &params, error, self);
}

/**
 * tfg_ndarray_transpose:
 * @self: an array
 * @axes: (array length=n_axes) (nullable): the axis of @self for each axis of the result
 * @n_axes: the number of @axes; 0 reverses the order
 * @error: return location for an error
 *
 * Puts the axes in another order.
 *
 * Returns: (transfer full): a copy, or a view if no element moves, or %NULL on error
 */
TfgNDArray *
tfg_ndarray_transpose (TfgNDArray *self, const gint64 *axes, gsize n_axes, GError **error)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), NULL);

  TfgAxesParams params = { TFG_INTS_NONE };

  if (n_axes > 0 && !tfg_shape_init (&params.axes, axes, n_axes, error))
    return NULL;
  return TFG_INVOKE (&tfg_op_transpose, &params, error, self);
}

/**
 * tfg_ndarray_take:
 * @self: an array
 * @indices: positions on @axis, of any integer dtype; negative ones count from the end
 * @axis: the axis to take from
 * @error: return location for an error
 *
 * Copies the given positions of one axis. An index that is out of range fails the result with
 * %TFG_ERROR_INDEX.
 *
 * Returns: (transfer full): an array with the axes of @indices in place of @axis, or %NULL on error
 */
TfgNDArray *
tfg_ndarray_take (TfgNDArray *self, TfgNDArray *indices, int axis, GError **error)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), NULL);
  g_return_val_if_fail (TFG_IS_NDARRAY (indices), NULL);

  return TFG_INVOKE (&tfg_op_take, TFG_ALONG (axis), error, self, indices);
}

static TfgNDArray *
join (const TfgOp *op, TfgNDArray **arrays, gsize n_arrays, int axis, GError **error)
{
  g_return_val_if_fail (arrays != NULL || n_arrays == 0, NULL);

  return tfg_op_invoke (op, TFG_ALONG (axis), arrays, MIN (n_arrays, G_MAXUINT), error);
}

/**
 * tfg_concatenate:
 * @arrays: (array length=n_arrays): one or more arrays, whose shapes differ only on @axis
 * @n_arrays: the number of @arrays
 * @axis: the axis to join along
 * @error: return location for an error
 *
 * Joins arrays along an axis that they have.
 *
 * Returns: (transfer full): an array of their promoted dtype, or %NULL on error
 */
TfgNDArray *
tfg_concatenate (TfgNDArray **arrays, gsize n_arrays, int axis, GError **error)
{
  return join (&tfg_op_concatenate, arrays, n_arrays, axis, error);
}

/**
 * tfg_stack:
 * @arrays: (array length=n_arrays): one or more arrays of one shape
 * @n_arrays: the number of @arrays
 * @axis: where the new axis is in the result
 * @error: return location for an error
 *
 * Joins arrays along a new axis.
 *
 * Returns: (transfer full): an array of their promoted dtype, or %NULL on error
 */
TfgNDArray *
tfg_stack (TfgNDArray **arrays, gsize n_arrays, int axis, GError **error)
{
  return join (&tfg_op_stack, arrays, n_arrays, axis, error);
}
