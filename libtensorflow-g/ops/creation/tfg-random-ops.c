#include "config.h"

#include <math.h>

#include "tfg-creation-ops-private.h"

#define RANDOM_FLAGS (TFG_OP_RANDOM | TFG_OP_CONSTANT)

static gboolean
set_float_output (TfgInference *inference, TfgShape shape, TfgDType dtype, GError **error)
{
  if (!tfg_creation_set_output (inference, shape, dtype, error))
    return FALSE;
  if (!tfg_dtype_is_float (dtype))
    return tfg_fail (error, TFG_ERROR_DTYPE, _ ("the dtype must be a float, not %s"),
                     tfg_dtype_get_name (dtype));
  return TRUE;
}

static gboolean
set_integer_output (TfgInference *inference, TfgShape shape, TfgDType dtype, GError **error)
{
  if (!tfg_creation_set_output (inference, shape, dtype, error))
    return FALSE;
  if (tfg_dtype_is_float (dtype) || dtype == TFG_DTYPE_BOOL)
    return tfg_fail (error, TFG_ERROR_DTYPE, _ ("the dtype must be an integer, not %s"),
                     tfg_dtype_get_name (dtype));
  return TRUE;
}

static gboolean
check_fits_float (const char *name, double value, TfgDType dtype, GError **error)
{
  guint64 element;

  tfg_scalar_store (TFG_SCALAR_FLOAT (value), dtype, &element);
  if (!isfinite (tfg_scalar_load (dtype, &element).real))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“%s” must be finite in %s, not %g"),
                     name, tfg_dtype_get_name (dtype), value);
  return TRUE;
}

static gboolean
uniform_infer (TfgInference *inference, GError **error)
{
  const TfgUniformParams *params = inference->params;

  if (!set_float_output (inference, params->shape, params->dtype, error) ||
      !check_fits_float ("low", params->low, params->dtype, error) ||
      !check_fits_float ("high", params->high, params->dtype, error) ||
      !tfg_creation_check_finite ("high - low", params->high - params->low, error))
    return FALSE;
  if (params->low > params->high)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("“low” must not be above “high”: %g > %g"), params->low, params->high);
  return TRUE;
}

static const TfgParam uniform_params[] = {
  TFG_SHAPE_PARAM (TfgUniformParams),
  TFG_PARAM (TfgUniformParams, low, FLOAT, "0", N_ ("The smallest value that can be drawn.")),
  TFG_PARAM (TfgUniformParams, high, FLOAT, "1", N_ ("The upper limit, which is left out.")),
  TFG_DTYPE_PARAM (TfgUniformParams, "float32"),
  { NULL },
};

TFG_DEFINE_OP (random_uniform,
               .description = N_ ("Random floats, spread evenly over an interval."),
               .flags = RANDOM_FLAGS,
               .params = uniform_params,
               .params_size = sizeof (TfgUniformParams),
               .infer = uniform_infer,
               .element_cost = 16);

static gboolean
normal_infer (TfgInference *inference, GError **error)
{
  const TfgNormalParams *params = inference->params;

  if (params->deviation < 0)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“deviation” must not be negative: %g"),
                     params->deviation);
  return set_float_output (inference, params->shape, params->dtype, error) &&
         check_fits_float ("mean", params->mean, params->dtype, error) &&
         check_fits_float ("deviation", params->deviation, params->dtype, error);
}

static const TfgParam normal_params[] = {
  TFG_SHAPE_PARAM (TfgNormalParams),
  TFG_PARAM (TfgNormalParams, mean, FLOAT, "0", N_ ("The mean.")),
  TFG_PARAM (TfgNormalParams, deviation, FLOAT, "1", N_ ("The standard deviation.")),
  TFG_DTYPE_PARAM (TfgNormalParams, "float32"),
  { NULL },
};

TFG_DEFINE_OP (random_normal,
               .description = N_ ("Random floats from a normal distribution."),
               .flags = RANDOM_FLAGS,
               .params = normal_params,
               .params_size = sizeof (TfgNormalParams),
               .infer = normal_infer,
               .element_cost = 32);

static gboolean
integers_infer (TfgInference *inference, GError **error)
{
  const TfgIntegersParams *params = inference->params;
  double low = tfg_scalar_to_double (params->low);
  double high = tfg_scalar_to_double (params->high);
  guint64 span;

  if (params->low.kind == TFG_KIND_FLOAT || params->high.kind == TFG_KIND_FLOAT)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("“low” and “high” must be integers of 64 bits, not %g and %g"), low, high);
  if (!tfg_integer_is_less (params->low, params->high))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("“low” must be below “high”: %.0f ≥ %.0f"), low, high);

  return set_integer_output (inference, params->shape, params->dtype, error) &&
         tfg_integer_span (params->low, params->high, &span, error) &&
         tfg_scalar_check_range (params->low, params->dtype, error) &&
         tfg_scalar_check_range (tfg_integer_add (params->low, span - 1), params->dtype, error);
}

static const TfgParam integers_params[] = {
  TFG_SHAPE_PARAM (TfgIntegersParams),
  TFG_PARAM (TfgIntegersParams, low, SCALAR, "0", N_ ("The smallest value that can be drawn.")),
  TFG_PARAM (TfgIntegersParams, high, SCALAR, NULL, N_ ("The upper limit, which is left out.")),
  TFG_DTYPE_PARAM (TfgIntegersParams, "int64"),
  { NULL },
};

TFG_DEFINE_OP (random_integers,
               .description = N_ ("Random integers from a range, each as likely as any other."),
               .flags = RANDOM_FLAGS,
               .params = integers_params,
               .params_size = sizeof (TfgIntegersParams),
               .infer = integers_infer,
               .element_cost = 32);

static gboolean
permutation_infer (TfgInference *inference, GError **error)
{
  const TfgPermutationParams *params = inference->params;

  return set_integer_output (inference, (TfgShape){ 1, { params->size } }, params->dtype, error) &&
         tfg_scalar_check_range (TFG_SCALAR_INT (MAX (params->size - 1, 0)), params->dtype, error);
}

static const TfgParam permutation_params[] = {
  TFG_PARAM (TfgPermutationParams, size, INT, NULL, N_ ("The number of values.")),
  TFG_DTYPE_PARAM (TfgPermutationParams, "int64"),
  { NULL },
};

TFG_DEFINE_OP (random_permutation,
               .description = N_ ("The integers from 0 to size - 1, in a random order."),
               .flags = RANDOM_FLAGS,
               .params = permutation_params,
               .params_size = sizeof (TfgPermutationParams),
               .infer = permutation_infer,
               .element_cost = 64);
