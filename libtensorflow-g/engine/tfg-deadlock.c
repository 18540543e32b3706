#include "config.h"

#include "tfg-scheduler-private.h"

/* A task needs the conflicting uses ahead of it in its variables' queues. One that is on a
 * thread's stack, or deferred to its main loop, needs whatever that thread sleeps for. A cycle can
 * only be closed by a new wait, so a search from each new wait finds them all. */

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

TfgRawTask *
tfg_wait_find_deadlock_locked (TfgWait *self, TfgThread *thread, TfgRawTask **runnable)
{
  static guint64 n_searches;
  Search search = { .visit = ++n_searches };

  *runnable = NULL;
  visit_awaited (&search, self);

  for (TfgRawTask *task; (task = search.stack) != NULL;)
    {
      TfgThread *holder = task->user != NULL ? task->user->thread : NULL;

      search.stack = task->next;

      if (holder == thread)
        return task;
      if (holder != NULL && holder->wait != NULL)
        visit_awaited (&search, holder->wait);

      if (task->state == TFG_TASK_READY &&
          (*runnable == NULL || tfg_task_goes_before (task, *runnable)) &&
          tfg_scheduler_is_for_this_thread_locked (task))
        *runnable = task;

      for (guint i = 0; task->n_waiting > 0 && i < task->n_dependencies; i++)
        if (!task->dependencies[i].granted)
          visit_ahead (&search, &task->dependencies[i]);
    }

  return NULL;
}
