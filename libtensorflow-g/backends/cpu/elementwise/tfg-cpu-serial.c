#include "config.h"

#include "tfg-cpu-loops-private.h"

/* Operators that vectors do little for, and that are therefore compiled only once. */

TFG_DEFINE_FLOAT_LOOPS (floor_divide, 2, tfg_real_floor_divide)
TFG_DEFINE_SIGNED_LOOPS (floor_divide, 2, tfg_signed_floor_divide)
TFG_DEFINE_UNSIGNED_LOOPS (floor_divide, 2, TFG_UNSIGNED_FLOOR_DIVIDE)
TFG_DEFINE_LOOPS_KERNEL (floor_divide,
                         tfg_cpu_run_binary,
                         TFG_NUMBER_ENTRIES (floor_divide),
                         .cost = TFG_LOOP_COST_SERIAL);

TFG_DEFINE_FLOAT_LOOPS (remainder, 2, tfg_real_remainder)
TFG_DEFINE_SIGNED_LOOPS (remainder, 2, tfg_signed_remainder)
TFG_DEFINE_UNSIGNED_LOOPS (remainder, 2, TFG_UNSIGNED_REMAINDER)
TFG_DEFINE_LOOPS_KERNEL (remainder,
                         tfg_cpu_run_binary,
                         TFG_NUMBER_ENTRIES (remainder),
                         .cost = TFG_LOOP_COST_SERIAL);

TFG_DEFINE_UNSIGNED_LOOPS (left_shift, 2, TFG_LEFT_SHIFT)
TFG_DEFINE_LOOPS_KERNEL (left_shift, tfg_cpu_run_binary, TFG_WRAPPING_ENTRIES (left_shift));

TFG_DEFINE_SIGNED_LOOPS (right_shift, 2, TFG_RIGHT_SHIFT)
TFG_DEFINE_UNSIGNED_LOOPS (right_shift, 2, TFG_RIGHT_SHIFT)
TFG_DEFINE_LOOPS_KERNEL (right_shift,
                         tfg_cpu_run_binary,
                         TFG_SIGNED_ENTRIES (right_shift),
                         TFG_UNSIGNED_ENTRIES (right_shift));
