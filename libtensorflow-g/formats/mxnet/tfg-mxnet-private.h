#pragma once

#include "tfg-dialect-private.h"
#include "tfg-node-op-private.h"

typedef struct _TfgMxnetOp TfgMxnetOp;

/* One use of an MXNet operator, while it is translated.
 *
 * Errors are sticky: after the first, every step does nothing and gives NULL. A translation checks
 * only where it would go on to compute with a bad value. */
typedef struct
{
  const TfgMxnetOp *op;
  TfgBuilder *builder;
  gconstpointer attributes;
  TfgValue *const *inputs;
  guint n_inputs;
  /* That of input 0. */
  const TfgShape *shape;
  /* In a graph, what has been deduced of the outputs; else NULL. */
  const TfgArrayType *output_types;

  /* What results are cast to. It starts as the dtype that the inputs share. */
  TfgDType dtype;
  /* For the steps that follow. */
  TfgMode mode;
  GError *error;
} TfgMxnetCall;

/* One use of an operator in a graph, while types are known only in part. Errors are sticky. A rule
 * may leave out whatever the translation will find or refuse once the inputs are known. */
typedef struct
{
  const TfgMxnetOp *op;
  const TfgNodeOp *node;
  gconstpointer attributes;
  TfgArrayType *inputs;
  TfgArrayType *outputs;
  GError *error;
} TfgMxnetTypes;

struct _TfgMxnetOp
{
  /* The name and its aliases, and the inputs, separated by spaces. "*data" is any number. */
  const char *names;
  const char *inputs;
  void (*translate) (TfgMxnetCall *call);
  /* In the order of MXNet's positional arguments. */
  const TfgParam *attributes;
  /* For a translation that several operators share: ours that does the work. */
  const char *counterpart;

  guint n_optional_inputs;
  /* Bit i: input i may be of any dtype. All others must have the same. */
  guint32 free_inputs;

  /* The rest serves graphs. */

  /* For shapes; and for dtypes, where tfg_mxnet_deduce_dtypes() does not do. */
  void (*deduce) (TfgMxnetTypes *types);
  void (*deduce_dtypes) (TfgMxnetTypes *types);
  /* Where the attributes decide. The defaults are all the inputs, and one output. */
  guint (*count_inputs) (gconstpointer attributes);
  guint (*count_outputs) (gconstpointer attributes);
  /* Whether the output's shape is left for its users to decide. */
  gboolean (*is_open) (gconstpointer attributes);
  /* Separated by spaces. "*" numbers them, and NULL does so only if there are several. */
  const char *outputs;
  /* What files call it, if not by its first name. */
  const char *saved_name;
  guint32 auxiliary_inputs;
  guint32 parameter_inputs;
  /* Input 1 is a label that only the gradient reads. */
  gboolean is_head;
};

/* Each list ends with an empty entry. */
extern const TfgMxnetOp tfg_mxnet_creation_ops[];
extern const TfgMxnetOp tfg_mxnet_elementwise_ops[];
extern const TfgMxnetOp tfg_mxnet_head_ops[];
extern const TfgMxnetOp tfg_mxnet_indexing_ops[];
extern const TfgMxnetOp tfg_mxnet_linear_ops[];
extern const TfgMxnetOp tfg_mxnet_neural_ops[];
extern const TfgMxnetOp tfg_mxnet_recurrent_ops[];
extern const TfgMxnetOp tfg_mxnet_reduction_ops[];
extern const TfgMxnetOp tfg_mxnet_sequence_ops[];
extern const TfgMxnetOp tfg_mxnet_shape_ops[];
extern const TfgMxnetOp tfg_mxnet_sparse_ops[];
extern const TfgMxnetOp tfg_mxnet_update_ops[];
extern const TfgMxnetOp tfg_mxnet_vision_ops[];

/* TFG_PARAM without a description. */
#define TFG_ATTRIBUTE(Struct, field, kind, fallback, ...)                                          \
  TFG_PARAM (Struct, field, kind, fallback, NULL, __VA_ARGS__)

const TfgMxnetOp *tfg_mxnet_op_find (const char *name, GError **error);
char **tfg_mxnet_op_list_names (void);
/* Files from Python 2 spell integers as "3L". */
char *tfg_mxnet_drop_long_suffixes (const char *text);
/* @values has room for TFG_MAX_PARAMS_SIZE bytes. */
gboolean tfg_mxnet_op_parse (const TfgMxnetOp *op,
                             const char *const *attributes,
                             gpointer values,
                             GError **error);
/* The caller prefixes errors with the name. */
gboolean tfg_mxnet_op_translate (const TfgMxnetOp *op,
                                 const char *const *attributes,
                                 TfgValue *const *inputs,
                                 guint n_inputs,
                                 const TfgArrayType *output_types,
                                 TfgBuilder *builder,
                                 GError **error);

#define TFG_INPUTS(call) ((TfgValues){ (call)->inputs, (call)->n_inputs })

/* Each of these applies our operator @name. The format gives its parameters, each ended by a
 * semicolon or the end of the text, and is NULL for none.
 *
 * tfg_mxnet_apply() returns the first output. tfg_mxnet_give() makes the outputs the next results.
 * tfg_mxnet_apply_step() takes the role, and any room for outputs, from @step. */
TfgValue *
tfg_mxnet_apply (TfgMxnetCall *call, const char *name, TfgValues inputs, const char *format, ...)
    G_GNUC_PRINTF (4, 5);
void
tfg_mxnet_give (TfgMxnetCall *call, const char *name, TfgValues inputs, const char *format, ...)
    G_GNUC_PRINTF (4, 5);
TfgValue *tfg_mxnet_apply_step (TfgMxnetCall *call,
                                TfgStep step,
                                const char *name,
                                TfgValues inputs,
                                const char *format,
                                ...) G_GNUC_PRINTF (5, 6);

/* Make @value the next result. MXNet has no 0-d arrays, so those get the shape (1,). */
void tfg_mxnet_give_value (TfgMxnetCall *call, TfgValue *value);
void tfg_mxnet_give_reshaped (TfgMxnetCall *call, TfgValue *value, const TfgShape *shape);

TfgValue *tfg_mxnet_reshape (TfgMxnetCall *call, TfgValue *value, const TfgShape *shape);
TfgValue *tfg_mxnet_swap_axes (TfgMxnetCall *call, TfgValue *value, gint64 first, gint64 second);
TfgValue *
tfg_mxnet_slice_axis (TfgMxnetCall *call, TfgValue *value, gint64 axis, gint64 begin, gint64 end);
TfgValue *tfg_mxnet_cast (TfgMxnetCall *call, TfgValue *value, TfgDType dtype);
TfgValue *tfg_mxnet_detach (TfgMxnetCall *call, TfgValue *value);
/* Of the call's dtype. */
TfgValue *tfg_mxnet_fill (TfgMxnetCall *call, const TfgShape *shape, double number);
/* `value ∘ number`. */
TfgValue *
tfg_mxnet_with_number (TfgMxnetCall *call, const char *name, TfgValue *value, double number);
/* The elements of @constant, with a gradient of zeros for @value. */
TfgValue *tfg_mxnet_replace (TfgMxnetCall *call, TfgValue *value, TfgValue *constant);

/* Dense for NULL. */
TfgStorageType tfg_mxnet_get_storage_type (TfgMxnetCall *call, TfgValue *value);
TfgValue *tfg_mxnet_cast_storage (TfgMxnetCall *call, TfgValue *value, TfgStorageType storage_type);

/* 0-d for NULL. */
const TfgShape *tfg_mxnet_get_shape (TfgMxnetCall *call, TfgValue *value);

/* Checks, which return whether the call is still without an error. */
gboolean tfg_mxnet_normalize_axis (TfgMxnetCall *call, gint64 *axis, int ndim);
gboolean tfg_mxnet_append_extent (TfgMxnetCall *call, TfgShape *shape, gint64 extent);
gboolean tfg_mxnet_check_shape (TfgMxnetCall *call, guint input, const TfgShape *shape);
gboolean tfg_mxnet_check_n_inputs (TfgMxnetCall *call, guint n_inputs);
/* Refuses @feature, such as "pool_type=lp", if @wanted. */
gboolean tfg_mxnet_refuse (TfgMxnetCall *call, gboolean wanted, const char *feature);

#define tfg_mxnet_fail(call, code, ...)                                                            \
  tfg_set_error ((call)->error == NULL ? &(call)->error : NULL, code, __VA_ARGS__)

/* Parameters as text, valid until the end of the enclosing statement. */
TfgShapeText tfg_mxnet_format_list (const TfgShape *list, const char *if_empty);

#define TFG_INT_TEXT(number)                                                                       \
  ((number) == TFG_INT_NONE ? "none" : TFG_SCALAR_TEXT (TFG_SCALAR_INT (number)))
/* MXNet takes an empty list, or none, for the default. */
#define TFG_LIST_TEXT(list, if_empty) (tfg_mxnet_format_list (list, if_empty).text)

/* @number as MXNet casts it to the call's dtype. */
TfgScalar tfg_mxnet_cast_number (TfgMxnetCall *call, TfgScalar number);

/* tfg-mxnet-types.c */

/* In MXNet's shapes, an extent of 0 is unknown, and so is all of a shape without axes. */
TfgShape tfg_mxnet_open_shape (const TfgShape *shape);
/* The product of the extents in [begin, end), if it is known. */
gint64 tfg_mxnet_count_partly (const TfgShape *shape, int begin, int end);
/* Normalizes the axis, if the shape is known to have it. */
gboolean tfg_mxnet_find_axis (const TfgShape *shape, gint64 *axis);

/* Add a partly known shape to that of an input or output, if the node has it. */
void tfg_mxnet_expect_input (TfgMxnetTypes *types, guint index, TfgShape shape);
void tfg_mxnet_expect_output (TfgMxnetTypes *types, guint index, TfgShape shape);

/* The output is shaped like the first input; like all; or has as many elements as the first. */
void tfg_mxnet_deduce_like_first (TfgMxnetTypes *types);
void tfg_mxnet_deduce_all_alike (TfgMxnetTypes *types);
void tfg_mxnet_deduce_size (TfgMxnetTypes *types);

/* For an input that has no dtype yet. */
void tfg_mxnet_suggest_dtype (TfgMxnetTypes *types, guint input, TfgDType dtype);
/* The inputs that are not free, and the first @n_outputs, have one dtype. */
void tfg_mxnet_share_dtype (TfgMxnetTypes *types, guint n_outputs);
/* The same for all outputs, unless an attribute names theirs. */
void tfg_mxnet_deduce_dtypes (TfgMxnetTypes *types);
