#include "config.h"

#include "tfg-shared-object-private.h"

static void
free_box (TfgShared *shared)
{
  g_object_unref (((TfgSharedObject *) shared)->object);
  g_free (shared);
}

TfgSharedObject *
tfg_shared_object_new (gpointer object)
{
  TfgSharedObject *self = g_new (TfgSharedObject, 1);

  *self = (TfgSharedObject){ { 1, free_box }, g_object_ref (object) };
  return self;
}
