#include "config.h"

#include "tfg-bundle-private.h"
#include "tfg-error-private.h"

/* The magic, two bytes of version, the length of the text in two bytes (four from version 2), and
 * a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }. */
#define MAGIC "\x93NUMPY"
#define MAGIC_SIZE (sizeof MAGIC - 1)
#define ALIGNMENT 64

static const char kind_letters[] = {
  [TFG_KIND_BOOL] = 'b',
  [TFG_KIND_UNSIGNED] = 'u',
  [TFG_KIND_SIGNED] = 'i',
  [TFG_KIND_FLOAT] = 'f',
};

static int
peek (TfgCursor *text)
{
  while (text->position < text->size && g_ascii_isspace (text->data[text->position]))
    text->position++;
  return text->position < text->size ? text->data[text->position] : -1;
}

static gboolean
accept (TfgCursor *text, const char *token)
{
  gsize length = strlen (token);

  peek (text);
  if (tfg_cursor_count_left (text) < length ||
      memcmp (text->data + text->position, token, length) != 0)
    return FALSE;
  text->position += length;
  return TRUE;
}

static gboolean
expect (TfgCursor *text, const char *token, GError **error)
{
  return accept (text, token) ||
         tfg_cursor_fail (text, text->position, error, _ ("the header needs “%s” here"), token);
}

/* Gives an excerpt, which is enough to compare with the words that we know. */
static char *
read_string (TfgCursor *text, GError **error)
{
  const char *quote = peek (text) == '"' ? "\"" : "'";

  if (!expect (text, quote, error))
    return NULL;

  gsize start = text->position;
  while (text->position < text->size && text->data[text->position] != (guint8) *quote)
    text->position++;
  if (!expect (text, quote, error))
    return NULL;
  return tfg_excerpt ((const char *) text->data + start, (gssize) (text->position - 1 - start));
}

static gboolean
read_dtype (TfgCursor *text, TfgPayload *payload, GError **error)
{
  if (peek (text) == '[')
    return tfg_cursor_fail (text, text->position, error,
                            _ ("structured dtypes are not supported; save each field by itself"));

  gsize position = text->position;
  g_autofree char *descr = read_string (text, error);
  if (descr == NULL)
    return FALSE;

  const char *code = descr + (*descr != '\0' && strchr ("<>|=", *descr) != NULL);
  if (*code == 'O')
    return tfg_refuse_pickle (text, position, error);

  payload->big_endian = *descr == '>' || (*descr != '<' && G_BYTE_ORDER == G_BIG_ENDIAN);
  for (TfgDType dtype = 0; dtype < TFG_N_DTYPES; dtype++)
    if (dtype != TFG_DTYPE_BFLOAT16 && code[0] == kind_letters[tfg_dtype_kind (dtype)] &&
        code[1] == '0' + (int) tfg_dtype_size (dtype) && code[2] == '\0')
      {
        payload->type.dtype = dtype;
        return TRUE;
      }
  return tfg_cursor_fail (text, position, error, _ ("the dtype “%s” is not supported"), descr);
}

static gboolean
read_order (TfgCursor *text, TfgPayload *payload, GError **error)
{
  payload->column_major = accept (text, "True");
  return payload->column_major || expect (text, "False", error);
}

static gboolean
read_shape (TfgCursor *text, TfgPayload *payload, GError **error)
{
  TfgShape *shape = &payload->type.shape;

  if (!expect (text, "(", error))
    return FALSE;

  for (shape->ndim = 0; g_ascii_isdigit (peek (text));)
    {
      gint64 extent = 0;

      if (!tfg_payload_check_ndim (text, text->position, shape->ndim + 1, error))
        return FALSE;
      for (; text->position < text->size && g_ascii_isdigit (text->data[text->position]);
           text->position++)
        extent = extent >= G_MAXINT64 / 10 ? G_MAXINT64
                                           : extent * 10 + (text->data[text->position] - '0');
      shape->dims[shape->ndim++] = extent;

      /* Python 2 marks its long integers. */
      accept (text, "L");
      if (!accept (text, ","))
        break;
    }
  return expect (text, ")", error);
}

static const struct
{
  const char *key;
  gboolean (*read) (TfgCursor *text, TfgPayload *payload, GError **error);
} fields[] = { { "descr", read_dtype }, { "fortran_order", read_order }, { "shape", read_shape } };

static gboolean
read_field (TfgCursor *text, TfgPayload *payload, guint *seen, GError **error)
{
  gsize position = text->position;
  g_autofree char *key = read_string (text, error);

  if (key == NULL || !expect (text, ":", error))
    return FALSE;
  for (gsize i = 0; i < G_N_ELEMENTS (fields); i++)
    if (g_str_equal (key, fields[i].key))
      {
        *seen |= 1U << i;
        return fields[i].read (text, payload, error);
      }
  return tfg_cursor_fail (text, position, error, _ ("the header has the unknown key “%s”"), key);
}

static gboolean
read_dictionary (TfgCursor *text, TfgPayload *payload, GError **error)
{
  gsize start = text->position;
  guint seen = 0;

  if (!expect (text, "{", error))
    return FALSE;
  while (peek (text) != '}')
    {
      if (!read_field (text, payload, &seen, error))
        return FALSE;
      if (!accept (text, ","))
        break;
    }
  if (!expect (text, "}", error))
    return FALSE;
  if (peek (text) >= 0)
    return tfg_cursor_fail (text, text->position, error, _ ("something follows the header's text"));

  for (gsize i = 0; i < G_N_ELEMENTS (fields); i++)
    if (!(seen & 1U << i))
      return tfg_cursor_fail (text, start, error, _ ("the header lacks “%s”"), fields[i].key);
  return tfg_payload_check_type (text, start, &payload->type, error);
}

gboolean
tfg_npy_detect (const TfgCursor *cursor)
{
  return tfg_cursor_starts_with (cursor, MAGIC);
}

gboolean
tfg_npy_read_header (TfgCursor *cursor, guint64 file_size, TfgPayload *payload, GError **error)
{
  guint64 version;
  guint64 length;

  *payload = (TfgPayload){ 0 };
  if (!tfg_npy_detect (cursor))
    return tfg_cursor_fail (cursor, 0, error, _ ("this is not an npy file"));

  cursor->position = MAGIC_SIZE;
  if (!tfg_cursor_read_uint (cursor, 2, &version, error))
    return FALSE;
  if (version < 1 || version > 3)
    return tfg_cursor_fail (cursor, MAGIC_SIZE, error, _ ("npy version %u.%u is not supported"),
                            (guint) version & 0xff, (guint) version >> 8);
  if (!tfg_cursor_read_uint (cursor, version == 1 ? 2 : 4, &length, error))
    return FALSE;
  if (length > TFG_MAX_NPY_HEADER_SIZE - cursor->position)
    return tfg_cursor_fail (
        cursor, MAGIC_SIZE + 2, error,
        g_dngettext (GETTEXT_PACKAGE, "the header takes %llu byte, where the limit is %d",
                     "the header takes %llu bytes, where the limit is %d",
                     (length + cursor->position)),
        (unsigned long long) (length + cursor->position), TFG_MAX_NPY_HEADER_SIZE);
  if (length > tfg_cursor_count_left (cursor))
    return tfg_cursor_fail (cursor, cursor->size, error, _ ("the file is truncated in its header"));

  TfgCursor text = *cursor;
  text.size = text.position + length;
  if (!read_dictionary (&text, payload, error))
    return FALSE;

  text.size = file_size;
  return tfg_payload_locate (payload, &text, error) && tfg_cursor_expect_end (&text, error);
}

gboolean
tfg_npy_read (TfgCursor *cursor, TfgContext *context, TfgBundle *bundle, GError **error)
{
  TfgPayload payload;

  return tfg_npy_read_header (cursor, cursor->size, &payload, error) &&
         tfg_bundle_add_loaded (bundle, NULL, tfg_payload_load (&payload, cursor, context, error),
                                cursor, 0, error);
}

GBytes *
tfg_npy_encode_header (TfgNDArray *array, GError **error)
{
  static const char start[] = MAGIC "\1\0\0\0";
  TfgDType dtype = tfg_ndarray_get_dtype (array);
  gsize ndim;
  const gint64 *dims = tfg_ndarray_get_shape (array, &ndim);

  if (dtype == TFG_DTYPE_BFLOAT16)
    {
      tfg_set_error (error, TFG_ERROR_DTYPE,
                     _ ("NumPy's files cannot hold bfloat16; cast to float32, or use safetensors"));
      return NULL;
    }

  GString *header = g_string_new_len (start, sizeof start - 1);

  g_string_append_printf (header, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                          tfg_dtype_size (dtype) > 1 ? '<' : '|',
                          kind_letters[tfg_dtype_kind (dtype)], tfg_dtype_size (dtype));
  for (gsize i = 0; i < ndim; i++)
    g_string_append_printf (header, "%s%" G_GINT64_FORMAT, i > 0 ? ", " : "", dims[i]);
  g_string_append (header, ndim == 1 ? ",), }" : "), }");
  while ((header->len + 1) % ALIGNMENT != 0)
    g_string_append_c (header, ' ');
  g_string_append_c (header, '\n');

  guint16 length = GUINT16_TO_LE (header->len - (sizeof start - 1));
  memcpy (header->str + MAGIC_SIZE + 2, &length, sizeof length);
  return g_string_free_to_bytes (header);
}

gboolean
tfg_npy_write (TfgBundle *bundle, TfgWriter *writer, GError **error)
{
  if (bundle->arrays->len != 1)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("an npy file holds one array, not %u; use npz"), bundle->arrays->len);

  g_autoptr (GBytes) header = tfg_npy_encode_header (bundle->arrays->pdata[0], error);

  return header != NULL &&
         tfg_writer_write (writer, g_bytes_get_data (header, NULL), g_bytes_get_size (header),
                           error) &&
         tfg_payload_write (bundle->arrays->pdata[0], writer, error);
}
