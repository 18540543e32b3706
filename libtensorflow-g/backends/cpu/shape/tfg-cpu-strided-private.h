#pragma once

#include "tfg-cpu-kernel-private.h"
#include "tfg-scalar-private.h"

/* Tiling splits each axis in two. */
#define TFG_MAX_STRIDED_NDIM (2 * TFG_MAX_NDIM)

/* Some of an array's elements, in any order. Strides are in bytes, and may be negative. */
typedef struct
{
  char *data;
  gint64 element_size;
  int ndim;
  gint64 dims[TFG_MAX_STRIDED_NDIM];
  gint64 strides[TFG_MAX_STRIDED_NDIM];
} TfgStrided;

TfgStrided tfg_strided_new (gpointer data, gsize element_size, const gint64 *dims, int ndim);

static inline TfgStrided
tfg_strided_from_tensor (const TfgTensor *tensor)
{
  return tfg_strided_new (tensor->data, tfg_dtype_size (tensor->dtype), tensor->shape.dims,
                          tensor->shape.ndim);
}

/* Keeps @count positions of @axis. */
static inline void
tfg_strided_narrow (TfgStrided *self, int axis, gint64 begin, gint64 count, gint64 step)
{
  if (count > 0)
    self->data += begin * self->strides[axis];
  self->dims[axis] = count;
  self->strides[axis] *= step;
}

/* Broadcasts @from to the shape of @to. They have no element in common. Large copies are split
 * over the workers. */
void tfg_strided_copy (const TfgStrided *to, const TfgStrided *from);

/* The same for whole tensors of one dtype. It does nothing if they are the same memory. */
void tfg_tensor_broadcast (const TfgTensor *to, const TfgTensor *from);

/* Sets every element to @value. */
void tfg_strided_fill (const TfgStrided *to, TfgDType dtype, TfgScalar value);

/* The elements of @tensor in @shape: its own memory if the size is the same, or else temp space. */
gpointer tfg_tensor_expand (TfgKernelCall *call,
                            const TfgTensor *tensor,
                            const TfgShape *shape,
                            GError **error);

/* Copies rows of @size bytes, on the calling thread. Strides are in bytes. */
void tfg_copy_rows (char *to,
                    gint64 to_stride,
                    const char *from,
                    gint64 from_stride,
                    gint64 n_rows,
                    gint64 size);

/* As tfg_copy_rows(), for @count elements of 4 bytes, which are every other one of a row of @from.
 */
void tfg_copy_alternate_words (char *to,
                               gint64 to_stride,
                               const char *from,
                               gint64 from_stride,
                               gint64 n_rows,
                               gint64 count);

/* One row, without a call for single elements and short rows. */
static inline __attribute__ ((always_inline)) void
tfg_copy_bytes (char *to, const char *from, gint64 size)
{
  if (size == 4)
    memcpy (to, from, 4);
  else if (size == 8)
    memcpy (to, from, 8);
  else if (size == 1)
    *to = *from;
  else if (size == 2)
    memcpy (to, from, 2);
  else if (size >= 16 && size <= 64)
    {
      for (gint64 i = 0; i < size - 16; i += 16)
        memcpy (to + i, from + i, 16);
      memcpy (to + size - 16, from + size - 16, 16);
    }
  else
    tfg_copy_rows (to, 0, from, 0, 1, size);
}

static inline gint64
tfg_count_parts (gint64 length, gint64 part)
{
  return (length + part - 1) / part;
}
