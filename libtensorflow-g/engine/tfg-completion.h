#pragma once

#include "tfg-macros.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_COMPLETION:
 *
 * The #GType of #TfgCompletion.
 */
#define TFG_TYPE_COMPLETION (tfg_completion_get_type ())

/**
 * TfgCompletion:
 *
 * The handle of one run of a task, through which it can end later.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_DERIVABLE_TYPE (TfgCompletion, tfg_completion, TFG, COMPLETION, GObject)

/**
 * TfgCompletionClass:
 *
 * The class of #TfgCompletion. Only the library derives from it.
 */
struct _TfgCompletionClass
{
  /*< private >*/
  GObjectClass parent_class;
  gpointer padding[4];
};

TFG_AVAILABLE_IN_ALL
gboolean tfg_completion_defer (TfgCompletion *self, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean tfg_completion_done (TfgCompletion *self, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean tfg_completion_fail (TfgCompletion *self, const GError *cause, GError **error);

G_END_DECLS
