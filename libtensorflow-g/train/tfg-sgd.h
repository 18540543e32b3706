#pragma once

#include "tfg-optimizer.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_SGD:
 *
 * The #GType of #TfgSgd.
 */
#define TFG_TYPE_SGD (tfg_sgd_get_type ())

/**
 * TfgSgd:
 *
 * Stochastic gradient descent, with momentum.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (TfgSgd, tfg_sgd, TFG, SGD, TfgOptimizer)

TFG_AVAILABLE_IN_ALL
TfgSgd *tfg_sgd_new (double learning_rate, double momentum);

G_END_DECLS
