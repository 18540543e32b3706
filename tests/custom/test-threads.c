#include <malloc.h>

#include "function-op.h"
#include "tfg-ndarray-private.h"
#include "tfg-raw-task-private.h"
#include "tfg-task-private.h"

static gboolean
meet_two_others (TfgCall *call, gpointer counter, GError **error)
{
  g_autoptr (TfgNDArray) input = tfg_call_get_input (call, 0, NULL);
  g_autoptr (TfgNDArray) slice = tfg_ndarray_slice (input, 0, 1, NULL);
  TfgContext *context = tfg_call_get_context (call);

  /* Each input holds the index of its context. */
  g_assert_cmpfloat (tfg_ndarray_to_value (slice, NULL), ==, tfg_context_get_index (context));
  g_assert_true (tfg_ndarray_get_context (slice) == context);
  g_assert_true (tfg_context_get_default () == context);

  rendezvous (counter, 3);
  return copy_forward (call, NULL, error);
}

static void
test_calls_overlap_on_one_input_and_across_contexts (void)
{
  if (skip_if_naive ())
    return;

  Counter inside = { 0 };
  g_autoptr (TfgCustomOp) op = function_op_new (meet_two_others, NULL, NULL, &inside);
  g_autoptr (TfgNDArray) here = filled (4, 0);
  g_autoptr (TfgNDArray) there =
      tfg_full ((gint64[]){ 4 }, 1, 1, TFG_DTYPE_FLOAT32, tfg_cpu (1, NULL), NULL);
  g_autoptr (TfgNDArray) a = apply (op, here);
  g_autoptr (TfgNDArray) b = apply (op, here);
  g_autoptr (TfgNDArray) c = apply (op, there);

  assert_all (a, 0);
  assert_all (b, 0);
  assert_all (c, 1);
}

static gboolean
block_until_released (TfgCall *call, gpointer data, GError **error)
{
  Counter *counters = data;

  counter_add (&counters[0]);
  counter_wait (&counters[1], 1);
  return copy_forward (call, NULL, error);
}

static void
test_at_the_limit_calls_take_turns_and_built_ins_go_on (void)
{
  if (skip_if_naive ())
    return;

  g_auto (Setting) workers = set_for_now ("workers", 1);
  g_auto (Setting) users = set_for_now ("user-threads", 1);
  Counter counters[2] = { { 0 } };
  g_autoptr (TfgCustomOp) op = function_op_new (block_until_released, NULL, NULL, counters);
  g_autoptr (TfgNDArray) input = filled (100000, 1);
  g_autoptr (TfgNDArray) a = apply (op, input);
  g_autoptr (TfgNDArray) b = apply (op, input);

  counter_wait (&counters[0], 1);
  g_autoptr (TfgNDArray) built_in = tfg_ndarray_add (input, input, NULL);
  assert_all (built_in, 2);
  g_assert_cmpuint (counter_get (&counters[0]), ==, 1);

  counter_add (&counters[1]);
  assert_all (a, 1);
  assert_all (b, 1);
}

/* Adds one through the host, after applying itself if the input is still above zero. */
static gboolean
count_down (TfgCall *call, gpointer op, GError **error)
{
  g_autoptr (TfgNDArray) input = tfg_call_get_input (call, 0, NULL);

  if (tfg_ndarray_to_value (input, NULL) == 0)
    return tfg_call_assign_scalar (call, 0, 0, error);

  g_autoptr (TfgNDArray) less = tfg_ndarray_subtract_scalar (input, 1, NULL);
  g_autoptr (TfgNDArray) inner = apply (*(TfgCustomOp **) op, less);
  return tfg_call_assign_scalar (call, 0, tfg_ndarray_to_value (inner, NULL) + 1, error);
}

static void
test_nested_a_hundred_deep (gconstpointer affinity)
{
  g_auto (Setting) workers = set_for_now ("workers", 1);
  g_auto (Setting) users = set_for_now ("user-threads", 1);
  g_autoptr (TfgCustomOp) op = NULL;
  g_autoptr (TfgNDArray) input = filled (1, 100);

  op = function_op_new (count_down, NULL, NULL, &op);
  tfg_custom_op_set_affinity (op, GPOINTER_TO_INT (affinity));
  g_autoptr (TfgNDArray) output = apply (op, input);
  assert_all (output, 100);
}

static gboolean
compute_and_read (TfgCall *call, gpointer data, GError **error)
{
  g_autoptr (TfgNDArray) input = tfg_call_get_input (call, 0, NULL);
  g_autoptr (TfgNDArray) sum = tfg_invoke ("sum", &input, 1, NULL, NULL);

  return tfg_call_assign_scalar (call, 0, tfg_ndarray_to_value (sum, NULL), error);
}

static void
test_more_calls_than_threads_each_reading_a_result (void)
{
  g_auto (Setting) workers = set_for_now ("workers", 1);
  g_auto (Setting) users = set_for_now ("user-threads", 2);
  g_autoptr (TfgCustomOp) op = function_op_new (compute_and_read, NULL, NULL, NULL);
  g_autoptr (GPtrArray) outputs = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; i < 40; i++)
    {
      g_autoptr (TfgNDArray) input = filled (20000, i);

      g_ptr_array_add (outputs, apply (op, input));
    }
  for (guint i = 0; i < outputs->len; i++)
    assert_all (outputs->pdata[i], 20000.0 * i);
}

static gboolean
draw (TfgCall *call, gpointer data, GError **error)
{
  g_autoptr (TfgNDArray) noise = tfg_invoke ("random_uniform", NULL, 0, NAMES ("shape=1"), NULL);

  return tfg_call_assign (call, 0, noise, error);
}

static void
test_random_numbers_follow_push_order (void)
{
  g_autoptr (TfgCustomOp) op = function_op_new (draw, NULL, NULL, NULL);
  g_autoptr (TfgNDArray) late = filled (1, 0);
  g_autoptr (TfgNDArray) early = filled (1, 0);
  double draws[2][2];

  /* The second time, the call that was pushed first runs last. */
  for (guint round = 0; round < 2; round++)
    {
      TfgCompletion *holder = round == 1 ? hold_array (late) : NULL;

      tfg_seed (5);
      g_autoptr (TfgNDArray) first = apply (op, late);
      g_autoptr (TfgNDArray) second = apply (op, early);
      draws[round][1] = tfg_ndarray_to_value (second, NULL);
      g_clear_pointer (&holder, let_go);
      draws[round][0] = tfg_ndarray_to_value (first, NULL);
    }

  g_assert_cmpmem (draws[0], sizeof draws[0], draws[1], sizeof draws[1]);
  g_assert_cmpfloat (draws[0][0], !=, draws[0][1]);
}

static GThread *main_thread;

static gboolean
infer_on_main_thread (TfgInferCall *call, GError **error)
{
  return g_thread_self () == main_thread;
}

static gboolean
copy_on_main_thread (TfgCall *call, gpointer data, GError **error)
{
  return g_thread_self () == main_thread && copy_forward (call, data, error);
}

static gboolean
apply_other (TfgCall *call, gpointer op, GError **error)
{
  g_autoptr (TfgNDArray) input = tfg_call_get_input (call, 0, NULL);
  g_autoptr (TfgNDArray) output = apply (op, input);

  return tfg_call_assign (call, 0, output, error);
}

static void
test_a_pool_operator_applies_a_main_context_one (void)
{
  g_autoptr (TfgCustomOp) inner =
      function_op_new (copy_on_main_thread, NULL, infer_on_main_thread, NULL);
  g_autoptr (TfgCustomOp) outer = function_op_new (apply_other, NULL, NULL, inner);
  g_autoptr (TfgNDArray) input = filled (4, 3);

  tfg_custom_op_set_affinity (inner, TFG_AFFINITY_MAIN_CONTEXT);
  g_autoptr (TfgNDArray) output = apply (outer, input);
  assert_all (output, 3);
}

#define N_CALLERS 8
#define N_CALLS 12500

static atomic_uint n_runs;
static atomic_uint n_finalized;

static gboolean
add_one (TfgCall *call, gpointer data, GError **error)
{
  g_autoptr (TfgNDArray) input = tfg_call_get_input (call, 0, NULL);
  g_autoptr (TfgNDArray) output = tfg_ndarray_add_scalar (input, 1, NULL);

  atomic_fetch_add (&n_runs, 1);
  return tfg_call_assign (call, 0, output, error);
}

static void
count_finalized (gpointer unused)
{
  atomic_fetch_add (&n_finalized, 1);
}

static TfgCustomOp *
make_adder (GHashTable *parameters, gpointer data, GError **error)
{
  TfgCustomOp *op = function_op_new (add_one, NULL, NULL, NULL);

  g_object_set_data_full (G_OBJECT (op), "end", op, count_finalized);
  return op;
}

/* Half the threads share one instance, and half make one for each call. */
static gpointer
call_many_times (gpointer op)
{
  g_autoptr (TfgNDArray) count = filled (32, 0);

  for (guint i = 0; i < N_CALLS; i++)
    {
      g_autoptr (TfgNDArray) previous = count;

      count = op != NULL ? apply (op, previous) : tfg_invoke ("adder", &previous, 1, NULL, NULL);
    }
  assert_all (count, N_CALLS);
  return NULL;
}

/* Returns the size of the heap afterwards. */
static gsize
call_from_many_threads (TfgCustomOp *shared)
{
  GThread *threads[N_CALLERS];

  for (guint i = 0; i < N_CALLERS; i++)
    threads[i] = g_thread_new ("caller", call_many_times, i % 2 == 0 ? shared : NULL);
  for (guint i = 0; i < N_CALLERS; i++)
    g_thread_join (threads[i]);
  wait_all ();

  g_assert_cmpuint (atomic_exchange (&n_runs, 0), ==, (guint64) N_CALLERS * N_CALLS);
  g_assert_cmpuint (atomic_exchange (&n_finalized, 0), ==, (guint64) N_CALLERS / 2 * N_CALLS);
  g_assert_cmpuint (memory_in_use (), ==, 0);
  return mallinfo2 ().uordblks;
}

static void
test_many_calls_from_many_threads (void)
{
  g_autoptr (TfgCustomOp) shared = function_op_new (add_one, NULL, NULL, NULL);

  g_assert_true (tfg_custom_op_register ("adder", NULL, make_adder, NULL, NULL, NULL));

  /* The first round fills the threads' pools of tasks, which take about 8 MB. A hundred bytes lost
   * with each call of the second would take 10. */
  gsize heap_before = call_from_many_threads (shared);
  gsize heap_after = call_from_many_threads (shared);
  g_assert_cmpuint (heap_after, <, heap_before + (8 << 20));
}

/* Its dispose lets the main loop run before it returns, as another thread's loop may. */
typedef TfgCustomOp SlowToGo;
typedef TfgCustomOpClass SlowToGoClass;

GType slow_to_go_get_type (void);
G_DEFINE_TYPE (SlowToGo, slow_to_go, TFG_TYPE_CUSTOM_OP)

static void
slow_to_go_dispose (GObject *object)
{
  G_OBJECT_CLASS (slow_to_go_parent_class)->dispose (object);
  g_main_context_iteration (NULL, FALSE);
}

static gboolean
slow_to_go_forward (TfgCustomOp *self, TfgCall *call, GError **error)
{
  return copy_forward (call, NULL, error);
}

static void
slow_to_go_class_init (SlowToGoClass *klass)
{
  G_OBJECT_CLASS (klass)->dispose = slow_to_go_dispose;
  klass->forward = slow_to_go_forward;
}

static void
slow_to_go_init (SlowToGo *self)
{
}

/* Outlasts a dispatch's millisecond, so that each iteration gives one signal. */
static void
count_slowly (Counter *counter)
{
  g_usleep (2000);
  counter_add (counter);
}

static void
test_signals_may_come_while_the_operator_is_disposed (void)
{
  TfgCustomOp *op = g_object_new (slow_to_go_get_type (), NULL);
  g_autoptr (TfgNDArray) input = filled (4, 1);
  Counter completed = { 0 };

  iterate_while_due ();
  g_signal_connect_swapped (op, "completed", G_CALLBACK (count_slowly), &completed);
  for (int i = 0; i < 3; i++)
    g_object_unref (apply (op, input));
  wait_all ();

  g_object_unref (op);
  iterate_while_due ();
  g_assert_cmpuint (counter_get (&completed), ==, 3);
}

static TfgVariable *awaited_by_infer;

/* The ready task has every wait look again, so that either side may be first to see the cycle. */
static gboolean
infer_after_its_caller (TfgInferCall *call, GError **error)
{
  static Counter bystanders;

  push_on_main (NULL, TFG_ACCESS_READ, count_task, &bystanders);
  return tfg_variable_wait (awaited_by_infer, error);
}

static gboolean
apply_in_task (TfgCompletion *completion, gpointer op, GError **error)
{
  g_autoptr (TfgNDArray) input = filled (4, 1);
  g_autoptr (TfgNDArray) output = tfg_custom_op_apply (op, &input, 1, error);

  return output != NULL;
}

static void
test_infer_that_waits_for_its_caller_fails (void)
{
  g_autoptr (TfgCustomOp) op = function_op_new (copy_forward, NULL, infer_after_its_caller, NULL);
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  g_autoptr (GError) error = NULL;

  awaited_by_infer = variable;
  tfg_custom_op_set_affinity (op, TFG_AFFINITY_MAIN_CONTEXT);
  push_on (variable, TFG_ACCESS_UPDATE, apply_in_task, op);

  g_assert_false (tfg_variable_wait (variable, &error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_WOULD_DEADLOCK);
  wait_all ();
}

static gboolean
delete_in_forward (TfgCall *call, gpointer variable, GError **error)
{
  return tfg_variable_delete (variable, NULL, NULL, NULL, error);
}

static gboolean
do_nothing (TfgRawTask *task, GError **error)
{
  return TRUE;
}

static void
test_a_refused_deletion_leaves_its_variable (void)
{
  static const TfgRawTaskClass klass = { do_nothing };
  g_autoptr (TfgVariable) variable = tfg_variable_new ();
  g_autoptr (TfgCustomOp) op = function_op_new (delete_in_forward, NULL, NULL, variable);
  g_autoptr (TfgNDArray) input = filled (1, 0);
  TfgCompletion *holder = hold_array (input);
  g_autoptr (TfgNDArray) output = apply (op, input);
  TfgRawTask *reader = tfg_raw_task_new (&klass, "reader", tfg_context_get_default (), 2, 0);

  tfg_raw_task_use (reader, output->raw.storage->variable, TFG_USE_READ);
  tfg_raw_task_use (reader, tfg_variable_get_raw (variable), TFG_USE_READ);
  g_assert_true (tfg_raw_task_push (reader, NULL));
  let_go (holder);

  assert_fails (output, "could never run");
  g_assert_true (tfg_variable_delete (variable, NULL, NULL, NULL, NULL));
  wait_all ();
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  main_thread = g_thread_self ();

  g_test_add_func ("/custom/calls-overlap-on-one-input-and-across-contexts",
                   test_calls_overlap_on_one_input_and_across_contexts);
  g_test_add_func ("/custom/at-the-limit-calls-take-turns-and-built-ins-go-on",
                   test_at_the_limit_calls_take_turns_and_built_ins_go_on);
  g_test_add_data_func ("/custom/nested-a-hundred-deep/pool", GINT_TO_POINTER (TFG_AFFINITY_POOL),
                        test_nested_a_hundred_deep);
  g_test_add_data_func ("/custom/nested-a-hundred-deep/main-context",
                        GINT_TO_POINTER (TFG_AFFINITY_MAIN_CONTEXT), test_nested_a_hundred_deep);
  g_test_add_func ("/custom/more-calls-than-threads-each-reading-a-result",
                   test_more_calls_than_threads_each_reading_a_result);
  g_test_add_func ("/custom/random-numbers-follow-push-order",
                   test_random_numbers_follow_push_order);
  g_test_add_func ("/custom/a-pool-operator-applies-a-main-context-one",
                   test_a_pool_operator_applies_a_main_context_one);
  g_test_add_func ("/custom/many-calls-from-many-threads", test_many_calls_from_many_threads);
  g_test_add_func ("/custom/signals-may-come-while-the-operator-is-disposed",
                   test_signals_may_come_while_the_operator_is_disposed);
  g_test_add_func ("/custom/infer-that-waits-for-its-caller-fails",
                   test_infer_that_waits_for_its_caller_fails);
  g_test_add_func ("/custom/a-refused-deletion-leaves-its-variable",
                   test_a_refused_deletion_leaves_its_variable);
  return g_test_run ();
}
