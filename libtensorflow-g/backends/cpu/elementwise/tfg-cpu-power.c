#include "config.h"

#include <float.h>

#include "tfg-cpu-loops-private.h"

#ifdef TFG_VECTOR_BYTES

typedef double Doubles __attribute__ ((vector_size (2 * TFG_VECTOR_SIZE)));
typedef guint64 DoubleBits __attribute__ ((vector_size (2 * TFG_VECTOR_SIZE)));

#define WIDEN(vector) __builtin_convertvector(vector, Doubles)
#define NARROW(vector) __builtin_convertvector(vector, TfgVectorF32)

/* A power of float32 is 2^(b log₂ a) in float64, from Taylor series that are cut at 10⁻¹⁰. That is
 * within 0.6 units in the last place, so a power that float32 can hold is exact. The maths library
 * gets the cases that are not usual. */
TFG_VECTOR_INLINE Doubles
find_logarithm (TfgVectorF32 a, TfgVectorF32 b)
{
  const guint32 bits_of_root_half = 0x3f3504f3;
  TfgMaskF32 exponent = (TfgMaskF32) ((TfgVectorBits) a - bits_of_root_half) >> 23;
  Doubles mantissa = WIDEN ((TfgVectorF32) ((TfgVectorBits) a - ((TfgVectorBits) exponent << 23)));

  Doubles s = (mantissa - 1) / (mantissa + 1), z = s * s, zz = z * z;
  Doubles series =
      ((z * (1. / 11) + 1. / 9) * zz + (z * (1. / 7) + 1. / 5)) * zz + (z * (1. / 3) + 1);

  /* Through float32, which is exact: without optimization, GCC 12 crashes on widening 16 integers.
   */
  Doubles whole = WIDEN (__builtin_convertvector(exponent, TfgVectorF32));

  return (series * (s * (2 * M_LOG2E)) + whole) * WIDEN (b);
}

TFG_VECTOR_INLINE TfgVectorF32
raise_two (Doubles logarithm)
{
  /* As TFG_EXPONENT_SHIFTER. */
  const double shifter = 0x1.8p52 + 1023;
  Doubles shifted = logarithm + shifter;
  Doubles x = (logarithm - (shifted - shifter)) * M_LN2, xx = x * x;
  Doubles low = (x * (1. / 6) + 1. / 2) * xx + (x + 1);
  Doubles high =
      (xx * (1. / 40320) + (x * (1. / 5040) + 1. / 720)) * xx + (x * (1. / 120) + 1. / 24);

  return NARROW ((high * (xx * xx) + low) * (Doubles) ((DoubleBits) shifted << 52));
}

TFG_VECTOR_INLINE TfgMaskF32
is_usual (TfgVectorF32 a, Doubles logarithm)
{
  return (a >= FLT_MIN) & (a <= FLT_MAX) & (tfg_vector_fabs_f32 (NARROW (logarithm)) < 1000);
}

TFG_VECTOR_INLINE TfgVectorF32
raise_f32 (TfgVectorF32 a, TfgVectorF32 b)
{
  Doubles logarithm = find_logarithm (a, b);
  TfgVectorF32 result = raise_two (logarithm);

  if (G_LIKELY (tfg_vector_get_bits (~is_usual (a, logarithm)) == 0))
    return result;
  return tfg_vector_select_f32 (is_usual (a, logarithm), result, tfg_vector_pow_f32 (a, b));
}

#define tfg_vector_pow_f32 raise_f32

#endif

TFG_DEFINE_FUNCTION_LOOPS (power, 2, TFG_POWER)

#ifdef TFG_VECTOR_BYTES

#define STRETCH 128

/* One chain of operations is too long for the processor to overlap with the next, so a stretch
 * takes two loops. */
static void
power_by_stretches (gsize count, gpointer output, const gconstpointer *inputs)
{
  const float *a = inputs[0], *b = inputs[1];
  float *to = output;

  for (; count >= STRETCH; count -= STRETCH, a += STRETCH, b += STRETCH, to += STRETCH)
    {
      Doubles logarithms[STRETCH / TFG_LANES_F32];
      TfgMaskF32 is_unusual = { 0 };

      for (gsize i = 0; i < G_N_ELEMENTS (logarithms); i++)
        {
          TfgVectorF32 bases = tfg_vector_load_f32 (a + i * TFG_LANES_F32);
          Doubles logarithm = find_logarithm (bases, tfg_vector_load_f32 (b + i * TFG_LANES_F32));

          logarithms[i] = logarithm;
          is_unusual |= ~is_usual (bases, logarithm);
        }

      if (tfg_vector_get_bits (is_unusual) != 0)
        power_float32 (STRETCH, to, (gconstpointer[]){ a, b });
      else
        for (gsize i = 0; i < G_N_ELEMENTS (logarithms); i++)
          tfg_vector_store_f32 (to + i * TFG_LANES_F32, raise_two (logarithms[i]));
    }
  power_float32 (count, to, (gconstpointer[]){ a, b });
}

#define power_float32 power_by_stretches

#endif

TFG_DEFINE_UNSIGNED_LOOPS (power, 2, tfg_wrapping_power)
TFG_DEFINE_FLOAT_LOOPS (square, 1, TFG_SQUARE)
TFG_DEFINE_FLOAT_LOOPS (cube, 1, TFG_CUBE)
TFG_DEFINE_FLOAT_LOOPS (sqrt, 1, TFG_SQRT)
TFG_DEFINE_FLOAT_LOOPS (rsqrt, 1, TFG_RSQRT)
TFG_DEFINE_FLOAT_LOOPS (reciprocal, 1, TFG_RECIPROCAL)

static const struct
{
  double exponent;
  TfgCpuLoops loops;
} quick_forms[] = {
  { 2, { TFG_FLOAT_ENTRIES (square) } },      { 3, { TFG_FLOAT_ENTRIES (cube) } },
  { 0.5, { TFG_FLOAT_ENTRIES (sqrt) } },      { -0.5, { TFG_FLOAT_ENTRIES (rsqrt) } },
  { -1, { TFG_FLOAT_ENTRIES (reciprocal) } },
};

static gboolean
check_exponents (const TfgTensor *exponents, GError **error)
{
  gsize size = tfg_dtype_size (exponents->dtype);
  const char *elements = exponents->data;
  const guint8 *top_bytes =
      (const guint8 *) elements + (G_BYTE_ORDER == G_BIG_ENDIAN ? 0 : size - 1);

  if (tfg_dtype_kind (exponents->dtype) != TFG_KIND_SIGNED)
    return TRUE;

  for (gint64 i = 0; i < exponents->size; i++)
    if (TFG_IS_SIGN_BIT_SET (top_bytes[i * size]))
      return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                       _ ("cannot raise an integer to the negative power %lld"),
                       (long long) tfg_scalar_load (exponents->dtype, elements + i * size).integer);
  return TRUE;
}

static gboolean
run_power (TfgKernelCall *call, GError **error)
{
  const TfgBinaryParams *params = call->params;
  gboolean is_float = tfg_dtype_is_float (call->outputs[0].dtype);

  if (call->n_inputs == 2 || params->reverse)
    {
      /* A kernel that can fail is left undescribed, and so is not fused. */
      if (!is_float && call->description != NULL)
        return TRUE;
      if (!is_float && !check_exponents (&call->inputs[call->n_inputs - 1], error))
        return FALSE;
    }
  else if (is_float)
    for (gsize i = 0; i < G_N_ELEMENTS (quick_forms); i++)
      if (quick_forms[i].exponent == tfg_scalar_to_double (params->scalar))
        return tfg_cpu_run_loops (call, &quick_forms[i].loops);

  return tfg_cpu_run_binary (call, error);
}

TFG_DEFINE_LOOPS_KERNEL (power,
                         run_power,
                         TFG_FUNCTION_ENTRIES (power),
                         TFG_WRAPPING_ENTRIES (power));
TFG_DEFINE_FUNCTION_KERNEL (base_backward, tfg_cpu_run_arrays, 3, TFG_BASE_BACKWARD);
TFG_DEFINE_FUNCTION_KERNEL (exponent_backward, tfg_cpu_run_arrays, 3, TFG_EXPONENT_BACKWARD);
