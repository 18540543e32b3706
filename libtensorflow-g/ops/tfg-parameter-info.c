#include "config.h"

#include <math.h>

#include "tfg-error-private.h"
#include "tfg-parameter-info-private.h"

/**
 * SECTION:tfg-parameter-info
 * @title: TfgParameterInfo
 * @short_description: The description of an operator's parameter
 *
 * tfg_invoke() takes each parameter as a string, "name=value". A #TfgParameterInfo, from
 * tfg_operator_info_list_parameters(), says which values one of them takes.
 */

struct _TfgParameterInfo
{
  const TfgParam *param;
};

G_DEFINE_ENUM_TYPE (TfgParameterKind,
                    tfg_parameter_kind,
                    G_DEFINE_ENUM_VALUE (TFG_PARAMETER_KIND_INTEGER, "integer"),
                    G_DEFINE_ENUM_VALUE (TFG_PARAMETER_KIND_FLOAT, "float"),
                    G_DEFINE_ENUM_VALUE (TFG_PARAMETER_KIND_BOOLEAN, "boolean"),
                    G_DEFINE_ENUM_VALUE (TFG_PARAMETER_KIND_CHOICE, "choice"),
                    G_DEFINE_ENUM_VALUE (TFG_PARAMETER_KIND_DTYPE, "dtype"),
                    G_DEFINE_ENUM_VALUE (TFG_PARAMETER_KIND_INTEGERS, "integers"),
                    G_DEFINE_ENUM_VALUE (TFG_PARAMETER_KIND_SCALAR, "scalar"))

G_DEFINE_BOXED_TYPE (TfgParameterInfo,
                     tfg_parameter_info,
                     tfg_parameter_info_ref,
                     tfg_parameter_info_unref)

TfgParameterInfo *
tfg_parameter_info_new (const TfgParam *param)
{
  TfgParameterInfo *self = g_atomic_rc_box_new (TfgParameterInfo);

  self->param = param;
  return self;
}

static gboolean
is_bounded (const TfgParam *param)
{
  return param->minimum != 0 || param->maximum != 0;
}

/**
 * tfg_parameter_info_ref:
 * @self: a parameter's description
 *
 * Takes a reference.
 *
 * Returns: (transfer full): @self
 */
TfgParameterInfo *
tfg_parameter_info_ref (TfgParameterInfo *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return g_atomic_rc_box_acquire (self);
}

/**
 * tfg_parameter_info_unref:
 * @self: (transfer full): a parameter's description
 *
 * Drops a reference.
 */
void
tfg_parameter_info_unref (TfgParameterInfo *self)
{
  g_return_if_fail (self != NULL);

  g_atomic_rc_box_release (self);
}

/**
 * tfg_parameter_info_get_name:
 * @self: a parameter's description
 *
 * Gets the parameter's name.
 *
 * Returns: the name
 */
const char *
tfg_parameter_info_get_name (TfgParameterInfo *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->param->name;
}

/**
 * tfg_parameter_info_get_description:
 * @self: a parameter's description
 *
 * Says what the parameter means.
 *
 * Returns: the text, translated
 */
const char *
tfg_parameter_info_get_description (TfgParameterInfo *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return _ (self->param->description);
}

/**
 * tfg_parameter_info_get_kind:
 * @self: a parameter's description
 *
 * Gets the kind of value that the parameter takes.
 *
 * Returns: the kind
 */
TfgParameterKind
tfg_parameter_info_get_kind (TfgParameterInfo *self)
{
  static const TfgParameterKind kinds[] = {
    [TFG_PARAM_INT] = TFG_PARAMETER_KIND_INTEGER,   [TFG_PARAM_FLOAT] = TFG_PARAMETER_KIND_FLOAT,
    [TFG_PARAM_BOOL] = TFG_PARAMETER_KIND_BOOLEAN,  [TFG_PARAM_CHOICE] = TFG_PARAMETER_KIND_CHOICE,
    [TFG_PARAM_DTYPE] = TFG_PARAMETER_KIND_DTYPE,   [TFG_PARAM_INTS] = TFG_PARAMETER_KIND_INTEGERS,
    [TFG_PARAM_SCALAR] = TFG_PARAMETER_KIND_SCALAR,
  };

  g_return_val_if_fail (self != NULL, TFG_PARAMETER_KIND_INTEGER);

  return kinds[self->param->type];
}

/**
 * tfg_parameter_info_get_default_value:
 * @self: a parameter's description
 *
 * Gets the value that the parameter has when it is left out. A parameter of any kind whose default
 * is "none" takes that word too.
 *
 * Returns: (nullable): the value as tfg_invoke() takes it, or %NULL if the parameter is required
 */
const char *
tfg_parameter_info_get_default_value (TfgParameterInfo *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->param->fallback;
}

/**
 * tfg_parameter_info_get_choices:
 * @self: a parameter's description
 *
 * Gets the words that a parameter of the kind %TFG_PARAMETER_KIND_CHOICE takes.
 *
 * Returns: (transfer none) (array zero-terminated=1): the words; none for any other kind
 */
const char *const *
tfg_parameter_info_get_choices (TfgParameterInfo *self)
{
  static const char *const none[] = { NULL };

  g_return_val_if_fail (self != NULL, NULL);

  return self->param->choices != NULL ? self->param->choices : none;
}

/**
 * tfg_parameter_info_get_minimum:
 * @self: a parameter's description
 *
 * Gets the least value of a number, or of each item of a list. The operator may narrow it once it
 * sees its inputs.
 *
 * Returns: the bound, or minus infinity
 */
double
tfg_parameter_info_get_minimum (TfgParameterInfo *self)
{
  g_return_val_if_fail (self != NULL, 0);

  return is_bounded (self->param) ? self->param->minimum : -INFINITY;
}

/**
 * tfg_parameter_info_get_maximum:
 * @self: a parameter's description
 *
 * Gets the greatest value of a number, or of each item of a list. The operator may narrow it once
 * it sees its inputs.
 *
 * Returns: the bound, or infinity
 */
double
tfg_parameter_info_get_maximum (TfgParameterInfo *self)
{
  g_return_val_if_fail (self != NULL, 0);

  return is_bounded (self->param) ? self->param->maximum : INFINITY;
}
