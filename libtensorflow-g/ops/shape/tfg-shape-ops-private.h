#pragma once

#include "tfg-basic-ops-private.h"

typedef struct
{
  TfgShape axes;
} TfgAxesParams;

#define TFG_INTS(...)                                                                              \
  ((TfgShape){ sizeof ((gint64[]){ __VA_ARGS__ }) / sizeof (gint64), { __VA_ARGS__ } })

/* Output axis i is input axis @axes[i]; TFG_INTS_NONE reverses them. A view if no element moves. */
extern const TfgOp tfg_op_transpose;

/* The order that undoes @order, which is normalized. */
TfgAxesParams tfg_axes_invert (const TfgAxesParams *order);

typedef struct
{
  TfgShape axis;
} TfgAxisListParams;

extern const TfgOp tfg_op_flip;

typedef struct
{
  gint64 axis;
} TfgAxisParams;

#define TFG_ALONG(axis_) (&(const TfgAxisParams){ (axis_) })

extern const TfgOp tfg_op_concatenate;
extern const TfgOp tfg_op_stack;
/* Inputs: x, indices. An axis of TFG_INT_NONE flattens x. */
extern const TfgOp tfg_op_take;
extern const TfgOp tfg_op_take_along_axis;
/* Inputs: x, then an array of indices for each axis from @axis on. */
extern const TfgOp tfg_op_gather;
/* Inputs: x, values, then indices as for gather. */
extern const TfgOp tfg_op_scatter;

/* The gradient is added into zeros of @shape. Inputs: the gradient, then the indices. */
typedef struct
{
  gint64 axis;
  TfgShape shape;
} TfgScatterAddParams;

extern const TfgOp tfg_op_gather_backward;
extern const TfgOp tfg_op_take_along_axis_backward;
extern const TfgOp tfg_op_scatter_backward;

/* The rules leave one item for each axis: @begin is in range, and @end is too, or is TFG_INT_NONE
 * where a negative step runs to the start. */
typedef struct
{
  TfgShape begin;
  TfgShape end;
  TfgShape step;
  TfgShape axes;
} TfgSliceParams;

extern const TfgOp tfg_op_slice;
/* Inputs: x, values. */
extern const TfgOp tfg_op_slice_assign;

/* The run [begin, end) of one axis. */
TfgSliceParams tfg_slice_along (gint64 axis, gint64 begin, gint64 end);
gboolean tfg_slice_normalize (TfgSliceParams *params, const TfgShape *shape, GError **error);
/* These two take normalized parameters. */
TfgShape tfg_slice_get_shape (const TfgSliceParams *params);
gboolean
tfg_slice_is_contiguous (const TfgSliceParams *params, const TfgShape *shape, gint64 *offset);

typedef struct
{
  gint64 sections;
  TfgShape positions;
  gint64 axis;
} TfgSplitParams;

typedef enum
{
  TFG_PAD_CONSTANT,
  TFG_PAD_EDGE,
  TFG_PAD_REFLECT,
} TfgPadMode;

typedef struct
{
  TfgShape before;
  TfgShape after;
  TfgPadMode mode;
  TfgScalar value;
} TfgPadParams;

extern const TfgOp tfg_op_pad;

typedef struct
{
  TfgShape reps;
} TfgTileParams;

typedef struct
{
  gint64 repeats;
  gint64 axis;
} TfgRepeatParams;

typedef struct
{
  gint64 depth;
  TfgScalar on_value;
  TfgScalar off_value;
  TfgDType dtype;
} TfgOneHotParams;

typedef struct
{
  gint64 extent;
} TfgCheckIndicesParams;

extern const TfgOp tfg_op_check_indices;

/* The positions of a mask's @count true elements: a row for each axis of the mask. */
typedef struct
{
  gint64 count;
} TfgMaskIndicesParams;

extern const TfgOp tfg_op_mask_indices;

/* What the shape and reduction rules share. */

/* Normalizes each axis, refuses one that is named twice, and sets bit i of @mask for axis i.
 * TFG_INTS_NONE becomes every axis. */
gboolean tfg_axes_normalize (TfgShape *axes, int ndim, guint *mask, GError **error);

/* Adds leading extents of 1, or removes leading extents, to give @ndim axes. */
TfgShape tfg_shape_with_ndim (const TfgShape *shape, int ndim);

/* Puts the extents of @middle in place of the axes [begin, end). */
gboolean
tfg_shape_splice (TfgShape *shape, int begin, int end, const TfgShape *middle, GError **error);

/* Whether @from broadcasts to @to, as in an assignment: spare leading extents of 1 are ignored. */
gboolean tfg_shape_check_fits (const TfgShape *from, const TfgShape *to, GError **error);

/* For an axis that may be TFG_INT_NONE, which flattens @shape. The parameter is left as given, so
 * that kernels and gradient rules can tell. @resolved may be NULL. */
gboolean tfg_axis_resolve (gint64 axis, TfgShape *shape, int *resolved, GError **error);

/* An array as @outer blocks of @length rows of @inner elements. */
typedef struct
{
  gint64 outer;
  gint64 length;
  gint64 inner;
} TfgAxisExtents;

/* @axis is one that tfg_axis_resolve() accepts. */
TfgAxisExtents tfg_shape_around_axis (const TfgShape *shape, gint64 axis);

TfgValue *tfg_gradient_reshape (TfgGradient *gradient, TfgValue *value, TfgShape shape);
TfgValue *tfg_gradient_full (TfgGradient *gradient, TfgShape shape, TfgDType dtype, gint64 value);
