#include "config.h"

#include "tfg-scheduler-private.h"

void
tfg_notice_init (TfgNotice *self, GObject *owner, void (*deliver) (TfgNotice *notice))
{
  *self = (TfgNotice){
    .link = TFG_LIST_INIT (self->link),
    .queue = tfg_main_queue_ref_thread_default (),
    .deliver = deliver,
    .owner = owner,
  };
}

void
tfg_notice_init_global (TfgNotice *self, void (*deliver) (TfgNotice *notice))
{
  *self = (TfgNotice){
    .link = TFG_LIST_INIT (self->link),
    .queue = tfg_scheduler.global_queue,
    .deliver = deliver,
  };
}

void
tfg_notice_clear (TfgNotice *self)
{
  g_clear_pointer (&self->queue, tfg_main_queue_unref);
}

static TfgRawVariable *
get_variable (const TfgNotice *self)
{
  return self->variable != NULL ? tfg_raw_variable_resolve (self->variable) : NULL;
}

void
tfg_notice_watch_new (TfgNotice *self, TfgRawVariable *variable)
{
  self->variable = variable;
  tfg_list_append (&variable->watches, &self->link);
}

void
tfg_notice_watch (TfgNotice *self, TfgRawVariable *variable)
{
  tfg_lock ();
  variable = tfg_raw_variable_resolve (variable);
  tfg_notice_watch_new (self, variable);
  if (variable->n_pending_writes == 0)
    tfg_notice_post_locked (self);
  tfg_unlock ();
}

gboolean
tfg_notice_get_outcome (TfgNotice *self, GError **error)
{
  tfg_lock ();
  TfgRawVariable *variable = get_variable (self);
  gboolean settled = variable != NULL && variable->n_pending_writes == 0;
  if (settled && variable->fault != NULL)
    *error = g_error_copy (variable->fault->error);
  tfg_unlock ();
  return settled;
}

void
tfg_notice_enqueue_locked (TfgNotice *self)
{
  self->due = TRUE;
  tfg_list_remove (&self->link);
  tfg_list_append (&self->queue->notices, &self->link);
  tfg_main_queue_arm_locked (self->queue);
}

static gboolean
is_coming (const TfgNotice *self)
{
  return self->due || self->n_pins > 0 || self->n_expected > 0 ||
         (self->variable != NULL && get_variable (self)->n_pending_writes > 0);
}

void
tfg_notice_deliver_locked (TfgNotice *self)
{
  GObject *owner = self->owner;

  self->due = FALSE;
  tfg_list_remove (&self->link);
  if (self->variable != NULL)
    tfg_list_append (&get_variable (self)->watches, &self->link);

  /* A reference cannot be taken under the lock. The pin serves instead: dispose respects it. */
  self->n_pins += owner != NULL;
  tfg_unlock ();
  self->deliver (self);
  tfg_lock ();

  if (owner != NULL && --self->n_pins == 0 && self->kept && !is_coming (self))
    {
      self->kept = FALSE;
      tfg_unlock ();
      g_object_unref (owner);
      tfg_lock ();
    }
}

static gboolean
has_handlers (GObject *object, const guint *signals, guint n_signals)
{
  /* Nearly every object has none at all, which one look-up shows. */
  if (g_signal_handler_find (object, G_SIGNAL_MATCH_UNBLOCKED, 0, 0, NULL, NULL, NULL) == 0)
    return FALSE;

  for (guint i = 0; i < n_signals; i++)
    if (g_signal_has_handler_pending (object, signals[i], 0, FALSE))
      return TRUE;
  return FALSE;
}

static void
close_locked (TfgNotice *self)
{
  tfg_list_remove (&self->link);
  self->due = FALSE;
  self->closed = TRUE;
  self->variable = NULL;
}

gboolean
tfg_notice_dispose (TfgNotice *self, const guint *signals, guint n_signals)
{
  GObject *owner = self->owner;
  GObject *reference = has_handlers (owner, signals, n_signals) ? g_object_ref (owner) : NULL;

  tfg_lock ();
  if (reference == NULL && self->n_pins > 0)
    {
      tfg_unlock ();
      reference = g_object_ref (owner);
      tfg_lock ();
    }

  if (reference != NULL && !self->kept && is_coming (self))
    {
      self->kept = TRUE;
      reference = NULL;
    }

  gboolean kept = self->kept;
  if (!kept)
    close_locked (self);
  tfg_unlock ();

  if (reference != NULL)
    g_object_unref (reference);
  return kept;
}

void
tfg_notice_finalize (TfgNotice *self)
{
  if (G_LIKELY (self->closed))
    return;

  /* A delivery that is under way finds no handler left, and so ends at once. */
  tfg_lock ();
  close_locked (self);
  while (self->n_pins > 0)
    {
      tfg_unlock ();
      g_thread_yield ();
      tfg_lock ();
    }
  tfg_unlock ();
}
