#pragma once

#include "tfg-ndarray.h"

G_BEGIN_DECLS

TFG_AVAILABLE_IN_ALL
GPtrArray *tfg_mxnet_invoke (const char *name,
                             TfgNDArray **inputs,
                             gsize n_inputs,
                             const char *const *attributes,
                             TfgNDArray **outputs,
                             gsize n_outputs,
                             TfgContext *context,
                             GError **error);
TFG_AVAILABLE_IN_ALL
char **tfg_mxnet_list_operators (void);
TFG_AVAILABLE_IN_ALL
gboolean
tfg_mxnet_describe_operator (const char *name, char ***inputs, char ***attributes, GError **error);

G_END_DECLS
