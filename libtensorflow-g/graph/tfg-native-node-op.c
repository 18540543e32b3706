#include "config.h"

#include "tfg-layer-private.h"
#include "tfg-node-private.h"
#include "tfg-op-provider-private.h"

static gboolean
deduce (const TfgNodeOp *node_op, TfgArrayType *inputs, TfgArrayType *outputs, GError **error)
{
  const TfgNativeNodeOp *self = (const TfgNativeNodeOp *) node_op;

  self->layer->deduce (self, inputs, outputs);
  return TRUE;
}

/* The operator itself knows nothing of "units" and the like. */
static gboolean
check_layer (const TfgNativeNodeOp *self,
             TfgBuilder *builder,
             TfgValue *const *inputs,
             GError **error)
{
  TfgArrayType types[TFG_MAX_LAYER_INPUTS];
  TfgArrayType output = TFG_UNKNOWN_TYPE;

  for (guint i = 0; i < self->node_op.n_inputs; i++)
    types[i] = *builder->get_type (builder, inputs[i]);

  TfgShape weight = types[1].shape;

  self->layer->deduce (self, types, &output);
  return tfg_shape_merge (&weight, &types[1].shape, NULL, error) ||
         tfg_layer_blame_input (&self->node_op, 1, &types[0].shape, error);
}

static gboolean
lower (const TfgNodeOp *node_op,
       TfgBuilder *builder,
       TfgValue *const *inputs,
       const TfgArrayType *outputs,
       GError **error)
{
  const TfgNativeNodeOp *self = (const TfgNativeNodeOp *) node_op;
  g_autofree TfgValue **results = g_new0 (TfgValue *, node_op->n_outputs);
  TfgStep step = {
    .op = self->op,
    .params = self->params,
    .inputs = inputs,
    .n_inputs = node_op->n_inputs,
    .outputs = results,
    .n_outputs = node_op->n_outputs,
    .role = TFG_STEP_VIEW_RESULT,
    .dtype = TFG_DTYPE_NONE,
  };

  return (self->layer->params == NULL || check_layer (self, builder, inputs, error)) &&
         builder->apply (builder, &step, error);
}

static gboolean
is_in_table (const TfgParam *table, const char *assignment)
{
  for (; table != NULL && table->name != NULL; table++)
    if (g_str_has_prefix (assignment, table->name) && assignment[strlen (table->name)] == '=')
      return TRUE;
  return FALSE;
}

static gboolean
parse_parameters (TfgNativeNodeOp *self, GError **error)
{
  g_autoptr (GPtrArray) own = g_ptr_array_new ();
  g_autoptr (GPtrArray) rest = g_ptr_array_new ();

  for (char **assignment = self->node_op.parameters; *assignment != NULL; assignment++)
    g_ptr_array_add (is_in_table (self->layer->params, *assignment) ? own : rest, *assignment);
  g_ptr_array_add (own, NULL);
  g_ptr_array_add (rest, NULL);

  return tfg_params_parse (self->layer->params, (const char *const *) own->pdata,
                           &self->layer_params, sizeof self->layer_params, error) &&
         tfg_params_parse (self->op->params, (const char *const *) rest->pdata, self->params,
                           self->op->params_size, error);
}

/* Inputs that are needed and not given become variables, and so does the bias of a layer that makes
 * its own weight. */
static guint
count_inputs (const TfgNativeNodeOp *self, guint n_given)
{
  const TfgOp *op = self->op;
  const char *const *parameters = (const char *const *) self->node_op.parameters;
  gboolean has_bias =
      self->layer_params.use_bias && (tfg_assignments_find (parameters, "units") != NULL ||
                                      tfg_assignments_find (parameters, "filters") != NULL);

  return MAX (n_given, op->cache->n_inputs - (has_bias ? 0 : op->n_optional_inputs));
}

static GStrv
name_inputs (const TfgOp *op, guint count)
{
  guint n_plain = op->cache->n_inputs - (op->flags & TFG_OP_VARIADIC ? 1 : 0);
  GStrv names = g_new0 (char *, (gsize) count + 1);

  for (guint i = 0; i < count; i++)
    names[i] = i < n_plain ? g_strdup (op->inputs[i])
                           : g_strdup_printf ("%s%u", op->inputs[n_plain], i - n_plain);
  return names;
}

static GStrv
name_outputs (const TfgOp *op, guint count)
{
  if (op->outputs == NULL || op->count_outputs != NULL)
    return tfg_numbered_names ("output", count, TRUE);

  GStrv names = g_new0 (char *, count + 1);

  for (guint i = 0; i < count; i++)
    names[i] = g_strdup (count == 1 ? "output" : op->outputs[i]);
  return names;
}

static gboolean
set_up (TfgNativeNodeOp *self, guint n_given, GError **error)
{
  const TfgOp *op = self->op;

  if (!parse_parameters (self, error))
    return FALSE;

  guint n_inputs = count_inputs (self, n_given);
  guint n_outputs = tfg_op_count_outputs (op, self->params) - op->n_hidden_outputs;

  if (!tfg_op_check_n_inputs (op, n_inputs, error))
    return FALSE;
  if (n_outputs == 0)
    return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                     _ ("it has no output, so it cannot be part of a graph"));

  self->layer = tfg_layer_find (op, n_inputs);
  self->node_op.parameter_inputs = self->layer->parameter_inputs;
  self->node_op.auxiliary_inputs = self->layer->auxiliary_inputs;
  tfg_node_op_take_names (&self->node_op, name_inputs (op, n_inputs), name_outputs (op, n_outputs));
  return TRUE;
}

TfgNodeOp *
tfg_node_op_new_native (const char *name,
                        const char *const *parameters,
                        guint n_inputs,
                        GError **error)
{
  static const TfgNodeOpClass klass = { "native", deduce, lower };
  g_autoptr (TfgShared) provider = (TfgShared *) tfg_op_provider_find (name);

  if (provider != NULL)
    return tfg_node_op_new_registered (name, parameters, error);

  const TfgOp *op = tfg_op_find_public (name, error);

  if (op == NULL)
    return NULL;

  TfgNativeNodeOp *self =
      tfg_node_op_alloc (&klass, sizeof *self + op->params_size, name, parameters);

  self->op = op;
  self->layer = tfg_layer_find (op, n_inputs);
  if (set_up (self, n_inputs, error))
    return &self->node_op;

  g_prefix_error (error, "%s: ", name);
  tfg_shared_unref (self);
  return NULL;
}
