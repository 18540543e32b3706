#include "config.h"

#include "tfg-error-private.h"
#include "tfg-json-private.h"
#include "tfg-model-private.h"
#include "tfg-picture-converter-private.h"

/* The names in this file are the format. A model keeps the properties that decide an array's
 * values, under their own names, and with an enumeration's nick. */
static const char *const properties[] = {
  "channels", "layout", "dtype",         "background", "upright",           "width",
  "height",   "fit",    "crop-fraction", "filter",     "flip-horizontally", "flip-vertically",
};

static void
add_numbers (JsonObject *object, const char *key, const double *numbers, int count)
{
  JsonArray *list = json_array_new ();

  for (int i = 0; i < count; i++)
    json_array_add_double_element (list, numbers[i]);
  json_object_set_array_member (object, key, list);
}

JsonNode *
tfg_picture_converter_to_json (TfgPictureConverter *self)
{
  const TfgPictureSettings *settings = &self->settings;
  const TfgRectangle *crop = &settings->crop;
  g_autoptr (JsonObject) object = json_object_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (properties); i++)
    {
      g_auto (GValue) value = G_VALUE_INIT;

      g_object_get_property (G_OBJECT (self), properties[i], &value);
      if (G_VALUE_HOLDS_ENUM (&value))
        json_object_set_string_member (
            object, properties[i],
            g_enum_get_value (g_type_class_peek (G_VALUE_TYPE (&value)), g_value_get_enum (&value))
                ->value_nick);
      else if (G_VALUE_HOLDS_UINT (&value))
        json_object_set_int_member (object, properties[i], g_value_get_uint (&value));
      else
        {
          JsonNode *node = json_node_new (JSON_NODE_VALUE);

          json_node_set_value (node, &value);
          json_object_set_member (object, properties[i], node);
        }
    }
  add_numbers (object, "mean", settings->mean, settings->n_means);
  add_numbers (object, "deviation", settings->deviation, settings->n_deviations);
  if (crop->width > 0)
    add_numbers (object, "crop", (double[]){ crop->x, crop->y, crop->width, crop->height }, 4);
  return json_node_init_object (json_node_alloc (), object);
}

static gboolean
is_number (JsonNode *node)
{
  return tfg_json_holds (node, G_TYPE_INT64) || tfg_json_holds (node, G_TYPE_DOUBLE);
}

static gboolean
is_count (double number)
{
  return number >= 0 && number <= G_MAXINT && number == (int) number;
}

static gboolean
read_property (TfgPictureConverter *self, const char *name, JsonNode *node)
{
  GParamSpec *spec = g_object_class_find_property (G_OBJECT_GET_CLASS (self), name);
  g_auto (GValue) value = G_VALUE_INIT;
  const GEnumValue *choice;

  g_value_init (&value, spec->value_type);
  if (G_IS_PARAM_SPEC_ENUM (spec) && tfg_json_holds (node, G_TYPE_STRING) &&
      (choice = g_enum_get_value_by_nick (G_PARAM_SPEC_ENUM (spec)->enum_class,
                                          json_node_get_string (node))) != NULL)
    g_value_set_enum (&value, choice->value);
  else if (G_VALUE_HOLDS_BOOLEAN (&value) && tfg_json_holds (node, G_TYPE_BOOLEAN))
    g_value_set_boolean (&value, json_node_get_boolean (node));
  else if (G_VALUE_HOLDS_DOUBLE (&value) && is_number (node))
    g_value_set_double (&value, json_node_get_double (node));
  else if (G_VALUE_HOLDS_INT (&value) && is_number (node) && is_count (json_node_get_double (node)))
    g_value_set_int (&value, (int) json_node_get_double (node));
  else if (G_VALUE_HOLDS_UINT (&value) && is_number (node) &&
           is_count (json_node_get_double (node)))
    g_value_set_uint (&value, (guint) json_node_get_double (node));
  else
    return FALSE;

  if (!g_param_value_is_valid (spec, &value))
    return FALSE;
  g_object_set_property (G_OBJECT (self), name, &value);
  return TRUE;
}

/* Gives how many there are, from 0 to 4; or -1. */
static int
read_numbers (JsonObject *object, const char *key, double numbers[4])
{
  JsonNode *node = json_object_get_member (object, key);

  if (node == NULL)
    return 0;
  if (!JSON_NODE_HOLDS_ARRAY (node) || json_array_get_length (json_node_get_array (node)) > 4)
    return -1;

  int count = (int) json_array_get_length (json_node_get_array (node));

  for (int i = 0; i < count; i++)
    {
      JsonNode *item = json_array_get_element (json_node_get_array (node), i);

      if (!is_number (item))
        return -1;
      numbers[i] = json_node_get_double (item);
    }
  return count;
}

static gboolean
refuse (const char *key, GError **error)
{
  return tfg_fail (error, TFG_ERROR_FORMAT, _ ("the model’s “%s” for pictures is not valid"), key);
}

static gboolean
read_settings (TfgPictureConverter *self, JsonObject *object, GError **error)
{
  double mean[4], deviation[4], crop[4] = { 0 };
  int n_means = read_numbers (object, "mean", mean);
  int n_deviations = read_numbers (object, "deviation", deviation);

  for (gsize i = 0; i < G_N_ELEMENTS (properties); i++)
    if (json_object_has_member (object, properties[i]) &&
        !read_property (self, properties[i], json_object_get_member (object, properties[i])))
      return refuse (properties[i], error);
  if (n_means < 0 || n_deviations < 0 ||
      !tfg_picture_converter_set_normalization (self, mean, n_means, deviation, n_deviations, NULL))
    return refuse (n_means < 0 ? "mean" : "deviation", error);
  if (read_numbers (object, "crop", crop) % 4 != 0 || !is_count (crop[0]) || !is_count (crop[1]) ||
      !is_count (crop[2]) || !is_count (crop[3]) ||
      !tfg_picture_converter_set_crop (self, (int) crop[0], (int) crop[1], (int) crop[2],
                                       (int) crop[3], NULL))
    return refuse ("crop", error);
  return TRUE;
}

/**
 * tfg_picture_converter_new_for_model:
 * @model: a model that was trained on a #TfgFolderIterator
 * @error: where to store an error
 *
 * Creates a converter that gives what the model takes, on its context. A model that does not say
 * what that is fails with %TFG_ERROR_NOT_FOUND.
 *
 * Returns: (transfer full): the converter
 */
TfgPictureConverter *
tfg_picture_converter_new_for_model (TfgModel *model, GError **error)
{
  g_return_val_if_fail (TFG_IS_MODEL (model), NULL);

  JsonNode *pictures = model->parts.schema.pictures;
  g_autoptr (TfgPictureConverter) self =
      g_object_new (TFG_TYPE_PICTURE_CONVERTER, "context", model->context, NULL);

  if (pictures == NULL)
    {
      tfg_set_error (error, TFG_ERROR_NOT_FOUND,
                     _ ("the model does not say how its pictures are converted"));
      return NULL;
    }
  return read_settings (self, json_node_get_object (pictures), error) ? g_steal_pointer (&self)
                                                                      : NULL;
}
