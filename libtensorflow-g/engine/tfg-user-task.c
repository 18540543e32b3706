#include "config.h"

#include "tfg-error-private.h"
#include "tfg-scheduler-private.h"

static void
drop_owner (TfgRawTask *task)
{
  g_clear_pointer (&task->user->owner, task->user->klass->unref_owner);
}

TfgRawTask *
tfg_user_task_new (const TfgUserTaskClass *klass,
                   gpointer owner,
                   const char *name,
                   TfgContext *context,
                   TfgMainQueue *queue,
                   gsize n_variables,
                   gsize data_size)
{
  static const TfgRawTaskClass raw_class = { .clear = drop_owner };
  gsize name_size = strlen (name) + 1;
  TfgRawTask *task = tfg_raw_task_new (&raw_class, NULL, context, n_variables,
                                       sizeof (TfgUserTask) + data_size + name_size);
  TfgUserTask *user = task->payload;

  *user = (TfgUserTask){
    .klass = klass,
    .owner = klass->ref_owner (owner),
    .queue = queue != NULL ? tfg_main_queue_ref (queue) : NULL,
    .data = memset (user + 1, 0, data_size),
    .training = tfg_current_thread->scope.training,

    .children = TFG_LIST_INIT (user->children),
  };

  task->kind = TFG_TASK_USER;
  task->user = user;
  task->name = memcpy ((char *) user->data + data_size, name, name_size);
  return task;
}

static void
fail_locked (TfgRawTask *task, GError *error)
{
  if (task->fault == NULL)
    task->fault = tfg_fault_new (error);
  else
    g_error_free (error);
}

/* Tells whether the task is left ready for its last step. */
static gboolean
end_locked (TfgRawTask *task)
{
  if (!tfg_raw_task_joins (task))
    {
      tfg_scheduler_finish_locked (task);
      return FALSE;
    }

  tfg_join_begin_locked (task);
  return task->state == TFG_TASK_READY;
}

void
tfg_user_task_complete_locked (TfgRawTask *task, GError *error)
{
  TfgUserTask *user = task->user;

  if (error != NULL)
    fail_locked (task, error);
  tfg_completion_unbind_locked (task);

  if (task->state == TFG_TASK_DEFERRED)
    {
      if (user->thread != NULL)
        user->thread->n_deferred--;
      end_locked (task);
    }
}

static GError *
call_in_scope (TfgRawTask *task, TfgThread *thread, TfgCompletion *completion)
{
  TfgThreadScope own_scope = thread->scope;
  GError *error = NULL;

  thread->scope = (TfgThreadScope){ .context = task->context, .training = task->user->training };
  gboolean success = task->user->klass->call (task, completion, &error);
  tfg_bulk_flush (thread);
  thread->scope = own_scope;

  /* Bindings print an exception that they cannot convert, and return FALSE. */
  if (!success && error == NULL)
    tfg_set_error (&error, TFG_ERROR_FAILED, _ ("“%s” failed without giving a reason"), task->name);
  return error;
}

static void
call_user (TfgRawTask *task, TfgThread *thread)
{
  const TfgUserTaskClass *klass = task->user->klass;
  g_autoptr (TfgCompletion) completion = klass->new_completion != NULL
                                             ? klass->new_completion (task)
                                             : g_object_new (TFG_TYPE_COMPLETION, NULL);

  tfg_completion_bind (completion, task);
  tfg_completion_function_returned (completion, call_in_scope (task, thread, completion));
}

void
tfg_user_task_run_locked (TfgRawTask *task, TfgThread *thread)
{
  TfgUserTask *user = task->user;
  TfgRawTask *outer = thread->task;

  /* Finalizers are users' code as well, so they too run as part of the task. */
  tfg_bulk_close_own_locked (thread);
  user->thread = thread;
  thread->task = task;
  thread->depth++;
  tfg_scheduler.n_user_threads += outer == NULL;
  if (user->profile != NULL)
    tfg_profile_begin_call_locked (task);
  tfg_unlock ();

  if (!task->skipped)
    call_user (task, thread);
  task->klass->clear (task);

  tfg_lock ();
  tfg_scheduler.n_user_threads -= outer == NULL;
  tfg_bulk_close_own_locked (thread);
  thread->depth--;
  thread->task = outer;
  if (user->profile != NULL)
    tfg_profile_end_call_locked (task);

  if (user->completion == NULL || !user->deferred)
    {
      tfg_completion_unbind_locked (task);
      if (end_locked (task))
        tfg_scheduler_run_built_in_locked (task);
      return;
    }

  task->state = TFG_TASK_DEFERRED;
  if (user->queue != NULL)
    thread->n_deferred++;
  else
    user->thread = NULL;

  if (tfg_scheduler.n_shutdowns > 0)
    tfg_shutdown_fail_deferred_locked (task);
}
