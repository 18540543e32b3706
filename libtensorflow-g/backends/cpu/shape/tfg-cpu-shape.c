#include "config.h"

#include "tfg-cpu-strided-private.h"
#include "tfg-shape-ops-private.h"

/* Kernels that move elements in a pattern that the shapes alone decide. */

static gboolean
copy_to_output (TfgKernelCall *call, const TfgStrided *from)
{
  TfgStrided to = tfg_strided_from_tensor (&call->outputs[0]);

  tfg_strided_copy (&to, from);
  return TRUE;
}

static gboolean
run_broadcast_to (TfgKernelCall *call, GError **error)
{
  tfg_tensor_broadcast (&call->outputs[0], &call->inputs[0]);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (broadcast_to, .func = run_broadcast_to);

static gboolean
run_transpose (TfgKernelCall *call, GError **error)
{
  const TfgShape *axes = &((const TfgAxesParams *) call->params)->axes;
  TfgStrided input = tfg_strided_from_tensor (&call->inputs[0]);
  TfgStrided from = input;

  for (int i = 0; i < axes->ndim; i++)
    {
      from.dims[i] = input.dims[axes->dims[i]];
      from.strides[i] = input.strides[axes->dims[i]];
    }
  return copy_to_output (call, &from);
}

TFG_DEFINE_CPU_KERNEL (transpose, .func = run_transpose);

static gboolean
run_flip (TfgKernelCall *call, GError **error)
{
  const TfgShape *axes = &((const TfgAxisListParams *) call->params)->axis;
  TfgStrided from = tfg_strided_from_tensor (&call->inputs[0]);

  for (int i = 0; i < axes->ndim; i++)
    {
      int axis = (int) axes->dims[i];

      tfg_strided_narrow (&from, axis, from.dims[axis] - 1, from.dims[axis], -1);
    }
  return copy_to_output (call, &from);
}

TFG_DEFINE_CPU_KERNEL (flip, .func = run_flip);

static TfgStrided
get_slice (const TfgTensor *tensor, const TfgSliceParams *params)
{
  TfgStrided part = tfg_strided_from_tensor (tensor);
  TfgShape shape = tfg_slice_get_shape (params);

  for (int i = 0; i < shape.ndim; i++)
    tfg_strided_narrow (&part, i, params->begin.dims[i], shape.dims[i], params->step.dims[i]);
  return part;
}

static gboolean
run_slice (TfgKernelCall *call, GError **error)
{
  TfgStrided from = get_slice (&call->inputs[0], call->params);

  return copy_to_output (call, &from);
}

TFG_DEFINE_CPU_KERNEL (slice, .func = run_slice);

static gboolean
run_slice_assign (TfgKernelCall *call, GError **error)
{
  TfgStrided to = get_slice (&call->outputs[0], call->params);
  TfgStrided from = tfg_strided_from_tensor (&call->inputs[1]);

  tfg_tensor_broadcast (&call->outputs[0], &call->inputs[0]);
  tfg_strided_copy (&to, &from);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (slice_assign, .func = run_slice_assign);

/* Parts that lie side by side in each row of a whole. A tile is a band of rows, or a piece of one.
 */
typedef struct
{
  char *whole;
  const TfgTensor *parts;
  gboolean joins;
  gint64 element_size;
  gint64 n_rows;
  gint64 row_size;
  gint64 tile_rows;
  gint64 tiles_per_row;
} Parts;

#define TILE_BYTES 16384
#define TILES_PER_SLICE 4

static void
copy_tiles_of_parts (gint64 begin, gint64 end, gpointer data)
{
  const Parts *self = data;
  const TfgTensor *part = self->parts;
  gint64 part_start = 0;

  for (gint64 tile = begin; tile < end; tile++)
    {
      gint64 row = tile / self->tiles_per_row * self->tile_rows;
      gint64 n_rows = MIN (self->tile_rows, self->n_rows - row);
      gint64 byte = tile % self->tiles_per_row * TILE_BYTES;
      gint64 last = MIN (byte + TILE_BYTES, self->row_size);

      if (byte == 0)
        {
          part = self->parts;
          part_start = 0;
        }
      while (byte < last)
        {
          gint64 width = part->size / self->n_rows * self->element_size;
          gint64 size = MIN (last, part_start + width) - byte;

          if (size > 0)
            {
              char *in_whole = self->whole + row * self->row_size + byte;
              char *in_part = (char *) part->data + row * width + byte - part_start;

              if (self->joins)
                tfg_copy_rows (in_whole, self->row_size, in_part, width, n_rows, size);
              else
                tfg_copy_rows (in_part, width, in_whole, self->row_size, n_rows, size);
              byte += size;
            }
          if (byte >= part_start + width)
            {
              part++;
              part_start += width;
            }
        }
    }
}

/* Copies between @whole, which has elements, and @parts, which lie side by side in it from @axis
 * on.
 */
static void
copy_parts (const TfgTensor *whole, const TfgTensor *parts, gint64 axis, gboolean joins)
{
  Parts self = {
    .whole = whole->data,
    .parts = parts,
    .joins = joins,
    .element_size = (gint64) tfg_dtype_size (whole->dtype),
    .n_rows = tfg_shape_product (&whole->shape, 0, (int) axis),
  };

  self.row_size = whole->size / self.n_rows * self.element_size;
  self.tile_rows = MAX (TILE_BYTES / self.row_size, 1);
  self.tiles_per_row = tfg_count_parts (self.row_size, TILE_BYTES);
  tfg_parallel_range (tfg_count_parts (self.n_rows, self.tile_rows) * self.tiles_per_row,
                      TILES_PER_SLICE, copy_tiles_of_parts, &self);
}

static gboolean
run_join (TfgKernelCall *call, GError **error)
{
  copy_parts (&call->outputs[0], call->inputs, ((const TfgAxisParams *) call->params)->axis, TRUE);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (concatenate, .func = run_join);
TFG_DEFINE_CPU_KERNEL (stack, .func = run_join);

static gboolean
run_split (TfgKernelCall *call, GError **error)
{
  copy_parts (&call->inputs[0], call->outputs, ((const TfgSplitParams *) call->params)->axis,
              FALSE);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (split, .func = run_split);

/* Broadcasts the input to the output, after giving both other shapes. */
static gboolean
broadcast_as (TfgKernelCall *call, const gint64 *input_dims, const gint64 *output_dims, int ndim)
{
  gsize element_size = tfg_dtype_size (call->inputs[0].dtype);
  TfgStrided from = tfg_strided_new (call->inputs[0].data, element_size, input_dims, ndim);
  TfgStrided to = tfg_strided_new (call->outputs[0].data, element_size, output_dims, ndim);

  tfg_strided_copy (&to, &from);
  return TRUE;
}

static gboolean
run_tile (TfgKernelCall *call, GError **error)
{
  const TfgShape *reps = &((const TfgTileParams *) call->params)->reps;
  TfgShape shape = tfg_shape_with_ndim (&call->inputs[0].shape, reps->ndim);
  gint64 input_dims[TFG_MAX_STRIDED_NDIM] = { 0 };
  gint64 output_dims[TFG_MAX_STRIDED_NDIM] = { 0 };
  int ndim = 0;

  for (int i = 0; i < shape.ndim; i++, ndim += 2)
    {
      input_dims[ndim] = 1;
      output_dims[ndim] = reps->dims[i];
      input_dims[ndim + 1] = output_dims[ndim + 1] = shape.dims[i];
    }
  return broadcast_as (call, input_dims, output_dims, ndim);
}

TFG_DEFINE_CPU_KERNEL (tile, .func = run_tile);

static gboolean
run_repeat (TfgKernelCall *call, GError **error)
{
  const TfgRepeatParams *params = call->params;
  TfgAxisExtents extents = tfg_shape_around_axis (&call->inputs[0].shape, params->axis);
  gint64 rows = extents.outer * extents.length;

  return broadcast_as (call, (gint64[]){ rows, 1, extents.inner },
                       (gint64[]){ rows, params->repeats, extents.inner }, 3);
}

TFG_DEFINE_CPU_KERNEL (repeat, .func = run_repeat);

/* Fills @width positions of @axis beyond @edge, in @direction, which is 1 or -1. */
static void
pad_side (const TfgKernelCall *call,
          const TfgStrided *region,
          int axis,
          gint64 edge,
          gint64 width,
          gint64 direction)
{
  const TfgPadParams *params = call->params;
  gint64 length = call->inputs[0].shape.dims[axis];
  gboolean reflect = params->mode == TFG_PAD_REFLECT && length > 1;

  /* A reflection wider than the input goes on by reflecting what it has made. */
  for (gint64 done = 0, count; done < width; done += count)
    {
      TfgStrided to = *region;
      TfgStrided from = *region;
      gint64 mirror = edge + done * direction;

      count = reflect ? MIN (width - done, done + length - 1) : width;
      tfg_strided_narrow (&to, axis, direction > 0 ? mirror + 1 : mirror - count, count, 1);
      if (params->mode == TFG_PAD_CONSTANT)
        {
          tfg_strided_fill (&to, call->outputs[0].dtype, params->value);
          continue;
        }

      if (reflect)
        tfg_strided_narrow (&from, axis, direction > 0 ? mirror - 1 : mirror + count, count, -1);
      else
        tfg_strided_narrow (&from, axis, mirror, 1, 1);
      tfg_strided_copy (&to, &from);
    }
}

/* The part of the output whose first @n_axes axes leave out the padding. */
static TfgStrided
get_interior (const TfgKernelCall *call, int n_axes)
{
  const TfgPadParams *params = call->params;
  TfgStrided region = tfg_strided_from_tensor (&call->outputs[0]);

  for (int i = 0; i < n_axes; i++)
    tfg_strided_narrow (&region, i, params->before.dims[i], call->inputs[0].shape.dims[i], 1);
  return region;
}

static gboolean
run_pad (TfgKernelCall *call, GError **error)
{
  const TfgPadParams *params = call->params;
  TfgStrided input = tfg_strided_from_tensor (&call->inputs[0]);
  TfgStrided interior = get_interior (call, input.ndim);

  tfg_strided_copy (&interior, &input);

  /* From the last axis, so that each one copies the padding of those after it too. */
  for (int axis = input.ndim - 1; axis >= 0; axis--)
    {
      TfgStrided region = get_interior (call, axis);
      gint64 before = params->before.dims[axis];

      pad_side (call, &region, axis, before, before, -1);
      pad_side (call, &region, axis, before + input.dims[axis] - 1, params->after.dims[axis], 1);
    }
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (pad, .func = run_pad);
