#include "config.h"

#include "tfg-cpu-convolution-private.h"
#include "tfg-cpu-product-private.h"

/* The gradients of a 1 × 1 convolution are two plain products, whose rows are the pixels. The
 * partial sums have the weight's own order. */

/* Fewer input channels would leave much of the panels empty, and with fewer output channels copying
 * x into them does not pay. */
#define MIN_INPUTS 16
#define MIN_OUTPUTS 64
/* The pixels, and the channels of either kind, of one block. */
#define PIXELS ((gint64) 128)
#define CHANNELS ((gint64) 256)
#define TURNED_STEP (PIXELS + 4)

static gint64
get_panel (const TfgPlan *plan)
{
  return 2 * plan->vectors->lanes;
}

static gboolean
prepare (TfgPlan *plan)
{
  const TfgConvolution *convolution = plan->convolution;
  const TfgWindow *window = &convolution->window;

  if (!convolution->backward || window->groups > 1 || window->in_channels < MIN_INPUTS ||
      window->out_channels < MIN_OUTPUTS || !tfg_window_is_pointwise (window))
    return FALSE;

  if (convolution->x_gradient != NULL)
    plan->shared_size =
        tfg_round_to_blocks (window->in_channels, get_panel (plan)) * window->out_channels;
  plan->partial_size = window->out_channels * window->in_channels;
  plan->scratch_size = CHANNELS * (PIXELS + TURNED_STEP);
  return TRUE;
}

static gboolean
pack (const TfgPlan *plan)
{
  const TfgWindow *window = &plan->convolution->window;

  if (plan->shared_size > 0)
    tfg_pack_panels (plan->vectors, plan->convolution->weight, window->in_channels, 1,
                     window->out_channels, window->in_channels, plan->shared);
  return TRUE;
}

static void
add_weight_gradient (const TfgPlan *plan, const TfgPiece *piece, gint64 first, gint64 n_pixels)
{
  gint64 n_inputs = plan->convolution->window.in_channels;
  gint64 n_outputs = plan->convolution->window.out_channels;
  float *panels = piece->scratch, *turned = panels + CHANNELS * PIXELS;
  TfgBlock block = {
    .depth = n_pixels,
    .a = turned,
    .a_row_step = TURNED_STEP,
    .a_depth_step = 1,
    .b = panels,
    .b_step = get_panel (plan),
    .b_panel_step = get_panel (plan) * n_pixels,
    .c_step = n_inputs,
    .accumulate = TRUE,
  };

  for (gint64 i = 0; i < n_outputs; i += CHANNELS)
    {
      block.rows = MIN (CHANNELS, n_outputs - i);
      plan->vectors->transpose (piece->gradient + first * n_outputs + i, n_outputs, n_pixels,
                                block.rows, turned, TURNED_STEP);
      for (gint64 j = 0; j < n_inputs; j += CHANNELS)
        {
          block.columns = MIN (CHANNELS, n_inputs - j);
          block.c = piece->partial + i * n_inputs + j;
          plan->vectors->pack_rows (piece->x + first * n_inputs + j, n_inputs, n_pixels,
                                    block.columns, panels);
          plan->vectors->multiply (&block);
        }
    }
}

static void
write_x_gradient (const TfgPlan *plan, const TfgPiece *piece, gint64 first, gint64 n_pixels)
{
  gint64 n_inputs = plan->convolution->window.in_channels;
  gint64 n_outputs = plan->convolution->window.out_channels;

  tfg_multiply_in_blocks (plan->vectors, &(TfgBlock){
                                             .rows = n_pixels,
                                             .columns = n_inputs,
                                             .depth = n_outputs,
                                             .a = piece->gradient + first * n_outputs,
                                             .a_row_step = n_outputs,
                                             .a_depth_step = 1,
                                             .b = plan->shared,
                                             .b_step = get_panel (plan),
                                             .b_panel_step = get_panel (plan) * n_outputs,
                                             .c = piece->x_gradient + first * n_inputs,
                                             .c_step = n_inputs,
                                         });
}

static gboolean
backward (const TfgPlan *plan, const TfgPiece *piece)
{
  gint64 n_pixels = tfg_piece_count_outputs (piece->shape);
  gint64 n_blocks = tfg_count_blocks (n_pixels, PIXELS);

  for (gint64 i = 0; i < n_blocks; i++)
    {
      gint64 first = tfg_cut_evenly (n_pixels, n_blocks, i);
      gint64 count = tfg_cut_evenly (n_pixels, n_blocks, i + 1) - first;

      if (piece->x_gradient != NULL)
        write_x_gradient (plan, piece, first, count);
      if (piece->partial != NULL)
        add_weight_gradient (plan, piece, first, count);
    }
  return TRUE;
}

static gboolean
unpack (const TfgPlan *plan, float *total)
{
  memcpy (plan->convolution->weight_gradient, total, plan->partial_size * sizeof (float));
  return TRUE;
}

const TfgMethod tfg_method_pointwise = {
  .tile = 1,
  .piece_pixels = 512,
  .least_pixels = 128,
  .prepare = prepare,
  .pack = pack,
  .backward = backward,
  .unpack = unpack,
};
