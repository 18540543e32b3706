#pragma once

#include "tfg-notice-private.h"
#include "tfg-ready-queue-private.h"

/* All that is due on one main context: users' tasks, which that thread's blocking waits run too,
 * and notices, which only the source delivers. Guarded by the scheduler's lock. */
struct _TfgMainQueue
{
  GSource source;
  GMainContext *context;
  TfgLink link;
  /* The global context's queue is not counted, and never freed. */
  guint n_users;

  /* Set when something arrives, cleared only by a dispatch. A script that runs no main loop thus
   * pays for one wake-up in all. */
  atomic_bool armed;
  TfgReadyQueue tasks;
  TfgLink notices;
};

TfgMainQueue *tfg_main_queue_new_global (void);
TfgMainQueue *tfg_main_queue_ref_thread_default (void);
TfgMainQueue *tfg_main_queue_ref (TfgMainQueue *self);
void tfg_main_queue_unref (TfgMainQueue *self);
void tfg_main_queue_unref_locked (TfgMainQueue *self);

void tfg_main_queue_arm_locked (TfgMainQueue *self);

/* Whether this thread may run the queue's tasks outside a dispatch: it owns the context, or is
 * the main thread and nobody else runs the global one. */
gboolean tfg_main_queue_is_served_here (TfgMainQueue *self);

/* The first ready task of any queue that this thread serves, or NULL. */
TfgRawTask *tfg_main_queues_peek_locked (void);
