#include "config.h"

#include "tfg-error-private.h"
#include "tfg-scheduler-private.h"
#include "tfg-stream-private.h"

TfgRawTask *
tfg_wait_new_place (TfgRawVariable *variable, TfgUse use)
{
  TfgRawTask *place = tfg_raw_task_new (NULL, "wait", NULL, 1, 0);

  place->kind = TFG_TASK_WAIT;
  tfg_raw_task_use (place, variable, use);
  return place;
}

void
tfg_wait_begin_locked (TfgWait *self, TfgWaitKind kind)
{
  if (kind == TFG_WAIT_ALL)
    tfg_bulks_close_all_locked ();
  tfg_bulk_close_own_locked (tfg_current_thread);

  if (G_UNLIKELY (tfg_scheduler.n_launched > 0) && kind >= TFG_WAIT_ALL)
    tfg_streams_hurry_locked ();

  self->kind = kind;
  self->thread = self->notice == NULL ? tfg_current_thread : NULL;
  tfg_list_append (&tfg_scheduler.waits[kind], &self->link);
}

void
tfg_wait_begin_variable_locked (TfgWait *self, TfgRawTask *place)
{
  tfg_wait_begin_locked (self, TFG_WAIT_VARIABLE);
  self->task = place;
  place->wait = self;

  tfg_raw_task_restock_locked (tfg_current_thread, place->size_class);
  tfg_dependencies_enter_locked (place);
  if (place->n_waiting == 0)
    tfg_scheduler_finish_locked (place);
}

void
tfg_wait_begin_all_locked (TfgWait *self, TfgRawTask *pusher, TfgContext *context)
{
  tfg_wait_begin_locked (self, TFG_WAIT_ALL);
  self->pusher = pusher;
  self->context = context;
  self->last_root = tfg_scheduler.sequence;

  if (pusher == NULL)
    self->n_remaining = context != NULL ? context->n_pending : tfg_scheduler.n_pending;
  else
    for (TfgRawTask *task = NULL; (task = tfg_raw_task_next_in_tree (pusher, task)) != NULL;)
      self->n_remaining += tfg_wait_covers (self, task->root, task->context);

  if (self->n_remaining == 0)
    tfg_wait_end_locked (self);
}

static gboolean
descends_from (const TfgRawTask *task, const TfgRawTask *ancestor)
{
  while (ancestor != NULL && task != NULL && task->parent != ancestor)
    task = task->parent;
  return task != NULL;
}

void
tfg_waits_count_locked (const TfgRawTask *task, int change)
{
  TFG_LIST_FOREACH (link, &tfg_scheduler.waits[TFG_WAIT_ALL])
    {
      TfgWait *wait = TFG_CONTAINER_OF (link, TfgWait, link);

      if (tfg_wait_covers (wait, task->root, task->context) && descends_from (task, wait->pusher))
        {
          wait->n_remaining += change;
          if (wait->n_remaining == 0)
            tfg_wait_end_locked (wait);
        }
    }
}

/* Whoever wakes a thread counts it as running at once. Left to the thread itself, the elastic pool
 * would see all its threads blocked for a moment, and start another. */
static void
unblock (TfgThread *thread)
{
  thread->wait = NULL;
  tfg_scheduler.n_blocked_users -= thread->task != NULL;
  tfg_scheduler.pool.n_blocked -= thread->in_elastic_pool;
}

static void
wake (TfgWait *self)
{
  if (self->thread != NULL && self->thread->wait == self)
    {
      unblock (self->thread);
      tfg_wake_locked (self->thread);
    }
}

void
tfg_wait_end_locked (TfgWait *self)
{
  self->done = TRUE;
  tfg_list_remove (&self->link);
  if (self->notice != NULL)
    tfg_notice_post_locked (self->notice);
  wake (self);
}

void
tfg_waits_wake_locked (void)
{
  for (guint kind = 0; kind < TFG_WAIT_ROOM; kind++)
    TFG_LIST_FOREACH (link, &tfg_scheduler.waits[kind])
      wake (TFG_CONTAINER_OF (link, TfgWait, link));
}

void
tfg_wait_withdraw_locked (TfgWait *self)
{
  tfg_list_remove (&self->link);
  if (self->task != NULL)
    self->task->wait = NULL;
  if (self->kind == TFG_WAIT_VARIABLE)
    tfg_scheduler_finish_locked (self->task);
}

void
tfg_wait_park_locked (TfgWait *self, TfgThread *thread, gint64 deadline)
{
  thread->wait = self;
  tfg_scheduler.n_blocked_users += thread->task != NULL;
  tfg_scheduler.pool.n_blocked += thread->in_elastic_pool;

  do
    tfg_thread_park_locked (thread, deadline);
  while (thread->wait != NULL && (deadline < 0 || g_get_monotonic_time () < deadline));

  if (thread->wait != NULL)
    unblock (thread);
}

static void
set_deadlock_error (const TfgRawTask *task, GError **error)
{
  if (task->state == TFG_TASK_DEFERRED)
    tfg_set_error (error, TFG_ERROR_WOULD_DEADLOCK,
                   _ ("this wait would never end: it needs “%s”, which is deferred and needs this "
                      "thread’s main loop; wait asynchronously"),
                   task->name);
  else
    tfg_set_error (error, TFG_ERROR_WOULD_DEADLOCK,
                   _ ("this wait would never end: it needs “%s”, which is itself waiting here"),
                   task->name);
}

gboolean
tfg_wait_block_locked (TfgWait *self, TfgThread *thread, gint64 timeout_us, GError **error)
{
  gint64 deadline =
      timeout_us < 0 || timeout_us > G_MAXINT64 / 2 ? -1 : g_get_monotonic_time () + timeout_us;
  gboolean may_stand_in = thread->task == NULL && thread->n_deferred == 0;

  if (may_stand_in && timeout_us != 0)
    tfg_workers_note_wait_locked ();

  if (G_UNLIKELY (tfg_scheduler.logs_waits) && !self->done && timeout_us != 0)
    tfg_wait_log_locked (self);

  /* This wait may tie a ready task to a callback's wait on the thread that has to run it. */
  if (!self->done && thread->task != NULL &&
      (tfg_scheduler.n_ready_on_main > 0 || tfg_scheduler.naive))
    tfg_waits_wake_locked ();

  while (!self->done)
    {
      TfgRawTask *needed = NULL;
      TfgRawTask *stuck = NULL;

      if (deadline >= 0 && g_get_monotonic_time () >= deadline)
        {
          tfg_wait_withdraw_locked (self);
          return tfg_fail (error, TFG_ERROR_TIMED_OUT, _ ("the wait timed out"));
        }

      if (thread->task != NULL || thread->n_deferred > 0)
        stuck = tfg_wait_find_deadlock_locked (self, thread, &needed);
      /* A task that has started cannot be taken back. Its own wait is in the cycle too, and finds
       * that out once this thread sleeps. */
      if (stuck != NULL && self->kind == TFG_WAIT_TASK && self->task->state == TFG_TASK_RUNNING)
        {
          tfg_waits_wake_locked ();
          tfg_wait_park_locked (self, thread, deadline);
          continue;
        }
      if (stuck != NULL)
        {
          set_deadlock_error (stuck, error);
          tfg_wait_withdraw_locked (self);
          return FALSE;
        }

      /* A callback runs only what it needs. Otherwise a flood of callbacks that each wait would
       * all nest on one stack. */
      if (thread->task == NULL)
        needed = tfg_scheduler_peek_for_this_thread_locked ();

      if (needed != NULL)
        tfg_scheduler_run_locked (thread, needed);
      else if (may_stand_in)
        may_stand_in = tfg_workers_stand_in_locked (self);
      else
        tfg_wait_park_locked (self, thread, deadline);
    }

  return TRUE;
}

gboolean
tfg_wait_report_locked (TfgWait *self, GError **error)
{
  if (self->fault != NULL)
    {
      tfg_fault_report_locked (self->fault, error);
      g_clear_pointer (&self->fault, tfg_fault_unref);
      return FALSE;
    }

  if (self->kind == TFG_WAIT_ALL)
    TFG_LIST_FOREACH (link, &tfg_scheduler.faults)
      {
        TfgFault *fault = TFG_CONTAINER_OF (link, TfgFault, link);

        if (tfg_wait_covers (self, fault->root, fault->context) &&
            (self->pusher == NULL || self->pusher == fault->parent))
          return tfg_fault_report_locked (fault, error);
      }
  return TRUE;
}

static gboolean
block_and_leave (TfgWait *self, TfgThread *thread, gint64 timeout_us, GError **error)
{
  gboolean success = (self->done || tfg_wait_block_locked (self, thread, timeout_us, error)) &&
                     tfg_wait_report_locked (self, error);

  tfg_scheduler_leave (thread);
  return success;
}

/* After a task that ran inside its push, this spares a wait its place in the queue. */
static gboolean
is_all_well (TfgRawVariable *variable)
{
  tfg_lock ();
  gboolean is_well = tfg_scheduler.n_pending == 0 &&
                     tfg_list_is_empty (&tfg_scheduler.open_bulks) &&
                     tfg_raw_variable_resolve (variable)->fault == NULL;
  tfg_unlock ();
  return is_well;
}

gboolean
tfg_wait_for_variable (TfgRawVariable *variable, TfgUse use, gint64 timeout_us, GError **error)
{
  /* A cheap bulk runs here, sooner than a worker could wake. */
  tfg_bulk_flush (tfg_thread_get ());
  if (is_all_well (variable))
    return TRUE;

  TfgRawTask *place = tfg_wait_new_place (variable, use);
  TfgWait wait = { 0 };

  tfg_lock ();
  tfg_wait_begin_variable_locked (&wait, place);
  return block_and_leave (&wait, tfg_current_thread, timeout_us, error);
}

gboolean
tfg_wait_for_all (TfgContext *context, gint64 timeout_us, GError **error)
{
  TfgThread *thread = tfg_thread_get ();
  TfgWait wait = { 0 };

  tfg_lock ();
  tfg_wait_begin_all_locked (&wait, thread->task, context);
  return block_and_leave (&wait, thread, timeout_us, error);
}
