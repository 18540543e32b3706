#include "config.h"

#include "tfg-checkpoint-private.h"
#include "tfg-creation.h"
#include "tfg-error-private.h"
#include "tfg-kv-store-private.h"

/* A job's checkpoint is rank 0's, and for each other rank the arrays in which its own differs.
 * These names are the format. */
#define COUNT_NAME "tensorflow-g/n_ranks"
#define RANKS_PREFIX "tensorflow-g/ranks/"

/* Translators: follows “rank 3”. */
#define OCCASION N_ ("saves a checkpoint")

/* For each array its checksum, its name and a zero byte. */
static GBytes *
take_checksums (TfgBundle *state, GError **error)
{
  gsize n_arrays;
  TfgNDArray **arrays = tfg_bundle_get_arrays (state, &n_arrays);
  g_autoptr (GString) text = g_string_new (NULL);

  for (gsize i = 0; i < n_arrays; i++)
    {
      g_autoptr (GBytes) bytes = tfg_ndarray_to_bytes (arrays[i], error);

      if (bytes == NULL)
        return NULL;

      g_autofree char *checksum = g_compute_checksum_for_bytes (G_CHECKSUM_MD5, bytes);

      g_string_append_printf (text, "%s%s%c", checksum, tfg_bundle_get_names (state)[i], '\0');
    }
  return g_string_free_to_bytes (g_steal_pointer (&text));
}

static GBytes *
pack_differences (TfgBundle *state, GBytes *own, GBytes *first, GError **error)
{
  g_autoptr (GHashTable) known = g_hash_table_new (g_str_hash, g_str_equal);
  g_autoptr (TfgBundle) differences = tfg_bundle_new ();
  gsize size;
  gsize n_arrays;
  const char *lines = g_bytes_get_data (first, &size);
  const char *line = g_bytes_get_data (own, NULL);
  TfgNDArray **arrays = tfg_bundle_get_arrays (state, &n_arrays);

  for (gsize offset = 0; offset < size; offset += strlen (lines + offset) + 1)
    g_hash_table_add (known, (gpointer) (lines + offset));
  for (gsize i = 0; i < n_arrays; i++, line += strlen (line) + 1)
    if (!g_hash_table_contains (known, line) &&
        !tfg_bundle_add (differences, tfg_bundle_get_names (state)[i], arrays[i], error))
      return NULL;
  return tfg_bundle_save_bytes (differences, TFG_BUNDLE_FORMAT_SAFETENSORS, NULL, error);
}

static gboolean
add_differences (TfgBundle *state, guint rank, GBytes *bytes, GError **error)
{
  g_autoptr (TfgBundle) differences = tfg_bundle_load_bytes (bytes, tfg_cpu (0, NULL), NULL, error);
  gsize n_arrays = 0;
  TfgNDArray **arrays = differences != NULL ? tfg_bundle_get_arrays (differences, &n_arrays) : NULL;

  for (gsize i = 0; i < n_arrays; i++)
    {
      g_autofree char *name =
          g_strdup_printf (RANKS_PREFIX "%u/%s", rank, tfg_bundle_get_names (differences)[i]);

      if (!tfg_bundle_add (state, name, arrays[i], error))
        return FALSE;
    }
  return differences != NULL;
}

static gboolean
write_all (TfgBundle *state,
           GPtrArray *parts,
           GFile *file,
           GCancellable *cancellable,
           GError **error)
{
  g_autoptr (TfgNDArray) count =
      tfg_full ((const gint64[]){ 1 }, 1, parts->len, TFG_DTYPE_INT64, tfg_cpu (0, NULL), error);

  if (count == NULL || !tfg_bundle_add (state, COUNT_NAME, count, error))
    return FALSE;
  for (guint rank = 1; rank < parts->len; rank++)
    if (!add_differences (state, rank, parts->pdata[rank], error))
      return FALSE;

  g_autoptr (TfgBundle) listed = tfg_state_list_again (state, error);

  return listed != NULL &&
         tfg_bundle_save (listed, file, TFG_BUNDLE_FORMAT_SAFETENSORS, cancellable, error);
}

/* Takes @cause, which only rank 0 may have. */
static gboolean
share_outcome (TfgPeers *peers, GError *cause, GError **error)
{
  g_autoptr (GBytes) own =
      cause != NULL ? g_bytes_new (cause->message, strlen (cause->message) + 1) : NULL;
  g_autoptr (GPtrArray) all =
      tfg_peers_exchange (peers, OCCASION, own, cause != NULL ? NULL : error);

  if (cause != NULL)
    g_propagate_error (error, cause);
  return cause == NULL && all != NULL &&
         (g_bytes_get_size (all->pdata[0]) == 0 ||
          tfg_fail (error, TFG_ERROR_NETWORK, _ ("rank 0 could not save the checkpoint: %s"),
                    (const char *) g_bytes_get_data (all->pdata[0], NULL)));
}

gboolean
tfg_job_state_save (TfgBundle *state,
                    TfgKVStore *store,
                    GFile *file,
                    GCancellable *cancellable,
                    GError **error)
{
  TfgPeers *peers = tfg_kv_store_get_peers (store);
  gboolean is_first = tfg_kv_store_get_rank (store) == 0;
  g_autoptr (GBytes) checksums = take_checksums (state, error);
  g_autoptr (GPtrArray) lists =
      checksums != NULL ? tfg_peers_exchange (peers, OCCASION, is_first ? checksums : NULL, error)
                        : NULL;
  g_autoptr (GBytes) differences = NULL;
  GError *cause = NULL;

  if (lists == NULL || (!is_first && (differences = pack_differences (
                                          state, checksums, lists->pdata[0], error)) == NULL))
    return FALSE;

  g_autoptr (GPtrArray) parts = tfg_peers_exchange (peers, OCCASION, differences, error);

  if (parts == NULL)
    return FALSE;
  if (is_first)
    write_all (state, parts, file, cancellable, &cause);
  return share_outcome (peers, cause, error);
}

/* The first array of a name stays. */
static gboolean
add_from (TfgBundle *own, TfgBundle *state, const char *prefix, gboolean any_rank, GError **error)
{
  gsize n_arrays;
  TfgNDArray **arrays = tfg_bundle_get_arrays (state, &n_arrays);

  for (gsize i = 0; i < n_arrays; i++)
    {
      const char *name = tfg_bundle_get_names (state)[i];

      if (!g_str_has_prefix (name, prefix))
        continue;
      name += strlen (prefix);
      if (any_rank && strchr (name, '/') != NULL)
        name = strchr (name, '/') + 1;
      if (*name != '\0' && tfg_bundle_lookup (own, name) == NULL &&
          !tfg_bundle_add (own, name, arrays[i], error))
        return FALSE;
    }
  return TRUE;
}

/* A job of another size takes rank 0's state, and from the others what that lacks: the moments of
 * the keys that they had in an asynchronous store. */
TfgBundle *
tfg_job_state_select (TfgBundle *state, TfgKVStore *store, GError **error)
{
  TfgNDArray *count = tfg_bundle_lookup (state, COUNT_NAME);

  if (count == NULL)
    return g_object_ref (state);

  g_autoptr (TfgBundle) own = tfg_bundle_new ();
  gboolean is_same =
      store != NULL && tfg_ndarray_to_value (count, NULL) == tfg_kv_store_get_n_ranks (store);
  g_autofree char *prefix =
      is_same ? g_strdup_printf (RANKS_PREFIX "%u/", tfg_kv_store_get_rank (store)) : NULL;

  if ((is_same && !add_from (own, state, prefix, FALSE, error)) ||
      !add_from (own, state, "", FALSE, error) ||
      (!is_same && !add_from (own, state, RANKS_PREFIX, TRUE, error)))
    return NULL;
  return g_steal_pointer (&own);
}
