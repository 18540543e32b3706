#include "config.h"

#include <sched.h>

#include "tfg-scheduler-private.h"

/* How long the engine has to be idle before the memory pools are trimmed. */
#define TRIM_US G_USEC_PER_SEC

/* Tasks are left to a wait that is expected to follow their push within this time, up to so many.
 */
#define SOON_US 25
#define MAX_LEFT_TASKS 16

/* So many spins outlast the last slice of a network's layer, or a small layer that is not split. */
#define PATIENT_SPINS 4

static TfgWorkers *const workers = &tfg_scheduler.workers;

static gboolean
has_ready_task (void)
{
  return workers->ready.length > 0 && !tfg_scheduler.naive;
}

static gboolean
has_work (void)
{
  return workers->n_open_lanes > 0 || has_ready_task ();
}

/* Whether the only work is a task that a waiting thread may run. */
static gboolean
has_lone_short_task (void)
{
  return workers->ready.length == 1 && tfg_scheduler.n_running == 0 &&
         tfg_task_is_short (tfg_ready_queue_peek (&workers->ready));
}

static guint
count_awake (void)
{
  guint n_awake = workers->n_threads;

  TFG_LIST_FOREACH (link, &workers->sleepers)
    n_awake--;
  return n_awake;
}

/* A worker on the stand-in's core would only compete with it. Once it sleeps, its next wake-up puts
 * it on a core that is idle. */
static gboolean
is_replaced (void)
{
  return workers->stand_in != NULL && workers->stand_in_cpu == sched_getcpu ();
}

static void
spin_locked (void)
{
  gboolean hinted = TRUE;

  workers->n_searching++;
  while (hinted && !has_work () && !is_replaced ())
    {
      tfg_unlock ();
      hinted = tfg_thread_spin_until (&tfg_scheduler.work_hint, TRUE);
      tfg_lock_lightly ();
    }
  workers->n_searching--;
}

/* The thread that wakes a sleeper takes it off the list and counts it as searching. */
static void
sleep_locked (TfgThread *thread)
{
  tfg_list_append (&workers->sleepers, &thread->link);
  gboolean trims = workers->trim_requested && count_awake () == 0;

  while (tfg_link_is_listed (&thread->link))
    {
      guint64 sequence = tfg_scheduler.sequence;
      gint64 deadline = trims ? g_get_monotonic_time () + TRIM_US : -1;

      tfg_thread_park_locked (thread, deadline);

      if (trims && tfg_scheduler.sequence == sequence && tfg_scheduler.n_launched == 0 &&
          g_get_monotonic_time () >= deadline)
        {
          trims = workers->trim_requested = FALSE;
          tfg_unlock ();
          tfg_devices_trim ();
          tfg_lock ();
        }
    }
  workers->n_searching--;
}

/* Taking turns at the lock moves the graph from core to core, which costs more than a very short
 * task does. A worker that has been doing so for a few such tasks stays away while the other thread
 * goes on, and later runs what has piled up in one go. */
#define TURNS_TO_NOTICE 4
#define SHORT_TASK_NS 2000
#define ABSENCE_NS 12000
#define MAX_ABSENCES 16

typedef struct
{
  /* The scheduler's count after this worker's last task. */
  guint n_unlocks;
  guint n_turns;
  gint64 since;
} Contention;

static void
stay_away_locked (void)
{
  workers->n_searching++;
  for (guint i = 0; i < MAX_ABSENCES; i++)
    {
      guint alone = tfg_scheduler.n_unlocks + 1;

      tfg_unlock ();
      sched_yield ();
      tfg_cpu_delay (ABSENCE_NS);
      tfg_lock_lightly ();

      /* The other has stopped, or has got to tasks that are worth sharing. */
      if (tfg_scheduler.n_unlocks - alone < ABSENCE_NS / SHORT_TASK_NS || workers->n_open_lanes > 0)
        break;
    }
  workers->n_searching--;
}

static void
run_task_locked (Contention *contention)
{
  TfgRawTask *task = tfg_ready_queue_peek (&workers->ready);

  tfg_raw_task_prefetch (task->soon);
  tfg_scheduler_work_locked (task);

  /* Running dry and being handed the next task is a turn too. */
  gboolean alone = tfg_scheduler.n_unlocks == contention->n_unlocks + 1;
  contention->n_unlocks = tfg_scheduler.n_unlocks;
  if (alone || ++contention->n_turns < TURNS_TO_NOTICE)
    return;

  gint64 now = tfg_profile_get_time ();
  if (now - contention->since < (gint64) 2 * TURNS_TO_NOTICE * SHORT_TASK_NS)
    {
      stay_away_locked ();
      now = tfg_profile_get_time ();
    }
  *contention = (Contention){ .n_unlocks = tfg_scheduler.n_unlocks, .since = now };
}

/* A thread that is woken while all cores are busy takes the core of the one that wakes it. That one
 * must hold no work then, or the other workers would have to wait for it. */
static void
wake_others_locked (void)
{
  workers->n_searching++;
  tfg_unlock ();
  tfg_lock_lightly ();
  workers->n_searching--;
}

static void
run_worker (TfgThread *thread)
{
  Contention contention = { 0 };

  workers->n_searching--;

  while (workers->n_threads <= workers->limit)
    {
      if (tfg_scheduler.n_deferred_calls > 0)
        wake_others_locked ();
      /* Slices come first: they belong to older tasks, whose memory is in the cache. */
      else if (workers->n_open_lanes > 0)
        tfg_parallel_help_locked ();
      else if (has_ready_task ())
        run_task_locked (&contention);
      else if (tfg_scheduler.n_shutdowns > 0)
        break;
      else
        {
          spin_locked ();
          if (!has_work () && tfg_scheduler.n_shutdowns == 0 &&
              workers->n_threads <= workers->limit)
            sleep_locked (thread);
        }
    }

  workers->n_threads--;
}

static gboolean
rouse_one (void)
{
  if (!tfg_list_is_empty (&workers->sleepers))
    {
      TfgThread *thread = TFG_CONTAINER_OF (workers->sleepers.previous, TfgThread, link);

      tfg_list_remove (&thread->link);
      tfg_wake_locked (thread);
    }
  else if (workers->n_threads < workers->limit &&
           tfg_thread_start_locked ("tfg-worker", run_worker))
    workers->n_threads++;
  else
    return FALSE;

  workers->n_searching++;
  return TRUE;
}

void
tfg_workers_balance_locked (guint demand)
{
  if (workers->stand_in != NULL)
    {
      guint hint = workers->n_open_lanes > 0 || workers->stand_in->done;

      demand -= workers->n_open_lanes > 0 && workers->stand_in_is_free;
      if (atomic_load_explicit (&tfg_scheduler.stand_in_hint, memory_order_relaxed) != hint)
        atomic_store_explicit (&tfg_scheduler.stand_in_hint, hint, memory_order_relaxed);
    }

  while (workers->n_searching < demand && rouse_one ())
    ;

  /* A task is left to the wait that is expected. If none comes, a worker finds it at the end of its
   * spin, which is about as soon as a sleeper would have been woken. */
  guint has_news =
      demand > 0 && !(workers->expects_wait && tfg_scheduler.n_pending <= MAX_LEFT_TASKS &&
                      has_lone_short_task ());

  if (workers->n_searching > 0 &&
      atomic_load_explicit (&tfg_scheduler.work_hint, memory_order_relaxed) != has_news)
    atomic_store_explicit (&tfg_scheduler.work_hint, has_news, memory_order_relaxed);

  if (G_UNLIKELY (workers->n_threads == 0 && demand > 0))
    tfg_scheduler_do_without_threads_locked ();
}

void
tfg_workers_note_push_locked (void)
{
  if (workers->idle_until != 0)
    workers->expects_wait = FALSE;
  workers->idle_until = g_get_monotonic_time ();
}

void
tfg_workers_note_wait_locked (void)
{
  if (workers->idle_until != 0)
    workers->expects_wait =
        workers->limit > 1 && g_get_monotonic_time () - workers->idle_until < SOON_US;
  workers->idle_until = 0;
}

/* Putting the waiter to sleep, waking a worker on its core and waking the waiter again takes longer
 * than many tasks do. The waiter runs only short built-in tasks and their slices, which never
 * block, and only while the tasks leave a worker over. */
gboolean
tfg_workers_stand_in_locked (TfgWait *wait)
{
  gboolean is_useful = TRUE;

  if (workers->stand_in != NULL || tfg_scheduler.naive || tfg_scheduler.n_launched > 0 ||
      tfg_scheduler.n_running + workers->ready.length == 0 ||
      tfg_scheduler.n_running + workers->ready.length >= workers->limit)
    return FALSE;

  workers->stand_in = wait;
  workers->stand_in_cpu = sched_getcpu ();
  workers->stand_in_is_free = workers->n_open_lanes == 0 && !has_lone_short_task ();
  if (has_lone_short_task ())
    {
      /* As on a worker, a user's free function must not run inside the task: it may wait for it. */
      tfg_current_thread->work = tfg_ready_queue_peek (&workers->ready);
      tfg_scheduler_run_built_in_locked (tfg_current_thread->work);
      tfg_current_thread->work = NULL;
    }
  else if (workers->stand_in_is_free)
    {
      /* It stands in no more once it has slept, so it waits longer while other tasks are to come.
       */
      int n_spins = tfg_scheduler.n_pending > tfg_scheduler.n_running + 1 ? PATIENT_SPINS : 1;

      tfg_unlock ();
      is_useful = FALSE;
      for (int i = 0; i < n_spins && !is_useful; i++)
        is_useful = tfg_thread_spin_until (&tfg_scheduler.stand_in_hint, TRUE);
      tfg_lock ();
    }
  else if ((is_useful = tfg_parallel_is_short_locked ()))
    tfg_parallel_help_locked ();
  workers->stand_in = NULL;
  return is_useful;
}

void
tfg_workers_wake_all_locked (void)
{
  while (!tfg_list_is_empty (&workers->sleepers))
    rouse_one ();
}

void
tfg_workers_request_trim (void)
{
  tfg_lock ();
  workers->trim_requested = TRUE;
  if (count_awake () == 0)
    rouse_one ();
  tfg_unlock ();
}
