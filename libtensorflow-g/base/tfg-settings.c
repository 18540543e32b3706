#include "config.h"

#include <glib/gi18n-lib.h>

#include "tfg-settings-private.h"

static const char *
look_up (const char **name, const char *mxnet_name)
{
  const char *value = g_getenv (*name);

  if ((value == NULL || *value == '\0') && mxnet_name != NULL)
    {
      *name = mxnet_name;
      value = g_getenv (mxnet_name);
    }
  return value != NULL && *value != '\0' ? value : NULL;
}

const char *
tfg_setting_get_string (const char *name, const char *mxnet_name)
{
  return look_up (&name, mxnet_name);
}

guint64
tfg_setting_get_number (const char *name,
                        const char *mxnet_name,
                        guint64 minimum,
                        guint64 maximum,
                        guint64 fallback)
{
  const char *value = look_up (&name, mxnet_name);
  g_autoptr (GError) error = NULL;
  guint64 number;

  if (value == NULL)
    return fallback;
  if (g_ascii_string_to_unsigned (value, 10, minimum, maximum, &number, &error))
    return number;

  g_message (_ ("ignoring %s: %s"), name, error->message);
  return fallback;
}

int
tfg_setting_get_choice (const char *name,
                        const char *mxnet_name,
                        const GEnumValue *choices,
                        int fallback)
{
  const char *value = look_up (&name, mxnet_name);

  if (value == NULL)
    return fallback;

  g_autoptr (GString) known = g_string_new (NULL);
  for (const GEnumValue *choice = choices; choice->value_nick != NULL; choice++)
    {
      if (g_ascii_strcasecmp (value, choice->value_nick) == 0)
        return choice->value;
      g_string_append_printf (known, "%s%s", known->len > 0 ? ", " : "", choice->value_nick);
    }

  g_message (_ ("ignoring %s: “%s” is not one of %s"), name, value, known->str);
  return fallback;
}
