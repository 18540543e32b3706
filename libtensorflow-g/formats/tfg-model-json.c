#include "config.h"

#include "tfg-error-private.h"
#include "tfg-json-private.h"
#include "tfg-model-private.h"
#include "tfg-port-private.h"
#include "tfg-symbol-json-private.h"

/* A symbol orders its variables by their first use, drops those that nothing uses, and names its
 * outputs after their nodes. So the ports that a model declares are saved beside its nodes. */

#define PORTS_KEY "tensorflow_g_ports"

static void
write_port (GString *json, TfgPort *port)
{
  const TfgShape *shape = &port->type.shape;

  g_string_append (json, "\n      {\"name\": ");
  tfg_json_append_string (json, port->name);
  if (tfg_port_has_dtype (port))
    g_string_append_printf (json, ", \"dtype\": \"%s\"", tfg_dtype_get_name (port->type.dtype));
  if (tfg_port_has_shape (port))
    {
      g_string_append (json, ", \"shape\": [");
      for (int i = 0; i < shape->ndim; i++)
        {
          g_string_append (json, i > 0 ? ", " : "");
          if (port->axis_names[i] != NULL)
            tfg_json_append_string (json, port->axis_names[i]);
          else
            g_string_append_printf (json, "%" G_GINT64_FORMAT, MAX (shape->dims[i], -1));
        }
      g_string_append_c (json, ']');
    }
  g_string_append_c (json, '}');
}

static void
write_ports (GString *json, GPtrArray *ports)
{
  for (guint i = 0; i < ports->len; i++)
    {
      g_string_append (json, i > 0 ? "," : "");
      write_port (json, ports->pdata[i]);
    }
}

char *
tfg_model_to_json (TfgModel *self, GError **error)
{
  g_autoptr (GString) member = g_string_new (NULL);

  if (self->has_declared_ports)
    {
      g_string_append (member, ",\n  \"" PORTS_KEY "\": {\n    \"inputs\": [");
      write_ports (member, self->parts.inputs);
      g_string_append (member, "\n    ],\n    \"outputs\": [");
      write_ports (member, self->parts.outputs);
      g_string_append (member, "\n    ]\n  }");
    }
  tfg_schema_write (&self->parts.schema, member);
  return tfg_symbol_to_json_full (self->parts.symbol, member->str, error);
}

static gboolean
read_shape (JsonNode *node, TfgShape *shape, const char **axis_names)
{
  JsonArray *extents = tfg_json_holds (node, JSON_TYPE_ARRAY) ? json_node_get_array (node) : NULL;

  if (extents == NULL || json_array_get_length (extents) > TFG_MAX_NDIM)
    return FALSE;

  shape->ndim = (int) json_array_get_length (extents);
  for (int i = 0; i < shape->ndim; i++)
    {
      JsonNode *extent = json_array_get_element (extents, i);

      shape->dims[i] = -1;
      if (tfg_json_holds (extent, G_TYPE_STRING))
        axis_names[i] = json_node_get_string (extent);
      else if (!tfg_json_holds (extent, G_TYPE_INT64) ||
               (shape->dims[i] = json_node_get_int (extent)) < -1)
        return FALSE;
    }
  return TRUE;
}

static TfgPort *
read_port (JsonNode *node)
{
  if (!tfg_json_holds (node, JSON_TYPE_OBJECT))
    return NULL;

  JsonNode *name = json_object_get_member (json_node_get_object (node), "name");
  JsonNode *dtype = json_object_get_member (json_node_get_object (node), "dtype");
  JsonNode *shape = json_object_get_member (json_node_get_object (node), "shape");
  TfgArrayType type = { TFG_DTYPE_NONE, { -1 } };
  const char *axis_names[TFG_MAX_NDIM] = { NULL };

  if (!tfg_json_holds (name, G_TYPE_STRING) ||
      (dtype != NULL && (!tfg_json_holds (dtype, G_TYPE_STRING) ||
                         !tfg_dtype_parse (json_node_get_string (dtype), &type.dtype, NULL))) ||
      (shape != NULL && !read_shape (shape, &type.shape, axis_names)))
    return NULL;
  return tfg_port_new (json_node_get_string (name), &type, axis_names);
}

static gboolean
read_ports (JsonNode *member, const char *key, GPtrArray *ports, GError **error)
{
  JsonNode *list = tfg_json_holds (member, JSON_TYPE_OBJECT)
                       ? json_object_get_member (json_node_get_object (member), key)
                       : NULL;
  g_autoptr (GHashTable) names = g_hash_table_new (g_str_hash, g_str_equal);

  if (!tfg_json_holds (list, JSON_TYPE_ARRAY))
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("there must be a list called “%s”"), key);

  for (guint i = 0; i < json_array_get_length (json_node_get_array (list)); i++)
    {
      TfgPort *port = read_port (json_array_get_element (json_node_get_array (list), i));

      if (port != NULL)
        g_ptr_array_add (ports, port);
      if (port == NULL || !g_hash_table_add (names, port->name))
        return tfg_fail (error, TFG_ERROR_FORMAT,
                         _ ("item %u of “%s” needs a name of its own, and any dtype or shape that "
                            "it has must be valid"),
                         i, key);
    }
  return TRUE;
}

static gboolean
read_member (JsonNode *member, TfgModelParts *parts, GError **error)
{
  parts->inputs = tfg_port_list_new ();
  parts->outputs = tfg_port_list_new ();
  if (!read_ports (member, "inputs", parts->inputs, error) ||
      !read_ports (member, "outputs", parts->outputs, error))
    return FALSE;
  return parts->outputs->len == parts->symbol->n_outputs ||
         tfg_fail (error, TFG_ERROR_FORMAT, _ ("the number of outputs must be %u, not %u"),
                   parts->symbol->n_outputs, parts->outputs->len);
}

gboolean
tfg_model_parts_parse_json (TfgModelParts *self,
                            const char *name,
                            GBytes *bytes,
                            GCancellable *cancellable,
                            GError **error)
{
  g_autoptr (JsonNode) root = NULL;

  self->symbol = tfg_symbol_parse_json_full (name, bytes, &root, cancellable, error);
  if (self->symbol == NULL)
    return FALSE;

  if (!tfg_schema_read (&self->schema, json_node_get_object (root), error))
    {
      g_prefix_error (error, "%s%s", name != NULL ? name : "", name != NULL ? ": " : "");
      return FALSE;
    }

  JsonNode *member = json_object_get_member (json_node_get_object (root), PORTS_KEY);

  if (member == NULL || read_member (member, self, error))
    return TRUE;
  g_prefix_error (error, "%s%s%s: ", name != NULL ? name : "", name != NULL ? ": " : "", PORTS_KEY);
  return FALSE;
}
