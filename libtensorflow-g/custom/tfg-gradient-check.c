#include "config.h"

#include <math.h>

#include "tfg-async-result-private.h"
#include "tfg-autograd.h"
#include "tfg-context-private.h"
#include "tfg-lock-private.h"
#include "tfg-sample-inputs-private.h"
#include "tfg-seed-private.h"
#include "tfg-user-task-private.h"

/* The function that is differentiated is the sum of all the outputs' elements, each with a random
 * weight. Backward gets those weights as the gradients of the outputs. */

#define MAX_CHECKED_ELEMENTS 64

/* A derivative may be off by a share of itself, and by a share of its array's largest. */
#define OWN_TOLERANCE 1e-3
#define ARRAY_TOLERANCE 1e-4

/* It is enough that one step agrees. The first is for float64 alone; the long ones are for an
 * operator that rounds to float32, be it only inside. */
static const double steps[] = { 1e-5, 1e-2, 3e-3, 1e-3, 1e-1 };

typedef struct
{
  TfgCustomOp *op;
  TfgSignature *signature;
  GCancellable *cancellable;
  GRand *random;
  TfgRandomStream stream;

  GPtrArray *inputs;
  /* For each input, output and argument, an array of doubles; NULL where there is no gradient. */
  double *values[TFG_MAX_CUSTOM_ARRAYS];
  double *weights[TFG_MAX_CUSTOM_ARRAYS];
  double *gradients[TFG_MAX_CUSTOM_ARRAYS];
  gint64 output_sizes[TFG_MAX_CUSTOM_ARRAYS];
  /* The weighted sum at the inputs as they are. */
  double sum;
  gboolean is_single;
} Check;

static void
check_clear (Check *self)
{
  for (guint i = 0; i < TFG_MAX_CUSTOM_ARRAYS; i++)
    {
      g_free (self->values[i]);
      g_free (self->weights[i]);
      g_free (self->gradients[i]);
    }
  g_clear_pointer (&self->random, g_rand_free);
  g_clear_pointer (&self->inputs, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Check, check_clear)

static gboolean
is_differentiable (TfgNDArray *array)
{
  return tfg_dtype_is_float (tfg_ndarray_get_dtype (array)) && tfg_ndarray_get_size (array) > 0;
}

static TfgNDArray *
new_like (TfgNDArray *model, const double *values, GError **error)
{
  gsize ndim;
  const gint64 *shape = tfg_ndarray_get_shape (model, &ndim);

  return tfg_ndarray_new_from_values (values, tfg_ndarray_get_size (model), shape, ndim,
                                      tfg_ndarray_get_dtype (model),
                                      tfg_ndarray_get_context (model), error);
}

static double *
read_values (TfgNDArray *array, GError **error)
{
  gsize size;

  return tfg_ndarray_to_values (array, &size, error);
}

/* Has every forward call draw the random numbers that the first one drew. */
static void
repeat_random_numbers (Check *self, gboolean is_first)
{
  TfgContext *context = tfg_ndarray_get_context (self->inputs->pdata[0]);

  if (is_first)
    self->stream = tfg_context_take_stream (context);
  tfg_context_set_next_stream (context, self->stream);
}

/* Applies the operator to new arrays, so that each call finds the auxiliary states as they were.
 * The first call is recorded, and its inputs are added to @recorded. */
static GPtrArray *
apply (Check *self, GPtrArray *recorded, GError **error)
{
  g_autoptr (GPtrArray) inputs = recorded != NULL ? g_ptr_array_ref (recorded)
                                                  : g_ptr_array_new_with_free_func (g_object_unref);

  if (g_cancellable_set_error_if_cancelled (self->cancellable, error))
    return NULL;
  for (guint i = 0; i < self->inputs->len; i++)
    {
      TfgNDArray *model = self->inputs->pdata[i];
      gboolean is_argument = i < self->signature->n_arguments;
      /* A double cannot hold every integer. */
      TfgNDArray *input = is_argument && !is_differentiable (model)
                              ? g_object_ref (model)
                              : new_like (model, self->values[i], error);

      if (input == NULL)
        return NULL;
      g_ptr_array_add (inputs, input);
      if (recorded != NULL && is_argument && is_differentiable (input) &&
          !tfg_ndarray_attach_grad (input, TFG_GRAD_REQUEST_WRITE, error))
        return NULL;
    }

  gboolean was_training = tfg_set_training (TRUE);
  gboolean was_recording = tfg_set_recording (recorded != NULL);

  repeat_random_numbers (self, recorded != NULL);
  GPtrArray *outputs =
      tfg_custom_op_apply_all (self->op, (TfgNDArray **) inputs->pdata, inputs->len, error);
  tfg_set_recording (was_recording);
  tfg_set_training (was_training);
  return outputs;
}

static gboolean
weigh (Check *self, GPtrArray *outputs, double *sum, GError **error)
{
  *sum = 0;
  for (guint i = 0; i < outputs->len; i++)
    {
      g_autofree double *values = read_values (outputs->pdata[i], error);

      if (values == NULL)
        return FALSE;
      if (tfg_ndarray_get_size (outputs->pdata[i]) != self->output_sizes[i])
        return tfg_fail (error, TFG_ERROR_SHAPE, _ ("the shape of “%s” changes between calls"),
                         self->signature->output_names[i]);
      for (gint64 j = 0; self->weights[i] != NULL && j < self->output_sizes[i]; j++)
        *sum += self->weights[i][j] * values[j];
    }
  return TRUE;
}

static gboolean
evaluate (Check *self, double *sum, GError **error)
{
  g_autoptr (GPtrArray) outputs = apply (self, NULL, error);

  return outputs != NULL && weigh (self, outputs, sum, error);
}

static void
draw_weights (Check *self, GPtrArray *outputs)
{
  for (guint i = 0; i < outputs->len; i++)
    {
      self->output_sizes[i] = tfg_ndarray_get_size (outputs->pdata[i]);
      if (!is_differentiable (outputs->pdata[i]))
        continue;

      /* Every dtype holds these exactly, and none is 0 or 1, which would hide a mistake. */
      self->weights[i] = g_new (double, self->output_sizes[i]);
      for (gint64 j = 0; j < self->output_sizes[i]; j++)
        self->weights[i][j] = g_rand_int_range (self->random, 32, 120) /
                              (g_rand_boolean (self->random) ? 128.0 : -128.0);
    }
}

/* Tells whether there is something to differentiate among the first @count arrays. */
static gboolean
check_dtypes (Check *self, GPtrArray *arrays, guint count, GError **error)
{
  gboolean has_floats = FALSE;

  for (guint i = 0; i < count; i++)
    {
      TfgDType dtype = tfg_ndarray_get_dtype (arrays->pdata[i]);

      if (tfg_dtype_is_half (dtype))
        return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                         _ ("%s is too coarse for finite differences"), tfg_dtype_get_name (dtype));
      self->is_single |= dtype == TFG_DTYPE_FLOAT32;
      has_floats |= is_differentiable (arrays->pdata[i]);
    }
  return has_floats || tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                                 _ ("a gradient needs floats among the arguments and the outputs"));
}

/* Keeps an operator's own error from being taken for a verdict. Is FALSE. */
static gboolean
blame_operator (GError **error)
{
  if (g_error_matches (*error, TFG_ERROR, TFG_ERROR_GRADIENT) ||
      g_error_matches (*error, TFG_ERROR, TFG_ERROR_NOT_SUPPORTED))
    (*error)->code = TFG_ERROR_FAILED;
  return FALSE;
}

/* The recorded call. It fails for inputs that the operator does not take. */
static GPtrArray *
run_forward (Check *self, GPtrArray *recorded, GError **error)
{
  for (guint i = 0; i < self->inputs->len; i++)
    if ((self->values[i] = read_values (self->inputs->pdata[i], error)) == NULL)
      return NULL;

  g_autoptr (GPtrArray) outputs = apply (self, recorded, error);
  if (outputs == NULL)
    return NULL;

  draw_weights (self, outputs);
  if (!weigh (self, outputs, &self->sum, error))
    return NULL;
  if (isfinite (self->sum))
    return g_steal_pointer (&outputs);

  tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT, _ ("forward gives an infinity or a NaN"));
  return NULL;
}

static gboolean
run_backward (Check *self, GPtrArray *recorded, GPtrArray *outputs, GError **error)
{
  g_autoptr (GPtrArray) heads = g_ptr_array_new ();
  g_autoptr (GPtrArray) head_grads = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; i < outputs->len; i++)
    if (self->weights[i] != NULL)
      {
        TfgNDArray *weights = new_like (outputs->pdata[i], self->weights[i], error);

        if (weights == NULL)
          return FALSE;
        g_ptr_array_add (heads, outputs->pdata[i]);
        g_ptr_array_add (head_grads, weights);
      }
  if (!tfg_backward ((TfgNDArray **) heads->pdata, heads->len, (TfgNDArray **) head_grads->pdata,
                     heads->len, FALSE, error))
    return FALSE;

  for (guint i = 0; i < self->signature->n_arguments; i++)
    if (is_differentiable (recorded->pdata[i]))
      {
        g_autoptr (TfgNDArray) gradient = tfg_ndarray_get_grad (recorded->pdata[i]);

        if ((self->gradients[i] = read_values (gradient, error)) == NULL)
          return FALSE;
      }
  return TRUE;
}

static gboolean
take_difference (Check *self, guint input, gint64 index, double step, double *slope, GError **error)
{
  gboolean rounds = tfg_ndarray_get_dtype (self->inputs->pdata[input]) == TFG_DTYPE_FLOAT32;
  double *value = &self->values[input][index];
  double middle = *value, ends[2], sums[2] = { 0 };
  gboolean success = TRUE;

  for (int side = 0; side < 2 && success; side++)
    {
      double end = middle + (side == 0 ? -step : step) * fmax (1, fabs (middle));

      *value = ends[side] = rounds ? (float) end : end;
      success = evaluate (self, &sums[side], error);
    }
  *value = middle;
  *slope = success ? (sums[1] - sums[0]) / (ends[1] - ends[0]) : NAN;
  return success;
}

static gboolean
report_difference (Check *self, guint input, gint64 index, double slope, GError **error)
{
  g_autoptr (GString) element = g_string_new (NULL);
  gsize ndim;
  const gint64 *shape = tfg_ndarray_get_shape (self->inputs->pdata[input], &ndim);

  for (gint64 axis = (gint64) ndim - 1, rest = index; axis >= 0; rest /= shape[axis--])
    {
      g_autofree char *part =
          g_strdup_printf ("%s%lld%s", axis == 0 ? "[" : ", ", (long long) (rest % shape[axis]),
                           element->len == 0 ? "]" : "");

      g_string_prepend (element, part);
    }
  g_string_prepend (element, self->signature->input_names[input]);

  return tfg_fail (error, TFG_ERROR_GRADIENT,
                   _ ("for %s = %.4g and random gradients of the outputs, backward gives %.4g, "
                      "but finite differences give %.4g"),
                   element->str, self->values[input][index], self->gradients[input][index], slope);
}

static gboolean
check_element (Check *self, guint input, gint64 index, double allowance, GError **error)
{
  double claimed = self->gradients[input][index];
  double first_slope = NAN;

  for (gsize i = self->is_single ? 1 : 0; i < G_N_ELEMENTS (steps); i++)
    {
      g_autoptr (GError) cause = NULL;
      double slope;

      /* A later step may be so long that it leaves the operator's domain. */
      if (!take_difference (self, input, index, steps[i], &slope, &cause) &&
          (isnan (first_slope) || g_cancellable_is_cancelled (self->cancellable)))
        {
          g_propagate_error (error, g_steal_pointer (&cause));
          return blame_operator (error);
        }
      if (isfinite (slope) && fabs (claimed - slope) <= OWN_TOLERANCE * fabs (slope) + allowance)
        return TRUE;
      first_slope = isfinite (first_slope) ? first_slope : slope;
    }
  return report_difference (self, input, index, first_slope, error);
}

static gboolean
check_argument (Check *self, guint input, GError **error)
{
  gint64 size = tfg_ndarray_get_size (self->inputs->pdata[input]);
  gint64 count = MIN (size, MAX_CHECKED_ELEMENTS);
  gint64 peak = 0;
  const double *gradient = self->gradients[input];

  for (gint64 i = 1; i < size && isfinite (gradient[peak]); i++)
    peak = fabs (gradient[i]) <= fabs (gradient[peak]) ? peak : i;

  /* The largest goes first, since the others are measured against it. */
  double noise = self->is_single ? 2e-5 : 1e-8;
  if (!check_element (self, input, peak, noise, error))
    return FALSE;

  /* One element from each of @count stretches. */
  for (gint64 i = 0; i < count; i++)
    {
      gint64 begin = size * i / count, length = size * (i + 1) / count - begin;

      if (!check_element (self, input, begin + g_rand_int (self->random) % length,
                          noise + ARRAY_TOLERANCE * fabs (gradient[peak]), error))
        return FALSE;
    }
  return TRUE;
}

/* Takes @inputs, and sets @was_taken if forward works on them. */
static gboolean
check_with (const Check *model, GPtrArray *inputs, gboolean *was_taken, GError **error)
{
  g_auto (Check) check = *model;
  g_autoptr (GPtrArray) recorded = g_ptr_array_new_with_free_func (g_object_unref);
  Check *self = &check;
  double sum_again;

  self->inputs = inputs;
  self->random = g_rand_new_with_seed (1);

  g_autoptr (GPtrArray) outputs = run_forward (self, recorded, error);
  *was_taken = outputs != NULL;
  if (outputs == NULL)
    return blame_operator (error);
  if (!check_dtypes (self, inputs, self->signature->n_arguments, error) ||
      !check_dtypes (self, outputs, outputs->len, error))
    return FALSE;
  if (!run_backward (self, recorded, outputs, error) || !evaluate (self, &sum_again, error))
    return blame_operator (error);
  if (fabs (sum_again - self->sum) > (self->is_single ? 1e-6 : 1e-10) * fmax (1, fabs (self->sum)))
    return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                     _ ("forward gives different outputs for the same inputs"));

  for (guint i = 0; i < self->signature->n_arguments; i++)
    if (self->gradients[i] != NULL && !check_argument (self, i, error))
      return FALSE;
  return TRUE;
}

static gboolean
check_with_samples (const Check *model, GError **error)
{
  g_autoptr (GError) refusal = NULL;
  g_autoptr (GError) failure = NULL;

  for (guint attempt = 0; attempt < TFG_N_SAMPLE_ATTEMPTS; attempt++)
    {
      g_autoptr (GError) cause = NULL;
      GPtrArray *inputs = tfg_custom_op_make_sample_inputs (model->op, attempt, &cause);
      GError **first = inputs == NULL ? &refusal : &failure;
      gboolean was_taken = FALSE;

      if (inputs != NULL && check_with (model, inputs, &was_taken, &cause))
        return TRUE;
      if (was_taken || g_cancellable_is_cancelled (model->cancellable))
        {
          g_propagate_error (error, g_steal_pointer (&cause));
          return FALSE;
        }
      if (*first == NULL)
        *first = g_steal_pointer (&cause);
    }
  return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("it takes none of the made-up inputs: %s"),
                   (failure != NULL ? failure : refusal)->message);
}

static gboolean
check_operator (TfgCustomOp *op, GPtrArray *inputs, GCancellable *cancellable, GError **error)
{
  g_autoptr (TfgSignature) signature = tfg_custom_op_get_signature (op, error);
  Check model = { op, signature, cancellable };
  gboolean was_taken;

  if (signature == NULL)
    return blame_operator (error);
  if (signature->rules->forward.gradient == NULL)
    return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED, _ ("it has no backward function"));
  if (signature->n_arguments == 0)
    return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED, _ ("it has no arguments"));
  if (!signature->needs_output_grad)
    return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                     _ ("it is a loss, whose gradient need not be that of its outputs"));
  if (inputs->len == 0)
    return check_with_samples (&model, error);
  if (inputs->len != signature->n_inputs)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("the number of inputs is %u, not %u"),
                     signature->n_inputs, inputs->len);
  return check_with (&model, g_ptr_array_ref (inputs), &was_taken, error);
}

static GPtrArray *
keep_inputs (TfgNDArray **inputs, gsize n_inputs)
{
  GPtrArray *kept = g_ptr_array_new_with_free_func (g_object_unref);

  for (gsize i = 0; i < n_inputs; i++)
    if (inputs[i] != NULL)
      g_ptr_array_add (kept, g_object_ref (inputs[i]));
  return kept;
}

/**
 * tfg_custom_op_check_gradients:
 * @self: an operator
 * @inputs: (array length=n_inputs) (nullable): the arguments, and then the auxiliary states
 * @n_inputs: the length of @inputs; with 0, small random ones are made up
 * @error: where to store an error
 *
 * Compares what backward gives with finite differences of forward, in training mode. It checks up
 * to 64 elements of each argument, to about one part in a thousand. Inputs of float64 give the
 * surest answer; they must not lie on a kink of the function. They are not changed.
 *
 * The context's random stream is wound back before each forward call, so that a random operator
 * draws the same numbers. No other thread should draw from it meanwhile.
 *
 * The error is %TFG_ERROR_GRADIENT if a gradient is wrong, and %TFG_ERROR_NOT_SUPPORTED if the
 * operator cannot be checked: it has no backward, or it is a loss, or its outputs vary by
 * themselves. Any other means that it failed to run.
 *
 * Returns: whether the gradients are right
 */
gboolean
tfg_custom_op_check_gradients (TfgCustomOp *self,
                               TfgNDArray **inputs,
                               gsize n_inputs,
                               GError **error)
{
  g_return_val_if_fail (TFG_IS_CUSTOM_OP (self) && (inputs != NULL || n_inputs == 0), FALSE);

  g_autoptr (GPtrArray) kept = keep_inputs (inputs, n_inputs);
  GError *cause = NULL;

  if (check_operator (self, kept, NULL, &cause))
    return TRUE;
  g_propagate_error (error, cause);
  return FALSE;
}

static void
check_in_thread (GTask *task, gpointer op, gpointer inputs, GCancellable *cancellable)
{
  GError *error = NULL;

  if (check_operator (op, inputs, cancellable, &error))
    g_task_return_boolean (task, TRUE);
  else
    g_task_return_error (task, error);
}

/**
 * tfg_custom_op_check_gradients_async:
 * @self: an operator
 * @inputs: (array length=n_inputs) (nullable): the arguments, and then the auxiliary states
 * @n_inputs: the length of @inputs; with 0, small random ones are made up
 * @cancellable: (nullable): stops the check between two calls of the operator
 * @callback: (scope async) (closure user_data): called when the check has ended
 * @user_data: data for @callback
 *
 * Like tfg_custom_op_check_gradients(), on another thread. An operator that defers its calls to a
 * main loop needs this form.
 */
void
tfg_custom_op_check_gradients_async (TfgCustomOp *self,
                                     TfgNDArray **inputs,
                                     gsize n_inputs,
                                     GCancellable *cancellable,
                                     GAsyncReadyCallback callback,
                                     gpointer user_data)
{
  g_return_if_fail (TFG_IS_CUSTOM_OP (self) && (inputs != NULL || n_inputs == 0));

  g_autoptr (GTask) task = g_task_new (self, cancellable, callback, user_data);

  g_task_set_source_tag (task, tfg_custom_op_check_gradients_async);
  g_task_set_task_data (task, keep_inputs (inputs, n_inputs), (GDestroyNotify) g_ptr_array_unref);
  g_task_run_in_thread (task, check_in_thread);
}

/**
 * tfg_custom_op_check_gradients_finish:
 * @self: an operator
 * @result: what the callback got
 * @error: where to store an error
 *
 * Ends tfg_custom_op_check_gradients_async().
 *
 * Returns: whether the gradients are right
 */
gboolean
tfg_custom_op_check_gradients_finish (TfgCustomOp *self, GAsyncResult *result, GError **error)
{
  if (!tfg_async_result_claim (result, self, tfg_custom_op_check_gradients_async, error))
    return FALSE;

  return g_task_propagate_boolean (G_TASK (result), error);
}
