#include "config.h"

#include <math.h>

#include "tfg-cpu-fold-private.h"
#include "tfg-cpu-keys-private.h"
#include "tfg-cpu-strided-private.h"
#include "tfg-cpu-vector-private.h"
#include "tfg-reduction-ops-private.h"

/* Both kernels look for the first smallest key: argmax's keys descend, and NaN has the smallest. */

#define BLOCK_LENGTH 512
#define SHORTEST_FOLDED_LINE 16
#define SLICE_ELEMENTS 8192

typedef struct
{
  TfgKeyOrder order;
  TfgAxisExtents extents;
  /* NULL if the dtype has no vector loops. */
  TfgFoldFunc fold;
  TfgSearchFunc columns;
  gint64 strip_width;
  gconstpointer data;
  gint64 *positions;
} Search;

typedef union
{
  float f32;
  double f64;
  guint64 bits;
} Extreme;

#define IS_NAN(x) ((x) != (x))
#define IS_EXTREME(x, extreme) ((x) == (extreme) || isnan (x))

/* @extreme is NaN if any element is. The bound matters only if mapped memory changes meanwhile. */
static gint64
find_extreme (TfgDType dtype, gconstpointer block, gint64 last, Extreme extreme)
{
  gint64 i = 0;

  for (; dtype == TFG_DTYPE_FLOAT32 && i + 4 * (gint64) TFG_LANES_F32 <= last;
       i += 4 * (gint64) TFG_LANES_F32)
    {
      guint found = 0;

#pragma GCC unroll 4
      for (gint64 j = 0; j < 4 * (gint64) TFG_LANES_F32; j += TFG_LANES_F32)
        {
          TfgVectorF32 x = tfg_vector_load_f32 ((const float *) block + i + j);

          found |= tfg_vector_get_bits ((x == extreme.f32) | IS_NAN (x)) << j;
        }
      if (found != 0)
        return i + __builtin_ctz (found);
    }

  if (dtype == TFG_DTYPE_FLOAT32)
    while (i < last && !IS_EXTREME (((const float *) block)[i], extreme.f32))
      i++;
  else if (dtype == TFG_DTYPE_FLOAT64)
    while (i < last && !IS_EXTREME (((const double *) block)[i], extreme.f64))
      i++;
  else
    while (i < last && ((const guint64 *) block)[i] != extreme.bits)
      i++;
  return i;
}

/* The vector loops give each block's extreme, so that only one block needs searching. */
static gint64
search_line_by_blocks (const Search *search, gint64 first)
{
  TfgDType dtype = search->order.dtype;
  gint64 size = (gint64) tfg_dtype_size (dtype);
  const char *line = (const char *) search->data + first * size;
  Extreme best_extreme = { .bits = 0 };
  guint64 best_key = 0;
  gint64 best = 0;

  for (gint64 start = 0; start < search->extents.length; start += BLOCK_LENGTH)
    {
      Extreme extreme = { .bits = 0 };
      guint64 key;
      TfgFold fold = {
        .data = line + start * size,
        .n_blocks = 1,
        .n_rows = MIN (BLOCK_LENGTH, search->extents.length - start),
        .width = 1,
        .stride = 1,
        .centers = &extreme,
        .results = &extreme,
      };

      search->fold (&fold);
      tfg_keys_load (&key, search->order, &extreme, 0, 1, 1);
      if (start == 0 || key < best_key)
        {
          best = start;
          best_key = key;
          best_extreme = extreme;
        }
    }
  return best +
         find_extreme (dtype, line + best * size, search->extents.length - 1 - best, best_extreme);
}

static gint64
search_line (const Search *search, gint64 first)
{
  gint64 end = search->extents.length;
  guint64 keys[BLOCK_LENGTH];
  guint64 best_key = G_MAXUINT64;
  gint64 best = 0;

  if (search->fold != NULL && end >= SHORTEST_FOLDED_LINE)
    return search_line_by_blocks (search, first);

  for (gint64 start = 0; start < end; start += BLOCK_LENGTH)
    {
      gint64 count = MIN (BLOCK_LENGTH, end - start);

      tfg_keys_load (keys, search->order, search->data, first + start, count, 1);
      for (gint64 i = 0; i < count; i++)
        {
          best = keys[i] < best_key ? start + i : best;
          best_key = MIN (keys[i], best_key);
        }
    }
  return best;
}

/* Searches neighbouring lines together, so that each row is read in order. */
static void
search_columns (const Search *search, gint64 first, gint64 width, gint64 *positions)
{
  guint64 keys[BLOCK_LENGTH];
  guint64 best_keys[BLOCK_LENGTH];
  gint64 size = (gint64) tfg_dtype_size (search->order.dtype);

  if (search->columns != NULL && width * size >= tfg_fold_get_loops ()->vector_size &&
      search->extents.length <= G_MAXINT32 / 2)
    {
      search->columns ((const char *) search->data + first * size, search->extents.length, width,
                       search->extents.inner, positions);
      return;
    }

  tfg_keys_load (best_keys, search->order, search->data, first, width, 1);
  memset (positions, 0, width * sizeof (gint64));

  for (gint64 row = 1; row < search->extents.length; row++)
    {
      tfg_keys_load (keys, search->order, search->data, first + row * search->extents.inner, width,
                     1);
      for (gint64 i = 0; i < width; i++)
        if (keys[i] < best_keys[i])
          {
            best_keys[i] = keys[i];
            positions[i] = row;
          }
    }
}

static void
search_strips (gint64 begin, gint64 end, gpointer data)
{
  const Search *search = data;
  gint64 length = search->extents.length;
  gint64 inner = search->extents.inner;
  gint64 across = tfg_count_parts (inner, search->strip_width);

  for (gint64 i = begin; i < end; i++)
    if (inner == 1)
      search->positions[i] = search_line (search, i * length);
    else
      {
        gint64 block = i / across;
        gint64 column = i % across * search->strip_width;

        search_columns (search, block * length * inner + column,
                        MIN (search->strip_width, inner - column),
                        search->positions + block * inner + column);
      }
}

static gboolean
find_extremes (TfgKernelCall *call, gboolean largest)
{
  const TfgTensor *input = &call->inputs[0];
  TfgAxisExtents extents =
      tfg_shape_around_axis (&input->shape, ((const TfgArgReduceParams *) call->params)->axis);
  Search search = {
    .order = { .dtype = input->dtype, .descending = largest, .nan_first = TRUE },
    .extents = extents,
    .fold = tfg_fold_get_loops ()->fold[input->dtype][largest ? TFG_FOLD_MAX : TFG_FOLD_MIN],
    .columns = tfg_fold_get_loops ()->search[input->dtype][largest],
    .strip_width = tfg_choose_strip_width (extents, BLOCK_LENGTH),
    .data = input->data,
    .positions = call->outputs[0].data,
  };

  tfg_parallel_range (
      extents.outer * tfg_count_parts (extents.inner, search.strip_width),
      tfg_count_parts (SLICE_ELEMENTS, extents.length * MIN (extents.inner, search.strip_width)),
      search_strips, &search);
  return TRUE;
}

static gboolean
run_argmax (TfgKernelCall *call, GError **error)
{
  return find_extremes (call, TRUE);
}

TFG_DEFINE_CPU_KERNEL (argmax, .func = run_argmax);

static gboolean
run_argmin (TfgKernelCall *call, GError **error)
{
  return find_extremes (call, FALSE);
}

TFG_DEFINE_CPU_KERNEL (argmin, .func = run_argmin);
