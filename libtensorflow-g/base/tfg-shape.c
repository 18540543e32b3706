#include "config.h"

#include "tfg-error-private.h"
#include "tfg-shape-private.h"

/* Leaves room for eight bytes an element and for sums of a few sizes. */
#define MAX_ELEMENTS ((gint64) (G_MAXSSIZE / 64))

gboolean
tfg_shape_init (TfgShape *shape, const gint64 *dims, gsize ndim, GError **error)
{
  if (ndim > TFG_MAX_NDIM)
    return tfg_fail (error, TFG_ERROR_SHAPE, _ ("too many axes: %zu, where the limit is %d"), ndim,
                     TFG_MAX_NDIM);

  shape->ndim = (int) ndim;
  for (gsize i = 0; i < ndim; i++)
    shape->dims[i] = dims[i];
  return TRUE;
}

gboolean
tfg_array_type_check (const TfgArrayType *type, GError **error)
{
  const TfgShape *shape = &type->shape;
  gint64 size = 1;

  for (int i = 0; i < shape->ndim; i++)
    {
      if (shape->dims[i] < 0)
        return tfg_fail (error, TFG_ERROR_SHAPE, _ ("the shape %s has a negative extent"),
                         TFG_SHAPE_TEXT (shape));
      if (__builtin_mul_overflow (size, MAX (shape->dims[i], 1), &size) || size > MAX_ELEMENTS)
        return tfg_fail (error, TFG_ERROR_OUT_OF_MEMORY,
                         _ ("an array of shape %s is too large for any memory"),
                         TFG_SHAPE_TEXT (shape));
    }

  return tfg_dtype_check (type->dtype, error);
}

gboolean
tfg_shape_broadcast (const TfgShape *a, const TfgShape *b, TfgShape *result, GError **error)
{
  TfgShape shape = { .ndim = MAX (a->ndim, b->ndim) };

  for (int i = 1; i <= shape.ndim; i++)
    {
      gint64 x = i <= a->ndim ? a->dims[a->ndim - i] : 1;
      gint64 y = i <= b->ndim ? b->dims[b->ndim - i] : 1;

      if (x != y && x != 1 && y != 1)
        return tfg_fail (error, TFG_ERROR_SHAPE, _ ("cannot broadcast %s with %s: %lld ≠ %lld"),
                         TFG_SHAPE_TEXT (a), TFG_SHAPE_TEXT (b), (long long) x, (long long) y);
      shape.dims[shape.ndim - i] = x == 1 ? y : x;
    }

  *result = shape;
  return TRUE;
}

gboolean
tfg_axis_normalize (gint64 *axis, int ndim, GError **error)
{
  if (*axis < -ndim || *axis >= ndim)
    return tfg_fail (error, TFG_ERROR_INDEX,
                     _ ("axis %lld is out of range for an array of rank %d"), (long long) *axis,
                     ndim);

  if (*axis < 0)
    *axis += ndim;
  return TRUE;
}

TfgShapeText
tfg_shape_to_text (const TfgShape *shape)
{
  TfgShapeText result = { "(" };
  gsize length = 1;

  for (int i = 0; i < shape->ndim; i++)
    length += g_snprintf (result.text + length, sizeof result.text - length, "%s%" G_GINT64_FORMAT,
                          i > 0 ? ", " : "", shape->dims[i]);
  g_strlcat (result.text, shape->ndim == 1 ? ",)" : ")", sizeof result.text);
  return result;
}
