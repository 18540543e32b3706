#pragma once

#include <stdatomic.h>

#include "tfg-cache-private.h"
#include "tfg-fault-private.h"
#include "tfg-variable.h"

typedef enum
{
  /* The task is skipped if the variable has failed. */
  TFG_USE_READ = 1 << 0,
  TFG_USE_OVERWRITE = 1 << 1,
  TFG_USE_UPDATE = TFG_USE_READ | TFG_USE_OVERWRITE,
  /* With an update: the variable stays valid if the task is skipped. For weights and statistics. */
  TFG_USE_SPARE = 1 << 2,
  TFG_USE_STATE = TFG_USE_UPDATE | TFG_USE_SPARE,
} TfgUse;

typedef struct _TfgRawVariable TfgRawVariable;

/* One task's place in one variable's queue. */
typedef struct
{
  TfgLink link;
  TfgRawVariable *variable;
  TfgRawTask *task;
  guint8 use;
  guint8 granted;
  /* The task failed, but is known to have left this variable alone. */
  guint8 untouched;
  /* It came without a reference. It takes one when it enters the queue. */
  guint8 borrowed;
} TfgDependency;

/* A variable without its GObject. All but the count is changed only under the scheduler's lock.
 * What every task changes lies on one cache line, so only that goes from core to core. */
struct _TfgRawVariable
{
  atomic_uint ref_count;
  guint n_pending_writes;

  /* Every unfinished use, in push order. Those before @first_waiting are granted: any number of
   * reads, or one write; or more, if they pass launched tasks. */
  TfgLink queue;
  TfgDependency *first_waiting;

  /* Notices to post when no write is pending. */
  TfgLink watches;
  guint64 version;
  /* The allocation that it lies in. */
  gpointer block;

  _Alignas(TFG_CACHE_LINE) TfgFault *fault;

  /* What it counts for in the bound on pending bytes while its queue is not empty. */
  gsize size;

  /* The uses in the queue by tasks that are user_bound, and the writes among them. */
  atomic_uint n_user_bound;
  atomic_uint n_user_bound_writes;

  /* No write has ever ended well, or the last one that started did not. */
  guint8 undefined;
  atomic_bool deleted;
  /* The uses in the queue by tasks that a device is working on. */
  guint n_launched;

  /* For an inner variable: the task that it is part of and, once that has joined, the variable
   * that takes its place. */
  guint8 read_only;
  TfgRawTask *joiner;
  _Atomic (TfgRawVariable *) successor;
};

TfgRawVariable *tfg_raw_variable_new (gsize size, gboolean undefined);
void tfg_raw_variable_free (TfgRawVariable *self);

static inline TfgRawVariable *
tfg_raw_variable_ref (TfgRawVariable *self)
{
  atomic_fetch_add_explicit (&self->ref_count, 1, memory_order_relaxed);
  return self;
}

/* Runs no user's code, so it may be called under the lock. */
static inline void
tfg_raw_variable_unref (TfgRawVariable *self)
{
  if (atomic_fetch_sub_explicit (&self->ref_count, 1, memory_order_acq_rel) == 1)
    tfg_raw_variable_free (self);
}

static inline TfgRawVariable *
tfg_raw_variable_resolve (TfgRawVariable *self)
{
  for (TfgRawVariable *next;
       G_UNLIKELY ((next = atomic_load_explicit (&self->successor, memory_order_acquire)) != NULL);)
    self = next;
  return self;
}

/* Refuses a number from a script that is no TfgAccess. */
gboolean tfg_access_to_use (TfgAccess access, TfgUse *use, GError **error);

/* Waits for pending writes, then forgets the error if the old value is still there. */
gboolean tfg_raw_variable_clear_error (TfgRawVariable *self, GError **error);

/* Puts a task in the queue of each of its variables, merging repeated ones, and counts in
 * task->n_waiting those that cannot be granted yet. */
void tfg_dependencies_enter_locked (TfgRawTask *task);

static inline gboolean
tfg_raw_variable_would_wait_for_user (TfgRawVariable *self, guint8 use)
{
  return atomic_load_explicit (use & TFG_USE_OVERWRITE ? &self->n_user_bound
                                                       : &self->n_user_bound_writes,
                               memory_order_relaxed) > 0;
}

/* Whether a use is permitted, and would not make its task user_bound. Without the lock, a yes
 * holds for as long as the thread's tray stays open. */
static inline gboolean
tfg_raw_variable_allows_bulk (TfgRawVariable *self, guint8 use)
{
  return !atomic_load_explicit (&self->deleted, memory_order_relaxed) &&
         !(self->read_only && (use & TFG_USE_OVERWRITE)) &&
         !tfg_raw_variable_would_wait_for_user (tfg_raw_variable_resolve (self), use);
}

/* Adds members' uses to those of an open bulk, which takes over their references. */
void tfg_dependencies_merge_locked (TfgRawTask *bulk, TfgRawTask *const *members, guint n_members);

/* Has a member of a running bulk skipped if a variable that it needs has failed. */
void tfg_dependencies_inherit_locked (TfgRawTask *member);

/* Records the task's outcome on what it writes. */
void tfg_dependencies_mark_locked (TfgRawTask *task);

/* Readies the tasks that may pass one that has just been launched. */
void tfg_dependencies_open_locked (TfgRawTask *task);

/* Takes the task out of the queues, granted or not, and readies the tasks that it held up. */
void tfg_dependencies_leave_locked (TfgRawTask *task);
