#include "config.h"

#include <time.h>

#include "tfg-profile-log-private.h"
#include "tfg-scheduler-private.h"
#include "tfg-stream-marks-private.h"

struct _TfgTaskProfile
{
  /* A recorded built-in task is given this class, which times its own. So running one that is not
   * recorded takes no test at all. */
  TfgRawTaskClass timing_class;
  const TfgRawTaskClass *own_class;

  TfgRawTask *task;
  gint64 pushed_at;
  gint64 called_at;
  gboolean has_parts;

  guint64 parent;
  char parent_name[];
};

static _Thread_local TfgTaskProfile *running;

gint64
tfg_profile_get_time (void)
{
  struct timespec time;

  clock_gettime (CLOCK_MONOTONIC, &time);
  return time.tv_sec * G_GINT64_CONSTANT (1000000000) + time.tv_nsec;
}

TfgTaskProfile *
tfg_profile_get_running (void)
{
  return running;
}

static TfgProfileEvent
describe (const TfgTaskProfile *self, gint64 begin, gint64 end)
{
  return (TfgProfileEvent){
    .begin = begin,
    .end = end,
    .queued = begin - self->pushed_at,
    .task = self->task->sequence,
    .parent = self->parent,
    .context = self->task->context,
    .memory = -1,
  };
}

static void
record (const TfgTaskProfile *self, TfgProfileCategory category, gint64 begin, gboolean failed)
{
  TfgProfileEvent event = describe (self, begin, tfg_profile_get_time ());

  event.failed = failed;
  if (category != TFG_PROFILE_SLICES)
    event.memory = (gint64) tfg_device_get_memory_use (event.context->device).in_use;
  tfg_profile_log_add (&(TfgProfileKey){ category, self->task->name, self->parent_name }, &event);
}

/* Ends the device's work under @name; or with NULL, begins some. */
static void
mark_stream (const TfgTaskProfile *self, const char *name)
{
  TfgProfileKey key = { TFG_PROFILE_DEVICE, name, self->parent_name };
  TfgProfileEvent event = describe (self, 0, 0);

  if (self->task->stream != NULL)
    tfg_stream_add_mark (self->task->stream, name != NULL ? &key : NULL, &event);
}

void
tfg_profile_add_part (TfgTaskProfile *self, const char *name, gint64 begin, gint64 end)
{
  TfgProfileEvent event = describe (self, begin, end);

  self->has_parts = TRUE;
  mark_stream (self, name);
  tfg_profile_log_add (&(TfgProfileKey){ TFG_PROFILE_OPERATOR, name, self->parent_name }, &event);
}

void
tfg_profile_add_failed_part (TfgTaskProfile *self, const TfgRawTask *member, gint64 begin)
{
  TfgProfileCategory category = member->skipped ? TFG_PROFILE_SKIPPED : TFG_PROFILE_OPERATOR;
  TfgProfileEvent event = describe (self, begin, tfg_profile_get_time ());

  event.failed = self->has_parts = TRUE;
  tfg_profile_log_add (&(TfgProfileKey){ category, member->name, self->parent_name }, &event);
}

void
tfg_profile_add_slices (const TfgTaskProfile *self, gint64 begin)
{
  record (self, TFG_PROFILE_SLICES, begin, FALSE);
}

static TfgTaskProfile *
profile_of (const TfgRawTask *task)
{
  return TFG_CONTAINER_OF (task->klass, TfgTaskProfile, timing_class);
}

static gboolean
run_timed (TfgRawTask *task, GError **error)
{
  TfgTaskProfile *self = profile_of (task);
  TfgTaskProfile *outer = running;
  gint64 begin = tfg_profile_get_time ();

  mark_stream (self, NULL);
  running = self;
  gboolean success = self->own_class->run (task, error);
  running = outer;
  if (success && !self->has_parts)
    mark_stream (self, task->name);

  record (self, self->has_parts ? TFG_PROFILE_BULK : TFG_PROFILE_OPERATOR, begin, !success);
  return success;
}

static void
clear_timed (TfgRawTask *task)
{
  TfgTaskProfile *self = profile_of (task);

  if (task->skipped)
    record (self, TFG_PROFILE_SKIPPED, tfg_profile_get_time (), TRUE);

  task->klass = self->own_class;
  g_free (self);
  if (task->klass->clear != NULL)
    task->klass->clear (task);
}

/* A deferred call's inner work may come from any thread, and is known by the arrays it uses. */
static const TfgRawTask *
find_parent (const TfgRawTask *task)
{
  const TfgRawTask *parent = task->parent;

  for (guint i = 0; parent == NULL && i < task->n_dependencies; i++)
    parent = task->dependencies[i].variable->joiner;
  return parent;
}

void
tfg_profile_offer_locked (TfgRawTask *task)
{
  const TfgRawTask *parent = find_parent (task);

  if (!tfg_profiler_is_running_locked () && (parent == NULL || parent->user->profile == NULL))
    return;

  const char *parent_name = parent != NULL ? parent->name : "";
  gsize length = parent != NULL ? strnlen (parent->name, TFG_PROFILE_MAX_NAME) : 0;
  TfgTaskProfile *self = g_malloc (sizeof *self + length + 1);

  *self = (TfgTaskProfile){
    .timing_class = *task->klass,
    .own_class = task->klass,
    .task = task,
    .pushed_at = tfg_profile_get_time (),
    .parent = parent != NULL ? parent->sequence : 0,
  };
  memcpy (self->parent_name, parent_name, length);
  self->parent_name[length] = '\0';

  if (task->user != NULL)
    {
      /* Its inner work is recorded even if that is pushed after a pause. */
      task->user->profile = self;
      tfg_scheduler.n_profile_reasons++;
    }
  else
    {
      self->timing_class.run = run_timed;
      self->timing_class.clear = clear_timed;
      task->klass = &self->timing_class;
    }
}

void
tfg_profile_begin_call_locked (TfgRawTask *task)
{
  task->user->profile->called_at = tfg_profile_get_time ();
}

void
tfg_profile_end_call_locked (TfgRawTask *task)
{
  TfgTaskProfile *self = task->user->profile;
  TfgProfileCategory category = tfg_raw_task_joins (task) ? TFG_PROFILE_CUSTOM : TFG_PROFILE_TASK;

  record (self, task->skipped ? TFG_PROFILE_SKIPPED : category, self->called_at,
          task->fault != NULL);
}

void
tfg_profile_finish_locked (TfgRawTask *task)
{
  g_autofree TfgTaskProfile *self = g_steal_pointer (&task->user->profile);

  if (self->called_at != 0 && !task->skipped && (task->user->deferred || tfg_raw_task_joins (task)))
    record (self, TFG_PROFILE_SPAN, self->called_at, task->fault != NULL);
  tfg_scheduler.n_profile_reasons--;
}
