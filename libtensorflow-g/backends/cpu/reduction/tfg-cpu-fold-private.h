#pragma once

#include "tfg-cpu-kernel-private.h"

/* The inner loops of reductions. They work in four dtypes: float32, float64, int64 and uint64. */

typedef enum
{
  TFG_FOLD_SUM,
  TFG_FOLD_PRODUCT,
  TFG_FOLD_MAX,
  TFG_FOLD_MIN,
  /* These are for floats only. The sum of the squared distances from a center. */
  TFG_FOLD_SQUARES,
  TFG_FOLD_ABS_SUM,
  TFG_FOLD_ABS_MAX,
  TFG_N_FOLDS,
} TfgFoldKind;

/* The most results that one call can give. */
#define TFG_FOLD_MAX_RESULTS 512

/* Reduces each of @n_blocks blocks, which follow each other, from @n_rows rows to one. A row has
 * @width elements, and starts @stride elements after the last. */
typedef struct
{
  gconstpointer data;
  gint64 n_blocks;
  gint64 n_rows;
  gint64 width;
  gint64 stride;
  /* These have a row for each block. Only TFG_FOLD_SQUARES uses the values of @centers. */
  gconstpointer centers;
  gpointer results;
} TfgFold;

typedef void (*TfgFoldFunc) (const TfgFold *fold);

/* Converts to the dtype that tfg_fold_get_dtype() names. */
typedef void (*TfgWidenFunc) (gpointer to, gconstpointer from, gint64 length);

typedef struct
{
  TfgFoldFunc fold[TFG_N_DTYPES][TFG_N_FOLDS];
  TfgWidenFunc widen[TFG_N_DTYPES];
} TfgFoldLoops;

/* Those of the current level. */
const TfgFoldLoops *tfg_fold_get_loops (void);

static inline TfgDType
tfg_fold_get_dtype (TfgDType dtype)
{
  if (tfg_dtype_is_float (dtype))
    return dtype == TFG_DTYPE_FLOAT64 ? dtype : TFG_DTYPE_FLOAT32;
  return tfg_dtype_kind (dtype) == TFG_KIND_SIGNED ? TFG_DTYPE_INT64 : TFG_DTYPE_UINT64;
}
