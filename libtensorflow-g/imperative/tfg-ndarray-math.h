#pragma once

#include "tfg-ndarray.h"

G_BEGIN_DECLS

TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_add (TfgNDArray *self, TfgNDArray *other, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_add_scalar (TfgNDArray *self, double scalar, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_subtract (TfgNDArray *self, TfgNDArray *other, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_subtract_scalar (TfgNDArray *self, double scalar, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_multiply (TfgNDArray *self, TfgNDArray *other, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_multiply_scalar (TfgNDArray *self, double scalar, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_divide (TfgNDArray *self, TfgNDArray *other, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_divide_scalar (TfgNDArray *self, double scalar, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_power (TfgNDArray *self, TfgNDArray *other, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_power_scalar (TfgNDArray *self, double scalar, GError **error);

TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_negative (TfgNDArray *self, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_exp (TfgNDArray *self, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_log (TfgNDArray *self, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_sqrt (TfgNDArray *self, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_relu (TfgNDArray *self, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_sigmoid (TfgNDArray *self, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_tanh (TfgNDArray *self, GError **error);

TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_copy (TfgNDArray *self, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_astype (TfgNDArray *self, TfgDType dtype, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *
tfg_ndarray_copy_to_context (TfgNDArray *self, TfgContext *context, int priority, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean
tfg_ndarray_copy_into (TfgNDArray *self, TfgNDArray *destination, int priority, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean tfg_ndarray_fill (TfgNDArray *self, double value, GError **error);

G_END_DECLS
