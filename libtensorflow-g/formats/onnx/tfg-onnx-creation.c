#include "config.h"

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

static TfgOnnxTensor *
get_tensor (TfgOnnxCall *call)
{
  const char *text = tfg_onnx_get_text (call, "value", NULL);

  return text != NULL && call->error == NULL ? tfg_onnx_tensor_from_text (text, &call->error)
                                             : NULL;
}

static void
lower_constant (TfgOnnxCall *call)
{
  g_autoptr (TfgOnnxTensor) tensor = get_tensor (call);
  TfgOnnxFloats floats = tfg_onnx_get_floats (call, "value_floats", TFG_ONNX_ANY);
  TfgOnnxInts ints = tfg_onnx_get_ints (call, "value_ints", TFG_ONNX_ANY);
  TfgShape shape = TFG_INTS (floats.length + ints.length);

  if (floats.items == NULL && ints.items == NULL)
    {
      floats = tfg_onnx_get_floats (call, "value_float", TFG_ONNX_ANY);
      ints = tfg_onnx_get_ints (call, "value_int", TFG_ONNX_ANY);
      shape.ndim = 0;
    }

  if (tensor != NULL)
    call->outputs[0] = tfg_onnx_add_tensor (call, tensor);
  else if (tfg_onnx_check_length (call, "value", floats.items != NULL ? floats.length : ints.length,
                                  tfg_shape_size (&shape)))
    call->outputs[0] = floats.items != NULL
                           ? tfg_onnx_float_table (call, floats.items, shape, TFG_DTYPE_FLOAT32)
                           : tfg_onnx_int_table (call, ints.items, shape);
}

static void
lower_constant_of_shape (TfgOnnxCall *call)
{
  g_autoptr (TfgOnnxTensor) tensor = get_tensor (call);
  TfgShape shape = tfg_onnx_get_list (call, "shape", 0);
  TfgDType dtype = tensor != NULL ? tensor->type.dtype : TFG_DTYPE_FLOAT32;

  if (!tfg_onnx_check_length (call, "value",
                              tensor != NULL ? tfg_shape_size (&tensor->type.shape) : 1, 1))
    return;

  TfgScalar value = tensor != NULL ? tfg_scalar_load (dtype, g_bytes_get_data (tensor->bytes, NULL))
                                   : TFG_SCALAR_INT (0);

  call->outputs[0] =
      tfg_onnx_apply (call, "full", TFG_NO_VALUES, "shape=%s;value=%s;dtype=%s",
                      TFG_SHAPE_TEXT (&shape), TFG_SCALAR_TEXT (value), tfg_dtype_get_name (dtype));
}

static void
lower_range (TfgOnnxCall *call)
{
  TfgScalar numbers[3];

  for (guint i = 0; i < G_N_ELEMENTS (numbers); i++)
    numbers[i] = tfg_onnx_read_scalar (call, call->inputs[i], TFG_SCALAR_INT (1));
  call->outputs[0] =
      tfg_onnx_apply (call, "arange", TFG_NO_VALUES, "start=%s;stop=%s;step=%s;dtype=%s",
                      TFG_SCALAR_TEXT (numbers[0]), TFG_SCALAR_TEXT (numbers[1]),
                      TFG_SCALAR_TEXT (numbers[2]), tfg_dtype_get_name (call->dtype));
}

static void
lower_eye_like (TfgOnnxCall *call)
{
  if (tfg_onnx_check_rank (call, call->inputs[0], 2, 2))
    call->outputs[0] =
        tfg_onnx_apply (call, "eye", TFG_NO_VALUES, "rows=%lld;columns=%lld;offset=%lld;dtype=%s",
                        (long long) call->shape->dims[0], (long long) call->shape->dims[1],
                        (long long) tfg_onnx_get_int (call, "k", 0),
                        tfg_dtype_get_name (tfg_onnx_get_dtype (call, "dtype", call->dtype)));
}

static void
lower_trilu (TfgOnnxCall *call)
{
  gint64 diagonal = tfg_onnx_read_int (call, tfg_onnx_input (call, 1), 0);
  const char *test = tfg_onnx_get_int (call, "upper", 1) ? "greater_equal" : "less_equal";

  if (!tfg_onnx_check_rank (call, call->inputs[0], 2, TFG_MAX_NDIM))
    return;

  const gint64 *matrix = call->shape->dims + call->shape->ndim - 2;
  TfgValue *distances = TFG_ONNX (call, "subtract", tfg_onnx_count (call, matrix[1], 1, 2),
                                  tfg_onnx_count (call, matrix[0], 0, 2));

  call->outputs[0] = tfg_onnx_keep (call, tfg_onnx_with (call, test, distances, (double) diagonal),
                                    call->inputs[0], 0);
}

/* An index that is out of range marks nothing. */
static void
lower_one_hot (TfgOnnxCall *call)
{
  int ndim = call->shape->ndim + 1;
  int axis = tfg_onnx_get_axis (call, "axis", -1, ndim);
  gint64 depth = tfg_onnx_read_int (call, call->inputs[1], 1);
  TfgValue *values = tfg_onnx_reshape (call, call->inputs[2], TFG_INTS (2));
  TfgValue *indices = tfg_onnx_apply (
      call, "expand_dims", TFG_VALUES (tfg_onnx_cast (call, call->inputs[0], TFG_DTYPE_INT64)),
      "axis=%d", axis);

  if (call->error != NULL)
    return;
  indices = TFG_ONNX (call, "where", tfg_onnx_with (call, "less", indices, 0),
                      tfg_onnx_with (call, "add", indices, (double) depth), indices);
  call->outputs[0] = TFG_ONNX (
      call, "where", TFG_ONNX (call, "equal", indices, tfg_onnx_count (call, depth, axis, ndim)),
      tfg_onnx_pick (call, values, 0, 1), tfg_onnx_pick (call, values, 0, 0));
}

/* Random numbers come from the context's generator. A node's own seed cannot be honoured, and so is
 * not among the attributes. */

static TfgValue *
draw (TfgOnnxCall *call, const char *name, const char *parameters, TfgDType dtype)
{
  TfgShape shape =
      call->n_inputs > 0 ? *call->shape : tfg_onnx_get_list (call, "shape", TFG_ONNX_ANY);

  shape.ndim = MAX (shape.ndim, 0);
  return tfg_onnx_apply (call, name, TFG_NO_VALUES, "shape=%s;dtype=%s;%s", TFG_SHAPE_TEXT (&shape),
                         tfg_dtype_get_name (dtype), parameters);
}

static void
lower_random_normal (TfgOnnxCall *call)
{
  g_autofree char *parameters = g_strdup_printf (
      "mean=%s;deviation=%s", TFG_FLOAT_TEXT (tfg_onnx_get_float (call, "mean", 0)),
      TFG_FLOAT_TEXT (tfg_onnx_get_float (call, "scale", 1)));

  call->outputs[0] =
      draw (call, "random_normal", parameters, tfg_onnx_get_dtype (call, "dtype", call->dtype));
}

static void
lower_random_uniform (TfgOnnxCall *call)
{
  g_autofree char *parameters =
      g_strdup_printf ("low=%s;high=%s", TFG_FLOAT_TEXT (tfg_onnx_get_float (call, "low", 0)),
                       TFG_FLOAT_TEXT (tfg_onnx_get_float (call, "high", 1)));

  call->outputs[0] =
      draw (call, "random_uniform", parameters, tfg_onnx_get_dtype (call, "dtype", call->dtype));
}

static void
lower_bernoulli (TfgOnnxCall *call)
{
  TfgValue *numbers = draw (call, "random_uniform", "", TFG_DTYPE_FLOAT32);

  call->outputs[0] = tfg_onnx_cast (call, TFG_ONNX (call, "less", numbers, call->inputs[0]),
                                    tfg_onnx_get_dtype (call, "dtype", call->dtype));
}

static void
lower_dropout (TfgOnnxCall *call)
{
  double ratio = 0;

  if (tfg_onnx_read_int (call, tfg_onnx_input (call, 2), FALSE))
    ratio = tfg_scalar_to_double (
        tfg_onnx_read_scalar (call, tfg_onnx_input (call, 1), TFG_SCALAR_FLOAT (0.5)));

  if (ratio == 0)
    {
      call->outputs[0] = call->inputs[0];
      if (call->n_outputs > 1)
        call->outputs[1] = tfg_onnx_fill (call, *call->shape, 1,
                                          call->use->opset < 10 ? call->dtype : TFG_DTYPE_BOOL);
      return;
    }

  if (tfg_onnx_get_text (call, "seed", NULL) != NULL)
    tfg_onnx_fail (call, TFG_ERROR_NOT_SUPPORTED, _ ("“%s” is not supported"), "seed");
  call->outputs[1] = tfg_onnx_with (call, "greater_equal",
                                    draw (call, "random_uniform", "", TFG_DTYPE_FLOAT32), ratio);
  call->outputs[0] = tfg_onnx_keep (call, call->outputs[1],
                                    tfg_onnx_with (call, "divide", call->inputs[0], 1 - ratio), 0);
}

const TfgOnnxOp tfg_onnx_creation_ops[] = {
  { "Bernoulli", lower_bernoulli, 1, 1, "dtype" },
  { "Constant", lower_constant, 0, 0, "value value_float value_floats value_int value_ints" },
  { "ConstantOfShape", lower_constant_of_shape, 1, 1, "value" },
  { "Dropout", lower_dropout, 1, 3, "ratio seed", .max_outputs = 2, .since = 7 },
  { "EyeLike", lower_eye_like, 1, 1, "dtype k" },
  { "OneHot", lower_one_hot, 3, 3, "axis", .settings = TFG_BIT (1) | TFG_BIT (2) },
  { "RandomNormal", lower_random_normal, 0, 0, "dtype mean scale shape" },
  { "RandomNormalLike", lower_random_normal, 1, 1, "dtype mean scale" },
  { "RandomUniform", lower_random_uniform, 0, 0, "dtype high low shape" },
  { "RandomUniformLike", lower_random_uniform, 1, 1, "dtype high low" },
  { "Range", lower_range, 3, 3, "stash_type", .widens = TRUE },
  { "Trilu", lower_trilu, 1, 2, "upper" },
  { NULL },
};
