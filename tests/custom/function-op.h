#pragma once

#include "arrays.h"

/* An operator made of plain functions. Any but @forward may be NULL. */
typedef gboolean (*CallFunc) (TfgCall *call, gpointer data, GError **error);
typedef gboolean (*InferFunc) (TfgInferCall *call, GError **error);

TfgCustomOp *function_op_new (CallFunc forward, CallFunc backward, InferFunc infer, gpointer data);

/* Copies input 0 to output 0. */
gboolean copy_forward (TfgCall *call, gpointer data, GError **error);

TfgNDArray *apply (TfgCustomOp *op, TfgNDArray *input);

/* Waits for the array, which must fail with @message somewhere in its error. */
void assert_fails (TfgNDArray *array, const char *message);

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
