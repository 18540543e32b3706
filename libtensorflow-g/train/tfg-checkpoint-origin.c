#include "config.h"

#include "tfg-checkpoint-private.h"
#include "tfg-json-private.h"
#include "tfg-module-private.h"

/* The names in this file are the format. */

#define MEAN "scaling/mean"
#define DEVIATION "scaling/deviation"
#define SCHEMA "schema"
#define INPUTS "inputs/"

/* NULL if the checkpoint has none. */
static TfgScaling *
read_scaling (TfgTransfer *self)
{
  TfgNDArray *mean = tfg_transfer_find (self, MEAN, FALSE);
  TfgNDArray *deviation = tfg_transfer_find (self, DEVIATION, mean != NULL);

  return mean != NULL && deviation != NULL ? tfg_scaling_new (mean, deviation, &self->error) : NULL;
}

void
tfg_transfer_scaling (TfgTransfer *self, TfgScaling *scaling)
{
  g_autoptr (TfgScaling) checked = self->mode == TFG_TRANSFER_CHECK ? read_scaling (self) : NULL;

  if (scaling == NULL && checked != NULL)
    tfg_transfer_refuse (self, MEAN);
  if (scaling == NULL)
    return;
  tfg_transfer_array (self, MEAN, tfg_scaling_get_mean (scaling));
  tfg_transfer_array (self, DEVIATION, tfg_scaling_get_deviation (scaling));
}

/* As the bytes of a JSON object with the members that a graph's file has. */
static void
capture_schema (TfgTransfer *self, const TfgSchema *schema)
{
  g_autoptr (GString) json = g_string_new (NULL);

  tfg_schema_write (schema, json);
  g_string_append (g_string_overwrite (json, 0, "{"), "}");
  tfg_transfer_put_text (self, SCHEMA, json);
}

/* Returns whether there is one. */
static gboolean
read_schema (TfgTransfer *self, TfgSchema *schema)
{
  TfgNDArray *array = tfg_transfer_find (self, SCHEMA, FALSE);
  g_autoptr (GBytes) bytes = array != NULL ? tfg_ndarray_to_bytes (array, &self->error) : NULL;
  TfgCursor cursor;

  if (bytes == NULL)
    return FALSE;
  tfg_cursor_init (&cursor, NULL, bytes, NULL);

  g_autoptr (JsonNode) root = tfg_json_parse (&cursor, cursor.size, NULL);

  if (root == NULL || !JSON_NODE_HOLDS_OBJECT (root) ||
      !tfg_schema_read (schema, json_node_get_object (root), NULL))
    tfg_transfer_refuse (self, SCHEMA);
  return TRUE;
}

/* As a batch without samples. */
static void
capture_type (TfgTransfer *self, const char *input, TfgArrayType type)
{
  g_autofree char *name = g_strconcat (INPUTS, input, NULL);

  if (type.shape.ndim == 0 || self->error != NULL)
    return;
  type.shape.dims[0] = 0;

  g_autoptr (TfgNDArray) empty = tfg_ndarray_new (type.shape.dims, type.shape.ndim, type.dtype,
                                                  tfg_cpu (0, NULL), &self->error);

  tfg_transfer_put (self, name, empty);
}

/* Returns whether there is one. */
static gboolean
read_type (TfgTransfer *self, const char *input, TfgArrayType *type)
{
  g_autofree char *name = g_strconcat (INPUTS, input, NULL);
  TfgNDArray *empty = tfg_transfer_find (self, name, FALSE);

  if (empty == NULL)
    return FALSE;
  *type = empty->raw.type;
  type->shape.dims[0] = 1;
  return TRUE;
}

static void
capture_origin (TfgTransfer *self, TfgModule *module)
{
  g_autofree TfgArrayType *types = tfg_module_dup_data_types (module);

  for (guint i = 0; types != NULL && i < module->n_data; i++)
    capture_type (self, module->input_names[i], types[i]);
  if (module->has_origin)
    capture_schema (self, &module->origin.schema);
  tfg_transfer_scaling (self, module->origin.scaling);
}

static void
restore_origin (TfgTransfer *self, TfgModule *module)
{
  g_autofree TfgArrayType *types = g_new0 (TfgArrayType, module->n_data);
  TfgOrigin origin = { .scaling = read_scaling (self) };
  gboolean has_origin = read_schema (self, &origin.schema), has_types = TRUE;

  for (guint i = 0; i < module->n_data; i++)
    has_types &= read_type (self, module->input_names[i], &types[i]);

  if (tfg_transfer_applies (self))
    {
      tfg_origin_assign (&module->origin, &origin);
      module->has_origin = has_origin;
      g_free (module->restored_types);
      module->restored_types = has_types ? g_steal_pointer (&types) : NULL;
    }
  tfg_origin_clear (&origin);
}

void
tfg_transfer_origin (TfgTransfer *self, TfgModule *module)
{
  (self->mode == TFG_TRANSFER_CAPTURE ? capture_origin : restore_origin) (self, module);
}
