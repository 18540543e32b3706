#include "config.h"

#include "tfg-error-private.h"
#include "tfg-json-private.h"
#include "tfg-schema-private.h"

#define CLASSES_KEY "tensorflow_g_classes"
#define FEATURES_KEY "tensorflow_g_features"
#define PICTURES_KEY "tensorflow_g_pictures"

void
tfg_schema_clear (TfgSchema *self)
{
  g_clear_pointer (&self->classes, g_strfreev);
  g_clear_pointer (&self->features, g_strfreev);
  g_clear_pointer (&self->pictures, json_node_unref);
}

void
tfg_schema_set_names (GStrv *field, const char *const *names)
{
  guint n_names = names != NULL ? g_strv_length ((char **) names) : 0;
  GStrv copy = n_names > 0 ? g_new0 (char *, n_names + 1) : NULL;

  for (guint i = 0; i < n_names; i++)
    copy[i] = g_utf8_make_valid (names[i], -1);
  g_strfreev (*field);
  *field = copy;
}

const char *const *
tfg_schema_get_names (GStrv field)
{
  static const char *const none[] = { NULL };

  return field != NULL ? (const char *const *) field : none;
}

static void
set_pictures (TfgSchema *self, JsonNode *pictures)
{
  json_node_ref (pictures);
  g_clear_pointer (&self->pictures, json_node_unref);
  self->pictures = pictures;
}

void
tfg_schema_update (TfgSchema *self, const TfgSchema *other)
{
  if (other->classes != NULL)
    tfg_schema_set_names (&self->classes, (const char *const *) other->classes);
  if (other->features != NULL)
    tfg_schema_set_names (&self->features, (const char *const *) other->features);
  if (other->pictures != NULL)
    set_pictures (self, other->pictures);
}

static void
write_names (GString *json, const char *key, GStrv names)
{
  if (names == NULL)
    return;

  g_string_append_printf (json, ",\n  \"%s\": [", key);
  for (gsize i = 0; names[i] != NULL; i++)
    {
      g_string_append (json, i > 0 ? ", " : "");
      tfg_json_append_string (json, names[i]);
    }
  g_string_append_c (json, ']');
}

void
tfg_schema_write (const TfgSchema *self, GString *json)
{
  write_names (json, CLASSES_KEY, self->classes);
  write_names (json, FEATURES_KEY, self->features);
  if (self->pictures != NULL)
    {
      g_autofree char *text = json_to_string (self->pictures, FALSE);

      g_string_append_printf (json, ",\n  \"" PICTURES_KEY "\": %s", text);
    }
}

static gboolean
read_names (JsonObject *root, const char *key, GStrv *field, GError **error)
{
  JsonNode *member = json_object_get_member (root, key);

  if (member == NULL)
    return TRUE;

  gboolean is_valid = JSON_NODE_HOLDS_ARRAY (member);
  guint n_names = is_valid ? json_array_get_length (json_node_get_array (member)) : 0;
  g_autofree const char **names = g_new0 (const char *, n_names + 1);

  for (guint i = 0; is_valid && i < n_names; i++)
    {
      JsonNode *name = json_array_get_element (json_node_get_array (member), i);

      is_valid = (names[i] = tfg_json_get_string (name)) != NULL;
    }
  if (!is_valid)
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("“%s” must be a list of strings"), key);
  tfg_schema_set_names (field, names);
  return TRUE;
}

gboolean
tfg_schema_read (TfgSchema *self, JsonObject *root, GError **error)
{
  JsonNode *pictures = json_object_get_member (root, PICTURES_KEY);

  if (pictures != NULL && !JSON_NODE_HOLDS_OBJECT (pictures))
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("“%s” must be an object"), PICTURES_KEY);
  if (pictures != NULL)
    {
      g_autoptr (JsonNode) copy =
          json_node_init_object (json_node_alloc (), json_node_get_object (pictures));

      set_pictures (self, copy);
    }
  return read_names (root, CLASSES_KEY, &self->classes, error) &&
         read_names (root, FEATURES_KEY, &self->features, error);
}
