#pragma once

#include "tfg-completion.h"
#include "tfg-main-queue-private.h"
#include "tfg-thread-private.h"

typedef struct
{
  /* Makes the handle for one run. */
  TfgCompletion *(*new_completion) (TfgRawTask *task);
  /* Calls the user's code. */
  gboolean (*call) (TfgRawTask *task, TfgCompletion *completion, GError **error);
} TfgUserTaskClass;

/* The part of a task that runs a user's code. Guarded by the scheduler's lock. */
typedef struct _TfgUserTask
{
  const TfgUserTaskClass *klass;
  /* Whose code it is. It is dropped where that code runs, as JavaScript requires. */
  GObject *owner;
  /* NULL means the elastic pool. */
  TfgMainQueue *queue;
  gpointer data;

  /* What travels from the pusher. Inner random operators number their streams within @random. */
  gboolean training;
  TfgRandomStream random;

  TfgLink children;
  guint n_children;
  /* Unreported faults may name it as their parent. */
  gboolean has_faults;

  /* The thread that has to go on before the task can end, if that is known. */
  TfgThread *thread;
  /* Not a reference. It and the handle forget each other when either is done with. */
  TfgCompletion *completion;
  gboolean deferred;
} TfgUserTask;

/* Makes a task with @data_size zeroed bytes at task->user->data. It refers to @owner and @queue,
 * and copies @name. */
TfgRawTask *tfg_user_task_new (const TfgUserTaskClass *klass,
                               GObject *owner,
                               const char *name,
                               TfgContext *context,
                               TfgMainQueue *queue,
                               gsize n_variables,
                               gsize data_size);

/* Runs the user's code, dropping the lock meanwhile, and ends the task unless it was deferred. */
void tfg_user_task_run_locked (TfgRawTask *task, TfgThread *thread);

/* Settles the outcome of a running or deferred task, taking @error, which may be NULL. The task
 * ends now, or when its function returns. */
void tfg_user_task_complete_locked (TfgRawTask *task, GError *error);

/* The link between a task and its handle. */
void tfg_completion_bind (TfgCompletion *self, TfgRawTask *task);
void tfg_completion_unbind_locked (TfgRawTask *task);

/* Lets go of the task's owner, unless the task was deferred and may still need it. */
void tfg_completion_function_returned (TfgCompletion *self);

/* JavaScript can only be called on its own thread. */
gboolean tfg_closure_is_javascript (GDestroyNotify destroy);
