#pragma once

#include "tfg-macros.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_DTYPE:
 *
 * The #GType of #TfgDType.
 */
#define TFG_TYPE_DTYPE (tfg_dtype_get_type ())

/**
 * TfgDType:
 * @TFG_DTYPE_FLOAT32: IEEE single precision
 * @TFG_DTYPE_FLOAT64: IEEE double precision
 * @TFG_DTYPE_FLOAT16: IEEE half precision
 * @TFG_DTYPE_BFLOAT16: the upper 16 bits of single precision
 * @TFG_DTYPE_INT8: signed, 8 bits
 * @TFG_DTYPE_INT16: signed, 16 bits
 * @TFG_DTYPE_INT32: signed, 32 bits
 * @TFG_DTYPE_INT64: signed, 64 bits
 * @TFG_DTYPE_UINT8: unsigned, 8 bits
 * @TFG_DTYPE_UINT16: unsigned, 16 bits
 * @TFG_DTYPE_UINT32: unsigned, 32 bits
 * @TFG_DTYPE_UINT64: unsigned, 64 bits
 * @TFG_DTYPE_BOOL: one byte, 0 or 1
 *
 * The type of an array's elements.
 */
typedef enum
{
  TFG_DTYPE_FLOAT32,
  TFG_DTYPE_FLOAT64,
  TFG_DTYPE_FLOAT16,
  TFG_DTYPE_BFLOAT16,
  TFG_DTYPE_INT8,
  TFG_DTYPE_INT16,
  TFG_DTYPE_INT32,
  TFG_DTYPE_INT64,
  TFG_DTYPE_UINT8,
  TFG_DTYPE_UINT16,
  TFG_DTYPE_UINT32,
  TFG_DTYPE_UINT64,
  TFG_DTYPE_BOOL,
} TfgDType;

TFG_AVAILABLE_IN_ALL
GType tfg_dtype_get_type (void);
TFG_AVAILABLE_IN_ALL
const char *tfg_dtype_get_name (TfgDType dtype);
TFG_AVAILABLE_IN_ALL
gsize tfg_dtype_get_size (TfgDType dtype);
TFG_AVAILABLE_IN_ALL
gboolean tfg_dtype_parse (const char *name, TfgDType *dtype, GError **error);

G_END_DECLS
