#include "config.h"

#include "tfg-async-result-private.h"
#include "tfg-background-private.h"
#include "tfg-cursor-private.h"
#include "tfg-error-private.h"
#include "tfg-folder-private.h"
#include "tfg-iterator-private.h"
#include "tfg-origin-private.h"
#include "tfg-parallel-private.h"
#include "tfg-picture-converter-private.h"
#include "tfg-random-math-private.h"
#include "tfg-seed-private.h"

/**
 * SECTION:tfg-folder-iterator
 * @title: TfgFolderIterator
 * @short_description: Batches of the pictures in a folder
 *
 * Each subfolder is a class, and the pictures in it, at any depth, are its samples. A batch holds
 * the pictures as a #TfgPictureConverter makes them, and then their labels as int64: positions in
 * tfg_iterator_get_classes().
 *
 * The thread that asks for a batch decodes it, together with the engine's idle workers. Under a
 * #TfgPrefetchIterator that happens ahead. The order and the augmentation depend on the seed and
 * the epoch alone, never on the threads.
 *
 * A file that cannot be read is left out from then on, and the next takes its place; see
 * tfg_folder_iterator_list_skipped(). An iterator made with g_object_new() has no batches.
 */

/* Of an epoch's random stream, the blocks from here on vary the samples; the first ones shuffle. */
#define FIRST_VARIATION (G_GUINT64_CONSTANT (1) << 62)

struct _TfgFolderIterator
{
  TfgIterator parent_instance;

  TfgFolder *folder;
  /* This iterator's places in the folder's samples, in their order and in the epoch's. */
  GArray *members;
  GArray *order;
  TfgPictureSettings settings;

  gint64 batch_size;
  gboolean shuffle;
  gint64 seed;
  gboolean drop_last;
  double random_crop;
  gboolean random_flip;

  TfgFolderPlace place;
};

enum
{
  PROP_BATCH_SIZE = 1,
  PROP_SHUFFLE,
  PROP_SEED,
  PROP_DROP_LAST,
  PROP_RANDOM_CROP,
  PROP_RANDOM_FLIP,
  N_PROPS,
};

G_DEFINE_FINAL_TYPE (TfgFolderIterator, tfg_folder_iterator, TFG_TYPE_ITERATOR)

/* A sample on its way into a batch. */
typedef struct
{
  guint index;
  GBytes *contents;
  GError *error;
} Slot;

/* Some slots that are decoded together, into consecutive places. */
typedef struct
{
  TfgFolderIterator *iterator;
  Slot *slots;
  guint n_slots;
  guint8 *pictures;
  gsize picture_size;
} Round;

static TfgSample *
get_sample (TfgFolderIterator *self, guint index)
{
  return &g_array_index (self->folder->samples, TfgSample, index);
}

static void
draw_order (TfgFolderIterator *self)
{
  g_array_set_size (self->order, self->members->len);
  for (guint i = 0; i < self->members->len; i++)
    {
      guint *order = (guint *) self->order->data;
      gint64 place = self->shuffle ? tfg_draw_below (self->place.stream, i, i + 1) : i;

      if (place != i)
        order[i] = order[place];
      order[place] = g_array_index (self->members, guint, i);
    }
}

static void
begin_epoch (TfgFolderIterator *self)
{
  if (self->seed >= 0)
    self->place.stream = (TfgRandomStream){ .key = self->seed, .index = self->place.n_epochs++ };
  else if (self->shuffle || self->random_crop > 0 || self->random_flip)
    self->place.stream = tfg_context_take_stream (self->settings.context);

  draw_order (self);
}

static TfgVariation
draw_variation (TfgFolderIterator *self, guint index)
{
  TfgPhiloxBlock block = tfg_philox (self->place.stream, FIRST_VARIATION + index);
  double least = self->random_crop;

  return (TfgVariation){
    least > 0 ? least + (1 - least) * tfg_random_to_float (block.words[0]) : 0,
    tfg_random_to_float (block.words[1]),
    tfg_random_to_float (block.words[2]),
    self->random_flip && block.words[3] & 1,
  };
}

static void
fill_slot (gint64 place, guint lane, gpointer data)
{
  const Round *round = data;
  const TfgPictureSettings *settings = &round->iterator->settings;
  Slot *slot = &round->slots[place];
  TfgVariation variation = draw_variation (round->iterator, slot->index);
  TfgPixels source,
      target = tfg_picture_settings_view (settings, round->pictures + place * round->picture_size,
                                          settings->width, settings->height);
  g_autoptr (GBytes) contents = g_steal_pointer (&slot->contents);
  g_auto (TfgPictureFile) file = { 0 };
  TfgFraming framing;

  if (contents == NULL && slot->error == NULL)
    contents = tfg_read_file (get_sample (round->iterator, slot->index)->file, NULL, &slot->error);
  if (contents != NULL && tfg_picture_settings_decode (settings, contents, &variation, NULL, &file,
                                                       &source, &framing, &slot->error))
    tfg_pixels_render (&source, &framing, &target, round->n_slots == 1, &slot->error);
}

/* A worker may wait for a disk, as any page fault does, but not for a network or for user's code.
 */
static void
take_slots (TfgFolderIterator *self, Round *round, guint n_wanted)
{
  for (round->n_slots = 0; round->n_slots < n_wanted && self->place.position < self->order->len;)
    {
      Slot slot = { g_array_index (self->order, guint, self->place.position++) };
      TfgSample *sample = get_sample (self, slot.index);

      if (atomic_load (&sample->is_skipped))
        continue;
      if (!g_file_is_native (sample->file))
        slot.contents = tfg_read_file (sample->file, NULL, &slot.error);
      round->slots[round->n_slots++] = slot;
    }
}

/* A want of memory or of descriptors says nothing about the file. */
static gboolean
is_passing (const GError *error)
{
  return g_error_matches (error, TFG_ERROR, TFG_ERROR_OUT_OF_MEMORY) ||
         g_error_matches (error, G_IO_ERROR, G_IO_ERROR_NO_SPACE) ||
         g_error_matches (error, G_IO_ERROR, G_IO_ERROR_TOO_MANY_OPEN_FILES);
}

/* Closes the gaps that failures have left, and adds the other slots' labels. */
static gboolean
settle_round (TfgFolderIterator *self, Round *round, GArray *labels, GError **error)
{
  const guint8 *picture = round->pictures;
  GError *failure = NULL;

  for (guint i = 0; i < round->n_slots; i++, picture += round->picture_size)
    {
      TfgSample *sample = get_sample (self, round->slots[i].index);
      g_autoptr (GError) cause = round->slots[i].error;

      if (cause == NULL)
        {
          if (picture != round->pictures)
            memcpy (round->pictures, picture, round->picture_size);
          round->pictures += round->picture_size;
          g_array_append_val (labels, sample->label);
        }
      else if (is_passing (cause) && failure == NULL)
        failure = g_steal_pointer (&cause);
      else if (!is_passing (cause) && !atomic_exchange (&sample->is_skipped, TRUE))
        tfg_folder_skip (self->folder, sample->file, cause->message);
    }

  if (failure != NULL)
    g_propagate_error (error, failure);
  return failure == NULL;
}

static gboolean
add_arrays (TfgFolderIterator *self,
            TfgRawArray *raw,
            GArray *labels,
            TfgBatch *batch,
            GError **error)
{
  gint64 count = labels->len;
  g_autoptr (GBytes) bytes = g_bytes_new (labels->data, count * sizeof (gint64));

  raw->type.shape.dims[0] = count;

  g_autoptr (TfgNDArray) pictures = tfg_picture_settings_deliver (&self->settings, raw, error);
  g_autoptr (TfgNDArray) numbers =
      pictures != NULL ? tfg_ndarray_new_from_bytes (bytes, &count, 1, TFG_DTYPE_INT64,
                                                     self->settings.context, error)
                       : NULL;

  if (numbers == NULL)
    return FALSE;
  tfg_batch_add_array (batch, pictures);
  tfg_batch_add_array (batch, numbers);
  return TRUE;
}

static gboolean
fill_batch (TfgIterator *iterator, TfgBatch *batch, GError **error)
{
  TfgFolderIterator *self = TFG_FOLDER_ITERATOR (iterator);
  guint n_wanted = (guint) MIN (self->batch_size, self->members->len - self->place.position);

  if (n_wanted == 0 || (self->drop_last && n_wanted < self->batch_size))
    return TRUE;
  if (self->place.position == 0)
    begin_epoch (self);

  TfgArrayType type = tfg_picture_settings_get_type (&self->settings, n_wanted,
                                                     self->settings.width, self->settings.height);
  g_autoptr (GArray) labels = g_array_new (FALSE, FALSE, sizeof (gint64));
  g_autofree Slot *slots = g_new (Slot, n_wanted);
  g_auto (TfgRawArray) raw = { 0 };

  if (!tfg_array_type_check (&type, error))
    return FALSE;
  tfg_raw_array_init_zeros (&raw, &type, tfg_picture_settings_get_host (&self->settings));

  Round round = { self, slots, 0, tfg_storage_prepare (raw.storage, TFG_USE_OVERWRITE, error),
                  tfg_array_type_bytes (&type) / n_wanted };

  if (round.pictures == NULL)
    return FALSE;
  while (labels->len < n_wanted && self->place.position < self->order->len)
    {
      take_slots (self, &round, n_wanted - labels->len);
      tfg_parallel_for (round.n_slots, G_MAXUINT, fill_slot, &round);
      if (!settle_round (self, &round, labels, error))
        return FALSE;
    }

  if (labels->len == 0 && tfg_folder_iterator_count_pictures (self) == 0)
    {
      g_auto (GStrv) skipped = tfg_folder_iterator_list_skipped (self);

      return tfg_fail (error, TFG_ERROR_FORMAT, _ ("none of the pictures can be read; %s"),
                       skipped[g_strv_length (skipped) - 1]);
    }
  return labels->len < (self->drop_last ? self->batch_size : 1) ||
         add_arrays (self, &raw, labels, batch, error);
}

static gboolean
reset (TfgIterator *iterator, GError **error)
{
  TFG_FOLDER_ITERATOR (iterator)->place.position = 0;
  return TRUE;
}

static gint64
get_n_batches (TfgIterator *iterator)
{
  TfgFolderIterator *self = TFG_FOLDER_ITERATOR (iterator);
  gint64 count = tfg_folder_iterator_count_pictures (self);

  return count / self->batch_size + (!self->drop_last && count % self->batch_size != 0);
}

static void
finalize (GObject *object)
{
  TfgFolderIterator *self = TFG_FOLDER_ITERATOR (object);

  tfg_folder_unref (self->folder);
  g_array_unref (self->members);
  g_array_unref (self->order);

  G_OBJECT_CLASS (tfg_folder_iterator_parent_class)->finalize (object);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  TfgFolderIterator *self = TFG_FOLDER_ITERATOR (object);

  switch (id)
    {
    case PROP_BATCH_SIZE:
      g_value_set_int64 (value, self->batch_size);
      break;
    case PROP_SHUFFLE:
      g_value_set_boolean (value, self->shuffle);
      break;
    case PROP_SEED:
      g_value_set_int64 (value, self->seed);
      break;
    case PROP_DROP_LAST:
      g_value_set_boolean (value, self->drop_last);
      break;
    case PROP_RANDOM_CROP:
      g_value_set_double (value, self->random_crop);
      break;
    case PROP_RANDOM_FLIP:
      g_value_set_boolean (value, self->random_flip);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
    }
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  TfgFolderIterator *self = TFG_FOLDER_ITERATOR (object);

  switch (id)
    {
    case PROP_SHUFFLE:
      self->shuffle = g_value_get_boolean (value);
      break;
    case PROP_SEED:
      self->seed = g_value_get_int64 (value);
      self->place.n_epochs = 0;
      break;
    case PROP_DROP_LAST:
      self->drop_last = g_value_get_boolean (value);
      break;
    case PROP_RANDOM_CROP:
      self->random_crop = g_value_get_double (value);
      break;
    case PROP_RANDOM_FLIP:
      self->random_flip = g_value_get_boolean (value);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
    }
}

static void
tfg_folder_iterator_class_init (TfgFolderIteratorClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags flags = G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS;
  static GParamSpec *properties[N_PROPS];

  object_class->finalize = finalize;
  object_class->get_property = get_property;
  object_class->set_property = set_property;
  TFG_ITERATOR_CLASS (klass)->fill_batch = fill_batch;
  TFG_ITERATOR_CLASS (klass)->reset = reset;
  TFG_ITERATOR_CLASS (klass)->get_n_batches = get_n_batches;

  /**
   * TfgFolderIterator:batch-size:
   *
   * The number of pictures in every batch but the last.
   */
  properties[PROP_BATCH_SIZE] = g_param_spec_int64 ("batch-size", NULL, NULL, 1, G_MAXINT64, 1,
                                                    G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);

  /**
   * TfgFolderIterator:shuffle:
   *
   * Whether each epoch has a random order. Otherwise that is by the files' paths.
   */
  properties[PROP_SHUFFLE] = g_param_spec_boolean ("shuffle", NULL, NULL, TRUE, flags);

  /**
   * TfgFolderIterator:seed:
   *
   * Fixes the order and the augmentation of the epochs that follow. If it is negative, they come
   * from the random stream of the batches' context, which tfg_seed() fixes.
   */
  properties[PROP_SEED] =
      g_param_spec_int64 ("seed", NULL, NULL, G_MININT64, G_MAXINT64, -1, flags);

  /**
   * TfgFolderIterator:drop-last:
   *
   * Whether a short last batch is left out.
   */
  properties[PROP_DROP_LAST] = g_param_spec_boolean ("drop-last", NULL, NULL, FALSE, flags);

  /**
   * TfgFolderIterator:random-crop:
   *
   * If it is above 0, each picture is cut to a part at a random place, in place of its middle. The
   * part has from this share to all of the largest area that the converter's fit allows.
   */
  properties[PROP_RANDOM_CROP] = g_param_spec_double ("random-crop", NULL, NULL, 0, 1, 0, flags);

  /**
   * TfgFolderIterator:random-flip:
   *
   * Whether left and right change places in a random half of the pictures.
   */
  properties[PROP_RANDOM_FLIP] = g_param_spec_boolean ("random-flip", NULL, NULL, FALSE, flags);

  g_object_class_install_properties (object_class, N_PROPS, properties);
}

static void
tfg_folder_iterator_init (TfgFolderIterator *self)
{
  self->folder = tfg_folder_scan (NULL, NULL, NULL, NULL);
  self->members = g_array_new (FALSE, FALSE, sizeof (guint));
  self->order = g_array_new (FALSE, FALSE, sizeof (guint));
  self->batch_size = 1;
}

static TfgFolderIterator *
create (const TfgPictureSettings *settings, gint64 batch_size)
{
  TfgFolderIterator *self = g_object_new (TFG_TYPE_FOLDER_ITERATOR, NULL);

  self->settings = *settings;
  self->batch_size = batch_size;
  return self;
}

static void
set_folder (TfgFolderIterator *self, TfgFolder *folder)
{
  tfg_folder_unref (self->folder);
  self->folder = g_atomic_rc_box_acquire (folder);
}

gint64
tfg_folder_iterator_count_listed (TfgFolderIterator *self)
{
  return self->members->len;
}

TfgIterator *
tfg_folder_iterator_select (TfgFolderIterator *self, GArray *positions)
{
  TfgFolderIterator *part = create (&self->settings, self->batch_size);

  set_folder (part, self->folder);
  for (guint i = 0; i < positions->len; i++)
    g_array_append_val (part->members,
                        g_array_index (self->members, guint, g_array_index (positions, gint64, i)));
  g_object_set (part, "shuffle", self->shuffle, "seed", self->seed, "drop-last", self->drop_last,
                "random-crop", self->random_crop, "random-flip", self->random_flip, NULL);
  return TFG_ITERATOR (part);
}

TfgIterator *
tfg_folder_iterator_put_in_order (TfgFolderIterator *self)
{
  if (!self->shuffle && !self->drop_last && self->random_crop == 0 && !self->random_flip)
    return g_object_ref (TFG_ITERATOR (self));

  TfgFolderIterator *copy = create (&self->settings, self->batch_size);

  set_folder (copy, self->folder);
  g_array_append_vals (copy->members, self->members->data, self->members->len);
  copy->shuffle = FALSE;
  return TFG_ITERATOR (copy);
}

TfgContext *
tfg_folder_iterator_get_context (TfgFolderIterator *self)
{
  return self->settings.context;
}

TfgFolderPlace
tfg_folder_iterator_get_place (TfgFolderIterator *self)
{
  return self->place;
}

void
tfg_folder_iterator_set_place (TfgFolderIterator *self, TfgFolderPlace place)
{
  self->place = place;
  draw_order (self);
}

typedef struct
{
  TfgFolderIterator *iterator;
  GFile *root;
  GStrv classes;
} Load;

static Load *
new_load (GFile *root,
          TfgPictureConverter *converter,
          gint64 batch_size,
          const char *const *classes)
{
  TfgPictureSettings settings = tfg_picture_converter_get_settings (converter);
  Load load = { create (&settings, batch_size), g_object_ref (root),
                g_strdupv ((char **) classes) };

  tfg_iterator_get_origin (TFG_ITERATOR (load.iterator))->schema.pictures =
      tfg_picture_converter_to_json (converter);
  return g_memdup2 (&load, sizeof load);
}

static void
free_load (gpointer data)
{
  Load *load = data;

  g_object_unref (load->iterator);
  g_object_unref (load->root);
  g_strfreev (load->classes);
  g_free (load);
}

static gboolean
check_settings (TfgFolderIterator *self, GError **error)
{
  const TfgPictureSettings *settings = &self->settings;

  if (self->batch_size < 1)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("the batch size must be at least 1, not %lld"),
                     (long long) self->batch_size);
  if (settings->width == 0 || settings->height == 0 || settings->fit == TFG_PICTURE_FIT_CONTAIN)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("a batch’s pictures have one size, so the converter needs a width, a "
                        "height, and the fit “cover” or “fill”"));
  return tfg_picture_settings_check (settings, error) &&
         tfg_picture_check_size (settings->width, settings->height, settings->max_pixels, error);
}

static gpointer
run_load (gpointer data, GCancellable *cancellable, GError **error)
{
  const Load *load = data;
  TfgFolderIterator *self = load->iterator;
  g_autoptr (TfgFolder) folder =
      check_settings (self, error)
          ? tfg_folder_scan (load->root, (const char *const *) load->classes, cancellable, error)
          : NULL;

  if (folder == NULL)
    return NULL;
  set_folder (self, folder);
  for (guint i = 0; i < folder->samples->len; i++)
    g_array_append_val (self->members, i);
  tfg_iterator_get_origin (TFG_ITERATOR (self))->shape =
      tfg_picture_settings_get_type (&self->settings, 1, self->settings.width,
                                     self->settings.height)
          .shape;
  tfg_iterator_set_classes (TFG_ITERATOR (self), (const char *const *) folder->classes);
  return g_object_ref (self);
}

/**
 * tfg_folder_iterator_load:
 * @folder: a folder with a subfolder for each class
 * @converter: one with a width and a height; its properties are copied
 * @batch_size: the number of pictures in a batch
 * @classes: (array zero-terminated=1) (nullable): the names of the classes, such as a model's; or
 *   none for the subfolders that hold pictures, sorted by their bytes
 * @cancellable: (nullable): stops the listing
 * @error: where to store an error
 *
 * Lists the pictures, which it knows by their suffixes in any letter case. It opens none yet.
 *
 * Returns: (transfer full): the iterator
 */
TfgFolderIterator *
tfg_folder_iterator_load (GFile *folder,
                          TfgPictureConverter *converter,
                          gint64 batch_size,
                          const char *const *classes,
                          GCancellable *cancellable,
                          GError **error)
{
  g_return_val_if_fail (G_IS_FILE (folder) && TFG_IS_PICTURE_CONVERTER (converter), NULL);

  Load *load = new_load (folder, converter, batch_size, classes);
  TfgFolderIterator *self = run_load (load, cancellable, error);

  free_load (load);
  return self;
}

/**
 * tfg_folder_iterator_load_async:
 * @folder: a folder with a subfolder for each class
 * @converter: one with a width and a height
 * @batch_size: the number of pictures in a batch
 * @classes: (array zero-terminated=1) (nullable): the names of the classes, or none
 * @cancellable: (nullable): stops the listing
 * @callback: (scope async): called when the iterator is there
 * @user_data: the data for @callback
 *
 * Does what tfg_folder_iterator_load() does, on another thread.
 */
void
tfg_folder_iterator_load_async (GFile *folder,
                                TfgPictureConverter *converter,
                                gint64 batch_size,
                                const char *const *classes,
                                GCancellable *cancellable,
                                GAsyncReadyCallback callback,
                                gpointer user_data)
{
  g_return_if_fail (G_IS_FILE (folder) && TFG_IS_PICTURE_CONVERTER (converter));

  g_autoptr (GTask) task = g_task_new (NULL, cancellable, callback, user_data);

  g_task_set_source_tag (task, tfg_folder_iterator_load_async);
  tfg_background_run (task, run_load, new_load (folder, converter, batch_size, classes), free_load,
                      g_object_unref);
}

/**
 * tfg_folder_iterator_load_finish:
 * @result: what the callback was given
 * @error: where to store an error
 *
 * Finishes tfg_folder_iterator_load_async().
 *
 * Returns: (transfer full): the iterator
 */
TfgFolderIterator *
tfg_folder_iterator_load_finish (GAsyncResult *result, GError **error)
{
  if (!tfg_async_result_claim (result, NULL, tfg_folder_iterator_load_async, error))
    return NULL;

  return g_task_propagate_pointer (G_TASK (result), error);
}

/**
 * tfg_folder_iterator_count_pictures:
 * @self: an iterator
 *
 * Counts its pictures, but for those that it has failed to read.
 *
 * Returns: their number
 */
gint64
tfg_folder_iterator_count_pictures (TfgFolderIterator *self)
{
  g_return_val_if_fail (TFG_IS_FOLDER_ITERATOR (self), 0);

  gint64 count = 0;

  for (guint i = 0; i < self->members->len; i++)
    count += !atomic_load (&get_sample (self, g_array_index (self->members, guint, i))->is_skipped);
  return count;
}

/**
 * tfg_folder_iterator_list_skipped:
 * @self: an iterator
 *
 * Names what is left out: the stray files, and then the pictures that have failed so far, here or
 * in a part from tfg_iterator_split(). Any thread may ask at any time.
 *
 * Returns: (transfer full) (array zero-terminated=1): a line for each, with the file and the reason
 */
char **
tfg_folder_iterator_list_skipped (TfgFolderIterator *self)
{
  g_return_val_if_fail (TFG_IS_FOLDER_ITERATOR (self), NULL);

  g_autoptr (GStrvBuilder) lines = g_strv_builder_new ();

  g_mutex_lock (&self->folder->lock);
  for (guint i = 0; i < self->folder->skipped->len; i++)
    g_strv_builder_add (lines, self->folder->skipped->pdata[i]);
  g_mutex_unlock (&self->folder->lock);
  return g_strv_builder_end (lines);
}
