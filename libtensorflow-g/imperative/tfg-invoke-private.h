#pragma once

#include "tfg-invoke.h"
#include "tfg-op-private.h"

/* One imperative call of an operator. It is checked, pushed, and recorded if autograd is on. */
typedef struct
{
  const TfgOp *op;
  gconstpointer params;
  TfgNDArray *const *inputs;
  guint n_inputs;
  /* The visible outputs. Each is an array to write into, which may overlap the inputs and may be
   * of any dtype of the same or a higher kind; or NULL, which is replaced by a new array. */
  TfgNDArray **outputs;
  guint n_outputs;
  /* For an operator with no inputs, or one that crosses contexts. NULL: the given output's, the
   * inputs' or the thread's. */
  TfgContext *context;
  int priority;
  /* Lets a given output be of a lower kind too, as assignment does. */
  gboolean any_cast;
} TfgInvocation;

gboolean tfg_invocation_run (const TfgInvocation *invocation, GError **error);

/* Runs an invocation that has all its outputs given or none, leaves it unchanged, and returns
 * references to the outputs. */
GPtrArray *tfg_invocation_collect (const TfgInvocation *invocation, GError **error);

/* The common case: one new output. */
TfgNDArray *tfg_op_invoke (const TfgOp *op,
                           gconstpointer params,
                           TfgNDArray *const *inputs,
                           guint n_inputs,
                           GError **error);

/* TFG_INVOKE (&tfg_op_add, TFG_TWO_ARRAYS, error, a, b) */
#define TFG_INVOKE(op, params, error, ...)                                                         \
  tfg_op_invoke (op, params, (TfgNDArray *const[]){ __VA_ARGS__ },                                 \
                 sizeof ((TfgNDArray *const[]){ __VA_ARGS__ }) / sizeof (TfgNDArray *), error)
