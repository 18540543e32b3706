#pragma once

#include "tfg-metric.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_ACCURACY_METRIC:
 *
 * The #GType of #TfgAccuracyMetric.
 */
#define TFG_TYPE_ACCURACY_METRIC (tfg_accuracy_metric_get_type ())

/**
 * TfgAccuracyMetric:
 *
 * The share of predictions whose largest element is at the label.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (TfgAccuracyMetric, tfg_accuracy_metric, TFG, ACCURACY_METRIC, TfgMetric)

TFG_AVAILABLE_IN_ALL
TfgAccuracyMetric *tfg_accuracy_metric_new (void);

/**
 * TFG_TYPE_LOSS_METRIC:
 *
 * The #GType of #TfgLossMetric.
 */
#define TFG_TYPE_LOSS_METRIC (tfg_loss_metric_get_type ())

/**
 * TfgLossMetric:
 *
 * The mean of the losses given to it.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (TfgLossMetric, tfg_loss_metric, TFG, LOSS_METRIC, TfgMetric)

TFG_AVAILABLE_IN_ALL
TfgLossMetric *tfg_loss_metric_new (void);

/**
 * TFG_TYPE_MSE_METRIC:
 *
 * The #GType of #TfgMseMetric.
 */
#define TFG_TYPE_MSE_METRIC (tfg_mse_metric_get_type ())

/**
 * TfgMseMetric:
 *
 * The mean squared difference between predictions and labels.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (TfgMseMetric, tfg_mse_metric, TFG, MSE_METRIC, TfgMetric)

TFG_AVAILABLE_IN_ALL
TfgMseMetric *tfg_mse_metric_new (void);

G_END_DECLS
