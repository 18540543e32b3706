#include "config.h"

#include "tfg-error-private.h"
#include "tfg-scheduler-private.h"
#include "tfg-seed-private.h"
#include "tfg-stream-private.h"

/**
 * SECTION:tfg-context
 * @title: TfgContext
 * @short_description: A device on which arrays live and tasks run
 *
 * A context is a device, such as cpu(0). There is one object for each, and it is never freed.
 *
 * cpu(0), cpu(1) and so on are distinct: each has its own memory pool, random streams and count of
 * pending work, and the inputs of an operator must all be on the same one. They share the engine's
 * workers, so any of them can use every core.
 *
 * gpu(0), gpu(1) and so on are the machine's CUDA devices. Their arrays are in the device's memory,
 * and are used like any others, except that they cannot be mapped.
 *
 * New arrays go to the thread's default context unless another is named.
 */

#define MAX_CPU_INDEX 1023
#define MAX_GPUS 64
#define FIRST_GPU (MAX_CPU_INDEX + 1)

G_DEFINE_FINAL_TYPE (TfgContext, tfg_context, G_TYPE_OBJECT)

enum
{
  PROP_NAME = 1,
  PROP_DEVICE_TYPE,
  PROP_INDEX,
  PROP_PENDING_TASKS,
  PROP_MEMORY_IN_USE,
  PROP_MEMORY_POOLED,
  N_PROPS
};

static guint idle_signal;

/* The CPUs and then the GPUs. Filled under the scheduler's lock, which also guards the rest. */
static _Atomic (TfgContext *) contexts[FIRST_GPU + MAX_GPUS];
static TfgDevice *staging;

static void
deliver_idle (TfgNotice *notice)
{
  TfgContext *self = TFG_CONTAINER_OF (notice, TfgContext, idle_notice);

  if (tfg_context_get_pending_tasks (self) == 0 &&
      g_signal_has_handler_pending (self, idle_signal, 0, FALSE))
    g_signal_emit (self, idle_signal, 0);
}

/* Contexts are made only here, with the base constructor: ours gives out the existing ones. */
static TfgContext *
create (const TfgBackend *backend, int index, int slot)
{
  g_autoptr (GTypeClass) klass = g_type_class_ref (TFG_TYPE_CONTEXT);
  TfgContext *self = (TfgContext *) g_type_create_instance (G_TYPE_FROM_CLASS (klass));
  guint64 entropy = (guint64) g_random_int () << 32 | g_random_int ();

  tfg_thread_get ();
  self->device = tfg_device_new (backend, index);
  TfgDevice *pinned =
      backend->accelerator != NULL ? tfg_device_new (backend->accelerator->staging, 0) : NULL;
  self->index = index;
  tfg_notice_init_global (&self->idle_notice, deliver_idle);

  tfg_lock ();
  TfgContext *winner = atomic_load (&contexts[slot]);
  if (winner == NULL)
    {
      if (pinned != NULL)
        {
          self->staging = staging = staging != NULL ? staging : pinned;
          self->streams = tfg_streams_new_locked (self);
        }
      tfg_context_start_streams_locked (self, slot, entropy);
      atomic_store (&contexts[slot], self);
    }
  tfg_unlock ();

  if (winner == NULL)
    return self;
  g_object_unref (self);
  return winner;
}

static TfgContext *
get_cpu (int index)
{
  TfgContext *self = atomic_load_explicit (&contexts[index], memory_order_acquire);

  return self != NULL ? self : create (&tfg_cpu_backend, index, index);
}

static GObject *
tfg_context_constructor (GType type, guint n_properties, GObjectConstructParam *properties)
{
  return g_object_ref (G_OBJECT (tfg_context_get_default ()));
}

static void
tfg_context_get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  TfgContext *self = TFG_CONTEXT (object);

  switch (id)
    {
    case PROP_NAME:
      g_value_set_string (value, tfg_context_get_name (self));
      break;
    case PROP_DEVICE_TYPE:
      g_value_set_string (value, tfg_context_get_device_type (self));
      break;
    case PROP_INDEX:
      g_value_set_int (value, self->index);
      break;
    case PROP_PENDING_TASKS:
      g_value_set_uint (value, tfg_context_get_pending_tasks (self));
      break;
    case PROP_MEMORY_IN_USE:
      g_value_set_uint64 (value, tfg_context_get_memory_in_use (self));
      break;
    case PROP_MEMORY_POOLED:
      g_value_set_uint64 (value, tfg_context_get_memory_pooled (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
    }
}

static void
tfg_context_class_init (TfgContextClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags flags = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;
  GParamSpec *properties[N_PROPS] = { NULL };

  object_class->constructor = tfg_context_constructor;
  object_class->get_property = tfg_context_get_property;

  /**
   * TfgContext:name:
   *
   * The context's name, such as "cpu(0)".
   */
  properties[PROP_NAME] = g_param_spec_string ("name", NULL, NULL, NULL, flags);

  /**
   * TfgContext:device-type:
   *
   * The kind of device: "cpu" or "gpu".
   */
  properties[PROP_DEVICE_TYPE] = g_param_spec_string ("device-type", NULL, NULL, NULL, flags);

  /**
   * TfgContext:index:
   *
   * The device's number among those of its kind.
   */
  properties[PROP_INDEX] = g_param_spec_int ("index", NULL, NULL, 0, G_MAXINT, 0, flags);

  /**
   * TfgContext:pending-tasks:
   *
   * How many tasks on this context have been pushed and have not ended. It changes too often to be
   * notified.
   */
  properties[PROP_PENDING_TASKS] =
      g_param_spec_uint ("pending-tasks", NULL, NULL, 0, G_MAXUINT, 0, flags);

  /**
   * TfgContext:memory-in-use:
   *
   * The bytes that arrays and running tasks have taken from this context's pool. On a CPU, arrays
   * of at most 64 bytes and those that share a #GBytes of the caller's take none. It is not
   * notified.
   */
  properties[PROP_MEMORY_IN_USE] =
      g_param_spec_uint64 ("memory-in-use", NULL, NULL, 0, G_MAXUINT64, 0, flags);

  /**
   * TfgContext:memory-pooled:
   *
   * The bytes kept for reuse. They go back to the system when the engine has been idle for a
   * second. It is not notified.
   */
  properties[PROP_MEMORY_POOLED] =
      g_param_spec_uint64 ("memory-pooled", NULL, NULL, 0, G_MAXUINT64, 0, flags);

  g_object_class_install_properties (object_class, N_PROPS, properties);

  /**
   * TfgContext::idle:
   * @self: the context
   *
   * Emitted on the global main context when the last pending task on this context has ended.
   */
  idle_signal = g_signal_new ("idle", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL,
                              NULL, G_TYPE_NONE, 0);
}

static void
tfg_context_init (TfgContext *self)
{
}

/**
 * tfg_cpu:
 * @index: the device's number, from 0 to 1023
 * @error: where to store an error
 *
 * Gets the context cpu(@index).
 *
 * Returns: (transfer none): the context
 */
TfgContext *
tfg_cpu (int index, GError **error)
{
  if (index >= 0 && index <= MAX_CPU_INDEX)
    return get_cpu (index);

  tfg_set_error (error, TFG_ERROR_CONTEXT,
                 _ ("there is no cpu(%d): the index must be from 0 to %d"), index, MAX_CPU_INDEX);
  return NULL;
}

/**
 * tfg_get_n_gpus:
 *
 * Counts the GPUs that can be used. The first call loads the CUDA module and starts the driver.
 *
 * Returns: the number; if it is 0, tfg_gpu() tells why
 */
guint
tfg_get_n_gpus (void)
{
  const TfgBackend *backend = tfg_cuda_module_get (NULL);

  return backend != NULL ? MIN (backend->accelerator->n_devices, MAX_GPUS) : 0;
}

static gboolean
open_gpu (int index, GError **error)
{
  const TfgBackend *backend = tfg_cuda_module_get (error);
  guint count = tfg_get_n_gpus ();

  if (backend == NULL)
    return FALSE;
  if ((guint) index >= count)
    return tfg_fail (error, TFG_ERROR_CONTEXT, _ ("the index must be from 0 to %u"), count - 1);
  return backend->accelerator->open (index, error);
}

/**
 * tfg_gpu:
 * @index: the device's number, from 0
 * @error: where to store an error
 *
 * Gets the context gpu(@index). If there is none, the error is %TFG_ERROR_CONTEXT, and says what is
 * missing: the CUDA module, the driver or the device.
 *
 * Returns: (transfer none): the context
 */
TfgContext *
tfg_gpu (int index, GError **error)
{
  TfgContext *self = (guint) index < MAX_GPUS ? atomic_load (&contexts[FIRST_GPU + index]) : NULL;
  g_autoptr (GError) cause = NULL;

  if (self != NULL)
    return self;
  if (open_gpu (index, &cause))
    return create (tfg_cuda_module_get (NULL), index, FIRST_GPU + index);

  tfg_set_error (error, TFG_ERROR_CONTEXT, _ ("there is no gpu(%d): %s"), index, cause->message);
  return NULL;
}

/**
 * tfg_context_get_default:
 *
 * Gets this thread's default context. It starts as cpu(0); inside a task it is the task's.
 *
 * Returns: (transfer none): the context
 */
TfgContext *
tfg_context_get_default (void)
{
  TfgContext *self = tfg_thread_get ()->scope.context;

  return self != NULL ? self : get_cpu (0);
}

/**
 * tfg_context_make_default:
 * @self: a context
 *
 * Makes this the calling thread's default context.
 *
 * Returns: (transfer none): the previous default, to be made the default again afterwards
 */
TfgContext *
tfg_context_make_default (TfgContext *self)
{
  g_return_val_if_fail (TFG_IS_CONTEXT (self), NULL);

  TfgContext *previous = tfg_context_get_default ();

  tfg_thread_get ()->scope.context = self;
  return previous;
}

/**
 * tfg_context_get_name:
 * @self: a context
 *
 * Gets #TfgContext:name.
 *
 * Returns: the name
 */
const char *
tfg_context_get_name (TfgContext *self)
{
  g_return_val_if_fail (TFG_IS_CONTEXT (self), NULL);

  return tfg_device_get_name (self->device);
}

/**
 * tfg_context_get_device_type:
 * @self: a context
 *
 * Gets #TfgContext:device-type.
 *
 * Returns: the kind of device
 */
const char *
tfg_context_get_device_type (TfgContext *self)
{
  g_return_val_if_fail (TFG_IS_CONTEXT (self), NULL);

  return tfg_device_get_backend (self->device)->name;
}

/**
 * tfg_context_get_index:
 * @self: a context
 *
 * Gets #TfgContext:index.
 *
 * Returns: the device's number
 */
int
tfg_context_get_index (TfgContext *self)
{
  g_return_val_if_fail (TFG_IS_CONTEXT (self), 0);

  return self->index;
}

/**
 * tfg_context_get_pending_tasks:
 * @self: a context
 *
 * Gets #TfgContext:pending-tasks.
 *
 * Returns: the number of tasks
 */
guint
tfg_context_get_pending_tasks (TfgContext *self)
{
  g_return_val_if_fail (TFG_IS_CONTEXT (self), 0);

  tfg_lock ();
  guint count = self->n_pending;
  tfg_unlock ();
  return count;
}

/**
 * tfg_context_get_memory_in_use:
 * @self: a context
 *
 * Gets #TfgContext:memory-in-use.
 *
 * Returns: the number of bytes
 */
guint64
tfg_context_get_memory_in_use (TfgContext *self)
{
  g_return_val_if_fail (TFG_IS_CONTEXT (self), 0);

  return tfg_device_get_memory_use (self->device).in_use;
}

/**
 * tfg_context_get_memory_pooled:
 * @self: a context
 *
 * Gets #TfgContext:memory-pooled.
 *
 * Returns: the number of bytes
 */
guint64
tfg_context_get_memory_pooled (TfgContext *self)
{
  g_return_val_if_fail (TFG_IS_CONTEXT (self), 0);

  return tfg_device_get_memory_use (self->device).pooled;
}

/**
 * tfg_context_wait:
 * @self: a context
 * @error: where to store an error
 *
 * Like tfg_engine_wait_all(), for the tasks on this context only.
 *
 * Returns: %FALSE if one of them failed and no wait has reported that yet
 */
gboolean
tfg_context_wait (TfgContext *self, GError **error)
{
  return tfg_context_wait_timed (self, -1, error);
}

/**
 * tfg_context_wait_timed:
 * @self: a context
 * @timeout_us: how long to wait, in microseconds; a negative value means for ever
 * @error: where to store an error
 *
 * Like tfg_context_wait(), but gives up with %TFG_ERROR_TIMED_OUT. The work goes on.
 *
 * Returns: %TRUE if the tasks have ended and there is no error to report
 */
gboolean
tfg_context_wait_timed (TfgContext *self, gint64 timeout_us, GError **error)
{
  g_return_val_if_fail (TFG_IS_CONTEXT (self), FALSE);

  return tfg_wait_for_all (self, timeout_us, error);
}

/**
 * tfg_context_wait_async:
 * @self: a context
 * @cancellable: (nullable): ends the wait, and leaves the work alone
 * @callback: (scope async): called when the wait is over
 * @user_data: (closure): data for @callback
 *
 * Waits, without blocking, for the tasks pushed on this context so far and their inner work.
 */
void
tfg_context_wait_async (TfgContext *self,
                        GCancellable *cancellable,
                        GAsyncReadyCallback callback,
                        gpointer user_data)
{
  g_return_if_fail (TFG_IS_CONTEXT (self));

  GTask *task = g_task_new (self, cancellable, callback, user_data);

  g_task_set_source_tag (task, tfg_context_wait_async);
  tfg_wait_for_all_async (self, task);
}

/**
 * tfg_context_wait_finish:
 * @self: a context
 * @result: what the callback was given
 * @error: where to store an error
 *
 * Gets the outcome of tfg_context_wait_async().
 *
 * Returns: %FALSE if the wait was cancelled, or has an error to report
 */
gboolean
tfg_context_wait_finish (TfgContext *self, GAsyncResult *result, GError **error)
{
  return tfg_wait_finish (self, result, tfg_context_wait_async, error);
}
