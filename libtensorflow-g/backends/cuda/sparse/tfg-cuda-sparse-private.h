#pragma once

#include "tfg-cuda-sort-private.h"

#include "tfg-components-private.h"

/* A sparse tensor's data is a TfgComponents that the host can read, whose arrays are on the device.
 * An input without entries has no arrays. An output starts so too, and the kernel gives it room;
 * the entries that it does not use come last, and have negative indices. */

/* Temp space that holds -1. */
gint64 *tfg_cuda_new_unused_indices (TfgKernelCall *call, gint64 count, GError **error);

/* Gives the call's output room for @n_entries, all unused and zero. NULL on failure. */
const TfgComponents *
tfg_cuda_reserve_entries (TfgKernelCall *call, gint64 n_entries, GError **error);

/* The same for a row-sparse output that gets the indices of @model. */
gboolean
tfg_cuda_reserve_entries_like (TfgKernelCall *call, const TfgComponents *model, GError **error);

/* Fills the used entries of the call's row-sparse output with those rows of the dense input 0. */
gboolean tfg_cuda_fill_rows (TfgKernelCall *call, GError **error);

/* Replaces a sparse tensor by its dense form in temp space. */
gboolean tfg_cuda_densify (TfgKernelCall *call, TfgTensor *tensor, GError **error);

/* The row of a CSR matrix that has an entry. */
TFG_DEVICE gint64
tfg_cuda_find_row (const gint64 *indptr, gint64 n_rows, gint64 entry)
{
  return tfg_lower_bound (indptr, 0, n_rows, entry + 1) - 1;
}

/* Indices sorted into groups of equal ones: group i is members[starts[i]] up to
 * members[starts[i + 1]]. Of the @room keys, those beyond the last group are negative. */
struct TfgCudaIndexGroups
{
  gint64 room;
  gint64 *keys;
  gint64 *starts;
  const TfgCudaRanked *members;
};

/* An index outside [0, @limit) fails the call. With @fills_output, the keys are the indices of the
 * call's output, which is given room for them. */
gboolean tfg_cuda_group_indices (TfgCudaIndexGroups *self,
                                 TfgKernelCall *call,
                                 const gint64 *indices,
                                 gint64 count,
                                 gint64 limit,
                                 bool fills_output,
                                 GError **error);
