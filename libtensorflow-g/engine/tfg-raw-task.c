#include "config.h"

#include "tfg-sanitizer-private.h"
#include "tfg-scheduler-private.h"

/* Pushers allocate tasks and workers free them, which is malloc's worst case. So ended tasks are
 * collected under the lock that a worker holds anyway, and a pusher takes the whole collection
 * under the lock that it holds anyway. */

#define CLASS_STEP 256
#define MAX_COLLECTED 2048

/* A task's lines come from another core, which takes as long as pushing several tasks. */
#define PREFETCH_DISTANCE 4

static TfgTaskCache collected[TFG_N_TASK_CLASSES];
static const void *last_collected[TFG_N_TASK_CLASSES][PREFETCH_DISTANCE];

static TfgRawTask *
allocate (gsize size)
{
  TfgRawTask *self = g_malloc (size);

  self->soon = NULL;
  return self;
}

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
    self = allocate (size);
  else if (cache->first == NULL)
    self = allocate ((size_class + 1) * CLASS_STEP);
  else
    {
      self = cache->first;
      cache->first = self->next;
      /* A prefetch of NULL walks the page tables every time. */
      tfg_raw_task_prefetch (self->soon);
      TFG_UNPOISON (self, size);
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
  self->may_fuse = self->crosses_contexts = self->user_bound = FALSE;
  self->payload = (char *) self + payload_offset;
  self->visit = 0;
  return self;
}

void
tfg_raw_task_free_locked (TfgRawTask *self)
{
  g_clear_pointer (&self->fault, tfg_fault_unref);

  if (self->size_class == TFG_N_TASK_CLASSES || collected[self->size_class].length == MAX_COLLECTED)
    {
      g_free (self);
      return;
    }

  TfgTaskCache *cache = &collected[self->size_class];
  const void **earlier = &last_collected[self->size_class][cache->length % PREFETCH_DISTANCE];

  self->soon = *earlier;
  *earlier = self;
  self->next = cache->first;
  cache->first = self;
  cache->length++;
  TFG_POISON (self->dependencies, (self->size_class + 1) * CLASS_STEP - sizeof *self);
}

void
tfg_raw_task_restock_locked (TfgThread *thread, guint size_class)
{
  if (size_class < TFG_N_TASK_CLASSES && thread->task_caches[size_class].first == NULL)
    {
      thread->task_caches[size_class] = collected[size_class];
      collected[size_class] = (TfgTaskCache){ 0 };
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
    tfg_raw_variable_unref (self->dependencies[i].variable);

  tfg_lock ();
  if (self->user != NULL && self->user->klass->settle_locked != NULL)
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
