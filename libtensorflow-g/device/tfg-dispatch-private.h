/* What every back end does around a kernel. Inline, since a module links none of the library. */

#pragma once

#include "tfg-kernel-private.h"
#include "tfg-mask-private.h"

/* A back end's temp space, and its copy between dtypes. */
typedef struct
{
  gpointer (*get_temp) (TfgKernelCall *call, gsize size, GError **error);
  gboolean (*convert) (TfgKernelCall *call, TfgTensor *from, TfgTensor *to, GError **error);
} TfgWidener;

static inline gboolean
tfg_kernel_call_has_nothing_to_write (const TfgKernelCall *call)
{
  for (guint i = 0; i < call->n_outputs; i++)
    if (call->outputs[i].size > 0)
      return FALSE;
  return call->n_outputs > 0;
}

static inline gboolean
tfg_kernel_call_has_half (const TfgKernelCall *call)
{
  for (guint i = 0; i < call->n_inputs; i++)
    if (tfg_dtype_is_half (call->inputs[i].dtype))
      return TRUE;
  for (guint i = 0; i < call->n_outputs; i++)
    if (tfg_dtype_is_half (call->outputs[i].dtype))
      return TRUE;
  return FALSE;
}

static inline gboolean
tfg_widener_make_room (const TfgWidener *self,
                       TfgKernelCall *call,
                       const TfgTensor *narrow,
                       TfgTensor *wide,
                       GError **error)
{
  *wide = *narrow;
  if (!tfg_dtype_is_half (narrow->dtype))
    return TRUE;

  wide->dtype = TFG_DTYPE_FLOAT32;
  wide->data = self->get_temp (call, wide->size * sizeof (float), error);
  return wide->data != NULL;
}

/* Runs @func on float32 copies of the call's half-precision operands. */
static inline gboolean
tfg_widener_run (const TfgWidener *self,
                 gboolean (*func) (TfgKernelCall *call, GError **error),
                 TfgKernelCall *call,
                 GError **error)
{
  TfgTensor *inputs = call->inputs;
  TfgTensor *outputs = call->outputs;
  g_autofree TfgTensor *wide_inputs = g_new (TfgTensor, call->n_inputs + call->n_outputs);
  TfgTensor *wide_outputs = wide_inputs + call->n_inputs;

  for (guint i = 0; i < call->n_inputs; i++)
    if (!tfg_widener_make_room (self, call, &inputs[i], &wide_inputs[i], error) ||
        !self->convert (call, &inputs[i], &wide_inputs[i], error))
      return FALSE;
  for (guint i = 0; i < call->n_outputs; i++)
    if (!tfg_widener_make_room (self, call, &outputs[i], &wide_outputs[i], error))
      return FALSE;

  call->inputs = wide_inputs;
  call->outputs = wide_outputs;
  gboolean success = func (call, error);
  call->inputs = inputs;
  call->outputs = outputs;

  for (guint i = 0; success && i < call->n_inputs; i++)
    if (tfg_mask_has (call->updated_inputs, i))
      success = self->convert (call, &wide_inputs[i], &inputs[i], error);
  for (guint i = 0; success && i < call->n_outputs; i++)
    success = self->convert (call, &wide_outputs[i], &outputs[i], error);
  return success;
}
