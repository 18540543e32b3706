#include "config.h"

#include "tfg-cpu-keys-private.h"
#include "tfg-cpu-strided-private.h"
#include "tfg-reduction-ops-private.h"

/* Every step here is stable. Lines are shared among the workers; one line is one thread's work. */

/* Up to this many results, keeping them in order as they come beats a radix sort. */
#define INSERTION_LIMIT 48
#define SLICE_ELEMENTS 2048
#define RADIX 256
#define BATCH 8

/* A key of at most 32 bits is packed: it is in the high half, and its position in the low one. Then
 * @positions is NULL. */
typedef struct
{
  guint64 *keys;
  gint64 *positions;
} Entries;

typedef struct
{
  TfgKeyOrder order;
  TfgAxisExtents extents;
  /* How many elements of each line are wanted. */
  gint64 k;
  const char *data;
  /* Either may be NULL. */
  char *values;
  gint64 *positions;

  gint64 lines_per_slice;
  /* For each lane: two lines' worth of entries, and the keys' padding. */
  gint64 scratch_length;
  guint64 *scratch;
} Sort;

/* Leaves the first @k of @length keys in order at the front. */
static void
insert_best (Entries entries, gint64 length, gint64 k)
{
  for (gint64 i = 0; i < length; i++)
    {
      if (i >= k)
        for (guint64 worst = entries.keys[k - 1]; entries.keys[i] >= worst;)
          if (++i == length)
            return;

      guint64 key = entries.keys[i];
      gint64 place = MIN (i, k - 1);

      for (; place > 0 && entries.keys[place - 1] > key; place--)
        {
          entries.keys[place] = entries.keys[place - 1];
          entries.positions[place] = entries.positions[place - 1];
        }
      entries.keys[place] = key;
      entries.positions[place] = i;
    }
}

static inline void
move_entry (Entries to, gint64 place, Entries from, gint64 i)
{
  to.keys[place] = from.keys[i];
  if (from.positions != NULL)
    to.positions[place] = from.positions[i];
}

/* Drops entries whose leading digit, at @shift, shows that they are not among the first @k. Returns
 * how many are left. */
static inline gint64
drop_worst (Entries entries, gint64 length, gint64 k, guint shift)
{
  gint64 counts[RADIX] = { 0 };
  guint64 digit = 0;
  gint64 kept = 0;

  for (gint64 i = 0; i < length; i++)
    counts[(entries.keys[i] >> shift) % RADIX]++;
  for (gint64 total = counts[0]; total < k; total += counts[digit])
    digit++;

  for (gint64 i = 0; i < length; i++)
    {
      move_entry (entries, kept, entries, i);
      kept += (entries.keys[i] >> shift) % RADIX <= digit;
    }
  return kept;
}

/* A batch's places are all found before any entry is stored. A processor that does not guess where
 * stores go would otherwise hold each load back until the place of the store before it is known. */
static inline __attribute__ ((always_inline)) void
deal_out (Entries to, Entries from, gint64 length, gint64 *starts, guint shift)
{
  gint64 i = 0;

  for (; i + BATCH <= length; i += BATCH)
    {
      gint64 places[BATCH];

#pragma GCC unroll 8
      for (gint64 j = 0; j < BATCH; j++)
        places[j] = (gint64) ((from.keys[i + j] >> shift) % RADIX);
#pragma GCC unroll 8
      for (gint64 j = 0; j < BATCH; j++)
        places[j] = starts[places[j]]++;
#pragma GCC unroll 8
      for (gint64 j = 0; j < BATCH; j++)
        move_entry (to, places[j], from, i + j);
    }
  for (; i < length; i++)
    move_entry (to, starts[(from.keys[i] >> shift) % RADIX]++, from, i);
}

/* Orders the first @k by the digits from @low up to @high, and returns whichever of @entries and
 * @spare holds them. */
static inline __attribute__ ((always_inline)) Entries
sort_by_radix (Entries entries, Entries spare, gint64 length, gint64 k, guint low, guint high)
{
  gint64 starts[sizeof (guint64)][RADIX];

  if (k < length / 2)
    length = drop_worst (entries, length, k, 8 * (high - 1));

  memset (starts[low], 0, (sizeof (guint64) - low) * sizeof starts[0]);
  for (gint64 i = 0; i < length; i++)
    {
      guint64 key = entries.keys[i];

#pragma GCC unroll 8
      for (guint place = low; place < sizeof key; place++)
        if (place < high)
          starts[place][(key >> 8 * place) % RADIX]++;
    }

  for (guint place = low; place < high; place++)
    {
      gint64 *start = starts[place];

      if (start[(entries.keys[0] >> 8 * place) % RADIX] == length)
        continue;

      for (gint64 digit = 0, total = 0; digit < RADIX; digit++)
        {
          gint64 count = start[digit];

          start[digit] = total;
          total += count;
        }
      deal_out (spare, entries, length, start, 8 * place);

      Entries sorted = spare;
      spare = entries;
      entries = sorted;
    }
  return entries;
}

/* Both give the positions of the first k elements of the line at @first, in order. */

static const gint64 *
order_wide_line (const Sort *sort, gint64 first, guint64 *scratch)
{
  gint64 length = sort->extents.length;
  Entries entries = { scratch, (gint64 *) scratch + length };
  Entries spare = { scratch + 2 * length, (gint64 *) scratch + 3 * length };

  tfg_keys_load (entries.keys, sort->order, sort->data, first, length, sort->extents.inner);
  if (sort->k <= INSERTION_LIMIT)
    {
      insert_best (entries, length, sort->k);
      return entries.positions;
    }

  for (gint64 i = 0; i < length; i++)
    entries.positions[i] = i;
  return sort_by_radix (entries, spare, length, sort->k, 0, tfg_dtype_size (sort->order.dtype))
      .positions;
}

static const gint64 *
order_narrow_line (const Sort *sort, gint64 first, guint64 *scratch)
{
  gint64 length = sort->extents.length;
  Entries entries = { scratch }, spare = { scratch + length };
  gint32 *keys = (gint32 *) spare.keys, *positions = keys + length;

  tfg_narrow_keys_load (keys, sort->order, sort->data, first, length, sort->extents.inner);
  length = tfg_narrow_keys_shortlist (keys, length, sort->k, positions);
  if (length <= TFG_FEW_KEYS)
    {
      tfg_narrow_keys_order_few (keys, positions, length, (gint64 *) scratch);
      return (gint64 *) scratch;
    }

  for (gint64 i = 0; i < length; i++)
    entries.keys[i] = (guint64) (keys[i] ^ G_MININT32) << 32 | (guint32) positions[i];
  entries =
      sort_by_radix (entries, spare, length, sort->k, 4, 4 + tfg_dtype_size (sort->order.dtype));
  for (gint64 i = 0; i < sort->k; i++)
    entries.keys[i] &= G_MAXUINT32;
  return (gint64 *) entries.keys;
}

static inline gboolean
is_narrow (const Sort *sort)
{
  return tfg_dtype_size (sort->order.dtype) <= 4 && sort->extents.length <= G_MAXINT32;
}

static inline __attribute__ ((always_inline)) void
pick_values (char *to, const char *from, const gint64 *order, gint64 k, gint64 stride, gint64 size)
{
  for (gint64 i = 0; i < k; i++)
    tfg_copy_bytes (to + i * stride * size, from + order[i] * stride * size, size);
}

static void
sort_lines (gint64 slice, guint lane, gpointer data)
{
  const Sort *sort = data;
  gint64 inner = sort->extents.inner;
  gint64 size = (gint64) tfg_dtype_size (sort->order.dtype);
  gint64 end = MIN ((slice + 1) * sort->lines_per_slice, sort->extents.outer * inner);

  for (gint64 line = slice * sort->lines_per_slice; line < end; line++)
    {
      gint64 from = line / inner * sort->extents.length * inner + line % inner;
      gint64 to = line / inner * sort->k * inner + line % inner;
      const gint64 *order = (is_narrow (sort) ? order_narrow_line : order_wide_line) (
          sort, from, sort->scratch + sort->scratch_length * lane);

      for (gint64 i = 0; sort->positions != NULL && i < sort->k; i++)
        sort->positions[to + i * inner] = order[i];
      if (sort->values != NULL && size == 4)
        pick_values (sort->values + to * size, sort->data + from * size, order, sort->k, inner, 4);
      else if (sort->values != NULL)
        pick_values (sort->values + to * size, sort->data + from * size, order, sort->k, inner,
                     size);
    }
}

static gboolean
sort_into (TfgKernelCall *call, gpointer values, gpointer positions, GError **error)
{
  const TfgSortParams *params = call->params;
  const TfgTensor *input = &call->inputs[0];
  Sort sort = {
    .order = { .dtype = input->dtype,
               .descending = params->descending,
               .nan_first = params->descending },
    .extents = tfg_shape_around_axis (&input->shape, params->axis),
    .k = call->outputs[0].shape.dims[params->axis],
    .data = input->data,
    .values = values,
    .positions = positions,
  };

  sort.lines_per_slice = tfg_count_parts (SLICE_ELEMENTS, sort.extents.length);

  gint64 n_slices = tfg_count_parts (sort.extents.outer * sort.extents.inner, sort.lines_per_slice);
  guint n_lanes = (guint) MIN (n_slices, tfg_parallel_get_width ());
  sort.scratch_length = (is_narrow (&sort) ? 2 : 4) * sort.extents.length + TFG_KEY_PADDING;
  sort.scratch =
      tfg_kernel_call_get_temp (call, sizeof (guint64) * sort.scratch_length * n_lanes, error);
  if (sort.scratch == NULL)
    return FALSE;

  tfg_parallel_for (n_slices, n_lanes, sort_lines, &sort);
  return TRUE;
}

static gboolean
run_sort (TfgKernelCall *call, GError **error)
{
  return sort_into (call, call->outputs[0].data,
                    call->outputs[1].size > 0 ? call->outputs[1].data : NULL, error);
}

TFG_DEFINE_CPU_KERNEL (sort, .func = run_sort);
TFG_DEFINE_CPU_KERNEL (topk, .func = run_sort);

static gboolean
run_argsort (TfgKernelCall *call, GError **error)
{
  return sort_into (call, NULL, call->outputs[0].data, error);
}

TFG_DEFINE_CPU_KERNEL (argsort, .func = run_argsort);
