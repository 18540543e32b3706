#include "function-op.h"

static void
assert_refused (gconstpointer result, GError **error, const char *message)
{
  g_assert_null (result);
  g_assert_cmpstr ((*error)->message, ==, message);
  g_clear_error (error);
}

static gboolean
infer_weight (TfgInferCall *call, GError **error)
{
  gsize ndim;
  g_autofree gint64 *shape = tfg_infer_call_get_input_shape (call, 0, &ndim, error);

  return shape != NULL &&
         tfg_infer_call_set_input_shape (call, 1, (gint64[]){ 2 * shape[0] }, 1, error) &&
         tfg_infer_call_set_output_shape (call, 0, NULL, 0, error) &&
         tfg_infer_call_set_output_dtype (call, 0, TFG_DTYPE_INT32, error);
}

static gboolean
assign_seven (TfgCall *call, gpointer data, GError **error)
{
  return tfg_call_assign_scalar (call, 0, 7, error);
}

static void
test_inference_sets_checks_and_fills_in (void)
{
  g_autoptr (TfgCustomOp) op = function_op_new (assign_seven, NULL, infer_weight, NULL);
  g_autoptr (TfgNDArray) three = filled (3, 1);
  g_autoptr (TfgNDArray) six = filled (6, 1);
  GError *error = NULL;
  gsize ndim;

  g_object_set (op, "name", "scorer", "argument-names", NAMES ("data", "weight"), "output-names",
                NAMES ("score", "spare"), NULL);

  g_autoptr (GPtrArray) outputs =
      tfg_custom_op_apply_all (op, (TfgNDArray *[]){ three, six }, 2, NULL);
  g_assert_cmpint (tfg_ndarray_get_ndim (outputs->pdata[0]), ==, 0);
  g_assert_cmpint (tfg_ndarray_get_dtype (outputs->pdata[0]), ==, TFG_DTYPE_INT32);
  assert_all (outputs->pdata[0], 7);
  g_assert_cmpint (tfg_ndarray_get_size (outputs->pdata[1]), ==, 3);
  assert_all (outputs->pdata[1], 0);

  assert_refused (tfg_custom_op_apply_all (op, (TfgNDArray *[]){ three, three }, 2, &error), &error,
                  "scorer: “weight” must have shape (6,), but has shape (3,)");
  assert_refused (tfg_custom_op_apply_all (op, &three, 1, &error), &error,
                  "scorer: the number of inputs is 2 (data, weight), not 1");

  g_autoptr (TfgInferCall) inference = tfg_custom_op_new_infer_call (op, NULL);
  g_assert_false (tfg_custom_op_complete_types (op, inference, NULL));
  g_assert_true (tfg_infer_call_set_input_shape (inference, 0, (gint64[]){ 5 }, 1, NULL));
  g_assert_true (tfg_custom_op_complete_types (op, inference, NULL));
  g_autofree gint64 *weight = tfg_infer_call_get_input_shape (inference, 1, &ndim, NULL);
  g_assert_cmpint (weight[0], ==, 10);
}

static void
test_bad_declarations_are_refused (void)
{
  g_autoptr (TfgCustomOp) bare = g_object_new (TFG_TYPE_CUSTOM_OP, NULL);
  g_autoptr (TfgCustomOp) op = function_op_new (copy_forward, NULL, NULL, NULL);
  g_autoptr (TfgNDArray) x = filled (3, 1);
  GError *error = NULL;

  assert_refused (tfg_custom_op_apply (bare, &x, 1, &error), &error,
                  "TfgCustomOp: the class TfgCustomOp has no forward function");
  tfg_custom_op_set_backward_needs (op, NAMES ("dta"));
  assert_refused (tfg_custom_op_apply (op, &x, 1, &error), &error,
                  "ForwardOp: backward needs “dta”, which is no argument and no output");
  tfg_custom_op_set_auxiliary_names (op, NAMES ("data"));
  assert_refused (tfg_custom_op_apply (op, &x, 1, &error), &error,
                  "ForwardOp: the name “data” is used twice");
  g_object_set (op, "argument-names", NULL, "auxiliary-names", NULL, "backward-needs", NULL, NULL);
  assert_refused (tfg_custom_op_apply (op, NULL, 0, &error), &error,
                  "ForwardOp: the shape of “output” is not known, and infer did not set it");
}

static gboolean
note_request_and_copy (TfgCall *call, gpointer data, GError **error)
{
  g_autoptr (TfgNDArray) input = tfg_call_get_input (call, 0, NULL);
  g_autoptr (TfgNDArray) output = tfg_call_get_output (call, 0, NULL);
  g_autoptr (TfgMapping) from = tfg_ndarray_map (input, TFG_ACCESS_READ, NULL);
  g_autoptr (TfgMapping) to = tfg_ndarray_map (output, TFG_ACCESS_READ, NULL);
  g_autoptr (TfgNDArray) doubled = tfg_ndarray_add (input, input, NULL);

  *(gboolean *) data = tfg_mapping_get_memory (from) == tfg_mapping_get_memory (to);
  return tfg_call_assign (call, 0, doubled, error);
}

static void
test_write_requests (void)
{
  static const struct
  {
    TfgWriteRequest request;
    gboolean into_input;
    double expected;
  } cases[] = {
    { TFG_WRITE_REQUEST_NULL, FALSE, 10 },   { TFG_WRITE_REQUEST_WRITE, FALSE, 6 },
    { TFG_WRITE_REQUEST_ADD, FALSE, 16 },    { TFG_WRITE_REQUEST_WRITE, TRUE, 6 },
    { TFG_WRITE_REQUEST_IN_PLACE, TRUE, 6 },
  };
  gboolean aliased;
  g_autoptr (TfgCustomOp) op = function_op_new (note_request_and_copy, NULL, NULL, &aliased);

  for (guint i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (TfgNDArray) input = filled (100, 3);
      g_autoptr (TfgNDArray) output = cases[i].into_input ? g_object_ref (input) : filled (100, 10);

      g_assert_true (
          tfg_custom_op_apply_into (op, &input, 1, &output, 1, &cases[i].request, 1, NULL));
      wait_all ();
      assert_all (output, cases[i].expected);
      g_assert_cmpint (aliased, ==, cases[i].request == TFG_WRITE_REQUEST_IN_PLACE);
    }

  g_autoptr (TfgNDArray) x = filled (100, 3);
  g_assert_false (tfg_custom_op_apply_into (op, &x, 1, &x, 1, &cases[2].request, 1, NULL));
}

static gboolean
write_input (TfgCall *call, gpointer data, GError **error)
{
  g_autoptr (TfgNDArray) input = tfg_call_get_input (call, 0, NULL);
  g_autoptr (TfgNDArray) view = tfg_ndarray_slice (input, 0, 1, NULL);

  g_assert_null (tfg_ndarray_map (input, TFG_ACCESS_UPDATE, NULL));
  return tfg_ndarray_fill (view, 9, error);
}

static void
test_inputs_are_read_only (void)
{
  g_autoptr (TfgCustomOp) op = function_op_new (write_input, NULL, NULL, NULL);
  g_autoptr (TfgNDArray) input = filled (100, 1);
  g_autoptr (TfgNDArray) output = apply (op, input);

  assert_fails (output, "cannot be written");
  assert_all (input, 1);
}

static gboolean
fail_in_some_way (TfgCall *call, gpointer way, GError **error)
{
  g_autoptr (TfgNDArray) bad = GPOINTER_TO_INT (way) > 0 ? doomed (100000) : NULL;

  switch (GPOINTER_TO_INT (way))
    {
    case 0:
      return fail_task (NULL, "index 7, directly", error);
    case 1:
      return tfg_ndarray_wait (bad, error);
    case 2:
      return TRUE;
    default:
      /* Told of it, the function passes the failed array on all the same. */
      g_assert_false (tfg_ndarray_wait (bad, NULL));
      return tfg_call_assign (call, 0, bad, error);
    }
}

static void
count_failure (Counter *counter, const GError *error)
{
  g_assert_nonnull (strstr (error->message, "index 7"));
  counter_add (counter);
}

static void
test_an_error_reaches_its_own_call_only (gconstpointer way)
{
  g_autoptr (TfgCustomOp) failing = function_op_new (fail_in_some_way, NULL, NULL, (gpointer) way);
  g_autoptr (TfgCustomOp) sound = function_op_new (copy_forward, NULL, NULL, NULL);
  g_autoptr (TfgNDArray) input = filled (100000, 1);
  g_autoptr (TfgNDArray) bad = apply (failing, input);
  g_autoptr (TfgNDArray) good = apply (sound, input);
  g_autoptr (TfgNDArray) skipped = apply (sound, bad);
  Counter failures = { 0 };
  Counter completions = { 0 };

  g_signal_connect_swapped (failing, "failed", G_CALLBACK (count_failure), &failures);
  g_signal_connect_swapped (sound, "failed", G_CALLBACK (count_failure), &failures);
  g_signal_connect_swapped (sound, "completed", G_CALLBACK (count_signal), &completions);
  assert_fails (bad, "index 7");
  assert_fails (skipped, "index 7");
  assert_all (good, 1);
  wait_all ();

  iterate_while_due ();
  g_assert_cmpuint (counter_get (&failures), ==, 2);
  g_assert_cmpuint (counter_get (&completions), ==, 1);
}

static gboolean
recover (TfgCall *call, gpointer data, GError **error)
{
  g_autoptr (TfgNDArray) bad = doomed (4);

  return !tfg_ndarray_wait (bad, NULL) && copy_forward (call, data, error);
}

static void
test_a_handled_error_is_not_inherited (void)
{
  g_autoptr (TfgCustomOp) op = function_op_new (recover, NULL, NULL, NULL);
  g_autoptr (TfgNDArray) input = filled (4, 2);
  g_autoptr (TfgNDArray) output = apply (op, input);

  assert_all (output, 2);
  wait_all ();
}

typedef struct
{
  Counter entered;
  TfgNDArray *outside;
  TfgNDArray *kept;
  TfgCall *call;
} Scene;

static gboolean
copy_from_outside (TfgCall *call, gpointer data, GError **error)
{
  Scene *scene = data;
  g_autoptr (TfgNDArray) unused = tfg_ndarray_exp (scene->outside, error);

  counter_add (&scene->entered);
  return unused != NULL && copy_forward (call, NULL, error);
}

static void
test_a_call_ends_after_all_that_it_pushed (void)
{
  g_autoptr (TfgNDArray) outside = filled (4, 1);
  g_autoptr (TfgNDArray) input = filled (4, 2);
  Scene scene = { .outside = outside };
  g_autoptr (TfgCustomOp) op = function_op_new (copy_from_outside, NULL, NULL, &scene);
  TfgCompletion *holder = hold_array (outside);
  g_autoptr (TfgNDArray) output = apply (op, input);
  g_autoptr (GError) error = NULL;

  counter_wait (&scene.entered, 1);
  /* This returns when nothing but the held work is left. */
  tfg_prepare_fork ();
  tfg_ndarray_wait_timed (output, TFG_ACCESS_READ, 0, &error);
  g_assert_error (error, TFG_ERROR, TFG_ERROR_TIMED_OUT);

  let_go (holder);
  assert_all (output, 2);
}

static void
test_using_the_calls_own_result_is_an_error (void)
{
  g_autoptr (TfgNDArray) input = filled (4, 2);
  Scene scene = { 0 };
  g_autoptr (TfgCustomOp) op = function_op_new (copy_from_outside, NULL, NULL, &scene);
  TfgCompletion *holder = hold_array (input);
  g_autoptr (TfgNDArray) output = apply (op, input);
  g_autoptr (TfgNDArray) derived = tfg_ndarray_exp (output, NULL);

  scene.outside = derived;
  let_go (holder);
  assert_fails (output, "exp: this could never run");
  wait_all ();
}

static gboolean
defer (TfgCall *call, gpointer data, GError **error)
{
  Scene *scene = data;

  scene->call = g_object_ref (call);
  scene->kept = tfg_call_get_output (call, 0, NULL);
  g_assert_true (tfg_completion_defer (TFG_COMPLETION (call), NULL));
  counter_add (&scene->entered);
  return TRUE;
}

static void
test_a_deferred_call_and_what_outlives_it (void)
{
  g_autoptr (TfgNDArray) input = filled (100, 2);
  g_autoptr (TfgNDArray) slow = filled (100, 5);
  Scene scene = { 0 };
  g_autoptr (TfgCustomOp) op = function_op_new (defer, NULL, NULL, &scene);
  g_autoptr (TfgNDArray) output = apply (op, input);
  g_autoptr (GError) error = NULL;
  Counter ready = { 0 };

  counter_wait (&scene.entered, 1);
  g_autoptr (TfgCall) call = scene.call;
  g_autoptr (TfgNDArray) kept = scene.kept;

  /* Work from another thread counts too, if it uses the call's arrays. */
  TfgCompletion *holder = hold_array (slow);
  g_assert_false (tfg_call_assign (call, 0, output, NULL));
  g_assert_true (tfg_call_assign (call, 0, slow, NULL));
  g_assert_true (tfg_completion_done (TFG_COMPLETION (call), NULL));
  g_assert_false (tfg_completion_done (TFG_COMPLETION (call), NULL));
  g_assert_null (tfg_call_get_input (call, 0, &error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_RELEASED);
  g_assert_false (tfg_ndarray_wait_timed (output, TFG_ACCESS_READ, 0, NULL));
  let_go (holder);
  assert_all (output, 5);
  iterate_while_due ();

  /* The kept array is now ordered with the real one. */
  g_signal_connect_swapped (kept, "ready", G_CALLBACK (count_signal), &ready);
  holder = hold_array (output);
  add_in_place (kept, input);
  g_assert_false (tfg_ndarray_wait_timed (kept, TFG_ACCESS_READ, 0, NULL));
  let_go (holder);
  assert_all (output, 7);
  iterate_until (&ready, 1);
}

static gpointer
complete_and_read (gpointer data)
{
  Scene *scene = data;

  g_assert_true (tfg_completion_done (TFG_COMPLETION (scene->call), NULL));
  g_assert_true (tfg_ndarray_wait_timed (scene->outside, TFG_ACCESS_READ, PATIENCE_US, NULL));
  return NULL;
}

static void
test_a_call_ends_with_its_work_in_another_threads_bulk (void)
{
  g_autoptr (TfgNDArray) input = filled (4, 2);
  Scene scene = { 0 };
  g_autoptr (TfgCustomOp) op = function_op_new (defer, NULL, NULL, &scene);
  g_autoptr (TfgNDArray) output = scene.outside = apply (op, input);

  counter_wait (&scene.entered, 1);
  tfg_set_bulk_size (100);
  g_assert_true (tfg_ndarray_fill (scene.kept, 5, NULL));
  g_thread_join (g_thread_new ("reader", complete_and_read, &scene));
  tfg_set_bulk_size (0);

  assert_all (output, 5);
  g_object_unref (scene.kept);
  g_object_unref (scene.call);
}

static gboolean
count_then_maybe_fail (TfgCall *call, gpointer data, GError **error)
{
  g_autoptr (TfgNDArray) input = tfg_call_get_input (call, 0, NULL);
  g_autoptr (TfgNDArray) state = tfg_call_get_auxiliary_state (call, 0, NULL);

  if (tfg_ndarray_to_value (input, NULL) < 0)
    return fail_task (NULL, "negative", error);
  add_in_place (state, input);
  return TRUE;
}

static void
test_auxiliary_state_survives_bad_batches (void)
{
  g_autoptr (TfgCustomOp) op = function_op_new (count_then_maybe_fail, NULL, NULL, NULL);
  g_autoptr (TfgNDArray) state = filled (1, 0);
  TfgNDArray *batches[] = { filled (1, 2), filled (1, -1), doomed (1), filled (1, 3) };

  tfg_custom_op_set_auxiliary_names (op, NAMES ("total"));
  for (guint i = 0; i < G_N_ELEMENTS (batches); i++)
    {
      g_object_unref (tfg_custom_op_apply (op, (TfgNDArray *[]){ batches[i], state }, 2, NULL));
      g_object_unref (batches[i]);
    }
  assert_all (state, 5);
  g_assert_false (tfg_engine_wait_all (ENGINE, NULL));
  g_assert_false (tfg_engine_wait_all (ENGINE, NULL));
  wait_all ();
}

static TfgCustomOp *
make_by_parameters (GHashTable *parameters, gpointer data, GError **error)
{
  if (g_strcmp0 (g_hash_table_lookup (parameters, "mode"), "a=b") == 0)
    return function_op_new (assign_seven, NULL, NULL, NULL);
  return NULL;
}

static void
test_registration (void)
{
  g_autoptr (TfgNDArray) x = filled (4, 0);
  Counter destroyed = { 0 };
  GError *error = NULL;

  g_assert_false (tfg_custom_op_register ("two words", NULL, make_by_parameters, &destroyed,
                                          (GDestroyNotify) count_signal, NULL));
  g_assert_true (tfg_custom_op_register ("exp", "Not what it seems.", make_by_parameters,
                                         &destroyed, (GDestroyNotify) count_signal, NULL));

  g_autoptr (TfgOperatorInfo) info = tfg_operator_info_lookup ("exp", NULL);
  TfgCompletion *holder = hold_array (x);
  g_autoptr (TfgNDArray) hidden = tfg_invoke ("exp", &x, 1, NAMES ("mode=a=b"), NULL);
  assert_refused (tfg_invoke ("exp", &x, 1, NULL, &error), &error,
                  "exp: the factory gave no operator");

  g_assert_true (tfg_custom_op_unregister ("exp", NULL));
  g_assert_false (tfg_custom_op_unregister ("exp", NULL));
  g_assert_cmpuint (counter_get (&destroyed), ==, 2);
  g_assert_true (tfg_operator_info_is_custom (info));
  g_assert_cmpstr (tfg_operator_info_get_description (info), ==, "Not what it seems.");

  g_autoptr (TfgNDArray) built_in = tfg_invoke ("exp", &x, 1, NULL, NULL);
  let_go (holder);
  assert_all (hidden, 7);
  assert_all (built_in, 1);
}

static void
test_a_dropped_operator_keeps_itself_for_its_handler (void)
{
  g_autoptr (TfgNDArray) x = filled (4, 0);
  TfgCustomOp *op = function_op_new (copy_forward, NULL, NULL, NULL);
  Counter events = { 0 };

  g_object_unref (apply (op, x));
  g_signal_connect_swapped (op, "completed", G_CALLBACK (count_signal), &events);
  g_object_set_data_full (G_OBJECT (op), "end", &events, (GDestroyNotify) count_signal);
  g_object_unref (op);
  wait_all ();
  g_assert_cmpuint (counter_get (&events), ==, 0);
  iterate_until (&events, 2);
}

int
main (int argc, char **argv)
{
  static const char *const ways[] = { "directly", "through-a-wait", "with-no-wait",
                                      "through-its-result" };

  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/custom/inference-sets-checks-and-fills-in",
                   test_inference_sets_checks_and_fills_in);
  g_test_add_func ("/custom/bad-declarations-are-refused", test_bad_declarations_are_refused);
  g_test_add_func ("/custom/write-requests", test_write_requests);
  g_test_add_func ("/custom/inputs-are-read-only", test_inputs_are_read_only);
  for (guint i = 0; i < G_N_ELEMENTS (ways); i++)
    {
      g_autofree char *path =
          g_strconcat ("/custom/an-error-reaches-its-own-call-only/", ways[i], NULL);

      g_test_add_data_func (path, GUINT_TO_POINTER (i), test_an_error_reaches_its_own_call_only);
    }
  g_test_add_func ("/custom/a-handled-error-is-not-inherited",
                   test_a_handled_error_is_not_inherited);
  g_test_add_func ("/custom/a-call-ends-after-all-that-it-pushed",
                   test_a_call_ends_after_all_that_it_pushed);
  g_test_add_func ("/custom/using-the-calls-own-result-is-an-error",
                   test_using_the_calls_own_result_is_an_error);
  g_test_add_func ("/custom/a-deferred-call-and-what-outlives-it",
                   test_a_deferred_call_and_what_outlives_it);
  g_test_add_func ("/custom/a-call-ends-with-its-work-in-another-threads-bulk",
                   test_a_call_ends_with_its_work_in_another_threads_bulk);
  g_test_add_func ("/custom/auxiliary-state-survives-bad-batches",
                   test_auxiliary_state_survives_bad_batches);
  g_test_add_func ("/custom/registration", test_registration);
  g_test_add_func ("/custom/a-dropped-operator-keeps-itself-for-its-handler",
                   test_a_dropped_operator_keeps_itself_for_its_handler);
  return g_test_run ();
}
