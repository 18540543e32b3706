#pragma once

#include <glib.h>
#include <stdatomic.h>

/* The head of a reference-counted struct whose holders need not know its type. */
typedef struct _TfgShared
{
  atomic_uint ref_count;
  void (*free) (struct _TfgShared *self);
} TfgShared;

static inline gpointer
tfg_shared_ref (gpointer self)
{
  atomic_fetch_add_explicit (&((TfgShared *) self)->ref_count, 1, memory_order_relaxed);
  return self;
}

static inline void
tfg_shared_unref (gpointer data)
{
  TfgShared *self = data;

  if (atomic_fetch_sub_explicit (&self->ref_count, 1, memory_order_acq_rel) == 1)
    self->free (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TfgShared, tfg_shared_unref)
