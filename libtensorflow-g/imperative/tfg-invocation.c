#include "config.h"

#include "tfg-invoke-private.h"
#include "tfg-record-private.h"
#include "tfg-thread-private.h"

/* A visible output. */
typedef struct
{
  /* The given array, if the kernel cannot write it directly and its result is copied there. */
  TfgRawArray destination;
  TfgNDArray *created;
} Result;

typedef struct
{
  const TfgInvocation *invocation;
  TfgRawCall call;
  gboolean recording;
  TfgRecord *record;
  Result *results;
  Result few_results[2];
} Run;

static gboolean
acquire_inputs (Run *run, GError **error)
{
  const TfgInvocation *invocation = run->invocation;

  for (guint i = 0; i < invocation->n_inputs; i++)
    {
      if (!tfg_ndarray_acquire (invocation->inputs[i], &run->call.inputs[i], error))
        return FALSE;
      if (run->recording && !(invocation->op->flags & TFG_OP_CONSTANT))
        run->call.inference.recording |= tfg_ndarray_has_record (invocation->inputs[i]);
    }
  return TRUE;
}

static TfgContext *
choose_context (const TfgInvocation *invocation)
{
  gboolean free = invocation->n_inputs == 0 || (invocation->op->flags & TFG_OP_CROSS_CONTEXT);

  if (invocation->context == NULL && free && invocation->n_outputs > 0 &&
      TFG_IS_NDARRAY (invocation->outputs[0]))
    return tfg_ndarray_get_context (invocation->outputs[0]);
  return invocation->context;
}

static gboolean
check_recorded_write (Run *run, TfgNDArray *array, GError **error)
{
  g_autoptr (TfgNDArray) parent = tfg_view_get_parent (array);
  TfgNDArray *whole = parent != NULL ? parent : array;
  g_autoptr (TfgRecord) leaf = tfg_ndarray_get_leaf (whole);
  g_autoptr (TfgRecord) rest = NULL;
  guint output;

  if (leaf != NULL)
    return tfg_fail (error, TFG_ERROR_GRADIENT,
                     _ ("an array with a gradient attached cannot be written while recording"));
  /* The record would lead to the leaf, which holds its gradient, so neither could be freed. */
  if (run->call.inference.recording && whole->is_gradient)
    return tfg_fail (
        error, TFG_ERROR_GRADIENT,
        _ ("a recorded result cannot be written into a gradient; pause the recording"));
  if (run->call.inference.recording && whole->is_view)
    return tfg_fail (error, TFG_ERROR_GRADIENT,
                     _ ("a recorded result cannot be written into a view that is detached or was "
                        "made while not recording; assign it to the array that the view is of"));
  return parent == NULL || tfg_ndarray_get_own_record (parent, &rest, &output, error);
}

static gboolean
check_given_output (Run *run, guint index, const TfgRawArray *given, GError **error)
{
  const TfgArrayType *type = &run->call.inference.outputs[index];

  if (!tfg_shape_equal (&given->type.shape, &type->shape))
    return tfg_fail (error, TFG_ERROR_SHAPE,
                     _ ("cannot write a result of shape %s into an array of shape %s"),
                     TFG_SHAPE_TEXT (&type->shape), TFG_SHAPE_TEXT (&given->type.shape));
  if (!run->invocation->any_cast &&
      tfg_dtype_kind (given->type.dtype) < tfg_dtype_kind (type->dtype))
    return tfg_fail (error, TFG_ERROR_DTYPE,
                     _ ("cannot write a result of dtype %s into an array of dtype %s"),
                     tfg_dtype_get_name (type->dtype), tfg_dtype_get_name (given->type.dtype));
  if (given->storage->context != run->call.context)
    return tfg_fail (
        error, TFG_ERROR_CONTEXT, _ ("cannot write a result on %s into an array on %s"),
        tfg_context_get_name (run->call.context), tfg_context_get_name (given->storage->context));
  return !run->recording || check_recorded_write (run, run->invocation->outputs[index], error);
}

static gboolean
can_write_directly (const TfgRawCall *call, guint index, const TfgRawArray *given)
{
  const TfgInference *inference = &call->inference;

  if (inference->is_view || given->type.dtype != inference->outputs[index].dtype)
    return FALSE;

  for (guint i = 0; i < inference->n_inputs; i++)
    {
      const TfgRawArray *input = &call->inputs[i];

      if (tfg_raw_arrays_overlap (input, given) &&
          !(tfg_mask_has (inference->in_place_outputs, index) &&
            tfg_mask_has (inference->op->in_place_inputs, i) && input->offset == given->offset &&
            tfg_shape_size (&input->type.shape) == tfg_shape_size (&given->type.shape)))
        return FALSE;
    }

  for (guint i = 0; i < index; i++)
    if (call->outputs[i].storage != NULL && tfg_raw_arrays_overlap (&call->outputs[i], given))
      return FALSE;
  return TRUE;
}

static gboolean
take_given_outputs (Run *run, GError **error)
{
  const TfgInvocation *invocation = run->invocation;

  for (guint i = 0; i < invocation->n_outputs; i++)
    {
      TfgRawArray *given = &run->results[i].destination;

      if (invocation->outputs[i] == NULL)
        continue;
      if (!tfg_ndarray_acquire (invocation->outputs[i], given, error) ||
          !check_given_output (run, i, given, error))
        return FALSE;

      if (can_write_directly (&run->call, i, given))
        {
          run->call.outputs[i] = *given;
          given->storage = NULL;
        }
    }
  return TRUE;
}

static gboolean
is_given_storage (const TfgInvocation *invocation, const TfgStorage *storage)
{
  for (guint i = 0; i < invocation->n_outputs; i++)
    if (invocation->outputs[i] != NULL &&
        invocation->outputs[i]->raw.storage->root == storage->root)
      return TRUE;
  return FALSE;
}

/* An input that the gradient needs, and that this very call overwrites, is copied first. */
static gboolean
preserve_saved_inputs (Run *run, GError **error)
{
  guint32 inputs;
  guint32 outputs;

  tfg_record_choose_saved (run->record, &inputs, &outputs);
  for (guint i = 0; i < run->invocation->n_inputs; i++)
    {
      TfgRawArray *input = &run->call.inputs[i];

      if (tfg_mask_has (inputs, i) && is_given_storage (run->invocation, input->storage) &&
          !tfg_raw_array_convert (input, input->type.dtype, input->storage->context,
                                  run->call.priority, error))
        return FALSE;
    }
  return TRUE;
}

/* Before the push, so that watching a new variable needs no lock. */
static void
create_results (Run *run)
{
  gboolean is_view = run->call.inference.is_view;

  for (guint i = 0; i < run->invocation->n_outputs; i++)
    if (run->invocation->outputs[i] == NULL)
      {
        TfgRawArray raw;

        tfg_raw_array_init_shared (&raw, &run->call.outputs[i]);
        run->results[i].created = tfg_ndarray_wrap (&raw, !is_view);
        run->results[i].created->is_view = is_view;
        if (is_view && run->recording && !(run->invocation->op->flags & TFG_OP_CONSTANT) &&
            run->call.outputs[i].storage == run->invocation->inputs[0]->raw.storage)
          tfg_view_set_parent (run->results[i].created, run->invocation->inputs[0]);
      }
}

static gboolean
copy_to_destinations (Run *run, GError **error)
{
  for (guint i = 0; i < run->invocation->n_outputs; i++)
    {
      const TfgRawArray *destination = &run->results[i].destination;
      TfgRawArray *result = &run->call.outputs[i];

      if (destination->storage == NULL)
        continue;
      /* Only a view can overlap its destination. */
      if (tfg_raw_arrays_overlap (result, destination) &&
          !tfg_raw_array_convert (result, result->type.dtype, run->call.context, run->call.priority,
                                  error))
        return FALSE;
      if (!tfg_raw_array_copy (result, destination, run->call.priority, error))
        return FALSE;
    }
  return TRUE;
}

static void
publish_results (Run *run)
{
  const TfgInvocation *invocation = run->invocation;

  if (run->record != NULL)
    tfg_record_save (run->record, &run->call);

  for (guint i = 0; i < invocation->n_outputs; i++)
    {
      gboolean given = invocation->outputs[i] != NULL;

      if (!given)
        invocation->outputs[i] = g_steal_pointer (&run->results[i].created);

      TfgNDArray *output = invocation->outputs[i];
      gboolean differentiable = tfg_dtype_is_float (run->call.inference.outputs[i].dtype) &&
                                tfg_dtype_is_float (output->raw.type.dtype);

      if (run->record != NULL && differentiable)
        tfg_ndarray_set_record (output, run->record, i);
      else if (run->recording && given)
        tfg_ndarray_set_record (output, NULL, 0);
      if (run->recording && given)
        tfg_view_record_write (output);
    }
}

static gboolean
check_and_push (Run *run, GError **error)
{
  const TfgInvocation *invocation = run->invocation;
  const TfgThreadScope *scope = &tfg_thread_get ()->scope;
  TfgRawCall *call = &run->call;

  if (!tfg_raw_call_init (call, invocation->op, invocation->params, invocation->n_inputs, error))
    return FALSE;

  guint n_visible = call->inference.n_outputs - invocation->op->n_hidden_outputs;
  if (invocation->n_outputs != n_visible)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("the number of outputs is %u, not %u"),
                     n_visible, invocation->n_outputs);

  run->recording = scope->recording;
  call->inference.training = scope->training;
  call->priority = invocation->priority;

  if (!acquire_inputs (run, error) ||
      !tfg_raw_call_infer (call, choose_context (invocation), error) ||
      !take_given_outputs (run, error))
    return FALSE;
  if (call->inference.recording &&
      (run->record = tfg_record_new (call, invocation->inputs, error)) == NULL)
    return FALSE;

  /* All is checked; only from here on is anything pushed. */
  if (!tfg_raw_call_cast_inputs (call, error) ||
      (run->record != NULL && !preserve_saved_inputs (run, error)))
    return FALSE;
  tfg_raw_call_make_outputs (call);
  create_results (run);
  if (!tfg_raw_call_push (call, run->record != NULL, error) || !copy_to_destinations (run, error))
    return FALSE;

  publish_results (run);
  return TRUE;
}

gboolean
tfg_invocation_run (const TfgInvocation *invocation, GError **error)
{
  Run run;

  run.invocation = invocation;
  run.record = NULL;
  run.results = invocation->n_outputs <= G_N_ELEMENTS (run.few_results)
                    ? run.few_results
                    : g_new (Result, invocation->n_outputs);
  for (guint i = 0; i < invocation->n_outputs; i++)
    {
      run.results[i].destination.storage = NULL;
      run.results[i].created = NULL;
    }

  gboolean success = check_and_push (&run, error);
  if (!success)
    g_prefix_error (error, "%s: ", invocation->op->name);

  for (guint i = 0; i < invocation->n_outputs; i++)
    {
      tfg_raw_array_clear (&run.results[i].destination);
      g_clear_object (&run.results[i].created);
    }
  if (run.results != run.few_results)
    g_free (run.results);
  g_clear_pointer (&run.record, tfg_record_unref);
  tfg_raw_call_clear (&run.call);
  return success;
}

TfgNDArray *
tfg_op_invoke (const TfgOp *op,
               gconstpointer params,
               TfgNDArray *const *inputs,
               guint n_inputs,
               GError **error)
{
  TfgNDArray *output = NULL;
  TfgInvocation invocation = { op, params, inputs, n_inputs, &output, 1 };

  return tfg_invocation_run (&invocation, error) ? output : NULL;
}

GPtrArray *
tfg_invocation_collect (const TfgInvocation *invocation, GError **error)
{
  const TfgOp *op = invocation->op;
  guint n_given = invocation->n_outputs;
  guint n_outputs =
      n_given > 0 ? n_given : tfg_op_count_outputs (op, invocation->params) - op->n_hidden_outputs;
  g_autoptr (GPtrArray) outputs = g_ptr_array_sized_new (n_outputs);
  TfgInvocation copy = *invocation;

  for (guint i = 0; i < n_outputs; i++)
    g_ptr_array_add (outputs, i < n_given ? invocation->outputs[i] : NULL);
  copy.outputs = (TfgNDArray **) outputs->pdata;
  copy.n_outputs = n_outputs;
  if (!tfg_invocation_run (&copy, error))
    return NULL;

  for (guint i = 0; i < n_given; i++)
    if (invocation->outputs[i] != NULL)
      g_object_ref (invocation->outputs[i]);
  g_ptr_array_set_free_func (outputs, g_object_unref);
  return g_steal_pointer (&outputs);
}
