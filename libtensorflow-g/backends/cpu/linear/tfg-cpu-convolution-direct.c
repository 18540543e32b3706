#include "config.h"

#include "tfg-cpu-convolution-private.h"
#include "tfg-cpu-product-private.h"

/* A convolution as a matrix product whose left factor is never built: the element for a pixel and a
 * term of the filter is in the staged input, at the sum of their two offsets. */

/* Pixels whose share of x's gradient is computed before it is spread. */
#define SPREAD_PIXELS 48

typedef struct
{
  const TfgWindow *window;
  gint64 panel;
  /* The terms in a filter, and the channels in a group. */
  gint64 n_terms;
  gint64 n_inputs;
  gint64 n_outputs;
  gint64 n_pixels;
  /* The outputs of a group, in whole vectors. */
  gint64 partial_step;
  /* Of the packed weights of one group. */
  gint64 group_size;

  /* The shared space. The offsets for the last piece are the first of those for the others. */
  gint64 *pixel_offsets;
  gint64 *term_offsets;
  float *weights;
} Direct;

static Direct
describe (const TfgPlan *plan)
{
  const TfgWindow *window = &plan->convolution->window;
  Direct self = {
    .window = window,
    .panel = 2 * plan->vectors->lanes,
    .n_terms = tfg_window_weight_steps (window).image,
    .n_inputs = window->in_channels / window->groups,
    .n_outputs = window->out_channels / window->groups,
    .n_pixels = tfg_piece_count_outputs (&plan->shapes[0]),
  };

  self.partial_step = tfg_round_to_blocks (self.n_outputs, plan->vectors->lanes);
  if (!plan->convolution->backward)
    self.group_size = tfg_round_to_blocks (self.n_outputs, self.panel) * self.n_terms;
  else if (plan->convolution->x_gradient != NULL)
    self.group_size = tfg_round_to_blocks (self.n_terms, self.panel) * self.n_outputs;

  if (plan->shared != NULL)
    {
      self.weights = plan->shared;
      self.pixel_offsets = (gint64 *) (self.weights + window->groups * self.group_size);
      self.term_offsets = self.pixel_offsets + self.n_pixels;
    }
  return self;
}

static gboolean
prepare (TfgPlan *plan)
{
  Direct self = describe (plan);

  plan->shared_size = self.window->groups * self.group_size + 2 * (self.n_pixels + self.n_terms);
  plan->partial_size = self.window->groups * self.n_terms * self.partial_step;
  if (plan->convolution->x_gradient != NULL)
    plan->scratch_size = (gint64) SPREAD_PIXELS * TFG_COLUMN_BLOCK;
  return TRUE;
}

static gboolean
pack (const TfgPlan *plan)
{
  Direct self = describe (plan);

  tfg_piece_list_offsets (self.window, &plan->shapes[0], self.pixel_offsets, self.term_offsets);
  for (gint64 group = 0; self.group_size > 0 && group < self.window->groups; group++)
    {
      const float *weight =
          (const float *) plan->convolution->weight + group * self.n_outputs * self.n_terms;
      float *panels = self.weights + group * self.group_size;

      if (plan->convolution->backward)
        tfg_pack_panels (plan->vectors, weight, self.n_terms, 1, self.n_outputs, self.n_terms,
                         panels);
      else
        tfg_pack_panels (plan->vectors, weight, 1, self.n_terms, self.n_terms, self.n_outputs,
                         panels);
    }
  return TRUE;
}

static gboolean
forward (const TfgPlan *plan, const TfgPiece *piece)
{
  Direct self = describe (plan);
  const float *bias = plan->convolution->bias;

  for (gint64 group = 0; group < self.window->groups; group++)
    tfg_multiply_in_blocks (plan->vectors,
                            &(TfgBlock){
                                .rows = tfg_piece_count_outputs (piece->shape),
                                .columns = self.n_outputs,
                                .depth = self.n_terms,
                                .a = piece->x + group * self.n_inputs,
                                .row_offsets = self.pixel_offsets,
                                .depth_offsets = self.term_offsets,
                                .b = self.weights + group * self.group_size,
                                .b_step = self.panel,
                                .b_panel_step = self.panel * self.n_terms,
                                .c = piece->output + group * self.n_outputs,
                                .c_step = self.window->out_channels,
                                .bias = bias != NULL ? bias + group * self.n_outputs : NULL,
                                .relu = plan->convolution->relu,
                            });
  return TRUE;
}

/* The partial sum has a matrix of terms × outputs for each group. Its spare columns are never
 * read. */
static void
add_weight_gradient (const TfgPlan *plan, const Direct *self, const TfgPiece *piece, gint64 group)
{
  tfg_multiply_in_blocks (plan->vectors,
                          &(TfgBlock){
                              .rows = self->n_terms,
                              .columns = self->partial_step,
                              .depth = tfg_piece_count_outputs (piece->shape),
                              .a = piece->x + group * self->n_inputs,
                              .row_offsets = self->term_offsets,
                              .depth_offsets = self->pixel_offsets,
                              .b = piece->gradient + group * self->n_outputs,
                              .b_step = self->window->out_channels,
                              .b_panel_step = self->panel,
                              .c = piece->partial + group * self->n_terms * self->partial_step,
                              .c_step = self->partial_step,
                              .accumulate = TRUE,
                          });
}

static void
spread (const float *from, gint64 step, const gint64 *offsets, gint64 count, float *to)
{
#pragma GCC unroll 4
  for (gint64 i = 0; i < count; i++)
    to[offsets[i]] += from[i * step];
}

/* How many of @count offsets follow the first without a gap. */
static gint64
measure_run (const gint64 *offsets, gint64 count)
{
  gint64 length = 1;

  while (length < count && offsets[length] == offsets[0] + length)
    length++;
  return length;
}

/* Adds the block's result to the windows of its pixels. */
static void
spread_block (const TfgPlan *plan,
              const TfgBlock *block,
              const gint64 *pixel_offsets,
              const gint64 *term_offsets,
              gint64 n_terms,
              float *x_gradient)
{
  const TfgWindow *window = &plan->convolution->window;

  /* With few channels, each run would wait for the stores of the one before, which it overlaps. */
  if (window->layout == TFG_LAYOUT_CHANNELS_FIRST ||
      window->in_channels / window->groups < plan->vectors->lanes)
    /* Term by term, because one term never meets the same element twice. */
    for (gint64 j = 0; j < n_terms; j++)
      spread (block->c + j, block->c_step, pixel_offsets, block->rows,
              x_gradient + term_offsets[j]);
  else
    for (gint64 j = 0, run; j < n_terms; j += run)
      {
        run = measure_run (term_offsets + j, n_terms - j);
        plan->vectors->spread_rows (block->c + j, block->c_step, block->rows, run, pixel_offsets,
                                    x_gradient + term_offsets[j]);
      }
}

static void
add_x_gradient (const TfgPlan *plan, const Direct *self, const TfgPiece *piece, gint64 group)
{
  gint64 n_pixels = tfg_piece_count_outputs (piece->shape);
  float *x_gradient = piece->x_gradient + group * self->n_inputs;
  TfgBlock block = {
    .depth = self->n_outputs,
    .a_row_step = self->window->out_channels,
    .a_depth_step = 1,
    .b_step = self->panel,
    .b_panel_step = self->panel * self->n_outputs,
    .c = piece->scratch,
  };

  for (gint64 term = 0; term < self->n_terms; term += TFG_COLUMN_BLOCK)
    for (gint64 pixel = 0; pixel < n_pixels; pixel += SPREAD_PIXELS)
      {
        gint64 n_terms = MIN (TFG_COLUMN_BLOCK, self->n_terms - term);

        block.rows = MIN (SPREAD_PIXELS, n_pixels - pixel);
        block.columns = block.c_step = tfg_round_to_blocks (n_terms, plan->vectors->lanes);
        block.a = piece->gradient + pixel * block.a_row_step + group * self->n_outputs;
        block.b = self->weights + group * self->group_size + term * self->n_outputs;
        tfg_multiply_in_blocks (plan->vectors, &block);
        spread_block (plan, &block, self->pixel_offsets + pixel, self->term_offsets + term, n_terms,
                      x_gradient);
      }
}

static gboolean
backward (const TfgPlan *plan, const TfgPiece *piece)
{
  Direct self = describe (plan);

  if (piece->x_gradient != NULL)
    memset (piece->x_gradient, 0,
            tfg_piece_count_inputs (piece->shape) * self.window->in_channels * sizeof (float));

  for (gint64 group = 0; group < self.window->groups; group++)
    {
      if (piece->partial != NULL)
        add_weight_gradient (plan, &self, piece, group);
      if (piece->x_gradient != NULL)
        add_x_gradient (plan, &self, piece, group);
    }
  return TRUE;
}

static gboolean
unpack (const TfgPlan *plan, float *total)
{
  Direct self = describe (plan);
  float *gradient = plan->convolution->weight_gradient;

  for (gint64 i = 0; i < self.window->groups; i++)
    plan->vectors->transpose (total + i * self.n_terms * self.partial_step, self.partial_step,
                              self.n_terms, self.n_outputs,
                              gradient + i * self.n_terms * self.n_outputs, self.n_terms);
  return TRUE;
}

const TfgMethod tfg_method_direct = {
  .tile = 1,
  .piece_pixels = 1024,
  .least_pixels = 96,
  .prepare = prepare,
  .pack = pack,
  .forward = forward,
  .backward = backward,
  .unpack = unpack,
};
