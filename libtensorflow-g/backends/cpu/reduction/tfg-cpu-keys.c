#include "config.h"

#include "tfg-cpu-keys-private.h"
#include "tfg-cpu-vector-private.h"

#define CHUNK 256
#define MAX_GROUPS 128
#define LANES ((gint64) TFG_LANES_F32)

typedef struct
{
  __typeof__ (tfg_keys_load) *load;
  __typeof__ (tfg_narrow_keys_load) *load_narrow;
  __typeof__ (tfg_narrow_keys_shortlist) *shortlist;
  __typeof__ (tfg_narrow_keys_order_few) *order_few;
} Loops;

static inline __attribute__ ((always_inline)) void
load_sized (guint64 *keys,
            TfgKeyOrder order,
            gconstpointer data,
            gint64 first,
            gint64 count,
            gint64 stride,
            gsize size)
{
  TfgKeyCode code = tfg_key_order_get_code (order);

  if (code.infinity == 0)
    for (gint64 i = 0; i < count; i++)
      keys[i] = tfg_load_bits (data, first + i * stride, size) ^ code.flip;
  else
    for (gint64 i = 0; i < count; i++)
      keys[i] = tfg_key_of_float (code, tfg_load_bits (data, first + i * stride, size), size);
}

/* tfg_key_of_float() in 32 bits, for twice the lanes. */
static inline guint32
key_of_float32 (TfgKeyCode code, gint32 bits)
{
  gint32 magnitude = bits & G_MAXINT32;
  guint32 key =
      (guint32) (bits < 0 ? -magnitude : magnitude) ^ (guint32) G_MININT32 ^ (guint32) code.flip;

  return magnitude > (gint32) code.infinity ? (guint32) code.nan_key : key;
}

static void
load_float32 (guint64 *keys, TfgKeyCode code, const gint32 *bits, gint64 count)
{
  TFG_SIMD_LOOP for (gint64 i = 0; i < count; i++) keys[i] = key_of_float32 (code, bits[i]);
}

static void
load (guint64 *keys,
      TfgKeyOrder order,
      gconstpointer data,
      gint64 first,
      gint64 count,
      gint64 stride)
{
  gsize size = tfg_dtype_size (order.dtype);

  if (order.dtype == TFG_DTYPE_FLOAT32 && stride == 1)
    load_float32 (keys, tfg_key_order_get_code (order), (const gint32 *) data + first, count);
  else if (size == 1)
    load_sized (keys, order, data, first, count, stride, 1);
  else if (size == 2)
    load_sized (keys, order, data, first, count, stride, 2);
  else if (size == 4)
    load_sized (keys, order, data, first, count, stride, 4);
  else
    load_sized (keys, order, data, first, count, stride, 8);
}

static void
load_narrow (gint32 *keys,
             TfgKeyOrder order,
             gconstpointer data,
             gint64 first,
             gint64 count,
             gint64 stride)
{
  TfgKeyCode code = tfg_key_order_get_code (order);
  guint64 wide[CHUNK];

  if (order.dtype == TFG_DTYPE_FLOAT32 && stride == 1)
    {
      const gint32 *bits = (const gint32 *) data + first;

      TFG_SIMD_LOOP for (gint64 i = 0; i < count; i++) keys[i] =
          (gint32) key_of_float32 (code, bits[i]) ^ G_MININT32;
      return;
    }

  for (gint64 done = 0; done < count; done += CHUNK)
    {
      gint64 length = MIN (CHUNK, count - done);

      load (wide, order, data, first + done * stride, length, stride);
      TFG_SIMD_LOOP for (gint64 i = 0; i < length; i++) keys[done + i] =
          (gint32) wide[i] ^ G_MININT32;
    }
}

TFG_VECTOR_INLINE TfgMaskF32
load_keys (const gint32 *keys)
{
  TfgMaskF32 vector;

  memcpy (&vector, keys, sizeof vector);
  return vector;
}

/* Deals the keys out to groups. At least @k keys are no larger than the kth of the groups' least.
 */
static gint32
find_bound (const gint32 *keys, gint64 count, gint64 k, gint64 n_groups)
{
  gint32 least[MAX_GROUPS];
  gint32 bound = G_MININT32;
  gint64 end = count - n_groups;

  for (gint64 group = 0; group < n_groups; group += LANES)
    {
      gint32 lanes[LANES];

      memcpy (lanes, keys + group, sizeof lanes);
      for (gint64 first = n_groups; first <= end; first += n_groups)
        TFG_SIMD_LOOP for (gint64 i = 0; i < LANES; i++) lanes[i] =
            MIN (lanes[i], keys[first + group + i]);
      memcpy (least + group, lanes, sizeof lanes);
    }

  for (gint64 group = 0; group < n_groups; group += LANES)
    {
      TfgMaskF32 own = load_keys (least + group), n_smaller = { 0 };

#pragma GCC unroll 4
      for (gint64 i = 0; i < n_groups; i++)
        n_smaller -= least[i] < own;

      TfgMaskF32 is_early = n_smaller < (gint32) k;
      TfgMaskF32 early = (is_early & own) | (~is_early & G_MININT32);

#define LARGER(a, b) ((b) ^ (((a) ^ (b)) & ((a) > (b))))
      TFG_VECTOR_FOLD_LANES (LARGER, early);
      bound = MAX (bound, early[0]);
    }
  return bound;
}

static gint64
shortlist (gint32 *keys, gint64 count, gint64 k, gint32 *positions)
{
  gint64 n_groups = (2 * k + LANES - 1) / LANES * LANES;
  gint64 kept = 0;

  if (n_groups > MIN (MAX_GROUPS, count / 2))
    {
      TFG_SIMD_LOOP for (gint32 i = 0; i < (gint32) count; i++) positions[i] = i;
      return count;
    }

  gint32 bound = find_bound (keys, count, k, n_groups);

  for (gint64 first = 0; first < count; first += 64)
    {
      gint64 length = MIN (count - first, 64);
      guint64 dropped = length < 64 ? G_MAXUINT64 << length : 0;
      /* Once @k are kept, a key that only equals the bound comes too late. */
      gint32 limit = bound - (kept >= k && bound > G_MININT32);

      for (gint64 i = 0; i < length; i += LANES)
        dropped |= (guint64) tfg_vector_get_bits (load_keys (keys + first + i) > limit) << i;
      for (guint64 left = ~dropped; left != 0; left &= left - 1, kept++)
        {
          positions[kept] = (gint32) first + __builtin_ctzll (left);
          keys[kept] = keys[positions[kept]];
        }
    }
  return kept;
}

/* A key's place is the number of keys that go before it. That takes no branch that could be
 * mispredicted. */
static void
order_few (const gint32 *keys, const gint32 *positions, gint64 count, gint64 *ordered)
{
  for (gint64 first = 0; first < count; first += LANES)
    {
      gint64 end = MIN (first + LANES, count);
      TfgMaskF32 own = load_keys (keys + first), places = (TfgMaskF32){ 0 } + (gint32) first;

#pragma GCC unroll 4
      for (gint64 i = 0; i < first; i++)
        places += keys[i] > own;
      for (gint64 i = first; i < end; i++)
        places -= (keys[i] < own) |
                  ((keys[i] == own) & ((gint32) (i - first) < tfg_vector_number_words ()));
#pragma GCC unroll 4
      for (gint64 i = end; i < count; i++)
        places -= keys[i] < own;

      for (gint64 i = first; i < end; i++)
        ordered[places[i - first]] = positions[i];
    }
}

TFG_DEFINE_AT_LEVELS (Loops, tfg_key_loops, { load, load_narrow, shortlist, order_few });

#ifndef TFG_VECTOR_BYTES

void
tfg_keys_load (guint64 *keys,
               TfgKeyOrder order,
               gconstpointer data,
               gint64 first,
               gint64 count,
               gint64 stride)
{
  TFG_AT_CURRENT_LEVEL (tfg_key_loops).load (keys, order, data, first, count, stride);
}

void
tfg_narrow_keys_load (gint32 *keys,
                      TfgKeyOrder order,
                      gconstpointer data,
                      gint64 first,
                      gint64 count,
                      gint64 stride)
{
  TFG_AT_CURRENT_LEVEL (tfg_key_loops).load_narrow (keys, order, data, first, count, stride);
}

gint64
tfg_narrow_keys_shortlist (gint32 *keys, gint64 count, gint64 k, gint32 *positions)
{
  return TFG_AT_CURRENT_LEVEL (tfg_key_loops).shortlist (keys, count, k, positions);
}

void
tfg_narrow_keys_order_few (const gint32 *keys,
                           const gint32 *positions,
                           gint64 count,
                           gint64 *ordered)
{
  TFG_AT_CURRENT_LEVEL (tfg_key_loops).order_few (keys, positions, count, ordered);
}

#endif
