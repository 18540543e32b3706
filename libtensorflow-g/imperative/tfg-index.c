#include "config.h"

#include "tfg-index-private.h"
#include "tfg-indexing.h"
#include "tfg-invoke-private.h"
#include "tfg-reduction-ops-private.h"

/* An item for each axis, as many new axes, and an ellipsis. */
#define MAX_ITEMS (2 * TFG_MAX_NDIM + 1)

typedef enum
{
  ITEM_INTEGER,
  ITEM_SLICE,
  ITEM_ELLIPSIS,
  ITEM_NEW_AXIS,
  ITEM_INDICES,
  ITEM_MASK,
} ItemKind;

typedef struct
{
  ItemKind kind;
  /* How many of the array's axes it applies to. */
  int n_axes;
  /* An integer is its @begin. */
  gint64 begin;
  gint64 end;
  gint64 step;
  TfgNDArray *array;
} Item;

typedef struct
{
  Item items[MAX_ITEMS];
  int length;
} Items;

static gboolean
skip (const char **cursor, const char *word)
{
  while (g_ascii_isspace (**cursor))
    ++*cursor;
  if (g_ascii_strncasecmp (*cursor, word, strlen (word)) != 0)
    return FALSE;
  *cursor += strlen (word);
  return TRUE;
}

/* An integer, "None" or nothing. Integers saturate, since a slice's bounds are clamped anyway. */
static gint64
read_bound (const char **cursor)
{
  char *end;

  if (skip (cursor, "none"))
    return TFG_INT_NONE;

  gint64 value = g_ascii_strtoll (*cursor, &end, 10);
  if (end == *cursor)
    return TFG_INT_NONE;
  *cursor = end;
  return MAX (value, TFG_INT_NONE + 1);
}

static gboolean
read_item (const char **cursor, Item *item)
{
  *item = (Item){ .n_axes = 1, .begin = TFG_INT_NONE, .end = TFG_INT_NONE, .step = TFG_INT_NONE };

  if (skip (cursor, "?"))
    {
      item->kind = ITEM_INDICES;
      return TRUE;
    }
  if (skip (cursor, "..."))
    {
      item->kind = ITEM_ELLIPSIS;
      item->n_axes = 0;
      return TRUE;
    }

  const char *start = *cursor;
  item->begin = read_bound (cursor);
  gboolean found = *cursor != start;

  if (skip (cursor, ":"))
    {
      item->kind = ITEM_SLICE;
      item->end = read_bound (cursor);
      item->step = skip (cursor, ":") ? read_bound (cursor) : TFG_INT_NONE;
      return TRUE;
    }

  item->kind = item->begin == TFG_INT_NONE ? ITEM_NEW_AXIS : ITEM_INTEGER;
  item->n_axes = item->kind == ITEM_INTEGER;
  return found;
}

static gboolean
at_end (const char **cursor)
{
  return skip (cursor, "") && **cursor == '\0';
}

static gboolean
read_items (Items *items, const char *text, GError **error)
{
  items->length = 0;
  for (const char *cursor = text; !at_end (&cursor);)
    {
      if (items->length == MAX_ITEMS)
        return tfg_fail (error, TFG_ERROR_INDEX,
                         _ ("the index has too many items: the limit is %d"), MAX_ITEMS);
      if (!read_item (&cursor, &items->items[items->length++]) ||
          !(skip (&cursor, ",") || at_end (&cursor)))
        {
          g_autofree char *shown = g_utf8_make_valid (text, -1);

          return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                           _ ("cannot read the index “%s” at character %td"), shown,
                           cursor - text + 1);
        }
    }
  return TRUE;
}

static gboolean
attach_arrays (Items *items, TfgNDArray *const *arrays, gsize n_arrays, GError **error)
{
  gsize n_marks = 0;

  for (Item *item = items->items; item < items->items + items->length; item++)
    {
      if (item->kind != ITEM_INDICES || n_marks++ >= n_arrays)
        continue;

      item->array = arrays[n_marks - 1];

      g_auto (TfgRawArray) raw = { 0 };
      if (!tfg_ndarray_acquire (item->array, &raw, error))
        return FALSE;
      if (raw.type.dtype == TFG_DTYPE_BOOL)
        {
          item->kind = ITEM_MASK;
          item->n_axes = raw.type.shape.ndim;
        }
    }

  if (n_marks != n_arrays)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("the number of arrays, %zu, is not that of the “?” in the index, %zu"),
                     n_arrays, n_marks);
  return TRUE;
}

/* Gives the ellipsis the axes that no other item applies to. */
static gboolean
share_axes (Items *items, const TfgShape *shape, GError **error)
{
  Item *ellipsis = NULL;
  int n_axes = 0;

  for (Item *item = items->items; item < items->items + items->length; item++)
    {
      if (item->kind == ITEM_ELLIPSIS && ellipsis != NULL)
        return tfg_fail (error, TFG_ERROR_INDEX, _ ("an index can have only one ellipsis"));
      ellipsis = item->kind == ITEM_ELLIPSIS ? item : ellipsis;
      n_axes += item->n_axes;
    }

  if (n_axes > shape->ndim)
    return tfg_fail (error, TFG_ERROR_INDEX, _ ("too many indices: %d for an array of shape %s"),
                     n_axes, TFG_SHAPE_TEXT (shape));
  if (ellipsis != NULL)
    ellipsis->n_axes = shape->ndim - n_axes;
  return TRUE;
}

static gboolean
normalize_position (gint64 *position, const TfgShape *shape, int axis, GError **error)
{
  gint64 extent = shape->dims[axis];

  if (*position < -extent || *position >= extent)
    return tfg_fail (error, TFG_ERROR_INDEX, _ ("index %lld is out of range for axis %d of %s"),
                     (long long) *position, axis, TFG_SHAPE_TEXT (shape));
  *position += *position < 0 ? extent : 0;
  return TRUE;
}

static gboolean
plan_slice (TfgIndex *self, Items *items, const TfgShape *shape, GError **error)
{
  TfgSliceParams *slice = &self->slice;
  int axis = 0;

  slice->axes.ndim = 0;
  for (Item *item = items->items; item < items->items + items->length; axis += item++->n_axes)
    {
      if (item->kind == ITEM_INTEGER)
        {
          if (!normalize_position (&item->begin, shape, axis, error))
            return FALSE;
          item->end = item->begin + 1;
        }
      else if (item->kind != ITEM_SLICE)
        continue;

      slice->begin.dims[slice->begin.ndim++] = item->begin;
      slice->end.dims[slice->end.ndim++] = item->end;
      slice->step.dims[slice->step.ndim++] = item->step;
      slice->axes.dims[slice->axes.ndim++] = axis;
    }
  return tfg_slice_normalize (slice, shape, error);
}

static gboolean
append_axis (TfgIndex *self, gint64 extent, GError **error)
{
  return tfg_shape_splice (&self->shape, self->shape.ndim, self->shape.ndim, &TFG_INTS (extent),
                           error);
}

static gboolean
keep_axes (TfgIndex *self, const TfgShape *sliced, int begin, int end, GError **error)
{
  for (int axis = begin; axis < end; axis++)
    {
      self->places[axis] = self->shape.ndim;
      if (!append_axis (self, sliced->dims[axis], error))
        return FALSE;
    }
  return TRUE;
}

static TfgNDArray *
find_true_positions (TfgNDArray *mask, GError **error)
{
  g_autoptr (TfgNDArray) total = TFG_INVOKE (&tfg_op_sum, TFG_OVER_ALL_AXES, error, mask);
  g_autoptr (GBytes) bytes = total != NULL ? tfg_ndarray_to_bytes (total, error) : NULL;
  TfgMaskIndicesParams params;

  if (bytes == NULL)
    return NULL;

  memcpy (&params.count, g_bytes_get_data (bytes, NULL), sizeof params.count);
  return TFG_INVOKE (&tfg_op_mask_indices, &params, error, mask);
}

/* A mask stands for an array of indices for each of the last axes of the shape so far. One without
 * axes applies to a new one. */
static gboolean
append_mask (TfgIndex *self, TfgNDArray *given, GError **error)
{
  const TfgShape *given_shape = tfg_ndarray_peek_shape (given);
  TfgShape shape = tfg_shape_with_ndim (given_shape, MAX (given_shape->ndim, 1));

  if (given_shape->ndim == 0 && !append_axis (self, 1, error))
    return FALSE;

  TfgShape masked = tfg_shape_with_ndim (&self->shape, shape.ndim);
  if (!tfg_shape_equal (&shape, &masked))
    return tfg_fail (error, TFG_ERROR_INDEX,
                     _ ("a mask of shape %s does not suit axes of shape %s"),
                     TFG_SHAPE_TEXT (&shape), TFG_SHAPE_TEXT (&masked));

  g_autoptr (TfgNDArray) mask = TFG_INVOKE (&tfg_op_reshape, TFG_TO_SHAPE (shape), error, given);
  g_autoptr (TfgNDArray) positions = mask != NULL ? find_true_positions (mask, error) : NULL;
  if (positions == NULL)
    return FALSE;

  for (int i = 0; i < shape.ndim; i++)
    {
      TfgNDArray *row = tfg_ndarray_at (positions, i, error);

      if (row == NULL)
        return FALSE;
      self->order.axes.dims[self->n_indices] = self->shape.ndim - shape.ndim + i;
      self->indices[self->n_indices++] = row;
    }
  return TRUE;
}

/* Also lists, at the front of the order, the axes that arrays index. */
static gboolean
plan_shape (TfgIndex *self, const Items *items, GError **error)
{
  TfgShape sliced = tfg_slice_get_shape (&self->slice);
  int axis = 0;

  for (const Item *item = items->items; item < items->items + items->length; axis += item++->n_axes)
    {
      if (item->kind == ITEM_INTEGER)
        self->places[axis] = -1;
      else if (!keep_axes (self, &sliced, axis, axis + item->n_axes, error))
        return FALSE;

      if (item->kind == ITEM_INDICES)
        {
          self->order.axes.dims[self->n_indices] = self->places[axis];
          self->indices[self->n_indices++] = g_object_ref (item->array);
        }
      if ((item->kind == ITEM_NEW_AXIS && !append_axis (self, 1, error)) ||
          (item->kind == ITEM_MASK && !append_mask (self, item->array, error)))
        return FALSE;
    }
  return keep_axes (self, &sliced, axis, sliced.ndim, error);
}

/* NumPy's rule: the axes that arrays make stay in place if the arrays and integers stand side by
 * side in the index, and come first otherwise. */
static void
plan_order (TfgIndex *self, const Items *items)
{
  TfgShape *order = &self->order.axes;
  gboolean in_run = FALSE;
  int n_runs = 0;

  for (const Item *item = items->items; item < items->items + items->length; item++)
    {
      gboolean joins = item->kind == ITEM_INTEGER || item->array != NULL;

      n_runs += joins && !in_run;
      in_run = joins;
    }

  if (n_runs <= 1 || self->n_indices == 0)
    {
      self->axis = order->dims[0];
      return;
    }

  self->transposed = TRUE;
  order->ndim = (int) self->n_indices;
  for (guint axis = 0, next = 0; axis < (guint) self->shape.ndim; axis++)
    if (next < self->n_indices && order->dims[next] == axis)
      next++;
    else
      order->dims[order->ndim++] = axis;
}

gboolean
tfg_index_parse (TfgIndex *self,
                 const TfgShape *shape,
                 const char *text,
                 TfgNDArray *const *arrays,
                 gsize n_arrays,
                 GError **error)
{
  Items items;

  if (!read_items (&items, text, error) || !attach_arrays (&items, arrays, n_arrays, error) ||
      !share_axes (&items, shape, error) || !plan_slice (self, &items, shape, error) ||
      !plan_shape (self, &items, error))
    return FALSE;

  plan_order (self, &items);
  return TRUE;
}

void
tfg_index_clear (TfgIndex *self)
{
  while (self->n_indices > 0)
    {
      self->n_indices--;
      g_clear_object (&self->indices[self->n_indices]);
    }
}
