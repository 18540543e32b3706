#include "config.h"

#include "tfg-mxnet-private.h"

#define MAX_PARTS 65536

/* The codes in Reshape's shape. */
enum
{
  CODE_COPY = 0,
  CODE_INFER = -1,
  CODE_COPY_REST = -2,
  CODE_MERGE = -3,
  CODE_SPLIT = -4,
};

typedef struct
{
  TfgShape shape;
  gboolean reverse;
  TfgShape target_shape;
  gboolean keep_highest;
} Reshape;

/* For the operators that have only lists and single axes. */
typedef struct
{
  TfgShape axes;
  TfgShape reps;
  TfgShape shape;
  gint64 axis;
  gint64 repeats;
  gint64 dim1;
  gint64 dim2;
} Layout;

typedef struct
{
  TfgShape axis;
  TfgShape size;
} Axes;

typedef struct
{
  gint64 num_args;
  union
  {
    gint64 axis;
    gint64 dim;
  };
} Join;

typedef struct
{
  gint64 num_outputs;
  gint64 axis;
  gboolean squeeze_axis;
} Split;

typedef struct
{
  int mode;
  TfgShape pad_width;
  TfgScalar constant_value;
} Pad;

static const char *const pad_modes[] = { "constant", "edge", "reflect", NULL };

static TfgShape
reverse_if (gboolean reverse, const TfgShape *list)
{
  TfgShape result = *list;

  for (int i = 0; reverse && i < list->ndim; i++)
    result.dims[i] = list->dims[list->ndim - 1 - i];
  return result;
}

static gboolean
split_extent (TfgMxnetCall *call, gint64 extent, gint64 first, gint64 second, TfgShape *result)
{
  gint64 product;

  if (first == CODE_INFER && second > 0)
    first = extent / second;
  else if (second == CODE_INFER && first > 0)
    second = extent / first;

  return first >= 0 && second >= 0 && !__builtin_mul_overflow (first, second, &product) &&
         product == extent && tfg_mxnet_append_extent (call, result, first) &&
         tfg_mxnet_append_extent (call, result, second);
}

/* Leaves a -1 for our reshape to work out. */
static gboolean
expand_codes (TfgMxnetCall *call, const TfgShape *input, const TfgShape *codes, TfgShape *result)
{
  int cursor = 0;

  for (int i = 0; i < codes->ndim; i++, cursor++)
    {
      gint64 code = codes->dims[i];
      int n_left = input->ndim - cursor;

      if (code > 0 || code == CODE_INFER)
        tfg_mxnet_append_extent (call, result, code);
      else if (code == CODE_COPY && n_left >= 1)
        tfg_mxnet_append_extent (call, result, input->dims[cursor]);
      else if (code == CODE_COPY_REST)
        for (; cursor < input->ndim; cursor++)
          tfg_mxnet_append_extent (call, result, input->dims[cursor]);
      else if (code == CODE_MERGE && n_left >= 2)
        {
          tfg_mxnet_append_extent (call, result, tfg_shape_product (input, cursor, cursor + 2));
          cursor++;
        }
      else if (code == CODE_SPLIT && n_left >= 1 && i + 2 < codes->ndim &&
               split_extent (call, input->dims[cursor], codes->dims[i + 1], codes->dims[i + 2],
                             result))
        i += 2;
      else
        return FALSE;
    }
  return codes->ndim > 0;
}

/* In the old spelling, 0 is the extent to work out. */
static TfgShape
codes_of_target_shape (const Reshape *attributes)
{
  TfgShape codes = attributes->target_shape;

  for (int i = 0; i < codes.ndim; i++)
    if (i == 0 && attributes->keep_highest)
      codes.dims[i] = CODE_COPY;
    else if (codes.dims[i] == 0)
      codes.dims[i] = CODE_INFER;
  return codes;
}

static void
reshape_by_codes (TfgMxnetCall *call, TfgStepRole role)
{
  const Reshape *attributes = call->attributes;
  TfgShape given =
      attributes->shape.ndim > 0 ? attributes->shape : codes_of_target_shape (attributes);
  TfgShape codes = reverse_if (attributes->reverse, &given);
  TfgShape input = reverse_if (attributes->reverse, call->shape);
  TfgShape result = { 0 };

  if (!expand_codes (call, &input, &codes, &result))
    tfg_mxnet_fail (call, TFG_ERROR_SHAPE, _ ("the codes %s do not fit the shape %s"),
                    TFG_SHAPE_TEXT (&given), TFG_SHAPE_TEXT (call->shape));

  result = reverse_if (attributes->reverse, &result);
  tfg_mxnet_apply_step (call, (TfgStep){ .role = role }, "reshape", TFG_INPUTS (call), "shape=%s",
                        TFG_SHAPE_TEXT (&result));
}

static void
translate_reshape (TfgMxnetCall *call)
{
  reshape_by_codes (call, TFG_STEP_RESULT);
}

static void
translate_reshape_view (TfgMxnetCall *call)
{
  reshape_by_codes (call, TFG_STEP_VIEW_RESULT);
}

static void
translate_reshape_like (TfgMxnetCall *call)
{
  tfg_mxnet_give_reshaped (call, call->inputs[0], tfg_mxnet_get_shape (call, call->inputs[1]));
}

static void
translate_flatten (TfgMxnetCall *call)
{
  const TfgShape *shape = call->shape;
  TfgShape matrix = { 2,
                      { tfg_shape_product (shape, 0, MIN (shape->ndim, 1)),
                        tfg_shape_product (shape, 1, shape->ndim) } };

  tfg_mxnet_give_reshaped (call, call->inputs[0], &matrix);
}

static void
translate_expand_dims (TfgMxnetCall *call)
{
  const Layout *attributes = call->attributes;

  tfg_mxnet_give (call, "expand_dims", TFG_INPUTS (call), "axis=%s",
                  TFG_INT_TEXT (attributes->axis));
}

static void
translate_along_axes (TfgMxnetCall *call)
{
  const Axes *attributes = call->attributes;

  tfg_mxnet_give_value (call,
                        tfg_mxnet_apply (call, call->op->counterpart, TFG_INPUTS (call), "axis=%s",
                                         TFG_LIST_TEXT (&attributes->axis, "none")));
}

static void
translate_transpose (TfgMxnetCall *call)
{
  const Layout *attributes = call->attributes;

  tfg_mxnet_give (call, "transpose", TFG_INPUTS (call), "axes=%s",
                  TFG_LIST_TEXT (&attributes->axes, "none"));
}

static void
translate_swap_axes (TfgMxnetCall *call)
{
  const Layout *attributes = call->attributes;

  tfg_mxnet_give_value (
      call, tfg_mxnet_swap_axes (call, call->inputs[0], attributes->dim1, attributes->dim2));
}

static void
translate_tile (TfgMxnetCall *call)
{
  const Layout *attributes = call->attributes;

  tfg_mxnet_give (call, "tile", TFG_INPUTS (call), "reps=%s",
                  TFG_LIST_TEXT (&attributes->reps, "1"));
}

static void
translate_repeat (TfgMxnetCall *call)
{
  const Layout *attributes = call->attributes;

  tfg_mxnet_give (call, "repeat", TFG_INPUTS (call), "repeats=%s;axis=%s",
                  TFG_INT_TEXT (attributes->repeats), TFG_INT_TEXT (attributes->axis));
}

static void
give_broadcast (TfgMxnetCall *call, const TfgShape *shape)
{
  tfg_mxnet_give (call, "broadcast_to", TFG_VALUES (call->inputs[0]), "shape=%s",
                  TFG_SHAPE_TEXT (shape));
}

static void
translate_broadcast_to (TfgMxnetCall *call)
{
  TfgShape shape = ((const Layout *) call->attributes)->shape;

  for (int i = 1; i <= MIN (shape.ndim, call->shape->ndim); i++)
    if (shape.dims[shape.ndim - i] == 0)
      shape.dims[shape.ndim - i] = call->shape->dims[call->shape->ndim - i];
  give_broadcast (call, &shape);
}

static void
translate_broadcast_like (TfgMxnetCall *call)
{
  give_broadcast (call, tfg_mxnet_get_shape (call, call->inputs[1]));
}

static void
translate_broadcast_axis (TfgMxnetCall *call)
{
  const Axes *attributes = call->attributes;
  TfgShape shape = *call->shape;

  if (attributes->axis.ndim != attributes->size.ndim)
    tfg_mxnet_fail (call, TFG_ERROR_INVALID_ARGUMENT,
                    _ ("the axes %s and the sizes %s differ in number"),
                    TFG_SHAPE_TEXT (&attributes->axis), TFG_SHAPE_TEXT (&attributes->size));

  for (int i = 0; i < attributes->axis.ndim; i++)
    {
      gint64 axis = attributes->axis.dims[i];

      if (tfg_mxnet_normalize_axis (call, &axis, shape.ndim))
        shape.dims[axis] = attributes->size.dims[i];
    }
  give_broadcast (call, &shape);
}

static void
translate_join (TfgMxnetCall *call)
{
  const Join *attributes = call->attributes;

  if (attributes->num_args != TFG_INT_NONE)
    tfg_mxnet_check_n_inputs (call, (guint) attributes->num_args);
  tfg_mxnet_give (call, call->op->counterpart, TFG_INPUTS (call), "axis=%s",
                  TFG_INT_TEXT (attributes->axis));
}

static void
translate_split (TfgMxnetCall *call)
{
  const Split *attributes = call->attributes;
  guint n_parts = (guint) attributes->num_outputs;
  g_autofree TfgValue **parts = g_new0 (TfgValue *, n_parts);
  TfgStep step = { .outputs = parts,
                   .n_outputs = n_parts,
                   .role = attributes->squeeze_axis ? TFG_STEP_INTERMEDIATE : TFG_STEP_RESULT };

  tfg_mxnet_apply_step (call, step, "split", TFG_INPUTS (call), "sections=%u;axis=%s", n_parts,
                        TFG_INT_TEXT (attributes->axis));
  for (guint i = 0; attributes->squeeze_axis && i < n_parts; i++)
    tfg_mxnet_give_value (call, tfg_mxnet_apply (call, "squeeze", TFG_VALUES (parts[i]), "axis=%s",
                                                 TFG_INT_TEXT (attributes->axis)));
}

static void
translate_pad (TfgMxnetCall *call)
{
  const Pad *attributes = call->attributes;
  TfgShape widths[2] = { { call->shape->ndim }, { call->shape->ndim } };

  if (attributes->pad_width.ndim != 2 * call->shape->ndim)
    tfg_mxnet_fail (call, TFG_ERROR_INVALID_ARGUMENT,
                    _ ("“pad_width” needs two numbers for each of %d axes, not %s"),
                    call->shape->ndim, TFG_SHAPE_TEXT (&attributes->pad_width));

  for (int i = 0; i < attributes->pad_width.ndim; i++)
    widths[i % 2].dims[i / 2] = attributes->pad_width.dims[i];
  tfg_mxnet_give (call, "pad", TFG_INPUTS (call), "before=%s;after=%s;mode=%s;value=%s",
                  TFG_SHAPE_TEXT (&widths[0]), TFG_SHAPE_TEXT (&widths[1]),
                  pad_modes[attributes->mode],
                  TFG_SCALAR_TEXT (tfg_mxnet_cast_number (call, attributes->constant_value)));
}

static const TfgParam reshape_attributes[] = {
  TFG_ATTRIBUTE (Reshape, shape, INTS, "()"),
  TFG_ATTRIBUTE (Reshape, reverse, BOOL, "false"),
  TFG_ATTRIBUTE (Reshape, target_shape, INTS, "()"),
  TFG_ATTRIBUTE (Reshape, keep_highest, BOOL, "false"),
  { NULL },
};

static const TfgParam split_attributes[] = {
  TFG_ATTRIBUTE (Split, num_outputs, INT, NULL, .minimum = 1, .maximum = MAX_PARTS),
  TFG_ATTRIBUTE (Split, axis, INT, "1"),
  TFG_ATTRIBUTE (Split, squeeze_axis, BOOL, "false"),
  { NULL },
};

static const TfgParam pad_attributes[] = {
  TFG_ATTRIBUTE (Pad, mode, CHOICE, NULL, .choices = pad_modes),
  TFG_ATTRIBUTE (Pad, pad_width, INTS, NULL),
  TFG_ATTRIBUTE (Pad, constant_value, SCALAR, "0"),
  { NULL },
};

#define NUM_ARGS TFG_ATTRIBUTE (Join, num_args, INT, "none", .maximum = G_MAXINT)

const TfgMxnetOp tfg_mxnet_shape_ops[] = {
  { "Reshape reshape", "data", translate_reshape, reshape_attributes },
  /* No operator in MXNet, but its arrays' method, which shares the memory. */
  { "NDArray.reshape", "data", translate_reshape_view, reshape_attributes },
  { "reshape_like", "lhs rhs", translate_reshape_like, .free_inputs = TFG_BIT (1) },
  { "Flatten flatten", "data", translate_flatten },
  { "expand_dims", "data", translate_expand_dims,
    TFG_PARAMS (TFG_ATTRIBUTE (Layout, axis, INT, NULL)) },
  { "squeeze", "data", translate_along_axes, TFG_PARAMS (TFG_ATTRIBUTE (Axes, axis, INTS, "none")),
    "squeeze" },
  { "reverse flip", "data", translate_along_axes,
    TFG_PARAMS (TFG_ATTRIBUTE (Axes, axis, INTS, NULL)), "flip" },
  { "transpose", "data", translate_transpose,
    TFG_PARAMS (TFG_ATTRIBUTE (Layout, axes, INTS, "none")) },
  { "SwapAxis swapaxes", "data", translate_swap_axes,
    TFG_PARAMS (TFG_ATTRIBUTE (Layout, dim1, INT, "0"), TFG_ATTRIBUTE (Layout, dim2, INT, "0")) },
  { "tile", "data", translate_tile, TFG_PARAMS (TFG_ATTRIBUTE (Layout, reps, INTS, NULL)) },
  { "repeat", "data", translate_repeat,
    TFG_PARAMS (TFG_ATTRIBUTE (Layout, repeats, INT, NULL),
                TFG_ATTRIBUTE (Layout, axis, INT, "none")) },
  { "broadcast_to", "data", translate_broadcast_to,
    TFG_PARAMS (TFG_ATTRIBUTE (Layout, shape, INTS, NULL)) },
  { "broadcast_like", "lhs rhs", translate_broadcast_like, .free_inputs = TFG_BIT (1) },
  { "broadcast_axis broadcast_axes", "data", translate_broadcast_axis,
    TFG_PARAMS (TFG_ATTRIBUTE (Axes, axis, INTS, "()"), TFG_ATTRIBUTE (Axes, size, INTS, "()")) },
  { "Concat concat", "*data", translate_join,
    TFG_PARAMS (NUM_ARGS, TFG_ATTRIBUTE (Join, dim, INT, "1")), "concatenate" },
  { "stack", "*data", translate_join, TFG_PARAMS (TFG_ATTRIBUTE (Join, axis, INT, "0"), NUM_ARGS),
    "stack" },
  { "SliceChannel split", "data", translate_split, split_attributes },
  { "Pad pad", "data", translate_pad, pad_attributes },
  { NULL },
};
