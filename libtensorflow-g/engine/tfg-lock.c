#include "config.h"

#include "tfg-scheduler-private.h"

/* A thread that finds the lock taken stays away for longer and longer before it sleeps. The holder
 * then gets through a run of tasks with the graph in its cache, which beats taking turns. */
#define FIRST_BACKOFF 8
#define LAST_BACKOFF 512

void
tfg_lock (void)
{
  for (guint backoff = FIRST_BACKOFF; pthread_mutex_trylock (&tfg_scheduler.lock) != 0;
       backoff *= 2)
    {
      if (backoff > LAST_BACKOFF)
        {
          pthread_mutex_lock (&tfg_scheduler.lock);
          return;
        }
      for (guint i = 0; i < backoff; i++)
        tfg_cpu_relax ();
    }
}

static void
unlock_and_call (void)
{
  TfgScheduler *scheduler = &tfg_scheduler;
  TfgDeferredCall few[TFG_MAX_DEFERRED_CALLS];
  guint n_calls = scheduler->n_deferred_calls;
  TfgDeferredCall *calls = n_calls <= G_N_ELEMENTS (few) ? few : g_new (TfgDeferredCall, n_calls);

  memcpy (calls, scheduler->deferred_calls, n_calls * sizeof *calls);
  scheduler->n_deferred_calls = 0;
  pthread_mutex_unlock (&scheduler->lock);

  for (guint i = 0; i < n_calls; i++)
    calls[i].func (calls[i].data);
  if (calls != few)
    g_free (calls);
}

/* Every change of state ends here, so this is the one place that has to notice a need for threads,
 * and no wake-up can be lost. */
void
tfg_unlock (void)
{
  TfgScheduler *scheduler = &tfg_scheduler;
  guint demand =
      scheduler->workers.n_open_lanes + (scheduler->naive ? 0 : scheduler->workers.ready.length);

  if (G_UNLIKELY (!tfg_list_is_empty (&scheduler->waits[TFG_WAIT_ROOM])))
    tfg_throttle_release_locked ();
  if (demand > 0 || scheduler->workers.n_searching > 0)
    tfg_workers_balance_locked (demand);
  if (scheduler->pool.ready.length > 0 || scheduler->pool.n_searching > 0)
    tfg_elastic_pool_balance_locked ();

  if (scheduler->n_deferred_calls > 0)
    unlock_and_call ();
  else
    pthread_mutex_unlock (&scheduler->lock);
}

void
tfg_after_unlock (void (*func) (gpointer data), gpointer data)
{
  TfgScheduler *scheduler = &tfg_scheduler;

  if (scheduler->n_deferred_calls == scheduler->deferred_calls_capacity)
    {
      scheduler->deferred_calls_capacity += TFG_MAX_DEFERRED_CALLS;
      scheduler->deferred_calls =
          g_renew (TfgDeferredCall, scheduler->deferred_calls, scheduler->deferred_calls_capacity);
    }
  scheduler->deferred_calls[scheduler->n_deferred_calls++] = (TfgDeferredCall){ func, data };
}

static void
wake (gpointer thread)
{
  sem_post (&((TfgThread *) thread)->wake_up);
}

void
tfg_wake_locked (TfgThread *thread)
{
  tfg_after_unlock (wake, thread);
}
