#include "config.h"

#include <sched.h>

#include "tfg-scheduler-private.h"

#define SPIN_US 50

/* Between polls, so that a spinner leaves the cache line to the thread that is pushing. */
#define POLL_GAP_NS 400

_Thread_local TfgThread *tfg_current_thread;

static pthread_key_t exit_key;

/* Guarded by the scheduler's lock. Each thread that retires joins the one before it, so that
 * joining the last one joins them all. */
static TfgLink unused_records = TFG_LIST_INIT (unused_records);
static pthread_t last_retired;
static gboolean any_retired;

static void
give_up_record (gpointer data)
{
  TfgThread *self = data;

  tfg_current_thread = NULL;

  /* An interpreter that is shutting down ends threads in the middle of a callback. */
  if (self->task != NULL)
    return;

  tfg_lock ();
  tfg_bulk_close_own_locked (self);
  tfg_raw_task_return_stock_locked (self);
  if (self->n_deferred == 0)
    tfg_list_append (&unused_records, &self->link);
  tfg_unlock ();
}

/* The instruction takes from 3 to 150 cycles, depending on the processor. */
static atomic_uint relaxations_per_us = 16;

static void
time_relaxation (void)
{
  const guint count = 256;
  gint64 shortest = G_MAXINT64;

  for (guint round = 0; round < 3; round++)
    {
      gint64 begin = tfg_profile_get_time ();

      for (guint i = 0; i < count; i++)
        tfg_cpu_relax ();
      gint64 elapsed = tfg_profile_get_time () - begin;
      shortest = MIN (shortest, elapsed);
    }
  atomic_store (&relaxations_per_us, CLAMP ((gint64) count * 1000 / MAX (shortest, 1), 4, 2000));
}

void
tfg_cpu_delay (guint nanoseconds)
{
  for (guint left =
           atomic_load_explicit (&relaxations_per_us, memory_order_relaxed) * nanoseconds / 1000;
       left > 0; left--)
    tfg_cpu_relax ();
}

static void
set_up (void)
{
  time_relaxation ();
  pthread_key_create (&exit_key, give_up_record);
  tfg_set_up ();
}

TfgThread *
tfg_thread_adopt (void)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  TfgThread *self;

  pthread_once (&once, set_up);

  tfg_lock ();
  if (tfg_list_is_empty (&unused_records))
    {
      self = g_new0 (TfgThread, 1);
      tfg_list_init (&self->link);
      sem_init (&self->wake_up, 0, 0);
    }
  else
    {
      self = TFG_CONTAINER_OF (unused_records.next, TfgThread, link);
      tfg_list_remove (&self->link);
      self->scope = (TfgThreadScope){ 0 };
      self->in_elastic_pool = FALSE;
    }
  tfg_unlock ();

  pthread_setspecific (exit_key, self);
  tfg_current_thread = self;
  return self;
}

static gboolean
spin_for_wake_up (TfgThread *self)
{
  for (gint64 end = g_get_monotonic_time () + SPIN_US; g_get_monotonic_time () < end;
       sched_yield ())
    if (sem_trywait (&self->wake_up) == 0)
      return TRUE;
  return FALSE;
}

void
tfg_thread_park_locked (TfgThread *self, gint64 deadline)
{
  struct timespec time = { deadline / G_USEC_PER_SEC, deadline % G_USEC_PER_SEC * 1000 };

  /* A device often ends its work sooner than a sleeper can be woken. */
  gboolean spins = self->wait != NULL && tfg_scheduler.n_launched > 0;

  tfg_unlock ();
  gboolean is_woken = spins && spin_for_wake_up (self);

  if (!is_woken && deadline < 0)
    sem_wait (&self->wake_up);
  else if (!is_woken)
    sem_clockwait (&self->wake_up, CLOCK_MONOTONIC, &time);
  tfg_lock ();
}

gboolean
tfg_thread_spin_until (atomic_uint *flag, guint value)
{
  gint64 deadline = g_get_monotonic_time () + SPIN_US;

  do
    {
      for (guint poll = 0; poll < 8; poll++)
        {
          tfg_cpu_delay (POLL_GAP_NS);
          if (atomic_load_explicit (flag, memory_order_acquire) == value)
            return TRUE;
        }

      /* There are as many workers as cores, so a spinner may be on the pusher's. */
      sched_yield ();
    }
  while (g_get_monotonic_time () < deadline);

  return FALSE;
}

static gpointer
run_thread (gpointer data)
{
  void (*func) (TfgThread *) = data;
  TfgThread *self = tfg_thread_get ();

  tfg_lock ();
  func (self);
  pthread_t previous = last_retired;
  gboolean has_previous = any_retired;
  last_retired = pthread_self ();
  any_retired = TRUE;
  tfg_unlock ();

  if (has_previous)
    pthread_join (previous, NULL);
  return NULL;
}

gboolean
tfg_thread_start_locked (const char *name, void (*func) (TfgThread *thread))
{
  pthread_t thread;

  if (pthread_create (&thread, NULL, run_thread, func) != 0)
    return FALSE;
  pthread_setname_np (thread, name);
  return TRUE;
}

void
tfg_threads_join (void)
{
  tfg_lock ();
  pthread_t last = last_retired;
  gboolean any = any_retired;
  any_retired = FALSE;
  tfg_unlock ();

  if (any)
    pthread_join (last, NULL);
}

void
tfg_threads_detach_locked (void)
{
  if (any_retired)
    pthread_detach (last_retired);
  any_retired = FALSE;
}

void
tfg_threads_forget_locked (void)
{
  any_retired = FALSE;
}
