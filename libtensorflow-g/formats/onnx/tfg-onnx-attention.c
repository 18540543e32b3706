#include "config.h"

#include <math.h>

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

/* The inputs of Attention. Queries, keys and values are handled as (samples, heads, length, size).
 */
enum
{
  QUERIES,
  KEYS,
  VALUES,
  MASK,
  PAST_KEYS,
  PAST_VALUES,
  KEY_COUNTS,
};

static TfgValue *
split_heads (TfgOnnxCall *call, TfgValue *x, const char *attribute)
{
  const TfgShape *shape = tfg_onnx_shape_of (call, x);

  if (!tfg_onnx_check_rank (call, x, 3, 4) || shape->ndim == 4)
    return x;

  gint64 n_heads = tfg_onnx_get_count (call, attribute, TFG_INT_NONE);

  x = tfg_onnx_reshape (
      call, x, TFG_INTS (shape->dims[0], shape->dims[1], n_heads, shape->dims[2] / n_heads));
  return tfg_onnx_transpose (call, x, TFG_INTS (0, 2, 1, 3));
}

/* Into the layout of input 0. */
static TfgValue *
merge_heads (TfgOnnxCall *call, TfgValue *x)
{
  const gint64 *extents = tfg_onnx_shape_of (call, x)->dims;

  if (call->shape->ndim == 4)
    return x;
  return tfg_onnx_reshape (call, tfg_onnx_transpose (call, x, TFG_INTS (0, 2, 1, 3)),
                           TFG_INTS (extents[0], extents[2], extents[1] * extents[3]));
}

/* Gives the present state, and returns it with a head for each of the queries'. */
static TfgValue *
remember (TfgOnnxCall *call, guint input, guint past, gint64 n_heads)
{
  TfgValue *x = split_heads (call, call->inputs[input], "kv_num_heads");

  if (tfg_onnx_input (call, past) != NULL)
    x = tfg_onnx_join (call, TFG_VALUES (call->inputs[past], x), 2);
  call->outputs[input] = x;

  gint64 repeats = n_heads / MAX (tfg_onnx_shape_of (call, x)->dims[1], 1);

  return repeats > 1 ? tfg_onnx_apply (call, "repeat", TFG_VALUES (x), "axis=1;repeats=%lld",
                                       (long long) repeats)
                     : x;
}

static TfgValue *
both (TfgOnnxCall *call, TfgValue *a, TfgValue *b)
{
  return a != NULL ? TFG_ONNX (call, "logical_and", a, b) : b;
}

/* Which keys each query sees by their positions; NULL if it sees all. */
static TfgValue *
find_visible (TfgOnnxCall *call, gint64 n_queries, gint64 n_keys)
{
  gint64 left = tfg_onnx_get_int (call, "left_window_size", -1);
  gint64 right = tfg_onnx_get_int (call, "is_causal", 0)
                     ? 0
                     : tfg_onnx_get_int (call, "right_window_size", -1);
  TfgValue *counts = tfg_onnx_align (call, tfg_onnx_input (call, KEY_COUNTS), 0, 4);
  TfgValue *past = tfg_onnx_input (call, PAST_KEYS);
  TfgValue *keys = tfg_onnx_count (call, n_keys, 3, 4);
  TfgValue *queries = tfg_onnx_count (call, n_queries, 2, 4);
  TfgValue *visible = counts != NULL ? TFG_ONNX (call, "less", keys, counts) : NULL;

  if (past != NULL)
    queries =
        tfg_onnx_with (call, "add", queries, (double) tfg_onnx_shape_of (call, past)->dims[2]);
  else if (counts != NULL)
    queries = TFG_ONNX (call, "add", queries,
                        tfg_onnx_with (call, "subtract", counts, (double) n_queries));

  TfgValue *ahead = TFG_ONNX (call, "subtract", keys, queries);

  if (left >= 0)
    visible = both (call, visible, tfg_onnx_with (call, "greater_equal", ahead, -(double) left));
  if (right >= 0)
    visible = both (call, visible, tfg_onnx_with (call, "less_equal", ahead, (double) right));
  return visible;
}

/* What is added to the scores, or NULL. */
static TfgValue *
make_bias (TfgOnnxCall *call, gint64 n_queries, gint64 n_keys)
{
  TfgValue *zero = tfg_onnx_fill (call, (TfgShape){ 0 }, 0, call->dtype);
  TfgValue *visible = find_visible (call, n_queries, n_keys);
  TfgValue *bias = tfg_onnx_input (call, MASK);

  if (bias != NULL && tfg_onnx_check_rank (call, bias, 1, 4))
    {
      const TfgShape *shape = tfg_onnx_shape_of (call, bias);

      bias = tfg_onnx_dtype_of (call, bias) == TFG_DTYPE_BOOL
                 ? tfg_onnx_keep (call, bias, zero, -INFINITY)
                 : tfg_onnx_cast (call, bias, call->dtype);
      bias = tfg_onnx_pad (call, bias, shape->ndim - 1, 0, n_keys - shape->dims[shape->ndim - 1],
                           -INFINITY);
    }
  return visible != NULL ? tfg_onnx_keep (call, visible, bias != NULL ? bias : zero, -INFINITY)
                         : bias;
}

static void
lower_attention (TfgOnnxCall *call)
{
  TfgValue *queries = split_heads (call, call->inputs[QUERIES], "q_num_heads");
  const gint64 *extents = tfg_onnx_shape_of (call, queries)->dims;
  TfgValue *keys = remember (call, KEYS, PAST_KEYS, extents[1]);
  TfgValue *values = remember (call, VALUES, PAST_VALUES, extents[1]);
  TfgValue *bias = make_bias (call, extents[2], tfg_onnx_shape_of (call, keys)->dims[2]);
  double cap = tfg_onnx_get_float (call, "softcap", 0);
  TfgValue *stages[4];

  stages[0] = stages[1] =
      tfg_onnx_with (call, "multiply",
                     tfg_onnx_apply (call, "matmul", TFG_VALUES (queries, keys), "transpose_b=1"),
                     tfg_onnx_get_float (call, "scale", 1 / sqrt ((double) extents[3])));
  if (cap > 0)
    stages[1] = tfg_onnx_with (
        call, "multiply", TFG_ONNX (call, "tanh", tfg_onnx_with (call, "divide", stages[0], cap)),
        cap);
  stages[2] = bias != NULL ? TFG_ONNX (call, "add", stages[1], bias) : stages[1];
  stages[3] = tfg_onnx_apply (call, "softmax", TFG_VALUES (stages[2]), "axis=3");

  TfgValue *y = TFG_ONNX (call, "matmul", stages[3], values);

  /* A query that sees no key gives zeros. */
  if (bias != NULL)
    {
      TfgValue *sees = tfg_onnx_reduce (
          call, "any", tfg_onnx_with (call, "not_equal", bias, -INFINITY), TFG_INTS (-1), TRUE);

      y = tfg_onnx_keep (call, sees, y, 0);
      stages[3] = tfg_onnx_keep (call, sees, stages[3], 0);
    }
  call->outputs[0] = merge_heads (call, y);
  call->outputs[3] =
      stages[tfg_onnx_get_choice (call, "qk_matmul_output_mode", TFG_NAMES ("0", "1", "2", "3"))];
}

/* As (samples, 1, length, pairs). */
static TfgValue *
look_up_angles (TfgOnnxCall *call, TfgValue *cache, gint64 n_pairs)
{
  if (call->n_inputs > 3)
    cache = tfg_onnx_take (call, cache, call->inputs[3], 0);
  tfg_onnx_check_rank (call, cache, 3, 3);
  return tfg_onnx_apply (call, "expand_dims",
                         TFG_VALUES (tfg_onnx_slice (call, cache, 2, 0, n_pairs)), "axis=1");
}

static void
lower_rotary_embedding (TfgOnnxCall *call)
{
  TfgValue *x = split_heads (call, call->inputs[0], "num_heads");
  TfgShape shape = *tfg_onnx_shape_of (call, x);
  gint64 size = shape.dims[3];
  gint64 width = tfg_onnx_get_int (call, "rotary_embedding_dim", 0);
  gint64 n_pairs = (width > 0 ? width : size) / 2;
  /* The axis that tells the two of a pair apart. */
  int axis = tfg_onnx_get_int (call, "interleaved", 0) ? 4 : 3;
  TfgShape paired = TFG_INTS (shape.dims[0], shape.dims[1], shape.dims[2], n_pairs, n_pairs);

  paired.dims[axis] = 2;
  shape.dims[3] = 2 * n_pairs;

  TfgValue *pairs = tfg_onnx_reshape (call, tfg_onnx_slice (call, x, 3, 0, 2 * n_pairs), paired);
  TfgValue *a = tfg_onnx_pick (call, pairs, axis, 0);
  TfgValue *b = tfg_onnx_pick (call, pairs, axis, 1);
  TfgValue *cosines = look_up_angles (call, call->inputs[1], n_pairs);
  TfgValue *sines = look_up_angles (call, call->inputs[2], n_pairs);
  TfgValue *first = TFG_ONNX (call, "subtract", TFG_ONNX (call, "multiply", a, cosines),
                              TFG_ONNX (call, "multiply", b, sines));
  TfgValue *second = TFG_ONNX (call, "add", TFG_ONNX (call, "multiply", a, sines),
                               TFG_ONNX (call, "multiply", b, cosines));
  TfgValue *y = tfg_onnx_reshape (
      call, tfg_onnx_apply (call, "stack", TFG_VALUES (first, second), "axis=%d", axis), shape);

  if (2 * n_pairs < size)
    y = tfg_onnx_join (call, TFG_VALUES (y, tfg_onnx_slice (call, x, 3, 2 * n_pairs, size)), 3);
  call->outputs[0] = merge_heads (call, y);
}

const TfgOnnxOp tfg_onnx_attention_ops[] = {
  { "Attention", lower_attention, 3, 7,
    "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size "
    "scale softcap softmax_precision",
    .max_outputs = 4, .widens = TRUE },
  { "RotaryEmbedding", lower_rotary_embedding, 3, 4, "interleaved num_heads rotary_embedding_dim",
    .widens = TRUE },
  { NULL },
};
