#include "config.h"

#include "tfg-sanitizer-private.h"
#include "tfg-scheduler-private.h"

/* Pushers allocate tasks and workers free them, which is malloc's worst case. So ended tasks are
 * collected under the lock that a worker holds anyway, and a pusher takes the whole collection
 * under the lock that it holds anyway. */

#define CLASS_STEP 256
#define MAX_COLLECTED 2048

/* A task's lines come from another core, which takes as long as pushing or running several tasks.
 */
#define PUSHER_PREFETCH_DISTANCE 8
#define WORKER_PREFETCH_DISTANCE 4

static TfgTaskCache collected[TFG_N_TASK_CLASSES + 1];

TfgRawTask *
tfg_raw_task_new (const TfgRawTaskClass *klass,
                  const char *name,
                  TfgContext *context,
                  gsize n_variables,
                  gsize payload_size)
{
  gsize payload_offset = sizeof (TfgRawTask) + n_variables * sizeof (TfgDependency);
  gsize size = payload_offset + payload_size;
  gsize size_class = MIN ((size - 1) / CLASS_STEP, TFG_N_TASK_CLASSES);
  TfgTaskCache *cache = &tfg_thread_get ()->task_caches[size_class];
  TfgRawTask *self;

  if (size_class == TFG_N_TASK_CLASSES)
    self = g_malloc (size);
  else if (cache->length == 0)
    self = g_aligned_alloc (size_class + 1, CLASS_STEP, TFG_CACHE_LINE);
  else
    {
      self = cache->tasks[--cache->length];
      TFG_UNPOISON (self, size);
    }

  self->soon = NULL;
  if (cache->length >= PUSHER_PREFETCH_DISTANCE)
    {
      tfg_raw_task_prefetch (cache->tasks[cache->length - PUSHER_PREFETCH_DISTANCE]);
      self->soon = cache->tasks[cache->length - WORKER_PREFETCH_DISTANCE];
    }

  self->klass = klass;
  self->name = name;
  self->context = context;
  self->cost = G_MAXINT64;
  self->priority = 0;
  self->deletes = self->wrote_nothing = FALSE;
  self->kind = TFG_TASK_BUILT_IN;
  self->state = TFG_TASK_WAITING;
  self->skipped = self->observed = self->awaited_at_exit = FALSE;
  self->size_class = size_class;
  self->n_waiting = self->n_dependencies = 0;
  self->fault = NULL;
  self->user = NULL;
  self->wait = NULL;
  self->bulk = NULL;
  self->stream = NULL;
  self->launched = FALSE;
  self->may_fuse = self->crosses_contexts = self->user_bound = FALSE;
  self->payload = (char *) self + payload_offset;
  self->visit = 0;
  return self;
}

/* It writes nothing to the block, whose lines can thus stay with the pusher. */
static inline void
collect (TfgRawTask *self)
{
  TfgTaskCache *cache = &collected[self->size_class];

  if (G_UNLIKELY (self->fault != NULL))
    tfg_fault_unref (self->fault);

  if (self->size_class == TFG_N_TASK_CLASSES)
    g_free (self);
  else if (cache->length == MAX_COLLECTED)
    g_aligned_free (self);
  else
    {
      if (G_UNLIKELY (cache->tasks == NULL))
        cache->tasks = g_new (TfgRawTask *, MAX_COLLECTED);
      cache->tasks[cache->length++] = self;
      TFG_POISON (self->dependencies, (self->size_class + 1) * CLASS_STEP - sizeof *self);
    }
}

void
tfg_raw_task_free_locked (TfgRawTask *self)
{
  collect (self);
}

void
tfg_raw_tasks_free_locked (TfgRawTask *const *tasks, guint n_tasks)
{
  for (guint i = 0; i < n_tasks; i++)
    collect (tasks[i]);
}

void
tfg_raw_task_restock_locked (TfgThread *thread, guint size_class)
{
  TfgTaskCache own = thread->task_caches[size_class];

  if (size_class < TFG_N_TASK_CLASSES && own.length == 0)
    {
      thread->task_caches[size_class] = collected[size_class];
      collected[size_class] = own;
    }
}

void
tfg_raw_task_return_stock_locked (TfgThread *thread)
{
  for (guint size_class = 0; size_class < TFG_N_TASK_CLASSES; size_class++)
    {
      TfgTaskCache *own = &thread->task_caches[size_class];

      if (own->length > collected[size_class].length)
        {
          TfgTaskCache fewer = collected[size_class];

          collected[size_class] = *own;
          *own = fewer;
        }
      for (guint i = 0; i < own->length; i++)
        g_aligned_free (own->tasks[i]);
      g_free (own->tasks);
      *own = (TfgTaskCache){ 0 };
    }
}

void
tfg_raw_task_clear_unrun (TfgRawTask *self)
{
  if (self->klass->clear != NULL)
    self->klass->clear (self);
  if (self->user != NULL && self->user->klass->release != NULL)
    self->user->klass->release (self);
}

void
tfg_raw_task_discard (TfgRawTask *self)
{
  tfg_raw_task_clear_unrun (self);
  for (guint i = 0; i < self->n_dependencies; i++)
    if (!self->dependencies[i].borrowed)
      tfg_raw_variable_unref (self->dependencies[i].variable);

  tfg_lock ();
  if (tfg_raw_task_joins (self))
    self->user->klass->settle_locked (self, TRUE);
  if (self->user != NULL)
    g_clear_pointer (&self->user->queue, tfg_main_queue_unref_locked);
  tfg_raw_task_free_locked (self);
  tfg_unlock ();
}

TfgRawTask *
tfg_raw_task_next_in_tree (TfgRawTask *top, TfgRawTask *task)
{
  TfgLink *children =
      task != NULL ? (task->user != NULL ? &task->user->children : NULL) : tfg_children_of (top);

  if (children != NULL && !tfg_list_is_empty (children))
    return TFG_CONTAINER_OF (children->next, TfgRawTask, sibling_link);

  for (; task != NULL && task != top; task = task->parent)
    if (task->sibling_link.next != tfg_children_of (task->parent))
      return TFG_CONTAINER_OF (task->sibling_link.next, TfgRawTask, sibling_link);
  return NULL;
}
