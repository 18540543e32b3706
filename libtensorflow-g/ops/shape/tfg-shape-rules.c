#include "config.h"

#include "tfg-shape-ops-private.h"

gboolean
tfg_axes_normalize (TfgShape *axes, int ndim, guint *mask, GError **error)
{
  if (axes->ndim < 0)
    for (axes->ndim = 0; axes->ndim < ndim; axes->ndim++)
      axes->dims[axes->ndim] = axes->ndim;

  *mask = 0;
  for (int i = 0; i < axes->ndim; i++)
    {
      if (!tfg_axis_normalize (&axes->dims[i], ndim, error))
        return FALSE;
      if (*mask & TFG_BIT (axes->dims[i]))
        return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("axis %lld is named twice"),
                         (long long) axes->dims[i]);
      *mask |= TFG_BIT (axes->dims[i]);
    }
  return TRUE;
}

TfgShape
tfg_shape_with_ndim (const TfgShape *shape, int ndim)
{
  TfgShape result = { .ndim = ndim };

  for (int i = 1; i <= ndim; i++)
    result.dims[ndim - i] = i <= shape->ndim ? shape->dims[shape->ndim - i] : 1;
  return result;
}

gboolean
tfg_shape_splice (TfgShape *shape, int begin, int end, const TfgShape *middle, GError **error)
{
  gint64 dims[2 * TFG_MAX_NDIM] = { 0 };
  gsize ndim = 0;

  for (int i = 0; i < begin; i++)
    dims[ndim++] = shape->dims[i];
  for (int i = 0; i < middle->ndim; i++)
    dims[ndim++] = middle->dims[i];
  for (int i = end; i < shape->ndim; i++)
    dims[ndim++] = shape->dims[i];
  return tfg_shape_init (shape, dims, ndim, error);
}

gboolean
tfg_shape_check_fits (const TfgShape *from, const TfgShape *to, GError **error)
{
  for (int i = 1; i <= from->ndim; i++)
    {
      gint64 have = from->dims[from->ndim - i];
      gint64 need = i <= to->ndim ? to->dims[to->ndim - i] : 1;

      if (have != 1 && have != need)
        return tfg_fail (error, TFG_ERROR_SHAPE, _ ("cannot broadcast %s to %s: %lld ≠ %lld"),
                         TFG_SHAPE_TEXT (from), TFG_SHAPE_TEXT (to), (long long) have,
                         (long long) need);
    }
  return TRUE;
}

gboolean
tfg_axis_resolve (gint64 axis, TfgShape *shape, int *resolved, GError **error)
{
  if (axis == TFG_INT_NONE)
    {
      *shape = TFG_INTS (tfg_shape_size (shape));
      axis = 0;
    }

  if (!tfg_axis_normalize (&axis, shape->ndim, error))
    return FALSE;
  if (resolved != NULL)
    *resolved = (int) axis;
  return TRUE;
}

TfgAxisExtents
tfg_shape_around_axis (const TfgShape *shape, gint64 axis)
{
  if (axis == TFG_INT_NONE)
    return (TfgAxisExtents){ 1, tfg_shape_size (shape), 1 };

  int position = (int) (axis < 0 ? axis + shape->ndim : axis);
  return (TfgAxisExtents){ tfg_shape_product (shape, 0, position), shape->dims[position],
                           tfg_shape_product (shape, position + 1, shape->ndim) };
}

TfgValue *
tfg_gradient_reshape (TfgGradient *gradient, TfgValue *value, TfgShape shape)
{
  return TFG_APPLY (gradient, &tfg_op_reshape, &(TfgShapeParams){ shape }, value);
}

TfgValue *
tfg_gradient_full (TfgGradient *gradient, TfgShape shape, TfgDType dtype, gint64 value)
{
  TfgFullParams params = { .shape = shape, .value = TFG_SCALAR_INT (value), .dtype = dtype };

  return gradient->apply (gradient, &tfg_op_full, &params, NULL, 0, NULL);
}
