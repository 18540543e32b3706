#pragma once

#include "config.h"

#include <cuda_runtime_api.h>
#include <gio/gio.h>

G_BEGIN_DECLS

#include "tfg-accelerator-private.h"
#include "tfg-error-private.h"
#include "tfg-param-private.h"

/* What an operator's CUDA kernel is written against, in C or in CUDA C++. Its function runs on the
 * host, with the call's device current, and only puts work on that device's compute stream: the
 * tensors' data are device addresses, and it never waits. Like a CPU kernel it is called unless it
 * has outputs and all are empty, and the caller prefixes its error. */

typedef enum
{
  /* The kernel knows no 16-bit floats: it gets float32 copies, and its results are rounded. */
  TFG_CUDA_KERNEL_WIDEN_HALF = 1 << 0,
  /* The kernel honours the call's description, which is a TfgCudaMap. */
  TFG_CUDA_KERNEL_ELEMENTWISE = 1 << 1,
} TfgCudaKernelFlags;

typedef gboolean (*TfgCudaKernelFunc) (TfgKernelCall *call, GError **error);

struct _TfgKernel
{
  const char *name;
  TfgCudaKernelFunc func;
  /* Asked at the push. NULL means TFG_SUPPORT_RUNS. A call that checks is run even if its outputs
   * are empty, and whatever needs its results is launched only when the device has finished it. */
  TfgSupport (*get_support) (const TfgKernelCall *call);
  guint flags;
  /* Becomes the call's kernel_data. */
  gconstpointer data;
};

/* TFG_DEFINE_CUDA_KERNEL (softmax, run_softmax, NULL, TFG_CUDA_KERNEL_WIDEN_HALF); */
#define TFG_DEFINE_CUDA_KERNEL(name, ...)                                                          \
  static const TfgKernel tfg_cuda_kernel_##name = { #name, __VA_ARGS__ };                          \
  static const TfgKernel *const tfg_cuda_kernel_##name##_entry                                     \
      __attribute__ ((used, section ("tfg_cuda_kernels"))) = &tfg_cuda_kernel_##name

/* For get_support: runs if the first output, or else the first input, is a float; always checks. */
TfgSupport tfg_cuda_support_floats (const TfgKernelCall *call);
TfgSupport tfg_cuda_support_checking (const TfgKernelCall *call);

/* Runs another operator's kernel, which must support the types, as a step of @call. */
gboolean tfg_cuda_run_step (TfgKernelCall *call,
                            const char *name,
                            gconstpointer params,
                            TfgTensor *inputs,
                            guint n_inputs,
                            TfgTensor *outputs,
                            guint n_outputs,
                            GError **error);

/* Writes out the broadcast of @input to the shape of @output, which has its dtype. */
gboolean tfg_cuda_broadcast (TfgKernelCall *call,
                             const TfgTensor *input,
                             const TfgTensor *output,
                             GError **error);

/* What TFG_CUDA_KERNEL_WIDEN_HALF does, for a kernel that decides when it runs. */
gboolean tfg_cuda_run_widened (TfgKernelCall *call, TfgCudaKernelFunc func, GError **error);

/* Device memory, aligned to 256 bytes, that serves until the call's kernels have run. */
gpointer tfg_cuda_get_temp (TfgKernelCall *call, gsize size, GError **error);

gboolean tfg_cuda_zero (TfgKernelCall *call, gpointer memory, gsize size, GError **error);

typedef struct
{
  guint index;
  cudaStream_t streams[TFG_N_STREAMS];
  int n_multiprocessors;
} TfgCudaDevice;

const TfgCudaDevice *tfg_cuda_get_device (const TfgKernelCall *call);

static inline cudaStream_t
tfg_cuda_get_stream (const TfgKernelCall *call)
{
  return tfg_cuda_get_device (call)->streams[TFG_STREAM_COMPUTE];
}

/* `return TFG_CUDA_TRY (error, cudaMemsetAsync, …);` */
#define TFG_CUDA_TRY(error, function, ...) tfg_cuda_check (function (__VA_ARGS__), #function, error)

gboolean tfg_cuda_check (cudaError_t status, const char *function, GError **error);

/* Gives the unused memory of every pool back, which waits for the kernels. */
void tfg_cuda_trim (void);

/* The driver, cuBLAS and cuDNN take memory of their own, which our pools may be holding. This is
 * the condition of a loop around such a call: the first time that it @may_lack_memory, the pools
 * are trimmed and the result is TRUE. */
static inline gboolean
tfg_cuda_make_room (gboolean may_lack_memory, gboolean *has_trimmed)
{
  if (G_LIKELY (!may_lack_memory) || *has_trimmed)
    return FALSE;

  tfg_cuda_trim ();
  *has_trimmed = TRUE;
  return TRUE;
}

/* What a kernel can find wrong with a value. tfg-cuda-verdict.c has a message for each. */
typedef enum
{
  TFG_CUDA_FLAW_NONE,
  TFG_CUDA_FLAW_NEGATIVE_POWER,
  TFG_CUDA_FLAW_INDEX,
  /* The labels are input 1. */
  TFG_CUDA_FLAW_LABEL,
  /* The index of a row of a row-sparse result. */
  TFG_CUDA_FLAW_ROW,
  /* The position is how many of a mask's elements are true. */
  TFG_CUDA_FLAW_COUNT,
} TfgCudaFlaw;

/* The call's verdict. */
typedef struct
{
  int flaw;
  /* The element, as its dtype has it, at the start of these bytes. */
  TfgDType dtype;
  guint64 element;
  gint64 position;
  gint64 limit;
} TfgCudaVerdict;

G_END_DECLS
