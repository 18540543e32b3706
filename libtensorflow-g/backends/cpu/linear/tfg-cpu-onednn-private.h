#pragma once

#include <glib.h>

/* oneDNN's float32 primitives, the same for versions 2.6 and 3. Each runs on the calling thread
 * alone, and on any number of threads at once. */

typedef struct _TfgPrimitive TfgPrimitive;

typedef enum
{
  TFG_PRIMITIVE_MATMUL,
  TFG_PRIMITIVE_FORWARD,
  TFG_PRIMITIVE_BACKWARD_DATA,
  TFG_PRIMITIVE_BACKWARD_WEIGHTS,
} TfgPrimitiveKind;

#define TFG_PRIMITIVE_MAX_NDIM 6

/* In oneDNN's order of axes: (images, channels, spatial…) and (groups, outputs, inputs, taps…),
 * where a single group has no axis. */
typedef struct
{
  gint64 ndim;
  gint64 dims[TFG_PRIMITIVE_MAX_NDIM];
  gint64 steps[TFG_PRIMITIVE_MAX_NDIM];
} TfgPrimitiveArray;

/* The cache compares keys as bytes, so every field is 64 bits wide and unused items are 0. The
 * arrays are those of the forward direction. */
typedef struct
{
  gint64 kind;
  TfgPrimitiveArray source;
  TfgPrimitiveArray weight;
  TfgPrimitiveArray target;
  gint64 stride[3];
  gint64 dilation[3];
  gint64 padding[3];
  gint64 padding_after[3];
  /* Only a forward convolution can have one. */
  gint64 has_bias;
} TfgPrimitiveKey;

/* Finds or makes a primitive, which can take milliseconds. NULL if oneDNN has none, or only its
 * reference code. */
TfgPrimitive *tfg_primitive_get (const TfgPrimitiveKey *key);

/* Accepts NULL. */
void tfg_primitive_unref (TfgPrimitive *primitive);

/* In floats. */
gint64 tfg_primitive_get_scratch_size (const TfgPrimitive *primitive);

/* A convolution takes and gives its weight in an order of its own. The size is in floats. */
gint64 tfg_primitive_get_packed_size (const TfgPrimitive *primitive);
gboolean tfg_primitive_packs_alike (const TfgPrimitive *a, const TfgPrimitive *b);

/* Packs a weight or, for TFG_PRIMITIVE_BACKWARD_WEIGHTS, unpacks its gradient. */
gboolean tfg_primitive_reorder (TfgPrimitive *primitive, const float *from, float *to);

/* Overwrites the array that the primitive's kind computes, and reads the others. */
gboolean tfg_primitive_run (TfgPrimitive *primitive,
                            const float *source,
                            const float *weight,
                            const float *target,
                            const float *bias,
                            float *scratch);

#define TFG_PRIMITIVE_CACHE_LIMIT 256

typedef struct
{
  guint64 n_made;
  /* Requests for which oneDNN had nothing fast. */
  guint64 n_declined;
  guint n_cached;
} TfgPrimitiveCounts;

TfgPrimitiveCounts tfg_primitive_get_counts (void);
