#include "config.h"

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

static void
lower_gather (TfgOnnxCall *call)
{
  call->outputs[0] = tfg_onnx_take (call, call->inputs[0], call->inputs[1],
                                    tfg_onnx_get_axis (call, "axis", 0, call->shape->ndim));
}

/* The shape of indices with one for each element; NULL after an error. */
static const TfgShape *
check_element_indices (TfgOnnxCall *call, int axis)
{
  const TfgShape *shape = tfg_onnx_shape_of (call, call->inputs[1]);
  gboolean suits = shape->ndim == call->shape->ndim;

  for (int i = 0; suits && i < shape->ndim; i++)
    suits = i == axis || shape->dims[i] <= call->shape->dims[i];
  if (!suits)
    tfg_onnx_fail (call, TFG_ERROR_SHAPE, _ ("indices of shape %s do not suit %s along axis %d"),
                   TFG_SHAPE_TEXT (shape), TFG_SHAPE_TEXT (call->shape), axis);
  return call->error == NULL ? shape : NULL;
}

static void
lower_gather_elements (TfgOnnxCall *call)
{
  int axis = tfg_onnx_get_axis (call, "axis", 0, call->shape->ndim);
  const TfgShape *shape = check_element_indices (call, axis);
  TfgValue *x = call->inputs[0];

  for (int i = 0; shape != NULL && i < shape->ndim; i++)
    if (i != axis)
      x = tfg_onnx_slice (call, x, i, 0, shape->dims[i]);
  call->outputs[0] =
      tfg_onnx_apply (call, "take_along_axis", TFG_VALUES (x, call->inputs[1]), "axis=%d", axis);
}

/* Positions count the elements of the leading axes, in row-major order. This takes in one more. */
static TfgValue *
add_axis (TfgOnnxCall *call, TfgValue *positions, TfgValue *indices, int axis)
{
  gint64 extent = call->shape->dims[axis];

  return TFG_ONNX (call, "add", tfg_onnx_with (call, "multiply", positions, (double) extent),
                   tfg_onnx_apply (call, "check_indices", TFG_VALUES (indices), "extent=%lld",
                                   (long long) extent));
}

/* The positions that the tuples of input 1 name, and how many axes they cover. */
static TfgValue *
locate_tuples (TfgOnnxCall *call, gint64 n_batch_axes, int *n_axes)
{
  TfgShape shape = *tfg_onnx_shape_of (call, call->inputs[1]);

  *n_axes = 0;
  if (!tfg_onnx_check_rank (call, call->inputs[1], 1, TFG_MAX_NDIM))
    return NULL;

  gint64 length = shape.dims[--shape.ndim];

  if (n_batch_axes < 0 || n_batch_axes > shape.ndim || length > call->shape->ndim - n_batch_axes)
    {
      tfg_onnx_fail (call, TFG_ERROR_SHAPE,
                     g_dngettext (GETTEXT_PACKAGE, "tuples of %lld index do not suit %s",
                                  "tuples of %lld indices do not suit %s", length),
                     (long long) length, TFG_SHAPE_TEXT (call->shape));
      return NULL;
    }

  TfgValue *positions = tfg_onnx_fill (call, shape, 0, TFG_DTYPE_INT64);

  *n_axes = (int) (n_batch_axes + length);
  for (int i = 0; i < *n_axes; i++)
    positions = add_axis (call, positions,
                          i < n_batch_axes
                              ? tfg_onnx_count (call, shape.dims[i], i, shape.ndim)
                              : tfg_onnx_pick (call, call->inputs[1], shape.ndim, i - n_batch_axes),
                          i);
  return positions;
}

/* Input 0 with one axis in place of its first @n_axes. */
static TfgValue *
merge_leading (TfgOnnxCall *call, int n_axes)
{
  TfgShape shape = TFG_INTS (tfg_shape_product (call->shape, 0, n_axes));

  for (int i = n_axes; i < call->shape->ndim; i++)
    tfg_onnx_append (call, &shape, call->shape->dims[i]);
  return tfg_onnx_reshape (call, call->inputs[0], shape);
}

static void
lower_gather_nd (TfgOnnxCall *call)
{
  int n_axes;
  TfgValue *positions = locate_tuples (call, tfg_onnx_get_int (call, "batch_dims", 0), &n_axes);

  call->outputs[0] = tfg_onnx_take (call, merge_leading (call, n_axes), positions, 0);
}

/* Updates that name one row are combined in turn: round i has each row's update number i. */
static TfgValue *
combine_in_rounds (TfgOnnxCall *call,
                   const char *name,
                   TfgValue *rows,
                   TfgValue *positions,
                   TfgValue *updates)
{
  TfgOnnxInts targets = tfg_onnx_read_ints (call, positions);
  /* For each row, its first update; and for each update, the next of its row.
   * Both count from 1. */
  gint64 *first = tfg_onnx_allocate (call, tfg_onnx_shape_of (call, rows)->dims[0]);
  gint64 *next = tfg_onnx_allocate (call, targets.length);
  gint64 *chosen = tfg_onnx_allocate (call, targets.length);
  gint64 n_chosen = 0;

  if (call->error != NULL)
    return rows;
  for (gint64 i = targets.length - 1; i >= 0; i--)
    {
      next[i] = first[targets.items[i]];
      first[targets.items[i]] = i + 1;
    }
  for (gint64 i = 0; i < targets.length; i++)
    if (first[targets.items[i]] == i + 1)
      chosen[n_chosen++] = i;

  while (n_chosen > 0 && call->error == NULL)
    {
      TfgValue *which = tfg_onnx_int_table (call, chosen, TFG_INTS (n_chosen));
      TfgValue *where = tfg_onnx_take (call, positions, which, 0);
      TfgValue *combined = TFG_ONNX (call, name, tfg_onnx_take (call, rows, where, 0),
                                     tfg_onnx_take (call, updates, which, 0));
      gint64 n_done = n_chosen;

      rows = TFG_ONNX (call, "scatter", rows, combined, where);
      n_chosen = 0;
      for (gint64 i = 0; i < n_done; i++)
        if (next[chosen[i]] != 0)
          chosen[n_chosen++] = next[chosen[i]] - 1;
    }
  return rows;
}

static TfgValue *
add_up (TfgOnnxCall *call, TfgValue *rows, TfgValue *positions, TfgValue *updates)
{
  if (!tfg_dtype_is_float (call->dtype))
    return combine_in_rounds (call, "add", rows, positions, updates);
  return TFG_ONNX (call, "add", rows,
                   tfg_onnx_apply (call, "gather_backward", TFG_VALUES (updates, positions),
                                   "shape=%s", TFG_SHAPE_TEXT (tfg_onnx_shape_of (call, rows))));
}

static void
scatter (TfgOnnxCall *call, int n_axes, TfgValue *positions, TfgValue *updates)
{
  enum
  {
    NONE,
    ADD,
    MEAN,
  };
  const char *const *names = TFG_NAMES ("", "", "", "multiply", "maximum", "minimum");
  int reduction = tfg_onnx_get_choice (call, "reduction",
                                       TFG_NAMES ("none", "add", "mean", "mul", "max", "min"));
  gint64 count = tfg_shape_size (tfg_onnx_shape_of (call, positions));
  gint64 n_rows = tfg_shape_product (call->shape, 0, n_axes);
  gint64 width = tfg_shape_product (call->shape, n_axes, call->shape->ndim);
  TfgValue *rows = tfg_onnx_reshape (call, call->inputs[0], TFG_INTS (n_rows, width));

  positions = tfg_onnx_reshape (call, positions, TFG_INTS (count));
  updates = tfg_onnx_reshape (call, updates, TFG_INTS (count, width));
  if (reduction == NONE)
    rows = TFG_ONNX (call, "scatter", rows, updates, positions);
  else if (reduction == ADD || reduction == MEAN)
    rows = add_up (call, rows, positions, updates);
  else
    rows = combine_in_rounds (call, names[reduction], rows, positions, updates);

  if (reduction == MEAN)
    rows = TFG_ONNX (call, tfg_dtype_is_float (call->dtype) ? "divide" : "floor_divide", rows,
                     add_up (call, tfg_onnx_fill (call, TFG_INTS (n_rows, 1), 1, call->dtype),
                             positions, tfg_onnx_fill (call, TFG_INTS (count, 1), 1, call->dtype)));
  call->outputs[0] = tfg_onnx_reshape (call, rows, *call->shape);
}

static void
lower_scatter_nd (TfgOnnxCall *call)
{
  int n_axes;
  TfgValue *positions = locate_tuples (call, 0, &n_axes);

  scatter (call, n_axes, positions, call->inputs[2]);
}

static void
lower_scatter_elements (TfgOnnxCall *call)
{
  int axis = tfg_onnx_get_axis (call, "axis", 0, call->shape->ndim);
  const TfgShape *shape = check_element_indices (call, axis);
  TfgValue *positions = tfg_onnx_fill (call, (TfgShape){ 0 }, 0, TFG_DTYPE_INT64);

  for (int i = 0; shape != NULL && i < shape->ndim; i++)
    positions = add_axis (
        call, positions,
        i == axis ? call->inputs[1] : tfg_onnx_count (call, shape->dims[i], i, shape->ndim), i);
  scatter (call, call->shape->ndim, positions, call->inputs[2]);
}

static void
lower_tensor_scatter (TfgOnnxCall *call)
{
  int axis = tfg_onnx_get_axis (call, "axis", -2, call->shape->ndim);
  gboolean circular = tfg_onnx_get_choice (call, "mode", TFG_NAMES ("linear", "circular"));
  const TfgShape *shape = tfg_onnx_shape_of (call, call->inputs[1]);

  if (!tfg_onnx_check_rank (call, call->inputs[1], call->shape->ndim, call->shape->ndim))
    return;

  TfgValue *positions = tfg_onnx_fill (call, (TfgShape){ 0 }, 0, TFG_DTYPE_INT64);
  TfgValue *places = tfg_onnx_count (call, shape->dims[axis], axis, axis + 1);

  if (call->n_inputs > 2)
    places = TFG_ONNX (call, "add", places, tfg_onnx_align (call, call->inputs[2], 0, axis + 1));
  if (circular)
    places = tfg_onnx_with (call, "remainder", places, (double) call->shape->dims[axis]);
  for (int i = 0; i <= axis; i++)
    positions =
        add_axis (call, positions,
                  i == axis ? places : tfg_onnx_count (call, shape->dims[i], i, axis + 1), i);
  scatter (call, axis + 1, positions, call->inputs[1]);
}

static void
lower_reverse_sequence (TfgOnnxCall *call)
{
  int ndim = call->shape->ndim;
  int batch_axis = tfg_onnx_get_axis (call, "batch_axis", 1, ndim);
  int time_axis = tfg_onnx_get_axis (call, "time_axis", 0, ndim);
  TfgValue *lengths = tfg_onnx_align (call, call->inputs[1], batch_axis, ndim);
  TfgValue *times = tfg_onnx_count (call, call->shape->dims[time_axis], time_axis, ndim);
  TfgValue *mirrored =
      TFG_ONNX (call, "subtract", tfg_onnx_with (call, "subtract", lengths, 1), times);
  TfgValue *sources =
      TFG_ONNX (call, "where", TFG_ONNX (call, "less", times, lengths), mirrored, times);

  call->outputs[0] = tfg_onnx_apply (call, "take_along_axis", TFG_VALUES (call->inputs[0], sources),
                                     "axis=%d", time_axis);
}

static void
lower_top_k (TfgOnnxCall *call)
{
  gint64 k = call->n_inputs > 1 ? tfg_onnx_read_int (call, call->inputs[1], 0)
                                : tfg_onnx_get_int (call, "k", TFG_INT_NONE);
  g_autofree char *parameters =
      g_strdup_printf ("k=%lld;axis=%d;descending=%d", (long long) k,
                       tfg_onnx_get_axis (call, "axis", -1, call->shape->ndim),
                       tfg_onnx_get_int (call, "largest", 1) != 0);

  tfg_onnx_apply_all (call, "topk", TFG_VALUES (call->inputs[0]), parameters, call->outputs, 2);
}

const TfgOnnxOp tfg_onnx_indexing_ops[] = {
  { "Gather", lower_gather, 2, 2, "axis" },
  { "GatherElements", lower_gather_elements, 2, 2, "axis" },
  { "GatherND", lower_gather_nd, 2, 2, "batch_dims" },
  { "ReverseSequence", lower_reverse_sequence, 2, 2, "batch_axis time_axis" },
  { "Scatter", lower_scatter_elements, 3, 3, "axis" },
  { "ScatterElements", lower_scatter_elements, 3, 3, "axis reduction" },
  { "ScatterND", lower_scatter_nd, 3, 3, "reduction" },
  { "TensorScatter", lower_tensor_scatter, 2, 3, "axis mode" },
  { "TopK", lower_top_k, 1, 2, "axis k largest sorted", .max_outputs = 2 },
  { NULL },
};
