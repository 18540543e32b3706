#pragma once

#include "tfg-cpu-kernel-private.h"
#include "tfg-key-math-private.h"

/* Reads @count elements of @data that are @stride apart, from element @first on. */
void tfg_keys_load (guint64 *keys,
                    TfgKeyOrder order,
                    gconstpointer data,
                    gint64 first,
                    gint64 count,
                    gint64 stride);

/* The same for elements of at most 32 bits. Narrow keys are compared as signed numbers. */
void tfg_narrow_keys_load (gint32 *keys,
                           TfgKeyOrder order,
                           gconstpointer data,
                           gint64 first,
                           gint64 count,
                           gint64 stride);

/* The functions below may read so many keys past the last. */
#define TFG_KEY_PADDING 16
#define TFG_FEW_KEYS 256

/* Drops most of the keys that are not among the first @k, if that is quick, and moves the others to
 * the front, in order. Gives their @positions, and returns how many they are. */
gint64 tfg_narrow_keys_shortlist (gint32 *keys, gint64 count, gint64 k, gint32 *positions);

/* Writes the @positions of at most TFG_FEW_KEYS keys to @ordered, in the keys' stable order. */
void tfg_narrow_keys_order_few (const gint32 *keys,
                                const gint32 *positions,
                                gint64 count,
                                gint64 *ordered);
