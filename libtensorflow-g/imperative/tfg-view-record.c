#include "config.h"

#include "tfg-record-private.h"
#include "tfg-shape-ops-private.h"

/* Keeps the records of an array and its views in step. Whatever made a view, it is one range of its
 * parent's elements, so two steps cover them all: reading that range, and writing it. Their
 * parameters are the range. */

/* In both steps input 0 is the parent. */
static TfgShape
get_flat_shape (const TfgGradient *gradient)
{
  return (TfgShape){ .ndim = 1, .dims = { tfg_shape_size (&gradient->input_types[0].shape) } };
}

static TfgValue *
replace_range (TfgGradient *gradient, TfgValue *flat, TfgValue *values)
{
  return tfg_gradient_reshape (
      gradient, TFG_APPLY (gradient, &tfg_op_slice_assign, gradient->params, flat, values),
      gradient->input_types[0].shape);
}

static void
read_gradient (TfgGradient *gradient)
{
  TfgShape range = { .ndim = 1, .dims = { tfg_shape_size (&gradient->output_types[0].shape) } };
  TfgValue *zeros =
      tfg_gradient_full (gradient, get_flat_shape (gradient), gradient->input_types[0].dtype, 0);

  gradient->input_gradients[0] = replace_range (
      gradient, zeros, tfg_gradient_reshape (gradient, gradient->output_gradients[0], range));
}

static void
write_gradient (TfgGradient *gradient)
{
  TfgValue *head =
      tfg_gradient_reshape (gradient, gradient->output_gradients[0], get_flat_shape (gradient));

  if (gradient->wanted[1])
    gradient->input_gradients[1] =
        tfg_gradient_reshape (gradient, TFG_APPLY (gradient, &tfg_op_slice, gradient->params, head),
                              gradient->input_types[1].shape);
  if (gradient->wanted[0])
    gradient->input_gradients[0] = replace_range (
        gradient, head,
        tfg_gradient_full (gradient, (TfgShape){ 0 }, gradient->input_types[0].dtype, 0));
}

static TfgSliceParams
get_range (TfgNDArray *view, TfgNDArray *parent)
{
  gint64 begin =
      (gint64) ((view->raw.offset - parent->raw.offset) / tfg_dtype_size (view->raw.type.dtype));

  return tfg_slice_along (0, begin, begin + tfg_ndarray_get_size (view));
}

static TfgSharedObject *
ref_parent (TfgNDArray *view)
{
  if (atomic_load_explicit (&view->parent, memory_order_relaxed) == NULL)
    return NULL;

  tfg_ndarray_lock_history (view);
  TfgSharedObject *parent = atomic_load (&view->parent);
  if (parent != NULL)
    tfg_shared_ref (parent);
  tfg_ndarray_unlock_history (view);
  return parent;
}

TfgNDArray *
tfg_view_get_parent (TfgNDArray *view)
{
  g_autoptr (TfgShared) held = (TfgShared *) ref_parent (view);
  TfgNDArray *parent = held != NULL ? ((TfgSharedObject *) held)->object : NULL;

  return parent != NULL && !tfg_ndarray_is_released (parent) ? g_object_ref (parent) : NULL;
}

void
tfg_view_set_parent (TfgNDArray *view, TfgNDArray *source)
{
  TfgSharedObject *parent = ref_parent (source);

  atomic_store (&view->parent, parent != NULL ? parent : tfg_shared_object_new (source));
}

void
tfg_view_record_write (TfgNDArray *view)
{
  static const TfgOp write = { .name = "view_assign",
                               .params_size = sizeof (TfgSliceParams),
                               .gradient = write_gradient };
  g_autoptr (TfgNDArray) parent = tfg_view_get_parent (view);

  if (parent == NULL || !(atomic_load (&parent->has_history) || atomic_load (&view->has_history)))
    return;

  TfgSliceParams range = get_range (view, parent);
  g_autoptr (TfgRecord) record =
      tfg_record_new_link (&write, &range, (TfgNDArray *[]){ parent, view }, 2, parent);
  tfg_ndarray_set_record (parent, record, 0);
}

gboolean
tfg_ndarray_has_record (TfgNDArray *self)
{
  if (atomic_load (&self->has_history))
    return TRUE;

  g_autoptr (TfgNDArray) parent = tfg_view_get_parent (self);
  return parent != NULL && atomic_load (&parent->has_history);
}

gboolean
tfg_ndarray_get_record (TfgNDArray *self, TfgRecord **record, guint *output, GError **error)
{
  static const TfgOp read = { .name = "view",
                              .params_size = sizeof (TfgSliceParams),
                              .gradient = read_gradient };

  if (tfg_ndarray_get_own_record (self, record, output, NULL) && *record != NULL)
    return TRUE;

  g_autoptr (TfgNDArray) parent = tfg_view_get_parent (self);
  if (!tfg_ndarray_get_own_record (parent != NULL ? parent : self, record, output, error))
    return FALSE;
  if (parent == NULL || *record == NULL)
    return TRUE;

  TfgSliceParams range = get_range (self, parent);
  tfg_record_unref (*record);
  *record = tfg_record_new_link (&read, &range, &parent, 1, self);
  *output = 0;
  return TRUE;
}
