#include "config.h"

#include "tfg-error-private.h"
#include "tfg-json-private.h"

/* json-glib builds the tree, but only from text that has been checked here: version 1.6 recurses
 * without a limit, aborts on half a surrogate pair, and wraps large integers around. */

typedef struct
{
  const TfgCursor *cursor;
  const char *next;
  const char *end;
  GError **error;
} Check;

static gboolean
refuse (const Check *check, const char *cause)
{
  return tfg_cursor_fail (check->cursor, (const guint8 *) check->next - check->cursor->data,
                          check->error, "%s",
                          check->next < check->end ? cause : _ ("the JSON text is truncated"));
}

/* Passes one of the characters, if one is next. */
static gboolean
accept (Check *check, const char *characters)
{
  if (check->next == check->end || *check->next == '\0' || !strchr (characters, *check->next))
    return FALSE;
  check->next++;
  return TRUE;
}

static gboolean
accept_all (Check *check, const char *characters)
{
  const char *start = check->next;

  while (accept (check, characters))
    ;
  return check->next > start;
}

static void
skip_space (Check *check)
{
  accept_all (check, " \t\r\n");
}

static gboolean
accept_word (Check *check, const char *word)
{
  gsize length = strlen (word);

  if ((gsize) (check->end - check->next) < length || memcmp (check->next, word, length) != 0)
    return FALSE;
  check->next += length;
  return TRUE;
}

/* Gives 0 if four hexadecimal digits do not follow. */
static guint
read_code_unit (Check *check)
{
  guint unit = 0;

  for (int i = 0; i < 4; i++)
    {
      if (check->next == check->end || !g_ascii_isxdigit (*check->next))
        return 0;
      unit = unit * 16 + g_ascii_xdigit_value (*check->next++);
    }
  return unit;
}

static gboolean
accept_escape (Check *check)
{
  if (!accept (check, "u"))
    return accept (check, "\"\\/bfnrt");

  guint unit = read_code_unit (check);
  if ((unit & 0xfc00) == 0xd800)
    return accept_word (check, "\\u") && (read_code_unit (check) & 0xfc00) == 0xdc00;
  return unit != 0 && (unit & 0xfc00) != 0xdc00;
}

static gboolean
check_string (Check *check)
{
  if (!accept (check, "\""))
    return refuse (check, _ ("JSON needs a name in double quotes here"));

  while (!accept (check, "\""))
    {
      if (check->next == check->end || (guint8) *check->next < ' ')
        return refuse (check, _ ("a JSON string holds a control character"));
      if (*check->next++ == '\\' && !accept_escape (check))
        return refuse (check, _ ("a JSON string holds a bad escape"));
    }
  return TRUE;
}

static gboolean
check_number (Check *check)
{
  static const char digits[] = "0123456789";
  const char *start = check->next;

  accept (check, "-");
  if (!accept (check, "0") && !accept_all (check, digits))
    return refuse (check, _ ("JSON needs a value here"));

  const char *integer_end = check->next;
  gboolean complete = !accept (check, ".") || accept_all (check, digits);
  if (complete && accept (check, "eE"))
    {
      accept (check, "+-");
      complete = accept_all (check, digits);
    }
  if (!complete)
    return refuse (check, _ ("a JSON number lacks a digit"));
  if (check->next > integer_end || integer_end - start < 19)
    return TRUE;

  g_autofree char *text = g_strndup (start, integer_end - start);
  if (g_ascii_string_to_signed (text, 10, -G_MAXINT64, G_MAXINT64, NULL, NULL))
    return TRUE;
  check->next = start;
  return refuse (check, _ ("a JSON integer does not fit 64 bits"));
}

static gboolean check_value (Check *check, int depth);

static gboolean
check_members (Check *check, gboolean is_object, int depth)
{
  const char *closer = is_object ? "}" : "]";

  skip_space (check);
  if (accept (check, closer))
    return TRUE;

  do
    {
      if (is_object)
        {
          skip_space (check);
          if (!check_string (check))
            return FALSE;
          skip_space (check);
          if (!accept (check, ":"))
            return refuse (check, _ ("JSON needs a colon here"));
        }
      if (!check_value (check, depth))
        return FALSE;
    }
  while (accept (check, ","));

  return accept (check, closer) ||
         refuse (check, _ ("JSON needs a comma or a closing bracket here"));
}

static gboolean
check_value (Check *check, int depth)
{
  gboolean valid;

  skip_space (check);
  if (accept (check, "[{"))
    valid =
        depth < TFG_MAX_JSON_DEPTH
            ? check_members (check, check->next[-1] == '{', depth + 1)
            : tfg_cursor_fail (check->cursor, (const guint8 *) check->next - check->cursor->data,
                               check->error, _ ("the JSON text is nested more than %d deep"),
                               TFG_MAX_JSON_DEPTH);
  else if (check->next < check->end && *check->next == '"')
    valid = check_string (check);
  else
    valid = accept_word (check, "true") || accept_word (check, "false") ||
            accept_word (check, "null") || check_number (check);
  skip_space (check);
  return valid;
}

static gboolean
check_text (Check *check)
{
  const char *invalid;

  if (!check_value (check, 0))
    return FALSE;
  if (check->next < check->end)
    return refuse (check, _ ("something follows the JSON text"));

  check->next = (const char *) check->cursor->data + check->cursor->position;
  if (g_utf8_validate_len (check->next, check->end - check->next, &invalid))
    return TRUE;
  check->next = invalid;
  return refuse (check, _ ("the JSON text is not UTF-8"));
}

JsonNode *
tfg_json_parse (TfgCursor *cursor, gsize size, GError **error)
{
  const char *text = (const char *) cursor->data + cursor->position;
  Check check = { cursor, text, text + size, error };

  if (!check_text (&check))
    return NULL;

  g_autoptr (JsonParser) parser = json_parser_new ();
  g_autoptr (GError) cause = NULL;
  /* Its scanner may look at the byte after the text. */
  g_autofree char *terminated = g_strndup (text, size);

  if (!json_parser_load_from_data (parser, terminated, (gssize) size, &cause))
    {
      tfg_cursor_set_error (cursor, cursor->position, error, "%s", cause->message);
      return NULL;
    }
  cursor->position += size;
  return json_parser_steal_root (parser);
}

gboolean
tfg_json_holds (JsonNode *node, GType type)
{
  return node != NULL && !JSON_NODE_HOLDS_NULL (node) && json_node_get_value_type (node) == type;
}

const char *
tfg_json_get_string (JsonNode *node)
{
  return tfg_json_holds (node, G_TYPE_STRING) ? json_node_get_string (node) : NULL;
}

void
tfg_json_append_string (GString *json, const char *text)
{
  g_string_append_c (json, '"');
  for (; *text != '\0'; text++)
    if ((guint8) *text < ' ')
      g_string_append_printf (json, "\\u%04x", *text);
    else if (*text == '"' || *text == '\\')
      g_string_append_printf (json, "\\%c", *text);
    else
      g_string_append_c (json, *text);
  g_string_append_c (json, '"');
}
