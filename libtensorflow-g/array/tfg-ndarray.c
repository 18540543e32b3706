#include "config.h"

#include "tfg-error-private.h"
#include "tfg-ndarray-private.h"
#include "tfg-recycler-private.h"

/**
 * SECTION:tfg-ndarray
 * @title: TfgNDArray
 * @short_description: An array of any rank, computed in the background
 *
 * An array has a shape of up to eight axes, a dtype and a context. Unless it is sparse it is
 * contiguous, in row-major order. An operation on it is pushed to the #TfgEngine and returns at
 * once. Reading its values waits for them; #TfgNDArray::ready and tfg_ndarray_wait_async() tell
 * when they are there.
 *
 * Reshapes and slices along the first axis are views. They share their parent's memory, and the
 * engine treats a parent and its views as one: a write to any waits for, and fails, them all.
 *
 * If the operation that computes an array fails, every read of the array, and of all that is
 * computed from it, reports that error until the array is overwritten.
 */

G_DEFINE_FINAL_TYPE (TfgNDArray, tfg_ndarray, G_TYPE_OBJECT)

enum
{
  PROP_DTYPE = 1,
  PROP_CONTEXT,
  PROP_NDIM,
  PROP_SIZE,
  PROP_STORAGE_TYPE,
  N_PROPS
};

enum
{
  READY,
  FAILED,
  N_SIGNALS
};

static guint signals[N_SIGNALS];

/* Emitting takes a reference, which can mean taking an interpreter's lock. So it looks first. */
static void
deliver (TfgNotice *notice)
{
  g_autoptr (GError) error = NULL;
  gboolean wants_ready = g_signal_has_handler_pending (notice->owner, signals[READY], 0, FALSE);
  gboolean wants_failed = g_signal_has_handler_pending (notice->owner, signals[FAILED], 0, FALSE);

  if ((!wants_ready && !wants_failed) || !tfg_notice_get_outcome (notice, &error))
    return;

  if (error != NULL)
    g_signal_emit (notice->owner, signals[FAILED], 0, error);
  else
    g_signal_emit (notice->owner, signals[READY], 0);
}

static void
tfg_ndarray_dispose (GObject *object)
{
  if (!tfg_notice_dispose (&TFG_NDARRAY (object)->notice, signals, N_SIGNALS))
    G_OBJECT_CLASS (tfg_ndarray_parent_class)->dispose (object);
}

static void
clear (TfgNDArray *self)
{
  tfg_notice_finalize (&self->notice);
  if (self->history.node != NULL)
    self->history.node->unref (self->history.node);
  tfg_ndarray_forget_parent (self);
  if (atomic_load_explicit (&self->holds, memory_order_relaxed))
    tfg_storage_unhold (self->raw.storage);
  g_clear_pointer (&self->raw.storage, tfg_storage_unref);
  tfg_notice_clear (&self->notice);
}

static void
tfg_ndarray_finalize (GObject *object)
{
  clear (TFG_NDARRAY (object));
  G_OBJECT_CLASS (tfg_ndarray_parent_class)->finalize (object);
}

/* A cleared object for the next array. Making and freeing one costs as much as a small operation.
 */
static _Atomic (TfgNDArray *) spare;

/* Weak references, toggle references and bindings all leave data on an object. */
static gboolean
is_known_only_to_caller (GObject *object)
{
  return g_atomic_int_get (&object->ref_count) == 1 &&
         g_atomic_pointer_get (&object->qdata) == NULL;
}

static void
unref_or_recycle (gpointer object)
{
  TfgNDArray *self = object;

  if (atomic_load_explicit (&spare, memory_order_relaxed) != NULL ||
      !is_known_only_to_caller (object) || tfg_notice_dispose (&self->notice, signals, N_SIGNALS))
    {
      g_object_unref (object);
      return;
    }

  /* A handler's destroy function may do anything with the object. */
  g_signal_handlers_destroy (object);
  if (!is_known_only_to_caller (object))
    {
      g_object_unref (object);
      return;
    }

  clear (self);
  memset ((char *) self + sizeof (GObject), 0, sizeof *self - sizeof (GObject));
  self->notice = (TfgNotice){ TFG_LIST_INIT (self->notice.link), .owner = object, .closed = TRUE };

  TfgNDArray *other = atomic_exchange (&spare, self);
  g_clear_object (&other);
}

static void
tfg_ndarray_get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  TfgNDArray *self = TFG_NDARRAY (object);

  switch (id)
    {
    case PROP_DTYPE:
      g_value_set_enum (value, (int) tfg_ndarray_get_dtype (self));
      break;
    case PROP_CONTEXT:
      g_value_set_object (value, tfg_ndarray_get_context (self));
      break;
    case PROP_NDIM:
      g_value_set_int (value, tfg_ndarray_get_ndim (self));
      break;
    case PROP_SIZE:
      g_value_set_int64 (value, tfg_ndarray_get_size (self));
      break;
    case PROP_STORAGE_TYPE:
      g_value_set_enum (value, (int) tfg_ndarray_get_storage_type (self));
      break;
    default:
      G_OBJECT_WARN_INVALID_PROPERTY_ID (object, id, spec);
    }
}

static void
tfg_ndarray_class_init (TfgNDArrayClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GParamFlags flags = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;
  GParamSpec *properties[N_PROPS] = { NULL };

  g_type_set_qdata (G_TYPE_FROM_CLASS (klass), g_quark_from_static_string (TFG_RECYCLER_KEY),
                    unref_or_recycle);

  object_class->dispose = tfg_ndarray_dispose;
  object_class->finalize = tfg_ndarray_finalize;
  object_class->get_property = tfg_ndarray_get_property;

  /**
   * TfgNDArray:dtype:
   *
   * The type of the elements.
   */
  properties[PROP_DTYPE] =
      g_param_spec_enum ("dtype", NULL, NULL, TFG_TYPE_DTYPE, TFG_DTYPE_FLOAT32, flags);

  /**
   * TfgNDArray:context:
   *
   * The device that the array is on.
   */
  properties[PROP_CONTEXT] = g_param_spec_object ("context", NULL, NULL, TFG_TYPE_CONTEXT, flags);

  /**
   * TfgNDArray:ndim:
   *
   * The number of axes.
   */
  properties[PROP_NDIM] = g_param_spec_int ("ndim", NULL, NULL, 0, TFG_MAX_NDIM, 0, flags);

  /**
   * TfgNDArray:size:
   *
   * The number of elements.
   */
  properties[PROP_SIZE] = g_param_spec_int64 ("size", NULL, NULL, 0, G_MAXINT64, 1, flags);

  /**
   * TfgNDArray:storage-type:
   *
   * Whether the array is dense, or in which way it is sparse.
   */
  properties[PROP_STORAGE_TYPE] = g_param_spec_enum (
      "storage-type", NULL, NULL, TFG_TYPE_STORAGE_TYPE, TFG_STORAGE_TYPE_DENSE, flags);

  g_object_class_install_properties (object_class, N_PROPS, properties);

  /**
   * TfgNDArray::ready:
   * @self: the array
   *
   * Emitted when the array has been written and no other write is pending, so several writes may
   * give one emission. It comes on the main context that was thread-default where the array was
   * made, and never inside the call that pushed.
   *
   * A handler that is connected after the push, before the thread returns to its main loop, does
   * not miss it. An array that is dropped with a handler connected lives on until the emission.
   */
  signals[READY] = g_signal_new ("ready", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL,
                                 NULL, NULL, G_TYPE_NONE, 0);

  /**
   * TfgNDArray::failed:
   * @self: the array
   * @error: why the array has no value
   *
   * Emitted in place of #TfgNDArray::ready if the last write failed or was skipped.
   */
  signals[FAILED] =
      g_signal_new ("failed", G_TYPE_FROM_CLASS (klass), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL,
                    G_TYPE_NONE, 1, G_TYPE_ERROR | G_SIGNAL_TYPE_STATIC_SCOPE);
}

static void
tfg_ndarray_init (TfgNDArray *self)
{
  tfg_notice_init (&self->notice, G_OBJECT (self), deliver);
}

static TfgNDArray *
new_object (void)
{
  TfgNDArray *self = atomic_load_explicit (&spare, memory_order_relaxed);

  if (self == NULL || (self = atomic_exchange (&spare, NULL)) == NULL)
    return (TfgNDArray *) g_object_new_with_properties (TFG_TYPE_NDARRAY, 0, NULL, NULL);

  tfg_ndarray_init (self);
  return self;
}

TfgNDArray *
tfg_ndarray_wrap (TfgRawArray *raw, gboolean unwritten)
{
  TfgNDArray *self = new_object ();
  TfgStorage *storage = raw->storage;

  self->raw = *raw;
  raw->storage = NULL;
  atomic_init (&self->holds, TRUE);
  atomic_fetch_add_explicit (&storage->n_references, 1, memory_order_relaxed);

  if (unwritten)
    tfg_notice_watch_new (&self->notice, storage->variable);
  else
    tfg_notice_watch (&self->notice, storage->variable);
  return self;
}

/* A fused pass gives no memory to a storage that only its own steps hold. So a hold that comes
 * after the array's own has gone is worth nothing, even if those steps still have theirs. */
static inline gboolean
try_hold (TfgNDArray *self)
{
  if (G_UNLIKELY (!atomic_load_explicit (&self->holds, memory_order_relaxed) ||
                  !tfg_storage_try_hold (self->raw.storage)))
    return FALSE;
  if (G_LIKELY (atomic_load (&self->holds)))
    return TRUE;

  tfg_storage_unhold (self->raw.storage);
  return FALSE;
}

gboolean
tfg_ndarray_acquire (TfgNDArray *self, TfgRawArray *raw, GError **error)
{
  raw->storage = NULL;

  if (G_UNLIKELY (!TFG_IS_NDARRAY (self)))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("an array is missing"));
  if (G_UNLIKELY (!try_hold (self)))
    return tfg_fail (error, TFG_ERROR_RELEASED, _ ("the array has been released"));

  *raw = self->raw;
  return TRUE;
}

void
tfg_ndarray_set_history (TfgNDArray *self, TfgHistory history)
{
  tfg_ndarray_lock_history (self);
  TfgHistoryNode *previous = self->history.node;
  self->history = history;
  atomic_store_explicit (&self->has_history, history.node != NULL, memory_order_relaxed);
  tfg_ndarray_unlock_history (self);

  if (previous != NULL)
    previous->unref (previous);
}

void
tfg_ndarray_forget_parent (TfgNDArray *self)
{
  if (atomic_load_explicit (&self->parent, memory_order_relaxed) == NULL)
    return;

  tfg_ndarray_lock_history (self);
  TfgSharedObject *parent = atomic_exchange (&self->parent, NULL);
  tfg_ndarray_unlock_history (self);

  g_clear_pointer (&parent, tfg_shared_unref);
}

/**
 * tfg_ndarray_get_shape:
 * @self: an array
 * @ndim: (out) (optional): where to store the number of axes
 *
 * Gets the extent of each axis. It does not wait.
 *
 * Returns: (array length=ndim) (transfer none): the extents
 */
const gint64 *
tfg_ndarray_get_shape (TfgNDArray *self, gsize *ndim)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), NULL);

  if (ndim != NULL)
    *ndim = self->raw.type.shape.ndim;
  return self->raw.type.shape.dims;
}

/**
 * tfg_ndarray_get_ndim:
 * @self: an array
 *
 * Gets #TfgNDArray:ndim.
 *
 * Returns: the number of axes
 */
int
tfg_ndarray_get_ndim (TfgNDArray *self)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), 0);

  return self->raw.type.shape.ndim;
}

/**
 * tfg_ndarray_get_size:
 * @self: an array
 *
 * Gets #TfgNDArray:size.
 *
 * Returns: the number of elements
 */
gint64
tfg_ndarray_get_size (TfgNDArray *self)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), 0);

  return tfg_shape_size (&self->raw.type.shape);
}

/**
 * tfg_ndarray_get_dtype:
 * @self: an array
 *
 * Gets #TfgNDArray:dtype.
 *
 * Returns: the dtype
 */
TfgDType
tfg_ndarray_get_dtype (TfgNDArray *self)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), TFG_DTYPE_FLOAT32);

  return self->raw.type.dtype;
}

/**
 * tfg_ndarray_get_context:
 * @self: an array
 *
 * Gets #TfgNDArray:context.
 *
 * Returns: (transfer none): the context
 */
TfgContext *
tfg_ndarray_get_context (TfgNDArray *self)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), NULL);

  return self->raw.storage != NULL ? self->raw.storage->context : tfg_cpu (0, NULL);
}

/**
 * tfg_ndarray_get_storage_type:
 * @self: an array
 *
 * Gets #TfgNDArray:storage-type.
 *
 * Returns: the storage type
 */
TfgStorageType
tfg_ndarray_get_storage_type (TfgNDArray *self)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), TFG_STORAGE_TYPE_DENSE);

  return self->raw.type.storage_type;
}

/**
 * tfg_ndarray_release:
 * @self: an array
 *
 * Lets go of the array's memory without waiting for the object to be collected. That matters in
 * JavaScript, whose collector does not see the memory. Pending tasks, views and mappings keep it
 * for as long as they need it.
 *
 * Afterwards the shape, dtype and context can still be asked for; any other use is an error.
 */
void
tfg_ndarray_release (TfgNDArray *self)
{
  g_return_if_fail (TFG_IS_NDARRAY (self));

  if (atomic_exchange (&self->holds, FALSE))
    {
      tfg_ndarray_set_history (self, (TfgHistory){ 0 });
      tfg_ndarray_forget_parent (self);
      tfg_storage_unhold (self->raw.storage);
    }
}

/**
 * tfg_ndarray_is_released:
 * @self: an array
 *
 * Tells whether tfg_ndarray_release() has been called.
 *
 * Returns: whether the array has been released
 */
gboolean
tfg_ndarray_is_released (TfgNDArray *self)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), TRUE);

  return !atomic_load (&self->holds);
}
