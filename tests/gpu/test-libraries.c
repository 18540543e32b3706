#include "config.h"

#include <glib.h>

/* The module's use of cuBLAS and cuDNN, on mocks that compute nothing and run short of memory. */

#if defined(HAVE_CUBLAS) && defined(HAVE_CUDNN)

#include <cublas_v2.h>
#include <cudnn.h>

#include "tfg-cuda-linear-private.h"

typedef struct
{
  const char *function;
  int status;
} Failure;

static struct
{
  TfgCudaDevice device;
  const Failure *failure;
  /* Otherwise a trim ends the failure. */
  gboolean is_lasting;
  guint n_trims;
  int algorithm;
  cudnnMathType_t math;
  /* The factor that has been copied, and how often. */
  gconstpointer original;
  gint64 n_copies;
  /* The product that is under way, if its parts are to be checked; and how far it has got. */
  const TfgCudaGemm *gemm;
  gint64 n_multiplied;
} mock;

static int n_descriptors;
static _Alignas(256) char memory[256];

static int
status_of (const char *function)
{
  return mock.failure != NULL && g_str_equal (mock.failure->function, function)
             ? mock.failure->status
             : 0;
}

void
tfg_cuda_trim (void)
{
  mock.n_trims++;
  if (!mock.is_lasting)
    mock.failure = NULL;
}

const TfgCudaDevice *
tfg_cuda_get_device (const TfgKernelCall *call)
{
  return &mock.device;
}

gpointer
tfg_cuda_get_temp (TfgKernelCall *call, gsize size, GError **error)
{
  return memory;
}

gboolean
tfg_cuda_broadcast (TfgKernelCall *call,
                    const TfgTensor *input,
                    const TfgTensor *output,
                    GError **error)
{
  g_assert_true (output->data == memory);
  mock.original = input->data;
  mock.n_copies = output->size / input->size;
  return TRUE;
}

gboolean
tfg_cuda_allows_tf32 (void)
{
  return FALSE;
}

static int
succeed (void)
{
  return 0;
}

static const char *
describe_status (int status)
{
  return "a mock status";
}

/* A call that fails may leave anything behind. */
static int
create_handle (gpointer *handle)
{
  *handle = status_of ("create") == 0 ? memory : memory + 1;
  return status_of ("create");
}

static int
set_stream (gpointer handle)
{
  g_assert_true (handle == memory);
  return status_of ("set-stream");
}

static int
create_descriptor (gpointer *descriptor)
{
  if (status_of ("describe") == 0)
    {
      *descriptor = memory;
      n_descriptors++;
    }
  return status_of ("describe");
}

static int
destroy_descriptor (void)
{
  n_descriptors--;
  return 0;
}

static int
set_math (gpointer convolution, cudnnMathType_t math)
{
  mock.math = math;
  return 0;
}

static int
rank (gpointer handle,
      gpointer x,
      gpointer weight,
      gpointer convolution,
      gpointer y,
      int room,
      int *count,
      cudnnConvolutionFwdAlgoPerf_t *found)
{
  *count = 2;
  for (int i = 0; i < *count; i++)
    found[i] = (cudnnConvolutionFwdAlgoPerf_t){ .algo = 1 - i,
                                                .determinism = CUDNN_DETERMINISTIC,
                                                .mathType = CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION };
  return status_of ("rank");
}

static int
measure (gpointer handle,
         gpointer x,
         gpointer weight,
         gpointer convolution,
         gpointer y,
         int algorithm,
         size_t *size)
{
  *size = sizeof memory;
  return algorithm == 1 ? status_of ("measure-the-best") : 0;
}

static int
run_forward (gpointer handle,
             gpointer alpha,
             gpointer x_descriptor,
             gpointer x,
             gpointer weight_descriptor,
             gpointer weight,
             gpointer convolution,
             int algorithm)
{
  mock.algorithm = algorithm;
  return status_of ("run");
}

static void
check_factor (gconstpointer given,
              gint64 stride,
              int count,
              const float *factor,
              gint64 size,
              gboolean is_stack)
{
  g_assert_true (count == 1 || stride == size);
  if (is_stack)
    g_assert_true (given == factor + mock.n_multiplied * size);
  else if (given == memory)
    g_assert_true (mock.original == factor && count <= mock.n_copies);
  else
    g_assert_true (given == factor && count == 1);
}

/* cuBLAS is given b first. */
static int
run_products (gpointer handle,
              int b_form,
              int a_form,
              int columns,
              int rows,
              int depth,
              gpointer alpha,
              gpointer b,
              int b_type,
              int b_width,
              long long b_stride,
              gpointer a,
              int a_type,
              int a_width,
              long long a_stride,
              gpointer beta,
              gpointer c,
              int c_type,
              int c_width,
              long long c_stride,
              int count)
{
  const TfgCudaGemm *gemm = mock.gemm;

  if (gemm != NULL)
    {
      check_factor (a, a_stride, count, gemm->a, gemm->rows * depth, gemm->a_is_stack);
      check_factor (b, b_stride, count, gemm->b, gemm->columns * depth, gemm->b_is_stack);
      check_factor (c, c_stride, count, gemm->c, gemm->rows * columns, TRUE);
    }
  mock.n_multiplied += count;
  mock.algorithm = 1;
  return status_of ("run");
}

static int
run_product (gpointer handle,
             int b_form,
             int a_form,
             int columns,
             int rows,
             int depth,
             gpointer alpha,
             gpointer b,
             int b_type,
             int b_width,
             gpointer a,
             int a_type,
             int a_width,
             gpointer beta,
             gpointer c)
{
  return run_products (handle, b_form, a_form, columns, rows, depth, alpha, b, b_type, b_width, 0,
                       a, a_type, a_width, 0, beta, c, 0, 0, 0, 1);
}

gboolean
tfg_cuda_library_open (const char *file, const char *const *names, gpointer functions)
{
  static const struct
  {
    const char *pattern;
    gpointer function;
  } mocks[] = {
    { "*String", describe_status },
    { "cudnnCreate*Descriptor", create_descriptor },
    { "cudnnDestroy*", destroy_descriptor },
    { "*Create*", create_handle },
    { "*SetStream*", set_stream },
    { "*MathType", set_math },
    { "*ForwardAlgorithm_v7", rank },
    { "*ForwardWorkspaceSize", measure },
    { "cudnnConvolutionForward", run_forward },
    { "cublasGemmEx", run_product },
    { "cublasGemmStridedBatchedEx", run_products },
    { "*", succeed },
  };

  for (gsize i = 0; names[i] != NULL; i++)
    {
      gsize match = 0;

      while (!g_pattern_match_simple (mocks[match].pattern, names[i]))
        match++;
      ((gpointer *) functions)[i] = mocks[match].function;
    }
  return TRUE;
}

static TfgCudaOutcome
multiply (GError **error)
{
  static const TfgCudaGemm gemm = { TFG_DTYPE_FLOAT32, 1, 2, 2, 2 };

  return tfg_cublas_multiply (NULL, &gemm, error);
}

static const TfgCudaConvolution pointwise = {
  TFG_CUDA_PASS_FORWARD, TFG_DTYPE_FLOAT16,     .n_axes = 2,           .batch = 1,
  .groups = 1,           .x_channels = 1,       .y_channels = 1,       .x = { 1, 1, 1 },
  .y = { 1, 1, 1 },      .kernel = { 1, 1, 1 }, .stride = { 1, 1, 1 }, .dilation = { 1, 1, 1 },
};

static TfgCudaOutcome
convolve (GError **error)
{
  return tfg_cudnn_convolve (NULL, &pointwise, memory, memory, memory, error);
}

/* Each test has a device that nothing has been set up for. */
static void
start (const Failure *failure, gboolean is_lasting)
{
  mock = (__typeof__ (mock)){ { mock.device.index + 1 }, failure, is_lasting, .algorithm = -1 };
}

typedef struct
{
  TfgCudaOutcome (*run) (GError **error);
  Failure failure;
} Shortage;

static void
test_a_trim_makes_room (gconstpointer data)
{
  const Shortage *self = data;
  int n_before = n_descriptors;

  start (&self->failure, FALSE);
  for (int i = 0; i < 5; i++)
    {
      g_assert_cmpint (self->run (NULL), ==, TFG_CUDA_LAUNCHED);
      g_assert_cmpint (mock.algorithm, ==, 1);
    }
  g_assert_cmpuint (mock.n_trims, ==, 1);
  g_assert_cmpint (n_descriptors - n_before, ==, self->run == convolve ? 4 : 0);
}

static void
test_a_shortage_is_not_for_good (gconstpointer data)
{
  const Shortage *self = data;

  start (&self->failure, TRUE);
  for (int i = 0; i < 100; i++)
    g_assert_false (self->run (NULL) == TFG_CUDA_LAUNCHED && mock.algorithm == 1);
  if (!g_str_equal (self->failure.function, "run"))
    g_assert_cmpuint (mock.n_trims, <, 10);

  mock.failure = NULL;
  for (int i = 0; i < 100; i++)
    self->run (NULL);
  g_assert_cmpint (self->run (NULL), ==, TFG_CUDA_LAUNCHED);
  g_assert_cmpint (mock.algorithm, ==, 1);
}

static void
test_only_a_real_failure_is_an_error (void)
{
  static const struct
  {
    Shortage cause;
    TfgCudaOutcome outcome;
    guint n_trims;
  } rows[] = {
    { { multiply, { "run", CUBLAS_STATUS_NOT_SUPPORTED } }, TFG_CUDA_DECLINED, 0 },
    { { multiply, { "run", CUBLAS_STATUS_ALLOC_FAILED } }, TFG_CUDA_DECLINED, 1 },
    { { multiply, { "run", CUBLAS_STATUS_EXECUTION_FAILED } }, TFG_CUDA_FAILED, 1 },
    { { convolve, { "rank", CUDNN_STATUS_NOT_SUPPORTED_SHAPE } }, TFG_CUDA_DECLINED, 0 },
    { { convolve, { "run", CUDNN_STATUS_NOT_SUPPORTED_LAYOUT } }, TFG_CUDA_DECLINED, 0 },
    { { convolve, { "run", CUDNN_STATUS_ALLOC_FAILED } }, TFG_CUDA_DECLINED, 1 },
    { { convolve, { "run", CUDNN_STATUS_EXECUTION_FAILED } }, TFG_CUDA_FAILED, 1 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (rows); i++)
    {
      g_autoptr (GError) error = NULL;

      start (&rows[i].cause.failure, TRUE);
      g_assert_cmpint (rows[i].cause.run (&error), ==, rows[i].outcome);
      g_assert_true ((error != NULL) == (rows[i].outcome == TFG_CUDA_FAILED));
      g_assert_cmpuint (mock.n_trims, ==, rows[i].n_trims);
    }
}

static void
test_factors_are_not_converted (void)
{
  start (NULL, FALSE);
  g_assert_cmpint (convolve (NULL), ==, TFG_CUDA_LAUNCHED);
  g_assert_cmpint (mock.math, ==, CUDNN_TENSOR_OP_MATH);
}

/* The copies of the single factor reach for the whole stack, for a part, or are not worth making.
 */
static void
test_no_stride_is_zero (void)
{
  static const gint64 depths[] = { 5, 1 << 20, 1 << 23 };
  /* Nothing is read, so they only have to differ. */
  float *a = GSIZE_TO_POINTER (1 << 30), *b = a + 1, *c = a + 2;

  for (guint i = 0; i < 3 * G_N_ELEMENTS (depths); i++)
    {
      TfgCudaGemm gemm = {
        TFG_DTYPE_FLOAT32,        11,     2,      3,     depths[i / 3], .a_is_stack = i % 3 != 0,
        .b_is_stack = i % 3 != 1, .a = a, .b = b, .c = c
      };

      mock = (__typeof__ (mock)){ mock.device, .gemm = &gemm };
      g_assert_cmpint (tfg_cublas_multiply (NULL, &gemm, NULL), ==, TFG_CUDA_LAUNCHED);
      g_assert_cmpint (mock.n_multiplied, ==, gemm.n_matrices);
    }
  mock.gemm = NULL;
}

static void
test_padding_beyond_an_int_is_declined (void)
{
  TfgCudaConvolution wide = pointwise;

  wide.kernel[2] = 5;
  wide.dilation[2] = 1 << 30;
  wide.padding[2] = 2 * wide.dilation[2];
  start (NULL, FALSE);
  g_assert_cmpint (tfg_cudnn_convolve (NULL, &wide, memory, memory, memory, NULL), ==,
                   TFG_CUDA_DECLINED);
}

static void
add_tests (void)
{
  static const Shortage shortages[] = {
    { multiply, { "create", CUBLAS_STATUS_NOT_INITIALIZED } },
    { multiply, { "run", CUBLAS_STATUS_ALLOC_FAILED } },
    { convolve, { "create", CUDNN_STATUS_INTERNAL_ERROR } },
    { convolve, { "set-stream", CUDNN_STATUS_INTERNAL_ERROR } },
    { convolve, { "describe", CUDNN_STATUS_ALLOC_FAILED } },
    { convolve, { "rank", CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED } },
    { convolve, { "measure-the-best", CUDNN_STATUS_EXECUTION_FAILED_CUDA_DRIVER } },
    { convolve, { "run", CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED } },
  };

  for (const Shortage *self = shortages; self < shortages + G_N_ELEMENTS (shortages); self++)
    {
      g_autofree char *name =
          g_strconcat (self->run == multiply ? "cublas-" : "cudnn-", self->failure.function, NULL);
      g_autofree char *brief = g_strconcat ("/libraries/a-trim-makes-room/", name, NULL);
      g_autofree char *lasting = g_strconcat ("/libraries/a-shortage-is-not-for-good/", name, NULL);

      g_test_add_data_func (brief, self, test_a_trim_makes_room);
      g_test_add_data_func (lasting, self, test_a_shortage_is_not_for_good);
    }
  g_test_add_func ("/libraries/only-a-real-failure-is-an-error",
                   test_only_a_real_failure_is_an_error);
  g_test_add_func ("/libraries/factors-are-not-converted", test_factors_are_not_converted);
  g_test_add_func ("/libraries/no-stride-is-zero", test_no_stride_is_zero);
  g_test_add_func ("/libraries/padding-beyond-an-int-is-declined",
                   test_padding_beyond_an_int_is_declined);
}

#else

static void
skip (void)
{
  g_test_skip ("it needs the headers of cuBLAS and cuDNN");
}

static void
add_tests (void)
{
  g_test_add_func ("/libraries/all", skip);
}

#endif

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_tests ();
  return g_test_run ();
}
