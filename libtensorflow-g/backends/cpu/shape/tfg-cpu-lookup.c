#include "config.h"

#include <stdatomic.h>

#include "tfg-cpu-selection-private.h"
#include "tfg-shape-ops-private.h"

#define GRAIN 8192

typedef struct
{
  const char *array;
  const gint64 *indices;
  char *output;
  gint64 element_size;
  /* Along the axis: of the array, and of the indices. */
  gint64 extent;
  gint64 count;
  gint64 inner;
  atomic_bool has_bad_index;
} Lookup;

/* A line is the output's last run of elements: along the axis if that is the last, or else across
 * it. Returns FALSE at a bad index. */
static inline __attribute__ ((always_inline)) gboolean
look_up_lines (Lookup self, gint64 begin, gint64 end, gint64 size, gboolean is_along)
{
  gint64 length = is_along ? self.count : self.inner;
  gint64 stride = is_along ? 1 : self.inner;

  for (gint64 line = begin / length, i = begin; i < end; line++)
    {
      gint64 start =
          is_along ? line * self.extent : line / self.count * self.extent * stride - line * length;

      gint64 last = MIN ((line + 1) * length, end);

#pragma GCC unroll 4
      for (; i < last; i++)
        {
          guint64 index = self.indices[i];

          if (G_UNLIKELY (index >= (guint64) self.extent))
            {
              index += self.extent;
              if (index >= (guint64) self.extent)
                return FALSE;
            }
          memcpy (self.output + i * size,
                  self.array + (start + (gint64) index * stride + (is_along ? 0 : i)) * size, size);
        }
    }
  return TRUE;
}

static inline __attribute__ ((always_inline)) gboolean
look_up_sized (const Lookup *self, gint64 begin, gint64 end, gint64 size)
{
  return self->inner == 1 ? look_up_lines (*self, begin, end, size, TRUE)
                          : look_up_lines (*self, begin, end, size, FALSE);
}

static void
look_up_range (gint64 begin, gint64 end, gpointer data)
{
  Lookup *self = data;

  if (!(self->element_size == 1   ? look_up_sized (self, begin, end, 1)
        : self->element_size == 2 ? look_up_sized (self, begin, end, 2)
        : self->element_size == 4 ? look_up_sized (self, begin, end, 4)
                                  : look_up_sized (self, begin, end, 8)))
    atomic_store_explicit (&self->has_bad_index, TRUE, memory_order_relaxed);
}

gboolean
tfg_try_lookup (const TfgTensor *array,
                gint64 axis,
                const TfgTensor *indices,
                const TfgTensor *output)
{
  TfgShape shape = array->shape;
  int along;

  if (indices->dtype != TFG_DTYPE_INT64 || indices->shape.ndim != shape.ndim ||
      !tfg_axis_resolve (axis, &shape, &along, NULL))
    return FALSE;

  Lookup self = {
    .array = array->data,
    .indices = indices->data,
    .output = output->data,
    .element_size = (gint64) tfg_dtype_size (array->dtype),
    .extent = shape.dims[along],
    .count = indices->shape.dims[along],
    .inner = tfg_shape_product (&shape, along + 1, shape.ndim),
  };

  shape.dims[along] = self.count;
  if (!tfg_shape_equal (&shape, &indices->shape))
    return FALSE;

  tfg_parallel_range (output->size, GRAIN, look_up_range, &self);
  return !atomic_load_explicit (&self.has_bad_index, memory_order_relaxed);
}
