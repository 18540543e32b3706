#pragma once

#include "tfg-builder-private.h"

/* What the dialects share. Both state their steps as an operator's name and a text of parameters.
 */

typedef struct
{
  TfgValue *const *items;
  guint length;
} TfgValues;

#define TFG_VALUES(...)                                                                            \
  ((TfgValues){ (TfgValue *const[]){ __VA_ARGS__ },                                                \
                sizeof ((TfgValue *const[]){ __VA_ARGS__ }) / sizeof (TfgValue *) })
#define TFG_NO_VALUES ((TfgValues){ NULL, 0 })

/* No operator of ours has more parameters, and no value is longer than a list. */
#define TFG_MAX_ASSIGNMENTS 12
#define TFG_MAX_PARAMS_TEXT (TFG_MAX_ASSIGNMENTS * sizeof (TfgShapeText))

/* Fills @params from @text, which is changed. Each assignment in it ends at a semicolon or at the
 * end; NULL has none. */
gboolean tfg_dialect_parse_params (const TfgOp *op, char *text, gpointer params, GError **error);

/* A number as a parameter, valid until the end of the enclosing statement. */
typedef struct
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];
} TfgNumberText;

TfgNumberText tfg_dialect_format_number (TfgScalar number);

#define TFG_SCALAR_TEXT(scalar) (tfg_dialect_format_number (scalar).text)
#define TFG_FLOAT_TEXT(number) TFG_SCALAR_TEXT (TFG_SCALAR_FLOAT (number))
