#pragma once

#include "tfg-cpu-level.h"
#include "tfg-task.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_ENGINE_KIND:
 *
 * The #GType of #TfgEngineKind.
 */
#define TFG_TYPE_ENGINE_KIND (tfg_engine_kind_get_type ())

/**
 * TfgEngineKind:
 * @TFG_ENGINE_KIND_THREADED: tasks run on the engine's threads
 * @TFG_ENGINE_KIND_NAIVE: a task runs on the thread that pushes it or makes it ready; for debugging
 *
 * How the engine runs tasks. Results and signals are the same with both.
 */
typedef enum
{
  TFG_ENGINE_KIND_THREADED,
  TFG_ENGINE_KIND_NAIVE,
} TfgEngineKind;

/**
 * TFG_TYPE_ENGINE:
 *
 * The #GType of #TfgEngine.
 */
#define TFG_TYPE_ENGINE (tfg_engine_get_type ())

/**
 * TfgEngine:
 *
 * The scheduler that runs tasks in the order that their variables require.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (TfgEngine, tfg_engine, TFG, ENGINE, GObject)

TFG_AVAILABLE_IN_ALL
GType tfg_engine_kind_get_type (void);
TFG_AVAILABLE_IN_ALL
TfgEngine *tfg_engine_get_default (void);
TFG_AVAILABLE_IN_ALL
gboolean tfg_engine_push (TfgEngine *self, TfgTask *task, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean tfg_engine_push_func (TfgEngine *self,
                               const char *name,
                               TfgVariable **reads,
                               gsize n_reads,
                               TfgVariable **writes,
                               gsize n_writes,
                               TfgTaskFunc func,
                               gpointer user_data,
                               GDestroyNotify destroy,
                               GError **error);
TFG_AVAILABLE_IN_ALL
gboolean tfg_engine_wait_all (TfgEngine *self, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean tfg_engine_wait_all_timed (TfgEngine *self, gint64 timeout_us, GError **error);
TFG_AVAILABLE_IN_ALL
void tfg_engine_wait_all_async (TfgEngine *self,
                                GCancellable *cancellable,
                                GAsyncReadyCallback callback,
                                gpointer user_data);
TFG_AVAILABLE_IN_ALL
gboolean tfg_engine_wait_all_finish (TfgEngine *self, GAsyncResult *result, GError **error);
TFG_AVAILABLE_IN_ALL
void tfg_engine_wait_for_room_async (TfgEngine *self,
                                     GCancellable *cancellable,
                                     GAsyncReadyCallback callback,
                                     gpointer user_data);
TFG_AVAILABLE_IN_ALL
gboolean tfg_engine_wait_for_room_finish (TfgEngine *self, GAsyncResult *result, GError **error);

TFG_AVAILABLE_IN_ALL
void tfg_prepare_fork (void);
TFG_AVAILABLE_IN_ALL
gboolean tfg_shutdown (GError **error);

G_END_DECLS
