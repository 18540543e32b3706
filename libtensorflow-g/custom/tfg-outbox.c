#include "config.h"

#include "tfg-lock-private.h"
#include "tfg-outbox-private.h"

/* A script that runs no main loop must not grow. */
#define MAX_FAULTS 256

enum
{
  COMPLETED,
  FAILED,
};

/* One emission at a time, so that the dispatch can give way. */
static void
deliver (TfgNotice *notice)
{
  TfgOutbox *self = TFG_CONTAINER_OF (notice, TfgOutbox, notice);
  gboolean heard = g_signal_has_handler_pending (notice->owner, self->signals[COMPLETED], 0, FALSE);

  tfg_lock ();
  if (!heard)
    self->n_completed = 0;
  gboolean completed = self->n_completed > 0;
  TfgFault *fault = completed ? NULL : g_queue_pop_head (&self->faults);
  self->n_completed -= completed;
  if (self->n_completed > 0 || self->faults.length > 0)
    tfg_notice_post_locked (notice);
  tfg_unlock ();

  if (completed)
    g_signal_emit (notice->owner, self->signals[COMPLETED], 0);
  if (fault != NULL)
    {
      g_signal_emit (notice->owner, self->signals[FAILED], 0, fault->error);
      tfg_fault_unref (fault);
    }
}

static void
free_outbox (TfgShared *shared)
{
  TfgOutbox *self = (TfgOutbox *) shared;

  g_queue_clear_full (&self->faults, (GDestroyNotify) tfg_fault_unref);
  tfg_notice_clear (&self->notice);
  g_free (self);
}

TfgOutbox *
tfg_outbox_new (GObject *op, const guint *signals)
{
  TfgOutbox *self = g_new (TfgOutbox, 1);

  *self = (TfgOutbox){ .shared = { 1, free_outbox }, .signals = signals };
  tfg_notice_init (&self->notice, op, deliver);
  return self;
}

TfgOutbox *
tfg_outbox_expect_locked (TfgOutbox *self)
{
  self->notice.n_expected++;
  return tfg_shared_ref (self);
}

/* The delivery also lets go of an operator that was kept for it. */
void
tfg_outbox_cancel_locked (TfgOutbox *self)
{
  self->notice.n_expected--;
  tfg_notice_post_locked (&self->notice);
  tfg_after_unlock (tfg_shared_unref, self);
}

void
tfg_outbox_post_locked (TfgOutbox *self, TfgFault *fault)
{
  if (fault == NULL)
    self->n_completed += self->n_completed < G_MAXUINT;
  else if (self->faults.length < MAX_FAULTS)
    g_queue_push_tail (&self->faults, tfg_fault_ref (fault));
  tfg_outbox_cancel_locked (self);
}
