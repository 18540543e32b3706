#pragma once

#include "tfg-ndarray.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_DISTRIBUTION:
 *
 * The #GType of #TfgDistribution.
 */
#define TFG_TYPE_DISTRIBUTION (tfg_distribution_get_type ())

/**
 * TfgDistribution:
 * @TFG_DISTRIBUTION_UNIFORM: evenly spread around zero
 * @TFG_DISTRIBUTION_NORMAL: normal, with a mean of zero
 *
 * What an initializer draws from, once the array's shape has given the variance.
 */
typedef enum
{
  TFG_DISTRIBUTION_UNIFORM,
  TFG_DISTRIBUTION_NORMAL,
} TfgDistribution;

/**
 * TFG_TYPE_INITIALIZER:
 *
 * The #GType of #TfgInitializer.
 */
#define TFG_TYPE_INITIALIZER (tfg_initializer_get_type ())

/**
 * TfgInitializer:
 *
 * A rule for the first values of a weight.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (TfgInitializer, tfg_initializer, TFG, INITIALIZER, GObject)

TFG_AVAILABLE_IN_ALL
GType tfg_distribution_get_type (void);
TFG_AVAILABLE_IN_ALL
TfgInitializer *tfg_initializer_new_constant (double value);
TFG_AVAILABLE_IN_ALL
TfgInitializer *tfg_initializer_new_uniform (double low, double high);
TFG_AVAILABLE_IN_ALL
TfgInitializer *tfg_initializer_new_normal (double mean, double deviation);
TFG_AVAILABLE_IN_ALL
TfgInitializer *tfg_initializer_new_xavier (TfgDistribution distribution, double gain);
TFG_AVAILABLE_IN_ALL
TfgInitializer *tfg_initializer_new_kaiming (TfgDistribution distribution, double negative_slope);
TFG_AVAILABLE_IN_ALL
gboolean tfg_initializer_fill (TfgInitializer *self, TfgNDArray *array, GError **error);

G_END_DECLS
