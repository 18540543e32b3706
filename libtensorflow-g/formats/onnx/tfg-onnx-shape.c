#include "config.h"

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

/* Keeps the sum of two widths and an extent within 64 bits. */
#define MAX_WIDTH (G_MAXINT64 / 8)

static TfgShape
get_required_list (TfgOnnxCall *call, const char *name, guint position)
{
  TfgShape list = tfg_onnx_get_list (call, name, position);

  if (list.ndim >= 0)
    return list;
  tfg_onnx_fail (call, TFG_ERROR_INVALID_ARGUMENT, _ ("the parameter “%s” is required"), name);
  return (TfgShape){ 0 };
}

static void
lower_identity (TfgOnnxCall *call)
{
  call->outputs[0] = call->inputs[0];
}

static gint64
clamp_position (gint64 position, gint64 extent)
{
  return CLAMP (position < 0 ? position + extent : position, 0, extent);
}

static void
lower_shape (TfgOnnxCall *call)
{
  int ndim = call->shape->ndim;
  gint64 start = clamp_position (tfg_onnx_get_int (call, "start", 0), ndim);
  gint64 end = clamp_position (tfg_onnx_get_int (call, "end", ndim), ndim);

  call->outputs[0] =
      tfg_onnx_int_table (call, call->shape->dims + start, TFG_INTS (MAX (end - start, 0)));
}

static void
lower_size (TfgOnnxCall *call)
{
  gint64 size = tfg_shape_size (call->shape);

  call->outputs[0] = tfg_onnx_int_table (call, &size, (TfgShape){ 0 });
}

static void
lower_reshape (TfgOnnxCall *call)
{
  TfgShape shape = get_required_list (call, "shape", 1);

  for (int i = 0; !tfg_onnx_get_int (call, "allowzero", 0) && i < shape.ndim; i++)
    if (shape.dims[i] == 0 && i < call->shape->ndim)
      shape.dims[i] = call->shape->dims[i];
  call->outputs[0] = tfg_onnx_reshape (call, call->inputs[0], shape);
}

static void
lower_flatten (TfgOnnxCall *call)
{
  int ndim = call->shape->ndim;
  int axis =
      tfg_onnx_get_int (call, "axis", 1) == ndim ? ndim : tfg_onnx_get_axis (call, "axis", 1, ndim);

  call->outputs[0] = tfg_onnx_reshape (call, call->inputs[0],
                                       TFG_INTS (tfg_shape_product (call->shape, 0, axis),
                                                 tfg_shape_product (call->shape, axis, ndim)));
}

static void
lower_squeeze (TfgOnnxCall *call)
{
  TfgShape axes = tfg_onnx_get_list (call, "axes", 1);

  call->outputs[0] = tfg_onnx_apply (call, "squeeze", TFG_VALUES (call->inputs[0]), "axis=%s",
                                     axes.ndim < 0 ? "none" : TFG_SHAPE_TEXT (&axes));
}

static void
lower_unsqueeze (TfgOnnxCall *call)
{
  TfgShape axes = get_required_list (call, "axes", 1);

  call->outputs[0] = tfg_onnx_apply (call, "expand_dims", TFG_VALUES (call->inputs[0]), "axis=%s",
                                     TFG_SHAPE_TEXT (&axes));
}

static void
lower_transpose (TfgOnnxCall *call)
{
  TfgShape axes = tfg_onnx_get_list (call, "perm", TFG_ONNX_ANY);

  call->outputs[0] = axes.ndim < 0 ? TFG_ONNX (call, "transpose", call->inputs[0])
                                   : tfg_onnx_transpose (call, call->inputs[0], axes);
}

static void
lower_concat (TfgOnnxCall *call)
{
  call->outputs[0] =
      tfg_onnx_join (call, (TfgValues){ call->inputs, call->n_inputs },
                     tfg_onnx_get_axis (call, "axis", TFG_INT_NONE, call->shape->ndim));
}

static void
lower_split (TfgOnnxCall *call)
{
  int axis = tfg_onnx_get_axis (call, "axis", 0, call->shape->ndim);
  TfgOnnxInts lengths = tfg_onnx_get_ints (call, "split", 1);
  gint64 n_parts = lengths.items != NULL ? lengths.length
                                         : tfg_onnx_get_int (call, "num_outputs", call->n_outputs);

  if (!tfg_onnx_check_length (call, "split", n_parts, call->n_outputs))
    return;

  gint64 extent = call->shape->dims[axis];
  gint64 share = (extent + n_parts - 1) / MAX (n_parts, 1);
  gint64 begin = 0;

  for (guint i = 0; i < call->n_outputs; i++)
    {
      gint64 length = lengths.items != NULL ? lengths.items[i] : MIN (share, extent - begin);

      if (length < 0 || length > extent - begin ||
          (i + 1 == call->n_outputs && length != extent - begin))
        {
          tfg_onnx_fail (call, TFG_ERROR_SHAPE, _ ("the parts do not add up to axis %d of %s"),
                         axis, TFG_SHAPE_TEXT (call->shape));
          return;
        }
      call->outputs[i] = tfg_onnx_slice (call, call->inputs[0], axis, begin, begin + length);
      begin += length;
    }
}

static void
lower_slice (TfgOnnxCall *call)
{
  TfgShape begin = get_required_list (call, "starts", 1);
  TfgShape end = get_required_list (call, "ends", 2);
  TfgShape axes = tfg_onnx_get_list (call, "axes", 3);
  TfgShape step = tfg_onnx_get_list (call, "steps", 4);

  if (axes.ndim < 0)
    axes = (TfgShape){ begin.ndim, { 0, 1, 2, 3, 4, 5, 6, 7 } };
  if (step.ndim < 0)
    step = (TfgShape){ begin.ndim, { 1, 1, 1, 1, 1, 1, 1, 1 } };
  if (!tfg_onnx_check_length (call, "ends", end.ndim, begin.ndim) ||
      !tfg_onnx_check_length (call, "axes", axes.ndim, begin.ndim) ||
      !tfg_onnx_check_length (call, "steps", step.ndim, begin.ndim) ||
      !tfg_onnx_normalize_axes (call, &axes, call->shape->ndim))
    return;

  /* Going backwards from before the start still takes the first element. */
  for (int i = 0; i < axes.ndim; i++)
    begin.dims[i] = MAX (begin.dims[i], -call->shape->dims[axes.dims[i]]);
  call->outputs[0] =
      tfg_onnx_apply (call, "slice", TFG_VALUES (call->inputs[0]),
                      "begin=%s;end=%s;step=%s;axes=%s", TFG_SHAPE_TEXT (&begin),
                      TFG_SHAPE_TEXT (&end), TFG_SHAPE_TEXT (&step), TFG_SHAPE_TEXT (&axes));
}

static void
lower_expand (TfgOnnxCall *call)
{
  TfgShape shape = get_required_list (call, "shape", 1);

  if (call->error == NULL && tfg_shape_broadcast (call->shape, &shape, &shape, &call->error))
    call->outputs[0] = tfg_onnx_broadcast (call, call->inputs[0], shape);
}

static void
lower_tile (TfgOnnxCall *call)
{
  TfgShape repeats = get_required_list (call, "repeats", 1);

  tfg_onnx_check_length (call, "repeats", repeats.ndim, call->shape->ndim);
  call->outputs[0] = tfg_onnx_apply (call, "tile", TFG_VALUES (call->inputs[0]), "reps=%s",
                                     TFG_SHAPE_TEXT (&repeats));
}

static TfgValue *
wrap_around (TfgOnnxCall *call, TfgValue *x, int axis, gint64 before, gint64 after)
{
  gint64 extent = tfg_onnx_shape_of (call, x)->dims[axis];

  if (before == 0 && after == 0)
    return x;

  TfgValue *positions = tfg_onnx_with (
      call, "subtract", tfg_onnx_count (call, before + extent + after, 0, 1), (double) before);

  return tfg_onnx_take (call, x, tfg_onnx_with (call, "remainder", positions, (double) extent),
                        axis);
}

static void
lower_pad (TfgOnnxCall *call)
{
  const char *const *modes = TFG_NAMES ("constant", "edge", "reflect", "wrap");
  const char *mode = modes[tfg_onnx_get_choice (call, "mode", modes)];
  TfgOnnxInts widths = tfg_onnx_get_ints (call, "pads", 1);
  TfgShape axes = tfg_onnx_get_list (call, "axes", 3);
  TfgShape before = { call->shape->ndim };
  TfgShape after = before;
  TfgValue *x = call->inputs[0];
  TfgValue *filler = tfg_onnx_input (call, 2);

  if (!tfg_onnx_normalize_axes (call, &axes, call->shape->ndim) ||
      !tfg_onnx_check_length (call, "pads", widths.length, 2L * axes.ndim))
    return;

  /* A negative width crops, if need be into what the other end adds. */
  for (int i = 0; i < axes.ndim; i++)
    {
      int axis = (int) axes.dims[i];
      gint64 extent = call->shape->dims[axis];
      gint64 first = CLAMP (widths.items[i], -MAX_WIDTH, MAX_WIDTH);
      gint64 last = CLAMP (widths.items[axes.ndim + i], -MAX_WIDTH, MAX_WIDTH);

      x = tfg_onnx_slice (call, x, axis, MAX (-first, 0), CLAMP (extent + last, 0, extent));
      before.dims[axis] = MAX (first, 0) + MIN (extent + last, 0);
      after.dims[axis] = MAX (last, 0) + MIN (extent + first, 0);
    }

  if (g_str_equal (mode, "wrap"))
    for (int axis = 0; axis < before.ndim; axis++)
      x = wrap_around (call, x, axis, before.dims[axis], after.dims[axis]);
  else if (before.ndim > 0)
    {
      TfgScalar fill = tfg_scalar_from_number (tfg_onnx_get_float (call, "value", 0));

      if (tfg_shape_size (tfg_onnx_shape_of (call, filler)) > 0)
        fill = tfg_onnx_read_scalar (call, filler, fill);
      x = tfg_onnx_apply (call, "pad", TFG_VALUES (x), "before=%s;after=%s;mode=%s;value=%s",
                          TFG_SHAPE_TEXT (&before), TFG_SHAPE_TEXT (&after), mode,
                          TFG_SCALAR_TEXT (fill));
    }
  call->outputs[0] = x;
}

static void
lower_center_crop_pad (TfgOnnxCall *call)
{
  TfgShape extents = get_required_list (call, "shape", 1);
  TfgShape axes = tfg_onnx_get_list (call, "axes", TFG_ONNX_ANY);
  TfgValue *x = call->inputs[0];

  if (!tfg_onnx_normalize_axes (call, &axes, call->shape->ndim) ||
      !tfg_onnx_check_length (call, "shape", extents.ndim, axes.ndim))
    return;

  for (int i = 0; i < axes.ndim; i++)
    {
      int axis = (int) axes.dims[i];
      gint64 extent = MAX (extents.dims[i], 0);
      gint64 spare = call->shape->dims[axis] - extent;

      x = spare >= 0 ? tfg_onnx_slice (call, x, axis, spare / 2, spare / 2 + extent)
                     : tfg_onnx_pad (call, x, axis, -spare / 2, -spare + spare / 2, 0);
    }
  call->outputs[0] = x;
}

static TfgValue *
shuffle (TfgOnnxCall *call, TfgShape split, TfgShape order, TfgShape merged)
{
  TfgValue *parts = tfg_onnx_reshape (call, call->inputs[0], split);

  return tfg_onnx_reshape (call, tfg_onnx_transpose (call, parts, order), merged);
}

static void
lower_depth_to_space (TfgOnnxCall *call)
{
  gint64 block = tfg_onnx_get_count (call, "blocksize", TFG_INT_NONE);
  gboolean channels_first = tfg_onnx_get_choice (call, "mode", TFG_NAMES ("DCR", "CRD"));

  if (!tfg_onnx_check_rank (call, call->inputs[0], 4, 4))
    return;

  const gint64 *x = call->shape->dims;
  gint64 depth = x[1] / (block * block);
  TfgShape merged = TFG_INTS (x[0], depth, tfg_onnx_times (call, x[2], block),
                              tfg_onnx_times (call, x[3], block));

  call->outputs[0] = channels_first
                         ? shuffle (call, TFG_INTS (x[0], depth, block, block, x[2], x[3]),
                                    TFG_INTS (0, 1, 4, 2, 5, 3), merged)
                         : shuffle (call, TFG_INTS (x[0], block, block, depth, x[2], x[3]),
                                    TFG_INTS (0, 3, 4, 1, 5, 2), merged);
}

static void
lower_space_to_depth (TfgOnnxCall *call)
{
  gint64 block = tfg_onnx_get_count (call, "blocksize", TFG_INT_NONE);
  gboolean channels_first = tfg_onnx_get_choice (call, "mode", TFG_NAMES ("DCR", "CRD"));

  if (!tfg_onnx_check_rank (call, call->inputs[0], 4, 4))
    return;

  const gint64 *x = call->shape->dims;

  call->outputs[0] = shuffle (
      call, TFG_INTS (x[0], x[1], x[2] / block, block, x[3] / block, block),
      channels_first ? TFG_INTS (0, 1, 3, 5, 2, 4) : TFG_INTS (0, 3, 5, 1, 2, 4),
      TFG_INTS (x[0], tfg_onnx_times (call, x[1], block * block), x[2] / block, x[3] / block));
}

const TfgOnnxOp tfg_onnx_shape_ops[] = {
  { "CenterCropPad", lower_center_crop_pad, 2, 2, "axes" },
  { "Concat", lower_concat, 1, TFG_ONNX_ANY, "axis" },
  { "DepthToSpace", lower_depth_to_space, 1, 1, "blocksize mode" },
  { "Expand", lower_expand, 2, 2 },
  { "Flatten", lower_flatten, 1, 1, "axis" },
  { "Identity", lower_identity, 1, 1 },
  { "Pad", lower_pad, 1, 4, "mode pads value", .settings = TFG_BIT (2) },
  { "Reshape", lower_reshape, 2, 2, "allowzero" },
  { "Shape", lower_shape, 1, 1, "start end" },
  { "Size", lower_size, 1, 1 },
  { "Slice", lower_slice, 1, 5, "starts ends axes" },
  { "SpaceToDepth", lower_space_to_depth, 1, 1, "blocksize mode" },
  { "Split", lower_split, 1, 2, "axis split num_outputs", .max_outputs = TFG_ONNX_ANY },
  { "Squeeze", lower_squeeze, 1, 2, "axes" },
  { "Tile", lower_tile, 2, 2 },
  { "Transpose", lower_transpose, 1, 1, "perm" },
  { "Unsqueeze", lower_unsqueeze, 1, 2, "axes" },
  { NULL },
};
