#include "tfg-cuda-sparse-private.h"

/* Moving chosen rows between dense and row-sparse arrays. */

static gboolean
find_groups (TfgKernelCall *call, TfgCudaIndexGroups groups, gint64 count, GError **error)
{
  TfgCudaIsFirst is_first = { groups.members };

  return tfg_cuda_enumerate (call, error, count, is_first,
                             [=] __device__ (gint64 i, gint64 n_groups) {
                               if (is_first (i))
                                 {
                                   groups.keys[n_groups - 1] = (gint64) groups.members[i].key;
                                   groups.starts[n_groups - 1] = i;
                                 }
                               if (i == count - 1)
                                 groups.starts[n_groups] = count;
                             });
}

gboolean
tfg_cuda_group_indices (TfgCudaIndexGroups *self,
                        TfgKernelCall *call,
                        const gint64 *indices,
                        gint64 count,
                        gint64 limit,
                        bool fills_output,
                        GError **error)
{
  TfgCudaRanked *entries = tfg_cuda_new_temp<TfgCudaRanked> (call, count, error);
  gpointer verdict = call->verdict;

  /* A bad index counts as 0, so that there are never more groups than there is room for. */
  auto load = [=] __device__ (gint64 i) {
    bool is_good = indices[i] >= 0 && indices[i] < limit;

    if (!is_good)
      tfg_cuda_reject (verdict, TFG_CUDA_FLAW_ROW, indices, TFG_DTYPE_INT64, sizeof (gint64), i,
                       limit);
    entries[i] = { is_good ? (guint64) indices[i] : 0, i };
  };

  *self = { MIN (count, limit) };
  if (entries == NULL || !tfg_cuda_for_each (call, error, count, load))
    return FALSE;
  if (self->room == 0)
    return TRUE;

  if (fills_output)
    self->keys = tfg_cuda_reserve_entries (call, self->room, error) != NULL
                     ? tfg_components_of (call->outputs)->indices
                     : NULL;
  else
    self->keys = tfg_cuda_new_unused_indices (call, self->room, error);

  return self->keys != NULL &&
         (self->starts = tfg_cuda_new_temp<gint64> (call, self->room + 1, error)) != NULL &&
         (self->members = tfg_cuda_order (call, entries, 1, count, count, error)) != NULL &&
         find_groups (call, *self, count, error);
}

/* Copies the used entries of @sparse to their rows of @dense, or from them. */
static gboolean
move_rows (TfgKernelCall *call,
           const TfgTensor *sparse,
           gpointer dense,
           bool to_dense,
           GError **error)
{
  TfgComponents parts = *tfg_components_of (sparse);
  gint64 count = parts.n_entries * tfg_tensor_get_entry_size (sparse);
  TfgCudaDivisor row_size (tfg_tensor_get_entry_size (sparse));
  gsize size = tfg_dtype_size (sparse->dtype);

  return tfg_cuda_for_each (call, error, count, [=] __device__ (gint64 i) {
    gint64 entry = i, column = row_size.peel (entry), row = parts.indices[entry];

    if (row >= 0 && to_dense)
      tfg_cuda_copy_element (dense, row * row_size.value + column, parts.values, i, size);
    else if (row >= 0)
      tfg_cuda_copy_element (parts.values, i, dense, row * row_size.value + column, size);
  });
}

gboolean
tfg_cuda_fill_rows (TfgKernelCall *call, GError **error)
{
  return move_rows (call, call->outputs, call->inputs[0].data, false, error);
}

static gboolean
run_retain (TfgKernelCall *call, GError **error)
{
  const TfgTensor *rows = &call->inputs[1];
  TfgCudaIndexGroups groups;

  return tfg_cuda_group_indices (&groups, call, (const gint64 *) rows->data, rows->size,
                                 call->outputs[0].shape.dims[0], true, error) &&
         tfg_cuda_fill_rows (call, error);
}

gboolean
tfg_cuda_reserve_entries_like (TfgKernelCall *call, const TfgComponents *model, GError **error)
{
  const TfgComponents *result = tfg_cuda_reserve_entries (call, model->n_entries, error);

  if (result == NULL)
    return FALSE;

  const gint64 *from = model->indices;
  gint64 *to = result->indices;

  return tfg_cuda_for_each (call, error, model->n_entries,
                            [=] __device__ (gint64 i) { to[i] = from[i]; });
}

static gboolean
run_get_rows (TfgKernelCall *call, GError **error)
{
  return tfg_cuda_reserve_entries_like (call, tfg_components_of (&call->inputs[1]), error) &&
         tfg_cuda_fill_rows (call, error);
}

static gboolean
run_share_rows (TfgKernelCall *call, GError **error)
{
  return move_rows (call, &call->inputs[1], call->inputs[0].data, true, error);
}

/* A sparse table is in the host's memory, and is best read and written there. */
static TfgSupport
support_dense_table (const TfgKernelCall *call)
{
  return call->n_inputs == 2 && tfg_tensor_is_dense (call->inputs) ? TFG_SUPPORT_CHECKS
                                                                   : TFG_SUPPORT_NONE;
}

TFG_DEFINE_CUDA_KERNEL (retain, run_retain, support_dense_table);
TFG_DEFINE_CUDA_KERNEL (sparse_get_rows, run_get_rows, support_dense_table);
TFG_DEFINE_CUDA_KERNEL (sparse_share_rows, run_share_rows, support_dense_table);
