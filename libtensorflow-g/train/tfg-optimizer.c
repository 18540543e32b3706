#include "config.h"

#include <math.h>

#include "tfg-autograd.h"
#include "tfg-basic-ops-private.h"
#include "tfg-invoke-private.h"
#include "tfg-optimizer-private.h"

/**
 * SECTION:tfg-optimizer
 * @title: TfgOptimizer
 * @short_description: Updates weights from their gradients
 *
 * Add a model's weights once, then call tfg_optimizer_step() after each backward pass.
 *
 * An update whose gradient has failed is skipped, which leaves the weight and the optimizer's
 * state for it as they were. tfg_engine_wait_all() and #TfgEngine::task-failed report the error.
 *
 * A change of a property applies from the next step, which reports a value that is out of range.
 */

/* The inputs of one weight's update. The gradient's slot stays empty; the state's are filled
 * atomically by the first step that needs them. */
typedef struct
{
  TfgNDArray *arrays[TFG_UPDATE_MAX_INPUTS];
} Entry;

typedef struct
{
  /* Guards the other fields. */
  GMutex mutex;
  /* An entry lives as long as the optimizer. */
  GPtrArray *entries;
  TfgUpdateParams settings;
  gboolean settings_checked;
} TfgOptimizerPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (TfgOptimizer, tfg_optimizer, G_TYPE_OBJECT)

/* A property's id is its offset in TfgUpdateParams, plus 1 because 0 is reserved. */
#define SETTING_AT(settings, offset) G_STRUCT_MEMBER (double, settings, offset)

static void
free_entry (gpointer data)
{
  Entry *entry = data;

  for (guint i = 0; i < TFG_UPDATE_MAX_INPUTS; i++)
    g_clear_object (&entry->arrays[i]);
  g_free (entry);
}

static void
tfg_optimizer_finalize (GObject *object)
{
  TfgOptimizerPrivate *priv = tfg_optimizer_get_instance_private (TFG_OPTIMIZER (object));

  g_ptr_array_unref (priv->entries);
  g_mutex_clear (&priv->mutex);

  G_OBJECT_CLASS (tfg_optimizer_parent_class)->finalize (object);
}

static void
tfg_optimizer_get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  TfgOptimizerPrivate *priv = tfg_optimizer_get_instance_private (TFG_OPTIMIZER (object));

  g_mutex_lock (&priv->mutex);
  g_value_set_double (value, SETTING_AT (&priv->settings, id - 1));
  g_mutex_unlock (&priv->mutex);
}

static void
tfg_optimizer_set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  TfgOptimizerPrivate *priv = tfg_optimizer_get_instance_private (TFG_OPTIMIZER (object));

  g_mutex_lock (&priv->mutex);
  SETTING_AT (&priv->settings, id - 1) = g_value_get_double (value);
  priv->settings_checked = FALSE;
  g_mutex_unlock (&priv->mutex);
}

void
tfg_optimizer_class_add_setting (TfgOptimizerClass *klass, const TfgOp *op, const char *name)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  const TfgParam *param = op->params;

  while (!g_str_equal (param->name, name))
    param++;

  object_class->get_property = tfg_optimizer_get_property;
  object_class->set_property = tfg_optimizer_set_property;

  /* GObject would only warn of a value out of range, and training would go on with another. So
   * the property takes any value, and a step makes the error. */
  g_object_class_install_property (
      object_class, (guint) param->offset + 1,
      g_param_spec_double (name, NULL, NULL, -INFINITY, INFINITY,
                           g_ascii_strtod (param->fallback, NULL),
                           G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_LAX_VALIDATION));
}

static void
tfg_optimizer_class_init (TfgOptimizerClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = tfg_optimizer_finalize;

  /**
   * TfgOptimizer:learning-rate:
   *
   * The size of a step; at least 0.
   */
  tfg_optimizer_class_add_setting (klass, &tfg_op_sgd_update, "learning_rate");

  /**
   * TfgOptimizer:weight-decay:
   *
   * The multiple of a weight that is added to its clipped gradient; at least 0.
   */
  tfg_optimizer_class_add_setting (klass, &tfg_op_sgd_update, "weight_decay");

  /**
   * TfgOptimizer:gradient-scale:
   *
   * Multiplies each gradient before anything else is done with it.
   */
  tfg_optimizer_class_add_setting (klass, &tfg_op_sgd_update, "gradient_scale");

  /**
   * TfgOptimizer:gradient-clip:
   *
   * Bounds the size of each element of the scaled gradient. The default, infinity, clips nothing.
   */
  tfg_optimizer_class_add_setting (klass, &tfg_op_sgd_update, "gradient_clip");
}

static void
tfg_optimizer_init (TfgOptimizer *self)
{
  TfgOptimizerPrivate *priv = tfg_optimizer_get_instance_private (self);

  g_mutex_init (&priv->mutex);
  priv->entries = g_ptr_array_new_with_free_func (free_entry);
}

static gboolean
has_weight (gconstpointer entry, gconstpointer weight)
{
  return ((const Entry *) entry)->arrays[TFG_UPDATE_WEIGHT] == weight;
}

/**
 * tfg_optimizer_add_weight:
 * @self: an optimizer
 * @weight: an array of floats
 * @error: where to store an error
 *
 * Adds an array to those that each step updates. If it has no gradient, one is attached with
 * %TFG_GRAD_REQUEST_WRITE. Adding a weight twice is an error.
 *
 * Returns: %TRUE on success
 */
gboolean
tfg_optimizer_add_weight (TfgOptimizer *self, TfgNDArray *weight, GError **error)
{
  g_return_val_if_fail (TFG_IS_OPTIMIZER (self), FALSE);
  g_return_val_if_fail (TFG_IS_NDARRAY (weight), FALSE);

  TfgOptimizerPrivate *priv = tfg_optimizer_get_instance_private (self);

  if (tfg_ndarray_get_grad_request (weight) == TFG_GRAD_REQUEST_NULL &&
      !tfg_ndarray_attach_grad (weight, TFG_GRAD_REQUEST_WRITE, error))
    return FALSE;

  Entry *entry = g_new0 (Entry, 1);
  entry->arrays[TFG_UPDATE_WEIGHT] = g_object_ref (weight);

  g_mutex_lock (&priv->mutex);
  gboolean known = g_ptr_array_find_with_equal_func (priv->entries, weight, has_weight, NULL);
  if (!known)
    g_ptr_array_add (priv->entries, entry);
  g_mutex_unlock (&priv->mutex);

  if (!known)
    return TRUE;
  free_entry (entry);
  return tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("the optimizer has this weight already"));
}

/* The operator's table holds the ranges, and its parser the messages. */
static gboolean
check_settings (const TfgOp *op, const TfgUpdateParams *settings, GError **error)
{
  for (const TfgParam *param = op->params; param->name != NULL; param++)
    {
      char number[G_ASCII_DTOSTR_BUF_SIZE];
      TfgUpdateParams parsed;

      g_ascii_formatd (number, sizeof number, "%.15g", SETTING_AT (settings, param->offset));

      g_autofree char *assignment = g_strconcat (param->name, "=", number, NULL);
      if (!tfg_params_parse (op->params, TFG_NAMES (assignment), &parsed, sizeof parsed, error))
        {
          g_prefix_error (error, "%s: ", op->name);
          return FALSE;
        }
    }
  return TRUE;
}

static gboolean
ensure_state (Entry *entry, guint input, GError **error)
{
  TfgNDArray *weight = entry->arrays[TFG_UPDATE_WEIGHT];
  TfgArrayType type = { tfg_ndarray_get_dtype (weight) };
  TfgNDArray *zeros = NULL;
  gsize ndim;

  if (g_atomic_pointer_get (&entry->arrays[input]) != NULL)
    return TRUE;

  const gint64 *dims = tfg_ndarray_get_shape (weight, &ndim);
  if (!tfg_shape_init (&type.shape, dims, ndim, error))
    return FALSE;
  type = tfg_update_get_state_type (&type, input);

  TfgInvocation invocation = {
    .op = &tfg_op_full,
    .params = &(const TfgFullParams){ type.shape, TFG_SCALAR_INT (0), type.dtype },
    .outputs = &zeros,
    .n_outputs = 1,
    .context = tfg_ndarray_get_context (weight),
  };
  if (!tfg_invocation_run (&invocation, error))
    return FALSE;
  if (!g_atomic_pointer_compare_and_exchange (&entry->arrays[input], NULL, zeros))
    g_object_unref (zeros);
  return TRUE;
}

static gboolean
update (const TfgOp *op,
        const TfgUpdateParams *settings,
        Entry *entry,
        TfgNDArray *gradient,
        GError **error)
{
  TfgNDArray *inputs[TFG_UPDATE_MAX_INPUTS] = { entry->arrays[TFG_UPDATE_WEIGHT], gradient };
  TfgInvocation invocation = {
    .op = op, .params = settings, .inputs = inputs, .n_inputs = op->cache->n_inputs
  };

  /* A velocity costs memory and time, so there is none until momentum has been used. */
  if (settings->momentum == 0 &&
      g_atomic_pointer_get (&entry->arrays[TFG_UPDATE_FIRST_MOMENT]) == NULL)
    invocation.n_inputs -= op->n_optional_inputs;

  for (guint i = TFG_UPDATE_FIRST_MOMENT; i < invocation.n_inputs; i++)
    {
      if (!ensure_state (entry, i, error))
        return FALSE;
      inputs[i] = g_atomic_pointer_get (&entry->arrays[i]);
    }
  return tfg_invocation_run (&invocation, error);
}

static gboolean
update_all (const TfgOp *op,
            const TfgUpdateParams *settings,
            Entry **entries,
            guint n_entries,
            GError **error)
{
  for (guint i = 0; i < n_entries; i++)
    if (tfg_ndarray_is_released (entries[i]->arrays[TFG_UPDATE_WEIGHT]))
      return tfg_fail (error, TFG_ERROR_RELEASED, _ ("the optimizer’s weight %u has been released"),
                       i);

  for (guint i = 0; i < n_entries; i++)
    {
      g_autoptr (TfgNDArray) gradient =
          tfg_ndarray_get_grad (entries[i]->arrays[TFG_UPDATE_WEIGHT]);

      if (gradient != NULL && !update (op, settings, entries[i], gradient, error))
        return FALSE;
    }
  return TRUE;
}

/**
 * tfg_optimizer_step:
 * @self: an optimizer
 * @error: where to store an error
 *
 * Pushes an update of each weight from its attached gradient, and does not wait for it. Autograd
 * never records the updates. A weight whose request is now %TFG_GRAD_REQUEST_NULL is left alone.
 *
 * Returns: %TRUE on success
 */
gboolean
tfg_optimizer_step (TfgOptimizer *self, GError **error)
{
  g_return_val_if_fail (TFG_IS_OPTIMIZER (self), FALSE);

  TfgOptimizerPrivate *priv = tfg_optimizer_get_instance_private (self);
  const TfgOp *op = TFG_OPTIMIZER_GET_CLASS (self)->update_operator;

  if (op == NULL)
    return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED, _ ("%s has no rule for updating weights"),
                     G_OBJECT_TYPE_NAME (self));

  g_mutex_lock (&priv->mutex);
  gboolean valid = priv->settings_checked =
      priv->settings_checked || check_settings (op, &priv->settings, error);
  TfgUpdateParams settings = priv->settings;
  guint n_entries = priv->entries->len;
  g_autofree Entry **entries = g_memdup2 (priv->entries->pdata, n_entries * sizeof (gpointer));
  g_mutex_unlock (&priv->mutex);

  if (!valid)
    return FALSE;

  gboolean recording = tfg_set_recording (FALSE);
  gboolean success = update_all (op, &settings, entries, n_entries, error);
  tfg_set_recording (recording);
  return success;
}

/**
 * tfg_optimizer_get_learning_rate:
 * @self: an optimizer
 *
 * Gets #TfgOptimizer:learning-rate.
 *
 * Returns: the size of a step
 */
double
tfg_optimizer_get_learning_rate (TfgOptimizer *self)
{
  double learning_rate;

  g_return_val_if_fail (TFG_IS_OPTIMIZER (self), 0);

  g_object_get (self, "learning-rate", &learning_rate, NULL);
  return learning_rate;
}

/**
 * tfg_optimizer_set_learning_rate:
 * @self: an optimizer
 * @learning_rate: the size of a step
 *
 * Sets #TfgOptimizer:learning-rate. Steps that have been pushed keep the rate they had.
 */
void
tfg_optimizer_set_learning_rate (TfgOptimizer *self, double learning_rate)
{
  g_return_if_fail (TFG_IS_OPTIMIZER (self));

  g_object_set (self, "learning-rate", learning_rate, NULL);
}
