#include "config.h"

#include "tfg-adam.h"
#include "tfg-optimizer-private.h"

/**
 * SECTION:tfg-adam
 * @title: TfgAdam
 * @short_description: The Adam optimizer
 *
 * Adam keeps moving averages of each gradient and of its square, the mean and the variance. A step
 * corrects both for having started at 0, then computes
 * `weight -= learning_rate * mean / (sqrt (variance) + epsilon)`.
 *
 * Steps are counted for each weight, and one that is skipped does not count.
 */

G_DEFINE_TYPE (TfgAdam, tfg_adam, TFG_TYPE_OPTIMIZER)

static void
tfg_adam_class_init (TfgAdamClass *klass)
{
  TfgOptimizerClass *optimizer_class = TFG_OPTIMIZER_CLASS (klass);

  optimizer_class->update_operator = &tfg_op_adam_update;

  /**
   * TfgAdam:beta1:
   *
   * The share of the mean that a step keeps; at least 0 and below 1.
   */
  tfg_optimizer_class_add_setting (optimizer_class, &tfg_op_adam_update, "beta1");

  /**
   * TfgAdam:beta2:
   *
   * The share of the variance that a step keeps; at least 0 and below 1.
   */
  tfg_optimizer_class_add_setting (optimizer_class, &tfg_op_adam_update, "beta2");

  /**
   * TfgAdam:epsilon:
   *
   * Added to the root of the corrected variance; at least 1e-30.
   */
  tfg_optimizer_class_add_setting (optimizer_class, &tfg_op_adam_update, "epsilon");
}

static void
tfg_adam_init (TfgAdam *self)
{
}

/**
 * tfg_adam_new:
 * @learning_rate: the size of a step
 *
 * Creates an optimizer with no weights.
 *
 * Returns: (transfer full): the optimizer
 */
TfgAdam *
tfg_adam_new (double learning_rate)
{
  return g_object_new (TFG_TYPE_ADAM, "learning-rate", learning_rate, NULL);
}
