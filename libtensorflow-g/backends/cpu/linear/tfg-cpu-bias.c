#include "config.h"

#include "tfg-cpu-linear-private.h"

/* Elements that are worth a slice. */
#define GRAIN 32768
#define MAX_PARTS 32

/* An array as (outer, channels, inner). */
typedef struct
{
  const TfgLinearVectors *vectors;
  TfgDType dtype;
  gint64 outer;
  gint64 channels;
  gint64 inner;
  gboolean relu;

  gconstpointer bias;
  gpointer output;

  /* For the gradients; the last two are NULL unless wanted. */
  gconstpointer gradient;
  gpointer masked;
  gpointer sums;
  gint64 n_parts;
} Job;

static Job
describe (const TfgKernelCall *call, const TfgTensor *output, int axis, TfgActivation activation)
{
  const TfgShape *shape = &output->shape;
  gint64 inner = tfg_shape_product (shape, axis + 1, shape->ndim);

  return (Job){
    .vectors = inner == 1 ? tfg_linear_get_vectors (call) : NULL,
    .dtype = output->dtype,
    .outer = tfg_shape_product (shape, 0, axis),
    .channels = shape->dims[axis],
    .inner = inner,
    .relu = activation == TFG_ACTIVATION_RELU,
    .output = output->data,
  };
}

static void
activate_rows (gint64 begin, gint64 end, gpointer data)
{
  const Job *job = data;

  job->vectors->activate ((float *) job->output + begin * job->channels, job->channels, end - begin,
                          job->channels, job->bias, job->relu);
}

static void
activate_runs (gint64 begin, gint64 end, gpointer data)
{
  const Job *job = data;

  for (gint64 run = begin; run < end; run++)
    {
      double bias =
          job->bias != NULL ? tfg_real_load (job->dtype, job->bias, run % job->channels) : 0;

      for (gint64 i = run * job->inner; i < (run + 1) * job->inner; i++)
        {
          double value = tfg_real_load (job->dtype, job->output, i) + bias;

          tfg_real_store (job->dtype, job->output, i, job->relu && value <= 0 ? 0 : value);
        }
    }
}

void
tfg_cpu_activate (const TfgKernelCall *call,
                  TfgTensor *output,
                  int axis,
                  gconstpointer bias,
                  TfgActivation activation)
{
  Job job = describe (call, output, axis, activation);

  job.bias = bias;
  if (bias == NULL && !job.relu)
    return;
  if (job.vectors != NULL)
    tfg_parallel_range (job.outer, tfg_count_blocks (GRAIN, job.channels), activate_rows, &job);
  else
    tfg_parallel_range (job.outer * job.channels, tfg_count_blocks (GRAIN, job.inner),
                        activate_runs, &job);
}

static void
differentiate_channels (gint64 begin, gint64 end, gpointer data)
{
  const Job *job = data;

  for (gint64 channel = begin; channel < end; channel++)
    {
      double sum = 0;

      for (gint64 run = channel; run < job->outer * job->channels; run += job->channels)
        for (gint64 i = run * job->inner; i < (run + 1) * job->inner; i++)
          {
            double value = tfg_real_load (job->dtype, job->gradient, i);

            if (job->relu)
              {
                value = tfg_real_load (job->dtype, job->output, i) <= 0 ? 0 : value;
                tfg_real_store (job->dtype, job->masked, i, value);
              }
            sum += value;
          }
      if (job->sums != NULL)
        tfg_real_store (job->dtype, job->sums, channel, sum);
    }
}

/* Rows are summed while they are still in the cache from being masked. */
static void
differentiate_part (gint64 part, guint lane, gpointer data)
{
  const Job *job = data;
  gint64 channels = job->channels;
  gint64 batch = CLAMP (GRAIN / channels, 1, TFG_DEPTH_BLOCK);
  gint64 end = tfg_cut_evenly (job->outer, job->n_parts, part + 1);

  for (gint64 row = tfg_cut_evenly (job->outer, job->n_parts, part); row < end; row += batch)
    {
      gint64 n_rows = MIN (batch, end - row);
      const float *rows = (const float *) job->gradient + row * channels;

      if (job->relu)
        {
          float *masked = (float *) job->masked + row * channels;

          job->vectors->mask (rows, (float *) job->output + row * channels, n_rows * channels,
                              masked);
          rows = masked;
        }
      if (job->sums != NULL)
        job->vectors->add_rows (rows, channels, n_rows, channels,
                                (float *) job->sums + part * channels);
    }
}

static gboolean
differentiate_rows (TfgKernelCall *call, Job *job, GError **error)
{
  float *total = job->sums;
  gint64 channels = job->channels;

  job->n_parts = CLAMP (job->outer * channels / GRAIN, 1, MIN (job->outer, MAX_PARTS));
  if (total != NULL)
    {
      job->sums = tfg_get_temp_floats (call, job->n_parts * channels, error);
      if (job->sums == NULL)
        return FALSE;
      memset (job->sums, 0, job->n_parts * channels * sizeof (float));
      memset (total, 0, channels * sizeof (float));
    }

  tfg_parallel_for (job->n_parts, tfg_parallel_get_width (), differentiate_part, job);
  if (total != NULL)
    job->vectors->add_rows (job->sums, channels, job->n_parts, channels, total);
  return TRUE;
}

gboolean
tfg_cpu_bias_activation_backward (TfgKernelCall *call, GError **error)
{
  const TfgBiasActivationParams *params = call->params;
  Job job = describe (call, &call->inputs[1], params->axis, params->activation);

  job.gradient = call->inputs[0].data;
  job.masked = call->outputs[0].data;
  job.sums = params->bias_wanted ? call->outputs[1].data : NULL;

  if (call->inputs[0].size == 0)
    job.outer = 0;
  else if (job.vectors != NULL)
    return differentiate_rows (call, &job, error);
  tfg_parallel_range (job.channels, tfg_count_blocks (GRAIN, MAX (job.outer * job.inner, 1)),
                      differentiate_channels, &job);
  return TRUE;
}
