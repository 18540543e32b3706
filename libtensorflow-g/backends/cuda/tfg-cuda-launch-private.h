#pragma once

#include <cuda_runtime.h>
#include <type_traits>

#include "tfg-cuda-kernel-private.h"
#include "tfg-elementwise-math-private.h"
#include "tfg-half-private.h"

/* For CUDA C++: launching, and dtypes on the device. These sources also run on the tests'
 * stand-in, whose cuda_runtime.h shows the part of the language that they may use. */

#define TFG_CUDA_WARP 32
#define TFG_CUDA_WHOLE_WARP 0xffffffffu
#define TFG_CUDA_BLOCK 256

#define TFG_DEVICE static __device__ __forceinline__

/* What tfg-elementwise-math-private.h asks for. */
#define TFG_MATH(name, ...) name (__VA_ARGS__)
#define TFG_SELECT(condition, yes, no) ((condition) ? (yes) : (no))
#define TFG_NUMBER(like, constant) ((std::decay_t<decltype (like)>) (constant))

static inline __host__ __device__ gint64
tfg_cuda_count_blocks (gint64 length, gint64 block)
{
  return (length + block - 1) / block;
}

/* Puts a kernel on the call's stream. An empty grid does nothing. */
template <typename... Parameters, typename... Arguments>
static inline gboolean
tfg_cuda_launch (TfgKernelCall *call,
                 GError **error,
                 void (*kernel) (Parameters...),
                 dim3 grid,
                 dim3 block,
                 Arguments &&...arguments)
{
  cudaLaunchConfig_t config = {};
  gboolean has_trimmed = FALSE;
  cudaError_t status;

  if (grid.x == 0 || grid.y == 0 || grid.z == 0)
    return TRUE;

  config.gridDim = grid;
  config.blockDim = block;
  config.stream = tfg_cuda_get_stream (call);

  /* The driver loads a kernel into the device's memory when it is first launched. */
  do
    status = cudaLaunchKernelEx (&config, kernel, arguments...);
  while (tfg_cuda_make_room (status == cudaErrorMemoryAllocation, &has_trimmed));
  return tfg_cuda_check (status, "cudaLaunchKernelEx", error);
}

TFG_DEVICE gint64
tfg_cuda_thread_index ()
{
  return (gint64) blockIdx.x * blockDim.x + threadIdx.x;
}

template <typename Body>
static __global__ void
tfg_cuda_for_each_kernel (gint64 count, Body body)
{
  if (tfg_cuda_thread_index () < count)
    body (tfg_cuda_thread_index ());
}

/* tfg_cuda_for_each (call, error, size, [=] __device__ (gint64 i) { y[i] = x[i]; }) */
template <typename Body>
static inline gboolean
tfg_cuda_for_each (TfgKernelCall *call, GError **error, gint64 count, Body body)
{
  return tfg_cuda_launch (call, error, tfg_cuda_for_each_kernel<Body>,
                          (guint) tfg_cuda_count_blocks (count, TFG_CUDA_BLOCK), TFG_CUDA_BLOCK,
                          count, body);
}

/* Reads element @i of any dtype, as a float, a double or a 64-bit integer. An integer is never
 * asked of a float. */
template <typename Value>
TFG_DEVICE Value
tfg_cuda_load (gconstpointer data, TfgDType dtype, gint64 i)
{
  switch (dtype)
    {
    case TFG_DTYPE_FLOAT32:
      return (Value) ((const float *) data)[i];
    case TFG_DTYPE_FLOAT64:
      return (Value) ((const double *) data)[i];
    case TFG_DTYPE_FLOAT16:
      return (Value) tfg_float16_to_float (((const guint16 *) data)[i]);
    case TFG_DTYPE_BFLOAT16:
      return (Value) tfg_bfloat16_to_float (((const guint16 *) data)[i]);
    case TFG_DTYPE_INT8:
      return (Value) ((const gint8 *) data)[i];
    case TFG_DTYPE_INT16:
      return (Value) ((const gint16 *) data)[i];
    case TFG_DTYPE_INT32:
      return (Value) ((const gint32 *) data)[i];
    case TFG_DTYPE_INT64:
      return (Value) ((const gint64 *) data)[i];
    case TFG_DTYPE_UINT16:
      return (Value) ((const guint16 *) data)[i];
    case TFG_DTYPE_UINT32:
      return (Value) ((const guint32 *) data)[i];
    case TFG_DTYPE_UINT64:
      return (Value) ((const guint64 *) data)[i];
    default:
      return (Value) ((const guint8 *) data)[i];
    }
}

/* The rule of tfg_scalar_store(). */
template <typename Value>
TFG_DEVICE guint64
tfg_cuda_truncate (Value value)
{
  if constexpr (std::is_integral_v<Value>)
    return (guint64) value;
  else if (value < 0)
    return (guint64) (value <= -0x1p63f ? G_MININT64 : (gint64) value);
  else
    return value >= 0x1p64f ? G_MAXUINT64 : value != value ? 0 : (guint64) value;
}

/* Writes element @i of any dtype, as `copy` would convert the value. */
template <typename Value>
TFG_DEVICE void
tfg_cuda_store (gpointer data, TfgDType dtype, gint64 i, Value value)
{
  auto narrow = [=] {
    return std::is_same_v<Value, double> ? tfg_double_round_to_odd ((double) value) : (float) value;
  };

  switch (dtype)
    {
    case TFG_DTYPE_FLOAT32:
      ((float *) data)[i] = (float) value;
      break;
    case TFG_DTYPE_FLOAT64:
      ((double *) data)[i] = (double) value;
      break;
    case TFG_DTYPE_FLOAT16:
      ((guint16 *) data)[i] = tfg_float16_from_float (narrow ());
      break;
    case TFG_DTYPE_BFLOAT16:
      ((guint16 *) data)[i] = tfg_bfloat16_from_float (narrow ());
      break;
    case TFG_DTYPE_BOOL:
      ((guint8 *) data)[i] = value != 0;
      break;
    case TFG_DTYPE_INT8:
    case TFG_DTYPE_UINT8:
      ((guint8 *) data)[i] = (guint8) tfg_cuda_truncate (value);
      break;
    case TFG_DTYPE_INT16:
    case TFG_DTYPE_UINT16:
      ((guint16 *) data)[i] = (guint16) tfg_cuda_truncate (value);
      break;
    case TFG_DTYPE_INT32:
    case TFG_DTYPE_UINT32:
      ((guint32 *) data)[i] = (guint32) tfg_cuda_truncate (value);
      break;
    default:
      ((guint64 *) data)[i] = tfg_cuda_truncate (value);
    }
}

/* Fails the call, whose verdict this is, for an element. Of several, any one is reported. The
 * kernel goes on, and must stay within its arrays. */
TFG_DEVICE void
tfg_cuda_reject (gpointer verdict,
                 TfgCudaFlaw flaw,
                 gconstpointer data,
                 TfgDType dtype,
                 gsize element_size,
                 gint64 position,
                 gint64 limit)
{
  TfgCudaVerdict *self = (TfgCudaVerdict *) verdict;

  if (atomicCAS (&self->flaw, TFG_CUDA_FLAW_NONE, flaw) != TFG_CUDA_FLAW_NONE)
    return;

  for (gsize i = 0; i < element_size; i++)
    ((guint8 *) &self->element)[i] = ((const guint8 *) data)[position * element_size + i];
  self->dtype = dtype;
  self->position = position;
  self->limit = limit;
}
