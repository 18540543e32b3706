#pragma once

#include "tfg-context-private.h"

/* Memory that a GBytes can see, and that therefore never changes. */
typedef struct _TfgLoan TfgLoan;

/* The memory of an array and its views, with the variable that orders their uses. The functions
 * that touch the memory are called from a task that holds the variable. */
typedef struct
{
  /* Holds keep the memory, references only the struct; all holds together own one reference. So
   * an array can be released while another thread is about to use it. */
  atomic_uint n_holds;
  atomic_uint n_references;

  TfgContext *context;
  TfgRawVariable *variable;
  gsize size;

  /* NULL until a task needs it. */
  _Atomic (guint8 *) data;
  _Atomic (TfgLoan *) loan;
  /* While it is mapped the memory stays where it is. */
  atomic_uint n_mappings;

  /* Changes whenever a write is pushed, which tells autograd that a saved value is gone. */
  atomic_uint version;

  /* Serves as the memory if it is large enough. */
  _Alignas(16) guint8 small[64];
} TfgStorage;

/* With one hold. Storage that is not @defined has no value until a write ends well; otherwise it
 * reads as zeros. */
TfgStorage *tfg_storage_new (TfgContext *context, gsize size, gboolean defined);

/* Shares the memory of @bytes if it is aligned to @alignment, and copies it otherwise. */
TfgStorage *
tfg_storage_new_for_bytes (TfgContext *context, GBytes *bytes, gsize alignment, GError **error);

static inline TfgStorage *
tfg_storage_hold (TfgStorage *self)
{
  atomic_fetch_add_explicit (&self->n_holds, 1, memory_order_relaxed);
  return self;
}

/* For a caller that has only a reference. */
static inline gboolean
tfg_storage_try_hold (TfgStorage *self)
{
  guint n_holds = atomic_load_explicit (&self->n_holds, memory_order_relaxed);

  while (n_holds > 0)
    if (atomic_compare_exchange_weak (&self->n_holds, &n_holds, n_holds + 1))
      return TRUE;
  return FALSE;
}

/* May drop a user's GBytes, so not under a lock. */
void tfg_storage_unhold (TfgStorage *self);
void tfg_storage_unref (TfgStorage *self);

/* Two writes that are pushed at once may count as one, which still changes the version. */
static inline void
tfg_storage_count_write (TfgStorage *self)
{
  atomic_store_explicit (&self->version,
                         atomic_load_explicit (&self->version, memory_order_relaxed) + 1,
                         memory_order_relaxed);
}

/* Gets the memory ready for a use: allocated, and for a write no longer shared with a GBytes. */
guint8 *tfg_storage_prepare_slowly (TfgStorage *self, TfgUse use, GError **error);

static inline guint8 *
tfg_storage_prepare (TfgStorage *self, TfgUse use, GError **error)
{
  guint8 *data = atomic_load_explicit (&self->data, memory_order_acquire);

  if (G_LIKELY (data != NULL && (use == TFG_USE_READ || atomic_load (&self->loan) == NULL)))
    return data;
  return tfg_storage_prepare_slowly (self, use, error);
}

/* For a task that overwrites @self and has the only hold on *@donor: moves the donor's memory to
 * @self and uses up that hold. Returns FALSE, changing nothing, if either memory has to stay. */
gboolean tfg_storage_take_over (TfgStorage *self, TfgStorage **donor);

/* A range of prepared memory as it is now, if possible without a copy. */
GBytes *tfg_storage_lend (TfgStorage *self, gsize offset, gsize size, GError **error);
