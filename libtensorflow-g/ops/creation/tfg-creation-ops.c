#include "config.h"

#include <math.h>

#include "tfg-creation-ops-private.h"

gboolean
tfg_creation_set_output (TfgInference *inference, TfgShape shape, TfgDType dtype, GError **error)
{
  inference->outputs[0] = (TfgArrayType){ dtype, shape };
  return tfg_array_type_check (&inference->outputs[0], error);
}

gboolean
tfg_creation_check_finite (const char *name, double value, GError **error)
{
  if (!isfinite (value))
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“%s” must be finite, not %g"), name,
                     value);
  return TRUE;
}

gboolean
tfg_integer_is_less (TfgScalar a, TfgScalar b)
{
  gboolean a_is_huge = a.kind == TFG_KIND_UNSIGNED;
  gboolean b_is_huge = b.kind == TFG_KIND_UNSIGNED;

  return a_is_huge != b_is_huge ? b_is_huge : a.integer < b.integer;
}

gboolean
tfg_integer_span (TfgScalar low, TfgScalar high, guint64 *span, GError **error)
{
  if (high.kind == TFG_KIND_UNSIGNED && low.kind == TFG_KIND_SIGNED && low.integer < 0 &&
      high.natural >= low.natural)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                     _ ("the range from %lld to %llu is wider than 64 bits"),
                     (long long) low.integer, (unsigned long long) high.natural);

  *span = high.natural - low.natural;
  return TRUE;
}

TfgScalar
tfg_integer_add (TfgScalar low, guint64 distance)
{
  gint64 sum;
  gboolean is_huge =
      __builtin_add_overflow (low.integer, distance, &sum) || low.kind == TFG_KIND_UNSIGNED;

  return (TfgScalar){ .kind = is_huge ? TFG_KIND_UNSIGNED : TFG_KIND_SIGNED, .integer = sum };
}

static gboolean
full_infer (TfgInference *inference, GError **error)
{
  const TfgFullParams *params = inference->params;

  return tfg_creation_set_output (inference, params->shape, params->dtype, error) &&
         tfg_scalar_check_range (params->value, params->dtype, error);
}

TFG_DEFINE_OP (
    full,
    .description = N_ ("An array with one value throughout."),
    .flags = TFG_OP_CONSTANT,
    .params = TFG_PARAMS (TFG_SHAPE_PARAM (TfgFullParams),
                          TFG_PARAM (TfgFullParams, value, SCALAR, NULL, N_ ("The value.")),
                          TFG_DTYPE_PARAM (TfgFullParams, "float32")),
    .params_size = sizeof (TfgFullParams),
    .infer = full_infer);

/* The length of a sequence, and its last value if it has one. */
typedef struct
{
  guint64 length;
  TfgScalar last;
} Sequence;

static gboolean
measure_integers (const TfgArangeParams *params, Sequence *sequence, GError **error)
{
  gboolean is_falling = tfg_integer_is_less (params->step, TFG_SCALAR_INT (0));
  TfgScalar low = is_falling ? params->stop : params->start;
  TfgScalar high = is_falling ? params->start : params->stop;
  guint64 stride = is_falling ? -params->step.natural : params->step.natural;
  guint64 span;

  if (!tfg_integer_is_less (low, high))
    return TRUE;
  if (!tfg_integer_span (low, high, &span, error))
    return FALSE;

  guint64 covered = (span - 1) / stride * stride;

  sequence->length = covered / stride + 1;
  sequence->last = tfg_integer_add (low, is_falling ? span - covered : covered);
  return TRUE;
}

static gboolean
measure_floats (TfgArangeParams *params, Sequence *sequence, GError **error)
{
  double start = tfg_scalar_to_double (params->start);
  double stop = tfg_scalar_to_double (params->stop);
  double step = tfg_scalar_to_double (params->step);

  if (!tfg_creation_check_finite ("start", start, error) ||
      !tfg_creation_check_finite ("stop", stop, error) ||
      !tfg_creation_check_finite ("step", step, error))
    return FALSE;

  params->start = TFG_SCALAR_FLOAT (start);
  params->stop = TFG_SCALAR_FLOAT (stop);
  params->step = TFG_SCALAR_FLOAT (step);
  if (step > 0 ? start < stop : start > stop)
    {
      sequence->length = (guint64) CLAMP (ceil ((stop - start) / step), 1, 0x1p63);
      sequence->last = TFG_SCALAR_FLOAT (start + (double) (sequence->length - 1) * step);
    }
  return TRUE;
}

static gboolean
set_sequence_output (TfgInference *inference,
                     TfgScalar first,
                     Sequence sequence,
                     TfgDType dtype,
                     GError **error)
{
  TfgShape shape = { 1, { (gint64) MIN (sequence.length, G_MAXINT64) } };

  if (dtype == TFG_DTYPE_BOOL)
    return tfg_fail (error, TFG_ERROR_DTYPE, _ ("a sequence of numbers cannot be of dtype bool"));
  return tfg_creation_set_output (inference, shape, dtype, error) &&
         (sequence.length == 0 || (tfg_scalar_check_range (first, dtype, error) &&
                                   tfg_scalar_check_range (sequence.last, dtype, error)));
}

static gboolean
check_not_oversized (TfgScalar number, GError **error)
{
  return !number.is_oversized || tfg_scalar_check_range (number, TFG_DTYPE_INT64, error);
}

static gboolean
arange_infer (TfgInference *inference, GError **error)
{
  TfgArangeParams *params = inference->params;
  gboolean is_whole = params->start.kind != TFG_KIND_FLOAT && params->stop.kind != TFG_KIND_FLOAT &&
                      params->step.kind != TFG_KIND_FLOAT;
  Sequence sequence = { 0 };

  if (tfg_scalar_to_double (params->step) == 0)
    return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("“step” must not be 0"));
  if ((params->dtype == TFG_DTYPE_NONE || !tfg_dtype_is_float (params->dtype)) &&
      !(check_not_oversized (params->start, error) && check_not_oversized (params->stop, error) &&
        check_not_oversized (params->step, error)))
    return FALSE;
  if (!(is_whole ? measure_integers (params, &sequence, error)
                 : measure_floats (params, &sequence, error)))
    return FALSE;
  if (params->dtype == TFG_DTYPE_NONE)
    params->dtype = is_whole ? TFG_DTYPE_INT64 : TFG_DTYPE_FLOAT32;

  return set_sequence_output (inference, params->start, sequence, params->dtype, error);
}

static const TfgParam arange_params[] = {
  TFG_PARAM (TfgArangeParams, start, SCALAR, "0", N_ ("The first value.")),
  TFG_PARAM (TfgArangeParams, stop, SCALAR, NULL, N_ ("Where the values end. It is left out.")),
  TFG_PARAM (TfgArangeParams, step, SCALAR, "1", N_ ("The distance from one value to the next.")),
  TFG_PARAM (TfgArangeParams,
             dtype,
             DTYPE,
             "none",
             N_ ("The dtype of the result. By default it is int64 if all three numbers are "
                 "integers, and float32 if not.")),
  { NULL },
};

TFG_DEFINE_OP (arange,
               .description = N_ ("Values a given step apart."),
               .flags = TFG_OP_CONSTANT,
               .params = arange_params,
               .params_size = sizeof (TfgArangeParams),
               .infer = arange_infer,
               .element_cost = 4);

static gboolean
linspace_infer (TfgInference *inference, GError **error)
{
  const TfgLinspaceParams *params = inference->params;
  double last = params->num == 1 ? params->start : params->stop;

  if (!params->endpoint && params->num > 1)
    last -= (params->stop - params->start) / (double) params->num;

  return tfg_creation_check_finite ("start", params->start, error) &&
         tfg_creation_check_finite ("stop", params->stop, error) &&
         tfg_creation_check_finite ("stop - start", params->stop - params->start, error) &&
         set_sequence_output (inference, TFG_SCALAR_FLOAT (floor (params->start)),
                              (Sequence){ params->num, TFG_SCALAR_FLOAT (floor (last)) },
                              params->dtype, error);
}

static const TfgParam linspace_params[] = {
  TFG_PARAM (TfgLinspaceParams, start, FLOAT, NULL, N_ ("The first value.")),
  TFG_PARAM (TfgLinspaceParams, stop, FLOAT, NULL, N_ ("The end of the interval.")),
  TFG_PARAM (TfgLinspaceParams, num, INT, "50", N_ ("The number of values."), .maximum = INFINITY),
  TFG_PARAM (TfgLinspaceParams, endpoint, BOOL, "true", N_ ("Whether stop is the last value.")),
  TFG_DTYPE_PARAM (TfgLinspaceParams, "float32"),
  { NULL },
};

TFG_DEFINE_OP (
    linspace,
    .description = N_ ("A given number of evenly spaced values. Integers are rounded down."),
    .flags = TFG_OP_CONSTANT,
    .params = linspace_params,
    .params_size = sizeof (TfgLinspaceParams),
    .infer = linspace_infer,
    .element_cost = 4);

static gboolean
eye_infer (TfgInference *inference, GError **error)
{
  TfgEyeParams *params = inference->params;

  if (params->columns == TFG_INT_NONE)
    params->columns = params->rows;
  return tfg_creation_set_output (inference, (TfgShape){ 2, { params->rows, params->columns } },
                                  params->dtype, error);
}

static const TfgParam eye_params[] = {
  TFG_PARAM (TfgEyeParams, rows, INT, NULL, N_ ("The number of rows.")),
  TFG_PARAM (TfgEyeParams, columns, INT, "none", N_ ("The number of columns, if it differs.")),
  TFG_PARAM (TfgEyeParams,
             offset,
             INT,
             "0",
             N_ ("How far the diagonal is to the right of the main one.")),
  TFG_DTYPE_PARAM (TfgEyeParams, "float32"),
  { NULL },
};

TFG_DEFINE_OP (eye,
               .description = N_ ("A matrix with ones on a diagonal and zeros elsewhere."),
               .flags = TFG_OP_CONSTANT,
               .params = eye_params,
               .params_size = sizeof (TfgEyeParams),
               .infer = eye_infer);
