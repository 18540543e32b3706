#pragma once

#include "tfg-ndarray.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_MAPPING:
 *
 * The #GType of #TfgMapping.
 */
#define TFG_TYPE_MAPPING (tfg_mapping_get_type ())

/**
 * TfgMapping:
 *
 * Direct access to the memory of an array.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (TfgMapping, tfg_mapping, TFG, MAPPING, GObject)

TFG_AVAILABLE_IN_ALL
TfgMapping *tfg_ndarray_map (TfgNDArray *self, TfgAccess access, GError **error);

TFG_AVAILABLE_IN_ALL
gpointer tfg_mapping_get_memory (TfgMapping *self);
TFG_AVAILABLE_IN_ALL
guint64 tfg_mapping_get_address (TfgMapping *self);
TFG_AVAILABLE_IN_ALL
gsize tfg_mapping_get_size (TfgMapping *self);
TFG_AVAILABLE_IN_ALL
void tfg_mapping_unmap (TfgMapping *self);

G_END_DECLS
