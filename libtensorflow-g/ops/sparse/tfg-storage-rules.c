#include "config.h"

#include <math.h>

#include "tfg-elementwise-ops-private.h"
#include "tfg-engine.h"
#include "tfg-linear-ops-private.h"
#include "tfg-reduction-ops-private.h"
#include "tfg-sparse-ops-private.h"
#include "tfg-update-ops-private.h"

/* Which calls of the ordinary operators have a sparse kernel. A rule sees the inputs' storage types
 * and dense outputs. It may change either, and returns the kernel's name, or NULL for the dense
 * fallback. */
typedef const char *(*Rule) (TfgInference *inference);

static gboolean
is_sparse (const TfgArrayType *type)
{
  return type->storage_type != TFG_STORAGE_TYPE_DENSE;
}

static const char *
keep_storage (TfgInference *inference, const char *kernel)
{
  inference->outputs[0].storage_type = inference->inputs[0].storage_type;
  return kernel;
}

static const char *
infer_copy (TfgInference *inference)
{
  return keep_storage (inference, "sparse_copy");
}

/* For a function that takes 0 to 0. */
static const char *
infer_map (TfgInference *inference)
{
  return keep_storage (inference, "sparse_map");
}

static const char *
infer_clip (TfgInference *inference)
{
  const TfgClipParams *params = inference->params;

  return (params->min.kind == TFG_KIND_NONE || tfg_scalar_to_double (params->min) <= 0) &&
                 (params->max.kind == TFG_KIND_NONE || tfg_scalar_to_double (params->max) >= 0)
             ? infer_map (inference)
             : NULL;
}

static gboolean
scalar_keeps_zero (const TfgInference *inference)
{
  const TfgBinaryParams *params = inference->params;
  const TfgOp *op = inference->op;
  TfgDType dtype = inference->outputs[0].dtype;
  guint64 element;

  /* As the kernel sees it: in a narrow dtype it may have become 0 or infinite. */
  tfg_scalar_store (params->scalar, dtype, &element);
  double scalar = tfg_scalar_to_double (tfg_scalar_load (dtype, &element));

  if (op == &tfg_op_multiply)
    return isfinite (scalar);
  if (op == &tfg_op_divide)
    return !params->reverse && fabs (scalar) > 0;
  if (op == &tfg_op_power)
    return !params->reverse && scalar > 0;
  if (op == &tfg_op_maximum)
    return scalar <= 0;
  return op == &tfg_op_minimum ? scalar >= 0 : scalar == 0;
}

static const char *
infer_arithmetic (TfgInference *inference)
{
  const TfgOp *op = inference->op;
  TfgArrayType *inputs = inference->inputs;
  TfgArrayType *output = &inference->outputs[0];

  if (inference->n_inputs == 1)
    return scalar_keeps_zero (inference) ? infer_map (inference) : NULL;
  if (op == &tfg_op_divide || op == &tfg_op_power)
    return NULL;

  for (guint i = 0; i < 2; i++)
    if (is_sparse (&inputs[i]) && !tfg_shape_equal (&inputs[i].shape, &output->shape))
      return NULL;

  if (is_sparse (&inputs[0]) && is_sparse (&inputs[1]))
    {
      inputs[1].storage_type = inputs[0].storage_type;
      return keep_storage (inference, "sparse_combine");
    }
  if (op == &tfg_op_multiply)
    {
      output->storage_type = inputs[is_sparse (&inputs[1])].storage_type;
      return "sparse_scale";
    }
  return op == &tfg_op_add || op == &tfg_op_subtract ? "sparse_accumulate" : NULL;
}

static const char *
infer_matmul (TfgInference *inference)
{
  const TfgMatmulParams *params = inference->params;
  TfgArrayType *a = &inference->inputs[0];
  TfgArrayType *b = &inference->inputs[1];

  if (!tfg_dtype_is_float (a->dtype) || a->shape.ndim > 2 || b->shape.ndim > 2)
    return NULL;
  if (a->storage_type != TFG_STORAGE_TYPE_CSR)
    {
      a->storage_type = TFG_STORAGE_TYPE_DENSE;
      return b->storage_type == TFG_STORAGE_TYPE_CSR ? "sparse_matmul" : NULL;
    }

  if (b->storage_type == TFG_STORAGE_TYPE_CSR || params->transpose_b)
    b->storage_type = TFG_STORAGE_TYPE_DENSE;
  if (params->transpose_a)
    inference->outputs[0].storage_type = TFG_STORAGE_TYPE_ROW_SPARSE;
  return "sparse_matmul";
}

static const char *
infer_fully_connected (TfgInference *inference)
{
  const TfgFullyConnectedParams *params = inference->params;

  for (guint i = 1; i < inference->n_inputs; i++)
    inference->inputs[i].storage_type = TFG_STORAGE_TYPE_DENSE;
  return inference->inputs[0].storage_type == TFG_STORAGE_TYPE_CSR &&
                 params->activation == TFG_ACTIVATION_NONE
             ? "sparse_fully_connected"
             : NULL;
}

static const char *
infer_sum (TfgInference *inference)
{
  return ((const TfgReduceParams *) inference->params)->axis.ndim > 0 ? "sparse_sum" : NULL;
}

static const char *
infer_norm (TfgInference *inference)
{
  const TfgArrayType *input = &inference->inputs[0];

  return ((const TfgReduceParams *) inference->params)->axis.ndim == input->shape.ndim
             ? "sparse_sum"
             : NULL;
}

static const char *
infer_slice (TfgInference *inference)
{
  inference->cost = 0;
  inference->is_view = FALSE;
  return keep_storage (inference, "sparse_slice");
}

static const char *
infer_transpose (TfgInference *inference)
{
  const TfgShape *axes = &((const TfgAxesParams *) inference->params)->axes;

  if (inference->inputs[0].storage_type != TFG_STORAGE_TYPE_CSR)
    return NULL;
  inference->is_view = FALSE;
  return keep_storage (inference,
                       axes->ndim == 2 && axes->dims[0] == 0 ? "sparse_copy" : "sparse_transpose");
}

/* Rows of a CSR matrix are one too; those of a row-sparse array are dense. */
static const char *
infer_take (TfgInference *inference)
{
  const TfgArrayType *x = &inference->inputs[0];
  gint64 axis = ((const TfgAxisParams *) inference->params)->axis;

  if (inference->n_inputs != 2 || is_sparse (&inference->inputs[1]) ||
      (axis != 0 && axis != -x->shape.ndim))
    return NULL;
  if (x->storage_type == TFG_STORAGE_TYPE_ROW_SPARSE)
    return "sparse_take";
  return inference->inputs[1].shape.ndim == 1 ? keep_storage (inference, "sparse_take") : NULL;
}

static const char *
infer_embedding (TfgInference *inference)
{
  inference->inputs[0].storage_type = TFG_STORAGE_TYPE_DENSE;
  return inference->inputs[1].storage_type == TFG_STORAGE_TYPE_ROW_SPARSE ? "sparse_embedding"
                                                                          : NULL;
}

static const char *
infer_update (TfgInference *inference)
{
  for (guint i = 0; i < inference->n_inputs; i++)
    if (inference->inputs[i].storage_type == TFG_STORAGE_TYPE_CSR)
      {
        if (i != TFG_UPDATE_GRADIENT)
          return NULL;
        inference->inputs[i].storage_type = TFG_STORAGE_TYPE_ROW_SPARSE;
      }
  return "sparse_update";
}

static const struct
{
  Rule rule;
  const char *operators;
} rule_table[] = {
  { infer_copy, "copy" },
  { infer_map, "abs arcsin arcsinh arctan arctanh ceil elu erf expm1 floor gelu isinf isnan "
               "leaky_relu log1p negative relu round selu sign silu sin sinh softsign sqrt square "
               "tan tanh trunc" },
  { infer_clip, "clip" },
  { infer_arithmetic, "add subtract multiply divide power maximum minimum" },
  { infer_matmul, "matmul" },
  { infer_fully_connected, "fully_connected" },
  { infer_sum, "sum mean" },
  { infer_norm, "norm" },
  { infer_slice, "slice" },
  { infer_transpose, "transpose" },
  { infer_take, "take gather" },
  { infer_embedding, "embedding" },
  { infer_update, "sgd_update adam_update adamw_update adagrad_update" },
};

/* By operator, since a user's may have the name of a built-in one. */
static Rule
find_rule (const TfgOp *op)
{
  static GHashTable *rules;

  if (g_once_init_enter (&rules))
    {
      GHashTable *table = g_hash_table_new (NULL, NULL);

      for (guint i = 0; i < G_N_ELEMENTS (rule_table); i++)
        {
          g_auto (GStrv) names = g_strsplit (rule_table[i].operators, " ", -1);

          for (char **name = names; *name != NULL; name++)
            g_hash_table_insert (table, (gpointer) tfg_op_find (*name, NULL), rule_table[i].rule);
        }
      g_once_init_leave (&rules, table);
    }
  return g_hash_table_lookup (rules, op);
}

void
tfg_storage_infer (TfgInference *inference)
{
  Rule rule = find_rule (inference->op);

  if (inference->is_view && rule != infer_transpose &&
      tfg_shape_equal (&inference->inputs[0].shape, &inference->outputs[0].shape))
    {
      keep_storage (inference, NULL);
      return;
    }

  inference->sparse_kernel = rule != NULL ? rule (inference) : NULL;
  if (inference->sparse_kernel == NULL)
    for (guint i = 0; i < inference->n_inputs; i++)
      inference->inputs[i].storage_type = TFG_STORAGE_TYPE_DENSE;
}

void
tfg_storage_warn_of_fallback (const TfgOp *op, const TfgStorageType given[3])
{
  guint32 signature = TFG_BIT (given[0] + 3 * given[1] + 9 * given[2]);
  gboolean is_wanted = FALSE;

  if ((atomic_load (&op->cache->warned_signatures) & signature) == 0)
    g_object_get (tfg_engine_get_default (), "fallback-warnings", &is_wanted, NULL);
  if (!is_wanted || atomic_fetch_or (&op->cache->warned_signatures, signature) & signature)
    return;

  g_autoptr (GString) types = g_string_new (tfg_storage_type_get_name (given[0]));

  for (guint i = 1; i < MIN (op->cache->n_inputs, 3); i++)
    if (i < op->cache->n_inputs - op->n_optional_inputs || given[i] != TFG_STORAGE_TYPE_DENSE)
      g_string_append_printf (types, ", %s", tfg_storage_type_get_name (given[i]));
  g_warning (_ ("%s has no sparse kernel for this call on (%s), so it works on dense copies; "
                "TFG_FALLBACK_WARNINGS=0 turns these warnings off"),
             op->name, types->str);
}
