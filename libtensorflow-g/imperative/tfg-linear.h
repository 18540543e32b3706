#pragma once

#include "tfg-ndarray.h"

G_BEGIN_DECLS

TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_ndarray_matmul (TfgNDArray *self, TfgNDArray *other, GError **error);

G_END_DECLS
