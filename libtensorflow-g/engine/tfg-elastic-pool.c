#include "config.h"

#include "tfg-scheduler-private.h"

#define RETIRE_US G_USEC_PER_SEC

static TfgElasticPool *const pool = &tfg_scheduler.pool;

/* Beyond the limit a task starts only when nothing else can move: nesting then never deadlocks,
 * and a flood of callbacks that wait for built-in operators starts no flood of threads. */
static gboolean
may_start (void)
{
  if (pool->ready.length == 0 || tfg_scheduler.naive)
    return FALSE;
  return pool->n_busy < pool->limit ||
         (pool->n_blocked == pool->n_busy && tfg_scheduler.n_running == 0 &&
          tfg_scheduler.workers.ready.length == 0);
}

/* One thread spins for the next task, which saves a stream of short ones a wake-up each. */
static void
spin_locked (void)
{
  if (pool->n_searching > 0)
    return;

  pool->n_searching++;
  tfg_unlock ();
  tfg_thread_spin_until (&tfg_scheduler.pool_hint, TRUE);
  tfg_lock ();
  pool->n_searching--;
}

/* Returns FALSE if no thread had a use for this one in time. */
static gboolean
sleep_locked (TfgThread *thread)
{
  gint64 deadline = g_get_monotonic_time () + RETIRE_US;

  tfg_list_append (&pool->sleepers, &thread->link);
  while (tfg_link_is_listed (&thread->link) && g_get_monotonic_time () < deadline)
    tfg_thread_park_locked (thread, deadline);

  gboolean roused = !tfg_link_is_listed (&thread->link);
  tfg_list_remove (&thread->link);
  pool->n_searching -= roused;
  return roused;
}

static void
run_pool_thread (TfgThread *thread)
{
  thread->in_elastic_pool = TRUE;
  pool->n_searching--;

  for (;;)
    {
      if (!may_start ())
        spin_locked ();

      if (may_start ())
        {
          pool->n_busy++;
          tfg_scheduler_run_locked (thread, tfg_ready_queue_peek (&pool->ready));
          pool->n_busy--;
        }
      else if (tfg_scheduler.n_shutdowns > 0 || !sleep_locked (thread))
        break;
    }

  thread->in_elastic_pool = FALSE;
  pool->n_threads--;
}

static gboolean
rouse_one (void)
{
  if (!tfg_list_is_empty (&pool->sleepers))
    {
      /* The latest sleeper, so that the others get to retire. */
      TfgThread *thread = TFG_CONTAINER_OF (pool->sleepers.previous, TfgThread, link);

      tfg_list_remove (&thread->link);
      tfg_wake_locked (thread);
    }
  else if (tfg_thread_start_locked ("tfg-user", run_pool_thread))
    pool->n_threads++;
  else
    return FALSE;

  pool->n_searching++;
  return TRUE;
}

/* One thread is roused at a time. If tasks are left when it has taken one, it rouses the next. */
void
tfg_elastic_pool_balance_locked (void)
{
  guint wanted = may_start ();

  if (wanted && pool->n_searching == 0 && !rouse_one () && pool->n_blocked == pool->n_threads)
    tfg_scheduler_do_without_threads_locked ();

  if (atomic_load_explicit (&tfg_scheduler.pool_hint, memory_order_relaxed) != wanted)
    atomic_store_explicit (&tfg_scheduler.pool_hint, wanted, memory_order_relaxed);
}

void
tfg_elastic_pool_wake_all_locked (void)
{
  while (!tfg_list_is_empty (&pool->sleepers))
    rouse_one ();
}
