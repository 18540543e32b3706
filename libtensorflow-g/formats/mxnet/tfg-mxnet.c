#include "config.h"

#include "tfg-eager-builder-private.h"
#include "tfg-mxnet-private.h"
#include "tfg-mxnet.h"

/**
 * SECTION:tfg-mxnet
 * @title: MXNet’s operators
 * @short_description: Calls operators by the names and rules of Apache MXNet 1.x
 *
 * These functions translate an MXNet operator, with its aliases, defaults and quirks, into
 * operators of the registry. They serve code that was written for MXNet, such as scripts that use
 * the Python package `tensorflow_g.mxnet`. New code is better off with tfg_invoke().
 */

/**
 * tfg_mxnet_invoke:
 * @name: MXNet’s name of the operator, such as "FullyConnected"
 * @inputs: (array length=n_inputs) (nullable): its inputs
 * @n_inputs: the length of @inputs
 * @attributes: (array zero-terminated=1) (nullable): its attributes, as "name=value"
 * @outputs: (array length=n_outputs) (nullable): an array to write each output into, or none
 * @n_outputs: the length of @outputs
 * @context: (nullable): where to run; %NULL means where the arrays are, or the thread's default
 * @error: where to store an error
 *
 * Calls one of MXNet’s operators. Values are spelled as in MXNet’s symbol files. A value that asks
 * for something the library lacks fails with %TFG_ERROR_NOT_SUPPORTED.
 *
 * A given output may overlap the inputs, and must have the result's shape and dtype.
 *
 * Returns: (transfer container) (element-type TfgNDArray): the outputs
 */
GPtrArray *
tfg_mxnet_invoke (const char *name,
                  TfgNDArray **inputs,
                  gsize n_inputs,
                  const char *const *attributes,
                  TfgNDArray **outputs,
                  gsize n_outputs,
                  TfgContext *context,
                  GError **error)
{
  g_return_val_if_fail (name != NULL && (inputs != NULL || n_inputs == 0), NULL);
  g_return_val_if_fail (outputs != NULL || n_outputs == 0, NULL);
  g_return_val_if_fail (context == NULL || TFG_IS_CONTEXT (context), NULL);

  const TfgMxnetOp *op = tfg_mxnet_op_find (name, error);
  g_auto (TfgEagerBuilder) eager = { 0 };
  GPtrArray *results = NULL;

  if (op == NULL)
    return NULL;

  if (tfg_eager_builder_init (&eager, inputs, MIN (n_inputs, G_MAXUINT), outputs,
                              MIN (n_outputs, G_MAXUINT), context, error) &&
      tfg_mxnet_op_translate (op, attributes, (TfgValue *const *) inputs, eager.n_inputs,
                              &eager.builder, error))
    results = tfg_eager_builder_steal_results (&eager, error);

  if (results == NULL)
    g_prefix_error (error, "%s: ", name);
  return results;
}

/**
 * tfg_mxnet_list_operators:
 *
 * Lists what tfg_mxnet_invoke() can call.
 *
 * Returns: (transfer full): the names and aliases, sorted
 */
char **
tfg_mxnet_list_operators (void)
{
  return tfg_mxnet_op_list_names ();
}

/**
 * tfg_mxnet_describe_operator:
 * @name: MXNet’s name of the operator
 * @inputs: (out) (array zero-terminated=1) (transfer full): the names of its inputs; a name that
 *   starts with `*` stands for any number of them
 * @attributes: (out) (array zero-terminated=1) (transfer full): the names of its attributes
 * @error: where to store an error
 *
 * Names an operator’s arguments, in the order in which MXNet’s Python functions take them.
 *
 * Returns: whether there is such an operator
 */
gboolean
tfg_mxnet_describe_operator (const char *name, char ***inputs, char ***attributes, GError **error)
{
  g_return_val_if_fail (name != NULL && inputs != NULL && attributes != NULL, FALSE);

  const TfgMxnetOp *op = tfg_mxnet_op_find (name, error);
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();

  if (op == NULL)
    return FALSE;

  for (const TfgParam *param = op->attributes; param != NULL && param->name != NULL; param++)
    g_strv_builder_add (names, param->name);
  *attributes = g_strv_builder_end (names);
  *inputs = g_strsplit (op->inputs, " ", -1);
  return TRUE;
}
