#pragma once

#include "tfg-parameter-info.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_OPERATOR_INFO:
 *
 * The #GType of #TfgOperatorInfo.
 */
#define TFG_TYPE_OPERATOR_INFO (tfg_operator_info_get_type ())

/**
 * TfgOperatorInfo:
 *
 * The description of an operator. It never changes, and any thread may use it.
 */
typedef struct _TfgOperatorInfo TfgOperatorInfo;

TFG_AVAILABLE_IN_ALL
GType tfg_operator_info_get_type (void);
TFG_AVAILABLE_IN_ALL
char **tfg_operator_info_list_names (void);
TFG_AVAILABLE_IN_ALL
TfgOperatorInfo *tfg_operator_info_lookup (const char *name, GError **error);
TFG_AVAILABLE_IN_ALL
TfgOperatorInfo *tfg_operator_info_ref (TfgOperatorInfo *self);
TFG_AVAILABLE_IN_ALL
void tfg_operator_info_unref (TfgOperatorInfo *self);

TFG_AVAILABLE_IN_ALL
const char *tfg_operator_info_get_name (TfgOperatorInfo *self);
TFG_AVAILABLE_IN_ALL
const char *tfg_operator_info_get_description (TfgOperatorInfo *self);
TFG_AVAILABLE_IN_ALL
const char *const *tfg_operator_info_get_inputs (TfgOperatorInfo *self);
TFG_AVAILABLE_IN_ALL
guint tfg_operator_info_get_n_required_inputs (TfgOperatorInfo *self);
TFG_AVAILABLE_IN_ALL
gboolean tfg_operator_info_repeats_last_input (TfgOperatorInfo *self);
TFG_AVAILABLE_IN_ALL
const char *const *tfg_operator_info_get_outputs (TfgOperatorInfo *self);
TFG_AVAILABLE_IN_ALL
gboolean tfg_operator_info_has_fixed_outputs (TfgOperatorInfo *self);
TFG_AVAILABLE_IN_ALL
GPtrArray *tfg_operator_info_list_parameters (TfgOperatorInfo *self);
TFG_AVAILABLE_IN_ALL
gboolean tfg_operator_info_is_differentiable (TfgOperatorInfo *self);
TFG_AVAILABLE_IN_ALL
gboolean tfg_operator_info_is_random (TfgOperatorInfo *self);
TFG_AVAILABLE_IN_ALL
gboolean tfg_operator_info_is_custom (TfgOperatorInfo *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TfgOperatorInfo, tfg_operator_info_unref)

G_END_DECLS
