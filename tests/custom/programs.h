#pragma once

#include "function-op.h"

/* Seeded random programs of array operations, with views, in-place writes, fused runs, casts,
 * copies between contexts, failures, custom operators and reads. Each thread runs its own beside a
 * plain C model; all of them read one shared array. */

typedef struct
{
  /* uint32, which wraps around; or float32, whose values are kept small and whole. */
  TfgDType dtype;
  gint64 size;
  guint n_steps;
  /* Each new array goes to any of these, and the shared one to the first. */
  TfgContext *const *contexts;
  int n_contexts;
  /* One for each thread. */
  const guint *bulk_sizes;
  guint n_threads;
  /* The rest may be left out. Where the seeds come from, if not from g_test. */
  GRand *random;
  /* Registered operators that copy their input, to use beside one in C. */
  const char *const *copiers;
  /* A folder for files. With one, saves, loads, models' runs and fits join in, and are cancelled.
   */
  const char *folder;
} ProgramSettings;

/* Asserts that every read matches the model, and that no memory stays in use. Returns a lower
 * bound on the number of tasks that ran. */
guint64 check_random_programs (const ProgramSettings *settings);
