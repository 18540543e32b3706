#pragma once

#include "tfg-cuda-kernel-private.h"

G_BEGIN_DECLS

/* Elementwise operators are formulas that one kernel interprets, alone or several in a row. That
 * spares a kernel for every dtype, broadcast and chain. Only plain float32 calls have their own. */

/* X (name, arity, expression), on float and double. */
#define TFG_CUDA_REAL_FORMULAS(X)                                                                  \
  TFG_CUDA_COMMON_FORMULAS (X)                                                                     \
  X (subtract, 2, TFG_SUBTRACT)                                                                    \
  X (negative, 1, TFG_NEGATIVE)                                                                    \
  X (abs, 1, TFG_ABS)                                                                              \
  X (sign, 1, TFG_SIGN)                                                                            \
  X (square, 1, TFG_SQUARE)                                                                        \
  X (cube, 1, TFG_CUBE)                                                                            \
  X (reciprocal, 1, TFG_RECIPROCAL)                                                                \
  X (power, 2, TFG_POWER)                                                                          \
  X (floor_divide, 2, tfg_real_floor_divide)                                                       \
  X (remainder, 2, tfg_real_remainder)                                                             \
  X (maximum, 2, TFG_MAXIMUM)                                                                      \
  X (minimum, 2, TFG_MINIMUM)                                                                      \
  X (clip, 3, TFG_CLIP)                                                                            \
  X (clip_backward, 4, TFG_CLIP_BACKWARD)                                                          \
  X (where, 3, TFG_WHERE)                                                                          \
  X (equal, 2, TFG_EQUAL)                                                                          \
  X (not_equal, 2, TFG_NOT_EQUAL)                                                                  \
  X (less, 2, TFG_LESS)                                                                            \
  X (less_equal, 2, TFG_LESS_EQUAL)                                                                \
  X (isnan, 1, TFG_ISNAN)                                                                          \
  X (isinf, 1, TFG_ISINF)                                                                          \
  X (isfinite, 1, TFG_ISFINITE)                                                                    \
  X (divide, 2, TFG_DIVIDE)                                                                        \
  X (arctan2, 2, TFG_ARCTAN2)                                                                      \
  X (leaky_relu, 2, TFG_LEAKY_RELU)                                                                \
  X (leaky_relu_backward, 3, TFG_LEAKY_RELU_BACKWARD)                                              \
  X (elu, 2, TFG_ELU)                                                                              \
  X (elu_backward, 3, TFG_ELU_BACKWARD)                                                            \
  X (gelu, 1, TFG_GELU)                                                                            \
  X (gelu_backward, 2, TFG_GELU_BACKWARD)                                                          \
  X (tanh_gelu, 1, TFG_TANH_GELU)                                                                  \
  X (tanh_gelu_backward, 2, TFG_TANH_GELU_BACKWARD)                                                \
  TFG_CUDA_PLAIN_FORMULAS (X)

/* Those whose own kernel also takes broadcasts, halves and any alignment. */
#define TFG_CUDA_COMMON_FORMULAS(X)                                                                \
  X (identity, 1, TFG_IDENTITY)                                                                    \
  X (add, 2, TFG_ADD)                                                                              \
  X (multiply, 2, TFG_MULTIPLY)                                                                    \
  X (add_relu, 2, TFG_ADD_RELU)                                                                    \
  X (relu, 1, TFG_RELU)                                                                            \
  X (relu_backward, 2, TFG_RELU_BACKWARD)

/* Those that are an operator on its input arrays, and leave integers as they are. */
#define TFG_CUDA_PLAIN_FORMULAS(X)                                                                 \
  X (sqrt, 1, TFG_SQRT)                                                                            \
  X (rsqrt, 1, TFG_RSQRT)                                                                          \
  X (floor, 1, TFG_FLOOR)                                                                          \
  X (ceil, 1, TFG_CEIL)                                                                            \
  X (round, 1, TFG_ROUND)                                                                          \
  X (trunc, 1, TFG_TRUNC)                                                                          \
  X (exp, 1, TFG_EXP)                                                                              \
  X (expm1, 1, TFG_EXPM1)                                                                          \
  X (log, 1, TFG_LOG)                                                                              \
  X (log1p, 1, TFG_LOG1P)                                                                          \
  X (log2, 1, TFG_LOG2)                                                                            \
  X (log10, 1, TFG_LOG10)                                                                          \
  X (erf, 1, TFG_ERF)                                                                              \
  X (sin, 1, TFG_SIN)                                                                              \
  X (cos, 1, TFG_COS)                                                                              \
  X (tan, 1, TFG_TAN)                                                                              \
  X (arcsin, 1, TFG_ARCSIN)                                                                        \
  X (arccos, 1, TFG_ARCCOS)                                                                        \
  X (arctan, 1, TFG_ARCTAN)                                                                        \
  X (sinh, 1, TFG_SINH)                                                                            \
  X (cosh, 1, TFG_COSH)                                                                            \
  X (tanh, 1, TFG_TANH)                                                                            \
  X (arcsinh, 1, TFG_ARCSINH)                                                                      \
  X (arccosh, 1, TFG_ARCCOSH)                                                                      \
  X (arctanh, 1, TFG_ARCTANH)                                                                      \
  X (selu, 1, TFG_SELU)                                                                            \
  X (sigmoid, 1, TFG_SIGMOID)                                                                      \
  X (silu, 1, TFG_SILU)                                                                            \
  X (softplus, 1, TFG_SOFTPLUS)                                                                    \
  X (softsign, 1, TFG_SOFTSIGN)                                                                    \
  X (abs_backward, 2, TFG_ABS_BACKWARD)                                                            \
  X (square_backward, 2, TFG_SQUARE_BACKWARD)                                                      \
  X (reciprocal_backward, 2, TFG_RECIPROCAL_BACKWARD)                                              \
  X (sqrt_backward, 2, TFG_SQRT_BACKWARD)                                                          \
  X (rsqrt_backward, 2, TFG_RSQRT_BACKWARD)                                                        \
  X (exp_backward, 2, TFG_EXP_BACKWARD)                                                            \
  X (expm1_backward, 2, TFG_EXPM1_BACKWARD)                                                        \
  X (log_backward, 2, TFG_LOG_BACKWARD)                                                            \
  X (log1p_backward, 2, TFG_LOG1P_BACKWARD)                                                        \
  X (log2_backward, 2, TFG_LOG2_BACKWARD)                                                          \
  X (log10_backward, 2, TFG_LOG10_BACKWARD)                                                        \
  X (erf_backward, 2, TFG_ERF_BACKWARD)                                                            \
  X (sin_backward, 2, TFG_SIN_BACKWARD)                                                            \
  X (cos_backward, 2, TFG_COS_BACKWARD)                                                            \
  X (tan_backward, 2, TFG_TAN_BACKWARD)                                                            \
  X (arcsin_backward, 2, TFG_ARCSIN_BACKWARD)                                                      \
  X (arccos_backward, 2, TFG_ARCCOS_BACKWARD)                                                      \
  X (arctan_backward, 2, TFG_ARCTAN_BACKWARD)                                                      \
  X (sinh_backward, 2, TFG_SINH_BACKWARD)                                                          \
  X (cosh_backward, 2, TFG_COSH_BACKWARD)                                                          \
  X (tanh_backward, 2, TFG_TANH_BACKWARD)                                                          \
  X (arcsinh_backward, 2, TFG_ARCSINH_BACKWARD)                                                    \
  X (arccosh_backward, 2, TFG_ARCCOSH_BACKWARD)                                                    \
  X (arctanh_backward, 2, TFG_ARCTANH_BACKWARD)                                                    \
  X (selu_backward, 2, TFG_SELU_BACKWARD)                                                          \
  X (sigmoid_backward, 2, TFG_SIGMOID_BACKWARD)                                                    \
  X (silu_backward, 2, TFG_SILU_BACKWARD)                                                          \
  X (softplus_backward, 2, TFG_SOFTPLUS_BACKWARD)                                                  \
  X (softsign_backward, 2, TFG_SOFTSIGN_BACKWARD)                                                  \
  X (divisor_backward, 3, TFG_DIVISOR_BACKWARD)                                                    \
  X (maximum_backward, 3, TFG_MAXIMUM_BACKWARD)                                                    \
  X (arctan2_backward, 3, TFG_ARCTAN2_BACKWARD)                                                    \
  X (base_backward, 3, TFG_BASE_BACKWARD)                                                          \
  X (exponent_backward, 3, TFG_EXPONENT_BACKWARD)

/* Formulas for integers alone. */
#define TFG_CUDA_BIT_FORMULAS(X)                                                                   \
  X (bitwise_and, 2, TFG_BITWISE_AND)                                                              \
  X (bitwise_or, 2, TFG_BITWISE_OR)                                                                \
  X (bitwise_xor, 2, TFG_BITWISE_XOR)                                                              \
  X (invert, 1, TFG_INVERT)                                                                        \
  X (logical_not, 1, TFG_LOGICAL_NOT)                                                              \
  X (left_shift, 2, TFG_LEFT_SHIFT)

#define TFG_CUDA_NAME_FORMULA(name, ...) TFG_FORMULA_##name,

typedef enum
{
  TFG_CUDA_REAL_FORMULAS (TFG_CUDA_NAME_FORMULA) TFG_CUDA_BIT_FORMULAS (TFG_CUDA_NAME_FORMULA)
      TFG_FORMULA_right_shift,
} TfgCudaFormula;

#define TFG_CUDA_MAX_OPERANDS 4

/* An elementwise call, as the host describes it. */
typedef struct
{
  TfgCudaFormula formula;
  /* What the formula works in: float32, float64, int64 or uint64. */
  TfgDType dtype;
  guint n_operands;
  struct
  {
    /* NULL for a scalar. */
    const TfgTensor *tensor;
    TfgScalar scalar;
    /* Only whether it is zero counts. */
    gboolean is_truth;
  } operands[TFG_CUDA_MAX_OPERANDS];
} TfgCudaMap;

/* Where the kernel finds an operand. */
typedef struct
{
  union
  {
    gconstpointer data;
    float float32;
    double float64;
    guint64 integer;
  };
  /* With a period, element i of the result takes element i / inner % period. */
  guint32 inner;
  guint32 period;
  guint8 dtype;
  guint8 is_scalar;
  guint8 is_truth;
} TfgCudaSource;

#define TFG_CUDA_MAX_SOURCES 48
#define TFG_CUDA_MAX_SLOTS 8

/* An instruction's operand is a source's index, or one of these. */
#define TFG_CUDA_PREVIOUS_RESULT TFG_CUDA_MAX_SOURCES
#define TFG_CUDA_FIRST_SLOT (TFG_CUDA_PREVIOUS_RESULT + 1)
#define TFG_CUDA_NO_SLOT 0xff

typedef struct
{
  /* NULL for an intermediate. */
  gpointer output;
  guint8 dtype;
  guint8 formula;
  guint8 n_operands;
  /* Where to keep the result for an instruction after the next. */
  guint8 slot;
  guint8 operands[TFG_CUDA_MAX_OPERANDS];
} TfgCudaInstruction;

/* Only float32 programs have more than one instruction. */
typedef struct
{
  gint64 size;
  guint n_instructions;
  guint n_sources;
  TfgCudaInstruction instructions[TFG_MAX_FUSED_STEPS];
  TfgCudaSource sources[TFG_CUDA_MAX_SOURCES];
} TfgCudaProgram;

/* tfg-cuda-map.cu */
gboolean tfg_cuda_program_launch (TfgKernelCall *call,
                                  const TfgCudaProgram *program,
                                  TfgDType dtype,
                                  GError **error);
gboolean tfg_cuda_check_exponents (TfgKernelCall *call, const TfgTensor *exponents, GError **error);

/* tfg-cuda-fusion.c: runs a map into the call's output, or writes it to the call's description. */
gboolean tfg_cuda_map_run (TfgKernelCall *call, const TfgCudaMap *map, GError **error);

G_END_DECLS
