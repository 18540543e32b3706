#include "config.h"

#include <cublas_v2.h>

#include "tfg-cuda-backend-private.h"
#include "tfg-cuda-linear-private.h"

#define FUNCTIONS(X)                                                                               \
  X (cublasCreate_v2)                                                                              \
  X (cublasSetStream_v2)                                                                           \
  X (cublasSetMathMode)                                                                            \
  X (cublasGetStatusString)                                                                        \
  X (cublasGemmEx)                                                                                 \
  X (cublasGemmStridedBatchedEx)

#define DECLARE(name) __typeof__ (name) *(name);
#define QUOTE(name) #name,

/* For the copies of a factor that serves a whole stack. */
#define MAX_COPIED_BYTES (32 << 20)

static struct
{
  FUNCTIONS (DECLARE)
} library;

/* A handle has one workspace, so a product's kernels must not mix with another's. */
typedef struct
{
  GMutex mutex;
  cublasHandle_t handle;
  gboolean is_set_up;
  guint64 n_needs;
} Device;

static Device devices[TFG_CUDA_MAX_DEVICES];

static gboolean
is_installed (void)
{
  static gsize one_more;

  if (g_once_init_enter (&one_more))
    g_once_init_leave (&one_more,
                       1 + tfg_cuda_library_open ("libcublas.so." G_STRINGIFY (CUBLAS_VER_MAJOR), TFG_NAMES (FUNCTIONS (QUOTE) NULL), &library));
  return one_more > 1;
}

/* The handle belongs to the current device. Partial sums of 16-bit floats stay in float32, as the
 * CPU's do. */
static cublasStatus_t
try_set_up (Device *self, cudaStream_t stream)
{
  cublasHandle_t handle = self->handle;
  cublasStatus_t status =
      handle == NULL ? library.cublasCreate_v2 (&handle) : CUBLAS_STATUS_SUCCESS;

  if (status != CUBLAS_STATUS_SUCCESS)
    return status;

  self->handle = handle;
  status = library.cublasSetStream_v2 (handle, stream);
  if (status != CUBLAS_STATUS_SUCCESS)
    return status;
  return library.cublasSetMathMode (handle, CUBLAS_DEFAULT_MATH |
                                                CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
}

/* A lack of memory can show as any status. */
static gboolean
set_up (Device *self, cudaStream_t stream)
{
  gboolean has_trimmed = FALSE;
  cublasStatus_t status;

  if (self->is_set_up || !tfg_cuda_is_worth_a_try (&self->n_needs))
    return self->is_set_up;

  do
    status = try_set_up (self, stream);
  while (tfg_cuda_make_room (status != CUBLAS_STATUS_SUCCESS, &has_trimmed));

  g_debug ("cuBLAS: setting up: %s", library.cublasGetStatusString (status));
  self->is_set_up = status == CUBLAS_STATUS_SUCCESS;
  return self->is_set_up;
}

/* cuBLAS is column-major, so it is asked for the transposed result: b's transpose times a's. */
static cublasStatus_t
multiply (cublasHandle_t handle, const TfgCudaGemm *gemm)
{
  static const cudaDataType types[] = {
    [TFG_DTYPE_FLOAT32] = CUDA_R_32F,
    [TFG_DTYPE_FLOAT64] = CUDA_R_64F,
    [TFG_DTYPE_FLOAT16] = CUDA_R_16F,
    [TFG_DTYPE_BFLOAT16] = CUDA_R_16BF,
  };
  static const float singles[] = { 0, 1 };
  static const double doubles[] = { 0, 1 };
  gboolean is_double = gemm->dtype == TFG_DTYPE_FLOAT64;
  gconstpointer zero = is_double ? (gconstpointer) &doubles[0] : &singles[0];
  gconstpointer one = is_double ? (gconstpointer) &doubles[1] : &singles[1];
  cublasComputeType_t precision = is_double ? CUBLAS_COMPUTE_64F
                                  : gemm->dtype == TFG_DTYPE_FLOAT32 && tfg_cuda_allows_tf32 ()
                                      ? CUBLAS_COMPUTE_32F_FAST_TF32
                                      : CUBLAS_COMPUTE_32F;
  cublasOperation_t a_form = gemm->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N;
  cublasOperation_t b_form = gemm->transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N;
  cudaDataType type = types[gemm->dtype];
  int rows = (int) gemm->rows, columns = (int) gemm->columns, depth = (int) gemm->depth;
  int a_width = gemm->transpose_a ? rows : depth;
  int b_width = gemm->transpose_b ? depth : columns;

  if (gemm->n_matrices == 1)
    return library.cublasGemmEx (handle, b_form, a_form, columns, rows, depth, one, gemm->b, type,
                                 b_width, gemm->a, type, a_width, zero, gemm->c, type, columns,
                                 precision, CUBLAS_GEMM_DEFAULT);

  return library.cublasGemmStridedBatchedEx (
      handle, b_form, a_form, columns, rows, depth, one, gemm->b, type, b_width,
      gemm->depth * columns, gemm->a, type, a_width, gemm->depth * rows, zero, gemm->c, type,
      columns, gemm->rows * columns, (int) gemm->n_matrices, precision, CUBLAS_GEMM_DEFAULT);
}

static gboolean
is_refusal (cublasStatus_t status)
{
  return status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH;
}

/* Both factors have a matrix for each of the result's. */
static TfgCudaOutcome
launch (cublasHandle_t handle, const TfgCudaGemm *gemm, GError **error)
{
  gboolean has_trimmed = FALSE;
  cublasStatus_t status;

  /* The result is only written, so a second try is harmless. */
  do
    status = multiply (handle, gemm);
  while (
      tfg_cuda_make_room (status != CUBLAS_STATUS_SUCCESS && !is_refusal (status), &has_trimmed));

  if (status == CUBLAS_STATUS_SUCCESS)
    return TFG_CUDA_LAUNCHED;
  if (is_refusal (status) || status == CUBLAS_STATUS_ALLOC_FAILED)
    return TFG_CUDA_DECLINED;
  tfg_set_error (error, TFG_ERROR_FAILED, _ ("%s failed: %s"),
                 gemm->n_matrices == 1 ? "cublasGemmEx" : "cublasGemmStridedBatchedEx",
                 library.cublasGetStatusString (status));
  return TFG_CUDA_FAILED;
}

/* cuBLAS's manual forbids a stride of zero. So the single factor is copied some times, and the
 * stack is taken in parts of that length. */
static TfgCudaOutcome
launch_in_parts (TfgKernelCall *call,
                 cublasHandle_t handle,
                 const TfgCudaGemm *gemm,
                 GError **error)
{
  TfgCudaGemm part = *gemm;
  gpointer *single = gemm->a_is_stack ? &part.b : &part.a;
  gpointer *stack = gemm->a_is_stack ? &part.a : &part.b;
  gint64 size = gemm->depth * (gemm->a_is_stack ? gemm->columns : gemm->rows);
  gint64 step = gemm->depth * (gemm->a_is_stack ? gemm->rows : gemm->columns);
  gint64 element_size = (gint64) tfg_dtype_size (gemm->dtype);
  gint64 length = CLAMP (MAX_COPIED_BYTES / (size * element_size), 1, gemm->n_matrices);
  TfgTensor factor = { *single, size, gemm->dtype, { 1, { size } } };
  TfgTensor copies = { NULL, length * size, gemm->dtype, { 2, { length, size } } };
  TfgCudaOutcome outcome = TFG_CUDA_LAUNCHED;

  if (length > 1)
    {
      *single = copies.data = tfg_cuda_get_temp (call, copies.size * element_size, NULL);
      if (copies.data == NULL)
        return TFG_CUDA_DECLINED;
      if (!tfg_cuda_broadcast (call, &factor, &copies, error))
        return TFG_CUDA_FAILED;
    }

  for (gint64 n_left = gemm->n_matrices; n_left > 0 && outcome == TFG_CUDA_LAUNCHED;
       n_left -= length)
    {
      part.n_matrices = MIN (length, n_left);
      outcome = launch (handle, &part, error);
      *stack = (guint8 *) *stack + part.n_matrices * step * element_size;
      part.c = (guint8 *) part.c + part.n_matrices * gemm->rows * gemm->columns * element_size;
    }
  return outcome;
}

TfgCudaOutcome
tfg_cublas_multiply (TfgKernelCall *call, const TfgCudaGemm *gemm, GError **error)
{
  Device *device = &devices[tfg_cuda_get_device (call)->index];

  if (!is_installed () ||
      MAX (MAX (gemm->rows, gemm->columns), MAX (gemm->depth, gemm->n_matrices)) > G_MAXINT)
    return TFG_CUDA_DECLINED;

  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&device->mutex);

  if (!set_up (device, tfg_cuda_get_stream (call)))
    return TFG_CUDA_DECLINED;
  return gemm->n_matrices > 1 && gemm->a_is_stack != gemm->b_is_stack
             ? launch_in_parts (call, device->handle, gemm, error)
             : launch (device->handle, gemm, error);
}
