#include "config.h"

#include "tfg-shape-ops-private.h"
#include "tfg-sparse-ops-private.h"

/* The operators that exist only for sparse arrays. */

#define DEFINE_SPARSE_OP(name, flags_, ...)                                                        \
  TFG_DEFINE_OP (name, .flags = TFG_OP_INFERS_STORAGE | (flags_), __VA_ARGS__)

static gboolean
infer_cast_storage (TfgInference *inference, GError **error)
{
  TfgArrayType *output = &inference->outputs[0];

  *output = inference->inputs[0];
  output->storage_type = ((const TfgCastStorageParams *) inference->params)->storage_type;
  return output->storage_type != TFG_STORAGE_TYPE_DENSE || tfg_dense_form_check (output, error);
}

DEFINE_SPARSE_OP (
    cast_storage,
    0,
    .description = N_ ("Copies an array to another storage type. A sparse copy of "
                       "a dense array leaves out its zeros."),
    .inputs = TFG_NAMES ("x"),
    .params = TFG_PARAMS (TFG_PARAM (TfgCastStorageParams,
                                     storage_type,
                                     CHOICE,
                                     NULL,
                                     N_ ("The storage type of the copy."),
                                     .choices = TFG_NAMES ("dense", "row_sparse", "csr"))),
    .params_size = sizeof (TfgCastStorageParams),
    .infer = infer_cast_storage,
    .gradient = tfg_identity_gradient);

static gboolean
require_sparse (const TfgArrayType *type, GError **error)
{
  return type->storage_type != TFG_STORAGE_TYPE_DENSE ||
         tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("the array is dense"));
}

static gboolean
infer_zeros (TfgInference *inference, GError **error)
{
  inference->outputs[0] = inference->inputs[0];
  inference->cost = 1;
  return require_sparse (&inference->inputs[0], error);
}

DEFINE_SPARSE_OP (sparse_zeros_like,
                  TFG_OP_INTERNAL | TFG_OP_CONSTANT,
                  .description = N_ ("A sparse array like x that stores nothing."),
                  .inputs = TFG_NAMES ("x"),
                  .infer = infer_zeros);

/* Asks for an input as dense 64-bit integers. Without elements it may have any dtype, since that
 * of an empty list is a float. */
static gboolean
require_indices (TfgInference *inference, guint input, GError **error)
{
  TfgArrayType *type = &inference->inputs[input];
  TfgKind kind = tfg_dtype_kind (type->dtype);

  if (kind != TFG_KIND_SIGNED && kind != TFG_KIND_UNSIGNED && tfg_shape_size (&type->shape) > 0)
    return tfg_fail (error, TFG_ERROR_DTYPE, _ ("“%s” must hold integers, not %s"),
                     inference->op->inputs[input], tfg_dtype_get_name (type->dtype));
  *type = (TfgArrayType){ TFG_DTYPE_INT64, type->shape };
  return TRUE;
}

static gboolean
infer_retain (TfgInference *inference, GError **error)
{
  TfgArrayType *x = &inference->inputs[0];

  if (x->storage_type == TFG_STORAGE_TYPE_CSR)
    x->storage_type = TFG_STORAGE_TYPE_ROW_SPARSE;
  inference->outputs[0] = (TfgArrayType){ x->dtype, x->shape, TFG_STORAGE_TYPE_ROW_SPARSE };
  return require_indices (inference, 1, error);
}

static void
retain_gradient (TfgGradient *gradient)
{
  gradient->input_gradients[0] = TFG_APPLY (gradient, &tfg_op_retain, NULL,
                                            gradient->output_gradients[0], gradient->inputs[1]);
}

DEFINE_SPARSE_OP (retain,
                  0,
                  .description = N_ ("A row-sparse array that stores exactly the given rows of x, "
                                     "which may be unsorted and repeated."),
                  .inputs = TFG_NAMES ("x", "rows"),
                  .infer = infer_retain,
                  .gradient = retain_gradient,
                  .saved_inputs = TFG_BIT (1));

static gboolean
init_assembled (TfgInference *inference, TfgStorageType storage_type, GError **error)
{
  inference->inputs[0].storage_type = TFG_STORAGE_TYPE_DENSE;
  inference->outputs[0] = (TfgArrayType){
    inference->inputs[0].dtype,
    ((const TfgShapeParams *) inference->params)->shape,
    storage_type,
  };

  for (guint i = 1; i < inference->n_inputs; i++)
    if (!require_indices (inference, i, error))
      return FALSE;
  return tfg_array_type_check (&inference->outputs[0], error);
}

static gboolean
infer_csr (TfgInference *inference, GError **error)
{
  const char *const *names = inference->op->inputs;
  const TfgArrayType *inputs = inference->inputs;

  for (guint i = 0; i < inference->n_inputs; i++)
    if (inputs[i].shape.ndim != 1)
      return tfg_fail (error, TFG_ERROR_SHAPE, _ ("“%s” must have one axis, not the shape %s"),
                       names[i], TFG_SHAPE_TEXT (&inputs[i].shape));
  if (!init_assembled (inference, TFG_STORAGE_TYPE_CSR, error))
    return FALSE;

  for (guint i = 1; i < inference->n_inputs; i++)
    {
      gint64 length = inputs[i].shape.dims[0];
      gint64 n_rows = inference->outputs[0].shape.dims[0];

      if (i == 2 && inference->op == &tfg_op_csr_from_components)
        return length == n_rows + 1 ||
               tfg_fail (error, TFG_ERROR_SHAPE,
                         g_dngettext (
                             GETTEXT_PACKAGE,
                             "“indptr” has length %lld, but must have one more than the %lld row",
                             "“indptr” has length %lld, but must have one more than the %lld rows",
                             n_rows),
                         (long long) length, (long long) n_rows);
      if (length != inputs[0].shape.dims[0])
        return tfg_fail (error, TFG_ERROR_SHAPE,
                         _ ("“%s” has length %lld, but must have that of “data”, %lld"), names[i],
                         (long long) length, (long long) inputs[0].shape.dims[0]);
    }
  return TRUE;
}

static gboolean
infer_row_sparse (TfgInference *inference, GError **error)
{
  const TfgShape *data = &inference->inputs[0].shape;

  if (!init_assembled (inference, TFG_STORAGE_TYPE_ROW_SPARSE, error))
    return FALSE;

  TfgShape expected = inference->outputs[0].shape;

  if (!tfg_shape_splice (&expected, 0, 1, &inference->inputs[1].shape, error))
    return FALSE;
  if (!tfg_shape_equal (data, &expected))
    return tfg_fail (error, TFG_ERROR_SHAPE,
                     _ ("“data” has the shape %s, but must have a row for each index: %s"),
                     TFG_SHAPE_TEXT (data), TFG_SHAPE_TEXT (&expected));
  return TRUE;
}

static const TfgParam shape_params[] = {
  TFG_PARAM (TfgShapeParams, shape, INTS, NULL, N_ ("The shape of the result.")),
  { NULL },
};

#define DEFINE_ASSEMBLY(name, rule, ...)                                                           \
  DEFINE_SPARSE_OP (name, TFG_OP_INTERNAL | TFG_OP_CONSTANT,                                       \
                    .description = N_ ("A sparse array made of its components."),                  \
                    .inputs = TFG_NAMES ("data", __VA_ARGS__), .params = shape_params,             \
                    .params_size = sizeof (TfgShapeParams), .infer = (rule))

DEFINE_ASSEMBLY (csr_from_components, infer_csr, "indices", "indptr");
DEFINE_ASSEMBLY (csr_from_coordinates, infer_csr, "rows", "columns");
DEFINE_ASSEMBLY (row_sparse_from_components, infer_row_sparse, "indices");

static gboolean
infer_component (TfgInference *inference, GError **error)
{
  const TfgComponentParams *params = inference->params;
  const TfgArrayType *x = &inference->inputs[0];
  TfgArrayType *output = &inference->outputs[0];
  gboolean is_csr = x->storage_type == TFG_STORAGE_TYPE_CSR;

  if (!require_sparse (x, error))
    return FALSE;

  *output = (TfgArrayType){ TFG_DTYPE_INT64, TFG_INTS (params->n_entries) };
  if (params->component == TFG_COMPONENT_DATA)
    {
      output->dtype = x->dtype;
      output->shape = is_csr ? output->shape : x->shape;
      output->shape.dims[0] = params->n_entries;
    }
  else if (params->component == TFG_COMPONENT_INDPTR)
    {
      output->shape.dims[0] = x->shape.dims[0] + 1;
      return is_csr ||
             tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("a row-sparse array has no indptr"));
    }
  return TRUE;
}

DEFINE_SPARSE_OP (
    sparse_component,
    TFG_OP_INTERNAL | TFG_OP_CONSTANT,
    .description = N_ ("A copy of one component of a sparse array."),
    .inputs = TFG_NAMES ("x"),
    .params = TFG_PARAMS (
        TFG_PARAM (TfgComponentParams,
                   component,
                   CHOICE,
                   NULL,
                   /* Translators: which component of a sparse array. */
                   N_ ("Which one."),
                   .choices = TFG_NAMES ("data", "indices", "indptr")),
        TFG_PARAM (TfgComponentParams, n_entries, INT, NULL, N_ ("How many entries x has."))),
    .params_size = sizeof (TfgComponentParams),
    .infer = infer_component);

static gboolean
infer_check_format (TfgInference *inference, GError **error)
{
  inference->outputs[0] = (TfgArrayType){ TFG_DTYPE_INT64 };
  if (!((const TfgCheckFormatParams *) inference->params)->full)
    inference->cost = 1;
  return require_sparse (&inference->inputs[0], error);
}

DEFINE_SPARSE_OP (
    check_format,
    TFG_OP_INTERNAL | TFG_OP_CONSTANT,
    .description = N_ ("Checks the components of a sparse array, and counts its entries."),
    .inputs = TFG_NAMES ("x"),
    .params = TFG_PARAMS (
        TFG_PARAM (TfgCheckFormatParams, full, BOOL, "true", N_ ("Whether to read every index."))),
    .params_size = sizeof (TfgCheckFormatParams),
    .infer = infer_check_format);

static gboolean
infer_unique (TfgInference *inference, GError **error)
{
  const TfgArrayType *x = &inference->inputs[0];

  inference->outputs[0] = (TfgArrayType){ x->dtype, TFG_INTS (tfg_shape_size (&x->shape)) };
  inference->outputs[1] = (TfgArrayType){ TFG_DTYPE_INT64 };
  return TRUE;
}

TFG_DEFINE_OP (unique_padded,
               .description = N_ ("The distinct elements in order, and how many there are."),
               .flags = TFG_OP_INTERNAL | TFG_OP_CONSTANT,
               .inputs = TFG_NAMES ("x"),
               .outputs = TFG_NAMES ("elements", "count"),
               .infer = infer_unique,
               .element_cost = 16);
