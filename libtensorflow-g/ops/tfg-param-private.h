#pragma once

#include "tfg-scalar-private.h"
#include "tfg-shape-private.h"

/* An operator's parameters are a plain struct without pointers, so it can be copied into a task.
 * A table of TfgParam describes its fields: parsing, range checks and documentation all come from
 * that table. The comments give each type's field. */
typedef enum
{
  TFG_PARAM_INT,    /* gint64 */
  TFG_PARAM_FLOAT,  /* double */
  TFG_PARAM_BOOL,   /* gboolean */
  TFG_PARAM_CHOICE, /* an enum: the index into @choices */
  TFG_PARAM_DTYPE,  /* TfgDType */
  TFG_PARAM_INTS,   /* TfgShape: "(3, 3)", "[3,3]", "()" or a bare "3" */
  TFG_PARAM_SCALAR, /* TfgScalar */
} TfgParamType;

/* What a field holds when its value is "none", which only a parameter with that default takes.
 * A float holds NaN. Inside a list, "none" is TFG_INT_NONE, if the parameter is @sparse. */
#define TFG_INT_NONE G_MININT64
#define TFG_DTYPE_NONE ((TfgDType) TFG_N_DTYPES)
#define TFG_INTS_NONE ((TfgShape){ .ndim = -1 })
#define TFG_KIND_NONE ((TfgKind) (TFG_KIND_FLOAT + 1))
#define TFG_SCALAR_NONE ((TfgScalar){ .kind = TFG_KIND_NONE })

#define TFG_MAX_PARAMS_SIZE 768

typedef struct
{
  const char *name;
  TfgParamType type;
  gsize offset;
  /* The default as a user would write it; NULL if the parameter is required. */
  const char *fallback;
  /* Marked with N_(). */
  const char *description;

  const char *const *choices;
  /* Inclusive bounds on a number or on each item of a list, checked unless both are 0. */
  double minimum;
  double maximum;
  gboolean sparse;
} TfgParam;

/* TFG_PARAM (TfgSortParams, axis, INT, "-1", N_("The axis to sort along."), .minimum = …) */
#define TFG_PARAM(Struct, field, kind, fallback_, ...)                                             \
  {                                                                                                \
    .name = #field, .type = TFG_PARAM_##kind, .offset = offsetof (Struct, field),                  \
    .fallback = fallback_, .description = __VA_ARGS__                                              \
  }

/* For an initializer: `.params = TFG_PARAMS (TFG_PARAM (…), …)`, `.choices = TFG_NAMES ("a", "b")`.
 */
#define TFG_PARAMS(...) ((const TfgParam[]){ __VA_ARGS__, { NULL } })
#define TFG_NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Fills @values, of @size bytes, from "name=value" strings and the defaults. @table and
 * @assignments may be NULL. */
gboolean tfg_params_parse (const TfgParam *table,
                           const char *const *assignments,
                           gpointer values,
                           gsize size,
                           GError **error);
