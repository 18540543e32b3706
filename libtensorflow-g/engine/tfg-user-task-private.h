#pragma once

#include "tfg-main-queue-private.h"
#include "tfg-task.h"
#include "tfg-thread-private.h"

typedef struct
{
  /* Makes the handle for one run. Without it, that is a plain TfgCompletion. */
  TfgCompletion *(*new_completion) (TfgRawTask *task);
  /* Calls the user's code. */
  gboolean (*call) (TfgRawTask *task, TfgCompletion *completion, GError **error);

  gpointer (*ref_owner) (gpointer owner);
  void (*unref_owner) (gpointer owner);

  /* A class with these two joins: its tasks end only after their inner work, and inherit its first
   * unreported error. @release comes before that end, on a worker if need be, and @settle_locked
   * at it. Both also come for a task whose push fails, which is @withdrawn. */
  void (*release) (TfgRawTask *task);
  void (*settle_locked) (TfgRawTask *task, gboolean withdrawn);
} TfgUserTaskClass;

/* While a joining task holds @outer, @inner stands for the same thing to its inner work. Every task
 * that uses @inner counts as inner work. The task's payload keeps both alive until it is released.
 */
typedef struct
{
  TfgRawVariable *inner;
  TfgRawVariable *outer;
} TfgInnerVariable;

/* The part of a task that runs a user's code. Guarded by the scheduler's lock. */
typedef struct _TfgUserTask
{
  const TfgUserTaskClass *klass;
  /* Whose code it is. It is dropped where that code runs, as JavaScript requires. */
  gpointer owner;
  /* NULL means the elastic pool. */
  TfgMainQueue *queue;
  gpointer data;

  /* What travels from the pusher. Inner random operators number their streams within @random. */
  gboolean training;
  TfgRandomStream random;

  TfgInnerVariable *inner_variables;
  guint n_inner_variables;

  TfgLink children;
  guint n_children;
  /* Unreported faults may name it as their parent. */
  gboolean has_faults;

  /* The thread that has to go on before the task can end, if that is known. */
  TfgThread *thread;
  /* Not a reference. It and the handle forget each other when either is done with. */
  TfgCompletion *completion;
  gboolean deferred;

  /* NULL unless the profiler records the task. */
  struct _TfgTaskProfile *profile;
} TfgUserTask;

static inline gboolean
tfg_raw_task_joins (const TfgRawTask *self)
{
  return self->user != NULL && self->user->klass->settle_locked != NULL;
}

/* Makes a task with @data_size zeroed bytes at task->user->data. It refers to @owner and @queue,
 * and copies @name. */
TfgRawTask *tfg_user_task_new (const TfgUserTaskClass *klass,
                               gpointer owner,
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

/* Lets go of the task's owner unless the task is deferred, and so may still need it. Takes @error,
 * which may be NULL. */
void tfg_completion_function_returned (TfgCompletion *self, GError *error);

/* The handle's task and its owner, or NULL once it has been completed. */
TfgRawTask *tfg_completion_get_task_locked (TfgCompletion *self, gpointer *owner);

/* Calls @func on the queue's thread and waits for it: directly, if that is this thread. */
gboolean tfg_main_queue_call (TfgMainQueue *queue,
                              const char *name,
                              TfgTaskFunc func,
                              gpointer data,
                              GError **error);

/* Calls a user's free function, which may block: at once, or if this is a worker then from the
 * elastic pool. A wait for everything that covers the worker's task covers that call too. */
void tfg_free_off_workers (GDestroyNotify func, gpointer data);

/* JavaScript can only be called on its own thread. */
gboolean tfg_closure_is_javascript (GDestroyNotify destroy);
gboolean tfg_type_is_javascript (GType type);
