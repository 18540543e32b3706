#include "config.h"

#include "tfg-scheduler-private.h"
#include "tfg-stream-private.h"

/* The variables' queues: how uses enter them, are granted, and leave. */

static inline TfgDependency *
dependency_at (TfgRawVariable *variable, TfgLink *link)
{
  return link != &variable->queue ? TFG_CONTAINER_OF (link, TfgDependency, link) : NULL;
}

/* Whether the first waiting use may join those that are granted. */
static inline gboolean
can_grant (TfgRawVariable *variable, const TfgDependency *dependency)
{
  const TfgDependency *head = TFG_CONTAINER_OF (variable->queue.next, TfgDependency, link);

  if (G_UNLIKELY (variable->n_launched > 0))
    return tfg_stream_may_grant_locked (variable, dependency);
  return head == dependency || !((head->use | dependency->use) & TFG_USE_OVERWRITE);
}

/* A wait excludes others as a write does, but changes nothing. */
static inline gboolean
is_write (const TfgDependency *dependency)
{
  return (dependency->use & TFG_USE_OVERWRITE) && dependency->task->kind != TFG_TASK_WAIT;
}

/* Of several inherited errors the earliest wins, whichever is met first. */
static void
inherit (TfgRawTask *task, const TfgDependency *dependency)
{
  TfgFault *fault = dependency->variable->fault;

  if (task->bulk != NULL)
    task->bulk->is_careful = TRUE;
  else if ((dependency->use & TFG_USE_READ) &&
           (task->fault == NULL || fault->sequence < task->fault->sequence))
    {
      g_clear_pointer (&task->fault, tfg_fault_unref);
      task->fault = tfg_fault_ref (fault);
      task->skipped = TRUE;
    }
}

void
tfg_dependencies_inherit_locked (TfgRawTask *member)
{
  for (guint i = 0; i < member->n_dependencies; i++)
    if (member->dependencies[i].variable->fault != NULL)
      inherit (member, &member->dependencies[i]);
}

static inline void
grant (TfgDependency *dependency)
{
  dependency->granted = TRUE;
  if (G_UNLIKELY (dependency->variable->fault != NULL))
    inherit (dependency->task, dependency);
}

/* For the use at the end of a queue. */
static inline void
grant_or_wait (TfgDependency *dependency)
{
  TfgRawVariable *variable = dependency->variable;

  if (variable->first_waiting == NULL && can_grant (variable, dependency))
    {
      grant (dependency);
      return;
    }

  dependency->granted = FALSE;
  if (variable->first_waiting == NULL)
    variable->first_waiting = dependency;
  dependency->task->n_waiting++;
}

static inline void
add_locked (atomic_uint *count, int change)
{
  atomic_store_explicit (count, atomic_load_explicit (count, memory_order_relaxed) + change,
                         memory_order_relaxed);
}

static void
count_user_bound (const TfgRawTask *task, int change)
{
  for (guint i = 0; i < task->n_dependencies; i++)
    {
      add_locked (&task->dependencies[i].variable->n_user_bound, change);
      if (task->dependencies[i].use & TFG_USE_OVERWRITE)
        add_locked (&task->dependencies[i].variable->n_user_bound_writes, change);
    }
}

static inline gboolean
has_other_open_bulks (const TfgRawTask *task)
{
  const TfgLink *bulks = &tfg_scheduler.open_bulks;

  return task->bulk != NULL ? bulks->next != bulks->previous : !tfg_list_is_empty (bulks);
}

/* Puts a use at the end of its variable's queue, behind @last. The bytes that this makes
 * pending are summed apart, since the total shares a line with the lock, which others poll. */
static inline void
append (TfgDependency *dependency, const TfgDependency *last, gsize *n_bytes)
{
  if (last == NULL)
    *n_bytes += dependency->variable->size;
  else if (G_UNLIKELY (has_other_open_bulks (dependency->task)))
    tfg_bulk_close_last_locked (dependency->variable);
  tfg_list_append (&dependency->variable->queue, &dependency->link);
}

static guint8
merge_uses (guint8 a, guint8 b)
{
  gboolean plain_write =
      (a & ~TFG_USE_READ) == TFG_USE_OVERWRITE || (b & ~TFG_USE_READ) == TFG_USE_OVERWRITE;

  return plain_write ? (a | b) & ~TFG_USE_SPARE : a | b;
}

static inline TfgRawVariable *
trade_for_successor (TfgDependency *dependency)
{
  TfgRawVariable *variable = dependency->variable;
  TfgRawVariable *successor = tfg_raw_variable_resolve (variable);

  if (G_UNLIKELY (successor != variable))
    {
      dependency->variable = successor;
      if (!dependency->borrowed)
        {
          tfg_raw_variable_ref (successor);
          tfg_raw_variable_unref (variable);
        }
    }
  return successor;
}

void
tfg_dependencies_enter_locked (TfgRawTask *task)
{
  guint n_distinct = 0;
  gsize n_bytes = 0;

  /* A variable that was named before has this very task at the end of its queue. */
  for (guint i = 0; i < task->n_dependencies; i++)
    {
      TfgRawVariable *variable = trade_for_successor (&task->dependencies[i]);
      TfgDependency *last = dependency_at (variable, variable->queue.previous);
      guint8 use = task->dependencies[i].use;
      gboolean borrowed = task->dependencies[i].borrowed;

      if (last != NULL && last->task == task)
        {
          last->use = merge_uses (last->use, use);
          if (!borrowed)
            tfg_raw_variable_unref (variable);
          continue;
        }
      if (borrowed)
        tfg_raw_variable_ref (variable);

      TfgDependency *dependency = &task->dependencies[n_distinct++];
      *dependency = (TfgDependency){ .variable = variable, .task = task, .use = use };
      append (dependency, last, &n_bytes);
    }
  task->n_dependencies = n_distinct;
  tfg_scheduler.pending_bytes += n_bytes;

  gboolean user_bound = task->kind == TFG_TASK_USER;
  for (guint i = 0; i < n_distinct; i++)
    {
      TfgDependency *dependency = &task->dependencies[i];

      dependency->variable->n_pending_writes += is_write (dependency);
      user_bound |= tfg_raw_variable_would_wait_for_user (dependency->variable, dependency->use);
      grant_or_wait (dependency);
    }

  task->user_bound = user_bound != FALSE;
  if (user_bound)
    count_user_bound (task, +1);
}

static inline void
merge (TfgRawTask *bulk, TfgDependency *own, gsize *n_bytes)
{
  TfgRawVariable *variable = trade_for_successor (own);
  TfgDependency *last = dependency_at (variable, variable->queue.previous);

  /* Told by the address, since another task's use may lie in another core's cache. */
  if ((guintptr) last - (guintptr) bulk->dependencies >= bulk->n_dependencies * sizeof *last)
    {
      TfgDependency *dependency = &bulk->dependencies[bulk->n_dependencies++];

      *dependency = (TfgDependency){
        .variable = variable, .task = bulk, .use = own->use, .borrowed = own->borrowed
      };
      append (dependency, last, n_bytes);
      variable->n_pending_writes += is_write (dependency);
      grant_or_wait (dependency);
      return;
    }

  if (own->use != last->use)
    {
      /* A read that becomes a write has to wait for the reads that it was granted with. */
      gboolean becomes_write = (own->use & ~last->use) & TFG_USE_OVERWRITE;

      last->use = merge_uses (last->use, own->use);
      variable->n_pending_writes += becomes_write != FALSE;
      if (G_UNLIKELY (last->granted && becomes_write))
        grant_or_wait (last);
    }
  if (!own->borrowed)
    tfg_raw_variable_unref (variable);
}

void
tfg_dependencies_merge_locked (TfgRawTask *bulk, TfgRawTask *const *members, guint n_members)
{
  guint n_earlier = bulk->n_dependencies;
  gsize n_bytes = 0;

  for (guint i = 0; i < n_members; i++)
    for (guint j = 0; j < members[i]->n_dependencies; j++)
      merge (bulk, &members[i]->dependencies[j], &n_bytes);
  tfg_scheduler.pending_bytes += n_bytes;

  /* Apart, because an atomic step waits for all the stores before it. */
  for (guint i = n_earlier; i < bulk->n_dependencies; i++)
    if (bulk->dependencies[i].borrowed)
      tfg_raw_variable_ref (bulk->dependencies[i].variable);
}

void
tfg_dependencies_mark_locked (TfgRawTask *task)
{
  for (guint i = 0; i < task->n_dependencies; i++)
    {
      TfgRawVariable *variable = task->dependencies[i].variable;
      guint8 use = task->dependencies[i].use;
      gboolean touched = !task->skipped && !task->wrote_nothing && !task->dependencies[i].untouched;

      if (!(use & TFG_USE_OVERWRITE) || (!touched && (use & TFG_USE_SPARE)))
        continue;

      /* These tests keep the variable's second line from being written. */
      if (G_UNLIKELY (variable->fault != NULL))
        g_clear_pointer (&variable->fault, tfg_fault_unref);
      if (G_LIKELY (task->fault == NULL))
        {
          if (variable->undefined)
            variable->undefined = FALSE;
          variable->version++;
        }
      else
        {
          variable->fault = tfg_fault_ref (task->fault);
          variable->undefined |= touched;
        }
    }
}

static inline void
grant_waiting (TfgRawVariable *variable)
{
  TfgDependency *dependency;

  while ((dependency = variable->first_waiting) != NULL && can_grant (variable, dependency))
    {
      variable->first_waiting = dependency_at (variable, dependency->link.next);
      grant (dependency);
      if (--dependency->task->n_waiting == 0)
        tfg_scheduler_make_ready_locked (dependency->task);
    }
}

void
tfg_dependencies_open_locked (TfgRawTask *task)
{
  for (guint i = 0; i < task->n_dependencies; i++)
    {
      task->dependencies[i].variable->n_launched++;
      grant_waiting (task->dependencies[i].variable);
    }
}

void
tfg_dependencies_leave_locked (TfgRawTask *task)
{
  gsize n_bytes = 0;

  if (G_UNLIKELY (task->user_bound))
    count_user_bound (task, -1);

  for (guint i = 0; i < task->n_dependencies; i++)
    {
      TfgDependency *dependency = &task->dependencies[i];
      TfgRawVariable *variable = dependency->variable;

      if (variable->first_waiting == dependency)
        variable->first_waiting = dependency_at (variable, dependency->link.next);
      tfg_list_remove (&dependency->link);
      variable->n_launched -= task->launched;
      if (tfg_list_is_empty (&variable->queue))
        n_bytes += variable->size;

      if (is_write (dependency) && --variable->n_pending_writes == 0)
        while (!tfg_list_is_empty (&variable->watches))
          tfg_notice_post_locked (TFG_CONTAINER_OF (variable->watches.next, TfgNotice, link));

      grant_waiting (variable);
      if (G_UNLIKELY (variable->joiner != NULL))
        tfg_join_check_locked (variable->joiner);
    }

  tfg_scheduler.pending_bytes -= n_bytes;
  for (guint i = 0; i < task->n_dependencies; i++)
    tfg_raw_variable_unref (task->dependencies[i].variable);
}
