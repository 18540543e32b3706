#include "config.h"

#include "tfg-cpu-level-private.h"
#include "tfg-engine.h"
#include "tfg-scheduler-private.h"
#include "tfg-settings-private.h"
#include "tfg-task-private.h"

/**
 * SECTION:tfg-engine
 * @title: TfgEngine
 * @short_description: Runs every task in parallel with all that it does not depend on
 *
 * There is one engine in a process. Every array operation is a task that is pushed to it, and so
 * is every #TfgTask. A push returns at once; the results are those of running everything in the
 * order in which it was pushed. Any thread may push and wait.
 *
 * Pending work is bounded by #TfgEngine:max-pending-tasks and #TfgEngine:max-pending-bytes. Past
 * either, a push waits until half of it is left, unless that work cannot advance without the
 * pushing thread. A main loop avoids the wait with tfg_engine_wait_for_room_async().
 *
 * The engine's signals are emitted on the global main context.
 */

G_DEFINE_ENUM_TYPE (TfgEngineKind,
                    tfg_engine_kind,
                    G_DEFINE_ENUM_VALUE (TFG_ENGINE_KIND_THREADED, "threaded"),
                    G_DEFINE_ENUM_VALUE (TFG_ENGINE_KIND_NAIVE, "naive"))

struct _TfgEngine
{
  GObject parent_instance;
};

G_DEFINE_FINAL_TYPE (TfgEngine, tfg_engine, G_TYPE_OBJECT)

enum
{
  PROP_KIND = 1,
  PROP_WORKERS,
  PROP_USER_THREADS,
  PROP_MAX_PENDING_TASKS,
  PROP_MAX_PENDING_BYTES,
  PROP_CPU_LEVEL,
  PROP_LOG_WAITS,
  PROP_FALLBACK_WARNINGS,
  PROP_PENDING_TASKS,
  PROP_PENDING_BYTES,
  N_PROPS
};

enum
{
  IDLE,
  TASK_COMPLETED,
  TASK_FAILED,
  N_SIGNALS
};

static guint signals[N_SIGNALS];

/* Under the engine's lock. The operators read it through the property. */
static gboolean warns_of_fallbacks;

static GObject *
tfg_engine_constructor (GType type, guint n_properties, GObjectConstructParam *properties)
{
  return g_object_ref (G_OBJECT (tfg_engine_get_default ()));
}

static void
tfg_engine_get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  const TfgScheduler *scheduler = &tfg_scheduler;

  tfg_lock ();
  switch (id)
    {
    case PROP_KIND:
      g_value_set_enum (value, scheduler->naive ? TFG_ENGINE_KIND_NAIVE : TFG_ENGINE_KIND_THREADED);
      break;
    case PROP_WORKERS:
      g_value_set_uint (value, scheduler->workers.limit);
      break;
    case PROP_USER_THREADS:
      g_value_set_uint (value, scheduler->pool.limit);
      break;
    case PROP_MAX_PENDING_TASKS:
      g_value_set_uint (value, scheduler->max_pending);
      break;
    case PROP_MAX_PENDING_BYTES:
      g_value_set_uint64 (value, scheduler->max_pending_bytes);
      break;
    case PROP_CPU_LEVEL:
      g_value_set_enum (value, (int) tfg_cpu_level_get ());
      break;
    case PROP_LOG_WAITS:
      g_value_set_boolean (value, scheduler->logs_waits);
      break;
    case PROP_FALLBACK_WARNINGS:
      g_value_set_boolean (value, warns_of_fallbacks);
      break;
    case PROP_PENDING_TASKS:
      g_value_set_uint (value, scheduler->n_pending);
      break;
    case PROP_PENDING_BYTES:
      g_value_set_uint64 (value, scheduler->pending_bytes);
      break;
    default:
      g_assert_not_reached ();
    }
  tfg_unlock ();
}

static void
tfg_engine_set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  TfgScheduler *scheduler = &tfg_scheduler;
  TfgThread *thread = tfg_thread_get ();

  tfg_lock ();
  switch (id)
    {
    case PROP_KIND:
      scheduler->naive = g_value_get_enum (value) == TFG_ENGINE_KIND_NAIVE;
      tfg_waits_wake_locked ();
      break;
    case PROP_WORKERS:
      scheduler->workers.limit = g_value_get_uint (value);
      atomic_store (&scheduler->width, scheduler->workers.limit);
      tfg_workers_wake_all_locked ();
      break;
    case PROP_USER_THREADS:
      scheduler->pool.limit = g_value_get_uint (value);
      break;
    case PROP_MAX_PENDING_TASKS:
      scheduler->max_pending = g_value_get_uint (value);
      break;
    case PROP_MAX_PENDING_BYTES:
      scheduler->max_pending_bytes = g_value_get_uint64 (value);
      break;
    case PROP_CPU_LEVEL:
      tfg_cpu_level_set (g_value_get_enum (value));
      break;
    case PROP_LOG_WAITS:
      scheduler->logs_waits = g_value_get_boolean (value);
      break;
    case PROP_FALLBACK_WARNINGS:
      warns_of_fallbacks = g_value_get_boolean (value);
      break;
    default:
      g_assert_not_reached ();
    }
  tfg_scheduler_leave (thread);
}

static void
install_properties (GObjectClass *object_class)
{
  GParamFlags read_only = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;
  GParamFlags flags = read_only | G_PARAM_WRITABLE;
  GParamSpec *properties[N_PROPS] = { NULL };

  /**
   * TfgEngine:kind:
   *
   * How tasks are run. It starts from `TFG_ENGINE_TYPE` or `MXNET_ENGINE_TYPE`. An engine that
   * needs a thread and cannot start one turns naive.
   */
  properties[PROP_KIND] =
      g_param_spec_enum ("kind", NULL, NULL, TFG_TYPE_ENGINE_KIND, TFG_ENGINE_KIND_THREADED, flags);

  /**
   * TfgEngine:workers:
   *
   * How many threads run built-in operators and their slices. It starts from
   * `TFG_CPU_WORKER_NTHREADS` or `MXNET_CPU_WORKER_NTHREADS`, or else as the cores that the
   * process's affinity and control group allow.
   */
  properties[PROP_WORKERS] =
      g_param_spec_uint ("workers", NULL, NULL, 1, TFG_MAX_THREADS, 1, flags);

  /**
   * TfgEngine:user-threads:
   *
   * How many threads run users' code at once. One more starts only when all of them wait for the
   * engine and nothing else can move. It starts from `TFG_CUSTOM_OP_NUM_THREADS` or
   * `MXNET_CUSTOM_OP_NUM_THREADS`, or else as 16 or the number of cores, whichever is more.
   */
  properties[PROP_USER_THREADS] = g_param_spec_uint ("user-threads", NULL, NULL, 1, TFG_MAX_THREADS,
                                                     TFG_DEFAULT_USER_THREADS, flags);

  /**
   * TfgEngine:max-pending-tasks:
   *
   * The bound on #TfgEngine:pending-tasks. It starts from `TFG_MAX_PENDING_TASKS`.
   */
  properties[PROP_MAX_PENDING_TASKS] = g_param_spec_uint (
      "max-pending-tasks", NULL, NULL, 1, G_MAXINT, TFG_DEFAULT_MAX_PENDING_TASKS, flags);

  /**
   * TfgEngine:max-pending-bytes:
   *
   * The bound on #TfgEngine:pending-bytes. A few tasks for each worker are let in whatever their
   * size. It starts from `TFG_MAX_PENDING_BYTES`.
   */
  properties[PROP_MAX_PENDING_BYTES] = g_param_spec_uint64 (
      "max-pending-bytes", NULL, NULL, 1, G_MAXSSIZE, TFG_DEFAULT_MAX_PENDING_BYTES, flags);

  /**
   * TfgEngine:cpu-level:
   *
   * Which CPU kernels run from now on. A level that the processor lacks becomes the best that it
   * has, which is also the default. It starts from `TFG_CPU_LEVEL`.
   */
  properties[PROP_CPU_LEVEL] = g_param_spec_enum ("cpu-level", NULL, NULL, TFG_TYPE_CPU_LEVEL,
                                                  TFG_CPU_LEVEL_PORTABLE, flags);

  /**
   * TfgEngine:log-waits:
   *
   * Whether a wait that has to block logs a message with the tasks that it is blocked on. It starts
   * from `TFG_ENGINE_INFO` or `MXNET_ENGINE_INFO`.
   */
  properties[PROP_LOG_WAITS] = g_param_spec_boolean ("log-waits", NULL, NULL, FALSE, flags);

  /**
   * TfgEngine:fallback-warnings:
   *
   * Whether an operator that has to make dense copies of sparse arrays logs a warning, once for
   * each mix of storage types. It starts from `TFG_FALLBACK_WARNINGS` or
   * `MXNET_STORAGE_FALLBACK_LOG_VERBOSE`.
   */
  properties[PROP_FALLBACK_WARNINGS] =
      g_param_spec_boolean ("fallback-warnings", NULL, NULL, TRUE, flags);
  warns_of_fallbacks = tfg_setting_get_number ("TFG_FALLBACK_WARNINGS",
                                               "MXNET_STORAGE_FALLBACK_LOG_VERBOSE", 0, 1, 1) != 0;

  /**
   * TfgEngine:pending-tasks:
   *
   * How many tasks have been pushed and have not ended. It changes too often to be notified.
   */
  properties[PROP_PENDING_TASKS] =
      g_param_spec_uint ("pending-tasks", NULL, NULL, 0, G_MAXUINT, 0, read_only);

  /**
   * TfgEngine:pending-bytes:
   *
   * The size of the arrays that pending tasks read or write, each counted once. It is not notified.
   */
  properties[PROP_PENDING_BYTES] =
      g_param_spec_uint64 ("pending-bytes", NULL, NULL, 0, G_MAXUINT64, 0, read_only);

  g_object_class_install_properties (object_class, N_PROPS, properties);
}

static void
tfg_engine_class_init (TfgEngineClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);

  object_class->constructor = tfg_engine_constructor;
  object_class->get_property = tfg_engine_get_property;
  object_class->set_property = tfg_engine_set_property;
  install_properties (object_class);

  /**
   * TfgEngine::idle:
   * @self: the engine
   *
   * Emitted when the last pending task has ended, after the other signals about it.
   */
  signals[IDLE] = g_signal_new ("idle", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                                NULL, G_TYPE_NONE, 0);

  /**
   * TfgEngine::task-completed:
   * @self: the engine
   * @name: the name of the task or operator
   * @count: how many tasks this emission stands for
   *
   * Emitted for each task that was pushed while a handler was connected, and that ended well. If
   * the main loop falls 4096 tasks behind, the rest come as one emission with an empty @name.
   */
  signals[TASK_COMPLETED] =
      g_signal_new ("task-completed", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                    NULL, G_TYPE_NONE, 2, G_TYPE_STRING | G_SIGNAL_TYPE_STATIC_SCOPE, G_TYPE_UINT);

  /**
   * TfgEngine::task-failed:
   * @self: the engine
   * @name: the name of the task or operator
   * @error: why it failed
   *
   * Emitted for each task that fails, and for each update of weights or statistics that is skipped
   * because of an earlier failure. Other skipped tasks only mark what they write. If the main loop
   * falls 4096 tasks behind, the first of the rest stands for them all, with an empty @name.
   */
  signals[TASK_FAILED] = g_signal_new (
      "task-failed", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE,
      2, G_TYPE_STRING | G_SIGNAL_TYPE_STATIC_SCOPE, G_TYPE_ERROR | G_SIGNAL_TYPE_STATIC_SCOPE);
}

static void
tfg_engine_init (TfgEngine *self)
{
}

gboolean
tfg_engine_is_observed (GObject *engine)
{
  return g_signal_has_handler_pending (engine, signals[TASK_COMPLETED], 0, FALSE);
}

void
tfg_engine_deliver_idle (TfgNotice *notice)
{
  GObject *engine = atomic_load (&tfg_scheduler.engine);

  tfg_lock ();
  gboolean idle = tfg_scheduler.n_pending == 0;
  gboolean overtaking = idle && tfg_task_events_are_due_locked ();
  if (overtaking)
    tfg_notice_post_locked (notice);
  tfg_unlock ();

  if (engine != NULL && idle && !overtaking &&
      g_signal_has_handler_pending (engine, signals[IDLE], 0, FALSE))
    g_signal_emit (engine, signals[IDLE], 0);
}

void
tfg_engine_emit_task_event (const char *name, guint count, const GError *error)
{
  GObject *engine = atomic_load (&tfg_scheduler.engine);

  if (engine != NULL && error != NULL)
    g_signal_emit (engine, signals[TASK_FAILED], 0, name, error);
  else if (engine != NULL)
    g_signal_emit (engine, signals[TASK_COMPLETED], 0, name, count);
}

/**
 * tfg_engine_get_default:
 *
 * Gets the process's engine.
 *
 * Returns: (transfer none): the engine
 */
TfgEngine *
tfg_engine_get_default (void)
{
  GObject *engine = atomic_load (&tfg_scheduler.engine);

  if (engine == NULL)
    {
      /* g_object_new() would come back here through the constructor. */
      GObject *created = (GObject *) g_type_create_instance (TFG_TYPE_ENGINE);

      tfg_thread_get ();
      if (atomic_compare_exchange_strong (&tfg_scheduler.engine, &engine, created))
        engine = created;
      else
        g_object_unref (created);
    }
  return TFG_ENGINE (engine);
}

/**
 * tfg_engine_push:
 * @self: the engine
 * @task: a task
 * @error: where to store an error
 *
 * Has a task run once, after all that was pushed before and conflicts with it.
 *
 * Returns: %FALSE if the task names a deleted variable
 */
gboolean
tfg_engine_push (TfgEngine *self, TfgTask *task, GError **error)
{
  g_return_val_if_fail (TFG_IS_ENGINE (self), FALSE);
  g_return_val_if_fail (TFG_IS_TASK (task), FALSE);

  return tfg_task_push (task, FALSE, error);
}

/**
 * tfg_engine_push_func:
 * @self: the engine
 * @name: (nullable): what to call the task in signals and messages
 * @reads: (array length=n_reads) (nullable): the variables that it reads
 * @n_reads: the length of @reads
 * @writes: (array length=n_writes) (nullable): the variables that it updates
 * @n_writes: the length of @writes
 * @func: (scope notified) (closure user_data) (destroy destroy): the work
 * @user_data: data for @func
 * @destroy: (nullable): frees @user_data
 * @error: where to store an error
 *
 * Makes a #TfgTask and pushes it once. The lists may repeat and overlap.
 *
 * Returns: %FALSE if a variable has been deleted
 */
gboolean
tfg_engine_push_func (TfgEngine *self,
                      const char *name,
                      TfgVariable **reads,
                      gsize n_reads,
                      TfgVariable **writes,
                      gsize n_writes,
                      TfgTaskFunc func,
                      gpointer user_data,
                      GDestroyNotify destroy,
                      GError **error)
{
  g_return_val_if_fail (TFG_IS_ENGINE (self), FALSE);

  g_autoptr (TfgTask) task = tfg_task_new (name, func, user_data, destroy);

  for (gsize i = 0; i < n_reads; i++)
    if (!tfg_task_add_variable (task, reads[i], TFG_ACCESS_READ, error))
      return FALSE;
  for (gsize i = 0; i < n_writes; i++)
    if (!tfg_task_add_variable (task, writes[i], TFG_ACCESS_UPDATE, error))
      return FALSE;
  return tfg_task_push (task, FALSE, error);
}

/**
 * tfg_engine_wait_all:
 * @self: the engine
 * @error: where to store an error
 *
 * Waits for the tasks that any thread has pushed so far, and for all that they push in turn. Later
 * pushes do not prolong it. Inside a task it waits only for what that task has pushed.
 *
 * It reports the earliest of their errors that no wait has reported yet. Each is reported once,
 * so calling it until it succeeds gives them all, or about the first 1024.
 *
 * Returns: %FALSE if there is such an error, or if the wait could never end
 */
gboolean
tfg_engine_wait_all (TfgEngine *self, GError **error)
{
  return tfg_engine_wait_all_timed (self, -1, error);
}

/**
 * tfg_engine_wait_all_timed:
 * @self: the engine
 * @timeout_us: how long to wait, in microseconds; a negative value means for ever
 * @error: where to store an error
 *
 * Like tfg_engine_wait_all(), but gives up with %TFG_ERROR_TIMED_OUT. The work goes on.
 *
 * Returns: %TRUE if the tasks have ended and there is no error to report
 */
gboolean
tfg_engine_wait_all_timed (TfgEngine *self, gint64 timeout_us, GError **error)
{
  g_return_val_if_fail (TFG_IS_ENGINE (self), FALSE);

  return tfg_wait_for_all (NULL, timeout_us, error);
}

/**
 * tfg_engine_wait_all_async:
 * @self: the engine
 * @cancellable: (nullable): ends the wait, and leaves the work alone
 * @callback: (scope async): called when the wait is over
 * @user_data: (closure): data for @callback
 *
 * Waits, without blocking, for the tasks pushed so far and their inner work. Called from a task,
 * that includes the task itself.
 */
void
tfg_engine_wait_all_async (TfgEngine *self,
                           GCancellable *cancellable,
                           GAsyncReadyCallback callback,
                           gpointer user_data)
{
  g_return_if_fail (TFG_IS_ENGINE (self));

  GTask *task = g_task_new (self, cancellable, callback, user_data);

  g_task_set_source_tag (task, tfg_engine_wait_all_async);
  tfg_wait_for_all_async (NULL, task);
}

/**
 * tfg_engine_wait_all_finish:
 * @self: the engine
 * @result: what the callback was given
 * @error: where to store an error
 *
 * Gets the outcome of tfg_engine_wait_all_async().
 *
 * Returns: %FALSE if the wait was cancelled, or has an error to report
 */
gboolean
tfg_engine_wait_all_finish (TfgEngine *self, GAsyncResult *result, GError **error)
{
  return tfg_wait_finish (self, result, tfg_engine_wait_all_async, error);
}

/**
 * tfg_engine_wait_for_room_async:
 * @self: the engine
 * @cancellable: (nullable): ends the wait
 * @callback: (scope async): called when the wait is over
 * @user_data: (closure): data for @callback
 *
 * Waits, without blocking, until pending work is at most half its bounds. A main loop that pushes
 * less than the other half each time is never held up by a push.
 */
void
tfg_engine_wait_for_room_async (TfgEngine *self,
                                GCancellable *cancellable,
                                GAsyncReadyCallback callback,
                                gpointer user_data)
{
  g_return_if_fail (TFG_IS_ENGINE (self));

  GTask *task = g_task_new (self, cancellable, callback, user_data);

  g_task_set_source_tag (task, tfg_engine_wait_for_room_async);
  tfg_wait_for_room_async (task);
}

/**
 * tfg_engine_wait_for_room_finish:
 * @self: the engine
 * @result: what the callback was given
 * @error: where to store an error
 *
 * Gets the outcome of tfg_engine_wait_for_room_async().
 *
 * Returns: %FALSE if the wait was cancelled
 */
gboolean
tfg_engine_wait_for_room_finish (TfgEngine *self, GAsyncResult *result, GError **error)
{
  return tfg_wait_finish (self, result, tfg_engine_wait_for_room_async, error);
}
