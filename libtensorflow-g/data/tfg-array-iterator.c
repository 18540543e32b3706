#include "config.h"

#include "tfg-array-iterator-private.h"
#include "tfg-invoke-private.h"
#include "tfg-ndarray-math.h"
#include "tfg-ndarray-private.h"
#include "tfg-origin-private.h"
#include "tfg-shape-ops-private.h"

/**
 * SECTION:tfg-array-iterator
 * @title: TfgArrayIterator
 * @short_description: Batches of arrays in memory
 *
 * Cuts arrays that have a common first axis into batches, by default in a new order each epoch. It
 * only pushes work, and never waits for it.
 *
 * A batch's arrays are copies in the dtype of their source, so a data set can stay in uint8 while
 * each batch is cast. An iterator made with g_object_new() has no batches.
 */

enum
{
  PROP_BATCH_SIZE = 1,
  PROP_SHUFFLE,
  PROP_SEED,
  PROP_DROP_LAST,
  PROP_LAST_BATCH,
  N_PROPS,
};

G_DEFINE_ENUM_TYPE (TfgLastBatch,
                    tfg_last_batch,
                    G_DEFINE_ENUM_VALUE (TFG_LAST_BATCH_KEEP, "keep"),
                    G_DEFINE_ENUM_VALUE (TFG_LAST_BATCH_DROP, "drop"),
                    G_DEFINE_ENUM_VALUE (TFG_LAST_BATCH_PAD, "pad"),
                    G_DEFINE_ENUM_VALUE (TFG_LAST_BATCH_ROLL_OVER, "roll-over"))

G_DEFINE_FINAL_TYPE (TfgArrayIterator, tfg_array_iterator, TFG_TYPE_ITERATOR)

static gboolean
draw_order (TfgArrayIterator *self, GError **error)
{
  TfgInvocation invocation = {
    .op = &tfg_op_sample_order, .params = &self->ordering, .outputs = &self->order, .n_outputs = 1
  };

  if (!tfg_invocation_run (&invocation, error))
    return FALSE;
  self->ordering.epoch++;
  return TRUE;
}

/* Follows @head, which may be NULL and is taken, with a run of @indices. */
static TfgNDArray *
append_run (TfgNDArray *head, TfgNDArray *indices, gint64 begin, gint64 end, GError **error)
{
  g_autoptr (TfgNDArray) first = head;
  TfgSliceParams range = tfg_slice_along (0, begin, end);
  g_autoptr (TfgNDArray) run = TFG_INVOKE (&tfg_op_slice, &range, error, indices);

  if (run == NULL || first == NULL)
    return g_steal_pointer (&run);
  return TFG_INVOKE (&tfg_op_concatenate, TFG_ALONG (0), error, first, run);
}

/* Follows @head, which is taken, with @count of this epoch's order, from its start and over again.
 */
static TfgNDArray *
append_padding (TfgArrayIterator *self, TfgNDArray *head, gint64 count, GError **error)
{
  g_autoptr (TfgNDArray) first = head;
  g_autoptr (TfgNDArray) rounds = g_object_ref (self->order);

  for (gint64 length = self->ordering.length; length < count;
       length += MIN (length, count - length))
    if ((rounds = append_run (rounds, rounds, 0, MIN (length, count - length), error)) == NULL)
      return NULL;
  return append_run (g_steal_pointer (&first), rounds, 0, count, error);
}

static gint64
count_carried (TfgArrayIterator *self)
{
  return self->carried != NULL ? tfg_ndarray_get_size (self->carried) : 0;
}

static gboolean
tfg_array_iterator_fill_batch (TfgIterator *iterator, TfgBatch *batch, GError **error)
{
  TfgArrayIterator *self = TFG_ARRAY_ITERATOR (iterator);
  gint64 length = self->ordering.length;
  gint64 begin = self->position;
  gint64 wanted = self->batch_size - count_carried (self);
  gint64 count = MIN (wanted, length - begin);

  if (count == 0 || (count < wanted && self->last_batch == TFG_LAST_BATCH_DROP))
    return TRUE;
  if (begin == 0 && !draw_order (self, error))
    return FALSE;

  g_autoptr (TfgNDArray) indices =
      append_run (g_steal_pointer (&self->carried), self->order, begin, begin + count, error);
  if (indices == NULL)
    return FALSE;

  if (count < wanted && self->last_batch == TFG_LAST_BATCH_ROLL_OVER)
    {
      /* A copy, since the next epoch overwrites the order. */
      self->carried = tfg_ndarray_copy (indices, error);
      self->position = length;
      return self->carried != NULL;
    }
  if (count < wanted && self->last_batch == TFG_LAST_BATCH_PAD)
    {
      tfg_batch_set_padding (batch, wanted - count);
      if ((indices = append_padding (self, indices, wanted - count, error)) == NULL)
        return FALSE;
    }

  for (guint i = 0; i < self->arrays->len; i++)
    {
      g_autoptr (TfgNDArray) rows =
          TFG_INVOKE (&tfg_op_take, TFG_ALONG (0), error, self->arrays->pdata[i], indices);

      if (rows == NULL)
        return FALSE;
      tfg_batch_add_array (batch, rows);
    }
  self->position = begin + count;
  return TRUE;
}

static gboolean
tfg_array_iterator_reset (TfgIterator *iterator, GError **error)
{
  TfgArrayIterator *self = TFG_ARRAY_ITERATOR (iterator);

  self->position = 0;
  self->n_rolled_over = count_carried (self);
  return TRUE;
}

static gint64
tfg_array_iterator_get_n_batches (TfgIterator *iterator)
{
  TfgArrayIterator *self = TFG_ARRAY_ITERATOR (iterator);
  gint64 length = self->ordering.length + self->n_rolled_over;
  gboolean gives_rest =
      self->last_batch == TFG_LAST_BATCH_KEEP || self->last_batch == TFG_LAST_BATCH_PAD;

  return length / self->batch_size + (gives_rest && length % self->batch_size != 0);
}

static void
tfg_array_iterator_finalize (GObject *object)
{
  TfgArrayIterator *self = TFG_ARRAY_ITERATOR (object);

  g_ptr_array_unref (self->arrays);
  g_clear_object (&self->order);
  g_clear_object (&self->carried);

  G_OBJECT_CLASS (tfg_array_iterator_parent_class)->finalize (object);
}

static void
tfg_array_iterator_get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  TfgArrayIterator *self = TFG_ARRAY_ITERATOR (object);

  switch (id)
    {
    case PROP_BATCH_SIZE:
      g_value_set_int64 (value, self->batch_size);
      break;
    case PROP_SHUFFLE:
      g_value_set_boolean (value, self->ordering.shuffle);
      break;
    case PROP_SEED:
      g_value_set_int64 (value, self->ordering.seed);
      break;
    case PROP_DROP_LAST:
      g_value_set_boolean (value, self->last_batch == TFG_LAST_BATCH_DROP);
      break;
    case PROP_LAST_BATCH:
      g_value_set_enum (value, (int) self->last_batch);
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
    }
}

static void
tfg_array_iterator_set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  TfgArrayIterator *self = TFG_ARRAY_ITERATOR (object);

  switch (id)
    {
    case PROP_SHUFFLE:
      self->ordering.shuffle = g_value_get_boolean (value);
      break;
    case PROP_SEED:
      self->ordering.seed = g_value_get_int64 (value);
      self->ordering.epoch = 0;
      break;
    case PROP_DROP_LAST:
      self->last_batch = g_value_get_boolean (value) ? TFG_LAST_BATCH_DROP : TFG_LAST_BATCH_KEEP;
      g_object_notify (object, "last-batch");
      break;
    case PROP_LAST_BATCH:
      self->last_batch = g_value_get_enum (value);
      g_object_notify (object, "drop-last");
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
    }
}

static void
tfg_array_iterator_class_init (TfgArrayIteratorClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  TfgIteratorClass *iterator_class = TFG_ITERATOR_CLASS (klass);
  GParamFlags flags = G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS;
  static GParamSpec *properties[N_PROPS];

  object_class->finalize = tfg_array_iterator_finalize;
  object_class->get_property = tfg_array_iterator_get_property;
  object_class->set_property = tfg_array_iterator_set_property;
  iterator_class->fill_batch = tfg_array_iterator_fill_batch;
  iterator_class->reset = tfg_array_iterator_reset;
  iterator_class->get_n_batches = tfg_array_iterator_get_n_batches;

  /**
   * TfgArrayIterator:batch-size:
   *
   * The number of samples in every batch but the last.
   */
  properties[PROP_BATCH_SIZE] = g_param_spec_int64 ("batch-size", NULL, NULL, 1, G_MAXINT64, 1,
                                                    G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);

  /**
   * TfgArrayIterator:shuffle:
   *
   * Whether each epoch has a random order. An epoch's order is fixed when its first batch is taken.
   */
  properties[PROP_SHUFFLE] = g_param_spec_boolean ("shuffle", NULL, NULL, TRUE, flags);

  /**
   * TfgArrayIterator:seed:
   *
   * Fixes the orders of the epochs that follow. If it is negative, they come from the random stream
   * of the arrays' context, which tfg_seed() fixes.
   */
  properties[PROP_SEED] =
      g_param_spec_int64 ("seed", NULL, NULL, G_MININT64, G_MAXINT64, -1, flags);

  /**
   * TfgArrayIterator:drop-last:
   *
   * Whether #TfgArrayIterator:last-batch is %TFG_LAST_BATCH_DROP.
   */
  properties[PROP_DROP_LAST] = g_param_spec_boolean ("drop-last", NULL, NULL, FALSE, flags);

  /**
   * TfgArrayIterator:last-batch:
   *
   * What becomes of the samples that do not fill a whole batch.
   */
  properties[PROP_LAST_BATCH] =
      g_param_spec_enum ("last-batch", NULL, NULL, TFG_TYPE_LAST_BATCH, TFG_LAST_BATCH_KEEP, flags);

  g_object_class_install_properties (object_class, N_PROPS, properties);
}

static void
tfg_array_iterator_init (TfgArrayIterator *self)
{
  self->arrays = g_ptr_array_new_with_free_func (g_object_unref);
  self->batch_size = 1;
}

static gboolean
add_array (TfgArrayIterator *self, TfgNDArray *array, GError **error)
{
  guint index = self->arrays->len;
  TfgContext *context = tfg_ndarray_get_context (array);
  gsize ndim;
  const gint64 *shape = tfg_ndarray_get_shape (array, &ndim);

  if (ndim == 0)
    return tfg_fail (error, TFG_ERROR_SHAPE, _ ("array %u has no axis to cut into batches"), index);

  if (index == 0)
    {
      tfg_iterator_get_origin (TFG_ITERATOR (self))->shape = array->raw.type.shape;
      self->ordering.length = shape[0];
      self->order = tfg_ndarray_new (shape, 1, TFG_DTYPE_INT64, context, error);
      if (self->order == NULL)
        return FALSE;
    }

  if (shape[0] != self->ordering.length)
    return tfg_fail (error, TFG_ERROR_SHAPE,
                     g_dngettext (GETTEXT_PACKAGE, "array %u has %lld sample, but array 0 has %lld",
                                  "array %u has %lld samples, but array 0 has %lld", shape[0]),
                     index, (long long) shape[0], (long long) self->ordering.length);
  if (context != tfg_ndarray_get_context (self->order))
    return tfg_fail (error, TFG_ERROR_CONTEXT, _ ("array %u is on %s, but array 0 is on %s"), index,
                     tfg_context_get_name (context),
                     tfg_context_get_name (tfg_ndarray_get_context (self->order)));

  g_ptr_array_add (self->arrays, g_object_ref (array));
  return TRUE;
}

/**
 * tfg_array_iterator_new:
 * @arrays: (array length=n_arrays): arrays on one context, whose first axis runs over the samples
 * @n_arrays: their number
 * @batch_size: the number of samples in a batch
 * @error: where to store an error
 *
 * Creates an iterator whose batches hold the same samples of each array. It keeps the arrays, and
 * does not copy them.
 *
 * Returns: (transfer full): the iterator
 */
TfgArrayIterator *
tfg_array_iterator_new (TfgNDArray **arrays, gsize n_arrays, gint64 batch_size, GError **error)
{
  g_return_val_if_fail (arrays != NULL || n_arrays == 0, NULL);

  if (batch_size < 1)
    {
      tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("the batch size must be at least 1, not %lld"), (long long) batch_size);
      return NULL;
    }
  if (n_arrays == 0)
    {
      tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT, _ ("an iterator needs at least one array"));
      return NULL;
    }

  g_autoptr (TfgArrayIterator) self = g_object_new (TFG_TYPE_ARRAY_ITERATOR, NULL);

  self->batch_size = batch_size;
  for (gsize i = 0; i < n_arrays; i++)
    {
      /* Bindings let a null through as an item of a list. */
      if (arrays[i] == NULL)
        {
          tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT, _ ("array %zu is missing"), i);
          return NULL;
        }
      if (!add_array (self, arrays[i], error))
        return NULL;
    }
  return g_steal_pointer (&self);
}
