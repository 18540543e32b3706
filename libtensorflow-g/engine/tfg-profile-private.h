#pragma once

#include "tfg-raw-task-private.h"

/* Whether a task is recorded is settled when it is pushed, so starting and pausing take effect in
 * push order. This is what is kept about such a task until it ends. */
typedef struct _TfgTaskProfile TfgTaskProfile;

/* Monotonic time in nanoseconds. */
gint64 tfg_profile_get_time (void);

/* The built-in task that is running on this thread, or NULL if it is not being recorded. */
TfgTaskProfile *tfg_profile_get_running (void);

/* Records a part of the running task as an operator called @name, which is copied. A task that has
 * parts is itself listed as a bulk, so no operator's time is counted twice. */
void tfg_profile_add_part (TfgTaskProfile *self, const char *name, gint64 begin, gint64 end);

/* The same for a member of a bulk that has just failed, or been skipped. */
void tfg_profile_add_failed_part (TfgTaskProfile *self, const TfgRawTask *member, gint64 begin);

/* Records that this thread has worked on the task's slices since @begin. */
void tfg_profile_add_slices (const TfgTaskProfile *self, gint64 begin);

/* The scheduler's side. It offers each push while tfg_scheduler.n_profile_reasons is not 0, and
 * makes the other calls for users' tasks that have task->user->profile. */
void tfg_profile_offer_locked (TfgRawTask *task);
void tfg_profile_begin_call_locked (TfgRawTask *task);
void tfg_profile_end_call_locked (TfgRawTask *task);
void tfg_profile_finish_locked (TfgRawTask *task);

/* tfg-profiler.c */
void tfg_profiler_set_up (void);
gboolean tfg_profiler_is_running_locked (void);
