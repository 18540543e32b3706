#include "command.h"

#define MAX_COLUMNS 8
/* A longer cell pushes its own line along, and no other. */
#define MAX_COLUMN_WIDTH 72

char *
make_printable (const char *text, const char *allowed)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);
  GString *result = g_string_new (NULL);

  for (const char *next = valid; *next != '\0'; next = g_utf8_next_char (next))
    {
      gunichar character = g_utf8_get_char (next);
      gboolean is_control = g_unichar_iscntrl (character) && strchr (allowed, *next) == NULL;

      g_string_append_unichar (result, is_control ? 0xfffd : character);
    }
  return g_string_free (result, FALSE);
}

void
report_line (Report *self, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  g_autofree char *line = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  g_autofree char *printable = make_printable (line, "\t");

  g_string_append (self->text, printable);
  report_blank_line (self);
}

void
report_blank_line (Report *self)
{
  g_string_append_c (self->text, '\n');
}

/* Aligns the lines up to the first that has no tab, and gives that one. */
static char **
append_table (GString *output, char **lines)
{
  glong widths[MAX_COLUMNS] = { 0 };
  char **end = lines;

  for (; *end != NULL && strchr (*end, '\t') != NULL; end++)
    {
      g_auto (GStrv) cells = g_strsplit (*end, "\t", MAX_COLUMNS);

      for (int i = 0; cells[i + 1] != NULL; i++)
        widths[i] = MAX (widths[i], MIN (g_utf8_strlen (cells[i], -1), MAX_COLUMN_WIDTH));
    }

  for (; lines < end; lines++)
    {
      g_auto (GStrv) cells = g_strsplit (g_strchomp (*lines), "\t", MAX_COLUMNS);

      for (int i = 0; cells[i] != NULL; i++)
        g_string_append_printf (
            output, "%s%*s", cells[i],
            cells[i + 1] != NULL ? (int) MAX (widths[i] - g_utf8_strlen (cells[i], -1), 0) + 2 : 0,
            "");
      g_string_append_c (output, '\n');
    }
  return end;
}

static char *
align (const char *text)
{
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  GString *output = g_string_new (NULL);

  for (char **line = lines; *line != NULL && line[1] != NULL;)
    if (strchr (*line, '\t') != NULL)
      line = append_table (output, line);
    else
      g_string_append_printf (output, "%s\n", *line++);
  return g_string_free (output, FALSE);
}

char *
report_to_string (Report *self)
{
  if (!self->as_json)
    return align (self->text->str);

  g_autoptr (JsonNode) root = json_node_init_object (json_node_alloc (), self->json);
  g_autofree char *json = json_to_string (root, TRUE);
  g_autofree char *valid = g_utf8_make_valid (json, -1);
  GString *output = g_string_new (valid);

  /* json-glib 1.6 leaves this one control character as it is. */
  g_string_replace (output, "\x1f", "\\u001f", 0);
  return g_string_free (g_string_append_c (output, '\n'), FALSE);
}

JsonArray *
add_list (JsonObject *object, const char *key)
{
  JsonArray *list = json_array_new ();

  json_object_set_array_member (object, key, list);
  return list;
}

JsonObject *
add_object (JsonArray *list)
{
  JsonObject *object = json_object_new ();

  json_array_add_object_element (list, object);
  return object;
}

void
add_strings (JsonObject *object, const char *key, const char *const *strings)
{
  JsonArray *list = add_list (object, key);

  for (; strings != NULL && *strings != NULL; strings++)
    json_array_add_string_element (list, *strings);
}

JsonObject *
report_array (Report *self, JsonArray *list, const char *name, TfgNDArray *array)
{
  JsonObject *object = add_object (list);
  TfgStorageType storage_type = tfg_ndarray_get_storage_type (array);
  const char *storage = tfg_storage_type_get_name (storage_type);
  const char *dtype = tfg_dtype_get_name (tfg_ndarray_get_dtype (array));
  g_autoptr (GString) text = g_string_new (NULL);
  gsize ndim;
  const gint64 *dims = tfg_ndarray_get_shape (array, &ndim);

  json_object_set_string_member (object, "name", name);
  json_object_set_string_member (object, "dtype", dtype);
  json_object_set_string_member (object, "storage_type", storage);

  JsonArray *shape = add_list (object, "shape");
  for (gsize i = 0; i < ndim; i++)
    {
      json_array_add_int_element (shape, dims[i]);
      g_string_append_printf (text, "%s%" G_GINT64_FORMAT, i > 0 ? ", " : "", dims[i]);
    }

  report_line (self, "  %s\t%s\t(%s%s)\t%s", name != NULL ? name : "-", dtype, text->str,
               ndim == 1 ? "," : "", storage_type != TFG_STORAGE_TYPE_DENSE ? storage : "");
  return object;
}

void
report_arrays (Report *self, TfgBundle *bundle)
{
  JsonArray *list = add_list (self->json, "arrays");
  const char *const *names = tfg_bundle_get_names (bundle);
  gsize n_arrays;
  TfgNDArray **arrays = tfg_bundle_get_arrays (bundle, &n_arrays);

  report_line (self, _ ("Arrays: %zu"), n_arrays);
  for (gsize i = 0; i < n_arrays; i++)
    report_array (self, list, names[0] != NULL ? names[i] : NULL, arrays[i]);
}
