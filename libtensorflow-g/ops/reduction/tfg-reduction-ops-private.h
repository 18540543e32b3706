#pragma once

#include "tfg-shape-ops-private.h"

/* An @axis of TFG_INTS_NONE is every axis. */
typedef struct
{
  TfgShape axis;
  gboolean keepdims;
  /* For var and std. */
  double ddof;
  /* For norm. */
  double ord;
} TfgReduceParams;

/* TFG_OVER_AXES (0, 2, 3) */
#define TFG_OVER_AXES(...) (&(const TfgReduceParams){ .axis = TFG_INTS (__VA_ARGS__) })
#define TFG_OVER_ALL_AXES (&(const TfgReduceParams){ .axis = TFG_INTS_NONE })

extern const TfgOp tfg_op_sum;
extern const TfgOp tfg_op_mean;
extern const TfgOp tfg_op_prod;
extern const TfgOp tfg_op_max;
extern const TfgOp tfg_op_min;

/* @shape with 1 in place of each of @axes, which are normalized. */
TfgShape tfg_shape_collapse (const TfgShape *shape, const TfgShape *axes);

/* The dtype of NumPy's sum: integers and bools are added in 64 bits. */
TfgDType tfg_dtype_of_sum (TfgDType dtype);

gboolean tfg_axis_check_not_empty (const TfgShape *shape, gint64 axis, GError **error);

void tfg_sum_gradient (TfgGradient *gradient);
void tfg_mean_gradient (TfgGradient *gradient);
void tfg_prod_gradient (TfgGradient *gradient);
void tfg_extreme_gradient (TfgGradient *gradient);
void tfg_var_gradient (TfgGradient *gradient);
void tfg_std_gradient (TfgGradient *gradient);
void tfg_norm_gradient (TfgGradient *gradient);

/* In these, an @axis of TFG_INT_NONE flattens the input. */
typedef struct
{
  gint64 axis;
  gboolean keepdims;
} TfgArgReduceParams;

extern const TfgOp tfg_op_argmax;
extern const TfgOp tfg_op_argmin;

typedef struct
{
  gint64 axis;
  gboolean reverse;
} TfgCumsumParams;

extern const TfgOp tfg_op_cumsum;

typedef struct
{
  gint64 axis;
  gboolean descending;
  /* For topk. */
  gint64 k;
} TfgSortParams;
