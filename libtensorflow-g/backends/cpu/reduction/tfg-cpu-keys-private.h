#pragma once

#include "tfg-cpu-kernel-private.h"

/* Keys are unsigned numbers in the order of the elements that they stand for, so that one
 * algorithm orders every dtype. A key is no wider than its element; both zeros have one key. */

typedef struct
{
  TfgDType dtype;
  gboolean descending;
  /* Otherwise NaN comes last. */
  gboolean nan_first;
} TfgKeyOrder;

/* Reads @count elements of @data that are @stride apart, from element @first on. */
void tfg_keys_load (guint64 *keys,
                    TfgKeyOrder order,
                    gconstpointer data,
                    gint64 first,
                    gint64 count,
                    gint64 stride);
