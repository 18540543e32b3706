#include "config.h"

#include "tfg-cpu-loops-private.h"

TFG_DEFINE_FLOAT_LOOPS (negative, 1, TFG_NEGATIVE)
TFG_DEFINE_UNSIGNED_LOOPS (negative, 1, TFG_NEGATIVE)
TFG_DEFINE_LOOPS_KERNEL (negative,
                         tfg_cpu_run_arrays,
                         TFG_FLOAT_ENTRIES (negative),
                         TFG_WRAPPING_ENTRIES (negative));

TFG_DEFINE_FLOAT_LOOPS (abs, 1, TFG_ABS)
TFG_DEFINE_UNSIGNED_LOOPS (abs, 1, TFG_WRAPPING_ABS)
TFG_DEFINE_LOOPS_KERNEL (abs,
                         tfg_cpu_run_arrays,
                         TFG_FLOAT_ENTRIES (abs),
                         TFG_SIGNED_ENTRIES_FROM (abs_uint));

TFG_DEFINE_FLOAT_LOOPS (sign, 1, TFG_SIGN)
TFG_DEFINE_SIGNED_LOOPS (sign, 1, TFG_INTEGER_SIGN)
TFG_DEFINE_UNSIGNED_LOOPS (sign, 1, TFG_INTEGER_SIGN)
TFG_DEFINE_LOOPS_KERNEL (sign, tfg_cpu_run_arrays, TFG_NUMBER_ENTRIES (sign));

TFG_DEFINE_FLOAT_LOOPS (square, 1, TFG_SQUARE)
TFG_DEFINE_UNSIGNED_LOOPS (square, 1, TFG_WRAPPING_SQUARE)
TFG_DEFINE_LOOPS_KERNEL (square,
                         tfg_cpu_run_arrays,
                         TFG_FLOAT_ENTRIES (square),
                         TFG_WRAPPING_ENTRIES (square));

TFG_DEFINE_FLOAT_LOOPS (reciprocal, 1, TFG_RECIPROCAL)
TFG_DEFINE_SIGNED_LOOPS (reciprocal, 1, TFG_INTEGER_RECIPROCAL)
TFG_DEFINE_UNSIGNED_LOOPS (reciprocal, 1, TFG_INTEGER_RECIPROCAL)
TFG_DEFINE_LOOPS_KERNEL (reciprocal, tfg_cpu_run_arrays, TFG_NUMBER_ENTRIES (reciprocal));

TFG_DEFINE_FLOAT_KERNEL (sqrt, tfg_cpu_run_arrays, 1, TFG_SQRT);
TFG_DEFINE_FLOAT_KERNEL (rsqrt, tfg_cpu_run_arrays, 1, TFG_RSQRT);
TFG_DEFINE_FLOAT_KERNEL (floor, tfg_cpu_run_arrays, 1, TFG_FLOOR);
TFG_DEFINE_FLOAT_KERNEL (ceil, tfg_cpu_run_arrays, 1, TFG_CEIL);
TFG_DEFINE_FLOAT_KERNEL (round, tfg_cpu_run_arrays, 1, TFG_ROUND);
TFG_DEFINE_FLOAT_KERNEL (trunc, tfg_cpu_run_arrays, 1, TFG_TRUNC);

TFG_DEFINE_FUNCTION_KERNEL (exp, tfg_cpu_run_arrays, 1, TFG_EXP);
TFG_DEFINE_FUNCTION_KERNEL (expm1, tfg_cpu_run_arrays, 1, TFG_EXPM1);
TFG_DEFINE_FUNCTION_KERNEL (log, tfg_cpu_run_arrays, 1, TFG_LOG);
TFG_DEFINE_FUNCTION_KERNEL (log1p, tfg_cpu_run_arrays, 1, TFG_LOG1P);
TFG_DEFINE_FUNCTION_KERNEL (log2, tfg_cpu_run_arrays, 1, TFG_LOG2);
TFG_DEFINE_FUNCTION_KERNEL (log10, tfg_cpu_run_arrays, 1, TFG_LOG10);
TFG_DEFINE_FUNCTION_KERNEL (erf, tfg_cpu_run_arrays, 1, TFG_ERF);
TFG_DEFINE_FUNCTION_KERNEL (sin, tfg_cpu_run_arrays, 1, TFG_SIN);
TFG_DEFINE_FUNCTION_KERNEL (cos, tfg_cpu_run_arrays, 1, TFG_COS);
TFG_DEFINE_FUNCTION_KERNEL (tan, tfg_cpu_run_arrays, 1, TFG_TAN);
TFG_DEFINE_FUNCTION_KERNEL (arcsin, tfg_cpu_run_arrays, 1, TFG_ARCSIN);
TFG_DEFINE_FUNCTION_KERNEL (arccos, tfg_cpu_run_arrays, 1, TFG_ARCCOS);
TFG_DEFINE_FUNCTION_KERNEL (arctan, tfg_cpu_run_arrays, 1, TFG_ARCTAN);
TFG_DEFINE_FUNCTION_KERNEL (sinh, tfg_cpu_run_arrays, 1, TFG_SINH);
TFG_DEFINE_FUNCTION_KERNEL (cosh, tfg_cpu_run_arrays, 1, TFG_COSH);
TFG_DEFINE_FUNCTION_KERNEL (tanh, tfg_cpu_run_arrays, 1, TFG_TANH);
TFG_DEFINE_FUNCTION_KERNEL (arcsinh, tfg_cpu_run_arrays, 1, TFG_ARCSINH);
TFG_DEFINE_FUNCTION_KERNEL (arccosh, tfg_cpu_run_arrays, 1, TFG_ARCCOSH);
TFG_DEFINE_FUNCTION_KERNEL (arctanh, tfg_cpu_run_arrays, 1, TFG_ARCTANH);

TFG_DEFINE_FLOAT_KERNEL (abs_backward, tfg_cpu_run_arrays, 2, TFG_ABS_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (square_backward, tfg_cpu_run_arrays, 2, TFG_SQUARE_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (reciprocal_backward, tfg_cpu_run_arrays, 2, TFG_RECIPROCAL_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (sqrt_backward, tfg_cpu_run_arrays, 2, TFG_SQRT_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (rsqrt_backward, tfg_cpu_run_arrays, 2, TFG_RSQRT_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (exp_backward, tfg_cpu_run_arrays, 2, TFG_EXP_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (log_backward, tfg_cpu_run_arrays, 2, TFG_LOG_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (log1p_backward, tfg_cpu_run_arrays, 2, TFG_LOG1P_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (log2_backward, tfg_cpu_run_arrays, 2, TFG_LOG2_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (log10_backward, tfg_cpu_run_arrays, 2, TFG_LOG10_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (tan_backward, tfg_cpu_run_arrays, 2, TFG_TAN_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (arcsin_backward, tfg_cpu_run_arrays, 2, TFG_ARCSIN_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (arccos_backward, tfg_cpu_run_arrays, 2, TFG_ARCCOS_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (arctan_backward, tfg_cpu_run_arrays, 2, TFG_ARCTAN_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (tanh_backward, tfg_cpu_run_arrays, 2, TFG_TANH_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (arcsinh_backward, tfg_cpu_run_arrays, 2, TFG_ARCSINH_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (arccosh_backward, tfg_cpu_run_arrays, 2, TFG_ARCCOSH_BACKWARD);
TFG_DEFINE_FLOAT_KERNEL (arctanh_backward, tfg_cpu_run_arrays, 2, TFG_ARCTANH_BACKWARD);

TFG_DEFINE_FUNCTION_KERNEL (expm1_backward, tfg_cpu_run_arrays, 2, TFG_EXPM1_BACKWARD);
TFG_DEFINE_FUNCTION_KERNEL (erf_backward, tfg_cpu_run_arrays, 2, TFG_ERF_BACKWARD);
TFG_DEFINE_FUNCTION_KERNEL (sin_backward, tfg_cpu_run_arrays, 2, TFG_SIN_BACKWARD);
TFG_DEFINE_FUNCTION_KERNEL (cos_backward, tfg_cpu_run_arrays, 2, TFG_COS_BACKWARD);
TFG_DEFINE_FUNCTION_KERNEL (sinh_backward, tfg_cpu_run_arrays, 2, TFG_SINH_BACKWARD);
TFG_DEFINE_FUNCTION_KERNEL (cosh_backward, tfg_cpu_run_arrays, 2, TFG_COSH_BACKWARD);
