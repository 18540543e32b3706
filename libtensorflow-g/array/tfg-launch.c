#include "config.h"

#include "tfg-device-launch-private.h"
#include "tfg-error.h"
#include "tfg-mask-private.h"
#include "tfg-thread-private.h"

static gboolean
prepare_operand (TfgLaunchTask *payload, guint index, GError **error)
{
  const TfgOperand *operand = &payload->operands[index];
  guint8 *data = tfg_storage_prepare (operand->storage, operand->use, error);

  if (data != NULL)
    payload->call.inputs[index].data = data + operand->offset;
  return data != NULL;
}

/* A pusher runs ahead of the workers, so most intermediates have no other holder by now. Reusing
 * one saves an allocation and works on memory that is in the cache. */
static void
take_over_an_input (TfgLaunchTask *payload)
{
  const TfgKernelCall *call = &payload->call;
  TfgStorage *output = payload->operands[call->n_inputs].storage;

  if (atomic_load_explicit (&output->data, memory_order_relaxed) != NULL ||
      payload->operands[call->n_inputs].use != TFG_USE_OVERWRITE)
    return;

  for (guint i = 0; i < call->n_inputs; i++)
    if (tfg_mask_has (payload->in_place_inputs, i) &&
        call->inputs[i].size == call->outputs[0].size &&
        call->inputs[i].dtype == call->outputs[0].dtype &&
        tfg_storage_take_over (output, &payload->operands[i].storage))
      return;
}

/* Writes go first: one may move a storage that is also read. */
gboolean
tfg_launch_prepare_operands (TfgLaunchTask *payload, GError **error)
{
  guint n_inputs = payload->call.n_inputs;
  gboolean may_take_over = payload->in_place_inputs != 0 && payload->call.n_outputs > 0;

  for (guint i = 0; i < payload->n_operands; i++)
    if (payload->operands[i].use & TFG_USE_READ && payload->operands[i].use != TFG_USE_READ &&
        !prepare_operand (payload, i, error))
      return FALSE;
  for (guint i = 0; i < n_inputs; i++)
    if (payload->operands[i].use == TFG_USE_READ && !prepare_operand (payload, i, error))
      return FALSE;

  if (may_take_over)
    take_over_an_input (payload);

  for (guint i = n_inputs; i < payload->n_operands; i++)
    if (payload->operands[i].use == TFG_USE_OVERWRITE &&
        ((i + 1 < payload->n_operands &&
          !tfg_storage_prepare_keeping (payload->operands[i].storage, error)) ||
         !prepare_operand (payload, i, error)))
      return FALSE;
  return TRUE;
}

/* A kernel has all its temporary memory before it changes a weight or a running statistic. */
static void
spare_state (TfgRawTask *task)
{
  for (guint i = 0; i < task->n_dependencies; i++)
    if (task->dependencies[i].use & TFG_USE_SPARE)
      task->dependencies[i].untouched = TRUE;
}

static gboolean
run (TfgRawTask *task, GError **error)
{
  TfgLaunchTask *payload = task->payload;

  task->wrote_nothing = !tfg_launch_prepare_operands (payload, error);
  gboolean success =
      !task->wrote_nothing &&
      tfg_device_get_backend (payload->call.device)->run (payload->kernel, &payload->call, error);

  if (payload->call.temp_spaces != NULL)
    tfg_kernel_call_free_temp (&payload->call);
  if (G_LIKELY (success))
    return TRUE;

  if (payload->call.updated_inputs != 0 &&
      g_error_matches (*error, TFG_ERROR, TFG_ERROR_OUT_OF_MEMORY))
    spare_state (task);
  g_prefix_error (error, "%s: ", task->name);
  return FALSE;
}

static void
clear (TfgRawTask *task)
{
  TfgLaunchTask *payload = task->payload;

  for (guint i = 0; i < payload->n_operands; i++)
    if (payload->operands[i].storage != NULL)
      tfg_storage_unhold (payload->operands[i].storage);
}

static inline void
add_operand (TfgRawTask *task, guint index, const TfgRawArray *array, TfgUse use)
{
  TfgLaunchTask *payload = task->payload;
  TfgTensor *tensor = &payload->call.inputs[index];

  payload->operands[index] = (TfgOperand){ array->storage, array->offset, use };
  tensor->size = tfg_shape_size (&array->type.shape);
  tensor->dtype = array->type.dtype;
  tensor->shape = array->type.shape;
  tensor->storage_type = array->type.storage_type;

  tfg_raw_task_borrow (task, array->storage->variable, use);
  if (use != TFG_USE_READ)
    tfg_storage_count_write (array->storage);
}

static TfgUse
get_output_use (const TfgLaunch *launch, const TfgRawArray *output)
{
  for (guint i = 0; i < launch->n_inputs; i++)
    if (launch->inputs[i].storage->root == output->storage->root)
      return TFG_USE_UPDATE;
  if (launch->owns_outputs)
    return TFG_USE_OVERWRITE;
  return launch->spares_outputs ? TFG_USE_STATE : tfg_raw_array_get_write_use (output);
}

static gboolean
may_fuse (TfgLaunchTask *payload)
{
  TfgKernelCall *call = &payload->call;

  return call->n_outputs == 1 && call->outputs[0].size >= TFG_MIN_FUSED_SIZE &&
         payload->n_operands <= TFG_MAX_FUSED_OPERANDS &&
         tfg_device_get_backend (call->device)->can_fuse (payload->kernel, call);
}

static void
uncount_writes (const TfgLaunch *launch)
{
  for (guint i = 0; i < launch->n_outputs; i++)
    tfg_storage_uncount_write (launch->outputs[i].storage);
  for (guint i = 0; i < launch->n_inputs; i++)
    if (tfg_mask_has (launch->updated_inputs, i))
      tfg_storage_uncount_write (launch->inputs[i].storage);
}

const TfgRawTaskClass tfg_launch_class = { run, clear, tfg_launch_run_fused };

TfgRawTask *
tfg_launch_new_task (const TfgLaunch *launch, TfgRawArray *handed_over)
{
  guint n_operands = launch->n_inputs + launch->n_outputs;
  gsize size = sizeof (TfgLaunchTask) + n_operands * (sizeof (TfgOperand) + sizeof (TfgTensor)) +
               launch->params_size;
  TfgRawTask *task =
      tfg_raw_task_new (&tfg_launch_class, launch->name, launch->context, n_operands, size);
  TfgLaunchTask *payload = task->payload;
  TfgTensor *tensors = (TfgTensor *) (payload->operands + n_operands);

  task->cost = launch->cost;
  task->priority = launch->priority;

  payload->kernel = launch->kernel;
  payload->in_place_inputs = launch->in_place_inputs;
  payload->n_operands = n_operands;
  payload->call = (TfgKernelCall){
    .device = launch->context->device,
    .params = launch->params_size > 0
                  ? memcpy (tensors + n_operands, launch->params, launch->params_size)
                  : NULL,
    .inputs = tensors,
    .outputs = tensors + launch->n_inputs,
    .n_inputs = launch->n_inputs,
    .n_outputs = launch->n_outputs,
    .updated_inputs = launch->updated_inputs,
    .training = launch->training,
    .random = launch->random,
    .name = launch->name,
  };

  for (guint i = 0; i < launch->n_outputs; i++)
    {
      add_operand (task, launch->n_inputs + i, &launch->outputs[i],
                   get_output_use (launch, &launch->outputs[i]));
      tfg_storage_hold (launch->outputs[i].storage);
    }
  for (guint i = 0; i < launch->n_inputs; i++)
    {
      add_operand (task, i, &launch->inputs[i],
                   tfg_mask_has (launch->updated_inputs, i) ? TFG_USE_STATE : TFG_USE_READ);
      task->crosses_contexts |= launch->inputs[i].storage->context != launch->context;
      if (handed_over != NULL && !tfg_mask_has (launch->updated_inputs, i))
        handed_over[i].storage = NULL;
      else
        tfg_storage_hold (launch->inputs[i].storage);
    }

  task->may_fuse = tfg_current_thread->scope.bulk_size > 1 && may_fuse (payload);
  return task;
}

gboolean
tfg_launch_push_task (const TfgLaunch *launch, TfgRawTask *task, GError **error)
{
  if (G_LIKELY (tfg_raw_task_push (task, error)))
    return TRUE;

  uncount_writes (launch);
  return FALSE;
}

gboolean
tfg_launch_push (const TfgLaunch *launch, TfgRawArray *handed_over, GError **error)
{
  if (G_UNLIKELY (tfg_launch_involves_streams (launch)))
    return tfg_device_launch_push (launch, handed_over, error);
  return tfg_launch_push_task (launch, tfg_launch_new_task (launch, handed_over), error);
}
