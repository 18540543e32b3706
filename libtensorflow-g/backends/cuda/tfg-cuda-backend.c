#include "config.h"

#include "tfg-cuda-backend-private.h"
#include "tfg-dispatch-private.h"
#include "tfg-section-private.h"
#include "tfg-version.h"

TFG_DECLARE_SECTION (tfg_cuda_kernels, TfgKernel);

/* Filled when the module is opened, and read-only after. */
static const TfgModuleHost *host;
static GHashTable *kernels_by_name;

static const TfgKernel *
find_kernel (const char *name)
{
  return g_hash_table_lookup (kernels_by_name, name);
}

const TfgCudaDevice *
tfg_cuda_get_device (const TfgKernelCall *call)
{
  return tfg_cuda_device_at (host->get_device_index (call->device));
}

gpointer
tfg_cuda_get_temp (TfgKernelCall *call, gsize size, GError **error)
{
  return host->get_temp (call, size, error);
}

void
tfg_cuda_trim (void)
{
  host->trim ();
}

gboolean
tfg_cuda_zero (TfgKernelCall *call, gpointer memory, gsize size, GError **error)
{
  return size == 0 ||
         TFG_CUDA_TRY (error, cudaMemsetAsync, memory, 0, size, tfg_cuda_get_stream (call));
}

TfgSupport
tfg_cuda_support_floats (const TfgKernelCall *call)
{
  const TfgTensor *first = call->n_outputs > 0 ? call->outputs : call->inputs;

  return tfg_dtype_is_float (first->dtype) ? TFG_SUPPORT_RUNS : TFG_SUPPORT_NONE;
}

TfgSupport
tfg_cuda_support_checking (const TfgKernelCall *call)
{
  return TFG_SUPPORT_CHECKS;
}

static TfgSupport
get_support (const TfgKernel *kernel, const TfgKernelCall *call)
{
  TfgKernelCall asked = *call;

  asked.kernel_data = kernel->data;
  return kernel->get_support != NULL ? kernel->get_support (&asked) : TFG_SUPPORT_RUNS;
}

static gboolean
convert (TfgKernelCall *call, TfgTensor *from, TfgTensor *to, GError **error)
{
  return from->dtype == to->dtype || tfg_cuda_run_step (call, "copy", NULL, from, 1, to, 1, error);
}

gboolean
tfg_cuda_run_widened (TfgKernelCall *call, TfgCudaKernelFunc func, GError **error)
{
  static const TfgWidener widener = { tfg_cuda_get_temp, convert };

  return tfg_widener_run (&widener, func, call, error);
}

static gboolean
dispatch (const TfgKernel *kernel, TfgKernelCall *call, GError **error)
{
  call->kernel_data = kernel->data;
  if (tfg_kernel_call_has_nothing_to_write (call) &&
      get_support (kernel, call) != TFG_SUPPORT_CHECKS)
    return TRUE;

  if ((kernel->flags & TFG_CUDA_KERNEL_WIDEN_HALF) && tfg_kernel_call_has_half (call))
    return tfg_cuda_run_widened (call, kernel->func, error);
  return kernel->func (call, error);
}

static gboolean
run (const TfgKernel *kernel, TfgKernelCall *call, GError **error)
{
  g_auto (TfgCudaScope) scope;

  return tfg_cuda_scope_enter (&scope, tfg_cuda_get_device (call)->index, error) &&
         dispatch (kernel, call, error);
}

gboolean
tfg_cuda_run_step (TfgKernelCall *call,
                   const char *name,
                   gconstpointer params,
                   TfgTensor *inputs,
                   guint n_inputs,
                   TfgTensor *outputs,
                   guint n_outputs,
                   GError **error)
{
  TfgKernelCall step = *call;

  step.params = params;
  step.inputs = inputs;
  step.outputs = outputs;
  step.n_inputs = n_inputs;
  step.n_outputs = n_outputs;
  step.updated_inputs = 0;

  gboolean success = dispatch (find_kernel (name), &step, error);

  call->temp_spaces = step.temp_spaces;
  return success;
}

gboolean
tfg_cuda_broadcast (TfgKernelCall *call,
                    const TfgTensor *input,
                    const TfgTensor *output,
                    GError **error)
{
  TfgTensor from = *input, to = *output;

  return tfg_cuda_run_step (call, "broadcast_to", NULL, &from, 1, &to, 1, error);
}

__attribute__ ((visibility ("default"))) const TfgBackend *
tfg_module_open (const TfgModuleHost *library, GError **error);

const TfgBackend *
tfg_module_open (const TfgModuleHost *library, GError **error)
{
  static TfgAccelerator accelerator;
  static const TfgBackend backend = {
    .id = TFG_BACKEND_CUDA,
    .name = "gpu",
    .allocate = tfg_cuda_allocate,
    .free = tfg_cuda_free,
    .find_kernel = find_kernel,
    .run = run,
    .can_fuse = tfg_cuda_can_fuse,
    .run_fused = tfg_cuda_run_fused,
    .accelerator = &accelerator,
  };

  if (!g_str_equal (library->version, TFG_VERSION_STRING) ||
      library->call_size != sizeof (TfgKernelCall) || library->tensor_size != sizeof (TfgTensor))
    {
      tfg_set_error (error, TFG_ERROR_CONTEXT,
                     _ ("the CUDA module, version %s, belongs to another build of the library"),
                     TFG_VERSION_STRING);
      return NULL;
    }
  if (!tfg_cuda_start (&accelerator, error))
    return NULL;

  host = library;
  accelerator.get_support = get_support;
  accelerator.judge = tfg_cuda_judge;
  kernels_by_name = g_hash_table_new (g_str_hash, g_str_equal);
  for (const TfgKernel *const *entry = tfg_cuda_kernels_begin; entry != tfg_cuda_kernels_end;
       entry++)
    g_hash_table_insert (kernels_by_name, (gpointer) (*entry)->name, (gpointer) *entry);
  return &backend;
}
