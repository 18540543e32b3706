#pragma once

#include "tfg-op-private.h"

typedef enum
{
  TFG_ACTIVATION_NONE,
  TFG_ACTIVATION_RELU,
} TfgActivation;

typedef enum
{
  TFG_LAYOUT_CHANNELS_FIRST,
  TFG_LAYOUT_CHANNELS_LAST,
} TfgLayout;

/* The inputs of fully_connected, convolution and deconvolution. */
enum
{
  TFG_AFFINE_X,
  TFG_AFFINE_WEIGHT,
  TFG_AFFINE_BIAS,
};

typedef struct
{
  gboolean transpose_a;
  gboolean transpose_b;
} TfgMatmulParams;

typedef struct
{
  TfgActivation activation;
} TfgFullyConnectedParams;

/* (gradient, output) gives the gradient before the activation, which is empty if there is no
 * activation, and its sum over all axes but @axis, which is empty unless @bias_wanted. */
typedef struct
{
  TfgActivation activation;
  int axis;
  gboolean bias_wanted;
} TfgBiasActivationParams;

/* For convolutions and pools. The rules leave one item for each spatial axis in every list. */
typedef struct
{
  TfgShape kernel;
  TfgShape stride;
  TfgShape padding;
  TfgShape padding_after;
  TfgShape dilation;
  TfgLayout layout;

  gint64 groups;
  TfgActivation activation;
  TfgShape output_padding;

  gboolean ceil_mode;
  gboolean count_padding;

  /* For the backward operators: the forward call's x, and which of its inputs want a gradient. */
  TfgShape x_shape;
  guint32 wanted;
} TfgWindowParams;

/* The inputs of convolution_backward; the gradient stands in for any that is not read. Its outputs
 * are the gradients of x, the weight and the bias, each empty unless wanted. */
enum
{
  TFG_BACKWARD_GRADIENT,
  TFG_BACKWARD_X,
  TFG_BACKWARD_WEIGHT,
  TFG_BACKWARD_OUTPUT,
};

/* A convolution of more multiplications than this never runs inside a push. */
#define TFG_TINY_CONVOLUTION 2048

extern const TfgOp tfg_op_matmul;
extern const TfgOp tfg_op_fully_connected;
extern const TfgOp tfg_op_bias_activation_backward;
extern const TfgOp tfg_op_convolution;
extern const TfgOp tfg_op_convolution_backward;
extern const TfgOp tfg_op_deconvolution;
extern const TfgOp tfg_op_max_pool;
extern const TfgOp tfg_op_max_pool_backward;
extern const TfgOp tfg_op_average_pool;
extern const TfgOp tfg_op_average_pool_backward;

static inline int
tfg_layout_channel_axis (TfgLayout layout, int ndim)
{
  return layout == TFG_LAYOUT_CHANNELS_FIRST ? 1 : ndim - 1;
}

static inline int
tfg_layout_spatial_axis (TfgLayout layout)
{
  return layout == TFG_LAYOUT_CHANNELS_FIRST ? 2 : 1;
}
