#include "config.h"

#include "tfg-device-launch-private.h"
#include "tfg-error-private.h"
#include "tfg-lock-private.h"
#include "tfg-mask-private.h"
#include "tfg-stream-private.h"

#define FEW_OPERANDS 8

static const TfgRawArray *
operand_of (const TfgLaunch *launch, guint index)
{
  return index < launch->n_inputs ? &launch->inputs[index]
                                  : &launch->outputs[index - launch->n_inputs];
}

static TfgSupport
get_support (const TfgLaunch *launch)
{
  guint n_operands = launch->n_inputs + launch->n_outputs;
  TfgTensor few[FEW_OPERANDS];
  g_autofree TfgTensor *many = n_operands > FEW_OPERANDS ? g_new (TfgTensor, n_operands) : NULL;
  TfgTensor *tensors = many != NULL ? many : few;

  for (guint i = 0; i < n_operands; i++)
    {
      const TfgArrayType *type = &operand_of (launch, i)->type;

      tensors[i] = (TfgTensor){ NULL, tfg_shape_size (&type->shape), type->dtype, type->shape,
                                type->storage_type };
    }

  TfgKernelCall call = {
    .device = launch->context->device,
    .params = launch->params,
    .inputs = tensors,
    .outputs = tensors + launch->n_inputs,
    .n_inputs = launch->n_inputs,
    .n_outputs = launch->n_outputs,
    .updated_inputs = launch->updated_inputs,
    .training = launch->training,
  };

  return launch->context->streams->accelerator->get_support (launch->kernel, &call);
}

gboolean
tfg_launch_take_verdict (TfgRawTask *task, GError **error)
{
  TfgKernelCall *call = &((TfgLaunchTask *) task->payload)->call;

  call->verdict = tfg_device_allocate (task->stream->context->staging, TFG_VERDICT_SIZE, error);
  if (call->verdict != NULL)
    memset (call->verdict, 0, TFG_VERDICT_SIZE);
  return call->verdict != NULL;
}

static gboolean
run_checking (TfgRawTask *task, GError **error)
{
  if (tfg_launch_take_verdict (task, error))
    return tfg_launch_class.run (task, error);

  task->wrote_nothing = TRUE;
  g_prefix_error (error, "%s: ", task->name);
  return FALSE;
}

static gboolean
complete_checking (TfgRawTask *task, GError **error)
{
  return task->stream->accelerator->judge (&((TfgLaunchTask *) task->payload)->call, error);
}

void
tfg_launch_clear_checking (TfgRawTask *task)
{
  TfgKernelCall *call = &((TfgLaunchTask *) task->payload)->call;

  if (call->verdict != NULL)
    tfg_device_free (task->stream->context->staging, call->verdict, TFG_VERDICT_SIZE);
  tfg_launch_class.clear (task);
}

static void
warn_once (const TfgLaunch *launch)
{
  static GHashTable *warned;

  tfg_lock ();
  if (warned == NULL)
    warned = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  gboolean is_first = !g_hash_table_contains (warned, launch->name) &&
                      g_hash_table_add (warned, g_strdup (launch->name));
  tfg_unlock ();

  /* A warning proper would end a program that has made those fatal. */
  if (is_first)
    g_message (_ ("%s has no kernel for this call on %s, so it runs on the CPU, which is slower"),
               launch->name, tfg_context_get_name (launch->context));
}

/* A sparse array is in the host's memory, whatever its context. */
static gboolean
is_within_reach (const TfgRawArray *array, TfgContext *context)
{
  return tfg_raw_array_is_sparse (array) || array->storage->context->streams == context->streams;
}

static gboolean
copy_back (const TfgLaunch *launch, guint index, const TfgRawArray *result, GError **error)
{
  const TfgRawArray *array = operand_of (launch, index);
  TfgLaunch copy = {
    .context = array->storage->context,
    .inputs = result,
    .outputs = array,
    .owns_outputs = launch->owns_outputs && index >= launch->n_inputs,
    .spares_outputs = launch->spares_outputs || index < launch->n_inputs,
    .priority = launch->priority,
  };

  if (result->storage == array->storage ||
      (index < launch->n_inputs && !tfg_mask_has (launch->updated_inputs, index)))
    return TRUE;
  return tfg_transfer_push (&copy, error);
}

static gboolean
push_on_host (const TfgLaunch *launch, TfgContext *owner, GError **error)
{
  TfgRawTask *task = tfg_launch_new_task (launch, NULL);

  /* So that a wait for the device covers it, and reports its failure. */
  task->context = owner;
  task->crosses_contexts = TRUE;
  return tfg_launch_push_task (launch, task, error);
}

/* Pushes the launch on @context, with copies of the arrays that cannot be reached from there. */
static gboolean
push_on (const TfgLaunch *launch, TfgContext *context, const TfgKernel *kernel, GError **error)
{
  guint n_operands = launch->n_inputs + launch->n_outputs;
  g_autofree TfgRawArray *arrays = g_new0 (TfgRawArray, n_operands);
  TfgLaunch moved = *launch;
  gboolean success = TRUE;

  for (guint i = 0; success && i < n_operands; i++)
    {
      const TfgRawArray *array = operand_of (launch, i);

      if (is_within_reach (array, context))
        {
          tfg_raw_array_init_shared (&arrays[i], array);
          continue;
        }
      tfg_raw_array_init (&arrays[i], &array->type, context);
      if (i < launch->n_inputs || launch->spares_outputs)
        success = tfg_raw_array_copy (array, &arrays[i], launch->priority, error);
    }

  moved.context = context;
  moved.kernel = kernel;
  moved.inputs = arrays;
  moved.outputs = arrays + launch->n_inputs;
  success = success && (context->streams != NULL ? tfg_launch_push (&moved, NULL, error)
                                                 : push_on_host (&moved, launch->context, error));

  for (guint i = 0; i < n_operands; i++)
    {
      success = success && copy_back (launch, i, &arrays[i], error);
      tfg_raw_array_clear (&arrays[i]);
    }
  return success;
}

static gboolean
has_sparse_operand (const TfgLaunch *launch)
{
  for (guint i = 0; i < launch->n_inputs + launch->n_outputs; i++)
    if (tfg_raw_array_is_sparse (operand_of (launch, i)))
      return TRUE;
  return FALSE;
}

/* Whether the CPU is the right place for a call, since what it reads is in the host's memory, but
 * for the numbers of some rows. */
static gboolean
belongs_on_host (const TfgLaunch *launch, const char *kernel)
{
  static const char *const look_ups[] = { "sparse_take", "sparse_embedding", "retain", NULL };
  guint n_sparse = 0;

  for (guint i = 0; i < launch->n_inputs; i++)
    n_sparse += tfg_raw_array_is_sparse (&launch->inputs[i]);
  return g_str_equal (kernel, "sparse_copy") ||
         (n_sparse > 0 && (n_sparse == launch->n_inputs || g_strv_contains (look_ups, kernel)));
}

static gboolean
fall_back (const TfgLaunch *launch, GError **error)
{
  const char *name = launch->sparse_kernel != NULL ? launch->sparse_kernel : launch->name;

  /* The library's own launches, under whatever name, are copies. */
  if (has_sparse_operand (launch) &&
      (g_str_equal (name, "copy") || tfg_cpu_backend.find_kernel (name) == NULL))
    name = "sparse_copy";

  const TfgKernel *kernel = tfg_cpu_backend.find_kernel (name);

  if (kernel == NULL)
    return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED, _ ("there is no kernel for %s"),
                     tfg_context_get_name (launch->context));
  if (!belongs_on_host (launch, name))
    warn_once (launch);
  return push_on (launch, tfg_cpu (0, NULL), kernel, error);
}

static gboolean
update_sparse_weight (const TfgLaunch *launch, GError **error)
{
  TfgLaunch update = *launch;

  update.kernel =
      tfg_device_get_backend (launch->context->device)->find_kernel ("sparse_update_of_rows");
  return get_support (&update) != TFG_SUPPORT_NONE ? tfg_sparse_launch_update (&update, error)
                                                   : fall_back (launch, error);
}

gboolean
tfg_device_launch_push (const TfgLaunch *launch, TfgRawArray *handed_over, GError **error)
{
  static const TfgRawTaskClass checking = { run_checking, tfg_launch_clear_checking, NULL,
                                            complete_checking };

  /* Only a copy makes a sparse array of a single dense one. That is done where the dense one is. */
  if (launch->n_inputs == 1 && launch->n_outputs == 1 &&
      !tfg_raw_array_is_sparse (launch->inputs) && tfg_raw_array_is_sparse (launch->outputs))
    return launch->inputs->storage->context->streams != NULL
               ? tfg_sparse_launch_compress (launch, error)
               : fall_back (launch, error);

  if (launch->kernel == NULL)
    return fall_back (launch, error);

  /* Of launches with one input, only a copy can have it on another context. */
  if (launch->n_inputs == 1 && launch->inputs[0].storage->context != launch->context &&
      !has_sparse_operand (launch))
    return tfg_transfer_push (launch, error);

  gboolean is_scattered = launch->context->streams == NULL;
  for (guint i = 0; i < launch->n_inputs; i++)
    is_scattered |= !is_within_reach (&launch->inputs[i], launch->context);
  if (is_scattered)
    return push_on (launch, launch->context, launch->kernel, error);

  if (g_strcmp0 (launch->sparse_kernel, "sparse_update") == 0 &&
      tfg_raw_array_is_sparse (launch->inputs))
    return update_sparse_weight (launch, error);

  TfgSupport support = get_support (launch);
  if (support == TFG_SUPPORT_NONE)
    return fall_back (launch, error);
  if (has_sparse_operand (launch))
    return tfg_sparse_launch_push (launch, launch->context, error);

  TfgRawTask *task = tfg_launch_new_task (launch, handed_over);

  tfg_raw_task_set_stream (task, launch->context, TFG_STREAM_COMPUTE);
  if (support == TFG_SUPPORT_CHECKS)
    task->klass = &checking;
  return tfg_launch_push_task (launch, task, error);
}
