#include "tfg-cuda-sparse-private.h"

/* Copies between dense and sparse arrays. */

gint64 *
tfg_cuda_new_unused_indices (TfgKernelCall *call, gint64 count, GError **error)
{
  gint64 *indices = tfg_cuda_new_temp<gint64> (call, count, error);
  auto mark = [=] __device__ (gint64 i) { indices[i] = -1; };

  return indices != NULL && tfg_cuda_for_each (call, error, count, mark) ? indices : NULL;
}

const TfgComponents *
tfg_cuda_reserve_entries (TfgKernelCall *call, gint64 n_entries, GError **error)
{
  const TfgTensor *output = call->outputs;
  TfgComponents *self = tfg_components_of (output);
  gint64 n_starts = output->shape.dims[0] + 1;
  gint64 n_bytes = n_entries * tfg_tensor_get_entry_bytes (output);

  if (tfg_tensor_is_csr (output) &&
      ((self->indptr = tfg_cuda_new_temp<gint64> (call, n_starts, error)) == NULL ||
       !tfg_cuda_zero (call, self->indptr, n_starts * sizeof (gint64), error)))
    return NULL;

  if ((self->indices = tfg_cuda_new_unused_indices (call, n_entries, error)) == NULL ||
      (self->values = tfg_cuda_new_temp<char> (call, n_bytes, error)) == NULL ||
      !tfg_cuda_zero (call, self->values, n_bytes, error))
    return NULL;

  self->n_entries = n_entries;
  return self;
}

static gboolean
expand (TfgKernelCall *call, const TfgTensor *source, const TfgTensor *output, GError **error)
{
  TfgComponents parts = *tfg_components_of (source);
  TfgCudaDivisor entry_size (tfg_tensor_get_entry_size (source));
  gint64 n_rows = source->shape.dims[0], count = parts.n_entries * entry_size.value;
  gint64 row_size = tfg_shape_product (&source->shape, 1, source->shape.ndim);
  gsize size = tfg_dtype_size (output->dtype);
  gpointer y = output->data;

  if (output->size == 0 || count == 0)
    return tfg_cuda_zero (call, y, output->size * size, error);

  if (source->dtype != output->dtype)
    {
      TfgTensor from = { parts.values, count, source->dtype, { 1, { count } } }, to = from;

      to.dtype = output->dtype;
      to.data = parts.values = tfg_cuda_new_temp<char> (call, count * size, error);
      if (to.data == NULL || !tfg_cuda_run_step (call, "copy", NULL, &from, 1, &to, 1, error))
        return FALSE;
    }

  return tfg_cuda_zero (call, y, output->size * size, error) &&
         tfg_cuda_for_each (call, error, count, [=] __device__ (gint64 i) {
           gint64 entry = i, column = entry_size.peel (entry), index = parts.indices[entry];
           gint64 place = parts.indptr != NULL
                              ? tfg_cuda_find_row (parts.indptr, n_rows, entry) * row_size + index
                              : index * row_size + column;

           tfg_cuda_copy_element (y, place, parts.values, i, size);
         });
}

gboolean
tfg_cuda_densify (TfgKernelCall *call, TfgTensor *tensor, GError **error)
{
  TfgTensor sparse = *tensor;

  tensor->storage_type = TFG_STORAGE_TYPE_DENSE;
  tensor->data = tfg_cuda_new_temp<char> (call, sparse.size * tfg_dtype_size (sparse.dtype), error);
  return tensor->data != NULL && expand (call, &sparse, tensor, error);
}

static gboolean
run_copy (TfgKernelCall *call, GError **error)
{
  if (tfg_tensor_is_dense (call->inputs))
    return tfg_cuda_run_step (call, "copy", NULL, call->inputs, 1, call->outputs, 1, error);
  return expand (call, call->inputs, call->outputs, error);
}

/* The two kernels below make a sparse array of a dense one, and the host one of another. */
static TfgSupport
support_copy (const TfgKernelCall *call)
{
  return tfg_tensor_is_dense (call->outputs) ? TFG_SUPPORT_RUNS : TFG_SUPPORT_NONE;
}

TFG_DEFINE_CUDA_KERNEL (sparse_copy, run_copy, support_copy);
TFG_DEFINE_CUDA_KERNEL (cast_storage, run_copy, support_copy);

/* Whether a sparse copy stores an element, or a row, of a dense array. */
struct IsStored
{
  gconstpointer data;
  TfgDType dtype;
  gint64 count;

  __device__ bool
  operator() (gint64 i) const
  {
    return tfg_cuda_load<double> (data, dtype, i) != 0;
  }
};

static gboolean
find_stored (IsStored *self, TfgKernelCall *call, TfgStorageType storage_type, GError **error)
{
  const TfgTensor *x = call->inputs;
  IsStored is_nonzero = *self = { x->data, x->dtype, x->size };

  if (storage_type == TFG_STORAGE_TYPE_CSR)
    return TRUE;

  TfgCudaDivisor row_size (tfg_tensor_get_entry_size (x));
  guint8 *flags = tfg_cuda_new_temp<guint8> (call, x->shape.dims[0], error);

  *self = { flags, TFG_DTYPE_BOOL, x->shape.dims[0] };
  return flags != NULL && tfg_cuda_zero (call, flags, self->count, error) &&
         tfg_cuda_for_each (call, error, x->size, [=] __device__ (gint64 i) {
           if (is_nonzero (i))
             flags[row_size.divide (i)] = TRUE;
         });
}

/* The parameter is a storage type. */
static gboolean
run_count_entries (TfgKernelCall *call, GError **error)
{
  gint64 *n_entries = (gint64 *) call->outputs[0].data;
  IsStored is_stored;

  return find_stored (&is_stored, call, *(const TfgStorageType *) call->params, error) &&
         tfg_cuda_sum<gint64> (
             call, error, tfg_cuda_one_group (is_stored.count),
             [=] __device__ (gint64 i, gint64, gint64) { return (gint64) is_stored (i); },
             [=] __device__ (gint64, gint64 total) { *n_entries = total; });
}

/* Inputs: a dense array of the output's dtype, and in the host's memory its count of entries. */
static gboolean
run_compress (TfgKernelCall *call, GError **error)
{
  const TfgTensor *output = call->outputs;
  gint64 n_entries = *(const gint64 *) call->inputs[1].data;
  gsize size = tfg_dtype_size (output->dtype);
  IsStored is_stored;

  if (n_entries == 0)
    return TRUE;
  if (tfg_cuda_reserve_entries (call, n_entries, error) == NULL ||
      !find_stored (&is_stored, call, output->storage_type, error))
    return FALSE;

  TfgComponents parts = *tfg_components_of (output);

  if (!tfg_tensor_is_csr (output))
    return tfg_cuda_enumerate (call, error, is_stored.count, is_stored,
                               [=] __device__ (gint64 row, gint64 count) {
                                 if (is_stored (row))
                                   parts.indices[count - 1] = row;
                               }) &&
           tfg_cuda_fill_rows (call, error);

  TfgCudaDivisor n_columns (output->shape.dims[1]);

  return tfg_cuda_enumerate (
      call, error, is_stored.count, is_stored, [=] __device__ (gint64 i, gint64 count) {
        gint64 row = i, column = n_columns.peel (row);

        if (is_stored (i))
          {
            parts.indices[count - 1] = column;
            tfg_cuda_copy_element (parts.values, count - 1, is_stored.data, i, size);
          }
        if (column == n_columns.value - 1)
          parts.indptr[row + 1] = count;
      });
}

TFG_DEFINE_CUDA_KERNEL (sparse_count_entries, run_count_entries);
TFG_DEFINE_CUDA_KERNEL (sparse_compress, run_compress);

/* The sum or difference of a sparse array and a dense one. */
static gboolean
run_accumulate (TfgKernelCall *call, GError **error)
{
  TfgTensor operands[] = { call->inputs[0], call->inputs[1] };

  return tfg_cuda_densify (call, &operands[tfg_tensor_is_dense (operands)], error) &&
         tfg_cuda_run_step (call, call->name, call->params, operands, 2, call->outputs, 1, error);
}

TFG_DEFINE_CUDA_KERNEL (sparse_accumulate, run_accumulate);
