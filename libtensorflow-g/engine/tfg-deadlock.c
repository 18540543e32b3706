#include "config.h"

#include "tfg-scheduler-private.h"

/* A task needs the conflicting uses ahead of it in its variables' queues. One that is on a
 * thread's stack, or deferred to its main loop, needs whatever that thread sleeps for. One that
 * joins needs its inner work. A cycle can only be closed by a new wait or by new inner work, so a
 * search from each of those finds them all. */

typedef struct
{
  guint64 visit;
  TfgRawTask *stack;
} Search;

static void
visit (Search *search, TfgRawTask *task)
{
  if (task->visit != search->visit)
    {
      task->visit = search->visit;
      task->next = search->stack;
      search->stack = task;
    }
}

static void
visit_awaited (Search *search, TfgWait *wait)
{
  if (wait->visit == search->visit)
    return;
  wait->visit = search->visit;

  if (wait->task != NULL)
    visit (search, wait->task);
  else if (wait->kind == TFG_WAIT_ALL)
    for (TfgRawTask *task = NULL; (task = tfg_raw_task_next_in_tree (wait->pusher, task)) != NULL;)
      if (tfg_wait_covers (wait, task->root, task->context))
        visit (search, task);
}

/* The nearest write ahead needs all that is ahead of it, so the walk can stop there. */
static void
visit_ahead (Search *search, const TfgDependency *dependency)
{
  gboolean writes = dependency->use & TFG_USE_OVERWRITE;

  for (TfgLink *link = dependency->link.previous; link != &dependency->variable->queue;
       link = link->previous)
    {
      TfgDependency *ahead = TFG_CONTAINER_OF (link, TfgDependency, link);

      if (ahead->use & TFG_USE_OVERWRITE)
        {
          visit (search, ahead->task);
          return;
        }

      if (writes)
        visit (search, ahead->task);
      else if (ahead->task->visit == search->visit)
        return;
    }
}

static void
visit_blockers (Search *search, const TfgRawTask *task)
{
  for (guint i = 0; task->n_waiting > 0 && i < task->n_dependencies; i++)
    if (!task->dependencies[i].granted)
      visit_ahead (search, &task->dependencies[i]);
}

static void
visit_inner_work (Search *search, TfgRawTask *joiner)
{
  for (TfgRawTask *task = NULL; (task = tfg_raw_task_next_in_tree (joiner, task)) != NULL;)
    visit (search, task);

  for (guint i = 0; i < joiner->user->n_inner_variables; i++)
    TFG_LIST_FOREACH (link, &joiner->user->inner_variables[i].inner->queue)
      visit (search, TFG_CONTAINER_OF (link, TfgDependency, link)->task);
}

static void
visit_needed (Search *search, TfgRawTask *task)
{
  TfgThread *holder = task->user != NULL ? task->user->thread : NULL;

  if (holder != NULL && holder->wait != NULL)
    visit_awaited (search, holder->wait);
  if (tfg_raw_task_joins (task))
    visit_inner_work (search, task);
  visit_blockers (search, task);
}

static Search
start_search (void)
{
  static guint64 n_searches;

  return (Search){ .visit = ++n_searches };
}

static TfgRawTask *
take_next (Search *search)
{
  TfgRawTask *task = search->stack;

  if (task != NULL)
    search->stack = task->next;
  return task;
}

TfgRawTask *
tfg_wait_find_deadlock_locked (TfgWait *self, TfgThread *thread, TfgRawTask **runnable)
{
  Search search = start_search ();

  *runnable = NULL;
  visit_awaited (&search, self);

  for (TfgRawTask *task; (task = take_next (&search)) != NULL;)
    {
      if (task->user != NULL && task->user->thread == thread)
        return task;
      if (task->state == TFG_TASK_READY &&
          (*runnable == NULL || tfg_task_goes_before (task, *runnable)) &&
          tfg_scheduler_is_for_this_thread_locked (task))
        *runnable = task;
      visit_needed (&search, task);
    }

  return NULL;
}

GPtrArray *
tfg_wait_list_needed_locked (TfgWait *self)
{
  GPtrArray *tasks = g_ptr_array_new ();
  Search search = start_search ();

  visit_awaited (&search, self);
  for (TfgRawTask *task; (task = take_next (&search)) != NULL; visit_needed (&search, task))
    if (task->kind != TFG_TASK_WAIT)
      g_ptr_array_add (tasks, task);
  return tasks;
}

TfgRawTask *
tfg_find_push_deadlock_locked (TfgRawTask *self)
{
  TfgRawTask *joiner = self->parent;
  /* Whatever needs this task needs its siblings too, so a cycle through one of them would have
   * been found before. That fails only if it also uses the arrays of some other call. */
  gboolean trusts_siblings = self->parent != NULL;

  while (joiner != NULL && !tfg_raw_task_joins (joiner))
    joiner = joiner->parent;
  for (guint i = 0; i < self->n_dependencies; i++)
    {
      TfgRawTask *other = self->dependencies[i].variable->joiner;

      if (other != NULL && other != joiner)
        {
          joiner = other;
          trusts_siblings = FALSE;
        }
    }
  if (joiner == NULL)
    return NULL;

  Search search = start_search ();
  visit_blockers (&search, self);

  for (TfgRawTask *task; (task = take_next (&search)) != NULL;)
    if (task == self)
      return joiner;
    else if (!trusts_siblings || task->parent != self->parent)
      visit_needed (&search, task);
  return NULL;
}
