#include "config.h"

#include "tfg-invoke-private.h"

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
  _Alignas(8) guint8 bytes[TFG_MAX_PARAMS_SIZE];
} Params;

static const TfgOp *
find_and_parse (const char *name, const char *const *parameters, Params *params, GError **error)
{
  const TfgOp *op = tfg_op_find (name, error);

  if (op == NULL || tfg_params_parse (op->params, parameters, params, op->params_size, error))
    return op;

  g_prefix_error (error, "%s: ", name);
  return NULL;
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

  Params params;
  const TfgOp *op = find_and_parse (name, parameters, &params, error);

  return op != NULL ? tfg_op_invoke (op, &params, inputs, MIN (n_inputs, G_MAXUINT), error) : NULL;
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

  Params params;
  const TfgOp *op = find_and_parse (name, parameters, &params, error);

  if (op == NULL)
    return NULL;

  guint n_results = n_outputs > 0 ? MIN (n_outputs, G_MAXINT)
                                  : tfg_op_count_outputs (op, &params) - op->n_hidden_outputs;
  g_autoptr (GPtrArray) results = g_ptr_array_sized_new (n_results);

  for (guint i = 0; i < n_results; i++)
    g_ptr_array_add (results, i < n_outputs ? outputs[i] : NULL);

  TfgInvocation invocation = {
    .op = op,
    .params = &params,
    .inputs = inputs,
    .n_inputs = MIN (n_inputs, G_MAXUINT),
    .outputs = (TfgNDArray **) results->pdata,
    .n_outputs = n_results,
    .context = context,
    .priority = priority,
  };

  if (!tfg_invocation_run (&invocation, error))
    return NULL;

  for (gsize i = 0; i < n_outputs; i++)
    if (outputs[i] != NULL)
      g_object_ref (outputs[i]);
  g_ptr_array_set_free_func (results, g_object_unref);
  return g_steal_pointer (&results);
}
