#pragma once

#include "tfg-cpu-map-private.h"
#include "tfg-cpu-vector-private.h"
#include "tfg-elementwise-math-private.h"
#include "tfg-elementwise-ops-private.h"

/* Turns the expressions of tfg-elementwise-math-private.h into loops, and loops into kernels. */

/* A kernel's data. */
typedef struct
{
  /* By the dtype that the loop takes. Halves have none: they run as float32. */
  TfgCpuLoop by_dtype[TFG_N_DTYPES];
  TfgCpuRowLoop rows_by_dtype[TFG_N_DTYPES];
  /* For comparisons, since no dtype holds both of these. */
  TfgCpuLoop int64_with_uint64;
  TfgCpuLoop uint64_with_int64;
  /* The loops take the two operands in the other order. */
  gboolean swap;
  /* See TfgCpuMap; 0 counts as 1. */
  guint cost;
} TfgCpuLoops;

#define TFG_LOOP_COST_FUNCTION 8
#define TFG_LOOP_COST_SERIAL 32

/* The kernels' functions. Unless said otherwise, loops take and give the output's dtype. */

/* The operands are the inputs. Where there is no loop, the result is a copy of the first. */
gboolean tfg_cpu_run_arrays (TfgKernelCall *call, GError **error);
/* The same with given loops. */
gboolean tfg_cpu_run_loops (TfgKernelCall *call, const TfgCpuLoops *loops);
/* The inputs, and the scalar of TfgBinaryParams. */
gboolean tfg_cpu_run_binary (TfgKernelCall *call, GError **error);
/* The same, after a bool condition. */
gboolean tfg_cpu_run_where (TfgKernelCall *call, GError **error);
/* The inputs, and the number of TfgAlphaParams. */
gboolean tfg_cpu_run_with_alpha (TfgKernelCall *call, GError **error);
/* The inputs, and the two bounds of TfgClipParams. */
gboolean tfg_cpu_run_with_bounds (TfgKernelCall *call, GError **error);
/* Loops from floats to bool. */
gboolean tfg_cpu_run_float_test (TfgKernelCall *call, GError **error);
/* Loops from two operands of a dtype that holds both, to bool. */
gboolean tfg_cpu_run_comparison (TfgKernelCall *call, GError **error);

/* TFG_DEFINE_LOOPS_KERNEL (add, tfg_cpu_run_binary, TFG_FLOAT_ENTRIES (add), …); */
#define TFG_DEFINE_LOOPS_KERNEL(name, func_, ...)                                                  \
  static const TfgCpuLoops name##_loops = { __VA_ARGS__ };                                         \
  TFG_DEFINE_CPU_KERNEL (name, .func = (func_), .flags = TFG_CPU_KERNEL_ELEMENTWISE,               \
                         .data = &name##_loops)

static inline float
tfg_select_f32 (int condition, float yes, float no)
{
  return condition ? yes : no;
}

static inline double
tfg_select_f64 (int condition, double yes, double no)
{
  return condition ? yes : no;
}

/* clang-format off */

#define TFG_SELECT(condition, yes, no)                                                             \
  _Generic ((no), float: tfg_select_f32, double: tfg_select_f64,                                   \
            TfgVectorF32: tfg_vector_select_f32,                                                   \
            TfgVectorF64: tfg_vector_select_f64) (condition, yes, no)

#define TFG_NUMBER(like, constant)                                                                 \
  _Generic ((like), float: (float) (constant), double: (double) (constant),                        \
            TfgVectorF32: tfg_vector_splat_f32 ((float) (constant)),                               \
            TfgVectorF64: tfg_vector_splat_f64 (constant))

/* clang-format on */

#define TFG_CALL_1(expression) expression (a)
#define TFG_CALL_2(expression) expression (a, b)
#define TFG_CALL_3(expression) expression (a, b, c)
#define TFG_CALL_4(expression) expression (a, b, c, d)

/* Operands past @arity repeat the last one, and are never used. */
#define TFG_LOOP_POINTERS(Output, First, Input, arity)                                             \
  __typeof__ (Output) *to = output;                                                                \
  const First *from_a = inputs[0];                                                                 \
  const Input *from_b = inputs[MIN (1, (arity) -1)];                                               \
  const Input *from_c = inputs[MIN (2, (arity) -1)];                                               \
  const Input *from_d = inputs[(arity) -1]

/* A loop that the compiler vectorizes. The first operand may have a type of its own. */
#define TFG_DEFINE_MIXED_LOOP(name, Output, First, Input, arity, expression)                       \
  static void name (gsize count, gpointer output, const gconstpointer *inputs)                     \
  {                                                                                                \
    TFG_LOOP_POINTERS (Output, First, Input, arity);                                               \
                                                                                                   \
    TFG_SIMD_LOOP for (gsize i = 0; i < count; i++)                                                \
    {                                                                                              \
      G_GNUC_UNUSED First a = from_a[i];                                                           \
      G_GNUC_UNUSED Input b = from_b[i], c = from_c[i], d = from_d[i];                             \
                                                                                                   \
      to[i] = (Output) TFG_CALL_##arity (expression);                                              \
    }                                                                                              \
  }

#define TFG_DEFINE_LOOP(name, Type, arity, expression)                                             \
  TFG_DEFINE_MIXED_LOOP (name, Type, Type, Type, arity, expression)

#define TFG_DEFINE_TEST_LOOP(name, Type, arity, expression)                                        \
  TFG_DEFINE_MIXED_LOOP (name, guint8, Type, Type, arity, expression)

/* Runs @loop on one vector of @lanes, of which the elements from @begin to @end are wanted. */
void tfg_cpu_run_tail (TfgCpuLoop loop,
                       TfgDType dtype,
                       gsize lanes,
                       guint arity,
                       gsize begin,
                       gsize end,
                       gpointer output,
                       const gconstpointer *inputs);

/* A loop on explicit vectors, for expressions that call the maths library. Its last elements go
 * through a padded vector, because the scalar functions round differently. */
#define TFG_DEFINE_VECTOR_LOOP(name, Type, suffix, SUFFIX, dtype, arity, expression)               \
  static void name (gsize count, gpointer output, const gconstpointer *inputs)                     \
  {                                                                                                \
    TFG_LOOP_POINTERS (Type, Type, Type, arity);                                                   \
    gsize i = 0;                                                                                   \
                                                                                                   \
    for (; i + TFG_LANES_##SUFFIX <= count; i += TFG_LANES_##SUFFIX)                               \
      {                                                                                            \
        G_GNUC_UNUSED TfgVector##SUFFIX a = tfg_vector_load_##suffix (from_a + i),                 \
                                        b = tfg_vector_load_##suffix (from_b + i),                 \
                                        c = tfg_vector_load_##suffix (from_c + i),                 \
                                        d = tfg_vector_load_##suffix (from_d + i);                 \
                                                                                                   \
        tfg_vector_store_##suffix (to + i, TFG_CALL_##arity (expression));                         \
      }                                                                                            \
    if (i < count)                                                                                 \
      tfg_cpu_run_tail (name, dtype, TFG_LANES_##SUFFIX, arity, i, count, output, inputs);         \
  }

/* The last vector of a row overlaps its neighbour. It is computed first, since the output may be an
 * input. */
#define TFG_EACH_ROW(Type, single, one, many, value)                                               \
  for (gint64 row = 0; row < rows.n_rows; row++)                                                   \
    {                                                                                              \
      Type one = ((const Type *) inputs[single])[row * rows.strides[single]];                      \
      const Type *from = (const Type *) inputs[1 - (single)] + row * rows.strides[1 - (single)];   \
      __auto_type to = (Type *) output + row * rows.length;                                        \
      Lanes many = *(const Lanes *) (from + last), tail = (value);                                 \
                                                                                                   \
      for (gint64 i = 0; i < last; i += lanes)                                                     \
        {                                                                                          \
          (many) = *(const Lanes *) (from + i);                                                    \
          *(Lanes *) (to + i) = (value);                                                           \
        }                                                                                          \
      *(Lanes *) (to + last) = tail;                                                               \
    }

/* For an expression of C's operators alone. */
#define TFG_DEFINE_ROW_LOOP(name, Type, expression)                                                \
  static void name (TfgCpuRows rows, gpointer output, const gconstpointer *given)                  \
  {                                                                                                \
    typedef Type Lanes __attribute__ ((vector_size (MIN (TFG_VECTOR_SIZE, TFG_SHORTEST_ROW)),      \
                                       aligned (sizeof (Type)), may_alias));                       \
    const gconstpointer inputs[] = { given[0], given[1] };                                         \
    const gint64 lanes = sizeof (Lanes) / sizeof (Type), last = rows.length - lanes;               \
                                                                                                   \
    if (rows.single == 0)                                                                          \
      TFG_EACH_ROW (Type, 0, a, b, expression (a, b))                                              \
    else                                                                                           \
      TFG_EACH_ROW (Type, 1, b, a, expression (a, b))                                              \
  }

/* Loops for a group of dtypes, and their entries in a TfgCpuLoops. @define is TFG_DEFINE_LOOP or
 * TFG_DEFINE_TEST_LOOP. */

#define TFG_FOR_FLOATS(define, name, ...)                                                          \
  define (name##_float32, float, __VA_ARGS__) define (name##_float64, double, __VA_ARGS__)

#define TFG_FOR_SIGNED(define, name, ...)                                                          \
  define (name##_int8, gint8, __VA_ARGS__) define (name##_int16, gint16, __VA_ARGS__)              \
      define (name##_int32, gint32, __VA_ARGS__) define (name##_int64, gint64, __VA_ARGS__)

#define TFG_FOR_UNSIGNED(define, name, ...)                                                        \
  define (name##_uint8, guint8, __VA_ARGS__) define (name##_uint16, guint16, __VA_ARGS__)          \
      define (name##_uint32, guint32, __VA_ARGS__) define (name##_uint64, guint64, __VA_ARGS__)

#define TFG_FOR_NUMBERS(...)                                                                       \
  TFG_FOR_FLOATS (__VA_ARGS__) TFG_FOR_SIGNED (__VA_ARGS__) TFG_FOR_UNSIGNED (__VA_ARGS__)

#define TFG_DEFINE_FLOAT_LOOPS(...) TFG_FOR_FLOATS (TFG_DEFINE_LOOP, __VA_ARGS__)
#define TFG_DEFINE_SIGNED_LOOPS(...) TFG_FOR_SIGNED (TFG_DEFINE_LOOP, __VA_ARGS__)
#define TFG_DEFINE_UNSIGNED_LOOPS(...) TFG_FOR_UNSIGNED (TFG_DEFINE_LOOP, __VA_ARGS__)
#define TFG_DEFINE_NUMBER_LOOPS(...) TFG_FOR_NUMBERS (TFG_DEFINE_LOOP, __VA_ARGS__)

#define TFG_DEFINE_ARITHMETIC_LOOPS(name, expression)                                              \
  TFG_DEFINE_FLOAT_LOOPS (name, 2, expression)                                                     \
  TFG_FOR_FLOATS (TFG_DEFINE_ROW_LOOP, name##_rows, expression)

#ifdef TFG_VECTOR_BYTES
#define TFG_DEFINE_FUNCTION_LOOPS(name, ...)                                                       \
  TFG_DEFINE_VECTOR_LOOP (name##_float32, float, f32, F32, TFG_DTYPE_FLOAT32, __VA_ARGS__)         \
  TFG_DEFINE_VECTOR_LOOP (name##_float64, double, f64, F64, TFG_DTYPE_FLOAT64, __VA_ARGS__)
#else
#define TFG_DEFINE_FUNCTION_LOOPS TFG_DEFINE_FLOAT_LOOPS
#endif

#define TFG_ENTRY(DTYPE, loop) .by_dtype[TFG_DTYPE_##DTYPE] = (loop)

#define TFG_FLOAT_ENTRIES(name)                                                                    \
  TFG_ENTRY (FLOAT32, name##_float32), TFG_ENTRY (FLOAT64, name##_float64)

#define TFG_ARITHMETIC_ENTRIES(name)                                                               \
  TFG_FLOAT_ENTRIES (name), .rows_by_dtype[TFG_DTYPE_FLOAT32] = name##_rows_float32,               \
                            .rows_by_dtype[TFG_DTYPE_FLOAT64] = name##_rows_float64

#define TFG_FUNCTION_ENTRIES(name) TFG_FLOAT_ENTRIES (name), .cost = TFG_LOOP_COST_FUNCTION

#define TFG_SIGNED_ENTRIES_FROM(prefix)                                                            \
  TFG_ENTRY (INT8, prefix##8), TFG_ENTRY (INT16, prefix##16), TFG_ENTRY (INT32, prefix##32),       \
      TFG_ENTRY (INT64, prefix##64)

#define TFG_SIGNED_ENTRIES(name) TFG_SIGNED_ENTRIES_FROM (name##_int)

#define TFG_UNSIGNED_ENTRIES(name)                                                                 \
  TFG_ENTRY (UINT8, name##_uint8), TFG_ENTRY (UINT16, name##_uint16),                              \
      TFG_ENTRY (UINT32, name##_uint32), TFG_ENTRY (UINT64, name##_uint64)

/* The unsigned loops, for all integers. */
#define TFG_WRAPPING_ENTRIES(name)                                                                 \
  TFG_SIGNED_ENTRIES_FROM (name##_uint), TFG_UNSIGNED_ENTRIES (name)

#define TFG_NUMBER_ENTRIES(name)                                                                   \
  TFG_FLOAT_ENTRIES (name), TFG_SIGNED_ENTRIES (name), TFG_UNSIGNED_ENTRIES (name)

/* Loops and kernel at once, for an operator on floats alone. */

#define TFG_DEFINE_FLOAT_KERNEL(name, func, arity, expression)                                     \
  TFG_DEFINE_FLOAT_LOOPS (name, arity, expression)                                                 \
  TFG_DEFINE_LOOPS_KERNEL (name, func, TFG_FLOAT_ENTRIES (name))

#define TFG_DEFINE_FUNCTION_KERNEL(name, func, arity, expression)                                  \
  TFG_DEFINE_FUNCTION_LOOPS (name, arity, expression)                                              \
  TFG_DEFINE_LOOPS_KERNEL (name, func, TFG_FUNCTION_ENTRIES (name))
