#include "config.h"

#include "tfg-error-private.h"
#include "tfg-iterator.h"

/**
 * SECTION:tfg-iterator
 * @title: TfgIterator
 * @short_description: A source of batches
 *
 * An iterator gives the batches of one epoch, then %NULL until it is reset. Use it from one thread
 * at a time.
 *
 * A subclass overrides #TfgIteratorClass.fill_batch() and #TfgIteratorClass.reset(). The end of an
 * epoch is a success that adds no array, so it cannot be mistaken for a failure.
 */

G_DEFINE_ABSTRACT_TYPE (TfgIterator, tfg_iterator, G_TYPE_OBJECT)

static gboolean
refuse (TfgIterator *self, const char *method, GError **error)
{
  return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED, _ ("%s does not implement “%s”"),
                   G_OBJECT_TYPE_NAME (self), method);
}

static gboolean
tfg_iterator_real_fill_batch (TfgIterator *self, TfgBatch *batch, GError **error)
{
  return refuse (self, "fill_batch", error);
}

static gboolean
tfg_iterator_real_reset (TfgIterator *self, GError **error)
{
  return refuse (self, "reset", error);
}

static gint64
tfg_iterator_real_get_n_batches (TfgIterator *self)
{
  return -1;
}

static void
tfg_iterator_class_init (TfgIteratorClass *klass)
{
  klass->fill_batch = tfg_iterator_real_fill_batch;
  klass->reset = tfg_iterator_real_reset;
  klass->get_n_batches = tfg_iterator_real_get_n_batches;
}

static void
tfg_iterator_init (TfgIterator *self)
{
}

/* Bindings turn most exceptions into a bare FALSE. */
static gboolean
conclude (TfgIterator *self, const char *method, gboolean success, GError *cause, GError **error)
{
  if (cause != NULL)
    {
      g_propagate_error (error, cause);
      return FALSE;
    }
  return success || tfg_fail (error, TFG_ERROR_FAILED, _ ("“%s” of %s failed, and gave no error"),
                              method, G_OBJECT_TYPE_NAME (self));
}

/**
 * tfg_iterator_next:
 * @self: an iterator
 * @error: where to store an error
 *
 * Gets the next batch. Its arrays may still be being written.
 *
 * Returns: (transfer full) (nullable): the batch, or %NULL at the end of the epoch and on error
 */
TfgBatch *
tfg_iterator_next (TfgIterator *self, GError **error)
{
  g_return_val_if_fail (TFG_IS_ITERATOR (self), NULL);

  g_autoptr (TfgBatch) batch = g_object_new (TFG_TYPE_BATCH, NULL);
  GError *cause = NULL;
  gboolean success = TFG_ITERATOR_GET_CLASS (self)->fill_batch (self, batch, &cause);
  gsize n_arrays;

  if (!conclude (self, "fill_batch", success, cause, error))
    return NULL;
  tfg_batch_get_arrays (batch, &n_arrays);
  return n_arrays > 0 ? g_steal_pointer (&batch) : NULL;
}

/**
 * tfg_iterator_reset: (virtual reset)
 * @self: an iterator
 * @error: where to store an error
 *
 * Starts a new epoch. A new iterator is at the start of one already.
 *
 * Returns: %TRUE on success
 */
gboolean
tfg_iterator_reset (TfgIterator *self, GError **error)
{
  g_return_val_if_fail (TFG_IS_ITERATOR (self), FALSE);

  GError *cause = NULL;
  gboolean success = TFG_ITERATOR_GET_CLASS (self)->reset (self, &cause);

  return conclude (self, "reset", success, cause, error);
}

/**
 * tfg_iterator_get_n_batches: (virtual get_n_batches)
 * @self: an iterator
 *
 * Counts the batches of a whole epoch.
 *
 * Returns: their number, or -1 if it is not known
 */
gint64
tfg_iterator_get_n_batches (TfgIterator *self)
{
  g_return_val_if_fail (TFG_IS_ITERATOR (self), -1);

  return TFG_ITERATOR_GET_CLASS (self)->get_n_batches (self);
}
