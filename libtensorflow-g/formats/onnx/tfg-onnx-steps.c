#include "config.h"

#include <math.h>

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

/* Filling in this many elements of a table takes about as long as planning a step. */
#define ELEMENTS_PER_STEP 256

gboolean
tfg_onnx_expect_steps (TfgOnnxCall *call, gint64 count)
{
  if (count > TFG_ONNX_MAX_STEPS - (gint64) *call->n_steps)
    tfg_onnx_fail (call, TFG_ERROR_NOT_SUPPORTED, _ ("it takes more than %d steps"),
                   TFG_ONNX_MAX_STEPS);
  return call->error == NULL;
}

gboolean
tfg_onnx_charge (TfgOnnxCall *call, gint64 count)
{
  if (!tfg_onnx_expect_steps (call, count / ELEMENTS_PER_STEP))
    return FALSE;
  *call->n_steps += count / ELEMENTS_PER_STEP;
  return TRUE;
}

static gboolean
count_step (TfgOnnxCall *call)
{
  return tfg_onnx_charge (call, ELEMENTS_PER_STEP);
}

void
tfg_onnx_apply_all (TfgOnnxCall *call,
                    const char *name,
                    TfgValues inputs,
                    char *parameters,
                    TfgValue **outputs,
                    guint n_outputs)
{
  _Alignas(8) guint8 params[TFG_MAX_PARAMS_SIZE];
  TfgStep step = {
    .params = params,
    .inputs = inputs.items,
    .n_inputs = inputs.length,
    .outputs = outputs,
    .n_outputs = n_outputs,
    /* ONNX says in the graph whether an operator trains. */
    .mode = g_str_equal (name, "batch_norm") ? TFG_MODE_INFERENCE : TFG_MODE_INHERITED,
  };

  while (step.n_inputs > 0 && step.inputs[step.n_inputs - 1] == NULL)
    step.n_inputs--;
  for (guint i = 0; i < step.n_inputs; i++)
    if (step.inputs[i] == NULL)
      tfg_onnx_fail (call, TFG_ERROR_INVALID_ARGUMENT, _ ("an input that is needed is left out"));

  if (!count_step (call) || (step.op = tfg_op_find (name, &call->error)) == NULL ||
      !tfg_op_check_n_inputs (step.op, step.n_inputs, &call->error) ||
      !tfg_dialect_parse_params (step.op, parameters, params, &call->error) ||
      !call->builder->apply (call->builder, &step, &call->error))
    memset (outputs, 0, n_outputs * sizeof (TfgValue *));
}

TfgValue *
tfg_onnx_apply (TfgOnnxCall *call, const char *name, TfgValues inputs, const char *format, ...)
{
  char parameters[TFG_MAX_PARAMS_TEXT];
  TfgValue *output = NULL;
  va_list arguments;

  va_start (arguments, format);
  if (format != NULL)
    g_vsnprintf (parameters, sizeof parameters, format, arguments);
  va_end (arguments);
  tfg_onnx_apply_all (call, name, inputs, format != NULL ? parameters : NULL, &output, 1);
  return output;
}

const TfgShape *
tfg_onnx_shape_of (TfgOnnxCall *call, TfgValue *value)
{
  static const TfgShape nothing = { 0 };

  return value != NULL ? &call->builder->get_type (call->builder, value)->shape : &nothing;
}

TfgDType
tfg_onnx_dtype_of (TfgOnnxCall *call, TfgValue *value)
{
  return value != NULL ? call->builder->get_type (call->builder, value)->dtype : TFG_DTYPE_FLOAT32;
}

static TfgNumberText
format_for (TfgDType dtype, double number)
{
  return tfg_dialect_format_number (tfg_dtype_is_float (dtype) ? TFG_SCALAR_FLOAT (number)
                                                               : tfg_scalar_from_number (number));
}

TfgValue *
tfg_onnx_with (TfgOnnxCall *call, const char *name, TfgValue *value, double number)
{
  return tfg_onnx_apply (call, name, TFG_VALUES (value), "scalar=%s",
                         format_for (tfg_onnx_dtype_of (call, value), number).text);
}

TfgValue *
tfg_onnx_from (TfgOnnxCall *call, const char *name, double number, TfgValue *value)
{
  return tfg_onnx_apply (call, name, TFG_VALUES (value), "scalar=%s;reverse=true",
                         format_for (tfg_onnx_dtype_of (call, value), number).text);
}

TfgValue *
tfg_onnx_keep (TfgOnnxCall *call, TfgValue *condition, TfgValue *value, double number)
{
  TfgDType dtype = tfg_onnx_dtype_of (call, value);

  return tfg_onnx_cast (call,
                        tfg_onnx_apply (call, "where", TFG_VALUES (condition, value), "scalar=%s",
                                        format_for (dtype, number).text),
                        dtype);
}

TfgValue *
tfg_onnx_clip (TfgOnnxCall *call, TfgValue *value, double low, double high)
{
  TfgDType dtype = tfg_onnx_dtype_of (call, value);

  return tfg_onnx_apply (call, "clip", TFG_VALUES (value), "min=%s;max=%s",
                         low == -INFINITY ? "none" : format_for (dtype, low).text,
                         high == INFINITY ? "none" : format_for (dtype, high).text);
}

TfgValue *
tfg_onnx_add_tensor (TfgOnnxCall *call, const TfgOnnxTensor *tensor)
{
  if (!count_step (call))
    return NULL;

  g_autoptr (TfgNDArray) array = tfg_onnx_tensor_to_array (tensor, NULL, &call->error);

  return array != NULL ? call->builder->add_constant (call->builder, array, &call->error) : NULL;
}

static TfgValue *
add_table (TfgOnnxCall *call, gconstpointer items, TfgDType from, TfgArrayType type)
{
  if (call->error != NULL || !tfg_array_type_check (&type, &call->error))
    return NULL;

  guint8 *data = g_malloc (tfg_array_type_bytes (&type));
  gint64 size = tfg_shape_size (&type.shape);

  for (gint64 i = 0; i < size; i++)
    tfg_scalar_store (tfg_scalar_load (from, (const gint64 *) items + i), type.dtype,
                      data + i * tfg_dtype_size (type.dtype));

  g_autoptr (GBytes) bytes = g_bytes_new_take (data, tfg_array_type_bytes (&type));

  return tfg_onnx_add_tensor (call, &(TfgOnnxTensor){ .type = type, .bytes = bytes });
}

TfgValue *
tfg_onnx_int_table (TfgOnnxCall *call, const gint64 *items, TfgShape shape)
{
  return add_table (call, items, TFG_DTYPE_INT64, (TfgArrayType){ TFG_DTYPE_INT64, shape });
}

TfgValue *
tfg_onnx_float_table (TfgOnnxCall *call, const double *items, TfgShape shape, TfgDType dtype)
{
  return add_table (call, items, TFG_DTYPE_FLOAT64, (TfgArrayType){ dtype, shape });
}

TfgValue *
tfg_onnx_fill (TfgOnnxCall *call, TfgShape shape, double number, TfgDType dtype)
{
  return tfg_onnx_apply (call, "full", TFG_NO_VALUES, "shape=%s;value=%s;dtype=%s",
                         TFG_SHAPE_TEXT (&shape), format_for (dtype, number).text,
                         tfg_dtype_get_name (dtype));
}

TfgValue *
tfg_onnx_count (TfgOnnxCall *call, gint64 count, int axis, int ndim)
{
  TfgValue *numbers = tfg_onnx_apply (call, "arange", TFG_NO_VALUES,
                                      "start=0;stop=%lld;dtype=int64", (long long) count);

  return tfg_onnx_align (call, numbers, axis, ndim);
}

TfgValue *
tfg_onnx_cast (TfgOnnxCall *call, TfgValue *value, TfgDType dtype)
{
  if (value == NULL || tfg_onnx_dtype_of (call, value) == dtype)
    return value;
  return tfg_onnx_apply (call, "copy", TFG_VALUES (value), "dtype=%s", tfg_dtype_get_name (dtype));
}

TfgValue *
tfg_onnx_reshape (TfgOnnxCall *call, TfgValue *value, TfgShape shape)
{
  if (value == NULL || tfg_shape_equal (tfg_onnx_shape_of (call, value), &shape))
    return value;
  return tfg_onnx_apply (call, "reshape", TFG_VALUES (value), "shape=%s", TFG_SHAPE_TEXT (&shape));
}

TfgValue *
tfg_onnx_broadcast (TfgOnnxCall *call, TfgValue *value, TfgShape shape)
{
  if (tfg_shape_equal (tfg_onnx_shape_of (call, value), &shape))
    return value;
  return tfg_onnx_apply (call, "broadcast_to", TFG_VALUES (value), "shape=%s",
                         TFG_SHAPE_TEXT (&shape));
}

TfgValue *
tfg_onnx_transpose (TfgOnnxCall *call, TfgValue *value, TfgShape axes)
{
  gboolean moves = axes.ndim != tfg_onnx_shape_of (call, value)->ndim;

  for (int i = 0; i < axes.ndim; i++)
    moves |= axes.dims[i] != i;
  return moves ? tfg_onnx_apply (call, "transpose", TFG_VALUES (value), "axes=%s",
                                 TFG_SHAPE_TEXT (&axes))
               : value;
}

TfgValue *
tfg_onnx_move_axis (TfgOnnxCall *call, TfgValue *value, int from, int to)
{
  TfgShape axes = { tfg_onnx_shape_of (call, value)->ndim };

  for (int i = 0, next = 0; i < axes.ndim; i++)
    {
      next += next == from && i != to;
      axes.dims[i] = i == to ? from : next++;
    }
  return tfg_onnx_transpose (call, value, axes);
}

TfgValue *
tfg_onnx_slice (TfgOnnxCall *call, TfgValue *value, int axis, gint64 begin, gint64 end)
{
  const TfgShape *shape = tfg_onnx_shape_of (call, value);

  if (axis < shape->ndim && begin == 0 && end == shape->dims[axis])
    return value;
  return tfg_onnx_apply (call, "slice", TFG_VALUES (value), "axes=%d;begin=%lld;end=%lld", axis,
                         (long long) begin, (long long) end);
}

TfgValue *
tfg_onnx_pick (TfgOnnxCall *call, TfgValue *value, int axis, gint64 index)
{
  return tfg_onnx_apply (call, "squeeze",
                         TFG_VALUES (tfg_onnx_slice (call, value, axis, index, index + 1)),
                         "axis=%d", axis);
}

TfgValue *
tfg_onnx_pad (TfgOnnxCall *call,
              TfgValue *value,
              int axis,
              gint64 before,
              gint64 after,
              double fill)
{
  TfgShape befores = { tfg_onnx_shape_of (call, value)->ndim };
  TfgShape afters = befores;

  if (before == 0 && after == 0)
    return value;
  befores.dims[axis] = before;
  afters.dims[axis] = after;
  return tfg_onnx_apply (call, "pad", TFG_VALUES (value), "before=%s;after=%s;value=%s",
                         TFG_SHAPE_TEXT (&befores), TFG_SHAPE_TEXT (&afters),
                         format_for (tfg_onnx_dtype_of (call, value), fill).text);
}

TfgValue *
tfg_onnx_align (TfgOnnxCall *call, TfgValue *value, int axis, int ndim)
{
  TfgShape shape = { ndim };

  for (int i = 0; i < ndim; i++)
    shape.dims[i] = i == axis ? tfg_shape_size (tfg_onnx_shape_of (call, value)) : 1;
  return tfg_onnx_reshape (call, value, shape);
}

TfgValue *
tfg_onnx_take (TfgOnnxCall *call, TfgValue *value, TfgValue *indices, int axis)
{
  return tfg_onnx_apply (call, "take", TFG_VALUES (value, indices), "axis=%d", axis);
}

TfgValue *
tfg_onnx_join (TfgOnnxCall *call, TfgValues values, int axis)
{
  return values.length == 1 ? values.items[0]
                            : tfg_onnx_apply (call, "concatenate", values, "axis=%d", axis);
}

TfgValue *
tfg_onnx_reduce (TfgOnnxCall *call, const char *name, TfgValue *value, TfgShape axes, gboolean keep)
{
  if (axes.ndim == 0)
    return value;
  return tfg_onnx_apply (call, name, TFG_VALUES (value), "axis=%s;keepdims=%d",
                         TFG_SHAPE_TEXT (&axes), keep != FALSE);
}
