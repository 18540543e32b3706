#include "config.h"

#include "tfg-basic-metrics.h"
#include "tfg-elementwise-ops-private.h"
#include "tfg-invoke-private.h"
#include "tfg-neural-ops-private.h"
#include "tfg-reduction-ops-private.h"

/**
 * SECTION:tfg-basic-metrics
 * @title: Basic metrics
 * @short_description: Accuracy, loss and mean squared error
 *
 * #TfgAccuracyMetric is the share of samples whose largest prediction, along the last axis, is at
 * their label. The labels have the shape of the predictions without that axis.
 *
 * #TfgLossMetric is the mean of the elements of its predictions, which are losses. It needs no
 * labels. Losses that have been averaged already weigh the same, whatever their batch's size.
 *
 * #TfgMseMetric is the mean squared difference of predictions and labels of one shape.
 */

#define DEFINE_METRIC(Name, name)                                                                  \
  struct _##Name                                                                                   \
  {                                                                                                \
    TfgMetric parent_instance;                                                                     \
  };                                                                                               \
                                                                                                   \
  G_DEFINE_FINAL_TYPE (Name, name, TFG_TYPE_METRIC)                                                \
                                                                                                   \
  static void name##_class_init (Name##Class *klass)                                               \
  {                                                                                                \
    TFG_METRIC_CLASS (klass)->measure = name##_measure;                                            \
  }                                                                                                \
                                                                                                   \
  static void name##_init (Name *self)                                                             \
  {                                                                                                \
  }

static gboolean
check_labels (TfgMetric *self, TfgNDArray *labels, GError **error)
{
  return labels != NULL || tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("%s needs labels"),
                                     G_OBJECT_TYPE_NAME (self));
}

static TfgShape
get_shape (TfgNDArray *array)
{
  gsize ndim;
  const gint64 *dims = tfg_ndarray_get_shape (array, &ndim);
  TfgShape shape;

  tfg_shape_init (&shape, dims, ndim, NULL);
  return shape;
}

static TfgNDArray *
tfg_accuracy_metric_measure (TfgMetric *self,
                             TfgNDArray *predictions,
                             TfgNDArray *labels,
                             GError **error)
{
  if (!check_labels (self, labels, error))
    return NULL;

  TfgShape given = get_shape (labels);
  TfgShape scored = get_shape (predictions);
  TfgShape samples = scored;

  samples.ndim--;
  if (!tfg_shape_equal (&given, &samples))
    {
      tfg_set_error (error, TFG_ERROR_SHAPE,
                     _ ("accuracy needs a label for each row of predictions: got labels of shape "
                        "%s and predictions of shape %s"),
                     TFG_SHAPE_TEXT (&given), TFG_SHAPE_TEXT (&scored));
      return NULL;
    }

  g_autoptr (TfgNDArray) classes =
      TFG_INVOKE (&tfg_op_argmax, &(const TfgArgReduceParams){ .axis = -1 }, error, predictions);
  return classes != NULL ? TFG_INVOKE (&tfg_op_equal, TFG_TWO_ARRAYS, error, classes, labels)
                         : NULL;
}

static TfgNDArray *
tfg_loss_metric_measure (TfgMetric *self,
                         TfgNDArray *predictions,
                         TfgNDArray *labels,
                         GError **error)
{
  return g_object_ref (predictions);
}

static TfgNDArray *
tfg_mse_metric_measure (TfgMetric *self,
                        TfgNDArray *predictions,
                        TfgNDArray *labels,
                        GError **error)
{
  if (!check_labels (self, labels, error))
    return NULL;

  /* The square of a difference of 256 is already beyond float16, which small integers become. */
  TfgDType dtype = tfg_ndarray_get_dtype (predictions);
  g_autoptr (TfgNDArray) wide =
      tfg_dtype_size (dtype) < sizeof (float)
          ? TFG_INVOKE (&tfg_op_copy, &(const TfgCopyParams){ TFG_DTYPE_FLOAT32 }, error,
                        predictions)
          : g_object_ref (predictions);

  if (wide == NULL)
    return NULL;
  return TFG_INVOKE (&tfg_op_squared_error, &(const TfgSquaredErrorParams){ TFG_LOSS_NONE }, error,
                     wide, labels);
}

DEFINE_METRIC (TfgAccuracyMetric, tfg_accuracy_metric)
DEFINE_METRIC (TfgLossMetric, tfg_loss_metric)
DEFINE_METRIC (TfgMseMetric, tfg_mse_metric)

/**
 * tfg_accuracy_metric_new:
 *
 * Creates a metric of the share of right classes.
 *
 * Returns: (transfer full): the metric
 */
TfgAccuracyMetric *
tfg_accuracy_metric_new (void)
{
  return g_object_new (TFG_TYPE_ACCURACY_METRIC, NULL);
}

/**
 * tfg_loss_metric_new:
 *
 * Creates a metric of the mean loss.
 *
 * Returns: (transfer full): the metric
 */
TfgLossMetric *
tfg_loss_metric_new (void)
{
  return g_object_new (TFG_TYPE_LOSS_METRIC, NULL);
}

/**
 * tfg_mse_metric_new:
 *
 * Creates a metric of the mean squared error.
 *
 * Returns: (transfer full): the metric
 */
TfgMseMetric *
tfg_mse_metric_new (void)
{
  return g_object_new (TFG_TYPE_MSE_METRIC, NULL);
}
