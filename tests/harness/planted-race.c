/* Two tasks add to one counter. With the argument "ordered" they write the same variable, and
 * ThreadSanitizer must stay quiet. With "racy" they write different ones, and it must complain. */

#include <stdatomic.h>

#include "tensorflow-g.h"

static gboolean racy;
static atomic_int n_arrived;
static int counter;

/* Relaxed atomics order nothing as far as ThreadSanitizer knows. */
static void
meet_other_task (int n_wanted)
{
  atomic_fetch_add_explicit (&n_arrived, 1, memory_order_relaxed);
  while (racy && atomic_load_explicit (&n_arrived, memory_order_relaxed) < n_wanted)
    g_thread_yield ();
}

static gboolean
add_one (TfgCompletion *completion, gpointer mutex, GError **error)
{
  meet_other_task (2);
  g_mutex_lock (mutex);
  counter++;
  g_mutex_unlock (mutex);
  meet_other_task (4);
  return TRUE;
}

int
main (int argc, char **argv)
{
  TfgEngine *engine = tfg_engine_get_default ();
  g_autoptr (TfgVariable) first = tfg_variable_new ();
  g_autoptr (TfgVariable) second = tfg_variable_new ();
  g_autoptr (GError) error = NULL;
  /* One for each task: a lock that is not shared must hide nothing. */
  static GMutex mutexes[2];

  racy = g_strcmp0 (argv[1], "racy") == 0;
  tfg_engine_push_func (engine, "first", NULL, 0, &first, 1, add_one, &mutexes[0], NULL, &error);
  g_assert_no_error (error);
  tfg_engine_push_func (engine, "second", NULL, 0, racy ? &second : &first, 1, add_one, &mutexes[1],
                        NULL, &error);
  g_assert_no_error (error);
  tfg_engine_wait_all (engine, &error);
  g_assert_no_error (error);
  return counter == 2 ? 0 : 1;
}
