#include "config.h"

#include "tfg-components-private.h"
#include "tfg-storage-count-private.h"
#include "tfg-storage-private.h"
#include "tfg-stream-private.h"
#include "tfg-user-task-private.h"

struct _TfgLoan
{
  atomic_uint ref_count;
  /* A user's memory, or else a block of the device's. */
  GBytes *foreign;
  TfgDevice *device;
  guint8 *data;
  gsize size;
};

static _Atomic guint64 n_allocations;

guint64
tfg_storage_count_allocations (void)
{
  return atomic_load (&n_allocations);
}

static TfgLoan *
loan_new (GBytes *foreign, TfgDevice *device, guint8 *data, gsize size)
{
  TfgLoan *loan = g_new (TfgLoan, 1);

  *loan = (TfgLoan){ 1, foreign, device, data, size };
  return loan;
}

static void
loan_unref (gpointer data)
{
  TfgLoan *loan = data;

  if (atomic_fetch_sub (&loan->ref_count, 1) > 1)
    return;

  if (loan->foreign != NULL)
    tfg_free_off_workers ((GDestroyNotify) g_bytes_unref, loan->foreign);
  else
    tfg_device_free (loan->device, loan->data, loan->size);
  g_free (loan);
}

static inline gboolean
is_small (const TfgStorage *self)
{
  return self->size <= sizeof self->small && self->context->streams == NULL;
}

TfgStorage *
tfg_storage_new (TfgContext *context, gsize size, gboolean defined)
{
  TfgStorage *self = g_new (TfgStorage, 1);

  atomic_init (&self->n_holds, 1);
  atomic_init (&self->n_references, 1);
  self->context = context;
  self->variable = tfg_raw_variable_new (size, !defined);
  self->size = size;
  self->base = NULL;
  self->root = self;
  atomic_init (&self->data, is_small (self) ? self->small : NULL);
  atomic_init (&self->loan, NULL);
  atomic_init (&self->n_mappings, 0);
  atomic_init (&self->version, 0);
  self->is_sparse = FALSE;
  self->foreign = NULL;
  memset (self->small, 0, sizeof self->small);
  return self;
}

TfgStorage *
tfg_storage_new_sparse (TfgContext *context, gboolean defined)
{
  TfgStorage *self = tfg_storage_new (context, TFG_SPARSE_HEADER_SIZE, defined);

  G_STATIC_ASSERT (TFG_SPARSE_HEADER_SIZE <= sizeof self->small);
  self->is_sparse = TRUE;
  atomic_init (&self->data, self->small);
  return self;
}

TfgStorage *
tfg_storage_new_for_bytes (TfgContext *context, GBytes *bytes, gsize alignment, GError **error)
{
  gsize size;
  guint8 *source = (guint8 *) g_bytes_get_data (bytes, &size);
  TfgStorage *self = tfg_storage_new (context, size, TRUE);

  if (!is_small (self) && (guintptr) source % alignment == 0)
    {
      atomic_store (&self->data, source);
      atomic_store (&self->loan, loan_new (g_bytes_ref (bytes), NULL, source, size));
      return self;
    }

  guint8 *data = tfg_storage_prepare (self, TFG_USE_OVERWRITE, error);
  if (data == NULL)
    g_clear_pointer (&self, tfg_storage_unhold);
  else if (size > 0)
    memcpy (data, source, size);
  return self;
}

TfgStorage *
tfg_storage_new_foreign (TfgContext *context, GBytes *owner)
{
  TfgStorage *self = tfg_storage_new (context, g_bytes_get_size (owner), TRUE);

  self->foreign = g_bytes_ref (owner);
  atomic_store (&self->data, (guint8 *) g_bytes_get_data (owner, NULL));
  atomic_store (&self->n_mappings, 1);
  return self;
}

TfgStorage *
tfg_storage_new_alias (TfgStorage *base, gboolean read_only)
{
  /* Of size 0 at first, so that the bound on pending bytes does not count the memory twice. */
  TfgStorage *self = tfg_storage_new (base->context, 0, TRUE);

  self->size = base->size;
  self->base = tfg_storage_hold (base);
  self->root = base->root;
  self->variable->read_only = read_only != FALSE;
  atomic_init (&self->data, NULL);
  return self;
}

void
tfg_storage_unref (TfgStorage *self)
{
  if (atomic_load_explicit (&self->n_references, memory_order_acquire) == 1 ||
      atomic_fetch_sub (&self->n_references, 1) == 1)
    {
      tfg_raw_variable_unref (self->variable);
      g_free (self);
    }
}

static void
free_memory (TfgStorage *self)
{
  TfgLoan *loan = atomic_load_explicit (&self->loan, memory_order_relaxed);
  guint8 *data = atomic_load_explicit (&self->data, memory_order_relaxed);

  if (loan != NULL)
    loan_unref (loan);
  else if (self->foreign != NULL)
    tfg_free_off_workers ((GDestroyNotify) g_bytes_unref, self->foreign);
  else if (self->is_sparse)
    tfg_components_clear ((TfgComponents *) self->small);
  else if (data != NULL && !is_small (self))
    tfg_device_free (self->context->device, data, self->size);
}

void
tfg_storage_unhold (TfgStorage *self)
{
  while (self != NULL && atomic_fetch_sub_explicit (&self->n_holds, 1, memory_order_acq_rel) == 1)
    {
      TfgStorage *base = self->base;

      free_memory (self);
      tfg_storage_unref (self);
      self = base;
    }
}

/* Every stream is behind the zeros before anybody gets the address, since readers run together. */
static guint8 *
allocate_zeros_on_device (TfgStorage *self, GError **error)
{
  TfgContext *context = self->context;
  guint8 *data = tfg_device_allocate_settled (context->device, self->size, error);

  if (data == NULL || context->streams->accelerator->zero (context->index, data, self->size, error))
    return data;
  tfg_device_free (context->device, data, self->size);
  return NULL;
}

guint8 *
tfg_storage_prepare_for_transfer (TfgStorage *self, GError **error)
{
  self = self->root;
  if (atomic_load (&self->data) == NULL)
    atomic_store (&self->data,
                  tfg_device_allocate_settled (self->context->device, self->size, error));
  return atomic_load (&self->data);
}

guint8 *
tfg_storage_prepare_slowly (TfgStorage *self, TfgUse use, GError **error)
{
  self = self->root;

  TfgDevice *device = self->context->device;
  TfgLoan *loan = use != TFG_USE_READ ? atomic_load (&self->loan) : NULL;

  if (loan == NULL && atomic_load (&self->data) != NULL)
    return atomic_load (&self->data);

  /* Every other holder has gone, so the block is ours again. */
  if (loan != NULL && loan->foreign == NULL && atomic_load (&loan->ref_count) == 1)
    {
      atomic_store (&self->loan, NULL);
      g_free (loan);
      return atomic_load (&self->data);
    }

  gboolean is_host = self->context->streams == NULL;
  guint8 *data = is_host || !(use & TFG_USE_READ) ? tfg_device_allocate (device, self->size, error)
                                                  : allocate_zeros_on_device (self, error);
  if (data == NULL)
    return NULL;
  atomic_fetch_add_explicit (&n_allocations, 1, memory_order_relaxed);

  if (loan != NULL)
    {
      if (use & TFG_USE_READ)
        memcpy (data, loan->data, self->size);
      atomic_store (&self->data, data);
      atomic_store (&self->loan, NULL);
      loan_unref (loan);
      return data;
    }

  if (is_host && (use & TFG_USE_READ))
    memset (data, 0, self->size);

  /* Readers run together, so another may have got there first. */
  guint8 *existing = NULL;
  if (atomic_compare_exchange_strong (&self->data, &existing, data))
    return data;
  tfg_device_free (device, data, self->size);
  return existing;
}

gboolean
tfg_storage_take_over (TfgStorage *self, TfgStorage **donor)
{
  TfgStorage *from = *donor;
  guint only_hold = 1;

  if ((is_small (self) && !self->is_sparse) || self->is_sparse != from->is_sparse ||
      self->base != NULL || from->size != self->size || from->context != self->context ||
      atomic_load (&self->n_mappings) > 0 || atomic_load (&from->n_holds) != 1 ||
      atomic_load (&from->data) == NULL || atomic_load (&from->loan) != NULL ||
      from->foreign != NULL || !atomic_compare_exchange_strong (&from->n_holds, &only_hold, 0))
    return FALSE;

  free_memory (self);
  atomic_store (&self->loan, NULL);
  if (self->is_sparse)
    memcpy (self->small, from->small, sizeof self->small);
  else
    atomic_store (&self->data, atomic_load (&from->data));
  g_clear_pointer (donor, tfg_storage_unref);
  return TRUE;
}

/* NULL if the memory may be written where it is, through a mapping or by another library. */
static TfgLoan *
take_loan (TfgStorage *self)
{
  /* Mapped memory gets no loan at all: if that were pinned, a write would move the memory. */
  if (self->foreign != NULL || atomic_load (&self->n_mappings) > 0)
    return NULL;

  TfgLoan *fresh = loan_new (NULL, self->context->device, atomic_load (&self->data), self->size);
  TfgLoan *loan = NULL;

  if (atomic_compare_exchange_strong (&self->loan, &loan, fresh))
    loan = fresh;
  else
    g_free (fresh);

  /* A mapping counts itself and then looks for a loan, so one of the two sees the other. */
  if (atomic_load (&self->n_mappings) > 0)
    return NULL;
  atomic_fetch_add (&loan->ref_count, 1);
  return loan;
}

gboolean
tfg_storage_share (TfgStorage *self, TfgStorage *source)
{
  TfgLoan *loan = is_small (self) ? NULL : take_loan (source->root);

  if (loan == NULL)
    return FALSE;
  atomic_store (&self->data, loan->data);
  atomic_store (&self->loan, loan);
  return TRUE;
}

GBytes *
tfg_storage_lend (TfgStorage *self, gsize offset, gsize size, GError **error)
{
  self = self->root;

  TfgDevice *device = self->context->device;
  guint8 *data = atomic_load (&self->data);

  if (size <= sizeof self->small)
    return g_bytes_new (data + offset, size);

  /* A small part is copied: lending it would make the next write copy the whole. */
  TfgLoan *loan = size >= self->size / 2 ? take_loan (self) : NULL;

  if (loan != NULL)
    return g_bytes_new_with_free_func (data + offset, size, loan_unref, loan);

  guint8 *copy = tfg_device_allocate (device, size, error);
  if (copy == NULL)
    return NULL;
  memcpy (copy, data + offset, size);
  return g_bytes_new_with_free_func (copy, size, loan_unref, loan_new (NULL, device, copy, size));
}

GBytes *
tfg_storage_pin_loan (TfgStorage *self)
{
  TfgLoan *loan = atomic_load (&self->root->loan);

  if (loan == NULL)
    return NULL;
  atomic_fetch_add (&loan->ref_count, 1);
  return g_bytes_new_with_free_func (loan->data, loan->size, loan_unref, loan);
}
