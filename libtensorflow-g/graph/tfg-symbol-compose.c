#include "config.h"

#include "tfg-symbol-private.h"

static gboolean
check_name (const char *name, GError **error)
{
  return name == NULL || (*name != '\0' && g_utf8_validate (name, -1, NULL)) ||
         tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("a name must be text, and not empty"));
}

static gboolean
get_only_entry (TfgSymbol *symbol, const char *role, TfgEntry *entry, GError **error)
{
  if (!TFG_IS_SYMBOL (symbol))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“%s” is not a symbol"), role);
  if (symbol->n_outputs != 1)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     g_dngettext (GETTEXT_PACKAGE, "the symbol for “%s” has %u output; choose one",
                                  "the symbol for “%s” has %u outputs; choose one",
                                  symbol->n_outputs),
                     role, symbol->n_outputs);
  *entry = symbol->outputs[0];
  return TRUE;
}

static int
find_input (const TfgNodeOp *op, const char *name, GError **error)
{
  for (guint i = 0; i < op->n_inputs; i++)
    if (g_str_equal (op->input_names[i], name))
      return (int) i;

  g_autofree char *names = g_strjoinv (", ", op->input_names);

  tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT, _ ("there is no input “%s”; there are: %s"),
                 name, names);
  return -1;
}

static gboolean
arrange_inputs (const TfgNodeOp *op,
                TfgSymbol *const *inputs,
                gsize n_inputs,
                const char *const *names,
                TfgEntry *entries,
                GError **error)
{
  gsize n_named = names != NULL ? g_strv_length ((char **) names) : 0;

  if (n_named > n_inputs)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("the number of names is %zu, but that of inputs is %zu"), n_named,
                     n_inputs);
  if (n_inputs - n_named > op->n_inputs)
    {
      g_autofree char *list = g_strjoinv (", ", op->input_names);

      return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                       _ ("too many inputs: got %zu, can take %u (%s)"), n_inputs, op->n_inputs,
                       list);
    }

  for (gsize i = 0; i < n_inputs; i++)
    {
      int slot =
          i + n_named < n_inputs ? (int) i : find_input (op, names[i + n_named - n_inputs], error);

      if (slot < 0)
        return FALSE;
      if (entries[slot].node != NULL)
        return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“%s” is given twice"),
                         op->input_names[slot]);
      if (!get_only_entry (inputs[i], op->input_names[slot], &entries[slot], error))
        return FALSE;
    }
  return TRUE;
}

static char *
name_input (const TfgNodeOp *op, guint input, const char *node_name)
{
  return g_strconcat (node_name, "_", op->input_names[input], NULL);
}

static gboolean
would_share_variables (const TfgNodeOp *op,
                       const TfgEntry *entries,
                       const char *node_name,
                       const TfgGraph *graph)
{
  for (guint i = 0; i < op->n_inputs; i++)
    {
      g_autofree char *name = name_input (op, i, node_name);

      if (entries[i].node == NULL && tfg_graph_find_variable (graph, name, NULL) >= 0)
        return TRUE;
    }
  return FALSE;
}

/* A layer on top of a graph from a file must not get the number, and so the weights, of one of that
 * graph's. */
static char *
invent_name (const TfgNodeOp *op, const TfgEntry *entries, const char *stem)
{
  g_autoptr (GArray) foreign = g_array_new (FALSE, FALSE, sizeof (TfgEntry));
  gboolean makes_variables = FALSE;
  char *name = tfg_scope_make_name (NULL, stem);

  for (guint i = 0; i < op->n_inputs; i++)
    if (entries[i].node == NULL)
      makes_variables = TRUE;
    else if (entries[i].node->has_foreign_names)
      g_array_append_val (foreign, entries[i]);
  if (!makes_variables || foreign->len == 0)
    return name;

  g_autoptr (TfgGraph) graph = tfg_graph_new ((gpointer) foreign->data, foreign->len);

  while (would_share_variables (op, entries, name, graph))
    {
      g_free (name);
      name = tfg_scope_make_name (NULL, stem);
    }
  return name;
}

TfgSymbol *
tfg_symbol_compose (TfgNodeOp *op,
                    TfgSymbol *const *inputs,
                    gsize n_inputs,
                    const char *const *input_names,
                    const char *name,
                    const char *stem,
                    const char *const *attributes,
                    GError **error)
{
  g_autofree TfgEntry *entries = g_new0 (TfgEntry, (gsize) op->n_inputs + 1);
  g_auto (GStrv) merged = NULL;

  if (!check_name (name, error) ||
      !arrange_inputs (op, inputs, n_inputs, input_names, entries, error) ||
      (merged = tfg_scope_merge_attributes (attributes, error)) == NULL)
    {
      g_prefix_error (error, "%s: ", op->name);
      return NULL;
    }

  g_autofree char *full_name =
      name != NULL ? tfg_scope_make_name (name, stem) : invent_name (op, entries, stem);
  g_autoptr (GPtrArray) made = g_ptr_array_new_with_free_func ((GDestroyNotify) tfg_node_unref);

  for (guint i = 0; i < op->n_inputs; i++)
    if (entries[i].node == NULL)
      {
        g_autofree char *variable_name = name_input (op, i, full_name);

        entries[i].node = tfg_node_new_variable (variable_name, NULL, (const char *const *) merged);
        g_ptr_array_add (made, entries[i].node);
      }

  g_autoptr (TfgNode) node = tfg_node_new (op, full_name, entries, (const char *const *) merged);

  return tfg_symbol_new_for_node (node);
}

TfgSymbol *
tfg_symbol_declare (const char *name,
                    const TfgArrayType *declared_type,
                    const char *const *attributes,
                    GError **error)
{
  if (!check_name (name, error) ||
      (declared_type != NULL && !tfg_partial_shape_check (&declared_type->shape, error)))
    return NULL;

  g_auto (GStrv) merged = tfg_scope_merge_attributes (attributes, error);

  if (merged == NULL)
    return NULL;

  g_autoptr (TfgNode) node =
      tfg_node_new_variable (name, declared_type, (const char *const *) merged);

  return tfg_symbol_new_for_node (node);
}

/**
 * tfg_symbol_new_variable:
 * @name: its name
 * @error: where to store an error
 *
 * Makes a placeholder for an array. Within a graph, variables of one name are one variable.
 *
 * Returns: (transfer full): the symbol
 */
TfgSymbol *
tfg_symbol_new_variable (const char *name, GError **error)
{
  return tfg_symbol_new_variable_full (name, NULL, NULL, error);
}

/**
 * tfg_symbol_new_variable_full:
 * @name: its name
 * @parameters: (array zero-terminated=1) (nullable): any of "shape=(-1, 784)", "dtype=int32" and
 *   "storage_type=csr", say; an extent of -1 is unknown
 * @attributes: (array zero-terminated=1) (nullable): as "key=value"
 * @error: where to store an error
 *
 * Makes a variable whose type is known, or partly known. A type that is given later, to infer or
 * to bind, takes the place of this one.
 *
 * Returns: (transfer full): the symbol
 */
TfgSymbol *
tfg_symbol_new_variable_full (const char *name,
                              const char *const *parameters,
                              const char *const *attributes,
                              GError **error)
{
  const TfgParam table[] = {
    TFG_PARAM (TfgArrayType, shape, INTS, "none", NULL),
    TFG_PARAM (TfgArrayType, dtype, DTYPE, "none", NULL),
    TFG_PARAM (TfgArrayType, storage_type, CHOICE, "dense", NULL,
               .choices = TFG_NAMES ("dense", "row_sparse", "csr")),
    { NULL },
  };
  TfgArrayType type;

  g_return_val_if_fail (name != NULL, NULL);

  return tfg_params_parse (table, parameters, &type, sizeof type, error)
             ? tfg_symbol_declare (name, &type, attributes, error)
             : NULL;
}

/**
 * tfg_symbol_new_operator:
 * @operator_name: a built-in operator, or a registered one
 * @inputs: (array length=n_inputs) (nullable): its first inputs, each with one output
 * @n_inputs: the length of @inputs
 * @parameters: (array zero-terminated=1) (nullable): its parameters, as "name=value"
 * @name: (nullable): the node's name; %NULL means the operator's and a number
 * @error: where to store an error
 *
 * Makes a node. Each input that it needs and does not get becomes a variable called "NAME_INPUT".
 *
 * Returns: (transfer full): the node's outputs
 */
TfgSymbol *
tfg_symbol_new_operator (const char *operator_name,
                         TfgSymbol **inputs,
                         gsize n_inputs,
                         const char *const *parameters,
                         const char *name,
                         GError **error)
{
  return tfg_symbol_new_operator_full (operator_name, inputs, n_inputs, NULL, parameters, name,
                                       NULL, error);
}

/* Up to the last one that is given. */
static guint
count_given_inputs (const char *operator_name, gsize n_inputs, const char *const *input_names)
{
  const TfgOp *op = tfg_op_find (operator_name, NULL);
  guint count = MIN (n_inputs, G_MAXINT);

  for (guint i = count; op != NULL && input_names != NULL && i < op->cache->n_inputs; i++)
    if (g_strv_contains (input_names, op->inputs[i]))
      count = i + 1;
  return count;
}

/**
 * tfg_symbol_new_operator_full:
 * @operator_name: a built-in operator, or a registered one
 * @inputs: (array length=n_inputs) (nullable): inputs, each with one output
 * @n_inputs: the length of @inputs
 * @input_names: (array zero-terminated=1) (nullable): which inputs the last of @inputs are
 * @parameters: (array zero-terminated=1) (nullable): its parameters, as "name=value"
 * @name: (nullable): the node's name; %NULL means the operator's and a number
 * @attributes: (array zero-terminated=1) (nullable): as "key=value", for the node and the variables
 *   that are made for it
 * @error: where to store an error
 *
 * Like tfg_symbol_new_operator(), with inputs given by name, and attributes.
 *
 * Returns: (transfer full): the node's outputs
 */
TfgSymbol *
tfg_symbol_new_operator_full (const char *operator_name,
                              TfgSymbol **inputs,
                              gsize n_inputs,
                              const char *const *input_names,
                              const char *const *parameters,
                              const char *name,
                              const char *const *attributes,
                              GError **error)
{
  g_return_val_if_fail (operator_name != NULL && (inputs != NULL || n_inputs == 0), NULL);

  g_autoptr (TfgNodeOp) op = tfg_node_op_new_native (
      operator_name, parameters, count_given_inputs (operator_name, n_inputs, input_names), error);

  return op != NULL ? tfg_symbol_compose (op, inputs, n_inputs, input_names, name, op->name,
                                          attributes, error)
                    : NULL;
}

/**
 * tfg_symbol_new_custom:
 * @op: a custom operator
 * @inputs: (array length=n_inputs) (nullable): its first inputs, each with one output
 * @n_inputs: the length of @inputs
 * @name: (nullable): the node's name; %NULL means the operator's and a number
 * @error: where to store an error
 *
 * Makes a node that calls this very instance, from every executor. Such a graph cannot be saved;
 * for that, register the operator and use tfg_symbol_new_operator().
 *
 * Returns: (transfer full): the node's outputs
 */
TfgSymbol *
tfg_symbol_new_custom (TfgCustomOp *op,
                       TfgSymbol **inputs,
                       gsize n_inputs,
                       const char *name,
                       GError **error)
{
  g_return_val_if_fail (TFG_IS_CUSTOM_OP (op) && (inputs != NULL || n_inputs == 0), NULL);

  g_autoptr (TfgNodeOp) node_op = tfg_node_op_new_for_instance (op, error);

  return node_op != NULL ? tfg_symbol_compose (node_op, inputs, n_inputs, NULL, name, node_op->name,
                                               NULL, error)
                         : NULL;
}

/**
 * tfg_symbol_new_group:
 * @symbols: (array length=n_symbols): at least one symbol
 * @n_symbols: the length of @symbols
 * @error: where to store an error
 *
 * Makes a symbol with the outputs of all these, in order.
 *
 * Returns: (transfer full): the symbol
 */
TfgSymbol *
tfg_symbol_new_group (TfgSymbol **symbols, gsize n_symbols, GError **error)
{
  g_return_val_if_fail (symbols != NULL || n_symbols == 0, NULL);

  g_autoptr (GArray) entries = g_array_new (FALSE, FALSE, sizeof (TfgEntry));
  gboolean all_symbols = n_symbols > 0;

  for (gsize i = 0; i < n_symbols && (all_symbols = TFG_IS_SYMBOL (symbols[i])); i++)
    g_array_append_vals (entries, symbols[i]->outputs, symbols[i]->n_outputs);

  if (all_symbols)
    return tfg_symbol_new_for_entries ((gpointer) entries->data, entries->len);
  tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT, _ ("a group is made of one or more symbols"));
  return NULL;
}

/* @replacements has an entry for each position: with no node where nothing changes. */
static TfgEntry
redirect (const TfgGraph *graph, const TfgEntry *replacements, TfgEntry entry)
{
  TfgEntry replacement = replacements[tfg_graph_get_position (graph, entry.node)];

  return replacement.node != NULL
             ? (TfgEntry){ replacement.node, replacement.output + entry.output }
             : entry;
}

static TfgSymbol *
rebuild (const TfgGraph *graph, TfgEntry *replacements)
{
  g_autoptr (GPtrArray) made = g_ptr_array_new_with_free_func ((GDestroyNotify) tfg_node_unref);
  g_autofree TfgEntry *outputs = g_new (TfgEntry, graph->n_outputs);

  for (guint i = 0; i < graph->n_nodes; i++)
    {
      const TfgNode *node = graph->nodes[i];
      g_autofree TfgEntry *inputs = g_new (TfgEntry, node->n_inputs);
      gboolean changes = FALSE;

      for (guint j = 0; j < node->n_inputs; j++)
        {
          inputs[j] = redirect (graph, replacements, node->inputs[j]);
          changes |= inputs[j].node != node->inputs[j].node;
        }
      if (!changes)
        continue;
      replacements[i].node =
          tfg_node_new (node->op, node->name, inputs, (const char *const *) node->attributes);
      g_ptr_array_add (made, replacements[i].node);
    }

  for (guint i = 0; i < graph->n_outputs; i++)
    outputs[i] = redirect (graph, replacements, graph->outputs[i]);
  return tfg_symbol_new_for_entries (outputs, graph->n_outputs);
}

/**
 * tfg_symbol_substitute:
 * @self: a symbol
 * @names: (array zero-terminated=1): some of its variables
 * @replacements: (array length=n_replacements): a symbol with one output for each name
 * @n_replacements: the length of @replacements
 * @error: where to store an error
 *
 * Composes graphs: makes a copy that reads @replacements where this one reads those variables.
 *
 * Returns: (transfer full): the new symbol
 */
TfgSymbol *
tfg_symbol_substitute (TfgSymbol *self,
                       const char *const *names,
                       TfgSymbol **replacements,
                       gsize n_replacements,
                       GError **error)
{
  g_return_val_if_fail (TFG_IS_SYMBOL (self) && names != NULL, NULL);
  g_return_val_if_fail (replacements != NULL || n_replacements == 0, NULL);

  const TfgGraph *graph = tfg_symbol_get_graph (self);
  g_autofree TfgEntry *entries = g_new0 (TfgEntry, graph->n_nodes + 1);
  gsize n_names = g_strv_length ((char **) names);

  if (n_names != n_replacements)
    {
      tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("the number of names is %zu, but that of inputs is %zu"), n_names,
                     n_replacements);
      return NULL;
    }

  for (gsize i = 0; i < n_names; i++)
    {
      int index = tfg_graph_find_variable (graph, names[i], error);

      if (index < 0 || !get_only_entry (replacements[i], names[i],
                                        &entries[graph->variables[index].position], error))
        return NULL;
    }
  return rebuild (graph, entries);
}
