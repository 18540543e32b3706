#include "config.h"

#include <unistd.h>

#include "tfg-cpu-level-private.h"
#include "tfg-scheduler-private.h"
#include "tfg-stream-private.h"

/* How often an exit looks whether the running kernels have ended. */
#define POLL_US 1000

static gboolean
is_any_awaited_at_exit (void)
{
  for (TfgRawTask *task = NULL; (task = tfg_raw_task_next_in_tree (NULL, task)) != NULL;)
    if (task->awaited_at_exit)
      return TRUE;
  return FALSE;
}

/* exit() destroys oneDNN's static objects while our threads run on. So later kernels are the plain
 * ones, and those under way are waited for. Users' code is not: it may need an interpreter that has
 * gone. The same holds for CUDA's libraries, whose later tasks fail. */
static void
leave_onednn (void)
{
  TfgThread *thread = tfg_thread_get ();

  if (tfg_streams_close () || tfg_cpu_level_get () != TFG_CPU_LEVEL_PLAIN)
    {
      tfg_cpu_level_set (TFG_CPU_LEVEL_PLAIN);

      tfg_lock ();
      for (TfgRawTask *task = NULL; (task = tfg_raw_task_next_in_tree (NULL, task)) != NULL;)
        task->awaited_at_exit = task->kind == TFG_TASK_BUILT_IN && task->state == TFG_TASK_RUNNING;
      while (is_any_awaited_at_exit ())
        tfg_thread_park_locked (thread, g_get_monotonic_time () + POLL_US);
      tfg_unlock ();
    }

  tfg_lock ();
  tfg_threads_detach_locked ();
  tfg_unlock ();
}

/* Exit handlers run last in, first out, and oneDNN registers some at any time, so atexit() cannot
 * get ahead of them all. The exiting thread's C++ thread-local destructors run before any. */
extern int register_thread_destructor (void (*func) (void *),
                                       void *object,
                                       void *library) __asm__("__cxa_thread_atexit_impl")
    __attribute__ ((weak));

static void
on_main_thread_exit (void *unused)
{
  if (tfg_scheduler.global_queue != NULL)
    leave_onednn ();
}

__attribute__ ((constructor)) static void
watch_main_thread (void)
{
  if (register_thread_destructor != NULL && gettid () == getpid ())
    register_thread_destructor (on_main_thread_exit, NULL, &tfg_scheduler);
}

void
tfg_exit_set_up (void)
{
  /* For an exit from another thread. */
  (void) atexit (leave_onednn);
}
