#include "config.h"

#include "tfg-cache-private.h"
#include "tfg-cpu-selection-private.h"
#include "tfg-cpu-vector-private.h"
#include "tfg-shape-ops-private.h"

/* A scatter checks every index before it writes anything, so a bad one leaves its array untouched.
 */

#define SLICE_BYTES 65536
#define LONG_ROW_BYTES 512
/* How many rows ahead a gather asks for memory. */
#define PREFETCH_DISTANCE 8

typedef struct
{
  TfgSelection selection;
  TfgDType dtype;
  gint64 row_bytes;
  /* The indexed array, and the selected rows one after another. */
  char *array;
  char *rows;
  gint64 n_slices;
  /* For adding long rows: a flag for each of the array's, so that none is cleared and then read. */
  guint8 *is_written;
} Transfer;

static void
set_arrays (Transfer *transfer, const TfgTensor *array, gpointer rows)
{
  transfer->dtype = array->dtype;
  transfer->row_bytes = transfer->selection.inner * (gint64) tfg_dtype_size (array->dtype);
  transfer->array = array->data;
  transfer->rows = rows;
}

static gint64
get_axis (const TfgKernelCall *call)
{
  return ((const TfgAxisParams *) call->params)->axis;
}

static void
gather_range (gint64 begin, gint64 end, gpointer data)
{
  const Transfer *transfer = data;
  const gint64 *positions = transfer->selection.positions;
  gint64 count = transfer->selection.count;
  gint64 size = transfer->row_bytes;
  char *to = transfer->rows + begin * size;

  for (gint64 block = begin / count; block * count < end; block++)
    {
      const char *from = transfer->array + block * transfer->selection.rows * size;
      gint64 last = MIN (end - block * count, count);

      for (gint64 i = MAX (begin - block * count, 0); i < last; i++, to += size)
        {
          if (size >= TFG_CACHE_LINE && i + PREFETCH_DISTANCE < last)
            tfg_prefetch_row (from + positions[i + PREFETCH_DISTANCE] * size, size);
          tfg_copy_bytes (to, from + positions[i] * size, size);
        }
    }
}

static gboolean
gather (Transfer *transfer, const TfgTensor *array, const TfgTensor *output)
{
  if (output->size == 0)
    return TRUE;

  set_arrays (transfer, array, output->data);
  tfg_parallel_range (transfer->selection.outer * transfer->selection.count,
                      tfg_count_parts (SLICE_BYTES, MAX (transfer->row_bytes, 8)), gather_range,
                      transfer);
  return TRUE;
}

static gboolean
select_and_gather (Transfer *transfer, TfgKernelCall *call, GError **error)
{
  return tfg_selection_init (&transfer->selection, call, &call->inputs[0].shape, get_axis (call),
                             &call->inputs[1], call->n_inputs - 1, TRUE, error) &&
         gather (transfer, &call->inputs[0], &call->outputs[0]);
}

static gboolean
run_gather (TfgKernelCall *call, GError **error)
{
  Transfer transfer;

  return select_and_gather (&transfer, call, error);
}

TFG_DEFINE_CPU_KERNEL (gather, .func = run_gather, .flags = TFG_CPU_KERNEL_CHECKS_INDICES);
TFG_DEFINE_CPU_KERNEL (take, .func = run_gather, .flags = TFG_CPU_KERNEL_CHECKS_INDICES);

static gboolean
run_embedding (TfgKernelCall *call, GError **error)
{
  Transfer transfer;

  return tfg_selection_init (&transfer.selection, call, &call->inputs[1].shape, 0, &call->inputs[0],
                             1, FALSE, error) &&
         gather (&transfer, &call->inputs[1], &call->outputs[0]);
}

TFG_DEFINE_CPU_KERNEL (embedding, .func = run_embedding, .flags = TFG_CPU_KERNEL_CHECKS_INDICES);

static gboolean
run_take_along_axis (TfgKernelCall *call, GError **error)
{
  Transfer transfer;

  if (tfg_try_lookup (&call->inputs[0], get_axis (call), &call->inputs[1], &call->outputs[0]))
    return TRUE;
  return tfg_selection_init_along_axis (&transfer.selection, call, &call->inputs[0].shape,
                                        get_axis (call), &call->inputs[1], &call->outputs[0].shape,
                                        error) &&
         gather (&transfer, &call->inputs[0], &call->outputs[0]);
}

TFG_DEFINE_CPU_KERNEL (take_along_axis, .func = run_take_along_axis);

#define DEFINE_ADD_ROW(suffix, Type, lanes)                                                        \
  static inline void add_row_##suffix (Type to[], const Type from[], gint64 length)                \
  {                                                                                                \
    gint64 i = 0;                                                                                  \
                                                                                                   \
    for (; i + (lanes) <= length; i += (lanes))                                                    \
      tfg_vector_store_##suffix (to + i, tfg_vector_load_##suffix (to + i) +                       \
                                             tfg_vector_load_##suffix (from + i));                 \
    for (; i < length; i++)                                                                        \
      to[i] += from[i];                                                                            \
  }

DEFINE_ADD_ROW (f32, float, TFG_LANES_F32)
DEFINE_ADD_ROW (f64, double, TFG_LANES_F64)

static void
clear_unwritten_rows (const Transfer *transfer, gint64 begin, gint64 end)
{
  for (gint64 row = begin; row < end; row++)
    {
      const guint8 *next = memchr (transfer->is_written + row, TRUE, end - row);
      gint64 count = (next != NULL ? next - transfer->is_written : end) - row;

      memset (transfer->array + row * transfer->row_bytes, 0, count * transfer->row_bytes);
      row += count;
    }
}

/* A slice owns a run of the array's rows, and adds to each in the order of the indices. So the
 * sums are the same however many slices there are. */
static void
scatter_add_slice (gint64 slice, guint lane, gpointer data)
{
  const Transfer *transfer = data;
  TfgSelection selection = transfer->selection;
  gint64 size = transfer->row_bytes;
  gint64 total = selection.outer * selection.rows;
  gint64 share = tfg_count_parts (total, transfer->n_slices);
  gint64 begin = MIN (slice * share, total);
  gint64 end = MIN (begin + share, total);

  if (transfer->is_written != NULL)
    memset (transfer->is_written + begin, FALSE, end - begin);
  else
    memset (transfer->array + begin * size, 0, (end - begin) * size);

  for (gint64 block = begin / selection.rows; block * selection.rows < end; block++)
    for (gint64 i = 0; i < selection.count; i++)
      {
        gint64 row = block * selection.rows + selection.positions[i];

        if (row < begin || row >= end)
          continue;

        gpointer to = transfer->array + row * size;
        gconstpointer from = transfer->rows + (block * selection.count + i) * size;
        if (transfer->is_written != NULL && !transfer->is_written[row])
          {
            transfer->is_written[row] = TRUE;
            tfg_copy_rows (to, 0, from, 0, 1, size);
          }
        else if (transfer->dtype == TFG_DTYPE_FLOAT32)
          add_row_f32 (to, from, selection.inner);
        else
          add_row_f64 (to, from, selection.inner);
      }

  if (transfer->is_written != NULL)
    clear_unwritten_rows (transfer, begin, end);
}

static gboolean
scatter_add (Transfer *transfer, TfgKernelCall *call, GError **error)
{
  gint64 bytes = (call->inputs[0].size + call->outputs[0].size) *
                 (gint64) tfg_dtype_size (call->outputs[0].dtype);
  guint width = tfg_parallel_get_width ();

  set_arrays (transfer, &call->outputs[0], call->inputs[0].data);
  transfer->is_written = NULL;
  if (transfer->row_bytes >= LONG_ROW_BYTES)
    {
      transfer->is_written = tfg_kernel_call_get_temp (
          call, transfer->selection.outer * transfer->selection.rows, error);
      if (transfer->is_written == NULL)
        return FALSE;
    }

  transfer->n_slices = CLAMP (bytes / SLICE_BYTES, 1, width);
  tfg_parallel_for (transfer->n_slices, width, scatter_add_slice, transfer);
  return TRUE;
}

static gboolean
run_gather_backward (TfgKernelCall *call, GError **error)
{
  const TfgScatterAddParams *params = call->params;
  Transfer transfer;

  return tfg_selection_init (&transfer.selection, call, &params->shape, params->axis,
                             &call->inputs[1], call->n_inputs - 1, TRUE, error) &&
         scatter_add (&transfer, call, error);
}

TFG_DEFINE_CPU_KERNEL (gather_backward,
                       .func = run_gather_backward,
                       .flags = TFG_CPU_KERNEL_WIDEN_HALF);

static gboolean
run_take_along_axis_backward (TfgKernelCall *call, GError **error)
{
  const TfgScatterAddParams *params = call->params;
  Transfer transfer;

  return tfg_selection_init_along_axis (&transfer.selection, call, &params->shape, params->axis,
                                        &call->inputs[1], &call->inputs[0].shape, error) &&
         scatter_add (&transfer, call, error);
}

TFG_DEFINE_CPU_KERNEL (take_along_axis_backward,
                       .func = run_take_along_axis_backward,
                       .flags = TFG_CPU_KERNEL_WIDEN_HALF);

/* In order, so that the last of equal indices wins. */
static gboolean
run_scatter (TfgKernelCall *call, GError **error)
{
  const TfgTensor *output = &call->outputs[0];
  TfgSelection selection;

  if (!tfg_selection_init (&selection, call, &output->shape, get_axis (call), &call->inputs[2],
                           call->n_inputs - 2, TRUE, error))
    return FALSE;
  if (output->size == 0)
    return TRUE;

  gboolean one_value = selection.count == 0 || (call->inputs[1].size == 1 && selection.inner == 1);
  const char *from = one_value
                         ? call->inputs[1].data
                         : tfg_tensor_expand (call, &call->inputs[1], &selection.shape, error);
  if (!one_value && from == NULL)
    return FALSE;

  gint64 size = selection.inner * (gint64) tfg_dtype_size (output->dtype);
  tfg_tensor_broadcast (output, &call->inputs[0]);
  for (gint64 block = 0; block < selection.outer; block++)
    {
      char *to = (char *) output->data + block * selection.rows * size;

      for (gint64 i = 0; i < selection.count; i++, from += one_value ? 0 : size)
        tfg_copy_bytes (to + selection.positions[i] * size, from, size);
    }
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (scatter, .func = run_scatter, .flags = TFG_CPU_KERNEL_CHECKS_INDICES);

static gboolean
run_scatter_backward (TfgKernelCall *call, GError **error)
{
  Transfer transfer;
  const TfgSelection *selection = &transfer.selection;

  if (!select_and_gather (&transfer, call, error))
    return FALSE;

  guint8 *written_later = tfg_kernel_call_get_temp (call, selection->rows, error);
  if (written_later == NULL)
    return FALSE;

  memset (written_later, FALSE, selection->rows);
  for (gint64 i = selection->count - 1; i >= 0; i--)
    {
      if (written_later[selection->positions[i]])
        for (gint64 block = 0; block < selection->outer; block++)
          memset (transfer.rows + (block * selection->count + i) * transfer.row_bytes, 0,
                  transfer.row_bytes);
      written_later[selection->positions[i]] = TRUE;
    }
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (scatter_backward, .func = run_scatter_backward);

static gboolean
run_one_hot (TfgKernelCall *call, GError **error)
{
  const TfgOneHotParams *params = call->params;
  TfgStrided output = tfg_strided_from_tensor (&call->outputs[0]);
  TfgSelection selection;
  guint64 on;

  if (!tfg_selection_init (&selection, call, &TFG_INTS (params->depth), 0, &call->inputs[0], 1,
                           FALSE, error))
    return FALSE;

  tfg_strided_fill (&output, params->dtype, params->off_value);
  tfg_scalar_store (params->on_value, params->dtype, &on);
  for (gint64 i = 0; i < selection.count; i++)
    tfg_copy_bytes (output.data +
                        (i * params->depth + selection.positions[i]) * output.element_size,
                    (const char *) &on, MIN (output.element_size, (gint64) sizeof on));
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (one_hot, .func = run_one_hot);

static gboolean
run_check_indices (TfgKernelCall *call, GError **error)
{
  TfgShape axis = TFG_INTS (((const TfgCheckIndicesParams *) call->params)->extent);
  TfgSelection selection;

  if (!tfg_selection_init (&selection, call, &axis, 0, &call->inputs[0], 1, TRUE, error))
    return FALSE;

  memcpy (call->outputs[0].data, selection.positions, selection.count * sizeof (gint64));
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (check_indices, .func = run_check_indices);

static gboolean
run_mask_indices (TfgKernelCall *call, GError **error)
{
  const TfgTensor *mask = &call->inputs[0];
  const guint8 *flags = mask->data;
  gint64 count = call->outputs[0].shape.dims[1];
  gint64 *first = call->outputs[0].data;
  gint64 found = 0;
  gint64 next = 0;

  /* No branch on the flag: a false element's position is overwritten by the next one's. */
  for (; next < mask->size && found < count; next++)
    {
      first[found] = next;
      found += flags[next] != 0;
    }
  for (; next < mask->size; next++)
    found += flags[next] != 0;
  if (found != count)
    return tfg_fail (error, TFG_ERROR_SHAPE,
                     g_dngettext (GETTEXT_PACKAGE, "the mask has %lld true element, not %lld",
                                  "the mask has %lld true elements, not %lld", found),
                     (long long) found, (long long) count);

  for (int axis = mask->shape.ndim - 1; axis > 0; axis--)
    for (gint64 i = 0, extent = mask->shape.dims[axis]; i < count; i++)
      {
        gint64 flat = first[i];

        first[axis * count + i] = flat % extent;
        first[i] = flat / extent;
      }
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (mask_indices, .func = run_mask_indices);
