#include "support.h"

static void
assert_failed (TfgVariable *variable, const char *message)
{
  g_autoptr (GError) error = NULL;

  g_assert_false (tfg_variable_wait_timed (variable, TFG_ACCESS_READ, PATIENCE_US, &error));
  g_assert_cmpstr (error->message, ==, message);
}

static void
test_dependents_inherit_and_others_go_on (void)
{
  g_autoptr (TfgVariable) failed = tfg_variable_new ();
  g_autoptr (TfgVariable) dependent = tfg_variable_new ();
  g_autoptr (TfgVariable) other = tfg_variable_new ();
  Counter skipped = { 0 };
  Counter independent = { 0 };

  push_built_in (failed, TFG_ACCESS_UPDATE, 0, fail_task, "broken");
  tfg_engine_push_func (ENGINE, NULL, &failed, 1, &dependent, 1, count_task, &skipped, NULL, NULL);
  push_on (other, TFG_ACCESS_UPDATE, count_task, &independent);

  assert_failed (dependent, "broken");
  assert_failed (dependent, "broken");
  assert_failed (failed, "broken");
  g_assert_true (tfg_variable_wait (other, NULL));
  g_assert_cmpuint (counter_get (&skipped), ==, 0);
  g_assert_cmpuint (counter_get (&independent), ==, 1);
  /* The waits above have reported it. */
  wait_all ();
}

static void
test_only_an_overwrite_repairs (void)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  Counter runs = { 0 };

  push_on (variable, TFG_ACCESS_UPDATE, fail_task, "broken");
  push_on (variable, TFG_ACCESS_UPDATE, count_task, &runs);
  assert_failed (variable, "broken");
  g_assert_true (tfg_variable_wait_timed (variable, TFG_ACCESS_OVERWRITE, -1, NULL));

  push_on (variable, TFG_ACCESS_OVERWRITE, count_task, &runs);
  g_assert_true (tfg_variable_wait (variable, NULL));
  g_assert_cmpuint (counter_get (&runs), ==, 1);
}

static void
test_wait_all_reports_each_once_in_push_order (void)
{
  g_autoptr (TfgVariable) gate = tfg_variable_new ();
  g_autoptr (TfgVariable) early = tfg_variable_new ();
  TfgCompletion *holder = hold (gate, TFG_ACCESS_UPDATE);

  push_on (gate, TFG_ACCESS_READ, fail_task, "pushed first");
  push_on (early, TFG_ACCESS_UPDATE, fail_task, "failed first");
  g_assert_true (tfg_variable_wait_timed (early, TFG_ACCESS_OVERWRITE, PATIENCE_US, NULL));
  let_go (holder);

  assert_wait_all_fails ("pushed first");
  assert_wait_all_fails ("failed first");
  wait_all ();
}

static void
test_clear_error_restores_only_untouched_values (void)
{
  g_autoptr (TfgVariable) touched = tfg_variable_new ();
  g_autoptr (TfgVariable) untouched = tfg_variable_new ();
  g_autoptr (GError) error = NULL;

  push_on (touched, TFG_ACCESS_UPDATE, fail_task, "broken");
  tfg_engine_push_func (ENGINE, NULL, &touched, 1, &untouched, 1, fail_task, "never runs", NULL,
                        NULL);

  g_assert_true (tfg_variable_clear_error (untouched, NULL));
  g_assert_true (tfg_variable_wait (untouched, NULL));
  g_assert_false (tfg_variable_clear_error (touched, &error));
  g_assert_true (g_str_has_suffix (error->message, "broken"));
  assert_failed (touched, "broken");
}

static gboolean
fail_silently (TfgCompletion *completion, gpointer data, GError **error)
{
  return FALSE;
}

static gboolean
defer_and_forget (TfgCompletion *completion, gpointer data, GError **error)
{
  return tfg_completion_defer (completion, error);
}

static void
test_no_failure_goes_unexplained (void)
{
  push_on (NULL, TFG_ACCESS_READ, fail_silently, NULL);
  assert_wait_all_fails ("“test” failed without giving a reason");
  push_on (NULL, TFG_ACCESS_READ, defer_and_forget, NULL);
  assert_wait_all_fails ("dropped without being completed");
}

static void
test_completion_ends_a_task_once (void)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  g_autoptr (TfgCompletion) completion = hold (variable, TFG_ACCESS_UPDATE);
  g_autoptr (GError) cause = g_error_new_literal (G_IO_ERROR, G_IO_ERROR_CLOSED, "hung up");
  g_autoptr (GError) reported = NULL;
  g_autoptr (GError) again = NULL;

  g_assert_true (tfg_completion_fail (completion, cause, NULL));
  g_assert_false (tfg_completion_done (completion, &again));
  g_assert_error (again, TFG_ERROR, TFG_ERROR_RELEASED);
  g_assert_false (tfg_completion_defer (completion, NULL));

  g_assert_false (tfg_variable_wait (variable, &reported));
  g_assert_error (reported, G_IO_ERROR, G_IO_ERROR_CLOSED);
}

static gboolean
wait_for_inner_failure (TfgCompletion *completion, gpointer data, GError **error)
{
  wait_all ();
  push_built_in (NULL, TFG_ACCESS_READ, 0, fail_task, "inner");
  assert_wait_all_fails ("inner");
  push_on (NULL, TFG_ACCESS_READ, fail_task, "left behind");
  return TRUE;
}

static void
test_a_task_sees_only_its_own_inner_errors (void)
{
  g_autoptr (TfgVariable) earlier = tfg_variable_new ();

  push_on (earlier, TFG_ACCESS_UPDATE, fail_task, "outer");
  push_on (earlier, TFG_ACCESS_OVERWRITE, wait_for_inner_failure, NULL);
  assert_wait_all_fails ("outer");
  assert_wait_all_fails ("left behind");
  wait_all ();
}

static void
test_plain_instances_are_harmless (void)
{
  g_autoptr (TfgEngine) engine = g_object_new (TFG_TYPE_ENGINE, NULL);
  g_autoptr (TfgContext) context = g_object_new (TFG_TYPE_CONTEXT, NULL);
  g_autoptr (TfgTask) task = g_object_new (TFG_TYPE_TASK, NULL);
  g_autoptr (TfgCompletion) completion = g_object_new (TFG_TYPE_COMPLETION, NULL);
  g_autoptr (TfgVariable) variable = tfg_variable_new ();

  g_assert_true (engine == ENGINE);
  g_assert_true (context == tfg_cpu (0, NULL));
  g_assert_false (tfg_engine_push (engine, task, NULL));
  g_assert_false (tfg_completion_done (completion, NULL));
  g_assert_false (tfg_task_add_variable (task, variable, 17, NULL));
  g_assert_null (tfg_cpu (-1, NULL));
}

static void
test_the_domain_has_its_usual_name (void)
{
  g_assert_cmpstr (g_quark_to_string (TFG_ERROR), ==, "tfg-error-quark");
}

static void
test_a_full_list_of_errors_hides_no_contexts_own (void)
{
  g_autoptr (TfgTask) task = tfg_task_new (NULL, fail_task, "elsewhere", NULL);
  g_autoptr (TfgVariable) order = tfg_variable_new ();
  g_autoptr (GError) error = NULL;
  TfgContext *other = tfg_cpu (1, NULL);

  for (guint i = 0; i < 1100; i++)
    push_built_in (order, TFG_ACCESS_OVERWRITE, 0, fail_task, "flood");
  tfg_task_set_context (task, other);
  g_assert_true (tfg_task_add_variable (task, order, TFG_ACCESS_OVERWRITE, NULL));
  g_assert_true (tfg_engine_push (ENGINE, task, NULL));
  g_assert_true (tfg_engine_push (ENGINE, task, NULL));

  g_assert_false (tfg_context_wait (other, &error));
  g_assert_cmpstr (error->message, ==, "elsewhere");
  for (guint i = 0; i < 1024; i++)
    assert_wait_all_fails ("flood");
  wait_all ();
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/errors/dependents-inherit-and-others-go-on",
                   test_dependents_inherit_and_others_go_on);
  g_test_add_func ("/errors/only-an-overwrite-repairs", test_only_an_overwrite_repairs);
  g_test_add_func ("/errors/wait-all-reports-each-once-in-push-order",
                   test_wait_all_reports_each_once_in_push_order);
  g_test_add_func ("/errors/clear-error-restores-only-untouched-values",
                   test_clear_error_restores_only_untouched_values);
  g_test_add_func ("/errors/no-failure-goes-unexplained", test_no_failure_goes_unexplained);
  g_test_add_func ("/errors/completion-ends-a-task-once", test_completion_ends_a_task_once);
  g_test_add_func ("/errors/a-task-sees-only-its-own-inner-errors",
                   test_a_task_sees_only_its_own_inner_errors);
  g_test_add_func ("/errors/a-full-list-of-errors-hides-no-contexts-own",
                   test_a_full_list_of_errors_hides_no_contexts_own);
  g_test_add_func ("/errors/plain-instances-are-harmless", test_plain_instances_are_harmless);
  g_test_add_func ("/errors/the-domain-has-its-usual-name", test_the_domain_has_its_usual_name);
  return g_test_run ();
}
