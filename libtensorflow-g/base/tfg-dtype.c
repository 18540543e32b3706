#include "config.h"

#include "tfg-dtype-private.h"
#include "tfg-error-private.h"

/**
 * SECTION:tfg-dtype
 * @title: Dtypes
 * @short_description: The types of array elements
 *
 * Operators promote mixed dtypes by the rules of NumPy 2. bfloat16, which NumPy lacks, promotes
 * as float16 does; the two together give float32.
 */

G_DEFINE_ENUM_TYPE (TfgDType,
                    tfg_dtype,
                    G_DEFINE_ENUM_VALUE (TFG_DTYPE_FLOAT32, "float32"),
                    G_DEFINE_ENUM_VALUE (TFG_DTYPE_FLOAT64, "float64"),
                    G_DEFINE_ENUM_VALUE (TFG_DTYPE_FLOAT16, "float16"),
                    G_DEFINE_ENUM_VALUE (TFG_DTYPE_BFLOAT16, "bfloat16"),
                    G_DEFINE_ENUM_VALUE (TFG_DTYPE_INT8, "int8"),
                    G_DEFINE_ENUM_VALUE (TFG_DTYPE_INT16, "int16"),
                    G_DEFINE_ENUM_VALUE (TFG_DTYPE_INT32, "int32"),
                    G_DEFINE_ENUM_VALUE (TFG_DTYPE_INT64, "int64"),
                    G_DEFINE_ENUM_VALUE (TFG_DTYPE_UINT8, "uint8"),
                    G_DEFINE_ENUM_VALUE (TFG_DTYPE_UINT16, "uint16"),
                    G_DEFINE_ENUM_VALUE (TFG_DTYPE_UINT32, "uint32"),
                    G_DEFINE_ENUM_VALUE (TFG_DTYPE_UINT64, "uint64"),
                    G_DEFINE_ENUM_VALUE (TFG_DTYPE_BOOL, "bool"))

const TfgDTypeInfo tfg_dtype_infos[TFG_N_DTYPES] = {
  [TFG_DTYPE_FLOAT32] = { "float32", 4, TFG_KIND_FLOAT },
  [TFG_DTYPE_FLOAT64] = { "float64", 8, TFG_KIND_FLOAT },
  [TFG_DTYPE_FLOAT16] = { "float16", 2, TFG_KIND_FLOAT },
  [TFG_DTYPE_BFLOAT16] = { "bfloat16", 2, TFG_KIND_FLOAT },
  [TFG_DTYPE_INT8] = { "int8", 1, TFG_KIND_SIGNED },
  [TFG_DTYPE_INT16] = { "int16", 2, TFG_KIND_SIGNED },
  [TFG_DTYPE_INT32] = { "int32", 4, TFG_KIND_SIGNED },
  [TFG_DTYPE_INT64] = { "int64", 8, TFG_KIND_SIGNED },
  [TFG_DTYPE_UINT8] = { "uint8", 1, TFG_KIND_UNSIGNED },
  [TFG_DTYPE_UINT16] = { "uint16", 2, TFG_KIND_UNSIGNED },
  [TFG_DTYPE_UINT32] = { "uint32", 4, TFG_KIND_UNSIGNED },
  [TFG_DTYPE_UINT64] = { "uint64", 8, TFG_KIND_UNSIGNED },
  [TFG_DTYPE_BOOL] = { "bool", 1, TFG_KIND_BOOL },
};

gboolean
tfg_dtype_check (TfgDType dtype, GError **error)
{
  if ((guint) dtype >= TFG_N_DTYPES)
    return tfg_fail (error, TFG_ERROR_DTYPE, _ ("%d is not a dtype"), (int) dtype);
  return TRUE;
}

TfgDType
tfg_dtype_promote_to_float (TfgDType dtype)
{
  if (tfg_dtype_is_float (dtype))
    return dtype;
  if (tfg_dtype_size (dtype) == 1)
    return TFG_DTYPE_FLOAT16;
  return tfg_dtype_size (dtype) == 2 ? TFG_DTYPE_FLOAT32 : TFG_DTYPE_FLOAT64;
}

static TfgDType
wider (TfgDType a, TfgDType b)
{
  return tfg_dtype_size (a) >= tfg_dtype_size (b) ? a : b;
}

TfgDType
tfg_dtype_promote (TfgDType a, TfgDType b)
{
  if (a == b)
    return a;

  TfgDType low = tfg_dtype_kind (a) < tfg_dtype_kind (b) ? a : b;
  TfgDType high = low == a ? b : a;

  if (tfg_dtype_is_half (low) && tfg_dtype_is_half (high))
    return TFG_DTYPE_FLOAT32;
  if (tfg_dtype_kind (low) == tfg_dtype_kind (high))
    return wider (low, high);
  if (low == TFG_DTYPE_BOOL)
    return high;
  if (tfg_dtype_is_float (high))
    return wider (high, tfg_dtype_promote_to_float (low));

  switch (tfg_dtype_size (low))
    {
    case 1:
      return wider (high, TFG_DTYPE_INT16);
    case 2:
      return wider (high, TFG_DTYPE_INT32);
    case 4:
      return TFG_DTYPE_INT64;
    default:
      return TFG_DTYPE_FLOAT64;
    }
}

/**
 * tfg_dtype_get_name:
 * @dtype: a dtype
 *
 * Gets the name of a dtype, such as "float32".
 *
 * Returns: the name, or "invalid"
 */
const char *
tfg_dtype_get_name (TfgDType dtype)
{
  return tfg_dtype_check (dtype, NULL) ? tfg_dtype_infos[dtype].name : "invalid";
}

/**
 * tfg_dtype_get_size:
 * @dtype: a dtype
 *
 * Gets the size of one element.
 *
 * Returns: the size in bytes, or 0 if @dtype is not a dtype
 */
gsize
tfg_dtype_get_size (TfgDType dtype)
{
  return tfg_dtype_check (dtype, NULL) ? tfg_dtype_size (dtype) : 0;
}

/**
 * tfg_dtype_parse:
 * @name: a name, such as "float32"
 * @dtype: (out): where to store the dtype
 * @error: where to store an error
 *
 * Finds a dtype by its name.
 *
 * Returns: whether a dtype has that name
 */
gboolean
tfg_dtype_parse (const char *name, TfgDType *dtype, GError **error)
{
  g_return_val_if_fail (name != NULL && dtype != NULL, FALSE);

  for (guint i = 0; i < TFG_N_DTYPES; i++)
    if (g_str_equal (name, tfg_dtype_infos[i].name))
      {
        *dtype = i;
        return TRUE;
      }

  return tfg_fail (error, TFG_ERROR_DTYPE, _ ("there is no dtype “%s”"), name);
}
