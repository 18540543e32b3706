#include "config.h"

#include "tfg-launch-private.h"
#include "tfg-raw-call-private.h"
#include "tfg-seed-private.h"
#include "tfg-sparse-ops-private.h"

gboolean
tfg_raw_call_init (TfgRawCall *self,
                   const TfgOp *op,
                   gconstpointer params,
                   gsize n_inputs,
                   GError **error)
{
  TfgInference *inference = &self->inference;

  *inference = (TfgInference){ .op = op, .params = self->params };
  self->priority = 0;
  self->spares_outputs = self->owns_outputs = FALSE;
  self->inputs = self->few_arrays;

  if (!tfg_op_check_n_inputs (op, n_inputs, error))
    return FALSE;
  if (op->params_size > 0)
    memcpy (self->params, params, op->params_size);

  guint n_outputs = tfg_op_count_outputs (op, params);
  gsize n_operands = n_inputs + n_outputs;

  inference->inputs = self->few_types;
  if (n_operands > TFG_FEW_OPERANDS)
    {
      TfgRawArray *arrays =
          g_try_malloc_n (n_operands, sizeof (TfgRawArray) + sizeof (TfgArrayType));

      if (arrays == NULL)
        return tfg_fail (
            error, TFG_ERROR_OUT_OF_MEMORY,
            g_dngettext (GETTEXT_PACKAGE, "out of memory: cannot make a call with %zu array",
                         "out of memory: cannot make a call with %zu arrays", n_operands),
            n_operands);
      self->inputs = arrays;
      inference->inputs = (TfgArrayType *) (arrays + n_operands);
    }

  inference->n_inputs = n_inputs;
  inference->n_outputs = n_outputs;
  inference->outputs = inference->inputs + n_inputs;
  self->outputs = self->inputs + n_inputs;
  for (gsize i = 0; i < n_operands; i++)
    self->inputs[i].storage = NULL;
  return TRUE;
}

void
tfg_raw_call_clear (TfgRawCall *self)
{
  for (guint i = 0; i < self->inference.n_inputs + self->inference.n_outputs; i++)
    tfg_raw_array_clear (&self->inputs[i]);
  if (self->inputs != self->few_arrays)
    g_free (self->inputs);
}

static gboolean
settle_context (TfgRawCall *self, TfgContext *context, GError **error)
{
  const TfgInference *inference = &self->inference;

  if (context == NULL)
    context =
        inference->n_inputs > 0 ? self->inputs[0].storage->context : tfg_context_get_default ();
  self->context = context;

  for (guint i = 0; i < inference->n_inputs; i++)
    if (self->inputs[i].storage->context != context &&
        !(inference->op->flags & TFG_OP_CROSS_CONTEXT))
      return tfg_fail (error, TFG_ERROR_CONTEXT,
                       _ ("input %u is on %s, but the operation is on %s; copy it there first"), i,
                       tfg_context_get_name (self->inputs[i].storage->context),
                       tfg_context_get_name (context));
  return TRUE;
}

static gboolean
find_sparse_kernel (TfgRawCall *self, GError **error)
{
  const TfgBackend *backend = tfg_device_get_backend (self->context->device);

  self->kernel = backend->find_kernel (self->inference.sparse_kernel);
  return self->kernel != NULL || backend->accelerator != NULL ||
         tfg_fail (error, TFG_ERROR_NOT_SUPPORTED, _ ("there is no sparse kernel for %s"),
                   tfg_context_get_name (self->context));
}

static gboolean
find_kernel (TfgRawCall *self, GError **error)
{
  const TfgOp *op = self->inference.op;
  const TfgBackend *backend = tfg_device_get_backend (self->context->device);

  if (G_UNLIKELY (self->inference.sparse_kernel != NULL))
    return find_sparse_kernel (self, error);

  self->kernel = atomic_load_explicit (&op->cache->kernels[backend->id], memory_order_relaxed);
  if (G_LIKELY (self->kernel != NULL))
    return TRUE;

  self->kernel = backend->find_kernel (op->name);
  if (self->kernel == NULL && backend->accelerator == NULL)
    return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED, _ ("there is no kernel for %s"),
                     tfg_context_get_name (self->context));
  atomic_store_explicit (&op->cache->kernels[backend->id], self->kernel, memory_order_relaxed);
  return TRUE;
}

static gboolean
check_updated_inputs (TfgRawCall *self, GError **error)
{
  const TfgInference *inference = &self->inference;

  for (guint i = 0; i < inference->n_inputs; i++)
    {
      if (!tfg_mask_has (inference->updated_inputs, i))
        continue;

      if (inference->inputs[i].dtype != self->inputs[i].type.dtype)
        return tfg_fail (error, TFG_ERROR_DTYPE,
                         _ ("input %u is updated in place, so it must be %s, not %s"), i,
                         tfg_dtype_get_name (inference->inputs[i].dtype),
                         tfg_dtype_get_name (self->inputs[i].type.dtype));
      if (inference->inputs[i].storage_type != self->inputs[i].type.storage_type)
        return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                         _ ("input %u is updated in place, so it must be %s, not %s"), i,
                         tfg_storage_type_get_name (inference->inputs[i].storage_type),
                         tfg_storage_type_get_name (self->inputs[i].type.storage_type));
      for (guint j = 0; j < inference->n_inputs; j++)
        if (j != i && tfg_raw_arrays_overlap (&self->inputs[i], &self->inputs[j]))
          return tfg_fail (
              error, TFG_ERROR_INVALID_ARGUMENT,
              _ ("input %u is updated in place, so it cannot share memory with input %u"), i, j);
    }
  return TRUE;
}

gboolean
tfg_raw_call_infer (TfgRawCall *self, TfgContext *context, GError **error)
{
  TfgInference *inference = &self->inference;

  for (guint i = 0; i < inference->n_inputs; i++)
    inference->inputs[i] = self->inputs[i].type;

  return settle_context (self, context, error) && tfg_op_infer (inference, error) &&
         (inference->updated_inputs == 0 || check_updated_inputs (self, error)) &&
         (inference->is_view || inference->op->push != NULL || find_kernel (self, error));
}

void
tfg_raw_call_make_outputs (TfgRawCall *self)
{
  const TfgInference *inference = &self->inference;

  if (inference->is_view)
    {
      TfgRawArray *view = &self->outputs[0];

      tfg_raw_array_init_shared (view, &self->inputs[0]);
      view->type = inference->outputs[0];
      if (tfg_shape_size (&view->type.shape) > 0)
        view->offset += inference->view_offset * tfg_dtype_size (view->type.dtype);
      return;
    }

  for (guint i = 0; i < inference->n_outputs; i++)
    if (self->outputs[i].storage == NULL)
      tfg_raw_array_init (&self->outputs[i], &inference->outputs[i], self->context);
}

static gboolean
cast_storage_types (TfgRawCall *self, GError **error)
{
  const TfgInference *inference = &self->inference;
  TfgStorageType given[3] = { 0 };
  gboolean falls_back = FALSE;

  for (guint i = 0; i < inference->n_inputs; i++)
    {
      TfgRawArray *input = &self->inputs[i];
      const TfgArrayType *type = &inference->inputs[i];

      if (i < G_N_ELEMENTS (given))
        given[i] = input->type.storage_type;
      if (input->type.storage_type == type->storage_type)
        continue;
      falls_back |= type->storage_type == TFG_STORAGE_TYPE_DENSE;
      if (!tfg_raw_array_cast (input, type->dtype, type->storage_type, self->priority, error))
        return FALSE;
    }

  if (falls_back)
    tfg_storage_warn_of_fallback (inference->op, given);
  return TRUE;
}

gboolean
tfg_raw_call_cast_inputs (TfgRawCall *self, GError **error)
{
  for (guint i = 0; i < self->inference.n_inputs; i++)
    {
      TfgRawArray *input = &self->inputs[i];
      TfgDType dtype = self->inference.inputs[i].dtype;

      if (G_UNLIKELY (input->type.storage_type != self->inference.inputs[i].storage_type) &&
          !cast_storage_types (self, error))
        return FALSE;
      if (G_UNLIKELY (input->type.dtype != dtype) &&
          !tfg_raw_array_convert (input, dtype, input->storage->context, self->priority, error))
        return FALSE;
    }
  return TRUE;
}

static inline gboolean
push (TfgRawCall *self, gboolean keep_inputs, GError **error)
{
  const TfgInference *inference = &self->inference;
  const TfgOp *op = inference->op;

  if (op->push != NULL)
    return op->push (self, error);

  TfgLaunch launch = {
    .name = op->name,
    .context = self->context,
    .kernel = self->kernel,
    .sparse_kernel = inference->sparse_kernel,
    .params = self->params,
    .params_size = op->params_size,
    .inputs = self->inputs,
    .outputs = self->outputs,
    .n_inputs = inference->n_inputs,
    .n_outputs = inference->n_outputs,
    .updated_inputs = inference->updated_inputs,
    .in_place_inputs = op->in_place_inputs,
    .spares_outputs = self->spares_outputs,
    .owns_outputs = self->owns_outputs,
    .training = inference->training,
    .cost = inference->cost,
    .priority = self->priority,
  };

  if (op->flags & TFG_OP_RANDOM)
    launch.random = tfg_context_take_stream (self->context);
  return tfg_launch_push (&launch, keep_inputs ? NULL : self->inputs, error);
}

/* For given outputs of another storage type than the results, which are cast into them. */
static gboolean
push_and_cast (TfgRawCall *self, gboolean keep_inputs, GError **error)
{
  const TfgInference *inference = &self->inference;

  if ((inference->op == &tfg_op_copy || inference->op == &tfg_op_cast_storage) &&
      !tfg_raw_arrays_overlap (&self->inputs[0], &self->outputs[0]))
    return tfg_raw_array_copy (&self->inputs[0], &self->outputs[0], self->priority, error);

  for (guint i = 0; i < inference->n_outputs; i++)
    if (inference->outputs[i].storage_type == TFG_STORAGE_TYPE_DENSE &&
        tfg_raw_array_is_sparse (&self->outputs[i]) &&
        !tfg_dense_form_check (&inference->outputs[i], error))
      return FALSE;

  g_autofree TfgRawArray *given = g_new0 (TfgRawArray, inference->n_outputs);

  for (guint i = 0; i < inference->n_outputs; i++)
    if (self->outputs[i].type.storage_type != inference->outputs[i].storage_type)
      {
        given[i] = self->outputs[i];
        tfg_raw_array_init (&self->outputs[i], &inference->outputs[i], self->context);
      }

  gboolean success = push (self, keep_inputs, error);

  for (guint i = 0; i < inference->n_outputs; i++)
    if (given[i].storage != NULL)
      {
        success =
            success && tfg_raw_array_copy (&self->outputs[i], &given[i], self->priority, error);
        tfg_raw_array_clear (&self->outputs[i]);
        self->outputs[i] = given[i];
      }
  return success;
}

gboolean
tfg_raw_call_push (TfgRawCall *self, gboolean keep_inputs, GError **error)
{
  const TfgInference *inference = &self->inference;

  if (inference->is_view)
    return TRUE;

  for (guint i = 0; i < inference->n_outputs; i++)
    if (G_UNLIKELY (self->outputs[i].type.storage_type != inference->outputs[i].storage_type))
      return push_and_cast (self, keep_inputs, error);
  return push (self, keep_inputs, error);
}
