#include "config.h"

#include <math.h>

#include "tfg-autograd.h"
#include "tfg-creation-ops-private.h"
#include "tfg-initializer.h"
#include "tfg-invoke-private.h"

/**
 * SECTION:tfg-initializer
 * @title: TfgInitializer
 * @short_description: Gives weights their first values
 *
 * An initializer is a rule for filling arrays. Random values come from the stream of the array's
 * context, which tfg_seed() fixes. One made with g_object_new() fills with zeros.
 *
 * The rules of Xavier and Kaiming read a weight's shape as (outputs, inputs, kernel…). Its fan-in
 * is the inputs times the kernel's size, and its fan-out the outputs times the kernel's size.
 */

typedef enum
{
  RULE_CONSTANT,
  RULE_UNIFORM,
  RULE_NORMAL,
  RULE_XAVIER,
  RULE_KAIMING,
} Rule;

struct _TfgInitializer
{
  GObject parent_instance;

  Rule rule;
  TfgDistribution distribution;
  /* The constructor's numbers, in its order. */
  double first;
  double second;
};

G_DEFINE_ENUM_TYPE (TfgDistribution,
                    tfg_distribution,
                    G_DEFINE_ENUM_VALUE (TFG_DISTRIBUTION_UNIFORM, "uniform"),
                    G_DEFINE_ENUM_VALUE (TFG_DISTRIBUTION_NORMAL, "normal"))

G_DEFINE_FINAL_TYPE (TfgInitializer, tfg_initializer, G_TYPE_OBJECT)

static void
tfg_initializer_class_init (TfgInitializerClass *klass)
{
}

static void
tfg_initializer_init (TfgInitializer *self)
{
}

static TfgInitializer *
create (Rule rule, TfgDistribution distribution, double first, double second)
{
  TfgInitializer *self = g_object_new (TFG_TYPE_INITIALIZER, NULL);

  self->rule = rule;
  self->distribution = distribution;
  self->first = first;
  self->second = second;
  return self;
}

/**
 * tfg_initializer_new_constant:
 * @value: the value of every element
 *
 * Creates an initializer that fills with one value.
 *
 * Returns: (transfer full): the initializer
 */
TfgInitializer *
tfg_initializer_new_constant (double value)
{
  return create (RULE_CONSTANT, TFG_DISTRIBUTION_UNIFORM, value, 0);
}

/**
 * tfg_initializer_new_uniform:
 * @low: the least value
 * @high: the bound that all values stay below
 *
 * Creates an initializer that draws evenly from a range.
 *
 * Returns: (transfer full): the initializer
 */
TfgInitializer *
tfg_initializer_new_uniform (double low, double high)
{
  return create (RULE_UNIFORM, TFG_DISTRIBUTION_UNIFORM, low, high);
}

/**
 * tfg_initializer_new_normal:
 * @mean: the mean
 * @deviation: the standard deviation
 *
 * Creates an initializer that draws from a normal distribution.
 *
 * Returns: (transfer full): the initializer
 */
TfgInitializer *
tfg_initializer_new_normal (double mean, double deviation)
{
  return create (RULE_NORMAL, TFG_DISTRIBUTION_NORMAL, mean, deviation);
}

/**
 * tfg_initializer_new_xavier:
 * @distribution: what to draw from
 * @gain: multiplies the values; usually 1
 *
 * Creates an initializer whose values have the variance `gain² * 2 / (fan-in + fan-out)`.
 *
 * Returns: (transfer full): the initializer
 */
TfgInitializer *
tfg_initializer_new_xavier (TfgDistribution distribution, double gain)
{
  return create (RULE_XAVIER, distribution, gain, 0);
}

/**
 * tfg_initializer_new_kaiming:
 * @distribution: what to draw from
 * @negative_slope: the slope of the layer's activation below zero; 0 for ReLU
 *
 * Creates an initializer whose values have the variance `2 / ((1 + negative_slope²) * fan-in)`.
 *
 * Returns: (transfer full): the initializer
 */
TfgInitializer *
tfg_initializer_new_kaiming (TfgDistribution distribution, double negative_slope)
{
  return create (RULE_KAIMING, distribution, negative_slope, 0);
}

static gboolean
overwrite (TfgNDArray *array, const TfgOp *op, gconstpointer params, GError **error)
{
  TfgInvocation invocation = { .op = op, .params = params, .outputs = &array, .n_outputs = 1 };
  gboolean recording = tfg_set_recording (FALSE);
  gboolean success = tfg_invocation_run (&invocation, error);

  tfg_set_recording (recording);
  return success;
}

static gboolean
fill (TfgNDArray *array,
      const TfgShape *shape,
      Rule rule,
      double first,
      double second,
      GError **error)
{
  TfgDType dtype = tfg_ndarray_get_dtype (array);

  if (rule == RULE_UNIFORM)
    return overwrite (array, &tfg_op_random_uniform,
                      &(const TfgUniformParams){ *shape, first, second, dtype }, error);
  if (rule == RULE_NORMAL)
    return overwrite (array, &tfg_op_random_normal,
                      &(const TfgNormalParams){ *shape, first, second, dtype }, error);
  return overwrite (array, &tfg_op_full,
                    &(const TfgFullParams){ *shape, TFG_SCALAR_FLOAT (first), dtype }, error);
}

static gboolean
fill_by_fans (TfgInitializer *self, TfgNDArray *array, const TfgShape *shape, GError **error)
{
  if (shape->ndim < 2)
    return tfg_fail (
        error, TFG_ERROR_SHAPE,
        _ ("an array of shape %s has no fan-in and fan-out: that takes at least 2 axes"),
        TFG_SHAPE_TEXT (shape));
  if (!isfinite (self->first))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("a gain or a slope must be finite, not %g"), self->first);

  double kernel_size = (double) tfg_shape_product (shape, 2, shape->ndim);
  double fan_in = MAX ((double) shape->dims[1] * kernel_size, 1);
  double fan_out = (double) shape->dims[0] * kernel_size;
  double deviation = self->rule == RULE_XAVIER ? fabs (self->first) * sqrt (2 / (fan_in + fan_out))
                                               : sqrt (2 / fan_in) / hypot (1, self->first);

  if (self->distribution == TFG_DISTRIBUTION_NORMAL)
    return fill (array, shape, RULE_NORMAL, 0, deviation, error);
  if (self->distribution == TFG_DISTRIBUTION_UNIFORM)
    return fill (array, shape, RULE_UNIFORM, -sqrt (3) * deviation, sqrt (3) * deviation, error);
  return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("%d is not a distribution"),
                   (int) self->distribution);
}

/**
 * tfg_initializer_fill:
 * @self: an initializer
 * @array: the array to overwrite; of floats, unless the initializer is a constant
 * @error: where to store an error
 *
 * Pushes the filling of an array, and does not wait for it. Autograd never records it.
 *
 * Returns: %TRUE on success
 */
gboolean
tfg_initializer_fill (TfgInitializer *self, TfgNDArray *array, GError **error)
{
  g_return_val_if_fail (TFG_IS_INITIALIZER (self), FALSE);
  g_return_val_if_fail (TFG_IS_NDARRAY (array), FALSE);

  gsize ndim;
  const gint64 *dims = tfg_ndarray_get_shape (array, &ndim);
  TfgShape shape;

  if (!tfg_shape_init (&shape, dims, ndim, error))
    return FALSE;
  if (self->rule == RULE_XAVIER || self->rule == RULE_KAIMING)
    return fill_by_fans (self, array, &shape, error);
  return fill (array, &shape, self->rule, self->first, self->second, error);
}
