#pragma once

#include "tfg-context-private.h"

/* Memory that a GBytes can see, and that therefore never changes. */
typedef struct _TfgLoan TfgLoan;

/* The memory of an array and its views, with the variable that orders their uses. The functions
 * that touch the memory are called from a task that holds the variable. */
typedef struct _TfgStorage
{
  /* Holds keep the memory, references only the struct; all holds together own one reference. So
   * an array can be released while another thread is about to use it. */
  atomic_uint n_holds;
  atomic_uint n_references;

  TfgContext *context;
  TfgRawVariable *variable;
  gsize size;

  /* An alias is the memory of @base, which it holds, under a variable of its own. @root is where
   * the chain of bases ends: the storage itself, for any other. */
  struct _TfgStorage *base;
  struct _TfgStorage *root;

  /* NULL until a task needs it, and always in an alias. */
  _Atomic (guint8 *) data;
  _Atomic (TfgLoan *) loan;
  /* While it is mapped the memory stays where it is. */
  atomic_uint n_mappings;

  /* Changes whenever a write is pushed, which tells autograd that a saved value is gone. */
  atomic_uint version;
  /* For an alias: the version of @base once its task had been pushed. */
  guint base_version;

  /* The memory is a TfgComponents, in @small. */
  gboolean is_sparse;
  /* Keeps memory that another library owns, and that counts as mapped for ever. */
  GBytes *foreign;

  /* Serves as the memory if it is large enough. */
  _Alignas(16) guint8 small[64];
} TfgStorage;

/* With one hold. Storage that is not @defined has no value until a write ends well; otherwise it
 * reads as zeros. */
TfgStorage *tfg_storage_new (TfgContext *context, gsize size, gboolean defined);

TfgStorage *tfg_storage_new_sparse (TfgContext *context, gboolean defined);

/* On the host. Shares the memory of @bytes if it is aligned to @alignment, and copies it otherwise.
 */
TfgStorage *
tfg_storage_new_for_bytes (TfgContext *context, GBytes *bytes, gsize alignment, GError **error);

/* Reads and writes the very memory of @owner, which keeps it. */
TfgStorage *tfg_storage_new_foreign (TfgContext *context, GBytes *owner);

/* For the inner work of a task that holds the variable of @base. */
TfgStorage *tfg_storage_new_alias (TfgStorage *base, gboolean read_only);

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

/* An alias and its base see each other's writes only once they share a variable again: until then
 * the alias's are all part of the one write that the task stands for, and the base's come later. */
static inline gboolean
tfg_storage_has_rejoined (TfgStorage *self)
{
  return G_UNLIKELY (self->base != NULL) && atomic_load (&self->variable->successor) != NULL;
}

/* Rejoining does not change it, unless the base has been written since the task was pushed. */
static inline guint
tfg_storage_get_version (TfgStorage *self)
{
  guint version = 0;

  for (; tfg_storage_has_rejoined (self); self = self->base)
    version += atomic_load_explicit (&self->version, memory_order_relaxed) - self->base_version;
  return version + atomic_load_explicit (&self->version, memory_order_relaxed);
}

static inline void
tfg_storage_add_to_version (TfgStorage *self, int change)
{
  while (tfg_storage_has_rejoined (self))
    self = self->base;
  atomic_store_explicit (&self->version,
                         atomic_load_explicit (&self->version, memory_order_relaxed) + change,
                         memory_order_relaxed);
}

/* Before the push. Two writes that are pushed at once may count as one, which still changes the
 * version. */
static inline void
tfg_storage_count_write (TfgStorage *self)
{
  tfg_storage_add_to_version (self, +1);
}

/* After a push that was refused. */
static inline void
tfg_storage_uncount_write (TfgStorage *self)
{
  tfg_storage_add_to_version (self, -1);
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

/* For an overwrite that may yet be called off for lack of other memory. If the storage has a value,
 * this prepares it as for an update, which keeps that value for clear_error(). */
static inline gboolean
tfg_storage_prepare_keeping (TfgStorage *self, GError **error)
{
  return self->variable->undefined || self->base != NULL ||
         tfg_storage_prepare (self, TFG_USE_UPDATE, error) != NULL;
}

/* Prepares for overwriting a device's storage from another stream than its compute stream. */
guint8 *tfg_storage_prepare_for_transfer (TfgStorage *self, GError **error);

/* For a task that overwrites @self and has the only hold on *@donor: moves the donor's memory to
 * @self and uses up that hold. Returns FALSE, changing nothing, if either memory has to stay. */
gboolean tfg_storage_take_over (TfgStorage *self, TfgStorage **donor);

/* A range of prepared memory as it is now, if possible without a copy. */
GBytes *tfg_storage_lend (TfgStorage *self, gsize offset, gsize size, GError **error);

/* Gives @self, which has no memory yet, that of @source, which is prepared and of the same size and
 * context. Whichever is written first then copies. FALSE if @source has to be copied now. */
gboolean tfg_storage_share (TfgStorage *self, TfgStorage *source);

/* Keeps memory that is on loan where it is, or returns NULL if it is not on loan. */
GBytes *tfg_storage_pin_loan (TfgStorage *self);
