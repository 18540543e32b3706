#include "config.h"

#include "tfg-ready-queue-private.h"

/* Fills the hole at @index with @task, moving it up or down to where it belongs. */
static void
settle (TfgReadyQueue *self, guint index, TfgRawTask *task)
{
  TfgRawTask **heap = self->heap;

  for (; index > 0 && tfg_task_goes_before (task, heap[(index - 1) / 2]); index = (index - 1) / 2)
    heap[index] = heap[(index - 1) / 2];

  for (guint child; (child = 2 * index + 1) < self->heap_length; index = child)
    {
      if (child + 1 < self->heap_length && tfg_task_goes_before (heap[child + 1], heap[child]))
        child++;
      if (!tfg_task_goes_before (heap[child], task))
        break;
      heap[index] = heap[child];
    }

  heap[index] = task;
}

void
tfg_ready_queue_push (TfgReadyQueue *self, TfgRawTask *task)
{
  self->length++;

  if (tfg_list_is_empty (&self->in_order) ||
      tfg_task_goes_before (TFG_CONTAINER_OF (self->in_order.previous, TfgRawTask, ready_link),
                            task))
    {
      tfg_list_append (&self->in_order, &task->ready_link);
      return;
    }

  if (self->heap_length == self->heap_capacity)
    {
      self->heap_capacity = MAX (2 * self->heap_capacity, 64);
      self->heap = g_renew (TfgRawTask *, self->heap, self->heap_capacity);
    }
  tfg_list_init (&task->ready_link);
  settle (self, self->heap_length++, task);
}

TfgRawTask *
tfg_ready_queue_peek (TfgReadyQueue *self)
{
  if (tfg_list_is_empty (&self->in_order))
    return self->heap[0];

  TfgRawTask *first = TFG_CONTAINER_OF (self->in_order.next, TfgRawTask, ready_link);
  return self->heap_length > 0 && tfg_task_goes_before (self->heap[0], first) ? self->heap[0]
                                                                              : first;
}

void
tfg_ready_queue_remove (TfgReadyQueue *self, TfgRawTask *task)
{
  guint index = 0;

  self->length--;

  if (tfg_link_is_listed (&task->ready_link))
    {
      tfg_list_remove (&task->ready_link);
      return;
    }

  while (self->heap[index] != task)
    index++;
  if (index < --self->heap_length)
    settle (self, index, self->heap[self->heap_length]);
}
