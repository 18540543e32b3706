#include "config.h"

#include "tfg-cpu-fold-private.h"
#include "tfg-cpu-keys-private.h"
#include "tfg-cpu-strided-private.h"
#include "tfg-reduction-ops-private.h"

/* Both kernels look for the first smallest key: argmax's keys descend, and NaN has the smallest. */

#define BLOCK_LENGTH 256
#define SLICE_ELEMENTS 8192

typedef struct
{
  TfgKeyOrder order;
  TfgAxisExtents extents;
  gconstpointer data;
  gint64 *positions;
} Search;

/* The start of the first block of the line at @first that holds its extreme. The vector loops give
 * each block's extreme, so that only one block needs searching. */
static gint64
find_best_block (const Search *search, gint64 first)
{
  TfgDType dtype = search->order.dtype;
  TfgFoldFunc func =
      tfg_fold_get_loops ()->fold[dtype][search->order.descending ? TFG_FOLD_MAX : TFG_FOLD_MIN];
  guint64 best_key = G_MAXUINT64;
  gint64 best = 0;

  for (gint64 start = 0; start < search->extents.length; start += BLOCK_LENGTH)
    {
      guint64 extreme = 0;
      guint64 key;
      TfgFold fold = {
        .data = (const char *) search->data + (first + start) * tfg_dtype_size (dtype),
        .n_blocks = 1,
        .n_rows = MIN (BLOCK_LENGTH, search->extents.length - start),
        .width = 1,
        .stride = 1,
        .centers = &extreme,
        .results = &extreme,
      };

      func (&fold);
      tfg_keys_load (&key, search->order, &extreme, 0, 1, 1);
      best = key < best_key ? start : best;
      best_key = MIN (key, best_key);
    }
  return best;
}

static gint64
search_line (const Search *search, gint64 first)
{
  gint64 begin = 0;
  gint64 end = search->extents.length;
  guint64 keys[BLOCK_LENGTH];
  guint64 best_key = G_MAXUINT64;

  if (end > BLOCK_LENGTH && tfg_fold_get_dtype (search->order.dtype) == search->order.dtype)
    {
      begin = find_best_block (search, first);
      end = MIN (end, begin + BLOCK_LENGTH);
    }

  gint64 best = begin;
  for (gint64 start = begin; start < end; start += BLOCK_LENGTH)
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
  gint64 across = tfg_count_parts (inner, BLOCK_LENGTH);

  for (gint64 i = begin; i < end; i++)
    if (inner == 1)
      search->positions[i] = search_line (search, i * length);
    else
      {
        gint64 block = i / across;
        gint64 column = i % across * BLOCK_LENGTH;

        search_columns (search, block * length * inner + column, MIN (BLOCK_LENGTH, inner - column),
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
    .data = input->data,
    .positions = call->outputs[0].data,
  };

  tfg_parallel_range (
      extents.outer * tfg_count_parts (extents.inner, BLOCK_LENGTH),
      tfg_count_parts (SLICE_ELEMENTS, extents.length * MIN (extents.inner, BLOCK_LENGTH)),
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
