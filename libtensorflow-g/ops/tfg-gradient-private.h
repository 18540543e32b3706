#pragma once

#include "tfg-op-private.h"

/* An array to autograd, a node's output to a graph. The builder owns it. */
typedef struct _TfgValue TfgValue;

/* What an operator's gradient rule is given. The rule states the inputs' gradients in terms of
 * other operators, through @apply, and so serves autograd and graphs alike.
 *
 * Errors are sticky: once @apply has failed it does nothing and gives NULL, so a rule never
 * checks. */
struct _TfgGradient
{
  const TfgOp *op;
  /* As the operator's rule left them, and the flag of the forward call. */
  gconstpointer params;
  gboolean training;

  guint n_inputs;
  guint n_outputs;
  /* The types that the kernel saw, after promotion. */
  const TfgArrayType *input_types;
  const TfgArrayType *output_types;
  /* NULL where the operator did not ask to save one. */
  TfgValue **inputs;
  TfgValue **outputs;
  /* One for each visible float output; zeros if nothing used that output. */
  TfgValue **output_gradients;

  /* The rule sets the gradient of each wanted input, in that input's shape; NULL means zeros.
   * The caller casts it back, copies it to the input's context and accumulates it. */
  const gboolean *wanted;
  TfgValue **input_gradients;

  /* Applies an operator in the forward call's mode and context, and returns its first output.
   * If @outputs is not NULL it gets them all, hidden ones too. */
  TfgValue *(*apply) (TfgGradient *self,
                      const TfgOp *op,
                      gconstpointer params,
                      TfgValue *const *inputs,
                      guint n_inputs,
                      TfgValue **outputs);
};

/* TFG_APPLY (gradient, &tfg_op_reshape, &params, value) */
#define TFG_APPLY(gradient, op, params, ...) TFG_APPLY_ALL (gradient, op, params, NULL, __VA_ARGS__)

#define TFG_APPLY_ALL(gradient, op, params, outputs, ...)                                          \
  (gradient)->apply (gradient, op, params, (TfgValue *const[]){ __VA_ARGS__ },                     \
                     sizeof ((TfgValue *const[]){ __VA_ARGS__ }) / sizeof (TfgValue *), outputs)
