#include "config.h"

#include "tfg-cpu-keys-private.h"

static guint64
get_infinity (TfgDType dtype)
{
  switch (dtype)
    {
    case TFG_DTYPE_FLOAT16:
      return 0x7c00;
    case TFG_DTYPE_BFLOAT16:
      return 0x7f80;
    case TFG_DTYPE_FLOAT32:
      return 0x7f800000;
    default:
      return G_GUINT64_CONSTANT (0x7ff0000000000000);
    }
}

static inline __attribute__ ((always_inline)) guint64
load_bits (gconstpointer data, gint64 i, gsize size)
{
  if (size == 1)
    return ((const guint8 *) data)[i];
  if (size == 2)
    return ((const guint16 *) data)[i];
  return size == 4 ? ((const guint32 *) data)[i] : ((const guint64 *) data)[i];
}

static inline __attribute__ ((always_inline)) void
load_sized (guint64 *keys,
            TfgKeyOrder order,
            gconstpointer data,
            gint64 first,
            gint64 count,
            gint64 stride,
            gsize size)
{
  guint64 sign = G_GUINT64_CONSTANT (1) << (8 * size - 1);
  guint64 last = sign | (sign - 1);
  guint64 flip = order.descending ? last : 0;

  if (!tfg_dtype_is_float (order.dtype))
    {
      flip ^= tfg_dtype_kind (order.dtype) == TFG_KIND_SIGNED ? sign : 0;
      for (gint64 i = 0; i < count; i++)
        keys[i] = load_bits (data, first + i * stride, size) ^ flip;
      return;
    }

  guint64 infinity = get_infinity (order.dtype);
  guint64 nan_key = order.nan_first ? 0 : last;
  for (gint64 i = 0; i < count; i++)
    {
      guint64 bits = load_bits (data, first + i * stride, size);
      guint64 magnitude = bits & (sign - 1);
      /* All ones for a negative number, whose magnitude is then subtracted, without a branch. */
      guint64 negative = -(bits >> (8 * size - 1));

      keys[i] =
          magnitude > infinity ? nan_key : (sign + ((magnitude ^ negative) - negative)) ^ flip;
    }
}

void
tfg_keys_load (guint64 *keys,
               TfgKeyOrder order,
               gconstpointer data,
               gint64 first,
               gint64 count,
               gint64 stride)
{
  gsize size = tfg_dtype_size (order.dtype);

  if (size == 1)
    load_sized (keys, order, data, first, count, stride, 1);
  else if (size == 2)
    load_sized (keys, order, data, first, count, stride, 2);
  else if (size == 4)
    load_sized (keys, order, data, first, count, stride, 4);
  else
    load_sized (keys, order, data, first, count, stride, 8);
}
