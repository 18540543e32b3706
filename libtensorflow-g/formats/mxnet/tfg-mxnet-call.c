#include "config.h"

#include "tfg-mxnet-private.h"

G_GNUC_PRINTF (5, 0)
static TfgValue *
apply_step (TfgMxnetCall *call,
            TfgStep step,
            const char *name,
            TfgValues inputs,
            const char *format,
            va_list arguments)
{
  _Alignas(8) guint8 params[TFG_MAX_PARAMS_SIZE];
  char text[TFG_MAX_PARAMS_TEXT];
  TfgValue *only_output = NULL;

  if (call->error != NULL || (step.op = tfg_op_find (name, &call->error)) == NULL)
    return NULL;
  if (format != NULL)
    g_vsnprintf (text, sizeof text, format, arguments);
  if (!tfg_dialect_parse_params (step.op, format != NULL ? text : NULL, params, &call->error))
    return NULL;

  if (step.outputs == NULL)
    {
      step.outputs = &only_output;
      step.n_outputs = 1;
    }
  step.params = params;
  step.inputs = inputs.items;
  step.n_inputs = inputs.length;
  step.mode = call->mode;
  step.dtype = call->dtype;
  return call->builder->apply (call->builder, &step, &call->error) ? step.outputs[0] : NULL;
}

TfgValue *
tfg_mxnet_apply_step (TfgMxnetCall *call,
                      TfgStep step,
                      const char *name,
                      TfgValues inputs,
                      const char *format,
                      ...)
{
  va_list arguments;

  va_start (arguments, format);
  TfgValue *value = apply_step (call, step, name, inputs, format, arguments);
  va_end (arguments);
  return value;
}

TfgValue *
tfg_mxnet_apply (TfgMxnetCall *call, const char *name, TfgValues inputs, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  TfgValue *value = apply_step (call, (TfgStep){ 0 }, name, inputs, format, arguments);
  va_end (arguments);
  return value;
}

void
tfg_mxnet_give (TfgMxnetCall *call, const char *name, TfgValues inputs, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  apply_step (call, (TfgStep){ .role = TFG_STEP_RESULT }, name, inputs, format, arguments);
  va_end (arguments);
}

void
tfg_mxnet_give_reshaped (TfgMxnetCall *call, TfgValue *value, const TfgShape *shape)
{
  tfg_mxnet_give (call, "reshape", TFG_VALUES (value), "shape=%s", TFG_LIST_TEXT (shape, "1"));
}

void
tfg_mxnet_give_value (TfgMxnetCall *call, TfgValue *value)
{
  tfg_mxnet_give_reshaped (call, value, tfg_mxnet_get_shape (call, value));
}

TfgValue *
tfg_mxnet_reshape (TfgMxnetCall *call, TfgValue *value, const TfgShape *shape)
{
  if (tfg_shape_equal (tfg_mxnet_get_shape (call, value), shape))
    return value;
  return tfg_mxnet_apply (call, "reshape", TFG_VALUES (value), "shape=%s", TFG_SHAPE_TEXT (shape));
}

TfgValue *
tfg_mxnet_swap_axes (TfgMxnetCall *call, TfgValue *value, gint64 first, gint64 second)
{
  TfgShape axes = { tfg_mxnet_get_shape (call, value)->ndim };

  if (!tfg_mxnet_normalize_axis (call, &first, axes.ndim) ||
      !tfg_mxnet_normalize_axis (call, &second, axes.ndim))
    return NULL;
  if (first == second)
    return value;

  for (int i = 0; i < axes.ndim; i++)
    axes.dims[i] = i;
  axes.dims[first] = second;
  axes.dims[second] = first;
  return tfg_mxnet_apply (call, "transpose", TFG_VALUES (value), "axes=%s", TFG_SHAPE_TEXT (&axes));
}

TfgValue *
tfg_mxnet_slice_axis (TfgMxnetCall *call, TfgValue *value, gint64 axis, gint64 begin, gint64 end)
{
  return tfg_mxnet_apply (call, "slice", TFG_VALUES (value), "begin=%s;end=%s;axes=%d",
                          TFG_INT_TEXT (begin), TFG_INT_TEXT (end), (int) axis);
}

TfgValue *
tfg_mxnet_cast (TfgMxnetCall *call, TfgValue *value, TfgDType dtype)
{
  if (value == NULL || call->builder->get_type (call->builder, value)->dtype == dtype)
    return value;
  return tfg_mxnet_apply (call, "copy", TFG_VALUES (value), "dtype=%s", tfg_dtype_get_name (dtype));
}

TfgValue *
tfg_mxnet_detach (TfgMxnetCall *call, TfgValue *value)
{
  return call->error == NULL ? call->builder->detach (call->builder, value, &call->error) : NULL;
}

TfgValue *
tfg_mxnet_fill (TfgMxnetCall *call, const TfgShape *shape, double number)
{
  return tfg_mxnet_apply (call, "full", TFG_NO_VALUES, "shape=%s;value=%s;dtype=%s",
                          TFG_SHAPE_TEXT (shape),
                          TFG_SCALAR_TEXT (tfg_mxnet_cast_number (call, TFG_SCALAR_FLOAT (number))),
                          tfg_dtype_get_name (call->dtype));
}

TfgValue *
tfg_mxnet_with_number (TfgMxnetCall *call, const char *name, TfgValue *value, double number)
{
  return tfg_mxnet_apply (call, name, TFG_VALUES (value), "scalar=%s", TFG_FLOAT_TEXT (number));
}

TfgValue *
tfg_mxnet_replace (TfgMxnetCall *call, TfgValue *value, TfgValue *constant)
{
  if (!call->builder->differentiable)
    return constant;

  TfgValue *never = tfg_mxnet_apply (call, "full", TFG_NO_VALUES, "shape=();value=0;dtype=bool");
  return tfg_mxnet_apply (call, "where", TFG_VALUES (never, value, constant), NULL);
}

const TfgShape *
tfg_mxnet_get_shape (TfgMxnetCall *call, TfgValue *value)
{
  static const TfgShape nothing = { 0 };

  return value != NULL ? &call->builder->get_type (call->builder, value)->shape : &nothing;
}

gboolean
tfg_mxnet_normalize_axis (TfgMxnetCall *call, gint64 *axis, int ndim)
{
  return call->error == NULL && tfg_axis_normalize (axis, ndim, &call->error);
}

gboolean
tfg_mxnet_append_extent (TfgMxnetCall *call, TfgShape *shape, gint64 extent)
{
  if (shape->ndim < TFG_MAX_NDIM)
    shape->dims[shape->ndim++] = extent;
  else
    tfg_mxnet_fail (call, TFG_ERROR_SHAPE, _ ("the result would have more than %d axes"),
                    TFG_MAX_NDIM);
  return call->error == NULL;
}

gboolean
tfg_mxnet_check_shape (TfgMxnetCall *call, guint input, const TfgShape *shape)
{
  const TfgShape *actual = tfg_mxnet_get_shape (call, call->inputs[input]);

  if (!tfg_shape_equal (actual, shape))
    tfg_mxnet_fail (call, TFG_ERROR_SHAPE, _ ("input %u must have the shape %s, not %s"), input,
                    TFG_SHAPE_TEXT (shape), TFG_SHAPE_TEXT (actual));
  return call->error == NULL;
}

gboolean
tfg_mxnet_check_n_inputs (TfgMxnetCall *call, guint n_inputs)
{
  if (call->n_inputs != n_inputs)
    tfg_mxnet_fail (call, TFG_ERROR_INVALID_ARGUMENT, _ ("the number of inputs must be %u, not %u"),
                    n_inputs, call->n_inputs);
  return call->error == NULL;
}

gboolean
tfg_mxnet_refuse (TfgMxnetCall *call, gboolean wanted, const char *feature)
{
  if (wanted)
    tfg_mxnet_fail (call, TFG_ERROR_NOT_SUPPORTED, _ ("“%s” is not supported"), feature);
  return call->error == NULL;
}

TfgScalar
tfg_mxnet_cast_number (TfgMxnetCall *call, TfgScalar number)
{
  guint64 element;

  if (tfg_dtype_is_float (call->dtype))
    return number;
  tfg_scalar_store (number, call->dtype, &element);
  number = tfg_scalar_load (call->dtype, &element);
  return number.kind == TFG_KIND_BOOL ? TFG_SCALAR_INT (number.integer) : number;
}

TfgShapeText
tfg_mxnet_format_list (const TfgShape *list, const char *if_empty)
{
  TfgShapeText result;

  g_strlcpy (result.text, list->ndim > 0 ? "" : if_empty, sizeof result.text);
  for (int i = 0; i < list->ndim; i++)
    {
      g_strlcat (result.text, TFG_INT_TEXT (list->dims[i]), sizeof result.text);
      g_strlcat (result.text, ",", sizeof result.text);
    }
  return result;
}
