#include "config.h"

#include "tfg-lock-private.h"
#include "tfg-op-provider-private.h"

/* Guarded by the scheduler's lock. The count lets most programs skip it. */
static GHashTable *providers;
static atomic_uint n_providers;

/* Dropping a provider frees a user's data, so the caller does it, after the lock. */
static TfgOpProvider *
exchange (const char *name, TfgOpProvider *provider)
{
  gpointer previous = NULL;

  tfg_lock ();
  if (providers == NULL)
    providers = g_hash_table_new (g_str_hash, g_str_equal);
  g_hash_table_steal_extended (providers, name, NULL, &previous);
  if (provider != NULL)
    g_hash_table_insert (providers, provider->name, provider);
  atomic_store (&n_providers, g_hash_table_size (providers));
  tfg_unlock ();
  return previous;
}

void
tfg_op_provider_add (TfgOpProvider *provider)
{
  TfgOpProvider *previous = exchange (provider->name, provider);

  if (previous != NULL)
    tfg_shared_unref (previous);
}

gboolean
tfg_op_provider_remove (const char *name)
{
  TfgOpProvider *previous = exchange (name, NULL);

  if (previous == NULL)
    return FALSE;
  tfg_shared_unref (previous);
  return TRUE;
}

TfgOpProvider *
tfg_op_provider_find (const char *name)
{
  if (atomic_load (&n_providers) == 0)
    return NULL;

  tfg_lock ();
  TfgOpProvider *provider = g_hash_table_lookup (providers, name);
  if (provider != NULL)
    tfg_shared_ref (provider);
  tfg_unlock ();
  return provider;
}

void
tfg_op_provider_list_names (GPtrArray *names)
{
  GHashTableIter iterator;
  gpointer name;

  if (atomic_load (&n_providers) == 0)
    return;

  tfg_lock ();
  g_hash_table_iter_init (&iterator, providers);
  while (g_hash_table_iter_next (&iterator, &name, NULL))
    g_ptr_array_add (names, g_strdup (name));
  tfg_unlock ();
}
