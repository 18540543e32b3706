#pragma once

#include "tfg-dtype-private.h"

/* A number that has a kind but no width, like a Python number under NumPy 2's rules. An integer
 * is TFG_KIND_UNSIGNED only above G_MAXINT64; a bool is held in @integer. */
typedef struct
{
  TfgKind kind;
  /* An integer beyond 64 bits. It is held as a float, but promotes as an integer, and so is out of
   * range wherever an integer dtype results. */
  gboolean is_oversized;
  union
  {
    gint64 integer;
    guint64 natural;
    double real;
  };
} TfgScalar;

#define TFG_SCALAR_INT(value) ((TfgScalar){ .kind = TFG_KIND_SIGNED, .integer = (value) })
#define TFG_SCALAR_FLOAT(value) ((TfgScalar){ .kind = TFG_KIND_FLOAT, .real = (value) })

/* For languages with one number type: a whole value that a double holds exactly is an integer. */
TfgScalar tfg_scalar_from_number (double value);

double tfg_scalar_to_double (TfgScalar scalar);

/* Reads "true", "false", an integer or a float ("1.0", "1e3", "inf", "nan") in any locale. */
gboolean tfg_scalar_parse (const char *text, TfgScalar *scalar);

/* The dtype of `array ∘ scalar`: the array's, unless the scalar is of a higher kind. */
TfgDType tfg_scalar_promote (TfgScalar scalar, TfgDType dtype);

/* Fails if @dtype is an integer that cannot hold @scalar's whole part. */
gboolean tfg_scalar_check_range (TfgScalar scalar, TfgDType dtype, GError **error);

/* Converts to and from one element in memory. Integers wrap; a float that becomes an integer is
 * truncated, saturating at 64 bits, and NaN becomes 0. */
void tfg_scalar_store (TfgScalar scalar, TfgDType dtype, gpointer element);
TfgScalar tfg_scalar_load (TfgDType dtype, gconstpointer element);
