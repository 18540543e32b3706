#pragma once

#include "tfg-completion.h"
#include "tfg-context.h"
#include "tfg-variable.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_AFFINITY:
 *
 * The #GType of #TfgAffinity.
 */
#define TFG_TYPE_AFFINITY (tfg_affinity_get_type ())

/**
 * TfgAffinity:
 * @TFG_AFFINITY_POOL: on a thread of the elastic pool, where it may block
 * @TFG_AFFINITY_MAIN_CONTEXT: on the main context that was thread-default where its owner was made
 *
 * Where a user's code runs. JavaScript runs on its main context whatever is asked.
 */
typedef enum
{
  TFG_AFFINITY_POOL,
  TFG_AFFINITY_MAIN_CONTEXT,
} TfgAffinity;

/**
 * TFG_TYPE_TASK:
 *
 * The #GType of #TfgTask.
 */
#define TFG_TYPE_TASK (tfg_task_get_type ())

/**
 * TfgTask:
 *
 * A function and the variables that it uses; it can be pushed many times.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (TfgTask, tfg_task, TFG, TASK, GObject)

/**
 * TfgTaskFunc:
 * @completion: the handle of this run, for a task that ends after the function returns
 * @user_data: (closure): the data given with the function
 * @error: where to store an error
 *
 * The work of a task. The task ends when this returns, unless it called tfg_completion_defer().
 *
 * Returns: %TRUE on success
 */
typedef gboolean (*TfgTaskFunc) (TfgCompletion *completion, gpointer user_data, GError **error);

TFG_AVAILABLE_IN_ALL
GType tfg_affinity_get_type (void);
TFG_AVAILABLE_IN_ALL
TfgTask *
tfg_task_new (const char *name, TfgTaskFunc func, gpointer user_data, GDestroyNotify destroy);
TFG_AVAILABLE_IN_ALL
gboolean
tfg_task_add_variable (TfgTask *self, TfgVariable *variable, TfgAccess access, GError **error);
TFG_AVAILABLE_IN_ALL
const char *tfg_task_get_name (TfgTask *self);
TFG_AVAILABLE_IN_ALL
int tfg_task_get_priority (TfgTask *self);
TFG_AVAILABLE_IN_ALL
void tfg_task_set_priority (TfgTask *self, int priority);
TFG_AVAILABLE_IN_ALL
TfgAffinity tfg_task_get_affinity (TfgTask *self);
TFG_AVAILABLE_IN_ALL
void tfg_task_set_affinity (TfgTask *self, TfgAffinity affinity);
TFG_AVAILABLE_IN_ALL
TfgContext *tfg_task_get_context (TfgTask *self);
TFG_AVAILABLE_IN_ALL
void tfg_task_set_context (TfgTask *self, TfgContext *context);

G_END_DECLS
