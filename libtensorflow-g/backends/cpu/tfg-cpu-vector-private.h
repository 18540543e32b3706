#pragma once

#include <math.h>
#include <string.h>

#include "tfg-cpu-kernel-private.h"

/* Vectors of the level being compiled. C's operators work on them lane by lane and take a scalar
 * on either side; a comparison gives a mask, whose lanes are 0 or -1.
 *
 * Each function comes as NAME_f32 and NAME_f64. The macros at the end choose by type, and take
 * plain floats and doubles too. A source that is compiled once gets short vectors and libm. */

#ifdef TFG_VECTOR_BYTES
#define TFG_VECTOR_SIZE TFG_VECTOR_BYTES
#define TFG_NAME_AT_LEVEL(name) TFG_LEVEL_NAME (name)
/* Goes before a loop whose iterations are independent. */
#define TFG_SIMD_LOOP _Pragma ("omp simd")
#else
#define TFG_VECTOR_SIZE 16
#define TFG_NAME_AT_LEVEL(name) name##_plain
#define TFG_SIMD_LOOP
#endif

/* For a source that is compiled once and for each level too: defines a constant at the level being
 * compiled. TFG_AT_CURRENT_LEVEL, later in the same source, is the one that should run. */
#define TFG_DEFINE_AT_LEVELS(Type, name, ...)                                                      \
  extern Type const name##_plain, name##_16, name##_32, name##_64;                                 \
  Type const TFG_NAME_AT_LEVEL (name) = __VA_ARGS__

#ifdef __x86_64__
#define TFG_AT_CURRENT_LEVEL(name)                                                                 \
  (*(__typeof__ (&name##_plain)[]){ &name##_plain, &name##_16, &name##_32,                         \
                                    &name##_64 }[tfg_cpu_level_get ()])
#else
#define TFG_AT_CURRENT_LEVEL(name)                                                                 \
  (*(tfg_cpu_level_get () == TFG_CPU_LEVEL_PLAIN ? &name##_plain : &name##_16))
#endif

#define TFG_LANES_F32 (TFG_VECTOR_SIZE / 4)
#define TFG_LANES_F64 (TFG_VECTOR_SIZE / 8)

typedef float TfgVectorF32 __attribute__ ((vector_size (TFG_VECTOR_SIZE)));
typedef double TfgVectorF64 __attribute__ ((vector_size (TFG_VECTOR_SIZE)));
typedef gint32 TfgMaskF32 __attribute__ ((vector_size (TFG_VECTOR_SIZE)));
typedef gint64 TfgMaskF64 __attribute__ ((vector_size (TFG_VECTOR_SIZE)));

#define TFG_VECTOR_INLINE static inline __attribute__ ((always_inline, unused))

#define TFG_DEFINE_VECTOR_BASICS(suffix, Type, Vector, Mask, lanes)                                \
  TFG_VECTOR_INLINE Vector tfg_vector_splat_##suffix (Type value)                                  \
  {                                                                                                \
    return value - (Vector){ 0 };                                                                  \
  }                                                                                                \
                                                                                                   \
  TFG_VECTOR_INLINE Vector tfg_vector_load_##suffix (const Type from[])                            \
  {                                                                                                \
    Vector vector;                                                                                 \
                                                                                                   \
    memcpy (&vector, from, sizeof vector);                                                         \
    return vector;                                                                                 \
  }                                                                                                \
                                                                                                   \
  TFG_VECTOR_INLINE void tfg_vector_store_##suffix (Type to[], Vector vector)                      \
  {                                                                                                \
    memcpy (to, &vector, sizeof vector);                                                           \
  }                                                                                                \
                                                                                                   \
  /* Reads @count elements, at most a vector's worth; the other lanes get @filler. */              \
  TFG_VECTOR_INLINE Vector tfg_vector_load_part_##suffix (const Type from[], gint64 count,         \
                                                          Type filler)                             \
  {                                                                                                \
    Vector vector = tfg_vector_splat_##suffix (filler);                                            \
                                                                                                   \
    for (int i = 0; i < (lanes); i++)                                                              \
      if (i < count)                                                                               \
        vector[i] = from[i];                                                                       \
    return vector;                                                                                 \
  }                                                                                                \
                                                                                                   \
  TFG_VECTOR_INLINE void tfg_vector_store_part_##suffix (Type to[], gint64 count, Vector vector)   \
  {                                                                                                \
    for (int i = 0; i < (lanes); i++)                                                              \
      if (i < count)                                                                               \
        to[i] = vector[i];                                                                         \
  }                                                                                                \
                                                                                                   \
  TFG_VECTOR_INLINE Vector tfg_vector_select_##suffix (Mask mask, Vector yes, Vector no)           \
  {                                                                                                \
    return (Vector) ((mask & (Mask) yes) | (~mask & (Mask) no));                                   \
  }                                                                                                \
                                                                                                   \
  /* NaN if either is, here and in the minimum. */                                                 \
  TFG_VECTOR_INLINE Vector tfg_vector_maximum_##suffix (Vector a, Vector b)                        \
  {                                                                                                \
    return tfg_vector_select_##suffix ((a > b) | (a != a), a, b);                                  \
  }                                                                                                \
                                                                                                   \
  TFG_VECTOR_INLINE Vector tfg_vector_minimum_##suffix (Vector a, Vector b)                        \
  {                                                                                                \
    return tfg_vector_select_##suffix ((a < b) | (a != a), a, b);                                  \
  }                                                                                                \
                                                                                                   \
  TFG_VECTOR_INLINE Vector tfg_vector_fabs_##suffix (Vector x)                                     \
  {                                                                                                \
    return (Vector) ((Mask) x & ~(Mask) tfg_vector_splat_##suffix ((Type) -0.0));                  \
  }                                                                                                \
                                                                                                   \
  /* Across the lanes, pairwise. */                                                                \
  TFG_VECTOR_INLINE Type tfg_vector_sum_##suffix (Vector x)                                        \
  {                                                                                                \
    _Pragma ("GCC unroll 4") for (int half = (lanes) / 2; half > 0; half /= 2)                     \
        _Pragma ("GCC unroll 8") for (int i = 0; i < half; i++) x[i] += x[i + half];               \
    return x[0];                                                                                   \
  }                                                                                                \
                                                                                                   \
  /* Across the lanes; NaN if any is. */                                                           \
  TFG_VECTOR_INLINE Type tfg_vector_max_##suffix (Vector x)                                        \
  {                                                                                                \
    Type largest = x[0];                                                                           \
    int any_nan = 0;                                                                               \
                                                                                                   \
    _Pragma ("GCC unroll 16") for (int i = 0; i < (lanes); i++)                                    \
    {                                                                                              \
      largest = x[i] > largest ? x[i] : largest;                                                   \
      any_nan |= x[i] != x[i];                                                                     \
    }                                                                                              \
    return any_nan ? (Type) NAN : largest;                                                         \
  }

TFG_DEFINE_VECTOR_BASICS (f32, float, TfgVectorF32, TfgMaskF32, TFG_LANES_F32)
TFG_DEFINE_VECTOR_BASICS (f64, double, TfgVectorF64, TfgMaskF64, TFG_LANES_F64)

/* These three see any vector as 32-bit words. */
TFG_VECTOR_INLINE TfgMaskF32
tfg_vector_number_words (void)
{
  static const gint32 numbers[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
  TfgMaskF32 words;

  memcpy (&words, numbers, sizeof words);
  return words;
}

/* @distance is a constant power of two. */
TFG_VECTOR_INLINE TfgMaskF32
tfg_vector_swap_words (TfgMaskF32 words, int distance)
{
#ifdef __clang__
  TfgMaskF32 swapped = words;

  for (int i = 0; i < TFG_LANES_F32; i++)
    swapped[i] = words[i ^ distance];
  return swapped;
#else
  return __builtin_shuffle (words, tfg_vector_number_words () ^ distance);
#endif
}

TFG_VECTOR_INLINE TfgMaskF32
tfg_vector_keep_last_words (TfgMaskF32 words, int count, TfgMaskF32 filler)
{
  TfgMaskF32 kept = tfg_vector_number_words () >= TFG_LANES_F32 - count;

  return (kept & words) | (~kept & filler);
}

/* A bit for each 32-bit word of @mask, the first word's lowest. */
TFG_VECTOR_INLINE guint
tfg_vector_get_bits (TfgMaskF32 mask)
{
#if defined(__x86_64__) && TFG_VECTOR_SIZE == 16
  return __builtin_ia32_movmskps ((TfgVectorF32) mask);
#elif defined(__x86_64__) && TFG_VECTOR_SIZE == 32
  return __builtin_ia32_movmskps256 ((TfgVectorF32) mask);
#elif defined(__x86_64__)
  typedef int Words __attribute__ ((vector_size (TFG_VECTOR_SIZE)));
  return __builtin_ia32_cvtd2mask512 ((Words) mask);
#else
  return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

/* The last @count lanes of @vector, after those of @filler. */
#define TFG_VECTOR_KEEP_LAST(vector, count, filler)                                                \
  ((__typeof__ (filler)) tfg_vector_keep_last_words (                                              \
      (TfgMaskF32) (vector), (int) ((count) * sizeof (filler)[0] / 4), (TfgMaskF32) (filler)))

/* Combines the lanes of the variable @vector pairwise, and leaves the result in its first. */
#define TFG_VECTOR_FOLD_LANES(combine, vector)                                                     \
  _Pragma ("GCC unroll 4") for (int distance = TFG_LANES_F32 / 2;                                  \
                                distance >= (int) (sizeof (vector)[0] / 4);                        \
                                distance /= 2) (vector) =                                          \
      combine (vector,                                                                             \
               (__typeof__ (vector)) tfg_vector_swap_words ((TfgMaskF32) (vector), distance))

/* Both give @b if either is NaN, which makes them one instruction. */
#if defined(__x86_64__) && TFG_VECTOR_SIZE == 16
#define TFG_VECTOR_CHOOSE(name, sign, suffix, a, b) __builtin_ia32_##name (a, b)
#elif defined(__x86_64__) && TFG_VECTOR_SIZE == 32
#define TFG_VECTOR_CHOOSE(name, sign, suffix, a, b) __builtin_ia32_##name##256(a, b)
#else
#define TFG_VECTOR_CHOOSE(name, sign, suffix, a, b) tfg_vector_select_##suffix ((a) sign (b), a, b)
#endif

#define TFG_DEFINE_VECTOR_CHOICES(suffix, Vector, packed)                                          \
  TFG_VECTOR_INLINE Vector tfg_vector_larger_##suffix (Vector a, Vector b)                         \
  {                                                                                                \
    return TFG_VECTOR_CHOOSE (max##packed, >, suffix, a, b);                                       \
  }                                                                                                \
                                                                                                   \
  TFG_VECTOR_INLINE Vector tfg_vector_smaller_##suffix (Vector a, Vector b)                        \
  {                                                                                                \
    return TFG_VECTOR_CHOOSE (min##packed, <, suffix, a, b);                                       \
  }

TFG_DEFINE_VECTOR_CHOICES (f32, TfgVectorF32, ps)
TFG_DEFINE_VECTOR_CHOICES (f64, TfgVectorF64, pd)

/* Functions that one instruction does on recent processors. */
#define TFG_VECTOR_INSTRUCTION(name, suffix, Type, Vector, lanes, libm)                            \
  TFG_VECTOR_INLINE Vector tfg_vector_##name##_##suffix (Vector x)                                 \
  {                                                                                                \
    Type values[lanes];                                                                            \
                                                                                                   \
    tfg_vector_store_##suffix (values, x);                                                         \
    TFG_SIMD_LOOP for (int i = 0; i < (lanes); i++) values[i] = name##libm (values[i]);            \
    return tfg_vector_load_##suffix (values);                                                      \
  }

#define TFG_VECTOR_INSTRUCTIONS(name)                                                              \
  TFG_VECTOR_INSTRUCTION (name, f32, float, TfgVectorF32, TFG_LANES_F32, f)                        \
  TFG_VECTOR_INSTRUCTION (name, f64, double, TfgVectorF64, TFG_LANES_F64, )

TFG_VECTOR_INSTRUCTIONS (ceil)
TFG_VECTOR_INSTRUCTIONS (floor)
TFG_VECTOR_INSTRUCTIONS (rint)
TFG_VECTOR_INSTRUCTIONS (sqrt)
TFG_VECTOR_INSTRUCTIONS (trunc)

/* The functions of libm, within 4 units in the last place. glibc's libmvec and SLEEF both export
 * them under the names of the architecture's vector function ABI, so either library serves. */
#if defined(TFG_VECTOR_BYTES) && defined(HAVE_VECTOR_MATH)

#if defined(__aarch64__)
#define TFG_VECTOR_ABI_F32 "_ZGVnN4"
#define TFG_VECTOR_ABI_F64 "_ZGVnN2"
#elif TFG_VECTOR_BYTES == 16
#define TFG_VECTOR_ABI_F32 "_ZGVbN4"
#define TFG_VECTOR_ABI_F64 "_ZGVbN2"
#elif TFG_VECTOR_BYTES == 32
#define TFG_VECTOR_ABI_F32 "_ZGVdN8"
#define TFG_VECTOR_ABI_F64 "_ZGVdN4"
#else
#define TFG_VECTOR_ABI_F32 "_ZGVeN16"
#define TFG_VECTOR_ABI_F64 "_ZGVeN8"
#endif

#define TFG_VECTOR_SYMBOL(symbol) __asm__(symbol) __attribute__ ((const))

#define TFG_VECTOR_UNARY(name)                                                                     \
  TfgVectorF32 tfg_vector_##name##_f32 (TfgVectorF32 x)                                            \
      TFG_VECTOR_SYMBOL (TFG_VECTOR_ABI_F32 "v_" #name "f");                                       \
  TfgVectorF64 tfg_vector_##name##_f64 (TfgVectorF64 x)                                            \
      TFG_VECTOR_SYMBOL (TFG_VECTOR_ABI_F64 "v_" #name);

#define TFG_VECTOR_BINARY(name)                                                                    \
  TfgVectorF32 tfg_vector_##name##_f32 (TfgVectorF32 x, TfgVectorF32 y)                            \
      TFG_VECTOR_SYMBOL (TFG_VECTOR_ABI_F32 "vv_" #name "f");                                      \
  TfgVectorF64 tfg_vector_##name##_f64 (TfgVectorF64 x, TfgVectorF64 y)                            \
      TFG_VECTOR_SYMBOL (TFG_VECTOR_ABI_F64 "vv_" #name);

#else

#define TFG_VECTOR_BY_LANE(Vector, signature, lane)                                                \
  TFG_VECTOR_INLINE Vector signature                                                               \
  {                                                                                                \
    for (gsize i = 0; i < sizeof x / sizeof x[0]; i++)                                             \
      x[i] = (lane);                                                                               \
    return x;                                                                                      \
  }

#define TFG_VECTOR_UNARY(name)                                                                     \
  TFG_VECTOR_BY_LANE (TfgVectorF32, tfg_vector_##name##_f32 (TfgVectorF32 x), name##f (x[i]))      \
  TFG_VECTOR_BY_LANE (TfgVectorF64, tfg_vector_##name##_f64 (TfgVectorF64 x), name (x[i]))

#define TFG_VECTOR_BINARY(name)                                                                    \
  TFG_VECTOR_BY_LANE (TfgVectorF32, tfg_vector_##name##_f32 (TfgVectorF32 x, TfgVectorF32 y),      \
                      name##f (x[i], y[i]))                                                        \
  TFG_VECTOR_BY_LANE (TfgVectorF64, tfg_vector_##name##_f64 (TfgVectorF64 x, TfgVectorF64 y),      \
                      name (x[i], y[i]))

#endif

TFG_VECTOR_UNARY (acos)
TFG_VECTOR_UNARY (acosh)
TFG_VECTOR_UNARY (asin)
TFG_VECTOR_UNARY (asinh)
TFG_VECTOR_UNARY (atan)
TFG_VECTOR_UNARY (atanh)
TFG_VECTOR_UNARY (cos)
TFG_VECTOR_UNARY (cosh)
TFG_VECTOR_UNARY (erf)
TFG_VECTOR_UNARY (erfc)
TFG_VECTOR_UNARY (exp)
TFG_VECTOR_UNARY (expm1)
TFG_VECTOR_UNARY (log)
TFG_VECTOR_UNARY (log10)
TFG_VECTOR_UNARY (log1p)
TFG_VECTOR_UNARY (log2)
TFG_VECTOR_UNARY (sin)
TFG_VECTOR_UNARY (sinh)
TFG_VECTOR_UNARY (tan)
TFG_VECTOR_UNARY (tanh)
TFG_VECTOR_BINARY (atan2)
TFG_VECTOR_BINARY (pow)

#ifdef TFG_VECTOR_BYTES
#include "tfg-cpu-exponential-private.h"
#define tfg_vector_exp_f32 tfg_vector_inline_exp
#endif

/* clang-format off */

/* TFG_MATH (exp, x), TFG_MATH (pow, x, y): for floats, doubles and vectors of either. */
#define TFG_MATH(name, x, ...)                                                                     \
  _Generic ((x), float: name##f, double: (name),                                                   \
            TfgVectorF32: tfg_vector_##name##_f32,                                                 \
            TfgVectorF64: tfg_vector_##name##_f64) (x, ##__VA_ARGS__)

/* TFG_VECTOR (sum, vector): the function for the type of @like. */
#define TFG_VECTOR(name, like, ...)                                                                \
  _Generic ((like), TfgVectorF32: tfg_vector_##name##_f32,                                         \
            TfgVectorF64: tfg_vector_##name##_f64) (like, ##__VA_ARGS__)

/* clang-format on */
