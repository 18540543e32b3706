#include "config.h"

#include <math.h>

#include "tfg-cpu-linear-private.h"

#define FOR_EACH_OUTPUT(run)                                                                       \
  for (gint64 c = 0; c < (run)->channels; c++)                                                     \
    for (gint64 i = 0; i < (run)->n_windows; i++)

static gint64
locate_x (const TfgPoolRun *run, gint64 window, gint64 channel, gint64 tap)
{
  return window * run->x_window_step + channel * run->x_channel_step + run->taps[tap].offset;
}

static gint64
locate_output (const TfgPoolRun *run, gint64 window, gint64 channel)
{
  return window * run->output_window_step + channel * run->output_channel_step;
}

static void
store_place (const TfgPoolRun *run, gint64 window, gint64 channel, gint64 place)
{
  gint64 index = window * run->place_window_step + channel;

  if (run->wide_places)
    ((gint64 *) run->places)[index] = place;
  else
    ((guint8 *) run->places)[index] = (guint8) place;
}

static gint64
load_place (const TfgPoolRun *run, gint64 window, gint64 channel)
{
  gint64 index = window * run->place_window_step + channel;

  return run->wide_places ? ((const gint64 *) run->places)[index]
                          : ((const guint8 *) run->places)[index];
}

/* Backwards, so that among equals and among NaNs the first tap has the last word. A dilated window
 * can miss the input altogether, and gives the lowest value. */
#define DEFINE_MAX_POOL(Type, lowest)                                                              \
  static void max_pool_##Type (const TfgPoolRun *run)                                              \
  {                                                                                                \
    FOR_EACH_OUTPUT (run)                                                                          \
      {                                                                                            \
        Type best = lowest;                                                                        \
        gint64 place = 0;                                                                          \
                                                                                                   \
        for (gint64 tap = run->n_taps - 1; tap >= 0; tap--)                                        \
          {                                                                                        \
            Type value = ((const Type *) run->x)[locate_x (run, i, c, tap)];                       \
                                                                                                   \
            if (value >= best || isnan ((double) value))                                           \
              {                                                                                    \
                best = value;                                                                      \
                place = run->taps[tap].place;                                                      \
              }                                                                                    \
          }                                                                                        \
        if (run->relu && best <= 0)                                                                \
          {                                                                                        \
            best = 0;                                                                              \
            place = -1;                                                                            \
          }                                                                                        \
        ((Type *) run->output)[locate_output (run, i, c)] = best;                                  \
        if (run->places != NULL)                                                                   \
          store_place (run, i, c, place);                                                          \
      }                                                                                            \
  }

DEFINE_MAX_POOL (float, -INFINITY)
DEFINE_MAX_POOL (double, -INFINITY)
DEFINE_MAX_POOL (gint8, G_MININT8)
DEFINE_MAX_POOL (gint16, G_MININT16)
DEFINE_MAX_POOL (gint32, G_MININT32)
DEFINE_MAX_POOL (gint64, G_MININT64)
DEFINE_MAX_POOL (guint8, 0)
DEFINE_MAX_POOL (guint16, 0)
DEFINE_MAX_POOL (guint32, 0)
DEFINE_MAX_POOL (guint64, 0)

static inline void
take_averages (const TfgPoolRun *run, TfgDType dtype)
{
  FOR_EACH_OUTPUT (run)
    {
      double sum = 0;

      for (gint64 tap = 0; tap < run->n_taps; tap++)
        sum += tfg_real_load (dtype, run->x, locate_x (run, i, c, tap));
      tfg_real_store (dtype, run->output, locate_output (run, i, c), sum / run->divisor);
    }
}

/* Serves both pools: only the maximum has places. */
static inline void
share_gradients (const TfgPoolRun *run, TfgDType dtype)
{
  FOR_EACH_OUTPUT (run)
    {
      double gradient = tfg_real_load (dtype, run->output, locate_output (run, i, c));

      for (gint64 tap = 0; tap < run->n_taps; tap++)
        {
          gint64 index = locate_x (run, i, c, tap);
          double sum = run->partitions ? 0 : tfg_real_load (dtype, run->x, index);

          if (run->places == NULL)
            sum += gradient / run->divisor;
          else if (load_place (run, i, c) == run->taps[tap].place)
            sum += gradient;
          tfg_real_store (dtype, run->x, index, sum);
        }
    }
}

static void
average_pool_float (const TfgPoolRun *run)
{
  take_averages (run, TFG_DTYPE_FLOAT32);
}

static void
average_pool_double (const TfgPoolRun *run)
{
  take_averages (run, TFG_DTYPE_FLOAT64);
}

static void
pool_backward_float (const TfgPoolRun *run)
{
  share_gradients (run, TFG_DTYPE_FLOAT32);
}

static void
pool_backward_double (const TfgPoolRun *run)
{
  share_gradients (run, TFG_DTYPE_FLOAT64);
}

TfgPoolFunc
tfg_cpu_get_plain_pool (TfgPoolKind kind, TfgDType dtype)
{
  static const TfgPoolFunc max_pools[TFG_N_DTYPES] = {
    [TFG_DTYPE_FLOAT32] = max_pool_float,  [TFG_DTYPE_FLOAT64] = max_pool_double,
    [TFG_DTYPE_INT8] = max_pool_gint8,     [TFG_DTYPE_INT16] = max_pool_gint16,
    [TFG_DTYPE_INT32] = max_pool_gint32,   [TFG_DTYPE_INT64] = max_pool_gint64,
    [TFG_DTYPE_UINT8] = max_pool_guint8,   [TFG_DTYPE_UINT16] = max_pool_guint16,
    [TFG_DTYPE_UINT32] = max_pool_guint32, [TFG_DTYPE_UINT64] = max_pool_guint64,
    [TFG_DTYPE_BOOL] = max_pool_guint8,
  };

  if (kind == TFG_POOL_MAX)
    return max_pools[dtype];
  if (kind == TFG_POOL_AVERAGE)
    return dtype == TFG_DTYPE_FLOAT64 ? average_pool_double : average_pool_float;
  return dtype == TFG_DTYPE_FLOAT64 ? pool_backward_double : pool_backward_float;
}
