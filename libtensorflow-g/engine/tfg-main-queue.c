#include "config.h"

#include <unistd.h>

#include "tfg-scheduler-private.h"

/* A dispatch gives the loop back after this long, so that input and drawing go on. */
#define DISPATCH_US 1000

static TfgLink queues = TFG_LIST_INIT (queues);

static gboolean
is_global (TfgMainQueue *self)
{
  return self == tfg_scheduler.global_queue;
}

static gboolean
check (GSource *source)
{
  return atomic_load (&((TfgMainQueue *) source)->armed);
}

/* The thread is back in its main loop, and may be about to sleep there. */
static gboolean
prepare (GSource *source, int *timeout)
{
  if (tfg_current_thread != NULL)
    tfg_bulk_flush (tfg_current_thread);
  return check (source);
}

static gboolean
is_empty (TfgMainQueue *self)
{
  return self->tasks.length == 0 && tfg_list_is_empty (&self->notices);
}

static gboolean
dispatch (GSource *source, GSourceFunc callback, gpointer user_data)
{
  TfgMainQueue *self = (TfgMainQueue *) source;
  TfgThread *thread = tfg_thread_get ();
  gint64 deadline = g_get_monotonic_time () + DISPATCH_US;

  tfg_lock ();
  while (!is_empty (self) && g_get_monotonic_time () < deadline)
    {
      if (!tfg_list_is_empty (&self->notices))
        tfg_notice_deliver_locked (TFG_CONTAINER_OF (self->notices.next, TfgNotice, link));
      if (self->tasks.length > 0)
        tfg_scheduler_run_locked (thread, tfg_ready_queue_peek (&self->tasks));
    }
  atomic_store (&self->armed, !is_empty (self));
  tfg_scheduler_leave (thread);

  return G_SOURCE_CONTINUE;
}

static void
finalize (GSource *source)
{
  g_free (((TfgMainQueue *) source)->tasks.heap);
}

static TfgMainQueue *
queue_new (GMainContext *context)
{
  static GSourceFuncs funcs = { prepare, check, dispatch, finalize };
  TfgMainQueue *self = (TfgMainQueue *) g_source_new (&funcs, sizeof *self);

  self->context = g_main_context_ref (context);
  self->tasks = (TfgReadyQueue) TFG_READY_QUEUE_INIT (self->tasks);
  tfg_list_init (&self->notices);
  tfg_list_append (&queues, &self->link);

  g_source_set_static_name (&self->source, "[tensorflow-g] completions");
  /* A handler may run a main loop of its own, and wait there for further signals. */
  g_source_set_can_recurse (&self->source, TRUE);
  g_source_attach (&self->source, context);
  return self;
}

TfgMainQueue *
tfg_main_queue_new_global (void)
{
  return queue_new (g_main_context_default ());
}

TfgMainQueue *
tfg_main_queue_ref_thread_default (void)
{
  GMainContext *context = g_main_context_get_thread_default ();
  TfgMainQueue *self = NULL;

  tfg_thread_get ();
  if (context == NULL || context == tfg_scheduler.global_queue->context)
    return tfg_scheduler.global_queue;

  tfg_lock ();
  TFG_LIST_FOREACH (link, &queues)
    if (TFG_CONTAINER_OF (link, TfgMainQueue, link)->context == context)
      self = TFG_CONTAINER_OF (link, TfgMainQueue, link);
  if (self == NULL)
    self = queue_new (context);
  self->n_users++;
  tfg_unlock ();
  return self;
}

TfgMainQueue *
tfg_main_queue_ref (TfgMainQueue *self)
{
  if (!is_global (self))
    {
      tfg_lock ();
      self->n_users++;
      tfg_unlock ();
    }
  return self;
}

/* The last reference to a context destroys its other sources, which is users' code. */
static void
destroy_queue (gpointer data)
{
  TfgMainQueue *self = data;
  GMainContext *context = self->context;

  g_source_destroy (&self->source);
  g_source_unref (&self->source);
  g_main_context_unref (context);
}

void
tfg_main_queue_unref_locked (TfgMainQueue *self)
{
  if (!is_global (self) && --self->n_users == 0)
    {
      tfg_list_remove (&self->link);
      tfg_after_unlock (destroy_queue, self);
    }
}

void
tfg_main_queue_unref (TfgMainQueue *self)
{
  if (!is_global (self))
    {
      tfg_lock ();
      tfg_main_queue_unref_locked (self);
      tfg_unlock ();
    }
}

static void
wake_context (gpointer context)
{
  g_main_context_wakeup (context);
  g_main_context_unref (context);
}

void
tfg_main_queue_arm_locked (TfgMainQueue *self)
{
  if (!atomic_load_explicit (&self->armed, memory_order_relaxed))
    {
      atomic_store (&self->armed, TRUE);
      tfg_after_unlock (wake_context, g_main_context_ref (self->context));
    }
}

gboolean
tfg_main_queue_is_served_here (TfgMainQueue *self)
{
  if (g_main_context_is_owner (self->context))
    return TRUE;
  if (!is_global (self) || gettid () != getpid () || !g_main_context_acquire (self->context))
    return FALSE;

  g_main_context_release (self->context);
  return TRUE;
}

TfgRawTask *
tfg_main_queues_peek_locked (void)
{
  if (tfg_scheduler.n_ready_on_main == 0)
    return NULL;

  TFG_LIST_FOREACH (link, &queues)
    {
      TfgMainQueue *queue = TFG_CONTAINER_OF (link, TfgMainQueue, link);

      if (queue->tasks.length > 0 && tfg_main_queue_is_served_here (queue))
        return tfg_ready_queue_peek (&queue->tasks);
    }
  return NULL;
}
