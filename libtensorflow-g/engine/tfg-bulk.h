#pragma once

#include "tfg-macros.h"

G_BEGIN_DECLS

/**
 * TfgBulkFunc:
 * @user_data: (closure): the data given with the function
 * @error: where to store an error
 *
 * Pushes the operations of a bulk.
 *
 * Returns: %TRUE on success
 */
typedef gboolean (*TfgBulkFunc) (gpointer user_data, GError **error);

TFG_AVAILABLE_IN_ALL
guint tfg_get_bulk_size (void);
TFG_AVAILABLE_IN_ALL
guint tfg_set_bulk_size (guint size);
TFG_AVAILABLE_IN_ALL
gboolean tfg_with_bulk (guint size, TfgBulkFunc func, gpointer user_data, GError **error);

G_END_DECLS
