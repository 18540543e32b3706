#include "tfg-cuda-linear-private.h"
#include "tfg-cuda-map-private.h"
#include "tfg-cuda-walk-private.h"

/* The bias and the activation of fully_connected and the convolutions, and their gradients. */

gboolean
tfg_cuda_activate (TfgKernelCall *call,
                   const TfgTensor *output,
                   int axis,
                   const TfgTensor *bias,
                   TfgActivation activation,
                   GError **error)
{
  TfgKernelCall step = *call;
  TfgTensor result = *output, spread;
  TfgCudaMap map = {};

  if (bias == NULL && activation == TFG_ACTIVATION_NONE)
    return TRUE;

  map.formula = bias == NULL                        ? TFG_FORMULA_relu
                : activation == TFG_ACTIVATION_RELU ? TFG_FORMULA_add_relu
                                                    : TFG_FORMULA_add;
  map.dtype = output->dtype == TFG_DTYPE_FLOAT64 ? TFG_DTYPE_FLOAT64 : TFG_DTYPE_FLOAT32;
  map.operands[map.n_operands++].tensor = output;
  if (bias != NULL)
    {
      spread = *bias;
      while (spread.shape.ndim < output->shape.ndim - axis)
        spread.shape.dims[spread.shape.ndim++] = 1;
      map.operands[map.n_operands++].tensor = &spread;
    }

  step.outputs = &result;
  gboolean success = tfg_cuda_map_run (&step, &map, error);
  call->temp_spaces = step.temp_spaces;
  return success;
}

/* The gradient as (outer, channels, inner). Each part of a channel's elements gets a sum. */
typedef struct
{
  gconstpointer gradient, output;
  /* NULL without an activation. */
  gpointer masked;
  gpointer sums;
  TfgDType dtype, sums_dtype;
  gint64 outer, channels, inner;
} Job;

template <typename Real>
TFG_DEVICE Real
take (const Job &job, gint64 index)
{
  bool is_plain = job.dtype == (sizeof (Real) == 4 ? TFG_DTYPE_FLOAT32 : TFG_DTYPE_FLOAT64);
  auto read = [&] (gconstpointer data) -> Real {
    return is_plain ? ((const Real *) data)[index]
           : job.dtype == TFG_DTYPE_FLOAT16
               ? tfg_float16_to_float (((const guint16 *) data)[index])
               : tfg_bfloat16_to_float (((const guint16 *) data)[index]);
  };
  Real gradient = read (job.gradient);

  if (job.masked == NULL)
    return gradient;

  bool is_off = read (job.output) <= 0;
  if (is_plain)
    ((Real *) job.masked)[index] = is_off ? 0 : gradient;
  else
    ((guint16 *) job.masked)[index] = is_off ? 0 : ((const guint16 *) job.gradient)[index];
  return is_off ? 0 : gradient;
}

#define LINES 16

/* For an inner extent of 1: a warp takes neighbouring channels. */
template <typename Real>
static __global__ void
sum_columns (Job job)
{
  __shared__ Real sums[LINES][TFG_CUDA_WARP];
  gint64 channel = (gint64) blockIdx.x * TFG_CUDA_WARP + threadIdx.x;
  Real sum = 0;

  if (channel < job.channels)
    for (gint64 row = blockIdx.y * LINES + threadIdx.y; row < job.outer; row += gridDim.y * LINES)
      sum += take<Real> (job, row * job.channels + channel);
  sums[threadIdx.y][threadIdx.x] = sum;
  __syncthreads ();

  if (threadIdx.y > 0 || channel >= job.channels)
    return;
  for (int line = 1; line < LINES; line++)
    sum += sums[line][threadIdx.x];
  tfg_cuda_store (job.sums, job.sums_dtype, blockIdx.y * job.channels + channel, sum);
}

template <typename Real>
static __global__ void
sum_planes (Job job)
{
  Real sum = 0;

  for (gint64 i = blockIdx.y * blockDim.x + threadIdx.x; i < job.outer * job.inner;
       i += gridDim.y * blockDim.x)
    sum +=
        take<Real> (job, (i / job.inner * job.channels + blockIdx.x) * job.inner + i % job.inner);

  sum = TfgCudaTeam{ (int) threadIdx.x, TFG_CUDA_BLOCK }.reduce (sum, TfgCudaAdd{});
  if (threadIdx.x == 0)
    tfg_cuda_store (job.sums, job.sums_dtype, blockIdx.y * job.channels + blockIdx.x, sum);
}

template <typename Real>
static gboolean
sum (TfgKernelCall *call, Job job, bool may_cut, GError **error)
{
  bool by_columns = job.inner == 1;
  gint64 n_blocks = by_columns ? tfg_cuda_count_blocks (job.channels, TFG_CUDA_WARP) : job.channels;
  gint64 n_turns = job.outer * job.inner / (by_columns ? LINES : TFG_CUDA_BLOCK);
  gint64 n_wanted = 16 * tfg_cuda_get_device (call)->n_multiprocessors / n_blocks;
  gint64 n_parts = may_cut && n_turns > 16 ? CLAMP (n_wanted, 1, n_turns / 4) : 1;
  Job last = job;

  if (n_parts > 1)
    {
      job.sums_dtype = sizeof (Real) == 4 ? TFG_DTYPE_FLOAT32 : TFG_DTYPE_FLOAT64;
      job.sums = tfg_cuda_get_temp (call, n_parts * job.channels * sizeof (Real), error);
      last = { job.sums,        NULL,    NULL,         last.sums, job.sums_dtype,
               last.sums_dtype, n_parts, job.channels, 1 };
    }

  return job.sums != NULL &&
         tfg_cuda_launch (call, error, by_columns ? sum_columns<Real> : sum_planes<Real>,
                          dim3 (n_blocks, n_parts),
                          by_columns ? dim3 (TFG_CUDA_WARP, LINES) : dim3 (TFG_CUDA_BLOCK), job) &&
         (n_parts == 1 || sum<Real> (call, last, false, error));
}

static gboolean
run_backward (TfgKernelCall *call, GError **error)
{
  const TfgBiasActivationParams *params = (const TfgBiasActivationParams *) call->params;
  const TfgShape *shape = &call->inputs[0].shape;

  if (call->outputs[1].size == 0)
    return tfg_cuda_run_step (call, "relu_backward", NULL, call->inputs, 2, call->outputs, 1,
                              error);

  Job job = {
    call->inputs[0].data,
    call->inputs[1].data,
    params->activation != TFG_ACTIVATION_NONE ? call->outputs[0].data : NULL,
    call->outputs[1].data,
    call->inputs[0].dtype,
    call->inputs[0].dtype,
    tfg_shape_product (shape, 0, params->axis),
    shape->dims[params->axis],
    tfg_shape_product (shape, params->axis + 1, shape->ndim),
  };

  return TFG_CUDA_BY_PRECISION (sum, job.dtype) (call, job, true, error);
}

TFG_DEFINE_CUDA_KERNEL (bias_activation_backward, run_backward);
