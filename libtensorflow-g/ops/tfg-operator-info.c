#include "config.h"

#include "tfg-op-provider-private.h"
#include "tfg-operator-info.h"
#include "tfg-parameter-info-private.h"

/**
 * SECTION:tfg-operator-info
 * @title: TfgOperatorInfo
 * @short_description: What operators there are, and what they take
 *
 * The registry describes every operator that tfg_invoke() runs. Bindings make their functions
 * from it, and tools their documentation.
 */

struct _TfgOperatorInfo
{
  const TfgOp *op;
  /* The visible ones. */
  GStrv outputs;

  /* For a custom operator, of which nothing more is known before a call. It owns its texts. */
  TfgOp custom;
  TfgOpCache custom_cache;
};

G_DEFINE_BOXED_TYPE (TfgOperatorInfo,
                     tfg_operator_info,
                     tfg_operator_info_ref,
                     tfg_operator_info_unref)

static GStrv
list_visible_outputs (const TfgOp *op)
{
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();

  if (op->outputs == NULL)
    g_strv_builder_add (names, "output");
  else
    for (guint i = 0; i + op->n_hidden_outputs < op->cache->n_outputs; i++)
      g_strv_builder_add (names, op->outputs[i]);
  return g_strv_builder_end (names);
}

static void
clear_info (gpointer data)
{
  TfgOperatorInfo *self = data;

  g_strfreev (self->outputs);
  g_free ((char *) self->custom.name);
  g_free ((char *) self->custom.description);
}

static TfgOperatorInfo *
describe_custom (const TfgOpProvider *provider)
{
  static const char *const inputs[] = { "inputs", NULL };
  TfgOperatorInfo *self = g_atomic_rc_box_new0 (TfgOperatorInfo);

  self->custom_cache.n_inputs = 1;
  self->custom = (TfgOp){
    .name = g_strdup (provider->name),
    .description = g_strdup (provider->description),
    .flags = TFG_OP_VARIADIC,
    .inputs = inputs,
    .n_optional_inputs = 1,
    .cache = &self->custom_cache,
  };
  self->op = &self->custom;
  self->outputs = list_visible_outputs (self->op);
  return self;
}

static int
compare_names (gconstpointer a, gconstpointer b)
{
  return strcmp (*(char *const *) a, *(char *const *) b);
}

/**
 * tfg_operator_info_list_names:
 *
 * Lists the operators, built-in and registered.
 *
 * Returns: (transfer full) (array zero-terminated=1): their names, sorted
 */
char **
tfg_operator_info_list_names (void)
{
  g_autoptr (GPtrArray) ops = tfg_op_list ();
  GPtrArray *names = g_ptr_array_new ();

  tfg_op_provider_list_names (names);
  for (guint i = 0; i < ops->len; i++)
    {
      const TfgOp *op = ops->pdata[i];

      if (!(op->flags & TFG_OP_INTERNAL) &&
          !g_ptr_array_find_with_equal_func (names, op->name, g_str_equal, NULL))
        g_ptr_array_add (names, g_strdup (op->name));
    }

  g_ptr_array_sort (names, compare_names);
  g_ptr_array_add (names, NULL);
  return (char **) g_ptr_array_free (names, FALSE);
}

/**
 * tfg_operator_info_lookup:
 * @name: one of tfg_operator_info_list_names()
 * @error: where to store an error
 *
 * Finds an operator, or fails with %TFG_ERROR_NOT_FOUND.
 *
 * Returns: (transfer full): its description, or %NULL on error
 */
TfgOperatorInfo *
tfg_operator_info_lookup (const char *name, GError **error)
{
  g_return_val_if_fail (name != NULL, NULL);

  g_autoptr (TfgShared) provider = (TfgShared *) tfg_op_provider_find (name);
  if (provider != NULL)
    return describe_custom ((TfgOpProvider *) provider);

  const TfgOp *op = tfg_op_find_public (name, error);
  if (op == NULL)
    return NULL;

  TfgOperatorInfo *self = g_atomic_rc_box_new0 (TfgOperatorInfo);
  self->op = op;
  self->outputs = list_visible_outputs (op);
  return self;
}

/**
 * tfg_operator_info_ref:
 * @self: an operator's description
 *
 * Takes a reference.
 *
 * Returns: (transfer full): @self
 */
TfgOperatorInfo *
tfg_operator_info_ref (TfgOperatorInfo *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return g_atomic_rc_box_acquire (self);
}

/**
 * tfg_operator_info_unref:
 * @self: (transfer full): an operator's description
 *
 * Drops a reference.
 */
void
tfg_operator_info_unref (TfgOperatorInfo *self)
{
  g_return_if_fail (self != NULL);

  g_atomic_rc_box_release_full (self, clear_info);
}

/**
 * tfg_operator_info_get_name:
 * @self: an operator's description
 *
 * Gets the operator's name.
 *
 * Returns: the name
 */
const char *
tfg_operator_info_get_name (TfgOperatorInfo *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return self->op->name;
}

/**
 * tfg_operator_info_get_description:
 * @self: an operator's description
 *
 * Says what the operator computes.
 *
 * Returns: the text, translated
 */
const char *
tfg_operator_info_get_description (TfgOperatorInfo *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return tfg_operator_info_is_custom (self) ? self->op->description : _ (self->op->description);
}

/**
 * tfg_operator_info_get_inputs:
 * @self: an operator's description
 *
 * Gets the names of the inputs, in the order that tfg_invoke() takes them.
 *
 * Returns: (transfer none) (array zero-terminated=1): the names
 */
const char *const *
tfg_operator_info_get_inputs (TfgOperatorInfo *self)
{
  static const char *const none[] = { NULL };

  g_return_val_if_fail (self != NULL, NULL);

  return self->op->inputs != NULL ? self->op->inputs : none;
}

/**
 * tfg_operator_info_get_n_required_inputs:
 * @self: an operator's description
 *
 * Counts the inputs that a call must have. Those after them may be left out, from the last one.
 *
 * Returns: the count
 */
guint
tfg_operator_info_get_n_required_inputs (TfgOperatorInfo *self)
{
  g_return_val_if_fail (self != NULL, 0);

  return self->op->cache->n_inputs - self->op->n_optional_inputs;
}

/**
 * tfg_operator_info_repeats_last_input:
 * @self: an operator's description
 *
 * Tells whether a call may give any number of arrays for the last input, as with "concatenate".
 *
 * Returns: whether it may
 */
gboolean
tfg_operator_info_repeats_last_input (TfgOperatorInfo *self)
{
  g_return_val_if_fail (self != NULL, FALSE);

  return (self->op->flags & TFG_OP_VARIADIC) != 0;
}

/**
 * tfg_operator_info_get_outputs:
 * @self: an operator's description
 *
 * Gets the names of the outputs. An operator that only updates its inputs has none.
 *
 * Returns: (transfer none) (array zero-terminated=1): the names
 */
const char *const *
tfg_operator_info_get_outputs (TfgOperatorInfo *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  return (const char *const *) self->outputs;
}

/**
 * tfg_operator_info_has_fixed_outputs:
 * @self: an operator's description
 *
 * Tells whether every call has the outputs of tfg_operator_info_get_outputs(). If not, the
 * parameters decide how many there are, as with "split".
 *
 * Returns: whether the number of outputs is fixed
 */
gboolean
tfg_operator_info_has_fixed_outputs (TfgOperatorInfo *self)
{
  g_return_val_if_fail (self != NULL, FALSE);

  return self->op->count_outputs == NULL && !tfg_operator_info_is_custom (self);
}

/**
 * tfg_operator_info_list_parameters:
 * @self: an operator's description
 *
 * Lists the operator's parameters.
 *
 * Returns: (transfer container) (element-type TfgParameterInfo): their descriptions
 */
GPtrArray *
tfg_operator_info_list_parameters (TfgOperatorInfo *self)
{
  g_return_val_if_fail (self != NULL, NULL);

  GPtrArray *list = g_ptr_array_new_with_free_func ((GDestroyNotify) tfg_parameter_info_unref);
  for (const TfgParam *param = self->op->params; param != NULL && param->name != NULL; param++)
    g_ptr_array_add (list, tfg_parameter_info_new (param));
  return list;
}

/**
 * tfg_operator_info_is_differentiable:
 * @self: an operator's description
 *
 * Tells whether gradients flow through the operator.
 *
 * Returns: whether it has a gradient
 */
gboolean
tfg_operator_info_is_differentiable (TfgOperatorInfo *self)
{
  g_return_val_if_fail (self != NULL, FALSE);

  return self->op->gradient != NULL || tfg_operator_info_is_custom (self);
}

/**
 * tfg_operator_info_is_random:
 * @self: an operator's description
 *
 * Tells whether the operator draws random numbers; see tfg_seed().
 *
 * Returns: whether it does
 */
gboolean
tfg_operator_info_is_random (TfgOperatorInfo *self)
{
  g_return_val_if_fail (self != NULL, FALSE);

  return (self->op->flags & TFG_OP_RANDOM) != 0;
}

/**
 * tfg_operator_info_is_custom:
 * @self: an operator's description
 *
 * Tells whether the operator was entered with tfg_custom_op_register(). Its factory then decides
 * on each call what it takes and gives, so it is described as taking any inputs and parameters, and
 * as having a gradient.
 *
 * Returns: whether it is a custom operator
 */
gboolean
tfg_operator_info_is_custom (TfgOperatorInfo *self)
{
  g_return_val_if_fail (self != NULL, FALSE);

  return self->op == &self->custom;
}
