#pragma once

#include "tfg-ndarray.h"

G_BEGIN_DECLS

TFG_AVAILABLE_IN_ALL
TfgNDArray *
tfg_load_idx (GFile *file, TfgContext *context, GCancellable *cancellable, GError **error);
TFG_AVAILABLE_IN_ALL
void tfg_load_idx_async (GFile *file,
                         TfgContext *context,
                         GCancellable *cancellable,
                         GAsyncReadyCallback callback,
                         gpointer user_data);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_load_idx_finish (GAsyncResult *result, GError **error);

G_END_DECLS
