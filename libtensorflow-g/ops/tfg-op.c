#include "config.h"

#include "tfg-sparse-ops-private.h"

TFG_DECLARE_SECTION (tfg_ops, TfgOp);

/* Filled at load, and read-only after. */
static GHashTable *ops_by_name;

static guint
count_names (const char *const *names)
{
  return g_strv_length ((char **) names);
}

__attribute__ ((constructor)) static void
fill_registry (void)
{
  ops_by_name = g_hash_table_new (g_str_hash, g_str_equal);

  for (const TfgOp *const *entry = tfg_ops_begin; entry != tfg_ops_end; entry++)
    {
      const TfgOp *op = *entry;

      g_assert (op->params_size <= TFG_MAX_PARAMS_SIZE);
      op->cache->n_inputs = op->inputs != NULL ? count_names (op->inputs) : 0;
      op->cache->n_outputs = op->outputs != NULL ? count_names (op->outputs) : 1;
      g_hash_table_insert (ops_by_name, (gpointer) op->name, (gpointer) op);
    }
}

static const TfgOp *
find (const char *name, TfgOpFlags hiding_flags, GError **error)
{
  const TfgOp *op = g_hash_table_lookup (ops_by_name, name);

  if (op != NULL && !(op->flags & hiding_flags))
    return op;

  tfg_set_error (error, TFG_ERROR_NOT_FOUND, _ ("there is no operator “%s”"), name);
  return NULL;
}

const TfgOp *
tfg_op_find (const char *name, GError **error)
{
  return find (name, 0, error);
}

const TfgOp *
tfg_op_find_public (const char *name, GError **error)
{
  return find (name, TFG_OP_INTERNAL, error);
}

GPtrArray *
tfg_op_list (void)
{
  GPtrArray *ops = g_ptr_array_new ();

  for (const TfgOp *const *entry = tfg_ops_begin; entry != tfg_ops_end; entry++)
    g_ptr_array_add (ops, (gpointer) *entry);

  return ops;
}

guint
tfg_op_count_outputs (const TfgOp *op, gconstpointer params)
{
  return op->count_outputs != NULL ? op->count_outputs (params) : op->cache->n_outputs;
}

gboolean
tfg_op_check_n_inputs (const TfgOp *op, gsize n_inputs, GError **error)
{
  guint most = op->cache->n_inputs;
  guint least = most - op->n_optional_inputs;

  if (n_inputs >= least && n_inputs <= (op->flags & TFG_OP_VARIADIC ? G_MAXINT : most))
    return TRUE;

  g_autofree char *names = most > 0 ? g_strjoinv (", ", (char **) op->inputs) : g_strdup ("");

  if (n_inputs < least)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("too few inputs: got %zu, need %u (%s)"),
                     n_inputs, least, names);
  return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                   _ ("too many inputs: got %zu, can take %u (%s)"), n_inputs, most, names);
}

static gboolean
infer_with_sparse_inputs (TfgInference *inference, GError **error)
{
  TfgArrayType *inputs = inference->inputs;
  g_autofree guint8 *given = g_new (guint8, inference->n_inputs);
  gboolean infers_storage = (inference->op->flags & TFG_OP_INFERS_STORAGE) != 0;

  for (guint i = 0; i < inference->n_inputs; i++)
    {
      given[i] = inputs[i].storage_type;
      if (!infers_storage)
        inputs[i].storage_type = TFG_STORAGE_TYPE_DENSE;
    }
  if (!inference->op->infer (inference, error))
    return FALSE;

  if (!infers_storage)
    {
      for (guint i = 0; i < inference->n_inputs; i++)
        inputs[i].storage_type = given[i];
      tfg_storage_infer (inference);
    }

  for (guint i = 0; i < inference->n_inputs; i++)
    if (given[i] != inputs[i].storage_type && inputs[i].storage_type == TFG_STORAGE_TYPE_DENSE &&
        !tfg_dense_form_check (&inputs[i], error))
      return FALSE;
  return TRUE;
}

gboolean
tfg_op_infer (TfgInference *inference, GError **error)
{
  const TfgOp *op = inference->op;
  /* A double, because a sum of many sizes can overflow. */
  double elements = 0;
  gboolean any_sparse = FALSE;

  for (guint i = 0; i < inference->n_inputs; i++)
    any_sparse |= inference->inputs[i].storage_type != TFG_STORAGE_TYPE_DENSE;
  for (guint i = 0; i < inference->n_outputs; i++)
    inference->outputs[i].storage_type = TFG_STORAGE_TYPE_DENSE;

  inference->in_place_outputs = TFG_BIT (0);
  inference->sparse_kernel = NULL;
  if (!(G_UNLIKELY (any_sparse) ? infer_with_sparse_inputs (inference, error)
                                : op->infer (inference, error)))
    return FALSE;

  for (guint i = 0; i < inference->n_outputs; i++)
    {
      if (!tfg_array_type_check (&inference->outputs[i], error))
        return FALSE;
      elements += (double) tfg_shape_size (&inference->outputs[i].shape);
    }

  if (inference->cost == 0)
    {
      for (guint i = 0; i < inference->n_inputs; i++)
        elements += (double) tfg_shape_size (&inference->inputs[i].shape);
      inference->cost = (gint64) MIN (elements * MAX (op->element_cost, 1), 0x1p62);
    }
  return TRUE;
}
