#pragma once

#include <json-glib/json-glib.h>

#include "tfg-cursor-private.h"

#define TFG_MAX_JSON_DEPTH 64

/* Parses the @size bytes at the cursor, which must be there, and passes them. It takes strict JSON
 * only, nested at most TFG_MAX_JSON_DEPTH deep, without U+0000 and with integers that fit 64 bits.
 * An error names the byte and the cause. */
JsonNode *tfg_json_parse (TfgCursor *cursor, gsize size, GError **error);

/* Whether @node, which may be NULL, is an object, an array or a value of this type. */
gboolean tfg_json_holds (JsonNode *node, GType type);

/* NULL unless @node, which may be NULL, is a string. */
const char *tfg_json_get_string (JsonNode *node);

/* Appends UTF-8 text as a JSON string. */
void tfg_json_append_string (GString *json, const char *text);
