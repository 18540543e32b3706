#include "arrays.h"

#define CONNECT(object, signal, counter)                                                           \
  g_signal_connect_swapped (object, signal, G_CALLBACK (count_signal), counter)

static void
count_finalized (gpointer counter, GObject *object)
{
  counter_add (counter);
}

static void
test_a_late_handler_misses_nothing (void)
{
  g_autoptr (TfgNDArray) array = filled (4, 1);
  g_autoptr (TfgNDArray) view = tfg_ndarray_slice (array, 0, 2, NULL);
  Counter ready = { 0 };

  wait_all ();
  CONNECT (array, "ready", &ready);
  CONNECT (view, "ready", &ready);
  g_assert_cmpuint (counter_get (&ready), ==, 0);
  iterate_while_due ();
  g_assert_cmpuint (counter_get (&ready), ==, 2);
}

static void
test_ready_waits_for_the_last_write (void)
{
  g_autoptr (TfgNDArray) array = filled (4, 1);
  g_autoptr (TfgNDArray) slow = filled (4, 1);
  TfgCompletion *holder = hold_array (slow);
  Counter ready = { 0 };

  CONNECT (array, "ready", &ready);
  add_in_place (array, slow);
  add_in_place (array, slow);
  iterate_while_due ();
  g_assert_cmpuint (counter_get (&ready), ==, 0);

  let_go (holder);
  wait_all ();
  iterate_while_due ();
  g_assert_cmpuint (counter_get (&ready), ==, 1);
  assert_all (array, 3);

  add_in_place (array, slow);
  iterate_until (&ready, 2);
}

static void
test_a_dropped_array_keeps_itself_for_its_handler (void)
{
  g_autoptr (TfgNDArray) slow = filled (4, 1);
  TfgCompletion *holder = hold_array (slow);
  TfgNDArray *arrays[] = { tfg_ndarray_add (slow, slow, NULL), filled (4, 1), filled (4, 1) };
  Counter ready = { 0 };
  Counter finalized = { 0 };

  CONNECT (arrays[0], "ready", &ready);
  CONNECT (arrays[1], "ready", &ready);
  for (guint i = 0; i < G_N_ELEMENTS (arrays); i++)
    {
      g_object_weak_ref (G_OBJECT (arrays[i]), count_finalized, &finalized);
      g_object_unref (arrays[i]);
    }
  g_assert_cmpuint (counter_get (&finalized), ==, 1);

  let_go (holder);
  iterate_until (&finalized, 3);
  g_assert_cmpuint (counter_get (&ready), ==, 2);
}

static void
count_index_error (Counter *counter, const GError *error)
{
  g_assert_error (error, TFG_ERROR, TFG_ERROR_INDEX);
  counter_add (counter);
}

static void
test_failed_replaces_ready (void)
{
  g_autoptr (TfgNDArray) source = doomed (4);
  g_autoptr (TfgNDArray) array = tfg_ndarray_exp (source, NULL);
  g_autoptr (GError) error = NULL;
  Counter ready = { 0 };
  Counter failed = { 0 };
  Async async = { 0 };

  CONNECT (array, "ready", &ready);
  g_signal_connect_swapped (array, "failed", G_CALLBACK (count_index_error), &failed);
  tfg_ndarray_wait_async (array, NULL, on_async_done, &async);

  g_autoptr (GAsyncResult) result = async_run (&async);
  g_assert_false (tfg_ndarray_wait_finish (array, result, &error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_INDEX);
  g_assert_cmpuint (counter_get (&failed), ==, 1);
  g_assert_cmpuint (counter_get (&ready), ==, 0);
}

static void
test_signals_go_where_the_array_was_made (void)
{
  g_autoptr (GMainContext) context = g_main_context_new ();
  Counter ready = { 0 };

  g_main_context_push_thread_default (context);
  g_autoptr (TfgNDArray) array = filled (1 << 16, 1);
  g_main_context_pop_thread_default (context);

  CONNECT (array, "ready", &ready);
  wait_all ();
  iterate_while_due ();
  g_assert_cmpuint (counter_get (&ready), ==, 0);
  g_main_context_iteration (context, FALSE);
  g_assert_cmpuint (counter_get (&ready), ==, 1);
}

static gpointer
make_and_drop (gpointer finalized)
{
  for (guint i = 0; i < 5000; i++)
    {
      g_autoptr (TfgNDArray) array = filled (4, i);

      g_object_weak_ref (G_OBJECT (array), count_finalized, finalized);
    }
  return NULL;
}

static void
test_arrays_may_be_dropped_during_a_dispatch (void)
{
  Counter finalized = { 0 };
  GThread *threads[] = { g_thread_new ("a", make_and_drop, &finalized),
                         g_thread_new ("b", make_and_drop, &finalized) };
  gint64 deadline = g_get_monotonic_time () + PATIENCE_US;

  while (counter_get (&finalized) < 10000)
    {
      g_main_context_iteration (NULL, FALSE);
      g_assert_cmpint (g_get_monotonic_time (), <, deadline);
    }
  g_thread_join (threads[0]);
  g_thread_join (threads[1]);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/array/a-late-handler-misses-nothing", test_a_late_handler_misses_nothing);
  g_test_add_func ("/array/ready-waits-for-the-last-write", test_ready_waits_for_the_last_write);
  g_test_add_func ("/array/a-dropped-array-keeps-itself-for-its-handler",
                   test_a_dropped_array_keeps_itself_for_its_handler);
  g_test_add_func ("/array/failed-replaces-ready", test_failed_replaces_ready);
  g_test_add_func ("/array/signals-go-where-the-array-was-made",
                   test_signals_go_where_the_array_was_made);
  g_test_add_func ("/array/arrays-may-be-dropped-during-a-dispatch",
                   test_arrays_may_be_dropped_during_a_dispatch);
  return g_test_run ();
}
