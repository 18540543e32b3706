#include "tfg-cuda-walk-private.h"

/* Kernels that follow arrays of indices. What a bad index selects is left out. The backward kernels
 * do not report one, since the forward call has. */

struct Indices
{
  gconstpointer data;
  TfgDType dtype;
  gsize element_size;
  gint64 extent;
  /* Whether negative ones count from the end. */
  bool from_end;
  /* NULL in a call that does not check. */
  gpointer verdict;

  Indices () = default;

  Indices (const TfgKernelCall *call, const TfgTensor *tensor, gint64 extent_, bool from_end_)
      : data (tensor->data), dtype (tensor->dtype), element_size (tfg_dtype_size (dtype)),
        extent (extent_), from_end (from_end_ && dtype != TFG_DTYPE_UINT64), verdict (call->verdict)
  {
  }

  /* A position on the axis, or -1. */
  __device__ gint64
  get (gint64 i, bool reports = true) const
  {
    gint64 index = tfg_cuda_load<gint64> (data, dtype, i);

    index += index < 0 && from_end ? extent : 0;
    if (index >= 0 && index < extent)
      return index;
    if (reports && verdict != NULL)
      tfg_cuda_reject (verdict, TFG_CUDA_FLAW_INDEX, data, dtype, element_size, i, extent);
    return -1;
  }
};

/* From each of @outer blocks, @count rows of @inner elements. */
struct Selection
{
  Indices rows;
  gint64 outer, count, inner;
};

/* Replaces the data of @tensor by its broadcast to @shape. */
static gboolean
expand (TfgKernelCall *call, TfgTensor *tensor, const TfgShape *shape, GError **error)
{
  TfgTensor source = *tensor;

  tensor->shape = *shape;
  tensor->size = tfg_shape_size (shape);
  if (tensor->size == source.size)
    return TRUE;

  tensor->data =
      tfg_cuda_new_temp<char> (call, tensor->size * tfg_dtype_size (source.dtype), error);
  return tensor->data != NULL && tfg_cuda_broadcast (call, &source, tensor, error);
}

/* Gives @self positions of its own, which have been checked. */
static gint64 *
add_positions (Selection *self, TfgKernelCall *call, gint64 extent, GError **error)
{
  TfgTensor positions = { tfg_cuda_new_temp<gint64> (call, self->count, error), 0,
                          TFG_DTYPE_INT64 };

  self->rows = Indices (call, &positions, extent, false);
  self->rows.verdict = NULL;
  return (gint64 *) positions.data;
}

/* With an array of indices for each axis from @axis on: the call's inputs from @first_input on. */
static gboolean
select_rows (Selection *self,
             TfgKernelCall *call,
             guint first_input,
             const TfgShape *shape,
             gint64 axis,
             GError **error)
{
  const TfgTensor *arrays = &call->inputs[first_input];
  int n_arrays = (int) (call->n_inputs - first_input);
  TfgCudaLines lines (shape, axis);
  TfgShape common = {};

  *self = { Indices (call, arrays, lines.length, true), lines.outer, arrays->size, lines.inner };
  if (n_arrays == 1)
    return TRUE;

  for (int k = 0; k < n_arrays; k++)
    if (!tfg_shape_broadcast (&common, &arrays[k].shape, &common, error))
      return FALSE;

  int first = (int) (axis < 0 ? axis + shape->ndim : axis);
  self->count = tfg_shape_size (&common);
  self->inner = tfg_shape_product (shape, first + n_arrays, shape->ndim);

  gint64 *positions =
      add_positions (self, call, tfg_shape_product (shape, first, first + n_arrays), error);
  if (positions == NULL)
    return FALSE;

  for (int k = 0; k < n_arrays; k++)
    {
      TfgTensor array = arrays[k];

      if (!expand (call, &array, &common, error))
        return FALSE;

      Indices indices (call, &array, shape->dims[first + k], true);
      if (!tfg_cuda_for_each (call, error, self->count, [=] __device__ (gint64 i) {
            gint64 earlier = k > 0 ? positions[i] : 0, index = indices.get (i);

            positions[i] = earlier < 0 || index < 0 ? -1 : earlier * indices.extent + index;
          }))
        return FALSE;
    }
  return TRUE;
}

/* Where the line of each selected element starts. */
struct LineStarts
{
  int n_axes;
  TfgCudaDivisor extents[TFG_MAX_NDIM];
  gint64 steps[TFG_MAX_NDIM];
};

/* With an index along @axis for each element of @selected. */
static gboolean
select_along_axis (Selection *self,
                   TfgKernelCall *call,
                   const TfgShape *shape,
                   gint64 axis,
                   const TfgShape *selected,
                   GError **error)
{
  TfgCudaLines lines (shape, axis);
  LineStarts starts = { axis == TFG_INT_NONE ? 0 : shape->ndim };
  TfgTensor array = call->inputs[1];

  for (int i = 0; i < starts.n_axes; i++)
    {
      bool stays = i == axis || i == axis + shape->ndim || shape->dims[i] == 1;

      starts.extents[i] = TfgCudaDivisor (selected->dims[i]);
      starts.steps[i] = stays ? 0 : tfg_shape_product (shape, i + 1, shape->ndim);
    }
  self->outer = self->inner = 1;
  self->count = tfg_shape_size (selected);

  gint64 *positions = add_positions (self, call, tfg_shape_size (shape), error);
  if (positions == NULL || !expand (call, &array, selected, error))
    return FALSE;

  Indices indices (call, &array, lines.length, true);
  return tfg_cuda_for_each (call, error, self->count, [=] __device__ (gint64 i) {
    gint64 index = indices.get (i), position = index * lines.inner, rest = i;

    for (int k = starts.n_axes - 1; k >= 0; k--)
      position += starts.extents[k].peel (rest) * starts.steps[k];
    positions[i] = index < 0 ? -1 : position;
  });
}

/* Finds the place in the array of each selected element, or -1. */
struct Finder
{
  Indices rows;
  TfgCudaDivisor count, inner;

  explicit Finder (const Selection &selection)
      : rows (selection.rows), count (selection.count), inner (selection.inner)
  {
  }

  __device__ gint64
  operator() (gint64 i) const
  {
    gint64 column = inner.peel (i), row = rows.get (count.peel (i), column == 0);

    return row < 0 ? -1 : (i * rows.extent + row) * inner.value + column;
  }
};

template <typename Element>
static gboolean
gather_as (TfgKernelCall *call, Selection selection, gconstpointer data, GError **error)
{
  Finder find (selection);
  Element *y = (Element *) call->outputs[0].data;

  return tfg_cuda_transform<Element> (
      call, error, selection.outer * selection.count * selection.inner,
      [=] __device__ (gint64 i) {
        gint64 place = find (i);

        return place < 0 ? Element{} : ((const Element *) data)[place];
      },
      [=] __device__ (gint64 i, Element element) { y[i] = element; });
}

static gboolean
check (TfgKernelCall *call, Indices indices, gint64 count, gint64 *positions, GError **error)
{
  return tfg_cuda_for_each (call, error, count, [=] __device__ (gint64 i) {
    gint64 position = indices.get (i);

    if (positions != NULL)
      positions[i] = position;
  });
}

/* Rows move in pieces of up to 16 bytes, as far as their alignment allows. */
static gboolean
gather (TfgKernelCall *call, Selection selection, const TfgTensor *array, GError **error)
{
  gint64 row_bytes = selection.inner * tfg_dtype_size (array->dtype);
  gint64 bits = 16 | row_bytes | (gintptr) array->data | (gintptr) call->outputs[0].data;
  gint64 size = bits & -bits;

  if (call->outputs[0].size == 0)
    return check (call, selection.rows, selection.count, NULL, error);

  selection.inner = row_bytes / size;
  return (size == 1   ? gather_as<guint8>
          : size == 2 ? gather_as<guint16>
          : size == 4 ? gather_as<guint32>
          : size == 8 ? gather_as<guint64>
                      : gather_as<float4>) (call, selection, array->data, error);
}

static gint64
get_axis (const TfgKernelCall *call)
{
  return ((const TfgAxisParams *) call->params)->axis;
}

static gboolean
run_gather (TfgKernelCall *call, GError **error)
{
  Selection selection;

  return select_rows (&selection, call, 1, &call->inputs[0].shape, get_axis (call), error) &&
         gather (call, selection, call->inputs, error);
}

static gboolean
run_embedding (TfgKernelCall *call, GError **error)
{
  TfgCudaLines lines (&call->inputs[1].shape, 0);
  Indices rows (call, call->inputs, lines.length, false);

  return gather (call, { rows, 1, call->inputs[0].size, lines.inner }, &call->inputs[1], error);
}

static gboolean
run_take_along_axis (TfgKernelCall *call, GError **error)
{
  Selection selection;

  return select_along_axis (&selection, call, &call->inputs[0].shape, get_axis (call),
                            &call->outputs[0].shape, error) &&
         gather (call, selection, call->inputs, error);
}

static gboolean
run_check_indices (TfgKernelCall *call, GError **error)
{
  Indices indices (call, call->inputs, ((const TfgCheckIndicesParams *) call->params)->extent,
                   true);

  return check (call, indices, call->inputs[0].size, (gint64 *) call->outputs[0].data, error);
}

static gboolean
run_one_hot (TfgKernelCall *call, GError **error)
{
  const TfgOneHotParams *params = (const TfgOneHotParams *) call->params;
  TfgFullParams background = { call->outputs[0].shape, params->off_value, params->dtype };
  Indices indices (call, call->inputs, params->depth, false);
  guint8 *y = (guint8 *) call->outputs[0].data;
  gint64 size = tfg_dtype_size (params->dtype);
  guint64 on = 0;

  tfg_scalar_store (params->on_value, params->dtype, &on);
  return tfg_cuda_run_step (call, "full", &background, NULL, 0, call->outputs, 1, error) &&
         tfg_cuda_for_each (call, error, call->inputs[0].size, [=] __device__ (gint64 i) {
           gint64 index = indices.get (i);

           for (gint64 byte = 0; index >= 0 && byte < size; byte++)
             y[(i * indices.extent + index) * size + byte] = (guint8) (on >> 8 * byte);
         });
}

TFG_DEFINE_CUDA_KERNEL (gather, run_gather, tfg_cuda_support_checking);
TFG_DEFINE_CUDA_KERNEL (take, run_gather, tfg_cuda_support_checking);
TFG_DEFINE_CUDA_KERNEL (embedding, run_embedding, tfg_cuda_support_checking);
TFG_DEFINE_CUDA_KERNEL (take_along_axis, run_take_along_axis, tfg_cuda_support_checking);
TFG_DEFINE_CUDA_KERNEL (check_indices, run_check_indices, tfg_cuda_support_checking);
TFG_DEFINE_CUDA_KERNEL (one_hot, run_one_hot, tfg_cuda_support_checking);

/* The gradients of equal indices are added in no fixed order. */
template <typename Real>
static gboolean
scatter_add (TfgKernelCall *call, Selection selection, GError **error)
{
  Finder find (selection);
  const Real *head = (const Real *) call->inputs[0].data;
  Real *sums = (Real *) call->outputs[0].data;

  return tfg_cuda_zero (call, sums, call->outputs[0].size * sizeof (Real), error) &&
         tfg_cuda_for_each (call, error, call->inputs[0].size, [=] __device__ (gint64 i) {
           Real value = head[i];
           gint64 place = find (i);

           if (place >= 0)
             atomicAdd (&sums[place], value);
         });
}

template <typename Real>
static gboolean
run_gather_backward (TfgKernelCall *call, GError **error)
{
  const TfgScatterAddParams *params = (const TfgScatterAddParams *) call->params;
  Selection selection;

  return select_rows (&selection, call, 1, &params->shape, params->axis, error) &&
         scatter_add<Real> (call, selection, error);
}

template <typename Real>
static gboolean
run_take_along_axis_backward (TfgKernelCall *call, GError **error)
{
  const TfgScatterAddParams *params = (const TfgScatterAddParams *) call->params;
  Selection selection;

  return select_along_axis (&selection, call, &params->shape, params->axis, &call->inputs[0].shape,
                            error) &&
         scatter_add<Real> (call, selection, error);
}

TFG_DEFINE_CUDA_REAL_KERNEL (gather_backward, run_gather_backward, NULL);
TFG_DEFINE_CUDA_REAL_KERNEL (take_along_axis_backward, run_take_along_axis_backward, NULL);

/* Gives @self positions of its own, and -1 for each that a later one repeats. */
static gboolean
keep_last (Selection *self, TfgKernelCall *call, GError **error)
{
  /* The type that atomicMax() knows. */
  typedef unsigned long long Turn;

  Indices given = self->rows;
  gint64 count = self->count;
  Turn *last = tfg_cuda_new_temp<Turn> (call, given.extent, error);
  gint64 *positions = last != NULL ? add_positions (self, call, given.extent, error) : NULL;

  auto compete = [=] __device__ (gint64 i) {
    positions[i] = given.get (i);
    if (positions[i] >= 0)
      atomicMax (&last[positions[i]], (Turn) i);
  };
  auto withdraw = [=] __device__ (gint64 i) {
    if (positions[i] >= 0 && last[positions[i]] != (Turn) i)
      positions[i] = -1;
  };

  return positions != NULL && tfg_cuda_zero (call, last, given.extent * sizeof *last, error) &&
         tfg_cuda_for_each (call, error, count, compete) &&
         tfg_cuda_for_each (call, error, count, withdraw);
}

/* The shape of what the indices of `scatter` select. */
static gboolean
get_scattered_shape (const TfgKernelCall *call, TfgShape *selected, GError **error)
{
  const TfgShape *shape = &call->outputs[0].shape;
  gint64 axis = get_axis (call);
  int first = axis == TFG_INT_NONE ? 0 : (int) (axis < 0 ? axis + shape->ndim : axis);
  int end = axis == TFG_INT_NONE ? shape->ndim : first + (int) call->n_inputs - 2;
  TfgShape common = {};

  for (guint i = 2; i < call->n_inputs; i++)
    if (!tfg_shape_broadcast (&common, &call->inputs[i].shape, &common, error))
      return FALSE;

  *selected = *shape;
  selected->ndim = first;
  for (int i = 0; i < common.ndim; i++)
    selected->dims[selected->ndim++] = common.dims[i];
  for (int i = end; i < shape->ndim; i++)
    selected->dims[selected->ndim++] = shape->dims[i];
  return TRUE;
}

static gboolean
run_scatter (TfgKernelCall *call, GError **error)
{
  TfgTensor *output = call->outputs, values = call->inputs[1];
  Selection selection;
  TfgShape selected;

  if (!select_rows (&selection, call, 2, &output->shape, get_axis (call), error) ||
      !keep_last (&selection, call, error) || !get_scattered_shape (call, &selected, error) ||
      !expand (call, &values, &selected, error) ||
      !tfg_cuda_broadcast (call, call->inputs, output, error))
    return FALSE;

  Finder find (selection);
  gconstpointer from = values.data;
  gpointer y = output->data;
  gsize size = tfg_dtype_size (output->dtype);

  return tfg_cuda_for_each (call, error, values.size, [=] __device__ (gint64 i) {
    gint64 place = find (i);

    if (place >= 0)
      tfg_cuda_copy_element (y, place, from, i, size);
  });
}

static gboolean
run_scatter_backward (TfgKernelCall *call, GError **error)
{
  Selection selection;

  return select_rows (&selection, call, 1, &call->inputs[0].shape, get_axis (call), error) &&
         keep_last (&selection, call, error) && gather (call, selection, call->inputs, error);
}

TFG_DEFINE_CUDA_KERNEL (scatter, run_scatter, tfg_cuda_support_checking);
TFG_DEFINE_CUDA_KERNEL (scatter_backward, run_scatter_backward);
