#pragma once

#include "tfg-kernel-private.h"

/* A stream is a sequence of 32-bit words from Philox 4x32-10 (Salmon and others, "Parallel random
 * numbers: as easy as 1, 2, 3"). Its key is the stream's key; the counter is a block's number
 * followed by the stream's index. */

#define TFG_PHILOX_ROUNDS 10
#define TFG_PHILOX_MULTIPLIER_0 0xd2511f53u
#define TFG_PHILOX_MULTIPLIER_1 0xcd9e8d57u
#define TFG_PHILOX_KEY_STEP_0 0x9e3779b9u
#define TFG_PHILOX_KEY_STEP_1 0xbb67ae85u

typedef struct
{
  guint32 words[4];
} TfgPhiloxBlock;

static inline __attribute__ ((always_inline)) TfgPhiloxBlock
tfg_philox (TfgRandomStream stream, guint64 block)
{
  guint32 a = (guint32) block, b = (guint32) (block >> 32);
  guint32 c = (guint32) stream.index, d = (guint32) (stream.index >> 32);

#pragma GCC unroll 10
  for (guint32 round = 0; round < TFG_PHILOX_ROUNDS; round++)
    {
      guint64 first = (guint64) a * TFG_PHILOX_MULTIPLIER_0;
      guint64 second = (guint64) c * TFG_PHILOX_MULTIPLIER_1;

      a = (guint32) (second >> 32) ^ b ^ ((guint32) stream.key + round * TFG_PHILOX_KEY_STEP_0);
      c = (guint32) (first >> 32) ^ d ^
          ((guint32) (stream.key >> 32) + round * TFG_PHILOX_KEY_STEP_1);
      b = (guint32) second;
      d = (guint32) first;
    }

  return (TfgPhiloxBlock){ { a, b, c, d } };
}

/* Writes @count words of @stream, from word @first on, with the current level's vectors. Every
 * level gives the same words. It is fastest when both numbers are multiples of 64. */
void tfg_cpu_random_words (TfgRandomStream stream, guint64 first, gsize count, guint32 *words);

/* Uniform on [0, 1). */
static inline float
tfg_random_to_float (guint32 word)
{
  return (float) (gint32) (word >> 8) * 0x1p-24f;
}

static inline double
tfg_random_to_double (guint32 high, guint32 low)
{
  return (double) (gint32) (high >> 5) * 0x1p-27 + (double) (gint32) (low >> 6) * 0x1p-53;
}
