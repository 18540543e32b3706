#include "config.h"

#include <pthread.h>

#include "function-op.h"
#include "tfg-cached-op-private.h"
#include "tfg-ndarray-private.h"
#include "tfg-planner-private.h"
#include "tfg-symbol-private.h"

#define N_THREADS 4

/* Takes @input. */
static TfgSymbol *
chain (TfgSymbol *input, const char *name, const char *const *parameters)
{
  g_autoptr (TfgSymbol) owned = input;
  g_autoptr (GError) error = NULL;
  TfgSymbol *node = tfg_symbol_new_operator (name, &owned, 1, parameters, NULL, &error);

  g_assert_no_error (error);
  return node;
}

static TfgSymbol *
combine (const char *name, TfgSymbol *a, TfgSymbol *b)
{
  g_autoptr (TfgSymbol) first = a;
  g_autoptr (TfgSymbol) second = b;

  return tfg_symbol_new_operator (name, (TfgSymbol *[]){ a, b }, 2, NULL, NULL, NULL);
}

static TfgSymbol *
variable (const char *name)
{
  return tfg_symbol_new_variable (name, NULL);
}

static TfgExecutor *
bind_with_gradient (TfgSymbol *symbol, TfgNDArray *x)
{
  g_autoptr (GError) error = NULL;
  TfgExecutor *executor = tfg_executor_new (symbol, NULL);

  tfg_executor_set_array (executor, "x", x, NULL);
  tfg_executor_request_grad (executor, "x", TFG_GRAD_REQUEST_WRITE, NULL, NULL);
  tfg_executor_bind (executor, NULL, &error);
  g_assert_no_error (error);
  return executor;
}

static void
check_passes (TfgExecutor *executor, double output, double gradient)
{
  g_autoptr (GPtrArray) outputs = tfg_executor_get_outputs (executor);

  g_assert_true (tfg_executor_forward (executor, TRUE, NULL));
  g_assert_true (tfg_executor_backward (executor, NULL, 0, NULL));
  assert_all (outputs->pdata[0], output);
  assert_all (tfg_executor_get_grad (executor, "x", NULL), gradient);
}

static gpointer
run_deep_graph (gpointer data)
{
  guint depth = GPOINTER_TO_UINT (data);
  g_autoptr (TfgSymbol) net = variable ("x");
  g_autoptr (TfgNDArray) x = filled (3, 0);

  for (guint i = 0; i < depth / 2; i++)
    net = chain (chain (net, "add", NAMES ("scalar=1")), "multiply", NAMES ("scalar=1"));

  g_autoptr (TfgExecutor) executor = bind_with_gradient (net, x);
  g_autoptr (TfgSymbol) y = variable ("y");
  g_autoptr (TfgSymbol) other = tfg_symbol_substitute (net, NAMES ("x"), &y, 1, NULL);
  g_auto (GStrv) names = tfg_symbol_list_variables (other);

  check_passes (executor, depth / 2.0, 1);
  g_assert_cmpstrv (names, NAMES ("y"));
  return NULL;
}

/* The stack has less than a word for each node. */
static void
test_depth_needs_no_stack (void)
{
  pthread_attr_t attributes;
  pthread_t thread;

  pthread_attr_init (&attributes);
  pthread_attr_setstacksize (&attributes, 768 << 10);
  g_assert_cmpint (pthread_create (&thread, &attributes, run_deep_graph, GUINT_TO_POINTER (100000)),
                   ==, 0);
  pthread_join (thread, NULL);
  pthread_attr_destroy (&attributes);
}

/* x times (w + 1). */
static TfgCachedOp *
new_scaling (void)
{
  g_autoptr (TfgSymbol) net =
      combine ("multiply", variable ("x"), chain (variable ("w"), "add", NAMES ("scalar=1")));

  return tfg_cached_op_new (net, NAMES ("w"), NULL);
}

static void
check_scaling (TfgCachedOp *op, gint64 size, TfgNDArray *w, double factor)
{
  g_autoptr (TfgNDArray) x = filled (size, 2);
  g_autoptr (GPtrArray) outputs = tfg_cached_op_apply_all (op, (TfgNDArray *[]){ x, w }, 2, NULL);

  assert_all (outputs->pdata[0], 2 * factor);
}

static void
test_one_plan_for_each_shape (void)
{
  g_autoptr (TfgCachedOp) op = new_scaling ();
  g_autoptr (TfgNDArray) w = filled (1, 2);

  for (guint i = 0; i < 30; i++)
    check_scaling (op, 1 + i % 3, w, 3);
  g_assert_cmpuint (tfg_cached_op_count_plans (op), ==, 3);

  /* The plan that is in use outlives a flood of others. */
  for (guint i = 0; i < 100; i++)
    {
      check_scaling (op, 10 + i, w, 3);
      check_scaling (op, 1, w, 3);
    }
  g_assert_cmpuint (tfg_cached_op_count_plans (op), ==, 103);
}

typedef struct
{
  TfgCachedOp *op;
  TfgNDArray *shared_weight;
  Counter started;
} Crowd;

static gpointer
call_from_thread (gpointer data)
{
  Crowd *crowd = data;
  guint number = counter_add (&crowd->started);
  g_autoptr (TfgNDArray) own_weight = filled (1, number);

  counter_wait (&crowd->started, N_THREADS);
  for (guint i = 0; i < 200; i++)
    if (i % 3 == 0)
      check_scaling (crowd->op, 1 + (i * number) % 50, own_weight, number + 1);
    else
      check_scaling (crowd->op, 1 + (i * number) % 50, crowd->shared_weight, 11);
  return NULL;
}

static void
test_threads_call_with_their_own_parameters (void)
{
  g_autoptr (TfgCachedOp) op = new_scaling ();
  g_autoptr (TfgNDArray) weight = filled (1, 10);
  Crowd crowd = { op, weight };
  GThread *threads[N_THREADS];

  for (guint i = 0; i < N_THREADS; i++)
    threads[i] = g_thread_new ("caller", call_from_thread, &crowd);
  for (guint i = 0; i < N_THREADS; i++)
    g_thread_join (threads[i]);
}

static void
test_a_failed_parameter_is_not_kept (void)
{
  g_autoptr (TfgCachedOp) op = new_scaling ();
  g_autoptr (TfgNDArray) w = filled (1, 2);
  g_autoptr (TfgNDArray) bad = doomed (1);
  g_autoptr (TfgNDArray) x = filled (4, 2);

  add_in_place (w, bad);

  g_autoptr (GPtrArray) outputs = tfg_cached_op_apply_all (op, (TfgNDArray *[]){ x, w }, 2, NULL);

  g_assert_false (tfg_ndarray_wait (outputs->pdata[0], NULL));
  g_assert_true (tfg_ndarray_clear_error (w, NULL));
  check_scaling (op, 4, w, 3);
}

static gboolean
cancel_and_copy (TfgCall *call, gpointer cancellable, GError **error)
{
  g_assert_false (g_cancellable_is_cancelled (cancellable));
  g_cancellable_cancel (cancellable);
  return copy_forward (call, NULL, error);
}

static void
test_a_cancelled_call_leaves_the_rest_unpushed (void)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (TfgCustomOp) custom = function_op_new (cancel_and_copy, NULL, NULL, cancellable);
  g_autoptr (TfgSymbol) x = variable ("x");
  g_autoptr (TfgSymbol) first = tfg_symbol_new_custom (custom, &x, 1, NULL, NULL);
  g_autoptr (TfgSymbol) second = tfg_symbol_new_custom (custom, &first, 1, NULL, NULL);
  g_autoptr (TfgCachedOp) op = tfg_cached_op_new (second, NULL, NULL);
  g_autoptr (TfgNDArray) input = filled (2, 1);
  g_autoptr (GError) error = NULL;

  g_assert_null (tfg_cached_op_apply_full (op, &input, 1, NULL, cancellable, &error));
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  wait_all ();
}

static void
test_all_memory_goes_back (void)
{
  wait_all ();

  guint64 before = memory_in_use ();

  {
    g_autoptr (TfgNDArray) x = filled (1000, 2);
    g_autoptr (TfgSymbol) square = combine ("multiply", variable ("x"), variable ("x"));
    g_autoptr (TfgSymbol) net = combine ("multiply", g_object_ref (square), g_object_ref (square));
    g_autoptr (TfgExecutor) executor = bind_with_gradient (net, x);
    g_autoptr (TfgCachedOp) op = tfg_cached_op_new (net, NULL, NULL);

    check_passes (executor, 16, 32);

    tfg_ndarray_attach_grad (x, TFG_GRAD_REQUEST_WRITE, NULL);
    tfg_set_recording (TRUE);
    g_autoptr (GPtrArray) used = tfg_cached_op_apply_all (op, &x, 1, NULL);
    g_autoptr (GPtrArray) abandoned = tfg_cached_op_apply_all (op, &x, 1, NULL);
    tfg_set_recording (FALSE);
    g_assert_true (tfg_ndarray_backward (used->pdata[0], NULL));
    g_autoptr (TfgNDArray) gradient = tfg_ndarray_get_grad (x);
    assert_all (gradient, 32);
  }

  wait_all ();
  g_assert_cmpuint (memory_in_use (), ==, before);
}

/* The engine orders two steps that use one buffer, so branches that share none stay parallel. */
static void
test_branches_share_no_buffer (void)
{
  TfgSymbol *branches[] = { variable ("x"), variable ("x") };

  for (guint i = 0; i < 2 * 150; i++)
    branches[i % 2] = chain (branches[i % 2], i % 3 == 0 ? "tanh" : "flip", NULL);

  g_autoptr (TfgSymbol) net = combine ("add", branches[0], branches[1]);
  g_autoptr (TfgNDArray) x = filled (100, 0);
  TfgPlanner *planner = tfg_planner_new (tfg_symbol_get_graph (net), NULL, NULL);
  TfgPlanRequest request = { &x->raw, .context = tfg_cpu (0, NULL), .passes = TFG_PASSES_MEMORY };
  g_autoptr (TfgPlan) plan = tfg_planner_get_plan (planner, &request, NULL);
  const TfgPlanStep *sum = plan->results[0].value->step;
  guint64 used[2] = { 0 };

  g_assert_cmpuint (plan->buffers->len, ==, 4);
  for (guint i = 0; i < 2; i++)
    for (const TfgPlanValue *value = sum->inputs[i].value; value->step != NULL;
         value = value->step->inputs[0].value)
      used[i] |= G_GUINT64_CONSTANT (1) << value->buffer;
  g_assert_cmphex (used[0] & used[1], ==, 0);
  tfg_planner_free (planner);
}

static void
test_objects_without_a_symbol_are_harmless (void)
{
  g_autoptr (TfgExecutor) executor = g_object_new (TFG_TYPE_EXECUTOR, NULL);
  g_autoptr (TfgCachedOp) op = g_object_new (TFG_TYPE_CACHED_OP, NULL);
  g_autoptr (TfgSymbolTypes) types = g_object_new (TFG_TYPE_SYMBOL_TYPES, NULL);
  g_autoptr (GPtrArray) outputs = tfg_cached_op_apply_all (op, NULL, 0, NULL);

  g_assert_cmpuint (outputs->len, ==, 0);
  g_assert_true (tfg_symbol_types_infer (types, NULL));
  g_assert_false (tfg_executor_bind (executor, types, NULL));
  g_assert_true (tfg_executor_bind (executor, NULL, NULL));
  g_assert_true (tfg_executor_forward (executor, TRUE, NULL));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/graph/depth-needs-no-stack", test_depth_needs_no_stack);
  g_test_add_func ("/graph/one-plan-for-each-shape", test_one_plan_for_each_shape);
  g_test_add_func ("/graph/threads-call-with-their-own-parameters",
                   test_threads_call_with_their_own_parameters);
  g_test_add_func ("/graph/all-memory-goes-back", test_all_memory_goes_back);
  g_test_add_func ("/graph/branches-share-no-buffer", test_branches_share_no_buffer);
  g_test_add_func ("/graph/objects-without-a-symbol-are-harmless",
                   test_objects_without_a_symbol_are_harmless);
  g_test_add_func ("/graph/a-cancelled-call-leaves-the-rest-unpushed",
                   test_a_cancelled_call_leaves_the_rest_unpushed);
  g_test_add_func ("/graph/a-failed-parameter-is-not-kept", test_a_failed_parameter_is_not_kept);
  return g_test_run ();
}
