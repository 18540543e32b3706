#pragma once

#include "tfg-raw-variable-private.h"

/* A built-in task of at most this cost, in float additions, is cheaper than a hand-off to a
 * worker. If it is ready when it is pushed, it runs there and then. */
#define TFG_INLINE_COST 32768

typedef enum
{
  /* Never blocks and runs no user's code: for the workers. */
  TFG_TASK_BUILT_IN,
  /* May block: for the elastic pool or a main context. */
  TFG_TASK_USER,
  /* Holds a wait's place in a variable's queue. */
  TFG_TASK_WAIT,
} TfgTaskKind;

typedef enum
{
  TFG_TASK_WAITING,
  TFG_TASK_READY,
  TFG_TASK_RUNNING,
  /* The user's function has returned, and its completion is outstanding. */
  TFG_TASK_DEFERRED,
  /* It has been completed, and waits for its inner work. */
  TFG_TASK_JOINING,
  /* A built-in task that has been handed over. */
  TFG_TASK_AWAY,
} TfgTaskState;

/* All are called under no lock. Only @run is required. */
typedef struct
{
  gboolean (*run) (TfgRawTask *task, GError **error);
  /* Drops what the payload holds, whether or not the task ran, before any wait sees it ended. */
  void (*clear) (TfgRawTask *task);
  /* In a bulk, for a task that may fuse: runs it together with some of those that follow, and
   * returns how many that makes; or runs nothing, and returns 0. It cannot fail. */
  guint (*run_fused) (TfgRawTask *const *tasks, guint n_tasks);
  /* For a task on a stream that may still fail, or has more to do, once the device has done its
   * work. The caller prefixes an error with the task's name. */
  gboolean (*complete) (TfgRawTask *task, GError **error);
  /* For a task that another thread of ours completes, and that has to stay out of bulks. If @run
   * succeeds, this gets it, under the lock, and has to see to tfg_raw_task_bring_back(). */
  void (*hand_over_locked) (TfgRawTask *task);
} TfgRawTaskClass;

/* One push: a pooled block that holds this struct, the dependencies and the payload. Of a member of
 * a bulk, a worker needs only the first cache line and the payload. */
struct _TfgRawTask
{
  gpointer payload;
  TfgFault *fault;

  /* The pusher sets these. */
  const TfgRawTaskClass *klass;
  const char *name;
  TfgContext *context;
  gint64 cost;
  int priority;
  /* Later tasks may not use the variables. */
  guint8 deletes;
  /* @run sets this if it fails before it writes anything. */
  guint8 wrote_nothing;
  guint8 may_fuse;
  guint8 crosses_contexts;

  guint8 kind;
  guint8 state;
  guint8 skipped;
  guint8 observed;
  guint8 awaited_at_exit;
  /* It is a user's task, or when it was pushed had to wait for one, however indirectly. */
  guint8 user_bound;
  guint8 size_class;
  guint8 launched;

  /* A block that is likely to be pushed, and run, a little after this one; only for prefetching. */
  const void *soon;
  guint n_waiting;
  guint n_dependencies;

  struct _TfgUserTask *user;
  struct _TfgWait *wait;
  struct _TfgBulk *bulk;
  /* For walks of the graph, as is @next. */
  guint64 visit;

  /* The place in push order, and that of the outermost task whose inner work this is. */
  guint64 sequence;
  guint64 root;

  /* Unfinished tasks form a tree: what a user's function pushes becomes its children, and goes to
   * its own parent if it ends first. */
  TfgRawTask *parent;
  TfgLink sibling_link;
  TfgLink ready_link;
  TfgRawTask *next;

  /* See tfg-stream-private.h. Without a stream, the rest is not set. */
  struct _TfgStream *stream;
  /* What the task has passed on another stream. */
  struct _TfgStream *followed;
  guint64 followed_ticket;
  guint64 ticket : 62;
  /* Once it is launched: nothing but the loss of the device can make it fail. */
  guint64 is_certain : 1;
  guint64 is_cleared : 1;

  TfgDependency dependencies[];
};

/* Makes a built-in task of unbounded cost, with room for @n_variables uses and with
 * @payload_size uninitialized bytes at task->payload. @name must outlive it. */
TfgRawTask *tfg_raw_task_new (const TfgRawTaskClass *klass,
                              const char *name,
                              TfgContext *context,
                              gsize n_variables,
                              gsize payload_size);

/* A variable may be named more than once. */
static inline void
tfg_raw_task_use (TfgRawTask *self, TfgRawVariable *variable, TfgUse use)
{
  TfgDependency *dependency = &self->dependencies[self->n_dependencies++];

  dependency->variable = tfg_raw_variable_ref (variable);
  dependency->use = use;
  dependency->untouched = dependency->borrowed = FALSE;
}

/* The same for a variable that is sure to live until the task is cleared, such as that of a storage
 * which the payload holds. It saves a bulk the counting of references. */
static inline void
tfg_raw_task_borrow (TfgRawTask *self, TfgRawVariable *variable, TfgUse use)
{
  TfgDependency *dependency = &self->dependencies[self->n_dependencies++];

  dependency->variable = variable;
  dependency->use = use;
  dependency->untouched = FALSE;
  dependency->borrowed = TRUE;
}

/* Takes the task. It fails only if the task could never run. */
gboolean tfg_raw_task_push (TfgRawTask *self, GError **error);

/* Pushes a task and returns its outcome; a built-in one runs on this thread if it is ready. It has
 * either ended or been withdrawn by then, so its payload may point into the caller's stack. */
gboolean tfg_raw_task_push_and_wait (TfgRawTask *self, GError **error);

/* Ends a task that was handed over. It takes @error, which may be NULL. */
void tfg_raw_task_bring_back (TfgRawTask *self, GError *error);
