#include "config.h"

#include <math.h>

#include "tfg-cpu-group-loops-private.h"

#define PIECE 2048
#define PIECES_PER_GRAIN 16

typedef struct
{
  const TfgKernelCall *call;
  const TfgGroupLoops *loops;
  /* One for each piece, or NULL if the squares are the result. */
  double *sums;
} Job;

static void
run_pieces (gint64 begin, gint64 end, gpointer data)
{
  const Job *job = data;
  const TfgTensor *inputs = job->call->inputs;
  union
  {
    float singles[PIECE];
    double doubles[PIECE];
  } scratch;

  for (gint64 i = begin; i < end; i++)
    {
      TfgTile tile = tfg_tile_of_rows (0, 1, MIN (PIECE, inputs[0].size - i * PIECE));
      gsize skipped = i * PIECE * tfg_dtype_size (inputs[0].dtype);
      char *squares =
          job->sums != NULL ? (char *) &scratch : (char *) job->call->outputs[0].data + skipped;

      job->loops->squared_difference (tile, (const char *) inputs[0].data + skipped,
                                      (const char *) inputs[1].data + skipped, squares);
      if (job->sums != NULL)
        job->loops->sum (tile, squares, &job->sums[i]);
    }
}

static gboolean
run_squared_error (TfgKernelCall *call, GError **error)
{
  TfgLossReduction reduction = ((const TfgSquaredErrorParams *) call->params)->reduction;
  gint64 size = call->inputs[0].size;
  gint64 n_pieces = tfg_count_parts (size, PIECE);
  Job job = { call, tfg_group_loops_get (call->inputs[0].dtype) };
  double total = 0;

  if (reduction != TFG_LOSS_NONE)
    {
      job.sums = tfg_kernel_call_get_temp (call, MAX (n_pieces, 1) * sizeof (double), error);
      if (job.sums == NULL)
        return FALSE;
    }

  tfg_parallel_range (n_pieces, PIECES_PER_GRAIN, run_pieces, &job);
  if (reduction == TFG_LOSS_NONE)
    return TRUE;

  for (gint64 i = 0; i < n_pieces; i++)
    total += job.sums[i];
  if (reduction == TFG_LOSS_MEAN)
    total = size > 0 ? total / (double) size : NAN;
  tfg_tensor_set (&call->outputs[0], 0, total);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (squared_error,
                       .func = run_squared_error,
                       .flags = TFG_CPU_KERNEL_WIDEN_HALF);
