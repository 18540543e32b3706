#pragma once

#include "tfg-raw-task-private.h"

/* Ready tasks by priority, then in push order, with inner work at its outermost task's place.
 * Most arrive in order and go on the list; the rest go in the heap. */
typedef struct
{
  TfgLink in_order;
  TfgRawTask **heap;
  guint heap_length;
  guint heap_capacity;
  guint length;
} TfgReadyQueue;

#define TFG_READY_QUEUE_INIT(queue)                                                                \
  {                                                                                                \
    .in_order = TFG_LIST_INIT ((queue).in_order)                                                   \
  }

static inline gboolean
tfg_task_goes_before (const TfgRawTask *a, const TfgRawTask *b)
{
  if (a->priority != b->priority)
    return a->priority > b->priority;
  return a->root != b->root ? a->root < b->root : a->sequence < b->sequence;
}

void tfg_ready_queue_push (TfgReadyQueue *self, TfgRawTask *task);
/* The queue must not be empty. */
TfgRawTask *tfg_ready_queue_peek (TfgReadyQueue *self);
void tfg_ready_queue_remove (TfgReadyQueue *self, TfgRawTask *task);
