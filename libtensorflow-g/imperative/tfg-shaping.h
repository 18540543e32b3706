#pragma once

#include "tfg-ndarray.h"

G_BEGIN_DECLS

TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_reshape (TfgNDArray *self, const gint64 *shape, gsize ndim, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *
tfg_ndarray_transpose (TfgNDArray *self, const gint64 *axes, gsize n_axes, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_take (TfgNDArray *self, TfgNDArray *indices, int axis, GError **error);

TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_concatenate (TfgNDArray **arrays, gsize n_arrays, int axis, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_stack (TfgNDArray **arrays, gsize n_arrays, int axis, GError **error);

G_END_DECLS
