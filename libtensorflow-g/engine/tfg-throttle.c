#include "config.h"

#include "tfg-scheduler-private.h"

/* A user's task may be waiting, in a way that we cannot see, for the very thread that we hold
 * back. So whenever nothing but users' code has been running for this long, with no task ending,
 * the bounds are raised by their own size; they drop again as soon as tasks end. */
#define STALL_US G_USEC_PER_SEC

/* Guarded by the scheduler's lock. */
static guint n_stalls;
static guint64 n_ended_at_stall;

static guint64
count_ended (void)
{
  return tfg_scheduler.sequence - tfg_scheduler.n_pending - tfg_scheduler.n_bulked;
}

/* A callback answers only for its own pushes. Held back by its pusher's flood, it could never make
 * the room that it waits for. */
static guint
count_pending (const TfgRawTask *pusher)
{
  return pusher != NULL ? pusher->user->n_children
                        : tfg_scheduler.n_pending + tfg_scheduler.n_bulked;
}

/* However large its arrays, a program gets enough tasks in flight to keep the workers busy. */
static guint
min_in_flight (void)
{
  return 2 * tfg_scheduler.workers.limit + 2;
}

static gboolean
is_full (const TfgRawTask *pusher)
{
  guint count = count_pending (pusher);

  if (count_ended () != n_ended_at_stall)
    n_stalls = 0;
  return count / (n_stalls + 1) >= tfg_scheduler.max_pending ||
         (tfg_scheduler.pending_bytes / (n_stalls + 1) > tfg_scheduler.max_pending_bytes &&
          count >= min_in_flight ());
}

/* Half the bound, so that one wake-up is good for many pushes. */
static gboolean
has_room (const TfgRawTask *pusher)
{
  guint count = count_pending (pusher);

  return count <= tfg_scheduler.max_pending / 2 &&
         (tfg_scheduler.pending_bytes <= tfg_scheduler.max_pending_bytes / 2 ||
          count < min_in_flight ());
}

void
tfg_throttle_release_locked (void)
{
  TFG_LIST_FOREACH (link, &tfg_scheduler.waits[TFG_WAIT_ROOM])
    {
      TfgWait *wait = TFG_CONTAINER_OF (link, TfgWait, link);

      if (has_room (wait->pusher) ||
          (wait->thread != NULL && !tfg_scheduler_is_advancing_locked ()))
        tfg_wait_end_locked (wait);
      else if (!tfg_scheduler_is_advancing_locked ())
        tfg_bulks_close_all_locked ();
    }
}

void
tfg_throttle_locked (TfgThread *thread)
{
  TfgWait wait = { .pusher = thread->task };

  if (thread->scope.never_wait || !is_full (thread->task))
    return;

  tfg_wait_begin_locked (&wait, TFG_WAIT_ROOM);
  for (;;)
    {
      guint64 n_ended = count_ended ();

      tfg_wait_park_locked (&wait, thread, g_get_monotonic_time () + STALL_US);
      if (wait.done)
        return;
      if (count_ended () == n_ended && tfg_scheduler.n_running == 0)
        break;
    }

  n_stalls = count_pending (thread->task) / tfg_scheduler.max_pending;
  n_stalls = MAX (n_stalls, tfg_scheduler.pending_bytes / tfg_scheduler.max_pending_bytes);
  n_ended_at_stall = count_ended ();
  tfg_wait_withdraw_locked (&wait);
}
