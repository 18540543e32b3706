#include "config.h"

#include "tfg-cpu-loops-private.h"
#include "tfg-half-private.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

/* Elements that go through a step together, when there are two. */
#define CHUNK 1024
/* Elements that are tested together. So few keep reading and writing under way at once. */
#define TESTED 64

/* The loops from each dtype. A half has loops only to and from float32, and from float64. */
typedef struct
{
  TfgCpuLoops from[TFG_N_DTYPES];
} Casts;

#define IS_NOT_ZERO(x) ((x) != 0)
#define NARROW_TO_FLOAT16(x) tfg_float16_from_float (tfg_double_round_to_odd (x))
#define NARROW_TO_BFLOAT16(x) tfg_bfloat16_from_float (tfg_double_round_to_odd (x))
#define THROUGH_INT32(x) ((gint32) (x))

#define DEFINE_CAST(name, To, From, expression)                                                    \
  TFG_DEFINE_MIXED_LOOP (name, To, From, From, 1, expression)

/* The rule of tfg_scalar_store(). */
static inline guint64
truncate_to_bits (double value)
{
  if (value < 0)
    return (guint64) (value <= -0x1p63 ? G_MININT64 : (gint64) value);
  if (value >= 0x1p64)
    return G_MAXUINT64;
  return isnan (value) ? 0 : (guint64) value;
}

/* Only the conversion to int32 has a vector instruction everywhere, so it is used where it can be.
 */
#define DEFINE_TRUNCATION(name, To, From)                                                          \
  DEFINE_CAST (name##_small, To, From, THROUGH_INT32)                                              \
  DEFINE_CAST (name##_large, To, From, truncate_to_bits)                                           \
                                                                                                   \
  static void name (gsize count, gpointer output, const gconstpointer *inputs)                     \
  {                                                                                                \
    const From *from = inputs[0];                                                                  \
    __auto_type to = (To *) output;                                                                \
                                                                                                   \
    for (; count >= TESTED; count -= TESTED, from += TESTED, to += TESTED)                         \
      if (fits_int32_##From (from))                                                                \
        name##_small (TESTED, to, (gconstpointer[]){ from });                                      \
      else                                                                                         \
        name##_large (TESTED, to, (gconstpointer[]){ from });                                      \
    name##_large (count, to, (gconstpointer[]){ from });                                           \
  }

#define DEFINE_FITS_INT32(Type, suffix, SUFFIX)                                                    \
  TFG_VECTOR_INLINE gboolean fits_int32_##Type (const Type values[TESTED])                         \
  {                                                                                                \
    TfgMask##SUFFIX fits = ~(TfgMask##SUFFIX){ 0 };                                                \
                                                                                                   \
    _Pragma ("GCC unroll 8") for (gsize i = 0; i < TESTED; i += TFG_LANES_##SUFFIX) fits &=        \
        TFG_ABS (tfg_vector_load_##suffix (values + i)) < 0x1p31f;                                 \
    return tfg_vector_get_bits ((TfgMaskF32) ~fits) == 0;                                          \
  }

#define DEFINE_PLAIN_CAST(name, To, From) DEFINE_CAST (name, To, From, TFG_IDENTITY)

#define DEFINE_CASTS(name, From, define_to_integer)                                                \
  TFG_FOR_FLOATS (DEFINE_PLAIN_CAST, name, From)                                                   \
  TFG_FOR_UNSIGNED (define_to_integer, name, From)                                                 \
  DEFINE_CAST (name##_bool, guint8, From, IS_NOT_ZERO)

#define CASTS(name)                                                                                \
  TFG_FLOAT_ENTRIES (name), TFG_WRAPPING_ENTRIES (name), TFG_ENTRY (BOOL, name##_bool)

DEFINE_FITS_INT32 (float, f32, F32)
DEFINE_FITS_INT32 (double, f64, F64)

DEFINE_CASTS (from_float32, float, DEFINE_TRUNCATION)
DEFINE_CASTS (from_float64, double, DEFINE_TRUNCATION)
DEFINE_CASTS (from_int8, gint8, DEFINE_PLAIN_CAST)
DEFINE_CASTS (from_int16, gint16, DEFINE_PLAIN_CAST)
DEFINE_CASTS (from_int32, gint32, DEFINE_PLAIN_CAST)
DEFINE_CASTS (from_int64, gint64, DEFINE_PLAIN_CAST)
DEFINE_CASTS (from_uint8, guint8, DEFINE_PLAIN_CAST)
DEFINE_CASTS (from_uint16, guint16, DEFINE_PLAIN_CAST)
DEFINE_CASTS (from_uint32, guint32, DEFINE_PLAIN_CAST)
DEFINE_CASTS (from_uint64, guint64, DEFINE_PLAIN_CAST)

DEFINE_CAST (widen_bfloat16, float, guint16, tfg_bfloat16_to_float)
DEFINE_CAST (narrow_to_bfloat16, guint16, float, tfg_bfloat16_from_float)
DEFINE_CAST (widen_float16_by_bits, float, guint16, tfg_float16_to_float)
DEFINE_CAST (narrow_to_float16_by_bits, guint16, float, tfg_float16_from_float)
DEFINE_CAST (narrow_float64_to_float16, guint16, double, NARROW_TO_FLOAT16)
DEFINE_CAST (narrow_float64_to_bfloat16, guint16, double, NARROW_TO_BFLOAT16)

static void
widen_float16 (gsize count, gpointer output, const gconstpointer *inputs)
{
  const guint16 *from = inputs[0];
  float *to = output;

#ifdef __F16C__
  for (; count >= 8; count -= 8, from += 8, to += 8)
    _mm256_storeu_ps (to, _mm256_cvtph_ps (_mm_loadu_si128 ((gconstpointer) from)));
#endif
  widen_float16_by_bits (count, to, (gconstpointer[]){ from });
}

static void
narrow_to_float16 (gsize count, gpointer output, const gconstpointer *inputs)
{
  const float *from = inputs[0];
  guint16 *to = output;

#ifdef __F16C__
  for (; count >= 8; count -= 8, from += 8, to += 8)
    _mm_storeu_si128 ((gpointer) to,
                      _mm256_cvtps_ph (_mm256_loadu_ps (from), _MM_FROUND_TO_NEAREST_INT));
#endif
  narrow_to_float16_by_bits (count, to, (gconstpointer[]){ from });
}

TFG_DEFINE_AT_LEVELS (
    Casts,
    tfg_cpu_casts,
    { {
        [TFG_DTYPE_FLOAT32] = { CASTS (from_float32), TFG_ENTRY (FLOAT16, narrow_to_float16),
                                TFG_ENTRY (BFLOAT16, narrow_to_bfloat16) },
        [TFG_DTYPE_FLOAT64] = { CASTS (from_float64),
                                TFG_ENTRY (FLOAT16, narrow_float64_to_float16),
                                TFG_ENTRY (BFLOAT16, narrow_float64_to_bfloat16) },
        [TFG_DTYPE_FLOAT16] = { TFG_ENTRY (FLOAT32, widen_float16) },
        [TFG_DTYPE_BFLOAT16] = { TFG_ENTRY (FLOAT32, widen_bfloat16) },
        [TFG_DTYPE_INT8] = { CASTS (from_int8) },
        [TFG_DTYPE_INT16] = { CASTS (from_int16) },
        [TFG_DTYPE_INT32] = { CASTS (from_int32) },
        [TFG_DTYPE_INT64] = { CASTS (from_int64) },
        [TFG_DTYPE_UINT8] = { CASTS (from_uint8) },
        [TFG_DTYPE_UINT16] = { CASTS (from_uint16) },
        [TFG_DTYPE_UINT32] = { CASTS (from_uint32) },
        [TFG_DTYPE_UINT64] = { CASTS (from_uint64) },
        [TFG_DTYPE_BOOL] = { CASTS (from_uint8) },
    } });

#ifndef TFG_VECTOR_BYTES

static void
cast_through_float32 (char *to,
                      TfgDType to_dtype,
                      const char *from,
                      TfgDType from_dtype,
                      gsize count)
{
  const TfgCpuLoops *casts = TFG_AT_CURRENT_LEVEL (tfg_cpu_casts).from;
  float chunk[CHUNK];

  for (gsize done = 0; done < count; done += CHUNK)
    {
      gsize length = MIN (CHUNK, count - done);
      gconstpointer first = from + done * tfg_dtype_size (from_dtype);
      gconstpointer second = chunk;

      casts[from_dtype].by_dtype[TFG_DTYPE_FLOAT32](length, chunk, &first);
      casts[TFG_DTYPE_FLOAT32].by_dtype[to_dtype](length, to + done * tfg_dtype_size (to_dtype),
                                                  &second);
    }
}

void
tfg_cpu_cast (gpointer to, TfgDType to_dtype, gconstpointer from, TfgDType from_dtype, gsize count)
{
  if (to_dtype == from_dtype)
    {
      memmove (to, from, count * tfg_dtype_size (to_dtype));
      return;
    }

  TfgCpuLoop loop = TFG_AT_CURRENT_LEVEL (tfg_cpu_casts).from[from_dtype].by_dtype[to_dtype];

  if (loop != NULL)
    loop (count, to, &from);
  else
    cast_through_float32 (to, to_dtype, from, from_dtype, count);
}

static void
copy_range (gint64 begin, gint64 end, gpointer data)
{
  const TfgKernelCall *call = data;
  const TfgTensor *from = &call->inputs[0];
  const TfgTensor *to = &call->outputs[0];

  tfg_cpu_cast ((char *) to->data + begin * tfg_dtype_size (to->dtype), to->dtype,
                (char *) from->data + begin * tfg_dtype_size (from->dtype), from->dtype,
                end - begin);
}

static gboolean
run_copy (TfgKernelCall *call, GError **error)
{
  gint64 size = call->outputs[0].size;

  if (call->description != NULL)
    tfg_cpu_describe_copy (call);
  else if (size <= TFG_MAP_GRAIN)
    copy_range (0, size, call);
  else
    tfg_parallel_range (size, TFG_MAP_GRAIN / TFG_MAP_SLICES_PER_GRAIN, copy_range, call);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (copy, .func = run_copy, .flags = TFG_CPU_KERNEL_ELEMENTWISE);

#endif
