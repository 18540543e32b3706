#include "config.h"

#include "tfg-scheduler-private.h"

/* A program that never calls wait_all() must not grow. Later faults still mark their variables, and
 * are listed if some wait, or the task whose inner work failed, would otherwise find none. */
#define MAX_UNREPORTED 1024

TfgFault *
tfg_fault_new (GError *error)
{
  TfgFault *self = g_atomic_rc_box_new0 (TfgFault);

  tfg_list_init (&self->link);
  self->error = error;
  return self;
}

TfgFault *
tfg_fault_ref (TfgFault *self)
{
  return g_atomic_rc_box_acquire (self);
}

static void
clear_fault (gpointer data)
{
  g_error_free (((TfgFault *) data)->error);
}

void
tfg_fault_unref (TfgFault *self)
{
  g_atomic_rc_box_release_full (self, clear_fault);
}

/* Whether all who would find @self find another fault too. */
static gboolean
has_deputy (const TfgFault *self)
{
  TFG_LIST_FOREACH (link, &tfg_scheduler.faults)
    {
      const TfgFault *other = TFG_CONTAINER_OF (link, TfgFault, link);

      if (other != self && other->parent == self->parent && other->context == self->context &&
          other->root <= self->root)
        return TRUE;
    }
  return FALSE;
}

void
tfg_fault_list_locked (TfgFault *self, const TfgRawTask *task)
{
  TfgLink *position = &tfg_scheduler.faults;

  if (tfg_link_is_listed (&self->link))
    return;

  self->sequence = task->sequence;
  self->root = task->root;
  self->context = task->context;
  self->parent = task->parent;
  self->reported_at = 0;
  if (tfg_scheduler.n_faults >= MAX_UNREPORTED && has_deputy (self))
    return;
  if (task->parent != NULL)
    task->parent->user->has_faults = TRUE;

  /* In push order, so that "the first error" does not depend on timing. */
  while (position->previous != &tfg_scheduler.faults &&
         TFG_CONTAINER_OF (position->previous, TfgFault, link)->sequence > self->sequence)
    position = position->previous;
  tfg_list_append (position, &tfg_fault_ref (self)->link);
  tfg_scheduler.n_faults++;
}

void
tfg_fault_unlist_locked (TfgFault *self)
{
  if (!tfg_link_is_listed (&self->link))
    return;

  tfg_list_remove (&self->link);
  tfg_scheduler.n_faults--;
  tfg_fault_unref (self);
}

void
tfg_faults_hand_over_locked (const TfgRawTask *task)
{
  TFG_LIST_FOREACH (link, &tfg_scheduler.faults)
    {
      TfgFault *fault = TFG_CONTAINER_OF (link, TfgFault, link);

      if (fault->parent != task)
        continue;
      fault->parent = task->parent;
      if (tfg_scheduler.n_faults > MAX_UNREPORTED && has_deputy (fault))
        tfg_fault_unlist_locked (fault);
    }
}

gboolean
tfg_fault_report_locked (TfgFault *self, GError **error)
{
  if (error != NULL)
    g_propagate_error (error, g_error_copy (self->error));
  self->reported_at = tfg_scheduler.sequence;
  tfg_fault_unlist_locked (self);
  return FALSE;
}
