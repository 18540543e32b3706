#include "config.h"

#include "tfg-autograd.h"
#include "tfg-checkpoint-private.h"
#include "tfg-context-private.h"
#include "tfg-error-private.h"
#include "tfg-lock-private.h"
#include "tfg-ndarray-math.h"
#include "tfg-ndarray-private.h"
#include "tfg-sparse.h"

/**
 * SECTION:tfg-checkpoint
 * @title: TfgCheckpoint
 * @short_description: Saves a run of training, so that it resumes exactly
 *
 * Add the objects that make up a run, and save at any point between two steps. A program that
 * builds the same objects, adds them under the same names and loads the file then computes what the
 * unbroken run would have, bit for bit.
 *
 * The state of a #TfgModule is its parameters, its optimizer, its count of epochs and batches, and
 * what it knows of its data. That of a #TfgOptimizer is its settings, its place in the schedule,
 * its moments and the weights that were added to it. That of a #TfgKVStore is its values, and that
 * of an iterator its order, its position and its scaling. A #TfgNDArray stands for any state of
 * your own. The random streams of the parts' contexts, and of the thread's default, are saved as
 * well. Graphs, schedules and multipliers are the program's, and are not.
 *
 * The state is a bundle of named arrays. One holds the version of the format, and
 * `tensorflow-g/contents` the names of the others, so that a state which has lost one is refused.
 * To leave out some of a part's arrays on purpose, leave out that list too. To save
 * without waiting, use tfg_checkpoint_capture() and tfg_bundle_save_async().
 */

#define FORMAT_VERSION 1
#define OWN_PREFIX "tensorflow-g"
#define CONTENTS_NAME OWN_PREFIX "/contents"

struct _TfgCheckpoint
{
  GObject parent_instance;

  GPtrArray *names;
  GPtrArray *parts;
};

G_DEFINE_FINAL_TYPE (TfgCheckpoint, tfg_checkpoint, G_TYPE_OBJECT)

static void
tfg_checkpoint_finalize (GObject *object)
{
  g_ptr_array_unref (TFG_CHECKPOINT (object)->names);
  g_ptr_array_unref (TFG_CHECKPOINT (object)->parts);

  G_OBJECT_CLASS (tfg_checkpoint_parent_class)->finalize (object);
}

static void
tfg_checkpoint_class_init (TfgCheckpointClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = tfg_checkpoint_finalize;
}

static void
tfg_checkpoint_init (TfgCheckpoint *self)
{
  self->names = g_ptr_array_new_with_free_func (g_free);
  self->parts = g_ptr_array_new_with_free_func (g_object_unref);
}

static char *
make_name (const TfgTransfer *self, const char *name)
{
  return g_strconcat (self->prefix, name[0] != '\0' ? "/" : "", name, NULL);
}

void
tfg_transfer_put (TfgTransfer *self, const char *name, TfgNDArray *array)
{
  g_autofree char *full_name = make_name (self, name);

  if (self->error != NULL)
    return;

  /* Few formats hold a sparse array, and a weight gets its own storage type back when restored. */
  g_autoptr (TfgNDArray) dense =
      tfg_ndarray_get_storage_type (array) == TFG_STORAGE_TYPE_DENSE
          ? g_object_ref (array)
          : tfg_ndarray_to_storage (array, TFG_STORAGE_TYPE_DENSE, &self->error);

  if (dense != NULL)
    tfg_bundle_add (self->bundle, full_name, dense, &self->error);
}

void
tfg_transfer_put_copy (TfgTransfer *self, const char *name, TfgNDArray *array)
{
  g_autoptr (TfgNDArray) copy = self->error == NULL ? tfg_ndarray_copy (array, &self->error) : NULL;

  tfg_transfer_put (self, name, copy);
}

void
tfg_transfer_put_text (TfgTransfer *self, const char *name, const GString *text)
{
  g_autoptr (GBytes) bytes = g_bytes_new (text->str, text->len);
  g_autoptr (TfgNDArray) array =
      self->error == NULL
          ? tfg_ndarray_new_from_bytes (bytes, &(gint64){ (gint64) text->len }, 1, TFG_DTYPE_UINT8,
                                        tfg_cpu (0, NULL), &self->error)
          : NULL;

  tfg_transfer_put (self, name, array);
}

TfgNDArray *
tfg_transfer_find (TfgTransfer *self, const char *name, gboolean required)
{
  g_autofree char *full_name = make_name (self, name);
  TfgNDArray *array = self->error == NULL ? tfg_bundle_lookup (self->bundle, full_name) : NULL;

  if (array == NULL && required && self->error == NULL)
    tfg_set_error (&self->error, TFG_ERROR_NOT_FOUND, _ ("the checkpoint has no “%s”"), full_name);
  return array;
}

void
tfg_transfer_refuse (TfgTransfer *self, const char *name)
{
  g_autofree char *full_name = make_name (self, name);

  if (self->error == NULL)
    tfg_set_error (&self->error, TFG_ERROR_FORMAT,
                   _ ("the checkpoint’s “%s” is damaged, or was saved from another setup"),
                   full_name);
}

static TfgNDArray *
find_like (TfgTransfer *self, const char *name, const TfgArrayType *type)
{
  g_autofree char *full_name = make_name (self, name);
  TfgNDArray *saved = tfg_transfer_find (self, name, TRUE);
  const TfgArrayType *found = saved != NULL ? &saved->raw.type : type;

  if (found->dtype == type->dtype && tfg_shape_equal (&found->shape, &type->shape))
    return saved;
  tfg_set_error (&self->error, found->dtype == type->dtype ? TFG_ERROR_SHAPE : TFG_ERROR_DTYPE,
                 _ ("the checkpoint’s “%s” is %s of shape %s, where %s of shape %s is needed"),
                 full_name, tfg_dtype_get_name (found->dtype), TFG_SHAPE_TEXT (&found->shape),
                 tfg_dtype_get_name (type->dtype), TFG_SHAPE_TEXT (&type->shape));
  return NULL;
}

void
tfg_transfer_note_context (TfgTransfer *self, TfgContext *context)
{
  if (context != NULL && !g_ptr_array_find (self->contexts, context, NULL))
    g_ptr_array_add (self->contexts, context);
}

void
tfg_transfer_array (TfgTransfer *self, const char *name, TfgNDArray *array)
{
  tfg_transfer_note_context (self, tfg_ndarray_get_context (array));
  if (self->mode == TFG_TRANSFER_CAPTURE)
    {
      tfg_transfer_put_copy (self, name, array);
      return;
    }

  TfgNDArray *saved = find_like (self, name, &array->raw.type);
  if (tfg_transfer_applies (self))
    tfg_ndarray_copy_into (saved, array, 0, &self->error);
}

gboolean
tfg_transfer_numbers (TfgTransfer *self,
                      const char *name,
                      TfgDType dtype,
                      gpointer numbers,
                      gint64 count)
{
  TfgArrayType type = { dtype, { 1, { count } } };
  gsize size = tfg_array_type_bytes (&type);

  if (self->mode == TFG_TRANSFER_CAPTURE && self->error == NULL)
    {
      g_autoptr (GBytes) bytes = g_bytes_new (numbers, size);
      g_autoptr (TfgNDArray) array =
          tfg_ndarray_new_from_bytes (bytes, &count, 1, dtype, tfg_cpu (0, NULL), &self->error);

      tfg_transfer_put (self, name, array);
      return FALSE;
    }

  TfgNDArray *saved = find_like (self, name, &type);
  g_autoptr (GBytes) bytes = saved != NULL ? tfg_ndarray_to_bytes (saved, &self->error) : NULL;

  if (bytes != NULL)
    memcpy (numbers, g_bytes_get_data (bytes, NULL), size);
  return bytes != NULL;
}

gint64
tfg_transfer_count (TfgTransfer *self, const char *name, gint64 value, gint64 maximum)
{
  if (tfg_transfer_numbers (self, name, TFG_DTYPE_INT64, &value, 1) &&
      (value < 0 || value > maximum))
    tfg_transfer_refuse (self, name);
  return value;
}

static void
transfer_version (TfgTransfer *self)
{
  if (self->mode != TFG_TRANSFER_CAPTURE && tfg_transfer_find (self, "version", FALSE) == NULL)
    tfg_set_error (&self->error, TFG_ERROR_FORMAT, _ ("these arrays are not a checkpoint"));

  gint64 version = tfg_transfer_count (self, "version", FORMAT_VERSION, G_MAXINT64);
  if (self->error == NULL && version != FORMAT_VERSION)
    tfg_set_error (&self->error, TFG_ERROR_NOT_SUPPORTED,
                   _ ("the checkpoint is of version %lld, and this library reads version %d"),
                   (long long) version, FORMAT_VERSION);
}

/* A run may resume on other contexts, whose streams then go on as they are. */
static void
transfer_random_stream (TfgTransfer *self, TfgContext *context)
{
  g_autofree char *name = g_strconcat ("random/", tfg_context_get_name (context), NULL);

  tfg_lock ();
  guint64 numbers[] = { context->random.key, context->random.index };
  tfg_unlock ();

  if (self->mode == TFG_TRANSFER_CAPTURE || tfg_transfer_find (self, name, FALSE) != NULL)
    tfg_transfer_numbers (self, name, TFG_DTYPE_UINT64, numbers, 2);
  if (tfg_transfer_applies (self))
    {
      tfg_lock ();
      context->random = (TfgRandomStream){ numbers[0], numbers[1] };
      tfg_unlock ();
    }
}

/* Each name, with a zero byte after it. */
static void
capture_contents (TfgTransfer *self)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (const char *const *name = tfg_bundle_get_names (self->bundle); *name != NULL; name++)
    g_string_append_c (g_string_append (text, *name), '\0');
  tfg_transfer_put_text (self, "contents", text);
}

TfgBundle *
tfg_state_list_again (TfgBundle *state, GError **error)
{
  g_autoptr (TfgBundle) listed = tfg_bundle_new ();
  TfgTransfer transfer = { TFG_TRANSFER_CAPTURE, listed, OWN_PREFIX };

  for (const char *const *name = tfg_bundle_get_names (state); *name != NULL; name++)
    if (!g_str_equal (*name, CONTENTS_NAME) &&
        !tfg_bundle_add (listed, *name, tfg_bundle_lookup (state, *name), error))
      return NULL;
  capture_contents (&transfer);
  if (transfer.error == NULL)
    return g_steal_pointer (&listed);
  g_propagate_error (error, transfer.error);
  return NULL;
}

/* Much is there only if it is in use, such as moments, so its absence alone would show nothing. */
static void
check_contents (TfgTransfer *self)
{
  TfgNDArray *list = self->error == NULL ? tfg_bundle_lookup (self->bundle, CONTENTS_NAME) : NULL;
  g_autoptr (GBytes) bytes = list != NULL ? tfg_ndarray_to_bytes (list, &self->error) : NULL;
  g_autofree char *stem = g_strconcat (self->prefix, "/", NULL);
  gsize size = 0;
  const char *names = bytes != NULL ? g_bytes_get_data (bytes, &size) : NULL;

  for (gsize offset = 0; offset < size;)
    {
      g_autofree char *name = g_strndup (names + offset, strnlen (names + offset, size - offset));

      if (g_str_has_prefix (name, stem) && g_utf8_validate (name, -1, NULL))
        tfg_transfer_find (self, name + strlen (stem), TRUE);
      offset += strlen (name) + 1;
    }
}

static gboolean
transfer_all (TfgCheckpoint *self, TfgTransferMode mode, TfgBundle *bundle, GError **error)
{
  g_autoptr (GPtrArray) contexts = g_ptr_array_new ();
  TfgTransfer transfer = { mode, bundle, OWN_PREFIX, contexts };
  gboolean recording = tfg_set_recording (FALSE);

  transfer_version (&transfer);
  for (guint i = 0; transfer.error == NULL && i < self->parts->len; i++)
    {
      transfer.prefix = self->names->pdata[i];
      if (mode == TFG_TRANSFER_CHECK)
        check_contents (&transfer);
      tfg_transfer_part (&transfer, self->parts->pdata[i]);
    }

  transfer.prefix = OWN_PREFIX;
  tfg_transfer_note_context (&transfer, tfg_context_get_default ());
  for (guint i = 0; i < contexts->len; i++)
    transfer_random_stream (&transfer, contexts->pdata[i]);
  if (mode == TFG_TRANSFER_CAPTURE)
    capture_contents (&transfer);
  else if (mode == TFG_TRANSFER_CHECK)
    check_contents (&transfer);
  tfg_set_recording (recording);

  if (transfer.error != NULL)
    g_propagate_error (error, transfer.error);
  return transfer.error == NULL;
}

/**
 * tfg_checkpoint_new:
 *
 * Creates a checkpoint with no parts.
 *
 * Returns: (transfer full): the checkpoint
 */
TfgCheckpoint *
tfg_checkpoint_new (void)
{
  return g_object_new (TFG_TYPE_CHECKPOINT, NULL);
}

/**
 * tfg_checkpoint_add:
 * @self: a checkpoint
 * @name: what the part is called in the file; it has no slash
 * @part: a #TfgModule, a #TfgOptimizer, a #TfgKVStore, a #TfgArrayIterator or a
 *   #TfgFolderIterator, also scaled or within a #TfgShardIterator, a #TfgNDArray, or a #TfgContext
 *   for its random stream
 * @error: where to store an error
 *
 * Adds an object whose state is saved and restored.
 *
 * Returns: %TRUE on success
 */
gboolean
tfg_checkpoint_add (TfgCheckpoint *self, const char *name, GObject *part, GError **error)
{
  g_return_val_if_fail (TFG_IS_CHECKPOINT (self), FALSE);
  g_return_val_if_fail (name != NULL && G_IS_OBJECT (part), FALSE);

  if (name[0] == '\0' || strchr (name, '/') != NULL || g_str_equal (name, OWN_PREFIX) ||
      g_ptr_array_find_with_equal_func (self->names, name, g_str_equal, NULL))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("“%s” cannot name a part: it is empty, has a slash, or is taken"), name);
  if (!tfg_part_is_supported (part))
    return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                     _ ("a checkpoint cannot hold a %s; keep its state in arrays, and add those"),
                     G_OBJECT_TYPE_NAME (part));

  g_ptr_array_add (self->names, g_strdup (name));
  g_ptr_array_add (self->parts, g_object_ref (part));
  return TRUE;
}

/**
 * tfg_checkpoint_capture:
 * @self: a checkpoint
 * @error: where to store an error
 *
 * Copies the parts' state as it is after all work pushed so far, and does not wait for that.
 *
 * Returns: (transfer full): the state
 */
TfgBundle *
tfg_checkpoint_capture (TfgCheckpoint *self, GError **error)
{
  g_return_val_if_fail (TFG_IS_CHECKPOINT (self), NULL);

  g_autoptr (TfgBundle) bundle = tfg_bundle_new ();

  return transfer_all (self, TFG_TRANSFER_CAPTURE, bundle, error) ? g_steal_pointer (&bundle)
                                                                  : NULL;
}

static TfgKVStore *
find_job_store (TfgCheckpoint *self)
{
  TfgKVStore *store = NULL;

  for (guint i = 0; store == NULL && i < self->parts->len; i++)
    store = tfg_part_get_job_store (self->parts->pdata[i]);
  return store;
}

/**
 * tfg_checkpoint_restore:
 * @self: a checkpoint
 * @state: what tfg_checkpoint_capture() gave, or a file of it held
 * @error: where to store an error
 *
 * Gives each part its saved state; or none, if one is missing or does not fit. The state of parts
 * that this checkpoint lacks is passed over. A module need not be bound yet, and may have other
 * contexts than it was saved with.
 *
 * Returns: %TRUE on success
 */
gboolean
tfg_checkpoint_restore (TfgCheckpoint *self, TfgBundle *state, GError **error)
{
  g_return_val_if_fail (TFG_IS_CHECKPOINT (self) && TFG_IS_BUNDLE (state), FALSE);

  g_autoptr (TfgBundle) own = tfg_job_state_select (state, find_job_store (self), error);

  return own != NULL && transfer_all (self, TFG_TRANSFER_CHECK, own, error) &&
         transfer_all (self, TFG_TRANSFER_RESTORE, own, error);
}

/**
 * tfg_checkpoint_save:
 * @self: a checkpoint
 * @file: the file to replace
 * @cancellable: (nullable): stops the writing
 * @error: where to store an error
 *
 * Captures the state, waits for it and writes it as safetensors. If that fails or is cut short, the
 * old file stays whole.
 *
 * If a part is or has a distributed store, every rank has to make this call. Rank 0 writes one file
 * with the state of them all, which each rank later loads.
 *
 * Returns: %TRUE on success
 */
gboolean
tfg_checkpoint_save (TfgCheckpoint *self, GFile *file, GCancellable *cancellable, GError **error)
{
  g_return_val_if_fail (TFG_IS_CHECKPOINT (self) && G_IS_FILE (file), FALSE);

  TfgKVStore *store = find_job_store (self);
  g_autoptr (TfgBundle) state = store == NULL || tfg_kv_store_barrier (store, error)
                                    ? tfg_checkpoint_capture (self, error)
                                    : NULL;

  if (state != NULL && store != NULL)
    return tfg_job_state_save (state, store, file, cancellable, error);
  return state != NULL &&
         tfg_bundle_save (state, file, TFG_BUNDLE_FORMAT_SAFETENSORS, cancellable, error);
}

/**
 * tfg_checkpoint_load:
 * @self: a checkpoint
 * @file: a saved checkpoint
 * @cancellable: (nullable): stops the reading
 * @error: where to store an error
 *
 * Reads a file, and does what tfg_checkpoint_restore() does.
 *
 * Returns: %TRUE on success
 */
gboolean
tfg_checkpoint_load (TfgCheckpoint *self, GFile *file, GCancellable *cancellable, GError **error)
{
  g_return_val_if_fail (TFG_IS_CHECKPOINT (self) && G_IS_FILE (file), FALSE);

  g_autoptr (TfgBundle) state = tfg_bundle_load (file, tfg_cpu (0, NULL), cancellable, error);
  g_autofree char *name = g_file_get_parse_name (file);

  if (state == NULL)
    return FALSE;
  if (tfg_checkpoint_restore (self, state, error))
    return TRUE;
  g_prefix_error (error, "%s: ", name);
  return FALSE;
}
