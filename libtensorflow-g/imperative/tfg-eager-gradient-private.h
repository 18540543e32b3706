#pragma once

#include "tfg-record-private.h"

/* Calls an operator that has one output, outside autograd. If @output has a storage the kernel
 * writes it, and it must be of the right type. */
gboolean tfg_raw_invoke (const TfgOp *op,
                         gconstpointer params,
                         const TfgRawArray *const *inputs,
                         guint n_inputs,
                         TfgContext *context,
                         TfgRawArray *output,
                         GError **error);

gboolean tfg_raw_array_init_full (TfgRawArray *self,
                                  const TfgArrayType *type,
                                  gint64 value,
                                  TfgContext *context,
                                  GError **error);

/* Runs a record's gradient rule, pushing each operator as the rule applies it. It clears
 * @output_gradients, where an array without a storage means zeros. @input_gradients gets one in
 * the same form for each input, with the dtype and the context of its edge. */
gboolean tfg_record_differentiate (TfgRecord *self,
                                   TfgRawArray *output_gradients,
                                   TfgRawArray *input_gradients,
                                   gboolean retain,
                                   GError **error);
