#pragma once

#include "tfg-op-private.h"

/* The operators behind metrics and iterators. */

/* Adds the sum and the count of input 1 to input 0, a pair of float64. Its output is a 0-d zero,
 * which is there to carry the error if the task is skipped. */
extern const TfgOp tfg_op_accumulate;

typedef struct
{
  gint64 length;
  gboolean shuffle;
  /* If negative, the call's own random stream stands in for the seed and the epoch. */
  gint64 seed;
  gint64 epoch;
} TfgSampleOrderParams;

/* The int64 indices from 0 to @length - 1. */
extern const TfgOp tfg_op_sample_order;
