#include "config.h"

#include "tfg-cpu-lanes-private.h"

typedef guint8 Places __attribute__ ((vector_size (TFG_VECTOR_BYTES / sizeof (float))));

/* For AVX2, GCC would convert the lanes one by one. */
#if TFG_VECTOR_BYTES == 32 && defined(__AVX2__)
SPECIALIZED Places
narrow_places (Mask wide)
{
  __m128i words = _mm_packus_epi32 (_mm256_castsi256_si128 ((__m256i) wide),
                                    _mm256_extracti128_si256 ((__m256i) wide, 1));

  return (Places) _mm_cvtsi128_si64 (_mm_packus_epi16 (words, words));
}

SPECIALIZED Mask
widen_places (Places narrow)
{
  return (Mask) _mm256_cvtepu8_epi32 (_mm_cvtsi64_si128 ((gint64) narrow));
}
#else
#define narrow_places(wide) __builtin_convertvector(wide, Places)
#define widen_places(narrow) __builtin_convertvector(narrow, Mask)
#endif

/* Pools @count channels, a vector at most, of one window. */
typedef void (*Step) (const TfgPoolRun *run, float *x, float *output, guint8 *places, gint64 count);

SPECIALIZED Floats
load_tap (const float *x, const TfgTap *tap, gint64 count)
{
  prefetch (x, tap->offset + AHEAD);
  return load_some (x + tap->offset, count);
}

SPECIALIZED void
take_maximum (const TfgPoolRun *run, float *x, float *output, guint8 *places, gint64 count)
{
  Floats best = (Floats){ 0 } - INFINITY;
  Mask place = { 0 };

  /* Backwards, so that among equals and among NaNs the first tap has the last word. */
  for (const TfgTap *tap = run->taps + run->n_taps; tap-- != run->taps;)
    {
      Floats value = load_tap (x, tap, count);
      Mask better = (value >= best) | ~(value <= INFINITY);

      best = (Floats) ((Mask) best ^ (better & ((Mask) best ^ (Mask) value)));
      place ^= better & (place ^ (gint32) tap->place);
    }

  if (run->relu)
    {
      place |= (best <= 0) & G_MAXUINT8;
      best = rectify (best);
    }
  store_some (output, best, count);

  Places narrow = narrow_places (place);

  memcpy (places, &narrow, count);
}

/* The same, where no gradient will ask for the places. */
SPECIALIZED void
take_maximum_alone (const TfgPoolRun *run, float *x, float *output, guint8 *places, gint64 count)
{
  Floats best = (Floats){ 0 } + (run->relu ? 0 : -INFINITY);
  Mask is_nan = { 0 };

  for (const TfgTap *tap = run->taps; tap < run->taps + run->n_taps; tap++)
    {
      Floats value = load_some (x + tap->offset, count);

      best = at_least (value, best);
      is_nan |= ~(value <= INFINITY);
    }
  store_some (output, (Floats) ((Mask) best | is_nan), count);
}

SPECIALIZED void
take_average (const TfgPoolRun *run, float *x, float *output, guint8 *places, gint64 count)
{
  Floats total = { 0 };

  for (gint64 i = 0; i < run->n_taps;)
    {
      Floats sum = { 0 };

      for (gint64 end = MIN (i + TFG_DEPTH_BLOCK, run->n_taps); i < end; i++)
        sum += load_tap (x, &run->taps[i], count);
      total += sum;
    }
  store_some (output, total / (float) run->divisor, count);
}

SPECIALIZED void
give_to_tap (const TfgPoolRun *run, float *to, Floats share, gint64 count)
{
  prefetch (to, AHEAD);
  store_some (to, run->partitions ? share : share + load_some (to, count), count);
}

SPECIALIZED void
give_to_maximum (const TfgPoolRun *run, float *x, float *output, guint8 *places, gint64 count)
{
  Floats gradient = load_some (output, count);
  Places narrow = { 0 };

  memcpy (&narrow, places, count);

  Mask place = widen_places (narrow);

  for (const TfgTap *tap = run->taps; tap < run->taps + run->n_taps; tap++)
    give_to_tap (run, x + tap->offset, keep_where (place == (gint32) tap->place, gradient), count);
}

SPECIALIZED void
give_to_all (const TfgPoolRun *run, float *x, float *output, guint8 *places, gint64 count)
{
  Floats share = load_some (output, count) / (float) run->divisor;

  for (const TfgTap *tap = run->taps; tap < run->taps + run->n_taps; tap++)
    give_to_tap (run, x + tap->offset, share, count);
}

SPECIALIZED void
pool (const TfgPoolRun *shared, Step step)
{
  /* A copy, which no store through a float pointer can be thought to change. */
  const TfgPoolRun run = *shared;

  for (gint64 i = 0; i < run.n_windows; i++)
    {
      float *x = (float *) run.x + i * run.x_window_step;
      float *output = (float *) run.output + i * run.output_window_step;
      guint8 *places =
          run.places != NULL ? (guint8 *) run.places + i * run.place_window_step : NULL;
      gint64 c = 0;

      for (; c + LANES <= run.channels; c += LANES)
        step (&run, x + c, output + c, places != NULL ? places + c : NULL, LANES);
      if (c < run.channels)
        step (&run, x + c, output + c, places != NULL ? places + c : NULL, run.channels - c);
    }
}

static void
max_pool (const TfgPoolRun *run)
{
  if (run->places == NULL)
    pool (run, take_maximum_alone);
  else
    pool (run, take_maximum);
}

static void
average_pool (const TfgPoolRun *run)
{
  pool (run, take_average);
}

static void
max_pool_backward (const TfgPoolRun *run)
{
  g_assert (run->places != NULL);
  pool (run, give_to_maximum);
}

static void
average_pool_backward (const TfgPoolRun *run)
{
  pool (run, give_to_all);
}

const TfgPoolFunc TFG_LEVEL_NAME (tfg_pool_vectors)[TFG_N_POOL_KINDS] = {
  [TFG_POOL_MAX] = max_pool,
  [TFG_POOL_AVERAGE] = average_pool,
  [TFG_POOL_MAX_BACKWARD] = max_pool_backward,
  [TFG_POOL_AVERAGE_BACKWARD] = average_pool_backward,
};
