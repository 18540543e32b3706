#include "command.h"

/* The names of values, files and devices. */

const char *
get_enum_nick (GType type, int value)
{
  g_autoptr (GEnumClass) values = g_type_class_ref (type);

  return g_enum_get_value (values, value)->value_nick;
}

gboolean
is_float_dtype (TfgDType dtype)
{
  return strstr (tfg_dtype_get_name (dtype), "float") != NULL;
}

gboolean
has_suffix (const char *path, const char *suffix)
{
  g_autofree char *folded = g_ascii_strdown (path, -1);

  return g_str_has_suffix (folded, suffix);
}

TfgContext *
parse_device (const char *text, GError **error)
{
  g_auto (GStrv) parts = g_strsplit (text, ":", 2);
  gboolean is_gpu = g_strcmp0 (parts[0], "gpu") == 0;
  gint64 index = 0;

  if ((is_gpu || g_strcmp0 (parts[0], "cpu") == 0) &&
      (parts[1] == NULL || g_ascii_string_to_signed (parts[1], 10, 0, G_MAXINT, &index, NULL)))
    return (is_gpu ? tfg_gpu : tfg_cpu) ((int) index, error);

  (void) refuse_usage (error, _ ("“%s” is not a device, such as cpu or gpu:0"), text);
  return NULL;
}
