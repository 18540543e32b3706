#pragma once

#include "tfg-builder-private.h"
#include "tfg-dialect-private.h"
#include "tfg-onnx-file-private.h"

/* The ONNX dialect. */

typedef struct _TfgOnnxCall TfgOnnxCall;

#define TFG_ONNX_ANY G_MAXUINT
/* Of the steps that one node becomes, with its loops unrolled; and of a table's elements. */
#define TFG_ONNX_MAX_STEPS 500000
#define TFG_ONNX_MAX_TABLE (1 << 26)

typedef struct
{
  const char *name;
  void (*lower) (TfgOnnxCall *call);
  /* Inputs after the first @min_inputs can be left out, unless there may be TFG_ONNX_ANY. */
  guint min_inputs;
  guint max_inputs;
  /* Those of every opset, separated by spaces. Any other is refused. */
  const char *attributes;
  /* For a lowering that several operators share: ours that does the work. */
  const char *counterpart;

  /* 0 counts as 1. */
  guint max_outputs;
  /* The first opset in which it means what we make of it. */
  gint64 since;
  /* It takes several steps, so half floats are widened before them and rounded once, after. */
  gboolean widens;
  /* Bit i: input i is read while the graph is planned; or it is a statistic, not to be trained. */
  guint32 settings;
  guint32 statistics;
} TfgOnnxOp;

/* Each list ends with an empty entry. */
extern const TfgOnnxOp tfg_onnx_attention_ops[];
extern const TfgOnnxOp tfg_onnx_control_ops[];
extern const TfgOnnxOp tfg_onnx_creation_ops[];
extern const TfgOnnxOp tfg_onnx_einsum_ops[];
extern const TfgOnnxOp tfg_onnx_elementwise_ops[];
extern const TfgOnnxOp tfg_onnx_indexing_ops[];
extern const TfgOnnxOp tfg_onnx_linear_ops[];
extern const TfgOnnxOp tfg_onnx_neural_ops[];
extern const TfgOnnxOp tfg_onnx_pooling_ops[];
extern const TfgOnnxOp tfg_onnx_quantized_ops[];
extern const TfgOnnxOp tfg_onnx_recurrent_ops[];
extern const TfgOnnxOp tfg_onnx_reduction_ops[];
extern const TfgOnnxOp tfg_onnx_resize_ops[];
extern const TfgOnnxOp tfg_onnx_sampling_ops[];
extern const TfgOnnxOp tfg_onnx_selection_ops[];
extern const TfgOnnxOp tfg_onnx_shape_ops[];
extern const TfgOnnxOp tfg_onnx_signal_ops[];

const TfgOnnxOp *tfg_onnx_op_find (const char *name);

/* An operator with a node's attributes. It never changes. These are added to ONNX's own:
 *
 *   opset       the version of the standard domain
 *   n_outputs   unless it is 1
 *   omitted     the positions of inputs that are left out
 *   constant_N  the tensor that is input N
 *
 * The node's inputs are those that remain, and then @captures. */
struct _TfgOnnxUse
{
  /* NULL if we lack it. */
  const TfgOnnxOp *op;
  GStrv attributes;
  gint64 opset;
  guint n_outputs;

  /* Of TfgOnnxFixedInput, in order. */
  GArray *fixed_inputs;
  /* "body" or "then_branch", and "else_branch". */
  TfgOnnxGraph *graphs[2];
  GPtrArray *captures;
};

typedef struct
{
  gint64 position;
  /* NULL if it is left out. */
  TfgOnnxTensor *constant;
} TfgOnnxFixedInput;

/* What we lack goes into @missing; the result is then only good for freeing. */
TfgOnnxUse *tfg_onnx_use_new (const char *name,
                              const char *const *attributes,
                              guint depth,
                              GHashTable *missing,
                              GError **error);
gboolean tfg_onnx_use_check_n_inputs (const TfgOnnxUse *self, guint n_inputs, GError **error);

/* Fills in the use's @outputs. @n_steps counts the steps so far. */
gboolean tfg_onnx_use_lower (const TfgOnnxUse *self,
                             TfgBuilder *builder,
                             TfgValue *const *inputs,
                             guint n_inputs,
                             TfgValue **outputs,
                             guint *n_steps,
                             GError **error);

/* One use of an operator, while it is lowered.
 *
 * Errors are sticky: after the first, every step does nothing and gives NULL, which has the type of
 * a 0-d float32, and every list is empty. A lowering checks only where it would go on to compute
 * with a bad value. */
struct _TfgOnnxCall
{
  const TfgOnnxUse *use;
  const TfgOnnxOp *op;
  TfgBuilder *builder;

  /* NULL where one is left out. */
  TfgValue **inputs;
  guint n_inputs;
  TfgValue *const *captured;
  /* The type of input 0. */
  const TfgShape *shape;
  TfgDType dtype;

  /* There is room for as many as the operator can have; @n_outputs are asked for. */
  TfgValue **outputs;
  guint n_outputs;

  guint *n_steps;
  GPtrArray *scratch;
  /* The TfgOnnxTensor of each value that is a constant of the node. */
  GHashTable *constants;
  GError *error;
};

#define tfg_onnx_fail(call, code, ...)                                                             \
  tfg_set_error ((call)->error == NULL ? &(call)->error : NULL, code, __VA_ARGS__)

/* tfg-onnx-arguments.c: attributes, and the elements of inputs. The call owns the lists, whose
 * @items are NULL if they are not given. */

typedef struct
{
  gint64 *items;
  gint64 length;
} TfgOnnxInts;

typedef struct
{
  double *items;
  gint64 length;
} TfgOnnxFloats;

const char *tfg_onnx_get_text (TfgOnnxCall *call, const char *name, const char *fallback);
/* With a @fallback of TFG_INT_NONE the attribute is required. */
gint64 tfg_onnx_get_int (TfgOnnxCall *call, const char *name, gint64 fallback);
/* The same, in the range from 1 to G_MAXINT32; 1 after an error. */
gint64 tfg_onnx_get_count (TfgOnnxCall *call, const char *name, gint64 fallback);
/* Normalized for @ndim axes; 0 after an error. */
int tfg_onnx_get_axis (TfgOnnxCall *call, const char *name, gint64 fallback, int ndim);
double tfg_onnx_get_float (TfgOnnxCall *call, const char *name, double fallback);
/* The index in @choices, whose first is the default. */
int tfg_onnx_get_choice (TfgOnnxCall *call, const char *name, const char *const *choices);
TfgDType tfg_onnx_get_dtype (TfgOnnxCall *call, const char *name, TfgDType fallback);
GStrv tfg_onnx_split_list (const char *text);

/* A setting that is the attribute @name in some opsets and the input @position in others. */
TfgOnnxInts tfg_onnx_get_ints (TfgOnnxCall *call, const char *name, guint position);
TfgOnnxFloats tfg_onnx_get_floats (TfgOnnxCall *call, const char *name, guint position);
/* The same for a short list; TFG_INTS_NONE if it is not given. */
TfgShape tfg_onnx_get_list (TfgOnnxCall *call, const char *name, guint position);

TfgOnnxInts tfg_onnx_read_ints (TfgOnnxCall *call, TfgValue *value);
TfgOnnxFloats tfg_onnx_read_floats (TfgOnnxCall *call, TfgValue *value);
/* The one element of a value, or @fallback for NULL. */
TfgScalar tfg_onnx_read_scalar (TfgOnnxCall *call, TfgValue *value, TfgScalar fallback);
gint64 tfg_onnx_read_int (TfgOnnxCall *call, TfgValue *value, gint64 fallback);
/* Whether @value is a constant of the node with one element, and at most @ndim axes. */
gboolean tfg_onnx_is_number (TfgOnnxCall *call, TfgValue *value, int ndim, TfgScalar *number);

static inline TfgValue *
tfg_onnx_input (TfgOnnxCall *call, guint position)
{
  return position < call->n_inputs ? call->inputs[position] : NULL;
}

/* Checks, which return whether the call is still without an error. */
gboolean tfg_onnx_check_rank (TfgOnnxCall *call, TfgValue *value, int minimum, int maximum);
gboolean tfg_onnx_check_length (TfgOnnxCall *call, const char *name, gint64 length, gint64 wanted);
/* TFG_INTS_NONE becomes every axis. */
gboolean tfg_onnx_normalize_axes (TfgOnnxCall *call, TfgShape *axes, int ndim);
gboolean tfg_onnx_append (TfgOnnxCall *call, TfgShape *shape, gint64 extent);
/* 0 after an overflow. */
gint64 tfg_onnx_times (TfgOnnxCall *call, gint64 a, gint64 b);
/* Counts planning's own work on @count elements against the node's steps, which its graphs share.
 * It comes before the work, and is FALSE after an error. */
gboolean tfg_onnx_charge (TfgOnnxCall *call, gint64 count);
/* Fails at once if @count more steps will be too many. */
gboolean tfg_onnx_expect_steps (TfgOnnxCall *call, gint64 count);
/* Zeroed memory for @count items of 8 bytes, which the call owns; NULL after an error. */
gpointer tfg_onnx_allocate (TfgOnnxCall *call, gint64 count);

/* tfg-onnx-steps.c */

/* Applies our operator @name, and returns its output. The format gives its parameters, separated by
 * semicolons, and is NULL for none. Inputs at the end that are NULL are left out. */
TfgValue *
tfg_onnx_apply (TfgOnnxCall *call, const char *name, TfgValues inputs, const char *format, ...)
    G_GNUC_PRINTF (4, 5);
/* For several outputs. @parameters is changed. */
void tfg_onnx_apply_all (TfgOnnxCall *call,
                         const char *name,
                         TfgValues inputs,
                         char *parameters,
                         TfgValue **outputs,
                         guint n_outputs);

#define TFG_ONNX(call, name, ...) tfg_onnx_apply (call, name, TFG_VALUES (__VA_ARGS__), NULL)

/* `value ∘ number` and `number ∘ value`. A whole number leaves an integer dtype as it is. */
TfgValue *tfg_onnx_with (TfgOnnxCall *call, const char *name, TfgValue *value, double number);
TfgValue *tfg_onnx_from (TfgOnnxCall *call, const char *name, double number, TfgValue *value);
/* @value where @condition holds, and @number elsewhere. */
TfgValue *tfg_onnx_keep (TfgOnnxCall *call, TfgValue *condition, TfgValue *value, double number);
/* A bound may be infinite. */
TfgValue *tfg_onnx_clip (TfgOnnxCall *call, TfgValue *value, double low, double high);

const TfgShape *tfg_onnx_shape_of (TfgOnnxCall *call, TfgValue *value);
TfgDType tfg_onnx_dtype_of (TfgOnnxCall *call, TfgValue *value);

TfgValue *tfg_onnx_add_tensor (TfgOnnxCall *call, const TfgOnnxTensor *tensor);
TfgValue *tfg_onnx_int_table (TfgOnnxCall *call, const gint64 *items, TfgShape shape);
TfgValue *
tfg_onnx_float_table (TfgOnnxCall *call, const double *items, TfgShape shape, TfgDType dtype);
TfgValue *tfg_onnx_fill (TfgOnnxCall *call, TfgShape shape, double number, TfgDType dtype);
/* 0, 1… along @axis of @ndim axes. */
TfgValue *tfg_onnx_count (TfgOnnxCall *call, gint64 count, int axis, int ndim);

/* These add no step if it would change nothing. Casts and reshapes let NULL pass. */
TfgValue *tfg_onnx_cast (TfgOnnxCall *call, TfgValue *value, TfgDType dtype);
TfgValue *tfg_onnx_reshape (TfgOnnxCall *call, TfgValue *value, TfgShape shape);
TfgValue *tfg_onnx_broadcast (TfgOnnxCall *call, TfgValue *value, TfgShape shape);
TfgValue *tfg_onnx_transpose (TfgOnnxCall *call, TfgValue *value, TfgShape axes);
TfgValue *tfg_onnx_slice (TfgOnnxCall *call, TfgValue *value, int axis, gint64 begin, gint64 end);
/* With a constant. */
TfgValue *tfg_onnx_pad (TfgOnnxCall *call,
                        TfgValue *value,
                        int axis,
                        gint64 before,
                        gint64 after,
                        double fill);

TfgValue *tfg_onnx_move_axis (TfgOnnxCall *call, TfgValue *value, int from, int to);
/* Position @index of @axis, without that axis. */
TfgValue *tfg_onnx_pick (TfgOnnxCall *call, TfgValue *value, int axis, gint64 index);
/* All the elements along @axis of @ndim axes, for broadcasting. */
TfgValue *tfg_onnx_align (TfgOnnxCall *call, TfgValue *value, int axis, int ndim);
TfgValue *tfg_onnx_take (TfgOnnxCall *call, TfgValue *value, TfgValue *indices, int axis);
TfgValue *tfg_onnx_join (TfgOnnxCall *call, TfgValues values, int axis);
/* The axes stay, with an extent of 1, if they are to be kept. */
TfgValue *tfg_onnx_reduce (TfgOnnxCall *call,
                           const char *name,
                           TfgValue *value,
                           TfgShape axes,
                           gboolean keep);

/* What families share. */

/* Conv, with the call's attributes. @bias may be NULL. */
TfgValue *tfg_onnx_convolve (TfgOnnxCall *call, TfgValue *x, TfgValue *weight, TfgValue *bias);

/* Each list has an item for each spatial axis, below 2³¹. */
typedef struct
{
  TfgShape kernel;
  TfgShape stride;
  TfgShape dilation;
  TfgShape before;
  TfgShape after;
  enum
  {
    TFG_ONNX_PAD_AS_GIVEN,
    TFG_ONNX_PAD_VALID,
    TFG_ONNX_PAD_SAME_UPPER,
    TFG_ONNX_PAD_SAME_LOWER,
  } auto_pad;
} TfgOnnxWindow;

/* Reads the attributes of a window over input 0; its kernel is that of @weight unless this is NULL.
 * Automatic padding is that of a window that slides. */
gboolean tfg_onnx_get_window (TfgOnnxCall *call, TfgValue *weight, TfgOnnxWindow *window);

static inline gint64
tfg_onnx_window_span (const TfgOnnxWindow *window, int axis)
{
  return (window->kernel.dims[axis] - 1) * window->dilation.dims[axis] + 1;
}
