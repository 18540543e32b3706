#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>
#include <type_traits>

#include "cuda_runtime_api.h"

/* The part of CUDA C++ that kernels may use, for the host's compiler. One block runs at a time, and
 * its threads take turns: each goes on until it ends or reaches a barrier or a warp function. */

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

/* The host may have no such instruction, and libm's function is slow. */
#define fma(a, b, c) ((a) * (b) + (c))

struct dim3
{
  unsigned x, y, z;

  constexpr dim3 (unsigned x_ = 1, unsigned y_ = 1, unsigned z_ = 1) : x (x_), y (y_), z (z_)
  {
  }
};

extern dim3 threadIdx, blockIdx, blockDim, gridDim;

struct alignas (16) float4
{
  float x, y, z, w;
};

struct cudaLaunchConfig_t
{
  dim3 gridDim;
  dim3 blockDim;
  cudaStream_t stream;
};

/* A kernel with its arguments. */
struct StandInKernel
{
  virtual ~StandInKernel () = default;
  virtual void run_thread () const = 0;
};

/* Takes the kernel. */
cudaError_t stand_in_launch (const cudaLaunchConfig_t *config, StandInKernel *kernel);

/* Gives each lane of @mask the words of all, once they have come. */
const uint64_t *stand_in_meet (unsigned mask, uint64_t word);
unsigned stand_in_get_lane ();

void __syncthreads ();

template <typename Call> struct StandInCall : StandInKernel
{
  Call call;

  explicit StandInCall (const Call &call_) : call (call_)
  {
  }

  void
  run_thread () const override
  {
    call ();
  }
};

template <typename... Parameters, typename... Arguments>
cudaError_t
cudaLaunchKernelEx (const cudaLaunchConfig_t *config,
                    void (*kernel) (Parameters...),
                    Arguments &&...arguments)
{
  static_assert ((sizeof (Parameters) + ... + 0) <= 4096, "a kernel takes at most 4 KiB");

  return [&] (Parameters... copies) {
    auto call = [=] { kernel (copies...); };

    return stand_in_launch (config, new StandInCall<decltype (call)> (call));
  }(arguments...);
}

template <typename Value>
Value
__shfl_sync (unsigned mask, Value value, int lane)
{
  static_assert (std::is_arithmetic_v<Value> && sizeof (Value) >= 4);
  uint64_t word = 0;

  memcpy (&word, &value, sizeof value);
  memcpy (&value, &stand_in_meet (mask, word)[lane % 32], sizeof value);
  return value;
}

template <typename Value>
Value
__shfl_xor_sync (unsigned mask, Value value, int distance)
{
  return __shfl_sync (mask, value, stand_in_get_lane () ^ distance);
}

inline unsigned long long
__umul64hi (unsigned long long a, unsigned long long b)
{
  return (unsigned long long) ((unsigned __int128) a * b >> 64);
}

#define STAND_IN_ATOMIC(name, expression)                                                          \
  template <typename Value> Value name (Value *address, std::common_type_t<Value> value)           \
  {                                                                                                \
    Value old = *address;                                                                          \
                                                                                                   \
    *address = (expression);                                                                       \
    return old;                                                                                    \
  }

STAND_IN_ATOMIC (atomicAdd, old + value)
STAND_IN_ATOMIC (atomicMax, value > old ? value : old)
STAND_IN_ATOMIC (atomicExch, value)

template <typename Value>
Value
atomicCAS (Value *address, std::common_type_t<Value> expected, std::common_type_t<Value> value)
{
  return atomicExch (address, *address == expected ? value : *address);
}
