#pragma once

#include "tfg-ndarray.h"

G_BEGIN_DECLS

TFG_AVAILABLE_IN_ALL
TfgNDArray *
tfg_zeros (const gint64 *shape, gsize ndim, TfgDType dtype, TfgContext *context, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *
tfg_ones (const gint64 *shape, gsize ndim, TfgDType dtype, TfgContext *context, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_full (const gint64 *shape,
                      gsize ndim,
                      double value,
                      TfgDType dtype,
                      TfgContext *context,
                      GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_arange (double start,
                        double stop,
                        double step,
                        TfgDType dtype,
                        TfgContext *context,
                        GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_random_uniform (const gint64 *shape,
                                gsize ndim,
                                double low,
                                double high,
                                TfgDType dtype,
                                TfgContext *context,
                                GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_random_normal (const gint64 *shape,
                               gsize ndim,
                               double mean,
                               double deviation,
                               TfgDType dtype,
                               TfgContext *context,
                               GError **error);

G_END_DECLS
