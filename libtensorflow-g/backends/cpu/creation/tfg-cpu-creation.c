#include "config.h"

#include <math.h>
#include <string.h>

#include "tfg-cpu-generate-private.h"

typedef struct
{
  const TfgTensor *output;
  TfgDType dtype;
  TfgChunkFunc func;
  gconstpointer data;
} Generation;

static void
generate_range (gint64 begin, gint64 end, gpointer data)
{
  const Generation *generation = data;
  const TfgTensor *output = generation->output;
  TfgChunk chunk;

  for (gint64 first = begin; first < end; first += TFG_CHUNK_SIZE)
    {
      generation->func (generation->data, first, &chunk);
      tfg_cpu_cast ((char *) output->data + first * tfg_dtype_size (output->dtype), output->dtype,
                    &chunk, generation->dtype, MIN (TFG_CHUNK_SIZE, end - first));
    }
}

void
tfg_cpu_generate (const TfgTensor *output,
                  TfgDType dtype,
                  guint cost,
                  TfgChunkFunc func,
                  gconstpointer data)
{
  gint64 grain = MAX (TFG_MAP_GRAIN / cost / TFG_CHUNK_SIZE, 1) * TFG_CHUNK_SIZE;

  tfg_parallel_range (output->size, grain, generate_range,
                      &(Generation){ output, dtype, func, data });
}

typedef struct
{
  char *data;
  gsize size;
  guint64 element;
} Filling;

static void
fill_range (gint64 begin, gint64 end, gpointer data)
{
  const Filling *filling = data;

  tfg_cpu_fill (filling->data + begin * filling->size, &filling->element, filling->size,
                end - begin);
}

static void
fill (const TfgTensor *output, TfgScalar value)
{
  Filling filling = { output->data, tfg_dtype_size (output->dtype) };

  tfg_scalar_store (value, output->dtype, &filling.element);
  tfg_parallel_range (output->size, 2 * TFG_MAP_GRAIN, fill_range, &filling);
}

static gboolean
run_full (TfgKernelCall *call, GError **error)
{
  fill (&call->outputs[0], ((const TfgFullParams *) call->params)->value);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (full, .func = run_full);

static gboolean
run_eye (TfgKernelCall *call, GError **error)
{
  const TfgEyeParams *params = call->params;
  const TfgTensor *output = &call->outputs[0];
  gint64 offset = CLAMP (params->offset, -params->rows, params->columns);
  gint64 end = MIN (params->rows, params->columns - offset);

  fill (output, TFG_SCALAR_INT (0));
  for (gint64 row = MAX (-offset, 0); row < end; row++)
    tfg_scalar_store (TFG_SCALAR_INT (1), output->dtype,
                      (char *) output->data +
                          (row * params->columns + row + offset) * tfg_dtype_size (output->dtype));
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (eye, .func = run_eye);

static void
step_integers (gconstpointer data, gint64 first, TfgChunk *chunk)
{
  const TfgArangeParams *params = data;
  guint64 step = params->step.natural;
  guint64 value = params->start.natural + first * step;

  for (int i = 0; i < TFG_CHUNK_SIZE; i++, value += step)
    chunk->u64[i] = value;
}

static void
step_floats (gconstpointer data, gint64 first, TfgChunk *chunk)
{
  const TfgArangeParams *params = data;
  double start = params->start.real, step = params->step.real;

  for (int i = 0; i < TFG_CHUNK_SIZE; i++)
    chunk->f64[i] = start + ((double) first + i) * step;
}

static gboolean
run_arange (TfgKernelCall *call, GError **error)
{
  TfgArangeParams params = *(const TfgArangeParams *) call->params;

  /* An integer output takes the low bits, but a float must not see these as negative. */
  if (tfg_dtype_is_float (params.dtype) &&
      (params.start.kind == TFG_KIND_UNSIGNED || params.stop.kind == TFG_KIND_UNSIGNED))
    {
      params.start = TFG_SCALAR_FLOAT (tfg_scalar_to_double (params.start));
      params.step = TFG_SCALAR_FLOAT (tfg_scalar_to_double (params.step));
    }

  if (params.start.kind == TFG_KIND_FLOAT)
    tfg_cpu_generate (&call->outputs[0], TFG_DTYPE_FLOAT64, 2, step_floats, &params);
  else
    tfg_cpu_generate (&call->outputs[0], TFG_DTYPE_INT64, 2, step_integers, &params);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (arange, .func = run_arange);

static void
space_evenly (gconstpointer data, gint64 first, TfgChunk *chunk)
{
  const TfgLinspaceParams *params = data;
  gint64 n_steps = params->num - (params->endpoint ? 1 : 0);
  TfgArangeParams steps = {
    .start = TFG_SCALAR_FLOAT (params->start),
    .step = TFG_SCALAR_FLOAT ((params->stop - params->start) / (double) MAX (n_steps, 1)),
  };

  step_floats (&steps, first, chunk);
  if (n_steps > 0 && n_steps < params->num && n_steps - first < TFG_CHUNK_SIZE)
    chunk->f64[n_steps - first] = params->stop;
  if (!tfg_dtype_is_float (params->dtype))
    for (int i = 0; i < TFG_CHUNK_SIZE; i++)
      chunk->f64[i] = floor (chunk->f64[i]);
}

static gboolean
run_linspace (TfgKernelCall *call, GError **error)
{
  tfg_cpu_generate (&call->outputs[0], TFG_DTYPE_FLOAT64, 2, space_evenly, call->params);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (linspace, .func = run_linspace);
