#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static guint
count_threads (const char *prefix)
{
  g_autoptr (GDir) threads = g_dir_open ("/proc/self/task", 0, NULL);
  guint count = 0;

  for (const char *id; (id = g_dir_read_name (threads)) != NULL;)
    {
      g_autofree char *path = g_build_filename ("/proc/self/task", id, "comm", NULL);
      g_autofree char *name = NULL;

      count += g_file_get_contents (path, &name, NULL, NULL) && g_str_has_prefix (name, prefix);
    }
  return count;
}

static void
test_shutdown_drains_fails_deferred_and_joins (void)
{
  g_autoptr (TfgVariable) held = tfg_variable_new ();
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  g_autoptr (TfgCompletion) holder = hold (held, TFG_ACCESS_UPDATE);
  g_autoptr (GError) error = NULL;
  Counter runs = { 0 };

  for (guint i = 0; i < 20; i++)
    {
      push_on (variable, TFG_ACCESS_UPDATE, count_task, &runs);
      push_on_main (variable, TFG_ACCESS_UPDATE, count_task, &runs);
      push_built_in (variable, TFG_ACCESS_UPDATE, 0, count_task, &runs);
    }

  g_assert_false (tfg_shutdown (&error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_ABANDONED);
  g_assert_cmpuint (counter_get (&runs), ==, 60);
  g_assert_false (tfg_completion_done (holder, NULL));
  ASSERT_EVENTUALLY (count_threads ("tfg-") == 0);

  push_built_in (variable, TFG_ACCESS_UPDATE, 0, count_task, &runs);
  g_assert_true (tfg_shutdown (NULL));
  g_assert_cmpuint (counter_get (&runs), ==, 61);
}

static gboolean
shut_down_from_inside (TfgCompletion *completion, gpointer data, GError **error)
{
  return tfg_shutdown (error);
}

static void
test_shutdown_from_a_task_is_an_error (void)
{
  push_on (NULL, TFG_ACCESS_READ, shut_down_from_inside, NULL);
  assert_wait_all_fails ("cannot be shut down from inside");
}

static void
test_idle_engine_gives_back_threads_and_memory (void)
{
  const gint64 size = 1 << 20;
  TfgContext *context = tfg_context_get_default ();
  TfgNDArray *array = tfg_ones (&size, 1, TFG_DTYPE_FLOAT32, NULL, NULL);
  Counter runs = { 0 };

  push_on (NULL, TFG_ACCESS_READ, count_task, &runs);
  wait_all ();
  g_assert_cmpuint (tfg_context_get_memory_in_use (context), ==, 4 << 20);

  g_object_unref (array);
  g_assert_cmpuint (tfg_context_get_memory_in_use (context), ==, 0);
  ASSERT_EVENTUALLY (tfg_context_get_memory_pooled (context) == 0 &&
                     count_threads ("tfg-user") == 0);
}

static gboolean
skip_if_fork_is_unsupported (void)
{
#ifdef __SANITIZE_THREAD__
  g_test_skip ("ThreadSanitizer cannot start threads after a fork");
  return TRUE;
#else
  return FALSE;
#endif
}

static void
assert_child_succeeds (pid_t child)
{
  int status;

  g_assert_cmpint (waitpid (child, &status, 0), ==, child);
  g_assert_cmpint (status, ==, 0);
}

static void
use_engine_and_exit (void)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  Counter runs = { 0 };

  alarm (PATIENCE_US / G_USEC_PER_SEC);
  push_built_in (variable, TFG_ACCESS_UPDATE, 0, count_task, &runs);
  push_on (variable, TFG_ACCESS_UPDATE, count_task, &runs);
  wait_all ();
  _exit (counter_get (&runs) == 2 ? 0 : 1);
}

static void
test_a_child_fails_unfinished_work_and_goes_on (void)
{
  if (skip_if_fork_is_unsupported ())
    return;

  g_autoptr (TfgVariable) held = tfg_variable_new ();
  g_autoptr (TfgVariable) behind = tfg_variable_new ();
  TfgCompletion *holder = hold (held, TFG_ACCESS_UPDATE);
  Counter runs = { 0 };

  tfg_engine_push_func (ENGINE, NULL, &held, 1, &behind, 1, count_task, &runs, NULL, NULL);
  tfg_prepare_fork ();

  pid_t child = fork ();
  if (child == 0)
    {
      g_autoptr (GError) error = NULL;

      g_assert_false (tfg_variable_wait (behind, &error));
      g_assert_error (error, TFG_ERROR, TFG_ERROR_ABANDONED);
      g_assert_true (tfg_variable_clear_error (behind, NULL));
      g_assert_false (tfg_variable_clear_error (held, NULL));
      g_assert_false (tfg_completion_done (holder, NULL));
      use_engine_and_exit ();
    }

  assert_child_succeeds (child);
  let_go (holder);
  wait_all ();
  g_assert_cmpuint (counter_get (&runs), ==, 1);
}

static gboolean
do_nothing (TfgCompletion *completion, gpointer data, GError **error)
{
  return TRUE;
}

static atomic_bool stop;

static gpointer
keep_engine_busy (gpointer variable)
{
  for (guint i = 1; !atomic_load (&stop); i++)
    {
      push_built_in (variable, i % 3, 0, do_nothing, NULL);
      if (i % 500 == 0)
        g_assert_true (tfg_variable_wait (variable, NULL));
    }
  return NULL;
}

static void
test_fork_beside_a_busy_thread (void)
{
#ifdef __SANITIZE_ADDRESS__
  g_test_skip ("AddressSanitizer's allocator may be locked at a fork");
  return;
#endif
  if (skip_if_fork_is_unsupported ())
    return;

  /* GLib's own locks are not safe across a fork. In a fresh process, where nobody has asked for the
   * engine's object, the busy thread takes only ours. */
  if (!g_test_subprocess ())
    {
      g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
      g_test_trap_assert_passed ();
      return;
    }

  g_autoptr (TfgVariable) warm = tfg_variable_new ();
  push_built_in (warm, TFG_ACCESS_UPDATE, 0, do_nothing, NULL);

  GThread *thread = g_thread_new ("busy", keep_engine_busy, warm);
  for (guint i = 0; i < 40; i++)
    {
      pid_t child = fork ();

      if (child == 0)
        use_engine_and_exit ();
      assert_child_succeeds (child);
    }
  atomic_store (&stop, TRUE);
  g_thread_join (thread);
  wait_all ();
}

static void
test_exit_with_work_pending (void)
{
  const gint64 shape[] = { 256, 256 };

  if (!g_test_subprocess ())
    {
      g_test_trap_subprocess (NULL, PATIENCE_US, G_TEST_SUBPROCESS_INHERIT_STDERR);
      g_test_trap_assert_passed ();
      return;
    }

  g_autoptr (TfgNDArray) matrix = tfg_ones (shape, 2, TFG_DTYPE_FLOAT32, NULL, NULL);
  for (guint i = 0; i < 40; i++)
    {
      g_autoptr (TfgNDArray) product = tfg_ndarray_matmul (matrix, matrix, NULL);

      if (i == 2)
        g_assert_true (tfg_ndarray_wait (product, NULL));
    }
}

static void
test_settings_come_from_the_environment (void)
{
  TfgEngineKind kind;

  if (!g_test_subprocess ())
    {
      g_test_trap_subprocess (NULL, PATIENCE_US, G_TEST_SUBPROCESS_DEFAULT);
      g_test_trap_assert_passed ();
      g_test_trap_assert_stderr ("*ignoring TFG_MAX_PENDING_TASKS*lots*");
      return;
    }

  g_setenv ("TFG_ENGINE_TYPE", "", TRUE);
  g_setenv ("MXNET_ENGINE_TYPE", "NaiveEngine", TRUE);
  g_setenv ("TFG_CPU_WORKER_NTHREADS", "5", TRUE);
  g_setenv ("MXNET_CPU_WORKER_NTHREADS", "7", TRUE);
  g_setenv ("MXNET_CUSTOM_OP_NUM_THREADS", "3", TRUE);
  g_setenv ("TFG_MAX_PENDING_TASKS", "lots", TRUE);

  g_object_get (ENGINE, "kind", &kind, NULL);
  g_assert_cmpint (kind, ==, TFG_ENGINE_KIND_NAIVE);
  g_assert_cmpuint (engine_number ("workers"), ==, 5);
  g_assert_cmpuint (engine_number ("user-threads"), ==, 3);
  g_assert_cmpuint (engine_number ("max-pending-tasks"), ==, 1024);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/lifecycle/shutdown-drains-fails-deferred-and-joins",
                   test_shutdown_drains_fails_deferred_and_joins);
  g_test_add_func ("/lifecycle/shutdown-from-a-task-is-an-error",
                   test_shutdown_from_a_task_is_an_error);
  g_test_add_func ("/lifecycle/idle-engine-gives-back-threads-and-memory",
                   test_idle_engine_gives_back_threads_and_memory);
  g_test_add_func ("/lifecycle/a-child-fails-unfinished-work-and-goes-on",
                   test_a_child_fails_unfinished_work_and_goes_on);
  g_test_add_func ("/lifecycle/fork-beside-a-busy-thread", test_fork_beside_a_busy_thread);
  g_test_add_func ("/lifecycle/exit-with-work-pending", test_exit_with_work_pending);
  g_test_add_func ("/lifecycle/settings-come-from-the-environment",
                   test_settings_come_from_the_environment);
  return g_test_run ();
}
