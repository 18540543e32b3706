#include "config.h"

#include "tfg-context-private.h"
#include "tfg-error-private.h"
#include "tfg-iterator-private.h"
#include "tfg-ndarray-math.h"
#include "tfg-prefetch-iterator.h"
#include "tfg-seed-private.h"
#include "tfg-user-task-private.h"
#include "tfg-wait-private.h"

/**
 * SECTION:tfg-prefetch-iterator
 * @title: TfgPrefetchIterator
 * @short_description: Reads batches ahead of their use
 *
 * Gives copies of the batches of another iterator, its source, in order. The source works a few
 * batches ahead, one call at a time, as tasks of the engine: on the elastic pool, or on a main
 * context if #TfgIterator:affinity says so. So a source that reads files or decodes pictures does
 * that while the batches before are being used.
 *
 * It never reads past the end of an epoch. An error of the source is reported in the place of the
 * batch that it was for. An iterator made with g_object_new() has no batches.
 */

#define MAX_DEPTH 1024

/* The source, and what only its tasks touch. */
typedef struct
{
  TfgIterator *iterator;
  /* Makes the tasks take turns. */
  TfgRawVariable *turn;
  gboolean has_ended;
} Source;

/* One task, and what it leaves for whoever waits for @done. */
typedef struct
{
  Source *source;
  gboolean resets;
  TfgRawVariable *done;
  TfgBatch *batch;
  GError *error;
} Fetch;

struct _TfgPrefetchIterator
{
  TfgIterator parent_instance;

  Source *source;
  guint depth;
  GQueue fetches;
  /* Whether a batch has been asked for since the last reset. */
  gboolean is_in_epoch;
  /* The source's answer when the epoch began; it may not be asked while it works. */
  gint64 n_batches;
};

G_DEFINE_FINAL_TYPE (TfgPrefetchIterator, tfg_prefetch_iterator, TFG_TYPE_ITERATOR)

static void
clear_source (gpointer data)
{
  Source *source = data;

  g_object_unref (source->iterator);
  tfg_raw_variable_unref (source->turn);
}

static void
clear_fetch (gpointer data)
{
  Fetch *fetch = data;

  g_clear_object (&fetch->batch);
  g_clear_error (&fetch->error);
  tfg_raw_variable_unref (fetch->done);
  g_atomic_rc_box_release_full (fetch->source, clear_source);
}

static void
release_fetch (gpointer fetch)
{
  g_atomic_rc_box_release_full (fetch, clear_fetch);
}

/* The source may write its next batch into the same arrays. */
static TfgBatch *
copy_batch (TfgBatch *batch, GError **error)
{
  g_autoptr (TfgBatch) copy = tfg_batch_new ();
  gsize n_arrays;
  TfgNDArray **arrays = tfg_batch_get_arrays (batch, &n_arrays);

  for (gsize i = 0; i < n_arrays; i++)
    {
      g_autoptr (TfgNDArray) array = tfg_ndarray_copy (arrays[i], error);

      if (array == NULL)
        return NULL;
      tfg_batch_add_array (copy, array);
    }
  tfg_batch_set_padding (copy, tfg_batch_get_padding (batch));
  return g_steal_pointer (&copy);
}

/* It always succeeds, so that the source's error is reported once, and by the iterator. */
static gboolean
run_fetch (TfgRawTask *task, TfgCompletion *completion, GError **error)
{
  Fetch *fetch = task->user->owner;
  Source *source = fetch->source;

  if (fetch->resets)
    source->has_ended = !tfg_iterator_reset (source->iterator, &fetch->error);
  else if (!source->has_ended)
    {
      g_autoptr (TfgBatch) batch = tfg_iterator_next (source->iterator, &fetch->error);

      source->has_ended = batch == NULL && fetch->error == NULL;
      fetch->batch = batch != NULL ? copy_batch (batch, &fetch->error) : NULL;
    }
  return TRUE;
}

static gboolean
push_fetch (TfgPrefetchIterator *self, gboolean resets, GError **error)
{
  static const TfgUserTaskClass klass = { NULL, run_fetch, g_atomic_rc_box_acquire, release_fetch };
  Source *source = self->source;
  Fetch *fetch = g_atomic_rc_box_new (Fetch);

  *fetch = (Fetch){ g_atomic_rc_box_acquire (source), resets, tfg_raw_variable_new (0, FALSE) };

  TfgRawTask *task = tfg_user_task_new (&klass, fetch, "prefetch", tfg_context_get_default (),
                                        tfg_iterator_get_queue (source->iterator), 2, 0);
  task->user->random = tfg_context_take_inner_streams (task->context);
  tfg_raw_task_use (task, source->turn, TFG_USE_OVERWRITE);
  tfg_raw_task_use (task, fetch->done, TFG_USE_OVERWRITE);

  if (!tfg_raw_task_push (task, error))
    {
      release_fetch (fetch);
      return FALSE;
    }
  g_queue_push_tail (&self->fetches, fetch);
  return TRUE;
}

static gboolean
top_up (TfgPrefetchIterator *self, GError **error)
{
  while (self->fetches.length < self->depth)
    if (!push_fetch (self, FALSE, error))
      return FALSE;
  return TRUE;
}

/* Waits for the oldest task, and gives its batch to @batch. */
static gboolean
collect (TfgPrefetchIterator *self, TfgBatch *batch, GError **error)
{
  Fetch *fetch = g_queue_peek_head (&self->fetches);
  gsize n_arrays = 0;

  if (!tfg_wait_for_variable (fetch->done, TFG_USE_READ, -1, error))
    return FALSE;
  g_queue_pop_head (&self->fetches);

  if (fetch->batch != NULL)
    {
      TfgNDArray **arrays = tfg_batch_get_arrays (fetch->batch, &n_arrays);

      for (gsize i = 0; i < n_arrays; i++)
        tfg_batch_add_array (batch, arrays[i]);
      tfg_batch_set_padding (batch, tfg_batch_get_padding (fetch->batch));
    }

  gboolean success = fetch->error == NULL;
  if (!success)
    g_propagate_error (error, g_steal_pointer (&fetch->error));
  release_fetch (fetch);
  return success;
}

static gboolean
tfg_prefetch_iterator_fill_batch (TfgIterator *iterator, TfgBatch *batch, GError **error)
{
  TfgPrefetchIterator *self = TFG_PREFETCH_ITERATOR (iterator);

  if (self->source == NULL)
    return TRUE;
  self->is_in_epoch = TRUE;
  return top_up (self, error) && push_fetch (self, FALSE, error) && collect (self, batch, error);
}

static gboolean
tfg_prefetch_iterator_reset (TfgIterator *iterator, GError **error)
{
  TfgPrefetchIterator *self = TFG_PREFETCH_ITERATOR (iterator);

  /* What has been fetched is still the start of an epoch. */
  if (self->source == NULL || (!self->is_in_epoch && self->fetches.length > 0))
    return TRUE;

  g_queue_clear_full (&self->fetches, release_fetch);
  self->is_in_epoch = FALSE;
  if (!push_fetch (self, TRUE, error) || !collect (self, NULL, error))
    {
      g_queue_clear_full (&self->fetches, release_fetch);
      return FALSE;
    }
  self->n_batches = tfg_iterator_get_n_batches (self->source->iterator);
  return top_up (self, error);
}

static gint64
tfg_prefetch_iterator_get_n_batches (TfgIterator *iterator)
{
  return TFG_PREFETCH_ITERATOR (iterator)->n_batches;
}

static void
tfg_prefetch_iterator_finalize (GObject *object)
{
  TfgPrefetchIterator *self = TFG_PREFETCH_ITERATOR (object);

  g_queue_clear_full (&self->fetches, release_fetch);
  if (self->source != NULL)
    g_atomic_rc_box_release_full (self->source, clear_source);

  G_OBJECT_CLASS (tfg_prefetch_iterator_parent_class)->finalize (object);
}

static void
tfg_prefetch_iterator_class_init (TfgPrefetchIteratorClass *klass)
{
  TfgIteratorClass *iterator_class = TFG_ITERATOR_CLASS (klass);

  G_OBJECT_CLASS (klass)->finalize = tfg_prefetch_iterator_finalize;
  iterator_class->fill_batch = tfg_prefetch_iterator_fill_batch;
  iterator_class->reset = tfg_prefetch_iterator_reset;
  iterator_class->get_n_batches = tfg_prefetch_iterator_get_n_batches;
}

static void
tfg_prefetch_iterator_init (TfgPrefetchIterator *self)
{
}

TfgIterator *
tfg_prefetch_iterator_wrap_like (TfgIterator *self, TfgIterator *source, GError **error)
{
  return (TfgIterator *) tfg_prefetch_iterator_new (
      source, (int) TFG_PREFETCH_ITERATOR (self)->depth, error);
}

/**
 * tfg_prefetch_iterator_new:
 * @source: the iterator to read; nothing else may use it from now on
 * @depth: how many batches to keep ready, from 1 to 1024
 * @error: where to store an error
 *
 * Creates an iterator that reads ahead. It starts to when it is first reset or asked for a batch.
 *
 * Returns: (transfer full): the iterator
 */
TfgPrefetchIterator *
tfg_prefetch_iterator_new (TfgIterator *source, int depth, GError **error)
{
  g_return_val_if_fail (TFG_IS_ITERATOR (source), NULL);

  if (depth < 1 || depth > MAX_DEPTH)
    {
      tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("the number of batches to prefetch must be from 1 to %d, not %d"),
                     MAX_DEPTH, depth);
      return NULL;
    }

  TfgPrefetchIterator *self = g_object_new (TFG_TYPE_PREFETCH_ITERATOR, NULL);

  tfg_iterator_set_source (TFG_ITERATOR (self), source);
  self->depth = depth;
  self->n_batches = tfg_iterator_get_n_batches (source);
  self->source = g_atomic_rc_box_new (Source);
  *self->source = (Source){ g_object_ref (source), tfg_raw_variable_new (0, FALSE) };
  return self;
}
