#include "config.h"

#include "tfg-cpu-group-loops-private.h"
#include "tfg-cpu-random-private.h"
#include "tfg-training-ops-private.h"

static gboolean
run_accumulate (TfgKernelCall *call, GError **error)
{
  const TfgTensor *scores = &call->inputs[1];
  double *totals = call->inputs[0].data;
  double sum = 0;

  if (scores->dtype == TFG_DTYPE_FLOAT32 || scores->dtype == TFG_DTYPE_FLOAT64)
    tfg_group_loops_get (scores->dtype)
        ->sum (tfg_tile_of_rows (0, 1, scores->size), scores->data, &sum);
  else
    for (gint64 i = 0; i < scores->size; i++)
      sum += tfg_tensor_get (scores, i);

  totals[0] += sum;
  totals[1] += (double) scores->size;
  tfg_tensor_set (&call->outputs[0], 0, 0);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (accumulate, .func = run_accumulate);

/* Fisher and Yates's shuffle, in the form that fills the array as it goes. A draw has 64 bits, so
 * the remainder's bias is far below anything that can be observed. */
static gboolean
run_sample_order (TfgKernelCall *call, GError **error)
{
  const TfgSampleOrderParams *params = call->params;
  TfgRandomStream stream =
      params->seed < 0 ? call->random : (TfgRandomStream){ params->seed, params->epoch };
  gint64 *order = call->outputs[0].data;

  for (gint64 i = 0; i < params->length; i++)
    {
      order[i] = i;
      if (params->shuffle)
        {
          TfgPhiloxBlock block = tfg_philox (stream, i);
          guint64 other = ((guint64) block.words[0] << 32 | block.words[1]) % (guint64) (i + 1);

          order[i] = order[other];
          order[other] = i;
        }
    }
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (sample_order, .func = run_sample_order);
