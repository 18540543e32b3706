#include "config.h"

#include <float.h>
#include <math.h>

#include "tfg-cpu-generate-private.h"
#include "tfg-cpu-random-private.h"

/* These kernels are compiled once, so that a seed gives the same bits at every level. */

typedef struct
{
  TfgRandomStream stream;
  double low;
  double span;
  /* The largest value of the output's dtype that may be drawn. */
  double limit;
} Interval;

static double
round_to (double value, TfgDType dtype)
{
  guint64 element;

  tfg_scalar_store (TFG_SCALAR_FLOAT (value), dtype, &element);
  return tfg_scalar_load (dtype, &element).real;
}

/* Rounding could otherwise turn a value just below @high into @high. */
static double
find_limit (double low, double high, TfgDType dtype)
{
  double rounded = round_to (high, dtype);
  double gap = MAX (fabs (rounded) * 0x1p-54, dtype == TFG_DTYPE_FLOAT64 ? DBL_MIN : FLT_MIN);

  while (round_to (rounded - gap, dtype) == rounded)
    gap *= 2;
  return MAX (round_to (rounded - gap, dtype), round_to (low, dtype));
}

static void
scale_to_interval (Interval interval, TfgChunk *chunk)
{
  for (int i = 0; i < TFG_CHUNK_SIZE; i++)
    {
      double value = interval.low + chunk->f64[i] * interval.span;

      chunk->f64[i] = MIN (value, interval.limit);
    }
}

static void
draw_floats (gconstpointer data, gint64 first, TfgChunk *chunk)
{
  const Interval *interval = data;
  guint32 words[TFG_CHUNK_SIZE];

  tfg_cpu_random_words (interval->stream, first, G_N_ELEMENTS (words), words);
  for (int i = 0; i < TFG_CHUNK_SIZE; i++)
    chunk->f64[i] = tfg_random_to_float (words[i]);
  scale_to_interval (*interval, chunk);
}

static void
draw_doubles (gconstpointer data, gint64 first, TfgChunk *chunk)
{
  const Interval *interval = data;
  guint32 words[2 * TFG_CHUNK_SIZE];

  tfg_cpu_random_words (interval->stream, 2 * first, G_N_ELEMENTS (words), words);
  for (gsize i = 0; i < TFG_CHUNK_SIZE; i++)
    chunk->f64[i] = tfg_random_to_double (words[2 * i], words[2 * i + 1]);
  scale_to_interval (*interval, chunk);
}

static gboolean
run_uniform (TfgKernelCall *call, GError **error)
{
  const TfgUniformParams *params = call->params;
  Interval interval = {
    .stream = call->random,
    .low = params->low,
    .span = params->high - params->low,
    .limit = find_limit (params->low, params->high, params->dtype),
  };

  tfg_cpu_generate (&call->outputs[0], TFG_DTYPE_FLOAT64, 8,
                    params->dtype == TFG_DTYPE_FLOAT64 ? draw_doubles : draw_floats, &interval);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (random_uniform, .func = run_uniform);

/* No array has this many elements, so the blocks from here on are free for second draws. */
#define REDRAW_SHIFT 58

static guint64
multiply_high (guint64 a, guint64 b)
{
  guint64 a_low = (guint32) a, a_high = a >> 32, b_low = (guint32) b, b_high = b >> 32;
  guint64 middle = a_high * b_low + (a_low * b_low >> 32);

  return a_high * b_high + (middle >> 32) + ((a_low * b_high + (guint32) middle) >> 32);
}

/* Element @index of a stream, as a number below @span, without bias: Lemire's method. */
static inline guint64
bound (TfgRandomStream stream, guint64 index, const guint32 words[2], guint64 span)
{
  guint64 bits = (guint64) words[0] << 32 | words[1];

  while (G_UNLIKELY (bits * span < span) && bits * span < -span % span)
    {
      index += G_GUINT64_CONSTANT (1) << REDRAW_SHIFT;

      TfgPhiloxBlock block = tfg_philox (stream, index);

      bits = (guint64) block.words[0] << 32 | block.words[1];
    }
  return multiply_high (bits, span);
}

static void
draw_integers (gconstpointer data, gint64 first, TfgChunk *chunk)
{
  const TfgKernelCall *call = data;
  const TfgIntegersParams *params = call->params;
  guint64 low = params->low.natural, span = params->high.natural - low;
  guint32 words[2 * TFG_CHUNK_SIZE];

  tfg_cpu_random_words (call->random, 2 * first, G_N_ELEMENTS (words), words);
  for (gsize i = 0; i < TFG_CHUNK_SIZE; i++)
    chunk->u64[i] = low + bound (call->random, first + i, &words[2 * i], span);
}

static gboolean
run_integers (TfgKernelCall *call, GError **error)
{
  tfg_cpu_generate (&call->outputs[0], TFG_DTYPE_INT64, 16, draw_integers, call);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (random_integers, .func = run_integers);

/* The Fisher-Yates shuffle, in the form that builds the sequence as it goes. */
static gboolean
run_permutation (TfgKernelCall *call, GError **error)
{
  const TfgTensor *output = &call->outputs[0];
  gboolean is_wide = tfg_dtype_size (output->dtype) == sizeof (gint64);
  gint64 *order =
      is_wide ? output->data : tfg_kernel_call_get_temp (call, output->size * sizeof *order, error);
  guint32 words[2 * TFG_CHUNK_SIZE];

  if (order == NULL)
    return FALSE;

  for (gint64 first = 0; first < output->size; first += TFG_CHUNK_SIZE)
    {
      tfg_cpu_random_words (call->random, 2 * first, G_N_ELEMENTS (words), words);
      for (gint64 i = first; i < MIN (first + TFG_CHUNK_SIZE, output->size); i++)
        {
          guint64 other = bound (call->random, i, &words[2 * (i - first)], i + 1);

          if (other != (guint64) i)
            order[i] = order[other];
          order[other] = i;
        }
    }

  if (!is_wide)
    tfg_cpu_cast (output->data, output->dtype, order, TFG_DTYPE_INT64, output->size);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (random_permutation, .func = run_permutation);
