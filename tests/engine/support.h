#pragma once

#include <stdatomic.h>

#include "tensorflow-g.h"

/* No test sleeps to let something happen. It waits for the thing itself, and aborts if that takes
 * this long. */
#define PATIENCE_US ((gint64) 30 * G_USEC_PER_SEC)

#define ENGINE (tfg_engine_get_default ())

/* For what happens with no event to wait on. */
#define ASSERT_EVENTUALLY(condition)                                                               \
  for (gint64 deadline = g_get_monotonic_time () + PATIENCE_US; !(condition); g_usleep (1000))     \
  g_assert_cmpint (g_get_monotonic_time (), <, deadline)

/* A count that threads wait on. Zeroed memory is one at 0. */
typedef struct
{
  guint value;
} Counter;

/* Returns the new value. */
guint counter_add (Counter *self);
guint counter_get (Counter *self);
void counter_wait (Counter *self, guint at_least);

/* Returns only when @n_parties are inside it at once. */
void rendezvous (Counter *self, guint n_parties);

/* For tests that block in a task until the pusher goes on. */
gboolean skip_if_naive (void);

/* Sets a numeric property of the engine until the end of the scope. */
typedef struct
{
  const char *name;
  GValue previous;
} Setting;

Setting set_for_now (const char *name, guint64 value);
void setting_restore (Setting *self);
guint64 engine_number (const char *name);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Setting, setting_restore)

/* Pushes a user's task that uses one variable, or none. */
void push_on (TfgVariable *variable, TfgAccess access, TfgTaskFunc func, gpointer data);
void push_on_main (TfgVariable *variable, TfgAccess access, TfgTaskFunc func, gpointer data);

/* Pushes a built-in task that is too costly to run inside the push. */
void push_built_in (TfgVariable *variable,
                    TfgAccess access,
                    int priority,
                    TfgTaskFunc func,
                    gpointer data);

/* Task functions. The data is a Counter for the first, and a message for the second. */
gboolean count_task (TfgCompletion *completion, gpointer counter, GError **error);
gboolean fail_task (TfgCompletion *completion, gpointer message, GError **error);

/* Holds an idle variable, or the variable of an idle array, with a deferred task, which needs no
 * thread. */
TfgCompletion *hold (TfgVariable *variable, TfgAccess access);
TfgCompletion *hold_array (TfgNDArray *array);
void let_go (TfgCompletion *completion);

void wait_all (void);
void assert_wait_all_fails (const char *message);
void assert_pending (TfgVariable *variable, TfgAccess access);

/* Runs the thread-default main context until the count is reached, or until nothing is due. */
void iterate_until (Counter *counter, guint at_least);
void iterate_while_due (void);

/* Connect it swapped, with a Counter. */
void count_signal (Counter *counter);

/* The callback of an _async call, and the way to its result. */
typedef struct
{
  Counter done;
  GAsyncResult *result;
} Async;

void on_async_done (GObject *source, GAsyncResult *result, gpointer async);
GAsyncResult *async_run (Async *self);
