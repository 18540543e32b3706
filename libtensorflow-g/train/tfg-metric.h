#pragma once

#include "tfg-ndarray.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_METRIC:
 *
 * The #GType of #TfgMetric.
 */
#define TFG_TYPE_METRIC (tfg_metric_get_type ())

/**
 * TfgMetric:
 *
 * The base class of running means of scores.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_DERIVABLE_TYPE (TfgMetric, tfg_metric, TFG, METRIC, GObject)

/**
 * TfgMetricClass:
 * @parent_class: the parent class
 * @measure: scores one batch; the metric is the mean of the elements of all the arrays it returns
 *
 * The class of #TfgMetric.
 */
struct _TfgMetricClass
{
  GObjectClass parent_class;

  TfgNDArray *(*measure) (TfgMetric *self,
                          TfgNDArray *predictions,
                          TfgNDArray *labels,
                          GError **error);

  /*< private >*/
  gpointer padding[8];
};

TFG_AVAILABLE_IN_ALL
TfgNDArray *
tfg_metric_measure (TfgMetric *self, TfgNDArray *predictions, TfgNDArray *labels, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean
tfg_metric_update (TfgMetric *self, TfgNDArray *predictions, TfgNDArray *labels, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean tfg_metric_reset (TfgMetric *self, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean tfg_metric_wait_timed (TfgMetric *self, gint64 timeout_us, GError **error);
TFG_AVAILABLE_IN_ALL
double tfg_metric_get_value (TfgMetric *self, GError **error);
TFG_AVAILABLE_IN_ALL
void tfg_metric_get_value_async (TfgMetric *self,
                                 GCancellable *cancellable,
                                 GAsyncReadyCallback callback,
                                 gpointer user_data);
TFG_AVAILABLE_IN_ALL
double tfg_metric_get_value_finish (TfgMetric *self, GAsyncResult *result, GError **error);

G_END_DECLS
