#include "config.h"

#include <stdatomic.h>

#include "tfg-cpu-convolution-private.h"

/* Everything here is cut by shape alone, because the cuts decide the order of the sums. */

#define WANTED_PIECES 32
/* Bands have their padding written out. A method that could skip it gets so many images whole. */
#define ENOUGH_IMAGES 8
/* Multiplications that are worth a piece. */
#define GRAIN (1 << 18)

/* A part is a run of pieces with partial sums of its own. More of them balance better, but all
 * together should stay within so many floats. */
#define MAX_PARTS 16
#define PARTIALS_BUDGET (1 << 20)
/* Clearing a part's sums and adding them up is cheap beside the work on so many pixels. */
#define PART_PIXELS 512

typedef struct
{
  TfgPlan plan;
  const TfgMethod *method;

  gint64 n_pieces;
  /* Of each image, along its outermost spatial axis. */
  gint64 n_bands;
  gint64 n_parts;

  gboolean stages_input;
  gboolean stages_output;
  gboolean stages_x_gradient;
  /* x's gradient is cleared, and the pieces are added to it. */
  gboolean adds_input;

  /* Neighbouring bands overlap in x's gradient, so each part holds back that of its first piece
   * until all have run. */
  gint64 held_size;
  float *held;
  gint64 parity;

  /* Where each thing lies in a lane, in floats; the method's scratch space is at its start. */
  gint64 x_offset;
  gint64 x_gradient_offset;
  gint64 output_offset;
  gint64 spare_offset;
  gint64 lane_size;
  float *lanes;

  /* A part has the weight's partial sum, and then the bias's. */
  gint64 part_size;
  float *partials;

  atomic_bool failed;
} Job;

static gboolean
cut_pieces (Job *job)
{
  const TfgConvolution *convolution = job->plan.convolution;
  const TfgWindow *window = &convolution->window;
  TfgPieceShape *shapes = job->plan.shapes;
  int outer = 3 - window->n_axes;
  gint64 height = window->output[outer];
  gint64 image_pixels = tfg_volume (window->output);
  gint64 pixel_work = tfg_window_weight_steps (window).image * window->out_channels;
  gint64 least = MAX (job->method->least_pixels, GRAIN / pixel_work);
  gint64 target =
      MIN (MAX (window->batch * image_pixels / WANTED_PIECES, least), job->method->piece_pixels);
  gint64 n_images = 1;
  gint64 n_rows = height;

  while (2 * n_images * image_pixels <= target)
    n_images *= 2;
  n_images = MIN (n_images, window->batch);

  if (job->method->own_padding > 0 && window->batch >= ENOUGH_IMAGES)
    target = MAX (target, job->method->piece_pixels / 2);
  if (image_pixels >= 2 * target)
    {
      n_rows = tfg_count_blocks (height, tfg_round_to_blocks (image_pixels / target, 2));
      /* A band may overlap its neighbours, but not theirs. */
      if (convolution->x_gradient != NULL)
        n_rows = MAX (n_rows, tfg_window_span (window, outer) / window->stride[outer]);
      n_rows = MIN (tfg_round_to_blocks (n_rows, job->method->tile), height);
    }

  job->n_bands = tfg_count_blocks (height, n_rows);
  job->n_pieces = tfg_count_blocks (window->batch, n_images) * job->n_bands;
  return tfg_piece_shape_init (&shapes[0], window, job->method, n_images, n_rows) &&
         tfg_piece_shape_init (&shapes[1], window, job->method, (window->batch - 1) % n_images + 1,
                               (height - 1) % n_rows + 1);
}

static void
choose_staging (Job *job)
{
  const TfgConvolution *convolution = job->plan.convolution;
  const TfgWindow *window = &convolution->window;
  const TfgPieceShape *shape = &job->plan.shapes[0];
  int outer = 3 - window->n_axes;
  gboolean banded = job->n_bands > 1;
  gboolean transposed = window->layout == TFG_LAYOUT_CHANNELS_FIRST;

  job->stages_input = transposed;
  job->adds_input = banded;
  for (int i = 0; i < 3; i++)
    {
      gint64 extent = shape->input[i];

      if (banded && i == outer)
        extent = (job->n_bands - 1) * shape->output[i] * window->stride[i] +
                 job->plan.shapes[1].input[i];
      job->stages_input |= window->padding[i] > shape->padding[i] || extent != window->input[i];
      job->adds_input |= extent + shape->padding[i] < window->padding[i] + window->input[i];
    }

  job->stages_x_gradient =
      job->stages_input || (banded && tfg_window_span (window, outer) != window->stride[outer]);
  job->adds_input &= job->stages_x_gradient;

  job->stages_output = transposed;
  if (convolution->backward)
    job->stages_output |=
        convolution->relu || window->out_channels / window->groups % job->plan.vectors->lanes != 0;
}

static gint64
reserve (Job *job, gboolean needed, gint64 size)
{
  gint64 offset = job->lane_size;

  if (needed)
    job->lane_size += tfg_align_floats (size);
  return offset;
}

static void
lay_out_memory (Job *job)
{
  const TfgPlan *plan = &job->plan;
  const TfgConvolution *convolution = plan->convolution;
  const TfgWindow *window = &convolution->window;
  gint64 input_size = tfg_piece_count_inputs (&plan->shapes[0]) * window->in_channels;
  gint64 output_size = tfg_piece_count_outputs (&plan->shapes[0]) * window->out_channels;
  gboolean reads_x = !convolution->backward || convolution->weight_gradient != NULL;
  gboolean stages_x_gradient = convolution->x_gradient != NULL && job->stages_x_gradient;

  job->lane_size = tfg_align_floats (plan->scratch_size);
  job->x_offset = reserve (job, reads_x && job->stages_input, input_size);
  job->x_gradient_offset = reserve (job, stages_x_gradient, input_size);
  if (stages_x_gradient && job->n_bands > 1)
    job->held_size = tfg_align_floats (input_size);
  job->output_offset = reserve (job, job->stages_output, output_size + plan->vectors->lanes);
  job->spare_offset = reserve (job,
                               convolution->backward && convolution->relu &&
                                   window->layout == TFG_LAYOUT_CHANNELS_FIRST,
                               output_size);

  job->part_size = tfg_align_floats (plan->partial_size);
  if (convolution->bias_gradient != NULL)
    job->part_size += tfg_align_floats (window->out_channels);

  job->n_parts = job->n_pieces;
  if (job->part_size + job->held_size > 0)
    job->n_parts =
        MIN (job->n_pieces,
             CLAMP (PARTIALS_BUDGET / (job->part_size + job->held_size) / 2 * 2, 2, MAX_PARTS));
  if (plan->partial_size > 0)
    {
      gint64 n_pixels = window->batch * tfg_volume (window->output);

      job->n_parts = MIN (job->n_parts, MAX (MAX_PARTS / 2, n_pixels / PART_PIXELS / 4 * 4));
    }
  /* A flush costs about a tenth of a piece. */
  if (job->method->flush != NULL && convolution->weight_gradient != NULL)
    job->n_parts = MIN (job->n_parts, MAX (MAX_PARTS / 2, job->n_pieces / 8 * 2));
}

/* Longer and shorter parts alternate, so that each worker's share is as long as the others. */
static gint64
find_first_piece (const Job *job, gint64 part)
{
  return job->n_pieces * part / job->n_parts;
}

static void
find_piece (const Job *job, gint64 index, TfgPiece *piece)
{
  const TfgPieceShape *shapes = job->plan.shapes;
  gint64 band = index % job->n_bands;

  piece->shape_index = job->n_bands > 1 ? band == job->n_bands - 1 : index == job->n_pieces - 1;
  piece->shape = &shapes[piece->shape_index];
  piece->image = index / job->n_bands * shapes[0].n_images;
  piece->row = band * shapes[0].output[3 - job->plan.convolution->window.n_axes];
}

/* For a piece that is not staged. */
static gint64
locate_input (const Job *job, const TfgPiece *piece)
{
  const TfgWindow *window = &job->plan.convolution->window;
  int outer = 3 - window->n_axes;
  gint64 image_size = tfg_window_input_steps (window).image;

  return piece->image * image_size +
         piece->row * window->stride[outer] * (image_size / window->input[outer]);
}

static const float *
get_input (const Job *job, const TfgPiece *piece)
{
  if (!job->stages_input)
    return (const float *) job->plan.convolution->x + locate_input (job, piece);

  tfg_stage_input (&job->plan, piece, piece->scratch + job->x_offset);
  return piece->scratch + job->x_offset;
}

static gboolean
run_forward (const Job *job, TfgPiece *piece)
{
  const TfgPlan *plan = &job->plan;

  piece->x = get_input (job, piece);
  piece->output = job->stages_output
                      ? piece->scratch + job->output_offset
                      : (float *) plan->convolution->output + tfg_piece_locate_output (plan, piece);
  if (!job->method->forward (plan, piece))
    return FALSE;
  if (job->stages_output)
    tfg_unstage_output (plan, piece);
  return TRUE;
}

static gboolean
run_backward (const Job *job, TfgPiece *piece, gint64 part)
{
  const TfgPlan *plan = &job->plan;
  float *partials = job->partials + part * job->part_size;
  gboolean holds_back = piece->is_first && job->held_size > 0;
  const TfgConvolution *convolution = plan->convolution;
  gint64 channels = convolution->window.out_channels;

  piece->gradient = (const float *) convolution->gradient + tfg_piece_locate_output (plan, piece);
  if (job->stages_output)
    {
      float *staged = piece->scratch + job->output_offset;

      tfg_stage_gradient (plan, piece, staged, piece->scratch + job->spare_offset);
      memset (staged + tfg_piece_count_outputs (piece->shape) * channels, 0,
              plan->vectors->lanes * sizeof (float));
      piece->gradient = staged;
    }

  if (convolution->bias_gradient != NULL)
    plan->vectors->add_rows (piece->gradient, channels, tfg_piece_count_outputs (piece->shape),
                             channels, partials + tfg_align_floats (plan->partial_size));
  if (convolution->weight_gradient != NULL)
    {
      piece->x = get_input (job, piece);
      piece->partial = partials;
    }
  if (holds_back)
    piece->x_gradient = job->held + part * job->held_size;
  else if (convolution->x_gradient != NULL)
    piece->x_gradient = job->stages_x_gradient
                            ? piece->scratch + job->x_gradient_offset
                            : (float *) convolution->x_gradient + locate_input (job, piece);

  if (!job->method->backward (plan, piece))
    return FALSE;
  if (piece->x_gradient != NULL && job->stages_x_gradient && !holds_back)
    tfg_unstage_input (plan, piece, job->adds_input);
  return TRUE;
}

static void
run_part (gint64 part, guint lane, gpointer data)
{
  Job *job = data;
  gint64 end = find_first_piece (job, part + 1);
  TfgPiece piece = { .scratch = job->lanes + lane * job->lane_size, .is_first = TRUE };

  memset (job->partials + part * job->part_size, 0, job->part_size * sizeof (float));

  for (gint64 i = find_first_piece (job, part); i < end; i++)
    {
      find_piece (job, i, &piece);
      if (!(job->plan.convolution->backward ? run_backward (job, &piece, part)
                                            : run_forward (job, &piece)))
        job->failed = TRUE;
      piece.is_first = FALSE;
    }

  if (piece.partial != NULL && job->method->flush != NULL)
    job->method->flush (&job->plan, &piece);
}

/* Even parts go first, and then the odd: a part may be a single band. */
static void
add_held_piece (gint64 slice, guint lane, gpointer data)
{
  const Job *job = data;
  gint64 part = 2 * slice + job->parity;
  TfgPiece piece = { .x_gradient = job->held + part * job->held_size };

  find_piece (job, find_first_piece (job, part), &piece);
  tfg_unstage_input (&job->plan, &piece, TRUE);
}

static void
add_to_first_part (gint64 begin, gint64 end, gpointer data)
{
  const Job *job = data;

  job->plan.vectors->add_rows (job->partials + job->part_size + begin, job->part_size,
                               job->n_parts - 1, end - begin, job->partials + begin);
}

static void
clear_floats (gint64 begin, gint64 end, gpointer data)
{
  memset ((float *) data + begin, 0, (end - begin) * sizeof (float));
}

static gboolean
run_parts (Job *job, guint width)
{
  const TfgPlan *plan = &job->plan;
  const TfgConvolution *convolution = plan->convolution;
  const TfgWindow *window = &convolution->window;

  if (!job->method->pack (plan))
    return FALSE;
  if (convolution->x_gradient != NULL && job->adds_input)
    tfg_parallel_range (window->batch * tfg_window_input_steps (window).image, 1 << 15,
                        clear_floats, convolution->x_gradient);

  tfg_parallel_for (job->n_parts, width, run_part, job);
  if (job->failed)
    return FALSE;
  for (job->parity = 0; job->held_size > 0 && job->parity < 2; job->parity++)
    tfg_parallel_for ((job->n_parts + 1 - job->parity) / 2, width, add_held_piece, job);

  if (job->part_size > 0)
    tfg_parallel_range (job->part_size, 4096, add_to_first_part, job);
  if (convolution->bias_gradient != NULL)
    memcpy (convolution->bias_gradient, job->partials + tfg_align_floats (plan->partial_size),
            window->out_channels * sizeof (float));
  return convolution->weight_gradient == NULL || job->method->unpack (plan, job->partials);
}

static gboolean
run_job (TfgKernelCall *call, Job *job, GError **error)
{
  TfgPlan *plan = &job->plan;

  if (plan->convolution->weight_gradient == NULL)
    plan->partial_size = 0;
  choose_staging (job);
  lay_out_memory (job);

  guint width = (guint) MIN (tfg_parallel_get_width (), job->n_parts);
  gint64 shared_size = tfg_align_floats (plan->shared_size);
  gint64 partials_size = job->n_parts * (job->part_size + job->held_size);

  plan->shared =
      tfg_get_temp_floats (call, shared_size + partials_size + width * job->lane_size, error);
  if (plan->shared == NULL)
    return FALSE;
  job->partials = plan->shared + shared_size;
  job->held = job->partials + job->n_parts * job->part_size;
  job->lanes = job->partials + partials_size;

  return run_parts (job, width) ||
         tfg_fail (error, TFG_ERROR_FAILED, _ ("oneDNN could not run the convolution"));
}

gboolean
tfg_convolution_run_in_pieces (TfgKernelCall *call,
                               const TfgConvolution *convolution,
                               const TfgMethod *method,
                               gboolean *done,
                               GError **error)
{
  Job job = { .plan = { convolution, call->kernel_data }, .method = method };

  *done = cut_pieces (&job) && method->prepare (&job.plan);

  gboolean success = !*done || run_job (call, &job, error);

  if (method->release != NULL)
    method->release (&job.plan);
  return success;
}
