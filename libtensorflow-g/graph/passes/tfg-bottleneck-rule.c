#include "config.h"

#include <math.h>

#include "tfg-rewrite-private.h"

/* A smaller inner image stays in the second-level cache anyway. */
#define MIN_IMAGE_FLOATS (1 << 17)
/* The weights are read again for every line, so they must stay there too. */
#define MAX_WEIGHT_FLOATS (1 << 15)

static const TfgPackedParams *
get_params (const TfgPlanStep *step)
{
  return step->params;
}

static gboolean
is_square (const TfgShape *list, gint64 least, gint64 most)
{
  return list->ndim == 2 && list->dims[0] == list->dims[1] && list->dims[0] >= least &&
         list->dims[0] <= most;
}

static gboolean
is_pointwise (const TfgWindowParams *window)
{
  return window->groups == 1 && is_square (&window->kernel, 1, 1) &&
         is_square (&window->stride, 1, 1) && is_square (&window->padding, 0, 0) &&
         is_square (&window->padding_after, 0, 0);
}

static gboolean
suits_inner_window (const TfgWindowParams *window)
{
  return window->groups % TFG_PACKED_WIDTH == 0 && is_square (&window->kernel, 3, 3) &&
         is_square (&window->dilation, 1, 1) && is_square (&window->stride, 1, 2) &&
         is_square (&window->padding, 0, 1) && is_square (&window->padding_after, 0, 1);
}

/* The packed convolution that only @step reads, if it ends in nothing but a clip. */
static TfgPlanStep *
find_inner_layer (TfgRewrite *rewrite, TfgPlanStep *step, TfgFinish *clip)
{
  TfgPlanStep *layer = tfg_rewrite_find_sole (rewrite, tfg_step_input (step, TFG_PACKED_X),
                                              &tfg_op_packed_convolution);

  if (layer == NULL || layer->n_inputs > TFG_PACKED_RESIDUAL)
    return NULL;

  *clip = get_params (layer)->finish;
  if (clip->function == TFG_FINISH_NONE)
    *clip = (TfgFinish){ TFG_FINISH_CLIP, -INFINITY, INFINITY };
  return clip->function == TFG_FINISH_CLIP ? layer : NULL;
}

static gboolean
is_worth_fusing (TfgPlanStep *first, TfgPlanStep *last)
{
  const TfgWindowParams *window = &get_params (first)->window;
  const TfgShape *inner = &first->outputs[0]->type.shape;

  /* A wider window on many channels may have Winograd's method to lose. */
  if (!is_pointwise (window) &&
      tfg_step_input (first, TFG_PACKED_X)->type.shape.dims[3] >= TFG_PACKED_WIDTH)
    return FALSE;

  return tfg_shape_product (inner, 1, 4) >= MIN_IMAGE_FLOATS &&
         tfg_shape_size (&tfg_step_input (first, TFG_PACKED_WEIGHT)->type.shape) +
                 tfg_shape_size (&tfg_step_input (last, TFG_PACKED_WEIGHT)->type.shape) <=
             MAX_WEIGHT_FLOATS;
}

TfgPlanValue *
tfg_rule_fuse_bottleneck (TfgRewrite *rewrite, TfgPlanStep *step)
{
  if (step->op != &tfg_op_packed_convolution || !is_pointwise (&get_params (step)->window) ||
      !tfg_rewrite_can_use (rewrite, step, &tfg_op_packed_bottleneck))
    return NULL;

  TfgFinish clips[2];
  TfgPlanStep *depthwise = find_inner_layer (rewrite, step, &clips[1]);
  TfgPlanStep *first = find_inner_layer (rewrite, depthwise, &clips[0]);

  if (first == NULL || get_params (first)->window.groups > 1 ||
      !suits_inner_window (&get_params (depthwise)->window) || clips[0].low != clips[1].low ||
      clips[0].high != clips[1].high || !is_worth_fusing (first, step))
    return NULL;

  const TfgWindowParams *inner = &get_params (depthwise)->window;
  TfgBottleneckParams params = {
    .outer = { get_params (first)->window, get_params (step)->finish },
    .inner_stride = inner->stride.dims[0],
    .inner_padding = inner->padding.dims[0],
    .inner_padding_after = inner->padding_after.dims[0],
    .inner_low = clips[0].low,
    .inner_high = clips[0].high,
  };
  TfgPlanValue *inputs[TFG_BOTTLENECK_RESIDUAL + 1] = { tfg_step_input (first, TFG_PACKED_X) };
  TfgPlanStep *layers[] = { first, depthwise, step };
  guint n_inputs = 1;

  for (guint i = 0; i < G_N_ELEMENTS (layers); i++)
    for (guint j = TFG_PACKED_WEIGHT; j < layers[i]->n_inputs; j++)
      inputs[n_inputs++] = tfg_step_input (layers[i], j);
  return tfg_rewrite_apply (rewrite, &tfg_op_packed_bottleneck, &params, inputs, n_inputs);
}
