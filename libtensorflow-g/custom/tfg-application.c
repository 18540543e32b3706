#include "config.h"

#include "tfg-application-private.h"
#include "tfg-lock-private.h"
#include "tfg-shared-object-private.h"

static void
free_application (TfgShared *shared)
{
  TfgApplication *self = (TfgApplication *) shared;

  g_clear_pointer (&self->saved, g_hash_table_unref);
  g_clear_pointer (&self->order, tfg_raw_variable_unref);
  tfg_signature_unref (self->signature);
  g_object_unref (self->op);
  g_free (self);
}

/* Takes @signature. */
static TfgApplication *
create (TfgCustomOp *op, TfgSignature *signature)
{
  TfgApplication *self = g_new (TfgApplication, 1);

  *self = (TfgApplication){ { 1, free_application }, g_object_ref (op), signature };
  memset (self->requests, TFG_WRITE_REQUEST_WRITE, sizeof self->requests);
  return self;
}

TfgApplication *
tfg_application_new (TfgCustomOp *op, GError **error)
{
  TfgSignature *signature = tfg_custom_op_get_signature (op, error);

  return signature != NULL ? create (op, signature) : NULL;
}

TfgApplication *
tfg_application_new_like (const TfgApplication *other)
{
  TfgApplication *self = create (other->op, tfg_shared_ref (other->signature));

  memcpy (self->gradient_storage, other->gradient_storage, sizeof self->gradient_storage);
  return self;
}

void
tfg_application_save (TfgApplication *self, const char *key, GObject *value)
{
  TfgSharedObject *saved = tfg_shared_object_new (value);
  g_autofree gpointer previous_key = NULL;
  gpointer previous = NULL;

  tfg_lock ();
  if (self->saved == NULL)
    self->saved = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, tfg_shared_unref);
  g_hash_table_steal_extended (self->saved, key, &previous_key, &previous);
  g_hash_table_insert (self->saved, g_strdup (key), saved);
  tfg_unlock ();

  g_clear_pointer (&previous, tfg_shared_unref);
}

GObject *
tfg_application_get_saved (TfgApplication *self, const char *key)
{
  tfg_lock ();
  TfgSharedObject *saved = self->saved != NULL ? g_hash_table_lookup (self->saved, key) : NULL;
  g_autoptr (TfgShared) held = saved != NULL ? tfg_shared_ref (saved) : NULL;
  tfg_unlock ();

  return held != NULL ? g_object_ref (saved->object) : NULL;
}
