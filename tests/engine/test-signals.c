#include "support.h"

static void
note_completed (GString *log, const char *name, guint count)
{
  g_string_append_printf (log, "%s×%u ", name, count);
}

static void
note_failed (GString *log, const char *name, const GError *error)
{
  g_string_append_printf (log, "%s:%s ", name, error->message);
}

static void
note_idle (GString *log)
{
  g_string_append (log, "idle");
}

static GString *
start_log (void)
{
  GString *log = g_string_new (NULL);

  g_signal_connect_swapped (ENGINE, "task-completed", G_CALLBACK (note_completed), log);
  g_signal_connect_swapped (ENGINE, "task-failed", G_CALLBACK (note_failed), log);
  g_signal_connect_swapped (ENGINE, "idle", G_CALLBACK (note_idle), log);
  return log;
}

static char *
finish_log (GString *log)
{
  /* Nothing comes inside a push or a blocking wait. */
  g_assert_cmpstr (log->str, ==, "");
  iterate_while_due ();
  g_signal_handlers_disconnect_by_data (ENGINE, log);
  return g_string_free (log, FALSE);
}

static void
test_engine_tells_of_tasks_then_idle (void)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  Counter runs = { 0 };

  tfg_engine_push_func (ENGINE, "unheard", NULL, 0, &variable, 1, count_task, &runs, NULL, NULL);
  GString *log = start_log ();
  tfg_engine_push_func (ENGINE, "one", NULL, 0, &variable, 1, count_task, &runs, NULL, NULL);
  tfg_engine_push_func (ENGINE, "two", NULL, 0, &variable, 1, fail_task, "broken", NULL, NULL);
  tfg_engine_push_func (ENGINE, "skipped", NULL, 0, &variable, 1, count_task, &runs, NULL, NULL);
  assert_wait_all_fails ("broken");

  g_autofree char *text = finish_log (log);
  g_assert_cmpstr (text, ==, "one×1 two:broken idle");
}

static void
test_completions_coalesce_past_a_bound (void)
{
  GString *log = start_log ();
  Counter runs = { 0 };

  for (guint i = 0; i < 5000; i++)
    push_built_in (NULL, TFG_ACCESS_READ, 0, count_task, &runs);
  wait_all ();

  g_autofree char *text = finish_log (log);
  g_assert_cmpuint (strlen (text), ==, 4096 * strlen ("test×1 ") + strlen ("×904 idle"));
  g_assert_true (g_str_has_suffix (text, " ×904 idle"));
}

static void
test_context_is_idle_by_itself (void)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  TfgCompletion *holder = hold (variable, TFG_ACCESS_UPDATE);
  TfgContext *other = tfg_cpu (1, NULL);
  Counter idle[2] = { { 0 } };
  Counter runs = { 0 };
  g_autoptr (TfgTask) task = tfg_task_new (NULL, count_task, &runs, NULL);

  g_signal_connect_swapped (tfg_context_get_default (), "idle", G_CALLBACK (count_signal),
                            &idle[0]);
  g_signal_connect_swapped (other, "idle", G_CALLBACK (count_signal), &idle[1]);
  tfg_task_set_context (task, other);
  tfg_engine_push (ENGINE, task, NULL);
  iterate_until (&idle[1], 1);
  g_assert_cmpuint (counter_get (&idle[0]), ==, 0);

  let_go (holder);
  iterate_until (&idle[0], 1);
  g_signal_handlers_disconnect_by_data (tfg_context_get_default (), &idle[0]);
  g_signal_handlers_disconnect_by_data (other, &idle[1]);
}

static gboolean
outlast_a_dispatch (TfgCompletion *completion, gpointer counter, GError **error)
{
  g_usleep (1500);
  return count_task (completion, counter, error);
}

static void
test_a_dispatch_gives_way (void)
{
  Counter runs = { 0 };

  if (skip_if_naive ())
    return;

  for (guint i = 0; i < 3; i++)
    push_on_main (NULL, TFG_ACCESS_READ, outlast_a_dispatch, &runs);
  for (guint i = 1; i <= 3; i++)
    {
      g_main_context_iteration (NULL, FALSE);
      g_assert_cmpuint (counter_get (&runs), <=, i);
    }
  iterate_until (&runs, 3);
}

static gpointer
use_own_main_context (gpointer unused)
{
  g_autoptr (GMainContext) context = g_main_context_new ();
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  Counter runs = { 0 };
  Async async = { 0 };

  g_main_context_push_thread_default (context);
  push_built_in (variable, TFG_ACCESS_UPDATE, 0, count_task, &runs);
  push_on_main (variable, TFG_ACCESS_UPDATE, count_task, &runs);
  g_assert_true (tfg_variable_wait (variable, NULL));

  push_on_main (variable, TFG_ACCESS_UPDATE, count_task, &runs);
  tfg_variable_wait_async (variable, NULL, on_async_done, &async);
  g_object_unref (async_run (&async));
  g_main_context_pop_thread_default (context);
  return GUINT_TO_POINTER (counter_get (&runs));
}

static void
test_a_thread_default_context_serves_its_own (void)
{
  /* The global context does not run meanwhile. */
  g_assert_cmpuint (
      GPOINTER_TO_UINT (g_thread_join (g_thread_new ("own", use_own_main_context, NULL))), ==, 3);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/signals/engine-tells-of-tasks-then-idle",
                   test_engine_tells_of_tasks_then_idle);
  g_test_add_func ("/signals/completions-coalesce-past-a-bound",
                   test_completions_coalesce_past_a_bound);
  g_test_add_func ("/signals/context-is-idle-by-itself", test_context_is_idle_by_itself);
  g_test_add_func ("/signals/a-dispatch-gives-way", test_a_dispatch_gives_way);
  g_test_add_func ("/signals/a-thread-default-context-serves-its-own",
                   test_a_thread_default_context_serves_its_own);
  return g_test_run ();
}
