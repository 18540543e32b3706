#include "config.h"

#include "tfg-json-private.h"
#include "tfg-mxnet-node-private.h"
#include "tfg-symbol-json-private.h"

/* Nodes cannot change, and in old files a node gives attributes to the variables before it. So a
 * first pass reads drafts, and a second makes the nodes. */

#define OLDEST_VERSION 800
/* Before these, a node might lack inputs; and an axis of -1 made argmax flatten. */
#define VERSION_WITH_ALL_INPUTS 900
#define VERSION_WITH_NEGATIVE_AXES 905
#define MAX_LISTED_OPERATORS 1000

typedef struct
{
  const char *name;
  /* NULL for a variable. */
  const char *operator_name;
  GPtrArray *parameters;
  GPtrArray *attributes;
  JsonArray *inputs;

  TfgNodeOp *op;
  TfgNode *node;
} Draft;

typedef struct
{
  gint64 version;
  GArray *drafts;
  /* The operators that we lack, in order. */
  GTree *missing;
  guint n_outputs;
} Reading;

static void
clear_draft (gpointer data)
{
  Draft *draft = data;

  g_ptr_array_unref (draft->parameters);
  g_ptr_array_unref (draft->attributes);
  g_clear_pointer (&draft->op, tfg_node_op_unref);
  g_clear_pointer (&draft->node, tfg_node_unref);
}

static Draft *
get_draft (Reading *reading, gint64 number)
{
  return &g_array_index (reading->drafts, Draft, number);
}

static JsonArray *
get_list (JsonObject *object, const char *key, GError **error)
{
  JsonNode *member = json_object_get_member (object, key);

  if (tfg_json_holds (member, JSON_TYPE_ARRAY))
    return json_node_get_array (member);
  tfg_set_error (error, TFG_ERROR_FORMAT, _ ("there must be a list called “%s”"), key);
  return NULL;
}

static const char *
get_text (JsonObject *object, const char *key, GError **error)
{
  JsonNode *member = json_object_get_member (object, key);

  if (tfg_json_holds (member, G_TYPE_STRING))
    return json_node_get_string (member);

  g_autofree char *excerpt = tfg_excerpt (key, -1);
  tfg_set_error (error, TFG_ERROR_FORMAT, _ ("“%s” must be a string"), excerpt);
  return NULL;
}

/* Leaves @number alone if the graph has no such attribute. */
static gboolean
read_graph_number (JsonObject *graph, const char *key, gint64 *number, GError **error)
{
  JsonNode *node = json_object_get_member (graph, "attrs");

  if (!tfg_json_holds (node, JSON_TYPE_OBJECT) ||
      (node = json_object_get_member (json_node_get_object (node), key)) == NULL)
    return TRUE;

  JsonArray *pair = tfg_json_holds (node, JSON_TYPE_ARRAY) ? json_node_get_array (node) : NULL;

  if (pair == NULL || json_array_get_length (pair) != 2 ||
      !tfg_json_holds (json_array_get_element (pair, 1), G_TYPE_INT64))
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("“%s” must be written [\"int\", number]"), key);
  *number = json_array_get_int_element (pair, 1);
  return TRUE;
}

/* An entry is [node, output], or has a version too. It must name one of the first @n_nodes. */
static gboolean
read_entry (JsonArray *entries, guint index, guint n_nodes, gint64 numbers[2], GError **error)
{
  JsonNode *node = json_array_get_element (entries, index);
  JsonArray *entry = tfg_json_holds (node, JSON_TYPE_ARRAY) ? json_node_get_array (node) : NULL;
  guint length = entry != NULL ? json_array_get_length (entry) : 0;

  for (guint i = 0; i < 2; i++)
    if (length < 2 || length > 3 ||
        !tfg_json_holds (json_array_get_element (entry, i), G_TYPE_INT64) ||
        (numbers[i] = json_array_get_int_element (entry, i)) < 0)
      return tfg_fail (error, TFG_ERROR_FORMAT,
                       _ ("entry %u must be the numbers of a node and of its output"), index);
  return numbers[0] < n_nodes ||
         tfg_fail (error, TFG_ERROR_FORMAT,
                   _ ("entry %u names node %lld, which is not among the %u before it: the graph is "
                      "cyclic or incomplete"),
                   index, (long long) numbers[0], n_nodes);
}

static const TfgGraphDialect *
find_dialect (const char *operator_name)
{
  for (const TfgGraphDialect *dialect = tfg_graph_dialects; dialect->name != NULL; dialect++)
    if (g_str_has_prefix (operator_name, dialect->prefix))
      return dialect;
  return NULL;
}

static void
add_pair (Draft *draft, const char *key, const char *value, gboolean may_be_parameter)
{
  gsize length = strlen (key), fence = strlen (TFG_USER_KEY_PREFIX);
  g_autofree char *pair = g_strconcat (key, "=", value, NULL);

  if (draft->operator_name != NULL && length > fence + 2 &&
      g_str_has_prefix (key, TFG_USER_KEY_PREFIX) && g_str_has_suffix (key, "__"))
    g_ptr_array_add (draft->attributes,
                     g_strdup_printf ("%.*s=%s", (int) (length - fence - 2), key + fence, value));
  else if (draft->operator_name != NULL && find_dialect (draft->operator_name) != NULL &&
           !g_str_has_prefix (key, "__"))
    g_ptr_array_add (draft->parameters, g_steal_pointer (&pair));
  else
    tfg_mxnet_sort_assignment (pair, draft->attributes,
                               may_be_parameter ? draft->parameters : draft->attributes);
}

static gboolean
read_pairs (Draft *draft, JsonObject *node, const char *member, GError **error)
{
  JsonNode *pairs = json_object_get_member (node, member);

  if (pairs == NULL)
    return TRUE;
  if (!tfg_json_holds (pairs, JSON_TYPE_OBJECT))
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("“%s” must be a JSON object"), member);

  /* Only the oldest files keep the parameters apart. */
  gboolean has_parameters =
      draft->operator_name != NULL &&
      (g_str_equal (member, "param") || !json_object_has_member (node, "param"));
  g_autoptr (GList) keys = json_object_get_members (json_node_get_object (pairs));

  for (GList *key = keys; key != NULL; key = key->next)
    {
      const char *value = get_text (json_node_get_object (pairs), key->data, error);

      if (value == NULL)
        return FALSE;
      if (*(char *) key->data == '\0' || strchr (key->data, '=') != NULL)
        return tfg_fail (error, TFG_ERROR_FORMAT, _ ("a key in “%s” is empty or holds “=”"),
                         member);
      add_pair (draft, key->data, value, has_parameters);
    }
  return TRUE;
}

/* For "weight_lr_mult=2", the place of "lr_mult". */
static const char *
find_input_setting (const char *pair)
{
  const char *end = strchr (pair, '=');

  for (const char *at = pair + 1; at < end; at++)
    if (at[-1] == '_' && at + tfg_mxnet_match_setting (at) == end)
      return at;
  return NULL;
}

static void
take_input_settings (GPtrArray *pairs, GPtrArray *settings)
{
  for (guint i = pairs->len; i > 0; i--)
    if (find_input_setting (pairs->pdata[i - 1]) != NULL)
      g_ptr_array_add (settings, g_ptr_array_steal_index_fast (pairs, i - 1));
}

static void
pass_setting_on (Reading *reading, Draft *draft, const char *pair)
{
  const char *setting = find_input_setting (pair);
  g_autofree char *input = g_strndup (pair, setting - 1 - pair);
  gint64 entry[2];

  for (guint i = 0; i < MIN (draft->op->n_inputs, json_array_get_length (draft->inputs)); i++)
    if (g_str_equal (draft->op->input_names[i], input) &&
        read_entry (draft->inputs, i, reading->drafts->len - 1, entry, NULL) &&
        get_draft (reading, entry[0])->operator_name == NULL)
      {
        GPtrArray *attributes = get_draft (reading, entry[0])->attributes;

        tfg_mxnet_sort_assignment (setting, attributes, attributes);
        return;
      }
  g_ptr_array_add (draft->attributes, g_strdup (pair));
}

static TfgNodeOp *
create_mxnet_op (Reading *reading, Draft *draft, GError **error)
{
  g_autoptr (GPtrArray) settings = g_ptr_array_new_with_free_func (g_free);
  guint index;

  if (!g_str_equal (draft->operator_name, "Custom"))
    take_input_settings (draft->parameters, settings);
  if (reading->version < VERSION_WITH_ALL_INPUTS)
    take_input_settings (draft->attributes, settings);
  if (reading->version < VERSION_WITH_NEGATIVE_AXES &&
      g_strv_contains (TFG_NAMES ("argmax", "argmin"), draft->operator_name) &&
      g_ptr_array_find_with_equal_func (draft->parameters, "axis=-1", g_str_equal, &index))
    g_ptr_array_remove_index (draft->parameters, index);

  draft->op =
      tfg_mxnet_node_op_new (draft->operator_name, (const char *const *) draft->parameters->pdata,
                             json_array_get_length (draft->inputs), error);
  for (guint i = 0; draft->op != NULL && i < settings->len; i++)
    pass_setting_on (reading, draft, settings->pdata[i]);
  return draft->op;
}

static void
note_missing (Reading *reading, const Draft *draft)
{
  const char *type =
      tfg_assignments_find ((const char *const *) draft->parameters->pdata, "op_type");
  const TfgGraphDialect *dialect = find_dialect (draft->operator_name);
  /* Without its prefix, it is the name to register. */
  g_autofree char *name =
      g_str_equal (draft->operator_name, "Custom") && type != NULL
          ? g_strdup_printf ("Custom (%s)", type)
          : g_strdup (draft->operator_name + (dialect != NULL ? strlen (dialect->prefix) : 0));

  if (g_tree_nnodes (reading->missing) < MAX_LISTED_OPERATORS)
    g_tree_insert (reading->missing, tfg_excerpt (name, -1), NULL);
}

static gboolean
create_op (Reading *reading, Draft *draft, GError **error)
{
  const TfgGraphDialect *dialect = find_dialect (draft->operator_name);
  guint n_inputs = json_array_get_length (draft->inputs);
  g_autoptr (GError) cause = NULL;

  draft->op = dialect == NULL ? create_mxnet_op (reading, draft, &cause)
                              : dialect->create (draft->operator_name + strlen (dialect->prefix),
                                                 (const char *const *) draft->parameters->pdata,
                                                 n_inputs, &cause);
  if (g_error_matches (cause, TFG_ERROR, TFG_ERROR_NOT_FOUND))
    {
      note_missing (reading, draft);
      return TRUE;
    }
  if (draft->op == NULL)
    return tfg_fail (error,
                     g_error_matches (cause, TFG_ERROR, TFG_ERROR_NOT_SUPPORTED)
                         ? TFG_ERROR_NOT_SUPPORTED
                         : TFG_ERROR_FORMAT,
                     "%s", cause->message);

  if (n_inputs > draft->op->n_inputs ||
      (n_inputs < draft->op->n_inputs && reading->version >= VERSION_WITH_ALL_INPUTS))
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("the number of inputs must be %u, not %u"),
                     draft->op->n_inputs, n_inputs);
  reading->n_outputs += draft->op->n_outputs;
  return reading->n_outputs <= TFG_MAX_GRAPH_OUTPUTS ||
         tfg_fail (error, TFG_ERROR_FORMAT, _ ("the nodes may have at most %d outputs in all"),
                   TFG_MAX_GRAPH_OUTPUTS);
}

static gboolean
read_draft (Reading *reading, Draft *draft, JsonNode *json, GError **error)
{
  if (!tfg_json_holds (json, JSON_TYPE_OBJECT))
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("a node must be a JSON object"));

  JsonObject *node = json_node_get_object (json);

  if ((draft->name = get_text (node, "name", error)) == NULL ||
      (draft->operator_name = get_text (node, "op", error)) == NULL ||
      (draft->inputs = get_list (node, "inputs", error)) == NULL)
    return FALSE;
  if (g_str_equal (draft->operator_name, "null"))
    draft->operator_name = NULL;
  if (!read_pairs (draft, node, "param", error) || !read_pairs (draft, node, "attr", error) ||
      !read_pairs (draft, node, "attrs", error))
    return FALSE;

  if (draft->operator_name != NULL)
    return create_op (reading, draft, error);
  return (json_array_get_length (draft->inputs) == 0 && *draft->name != '\0') ||
         tfg_fail (error, TFG_ERROR_FORMAT, _ ("a variable must have a name, and no inputs"));
}

static gboolean
find_entries (Reading *reading, JsonArray *list, guint n_nodes, TfgEntry *entries, GError **error)
{
  for (guint i = 0; i < json_array_get_length (list); i++)
    {
      gint64 numbers[2];

      if (!read_entry (list, i, n_nodes, numbers, error))
        return FALSE;

      TfgNode *node = get_draft (reading, numbers[0])->node;
      if (numbers[1] >= tfg_node_get_n_outputs (node))
        return tfg_fail (error, TFG_ERROR_FORMAT,
                         _ ("entry %u names output %lld of node %lld, whose outputs number %u"), i,
                         (long long) numbers[1], (long long) numbers[0],
                         tfg_node_get_n_outputs (node));
      entries[i] = (TfgEntry){ node, (guint) numbers[1] };
    }
  return TRUE;
}

static gboolean
make_node (Reading *reading, guint number, GError **error)
{
  Draft *draft = get_draft (reading, number);
  const char *const *attributes = (const char *const *) draft->attributes->pdata;
  g_autoptr (GError) cause = NULL;
  TfgArrayType type;

  if (draft->op == NULL)
    {
      if (!tfg_mxnet_parse_declared_type (attributes, &type, &cause))
        return tfg_fail (error, TFG_ERROR_FORMAT, "%s", cause->message);
      draft->node = tfg_node_new_variable (draft->name, &type, attributes);
      return TRUE;
    }

  g_autofree TfgEntry *inputs = g_new0 (TfgEntry, (gsize) draft->op->n_inputs + 1);
  g_autoptr (GPtrArray) made = g_ptr_array_new_with_free_func ((GDestroyNotify) tfg_node_unref);

  if (!find_entries (reading, draft->inputs, number, inputs, error))
    return FALSE;
  for (guint i = json_array_get_length (draft->inputs); i < draft->op->n_inputs; i++)
    {
      inputs[i].node = tfg_mxnet_make_input (draft->op, i, draft->name, attributes);
      g_ptr_array_add (made, inputs[i].node);
    }
  draft->node = tfg_node_new (draft->op, draft->name, inputs, attributes);
  return TRUE;
}

static gboolean
blame_node (Reading *reading, guint number, GError **error)
{
  const char *name = get_draft (reading, number)->name;
  g_autofree char *excerpt = tfg_excerpt (name != NULL ? name : "", -1);

  if (name != NULL)
    g_prefix_error (error, _ ("node %u (“%s”): "), number, excerpt);
  else
    g_prefix_error (error, _ ("node %u: "), number);
  return FALSE;
}

static gboolean
append_name (gpointer name, gpointer value, gpointer list)
{
  g_string_append_printf (list, "%s%s", ((GString *) list)->len > 0 ? ", " : "", (char *) name);
  return FALSE;
}

static gboolean
check_missing (Reading *reading, GError **error)
{
  g_autoptr (GString) list = g_string_new (NULL);

  g_tree_foreach (reading->missing, append_name, list);
  return g_tree_nnodes (reading->missing) == 0 ||
         tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                   _ ("these operators are not supported, or not registered: %s"), list->str);
}

static gboolean
read_nodes (Reading *reading, JsonArray *nodes, GCancellable *cancellable, GError **error)
{
  guint n_nodes = json_array_get_length (nodes);

  for (guint i = 0; i < n_nodes; i++)
    {
      Draft draft = { .parameters = g_ptr_array_new_null_terminated (1, g_free, TRUE),
                      .attributes = g_ptr_array_new_null_terminated (1, g_free, TRUE) };

      g_array_append_val (reading->drafts, draft);
      if (g_cancellable_set_error_if_cancelled (cancellable, error))
        return FALSE;
      if (!read_draft (reading, get_draft (reading, i), json_array_get_element (nodes, i), error))
        return blame_node (reading, i, error);
    }
  if (!check_missing (reading, error))
    return FALSE;

  for (guint i = 0; i < n_nodes; i++)
    {
      if (!make_node (reading, i, error))
        return blame_node (reading, i, error);
      get_draft (reading, i)->node->has_foreign_names = TRUE;
    }
  return TRUE;
}

static TfgSymbol *
read_heads (Reading *reading, JsonArray *heads, GError **error)
{
  guint n_heads = json_array_get_length (heads);
  g_autofree TfgEntry *outputs = g_new (TfgEntry, n_heads);

  if (n_heads == 0)
    tfg_set_error (error, TFG_ERROR_FORMAT, _ ("a graph must have an output"));
  else if (find_entries (reading, heads, reading->drafts->len, outputs, error))
    return tfg_symbol_new_for_entries (outputs, n_heads);
  g_prefix_error (error, "heads: ");
  return NULL;
}

static int
compare_names (gconstpointer a, gconstpointer b, gpointer data)
{
  return strcmp (a, b);
}

static gboolean
check_format (JsonNode *root, GError **error)
{
  gint64 format = TFG_GRAPH_FORMAT;

  if (!tfg_json_holds (root, JSON_TYPE_OBJECT))
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("a graph must be a JSON object"));
  return read_graph_number (json_node_get_object (root), TFG_GRAPH_FORMAT_KEY, &format, error) &&
         (format <= TFG_GRAPH_FORMAT ||
          tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                    _ ("the graph has format %lld, and this release reads those up to %d"),
                    (long long) format, TFG_GRAPH_FORMAT));
}

static TfgSymbol *
read_graph (JsonNode *root, GCancellable *cancellable, GError **error)
{
  /* First, since a later format need not have any of the rest. */
  if (!check_format (root, error))
    return NULL;

  JsonObject *graph = json_node_get_object (root);
  JsonArray *nodes = get_list (graph, "nodes", error);
  JsonArray *heads = nodes != NULL ? get_list (graph, "heads", error) : NULL;
  g_autoptr (GArray) drafts = g_array_new (FALSE, FALSE, sizeof (Draft));
  g_autoptr (GTree) missing = g_tree_new_full (compare_names, NULL, g_free, NULL);
  Reading reading = { OLDEST_VERSION, drafts, missing };

  if (heads == NULL || !read_graph_number (graph, "mxnet_version", &reading.version, error))
    return NULL;

  g_array_set_clear_func (drafts, clear_draft);
  return read_nodes (&reading, nodes, cancellable, error) ? read_heads (&reading, heads, error)
                                                          : NULL;
}

/* Editors on Windows add one. */
static gboolean
skip_byte_order_mark (TfgCursor *cursor, GError **error)
{
  if (tfg_cursor_starts_with (cursor, "\xef\xbb\xbf"))
    cursor->position = 3;
  if (tfg_cursor_starts_with (cursor, "\xff\xfe") || tfg_cursor_starts_with (cursor, "\xfe\xff"))
    return tfg_cursor_fail (cursor, 0, error, _ ("the text is UTF-16; save it as UTF-8"));
  return TRUE;
}

TfgSymbol *
tfg_symbol_parse_json (const char *name, GBytes *bytes, GCancellable *cancellable, GError **error)
{
  g_autoptr (JsonNode) root = NULL;

  return tfg_symbol_parse_json_full (name, bytes, &root, cancellable, error);
}

TfgSymbol *
tfg_symbol_parse_json_full (const char *name,
                            GBytes *bytes,
                            JsonNode **root,
                            GCancellable *cancellable,
                            GError **error)
{
  TfgSymbol *symbol = NULL;
  TfgCursor cursor;

  tfg_cursor_init (&cursor, name, bytes, cancellable);
  if (tfg_symbol_json_check_size ((const char *) cursor.data, cursor.size, error))
    {
      if (!skip_byte_order_mark (&cursor, error) ||
          (*root = tfg_json_parse (&cursor, tfg_cursor_count_left (&cursor), error)) == NULL)
        return NULL;
      symbol = read_graph (*root, cancellable, error);
    }
  if (symbol == NULL && name != NULL)
    g_prefix_error (error, "%s: ", name);
  return symbol;
}
