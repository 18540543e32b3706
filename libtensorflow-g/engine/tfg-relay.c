#include "config.h"

#include "tfg-scheduler-private.h"

/* Has a user's function called on another thread, because it must not run on this one. */

typedef struct
{
  TfgTaskFunc func;
  gpointer data;
} Errand;

static gboolean
run_errand (TfgRawTask *task, TfgCompletion *completion, GError **error)
{
  const Errand *errand = task->user->data;

  return errand->func (completion, errand->data, error);
}

gboolean
tfg_main_queue_call (TfgMainQueue *queue,
                     const char *name,
                     TfgTaskFunc func,
                     gpointer data,
                     GError **error)
{
  static const TfgUserTaskClass klass = { NULL, run_errand, g_object_ref, g_object_unref };
  TfgContext *context = tfg_context_get_default ();

  if (tfg_main_queue_is_served_here (queue))
    return func (NULL, data, error);

  TfgRawTask *task = tfg_user_task_new (&klass, context, name, context, queue, 0, sizeof (Errand));
  *(Errand *) task->user->data = (Errand){ func, data };
  return tfg_raw_task_push_and_wait (task, error);
}

typedef struct
{
  GDestroyNotify func;
  gpointer data;
} Garbage;

static gboolean
free_garbage (TfgRawTask *task, TfgCompletion *completion, GError **error)
{
  const Garbage *garbage = task->user->data;

  garbage->func (garbage->data);
  return TRUE;
}

void
tfg_free_off_workers (GDestroyNotify func, gpointer data)
{
  static const TfgUserTaskClass klass = { NULL, free_garbage, g_object_ref, g_object_unref };
  const TfgRawTask *work = tfg_thread_get ()->work;

  if (work == NULL)
    {
      func (data);
      return;
    }

  TfgRawTask *task =
      tfg_user_task_new (&klass, work->context, "free", work->context, NULL, 0, sizeof (Garbage));
  *(Garbage *) task->user->data = (Garbage){ func, data };

  tfg_lock ();
  tfg_raw_task_add_to_pending_locked (task, work->parent);
  if (work->parent == NULL)
    {
      task->root = work->root;
      tfg_waits_count_locked (task, +1);
    }
  tfg_scheduler_make_ready_locked (task);
  tfg_unlock ();
}
