#include "config.h"

#include "tfg-error-private.h"
#include "tfg-scheduler-private.h"

TfgRawVariable *
tfg_raw_variable_new (gsize size, gboolean undefined)
{
  /* An aligned allocation would take several times as long. */
  char *block = g_malloc (sizeof (TfgRawVariable) + TFG_CACHE_LINE - G_MEM_ALIGN);
  TfgRawVariable *self = (TfgRawVariable *) (block + -(guintptr) block % TFG_CACHE_LINE);

  atomic_init (&self->ref_count, 1);
  self->n_pending_writes = 0;
  tfg_list_init (&self->queue);
  self->first_waiting = NULL;
  tfg_list_init (&self->watches);
  self->version = 0;
  self->block = block;
  self->fault = NULL;
  /* Sizes that no memory holds would overflow the sum. */
  self->size = MIN (size, G_MAXSIZE >> 24);
  atomic_init (&self->n_user_bound, 0);
  atomic_init (&self->n_user_bound_writes, 0);
  self->undefined = undefined != FALSE;
  atomic_init (&self->deleted, FALSE);
  self->n_launched = 0;
  self->read_only = FALSE;
  self->joiner = NULL;
  atomic_init (&self->successor, NULL);
  return self;
}

void
tfg_raw_variable_free (TfgRawVariable *self)
{
  do
    {
      TfgRawVariable *successor = atomic_load_explicit (&self->successor, memory_order_relaxed);

      g_clear_pointer (&self->fault, tfg_fault_unref);
      g_free (self->block);
      self = successor;
    }
  while (self != NULL && atomic_fetch_sub (&self->ref_count, 1) == 1);
}

gboolean
tfg_access_to_use (TfgAccess access, TfgUse *use, GError **error)
{
  static const TfgUse uses[] = {
    [TFG_ACCESS_READ] = TFG_USE_READ,
    [TFG_ACCESS_UPDATE] = TFG_USE_UPDATE,
    [TFG_ACCESS_OVERWRITE] = TFG_USE_OVERWRITE,
  };

  if ((guint) access >= G_N_ELEMENTS (uses))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("%d is not a kind of access"),
                     (int) access);
  *use = uses[access];
  return TRUE;
}

gboolean
tfg_raw_variable_clear_error (TfgRawVariable *self, GError **error)
{
  gboolean restored = TRUE;

  if (!tfg_wait_for_variable (self, TFG_USE_OVERWRITE, -1, error))
    return FALSE;

  tfg_lock ();
  self = tfg_raw_variable_resolve (self);
  if (self->fault != NULL && self->undefined)
    restored = tfg_fault_report_locked (self->fault, error);
  else
    g_clear_pointer (&self->fault, tfg_fault_unref);
  tfg_unlock ();

  if (!restored)
    /* Translators: an error follows. */
    g_prefix_error_literal (error, _ ("there is no earlier value to go back to: "));
  return restored;
}
