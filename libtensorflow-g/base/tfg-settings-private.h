#pragma once

#include <glib-object.h>

/* Settings from the environment. @name is ours and wins over @mxnet_name, which may be NULL. An
 * empty value counts as unset; a bad one is reported as a message and ignored, since no caller
 * is there to take an error. */

const char *tfg_setting_get_string (const char *name, const char *mxnet_name);

guint64 tfg_setting_get_number (const char *name,
                                const char *mxnet_name,
                                guint64 minimum,
                                guint64 maximum,
                                guint64 fallback);

/* @choices ends with a NULL nick. Nicks match in any case. */
int tfg_setting_get_choice (const char *name,
                            const char *mxnet_name,
                            const GEnumValue *choices,
                            int fallback);
