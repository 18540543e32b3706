#include "config.h"

#include "tfg-cpu-convolution-private.h"
#include "tfg-cpu-onednn-private.h"

/* Each array has an item for each of the plan's shapes. */
typedef struct
{
  /* Forward, or backward to x. */
  TfgPrimitive *with_weight[2];
  TfgPrimitive *to_weight[2];
  /* In a lane's scratch space, one piece's gradient of the weight follows oneDNN's own part. */
  gint64 gradient_offset;
} Primitives;

static void
add_axis (TfgPrimitiveArray *array, gint64 extent, gint64 step)
{
  array->dims[array->ndim] = extent;
  array->steps[array->ndim++] = step;
}

static void
add_spatial_axes (TfgPrimitiveArray *array, int n_axes, const gint64 extents[3], gint64 pixel_step)
{
  gint64 step = tfg_volume (extents) * pixel_step;

  for (int i = 3 - n_axes; i < 3; i++)
    {
      step /= extents[i];
      add_axis (array, extents[i], step);
    }
}

static void
describe_images (TfgPrimitiveArray *array,
                 int n_axes,
                 gint64 n_images,
                 const gint64 extents[3],
                 gint64 channels)
{
  add_axis (array, n_images, tfg_volume (extents) * channels);
  add_axis (array, channels, 1);
  add_spatial_axes (array, n_axes, extents, channels);
}

static TfgPrimitive *
get_primitive (const TfgConvolution *convolution, const TfgPieceShape *shape, TfgPrimitiveKind kind)
{
  const TfgWindow *window = &convolution->window;
  TfgPrimitiveKey key = { .kind = kind, .has_bias = convolution->bias != NULL };
  TfgSteps steps = tfg_window_weight_steps (window);
  gint64 n_outputs = window->out_channels / window->groups;
  int n_axes = window->n_axes;

  describe_images (&key.source, n_axes, shape->n_images, shape->input, window->in_channels);
  describe_images (&key.target, n_axes, shape->n_images, shape->output, window->out_channels);

  if (window->groups > 1)
    add_axis (&key.weight, window->groups, n_outputs * steps.image);
  add_axis (&key.weight, n_outputs, steps.image);
  add_axis (&key.weight, window->in_channels / window->groups, steps.channel);
  add_spatial_axes (&key.weight, n_axes, window->kernel, steps.pixel);

  /* A step that is never taken can be of any size, and would overflow oneDNN's offsets. */
  for (int i = 0, axis = 3 - n_axes; i < n_axes; i++, axis++)
    {
      key.padding[i] = shape->padding[axis];
      key.padding_after[i] = shape->padding_after[axis];
      key.stride[i] =
          MIN (window->stride[axis], shape->input[axis] + key.padding[i] + key.padding_after[i]);
      key.dilation[i] = window->kernel[axis] > 1 ? window->dilation[axis] : 1;
    }
  return tfg_primitive_get (&key);
}

static gboolean
get_pair (TfgPlan *plan, TfgPrimitiveKind kind, TfgPrimitive *pair[2])
{
  for (int i = 0; i < 2; i++)
    {
      pair[i] = get_primitive (plan->convolution, &plan->shapes[i], kind);
      if (pair[i] == NULL)
        return FALSE;
      plan->scratch_size = MAX (plan->scratch_size, tfg_primitive_get_scratch_size (pair[i]));
    }
  return tfg_primitive_packs_alike (pair[0], pair[1]);
}

static gboolean
prepare (TfgPlan *plan)
{
  const TfgConvolution *convolution = plan->convolution;
  Primitives *self = plan->data = g_new0 (Primitives, 1);

  if (!convolution->backward || convolution->x_gradient != NULL)
    {
      if (!get_pair (plan,
                     convolution->backward ? TFG_PRIMITIVE_BACKWARD_DATA : TFG_PRIMITIVE_FORWARD,
                     self->with_weight))
        return FALSE;
      plan->shared_size = tfg_primitive_get_packed_size (self->with_weight[0]);
    }

  if (convolution->weight_gradient != NULL)
    {
      if (!get_pair (plan, TFG_PRIMITIVE_BACKWARD_WEIGHTS, self->to_weight))
        return FALSE;
      plan->partial_size = tfg_primitive_get_packed_size (self->to_weight[0]);
      self->gradient_offset = tfg_align_floats (plan->scratch_size);
      plan->scratch_size = self->gradient_offset + plan->partial_size;
    }
  return TRUE;
}

static gboolean
pack (const TfgPlan *plan)
{
  const Primitives *self = plan->data;

  return self->with_weight[0] == NULL ||
         tfg_primitive_reorder (self->with_weight[0], plan->convolution->weight, plan->shared);
}

/* oneDNN's fused relu would turn NaN into 0; ours follows while the piece is in the cache. */
static gboolean
forward (const TfgPlan *plan, const TfgPiece *piece)
{
  const Primitives *self = plan->data;
  const TfgConvolution *convolution = plan->convolution;
  gint64 channels = convolution->window.out_channels;

  if (!tfg_primitive_run (self->with_weight[piece->shape_index], piece->x, plan->shared,
                          piece->output, convolution->bias, piece->scratch))
    return FALSE;
  plan->vectors->activate (piece->output, channels, tfg_piece_count_outputs (piece->shape),
                           channels, NULL, convolution->relu);
  return TRUE;
}

static gboolean
backward (const TfgPlan *plan, const TfgPiece *piece)
{
  const Primitives *self = plan->data;
  float *gradient = piece->scratch + self->gradient_offset;

  if (piece->partial != NULL)
    {
      if (!tfg_primitive_run (self->to_weight[piece->shape_index], piece->x, gradient,
                              piece->gradient, NULL, piece->scratch))
        return FALSE;
      plan->vectors->add_rows (gradient, 0, 1, plan->partial_size, piece->partial);
    }
  return piece->x_gradient == NULL ||
         tfg_primitive_run (self->with_weight[piece->shape_index], piece->x_gradient, plan->shared,
                            piece->gradient, NULL, piece->scratch);
}

static gboolean
unpack (const TfgPlan *plan, float *total)
{
  const Primitives *self = plan->data;

  return tfg_primitive_reorder (self->to_weight[0], total, plan->convolution->weight_gradient);
}

static void
release (TfgPlan *plan)
{
  Primitives *self = plan->data;

  for (int i = 0; self != NULL && i < 2; i++)
    {
      tfg_primitive_unref (self->with_weight[i]);
      tfg_primitive_unref (self->to_weight[i]);
    }
  g_free (self);
}

const TfgMethod tfg_method_onednn = {
  .tile = 1,
  .piece_pixels = 1024,
  .least_pixels = 128,
  .own_padding = 3,
  .prepare = prepare,
  .pack = pack,
  .forward = forward,
  .backward = backward,
  .unpack = unpack,
  .release = release,
};
