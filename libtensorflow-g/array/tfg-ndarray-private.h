#pragma once

#include "tfg-ndarray.h"
#include "tfg-raw-array-private.h"
#include "tfg-shared-object-private.h"

/* Where autograd's record of how an array came about begins. */
typedef struct _TfgHistoryNode
{
  void (*unref) (struct _TfgHistoryNode *node);
} TfgHistoryNode;

typedef struct
{
  TfgHistoryNode *node;
  guint output;
  /* The storage's version when this was recorded. */
  guint version;
} TfgHistory;

struct _TfgNDArray
{
  GObject parent_instance;

  /* Never changes. It has a reference on the storage, and until it is released also a hold. An
   * array from a plain g_object_new() has no storage, and counts as released. */
  TfgRawArray raw;
  atomic_bool holds;
  gboolean is_view;
  /* It is attached to another array as its gradient. */
  gboolean is_gradient;

  TfgNotice notice;

  /* Lets most arrays skip the lock. */
  atomic_bool has_history;
  atomic_flag history_lock;
  TfgHistory history;
  /* The array that a view which was made while recording is part of. It is dropped under the same
   * lock. */
  _Atomic (TfgSharedObject *) parent;
};

/* Takes the hold of @raw. With @unwritten, no other thread knows the storage yet, and "ready" is
 * left to its first write. */
TfgNDArray *tfg_ndarray_wrap (TfgRawArray *raw, gboolean unwritten);

/* Gives a hold of the caller's own, or fails if the array is NULL or has been released. */
gboolean tfg_ndarray_acquire (TfgNDArray *self, TfgRawArray *raw, GError **error);

static inline void
tfg_ndarray_lock_history (TfgNDArray *self)
{
  while (atomic_flag_test_and_set_explicit (&self->history_lock, memory_order_acquire))
    g_thread_yield ();
}

static inline void
tfg_ndarray_unlock_history (TfgNDArray *self)
{
  atomic_flag_clear_explicit (&self->history_lock, memory_order_release);
}

/* Takes the reference in @history. */
void tfg_ndarray_set_history (TfgNDArray *self, TfgHistory history);

void tfg_ndarray_forget_parent (TfgNDArray *self);
