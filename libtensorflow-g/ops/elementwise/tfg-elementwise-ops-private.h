#pragma once

#include "tfg-basic-ops-private.h"

/* leaky_relu and elu, and their gradients. */
typedef struct
{
  double alpha;
} TfgAlphaParams;

typedef enum
{
  TFG_GELU_EXACT,
  TFG_GELU_TANH,
} TfgGeluForm;

typedef struct
{
  TfgGeluForm approximate;
} TfgGeluParams;

/* A bound that is "none" does not limit. */
typedef struct
{
  TfgScalar min;
  TfgScalar max;
} TfgClipParams;

extern const TfgOp tfg_op_abs;
extern const TfgOp tfg_op_exp;
extern const TfgOp tfg_op_log;
extern const TfgOp tfg_op_negative;
extern const TfgOp tfg_op_relu;
extern const TfgOp tfg_op_sigmoid;
extern const TfgOp tfg_op_sign;
extern const TfgOp tfg_op_sqrt;
extern const TfgOp tfg_op_square;
extern const TfgOp tfg_op_square_backward;
extern const TfgOp tfg_op_tanh;

/* These take TfgBinaryParams; for `where`, they describe the two inputs after the condition. */
extern const TfgOp tfg_op_equal;
extern const TfgOp tfg_op_floor_divide;
extern const TfgOp tfg_op_maximum;
extern const TfgOp tfg_op_minimum;
extern const TfgOp tfg_op_power;
extern const TfgOp tfg_op_where;
