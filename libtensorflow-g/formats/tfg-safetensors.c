#include "config.h"

#include "tfg-bundle-private.h"
#include "tfg-error-private.h"
#include "tfg-json-private.h"

/* Eight bytes give the length of a JSON object, which places each array in the data that follows.
 * The arrays must fill the data exactly. */
#define HEADER_POSITION 8
#define MAX_HEADER_SIZE (16 << 20)
#define ALIGNMENT 64
#define METADATA_KEY "__metadata__"

static const char *const dtype_names[TFG_N_DTYPES] = {
  [TFG_DTYPE_FLOAT32] = "F32",   [TFG_DTYPE_FLOAT64] = "F64", [TFG_DTYPE_FLOAT16] = "F16",
  [TFG_DTYPE_BFLOAT16] = "BF16", [TFG_DTYPE_INT8] = "I8",     [TFG_DTYPE_INT16] = "I16",
  [TFG_DTYPE_INT32] = "I32",     [TFG_DTYPE_INT64] = "I64",   [TFG_DTYPE_UINT8] = "U8",
  [TFG_DTYPE_UINT16] = "U16",    [TFG_DTYPE_UINT32] = "U32",  [TFG_DTYPE_UINT64] = "U64",
  [TFG_DTYPE_BOOL] = "BOOL",
};

typedef struct
{
  const char *name;
  TfgPayload payload;
} Entry;

static gboolean
read_counts (JsonObject *object, const char *key, TfgShape *counts, GError **error)
{
  JsonNode *node = json_object_get_member (object, key);

  if (node == NULL || !JSON_NODE_HOLDS_ARRAY (node))
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("“%s” is not a list"), key);

  JsonArray *list = json_node_get_array (node);
  if (json_array_get_length (list) > TFG_MAX_NDIM)
    return tfg_fail (error, TFG_ERROR_FORMAT,
                     g_dngettext (GETTEXT_PACKAGE, "“%s” has %u item, where the limit is %d",
                                  "“%s” has %u items, where the limit is %d",
                                  json_array_get_length (list)),
                     key, json_array_get_length (list), TFG_MAX_NDIM);

  counts->ndim = (int) json_array_get_length (list);
  for (int i = 0; i < counts->ndim; i++)
    {
      JsonNode *item = json_array_get_element (list, i);

      if (json_node_get_value_type (item) != G_TYPE_INT64 || json_node_get_int (item) < 0)
        return tfg_fail (error, TFG_ERROR_FORMAT, _ ("item %d of “%s” is not a count"), i, key);
      counts->dims[i] = json_node_get_int (item);
    }
  return TRUE;
}

static gboolean
read_dtype (JsonObject *object, TfgDType *dtype, GError **error)
{
  const char *name = tfg_json_get_string (json_object_get_member (object, "dtype"));

  if (name == NULL)
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("the header lacks “%s”"), "dtype");
  for (*dtype = 0; *dtype < TFG_N_DTYPES; (*dtype)++)
    if (g_str_equal (name, dtype_names[*dtype]))
      return TRUE;

  g_autofree char *excerpt = tfg_excerpt (name, -1);
  return tfg_fail (error, TFG_ERROR_FORMAT, _ ("the dtype “%s” is not supported"), excerpt);
}

/* The cursor is at the start of the data. */
static gboolean
read_entry (const TfgCursor *cursor, JsonNode *node, TfgPayload *payload, GError **error)
{
  TfgArrayType *type = &payload->type;
  TfgShape range;

  if (!JSON_NODE_HOLDS_OBJECT (node))
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("its description is not a JSON object"));

  JsonObject *object = json_node_get_object (node);
  if (!read_dtype (object, &type->dtype, error) ||
      !read_counts (object, "shape", &type->shape, error) || !tfg_array_type_check (type, error) ||
      !read_counts (object, "data_offsets", &range, error))
    return FALSE;

  if (range.ndim != 2 || range.dims[1] - range.dims[0] != (gint64) tfg_array_type_bytes (type))
    return tfg_fail (error, TFG_ERROR_FORMAT,
                     g_dngettext (GETTEXT_PACKAGE,
                                  "a %s array of shape %s takes %zu byte, but its offsets are %s",
                                  "a %s array of shape %s takes %zu bytes, but its offsets are %s",
                                  tfg_array_type_bytes (type)),
                     tfg_dtype_get_name (type->dtype), TFG_SHAPE_TEXT (&type->shape),
                     tfg_array_type_bytes (type), TFG_SHAPE_TEXT (&range));
  if ((guint64) range.dims[1] > tfg_cursor_count_left (cursor))
    return tfg_fail (
        error, TFG_ERROR_FORMAT,
        g_dngettext (GETTEXT_PACKAGE,
                     "the file is truncated: the array ends at offset %lld of %zu byte of data",
                     "the file is truncated: the array ends at offset %lld of %zu bytes of data",
                     tfg_cursor_count_left (cursor)),
        (long long) range.dims[1], tfg_cursor_count_left (cursor));

  payload->position = cursor->position + range.dims[0];
  return TRUE;
}

static gboolean
read_metadata (JsonNode *node, TfgBundle *bundle)
{
  if (!JSON_NODE_HOLDS_OBJECT (node))
    return JSON_NODE_HOLDS_NULL (node);

  JsonObjectIter iterator;
  const char *key;
  JsonNode *value;

  json_object_iter_init (&iterator, json_node_get_object (node));
  while (json_object_iter_next (&iterator, &key, &value))
    {
      if (tfg_json_get_string (value) == NULL)
        return FALSE;
      tfg_bundle_set_metadata (bundle, key, tfg_json_get_string (value));
    }
  return TRUE;
}

static gboolean
read_entries (const TfgCursor *cursor,
              JsonObject *header,
              GArray *entries,
              TfgBundle *bundle,
              GError **error)
{
  g_autoptr (GList) names = json_object_get_members (header);

  for (GList *link = names; link != NULL; link = link->next)
    {
      Entry entry = { link->data };
      JsonNode *node = json_object_get_member (header, entry.name);
      g_autoptr (GError) cause = NULL;

      if (g_str_equal (entry.name, METADATA_KEY))
        {
          if (!read_metadata (node, bundle))
            return tfg_cursor_fail (cursor, HEADER_POSITION, error,
                                    _ ("the metadata is not a table of strings"));
        }
      else if (read_entry (cursor, node, &entry.payload, &cause))
        g_array_append_val (entries, entry);
      else
        {
          g_autofree char *excerpt = tfg_excerpt (entry.name, -1);

          return tfg_cursor_fail (cursor, HEADER_POSITION, error, _ ("array “%s”: %s"), excerpt,
                                  cause->message);
        }
    }
  return tfg_bundle_check_count (cursor, HEADER_POSITION, entries->len, error);
}

static int
compare_places (gconstpointer a, gconstpointer b)
{
  const TfgPayload *first = &((const Entry *) a)->payload;
  const TfgPayload *second = &((const Entry *) b)->payload;

  if (first->position != second->position)
    return first->position < second->position ? -1 : 1;
  return (tfg_array_type_bytes (&first->type) > 0) - (tfg_array_type_bytes (&second->type) > 0);
}

static gboolean
check_places (TfgCursor *cursor, GArray *entries, GError **error)
{
  g_autoptr (GArray) sorted = g_array_copy (entries);

  g_array_sort (sorted, compare_places);
  for (guint i = 0; i < sorted->len; i++)
    {
      const Entry *entry = &g_array_index (sorted, Entry, i);

      if (entry->payload.position != cursor->position)
        {
          g_autofree char *excerpt = tfg_excerpt (entry->name, -1);

          return tfg_cursor_fail (cursor, entry->payload.position, error,
                                  entry->payload.position < cursor->position
                                      ? _ ("the array “%s” overlaps another")
                                      : _ ("no array has the bytes before the array “%s”"),
                                  excerpt);
        }
      cursor->position += tfg_array_type_bytes (&entry->payload.type);
    }
  return tfg_cursor_expect_end (cursor, error);
}

gboolean
tfg_safetensors_detect (const TfgCursor *cursor)
{
  return cursor->size > HEADER_POSITION && cursor->data[HEADER_POSITION] == '{';
}

gboolean
tfg_safetensors_read (TfgCursor *cursor, TfgContext *context, TfgBundle *bundle, GError **error)
{
  guint64 length;

  if (!tfg_cursor_read_uint (cursor, HEADER_POSITION, &length, error))
    return FALSE;
  if (length > MAX_HEADER_SIZE)
    return tfg_cursor_fail (
        cursor, 0, error,
        g_dngettext (GETTEXT_PACKAGE, "the header takes %llu byte, where the limit is %d",
                     "the header takes %llu bytes, where the limit is %d", length),
        (unsigned long long) length, MAX_HEADER_SIZE);
  if (length > tfg_cursor_count_left (cursor))
    return tfg_cursor_fail (cursor, cursor->size, error, _ ("the file is truncated in its header"));

  /* It is an object, since it starts with a brace. */
  g_autoptr (JsonNode) header = tfg_json_parse (cursor, length, error);
  g_autoptr (GArray) entries = g_array_sized_new (FALSE, FALSE, sizeof (Entry), 1);

  if (header == NULL ||
      !read_entries (cursor, json_node_get_object (header), entries, bundle, error) ||
      !check_places (cursor, entries, error))
    return FALSE;

  for (guint i = 0; i < entries->len; i++)
    {
      const Entry *entry = &g_array_index (entries, Entry, i);

      if (!tfg_bundle_add_loaded (bundle, entry->name,
                                  tfg_payload_load (&entry->payload, cursor, context, error),
                                  cursor, HEADER_POSITION, error))
        return FALSE;
    }
  return TRUE;
}

static void
append_key (GString *json, const char *key)
{
  if (json->str[json->len - 1] != '{')
    g_string_append_c (json, ',');
  tfg_json_append_string (json, key);
  g_string_append_c (json, ':');
}

static void
append_metadata (GString *json, TfgBundle *bundle)
{
  g_auto (GStrv) keys = tfg_bundle_list_metadata (bundle);

  if (keys[0] == NULL)
    return;

  append_key (json, METADATA_KEY);
  g_string_append_c (json, '{');
  for (char **key = keys; *key != NULL; key++)
    {
      append_key (json, *key);
      tfg_json_append_string (json, tfg_bundle_get_metadata (bundle, *key));
    }
  g_string_append_c (json, '}');
}

static gsize
get_element_size (TfgNDArray *array)
{
  return tfg_dtype_size (tfg_ndarray_get_dtype (array));
}

/* The data has no gaps, so only putting larger elements first keeps every array aligned. */
#define MAX_ELEMENT_SIZE 8

static void
append_entries (GString *json, TfgBundle *bundle)
{
  guint64 offsets[MAX_ELEMENT_SIZE + 1] = { 0 };

  for (guint i = 0; i < bundle->arrays->len; i++)
    {
      TfgNDArray *array = bundle->arrays->pdata[i];

      for (gsize smaller = 1; smaller < get_element_size (array); smaller++)
        offsets[smaller] += tfg_ndarray_get_size (array) * get_element_size (array);
    }

  for (guint i = 0; i < bundle->arrays->len; i++)
    {
      TfgNDArray *array = bundle->arrays->pdata[i];
      g_autofree char *name = tfg_bundle_dup_name (bundle, i);
      guint64 *offset = &offsets[get_element_size (array)];
      guint64 start = *offset;
      gsize ndim;
      const gint64 *dims = tfg_ndarray_get_shape (array, &ndim);

      *offset += tfg_ndarray_get_size (array) * get_element_size (array);
      append_key (json, name);
      g_string_append_printf (json, "{\"dtype\":\"%s\",\"shape\":[",
                              dtype_names[tfg_ndarray_get_dtype (array)]);
      for (gsize axis = 0; axis < ndim; axis++)
        g_string_append_printf (json, "%s%" G_GINT64_FORMAT, axis > 0 ? "," : "", dims[axis]);
      g_string_append_printf (json,
                              "],\"data_offsets\":[%" G_GUINT64_FORMAT ",%" G_GUINT64_FORMAT "]}",
                              start, *offset);
    }
}

gboolean
tfg_safetensors_write (TfgBundle *bundle, TfgWriter *writer, GError **error)
{
  g_autoptr (GString) json = g_string_new ("{");

  if (tfg_bundle_lookup (bundle, METADATA_KEY) != NULL)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("a safetensors file cannot hold an array named “%s”"), METADATA_KEY);

  append_metadata (json, bundle);
  append_entries (json, bundle);
  g_string_append_c (json, '}');
  while ((HEADER_POSITION + json->len) % ALIGNMENT != 0)
    g_string_append_c (json, ' ');
  if (json->len > MAX_HEADER_SIZE)
    return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                     g_dngettext (GETTEXT_PACKAGE,
                                  "the header takes %llu byte, where the limit is %d",
                                  "the header takes %llu bytes, where the limit is %d", json->len),
                     (unsigned long long) json->len, MAX_HEADER_SIZE);

  if (!tfg_write_uint (writer, HEADER_POSITION, json->len, error) ||
      !tfg_writer_write (writer, json->str, json->len, error))
    return FALSE;

  for (gsize size = MAX_ELEMENT_SIZE; size > 0; size /= 2)
    for (guint i = 0; i < bundle->arrays->len; i++)
      if (get_element_size (bundle->arrays->pdata[i]) == size &&
          !tfg_payload_write (bundle->arrays->pdata[i], writer, error))
        return FALSE;
  return TRUE;
}
