#include "soak.h"

#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "programs.h"

/* Neither pool is trimmed for less than half of this. */
#define POOLED_AT_REST (2 << 20)

void register_vala_copy (GError **error);

static struct
{
  GRand *random;
  char *folder;
  guint64 n_tasks;
  atomic_bool is_running;
} soak;

void
soak_set_up (guint32 seed, const char *folder)
{
  register_vala_copy (NULL);
  soak.random = g_rand_new_with_seed (seed);
  soak.folder = g_strdup (folder);
}

static gpointer
run_rounds (gpointer unused)
{
  /* Operations that run inside their push, on a worker, and in slices. */
  static const gint64 sizes[] = { 12, 12, 40, 12, 300, 12, 12, 5000, 12, 40, 12, 70000 };
  static const guint bulk_sizes[] = { 0, 7, 64, 2 };
  TfgContext *contexts[] = { tfg_cpu (0, NULL), tfg_cpu (1, NULL) };

  for (guint round = 0; round < G_N_ELEMENTS (sizes); round++)
    {
      gboolean with_script = g_rand_int_range (soak.random, 0, 4) == 0 || round == 0;

      soak.n_tasks += check_random_programs (&(ProgramSettings){
          .dtype = g_rand_boolean (soak.random) ? TFG_DTYPE_UINT32 : TFG_DTYPE_FLOAT32,
          .size = sizes[round],
          .n_steps = sizes[round] < 1000 ? 2000 : 100,
          .contexts = contexts,
          .n_contexts = g_rand_int_range (soak.random, 1, 3),
          .bulk_sizes = bulk_sizes,
          .n_threads = G_N_ELEMENTS (bulk_sizes),
          .random = soak.random,
          .copiers = with_script ? NAMES ("soak.vala", "soak.script") : NAMES ("soak.vala"),
          .folder = soak.folder,
      });
    }
  soak.is_running = FALSE;
  g_main_context_wakeup (NULL);
  return NULL;
}

void
soak_run (void)
{
  soak.is_running = TRUE;

  GThread *thread = g_thread_new ("soak", run_rounds, NULL);

  while (soak.is_running)
    g_main_context_iteration (NULL, TRUE);
  g_thread_join (thread);
}

static gint64
get_resident_bytes (void)
{
  g_autofree char *text = NULL;

  g_assert_true (g_file_get_contents ("/proc/self/statm", &text, NULL, NULL));
  return g_ascii_strtoll (strchr (text, ' '), NULL, 10) * sysconf (_SC_PAGESIZE);
}

static guint64
count_pooled_bytes (void)
{
  return tfg_context_get_memory_pooled (tfg_cpu (0, NULL)) +
         tfg_context_get_memory_pooled (tfg_cpu (1, NULL));
}

void
soak_report (void)
{
  gint64 deadline = g_get_monotonic_time () + PATIENCE_US;

  /* What the pools hold follows the machine's load, until an idle engine empties them. */
  while (count_pooled_bytes () >= POOLED_AT_REST && g_get_monotonic_time () < deadline)
    g_usleep (G_USEC_PER_SEC / 20);
  g_assert_cmpuint (count_pooled_bytes (), <, POOLED_AT_REST);

  struct mallinfo2 heap = mallinfo2 ();

  g_print ("%" G_GUINT64_FORMAT " %" G_GINT64_FORMAT " %zu\n", soak.n_tasks, get_resident_bytes (),
           heap.uordblks + heap.hblkhd);
}
