#pragma once

#include "tfg-op-private.h"
#include "tfg-raw-array-private.h"

#define TFG_FEW_OPERANDS 8

/* One call of an operator on raw arrays; what the public calls and the backward pass share. Its
 * steps are: init, fill in the inputs, infer, make or fill in the outputs, cast, push, clear. */
typedef struct _TfgRawCall
{
  TfgInference inference;
  TfgContext *context;
  int priority;
  /* As in TfgLaunch. */
  gboolean spares_outputs;
  gboolean owns_outputs;
  const TfgKernel *kernel;

  /* The call holds those that have a storage. */
  TfgRawArray *inputs;
  TfgRawArray *outputs;

  TfgRawArray few_arrays[TFG_FEW_OPERANDS];
  TfgArrayType few_types[TFG_FEW_OPERANDS];
  _Alignas(8) guint8 params[TFG_MAX_PARAMS_SIZE];
} TfgRawCall;

/* The call has to be cleared even if this fails. */
gboolean tfg_raw_call_init (TfgRawCall *self,
                            const TfgOp *op,
                            gconstpointer params,
                            gsize n_inputs,
                            GError **error);
void tfg_raw_call_clear (TfgRawCall *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TfgRawCall, tfg_raw_call_clear)

/* Settles the context, which @context may name, and the types. Nothing is pushed yet. */
gboolean tfg_raw_call_infer (TfgRawCall *self, TfgContext *context, GError **error);

/* Gives each output that has none a new array, or the view that the operator makes. */
void tfg_raw_call_make_outputs (TfgRawCall *self);

/* Replaces the inputs that the operator wants promoted. */
gboolean tfg_raw_call_cast_inputs (TfgRawCall *self, GError **error);

/* Unless @keep_inputs, the task takes over the call's holds on them. */
gboolean tfg_raw_call_push (TfgRawCall *self, gboolean keep_inputs, GError **error);
