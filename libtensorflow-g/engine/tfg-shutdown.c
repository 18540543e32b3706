#include "config.h"

#include "tfg-engine.h"
#include "tfg-error-private.h"
#include "tfg-scheduler-private.h"
#include "tfg-stream-private.h"

/* How often a shutdown looks whether the threads have retired. */
#define POLL_US 1000

static _Atomic (void (*) (void)) shutdown_hook;

void
tfg_shutdown_set_hook (void (*hook) (void))
{
  shutdown_hook = hook;
}

void
tfg_shutdown_fail_deferred_locked (TfgRawTask *task)
{
  GError *error = NULL;

  tfg_set_error (&error, TFG_ERROR_ABANDONED, _ ("“%s” was still deferred at shutdown"),
                 task->name);
  tfg_user_task_complete_locked (task, error);
}

static void
fail_all_deferred_locked (void)
{
  TfgRawTask *passed = NULL;
  TfgRawTask *task;

  while ((task = tfg_raw_task_next_in_tree (NULL, passed)) != NULL)
    if (task->state == TFG_TASK_DEFERRED)
      tfg_shutdown_fail_deferred_locked (task);
    else
      passed = task;
}

/* If other threads push on, ours are still needed, and are left running. */
static void
retire_threads_locked (TfgThread *thread)
{
  while (tfg_scheduler.n_pending == 0 &&
         (tfg_streams_retire_locked () ||
          tfg_scheduler.workers.n_threads + tfg_scheduler.pool.n_threads > 0))
    {
      tfg_workers_wake_all_locked ();
      tfg_elastic_pool_wake_all_locked ();
      tfg_thread_park_locked (thread, g_get_monotonic_time () + POLL_US);
    }
}

/* Returns FALSE if it could not wait. The first failure of a task stays in @failure. */
static gboolean
drain_locked (TfgThread *thread, GError **failure)
{
  TfgWait wait = { 0 };
  GError **error = *failure == NULL ? failure : NULL;

  fail_all_deferred_locked ();
  tfg_wait_begin_all_locked (&wait, NULL, NULL);
  if (!tfg_wait_block_locked (&wait, thread, -1, error))
    return FALSE;
  tfg_wait_report_locked (&wait, error);
  return TRUE;
}

/**
 * tfg_shutdown:
 * @error: where to store an error
 *
 * Finishes all pending work, fails the tasks that are deferred, joins the engine's threads and
 * frees pooled memory. The engine starts again if it is used afterwards.
 *
 * A program that exits without this loses its pending work, but exits cleanly. Python calls it at
 * exit. In a job with a “dist_async” store, it waits until every rank has made this call.
 *
 * Returns: %FALSE if a task failed and no wait has reported that, or if called from a task
 */
gboolean
tfg_shutdown (GError **error)
{
  TfgThread *thread = tfg_thread_get ();
  void (*hook) (void) = shutdown_hook;
  GError *failure = NULL;

  if (thread->task != NULL)
    return tfg_fail (error, TFG_ERROR_WOULD_DEADLOCK,
                     _ ("the engine cannot be shut down from inside the task “%s”"),
                     thread->task->name);

  tfg_lock ();
  tfg_scheduler.n_shutdowns++;
  if (drain_locked (thread, &failure) && hook != NULL)
    {
      tfg_unlock ();
      hook ();
      tfg_lock ();
      /* The hook's tasks, and then those that other ranks have caused in the meantime. */
      if (drain_locked (thread, &failure))
        drain_locked (thread, &failure);
    }
  retire_threads_locked (thread);
  tfg_scheduler.n_shutdowns--;
  tfg_unlock ();

  tfg_threads_join ();
  tfg_devices_trim ();
  if (failure != NULL)
    g_propagate_error (error, failure);
  return failure == NULL;
}
