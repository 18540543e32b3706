#pragma once

#include "tfg-autograd.h"
#include "tfg-ndarray-private.h"
#include "tfg-raw-call-private.h"

typedef struct _TfgRecord TfgRecord;

typedef struct
{
  /* Where the input's gradient goes, or NULL; and the dtype and context that it has to get. */
  TfgRecord *source;
  guint output;
  TfgDType dtype;
  TfgContext *context;
} TfgEdge;

typedef struct
{
  /* Without a storage if the gradient does not need it. */
  TfgRawArray array;
  guint version;
} TfgSaved;

/* A node of autograd's graph: one recorded call, or a leaf, which stands for an array that has a
 * gradient attached. Only @saved, @shared_params and @spent change, under @lock. */
struct _TfgRecord
{
  TfgHistoryNode node;
  atomic_uint ref_count;
  /* Greater than that of every record that it refers to. */
  guint64 sequence;
  TfgRecord *next_to_free;

  /* NULL for a leaf. */
  const TfgOp *op;
  gconstpointer params;
  TfgShared *shared_params;
  TfgContext *context;
  gboolean training;
  /* State that every call changes, and that the gradient takes as it finds it. */
  guint32 updated_inputs;

  guint n_inputs;
  guint n_outputs;
  TfgEdge *edges;
  /* These two have the inputs and then the outputs. */
  TfgArrayType *types;
  TfgSaved *saved;

  atomic_flag lock;
  /* A backward pass has taken the saved values. */
  gboolean spent;

  TfgNDArray *grad;
  TfgGradRequest request;
};

TfgRecord *tfg_record_ref (TfgRecord *self);
void tfg_record_unref (TfgRecord *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TfgRecord, tfg_record_unref)

/* Takes @grad. */
TfgRecord *tfg_record_new_leaf (TfgNDArray *grad, TfgGradRequest request);

/* Starts the record of a call whose types are inferred and whose inputs, given as @arrays too, are
 * not yet cast. */
TfgRecord *tfg_record_new (const TfgRawCall *call, TfgNDArray *const *arrays, GError **error);

/* For a step that pushes nothing and saves nothing. It takes the inputs' records as they are. */
TfgRecord *tfg_record_new_link (const TfgOp *op,
                                gconstpointer params,
                                TfgNDArray *const *inputs,
                                guint n_inputs,
                                TfgNDArray *output);

/* Bit i: the gradient needs that input or output. */
void tfg_record_choose_saved (const TfgRecord *self, guint32 *inputs, guint32 *outputs);

/* Keeps what the gradient needs of a call that has been pushed. */
void tfg_record_save (TfgRecord *self, const TfgRawCall *call);

/* Fails if the saved values are spent or overwritten. */
gboolean tfg_record_check (TfgRecord *self, GError **error);

/* Gives holds on the saved values and the shared parameters, which are spent afterwards unless
 * @retain. */
gboolean tfg_record_take_saved (TfgRecord *self,
                                TfgRawArray *arrays,
                                TfgShared **shared_params,
                                gboolean retain,
                                GError **error);

/* Gets the array's record, with a reference, and which output of it the array is. The record is
 * NULL if it has none. Fails if the array has been written since. */
gboolean
tfg_ndarray_get_own_record (TfgNDArray *self, TfgRecord **record, guint *output, GError **error);

/* The array's record with a reference, if that is a leaf. */
TfgRecord *tfg_ndarray_get_leaf (TfgNDArray *self);

/* @record may be NULL. */
void tfg_ndarray_set_record (TfgNDArray *self, TfgRecord *record, guint output);

/* tfg-view-record.c */

/* Like tfg_ndarray_get_own_record(), but a view whose own is out of date follows its parent's. */
gboolean
tfg_ndarray_get_record (TfgNDArray *self, TfgRecord **record, guint *output, GError **error);

/* Whether that would give a record or fail. */
gboolean tfg_ndarray_has_record (TfgNDArray *self);

/* With a reference; NULL if there is none or it has been released. */
TfgNDArray *tfg_view_get_parent (TfgNDArray *view);

/* Makes a new view of @source a part of the same array as that. */
void tfg_view_set_parent (TfgNDArray *view, TfgNDArray *source);

/* Tells the parent, if there is one, that the view has just been given a new record or none. */
void tfg_view_record_write (TfgNDArray *view);
