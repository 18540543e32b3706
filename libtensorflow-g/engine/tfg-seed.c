#include "config.h"

#include "tfg-scheduler-private.h"
#include "tfg-seed-private.h"

typedef struct
{
  TfgContext *context;
  guint salt;
} Seeded;

/* Guarded by the scheduler's lock, as are the streams. */
static GArray *contexts;
static guint64 global_seed;
static gboolean has_global_seed;

/* The finalizer of SplitMix64: a bijection that spreads every bit over all the others. */
static guint64
mix (guint64 value)
{
  value = (value ^ (value >> 30)) * G_GUINT64_CONSTANT (0xbf58476d1ce4e5b9);
  value = (value ^ (value >> 27)) * G_GUINT64_CONSTANT (0x94d049bb133111eb);
  return value ^ (value >> 31);
}

static TfgRandomStream
derive_stream (guint64 key, guint64 index)
{
  return (TfgRandomStream){ .key = mix (mix (key) +
                                        (index + 1) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15)) };
}

void
tfg_context_start_streams_locked (TfgContext *self, guint salt, guint64 entropy)
{
  if (contexts == NULL)
    contexts = g_array_new (FALSE, FALSE, sizeof (Seeded));
  g_array_append_vals (contexts, &(Seeded){ self, salt }, 1);
  self->random = derive_stream (has_global_seed ? global_seed : entropy, salt);
}

/* A user's task has streams of its own: the contexts' belong to the program's push order. */
static TfgRandomStream *
find_next_stream_and_lock (TfgContext *self)
{
  TfgRawTask *task = tfg_thread_get ()->task;

  tfg_lock ();
  return task != NULL ? &task->user->random : &self->random;
}

TfgRandomStream
tfg_context_take_stream (TfgContext *self)
{
  TfgRandomStream *next = find_next_stream_and_lock (self);
  TfgRandomStream stream = *next;

  next->index++;
  tfg_unlock ();
  return stream;
}

TfgRandomStream
tfg_context_take_inner_streams (TfgContext *self)
{
  TfgRandomStream stream = tfg_context_take_stream (self);

  return derive_stream (stream.key, stream.index);
}

void
tfg_context_set_next_stream (TfgContext *self, TfgRandomStream stream)
{
  *find_next_stream_and_lock (self) = stream;
  tfg_unlock ();
}

/**
 * tfg_seed:
 * @seed: any number
 *
 * Seeds every context, each differently. The same seed and the same order of pushes then give the
 * same random numbers, with any number of workers. Without a seed they differ from run to run.
 *
 * Inside a task it seeds only what that task draws.
 */
void
tfg_seed (guint64 seed)
{
  if (tfg_thread_get ()->task != NULL)
    {
      tfg_context_seed (tfg_context_get_default (), seed);
      return;
    }

  tfg_lock ();
  global_seed = seed;
  has_global_seed = TRUE;
  for (guint i = 0; contexts != NULL && i < contexts->len; i++)
    {
      const Seeded *seeded = &g_array_index (contexts, Seeded, i);

      seeded->context->random = derive_stream (seed, seeded->salt);
    }
  tfg_unlock ();
}

/**
 * tfg_context_seed:
 * @self: a context
 * @seed: any number
 *
 * Seeds this context alone. Two contexts that are given the same seed draw the same numbers.
 *
 * Inside a task it seeds only what that task draws.
 */
void
tfg_context_seed (TfgContext *self, guint64 seed)
{
  g_return_if_fail (TFG_IS_CONTEXT (self));

  tfg_context_set_next_stream (self, derive_stream (seed, 0));
}
