/* OpenMP: tasks with `depend`, and the chain of the fusion row as one loop written by hand. */

#include "workload.h"

/* In floats. Arrays that start at the same place in a page would compete for the cache's sets. */
#define STAGGER 272

typedef struct
{
  Workload *workload;
  void (*body) (const Job *job);
} Run;

typedef struct
{
  gsize size;
  const float *x, *a, *b;
  float *y;
} Chain;

static void
do_nothing (const Job *job)
{
}

static void
push (const Run *run, const Job *job)
{
  /* clang-format off */
  if (job->n_reads == 0)
    {
#pragma omp task depend(inout: job->write[0])
      run->body (job);
      return;
    }
#pragma omp task depend(inout: job->write[0]) depend(in: job->reads[0][0], job->reads[1][0])
  run->body (job);
  /* clang-format on */
}

static void
push_and_wait (gpointer data)
{
  const Run *run = data;

#pragma omp parallel
#pragma omp single
  for (gsize i = 0; i < N_TASKS; i++)
    push (run, &run->workload->jobs[i]);
}

static void
run_tasks (Request *request)
{
  g_autofree Workload *workload = workload_new (request);
  Run run = { workload, request_is_check (request) ? job_mix : do_nothing };

  request_time (request, push_and_wait, NULL, &run);
  workload_write (workload, request);
}

static void
compute_chain (gpointer data)
{
  const Chain chain = *(Chain *) data;

#pragma omp parallel for simd firstprivate(chain)
  for (gsize i = 0; i < chain.size; i++)
    {
      float x = chain.x[i];
      float a = chain.a[i];
      float sum = ((x * a + chain.b[i]) * 1.5F - 0.25F) * x + a;

      chain.y[i] = (sum > 0 ? sum : 0) * 0.5F;
    }
}

static float *
read_staggered (Request *request, const char *name, gsize size, gsize place)
{
  return memcpy (request_allocate (request, size + place * STAGGER) + place * STAGGER,
                 request_read (request, name, size), size * sizeof (float));
}

static void
run_fusion (Request *request)
{
  gsize size = request_get_int (request, "size");
  Chain chain = {
    .size = size,
    .x = read_staggered (request, "x", size, 1),
    .a = read_staggered (request, "a", size, 2),
    .b = read_staggered (request, "b", size, 3),
    .y = request_allocate (request, size),
  };

  request_time (request, compute_chain, NULL, &chain);
  request_write (request, "y", chain.y, size);
}

int
main (void)
{
  return contender_serve (
      (const Command[]){ { "tasks", run_tasks }, { "fusion", run_fusion }, { NULL } });
}
