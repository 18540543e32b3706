#pragma once

#include "tfg-components-private.h"
#include "tfg-cpu-strided-private.h"
#include "tfg-sparse-ops-private.h"

/* What the sparse kernels share. Most work out where entries go, move them with a gather or a
 * scatter, and leave arithmetic to the dense kernels. */

/* About ten microseconds of work on indices. */
#define TFG_SPARSE_GRAIN 8192

/* A line is a run of increasing indices: a row of a CSR matrix, or all of a row-sparse array. */
static inline gint64
tfg_tensor_count_lines (const TfgTensor *tensor)
{
  return tfg_tensor_is_csr (tensor) ? tensor->shape.dims[0] : 1;
}

static inline gint64
tfg_line_start (const TfgComponents *components, gint64 line)
{
  if (components->indptr != NULL)
    return components->indptr[line];
  return line == 0 ? 0 : components->n_entries;
}

/* How many of @n_lines make a grain, if together they take @work. */
static inline gint64
tfg_lines_per_grain (gint64 n_lines, gint64 work)
{
  return MAX (TFG_SPARSE_GRAIN / (work / MAX (n_lines, 1) + 1), 1);
}

static inline TfgTensor
tfg_tensor_new_flat (gconstpointer data, TfgDType dtype, gint64 size)
{
  return (TfgTensor){ (gpointer) data, size, dtype, { 1, { size } } };
}

/* @n_entries of an array like @tensor, as a dense tensor. */
TfgTensor tfg_tensor_new_entries (const TfgTensor *tensor, gconstpointer values, gint64 n_entries);

static inline TfgTensor
tfg_tensor_get_entries (const TfgTensor *sparse)
{
  return tfg_tensor_new_entries (sparse, tfg_components_of (sparse)->values,
                                 tfg_components_of (sparse)->n_entries);
}

static inline gint64 *
tfg_temp_indices (TfgKernelCall *call, gint64 count, GError **error)
{
  return tfg_kernel_call_get_temp (call, count * sizeof (gint64), error);
}

/* Turns @n counts, which start at counts[1], into where each starts and then their total. */
gint64 tfg_counts_to_starts (gint64 *counts, gint64 n);

/* These are split over the workers. An entry has @size bytes. */
void tfg_entries_zero (gpointer to, gint64 n_bytes);
/* A negative position gives zeros. */
void tfg_entries_gather (gpointer to,
                         gconstpointer from,
                         const gint64 *positions,
                         gint64 n,
                         gint64 size);
/* The positions are distinct. */
void tfg_entries_scatter (gpointer to,
                          gconstpointer from,
                          const gint64 *positions,
                          gint64 n,
                          gint64 size);

/* Copies a dense tensor to memory of any dtype. */
gboolean tfg_tensor_cast_into (TfgKernelCall *call,
                               const TfgTensor *from,
                               gpointer to,
                               TfgDType dtype,
                               GError **error);
/* Points a dense tensor at a copy in temp space, unless it has that dtype already. */
gboolean
tfg_tensor_convert (TfgKernelCall *call, TfgTensor *tensor, TfgDType dtype, GError **error);
/* Points a dense tensor at new temp space. */
gboolean tfg_tensor_use_temp (TfgKernelCall *call, TfgTensor *tensor, GError **error);

/* Where each entry is in the dense form, counted in entries. */
const gint64 *
tfg_sparse_get_positions (TfgKernelCall *call, const TfgTensor *sparse, GError **error);
/* For each entry of a CSR matrix: its row · @row_stride + its column · @column_stride. */
gint64 *tfg_csr_get_offsets (TfgKernelCall *call,
                             const TfgTensor *csr,
                             gint64 row_stride,
                             gint64 column_stride,
                             GError **error);
/* Which entry of a row-sparse or dense array each of @rows is, or -1. */
const gint64 *tfg_find_rows (TfgKernelCall *call,
                             const TfgTensor *tensor,
                             const gint64 *rows,
                             gint64 n_rows,
                             GError **error);

/* Components for @output with the indices of @model, and values that are left to fill in. */
gboolean tfg_components_init_like (TfgComponents *self,
                                   TfgKernelCall *call,
                                   const TfgTensor *output,
                                   const TfgComponents *model,
                                   GError **error);

/* Writes a sparse @output from the entries of @source that are not zero. */
gboolean tfg_sparse_compress (TfgKernelCall *call,
                              TfgTensor *source,
                              const TfgTensor *output,
                              GError **error);

/* Keys sorted into groups of equal ones. Group i is order[starts[i]] up to order[starts[i + 1]],
 * which are positions among the given keys, in ascending order. All is in temp space. */
typedef struct
{
  gint64 n_groups;
  gint64 *keys;
  gint64 *starts;
  gint64 *order;
} TfgGroups;

/* The keys are in [0, @limit). */
gboolean tfg_groups_init (TfgGroups *self,
                          TfgKernelCall *call,
                          const gint64 *keys,
                          gint64 n_keys,
                          gint64 limit,
                          GError **error);

/* Adds up the entries, of @entry_size elements, of each group. */
gboolean tfg_groups_sum (const TfgGroups *self,
                         TfgKernelCall *call,
                         gpointer sums,
                         const TfgTensor *entries,
                         gint64 entry_size,
                         GError **error);

/* Row i of @result is the sum, over line i, of each weight times the row of @matrix at its index.
 */
typedef struct
{
  const gint64 *starts;
  const gint64 *indices;
  gconstpointer weights;
  gconstpointer matrix;
  gint64 matrix_size;
  gint64 width;
  gpointer result;
} TfgRowMix;

/* For float32 or float64. */
void tfg_row_mix_run (const TfgRowMix *self, gint64 n_lines, TfgDType dtype);
