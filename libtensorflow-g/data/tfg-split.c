#include "config.h"

#include <math.h>

#include "tfg-array-iterator-private.h"
#include "tfg-async-result-private.h"
#include "tfg-background-private.h"
#include "tfg-error-private.h"
#include "tfg-folder-private.h"
#include "tfg-iterator-private.h"
#include "tfg-ndarray-math.h"
#include "tfg-ndarray-private.h"
#include "tfg-origin-private.h"
#include "tfg-seed-private.h"
#include "tfg-shaping.h"
#include "tfg-shard-iterator.h"

/* Keeps a split apart from the epochs of an iterator that has the same seed. */
#define SPLIT_STREAM G_MAXUINT64

enum
{
  TRAINING,
  VALIDATION,
  N_PARTS,
};

typedef struct
{
  TfgIterator *whole;
  double fraction;
  /* Negative if the stream is a context's. */
  gint64 seed;
  TfgRandomStream stream;
  TfgIterator *parts[N_PARTS];
} Split;

static TfgIterator *
select_rows (TfgArrayIterator *source, GArray *indices, GError **error)
{
  gint64 count = indices->len;
  g_autoptr (GBytes) bytes = g_bytes_new (indices->data, count * sizeof (gint64));
  g_autoptr (TfgNDArray) rows = tfg_ndarray_new_from_bytes (
      bytes, &count, 1, TFG_DTYPE_INT64, tfg_ndarray_get_context (source->order), error);
  g_autoptr (GPtrArray) arrays = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; i < source->arrays->len; i++)
    {
      TfgNDArray *array =
          rows != NULL ? tfg_ndarray_take (source->arrays->pdata[i], rows, 0, error) : NULL;

      if (array == NULL)
        return NULL;
      g_ptr_array_add (arrays, array);
    }

  TfgArrayIterator *part = tfg_array_iterator_new ((TfgNDArray **) arrays->pdata, arrays->len,
                                                   source->batch_size, error);

  if (part != NULL)
    g_object_set (part, "shuffle", source->ordering.shuffle, "seed", source->ordering.seed,
                  "last-batch", source->last_batch, NULL);
  return (TfgIterator *) part;
}

/* For a folder's or an array's iterator. Each part keeps its samples in their order. */
static gboolean
split_samples (Split *self, TfgIterator *source, GError **error)
{
  gboolean is_folder = TFG_IS_FOLDER_ITERATOR (source);
  gint64 n_samples = is_folder ? tfg_folder_iterator_count_listed (TFG_FOLDER_ITERATOR (source))
                               : TFG_ARRAY_ITERATOR (source)->ordering.length;

  if (n_samples < N_PARTS || n_samples > G_MAXINT)
    return tfg_fail (error, TFG_ERROR_SHAPE, _ ("a split takes from 2 to %d samples, not %lld"),
                     G_MAXINT, (long long) n_samples);

  gint64 n_wanted = CLAMP (llround (self->fraction * (double) n_samples), 1, n_samples - 1);
  g_autoptr (GArray) training = g_array_new (FALSE, FALSE, sizeof (gint64));
  g_autoptr (GArray) validation = g_array_new (FALSE, FALSE, sizeof (gint64));
  GArray *indices[] = { training, validation };

  /* With these odds every set of that size is as likely. */
  for (gint64 i = 0; i < n_samples; i++)
    g_array_append_val (
        indices[tfg_draw_below (self->stream, i, n_samples - i) < n_wanted - validation->len], i);

  for (int i = 0; i < N_PARTS; i++)
    {
      self->parts[i] = is_folder
                           ? tfg_folder_iterator_select (TFG_FOLDER_ITERATOR (source), indices[i])
                           : select_rows (TFG_ARRAY_ITERATOR (source), indices[i], error);
      if (self->parts[i] == NULL)
        return FALSE;
    }

  g_object_set (self->parts[VALIDATION], "shuffle", FALSE, "drop-last", FALSE, NULL);
  if (is_folder)
    g_object_set (self->parts[VALIDATION], "random-crop", 0.0, "random-flip", FALSE, NULL);
  return TRUE;
}

/* @data has a list of pieces for each array of a batch. */
static gboolean
keep_batch (TfgNDArray **arrays, gsize n_arrays, gpointer data, GError **error)
{
  GPtrArray *lists = data;

  if (lists->len > 0 && lists->len != n_arrays)
    return tfg_fail (error, TFG_ERROR_SHAPE,
                     g_dngettext (GETTEXT_PACKAGE, "a batch has %zu array, but the first had %u",
                                  "a batch has %zu arrays, but the first had %u", n_arrays),
                     n_arrays, lists->len);

  for (gsize i = 0; i < n_arrays; i++)
    {
      /* The source may write its next batch into the same arrays. */
      TfgNDArray *copy = tfg_ndarray_copy (arrays[i], error);

      if (copy == NULL)
        return FALSE;
      if (i == lists->len)
        g_ptr_array_add (lists, g_ptr_array_new_with_free_func (g_object_unref));
      g_ptr_array_add (lists->pdata[i], copy);
    }
  return TRUE;
}

static TfgIterator *
read_into_memory (const Split *self, TfgIterator *source, GCancellable *cancellable, GError **error)
{
  g_autoptr (GPtrArray) lists = g_ptr_array_new_with_free_func ((GDestroyNotify) g_ptr_array_unref);
  g_autoptr (GPtrArray) arrays = g_ptr_array_new_with_free_func (g_object_unref);
  gint64 batch_size = 1;

  if (!tfg_iterator_read_epoch (source, keep_batch, lists, cancellable, error))
    return NULL;
  if (lists->len == 0)
    {
      tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT, _ ("the iterator gave no batches"));
      return NULL;
    }

  for (guint i = 0; i < lists->len; i++)
    {
      GPtrArray *pieces = lists->pdata[i];
      TfgNDArray *joined = tfg_concatenate ((TfgNDArray **) pieces->pdata, pieces->len, 0, error);

      if (joined == NULL)
        return NULL;
      g_ptr_array_add (arrays, joined);
      batch_size = MAX (batch_size, ((TfgNDArray *) pieces->pdata[0])->raw.type.shape.dims[0]);
      g_ptr_array_set_size (pieces, 0);
    }

  TfgArrayIterator *iterator =
      tfg_array_iterator_new ((TfgNDArray **) arrays->pdata, arrays->len, batch_size, error);

  if (iterator != NULL)
    g_object_set (iterator, "seed", self->seed, NULL);
  return (TfgIterator *) iterator;
}

/* A shard has other rows in each epoch. */
static gboolean
knows_samples (TfgIterator *iterator)
{
  while (!TFG_IS_SHARD_ITERATOR (iterator) && tfg_iterator_get_source (iterator) != NULL)
    iterator = tfg_iterator_get_source (iterator);
  return TFG_IS_ARRAY_ITERATOR (iterator) || TFG_IS_FOLDER_ITERATOR (iterator);
}

/* Splits what lies within the wrappers, and gives each part the like. */
static gboolean
split_within (Split *self, TfgIterator *iterator, GError **error)
{
  TfgIterator *source = tfg_iterator_get_source (iterator);

  if (source == NULL)
    return split_samples (self, iterator, error);
  if (!split_within (self, source, error))
    return FALSE;

  for (int i = 0; i < N_PARTS; i++)
    {
      g_autoptr (TfgIterator) inner = self->parts[i];

      self->parts[i] = tfg_iterator_wrap_like (iterator, inner, error);
      if (self->parts[i] == NULL)
        return FALSE;
    }
  return TRUE;
}

static gpointer
run_split (gpointer data, GCancellable *cancellable, GError **error)
{
  Split *self = data;

  if (g_cancellable_set_error_if_cancelled (cancellable, error))
    return NULL;
  if (!(self->fraction > 0 && self->fraction < 1))
    {
      tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("the share for validation must be above 0 and below 1, not %g"),
                     self->fraction);
      return NULL;
    }

  g_autoptr (TfgIterator) source = knows_samples (self->whole)
                                       ? g_object_ref (self->whole)
                                       : read_into_memory (self, self->whole, cancellable, error);

  if (source == NULL || !split_within (self, source, error))
    return NULL;
  for (int i = 0; i < N_PARTS; i++)
    tfg_origin_assign (tfg_iterator_get_origin (self->parts[i]),
                       tfg_iterator_get_origin (self->whole));
  return self;
}

static Split
plan_split (TfgIterator *whole, double fraction, gint64 seed)
{
  return (Split){ whole, fraction, seed,
                  seed >= 0 ? (TfgRandomStream){ .key = seed, .index = SPLIT_STREAM }
                            : tfg_context_take_stream (tfg_context_get_default ()) };
}

static void
clear_split (Split *self)
{
  for (int i = 0; i < N_PARTS; i++)
    g_clear_object (&self->parts[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Split, clear_split)

static void
free_split (gpointer self)
{
  clear_split (self);
  g_free (self);
}

/* @self is NULL after a failure. */
static TfgIterator *
take_parts (Split *self, TfgIterator **validation)
{
  *validation = self != NULL ? g_steal_pointer (&self->parts[VALIDATION]) : NULL;
  return self != NULL ? g_steal_pointer (&self->parts[TRAINING]) : NULL;
}

/**
 * tfg_iterator_split:
 * @self: an iterator
 * @fraction: the share of the samples to keep for validation, above 0 and below 1
 * @seed: fixes which those are; if it is negative, the default context's random stream does
 * @validation: (out) (transfer full): where to store the iterator over those
 * @cancellable: (nullable): stops the reading
 * @error: where to store an error
 *
 * Deals the samples out at random, once and for all, and at least one to each side. The validation
 * batches come in a fixed order, are not augmented and leave no sample out.
 *
 * The training part of a #TfgArrayIterator or a #TfgFolderIterator has its properties, also beneath
 * a #TfgScaling or a #TfgPrefetchIterator. Of any other iterator one epoch is read into memory, and
 * the training part shuffles its share of that.
 *
 * Returns: (transfer full): the iterator over the other samples, for training
 */
TfgIterator *
tfg_iterator_split (TfgIterator *self,
                    double fraction,
                    gint64 seed,
                    TfgIterator **validation,
                    GCancellable *cancellable,
                    GError **error)
{
  g_return_val_if_fail (TFG_IS_ITERATOR (self) && validation != NULL, NULL);

  g_auto (Split) split = plan_split (self, fraction, seed);

  return take_parts (run_split (&split, cancellable, error), validation);
}

/**
 * tfg_iterator_split_async:
 * @self: an iterator, which nothing else may use meanwhile
 * @fraction: the share of the samples to keep for validation
 * @seed: fixes which those are
 * @cancellable: (nullable): stops the reading
 * @callback: (scope async): called when both parts are there
 * @user_data: the data for @callback
 *
 * Does what tfg_iterator_split() does, on another thread.
 */
void
tfg_iterator_split_async (TfgIterator *self,
                          double fraction,
                          gint64 seed,
                          GCancellable *cancellable,
                          GAsyncReadyCallback callback,
                          gpointer user_data)
{
  g_return_if_fail (TFG_IS_ITERATOR (self));

  g_autoptr (GTask) task = g_task_new (self, cancellable, callback, user_data);
  Split split = plan_split (self, fraction, seed);

  g_task_set_source_tag (task, tfg_iterator_split_async);
  tfg_background_run (task, run_split, g_memdup2 (&split, sizeof split), free_split, NULL);
}

/**
 * tfg_iterator_split_finish:
 * @self: an iterator
 * @result: what the callback was given
 * @validation: (out) (transfer full): where to store the iterator for validation
 * @error: where to store an error
 *
 * Finishes tfg_iterator_split_async().
 *
 * Returns: (transfer full): the iterator for training
 */
TfgIterator *
tfg_iterator_split_finish (TfgIterator *self,
                           GAsyncResult *result,
                           TfgIterator **validation,
                           GError **error)
{
  g_return_val_if_fail (validation != NULL, NULL);
  if (!tfg_async_result_claim (result, self, tfg_iterator_split_async, error))
    return NULL;

  return take_parts (g_task_propagate_pointer (G_TASK (result), error), validation);
}
