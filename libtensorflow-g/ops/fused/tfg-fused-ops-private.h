#pragma once

#include "tfg-linear-ops-private.h"

/* The operators that the graph passes put in place of several others. They serve inference in
 * float32, and have no gradients. */

/* A packed weight is (panels, depth, TFG_PACKED_WIDTH). Each panel holds so many outputs, and the
 * last is filled up with zeros. The form depends neither on the processor nor on the shape of the
 * input. */
#define TFG_PACKED_WIDTH 16

/* The depth is (runs, taps, the input channels of a run). Short runs keep the taps of a channel
 * close together, and off each other's cache sets. */
static inline gint64
tfg_packed_get_run (gint64 channels)
{
  return channels % TFG_PACKED_WIDTH == 0 ? TFG_PACKED_WIDTH : channels;
}

typedef enum
{
  /* (outputs, inputs, kernel…) */
  TFG_WEIGHT_CHANNELS_FIRST,
  /* (outputs, kernel…, inputs) */
  TFG_WEIGHT_CHANNELS_LAST,
  /* (kernel…, inputs, outputs) */
  TFG_WEIGHT_OUTPUTS_LAST,
} TfgWeightOrder;

typedef struct
{
  TfgWeightOrder order;
} TfgPackParams;

typedef enum
{
  TFG_FINISH_NONE,
  TFG_FINISH_CLIP,
  TFG_FINISH_LEAKY_RELU,
  TFG_FINISH_GELU,
  TFG_FINISH_TANH_GELU,
  TFG_FINISH_SIGMOID,
  TFG_FINISH_SILU,
} TfgFinishFunction;

/* What is applied to a sum after the bias and the residual have been added. */
typedef struct
{
  TfgFinishFunction function;
  /* The bounds of a clip. */
  double low;
  double high;
  /* The slope of a leaky relu. */
  double alpha;
} TfgFinish;

/* The inputs of packed_product and packed_convolution. The bias gives the number of outputs, and
 * the residual, which is optional, has the shape of the result. */
enum
{
  TFG_PACKED_X,
  TFG_PACKED_WEIGHT,
  TFG_PACKED_BIAS,
  TFG_PACKED_RESIDUAL,
};

/* A product has no use for @window. A convolution has its channels last, and one group or one for
 * each channel. */
typedef struct
{
  TfgWindowParams window;
  TfgFinish finish;
} TfgPackedParams;

/* The inputs of packed_bottleneck, which is three packed convolutions of two axes in a row: one of
 * one group, a 3 × 3 one with a group for each channel, and a 1 × 1 one. Each has its weight and
 * then its bias. The residual is optional. */
enum
{
  TFG_BOTTLENECK_X,
  TFG_BOTTLENECK_FIRST,
  TFG_BOTTLENECK_DEPTHWISE = TFG_BOTTLENECK_FIRST + 2,
  TFG_BOTTLENECK_LAST = TFG_BOTTLENECK_DEPTHWISE + 2,
  TFG_BOTTLENECK_RESIDUAL = TFG_BOTTLENECK_LAST + 2,
};

typedef struct
{
  /* The window of the first convolution, and the finish of the last. */
  TfgPackedParams outer;
  /* Of the depthwise one, along both axes. */
  gint64 inner_stride;
  gint64 inner_padding;
  gint64 inner_padding_after;
  /* The first two results are clipped to these bounds. */
  double inner_low;
  double inner_high;
} TfgBottleneckParams;

/* The parameters of a bottleneck's depthwise convolution. */
TfgWindowParams tfg_bottleneck_get_inner_window (const TfgBottleneckParams *params,
                                                 gint64 channels);

/* The inputs of attention. The mask is optional. */
enum
{
  TFG_ATTENTION_QUERY,
  TFG_ATTENTION_KEY,
  TFG_ATTENTION_VALUE,
  TFG_ATTENTION_MASK,
};

/* softmax (@scale · query · keyᵀ + mask) · value, on arrays of (batches…, positions, features) with
 * equal batch axes. The operator transposes for itself: each list says which of an array's own axes
 * stands at each of those places. The query and the output keep their features last. The mask
 * broadcasts to the scores, but has their last axis in full. */
typedef struct
{
  double scale;
  TfgShape query_axes;
  TfgShape key_axes;
  TfgShape value_axes;
  TfgShape output_axes;
} TfgAttentionParams;

extern const TfgOp tfg_op_pack_weight;
extern const TfgOp tfg_op_packed_product;
extern const TfgOp tfg_op_packed_convolution;
extern const TfgOp tfg_op_packed_bottleneck;
extern const TfgOp tfg_op_attention;
