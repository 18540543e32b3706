#pragma once

#include "tfg-basic-ops-private.h"

typedef struct
{
  gint64 axis;
} TfgSoftmaxParams;

typedef enum
{
  TFG_LOSS_MEAN,
  TFG_LOSS_SUM,
  TFG_LOSS_NONE,
} TfgLossReduction;

typedef struct
{
  gint64 axis;
  TfgLossReduction reduction;
  double label_smoothing;
  gint64 ignored_label;
} TfgCrossEntropyParams;

typedef struct
{
  TfgLossReduction reduction;
} TfgSquaredErrorParams;

/* For batch and layer normalization; the second has no @momentum. */
typedef struct
{
  gint64 axis;
  double epsilon;
  double momentum;
} TfgNormalizationParams;

/* The inputs of both normalizations, and their outputs. The statistics are float64. */
enum
{
  TFG_NORM_X,
  TFG_NORM_GAMMA,
  TFG_NORM_BETA,
  TFG_NORM_RUNNING_MEAN,
  TFG_NORM_RUNNING_VARIANCE,
};

enum
{
  TFG_NORM_OUTPUT,
  TFG_NORM_MEAN,
  TFG_NORM_INVERSE_DEVIATION,
};

/* The inputs of their backward operators, whose outputs are numbered as the forward inputs are. */
enum
{
  TFG_NORM_BACKWARD_X,
  TFG_NORM_BACKWARD_GAMMA,
  TFG_NORM_BACKWARD_HEAD,
  TFG_NORM_BACKWARD_MEAN,
  TFG_NORM_BACKWARD_INVERSE_DEVIATION,
};

typedef struct
{
  double rate;
} TfgDropoutParams;

extern const TfgOp tfg_op_squared_error;

/* Casts the first @n_inputs inputs to the float that holds them all, and gives output 0 the type
 * of input 0. */
void tfg_neural_promote (TfgInference *inference, guint n_inputs);

/* Fails, naming the input, unless it has @shape. */
gboolean tfg_neural_check_shape (const TfgInference *inference,
                                 guint input,
                                 const TfgShape *shape,
                                 GError **error);
