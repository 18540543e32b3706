#include "config.h"

#include "tfg-cpu-random-private.h"
#include "tfg-cpu-vector-private.h"

typedef void (*BlocksFunc) (TfgRandomStream stream, guint64 first, gsize count, guint32 *words);

#ifdef TFG_VECTOR_BYTES

/* A word of a block sits in the low half of a 64-bit lane, so that a product is one instruction.
 * The high halves hold garbage, which no product reads. */
typedef guint64 Lanes __attribute__ ((vector_size (TFG_VECTOR_BYTES)));
typedef int Halves __attribute__ ((vector_size (TFG_VECTOR_BYTES)));

#define N_LANES (TFG_VECTOR_BYTES / 8)
/* Independent vectors, to hide the latency of the products. */
#define N_CHAINS 2
#define GROUP ((gsize) N_LANES * N_CHAINS)

static inline Lanes
multiply_low (Lanes x, guint32 factor)
{
  /* GCC does not find these instructions by itself. */
#if defined(__x86_64__) && !defined(__clang__)
  Halves factors = (Halves) ((Lanes){ 0 } + factor);
#if TFG_VECTOR_BYTES == 16
  return (Lanes) __builtin_ia32_pmuludq128 ((Halves) x, factors);
#elif TFG_VECTOR_BYTES == 32
  return (Lanes) __builtin_ia32_pmuludq256 ((Halves) x, factors);
#else
  typedef long long Wide __attribute__ ((vector_size (TFG_VECTOR_BYTES)));
  return (Lanes) __builtin_ia32_pmuludq512_mask ((Halves) x, factors, (Wide){ 0 }, 0xff);
#endif
#else
  return (x & G_MAXUINT32) * factor;
#endif
}

static inline void
write_group (TfgRandomStream stream, guint64 first, guint32 *words)
{
  Lanes a[N_CHAINS], b[N_CHAINS], c[N_CHAINS], d[N_CHAINS], offsets;

  for (guint lane = 0; lane < N_LANES; lane++)
    offsets[lane] = lane;
#pragma GCC unroll 2
  for (gsize i = 0; i < N_CHAINS; i++)
    {
      a[i] = offsets + (first + i * N_LANES);
      b[i] = a[i] >> 32;
      c[i] = (Lanes){ 0 } + stream.index;
      d[i] = c[i] >> 32;
    }

#pragma GCC unroll 10
  for (guint32 round = 0; round < TFG_PHILOX_ROUNDS; round++)
#pragma GCC unroll 2
    for (gsize i = 0; i < N_CHAINS; i++)
      {
        Lanes left = multiply_low (a[i], TFG_PHILOX_MULTIPLIER_0);
        Lanes right = multiply_low (c[i], TFG_PHILOX_MULTIPLIER_1);

        a[i] = (right >> 32) ^ b[i] ^ (stream.key + (guint64) round * TFG_PHILOX_KEY_STEP_0);
        c[i] = (left >> 32) ^ d[i] ^ ((stream.key >> 32) + (guint64) round * TFG_PHILOX_KEY_STEP_1);
        b[i] = right;
        d[i] = left;
      }

#pragma GCC unroll 2
  for (gsize i = 0; i < N_CHAINS; i++)
    {
      Lanes low = (a[i] & G_MAXUINT32) | b[i] << 32;
      Lanes high = (c[i] & G_MAXUINT32) | d[i] << 32;

#pragma GCC unroll 8
      for (gsize lane = 0; lane < N_LANES; lane++)
        memcpy (words + 4 * (i * N_LANES + lane), (guint64[]){ low[lane], high[lane] }, 16);
    }
}

#endif

static void
write_blocks (TfgRandomStream stream, guint64 first, gsize count, guint32 *words)
{
  gsize i = 0;

#if defined(TFG_VECTOR_BYTES) && G_BYTE_ORDER == G_LITTLE_ENDIAN
  for (; i + GROUP <= count; i += GROUP)
    write_group (stream, first + i, words + 4 * i);
#endif
  for (; i < count; i++)
    memcpy (words + 4 * i, tfg_philox (stream, first + i).words, sizeof (TfgPhiloxBlock));
}

TFG_DEFINE_AT_LEVELS (BlocksFunc, tfg_cpu_philox_blocks, write_blocks);

#ifndef TFG_VECTOR_BYTES

void
tfg_cpu_random_words (TfgRandomStream stream, guint64 first, gsize count, guint32 *words)
{
  while (count > 0)
    {
      gsize skipped = first % 4;
      gsize taken = count - count % 4;

      if (skipped == 0 && taken > 0)
        TFG_AT_CURRENT_LEVEL (tfg_cpu_philox_blocks) (stream, first / 4, taken / 4, words);
      else
        {
          taken = MIN (count, 4 - skipped);
          memcpy (words, tfg_philox (stream, first / 4).words + skipped, taken * sizeof *words);
        }
      first += taken;
      words += taken;
      count -= taken;
    }
}

#endif
