#include "config.h"

#include "tfg-cpu-convolution-private.h"
#include "tfg-cpu-product-private.h"

/* With few pixels, the weight is the large thing, and copying it for every call would cost as much
 * as the arithmetic. So the windows are written out as rows instead, and each direction is one
 * matrix product that takes or gives the weight as it is. */

typedef struct
{
  TfgKernelCall *call;
  TfgPlan plan;
  TfgPiece piece;
  gint64 n_pixels;
  gint64 n_terms;
  gint64 n_outputs;
  /* Terms come in runs of this length that lie together in the staged input. */
  gint64 run;

  gint64 *pixel_offsets;
  gint64 *term_offsets;
  float *staged;
  gint64 staged_size;
  /* Pixels × terms, and pixels × outputs twice. */
  float *rows;
  float *outputs;
  float *spare;
} Job;

static gboolean
allocate (Job *job, GError **error)
{
  gint64 rows_size = tfg_align_floats (job->n_pixels * job->n_terms);
  gint64 outputs_size = tfg_align_floats (job->n_pixels * job->n_outputs);

  job->staged_size = tfg_align_floats (tfg_piece_count_inputs (job->piece.shape) *
                                       job->plan.convolution->window.in_channels);
  job->staged = tfg_get_temp_floats (
      job->call,
      job->staged_size + rows_size + 2 * outputs_size + 2 * (job->n_pixels + job->n_terms), error);
  if (job->staged == NULL)
    return FALSE;

  job->rows = job->staged + job->staged_size;
  job->outputs = job->rows + rows_size;
  job->spare = job->outputs + outputs_size;
  job->pixel_offsets = (gint64 *) (job->spare + outputs_size);
  job->term_offsets = job->pixel_offsets + job->n_pixels;
  return TRUE;
}

static void
unfold_pixels (gint64 begin, gint64 end, gpointer data)
{
  const Job *job = data;

  for (gint64 pixel = begin; pixel < end; pixel++)
    {
      const float *window = job->staged + job->pixel_offsets[pixel];
      float *row = job->rows + pixel * job->n_terms;

      if (job->run > 1)
        for (gint64 term = 0; term < job->n_terms; term += job->run)
          memcpy (row + term, window + job->term_offsets[term], job->run * sizeof (float));
      else
        for (gint64 term = 0; term < job->n_terms; term++)
          row[term] = window[job->term_offsets[term]];
    }
}

static void
unfold (Job *job)
{
  tfg_stage_input (&job->plan, &job->piece, job->staged);
  tfg_parallel_range (job->n_pixels, tfg_count_blocks (1 << 15, job->n_terms), unfold_pixels, job);
}

static void
fold (Job *job)
{
  const TfgConvolution *convolution = job->plan.convolution;
  const TfgWindow *window = &convolution->window;

  memset (job->staged, 0, job->staged_size * sizeof (float));
  for (gint64 pixel = 0; pixel < job->n_pixels; pixel++)
    {
      float *sums = job->staged + job->pixel_offsets[pixel];
      const float *row = job->rows + pixel * job->n_terms;

      if (job->run > 1)
        for (gint64 term = 0; term < job->n_terms; term += job->run)
          job->plan.vectors->add_rows (row + term, 0, 1, job->run, sums + job->term_offsets[term]);
      else
        for (gint64 term = 0; term < job->n_terms; term++)
          sums[job->term_offsets[term]] += row[term];
    }

  /* The windows may stop short of the end of x. */
  memset (convolution->x_gradient, 0,
          window->batch * tfg_window_input_steps (window).image * sizeof (float));
  job->piece.x_gradient = job->staged;
  tfg_unstage_input (&job->plan, &job->piece, FALSE);
}

static gboolean
run_forward (Job *job, GError **error)
{
  const TfgConvolution *convolution = job->plan.convolution;
  gboolean transposed = convolution->window.layout == TFG_LAYOUT_CHANNELS_FIRST;
  TfgProduct product = {
    .dtype = TFG_DTYPE_FLOAT32,
    .rows = job->n_pixels,
    .columns = job->n_outputs,
    .depth = job->n_terms,
    .a = { job->rows, job->n_terms, 1 },
    .b = { convolution->weight, job->n_terms, 1 },
    .c = transposed ? job->outputs : convolution->output,
    .bias = convolution->bias,
    .relu = convolution->relu,
  };

  unfold (job);
  if (!tfg_product_run_tuned (job->call, &product, error))
    return FALSE;
  job->piece.output = job->outputs;
  if (transposed)
    tfg_unstage_output (&job->plan, &job->piece);
  return TRUE;
}

static gboolean
run_backward (Job *job, GError **error)
{
  const TfgConvolution *convolution = job->plan.convolution;
  TfgProduct to_weight = {
    .dtype = TFG_DTYPE_FLOAT32,
    .rows = job->n_outputs,
    .columns = job->n_terms,
    .depth = job->n_pixels,
    .a = { job->outputs, 1, job->n_outputs },
    .b = { job->rows, 1, job->n_terms },
    .c = convolution->weight_gradient,
  };
  TfgProduct to_rows = {
    .dtype = TFG_DTYPE_FLOAT32,
    .rows = job->n_pixels,
    .columns = job->n_terms,
    .depth = job->n_outputs,
    .a = { job->outputs, job->n_outputs, 1 },
    .b = { convolution->weight, 1, job->n_terms },
    .c = job->rows,
  };

  tfg_stage_gradient (&job->plan, &job->piece, job->outputs, job->spare);
  if (convolution->bias_gradient != NULL)
    {
      memset (convolution->bias_gradient, 0, job->n_outputs * sizeof (float));
      job->plan.vectors->add_rows (job->outputs, job->n_outputs, job->n_pixels, job->n_outputs,
                                   convolution->bias_gradient);
    }

  if (convolution->weight_gradient != NULL)
    {
      unfold (job);
      if (!tfg_product_run_tuned (job->call, &to_weight, error))
        return FALSE;
    }

  if (convolution->x_gradient != NULL)
    {
      if (!tfg_product_run_tuned (job->call, &to_rows, error))
        return FALSE;
      fold (job);
    }
  return TRUE;
}

gboolean
tfg_convolution_run_unfolded (TfgKernelCall *call,
                              const TfgConvolution *convolution,
                              gboolean *done,
                              GError **error)
{
  const TfgWindow *window = &convolution->window;
  Job job = {
    .call = call,
    .plan = { convolution, call->kernel_data },
    .piece = { .shape = &job.plan.shapes[0] },
    .n_pixels = window->batch * tfg_volume (window->output),
    .n_terms = tfg_window_weight_steps (window).image,
    .n_outputs = window->out_channels,
    .run = window->layout == TFG_LAYOUT_CHANNELS_LAST ? window->in_channels : 1,
  };

  /* The rows are then no larger than the weight. */
  *done = window->groups == 1 && job.n_pixels <= job.n_outputs &&
          tfg_piece_shape_init (&job.plan.shapes[0], window, &tfg_method_direct, window->batch,
                                window->output[3 - window->n_axes]);
  if (!*done)
    return TRUE;

  if (!allocate (&job, error))
    return FALSE;
  tfg_piece_list_offsets (window, job.piece.shape, job.pixel_offsets, job.term_offsets);
  return convolution->backward ? run_backward (&job, error) : run_forward (&job, error);
}
