#pragma once

#include "tfg-gradient-private.h"

/* The operators that autograd and every family's gradient rules are built from. */

/* Every binary elementwise operator takes two arrays, or one array and @scalar, which is the right
 * operand unless @reverse is set. */
typedef struct
{
  TfgScalar scalar;
  gboolean reverse;
} TfgBinaryParams;

#define TFG_TWO_ARRAYS (&(const TfgBinaryParams){ .scalar = { .kind = TFG_KIND_NONE } })
#define TFG_WITH_FLOAT(value) (&(const TfgBinaryParams){ .scalar = TFG_SCALAR_FLOAT (value) })

extern const TfgOp tfg_op_add;
extern const TfgOp tfg_op_subtract;
extern const TfgOp tfg_op_multiply;
extern const TfgOp tfg_op_divide;

/* A new array, always, of @dtype or with TFG_DTYPE_NONE of the input's; it may be on another
 * context. Its kernel reads only the tensors' dtypes, never these parameters. */
typedef struct
{
  TfgDType dtype;
} TfgCopyParams;

extern const TfgOp tfg_op_copy;

/* The gradient of any copy. */
void tfg_identity_gradient (TfgGradient *gradient);

typedef struct
{
  TfgShape shape;
  TfgScalar value;
  TfgDType dtype;
} TfgFullParams;

extern const TfgOp tfg_op_full;

typedef struct
{
  TfgShape shape;
} TfgShapeParams;

/* A view. */
extern const TfgOp tfg_op_reshape;
/* These two undo each other, and are views when the size does not change. */
extern const TfgOp tfg_op_broadcast_to;
extern const TfgOp tfg_op_sum_to;

#define TFG_TO_SHAPE(shape_) (&(const TfgShapeParams){ (shape_) })
