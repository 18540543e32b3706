#pragma once

#include "tfg-ndarray.h"

G_BEGIN_DECLS

TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_invoke (const char *name,
                        TfgNDArray **inputs,
                        gsize n_inputs,
                        const char *const *parameters,
                        GError **error);
TFG_AVAILABLE_IN_ALL
GPtrArray *tfg_invoke_full (const char *name,
                            TfgNDArray **inputs,
                            gsize n_inputs,
                            const char *const *parameters,
                            TfgNDArray **outputs,
                            gsize n_outputs,
                            TfgContext *context,
                            int priority,
                            GError **error);

G_END_DECLS
