#include "config.h"

#include "tfg-dialect-private.h"

gboolean
tfg_dialect_parse_params (const TfgOp *op, char *text, gpointer params, GError **error)
{
  const char *assignments[TFG_MAX_ASSIGNMENTS + 1] = { NULL };

  for (int i = 0; i < TFG_MAX_ASSIGNMENTS && text != NULL && *text != '\0'; i++)
    assignments[i] = strsep (&text, ";");
  return tfg_params_parse (op->params, assignments, params, op->params_size, error);
}

TfgNumberText
tfg_dialect_format_number (TfgScalar number)
{
  TfgNumberText result;

  if (number.kind == TFG_KIND_FLOAT)
    g_ascii_formatd (result.text, sizeof result.text, "%.16e", number.real);
  else if (number.kind == TFG_KIND_BOOL)
    g_strlcpy (result.text, number.integer != 0 ? "true" : "false", sizeof result.text);
  else if (number.kind == TFG_KIND_UNSIGNED)
    g_snprintf (result.text, sizeof result.text, "%" G_GUINT64_FORMAT, number.natural);
  else
    g_snprintf (result.text, sizeof result.text, "%" G_GINT64_FORMAT, number.integer);
  return result;
}
