#include "config.h"

#include "tfg-error-private.h"
#include "tfg-scheduler-private.h"
#include "tfg-seed-private.h"
#include "tfg-task-private.h"

/**
 * SECTION:tfg-task
 * @title: TfgTask
 * @short_description: A function of yours, with the variables that it uses
 *
 * A task is pushed with tfg_engine_push(), any number of times. Each push takes the variables and
 * properties as they are then, and runs the function once they allow it.
 *
 * The function may block: it runs on a pool of its own, never on the workers that compute arrays.
 * It starts with the task's context as the default, with its pusher's training flag, and with
 * recording off. It may push and wait; a wait for something that needs this very task fails with
 * %TFG_ERROR_WOULD_DEADLOCK.
 */

G_DEFINE_ENUM_TYPE (TfgAffinity,
                    tfg_affinity,
                    G_DEFINE_ENUM_VALUE (TFG_AFFINITY_POOL, "pool"),
                    G_DEFINE_ENUM_VALUE (TFG_AFFINITY_MAIN_CONTEXT, "main-context"))

typedef struct
{
  TfgRawVariable *variable;
  TfgUse use;
} Use;

struct _TfgTask
{
  GObject parent_instance;
  char *name;
  TfgTaskFunc func;
  gpointer user_data;
  GDestroyNotify destroy;
  TfgMainQueue *queue;
  gboolean is_javascript;

  /* One thread may push the task while another changes it. */
  GMutex lock;
  GArray *uses;
  atomic_int priority;
  atomic_int affinity;
  _Atomic (TfgContext *) context;
};

G_DEFINE_FINAL_TYPE (TfgTask, tfg_task, G_TYPE_OBJECT)

enum
{
  PROP_NAME = 1,
  PROP_PRIORITY,
  PROP_AFFINITY,
  PROP_CONTEXT,
  N_PROPS
};

static GParamSpec *properties[N_PROPS];

static void
tfg_task_finalize (GObject *object)
{
  TfgTask *self = TFG_TASK (object);

  if (self->destroy != NULL)
    self->destroy (self->user_data);
  for (guint i = 0; i < self->uses->len; i++)
    tfg_raw_variable_unref (g_array_index (self->uses, Use, i).variable);
  g_array_unref (self->uses);
  g_mutex_clear (&self->lock);
  tfg_main_queue_unref (self->queue);
  g_free (self->name);

  G_OBJECT_CLASS (tfg_task_parent_class)->finalize (object);
}

static void
tfg_task_get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  TfgTask *self = TFG_TASK (object);

  switch (id)
    {
    case PROP_NAME:
      g_value_set_string (value, tfg_task_get_name (self));
      break;
    case PROP_PRIORITY:
      g_value_set_int (value, tfg_task_get_priority (self));
      break;
    case PROP_AFFINITY:
      g_value_set_enum (value, (int) tfg_task_get_affinity (self));
      break;
    case PROP_CONTEXT:
      g_value_set_object (value, tfg_task_get_context (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
    }
}

static void
tfg_task_set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  TfgTask *self = TFG_TASK (object);

  switch (id)
    {
    case PROP_PRIORITY:
      tfg_task_set_priority (self, g_value_get_int (value));
      break;
    case PROP_AFFINITY:
      tfg_task_set_affinity (self, g_value_get_enum (value));
      break;
    case PROP_CONTEXT:
      tfg_task_set_context (self, g_value_get_object (value));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
    }
}

static void
tfg_task_class_init (TfgTaskClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags flags = G_PARAM_READWRITE | G_PARAM_EXPLICIT_NOTIFY | G_PARAM_STATIC_STRINGS;

  object_class->finalize = tfg_task_finalize;
  object_class->get_property = tfg_task_get_property;
  object_class->set_property = tfg_task_set_property;

  /**
   * TfgTask:name:
   *
   * What the task is called in signals and messages.
   */
  properties[PROP_NAME] =
      g_param_spec_string ("name", NULL, NULL, "task", G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);

  /**
   * TfgTask:priority:
   *
   * Among ready tasks, higher priorities start first. It never overrides a dependency.
   */
  properties[PROP_PRIORITY] =
      g_param_spec_int ("priority", NULL, NULL, G_MININT, G_MAXINT, 0, flags);

  /**
   * TfgTask:affinity:
   *
   * Where the function runs.
   */
  properties[PROP_AFFINITY] =
      g_param_spec_enum ("affinity", NULL, NULL, TFG_TYPE_AFFINITY, TFG_AFFINITY_POOL, flags);

  /**
   * TfgTask:context:
   *
   * The context that the task counts as work of; %NULL means its pusher's default.
   */
  properties[PROP_CONTEXT] = g_param_spec_object ("context", NULL, NULL, TFG_TYPE_CONTEXT, flags);

  g_object_class_install_properties (object_class, N_PROPS, properties);
}

static void
tfg_task_init (TfgTask *self)
{
  self->queue = tfg_main_queue_ref_thread_default ();
  self->uses = g_array_new (FALSE, FALSE, sizeof (Use));
  g_mutex_init (&self->lock);
}

static gboolean
call (TfgRawTask *task, TfgCompletion *completion, GError **error)
{
  TfgTask *self = TFG_TASK (task->user->owner);

  return self->func (completion, self->user_data, error);
}

gboolean
tfg_task_push (TfgTask *self, gboolean deletes, GError **error)
{
  static const TfgUserTaskClass klass = { NULL, call, g_object_ref, g_object_unref };

  if (self->func == NULL)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("the task has no function"));

  /* Variables are only ever added, so the first @n_uses are still there below. */
  g_mutex_lock (&self->lock);
  guint n_uses = self->uses->len;
  g_mutex_unlock (&self->lock);

  TfgMainQueue *queue =
      tfg_task_get_affinity (self) == TFG_AFFINITY_MAIN_CONTEXT ? self->queue : NULL;
  TfgRawTask *task =
      tfg_user_task_new (&klass, G_OBJECT (self), tfg_task_get_name (self),
                         tfg_context_or_default (tfg_task_get_context (self)), queue, n_uses, 0);

  task->user->random = tfg_context_take_inner_streams (task->context);
  task->priority = tfg_task_get_priority (self);
  task->deletes = deletes != FALSE;

  g_mutex_lock (&self->lock);
  for (guint i = 0; i < n_uses; i++)
    tfg_raw_task_use (task, g_array_index (self->uses, Use, i).variable,
                      g_array_index (self->uses, Use, i).use);
  g_mutex_unlock (&self->lock);

  return tfg_raw_task_push (task, error);
}

void
tfg_task_set_javascript (TfgTask *self, gboolean is_javascript)
{
  self->is_javascript = is_javascript;
}

/**
 * tfg_task_new:
 * @name: (nullable): what to call the task in signals and messages
 * @func: (scope notified) (closure user_data) (destroy destroy): the work
 * @user_data: data for @func
 * @destroy: (nullable): frees @user_data, once the task is dropped and no push of it is pending
 *
 * Makes a task with no variables.
 *
 * Returns: (transfer full): the task
 */
TfgTask *
tfg_task_new (const char *name, TfgTaskFunc func, gpointer user_data, GDestroyNotify destroy)
{
  TfgTask *self = g_object_new (TFG_TYPE_TASK, NULL);

  self->name = name != NULL ? g_utf8_make_valid (name, -1) : NULL;
  self->func = func;
  self->user_data = user_data;
  self->destroy = destroy;
  self->is_javascript = tfg_closure_is_javascript (destroy);
  return self;
}

/**
 * tfg_task_add_variable:
 * @self: a task
 * @variable: a variable
 * @access: what the task does to it
 * @error: where to store an error
 *
 * Declares a use of a variable. One that is added twice counts once, with both accesses: a read
 * and an overwrite make an update.
 *
 * Returns: %FALSE if @access is not valid
 */
gboolean
tfg_task_add_variable (TfgTask *self, TfgVariable *variable, TfgAccess access, GError **error)
{
  g_return_val_if_fail (TFG_IS_TASK (self), FALSE);

  Use use;

  if (!TFG_IS_VARIABLE (variable))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("%s: a variable is missing"),
                     tfg_task_get_name (self));
  if (!tfg_access_to_use (access, &use.use, error))
    return FALSE;

  use.variable = tfg_raw_variable_ref (tfg_variable_get_raw (variable));
  g_mutex_lock (&self->lock);
  g_array_append_val (self->uses, use);
  g_mutex_unlock (&self->lock);
  return TRUE;
}

/**
 * tfg_task_get_name:
 * @self: a task
 *
 * Gets #TfgTask:name.
 *
 * Returns: the name
 */
const char *
tfg_task_get_name (TfgTask *self)
{
  g_return_val_if_fail (TFG_IS_TASK (self), NULL);

  return self->name != NULL ? self->name : "task";
}

/**
 * tfg_task_get_priority:
 * @self: a task
 *
 * Gets #TfgTask:priority.
 *
 * Returns: the priority
 */
int
tfg_task_get_priority (TfgTask *self)
{
  g_return_val_if_fail (TFG_IS_TASK (self), 0);

  return atomic_load (&self->priority);
}

/**
 * tfg_task_set_priority:
 * @self: a task
 * @priority: the priority; higher ones start first
 *
 * Sets #TfgTask:priority.
 */
void
tfg_task_set_priority (TfgTask *self, int priority)
{
  g_return_if_fail (TFG_IS_TASK (self));

  if (atomic_exchange (&self->priority, priority) != priority)
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_PRIORITY]);
}

/**
 * tfg_task_get_affinity:
 * @self: a task
 *
 * Gets #TfgTask:affinity.
 *
 * Returns: where the function runs
 */
TfgAffinity
tfg_task_get_affinity (TfgTask *self)
{
  g_return_val_if_fail (TFG_IS_TASK (self), TFG_AFFINITY_POOL);

  return self->is_javascript ? TFG_AFFINITY_MAIN_CONTEXT
                             : (TfgAffinity) atomic_load (&self->affinity);
}

/**
 * tfg_task_set_affinity:
 * @self: a task
 * @affinity: where the function runs
 *
 * Sets #TfgTask:affinity.
 */
void
tfg_task_set_affinity (TfgTask *self, TfgAffinity affinity)
{
  g_return_if_fail (TFG_IS_TASK (self));
  g_return_if_fail (affinity == TFG_AFFINITY_POOL || affinity == TFG_AFFINITY_MAIN_CONTEXT);

  if (atomic_exchange (&self->affinity, affinity) != (int) affinity && !self->is_javascript)
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_AFFINITY]);
}

/**
 * tfg_task_get_context:
 * @self: a task
 *
 * Gets #TfgTask:context.
 *
 * Returns: (transfer none) (nullable): the context
 */
TfgContext *
tfg_task_get_context (TfgTask *self)
{
  g_return_val_if_fail (TFG_IS_TASK (self), NULL);

  return atomic_load (&self->context);
}

/**
 * tfg_task_set_context:
 * @self: a task
 * @context: (nullable): a context
 *
 * Sets #TfgTask:context.
 */
void
tfg_task_set_context (TfgTask *self, TfgContext *context)
{
  g_return_if_fail (TFG_IS_TASK (self));
  g_return_if_fail (context == NULL || TFG_IS_CONTEXT (context));

  if (atomic_exchange (&self->context, context) != context)
    g_object_notify_by_pspec (G_OBJECT (self), properties[PROP_CONTEXT]);
}
