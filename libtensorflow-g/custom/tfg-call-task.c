#include "config.h"

#include "tfg-autograd.h"
#include "tfg-call-private.h"
#include "tfg-lock-private.h"
#include "tfg-record-private.h"
#include "tfg-seed-private.h"

static TfgCompletion *
new_completion (TfgRawTask *task)
{
  return tfg_call_new (&((TfgCallData *) task->user->data)->facts);
}

static gboolean
call_operator (TfgRawTask *task, TfgCompletion *completion, GError **error)
{
  TfgCustomOp *op = ((TfgApplication *) task->user->owner)->op;
  TfgCustomOpClass *klass = TFG_CUSTOM_OP_GET_CLASS (op);
  TfgCallData *data = task->user->data;

  return (data->facts.backward ? klass->backward : klass->forward) (op, TFG_CALL (completion),
                                                                    error);
}

static void
release (TfgRawTask *task)
{
  TfgCallData *data = task->user->data;

  for (guint i = 0; i < data->n_arrays; i++)
    tfg_raw_array_clear (&data->arrays[i]);
}

static void
settle_locked (TfgRawTask *task, gboolean withdrawn)
{
  TfgCallData *data = task->user->data;

  if (withdrawn)
    tfg_outbox_cancel_locked (data->outbox);
  else
    tfg_outbox_post_locked (data->outbox, task->fault);
}

static TfgRawTask *
new_task (const TfgRawCall *call, TfgApplication *application, gboolean backward)
{
  static const TfgUserTaskClass klass = { new_completion,   call_operator, tfg_shared_ref,
                                          tfg_shared_unref, release,       settle_locked };
  const TfgSignature *signature = application->signature;
  TfgOutbox *outbox = tfg_custom_op_get_outbox (application->op);
  TfgMainQueue *queue =
      signature->affinity == TFG_AFFINITY_MAIN_CONTEXT ? outbox->notice.queue : NULL;
  guint n_operands = call->inference.n_inputs + call->inference.n_outputs;
  guint n_arrays = signature->n_inputs + signature->n_outputs +
                   (backward ? signature->n_outputs + signature->n_arguments : 0);
  gsize data_size = sizeof (TfgCallData) + n_arrays * sizeof (TfgRawArray) +
                    n_operands * sizeof (TfgInnerVariable);
  TfgRawTask *task = tfg_user_task_new (&klass, application, call->inference.op->name,
                                        call->context, queue, n_operands + 1, data_size);
  TfgCallData *data = task->user->data;

  task->priority = call->priority;
  task->user->training = call->inference.training;
  task->user->random = tfg_context_take_inner_streams (call->context);
  task->user->inner_variables = (TfgInnerVariable *) (data->arrays + n_arrays);

  data->n_arrays = n_arrays;
  data->facts = (TfgCallFacts){
    .context = call->context,
    .training = call->inference.training,
    .backward = backward,
    .counts = {
      [TFG_ROLE_ARGUMENT] = signature->n_arguments,
      [TFG_ROLE_AUXILIARY] = signature->n_inputs - signature->n_arguments,
      [TFG_ROLE_OUTPUT] = signature->n_outputs,
      [TFG_ROLE_OUTPUT_GRAD] = backward ? signature->n_outputs : 0,
      [TFG_ROLE_INPUT_GRAD] = backward ? signature->n_arguments : 0,
    },
  };

  tfg_lock ();
  data->outbox = tfg_outbox_expect_locked (outbox);
  tfg_unlock ();
  return task;
}

/* Arrays that share a variable share an alias, so that the call's own work on them is in order. */
static TfgStorage *
hold_alias (TfgRawTask *task, TfgStorage *storage)
{
  TfgUserTask *user = task->user;
  TfgCallData *data = user->data;

  for (guint i = 0; i < data->n_arrays; i++)
    {
      TfgStorage *alias = data->arrays[i].storage;

      if (alias != NULL && tfg_raw_variable_resolve (alias->base->variable) ==
                               tfg_raw_variable_resolve (storage->variable))
        return tfg_storage_hold (alias);
    }

  TfgStorage *alias = tfg_storage_new_alias (storage, TRUE);
  user->inner_variables[user->n_inner_variables++] =
      (TfgInnerVariable){ alias->variable, storage->variable };
  return alias;
}

static void
add_array (TfgRawTask *task, TfgRole role, guint index, const TfgRawArray *array, TfgUse use)
{
  TfgStorage *alias = hold_alias (task, array->storage);

  *tfg_call_data_get_array (task->user->data, role, index) =
      (TfgRawArray){ alias, array->offset, array->type };
  tfg_raw_task_use (task, array->storage->variable, use);
  if (use != TFG_USE_READ)
    {
      alias->variable->read_only = FALSE;
      tfg_storage_count_write (array->storage);
    }
  alias->base_version = tfg_storage_get_version (alias->base);
}

/* The auxiliary states are the inputs from @first_state on. */
static gboolean
push (TfgRawTask *task, const TfgRawCall *call, guint first_state, GError **error)
{
  const TfgCustomParams *params = call->inference.params;
  const TfgSignature *signature = params->application->signature;

  if (tfg_raw_task_push (task, error))
    return TRUE;

  for (guint i = 0; i < signature->n_inputs - signature->n_arguments; i++)
    tfg_storage_uncount_write (call->inputs[first_state + i].storage);
  for (guint i = 0; i < call->inference.n_outputs; i++)
    tfg_storage_uncount_write (call->outputs[i].storage);
  return FALSE;
}

static gboolean
check_accumulation (const TfgRawCall *call, const TfgCustomParams *params, GError **error)
{
  for (guint i = 0; i < call->inference.n_outputs; i++)
    {
      if (params->application->requests[i] != TFG_WRITE_REQUEST_ADD)
        continue;
      if (call->inference.recording ||
          (tfg_is_recording () && tfg_ndarray_has_record (params->given_outputs[i])))
        return tfg_fail (error, TFG_ERROR_GRADIENT, _ ("adding to an output cannot be recorded"));
      if (call->outputs[i].storage != params->given_outputs[i]->raw.storage)
        return tfg_fail (
            error, TFG_ERROR_INVALID_ARGUMENT,
            _ ("output %u is added to, so it must be %s and share no memory with the other arrays"),
            i, tfg_dtype_get_name (call->outputs[i].type.dtype));
    }
  return TRUE;
}

gboolean
tfg_call_push_forward (TfgRawCall *call, GError **error)
{
  const TfgCustomParams *params = call->inference.params;
  TfgApplication *application = params->application;
  const TfgSignature *signature = application->signature;

  if (!check_accumulation (call, params, error))
    return FALSE;

  TfgRawTask *task = new_task (call, application, FALSE);
  TfgCallData *data = task->user->data;

  memcpy (data->facts.requests, application->requests, sizeof data->facts.requests);
  for (guint i = 0; i < signature->n_arguments; i++)
    add_array (task, TFG_ROLE_ARGUMENT, i, &call->inputs[i], TFG_USE_READ);
  for (guint i = signature->n_arguments; i < signature->n_inputs; i++)
    add_array (task, TFG_ROLE_AUXILIARY, i - signature->n_arguments, &call->inputs[i],
               TFG_USE_STATE);
  for (guint i = 0; i < signature->n_outputs; i++)
    add_array (task, TFG_ROLE_OUTPUT, i, &call->outputs[i],
               application->requests[i] == TFG_WRITE_REQUEST_ADD
                   ? TFG_USE_UPDATE
                   : tfg_raw_array_get_write_use (&call->outputs[i]));

  if (call->inference.recording)
    {
      application->order = tfg_raw_variable_new (0, TRUE);
      tfg_raw_task_use (task, application->order, TFG_USE_OVERWRITE);
    }
  return push (task, call, signature->n_arguments, error);
}

/* Takes the next input for each bit of @mask. */
static void
add_inputs (TfgRawTask *task, TfgRole role, guint32 mask, const TfgRawArray **next)
{
  for (guint i = 0; i < TFG_MAX_CUSTOM_ARRAYS; i++)
    if (tfg_mask_has (mask, i))
      add_array (task, role, i, (*next)++,
                 role == TFG_ROLE_AUXILIARY ? TFG_USE_STATE : TFG_USE_READ);
}

gboolean
tfg_call_push_backward (TfgRawCall *call, GError **error)
{
  const TfgCustomParams *params = call->inference.params;
  const TfgSignature *signature = params->application->signature;
  TfgRawTask *task = new_task (call, params->application, TRUE);
  TfgCallData *data = task->user->data;
  const TfgRawArray *next = call->inputs;

  add_inputs (task, TFG_ROLE_AUXILIARY, tfg_mask_of (signature->n_inputs - signature->n_arguments),
              &next);
  add_inputs (task, TFG_ROLE_ARGUMENT, signature->needed_arguments, &next);
  add_inputs (task, TFG_ROLE_OUTPUT, signature->needed_outputs, &next);
  add_inputs (task, TFG_ROLE_OUTPUT_GRAD, params->output_grads, &next);

  for (guint i = 0; i < signature->n_arguments; i++)
    {
      data->facts.requests[i] =
          tfg_mask_has (params->wanted, i) ? TFG_WRITE_REQUEST_WRITE : TFG_WRITE_REQUEST_NULL;
      add_array (task, TFG_ROLE_INPUT_GRAD, i, &call->outputs[i], TFG_USE_OVERWRITE);
    }

  tfg_raw_task_use (task, params->application->order, TFG_USE_READ);
  return push (task, call, 0, error);
}
