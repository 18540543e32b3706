/* StarPU. Its environment variables choose the scheduler and the number of workers. */

#include <starpu.h>

#include "workload.h"

typedef struct
{
  Workload *workload;
  starpu_data_handle_t handles[N_TASKS];
  struct starpu_codelet codelet;
} Run;

static void
do_nothing (void **buffers, void *job)
{
}

static void
mix (void **buffers, void *job)
{
  job_mix (job);
}

static void
push_and_wait (gpointer data)
{
  Run *run = data;
  const guint32 *cells = run->workload->cells;

  for (gsize i = 0; i < N_TASKS; i++)
    {
      Job *job = &run->workload->jobs[i];
      struct starpu_task *task = starpu_task_create ();

      task->cl = &run->codelet;
      task->cl_arg = job;
      task->handles[0] = run->handles[job->write - cells];
      for (guint j = 0; j < job->n_reads; j++)
        task->handles[1 + j] = run->handles[job->reads[j] - cells];
      g_assert_cmpint (starpu_task_submit (task), ==, 0);
    }
  starpu_task_wait_for_all ();
}

static void
run_tasks (Request *request)
{
  g_autofree Workload *workload = workload_new (request);
  Run run = { workload };

  run.codelet = (struct starpu_codelet){
    .cpu_funcs = { request_is_check (request) ? mix : do_nothing },
    .nbuffers = 1 + (int) workload->jobs[0].n_reads,
    .modes = { STARPU_RW, STARPU_R, STARPU_R },
  };

  /* Handles without data: like our variables, they only order tasks. */
  for (gsize i = 0; i < N_TASKS; i++)
    starpu_void_data_register (&run.handles[i]);
  request_time (request, push_and_wait, NULL, &run);
  for (gsize i = 0; i < N_TASKS; i++)
    starpu_data_unregister (run.handles[i]);
  workload_write (workload, request);
}

int
main (void)
{
  g_assert_cmpint (starpu_init (NULL), ==, 0);
  contender_serve ((const Command[]){ { "tasks", run_tasks }, { NULL } });
  starpu_shutdown ();
  return 0;
}
