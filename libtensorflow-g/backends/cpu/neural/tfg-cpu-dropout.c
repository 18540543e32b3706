#include "config.h"

#include "tfg-cpu-group-loops-private.h"
#include "tfg-cpu-random-private.h"

#define PIECE 1024
#define GRAIN 8192

static void
apply_mask (const TfgKernelCall *call, const guint8 *kept, gint64 begin, gint64 end)
{
  double rate = ((const TfgDropoutParams *) call->params)->rate;

  tfg_group_loops_get (call->inputs[0].dtype)
      ->keep (tfg_tile_of_rows (begin, 1, end - begin), call->inputs[0].data, kept,
              rate < 1 ? 1 / (1 - rate) : 0, call->outputs[0].data);
}

static void
drop_range (gint64 begin, gint64 end, gpointer data)
{
  const TfgKernelCall *call = data;
  /* 31 bits, so that a rate of 1 has a threshold above every draw. */
  guint32 threshold = (guint32) (((const TfgDropoutParams *) call->params)->rate * 0x1p31);
  guint8 *kept = call->outputs[1].data;
  guint32 words[PIECE] = { 0 };
  guint8 piece[PIECE];

  for (gint64 first = begin; first < end; first += PIECE)
    {
      gint64 count = MIN (PIECE, end - first);

      tfg_cpu_random_words (call->random, first, count, words);
      /* The fixed count lets the compiler vectorize this for the baseline. */
      for (int i = 0; i < PIECE; i++)
        piece[i] = words[i] >> 1 >= threshold;
      memcpy (kept + first, piece, count);
      apply_mask (call, kept, first, first + count);
    }
}

static gboolean
run_dropout (TfgKernelCall *call, GError **error)
{
  if (call->training)
    tfg_parallel_range (call->inputs[0].size, GRAIN, drop_range, call);
  else if (call->outputs[0].data != call->inputs[0].data)
    return tfg_cpu_run_step (call, "copy", NULL, call->inputs, 1, call->outputs, 1, error);
  return TRUE;
}

static void
backward_range (gint64 begin, gint64 end, gpointer data)
{
  const TfgKernelCall *call = data;

  apply_mask (call, call->inputs[1].data, begin, end);
}

static gboolean
run_dropout_backward (TfgKernelCall *call, GError **error)
{
  tfg_parallel_range (call->inputs[0].size, 4 * (gint64) GRAIN, backward_range, call);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (dropout, .func = run_dropout, .flags = TFG_CPU_KERNEL_WIDEN_HALF);
TFG_DEFINE_CPU_KERNEL (dropout_backward,
                       .func = run_dropout_backward,
                       .flags = TFG_CPU_KERNEL_WIDEN_HALF);
