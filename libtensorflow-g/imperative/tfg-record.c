#include "config.h"

#include "tfg-record-private.h"

TfgRecord *
tfg_record_ref (TfgRecord *self)
{
  atomic_fetch_add_explicit (&self->ref_count, 1, memory_order_relaxed);
  return self;
}

static void
unref_onto (TfgRecord *self, TfgRecord **dead)
{
  if (self != NULL && atomic_fetch_sub_explicit (&self->ref_count, 1, memory_order_acq_rel) == 1)
    {
      self->next_to_free = *dead;
      *dead = self;
    }
}

/* Without recursion: a chain of records can be longer than a stack is deep. */
void
tfg_record_unref (TfgRecord *self)
{
  TfgRecord *dead = NULL;

  unref_onto (self, &dead);
  while ((self = dead) != NULL)
    {
      dead = self->next_to_free;
      for (guint i = 0; i < self->n_inputs; i++)
        unref_onto (self->edges[i].source, &dead);
      for (guint i = 0; i < self->n_inputs + self->n_outputs; i++)
        tfg_raw_array_clear (&self->saved[i].array);
      g_clear_pointer (&self->shared_params, tfg_shared_unref);
      g_clear_object (&self->grad);
      g_free (self);
    }
}

static void
unref_node (TfgHistoryNode *node)
{
  tfg_record_unref ((TfgRecord *) node);
}

static guint64
take_sequence (void)
{
  static _Atomic guint64 n_records;

  return atomic_fetch_add_explicit (&n_records, 1, memory_order_relaxed) + 1;
}

static TfgRecord *
allocate (guint n_inputs, guint n_outputs, gsize params_size)
{
  gsize n_operands = n_inputs + n_outputs;
  TfgRecord *self =
      g_malloc (sizeof *self + n_inputs * sizeof (TfgEdge) +
                n_operands * (sizeof (TfgArrayType) + sizeof (TfgSaved)) + params_size);

  *self = (TfgRecord){
    .node = { unref_node },
    .ref_count = 1,
    .n_inputs = n_inputs,
    .n_outputs = n_outputs,
    .edges = (TfgEdge *) (self + 1),
  };
  self->types = (TfgArrayType *) (self->edges + n_inputs);
  self->saved = (TfgSaved *) (self->types + n_operands);
  self->params = self->saved + n_operands;

  for (guint i = 0; i < n_inputs; i++)
    self->edges[i].source = NULL;
  for (gsize i = 0; i < n_operands; i++)
    self->saved[i].array.storage = NULL;
  return self;
}

TfgRecord *
tfg_record_new_leaf (TfgNDArray *grad, TfgGradRequest request)
{
  TfgRecord *self = allocate (0, 1, 0);

  self->context = tfg_ndarray_get_context (grad);
  self->types[0] = grad->raw.type;
  self->grad = grad;
  grad->is_gradient = TRUE;
  self->request = request;
  return self;
}

static TfgHistory
ref_history (TfgNDArray *self)
{
  TfgHistory history = { 0 };

  if (atomic_load_explicit (&self->has_history, memory_order_relaxed))
    {
      tfg_ndarray_lock_history (self);
      history = self->history;
      if (history.node != NULL)
        tfg_record_ref ((TfgRecord *) history.node);
      tfg_ndarray_unlock_history (self);
    }
  return history;
}

TfgRecord *
tfg_record_new_link (const TfgOp *op,
                     gconstpointer params,
                     TfgNDArray *const *inputs,
                     guint n_inputs,
                     TfgNDArray *output)
{
  TfgRecord *self = allocate (n_inputs, 1, op->params_size);

  self->op = op;
  self->context = tfg_ndarray_get_context (output);
  self->types[n_inputs] = output->raw.type;
  memcpy ((gpointer) self->params, params, op->params_size);

  for (guint i = 0; i < n_inputs; i++)
    {
      TfgHistory history = ref_history (inputs[i]);

      self->types[i] = inputs[i]->raw.type;
      self->edges[i] = (TfgEdge){ (TfgRecord *) history.node, history.output,
                                  inputs[i]->raw.type.dtype, self->context };
    }
  self->sequence = take_sequence ();
  return self;
}

TfgRecord *
tfg_record_new (const TfgRawCall *call, TfgNDArray *const *arrays, GError **error)
{
  const TfgInference *inference = &call->inference;
  g_autoptr (TfgRecord) self =
      allocate (inference->n_inputs, inference->n_outputs, inference->op->params_size);

  self->op = inference->op;
  self->context = call->context;
  self->training = inference->training;
  self->updated_inputs = inference->updated_inputs;
  if (self->op->flags & TFG_OP_SHARED_PARAMS)
    self->shared_params = tfg_shared_ref (tfg_op_get_shared_params (self->op, call->params));
  memcpy ((gpointer) self->params, call->params, self->op->params_size);
  memcpy (self->types, inference->inputs,
          (self->n_inputs + self->n_outputs) * sizeof (TfgArrayType));

  for (guint i = 0; i < self->n_inputs; i++)
    {
      TfgEdge *edge = &self->edges[i];

      edge->dtype = call->inputs[i].type.dtype;
      edge->context = call->inputs[i].storage->context;
      if (!tfg_ndarray_get_record (arrays[i], &edge->source, &edge->output, error))
        return NULL;
    }

  /* Last, since getting a view's record may make one. */
  self->sequence = take_sequence ();
  return g_steal_pointer (&self);
}

void
tfg_record_choose_saved (const TfgRecord *self, guint32 *inputs, guint32 *outputs)
{
  guint32 wanted = 0;

  *inputs = self->op->saved_inputs;
  *outputs = self->op->saved_outputs;
  if (self->op->choose_saved == NULL)
    return;

  for (guint i = 0; i < MIN (self->n_inputs, 32); i++)
    wanted |= self->edges[i].source != NULL ? TFG_BIT (i) : 0;
  self->op->choose_saved (self->params, wanted, inputs, outputs);
}

void
tfg_record_save (TfgRecord *self, const TfgRawCall *call)
{
  guint32 inputs;
  guint32 outputs;

  tfg_record_choose_saved (self, &inputs, &outputs);
  for (guint i = 0; i < self->n_inputs + self->n_outputs; i++)
    if (i < self->n_inputs ? tfg_mask_has (inputs, i) : tfg_mask_has (outputs, i - self->n_inputs))
      {
        tfg_raw_array_init_shared (&self->saved[i].array, &call->inputs[i]);
        self->saved[i].version = tfg_storage_get_version (call->inputs[i].storage);
      }
}

static void
lock (TfgRecord *self)
{
  while (atomic_flag_test_and_set_explicit (&self->lock, memory_order_acquire))
    g_thread_yield ();
}

static void
unlock (TfgRecord *self)
{
  atomic_flag_clear_explicit (&self->lock, memory_order_release);
}

static gboolean
check_locked (TfgRecord *self, GError **error)
{
  if (self->spent)
    return tfg_fail (error, TFG_ERROR_GRADIENT,
                     _ ("%s: an earlier backward pass has freed this part of the graph; retain the "
                        "graph there, or detach the array"),
                     self->op->name);

  for (guint i = 0; i < self->n_inputs + self->n_outputs; i++)
    {
      const TfgSaved *saved = &self->saved[i];

      if (saved->array.storage == NULL || tfg_mask_has (self->updated_inputs, i) ||
          tfg_storage_get_version (saved->array.storage) == saved->version)
        continue;
      if (i < self->n_inputs)
        return tfg_fail (error, TFG_ERROR_GRADIENT,
                         _ ("%s: the gradient needs input %u, of shape %s, which was overwritten "
                            "after the call was recorded"),
                         self->op->name, i, TFG_SHAPE_TEXT (&saved->array.type.shape));
      return tfg_fail (error, TFG_ERROR_GRADIENT,
                       _ ("%s: the gradient needs output %u, of shape %s, which was overwritten "
                          "after the call was recorded"),
                       self->op->name, i - self->n_inputs,
                       TFG_SHAPE_TEXT (&saved->array.type.shape));
    }
  return TRUE;
}

gboolean
tfg_record_check (TfgRecord *self, GError **error)
{
  if (self->op->gradient == NULL)
    return tfg_fail (error, TFG_ERROR_GRADIENT, _ ("%s has no gradient"), self->op->name);

  lock (self);
  gboolean sound = check_locked (self, error);
  unlock (self);
  return sound;
}

gboolean
tfg_record_take_saved (TfgRecord *self,
                       TfgRawArray *arrays,
                       TfgShared **shared_params,
                       gboolean retain,
                       GError **error)
{
  lock (self);
  gboolean sound = check_locked (self, error);
  for (guint i = 0; sound && i < self->n_inputs + self->n_outputs; i++)
    {
      TfgRawArray *array = &self->saved[i].array;

      if (array->storage == NULL)
        continue;
      arrays[i] = *array;
      if (retain)
        tfg_storage_hold (array->storage);
      else
        array->storage = NULL;
    }
  if (sound && self->shared_params != NULL)
    *shared_params =
        retain ? tfg_shared_ref (self->shared_params) : g_steal_pointer (&self->shared_params);
  self->spent |= sound && !retain;
  unlock (self);
  return sound;
}

gboolean
tfg_ndarray_get_own_record (TfgNDArray *self, TfgRecord **record, guint *output, GError **error)
{
  TfgHistory history = ref_history (self);
  g_autoptr (TfgRecord) found = (TfgRecord *) history.node;

  /* A leaf stays a leaf as its values change: that is what training does. */
  if (found != NULL && found->op != NULL &&
      tfg_storage_get_version (self->raw.storage) != history.version)
    return tfg_fail (error, TFG_ERROR_GRADIENT,
                     _ ("the result of %s, of shape %s, was overwritten in a way that was not "
                        "recorded for it; detach it to go on without its gradient"),
                     found->op->name, TFG_SHAPE_TEXT (&self->raw.type.shape));

  *record = g_steal_pointer (&found);
  *output = history.output;
  return TRUE;
}

TfgRecord *
tfg_ndarray_get_leaf (TfgNDArray *self)
{
  g_autoptr (TfgRecord) record = (TfgRecord *) ref_history (self).node;

  return record != NULL && record->op == NULL ? g_steal_pointer (&record) : NULL;
}

void
tfg_ndarray_set_record (TfgNDArray *self, TfgRecord *record, guint output)
{
  TfgHistory history = { 0 };

  if (record != NULL)
    history = (TfgHistory){ &tfg_record_ref (record)->node, output,
                            tfg_storage_get_version (self->raw.storage) };
  tfg_ndarray_set_history (self, history);
}
