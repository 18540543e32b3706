#pragma once

#include "contender.h"

/* A batch of tasks over numbered cells. Timed tasks are empty. In a check each mixes what it reads
 * into what it writes, so that the cells end the same only if the order was kept. */

#define N_TASKS 4096
#define N_SHARED_CELLS 64

typedef struct
{
  guint32 *reads[2];
  guint n_reads;
  guint32 *write;
  guint32 number;
} Job;

typedef struct
{
  Job jobs[N_TASKS];
  guint32 cells[N_TASKS];
} Workload;

static inline Workload *
workload_new (Request *request)
{
  const char *pattern = request_get_text (request, "pattern");
  g_autoptr (GRand) generator = g_rand_new_with_seed (1);
  Workload *workload = g_new0 (Workload, 1);
  guint32 *cells = workload->cells;

  for (guint32 i = 0; i < N_TASKS; i++)
    {
      Job *job = &workload->jobs[i];

      job->number = i + 1;
      if (g_str_equal (pattern, "chain"))
        job->write = &cells[0];
      else if (g_str_equal (pattern, "independent"))
        job->write = &cells[i];
      else
        {
          int cell = g_rand_int_range (generator, 0, N_SHARED_CELLS);

          /* Two steps of less than half the circle give three different cells. */
          job->write = &cells[cell];
          while (job->n_reads < 2)
            {
              cell = (cell + g_rand_int_range (generator, 1, N_SHARED_CELLS / 2)) % N_SHARED_CELLS;
              job->reads[job->n_reads++] = &cells[cell];
            }
        }
    }
  return workload;
}

static inline void
job_mix (const Job *job)
{
  guint32 value = *job->write * 31 + job->number;

  for (guint i = 0; i < job->n_reads; i++)
    value = value * 31 + *job->reads[i];
  /* A float holds 24 bits. */
  *job->write = value % 16777213;
}

static inline void
workload_write (const Workload *workload, Request *request)
{
  float *values = request_allocate (request, N_TASKS);

  for (gsize i = 0; i < N_TASKS; i++)
    values[i] = (float) workload->cells[i];
  request_write (request, "cells", values, N_TASKS);
}
