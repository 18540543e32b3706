#pragma once

#include <pthread.h>

#include "tfg-bulk-private.h"
#include "tfg-context-private.h"
#include "tfg-lock-private.h"
#include "tfg-profile-private.h"
#include "tfg-user-task-private.h"
#include "tfg-wait-private.h"

/* The state that the engine's parts share; nothing outside this folder includes it.
 *
 * One lock guards the whole dependency graph. That makes a push on several variables atomic and
 * lets a wait search the graph for a deadlock. It is held for tens of nanoseconds, and tasks too
 * short to make up for that never leave their pusher. Functions named *_locked are called and
 * return with it held; those that run a task or sleep drop it in between. */

#define TFG_MAX_THREADS 1024
#define TFG_DEFAULT_USER_THREADS 16
#define TFG_DEFAULT_MAX_PENDING_TASKS 1024
#define TFG_DEFAULT_MAX_PENDING_BYTES (512 << 20)

typedef struct
{
  TfgReadyQueue ready;
  /* Large tasks that others may help with, and how many helpers they can take. */
  TfgLink splits;
  guint n_open_lanes;
  /* The wait, if any, whose thread takes slices in place of a worker. */
  TfgWait *stand_in;
  gboolean stand_in_is_free;
  int stand_in_cpu;
  /* When a push last gave the idle workers a task, unless a wait has come since. */
  gint64 idle_until;
  /* The last such push was soon followed by a wait, so the next probably is too. */
  gboolean expects_wait;
  /* The last split ran its slices from the last to the first. */
  gboolean went_backwards;

  guint limit;
  guint n_threads;
  /* Awake and about to look for work. */
  guint n_searching;
  TfgLink sleepers;
  gboolean trim_requested;
} TfgWorkers;

typedef struct
{
  TfgReadyQueue ready;

  guint limit;
  guint n_threads;
  /* Threads that are in a task, and those of them that sleep in one of our waits. */
  guint n_busy;
  guint n_blocked;
  guint n_searching;
  TfgLink sleepers;
} TfgElasticPool;

typedef struct
{
  void (*func) (gpointer data);
  gpointer data;
} TfgDeferredCall;

#define TFG_MAX_DEFERRED_CALLS 8

typedef struct
{
  atomic_bool lock;
  /* The one thread whose tray is open, if any. */
  TfgThread *favoured;

  /* Tells a thread whether another has had the lock in between. */
  guint n_unlocks;
  guint64 sequence;
  guint n_pending;
  /* Built-in tasks that are running, on any thread or device; and those on a device. */
  guint n_running;
  guint n_launched;
  gsize pending_bytes;
  TfgLink top_level;
  /* Linked by ready_link. Their members, and those of closed bulks, count towards the bound. */
  TfgLink open_bulks;
  guint n_bulked;

  guint max_pending;
  gsize max_pending_bytes;
  gboolean naive;
  gboolean logs_waits;
  /* 1 for a running profiler, and 1 for each unfinished user's task that it records. */
  guint n_profile_reasons;
  /* While a shutdown is under way, deferred tasks fail and idle threads retire. */
  guint n_shutdowns;

  guint n_deferred_calls;
  TfgDeferredCall *deferred_calls;
  guint deferred_calls_capacity;

  TfgWorkers workers;
  TfgElasticPool pool;
  guint n_ready_on_main;
  /* Threads that are in a user's task, and those of them that sleep in one of our waits. */
  guint n_user_threads;
  guint n_blocked_users;

  TfgLink waits[TFG_WAIT_ROOM + 1];
  /* Places of waits that have been granted, linked by next. */
  TfgRawTask *granted_places;

  /* Faults that no wait has reported. */
  TfgLink faults;
  guint n_faults;

  TfgNotice idle_notice;

  /* The rest is read without the lock, and is kept off the lines that change with every task. */
  _Alignas(64) TfgMainQueue *global_queue;
  /* The TfgEngine, once somebody has asked for it. */
  _Atomic (GObject *) engine;
  atomic_uint width;

  /* 1 if a spinning worker, or pool thread, would find something to do. */
  _Alignas(64) atomic_uint work_hint;
  atomic_uint pool_hint;
  /* 1 if the stand-in has slices to take, or its wait has ended. */
  atomic_uint stand_in_hint;
} TfgScheduler;

extern TfgScheduler tfg_scheduler;

void tfg_wake_locked (TfgThread *thread);

/* Locks, and leaves an open tray as it is. That is enough for running and ending built-in tasks,
 * but not for entering a queue, nor for telling a user what is pending. */
void tfg_lock_lightly (void);
/* The same for work on a bulk, which takes the lock as soon as it is free. */
void tfg_lock_eagerly (void);

/* Unlocks at the end of a call that may have readied tasks; the naive engine runs them first. */
void tfg_scheduler_leave (TfgThread *thread);

void tfg_scheduler_make_ready_locked (TfgRawTask *task);

/* Takes a ready task from its queue. */
void tfg_scheduler_claim_locked (TfgRawTask *task);

/* Claims a ready task and runs it on this thread. */
void tfg_scheduler_run_locked (TfgThread *thread, TfgRawTask *task);
void tfg_scheduler_run_built_in_locked (TfgRawTask *task);
/* The same for a worker, which is left holding the lock lightly. */
void tfg_scheduler_work_locked (TfgRawTask *task);

/* Records the task's outcome, readies what it held up, and frees it. */
void tfg_scheduler_finish_locked (TfgRawTask *task);

/* Tells wait_all() and the signals of a task that has failed or been skipped. */
void tfg_scheduler_announce_failure_locked (TfgRawTask *task);

/* Ends the waits whose places have been granted. Finishing a task does it too. */
void tfg_scheduler_end_granted_waits_locked (void);

/* Tasks that no thread of ours will run, and that this thread may. */
gboolean tfg_scheduler_is_for_this_thread_locked (const TfgRawTask *task);
TfgRawTask *tfg_scheduler_peek_for_this_thread_locked (void);

/* Whether some other thread is getting on with pending work. */
gboolean tfg_scheduler_is_advancing_locked (void);

/* Has the callers run the tasks, because no thread can be started for them. */
void tfg_scheduler_do_without_threads_locked (void);

static inline TfgLink *
tfg_children_of (TfgRawTask *parent)
{
  return parent != NULL ? &parent->user->children : &tfg_scheduler.top_level;
}

/* Asks for a line to write to. The address may be stale. */
static inline void
tfg_prefetch (const void *address)
{
#ifdef __x86_64__
  __asm__("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch (address, 1);
#endif
}

static inline void
tfg_raw_task_prefetch (const void *task)
{
  if (task == NULL)
    return;

  /* As much as the smallest block has. */
  tfg_prefetch (task);
  tfg_prefetch ((const char *) task + TFG_CACHE_LINE);
  tfg_prefetch ((const char *) task + (gsize) 2 * TFG_CACHE_LINE);
  tfg_prefetch ((const char *) task + (gsize) 3 * TFG_CACHE_LINE);
}

/* tfg-raw-task.c */
void tfg_raw_task_free_locked (TfgRawTask *self);
void tfg_raw_tasks_free_locked (TfgRawTask *const *tasks, guint n_tasks);
void tfg_raw_task_restock_locked (TfgThread *thread, guint size_class);
/* For a thread that ends; its record may lie unused for ever. */
void tfg_raw_task_return_stock_locked (TfgThread *thread);
void tfg_raw_task_clear_unrun (TfgRawTask *self);
/* Frees a task that was never entered. */
void tfg_raw_task_discard (TfgRawTask *self);
/* Steps through the descendants of @top, parents first; NULL stands for the root and the start. */
TfgRawTask *tfg_raw_task_next_in_tree (TfgRawTask *top, TfgRawTask *task);

/* tfg-push.c */
void tfg_raw_task_add_to_pending_locked (TfgRawTask *self, TfgRawTask *parent);

/* tfg-join.c */
void tfg_join_begin_locked (TfgRawTask *task);
void tfg_join_check_locked (TfgRawTask *task);
void tfg_join_close_variables_locked (TfgRawTask *task);

/* tfg-deadlock.c: the joining task that a task just entered would hold up for ever, or NULL. */
TfgRawTask *tfg_find_push_deadlock_locked (TfgRawTask *self);

/* tfg-workers.c */
void tfg_workers_balance_locked (guint demand);
void tfg_workers_wake_all_locked (void);
void tfg_workers_request_trim (void);
/* For a push that ends the workers' idleness, and for a wait that may stand in for one of them. */
void tfg_workers_note_push_locked (void);
void tfg_workers_note_wait_locked (void);
/* Lends a waiting thread to the workers for a moment. FALSE if it may as well sleep. */
gboolean tfg_workers_stand_in_locked (TfgWait *wait);

/* Of a task that a waiting thread runs or helps with. It must soon be back, for a time-out or a
 * signal. The cost of a bulk says only whether it is worth handing over. */
static inline gboolean
tfg_task_is_short (const TfgRawTask *task)
{
  return task->bulk == NULL && task->stream == NULL && task->cost <= 1 << 24;
}

/* tfg-parallel.c */
void tfg_parallel_help_locked (void);
/* Whether the slices that it would take belong to a task of a few milliseconds at most. */
gboolean tfg_parallel_is_short_locked (void);

/* tfg-elastic-pool.c */
void tfg_elastic_pool_balance_locked (void);
void tfg_elastic_pool_wake_all_locked (void);

/* tfg-throttle.c */
static inline gboolean
tfg_throttle_is_due_locked (void)
{
  return G_UNLIKELY (tfg_scheduler.n_pending + tfg_scheduler.n_bulked >=
                         tfg_scheduler.max_pending ||
                     tfg_scheduler.pending_bytes > tfg_scheduler.max_pending_bytes);
}

void tfg_throttle_locked (TfgThread *thread);
void tfg_throttle_release_locked (void);

/* tfg-task-events.c */
void tfg_task_events_set_up (void);
gboolean tfg_task_events_are_due_locked (void);
void tfg_task_events_add_locked (const TfgRawTask *task, gboolean failed);

/* tfg-engine.c */
gboolean tfg_engine_is_observed (GObject *engine);
void tfg_engine_deliver_idle (TfgNotice *notice);
void tfg_engine_emit_task_event (const char *name, guint count, const GError *error);

/* tfg-set-up.c, tfg-fork.c, tfg-exit.c and tfg-shutdown.c */
void tfg_set_up (void);
void tfg_fork_set_up (void);
void tfg_exit_set_up (void);
/* @hook may push tasks, which a shutdown then waits for. */
void tfg_shutdown_set_hook (void (*hook) (void));
void tfg_shutdown_fail_deferred_locked (TfgRawTask *task);
