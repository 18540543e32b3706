#include "config.h"

#include "tfg-cpu-sparse-private.h"

/* Checking components, making arrays of them, and reading them back. */

static gboolean
check_range (const char *name, const gint64 *indices, gint64 n, gint64 extent, GError **error)
{
  for (gint64 i = 0; i < n; i++)
    if (G_UNLIKELY ((guint64) indices[i] >= (guint64) extent))
      return tfg_fail (error, TFG_ERROR_INDEX,
                       _ ("%s[%lld] is %lld, but must be at least 0 and less than %lld"), name,
                       (long long) i, (long long) indices[i], (long long) extent);
  return TRUE;
}

static gboolean
check_indptr_ends (const gint64 *indptr, gint64 n_rows, gint64 n_entries, GError **error)
{
  if (indptr[0] != 0)
    return tfg_fail (error, TFG_ERROR_INDEX, _ ("indptr[0] is %lld, but must be 0"),
                     (long long) indptr[0]);
  if (indptr[n_rows] != n_entries)
    return tfg_fail (error, TFG_ERROR_INDEX,
                     _ ("indptr[%lld] is %lld, but the last must be the number of entries, %lld"),
                     (long long) n_rows, (long long) indptr[n_rows], (long long) n_entries);
  return TRUE;
}

static gboolean
check_indptr_order (const gint64 *indptr, gint64 n_rows, GError **error)
{
  for (gint64 i = 1; i <= n_rows; i++)
    if (G_UNLIKELY (indptr[i] < indptr[i - 1]))
      return tfg_fail (error, TFG_ERROR_INDEX,
                       _ ("indptr[%lld] is %lld after %lld, but indptr must never decrease"),
                       (long long) i, (long long) indptr[i], (long long) indptr[i - 1]);
  return TRUE;
}

/* The first entry whose index is not above the one before it in its line, or -1. */
static gint64
find_disorder (const TfgComponents *components, gint64 n_lines)
{
  for (gint64 line = 0; components->n_entries > 0 && line < n_lines; line++)
    for (gint64 i = tfg_line_start (components, line) + 1,
                end = tfg_line_start (components, line + 1);
         i < end; i++)
      if (components->indices[i] <= components->indices[i - 1])
        return i;
  return -1;
}

static gboolean
run_check_format (TfgKernelCall *call, GError **error)
{
  const TfgTensor *x = &call->inputs[0];
  const TfgComponents *components = tfg_components_of (x);
  gint64 n = components->n_entries;
  gint64 n_rows = x->shape.dims[0];
  gboolean is_csr = tfg_tensor_is_csr (x);
  gint64 room = components->block == NULL ? 0
                                          : (char *) components->block + components->block_size -
                                                (char *) components->values;

  *(gint64 *) call->outputs[0].data = n;
  if (n < 0 || n > (is_csr ? x->size : n_rows) || n * tfg_tensor_get_entry_bytes (x) > room)
    return tfg_fail (error, TFG_ERROR_SHAPE,
                     g_dngettext (GETTEXT_PACKAGE, "the components have no room for %lld entry",
                                  "the components have no room for %lld entries", n),
                     (long long) n);
  if (components->indptr != NULL && !check_indptr_ends (components->indptr, n_rows, n, error))
    return FALSE;
  if (!((const TfgCheckFormatParams *) call->params)->full)
    return TRUE;

  if ((components->indptr != NULL && !check_indptr_order (components->indptr, n_rows, error)) ||
      !check_range ("indices", components->indices, n, x->shape.dims[is_csr], error))
    return FALSE;

  gint64 i = find_disorder (components, tfg_tensor_count_lines (x));
  return i < 0 ||
         tfg_fail (error, TFG_ERROR_INDEX,
                   _ ("indices[%lld] is %lld after %lld, but indices must increase"), (long long) i,
                   (long long) components->indices[i], (long long) components->indices[i - 1]);
}

TFG_DEFINE_CPU_KERNEL (check_format, .func = run_check_format);

/* Makes the output of the call's first input, with each entry at its position in the dense form. */
static gboolean
assemble (TfgKernelCall *call, const gint64 *positions, gint64 n, GError **error)
{
  const TfgTensor *output = &call->outputs[0];
  gboolean is_csr = tfg_tensor_is_csr (output);
  g_auto (TfgComponents) result = { 0 };
  TfgGroups groups;

  if (!tfg_groups_init (&groups, call, positions, n, is_csr ? output->size : output->shape.dims[0],
                        error) ||
      !tfg_components_init (&result, call->device, output, groups.n_groups, error) ||
      !tfg_groups_sum (&groups, call, result.values, &call->inputs[0],
                       tfg_tensor_get_entry_size (output), error))
    return FALSE;

  if (!is_csr)
    memcpy (result.indices, groups.keys, groups.n_groups * sizeof (gint64));
  for (gint64 row = 0, i = 0; is_csr && row <= output->shape.dims[0]; row++)
    {
      gint64 n_columns = output->shape.dims[1];

      result.indptr[row] = i;
      for (; i < groups.n_groups && groups.keys[i] < (row + 1) * n_columns; i++)
        result.indices[i] = groups.keys[i] - row * n_columns;
    }

  tfg_components_move (tfg_components_of (output), &result);
  return TRUE;
}

static gboolean
run_csr_from_components (TfgKernelCall *call, GError **error)
{
  TfgTensor given = call->outputs[0];
  gint64 n_rows = given.shape.dims[0];
  TfgComponents components = {
    .n_entries = call->inputs[0].size,
    .values = call->inputs[0].data,
    .indices = call->inputs[1].data,
    .indptr = call->inputs[2].data,
  };

  given.data = &components;
  if (!check_indptr_ends (components.indptr, n_rows, components.n_entries, error) ||
      !check_indptr_order (components.indptr, n_rows, error) ||
      !check_range ("indices", components.indices, components.n_entries, given.shape.dims[1],
                    error))
    return FALSE;
  if (find_disorder (&components, n_rows) < 0)
    return tfg_cpu_run_step (call, "sparse_copy", NULL, &given, 1, call->outputs, 1, error);

  const gint64 *positions = tfg_sparse_get_positions (call, &given, error);
  return positions != NULL && assemble (call, positions, components.n_entries, error);
}

static gboolean
run_csr_from_coordinates (TfgKernelCall *call, GError **error)
{
  const gint64 *extents = call->outputs[0].shape.dims;
  const gint64 *rows = call->inputs[1].data;
  const gint64 *columns = call->inputs[2].data;
  gint64 n = call->inputs[0].size;
  gint64 *positions;

  if (!check_range ("rows", rows, n, extents[0], error) ||
      !check_range ("columns", columns, n, extents[1], error) ||
      (positions = tfg_temp_indices (call, n, error)) == NULL)
    return FALSE;

  for (gint64 i = 0; i < n; i++)
    positions[i] = rows[i] * extents[1] + columns[i];
  return assemble (call, positions, n, error);
}

static gboolean
run_row_sparse_from_components (TfgKernelCall *call, GError **error)
{
  const TfgTensor *indices = &call->inputs[1];

  return check_range ("indices", indices->data, indices->size, call->outputs[0].shape.dims[0],
                      error) &&
         assemble (call, indices->data, indices->size, error);
}

#define DEFINE_CHECKING_KERNEL(name)                                                               \
  TFG_DEFINE_CPU_KERNEL (name, .func = run_##name, .flags = TFG_CPU_KERNEL_CHECKS_INDICES)

DEFINE_CHECKING_KERNEL (csr_from_components);
DEFINE_CHECKING_KERNEL (csr_from_coordinates);
DEFINE_CHECKING_KERNEL (row_sparse_from_components);

static gboolean
run_retain (TfgKernelCall *call, GError **error)
{
  const TfgTensor *x = &call->inputs[0];
  const TfgTensor *rows = &call->inputs[1];
  g_auto (TfgComponents) result = { 0 };
  const gint64 *wanted = rows->data;
  gint64 n = rows->size;
  const gint64 *entries;
  TfgGroups groups;

  if (!check_range ("rows", wanted, n, x->shape.dims[0], error))
    return FALSE;
  if (find_disorder (&(TfgComponents){ .n_entries = n, .indices = rows->data }, 1) >= 0)
    {
      if (!tfg_groups_init (&groups, call, wanted, n, x->shape.dims[0], error))
        return FALSE;
      wanted = groups.keys;
      n = groups.n_groups;
    }

  if ((entries = tfg_find_rows (call, x, wanted, n, error)) == NULL ||
      !tfg_components_init (&result, call->device, &call->outputs[0], n, error))
    return FALSE;

  tfg_parallel_copy (result.indices, wanted, n * (gint64) sizeof (gint64));
  tfg_entries_gather (result.values,
                      tfg_tensor_is_dense (x) ? x->data : tfg_components_of (x)->values, entries, n,
                      tfg_tensor_get_entry_bytes (x));
  tfg_components_move (tfg_components_of (&call->outputs[0]), &result);
  return TRUE;
}

DEFINE_CHECKING_KERNEL (retain);

static gboolean
run_sparse_component (TfgKernelCall *call, GError **error)
{
  const TfgComponentParams *params = call->params;
  const TfgComponents *components = tfg_components_of (&call->inputs[0]);
  const TfgTensor *output = &call->outputs[0];
  gint64 n_bytes = output->size * (gint64) tfg_dtype_size (output->dtype);
  gconstpointer sources[] = { components->values, components->indices, components->indptr };

  if (params->component != TFG_COMPONENT_INDPTR && params->n_entries != components->n_entries)
    return tfg_fail (error, TFG_ERROR_SHAPE,
                     _ ("the array was written while its components were being read"));

  if (components->n_entries == 0)
    tfg_entries_zero (output->data, n_bytes);
  else
    tfg_parallel_copy (output->data, sources[params->component], n_bytes);
  return TRUE;
}

DEFINE_CHECKING_KERNEL (sparse_component);
