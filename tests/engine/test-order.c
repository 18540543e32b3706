#include "support.h"
#include "tfg-parallel-private.h"
#include "tfg-raw-task-private.h"
#include "tfg-task-private.h"

static gboolean
meet_one_other (TfgCompletion *completion, gpointer counter, GError **error)
{
  rendezvous (counter, 2);
  return TRUE;
}

static void
test_reads_run_together (void)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  g_auto (Setting) workers = set_for_now ("workers", 2);
  Counter users = { 0 };
  Counter built_ins = { 0 };

  if (skip_if_naive ())
    return;

  for (guint i = 0; i < 2; i++)
    {
      push_on (variable, TFG_ACCESS_READ, meet_one_other, &users);
      push_built_in (variable, TFG_ACCESS_READ, 0, meet_one_other, &built_ins);
    }
  wait_all ();
  g_assert_cmpuint (counter_get (&users) + counter_get (&built_ins), ==, 4);
}

static void
test_write_waits_for_earlier_reads (void)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  TfgCompletion *first = hold (variable, TFG_ACCESS_READ);
  TfgCompletion *second = hold (variable, TFG_ACCESS_READ);
  Counter writes = { 0 };

  g_assert_true (tfg_variable_wait (variable, NULL));
  assert_pending (variable, TFG_ACCESS_UPDATE);

  push_on (variable, TFG_ACCESS_UPDATE, count_task, &writes);
  let_go (second);
  assert_pending (variable, TFG_ACCESS_READ);
  g_assert_cmpuint (counter_get (&writes), ==, 0);

  let_go (first);
  g_assert_true (tfg_variable_wait_to_write (variable, NULL));
  g_assert_cmpuint (counter_get (&writes), ==, 1);
  g_assert_cmpuint (tfg_variable_get_version (variable), ==, 1);
}

static void
test_independent_work_overtakes (void)
{
  g_autoptr (TfgVariable) held = tfg_variable_new ();
  g_autoptr (TfgVariable) other = tfg_variable_new ();
  TfgCompletion *holder = hold (held, TFG_ACCESS_UPDATE);
  Counter behind = { 0 };
  Counter beside = { 0 };

  push_built_in (held, TFG_ACCESS_READ, 0, count_task, &behind);
  push_built_in (other, TFG_ACCESS_UPDATE, 0, count_task, &beside);
  g_assert_true (tfg_variable_wait (other, NULL));
  g_assert_cmpuint (counter_get (&beside), ==, 1);
  g_assert_cmpuint (counter_get (&behind), ==, 0);

  let_go (holder);
  wait_all ();
  g_assert_cmpuint (counter_get (&behind), ==, 1);
}

static void
test_repeated_variables_count_once (void)
{
  g_autoptr (TfgVariable) a = tfg_variable_new ();
  g_autoptr (TfgVariable) b = tfg_variable_new ();
  Counter runs = { 0 };

  g_assert_true (tfg_engine_push_func (ENGINE, NULL, (TfgVariable *[]){ a, b, a, b }, 4,
                                       (TfgVariable *[]){ a, a }, 2, count_task, &runs, NULL,
                                       NULL));
  wait_all ();
  g_assert_cmpuint (counter_get (&runs), ==, 1);
  g_assert_cmpuint (tfg_variable_get_version (a), ==, 1);
  g_assert_cmpuint (tfg_variable_get_version (b), ==, 0);
}

static void
test_task_is_reusable (void)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  Counter events = { 0 };
  TfgTask *task = tfg_task_new ("again", count_task, &events, (GDestroyNotify) count_signal);
  TfgCompletion *holder = hold (variable, TFG_ACCESS_UPDATE);

  g_assert_true (tfg_task_add_variable (task, variable, TFG_ACCESS_UPDATE, NULL));
  for (guint i = 0; i < 100; i++)
    g_assert_true (tfg_engine_push (ENGINE, task, NULL));
  g_object_unref (task);
  g_assert_cmpuint (counter_get (&events), ==, 0);

  let_go (holder);
  wait_all ();
  /* A hundred runs, and the data's destructor. */
  g_assert_cmpuint (counter_get (&events), ==, 101);
}

static GString *run_order;

static gboolean
note_letter (TfgCompletion *completion, gpointer letter, GError **error)
{
  g_string_append (run_order, letter);
  return TRUE;
}

static void
test_priorities_order_ready_tasks (gconstpointer built_in)
{
  static const char *const letters[] = { "a", "b", "c", "d", "e", "f" };
  static const int priorities[] = { 0, 5, -3, 5, 0, 9 };
  g_auto (Setting) workers = set_for_now ("workers", 1);
  g_auto (Setting) users = set_for_now ("user-threads", 1);
  g_autoptr (TfgVariable) gate = tfg_variable_new ();
  TfgCompletion *holder = hold (gate, TFG_ACCESS_UPDATE);
  g_autoptr (GString) order = run_order = g_string_new (NULL);

  for (guint i = 0; i < G_N_ELEMENTS (letters); i++)
    {
      g_autoptr (TfgTask) task = tfg_task_new (NULL, note_letter, (gpointer) letters[i], NULL);

      tfg_task_set_priority (task, priorities[i]);
      tfg_task_add_variable (task, gate, TFG_ACCESS_READ, NULL);
      if (built_in)
        push_built_in (gate, TFG_ACCESS_READ, priorities[i], note_letter, (gpointer) letters[i]);
      else
        tfg_engine_push (ENGINE, task, NULL);
    }
  /* A dependency outranks any priority. */
  push_built_in (gate, TFG_ACCESS_UPDATE, 100, note_letter, "z");

  let_go (holder);
  wait_all ();
  g_assert_cmpstr (order->str, ==, "fbdaecz");
}

static void
test_deletion_is_ordered (void)
{
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  g_autoptr (GError) pushed = NULL;
  g_autoptr (GError) deleted = NULL;
  TfgCompletion *reader = hold (variable, TFG_ACCESS_READ);
  Counter deletions = { 0 };

  push_on (variable, TFG_ACCESS_UPDATE, fail_task, "before the deletion");
  g_assert_true (
      tfg_variable_delete (variable, (TfgDeleteFunc) count_signal, &deletions, NULL, NULL));
  g_assert_false (tfg_engine_push_func (ENGINE, "late", &variable, 1, NULL, 0, count_task,
                                        &deletions, NULL, &pushed));
  g_assert_error (pushed, TFG_ERROR, TFG_ERROR_RELEASED);
  g_assert_false (tfg_variable_delete (variable, NULL, NULL, NULL, &deleted));
  g_assert_error (deleted, TFG_ERROR, TFG_ERROR_RELEASED);
  g_assert_cmpuint (counter_get (&deletions), ==, 0);

  let_go (reader);
  assert_wait_all_fails ("before the deletion");
  g_assert_cmpuint (counter_get (&deletions), ==, 1);
}

static void
meet_in_slice (gint64 slice, guint lane, gpointer data)
{
  Counter *counters = data;

  counter_add (&counters[1 + lane]);
  rendezvous (&counters[0], 3);
}

static gboolean
split_in_three (TfgCompletion *completion, gpointer counters, GError **error)
{
  tfg_parallel_for (3, 8, meet_in_slice, counters);
  return TRUE;
}

static void
test_slices_overlap_on_distinct_lanes (void)
{
  g_auto (Setting) workers = set_for_now ("workers", 3);
  Counter counters[4] = { { 0 } };

  push_built_in (NULL, TFG_ACCESS_READ, 0, split_in_three, counters);
  wait_all ();
  for (guint lane = 0; lane < 3; lane++)
    g_assert_cmpuint (counter_get (&counters[1 + lane]), ==, 1);
}

typedef struct
{
  GThread *waiter;
  Counter arrivals;
  gboolean has_waiter_helped;
} Meeting;

static void
meet_and_look_for_waiter (gint64 slice, guint lane, gpointer data)
{
  Meeting *meeting = data;

  if (g_thread_self () == meeting->waiter)
    meeting->has_waiter_helped = TRUE;
  rendezvous (&meeting->arrivals, 2);
}

static gboolean
split_in_two (TfgRawTask *task, GError **error)
{
  Meeting *meeting = *(Meeting **) task->payload;

  tfg_parallel_for (2, 2, meet_and_look_for_waiter, meeting);
  return TRUE;
}

/* The task and its second slice go to the waiter or to a worker, whichever comes first. */
static gboolean
waiter_takes_slice (gint64 cost)
{
  static const TfgRawTaskClass klass = { split_in_two };
  TfgRawTask *task =
      tfg_raw_task_new (&klass, "split", tfg_context_get_default (), 0, sizeof (Meeting *));
  Meeting meeting = { g_thread_self () };

  *(Meeting **) task->payload = &meeting;
  task->cost = cost;
  g_assert_true (tfg_raw_task_push (task, NULL));
  wait_all ();
  g_assert_cmpuint (counter_get (&meeting.arrivals), ==, 2);
  return meeting.has_waiter_helped;
}

static void
test_waiter_helps_only_short_tasks (void)
{
  g_auto (Setting) workers = set_for_now ("workers", 2);
  gint64 deadline = g_get_monotonic_time () + 20 * G_TIME_SPAN_SECOND;

  if (skip_if_naive ())
    return;

  while (!waiter_takes_slice (TFG_INLINE_COST + 1))
    g_assert_cmpint (g_get_monotonic_time (), <, deadline);
  for (guint i = 0; i < 100; i++)
    g_assert_false (waiter_takes_slice (G_MAXINT32));
}

typedef struct
{
  GThread *thread;
  Counter n_runs;
} Runner;

static gboolean
note_runner (TfgRawTask *task, GError **error)
{
  Runner *runner = *(Runner **) task->payload;

  runner->thread = g_thread_self ();
  counter_add (&runner->n_runs);
  return TRUE;
}

static void
push_short_task (Runner *runner)
{
  static const TfgRawTaskClass klass = { note_runner };
  TfgRawTask *task =
      tfg_raw_task_new (&klass, "short", tfg_context_get_default (), 0, sizeof (Runner *));

  *(Runner **) task->payload = runner;
  task->cost = TFG_INLINE_COST + 1;
  g_assert_true (tfg_raw_task_push (task, NULL));
}

static void
test_task_runs_without_the_expected_wait (void)
{
  g_auto (Setting) workers = set_for_now ("workers", 2);
  gint64 deadline = g_get_monotonic_time () + 20 * G_TIME_SPAN_SECOND;
  Runner runner = { 0 };

  if (skip_if_naive ())
    return;

  for (guint round = 0; round < 20; round++)
    {
      do
        {
          g_assert_cmpint (g_get_monotonic_time (), <, deadline);
          push_short_task (&runner);
          wait_all ();
        }
      while (runner.thread != g_thread_self ());

      guint n_runs = counter_get (&runner.n_runs);

      push_short_task (&runner);
      counter_wait (&runner.n_runs, n_runs + 1);
      g_assert_true (runner.thread != g_thread_self ());
      wait_all ();
    }
}

static gboolean
run_until_told (TfgRawTask *task, GError **error)
{
  Counter *steps = *(Counter **) task->payload;

  counter_add (steps);
  counter_wait (steps, 2);
  return TRUE;
}

static gpointer
push_cheap_task (gpointer steps)
{
  static const TfgRawTaskClass klass = { run_until_told };
  TfgRawTask *task =
      tfg_raw_task_new (&klass, "cheap", tfg_context_get_default (), 0, sizeof (Counter *));

  *(Counter **) task->payload = steps;
  task->cost = 0;
  g_assert_true (tfg_raw_task_push (task, NULL));
  return NULL;
}

/* That no worker has been needed yet does not mean that none can be started. */
static void
test_waiting_before_any_worker_keeps_the_engine_threaded (void)
{
  g_auto (Setting) workers = set_for_now ("workers", 2);
  Counter steps = { 0 };
  TfgEngineKind kind;

  if (skip_if_naive ())
    return;

  g_assert_true (tfg_shutdown (NULL));
  GThread *pusher = g_thread_new ("pusher", push_cheap_task, &steps);

  counter_wait (&steps, 1);
  g_assert_false (tfg_engine_wait_all_timed (ENGINE, 20000, NULL));
  counter_add (&steps);
  g_thread_join (pusher);

  g_object_get (ENGINE, "kind", &kind, NULL);
  g_assert_cmpint (kind, ==, TFG_ENGINE_KIND_THREADED);
}

static void
mark_range (gint64 begin, gint64 end, gpointer marks)
{
  g_assert_cmpint (begin % 7, ==, 0);
  for (gint64 i = begin; i < end; i++)
    ((guint8 *) marks)[i]++;
}

static void
test_ranges_cover_once (void)
{
  g_auto (Setting) workers = set_for_now ("workers", 3);

  for (gint64 length = 0; length < 200; length++)
    {
      guint8 marks[201] = { 0 };

      tfg_parallel_range (length, 7, mark_range, marks);
      for (gint64 i = 0; i < (gint64) sizeof marks; i++)
        g_assert_cmpuint (marks[i], ==, i < length);
    }
}

/* Random programs. Each step mixes the cells that it reads into the one that it writes, in a way
 * that tells any two orders apart. Threads share variables, so the sequential run follows the order
 * in which the engine took the pushes. */

#define N_CELLS 12
#define N_PUSHERS 4
#define N_STEPS 3000

typedef struct
{
  guint64 *cells;
  guint reads[2];
  guint write;
  guint64 sequence;
  guint64 result;
} Step;

typedef struct
{
  TfgVariable **variables;
  guint64 *cells;
  guint32 seed;
  Step steps[N_STEPS];
} Pusher;

static guint64
apply_step (const Step *step, guint64 *cells)
{
  return cells[step->write] =
             cells[step->write] * 31 + cells[step->reads[0]] * 17 + cells[step->reads[1]] + 1;
}

static gboolean
run_step (TfgRawTask *task, GError **error)
{
  Step *step = *(Step **) task->payload;

  step->sequence = task->sequence;
  step->result = apply_step (step, step->cells);
  return TRUE;
}

static gpointer
push_program (gpointer data)
{
  static const TfgRawTaskClass klass = { run_step };
  Pusher *pusher = data;
  g_autoptr (GRand) random = g_rand_new_with_seed (pusher->seed);

  for (guint i = 0; i < N_STEPS; i++)
    {
      TfgRawTask *task =
          tfg_raw_task_new (&klass, "step", tfg_context_get_default (), 3, sizeof (Step *));
      Step *step = *(Step **) task->payload = &pusher->steps[i];

      step->cells = pusher->cells;
      step->write = g_rand_int_range (random, 0, N_CELLS);
      tfg_raw_task_use (task, tfg_variable_get_raw (pusher->variables[step->write]),
                        TFG_USE_UPDATE);
      for (guint j = 0; j < 2; j++)
        {
          step->reads[j] = g_rand_int_range (random, 0, N_CELLS);
          tfg_raw_task_use (task, tfg_variable_get_raw (pusher->variables[step->reads[j]]),
                            TFG_USE_READ);
        }
      task->cost = g_rand_boolean (random) ? 1 : G_MAXINT64;
      task->priority = g_rand_int_range (random, -1, 2);
      g_assert_true (tfg_raw_task_push (task, NULL));

      if (g_rand_int_range (random, 0, 100) == 0)
        g_assert_true (tfg_variable_wait_timed (
            pusher->variables[step->write], g_rand_int_range (random, 0, 3), PATIENCE_US, NULL));
    }
  return NULL;
}

static int
compare_sequences (gconstpointer a, gconstpointer b)
{
  return (*(Step *const *) a)->sequence < (*(Step *const *) b)->sequence ? -1 : 1;
}

static void
test_random_programs_match_a_sequential_run (gconstpointer n_workers)
{
  g_auto (Setting) workers = set_for_now ("workers", GPOINTER_TO_UINT (n_workers));
  g_auto (Setting) bound = set_for_now ("max-pending-tasks", 64);
  g_autoptr (GPtrArray) variables = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (GPtrArray) steps = g_ptr_array_new ();
  g_autofree Pusher *pushers = g_new0 (Pusher, N_PUSHERS);
  GThread *threads[N_PUSHERS];
  guint64 cells[N_CELLS] = { 0 };
  guint64 expected[N_CELLS] = { 0 };

  for (guint i = 0; i < N_CELLS; i++)
    g_ptr_array_add (variables, tfg_variable_new ());
  for (guint i = 0; i < N_PUSHERS; i++)
    {
      pushers[i].variables = (TfgVariable **) variables->pdata;
      pushers[i].cells = cells;
      pushers[i].seed = g_test_rand_int ();
      threads[i] = g_thread_new ("pusher", push_program, &pushers[i]);
    }
  for (guint i = 0; i < N_PUSHERS; i++)
    g_thread_join (threads[i]);
  wait_all ();

  for (guint i = 0; i < N_PUSHERS; i++)
    for (guint j = 0; j < N_STEPS; j++)
      {
        g_assert_true (j == 0 || pushers[i].steps[j].sequence > pushers[i].steps[j - 1].sequence);
        g_ptr_array_add (steps, &pushers[i].steps[j]);
      }
  g_ptr_array_sort (steps, compare_sequences);
  for (guint i = 0; i < steps->len; i++)
    g_assert_cmpuint (((Step *) steps->pdata[i])->result, ==,
                      apply_step (steps->pdata[i], expected));
  g_assert_cmpmem (cells, sizeof cells, expected, sizeof expected);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/engine/reads-run-together", test_reads_run_together);
  g_test_add_func ("/engine/write-waits-for-earlier-reads", test_write_waits_for_earlier_reads);
  g_test_add_func ("/engine/independent-work-overtakes", test_independent_work_overtakes);
  g_test_add_func ("/engine/repeated-variables-count-once", test_repeated_variables_count_once);
  g_test_add_func ("/engine/task-is-reusable", test_task_is_reusable);
  g_test_add_data_func ("/engine/priorities-order-ready-tasks/built-in", "yes",
                        test_priorities_order_ready_tasks);
  g_test_add_data_func ("/engine/priorities-order-ready-tasks/users", NULL,
                        test_priorities_order_ready_tasks);
  g_test_add_func ("/engine/deletion-is-ordered", test_deletion_is_ordered);
  g_test_add_func ("/engine/slices-overlap-on-distinct-lanes",
                   test_slices_overlap_on_distinct_lanes);
  g_test_add_func ("/engine/waiter-helps-only-short-tasks", test_waiter_helps_only_short_tasks);
  g_test_add_func ("/engine/task-runs-without-the-expected-wait",
                   test_task_runs_without_the_expected_wait);
  g_test_add_func ("/engine/ranges-cover-once", test_ranges_cover_once);
  g_test_add_data_func ("/engine/random-programs-match-a-sequential-run/1-worker",
                        GUINT_TO_POINTER (1), test_random_programs_match_a_sequential_run);
  g_test_add_data_func ("/engine/random-programs-match-a-sequential-run/4-workers",
                        GUINT_TO_POINTER (4), test_random_programs_match_a_sequential_run);
  g_test_add_func ("/engine/waiting-before-any-worker-keeps-it-threaded",
                   test_waiting_before_any_worker_keeps_the_engine_threaded);
  return g_test_run ();
}
