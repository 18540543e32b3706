#include "config.h"

#include "tfg-elementwise-rules-private.h"

static const TfgParam leaky_relu_params[] = {
  TFG_PARAM (TfgAlphaParams, alpha, FLOAT, "0.01", N_ ("The slope below zero.")),
  { NULL },
};

static const TfgParam elu_params[] = {
  TFG_PARAM (TfgAlphaParams, alpha, FLOAT, "1", N_ ("The scale below zero.")),
  { NULL },
};

static const TfgParam gelu_params[] = {
  TFG_PARAM (TfgGeluParams,
             approximate,
             CHOICE,
             "none",
             N_ ("The approximation of Φ, if any."),
             .choices = TFG_NAMES ("none", "tanh")),
  { NULL },
};

TFG_DEFINE_FUNCTION_OPS (relu, SAME, outputs, N_ ("max(x, 0)."));

TFG_DEFINE_FUNCTION_OPS (leaky_relu,
                         FLOAT,
                         inputs,
                         N_ ("x above zero, and alpha · x below."),
                         .params = leaky_relu_params,
                         .params_size = sizeof (TfgAlphaParams));

TFG_DEFINE_FUNCTION_OPS (elu,
                         FLOAT,
                         inputs,
                         N_ ("x above zero, and alpha · (exp(x) - 1) below."),
                         .params = elu_params,
                         .params_size = sizeof (TfgAlphaParams),
                         .element_cost = TFG_COST_FUNCTION);

TFG_DEFINE_FUNCTION_OPS (
    selu,
    FLOAT,
    inputs,
    N_ ("The self-normalizing form of elu: about 1.0507 · elu(x), with an alpha of about 1.6733."),
    .element_cost = TFG_COST_FUNCTION);

TFG_DEFINE_FUNCTION_OPS (gelu,
                         FLOAT,
                         inputs,
                         N_ ("x · Φ(x), where Φ is the standard normal distribution function."),
                         .params = gelu_params,
                         .params_size = sizeof (TfgGeluParams),
                         .element_cost = TFG_COST_FUNCTION);

TFG_DEFINE_FUNCTION_OPS (sigmoid,
                         FLOAT,
                         outputs,
                         N_ ("1 / (1 + exp(-x))."),
                         .element_cost = TFG_COST_FUNCTION);

TFG_DEFINE_FUNCTION_OPS (silu,
                         FLOAT,
                         inputs,
                         N_ ("x · sigmoid(x)."),
                         .element_cost = TFG_COST_FUNCTION);

TFG_DEFINE_FUNCTION_OPS (softplus,
                         FLOAT,
                         inputs,
                         N_ ("log(1 + exp(x)), without overflow."),
                         .element_cost = TFG_COST_FUNCTION);

TFG_DEFINE_FUNCTION_OPS (softsign, FLOAT, inputs, N_ ("x / (1 + abs(x))."));
