#pragma once

#include "tfg-macros.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_ACCESS:
 *
 * The #GType of #TfgAccess.
 */
#define TFG_TYPE_ACCESS (tfg_access_get_type ())

/**
 * TfgAccess:
 * @TFG_ACCESS_READ: needs the value and leaves it alone; runs beside other reads
 * @TFG_ACCESS_UPDATE: needs the value and changes it; runs alone
 * @TFG_ACCESS_OVERWRITE: replaces the whole value, and with it any error; runs alone
 *
 * What a task does to a variable, or a mapping to an array.
 */
typedef enum
{
  TFG_ACCESS_READ,
  TFG_ACCESS_UPDATE,
  TFG_ACCESS_OVERWRITE,
} TfgAccess;

/**
 * TFG_TYPE_VARIABLE:
 *
 * The #GType of #TfgVariable.
 */
#define TFG_TYPE_VARIABLE (tfg_variable_get_type ())

/**
 * TfgVariable:
 *
 * A token for something that tasks read and write, by which the engine orders them.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (TfgVariable, tfg_variable, TFG, VARIABLE, GObject)

/**
 * TfgDeleteFunc:
 * @user_data: (closure): the data given with the function
 *
 * Frees what a variable stood for.
 */
typedef void (*TfgDeleteFunc) (gpointer user_data);

TFG_AVAILABLE_IN_ALL
GType tfg_access_get_type (void);
TFG_AVAILABLE_IN_ALL
TfgVariable *tfg_variable_new (void);
TFG_AVAILABLE_IN_ALL
guint64 tfg_variable_get_version (TfgVariable *self);
TFG_AVAILABLE_IN_ALL
gboolean tfg_variable_wait (TfgVariable *self, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean tfg_variable_wait_to_write (TfgVariable *self, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean
tfg_variable_wait_timed (TfgVariable *self, TfgAccess access, gint64 timeout_us, GError **error);
TFG_AVAILABLE_IN_ALL
void tfg_variable_wait_async (TfgVariable *self,
                              GCancellable *cancellable,
                              GAsyncReadyCallback callback,
                              gpointer user_data);
TFG_AVAILABLE_IN_ALL
gboolean tfg_variable_wait_finish (TfgVariable *self, GAsyncResult *result, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean tfg_variable_clear_error (TfgVariable *self, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean tfg_variable_delete (TfgVariable *self,
                              TfgDeleteFunc func,
                              gpointer user_data,
                              GDestroyNotify destroy,
                              GError **error);

G_END_DECLS
