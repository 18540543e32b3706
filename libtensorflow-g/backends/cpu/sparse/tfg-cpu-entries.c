#include "config.h"

#include "tfg-cache-private.h"
#include "tfg-cpu-sparse-private.h"

#define SLICE_BYTES 65536
/* How many entries ahead a gather asks for memory. */
#define PREFETCH_DISTANCE 8

TfgTensor
tfg_tensor_new_entries (const TfgTensor *tensor, gconstpointer values, gint64 n_entries)
{
  TfgTensor entries =
      tfg_tensor_new_flat (values, tensor->dtype, n_entries * tfg_tensor_get_entry_size (tensor));

  if (!tfg_tensor_is_csr (tensor))
    entries.shape = tensor->shape;
  entries.shape.dims[0] = n_entries;
  return entries;
}

gint64
tfg_counts_to_starts (gint64 *counts, gint64 n)
{
  counts[0] = 0;
  for (gint64 i = 0; i < n; i++)
    counts[i + 1] += counts[i];
  return counts[n];
}

typedef struct
{
  char *to;
  const char *from;
  const gint64 *positions;
  gint64 size;
} Transfer;

static void
zero_range (gint64 begin, gint64 end, gpointer to)
{
  memset ((char *) to + begin, 0, end - begin);
}

void
tfg_entries_zero (gpointer to, gint64 n_bytes)
{
  if (n_bytes > 0)
    tfg_parallel_range (n_bytes, 2 * SLICE_BYTES, zero_range, to);
}

/* Long entries that follow each other move together. */
static void
gather_runs (const Transfer *transfer, gint64 begin, gint64 end)
{
  const gint64 *positions = transfer->positions;
  gint64 size = transfer->size;

  for (gint64 i = begin, next; i < end; i = next)
    {
      next = i + 1;
      if (positions[i] < 0)
        {
          memset (transfer->to + i * size, 0, size);
          continue;
        }

      while (next < end && positions[next] == positions[next - 1] + 1)
        next++;
      if (i + PREFETCH_DISTANCE < end && positions[i + PREFETCH_DISTANCE] >= 0)
        tfg_prefetch_row (transfer->from + positions[i + PREFETCH_DISTANCE] * size, size);
      memcpy (transfer->to + i * size, transfer->from + positions[i] * size, (next - i) * size);
    }
}

static void
gather_range (gint64 begin, gint64 end, gpointer data)
{
  static const char zeros[TFG_CACHE_LINE];
  const Transfer transfer = *(const Transfer *) data;
  gint64 size = transfer.size;

  if (size >= TFG_CACHE_LINE)
    gather_runs (&transfer, begin, end);
  else
    for (gint64 i = begin; i < end; i++)
      tfg_copy_bytes (
          transfer.to + i * size,
          transfer.positions[i] < 0 ? zeros : transfer.from + transfer.positions[i] * size, size);
}

static void
scatter_range (gint64 begin, gint64 end, gpointer data)
{
  const Transfer transfer = *(const Transfer *) data;
  gint64 size = transfer.size;

  for (gint64 i = begin; i < end; i++)
    tfg_copy_bytes (transfer.to + transfer.positions[i] * size, transfer.from + i * size, size);
}

static void
transfer_entries (Transfer *transfer, gint64 n, TfgRangeFunc func)
{
  if (n > 0 && transfer->size > 0)
    tfg_parallel_range (n, tfg_count_parts (SLICE_BYTES, MAX (transfer->size, 8)), func, transfer);
}

void
tfg_entries_gather (gpointer to, gconstpointer from, const gint64 *positions, gint64 n, gint64 size)
{
  transfer_entries (&(Transfer){ to, from, positions, size }, n, gather_range);
}

void
tfg_entries_scatter (gpointer to,
                     gconstpointer from,
                     const gint64 *positions,
                     gint64 n,
                     gint64 size)
{
  transfer_entries (&(Transfer){ to, from, positions, size }, n, scatter_range);
}

gboolean
tfg_tensor_cast_into (TfgKernelCall *call,
                      const TfgTensor *from,
                      gpointer to,
                      TfgDType dtype,
                      GError **error)
{
  TfgTensor input = tfg_tensor_new_flat (from->data, from->dtype, from->size);
  TfgTensor output = tfg_tensor_new_flat (to, dtype, from->size);

  return to == from->data || tfg_cpu_run_step (call, "copy", NULL, &input, 1, &output, 1, error);
}

gboolean
tfg_tensor_use_temp (TfgKernelCall *call, TfgTensor *tensor, GError **error)
{
  tensor->data =
      tfg_kernel_call_get_temp (call, tensor->size * tfg_dtype_size (tensor->dtype), error);
  return tensor->data != NULL;
}

gboolean
tfg_tensor_convert (TfgKernelCall *call, TfgTensor *tensor, TfgDType dtype, GError **error)
{
  TfgTensor original = *tensor;

  tensor->dtype = dtype;
  return original.dtype == dtype ||
         (tfg_tensor_use_temp (call, tensor, error) &&
          tfg_tensor_cast_into (call, &original, tensor->data, dtype, error));
}

typedef struct
{
  const TfgComponents *components;
  gint64 row_stride;
  gint64 column_stride;
  gint64 *offsets;
} Offsets;

static void
find_offsets (gint64 begin, gint64 end, gpointer data)
{
  const Offsets job = *(const Offsets *) data;
  const gint64 *indptr = job.components->indptr;
  const gint64 *indices = job.components->indices;

  for (gint64 row = begin; row < end; row++)
    for (gint64 i = indptr[row], last = indptr[row + 1]; i < last; i++)
      job.offsets[i] = row * job.row_stride + indices[i] * job.column_stride;
}

gint64 *
tfg_csr_get_offsets (TfgKernelCall *call,
                     const TfgTensor *csr,
                     gint64 row_stride,
                     gint64 column_stride,
                     GError **error)
{
  const TfgComponents *components = tfg_components_of (csr);
  gint64 n_rows = csr->shape.dims[0];
  Offsets job = { components, row_stride, column_stride,
                  tfg_temp_indices (call, components->n_entries, error) };

  if (job.offsets != NULL && components->n_entries > 0)
    tfg_parallel_range (n_rows, tfg_lines_per_grain (n_rows, components->n_entries), find_offsets,
                        &job);
  return job.offsets;
}

const gint64 *
tfg_sparse_get_positions (TfgKernelCall *call, const TfgTensor *sparse, GError **error)
{
  static const gint64 none[1];

  if (tfg_components_of (sparse)->n_entries == 0)
    return none;
  return tfg_tensor_is_csr (sparse)
             ? tfg_csr_get_offsets (call, sparse, sparse->shape.dims[1], 1, error)
             : tfg_components_of (sparse)->indices;
}

typedef struct
{
  const TfgComponents *components;
  const gint64 *rows;
  gint64 *entries;
} Search;

static void
search_range (gint64 begin, gint64 end, gpointer data)
{
  const Search *search = data;
  const gint64 *indices = search->components->indices;
  gint64 n = search->components->n_entries;

  for (gint64 i = begin, found = -1; i < end; i++)
    {
      gint64 row = search->rows[i];

      found = found + 1 < n && indices[found + 1] == row ? found + 1
                                                         : tfg_lower_bound (indices, 0, n, row);
      search->entries[i] = found < n && indices[found] == row ? found : -1;
    }
}

const gint64 *
tfg_find_rows (TfgKernelCall *call,
               const TfgTensor *tensor,
               const gint64 *rows,
               gint64 n_rows,
               GError **error)
{
  if (rows != NULL && (tfg_tensor_is_dense (tensor) ||
                       tfg_components_of (tensor)->n_entries == tensor->shape.dims[0]))
    return rows;

  Search search = { tfg_components_of (tensor), rows, tfg_temp_indices (call, n_rows, error) };

  if (search.entries != NULL && n_rows > 0)
    tfg_parallel_range (n_rows, TFG_SPARSE_GRAIN / 16, search_range, &search);
  return search.entries;
}

gboolean
tfg_components_init_like (TfgComponents *self,
                          TfgKernelCall *call,
                          const TfgTensor *output,
                          const TfgComponents *model,
                          GError **error)
{
  *self = (TfgComponents){ 0 };
  if (model->n_entries == 0)
    return TRUE;
  if (!tfg_components_init (self, call->device, output, model->n_entries, error))
    return FALSE;

  if (self->indptr != NULL)
    tfg_parallel_copy (self->indptr, model->indptr,
                       (output->shape.dims[0] + 1) * (gint64) sizeof (gint64));
  tfg_parallel_copy (self->indices, model->indices, model->n_entries * (gint64) sizeof (gint64));
  return TRUE;
}
