#pragma once

#include "tfg-completion.h"
#include "tfg-ndarray.h"

G_BEGIN_DECLS

/**
 * TFG_TYPE_WRITE_REQUEST:
 *
 * The #GType of #TfgWriteRequest.
 */
#define TFG_TYPE_WRITE_REQUEST (tfg_write_request_get_type ())

/**
 * TfgWriteRequest:
 * @TFG_WRITE_REQUEST_NULL: nobody needs the result; whatever is written is thrown away
 * @TFG_WRITE_REQUEST_WRITE: the result replaces what the array holds
 * @TFG_WRITE_REQUEST_IN_PLACE: the same, and the array may be the very memory of an input
 * @TFG_WRITE_REQUEST_ADD: the result is added to what the array holds
 *
 * What a call has to do with one of its results. tfg_call_assign() does each.
 */
typedef enum
{
  TFG_WRITE_REQUEST_NULL,
  TFG_WRITE_REQUEST_WRITE,
  TFG_WRITE_REQUEST_IN_PLACE,
  TFG_WRITE_REQUEST_ADD,
} TfgWriteRequest;

/**
 * TFG_TYPE_CALL:
 *
 * The #GType of #TfgCall.
 */
#define TFG_TYPE_CALL (tfg_call_get_type ())

/**
 * TfgCall:
 *
 * One forward or backward call of a custom operator.
 */
TFG_AVAILABLE_IN_ALL
G_DECLARE_FINAL_TYPE (TfgCall, tfg_call, TFG, CALL, TfgCompletion)

TFG_AVAILABLE_IN_ALL
GType tfg_write_request_get_type (void);

TFG_AVAILABLE_IN_ALL
gboolean tfg_call_is_training (TfgCall *self);
TFG_AVAILABLE_IN_ALL
TfgContext *tfg_call_get_context (TfgCall *self);
TFG_AVAILABLE_IN_ALL
guint tfg_call_get_n_inputs (TfgCall *self);
TFG_AVAILABLE_IN_ALL
guint tfg_call_get_n_outputs (TfgCall *self);
TFG_AVAILABLE_IN_ALL
guint tfg_call_get_n_auxiliary_states (TfgCall *self);

TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_call_get_input (TfgCall *self, guint index, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_call_get_output (TfgCall *self, guint index, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_call_get_auxiliary_state (TfgCall *self, guint index, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_call_get_output_grad (TfgCall *self, guint index, GError **error);
TFG_AVAILABLE_IN_ALL
TfgNDArray *tfg_call_get_input_grad (TfgCall *self, guint index, GError **error);

TFG_AVAILABLE_IN_ALL
TfgWriteRequest tfg_call_get_request (TfgCall *self, guint index);
TFG_AVAILABLE_IN_ALL
gboolean tfg_call_assign (TfgCall *self, guint index, TfgNDArray *value, GError **error);
TFG_AVAILABLE_IN_ALL
gboolean tfg_call_assign_scalar (TfgCall *self, guint index, double value, GError **error);

TFG_AVAILABLE_IN_ALL
gboolean tfg_call_save (TfgCall *self, const char *key, GObject *value, GError **error);
TFG_AVAILABLE_IN_ALL
GObject *tfg_call_get_saved (TfgCall *self, const char *key, GError **error);

G_END_DECLS
