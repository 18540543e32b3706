#include <glib/gstdio.h>

#include "support.h"
#include "tfg-cpu-count-private.h"

static gboolean
assert_few_pending (TfgCompletion *completion, gpointer counter, GError **error)
{
  g_assert_cmpuint (engine_number ("pending-tasks"), <=, 16);
  return count_task (completion, counter, error);
}

static void
test_pending_tasks_are_bounded (void)
{
  g_auto (Setting) bound = set_for_now ("max-pending-tasks", 16);
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  Counter runs = { 0 };

  for (guint i = 0; i < 2000; i++)
    {
      push_built_in (variable, TFG_ACCESS_UPDATE, 0, assert_few_pending, &runs);
      push_on (variable, TFG_ACCESS_UPDATE, assert_few_pending, &runs);
    }
  wait_all ();
  g_assert_cmpuint (counter_get (&runs), ==, 4000);
}

static void
test_fresh_inputs_do_not_pile_up (void)
{
  const gint64 size = 1 << 18;
  g_auto (Setting) workers = set_for_now ("workers", 2);
  g_auto (Setting) bound = set_for_now ("max-pending-bytes", 8 << 20);
  g_autoptr (TfgNDArray) sum = tfg_zeros (&size, 1, TFG_DTYPE_FLOAT32, NULL, NULL);

  for (guint i = 0; i < 300; i++)
    {
      g_autoptr (TfgNDArray) fresh = tfg_ones (&size, 1, TFG_DTYPE_FLOAT32, NULL, NULL);
      g_autoptr (TfgNDArray) slow = tfg_ndarray_tanh (sum, NULL);

      g_object_unref (sum);
      sum = tfg_ndarray_add (slow, fresh, NULL);
      g_assert_cmpuint (tfg_context_get_memory_in_use (tfg_context_get_default ()), <=, 16 << 20);
    }
  wait_all ();
  g_assert_cmpuint (engine_number ("pending-bytes"), ==, 0);
}

static void
test_a_pusher_that_is_needed_passes (void)
{
  g_auto (Setting) bound = set_for_now ("max-pending-tasks", 4);
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  TfgCompletion *holder = hold (variable, TFG_ACCESS_UPDATE);
  Counter runs = { 0 };
  Async async = { 0 };

  for (guint i = 0; i < 100; i++)
    push_built_in (variable, TFG_ACCESS_UPDATE, 0, count_task, &runs);
  g_assert_cmpuint (engine_number ("pending-tasks"), ==, 101);

  tfg_engine_wait_for_room_async (ENGINE, NULL, on_async_done, &async);
  iterate_while_due ();
  g_assert_cmpuint (counter_get (&async.done), ==, 0);

  let_go (holder);
  g_autoptr (GAsyncResult) result = async_run (&async);
  g_assert_true (tfg_engine_wait_for_room_finish (ENGINE, result, NULL));
  g_assert_cmpuint (engine_number ("pending-tasks"), <=, 2);
  wait_all ();
}

static gboolean
wait_for_pusher (TfgCompletion *completion, gpointer counter, GError **error)
{
  counter_wait (counter, 1);
  return TRUE;
}

static void
test_a_hidden_need_for_the_pusher_only_delays (void)
{
  g_auto (Setting) bound = set_for_now ("max-pending-tasks", 8);
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  Counter pushed = { 0 };
  Counter runs = { 0 };

  if (skip_if_naive ())
    return;

  push_on (variable, TFG_ACCESS_UPDATE, wait_for_pusher, &pushed);
  for (guint i = 0; i < 12; i++)
    push_built_in (variable, TFG_ACCESS_UPDATE, 0, count_task, &runs);
  counter_add (&pushed);
  wait_all ();
  g_assert_cmpuint (counter_get (&runs), ==, 12);
}

static gboolean
wait_for_built_in (TfgCompletion *completion, gpointer data, GError **error)
{
  atomic_int *n_inside = data;
  Counter runs = { 0 };

  g_assert_cmpint (atomic_fetch_add (n_inside, 1), <, 3);
  push_built_in (NULL, TFG_ACCESS_READ, 0, count_task, &runs);
  wait_all ();
  atomic_fetch_sub (n_inside, 1);
  return counter_get (&runs) == 1;
}

static void
test_a_flood_starts_no_flood_of_threads (void)
{
  g_auto (Setting) users = set_for_now ("user-threads", 3);
  atomic_int n_inside = 0;

  for (guint i = 0; i < 2000; i++)
    push_on (NULL, TFG_ACCESS_READ, wait_for_built_in, &n_inside);
  wait_all ();
}

static gboolean
meet_fifteen_others (TfgCompletion *completion, gpointer counters, GError **error)
{
  rendezvous (counters, 16);
  counter_wait ((Counter *) counters + 1, 1);
  return TRUE;
}

static void
test_blocked_users_leave_the_workers_free (void)
{
  g_auto (Setting) workers = set_for_now ("workers", 1);
  Counter counters[2] = { { 0 } };

  if (skip_if_naive ())
    return;

  for (guint i = 0; i < 16; i++)
    push_on (NULL, TFG_ACCESS_READ, meet_fifteen_others, counters);
  counter_wait (&counters[0], 16);
  push_built_in (NULL, TFG_ACCESS_READ, 0, count_task, &counters[1]);
  wait_all ();
}

static void
write_file (const char *root, const char *name, const char *text)
{
  g_autofree char *path = g_build_filename (root, name, NULL);
  g_autofree char *folder = g_path_get_dirname (path);

  g_assert_cmpint (g_mkdir_with_parents (folder, 0700), ==, 0);
  g_assert_true (g_file_set_contents (path, text, -1, NULL));
}

static void
test_control_group_quotas (void)
{
  g_autofree char *root = g_dir_make_tmp (NULL, NULL);

  g_assert_nonnull (root);
  write_file (root, "outer/cpu.max", "250000 100000\n");
  write_file (root, "outer/inner/cpu.max", "max 100000\n");
  write_file (root, "cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  write_file (root, "cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write_file (root, "cpu/free/cpu.cfs_quota_us", "-1\n");
  write_file (root, "cpu/free/cpu.cfs_period_us", "100000\n");

  g_assert_cmpuint (tfg_read_cpu_quota ("0::/outer/inner\n", root), ==, 3);
  g_assert_cmpuint (tfg_read_cpu_quota ("0::/\n", root), ==, G_MAXUINT);
  /* In a container the group's own path is not mounted, only the group. */
  g_assert_cmpuint (tfg_read_cpu_quota ("5:memory:/a\n4:cpu,cpuacct:/docker/1\n", root), ==, 1);
  g_assert_cmpuint (tfg_read_cpu_quota ("4:cpu:/free\nnonsense\n", root), ==, G_MAXUINT);

  g_autoptr (GSubprocess) removal = g_subprocess_new (0, NULL, "rm", "-r", root, NULL);
  g_assert_true (g_subprocess_wait_check (removal, NULL, NULL));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/limits/pending-tasks-are-bounded", test_pending_tasks_are_bounded);
  g_test_add_func ("/limits/fresh-inputs-do-not-pile-up", test_fresh_inputs_do_not_pile_up);
  g_test_add_func ("/limits/a-pusher-that-is-needed-passes", test_a_pusher_that_is_needed_passes);
  g_test_add_func ("/limits/a-hidden-need-for-the-pusher-only-delays",
                   test_a_hidden_need_for_the_pusher_only_delays);
  g_test_add_func ("/limits/a-flood-starts-no-flood-of-threads",
                   test_a_flood_starts_no_flood_of_threads);
  g_test_add_func ("/limits/blocked-users-leave-the-workers-free",
                   test_blocked_users_leave_the_workers_free);
  g_test_add_func ("/limits/control-group-quotas", test_control_group_quotas);
  return g_test_run ();
}
