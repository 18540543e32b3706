#include "config.h"

#include "tfg-cuda-linear-private.h"

static TfgCudaIndex
plain_index (gint64 length, gint64 step)
{
  return (TfgCudaIndex){ .extents = { length, 1, 1, 1 }, .steps = { step } };
}

static TfgCudaMatrices
describe_factor (gpointer data,
                 gint64 outer,
                 gint64 depth,
                 gboolean depth_is_last,
                 gboolean is_stack)
{
  return (TfgCudaMatrices){
    .data = data,
    .outer = plain_index (outer, depth_is_last ? depth : 1),
    .inner = plain_index (depth, depth_is_last ? 1 : outer),
    .matrix_step = is_stack ? outer * depth : 0,
  };
}

static gboolean
multiply_tiled (TfgKernelCall *call, const TfgCudaGemm *gemm, GError **error)
{
  TfgCudaProduct product = {
    .n_matrices = gemm->n_matrices,
    .left =
        describe_factor (gemm->a, gemm->rows, gemm->depth, !gemm->transpose_a, gemm->a_is_stack),
    .right =
        describe_factor (gemm->b, gemm->columns, gemm->depth, gemm->transpose_b, gemm->b_is_stack),
    .result = describe_factor (gemm->c, gemm->rows, gemm->columns, TRUE, TRUE),
  };

  return tfg_cuda_product_launch (call, &product, gemm->dtype, error);
}

/* Gives a factor either one matrix, or one for each of the result's. */
static gpointer
spread (TfgKernelCall *call, const TfgTensor *factor, const TfgShape *batch, GError **error)
{
  gint64 count = tfg_shape_product (&factor->shape, 0, factor->shape.ndim - 2);

  if (count == 1 || count == tfg_shape_size (batch))
    return factor->data;

  TfgTensor stack = { .size = factor->size / count * tfg_shape_size (batch),
                      .dtype = factor->dtype,
                      .shape = *batch };

  stack.shape.dims[stack.shape.ndim++] = factor->shape.dims[factor->shape.ndim - 2];
  stack.shape.dims[stack.shape.ndim++] = factor->shape.dims[factor->shape.ndim - 1];
  stack.data = tfg_cuda_get_temp (call, stack.size * tfg_dtype_size (stack.dtype), error);
  return stack.data != NULL && tfg_cuda_broadcast (call, factor, &stack, error) ? stack.data : NULL;
}

/* The extent that the result keeps. */
static gint64
get_outer (const TfgShape *shape, gboolean depth_is_last)
{
  return shape->ndim == 1 ? 1 : shape->dims[shape->ndim - (depth_is_last ? 2 : 1)];
}

/* @again runs the whole operator. It is called with float32 copies of halves that cuBLAS declines.
 */
static gboolean
multiply (TfgKernelCall *call,
          const TfgMatmulParams *params,
          TfgActivation activation,
          TfgCudaKernelFunc again,
          GError **error)
{
  const TfgTensor *a = &call->inputs[0];
  const TfgTensor *b = &call->inputs[1];
  const TfgTensor *c = &call->outputs[0];
  const TfgTensor *bias = call->n_inputs > TFG_AFFINE_BIAS ? &call->inputs[TFG_AFFINE_BIAS] : NULL;
  TfgShape batch = c->shape;

  batch.ndim = MAX (MAX (a->shape.ndim, b->shape.ndim) - 2, 0);
  TfgCudaGemm gemm = {
    .dtype = c->dtype,
    .n_matrices = tfg_shape_size (&batch),
    .rows = get_outer (&a->shape, !params->transpose_a),
    .columns = get_outer (&b->shape, params->transpose_b),
    .depth = a->shape.dims[a->shape.ndim - (params->transpose_a ? 2 : 1)],
    .transpose_a = params->transpose_a,
    .transpose_b = params->transpose_b,
    .a_is_stack = tfg_shape_product (&a->shape, 0, a->shape.ndim - 2) > 1,
    .b_is_stack = tfg_shape_product (&b->shape, 0, b->shape.ndim - 2) > 1,
    .c = c->data,
  };

  /* A stack of matrices times one matrix is one tall product. */
  if (!gemm.b_is_stack && !gemm.transpose_a)
    {
      gemm.rows *= gemm.n_matrices;
      gemm.n_matrices = 1;
    }

  TfgCudaOutcome outcome = TFG_CUDA_FAILED;

  if (gemm.depth == 0 && tfg_cuda_zero (call, c->data, c->size * tfg_dtype_size (c->dtype), error))
    outcome = TFG_CUDA_LAUNCHED;
  else if (gemm.depth > 0 && (gemm.a = spread (call, a, &batch, error)) != NULL &&
           (gemm.b = spread (call, b, &batch, error)) != NULL)
    outcome = tfg_cublas_multiply (call, &gemm, error);

  if (outcome == TFG_CUDA_DECLINED && tfg_dtype_is_half (c->dtype))
    return tfg_cuda_run_widened (call, again, error);
  return (outcome == TFG_CUDA_DECLINED ? multiply_tiled (call, &gemm, error)
                                       : outcome == TFG_CUDA_LAUNCHED) &&
         tfg_cuda_activate (call, c, c->shape.ndim - 1, bias, activation, error);
}

static gboolean
run_matmul (TfgKernelCall *call, GError **error)
{
  return multiply (call, call->params, TFG_ACTIVATION_NONE, run_matmul, error);
}

TFG_DEFINE_CUDA_KERNEL (matmul, run_matmul, tfg_cuda_support_floats);

static gboolean
run_fully_connected (TfgKernelCall *call, GError **error)
{
  const TfgFullyConnectedParams *params = call->params;

  return multiply (call, &(TfgMatmulParams){ .transpose_b = TRUE }, params->activation,
                   run_fully_connected, error);
}

TFG_DEFINE_CUDA_KERNEL (fully_connected, run_fully_connected, tfg_cuda_support_floats);
