#include "config.h"

#include "tfg-cpu-loops-private.h"

TFG_DEFINE_NUMBER_LOOPS (maximum, 2, TFG_MAXIMUM)
TFG_DEFINE_LOOPS_KERNEL (maximum,
                         tfg_cpu_run_binary,
                         TFG_NUMBER_ENTRIES (maximum),
                         TFG_ENTRY (BOOL, maximum_uint8));

TFG_DEFINE_NUMBER_LOOPS (minimum, 2, TFG_MINIMUM)
TFG_DEFINE_LOOPS_KERNEL (minimum,
                         tfg_cpu_run_binary,
                         TFG_NUMBER_ENTRIES (minimum),
                         TFG_ENTRY (BOOL, minimum_uint8));

TFG_DEFINE_ARITHMETIC_LOOPS (add, TFG_ADD)
TFG_DEFINE_UNSIGNED_LOOPS (add, 2, TFG_ADD)
TFG_DEFINE_LOOPS_KERNEL (add,
                         tfg_cpu_run_binary,
                         TFG_ARITHMETIC_ENTRIES (add),
                         TFG_WRAPPING_ENTRIES (add),
                         TFG_ENTRY (BOOL, maximum_uint8));

TFG_DEFINE_ARITHMETIC_LOOPS (subtract, TFG_SUBTRACT)
TFG_DEFINE_UNSIGNED_LOOPS (subtract, 2, TFG_SUBTRACT)
TFG_DEFINE_LOOPS_KERNEL (subtract,
                         tfg_cpu_run_binary,
                         TFG_ARITHMETIC_ENTRIES (subtract),
                         TFG_WRAPPING_ENTRIES (subtract));

TFG_DEFINE_ARITHMETIC_LOOPS (multiply, TFG_MULTIPLY)
TFG_DEFINE_UNSIGNED_LOOPS (multiply, 2, TFG_WRAPPING_MULTIPLY)
TFG_DEFINE_LOOPS_KERNEL (multiply,
                         tfg_cpu_run_binary,
                         TFG_ARITHMETIC_ENTRIES (multiply),
                         TFG_WRAPPING_ENTRIES (multiply),
                         TFG_ENTRY (BOOL, minimum_uint8));

TFG_DEFINE_ARITHMETIC_LOOPS (divide, TFG_DIVIDE)
TFG_DEFINE_LOOPS_KERNEL (divide, tfg_cpu_run_binary, TFG_ARITHMETIC_ENTRIES (divide));

TFG_DEFINE_FUNCTION_KERNEL (arctan2, tfg_cpu_run_binary, 2, TFG_ARCTAN2);

TFG_DEFINE_FLOAT_KERNEL (divisor_backward, tfg_cpu_run_arrays, 3, TFG_DIVISOR_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (maximum_backward, tfg_cpu_run_arrays, 3, TFG_MAXIMUM_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (arctan2_backward, tfg_cpu_run_arrays, 3, TFG_ARCTAN2_BACKWARD);

TFG_DEFINE_NUMBER_LOOPS (clip, 3, TFG_CLIP)
TFG_DEFINE_LOOPS_KERNEL (clip,
                         tfg_cpu_run_with_bounds,
                         TFG_NUMBER_ENTRIES (clip),
                         TFG_ENTRY (BOOL, clip_uint8));
TFG_DEFINE_FLOAT_KERNEL (clip_backward, tfg_cpu_run_with_bounds, 4, TFG_CLIP_BACKWARD);

#define DEFINE_WHERE_LOOP(name, Type, expression)                                                  \
  TFG_DEFINE_MIXED_LOOP (name, Type, guint8, Type, 3, expression)

TFG_FOR_FLOATS (DEFINE_WHERE_LOOP, where, TFG_WHERE)
TFG_FOR_UNSIGNED (DEFINE_WHERE_LOOP, where, TFG_WHERE)
TFG_DEFINE_LOOPS_KERNEL (where,
                         tfg_cpu_run_where,
                         TFG_FLOAT_ENTRIES (where),
                         TFG_WRAPPING_ENTRIES (where),
                         TFG_ENTRY (BOOL, where_uint8));
