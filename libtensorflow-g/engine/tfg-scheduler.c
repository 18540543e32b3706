#include "config.h"

#include "tfg-scheduler-private.h"
#include "tfg-stream-private.h"

TfgScheduler tfg_scheduler = {
  .open_bulks = TFG_LIST_INIT (tfg_scheduler.open_bulks),
  .top_level = TFG_LIST_INIT (tfg_scheduler.top_level),
  .workers = {
    .ready = TFG_READY_QUEUE_INIT (tfg_scheduler.workers.ready),
    .splits = TFG_LIST_INIT (tfg_scheduler.workers.splits),
    .sleepers = TFG_LIST_INIT (tfg_scheduler.workers.sleepers),
  },
  .pool = {
    .ready = TFG_READY_QUEUE_INIT (tfg_scheduler.pool.ready),
    .sleepers = TFG_LIST_INIT (tfg_scheduler.pool.sleepers),
  },
  .waits = {
    TFG_LIST_INIT (tfg_scheduler.waits[0]),
    TFG_LIST_INIT (tfg_scheduler.waits[1]),
    TFG_LIST_INIT (tfg_scheduler.waits[2]),
    TFG_LIST_INIT (tfg_scheduler.waits[3]),
  },
  .faults = TFG_LIST_INIT (tfg_scheduler.faults),
};

static inline TfgMainQueue *
main_queue_of (const TfgRawTask *task)
{
  return task->kind == TFG_TASK_USER ? task->user->queue : NULL;
}

static inline TfgReadyQueue *
ready_queue_of (const TfgRawTask *task)
{
  if (task->kind == TFG_TASK_BUILT_IN)
    return &tfg_scheduler.workers.ready;
  return task->user->queue != NULL ? &task->user->queue->tasks : &tfg_scheduler.pool.ready;
}

void
tfg_scheduler_make_ready_locked (TfgRawTask *task)
{
  if (task->kind == TFG_TASK_WAIT)
    {
      task->next = tfg_scheduler.granted_places;
      tfg_scheduler.granted_places = task;
      return;
    }

  task->state = TFG_TASK_READY;
  tfg_ready_queue_push (ready_queue_of (task), task);

  if (main_queue_of (task) != NULL)
    {
      tfg_scheduler.n_ready_on_main++;
      tfg_main_queue_arm_locked (main_queue_of (task));
    }
  if (main_queue_of (task) != NULL || tfg_scheduler.naive)
    tfg_waits_wake_locked ();
}

void
tfg_scheduler_claim_locked (TfgRawTask *task)
{
  if (task->state == TFG_TASK_READY)
    {
      tfg_ready_queue_remove (ready_queue_of (task), task);
      tfg_scheduler.n_ready_on_main -= main_queue_of (task) != NULL;
    }
  task->state = TFG_TASK_RUNNING;
}

static inline void
run_built_in_locked (TfgRawTask *task, void (*lock) (void))
{
  GError *error = NULL;

  tfg_scheduler_claim_locked (task);
  if (G_UNLIKELY (task->stream != NULL) && !task->skipped)
    {
      tfg_stream_run_locked (task);
      return;
    }

  tfg_scheduler.n_running++;
  tfg_unlock ();

  if (!task->skipped && !task->klass->run (task, &error))
    task->fault = tfg_fault_new (error);
  if (G_UNLIKELY (task->klass->hand_over_locked != NULL) && task->fault == NULL)
    {
      tfg_lock ();
      tfg_scheduler.n_running--;
      task->state = TFG_TASK_AWAY;
      task->klass->hand_over_locked (task);
      return;
    }
  if (task->klass->clear != NULL)
    task->klass->clear (task);

  lock ();
  tfg_scheduler.n_running--;
  tfg_scheduler_finish_locked (task);
}

void
tfg_scheduler_run_built_in_locked (TfgRawTask *task)
{
  run_built_in_locked (task, tfg_lock);
}

void
tfg_raw_task_bring_back (TfgRawTask *self, GError *error)
{
  if (error != NULL)
    self->fault = tfg_fault_new (error);
  if (self->klass->clear != NULL)
    self->klass->clear (self);

  tfg_lock ();
  tfg_scheduler_finish_locked (self);
  tfg_unlock ();
}

void
tfg_scheduler_work_locked (TfgRawTask *task)
{
  tfg_current_thread->work = task;
  run_built_in_locked (task, task->bulk != NULL ? tfg_lock_eagerly : tfg_lock_lightly);
  tfg_current_thread->work = NULL;
}

void
tfg_scheduler_run_locked (TfgThread *thread, TfgRawTask *task)
{
  if (task->kind == TFG_TASK_BUILT_IN)
    tfg_scheduler_run_built_in_locked (task);
  else
    {
      tfg_scheduler_claim_locked (task);
      tfg_user_task_run_locked (task, thread);
    }
}

static gboolean
spares_state (const TfgRawTask *task)
{
  for (guint i = 0; i < task->n_dependencies; i++)
    if (task->dependencies[i].use & TFG_USE_SPARE)
      return TRUE;
  return FALSE;
}

void
tfg_scheduler_announce_failure_locked (TfgRawTask *task)
{
  TfgFault *fault = task->fault;

  /* A skipped update marks nothing, so it has to be told of in other ways; also to wait_all(), if
   * it was pushed when the error had been reported already. */
  if (task->skipped && !spares_state (task))
    return;
  if (!task->skipped || (fault->reported_at != 0 && fault->reported_at < task->sequence))
    tfg_fault_list_locked (fault, task);
  tfg_task_events_add_locked (task, TRUE);
}

/* What the task's function pushed, and how that failed, now belongs to the task's own parent. */
static void
hand_over_inner_work (TfgRawTask *task)
{
  TfgRawTask *parent = task->parent;

  TFG_LIST_FOREACH (link, &task->user->children)
    {
      TFG_CONTAINER_OF (link, TfgRawTask, sibling_link)->parent = parent;
      tfg_list_remove (link);
      tfg_list_append (tfg_children_of (parent), link);
    }

  if (task->user->has_faults)
    tfg_faults_hand_over_locked (task);

  if (parent != NULL)
    {
      parent->user->n_children += task->user->n_children;
      parent->user->has_faults |= task->user->has_faults;
    }
  if (task->user->profile != NULL)
    tfg_profile_finish_locked (task);
  g_clear_pointer (&task->user->queue, tfg_main_queue_unref_locked);
  tfg_join_close_variables_locked (task);
  if (task->user->klass->settle_locked != NULL)
    task->user->klass->settle_locked (task, task->kind == TFG_TASK_USER);
}

static inline void
remove_from_pending (TfgRawTask *task)
{
  if (G_UNLIKELY (task->fault != NULL))
    tfg_scheduler_announce_failure_locked (task);
  else if (G_UNLIKELY (task->observed))
    tfg_task_events_add_locked (task, FALSE);

  if (!tfg_list_is_empty (&tfg_scheduler.waits[TFG_WAIT_ALL]))
    tfg_waits_count_locked (task, -1);

  if (task->user != NULL)
    hand_over_inner_work (task);
  tfg_list_remove (&task->sibling_link);
  if (task->parent != NULL && --task->parent->user->n_children == 0)
    tfg_join_check_locked (task->parent);

  if (--task->context->n_pending == 0)
    tfg_notice_post_locked (&task->context->idle_notice);
  if (--tfg_scheduler.n_pending == 0)
    tfg_notice_post_locked (&tfg_scheduler.idle_notice);
}

static inline void
finish_one (TfgRawTask *task)
{
  /* A careful bulk's members have done their own marking, and so has a task that was certain at its
   * launch; unless a fork or the loss of a device cuts them short. */
  gboolean has_marked =
      (task->bulk != NULL && task->bulk->is_careful) || (task->launched && task->is_certain);

  if (task->kind != TFG_TASK_WAIT && (!has_marked || task->fault != NULL))
    tfg_dependencies_mark_locked (task);
  if (task->bulk != NULL)
    tfg_bulk_free_members_locked (task);

  /* The notices of arrays go first: they come before "idle", and before a wait's callback. */
  tfg_dependencies_leave_locked (task);

  if (task->kind != TFG_TASK_WAIT)
    remove_from_pending (task);

  if (task->wait != NULL)
    {
      task->wait->fault = g_steal_pointer (&task->fault);
      task->wait->task = NULL;
      tfg_wait_end_locked (task->wait);
    }
  tfg_raw_task_free_locked (task);
}

/* A wait needs no thread: it is over as soon as it is granted. */
void
tfg_scheduler_end_granted_waits_locked (void)
{
  for (TfgRawTask *place; (place = tfg_scheduler.granted_places) != NULL;)
    {
      tfg_scheduler.granted_places = place->next;
      finish_one (place);
    }
}

void
tfg_scheduler_finish_locked (TfgRawTask *task)
{
  finish_one (task);
  tfg_scheduler_end_granted_waits_locked ();
}

gboolean
tfg_scheduler_is_for_this_thread_locked (const TfgRawTask *task)
{
  TfgMainQueue *queue = main_queue_of (task);

  return queue != NULL ? tfg_main_queue_is_served_here (queue) : tfg_scheduler.naive;
}

TfgRawTask *
tfg_scheduler_peek_for_this_thread_locked (void)
{
  TfgReadyQueue *queues[] = { &tfg_scheduler.workers.ready, &tfg_scheduler.pool.ready };
  TfgRawTask *first = tfg_main_queues_peek_locked ();

  for (guint i = 0; tfg_scheduler.naive && i < G_N_ELEMENTS (queues); i++)
    if (queues[i]->length > 0 &&
        (first == NULL || tfg_task_goes_before (tfg_ready_queue_peek (queues[i]), first)))
      first = tfg_ready_queue_peek (queues[i]);
  return first;
}

void
tfg_scheduler_leave (TfgThread *thread)
{
  TfgRawTask *task;

  /* Inside a callback, the call that started it will get to them. */
  while (G_UNLIKELY (tfg_scheduler.naive) && thread->task == NULL &&
         (task = tfg_scheduler_peek_for_this_thread_locked ()) != NULL)
    tfg_scheduler_run_locked (thread, task);
  tfg_unlock ();
}

gboolean
tfg_scheduler_is_advancing_locked (void)
{
  const TfgScheduler *scheduler = &tfg_scheduler;

  if (scheduler->n_running > 0 || scheduler->n_user_threads > scheduler->n_blocked_users)
    return TRUE;
  return !scheduler->naive &&
         (scheduler->workers.ready.length > 0 || scheduler->pool.ready.length > 0);
}

void
tfg_scheduler_do_without_threads_locked (void)
{
  tfg_scheduler.naive = TRUE;
  tfg_waits_wake_locked ();
}
