#pragma once

#include "tfg-op-private.h"

/* The dtype that the first @n_inputs inputs have in common. */
static inline TfgDType
tfg_inference_promote (const TfgInference *inference, guint n_inputs)
{
  TfgDType dtype = inference->inputs[0].dtype;

  for (guint i = 1; i < n_inputs; i++)
    dtype = tfg_dtype_promote (dtype, inference->inputs[i].dtype);
  return dtype;
}

/* Asks for the first @n_inputs inputs to be cast to @dtype, and returns that. */
static inline TfgDType
tfg_inference_cast (TfgInference *inference, guint n_inputs, TfgDType dtype)
{
  for (guint i = 0; i < n_inputs; i++)
    inference->inputs[i].dtype = dtype;
  return dtype;
}
