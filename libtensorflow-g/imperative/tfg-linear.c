#include "config.h"

#include "tfg-linear.h"

#include "tfg-invoke-private.h"
#include "tfg-linear-ops-private.h"

/**
 * SECTION:tfg-linear
 * @title: Linear algebra
 * @short_description: Matrix products
 *
 * tfg_invoke() reaches the related operators, `fully_connected`, `convolution` and
 * `deconvolution`, and the forms of `matmul` that transpose a factor without copying it.
 */

/**
 * tfg_ndarray_matmul:
 * @self: the left factor
 * @other: the right factor
 * @error: return location for an error
 *
 * Multiplies the matrices in the last two axes; the other axes broadcast. A vector counts as a row
 * on the left and as a column on the right, and the result lacks that axis.
 *
 * Returns: (transfer full): the product, or %NULL on error
 */
TfgNDArray *
tfg_ndarray_matmul (TfgNDArray *self, TfgNDArray *other, GError **error)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), NULL);
  g_return_val_if_fail (TFG_IS_NDARRAY (other), NULL);

  return TFG_INVOKE (&tfg_op_matmul, &(TfgMatmulParams){ 0 }, error, self, other);
}
