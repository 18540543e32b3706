#include "config.h"

#include "tfg-cpu-sparse-private.h"
#include "tfg-linear-ops-private.h"

/* Products with a CSR matrix. All are brought to the form CSR × dense. */

/* The rows of a transposed CSR matrix that have entries: row @rows[i] is line i of @lines. */
typedef struct
{
  gint64 n_lines;
  const gint64 *rows;
  TfgComponents lines;
} Transposed;

static gboolean
transpose_csr (TfgKernelCall *call, const TfgTensor *csr, Transposed *result, GError **error)
{
  const TfgComponents *source = tfg_components_of (csr);
  gint64 n = source->n_entries;
  TfgTensor values = tfg_tensor_get_entries (csr);
  const gint64 *rows = tfg_csr_get_offsets (call, csr, 1, 0, error);
  gint64 *indices;
  TfgGroups groups;

  if (rows == NULL || (indices = tfg_temp_indices (call, n, error)) == NULL ||
      !tfg_tensor_use_temp (call, &values, error) ||
      !tfg_groups_init (&groups, call, source->indices, n, csr->shape.dims[1], error))
    return FALSE;

  tfg_entries_gather (indices, rows, groups.order, n, sizeof (gint64));
  tfg_entries_gather (values.data, source->values, groups.order, n,
                      (gint64) tfg_dtype_size (csr->dtype));
  *result =
      (Transposed){ groups.n_groups, groups.keys, { n, groups.starts, indices, values.data } };
  return TRUE;
}

static gboolean
run_transpose (TfgKernelCall *call, GError **error)
{
  TfgTensor result = call->outputs[0];
  gint64 n_rows = result.shape.dims[0];
  gint64 *indptr = tfg_temp_indices (call, n_rows + 1, error);
  Transposed transposed;

  if (indptr == NULL || !transpose_csr (call, &call->inputs[0], &transposed, error))
    return FALSE;

  for (gint64 row = 0, line = 0; row <= n_rows; row++)
    {
      indptr[row] = transposed.lines.indptr[line];
      line += line < transposed.n_lines && transposed.rows[line] == row;
    }
  transposed.lines.indptr = indptr;
  result.data = &transposed.lines;
  return tfg_cpu_run_step (call, "sparse_copy", NULL, &result, 1, call->outputs, 1, error);
}

TFG_DEFINE_CPU_KERNEL (sparse_transpose, .func = run_transpose);

/* Points @matrix at a copy that has a row of zeros at index -1. */
static gboolean
prepend_zeros (TfgKernelCall *call, TfgTensor *matrix, GError **error)
{
  gint64 row_bytes = tfg_tensor_get_entry_bytes (matrix);
  gint64 n_bytes = matrix->shape.dims[0] * row_bytes;
  char *copy = tfg_kernel_call_get_temp (call, row_bytes + n_bytes, error);

  if (copy == NULL)
    return FALSE;
  tfg_entries_zero (copy, row_bytes);
  tfg_parallel_copy (copy + row_bytes, matrix->data, n_bytes);
  matrix->data = copy + row_bytes;
  return TRUE;
}

/* Writes a row of @result for each of the lines, which mix the rows of @b: dense or row-sparse. */
static gboolean
mix_rows (TfgKernelCall *call,
          const TfgComponents *lines,
          gint64 n_lines,
          const TfgTensor *b,
          gpointer result,
          GError **error)
{
  TfgDType dtype = tfg_dtype_promote (b->dtype, TFG_DTYPE_FLOAT32);
  gint64 width = tfg_tensor_get_entry_size (b);
  TfgTensor weights = tfg_tensor_new_flat (lines->values, b->dtype, lines->n_entries);
  TfgTensor matrix = tfg_tensor_is_dense (b) ? *b : tfg_tensor_get_entries (b);
  TfgTensor sums = tfg_tensor_new_flat (result, dtype, n_lines * width);

  if (lines->n_entries == 0 || matrix.size == 0)
    {
      tfg_entries_zero (result, sums.size * (gint64) tfg_dtype_size (b->dtype));
      return TRUE;
    }

  const gint64 *indices = tfg_find_rows (call, b, lines->indices, lines->n_entries, error);
  if (indices == NULL || !tfg_tensor_convert (call, &weights, dtype, error) ||
      !tfg_tensor_convert (call, &matrix, dtype, error) ||
      (indices != lines->indices && !prepend_zeros (call, &matrix, error)) ||
      (dtype != b->dtype && !tfg_tensor_use_temp (call, &sums, error)))
    return FALSE;

  tfg_row_mix_run (&(TfgRowMix){ lines->indptr, indices, weights.data, matrix.data, matrix.size,
                                 width, sums.data },
                   n_lines, dtype);
  return tfg_tensor_cast_into (call, &sums, result, b->dtype, error);
}

/* With @transpose, the output may be row-sparse. */
static gboolean
multiply (TfgKernelCall *call,
          const TfgTensor *csr,
          gboolean transpose,
          const TfgTensor *b,
          TfgTensor *output,
          GError **error)
{
  g_auto (TfgComponents) result = { 0 };
  TfgTensor sparse = *output;
  Transposed transposed;

  if (!transpose)
    return mix_rows (call, tfg_components_of (csr), csr->shape.dims[0], b, output->data, error);

  sparse.storage_type = TFG_STORAGE_TYPE_ROW_SPARSE;
  sparse.data = &result;
  if (!transpose_csr (call, csr, &transposed, error) ||
      !tfg_components_init (&result, call->device, &sparse, transposed.n_lines, error) ||
      !mix_rows (call, &transposed.lines, transposed.n_lines, b, result.values, error))
    return FALSE;

  memcpy (result.indices, transposed.rows, transposed.n_lines * sizeof (gint64));
  if (tfg_tensor_is_dense (output))
    return tfg_cpu_run_step (call, "sparse_copy", NULL, &sparse, 1, output, 1, error);
  tfg_components_move (tfg_components_of (output), &result);
  return TRUE;
}

/* The transpose of a dense matrix's shape, with no data; a vector stays as it is. */
static TfgTensor
turn_shape (const TfgTensor *tensor)
{
  TfgTensor turned = *tensor;

  turned.shape.dims[0] = tensor->shape.dims[tensor->shape.ndim - 1];
  turned.shape.dims[tensor->shape.ndim - 1] = tensor->shape.dims[0];
  return turned;
}

static void
turn_into (const TfgTensor *to, const TfgTensor *from)
{
  TfgStrided target = tfg_strided_from_tensor (to);
  TfgStrided source = target;

  source.data = from->data;
  if (source.ndim == 2)
    {
      source.strides[0] = source.element_size;
      source.strides[1] = source.element_size * source.dims[0];
    }
  if (to->size > 0)
    tfg_strided_copy (&target, &source);
}

static gboolean
turn (TfgKernelCall *call, TfgTensor *tensor, GError **error)
{
  TfgTensor original = *tensor;

  *tensor = turn_shape (&original);
  if (!tfg_tensor_use_temp (call, tensor, error))
    return FALSE;
  turn_into (tensor, &original);
  return TRUE;
}

static gboolean
multiply_operands (TfgKernelCall *call, const TfgMatmulParams *params, GError **error)
{
  TfgTensor a = call->inputs[0];
  TfgTensor b = call->inputs[1];
  TfgTensor *output = &call->outputs[0];

  if (tfg_tensor_is_csr (&a))
    return (!params->transpose_b || turn (call, &b, error)) &&
           multiply (call, &a, params->transpose_a, &b, output, error);

  /* a · b is the transpose of bᵀ · aᵀ. */
  TfgTensor turned = turn_shape (output);

  if (!(params->transpose_a || turn (call, &a, error)) ||
      !tfg_tensor_use_temp (call, &turned, error) ||
      !multiply (call, &b, !params->transpose_b, &a, &turned, error))
    return FALSE;
  turn_into (output, &turned);
  return TRUE;
}

static gboolean
run_matmul (TfgKernelCall *call, GError **error)
{
  return multiply_operands (call, call->params, error);
}

TFG_DEFINE_CPU_KERNEL (sparse_matmul, .func = run_matmul);

static gboolean
run_fully_connected (TfgKernelCall *call, GError **error)
{
  return multiply_operands (call, &(TfgMatmulParams){ .transpose_b = TRUE }, error) &&
         (call->n_inputs < 3 ||
          tfg_cpu_run_step (call, "add", TFG_TWO_ARRAYS,
                            (TfgTensor[]){ call->outputs[0], call->inputs[2] }, 2, call->outputs, 1,
                            error));
}

TFG_DEFINE_CPU_KERNEL (sparse_fully_connected, .func = run_fully_connected);
