#include "config.h"

#include "tfg-cpu-convolution-private.h"

/* 3 × 3 filters by Winograd's F(4 × 4, 3 × 3): a tile of 16 outputs takes 36 multiplications for
 * each pair of channels, not 144. The two gradients are the transposes of the same three steps, and
 * share the transform of the output's gradient. */

#define N_PLANES 36
#define MAX_LANES 16

/* Below these, the transforms of the images and of the weights cost more than is saved. */
#define MIN_CHANNELS 16
#define MIN_TILES 24
/* The transformed weights are four times as large, and are read once for each piece. */
#define MAX_CHANNEL_PAIRS (256 * 256)

typedef struct
{
  const TfgPlan *plan;
  const TfgWinogradVectors *vectors;
  gint64 n_inputs;
  gint64 n_outputs;
  gint64 n_tiles;
  TfgTiling input;
  TfgTiling output;

  /* The transformed weights, in the shared space: 36 packed matrices. */
  gint64 depth;
  gint64 columns;
  gint64 weight_step;

  /* In the scratch space. */
  float *input_planes;
  float *output_planes;
  float *sums;
  gint64 sum_step;
} Winograd;

/* One more cache line keeps the 36 streams of a transform out of each other's cache sets. */
static gint64
measure_plane (gint64 size)
{
  return tfg_round_to_blocks (size, 32) + 16;
}

static gint64
count_tiles (gint64 n_images, const gint64 output[3])
{
  return n_images * tfg_count_blocks (output[1], 4) * tfg_count_blocks (output[2], 4);
}

static TfgTiling
describe_tiling (const TfgPlan *plan, const TfgPieceShape *shape, gint64 channels)
{
  gint64 most = count_tiles (plan->shapes[0].n_images, plan->shapes[0].output);

  return (TfgTiling){ shape->n_images, shape->output[1], shape->output[2], channels,
                      measure_plane (most * channels) };
}

static Winograd
describe (const TfgPlan *plan, const TfgPiece *piece)
{
  const TfgWindow *window = &plan->convolution->window;
  const TfgPieceShape *shape = piece != NULL ? piece->shape : &plan->shapes[0];
  gboolean backward = plan->convolution->backward;
  Winograd self = {
    .plan = plan,
    .vectors = plan->vectors->winograd,
    .n_inputs = window->in_channels,
    .n_outputs = window->out_channels,
    .n_tiles = count_tiles (shape->n_images, shape->output),
    .input = describe_tiling (plan, shape, window->in_channels),
    .output = describe_tiling (plan, shape, window->out_channels),
    .depth = backward ? window->out_channels : window->in_channels,
    .columns = backward ? window->in_channels : window->out_channels,
    .sum_step = measure_plane (window->in_channels * window->out_channels),
  };

  self.weight_step =
      measure_plane (self.depth * tfg_round_to_blocks (self.columns, 2 * plan->vectors->lanes));
  if (piece != NULL)
    {
      self.input_planes = piece->scratch;
      self.output_planes = self.input_planes + N_PLANES * self.input.plane_step;
      self.sums = self.output_planes + N_PLANES * self.output.plane_step;
    }
  return self;
}

static gboolean
is_worthwhile (const TfgWindow *window, gint64 lanes)
{
  if (window->n_axes != 2 || window->groups != 1)
    return FALSE;
  for (int i = 1; i < 3; i++)
    if (window->kernel[i] != 3 || window->stride[i] != 1 || window->dilation[i] != 1)
      return FALSE;

  gint64 n_tiles = count_tiles (window->batch, window->output);

  /* At least half of each tile must be real outputs, on average. */
  return window->in_channels % lanes == 0 && window->out_channels % lanes == 0 &&
         MIN (window->in_channels, window->out_channels) >= MIN_CHANNELS &&
         window->in_channels * window->out_channels <= (gint64) MAX_CHANNEL_PAIRS &&
         n_tiles >= MIN_TILES && window->batch * tfg_volume (window->output) >= 8 * n_tiles;
}

static gboolean
uses_weight (const TfgPlan *plan)
{
  return !plan->convolution->backward || plan->convolution->x_gradient != NULL;
}

static gboolean
prepare (TfgPlan *plan)
{
  if (!is_worthwhile (&plan->convolution->window, plan->vectors->lanes))
    return FALSE;

  Winograd self = describe (plan, NULL);

  plan->shared_size = uses_weight (plan) ? N_PLANES * self.weight_step : 0;
  plan->scratch_size = N_PLANES * (self.input.plane_step + self.output.plane_step);
  if (plan->convolution->weight_gradient != NULL)
    plan->scratch_size += N_PLANES * self.sum_step;
  plan->partial_size = 9 * self.n_inputs * self.n_outputs;
  return TRUE;
}

static void
pack_rows (gint64 begin, gint64 end, gpointer data)
{
  const Winograd *self = data;
  const TfgConvolution *convolution = self->plan->convolution;
  TfgSteps steps = tfg_window_weight_steps (&convolution->window);
  gint64 row_step = convolution->backward ? steps.image : steps.channel;
  gint64 column_step = convolution->backward ? steps.channel : steps.image;
  gint64 lanes = self->plan->vectors->lanes;
  gint64 panel = 2 * lanes;
  float taps[9][2 * MAX_LANES];

  for (gint64 column = 0; column < self->columns; column += panel)
    for (gint64 row = begin; row < end; row++)
      {
        const float *from = (const float *) convolution->weight + row * row_step;
        float *to = self->plan->shared + column * self->depth + row * panel;
        gint64 count = MIN (panel, self->columns - column);

        for (gint64 tap = 0; tap < 9; tap++)
          for (gint64 j = 0; j < count; j++)
            taps[tap][j] = from[(column + j) * column_step + tap * steps.pixel];
        for (gint64 j = 0; j < count; j += lanes)
          self->vectors->transform_weight (&taps[0][j], G_N_ELEMENTS (taps[0]), to + j,
                                           self->weight_step);
      }
}

static gboolean
pack (const TfgPlan *plan)
{
  Winograd self = describe (plan, NULL);

  if (uses_weight (plan))
    tfg_parallel_range (self.depth, MAX (8, 1024 / self.columns), pack_rows, &self);
  return TRUE;
}

/* Takes planes of @depth channels to planes of @columns channels. */
static void
multiply_by_weights (const Winograd *self,
                     const float *from,
                     gint64 from_step,
                     float *to,
                     gint64 to_step)
{
  gint64 panel = 2 * self->plan->vectors->lanes;
  TfgBlock block = {
    .rows = self->n_tiles,
    .columns = self->columns,
    .depth = self->depth,
    .a_row_step = self->depth,
    .a_depth_step = 1,
    .b_step = panel,
    .b_panel_step = panel * self->depth,
    .c_step = self->columns,
  };

  for (gint64 plane = 0; plane < N_PLANES; plane++)
    {
      block.a = from + plane * from_step;
      block.b = self->plan->shared + plane * self->weight_step;
      block.c = to + plane * to_step;
      self->plan->vectors->multiply (&block);
    }
}

static gboolean
forward (const TfgPlan *plan, const TfgPiece *piece)
{
  Winograd self = describe (plan, piece);

  self.vectors->transform_input (&self.input, piece->x, self.input_planes);
  multiply_by_weights (&self, self.input_planes, self.input.plane_step, self.output_planes,
                       self.output.plane_step);
  self.vectors->restore_output (&self.output, self.output_planes, plan->convolution->bias,
                                plan->convolution->relu, piece->output);
  return TRUE;
}

static void
add_to_sums (const Winograd *self, gboolean is_first)
{
  TfgBlock block = {
    .rows = self->n_inputs,
    .columns = self->n_outputs,
    .depth = self->n_tiles,
    .a_row_step = 1,
    .a_depth_step = self->n_inputs,
    .b_step = self->n_outputs,
    .b_panel_step = 2 * self->plan->vectors->lanes,
    .c_step = self->n_outputs,
    .accumulate = !is_first,
  };

  for (gint64 plane = 0; plane < N_PLANES; plane++)
    {
      block.a = self->input_planes + plane * self->input.plane_step;
      block.b = self->output_planes + plane * self->output.plane_step;
      block.c = self->sums + plane * self->sum_step;
      self->plan->vectors->multiply (&block);
    }
}

static gboolean
backward (const TfgPlan *plan, const TfgPiece *piece)
{
  Winograd self = describe (plan, piece);

  self.vectors->transform_output (&self.output, piece->gradient, self.output_planes);

  if (piece->partial != NULL)
    {
      self.vectors->transform_input (&self.input, piece->x, self.input_planes);
      add_to_sums (&self, piece->is_first);
    }

  if (piece->x_gradient != NULL)
    {
      multiply_by_weights (&self, self.output_planes, self.output.plane_step, self.input_planes,
                           self.input.plane_step);
      memset (piece->x_gradient, 0,
              tfg_piece_count_inputs (piece->shape) * self.n_inputs * sizeof (float));
      self.vectors->restore_input (&self.input, self.input_planes, piece->x_gradient);
    }
  return TRUE;
}

/* The partial sum is (taps, inputs, outputs). */
static void
flush (const TfgPlan *plan, const TfgPiece *piece)
{
  Winograd self = describe (plan, piece);
  gint64 n_pairs = self.n_inputs * self.n_outputs;

  for (gint64 i = 0; i < n_pairs; i += plan->vectors->lanes)
    self.vectors->restore_weight (self.sums + i, self.sum_step, piece->partial + i, n_pairs);
}

static gboolean
unpack (const TfgPlan *plan, float *total)
{
  const TfgWindow *window = &plan->convolution->window;
  float *gradient = plan->convolution->weight_gradient;
  gint64 n_inputs = window->in_channels;
  gint64 n_outputs = window->out_channels;

  if (window->layout == TFG_LAYOUT_CHANNELS_LAST)
    plan->vectors->transpose (total, n_outputs, 9 * n_inputs, n_outputs, gradient, 9 * n_inputs);
  else
    for (gint64 i = 0; i < n_inputs; i++)
      plan->vectors->transpose (total + i * n_outputs, n_inputs * n_outputs, 9, n_outputs,
                                gradient + 9 * i, 9 * n_inputs);
  return TRUE;
}

const TfgMethod tfg_method_winograd = {
  .tile = 4,
  .piece_pixels = 512,
  .least_pixels = 256,
  .prepare = prepare,
  .pack = pack,
  .forward = forward,
  .backward = backward,
  .flush = flush,
  .unpack = unpack,
};
