#include "config.h"

#include "tfg-error-private.h"
#include "tfg-scheduler-private.h"

/**
 * SECTION:tfg-completion
 * @title: TfgCompletion
 * @short_description: Ends a task after its function has returned
 *
 * A task normally ends when its function returns. A function that only starts the work, such as a
 * download or a timer, calls tfg_completion_defer() and keeps the completion. The task then holds
 * its variables, but no thread, until tfg_completion_done() or tfg_completion_fail() is called,
 * from any thread.
 *
 * A deferred task fails with %TFG_ERROR_ABANDONED if its completion is finalized first, or at
 * tfg_shutdown().
 */

/* Guarded by the scheduler's lock. */
typedef struct
{
  /* NULL once the outcome is settled. */
  TfgRawTask *task;
  /* Keeps the user's data alive for as long as the work may use it. */
  gpointer owner;
  void (*unref_owner) (gpointer owner);
} TfgCompletionPrivate;

G_DEFINE_TYPE_WITH_PRIVATE (TfgCompletion, tfg_completion, G_TYPE_OBJECT)

/* Comes before the task ends, so that a wait finds the user's data freed. */
static void
drop_owner_and_unlock (TfgCompletionPrivate *priv)
{
  gpointer owner = g_steal_pointer (&priv->owner);

  tfg_unlock ();
  if (owner != NULL)
    priv->unref_owner (owner);
}

static void
tfg_completion_finalize (GObject *object)
{
  TfgCompletionPrivate *priv = tfg_completion_get_instance_private (TFG_COMPLETION (object));
  GError *error = NULL;

  tfg_lock ();
  if (priv->owner != NULL)
    {
      drop_owner_and_unlock (priv);
      tfg_lock ();
    }

  if (priv->task != NULL && priv->task->user->deferred)
    tfg_set_error (&error, TFG_ERROR_ABANDONED,
                   _ ("“%s” was deferred, and then dropped without being completed"),
                   priv->task->name);
  if (priv->task != NULL)
    tfg_user_task_complete_locked (priv->task, error);
  tfg_unlock ();

  G_OBJECT_CLASS (tfg_completion_parent_class)->finalize (object);
}

static void
tfg_completion_class_init (TfgCompletionClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = tfg_completion_finalize;
}

static void
tfg_completion_init (TfgCompletion *self)
{
  tfg_thread_get ();
}

void
tfg_completion_bind (TfgCompletion *self, TfgRawTask *task)
{
  TfgCompletionPrivate *priv = tfg_completion_get_instance_private (self);

  priv->task = task;
  priv->owner = task->user->klass->ref_owner (task->user->owner);
  priv->unref_owner = task->user->klass->unref_owner;
  task->user->completion = self;
}

void
tfg_completion_unbind_locked (TfgRawTask *task)
{
  TfgCompletion *self = g_steal_pointer (&task->user->completion);

  if (self != NULL)
    ((TfgCompletionPrivate *) tfg_completion_get_instance_private (self))->task = NULL;
}

void
tfg_completion_function_returned (TfgCompletion *self, GError *error)
{
  TfgCompletionPrivate *priv = tfg_completion_get_instance_private (self);
  TfgRawTask *task = tfg_current_thread->task;

  tfg_lock ();
  if (error == NULL && priv->task != NULL && task->user->deferred)
    {
      tfg_unlock ();
      return;
    }

  tfg_user_task_complete_locked (task, error);
  drop_owner_and_unlock (priv);
}

TfgRawTask *
tfg_completion_get_task_locked (TfgCompletion *self, gpointer *owner)
{
  TfgCompletionPrivate *priv = tfg_completion_get_instance_private (self);

  *owner = priv->owner;
  return priv->owner != NULL ? priv->task : NULL;
}

static gboolean
fail_as_ended (GError **error)
{
  return tfg_fail (error, TFG_ERROR_RELEASED, _ ("the task has been completed already"));
}

static gboolean
complete (TfgCompletion *self, const GError *cause, GError **error)
{
  TfgCompletionPrivate *priv = tfg_completion_get_instance_private (self);
  TfgThread *thread = tfg_thread_get ();
  /* Dropping the user's data may drop the caller's own reference. */
  g_autoptr (TfgCompletion) held = g_object_ref (self);

  tfg_lock ();
  drop_owner_and_unlock (tfg_completion_get_instance_private (held));

  tfg_lock ();
  tfg_bulk_close_own_locked (thread);
  gboolean pending = priv->task != NULL;
  if (pending)
    tfg_user_task_complete_locked (priv->task, cause != NULL ? g_error_copy (cause) : NULL);
  tfg_scheduler_leave (thread);

  return pending || fail_as_ended (error);
}

/**
 * tfg_completion_defer:
 * @self: a completion
 * @error: where to store an error
 *
 * Keeps the task pending after its function returns. If the function fails, the task ends all the
 * same.
 *
 * Returns: %FALSE if the task has been completed already
 */
gboolean
tfg_completion_defer (TfgCompletion *self, GError **error)
{
  g_return_val_if_fail (TFG_IS_COMPLETION (self), FALSE);

  TfgCompletionPrivate *priv = tfg_completion_get_instance_private (self);

  tfg_lock ();
  gboolean pending = priv->task != NULL;
  if (pending)
    priv->task->user->deferred = TRUE;
  tfg_unlock ();

  return pending || fail_as_ended (error);
}

/**
 * tfg_completion_done:
 * @self: a completion
 * @error: where to store an error
 *
 * Ends the task with success, as soon as its function has returned.
 *
 * Returns: %FALSE if the task has been completed already
 */
gboolean
tfg_completion_done (TfgCompletion *self, GError **error)
{
  g_return_val_if_fail (TFG_IS_COMPLETION (self), FALSE);

  return complete (self, NULL, error);
}

/**
 * tfg_completion_fail:
 * @self: a completion
 * @cause: why the task failed
 * @error: where to store an error
 *
 * Ends the task with an error, as soon as its function has returned.
 *
 * Returns: %FALSE if the task has been completed already
 */
gboolean
tfg_completion_fail (TfgCompletion *self, const GError *cause, GError **error)
{
  g_return_val_if_fail (TFG_IS_COMPLETION (self), FALSE);
  g_return_val_if_fail (cause != NULL, FALSE);

  return complete (self, cause, error);
}
