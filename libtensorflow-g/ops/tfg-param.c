#include "config.h"

#include <math.h>

#include "tfg-error-private.h"
#include "tfg-param-private.h"
#include "tfg-text-private.h"

static gboolean
is_none (const char *text)
{
  return tfg_text_is_word (text, "none");
}

static gboolean
check_range (const TfgParam *param, double value, const char *text, GError **error)
{
  gboolean low = !(value >= param->minimum);
  char bound[G_ASCII_DTOSTR_BUF_SIZE];

  if ((param->minimum == 0 && param->maximum == 0) || (!low && value <= param->maximum))
    return TRUE;

  g_ascii_formatd (bound, sizeof bound, "%.15g", low ? param->minimum : param->maximum);
  if (low)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“%s” must be at least %s, not %s"),
                     param->name, bound, text);
  return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“%s” must be at most %s, not %s"),
                   param->name, bound, text);
}

static gboolean
parse_int (const TfgParam *param, const char *text, gint64 *value, GError **error)
{
  if (!g_ascii_string_to_signed (text, 10, TFG_INT_NONE + 1, G_MAXINT64, value, NULL))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“%s” needs a 64-bit integer, not “%s”"),
                     param->name, text);
  return check_range (param, (double) *value, text, error);
}

static gboolean
parse_scalar (const TfgParam *param, const char *text, TfgScalar *value, GError **error)
{
  if (!tfg_scalar_parse (text, value))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“%s” needs a number, not “%s”"),
                     param->name, text);
  return check_range (param, tfg_scalar_to_double (*value), text, error);
}

static gboolean
parse_bool (const TfgParam *param, const char *text, gboolean *value, GError **error)
{
  TfgScalar scalar;

  if (!tfg_scalar_parse (text, &scalar) || scalar.kind == TFG_KIND_FLOAT || scalar.natural > 1)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“%s” needs true or false, not “%s”"),
                     param->name, text);
  *value = scalar.natural == 1;
  return TRUE;
}

static gboolean
parse_choice (const TfgParam *param, const char *text, int *value, GError **error)
{
  for (int i = 0; param->choices[i] != NULL; i++)
    if (g_ascii_strcasecmp (text, param->choices[i]) == 0)
      {
        *value = i;
        return TRUE;
      }

  g_autofree char *choices = g_strjoinv (", ", (char **) param->choices);
  return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“%s” needs one of %s, not “%s”"),
                   param->name, choices, text);
}

static gboolean
parse_ints (const TfgParam *param, const char *text, TfgShape *value, GError **error)
{
  gsize length = strlen (text);
  gboolean bracketed = length >= 2 && ((text[0] == '(' && text[length - 1] == ')') ||
                                       (text[0] == '[' && text[length - 1] == ']'));
  g_autofree char *items = bracketed ? g_strndup (text + 1, length - 2) : g_strdup (text);

  value->ndim = 0;
  for (char *rest = g_strstrip (items); rest != NULL && *rest != '\0';)
    {
      char *item = g_strstrip (strsep (&rest, ","));

      if (value->ndim == TFG_MAX_NDIM)
        return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                         _ ("“%s” has too many items: the limit is %d"), param->name, TFG_MAX_NDIM);

      gint64 *slot = &value->dims[value->ndim++];
      if (param->sparse && is_none (item))
        *slot = TFG_INT_NONE;
      else if (!parse_int (param, item, slot, error))
        return FALSE;
    }
  return TRUE;
}

static void
set_none (const TfgParam *param, gpointer field)
{
  if (param->type == TFG_PARAM_INT)
    *(gint64 *) field = TFG_INT_NONE;
  else if (param->type == TFG_PARAM_FLOAT)
    *(double *) field = NAN;
  else if (param->type == TFG_PARAM_DTYPE)
    *(TfgDType *) field = TFG_DTYPE_NONE;
  else if (param->type == TFG_PARAM_INTS)
    *(TfgShape *) field = TFG_INTS_NONE;
  else
    *(TfgScalar *) field = TFG_SCALAR_NONE;
}

static gboolean
parse_value (const TfgParam *param, const char *text, gpointer field, GError **error)
{
  TfgScalar scalar;

  if (param->type != TFG_PARAM_CHOICE && param->fallback != NULL && is_none (text) &&
      is_none (param->fallback))
    {
      set_none (param, field);
      return TRUE;
    }

  switch (param->type)
    {
    case TFG_PARAM_INT:
      return parse_int (param, text, field, error);
    case TFG_PARAM_FLOAT:
      if (!parse_scalar (param, text, &scalar, error))
        return FALSE;
      *(double *) field = tfg_scalar_to_double (scalar);
      return TRUE;
    case TFG_PARAM_BOOL:
      return parse_bool (param, text, field, error);
    case TFG_PARAM_CHOICE:
      return parse_choice (param, text, field, error);
    case TFG_PARAM_DTYPE:
      return tfg_dtype_parse (text, field, error);
    case TFG_PARAM_INTS:
      return parse_ints (param, text, field, error);
    case TFG_PARAM_SCALAR:
    default:
      return parse_scalar (param, text, field, error);
    }
}

static const TfgParam *
find_param (const TfgParam *table, const char *assignment, GError **error)
{
  const char *equals = strchr (assignment, '=');

  if (equals == NULL)
    {
      tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("a parameter is written “name=value”, not “%s”"), assignment);
      return NULL;
    }

  gsize length = equals - assignment;
  for (const TfgParam *param = table; param->name != NULL; param++)
    if (strncmp (param->name, assignment, length) == 0 && param->name[length] == '\0')
      return param;

  g_autofree char *name = g_strndup (assignment, length);
  g_autoptr (GString) known = g_string_new (NULL);
  for (const TfgParam *param = table; param->name != NULL; param++)
    g_string_append_printf (known, "%s%s", param == table ? "" : ", ", param->name);
  if (known->len == 0)
    tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT,
                   _ ("there is no parameter “%s”, nor any other"), name);
  else
    tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT,
                   _ ("there is no parameter “%s”; there are: %s"), name, known->str);
  return NULL;
}

gboolean
tfg_params_parse (const TfgParam *table,
                  const char *const *assignments,
                  gpointer values,
                  gsize size,
                  GError **error)
{
  static const TfgParam no_params[] = { { NULL } };
  guint64 given = 0;

  if (table == NULL)
    table = no_params;
  memset (values, 0, size);

  for (; assignments != NULL && *assignments != NULL; assignments++)
    {
      const TfgParam *param = find_param (table, *assignments, error);

      if (param == NULL)
        return FALSE;

      guint64 bit = G_GUINT64_CONSTANT (1) << (param - table);
      if (given & bit)
        return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“%s” is given twice"), param->name);
      given |= bit;
      if (!parse_value (param, *assignments + strlen (param->name) + 1,
                        (char *) values + param->offset, error))
        return FALSE;
    }

  for (const TfgParam *param = table; param->name != NULL; param++, given >>= 1)
    {
      if (given & 1)
        continue;
      if (param->fallback == NULL)
        return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("the parameter “%s” is required"),
                         param->name);
      if (!parse_value (param, param->fallback, (char *) values + param->offset, error))
        return FALSE;
    }
  return TRUE;
}
