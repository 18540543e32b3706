#include "config.h"

#include <math.h>

#include "tfg-mxnet-private.h"

typedef struct
{
  int act_type;
} Activation;

typedef struct
{
  enum
  {
    LEAKY_LEAKY,
    LEAKY_ELU,
    LEAKY_SELU,
    LEAKY_GELU,
    LEAKY_PRELU,
    LEAKY_RRELU
  } act_type;
  double slope;
  double lower_bound;
  double upper_bound;
} LeakyRelu;

typedef struct
{
  gint64 axis;
  double temperature;
  TfgDType dtype;
  gboolean use_length;
} Softmax;

typedef struct
{
  double p;
  enum
  {
    DROP_IN_TRAINING,
    DROP_ALWAYS
  } mode;
  TfgShape axes;
  TfgScalar cudnn_off;
} Dropout;

typedef struct
{
  double eps;
  double momentum;
  gboolean fix_gamma;
  gboolean use_global_stats;
  gboolean output_mean_var;
  gint64 axis;
  gboolean cudnn_off;
} Normalization;

static void
translate_activation (TfgMxnetCall *call)
{
  static const char *const ours[] = { "relu", "sigmoid", "tanh", "softplus", "softsign" };
  const Activation *attributes = call->attributes;

  tfg_mxnet_give (call, ours[attributes->act_type], TFG_INPUTS (call), NULL);
}

/* A vector of slopes has one for each channel. */
static void
give_prelu (TfgMxnetCall *call)
{
  TfgValue *x = call->inputs[0];
  TfgShape shape = *tfg_mxnet_get_shape (call, call->inputs[1]);

  if (shape.ndim == 1)
    while (shape.ndim < call->shape->ndim - 1)
      shape.dims[shape.ndim++] = 1;

  TfgValue *slopes = tfg_mxnet_reshape (call, call->inputs[1], &shape);
  TfgValue *scaled = tfg_mxnet_apply (call, "multiply", TFG_VALUES (x, slopes), NULL);
  TfgValue *positive = tfg_mxnet_with_number (call, "greater", x, 0);
  tfg_mxnet_give (call, "where", TFG_VALUES (positive, x, scaled), NULL);
}

static void
translate_leaky_relu (TfgMxnetCall *call)
{
  static const char *const ours[] = { "leaky_relu", "elu", "selu", "gelu" };
  const LeakyRelu *attributes = call->attributes;

  if (!tfg_mxnet_refuse (call, attributes->act_type == LEAKY_RRELU, "act_type=rrelu") ||
      !tfg_mxnet_check_n_inputs (call, attributes->act_type == LEAKY_PRELU ? 2 : 1))
    return;

  if (attributes->act_type == LEAKY_PRELU)
    give_prelu (call);
  else if (attributes->act_type <= LEAKY_ELU)
    tfg_mxnet_give (call, ours[attributes->act_type], TFG_INPUTS (call), "alpha=%s",
                    TFG_FLOAT_TEXT (attributes->slope));
  else
    tfg_mxnet_give (call, ours[attributes->act_type], TFG_INPUTS (call), NULL);
}

static void
give_softmax (TfgMxnetCall *call, TfgValue *x)
{
  const Softmax *attributes = call->attributes;

  tfg_mxnet_refuse (call, attributes->use_length || call->n_inputs > 1, "use_length=True");
  if (attributes->dtype != TFG_DTYPE_NONE)
    call->dtype = attributes->dtype;
  x = tfg_mxnet_cast (call, x, call->dtype);
  if (!isnan (attributes->temperature))
    x = tfg_mxnet_with_number (call, "divide", x, attributes->temperature);
  tfg_mxnet_give (call, call->op->counterpart, TFG_VALUES (x), "axis=%s",
                  TFG_INT_TEXT (attributes->axis));
}

static void
translate_softmax (TfgMxnetCall *call)
{
  give_softmax (call, call->inputs[0]);
}

static void
translate_softmin (TfgMxnetCall *call)
{
  give_softmax (call, tfg_mxnet_apply (call, "negative", TFG_INPUTS (call), NULL));
}

static void
translate_dropout (TfgMxnetCall *call)
{
  const Dropout *attributes = call->attributes;
  TfgShape shape = *call->shape;

  if (attributes->mode == DROP_ALWAYS)
    call->mode = TFG_MODE_TRAINING;
  if (attributes->axes.ndim == 0)
    {
      tfg_mxnet_give (call, "dropout", TFG_INPUTS (call), "rate=%s",
                      TFG_FLOAT_TEXT (attributes->p));
      return;
    }

  for (int i = 0; i < attributes->axes.ndim; i++)
    {
      gint64 axis = attributes->axes.dims[i];

      if (tfg_mxnet_normalize_axis (call, &axis, shape.ndim))
        shape.dims[axis] = 1;
    }

  TfgValue *ones = tfg_mxnet_fill (call, &shape, 1);
  TfgValue *mask = tfg_mxnet_apply (call, "dropout", TFG_VALUES (ones), "rate=%s",
                                    TFG_FLOAT_TEXT (attributes->p));
  tfg_mxnet_give (call, "multiply", TFG_VALUES (call->inputs[0], mask), NULL);
}

static void
translate_batch_norm (TfgMxnetCall *call)
{
  const Normalization *attributes = call->attributes;
  TfgValue *const *inputs = call->inputs;
  TfgValue *gamma = inputs[1];

  tfg_mxnet_refuse (call, attributes->output_mean_var, "output_mean_var=True");
  if (attributes->fix_gamma)
    gamma = tfg_mxnet_replace (call, gamma,
                               tfg_mxnet_fill (call, tfg_mxnet_get_shape (call, gamma), 1));
  if (attributes->use_global_stats)
    call->mode = TFG_MODE_INFERENCE;

  tfg_mxnet_give (call, "batch_norm",
                  TFG_VALUES (inputs[0], gamma, inputs[2], inputs[3], inputs[4]),
                  "axis=%s;epsilon=%s;momentum=%s", TFG_INT_TEXT (attributes->axis),
                  TFG_FLOAT_TEXT (attributes->eps), TFG_FLOAT_TEXT (attributes->momentum));
}

static void
translate_layer_norm (TfgMxnetCall *call)
{
  const Normalization *attributes = call->attributes;

  tfg_mxnet_refuse (call, attributes->output_mean_var, "output_mean_var=True");

  TfgValue *x = tfg_mxnet_swap_axes (call, call->inputs[0], attributes->axis, -1);
  x = tfg_mxnet_apply (call, "layer_norm", TFG_VALUES (x, call->inputs[1], call->inputs[2]),
                       "epsilon=%s", TFG_FLOAT_TEXT (attributes->eps));
  tfg_mxnet_give_value (call, tfg_mxnet_swap_axes (call, x, attributes->axis, -1));
}

static const TfgParam activation_attributes[] = {
  TFG_ATTRIBUTE (Activation,
                 act_type,
                 CHOICE,
                 NULL,
                 .choices = TFG_NAMES ("relu", "sigmoid", "tanh", "softrelu", "softsign")),
  { NULL },
};

static const TfgParam leaky_relu_attributes[] = {
  TFG_ATTRIBUTE (LeakyRelu,
                 act_type,
                 CHOICE,
                 "leaky",
                 .choices = TFG_NAMES ("leaky", "elu", "selu", "gelu", "prelu", "rrelu")),
  TFG_ATTRIBUTE (LeakyRelu, slope, FLOAT, "0.25"),
  TFG_ATTRIBUTE (LeakyRelu, lower_bound, FLOAT, "0.125"),
  TFG_ATTRIBUTE (LeakyRelu, upper_bound, FLOAT, "0.334"),
  { NULL },
};

static const TfgParam softmax_attributes[] = {
  TFG_ATTRIBUTE (Softmax, axis, INT, "-1"),
  TFG_ATTRIBUTE (Softmax, temperature, FLOAT, "none"),
  TFG_ATTRIBUTE (Softmax, dtype, DTYPE, "none"),
  TFG_ATTRIBUTE (Softmax, use_length, BOOL, "false"),
  { NULL },
};

static const TfgParam dropout_attributes[] = {
  TFG_ATTRIBUTE (Dropout, p, FLOAT, "0.5", .maximum = 1),
  TFG_ATTRIBUTE (Dropout, mode, CHOICE, "training", .choices = TFG_NAMES ("training", "always")),
  TFG_ATTRIBUTE (Dropout, axes, INTS, "()"),
  TFG_ATTRIBUTE (Dropout, cudnn_off, SCALAR, "none"),
  { NULL },
};

static const TfgParam batch_norm_attributes[] = {
  TFG_ATTRIBUTE (Normalization, eps, FLOAT, "1e-3"),
  TFG_ATTRIBUTE (Normalization, momentum, FLOAT, "0.9"),
  TFG_ATTRIBUTE (Normalization, fix_gamma, BOOL, "true"),
  TFG_ATTRIBUTE (Normalization, use_global_stats, BOOL, "false"),
  TFG_ATTRIBUTE (Normalization, output_mean_var, BOOL, "false"),
  TFG_ATTRIBUTE (Normalization, axis, INT, "1"),
  TFG_ATTRIBUTE (Normalization, cudnn_off, BOOL, "false"),
  { NULL },
};

static const TfgParam layer_norm_attributes[] = {
  TFG_ATTRIBUTE (Normalization, axis, INT, "-1"),
  TFG_ATTRIBUTE (Normalization, eps, FLOAT, "1e-5"),
  TFG_ATTRIBUTE (Normalization, output_mean_var, BOOL, "false"),
  { NULL },
};

const TfgMxnetOp tfg_mxnet_neural_ops[] = {
  { "Activation", "data", translate_activation, activation_attributes },
  { "LeakyReLU", "data gamma", translate_leaky_relu, leaky_relu_attributes,
    .n_optional_inputs = 1 },
  { "softmax", "data length", translate_softmax, softmax_attributes, "softmax",
    .n_optional_inputs = 1, .free_inputs = TFG_BIT (1) },
  { "log_softmax", "data", translate_softmax, softmax_attributes, "log_softmax" },
  { "softmin", "data", translate_softmin, softmax_attributes, "softmax" },
  { "Dropout", "data", translate_dropout, dropout_attributes },
  /* The parameters of float16 data are float32. */
  { "BatchNorm", "data gamma beta moving_mean moving_var", translate_batch_norm,
    batch_norm_attributes, .free_inputs = ~TFG_BIT (0) },
  { "LayerNorm", "data gamma beta", translate_layer_norm, layer_norm_attributes },
  { NULL },
};
