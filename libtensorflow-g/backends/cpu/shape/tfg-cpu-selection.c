#include "config.h"

#include "tfg-cpu-selection-private.h"
#include "tfg-shape-ops-private.h"

/* An index too large for a gint64 becomes G_MAXINT64, which is beyond every axis. */
static inline gint64
load_index (TfgDType dtype, gconstpointer data, gint64 i)
{
  if (dtype == TFG_DTYPE_INT64)
    return ((const gint64 *) data)[i];
  if (dtype == TFG_DTYPE_INT32)
    return ((const gint32 *) data)[i];

  TfgScalar index = tfg_scalar_load (dtype, (const char *) data + i * tfg_dtype_size (dtype));
  return index.kind == TFG_KIND_UNSIGNED ? G_MAXINT64 : index.integer;
}

static gboolean
fail_index (TfgDType dtype, gconstpointer data, gint64 i, gint64 extent, GError **error)
{
  g_autofree char *index = dtype == TFG_DTYPE_UINT64
                               ? g_strdup_printf ("%" G_GUINT64_FORMAT, ((const guint64 *) data)[i])
                               : g_strdup_printf ("%" G_GINT64_FORMAT, load_index (dtype, data, i));

  return tfg_fail (error, TFG_ERROR_INDEX,
                   _ ("index %s is out of range for an axis of extent %lld"), index,
                   (long long) extent);
}

static gboolean
are_positions (const gint64 *indices, gint64 count, gint64 extent)
{
  typedef guint64 Pair __attribute__ ((vector_size (16), aligned (8), may_alias));
  /* An index outside is negative, or its distance from the last position is. */
  Pair signs = { 0 };

  if (count % 2 != 0 && (indices[count - 1] < 0 || indices[count - 1] >= extent))
    return FALSE;
#pragma GCC unroll 4
  for (gint64 i = 0; i < count / 2; i++)
    signs |= ((const Pair *) indices)[i] | ((guint64) (extent - 1) - ((const Pair *) indices)[i]);
  return (signs[0] | signs[1]) <= G_MAXINT64;
}

/* Adds each of @indices, broadcast to @common and times @stride, to its position. */
static gboolean
add_indices (TfgSelection *self,
             TfgKernelCall *call,
             const TfgTensor *indices,
             const TfgShape *common,
             gint64 extent,
             gint64 stride,
             gboolean from_end,
             GError **error)
{
  if (self->count == 0)
    return TRUE;

  gconstpointer data = tfg_tensor_expand (call, indices, common, error);
  if (data == NULL)
    return FALSE;

  TfgDType dtype = indices->dtype;
  gint64 wrap = from_end ? extent : 0;
  gint64 *positions = self->positions;
  for (gint64 i = 0, count = self->count; i < count; i++)
    {
      gint64 index = load_index (dtype, data, i);

      index += index < 0 ? wrap : 0;
      if (G_UNLIKELY ((guint64) index >= (guint64) extent))
        return fail_index (dtype, data, i, extent, error);
      positions[i] += index * stride;
    }
  return TRUE;
}

static gboolean
allocate_positions (TfgSelection *self, TfgKernelCall *call, const TfgShape *common, GError **error)
{
  self->count = tfg_shape_size (common);
  self->positions = tfg_kernel_call_get_temp (call, MAX (self->count, 1) * sizeof (gint64), error);
  return self->positions != NULL;
}

gboolean
tfg_selection_init (TfgSelection *self,
                    TfgKernelCall *call,
                    const TfgShape *shape,
                    gint64 axis,
                    const TfgTensor *indices,
                    guint n_indices,
                    gboolean from_end,
                    GError **error)
{
  TfgShape array = *shape;
  TfgShape common = { 0 };
  int first;

  if (!tfg_axis_resolve (axis, &array, &first, error))
    return FALSE;
  for (guint i = 0; i < n_indices; i++)
    if (!tfg_shape_broadcast (&common, &indices[i].shape, &common, error))
      return FALSE;

  int end = first + (int) n_indices;
  self->outer = tfg_shape_product (&array, 0, first);
  self->rows = tfg_shape_product (&array, first, end);
  self->inner = tfg_shape_product (&array, end, array.ndim);
  self->shape = array;
  if (!tfg_shape_splice (&self->shape, first, end, &common, error) ||
      !allocate_positions (self, call, &common, error))
    return FALSE;

  /* The usual indices are their own positions. */
  if (n_indices == 1 && indices->dtype == TFG_DTYPE_INT64 && self->count > 0)
    {
      memcpy (self->positions, indices->data, self->count * sizeof (gint64));
      if (are_positions (self->positions, self->count, self->rows))
        return TRUE;
    }

  memset (self->positions, 0, self->count * sizeof (gint64));
  for (int i = first; i < end; i++)
    if (!add_indices (self, call, &indices[i - first], &common, array.dims[i],
                      tfg_shape_product (&array, i + 1, end), from_end, error))
      return FALSE;
  return TRUE;
}

/* Sets each position to the start of its line. Each axis, from the last, repeats what the later
 * ones made. */
static void
find_line_starts (TfgSelection *self, const TfgShape *array, int axis)
{
  gint64 *positions = self->positions;
  gint64 done = 1;

  positions[0] = 0;
  for (int i = array->ndim - 1; i >= 0 && self->count > 0; i--)
    {
      gint64 stride =
          i == axis || array->dims[i] == 1 ? 0 : tfg_shape_product (array, i + 1, array->ndim);
      gint64 total = done * self->shape.dims[i];

      for (gint64 j = done; j < total; j++)
        positions[j] = positions[j - done] + stride;
      done = total;
    }
}

gboolean
tfg_selection_init_along_axis (TfgSelection *self,
                               TfgKernelCall *call,
                               const TfgShape *shape,
                               gint64 axis,
                               const TfgTensor *indices,
                               const TfgShape *selected,
                               GError **error)
{
  TfgShape array = *shape;
  int along;

  *self =
      (TfgSelection){ .outer = 1, .rows = tfg_shape_size (shape), .inner = 1, .shape = *selected };
  if (!tfg_axis_resolve (axis, &array, &along, error) ||
      !allocate_positions (self, call, selected, error))
    return FALSE;

  find_line_starts (self, &array, along);
  return add_indices (self, call, indices, selected, array.dims[along],
                      tfg_shape_product (&array, along + 1, array.ndim), TRUE, error);
}
