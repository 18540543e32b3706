#include "tfg-cuda-launch-private.h"
#include "tfg-cuda-map-private.h"

/* A thread's consecutive elements. */
template <typename Value, int lanes> struct alignas (sizeof (Value) * lanes) Pack
{
  Value at[lanes];
};

typedef Pack<float, 4> Quad;

#define TFG_ADD_RELU(a, b) TFG_RELU ((a) + (b))

#define CALL_1(expression) expression (a)
#define CALL_2(expression) expression (a, b)
#define CALL_3(expression) expression (a, b, c)
#define CALL_4(expression) expression (a, b, c, d)

#define EVALUATE(Operand, arity, expression)                                                       \
  _Pragma ("unroll") for (int i = 0; i < lanes; i++)                                               \
  {                                                                                                \
    [[maybe_unused]] Operand a = x[0].at[i], b = x[1].at[i], c = x[2].at[i], d = x[3].at[i];       \
                                                                                                   \
    result.at[i] = (Value) CALL_##arity (expression);                                              \
  }

#define CASE_AS(Operand, name, arity, expression)                                                  \
  case TFG_FORMULA_##name:                                                                         \
    EVALUATE (Operand, arity, expression) break;

#define CASE(...) CASE_AS (Value, __VA_ARGS__)
#define WRAPPING_CASE(...) CASE_AS (guint64, __VA_ARGS__)

#define IS_SIGNED std::is_signed_v<Value>
#define INTEGER_ABS(x) (IS_SIGNED ? TFG_WRAPPING_ABS (x) : (x))
#define FLOOR_DIVIDE(a, b)                                                                         \
  (IS_SIGNED ? (Value) tfg_signed_floor_divide (a, b) : TFG_UNSIGNED_FLOOR_DIVIDE (a, b))
#define REMAINDER(a, b)                                                                            \
  (IS_SIGNED ? (Value) tfg_signed_remainder (a, b) : TFG_UNSIGNED_REMAINDER (a, b))

/* Integers of every width are worked out in 64 bits, and wrap when they are stored. */
template <typename Value, int lanes>
TFG_DEVICE Pack<Value, lanes>
evaluate (guint formula, const Pack<Value, lanes> *x)
{
  Pack<Value, lanes> result = x[0];

  if constexpr (std::is_floating_point_v<Value>)
    switch (formula)
      {
        TFG_CUDA_REAL_FORMULAS (CASE)
      }
  else
    switch (formula)
      {
        TFG_CUDA_BIT_FORMULAS (WRAPPING_CASE)
        WRAPPING_CASE (add, 2, TFG_ADD)
        WRAPPING_CASE (subtract, 2, TFG_SUBTRACT)
        WRAPPING_CASE (multiply, 2, TFG_MULTIPLY)
        WRAPPING_CASE (negative, 1, TFG_NEGATIVE)
        WRAPPING_CASE (square, 1, TFG_SQUARE)
        WRAPPING_CASE (abs, 1, INTEGER_ABS)
        WRAPPING_CASE (power, 2, tfg_wrapping_power)
        CASE (right_shift, 2, TFG_RIGHT_SHIFT)
        CASE (floor_divide, 2, FLOOR_DIVIDE)
        CASE (remainder, 2, REMAINDER)
        CASE (sign, 1, TFG_INTEGER_SIGN)
        CASE (reciprocal, 1, TFG_INTEGER_RECIPROCAL)
        CASE (relu, 1, TFG_RELU)
        CASE (maximum, 2, TFG_MAXIMUM)
        CASE (minimum, 2, TFG_MINIMUM)
        CASE (clip, 3, TFG_CLIP)
        CASE (where, 3, TFG_WHERE)
        CASE (equal, 2, TFG_EQUAL)
        CASE (not_equal, 2, TFG_NOT_EQUAL)
        CASE (less, 2, TFG_LESS)
        CASE (less_equal, 2, TFG_LESS_EQUAL)
      }
  return result;
}

template <typename Value>
static __device__ __attribute__ ((noinline)) Value
load_any (gconstpointer data, guint dtype, bool is_truth, gint64 index)
{
  if (is_truth)
    return tfg_cuda_load<double> (data, (TfgDType) dtype, index) != 0;
  return tfg_cuda_load<Value> (data, (TfgDType) dtype, index);
}

template <typename Value>
static __device__ __attribute__ ((noinline)) void
store_any (gpointer data, guint dtype, gint64 index, Value value)
{
  tfg_cuda_store (data, (TfgDType) dtype, index, value);
}

template <typename Value>
TFG_DEVICE Value
get_scalar (const TfgCudaSource &source)
{
  if constexpr (std::is_integral_v<Value>)
    return (Value) source.integer;
  else
    return std::is_same_v<Value, float> ? source.float32 : source.float64;
}

template <typename Pack>
TFG_DEVICE bool
is_aligned (gconstpointer data)
{
  return (guintptr) data % sizeof (Pack) == 0;
}

/* Only the first @count lanes are within the array. */
template <typename Value, int lanes>
TFG_DEVICE Pack<Value, lanes>
load (const TfgCudaSource &source, gint64 first, int count)
{
  bool is_float32 = std::is_same_v<Value, float> && source.dtype == TFG_DTYPE_FLOAT32;
  Pack<Value, lanes> pack = {};

  if (source.is_scalar)
    {
#pragma unroll
      for (int i = 0; i < lanes; i++)
        pack.at[i] = get_scalar<Value> (source);
      return pack;
    }
  if (is_float32 && source.period == 0 && count == lanes && is_aligned<Quad> (source.data))
    return *(const Pack<Value, lanes> *) ((const Value *) source.data + first);

  /* There is a period only if the size fits 32 bits. */
  gint64 index = source.period == 0 ? first : (guint32) first / source.inner % source.period;
  guint32 within = source.period == 0 ? 0 : (guint32) first % source.inner;

#pragma unroll
  for (int i = 0; i < lanes; i++)
    if (i < count)
      {
        pack.at[i] = is_float32
                         ? ((const Value *) source.data)[index]
                         : load_any<Value> (source.data, source.dtype, source.is_truth, index);
        if (++within == source.inner)
          {
            within = 0;
            index = index + 1 == source.period ? 0 : index + 1;
          }
      }
  return pack;
}

template <typename Value, int lanes>
TFG_DEVICE void
store (const TfgCudaInstruction &instruction, gint64 first, int count, Pack<Value, lanes> pack)
{
  if (std::is_same_v<Value, float> && instruction.dtype == TFG_DTYPE_FLOAT32 && count == lanes &&
      is_aligned<Quad> (instruction.output))
    {
      *(Pack<Value, lanes> *) ((Value *) instruction.output + first) = pack;
      return;
    }

#pragma unroll
  for (int i = 0; i < lanes; i++)
    if (i < count)
      store_any (instruction.output, instruction.dtype, first + i, pack.at[i]);
}

/* An intermediate is as precise as its array would have been. */
TFG_DEVICE float
round_to (guint dtype, float value)
{
  return dtype == TFG_DTYPE_FLOAT16    ? tfg_float16_to_float (tfg_float16_from_float (value))
         : dtype == TFG_DTYPE_BFLOAT16 ? tfg_bfloat16_to_float (tfg_bfloat16_from_float (value))
                                       : (float) (value != 0);
}

static __global__ void
__launch_bounds__ (TFG_CUDA_BLOCK, 4) run_program (const __grid_constant__ TfgCudaProgram program)
{
  gint64 first = tfg_cuda_thread_index () * 4;
  int count = (int) MIN (program.size - first, 4);
  Quad slots[TFG_CUDA_MAX_SLOTS];
  Quad result = {};

  for (guint step = 0; count > 0 && step < program.n_instructions; step++)
    {
      const TfgCudaInstruction &instruction = program.instructions[step];
      Quad x[TFG_CUDA_MAX_OPERANDS];

#pragma unroll
      for (guint i = 0; i < TFG_CUDA_MAX_OPERANDS; i++)
        {
          guint from = instruction.operands[i];

          if (i >= instruction.n_operands || from == TFG_CUDA_PREVIOUS_RESULT)
            x[i] = result;
          else if (from >= TFG_CUDA_FIRST_SLOT)
            x[i] = slots[from - TFG_CUDA_FIRST_SLOT];
          else
            x[i] = load<float, 4> (program.sources[from], first, count);
        }

      result = evaluate (instruction.formula, x);
      if (instruction.output != NULL)
        store (instruction, first, count, result);
      if (instruction.dtype != TFG_DTYPE_FLOAT32 && step + 1 < program.n_instructions)
        for (float &value : result.at)
          value = round_to (instruction.dtype, value);
      if (instruction.slot != TFG_CUDA_NO_SLOT)
        slots[instruction.slot] = result;
    }
}

/* A program of one instruction, which is less to pass. */
typedef struct
{
  gint64 size;
  TfgCudaInstruction instruction;
  TfgCudaSource sources[TFG_CUDA_MAX_OPERANDS];
} Single;

template <typename Value>
static __global__ void
run_single (const __grid_constant__ Single single)
{
  gint64 index = tfg_cuda_thread_index ();
  Pack<Value, 1> x[TFG_CUDA_MAX_OPERANDS] = {};

  if (index >= single.size)
    return;

#pragma unroll
  for (guint i = 0; i < TFG_CUDA_MAX_OPERANDS; i++)
    if (i < single.instruction.n_operands)
      x[i] = load<Value, 1> (single.sources[i], index, 1);
  store (single.instruction, index, 1, evaluate (single.instruction.formula, x));
}

#define DEFINE_COMMON_KERNEL(name, arity, expression)                                              \
  static __global__ void run_##name (const __grid_constant__ Single single)                        \
  {                                                                                                \
    typedef float Value;                                                                           \
    constexpr int lanes = 4;                                                                       \
    gint64 first = tfg_cuda_thread_index () * lanes;                                               \
    int count = (int) MIN (single.size - first, lanes);                                            \
    Quad x[TFG_CUDA_MAX_OPERANDS] = {}, result;                                                    \
                                                                                                   \
    if (count <= 0)                                                                                \
      return;                                                                                      \
    _Pragma ("unroll") for (int i = 0; i < (arity); i++) x[i] =                                    \
        load<Value, lanes> (single.sources[i], first, count);                                      \
    EVALUATE (Value, arity, expression)                                                            \
    store (single.instruction, first, count, result);                                              \
  }

TFG_CUDA_COMMON_FORMULAS (DEFINE_COMMON_KERNEL)

/* Whole, aligned float32 arrays and scalars, which is most calls. Such a kernel needs few
 * registers, and so keeps more loads in flight than the interpreter. */
typedef struct
{
  gint64 n_quads;
  Quad *output;
  const Quad *inputs[TFG_CUDA_MAX_OPERANDS];
  float scalars[TFG_CUDA_MAX_OPERANDS];
} Dense;

#define DEFINE_DENSE_KERNEL(name, arity, expression)                                               \
  static __global__ void run_dense_##name (const __grid_constant__ Dense dense)                    \
  {                                                                                                \
    typedef float Value;                                                                           \
    constexpr int lanes = 4;                                                                       \
    gint64 index = tfg_cuda_thread_index ();                                                       \
    Quad x[TFG_CUDA_MAX_OPERANDS] = {}, result;                                                    \
                                                                                                   \
    if (index >= dense.n_quads)                                                                    \
      return;                                                                                      \
    _Pragma ("unroll") for (int i = 0; i < (arity); i++) x[i] = load_dense (dense, i, index);      \
    EVALUATE (Value, arity, expression)                                                            \
    dense.output[index] = result;                                                                  \
  }

TFG_DEVICE Quad
load_dense (const Dense &dense, int operand, gint64 index)
{
  float scalar = dense.scalars[operand];

  return dense.inputs[operand] != NULL ? dense.inputs[operand][index]
                                       : Quad{ { scalar, scalar, scalar, scalar } };
}

TFG_CUDA_REAL_FORMULAS (DEFINE_DENSE_KERNEL)

#define DENSE_KERNEL(name, ...) run_dense_##name,

static bool
describe_dense (const TfgCudaProgram *program, Dense *dense)
{
  const TfgCudaInstruction *instruction = program->instructions;
  guintptr addresses = (guintptr) instruction->output;

  *dense = { program->size / 4, (Quad *) instruction->output };
  for (guint i = 0; i < instruction->n_operands; i++)
    {
      const TfgCudaSource *source = &program->sources[i];

      if (source->is_scalar)
        dense->scalars[i] = source->float32;
      else if (source->dtype == TFG_DTYPE_FLOAT32 && source->period == 0)
        dense->inputs[i] = (const Quad *) source->data;
      else
        return false;
      addresses |= (guintptr) dense->inputs[i];
    }
  return instruction->dtype == TFG_DTYPE_FLOAT32 && program->size % 4 == 0 &&
         addresses % sizeof (Quad) == 0;
}

#define COMMON_KERNEL(name, ...) formula == TFG_FORMULA_##name ? run_##name:

gboolean
tfg_cuda_program_launch (TfgKernelCall *call,
                         const TfgCudaProgram *program,
                         TfgDType dtype,
                         GError **error)
{
  guint formula = program->instructions[0].formula;
  gint64 lanes = dtype == TFG_DTYPE_FLOAT32 ? 4 : 1;
  guint n_blocks = (guint) tfg_cuda_count_blocks (program->size, lanes * TFG_CUDA_BLOCK);
  void (*kernel) (Single) = dtype == TFG_DTYPE_FLOAT64  ? run_single<double>
                            : dtype == TFG_DTYPE_INT64  ? run_single<gint64>
                            : dtype == TFG_DTYPE_UINT64 ? run_single<guint64>
                            : program->n_instructions > 1
                                ? nullptr
                                : TFG_CUDA_COMMON_FORMULAS (COMMON_KERNEL) nullptr;
  static void (*const dense_kernels[]) (Dense) = { TFG_CUDA_REAL_FORMULAS (DENSE_KERNEL) };
  Dense dense;

  if (dtype == TFG_DTYPE_FLOAT32 && program->n_instructions == 1 &&
      describe_dense (program, &dense))
    return tfg_cuda_launch (call, error, dense_kernels[formula], n_blocks, TFG_CUDA_BLOCK, dense);
  if (kernel == nullptr)
    return tfg_cuda_launch (call, error, run_program, n_blocks, TFG_CUDA_BLOCK, *program);

  Single single = { program->size, program->instructions[0] };

  memcpy (single.sources, program->sources, program->n_sources * sizeof *single.sources);
  return tfg_cuda_launch (call, error, kernel, n_blocks, TFG_CUDA_BLOCK, single);
}

gboolean
tfg_cuda_check_exponents (TfgKernelCall *call, const TfgTensor *exponents, GError **error)
{
  gconstpointer data = exponents->data;
  TfgDType dtype = exponents->dtype;
  gsize size = tfg_dtype_size (dtype);
  gpointer verdict = call->verdict;

  return tfg_cuda_for_each (call, error, exponents->size, [=] __device__ (gint64 i) {
    if (tfg_cuda_load<gint64> (data, dtype, i) < 0)
      tfg_cuda_reject (verdict, TFG_CUDA_FLAW_NEGATIVE_POWER, data, dtype, size, i, 0);
  });
}
