#pragma once

#include "tfg-basic-ops-private.h"

/* The rule leaves all three numbers integers, or all three floats. */
typedef struct
{
  TfgScalar start;
  TfgScalar stop;
  TfgScalar step;
  TfgDType dtype;
} TfgArangeParams;

typedef struct
{
  double start;
  double stop;
  gint64 num;
  gboolean endpoint;
  TfgDType dtype;
} TfgLinspaceParams;

typedef struct
{
  gint64 rows;
  gint64 columns;
  gint64 offset;
  TfgDType dtype;
} TfgEyeParams;

typedef struct
{
  TfgShape shape;
  double low;
  double high;
  TfgDType dtype;
} TfgUniformParams;

typedef struct
{
  TfgShape shape;
  double mean;
  double deviation;
  TfgDType dtype;
} TfgNormalParams;

typedef struct
{
  TfgShape shape;
  TfgScalar low;
  TfgScalar high;
  TfgDType dtype;
} TfgIntegersParams;

typedef struct
{
  gint64 size;
  TfgDType dtype;
} TfgPermutationParams;

extern const TfgOp tfg_op_arange;
extern const TfgOp tfg_op_random_normal;
extern const TfgOp tfg_op_random_uniform;

/* For the rules of this family. */

#define TFG_SHAPE_PARAM(Struct)                                                                    \
  TFG_PARAM (Struct, shape, INTS, NULL, N_ ("The shape of the result."))
#define TFG_DTYPE_PARAM(Struct, fallback)                                                          \
  TFG_PARAM (Struct, dtype, DTYPE, fallback, N_ ("The dtype of the result."))

/* Sets the output's type and checks it. */
gboolean
tfg_creation_set_output (TfgInference *inference, TfgShape shape, TfgDType dtype, GError **error);

gboolean tfg_creation_check_finite (const char *name, double value, GError **error);

/* Orders two integers of any kind. */
gboolean tfg_integer_is_less (TfgScalar a, TfgScalar b);

/* Works out @high - @low, for integers in that order. */
gboolean tfg_integer_span (TfgScalar low, TfgScalar high, guint64 *span, GError **error);

/* @low + @distance, which must be below 2^64. */
TfgScalar tfg_integer_add (TfgScalar low, guint64 distance);
