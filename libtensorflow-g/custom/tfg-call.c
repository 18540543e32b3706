#include "config.h"

#include "tfg-autograd.h"
#include "tfg-basic-ops-private.h"
#include "tfg-call-private.h"
#include "tfg-indexing.h"
#include "tfg-invoke-private.h"
#include "tfg-lock-private.h"
#include "tfg-ndarray-private.h"

/**
 * SECTION:tfg-call
 * @title: TfgCall
 * @short_description: One forward or backward call of a custom operator
 *
 * A call gives a #TfgCustomOp its arrays. They are the caller's memory, but the engine orders their
 * uses afresh, so the function can compute with them and wait for them like any others. Inputs are
 * read-only. A new result that is never written holds zeros.
 *
 * The call ends when the function has returned, or if it was deferred when it has been completed,
 * and all that it pushed has ended. So the function need not wait for its own work. The call fails
 * with the first error of that work that the function has not been told of.
 *
 * An array that is kept past the call stays valid, and is then ordered with the caller's again. A
 * kept input stays read-only.
 */

G_DEFINE_ENUM_TYPE (TfgWriteRequest,
                    tfg_write_request,
                    G_DEFINE_ENUM_VALUE (TFG_WRITE_REQUEST_NULL, "null"),
                    G_DEFINE_ENUM_VALUE (TFG_WRITE_REQUEST_WRITE, "write"),
                    G_DEFINE_ENUM_VALUE (TFG_WRITE_REQUEST_IN_PLACE, "in-place"),
                    G_DEFINE_ENUM_VALUE (TFG_WRITE_REQUEST_ADD, "add"))

struct _TfgCall
{
  TfgCompletion parent_instance;
  TfgCallFacts facts;
};

G_DEFINE_FINAL_TYPE (TfgCall, tfg_call, TFG_TYPE_COMPLETION)

static void
tfg_call_class_init (TfgCallClass *klass)
{
}

static void
tfg_call_init (TfgCall *self)
{
}

TfgCompletion *
tfg_call_new (const TfgCallFacts *facts)
{
  TfgCall *self = (TfgCall *) g_object_new_with_properties (TFG_TYPE_CALL, 0, NULL, NULL);

  self->facts = *facts;
  return TFG_COMPLETION (self);
}

static gboolean
fail_as_ended (GError **error)
{
  return tfg_fail (error, TFG_ERROR_RELEASED, _ ("the call has ended"));
}

static gboolean
fail_as_absent (const TfgCall *self,
                const TfgSignature *signature,
                TfgRole role,
                guint index,
                GError **error)
{
  const char *name = tfg_signature_get_name (signature);

  if (!self->facts.backward && role >= TFG_ROLE_OUTPUT_GRAD)
    return tfg_fail (error, TFG_ERROR_NOT_FOUND, _ ("%s: a forward call has no gradients"), name);
  if (index >= self->facts.counts[role])
    return tfg_fail (error, TFG_ERROR_INDEX,
                     _ ("%s: there is no such array at index %u; their number is %u"), name, index,
                     self->facts.counts[role]);
  if (role != TFG_ROLE_OUTPUT_GRAD)
    return tfg_fail (
        error, TFG_ERROR_NOT_FOUND,
        _ ("%s: backward has no “%s”, because that is not among its backward-needs"), name,
        (role == TFG_ROLE_OUTPUT ? signature->output_names : signature->input_names)[index]);
  if (!signature->needs_output_grad)
    return tfg_fail (error, TFG_ERROR_NOT_FOUND,
                     _ ("%s: backward has no output gradients, because needs-output-grad is off"),
                     name);
  return tfg_fail (error, TFG_ERROR_NOT_FOUND,
                   _ ("%s: the output “%s” is not of floats, so it has no gradient"), name,
                   signature->output_names[index]);
}

static gboolean
acquire (TfgCall *self, TfgRole role, guint index, TfgRawArray *array, GError **error)
{
  gpointer application;

  array->storage = NULL;

  tfg_lock ();
  TfgRawTask *task = tfg_completion_get_task_locked (TFG_COMPLETION (self), &application);
  const TfgRawArray *found = task != NULL && index < self->facts.counts[role]
                                 ? tfg_call_data_get_array (task->user->data, role, index)
                                 : NULL;

  if (task == NULL)
    fail_as_ended (error);
  else if (found == NULL || found->storage == NULL)
    fail_as_absent (self, ((TfgApplication *) application)->signature, role, index, error);
  else
    tfg_raw_array_init_shared (array, found);
  tfg_unlock ();

  return array->storage != NULL;
}

static TfgNDArray *
get_array (TfgCall *self, TfgRole role, guint index, GError **error)
{
  g_return_val_if_fail (TFG_IS_CALL (self), NULL);

  TfgRawArray array;

  return acquire (self, role, index, &array, error) ? tfg_ndarray_wrap (&array, FALSE) : NULL;
}

static TfgApplication *
ref_application (TfgCall *self, GError **error)
{
  gpointer application;

  tfg_lock ();
  gboolean running = tfg_completion_get_task_locked (TFG_COMPLETION (self), &application) != NULL;
  if (running)
    tfg_shared_ref (application);
  tfg_unlock ();

  return running || fail_as_ended (error) ? application : NULL;
}

static TfgRole
result_role (const TfgCall *self)
{
  return self->facts.backward ? TFG_ROLE_INPUT_GRAD : TFG_ROLE_OUTPUT;
}

/**
 * tfg_call_is_training:
 * @self: a call
 *
 * Gets the training flag of the forward call's caller.
 *
 * Returns: the flag
 */
gboolean
tfg_call_is_training (TfgCall *self)
{
  g_return_val_if_fail (TFG_IS_CALL (self), FALSE);

  return self->facts.training;
}

/**
 * tfg_call_get_context:
 * @self: a call
 *
 * Gets the context of the call's arrays. It is the default while the function runs.
 *
 * Returns: (transfer none): the context
 */
TfgContext *
tfg_call_get_context (TfgCall *self)
{
  g_return_val_if_fail (TFG_IS_CALL (self), NULL);

  return tfg_context_or_default (self->facts.context);
}

/**
 * tfg_call_get_n_inputs:
 * @self: a call
 *
 * Counts the operator's arguments.
 *
 * Returns: the count
 */
guint
tfg_call_get_n_inputs (TfgCall *self)
{
  g_return_val_if_fail (TFG_IS_CALL (self), 0);

  return self->facts.counts[TFG_ROLE_ARGUMENT];
}

/**
 * tfg_call_get_n_outputs:
 * @self: a call
 *
 * Counts the operator's outputs.
 *
 * Returns: the count
 */
guint
tfg_call_get_n_outputs (TfgCall *self)
{
  g_return_val_if_fail (TFG_IS_CALL (self), 0);

  return self->facts.counts[TFG_ROLE_OUTPUT];
}

/**
 * tfg_call_get_n_auxiliary_states:
 * @self: a call
 *
 * Counts the operator's auxiliary states.
 *
 * Returns: the count
 */
guint
tfg_call_get_n_auxiliary_states (TfgCall *self)
{
  g_return_val_if_fail (TFG_IS_CALL (self), 0);

  return self->facts.counts[TFG_ROLE_AUXILIARY];
}

/**
 * tfg_call_get_input:
 * @self: a call
 * @index: which argument
 * @error: where to store an error
 *
 * Gets an argument, to read. In backward it has to be among #TfgCustomOp:backward-needs.
 *
 * Returns: (transfer full): the array
 */
TfgNDArray *
tfg_call_get_input (TfgCall *self, guint index, GError **error)
{
  return get_array (self, TFG_ROLE_ARGUMENT, index, error);
}

/**
 * tfg_call_get_output:
 * @self: a call
 * @index: which output
 * @error: where to store an error
 *
 * Gets an output: in forward to write, and in backward to read, if it is among
 * #TfgCustomOp:backward-needs.
 *
 * Returns: (transfer full): the array
 */
TfgNDArray *
tfg_call_get_output (TfgCall *self, guint index, GError **error)
{
  return get_array (self, TFG_ROLE_OUTPUT, index, error);
}

/**
 * tfg_call_get_auxiliary_state:
 * @self: a call
 * @index: which auxiliary state
 * @error: where to store an error
 *
 * Gets an auxiliary state, to read and write.
 *
 * Returns: (transfer full): the array
 */
TfgNDArray *
tfg_call_get_auxiliary_state (TfgCall *self, guint index, GError **error)
{
  return get_array (self, TFG_ROLE_AUXILIARY, index, error);
}

/**
 * tfg_call_get_output_grad:
 * @self: a backward call
 * @index: which output
 * @error: where to store an error
 *
 * Gets the gradient of an output, to read. See #TfgCustomOp:needs-output-grad.
 *
 * Returns: (transfer full): the array
 */
TfgNDArray *
tfg_call_get_output_grad (TfgCall *self, guint index, GError **error)
{
  return get_array (self, TFG_ROLE_OUTPUT_GRAD, index, error);
}

/**
 * tfg_call_get_input_grad:
 * @self: a backward call
 * @index: which argument
 * @error: where to store an error
 *
 * Gets the gradient of an argument, to write.
 *
 * Returns: (transfer full): the array
 */
TfgNDArray *
tfg_call_get_input_grad (TfgCall *self, guint index, GError **error)
{
  return get_array (self, TFG_ROLE_INPUT_GRAD, index, error);
}

/**
 * tfg_call_get_request:
 * @self: a call
 * @index: which output in forward, and which argument's gradient in backward
 *
 * Gets what has to be done with a result.
 *
 * Returns: the request; %TFG_WRITE_REQUEST_NULL if there is no such result
 */
TfgWriteRequest
tfg_call_get_request (TfgCall *self, guint index)
{
  g_return_val_if_fail (TFG_IS_CALL (self), TFG_WRITE_REQUEST_NULL);

  return index < self->facts.counts[result_role (self)] ? self->facts.requests[index]
                                                        : TFG_WRITE_REQUEST_NULL;
}

/* An assignment also takes values on another context, or with spare leading extents of 1. */
static TfgNDArray *
bring_beside (TfgNDArray *value, TfgNDArray *result, GError **error)
{
  gsize ndim;
  const gint64 *shape = tfg_ndarray_get_shape (result, &ndim);
  TfgContext *context = tfg_ndarray_get_context (result);

  if (tfg_ndarray_get_context (value) == context && tfg_ndarray_get_ndim (value) <= (int) ndim)
    return g_object_ref (value);

  g_autoptr (TfgNDArray) copy =
      tfg_ndarray_new (shape, ndim, tfg_ndarray_get_dtype (value), context, error);

  return copy != NULL && tfg_ndarray_assign (copy, "...", value, error) ? g_steal_pointer (&copy)
                                                                        : NULL;
}

static gboolean
add_to (TfgNDArray *result, TfgNDArray *value, double scalar, GError **error)
{
  g_autoptr (TfgNDArray) term = value != NULL ? bring_beside (value, result, error) : NULL;
  TfgBinaryParams params = { value != NULL ? TFG_SCALAR_NONE : tfg_scalar_from_number (scalar) };
  TfgInvocation add = { &tfg_op_add,           &params, (TfgNDArray *[]){ result, term },
                        value != NULL ? 2 : 1, &result, 1,
                        .any_cast = TRUE };

  return (value == NULL || term != NULL) && tfg_invocation_run (&add, error);
}

/* Assigns @value, or @scalar if that is NULL. */
static gboolean
assign (TfgCall *self, guint index, TfgNDArray *value, double scalar, GError **error)
{
  g_autoptr (TfgNDArray) result = get_array (self, result_role (self), index, error);
  TfgWriteRequest request = tfg_call_get_request (self, index);

  if (result == NULL || request == TFG_WRITE_REQUEST_NULL)
    return result != NULL;

  /* A deferred call goes on in whatever state its thread has by then. */
  gboolean recording = tfg_set_recording (FALSE);
  gboolean success;

  if (request == TFG_WRITE_REQUEST_ADD)
    success = add_to (result, value, scalar, error);
  else if (value != NULL)
    success = tfg_ndarray_assign (result, "...", value, error);
  else
    success = tfg_ndarray_assign_scalar (result, "...", scalar, error);

  tfg_set_recording (recording);
  return success;
}

/* The usual case, a plain copy, needs no object for the result. */
static gboolean
is_plain_copy (TfgCall *self, guint index, const TfgRawArray *source, const TfgRawArray *result)
{
  return tfg_call_get_request (self, index) == TFG_WRITE_REQUEST_WRITE &&
         tfg_shape_equal (&source->type.shape, &result->type.shape) &&
         !tfg_raw_arrays_overlap (source, result);
}

/**
 * tfg_call_assign:
 * @self: a call
 * @index: which output in forward, and which argument's gradient in backward
 * @value: the result; it is broadcast and cast as needed
 * @error: where to store an error
 *
 * Gives a result its value, in the way that tfg_call_get_request() asks for.
 *
 * Returns: whether the work was pushed
 */
gboolean
tfg_call_assign (TfgCall *self, guint index, TfgNDArray *value, GError **error)
{
  g_return_val_if_fail (TFG_IS_CALL (self), FALSE);

  g_auto (TfgRawArray) source = { 0 };
  g_auto (TfgRawArray) result = { 0 };

  if (!acquire (self, result_role (self), index, &result, error) ||
      !tfg_ndarray_acquire (value, &source, error))
    return FALSE;
  if (is_plain_copy (self, index, &source, &result))
    return tfg_raw_array_copy (&source, &result, 0, error);
  return assign (self, index, value, 0, error);
}

/**
 * tfg_call_assign_scalar:
 * @self: a call
 * @index: which output in forward, and which argument's gradient in backward
 * @value: the value of every element
 * @error: where to store an error
 *
 * Like tfg_call_assign(), with a number.
 *
 * Returns: whether the work was pushed
 */
gboolean
tfg_call_assign_scalar (TfgCall *self, guint index, double value, GError **error)
{
  g_return_val_if_fail (TFG_IS_CALL (self), FALSE);

  return assign (self, index, NULL, value, error);
}

/* The call and its user have an array each, so that either may release its own. */
static GObject *
share (GObject *value, GError **error)
{
  return TFG_IS_NDARRAY (value) ? (GObject *) tfg_ndarray_detach (TFG_NDARRAY (value), error)
                                : g_object_ref (value);
}

/**
 * tfg_call_save:
 * @self: a call
 * @key: what to call the value
 * @value: an array, or any other object
 * @error: where to store an error
 *
 * Keeps something from a forward call for its own backward calls. It is dropped when no backward
 * call can follow. State that is kept here, and not in the operator, lets one operator serve many
 * calls at once.
 *
 * An array is kept as a view of its memory, so @value itself may be released.
 *
 * Returns: %FALSE if the call has ended, or the array has been released
 */
gboolean
tfg_call_save (TfgCall *self, const char *key, GObject *value, GError **error)
{
  g_return_val_if_fail (TFG_IS_CALL (self) && key != NULL && G_IS_OBJECT (value), FALSE);

  g_autoptr (TfgApplication) application = ref_application (self, error);
  g_autoptr (GObject) shared = application != NULL ? share (value, error) : NULL;

  if (shared != NULL)
    tfg_application_save (application, key, shared);
  return shared != NULL;
}

/**
 * tfg_call_get_saved:
 * @self: a call
 * @key: what tfg_call_save() was given
 * @error: where to store an error
 *
 * Gets what the forward call saved, or fails with %TFG_ERROR_NOT_FOUND. An array comes as a new
 * view.
 *
 * Returns: (transfer full): the value
 */
GObject *
tfg_call_get_saved (TfgCall *self, const char *key, GError **error)
{
  g_return_val_if_fail (TFG_IS_CALL (self) && key != NULL, NULL);

  g_autoptr (TfgApplication) application = ref_application (self, error);
  g_autoptr (GObject) value =
      application != NULL ? tfg_application_get_saved (application, key) : NULL;

  if (application != NULL && value == NULL)
    tfg_set_error (error, TFG_ERROR_NOT_FOUND, _ ("%s: nothing was saved as “%s”"),
                   tfg_signature_get_name (application->signature), key);
  return value != NULL ? share (value, error) : NULL;
}
