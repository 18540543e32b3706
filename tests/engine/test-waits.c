#include "support.h"

static void
test_wait_all_ignores_later_pushes (void)
{
  g_autoptr (TfgVariable) earlier = tfg_variable_new ();
  g_autoptr (TfgVariable) later = tfg_variable_new ();
  TfgCompletion *first = hold (earlier, TFG_ACCESS_UPDATE);
  Async async = { 0 };

  tfg_engine_wait_all_async (ENGINE, NULL, on_async_done, &async);
  TfgCompletion *second = hold (later, TFG_ACCESS_UPDATE);
  iterate_while_due ();
  g_assert_cmpuint (counter_get (&async.done), ==, 0);

  let_go (first);
  g_autoptr (GAsyncResult) result = async_run (&async);
  g_assert_true (tfg_engine_wait_all_finish (ENGINE, result, NULL));
  let_go (second);
  wait_all ();
}

static gboolean
push_successor (TfgCompletion *completion, gpointer counter, GError **error)
{
  if (counter_add (counter) < 5000)
    push_on (NULL, TFG_ACCESS_READ, push_successor, counter);
  return TRUE;
}

static void
test_wait_all_covers_inner_work (void)
{
  Counter runs = { 0 };

  push_on (NULL, TFG_ACCESS_READ, push_successor, &runs);
  wait_all ();
  g_assert_cmpuint (counter_get (&runs), ==, 5000);
}

static void
test_context_waits_only_for_its_own (void)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  g_autoptr (GError) error = NULL;
  TfgContext *other = tfg_cpu (1, NULL);
  TfgContext *previous = tfg_context_make_default (other);
  TfgCompletion *holder = hold (variable, TFG_ACCESS_UPDATE);
  Async async = { 0 };

  tfg_context_make_default (previous);
  g_assert_cmpuint (tfg_context_get_pending_tasks (other), ==, 1);
  g_assert_true (tfg_context_wait (previous, NULL));
  g_assert_false (tfg_context_wait_timed (other, 1000, &error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_TIMED_OUT);

  tfg_context_wait_async (other, NULL, on_async_done, &async);
  let_go (holder);
  g_autoptr (GAsyncResult) result = async_run (&async);
  g_assert_true (tfg_context_wait_finish (other, result, NULL));
}

static void
test_cancelling_leaves_work_and_error_alone (void)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  TfgCompletion *holder = hold (variable, TFG_ACCESS_UPDATE);

  push_on (variable, TFG_ACCESS_UPDATE, fail_task, "still told");

  /* Once before the work has ended, and once after. */
  for (guint round = 0; round < 2; round++)
    {
      g_autoptr (GError) error = NULL;
      Async async = { 0 };

      tfg_variable_wait_async (variable, cancellable, on_async_done, &async);
      g_cancellable_cancel (cancellable);
      g_autoptr (GAsyncResult) result = async_run (&async);
      g_assert_false (tfg_variable_wait_finish (variable, result, &error));
      g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);

      g_clear_pointer (&holder, let_go);
      g_assert_true (tfg_variable_wait_timed (variable, TFG_ACCESS_OVERWRITE, PATIENCE_US, NULL));
    }
  assert_wait_all_fails ("still told");
}

static gboolean
wait_for_variable (TfgCompletion *completion, gpointer variable, GError **error)
{
  return tfg_variable_wait_timed (variable, TFG_ACCESS_READ, PATIENCE_US, error);
}

static void
assert_deadlock_reported (void)
{
  assert_wait_all_fails ("this wait would never end");
  wait_all ();
}

static void
test_waiting_for_oneself_is_an_error (void)
{
  g_autoptr (TfgVariable) gate = tfg_variable_new ();
  g_autoptr (TfgVariable) own = tfg_variable_new ();
  g_autoptr (TfgVariable) derived = tfg_variable_new ();
  Counter runs = { 0 };

  TfgCompletion *holder = hold (gate, TFG_ACCESS_UPDATE);
  tfg_engine_push_func (ENGINE, NULL, &gate, 1, &own, 1, wait_for_variable, derived, NULL, NULL);
  tfg_engine_push_func (ENGINE, NULL, &own, 1, &derived, 1, count_task, &runs, NULL, NULL);
  let_go (holder);
  assert_deadlock_reported ();
}

static void
test_waiting_for_each_other_is_an_error (void)
{
  g_autoptr (TfgVariable) gate = tfg_variable_new ();
  g_autoptr (TfgVariable) a = tfg_variable_new ();
  g_autoptr (TfgVariable) b = tfg_variable_new ();
  TfgCompletion *holder = hold (gate, TFG_ACCESS_UPDATE);

  tfg_engine_push_func (ENGINE, NULL, &gate, 1, &a, 1, wait_for_variable, b, NULL, NULL);
  tfg_engine_push_func (ENGINE, NULL, &gate, 1, &b, 1, wait_for_variable, a, NULL, NULL);
  let_go (holder);

  /* One closes the cycle and fails; the other then meets that failure. */
  g_assert_false (tfg_variable_wait (a, NULL));
  g_assert_false (tfg_variable_wait (b, NULL));
  wait_all ();
}

static gboolean
nest (TfgCompletion *completion, gpointer counter, GError **error)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();

  if (counter_add (counter) < 100)
    push_on (variable, TFG_ACCESS_UPDATE, nest, counter);
  return wait_for_variable (completion, variable, error);
}

static void
test_nesting_outgrows_the_limit (void)
{
  g_auto (Setting) workers = set_for_now ("workers", 1);
  g_auto (Setting) users = set_for_now ("user-threads", 1);
  Counter depth = { 0 };

  push_on (NULL, TFG_ACCESS_READ, nest, &depth);
  wait_all ();
  g_assert_cmpuint (counter_get (&depth), ==, 100);
}

static GThread *main_thread;

static gboolean
count_on_main_thread (TfgCompletion *completion, gpointer counter, GError **error)
{
  g_assert_true (g_thread_self () == main_thread);
  return count_task (completion, counter, error);
}

static gboolean
never_called (gpointer unused)
{
  g_assert_not_reached ();
  return G_SOURCE_REMOVE;
}

static void
test_blocking_wait_runs_main_context_tasks_only (void)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  guint foreign = g_idle_add_full (G_PRIORITY_HIGH, never_called, NULL, NULL);
  Counter runs = { 0 };

  push_built_in (variable, TFG_ACCESS_UPDATE, 0, count_task, &runs);
  push_on_main (variable, TFG_ACCESS_UPDATE, count_on_main_thread, &runs);
  push_on (variable, TFG_ACCESS_UPDATE, count_task, &runs);
  push_on_main (variable, TFG_ACCESS_UPDATE, count_on_main_thread, &runs);
  g_assert_true (tfg_variable_wait (variable, NULL));
  g_assert_cmpuint (counter_get (&runs), ==, 4);
  g_source_remove (foreign);
}

static gboolean
push_to_main_and_wait (TfgCompletion *completion, gpointer counter, GError **error)
{
  push_on_main (NULL, TFG_ACCESS_READ, count_on_main_thread, counter);
  wait_all ();
  return TRUE;
}

static gboolean
push_to_pool_and_wait (TfgCompletion *completion, gpointer counter, GError **error)
{
  static guint depth;

  g_assert_cmpuint (++depth, ==, 1);
  push_on (NULL, TFG_ACCESS_READ, push_to_main_and_wait, counter);
  wait_all ();
  depth--;
  return TRUE;
}

static void
test_main_context_callbacks_run_only_what_they_need (void)
{
  Counter runs = { 0 };

  for (guint i = 0; i < 50; i++)
    push_on_main (NULL, TFG_ACCESS_READ, push_to_pool_and_wait, &runs);
  iterate_until (&runs, 50);
  wait_all ();
}

static gboolean
complete_from_loop (gpointer completion)
{
  let_go (completion);
  return G_SOURCE_REMOVE;
}

static gboolean
defer_to_loop (TfgCompletion *completion, gpointer data, GError **error)
{
  g_idle_add (complete_from_loop, g_object_ref (completion));
  return tfg_completion_defer (completion, error);
}

static void
test_blocking_on_own_deferred_task_is_an_error (void)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  g_autoptr (TfgVariable) unrelated = tfg_variable_new ();
  g_autoptr (GError) error = NULL;
  Counter runs = { 0 };
  Async async = { 0 };

  push_on_main (variable, TFG_ACCESS_UPDATE, defer_to_loop, NULL);
  push_built_in (variable, TFG_ACCESS_UPDATE, 0, count_task, &runs);
  g_assert_false (tfg_variable_wait (variable, &error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_WOULD_DEADLOCK);
  g_assert_false (tfg_engine_wait_all (ENGINE, NULL));

  push_built_in (unrelated, TFG_ACCESS_UPDATE, 0, count_task, &runs);
  g_assert_true (tfg_variable_wait (unrelated, NULL));

  tfg_variable_wait_async (variable, NULL, on_async_done, &async);
  g_autoptr (GAsyncResult) result = async_run (&async);
  g_assert_true (tfg_variable_wait_finish (variable, result, NULL));
  g_assert_cmpuint (counter_get (&runs), ==, 2);
}

static gboolean
check_scope (TfgCompletion *completion, gpointer counter, GError **error)
{
  g_assert_true (tfg_context_get_default () == tfg_cpu (2, NULL));
  g_assert_true (tfg_set_training (FALSE));
  g_assert_false (tfg_set_recording (FALSE));
  tfg_context_make_default (tfg_cpu (3, NULL));
  return count_task (completion, counter, error);
}

static void
test_scope_travels_and_is_restored (void)
{
  TfgContext *previous = tfg_context_make_default (tfg_cpu (2, NULL));
  Counter runs = { 0 };

  tfg_set_training (TRUE);
  tfg_set_recording (TRUE);
  push_on (NULL, TFG_ACCESS_READ, check_scope, &runs);
  push_on_main (NULL, TFG_ACCESS_READ, check_scope, &runs);
  wait_all ();

  g_assert_cmpuint (counter_get (&runs), ==, 2);
  g_assert_true (tfg_set_training (FALSE));
  g_assert_true (tfg_set_recording (FALSE));
  g_assert_true (tfg_context_make_default (previous) == tfg_cpu (2, NULL));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  main_thread = g_thread_self ();

  g_test_add_func ("/waits/wait-all-ignores-later-pushes", test_wait_all_ignores_later_pushes);
  g_test_add_func ("/waits/wait-all-covers-inner-work", test_wait_all_covers_inner_work);
  g_test_add_func ("/waits/context-waits-only-for-its-own", test_context_waits_only_for_its_own);
  g_test_add_func ("/waits/cancelling-leaves-work-and-error-alone",
                   test_cancelling_leaves_work_and_error_alone);
  g_test_add_func ("/waits/waiting-for-oneself-is-an-error", test_waiting_for_oneself_is_an_error);
  g_test_add_func ("/waits/waiting-for-each-other-is-an-error",
                   test_waiting_for_each_other_is_an_error);
  g_test_add_func ("/waits/nesting-outgrows-the-limit", test_nesting_outgrows_the_limit);
  g_test_add_func ("/waits/blocking-wait-runs-main-context-tasks-only",
                   test_blocking_wait_runs_main_context_tasks_only);
  g_test_add_func ("/waits/main-context-callbacks-run-only-what-they-need",
                   test_main_context_callbacks_run_only_what_they_need);
  g_test_add_func ("/waits/blocking-on-own-deferred-task-is-an-error",
                   test_blocking_on_own_deferred_task_is_an_error);
  g_test_add_func ("/waits/scope-travels-and-is-restored", test_scope_travels_and_is_restored);
  return g_test_run ();
}
