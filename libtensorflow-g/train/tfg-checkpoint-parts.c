#include "config.h"

#include "tfg-array-iterator-private.h"
#include "tfg-checkpoint-private.h"
#include "tfg-folder-private.h"
#include "tfg-iterator-private.h"
#include "tfg-kv-store-private.h"
#include "tfg-module-private.h"
#include "tfg-ndarray-math.h"
#include "tfg-optimizer-private.h"
#include "tfg-prefetch-iterator.h"

/* The names in this file are the format. */

/* Far beyond any run, and safe to add to. */
#define MAX_COUNT (G_MAXINT64 / 2)

/* For an array that the object may lack, and that is replaced and not written into. */
static TfgNDArray *
transfer_optional (TfgTransfer *self, const char *name, TfgNDArray *array, TfgContext *context)
{
  if (self->mode == TFG_TRANSFER_CAPTURE)
    {
      if (array != NULL)
        tfg_transfer_put_copy (self, name, array);
      return NULL;
    }

  TfgNDArray *saved = tfg_transfer_find (self, name, FALSE);
  return saved != NULL && tfg_transfer_applies (self)
             ? tfg_ndarray_copy_to_context (saved, context, 0, &self->error)
             : NULL;
}

/* Batches are gathered without a check, so a stray index would pick another sample. */
static void
check_indices (TfgTransfer *self, const char *name, TfgArrayIterator *iterator)
{
  TfgNDArray *saved = tfg_transfer_find (self, name, FALSE);
  g_autoptr (GBytes) bytes = saved != NULL ? tfg_ndarray_to_bytes (saved, &self->error) : NULL;
  gsize ndim;
  gint64 n_samples = tfg_ndarray_get_shape (iterator->arrays->pdata[0], &ndim)[0];
  const gint64 *indices = bytes != NULL ? g_bytes_get_data (bytes, NULL) : NULL;

  for (gint64 i = 0; indices != NULL && i < tfg_ndarray_get_size (saved); i++)
    if (indices[i] < 0 || indices[i] >= n_samples)
      {
        tfg_transfer_refuse (self, name);
        return;
      }
}

static void
transfer_iterator (TfgTransfer *self, TfgArrayIterator *iterator)
{
  if (iterator->order == NULL)
    return;

  gint64 most_carried = iterator->batch_size - 1;
  gint64 position =
      tfg_transfer_count (self, "position", iterator->position, iterator->ordering.length);
  gint64 epoch = tfg_transfer_count (self, "epoch", iterator->ordering.epoch, MAX_COUNT);
  gint64 n_rolled_over =
      tfg_transfer_count (self, "n_rolled_over", iterator->n_rolled_over, most_carried);
  TfgNDArray *saved = tfg_transfer_find (self, "carried", FALSE);

  if (saved != NULL &&
      (tfg_ndarray_get_ndim (saved) != 1 || tfg_ndarray_get_dtype (saved) != TFG_DTYPE_INT64 ||
       tfg_ndarray_get_size (saved) > most_carried))
    tfg_transfer_refuse (self, "carried");
  tfg_transfer_array (self, "order", iterator->order);

  if (self->mode == TFG_TRANSFER_CHECK)
    check_indices (self, "carried", iterator);
  /* An epoch's first batch draws the order. */
  if (self->mode == TFG_TRANSFER_CHECK && position > 0)
    check_indices (self, "order", iterator);

  g_autoptr (TfgNDArray) carried = transfer_optional (self, "carried", iterator->carried,
                                                      tfg_ndarray_get_context (iterator->order));
  if (tfg_transfer_applies (self))
    {
      iterator->position = position;
      iterator->ordering.epoch = epoch;
      iterator->n_rolled_over = n_rolled_over;
      g_set_object (&iterator->carried, carried);
    }
}

static void
transfer_folder (TfgTransfer *self, TfgFolderIterator *iterator)
{
  TfgFolderPlace place = tfg_folder_iterator_get_place (iterator);
  gint64 n_pictures = tfg_folder_iterator_count_listed (iterator);
  guint64 stream[] = { place.stream.key, place.stream.index };

  if (tfg_transfer_count (self, "n_pictures", n_pictures, MAX_COUNT) != n_pictures)
    tfg_transfer_refuse (self, "n_pictures");
  place.position = (guint) tfg_transfer_count (self, "position", place.position, n_pictures);
  place.n_epochs = tfg_transfer_count (self, "epoch", (gint64) place.n_epochs, MAX_COUNT);
  tfg_transfer_numbers (self, "stream", TFG_DTYPE_UINT64, stream, 2);
  place.stream = (TfgRandomStream){ stream[0], stream[1] };

  tfg_transfer_note_context (self, tfg_folder_iterator_get_context (iterator));
  if (tfg_transfer_applies (self))
    tfg_folder_iterator_set_place (iterator, place);
}

/* Each is under the operator's name, so that another kind of optimizer finds none. A setting that a
 * later release adds keeps its value. */
static void
transfer_settings (TfgTransfer *self, TfgOptimizer *optimizer, const TfgOp *op)
{
  for (const TfgParam *param = op->params; param->name != NULL; param++)
    {
      g_autofree char *name = g_strconcat (op->name, "/", param->name, NULL);
      gboolean is_flag = param->type == TFG_PARAM_BOOL;
      gboolean flag = FALSE;
      double number = 0;

      if (g_object_class_find_property (G_OBJECT_GET_CLASS (optimizer), param->name) == NULL ||
          (self->mode != TFG_TRANSFER_CAPTURE &&
           tfg_transfer_find (self, name, param == op->params) == NULL))
        continue;

      g_object_get (optimizer, param->name, is_flag ? (gpointer) &flag : &number, NULL);
      number = is_flag ? flag : number;
      tfg_transfer_numbers (self, name, TFG_DTYPE_FLOAT64, &number, 1);

      if (tfg_transfer_applies (self) && is_flag)
        g_object_set (optimizer, param->name, number != 0, NULL);
      else if (tfg_transfer_applies (self))
        g_object_set (optimizer, param->name, number, NULL);
    }
}

/* A moment that does not suit its weight would fail only at the next step, after the rest had been
 * restored. Where the weight is not at hand, the first moment stands for it. */
static void
check_moment (TfgTransfer *self, const char *name, guint input, TfgNDArray **weight)
{
  TfgNDArray *saved = tfg_transfer_find (self, name, FALSE);

  if (*weight == NULL)
    *weight = saved;
  if (saved == NULL)
    return;

  TfgArrayType dense = { (*weight)->raw.type.dtype, (*weight)->raw.type.shape };
  TfgArrayType needed = tfg_update_get_state_type (&dense, input);

  if (!tfg_array_type_equal (&saved->raw.type, &needed))
    tfg_transfer_refuse (self, name);
}

static void
transfer_key (TfgTransfer *self,
              TfgOptimizer *optimizer,
              const TfgOp *op,
              const TfgOptimizerState *current)
{
  g_autofree char *lag_name = g_strconcat ("lag/", current->key, NULL);
  TfgOptimizerState restored = { current->key };
  TfgNDArray *weight = current->arrays[TFG_UPDATE_WEIGHT];

  if (self->mode == TFG_TRANSFER_CAPTURE || tfg_transfer_find (self, lag_name, FALSE) != NULL)
    restored.lag = tfg_transfer_count (self, lag_name, current->lag, MAX_COUNT);

  for (guint i = 0; i < op->cache->n_inputs; i++)
    {
      g_autofree char *name = g_strconcat (op->inputs[i], "/", current->key, NULL);

      if (i == TFG_UPDATE_WEIGHT && weight != NULL)
        tfg_transfer_array (self, name, weight);
      else if (i >= TFG_UPDATE_FIRST_MOMENT && self->mode == TFG_TRANSFER_CHECK)
        check_moment (self, name, i, &weight);
      else if (i >= TFG_UPDATE_FIRST_MOMENT)
        restored.arrays[i] = transfer_optional (self, name, current->arrays[i], tfg_cpu (0, NULL));
    }

  if (tfg_transfer_applies (self))
    tfg_optimizer_set_state (optimizer, &restored);
  for (guint i = 0; i < TFG_UPDATE_MAX_INPUTS; i++)
    g_clear_object (&restored.arrays[i]);
}

/* The optimizer's own keys, and then those that only the checkpoint has so far. */
static void
transfer_keys (TfgTransfer *self, TfgOptimizer *optimizer, const TfgOp *op)
{
  g_autoptr (GArray) states = tfg_optimizer_list_states (optimizer);
  g_autoptr (GHashTable) known = g_hash_table_new (g_str_hash, g_str_equal);
  g_autofree char *stem = g_strconcat (self->prefix, "/lag/", NULL);

  for (guint i = 0; i < states->len; i++)
    {
      g_hash_table_add (known, g_array_index (states, TfgOptimizerState, i).key);
      transfer_key (self, optimizer, op, &g_array_index (states, TfgOptimizerState, i));
    }
  if (self->mode == TFG_TRANSFER_CAPTURE)
    return;

  for (const char *const *name = tfg_bundle_get_names (self->bundle); *name != NULL; name++)
    if (g_str_has_prefix (*name, stem) && !g_hash_table_contains (known, *name + strlen (stem)))
      transfer_key (self, optimizer, op, &(TfgOptimizerState){ (char *) *name + strlen (stem) });
}

static void
transfer_optimizer (TfgTransfer *self, TfgOptimizer *optimizer)
{
  const TfgOp *op = TFG_OPTIMIZER_GET_CLASS (optimizer)->update_operator;
  gint64 n_steps;

  if (op == NULL)
    return;
  transfer_settings (self, optimizer, op);

  g_object_get (optimizer, "n-steps", &n_steps, NULL);
  n_steps = tfg_transfer_count (self, "n_steps", n_steps, MAX_COUNT);
  if (tfg_transfer_applies (self))
    g_object_set (optimizer, "n-steps", n_steps, NULL);
  transfer_keys (self, optimizer, op);
}

static char *
name_replica (guint replica, const TfgParameter *parameter)
{
  return g_strdup_printf ("replicas/%u/%s", replica, parameter->node->name);
}

/* Within an epoch, each replica has auxiliary states of its own. */
static void
capture_parameter (TfgTransfer *self, TfgModule *module, TfgParameter *parameter, const char *name)
{
  g_autoptr (TfgNDArray) value = tfg_module_read (module, parameter, &self->error);

  tfg_transfer_put (self, name, value);
  for (guint r = 0; parameter->is_auxiliary && module->n_replicas > 1 && r < module->n_replicas;
       r++)
    {
      g_autofree char *own_name = name_replica (r, parameter);

      tfg_transfer_put_copy (self, own_name, parameter->arrays[r]);
    }
}

static void
restore_value (TfgTransfer *self,
               TfgModule *module,
               TfgParameter *parameter,
               TfgNDArray *value,
               guint first,
               guint last)
{
  if (value != NULL && tfg_module_check_value (module, parameter, value, &self->error) &&
      tfg_transfer_applies (self))
    tfg_module_assign (module, parameter, value, first, last, &self->error);
}

static void
restore_parameter (TfgTransfer *self,
                   TfgModule *module,
                   TfgParameter *parameter,
                   const char *name,
                   gboolean has_same_replicas)
{
  restore_value (self, module, parameter, tfg_transfer_find (self, name, TRUE), 0,
                 module->n_replicas - 1);
  for (guint r = 0; has_same_replicas && r < module->n_replicas; r++)
    {
      g_autofree char *own_name = name_replica (r, parameter);

      restore_value (self, module, parameter, tfg_transfer_find (self, own_name, FALSE), r, r);
    }

  /* Each rank has its own, so rank 0's is not shared. */
  parameter->is_stored |= parameter->is_auxiliary && tfg_transfer_applies (self);
}

static void
note_contexts (TfgTransfer *self, TfgModule *module)
{
  g_autoptr (GList) groups = g_hash_table_get_values (module->groups);

  for (guint r = 0; r < module->n_replicas; r++)
    {
      tfg_transfer_note_context (self, module->contexts[r]);
      for (GList *group = groups; group != NULL; group = group->next)
        tfg_transfer_note_context (self, ((TfgContext **) group->data)[r]);
    }
}

static void
transfer_module (TfgTransfer *self, TfgModule *module)
{
  gboolean captures = self->mode == TFG_TRANSFER_CAPTURE;

  if (!tfg_module_check_usable (module, &self->error) ||
      (captures && !tfg_module_check_values (module, &self->error)))
    return;

  gint64 n_epochs = tfg_transfer_count (self, "n_epochs", module->n_epochs, G_MAXINT);
  gint64 n_batches = tfg_transfer_count (self, "n_batches", module->n_batches, MAX_COUNT);
  gint64 n_replicas = tfg_transfer_count (self, "n_replicas", module->n_replicas, G_MAXINT);
  gint64 owes_validation =
      tfg_transfer_count (self, "owes_validation", module->owes_validation, n_epochs > 0);

  for (guint i = 0; self->error == NULL && i < module->n_parameters; i++)
    {
      TfgParameter *parameter = &module->parameters[i];
      g_autofree char *name = g_strconcat ("parameters/", parameter->node->name, NULL);

      if (captures)
        capture_parameter (self, module, parameter, name);
      else
        restore_parameter (self, module, parameter, name, n_replicas == module->n_replicas);
    }

  if (tfg_transfer_applies (self))
    {
      module->n_epochs = (guint) n_epochs;
      module->n_batches = n_batches;
      module->owes_validation = owes_validation != 0;
    }
  note_contexts (self, module);
  tfg_transfer_origin (self, module);

  const char *prefix = self->prefix;
  g_autofree char *inner_prefix = g_strconcat (prefix, "/optimizer", NULL);

  self->prefix = inner_prefix;
  if (module->optimizer != NULL)
    transfer_optimizer (self, module->optimizer);
  else if (!captures && tfg_transfer_find (self, "n_steps", FALSE) != NULL)
    tfg_set_error (&self->error, TFG_ERROR_INVALID_ARGUMENT,
                   _ ("the checkpoint has an optimizer’s state, so the module needs its optimizer "
                      "first"));
  self->prefix = prefix;
}

/* Through a pull and a put, since the value may be on another rank. */
static void
transfer_store (TfgTransfer *self, TfgKVStore *store)
{
  g_auto (GStrv) keys = tfg_kv_store_list_keys (store);

  for (char **key = keys; *key != NULL && self->error == NULL; key++)
    {
      g_autofree char *name = g_strconcat ("values/", *key, NULL);
      g_autoptr (TfgNDArray) value =
          tfg_ndarray_copy (tfg_kv_store_find_value (store, *key, NULL, 0, NULL), &self->error);

      if (value == NULL || (self->mode == TFG_TRANSFER_CAPTURE &&
                            !tfg_kv_store_pull (store, *key, &value, 1, 0, &self->error)))
        return;
      tfg_transfer_array (self, name, value);
      if (tfg_transfer_applies (self))
        tfg_kv_store_put (store, *key, value, &self->error);
    }
}

/* The source of a prefetching iterator is ahead of it. */
static GObject *
unwrap (GObject *part)
{
  TfgIterator *source = TFG_IS_ITERATOR (part) && !TFG_IS_PREFETCH_ITERATOR (part)
                            ? tfg_iterator_get_source (TFG_ITERATOR (part))
                            : NULL;

  return source != NULL ? unwrap (G_OBJECT (source)) : part;
}

TfgKVStore *
tfg_part_get_job_store (GObject *part)
{
  gpointer store = TFG_IS_MODULE (part) ? (gpointer) TFG_MODULE (part)->store : part;

  return TFG_IS_KV_STORE (store) && tfg_kv_store_get_peers (store) != NULL ? store : NULL;
}

gboolean
tfg_part_is_supported (GObject *part)
{
  part = unwrap (part);
  return TFG_IS_KV_STORE (part) || TFG_IS_MODULE (part) || TFG_IS_OPTIMIZER (part) ||
         TFG_IS_ARRAY_ITERATOR (part) || TFG_IS_FOLDER_ITERATOR (part) || TFG_IS_NDARRAY (part) ||
         TFG_IS_CONTEXT (part);
}

void
tfg_transfer_part (TfgTransfer *self, GObject *part)
{
  if (TFG_IS_ITERATOR (part))
    tfg_transfer_scaling (self, tfg_iterator_get_origin (TFG_ITERATOR (part))->scaling);

  part = unwrap (part);
  if (TFG_IS_KV_STORE (part))
    transfer_store (self, TFG_KV_STORE (part));
  else if (TFG_IS_MODULE (part))
    transfer_module (self, TFG_MODULE (part));
  else if (TFG_IS_OPTIMIZER (part))
    transfer_optimizer (self, TFG_OPTIMIZER (part));
  else if (TFG_IS_ARRAY_ITERATOR (part))
    transfer_iterator (self, TFG_ARRAY_ITERATOR (part));
  else if (TFG_IS_FOLDER_ITERATOR (part))
    transfer_folder (self, TFG_FOLDER_ITERATOR (part));
  else if (TFG_IS_CONTEXT (part))
    tfg_transfer_note_context (self, TFG_CONTEXT (part));
  else
    tfg_transfer_array (self, "", TFG_NDARRAY (part));
}
