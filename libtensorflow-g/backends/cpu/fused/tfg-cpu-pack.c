#include "config.h"

#include "tfg-cpu-packed-private.h"
#include "tfg-cpu-square-private.h"

void
tfg_packed_fill_panel (float *panel,
                       const float *from,
                       gint64 columns,
                       gint64 column_step,
                       gint64 depth,
                       gint64 depth_step,
                       float scale)
{
  gint64 k = 0;

  if (columns >= WIDTH && column_step == 1)
    for (; k < depth; k++)
      UNROLLED for (gint64 j = 0; j < WIDTH; j += LANES)
          store (panel + k * WIDTH + j, scale * load (from + k * depth_step + j));
  else if (columns >= WIDTH && depth_step == 1)
    for (; k + 4 <= depth; k += 4)
      UNROLLED for (gint64 j = 0; j < WIDTH; j += 4)
      {
        TfgSquare square = tfg_square_load_transposed (from + j * column_step + k, column_step * 4);

        tfg_square_store (tfg_square_scale (square, scale), panel + k * WIDTH + j, WIDTH * 4);
      }

  for (; k < depth; k++)
    for (gint64 j = 0; j < WIDTH; j++)
      panel[k * WIDTH + j] = j < columns ? scale * from[j * column_step + k * depth_step] : 0;
}

static void
pack_panel (gint64 index, TfgSharer *sharer, gconstpointer data)
{
  const TfgKernelCall *call = data;
  TfgWeightOrder order = ((const TfgPackParams *) call->params)->order;
  const TfgTensor *weight = &call->inputs[0];
  const float *from = weight->data;
  gint64 depth = call->outputs[0].shape.dims[1];
  gint64 n_outputs = weight->size / depth;
  gint64 first = index * WIDTH;
  float *panel = (float *) call->outputs[0].data + first * depth;
  int ndim = weight->shape.ndim;
  gint64 channels = weight->shape.dims[order == TFG_WEIGHT_CHANNELS_FIRST  ? 1
                                       : order == TFG_WEIGHT_CHANNELS_LAST ? ndim - 1
                                                                           : ndim - 2];
  gint64 n_taps = depth / channels, run = tfg_packed_get_run (channels);
  gboolean taps_last = order == TFG_WEIGHT_CHANNELS_FIRST;
  /* The lines in the weight's own order. */
  float *lines = n_taps > 1 ? sharer->scratch : panel;

  if (order == TFG_WEIGHT_OUTPUTS_LAST)
    tfg_packed_fill_panel (lines, from + first, n_outputs - first, 1, depth, n_outputs, 1);
  else
    tfg_packed_fill_panel (lines, from + first * depth, n_outputs - first, depth, depth, 1, 1);

  for (gint64 c = 0; n_taps > 1 && c < channels; c += run)
    for (gint64 tap = 0; tap < n_taps; tap++)
      tfg_packed_fill_panel (panel + (c * n_taps + tap * run) * WIDTH,
                             lines + (taps_last ? c * n_taps + tap : tap * channels + c) * WIDTH,
                             WIDTH, 1, run, taps_last ? n_taps * WIDTH : WIDTH, 1);

  for (gint64 j = 0; call->n_inputs > 1 && j < MIN (WIDTH, n_outputs - first); j += LANES)
    {
      Floats scale =
          load_some ((const float *) call->inputs[1].data + first + j, n_outputs - first - j);

      for (gint64 k = 0; k < depth; k++)
        store (panel + k * WIDTH + j, scale * load (panel + k * WIDTH + j));
    }
}

static gboolean
run_pack_weight (TfgKernelCall *call, GError **error)
{
  const TfgTensor *packed = &call->outputs[0];

  return tfg_cpu_share (call, packed->shape.dims[0], 16.0 * (double) packed->size,
                        call->inputs[0].shape.ndim > 2 ? packed->shape.dims[1] * WIDTH : 0,
                        pack_panel, call, error);
}

TFG_DEFINE_CPU_KERNEL (pack_weight, .func = run_pack_weight);
