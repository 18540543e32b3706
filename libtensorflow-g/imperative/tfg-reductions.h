#pragma once

#include "tfg-ndarray.h"

G_BEGIN_DECLS

TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_sum (TfgNDArray *self,
                             const gint64 *axes,
                             gsize n_axes,
                             gboolean keepdims,
                             GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_mean (TfgNDArray *self,
                              const gint64 *axes,
                              gsize n_axes,
                              gboolean keepdims,
                              GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_max (TfgNDArray *self,
                             const gint64 *axes,
                             gsize n_axes,
                             gboolean keepdims,
                             GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_min (TfgNDArray *self,
                             const gint64 *axes,
                             gsize n_axes,
                             gboolean keepdims,
                             GError **error);

TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_argmax (TfgNDArray *self, int axis, gboolean keepdims, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_argmin (TfgNDArray *self, int axis, gboolean keepdims, GError **error);

G_END_DECLS
