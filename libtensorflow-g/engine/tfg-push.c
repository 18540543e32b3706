#include "config.h"

#include "tfg-error-private.h"
#include "tfg-scheduler-private.h"

/* The naive engine runs a task inside the callback that pushes it, down to this depth. Beyond it
 * the task is queued, so that a task that keeps pushing its successor cannot overflow the stack. */
#define MAX_NAIVE_DEPTH 64

static inline gboolean
check_variables_locked (TfgRawTask *self, GError **error)
{
  for (guint i = 0; i < self->n_dependencies; i++)
    {
      const TfgDependency *dependency = &self->dependencies[i];

      if (G_UNLIKELY (dependency->variable->deleted))
        return tfg_fail (error, TFG_ERROR_RELEASED, _ ("%s: a variable has been deleted"),
                         self->name);
      if (G_UNLIKELY (dependency->variable->read_only) && (dependency->use & TFG_USE_OVERWRITE))
        return tfg_fail (
            error, TFG_ERROR_READ_ONLY,
            _ ("the array was given to a custom operator to read, and cannot be written"));
    }

  for (guint i = 0; self->deletes && i < self->n_dependencies; i++)
    self->dependencies[i].variable->deleted = TRUE;
  return TRUE;
}

G_ALWAYS_INLINE static inline void
add_to_pending_locked (TfgRawTask *self, TfgRawTask *parent)
{
  self->sequence = ++tfg_scheduler.sequence;
  self->root = parent != NULL ? parent->root : self->sequence;
  self->parent = parent;
  tfg_list_append (tfg_children_of (parent), &self->sibling_link);
  tfg_scheduler.n_pending++;
  self->context->n_pending++;

  if (G_UNLIKELY (tfg_scheduler.n_profile_reasons > 0))
    tfg_profile_offer_locked (self);

  if (parent != NULL)
    {
      parent->user->n_children++;
      tfg_waits_count_locked (self, +1);
    }
}

void
tfg_raw_task_add_to_pending_locked (TfgRawTask *self, TfgRawTask *parent)
{
  add_to_pending_locked (self, parent);
}

/* Takes back a task that has not started, as if it had never been pushed. */
static void
withdraw_locked (TfgRawTask *self)
{
  tfg_scheduler_claim_locked (self);
  self->observed = FALSE;
  self->n_waiting = G_MAXUINT;
  for (guint i = 0; self->deletes && i < self->n_dependencies; i++)
    self->dependencies[i].variable->deleted = FALSE;
  tfg_dependencies_leave_locked (self);
  self->n_dependencies = 0;
  g_clear_pointer (&self->fault, tfg_fault_unref);
  tfg_scheduler_end_granted_waits_locked ();

  if (self->user != NULL)
    tfg_join_close_variables_locked (self);

  tfg_unlock ();
  tfg_raw_task_clear_unrun (self);
  tfg_lock ();
  tfg_scheduler_finish_locked (self);
}

static gboolean
refuse_deadlock_locked (TfgRawTask *self, GError **error)
{
  TfgRawTask *joiner = tfg_find_push_deadlock_locked (self);

  if (joiner == NULL)
    return TRUE;

  tfg_set_error (error, TFG_ERROR_WOULD_DEADLOCK,
                 _ ("this could never run: it is part of a call of “%s”, but uses an array that is "
                    "waiting for that call; pass the array as an input"),
                 joiner->name);
  withdraw_locked (self);
  tfg_unlock ();
  return FALSE;
}

/* Enters the task in the graph. On success the lock is held; on failure the task is gone. */
static inline gboolean
lock_and_enter (TfgRawTask *self, TfgThread *thread, GError **error)
{
  GObject *engine = atomic_load_explicit (&tfg_scheduler.engine, memory_order_acquire);

  self->observed = engine != NULL && tfg_engine_is_observed (engine);

  tfg_lock ();
  tfg_bulk_close_own_locked (thread);
  if (tfg_throttle_is_due_locked ())
    tfg_throttle_locked (thread);

  if (!check_variables_locked (self, error))
    {
      tfg_unlock ();
      tfg_raw_task_discard (self);
      return FALSE;
    }

  tfg_raw_task_restock_locked (thread, self->size_class);
  add_to_pending_locked (self, thread->task);
  tfg_dependencies_enter_locked (self);

  for (guint i = 0; self->user != NULL && i < self->user->n_inner_variables; i++)
    self->user->inner_variables[i].inner->joiner = self;
  return self->n_waiting == 0 || refuse_deadlock_locked (self, error);
}

static inline gboolean
runs_in_push (const TfgRawTask *self, const TfgThread *thread)
{
  if (self->kind == TFG_TASK_BUILT_IN)
    return self->cost <= TFG_INLINE_COST || self->skipped || tfg_scheduler.naive;
  return tfg_scheduler.naive && thread->depth < MAX_NAIVE_DEPTH &&
         tfg_scheduler_is_for_this_thread_locked (self);
}

gboolean
tfg_raw_task_push (TfgRawTask *self, GError **error)
{
  TfgThread *thread = tfg_current_thread;

  if (thread->scope.bulk_size > 1 && tfg_bulk_push (thread, self))
    return TRUE;
  if (!lock_and_enter (self, thread, error))
    return FALSE;

  if (self->n_waiting == 0 && runs_in_push (self, thread))
    tfg_scheduler_run_locked (thread, self);
  else if (self->n_waiting == 0)
    {
      if (tfg_scheduler.n_pending == 1)
        tfg_workers_note_push_locked ();
      tfg_scheduler_make_ready_locked (self);
    }

  tfg_scheduler_leave (thread);
  return TRUE;
}

gboolean
tfg_raw_task_push_and_wait (TfgRawTask *self, GError **error)
{
  TfgThread *thread = tfg_current_thread;
  gboolean never_wait = thread->scope.never_wait;
  TfgWait wait = { .task = self };

  /* The caller waits for this task, so it can have no more than one pending. */
  thread->scope.never_wait = TRUE;
  gboolean success = lock_and_enter (self, thread, error);
  thread->scope.never_wait = never_wait;
  if (!success)
    return FALSE;

  self->observed = FALSE;
  self->priority = G_MAXINT;
  self->wait = &wait;
  tfg_wait_begin_locked (&wait, TFG_WAIT_TASK);

  if (self->n_waiting == 0 && self->kind == TFG_TASK_BUILT_IN)
    tfg_scheduler_run_locked (thread, self);
  else if (self->n_waiting == 0)
    tfg_scheduler_make_ready_locked (self);

  if (!wait.done && !tfg_wait_block_locked (&wait, thread, -1, error))
    withdraw_locked (self);

  success = wait.done && tfg_wait_report_locked (&wait, error);
  tfg_scheduler_leave (thread);
  return success;
}
