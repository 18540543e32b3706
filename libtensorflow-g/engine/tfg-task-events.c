#include "config.h"

#include "tfg-scheduler-private.h"

/* Past this many events that the main loop has not got to, further ones are only counted. */
#define MAX_EVENTS 4096

typedef struct
{
  char *name;
  TfgFault *fault;
} Event;

/* Guarded by the scheduler's lock. The overflow comes out as one event of each kind, at the end. */
static GQueue events = G_QUEUE_INIT;
static guint n_overflowed;
static TfgFault *overflowed_fault;
static TfgNotice notice;

static void
emit_overflow_and_unlock (void)
{
  guint count = n_overflowed;
  TfgFault *fault = g_steal_pointer (&overflowed_fault);

  n_overflowed = 0;
  tfg_unlock ();

  if (count > 0)
    tfg_engine_emit_task_event ("", count, NULL);
  if (fault != NULL)
    {
      tfg_engine_emit_task_event ("", 1, fault->error);
      tfg_fault_unref (fault);
    }
}

/* One event at a time, so that the dispatch can give way. */
static void
deliver (TfgNotice *unused)
{
  tfg_lock ();
  Event *event = g_queue_pop_head (&events);
  if (event == NULL)
    {
      emit_overflow_and_unlock ();
      return;
    }
  if (events.length > 0 || n_overflowed > 0 || overflowed_fault != NULL)
    tfg_notice_post_locked (&notice);
  tfg_unlock ();

  tfg_engine_emit_task_event (event->name, 1, event->fault != NULL ? event->fault->error : NULL);
  g_clear_pointer (&event->fault, tfg_fault_unref);
  g_free (event->name);
  g_free (event);
}

void
tfg_task_events_set_up (void)
{
  tfg_notice_init_global (&notice, deliver);
}

gboolean
tfg_task_events_are_due_locked (void)
{
  return notice.due;
}

void
tfg_task_events_add_locked (const TfgRawTask *task, gboolean failed)
{
  if (events.length < MAX_EVENTS && n_overflowed == 0 && overflowed_fault == NULL)
    {
      Event *event = g_new (Event, 1);

      *event = (Event){ g_strdup (task->name), failed ? tfg_fault_ref (task->fault) : NULL };
      g_queue_push_tail (&events, event);
    }
  else if (!failed)
    n_overflowed += n_overflowed < G_MAXUINT;
  else if (overflowed_fault == NULL)
    overflowed_fault = tfg_fault_ref (task->fault);

  tfg_notice_post_locked (&notice);
}
