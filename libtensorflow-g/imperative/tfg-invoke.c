#include "config.h"

#include "tfg-invoke-private.h"
#include "tfg-op-provider-private.h"

/**
 * SECTION:tfg-invoke
 * @title: Invoking operators
 * @short_description: Calls any operator by its name
 *
 * Every operator in the registry is called the same way: a name, the input arrays, and parameters
 * as "name=value" strings, such as "axis=1" or "stride=(2, 2)". Values read the same in every
 * locale. The most common operators are also methods of #TfgNDArray.
 *
 * The call checks shapes, dtypes and parameters, pushes the work and returns.
 */

typedef struct
{
  TfgShared *shared;
  _Alignas(8) guint8 bytes[TFG_MAX_PARAMS_SIZE];
} Params;

static void
params_clear (Params *params)
{
  g_clear_pointer (&params->shared, tfg_shared_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Params, params_clear)

/* For the tests, an underscore before its name reaches an internal operator, unless that has
 * parameters which only a gradient rule can give it. This is no promise to others. */
static const TfgOp *
find_built_in (const char *name, GError **error)
{
  const TfgOp *op = name[0] == '_' ? tfg_op_find (name + 1, NULL) : NULL;

  if (op != NULL && (op->flags & TFG_OP_INTERNAL) && (op->params != NULL || op->params_size == 0))
    return op;
  return tfg_op_find_public (name, error);
}

static const TfgOp *
find_and_parse (const char *name, const char *const *parameters, Params *params, GError **error)
{
  TfgOpProvider *provider = tfg_op_provider_find (name);
  const TfgOp *op;

  params->shared = NULL;
  if (provider != NULL)
    {
      op = provider->provide (provider, parameters, params->bytes, error);
      tfg_shared_unref (provider);
    }
  else if ((op = find_built_in (name, error)) == NULL)
    return NULL;
  else if (!tfg_params_parse (op->params, parameters, params->bytes, op->params_size, error))
    op = NULL;

  if (op != NULL)
    params->shared = tfg_op_get_shared_params (op, params->bytes);
  else
    g_prefix_error (error, "%s: ", name);
  return op;
}

/**
 * tfg_invoke:
 * @name: the operator
 * @inputs: (array length=n_inputs) (nullable): its inputs
 * @n_inputs: the length of @inputs
 * @parameters: (array zero-terminated=1) (nullable): its parameters, as "name=value"
 * @error: where to store an error
 *
 * Calls an operator that has one output.
 *
 * Returns: (transfer full): the output
 */
TfgNDArray *
tfg_invoke (const char *name,
            TfgNDArray **inputs,
            gsize n_inputs,
            const char *const *parameters,
            GError **error)
{
  g_return_val_if_fail (name != NULL && (inputs != NULL || n_inputs == 0), NULL);

  g_auto (Params) params;
  const TfgOp *op = find_and_parse (name, parameters, &params, error);

  if (op == NULL)
    return NULL;

  guint n_outputs = tfg_op_count_outputs (op, params.bytes) - op->n_hidden_outputs;
  if (n_outputs != 1)
    {
      tfg_set_error (error, TFG_ERROR_INVALID_ARGUMENT,
                     g_dngettext (GETTEXT_PACKAGE,
                                  "%s: it has %u output, so call it with invoke_full",
                                  "%s: it has %u outputs, so call it with invoke_full", n_outputs),
                     name, n_outputs);
      return NULL;
    }
  return tfg_op_invoke (op, params.bytes, inputs, MIN (n_inputs, G_MAXUINT), error);
}

/**
 * tfg_invoke_full:
 * @name: the operator
 * @inputs: (array length=n_inputs) (nullable): its inputs
 * @n_inputs: the length of @inputs
 * @parameters: (array zero-terminated=1) (nullable): its parameters, as "name=value"
 * @outputs: (array length=n_outputs) (nullable): an array to write each output into, or none
 * @n_outputs: the length of @outputs
 * @context: (nullable): where to run; %NULL means where the arrays are, or the thread's default
 * @priority: among ready tasks, higher priorities start first; usually 0
 * @error: where to store an error
 *
 * Calls an operator that has any number of outputs.
 *
 * A given output may overlap the inputs. It must have the result's shape, and a dtype of the same
 * or a higher kind in the order bool, unsigned, signed, float.
 *
 * Returns: (transfer container) (element-type TfgNDArray): the outputs
 */
GPtrArray *
tfg_invoke_full (const char *name,
                 TfgNDArray **inputs,
                 gsize n_inputs,
                 const char *const *parameters,
                 TfgNDArray **outputs,
                 gsize n_outputs,
                 TfgContext *context,
                 int priority,
                 GError **error)
{
  g_return_val_if_fail (name != NULL && (inputs != NULL || n_inputs == 0), NULL);
  g_return_val_if_fail (outputs != NULL || n_outputs == 0, NULL);
  g_return_val_if_fail (context == NULL || TFG_IS_CONTEXT (context), NULL);

  g_auto (Params) params;
  const TfgOp *op = find_and_parse (name, parameters, &params, error);

  TfgInvocation invocation = {
    .op = op,
    .params = params.bytes,
    .inputs = inputs,
    .n_inputs = MIN (n_inputs, G_MAXUINT),
    .outputs = outputs,
    .n_outputs = MIN (n_outputs, G_MAXINT),
    .context = context,
    .priority = priority,
  };

  return op != NULL ? tfg_invocation_collect (&invocation, error) : NULL;
}
