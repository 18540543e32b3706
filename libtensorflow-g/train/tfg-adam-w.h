#pragma once

#include "tfg-adam.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_ADAM_W:
 *
 * The #GType of #TfgAdamW.
 */
#define TFG_TYPE_ADAM_W (tfg_adam_w_get_type ())

/**
 * TfgAdamW:
 *
 * Adam with a weight decay that is applied apart from the gradient.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (TfgAdamW, tfg_adam_w, TFG, ADAM_W, TfgAdam)

TFG_AVAILABLE_IN_ALL
TfgAdamW *tfg_adam_w_new (double learning_rate, double weight_decay);

G_END_DECLS
