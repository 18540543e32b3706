#pragma once

#include "tfg-macros.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_PARAMETER_KIND:
 *
 * The #GType of #TfgParameterKind.
 */
#define TFG_TYPE_PARAMETER_KIND (tfg_parameter_kind_get_type ())

/**
 * TfgParameterKind:
 * @TFG_PARAMETER_KIND_INTEGER: a signed 64-bit integer
 * @TFG_PARAMETER_KIND_FLOAT: a double
 * @TFG_PARAMETER_KIND_BOOLEAN: "true" or "false"
 * @TFG_PARAMETER_KIND_CHOICE: one of tfg_parameter_info_get_choices()
 * @TFG_PARAMETER_KIND_DTYPE: the name of a #TfgDType
 * @TFG_PARAMETER_KIND_INTEGERS: a list such as "(3, 3)", "[3,3]" or "()", or one bare integer
 * @TFG_PARAMETER_KIND_SCALAR: a boolean, an integer or a float; which of them it is decides the
 *   result's dtype, as it does for a Python number in NumPy
 *
 * The values that an operator's parameter takes.
 */
typedef enum
{
  TFG_PARAMETER_KIND_INTEGER,
  TFG_PARAMETER_KIND_FLOAT,
  TFG_PARAMETER_KIND_BOOLEAN,
  TFG_PARAMETER_KIND_CHOICE,
  TFG_PARAMETER_KIND_DTYPE,
  TFG_PARAMETER_KIND_INTEGERS,
  TFG_PARAMETER_KIND_SCALAR,
} TfgParameterKind;

/**
 * TFG_TYPE_PARAMETER_INFO:
 *
 * The #GType of #TfgParameterInfo.
 */
#define TFG_TYPE_PARAMETER_INFO (tfg_parameter_info_get_type ())

/**
 * TfgParameterInfo:
 *
 * The description of an operator's parameter. It never changes, and any thread may use it.
 */
typedef struct _TfgParameterInfo TfgParameterInfo;

TFG_AVAILABLE_IN_ALL
GType tfg_parameter_kind_get_type (void);
TFG_AVAILABLE_IN_ALL
GType tfg_parameter_info_get_type (void);
TFG_AVAILABLE_IN_ALL
TfgParameterInfo *tfg_parameter_info_ref (TfgParameterInfo *self);
TFG_AVAILABLE_IN_ALL
void tfg_parameter_info_unref (TfgParameterInfo *self);

TFG_AVAILABLE_IN_ALL
const char *tfg_parameter_info_get_name (TfgParameterInfo *self);
TFG_AVAILABLE_IN_ALL
const char *tfg_parameter_info_get_description (TfgParameterInfo *self);
TFG_AVAILABLE_IN_ALL
TfgParameterKind tfg_parameter_info_get_kind (TfgParameterInfo *self);
TFG_AVAILABLE_IN_ALL
const char *tfg_parameter_info_get_default_value (TfgParameterInfo *self);
TFG_AVAILABLE_IN_ALL
const char *const *tfg_parameter_info_get_choices (TfgParameterInfo *self);
TFG_AVAILABLE_IN_ALL
double tfg_parameter_info_get_minimum (TfgParameterInfo *self);
TFG_AVAILABLE_IN_ALL
double tfg_parameter_info_get_maximum (TfgParameterInfo *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TfgParameterInfo, tfg_parameter_info_unref)

G_END_DECLS
