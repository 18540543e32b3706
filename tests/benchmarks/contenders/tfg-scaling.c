/* Our engine, with many tasks or many variables. Two arguments fix those numbers for every request.
 */

#include <stdatomic.h>

#include "contender.h"
#include "tensorflow-g.h"
#include "tfg-raw-task-private.h"

typedef struct
{
  TfgRawTaskClass klass;
  gsize n_tasks;
  gsize n_variables;
  TfgRawVariable **variables;
} Run;

static char **fixed_numbers;
static atomic_size_t n_counted;

static gboolean
do_nothing (TfgRawTask *task, GError **error)
{
  return TRUE;
}

static gboolean
count (TfgRawTask *task, GError **error)
{
  atomic_fetch_add (&n_counted, 1);
  return TRUE;
}

static void
push_and_wait (gpointer data)
{
  const Run *run = data;
  TfgContext *context = tfg_context_get_default ();
  g_autoptr (GError) error = NULL;

  for (gsize i = 0; i < run->n_tasks; i++)
    {
      TfgRawTask *task = tfg_raw_task_new (&run->klass, "job", context, 1, 0);

      tfg_raw_task_use (task, run->variables[i % run->n_variables], TFG_USE_UPDATE);
      tfg_raw_task_push (task, &error);
      g_assert_no_error (error);
    }
  tfg_engine_wait_all (tfg_engine_get_default (), &error);
  g_assert_no_error (error);
}

static gsize
get_number (Request *request, const char *key, guint place)
{
  return g_ascii_strtoull (
      fixed_numbers != NULL ? fixed_numbers[place] : request_get_text (request, key), NULL, 10);
}

static void
run_scaling (Request *request)
{
  Run run = {
    .klass = { request_is_check (request) ? count : do_nothing },
    .n_tasks = get_number (request, "tasks", 0),
    .n_variables = get_number (request, "variables", 1),
  };

  run.variables = g_new (TfgRawVariable *, run.n_variables);
  for (gsize i = 0; i < run.n_variables; i++)
    run.variables[i] = tfg_raw_variable_new (0, FALSE);

  double seconds = request_measure (request, push_and_wait, NULL, &run);
  float share_run = (float) atomic_exchange (&n_counted, 0) / (float) run.n_tasks;

  request_add_figure (request, "seconds", seconds / (double) run.n_tasks);
  request_write (request, "share", &share_run, 1);

  for (gsize i = 0; i < run.n_variables; i++)
    tfg_raw_variable_unref (run.variables[i]);
  g_free (run.variables);
}

int
main (int argc, char **argv)
{
  fixed_numbers = argc == 3 ? argv + 1 : NULL;
  return contender_serve ((const Command[]){ { "scaling", run_scaling }, { NULL } });
}
