#include "config.h"

#include "tfg-cpu-loops-private.h"

/* A negative number is below every unsigned one. */
#define DEFINE_MIXED_COMPARISONS(name, expression)                                                 \
  static inline gboolean name##_signed (gint64 a, guint64 b)                                       \
  {                                                                                                \
    return a < 0 ? expression (0, 1) : expression ((guint64) a, b);                                \
  }                                                                                                \
                                                                                                   \
  static inline gboolean name##_unsigned (guint64 a, gint64 b)                                     \
  {                                                                                                \
    return b < 0 ? expression (1, 0) : expression (a, (guint64) b);                                \
  }                                                                                                \
                                                                                                   \
  TFG_DEFINE_MIXED_LOOP (name##_int64_with_uint64, guint8, gint64, guint64, 2, name##_signed)      \
  TFG_DEFINE_MIXED_LOOP (name##_uint64_with_int64, guint8, guint64, gint64, 2, name##_unsigned)

#define MIXED_ENTRIES(name)                                                                        \
  TFG_ENTRY (BOOL, name##_uint8), .int64_with_uint64 = name##_int64_with_uint64,                   \
                                  .uint64_with_int64 = name##_uint64_with_int64

#define DEFINE_EQUALITY_KERNEL(name, expression)                                                   \
  TFG_FOR_FLOATS (TFG_DEFINE_TEST_LOOP, name, 2, expression)                                       \
  TFG_FOR_UNSIGNED (TFG_DEFINE_TEST_LOOP, name, 2, expression)                                     \
  DEFINE_MIXED_COMPARISONS (name, expression)                                                      \
  TFG_DEFINE_LOOPS_KERNEL (name, tfg_cpu_run_comparison, TFG_FLOAT_ENTRIES (name),                 \
                           TFG_WRAPPING_ENTRIES (name), MIXED_ENTRIES (name))

#define DEFINE_ORDER_KERNELS(name, mirror, expression)                                             \
  TFG_FOR_NUMBERS (TFG_DEFINE_TEST_LOOP, name, 2, expression)                                      \
  DEFINE_MIXED_COMPARISONS (name, expression)                                                      \
  TFG_DEFINE_LOOPS_KERNEL (name, tfg_cpu_run_comparison, TFG_NUMBER_ENTRIES (name),                \
                           MIXED_ENTRIES (name));                                                  \
  TFG_DEFINE_LOOPS_KERNEL (mirror, tfg_cpu_run_comparison, TFG_NUMBER_ENTRIES (name),              \
                           MIXED_ENTRIES (name), .swap = TRUE)

DEFINE_EQUALITY_KERNEL (equal, TFG_EQUAL);
DEFINE_EQUALITY_KERNEL (not_equal, TFG_NOT_EQUAL);
DEFINE_ORDER_KERNELS (less, greater, TFG_LESS);
DEFINE_ORDER_KERNELS (less_equal, greater_equal, TFG_LESS_EQUAL);

#define DEFINE_FLOAT_TEST_KERNEL(name, expression)                                                 \
  TFG_FOR_FLOATS (TFG_DEFINE_TEST_LOOP, name, 1, expression)                                       \
  TFG_DEFINE_LOOPS_KERNEL (name, tfg_cpu_run_float_test, TFG_FLOAT_ENTRIES (name))

DEFINE_FLOAT_TEST_KERNEL (isnan, TFG_ISNAN);
DEFINE_FLOAT_TEST_KERNEL (isinf, TFG_ISINF);
DEFINE_FLOAT_TEST_KERNEL (isfinite, TFG_ISFINITE);

/* The logical operators give bool, so their operands arrive as 0 or 1. */
#define DEFINE_BIT_KERNELS(bitwise, logical, expression)                                           \
  TFG_DEFINE_UNSIGNED_LOOPS (bitwise, 2, expression)                                               \
  TFG_DEFINE_LOOPS_KERNEL (bitwise, tfg_cpu_run_binary, TFG_WRAPPING_ENTRIES (bitwise),            \
                           TFG_ENTRY (BOOL, bitwise##_uint8));                                     \
  TFG_DEFINE_LOOPS_KERNEL (logical, tfg_cpu_run_binary, TFG_ENTRY (BOOL, bitwise##_uint8))

DEFINE_BIT_KERNELS (bitwise_and, logical_and, TFG_BITWISE_AND);
DEFINE_BIT_KERNELS (bitwise_or, logical_or, TFG_BITWISE_OR);
DEFINE_BIT_KERNELS (bitwise_xor, logical_xor, TFG_BITWISE_XOR);

TFG_DEFINE_LOOP (logical_not, guint8, 1, TFG_LOGICAL_NOT)
TFG_DEFINE_UNSIGNED_LOOPS (invert, 1, TFG_INVERT)
TFG_DEFINE_LOOPS_KERNEL (logical_not, tfg_cpu_run_arrays, TFG_ENTRY (BOOL, logical_not));
TFG_DEFINE_LOOPS_KERNEL (invert,
                         tfg_cpu_run_arrays,
                         TFG_WRAPPING_ENTRIES (invert),
                         TFG_ENTRY (BOOL, logical_not));
