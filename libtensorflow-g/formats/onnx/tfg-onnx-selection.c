#include "config.h"

#include <math.h>

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

/* Operators whose outputs' shapes depend on their inputs' elements, which they therefore read while
 * the graph is planned. */

/* A row for each axis. */
static TfgValue *
find_nonzero (TfgOnnxCall *call, TfgValue *value)
{
  TfgValue *mask = tfg_onnx_cast (call, value, TFG_DTYPE_BOOL);
  gint64 count = tfg_onnx_read_int (call, TFG_ONNX (call, "sum", mask), 0);

  if (tfg_onnx_shape_of (call, mask)->ndim == 0)
    return tfg_onnx_fill (call, TFG_INTS (0, count), 0, TFG_DTYPE_INT64);
  return tfg_onnx_apply (call, "mask_indices", TFG_VALUES (mask), "count=%lld", (long long) count);
}

static void
lower_non_zero (TfgOnnxCall *call)
{
  call->outputs[0] = find_nonzero (call, call->inputs[0]);
}

/* Input 0, flattened unless the attribute "axis" is given. */
static TfgValue *
get_lines (TfgOnnxCall *call, int *axis)
{
  gboolean has_axis = tfg_onnx_get_text (call, "axis", NULL) != NULL;

  *axis = has_axis ? tfg_onnx_get_axis (call, "axis", 0, call->shape->ndim) : 0;
  return has_axis ? call->inputs[0] : tfg_onnx_align (call, call->inputs[0], 0, 1);
}

static void
lower_compress (TfgOnnxCall *call)
{
  int axis;
  TfgValue *x = get_lines (call, &axis);
  TfgValue *chosen = find_nonzero (call, tfg_onnx_align (call, call->inputs[1], 0, 1));

  call->outputs[0] = tfg_onnx_take (call, x, tfg_onnx_align (call, chosen, 0, 1), axis);
}

/* Of floats, or else of integers. */
typedef struct
{
  const double *floats;
  const gint64 *ints;
  gboolean is_unsigned;
  gint64 width;
} Rows;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int
compare_rows (gconstpointer first, gconstpointer second, gpointer data)
{
  const Rows *rows = data;
  gint64 a = *(const gint64 *) first * rows->width;
  gint64 b = *(const gint64 *) second * rows->width;
  int order = 0;

  for (gint64 end = a + rows->width; order == 0 && a < end; a++, b++)
    if (rows->floats == NULL)
      order = rows->is_unsigned ? COMPARE ((guint64) rows->ints[a], (guint64) rows->ints[b])
                                : COMPARE (rows->ints[a], rows->ints[b]);
    else if ((order = COMPARE (isnan (rows->floats[a]) != 0, isnan (rows->floats[b]) != 0)) == 0)
      order = COMPARE (rows->floats[a], rows->floats[b]);
  return order;
}

/* Stable. */
static void
sort_rows (gint64 *indices, gint64 count, Rows *rows)
{
  g_qsort_with_data (indices, (int) count, sizeof *indices, compare_rows, rows);
}

static void
lower_unique (TfgOnnxCall *call)
{
  int axis;
  TfgValue *x = get_lines (call, &axis);
  TfgValue *lines = tfg_onnx_move_axis (call, x, axis, 0);
  const TfgShape *shape = tfg_onnx_shape_of (call, lines);
  gint64 count = shape->dims[0];
  Rows rows = {
    .is_unsigned = tfg_dtype_kind (call->dtype) == TFG_KIND_UNSIGNED,
    .width = tfg_shape_product (shape, 1, shape->ndim),
  };

  if (tfg_dtype_is_float (call->dtype))
    rows.floats = tfg_onnx_read_floats (call, lines).items;
  else
    rows.ints = tfg_onnx_read_ints (call, lines).items;

  gint64 *order = tfg_onnx_allocate (call, count);
  gint64 *firsts = tfg_onnx_allocate (call, count);
  gint64 *inverse = tfg_onnx_allocate (call, count);
  gint64 *counts = tfg_onnx_allocate (call, count);
  gint64 n_unique = 0;

  if (call->error != NULL)
    return;
  for (gint64 i = 0; i < count; i++)
    order[i] = i;
  sort_rows (order, count, &rows);

  /* Until the order of the outputs is known, @inverse has each line's first equal. */
  for (gint64 i = 0; i < count; i++)
    {
      if (i == 0 || compare_rows (&order[i - 1], &order[i], &rows) != 0)
        firsts[n_unique++] = order[i];
      inverse[order[i]] = firsts[n_unique - 1];
    }
  if (!tfg_onnx_get_int (call, "sorted", 1))
    for (gint64 i = 0, n_found = 0; i < count; i++)
      if (inverse[i] == i)
        firsts[n_found++] = i;

  for (gint64 i = 0; i < n_unique; i++)
    order[firsts[i]] = i;
  for (gint64 i = 0; i < count; i++)
    counts[inverse[i] = order[inverse[i]]]++;

  call->outputs[1] = tfg_onnx_int_table (call, firsts, TFG_INTS (n_unique));
  call->outputs[2] = tfg_onnx_int_table (call, inverse, TFG_INTS (count));
  call->outputs[3] = tfg_onnx_int_table (call, counts, TFG_INTS (n_unique));
  call->outputs[0] = tfg_onnx_take (call, x, call->outputs[1], axis);
}

typedef struct
{
  gboolean centered;
  gint64 limit;
  float max_overlap;
  double min_score;
} Suppression;

/* In float32, as the model's author saw it: a ratio may equal the threshold. */
static float
measure_overlap (const double *a, const double *b, gboolean centered)
{
  float areas[2] = { 1, 1 };
  float shared = 1;

  for (int axis = 0; axis < 2; axis++)
    {
      float low = -INFINITY, high = INFINITY;

      for (int i = 0; i < 2; i++)
        {
          const double *box = i == 0 ? a : b;
          float first = (float) (centered ? box[axis] - box[axis + 2] / 2 : box[axis]);
          float second = (float) (centered ? box[axis] + box[axis + 2] / 2 : box[axis + 2]);

          areas[i] *= fabsf (second - first);
          low = MAX (low, MIN (first, second));
          high = MIN (high, MAX (first, second));
        }
      shared *= MAX (high - low, 0);
    }
  return shared > 0 ? shared / (areas[0] + areas[1] - shared) : 0;
}

/* Leaves the boxes that stay at the start of @order, and counts them. @costs are negated scores. */
static gint64
suppress (const Suppression *rule,
          const double *boxes,
          const double *costs,
          gint64 n_boxes,
          gint64 *order)
{
  gint64 n_candidates = 0;
  gint64 n_kept = 0;

  for (gint64 i = 0; i < n_boxes; i++)
    if (-costs[i] > rule->min_score)
      order[n_candidates++] = i;
  sort_rows (order, n_candidates, &(Rows){ .floats = costs, .width = 1 });

  for (gint64 i = 0; i < n_candidates && n_kept < rule->limit; i++)
    {
      gboolean stays = TRUE;

      for (gint64 j = 0; stays && j < n_kept; j++)
        stays = measure_overlap (boxes + 4 * order[i], boxes + 4 * order[j], rule->centered) <=
                rule->max_overlap;
      if (stays)
        order[n_kept++] = order[i];
    }
  return n_kept;
}

static double
read_threshold (TfgOnnxCall *call, guint position, double fallback)
{
  return tfg_scalar_to_double (
      tfg_onnx_read_scalar (call, tfg_onnx_input (call, position), TFG_SCALAR_FLOAT (fallback)));
}

static void
lower_non_max_suppression (TfgOnnxCall *call)
{
  const gint64 *extents = tfg_onnx_shape_of (call, call->inputs[1])->dims;
  Suppression rule = {
    .centered = tfg_onnx_get_int (call, "center_point_box", 0) != 0,
    .limit = tfg_onnx_read_int (call, tfg_onnx_input (call, 2), 0),
    .max_overlap = (float) read_threshold (call, 3, 0),
    .min_score = read_threshold (call, 4, -INFINITY),
  };

  if (!tfg_onnx_check_rank (call, call->inputs[1], 3, 3))
    return;

  TfgOnnxFloats boxes = tfg_onnx_read_floats (
      call, tfg_onnx_reshape (call, call->inputs[0], TFG_INTS (extents[0], extents[2], 4)));
  TfgOnnxFloats costs = tfg_onnx_read_floats (call, TFG_ONNX (call, "negative", call->inputs[1]));
  gint64 n_lists = costs.length > 0 ? extents[0] * extents[1] : 0;
  gint64 *order = tfg_onnx_allocate (call, extents[2]);
  gint64 *chosen = tfg_onnx_allocate (call, 3 * n_lists * CLAMP (rule.limit, 0, extents[2]));
  gint64 count = 0;

  for (gint64 list = 0; list < n_lists && call->error == NULL; list++)
    {
      gint64 sample = list / extents[1];
      gint64 n_kept = suppress (&rule, boxes.items + sample * extents[2] * 4,
                                costs.items + list * extents[2], extents[2], order);

      for (gint64 i = 0; i < n_kept; i++, count++)
        memcpy (chosen + 3 * count, (gint64[]){ sample, list % extents[1], order[i] },
                3 * sizeof *chosen);
    }
  call->outputs[0] = tfg_onnx_int_table (call, chosen, TFG_INTS (count, 3));
}

const TfgOnnxOp tfg_onnx_selection_ops[] = {
  { "Compress", lower_compress, 2, 2, "axis" },
  { "NonMaxSuppression", lower_non_max_suppression, 2, 5, "center_point_box",
    .settings = TFG_BIT (3) | TFG_BIT (4) },
  { "NonZero", lower_non_zero, 1, 1 },
  { "Unique", lower_unique, 1, 1, "axis sorted", .max_outputs = 4 },
  { NULL },
};
