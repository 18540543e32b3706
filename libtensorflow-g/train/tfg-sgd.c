#include "config.h"

#include "tfg-optimizer-private.h"
#include "tfg-sgd.h"

/**
 * SECTION:tfg-sgd
 * @title: TfgSgd
 * @short_description: Stochastic gradient descent with momentum
 *
 * A step computes `velocity = momentum * velocity + gradient`, then
 * `weight -= learning_rate * velocity`.
 */

struct _TfgSgd
{
  TfgOptimizer parent_instance;
};

G_DEFINE_FINAL_TYPE (TfgSgd, tfg_sgd, TFG_TYPE_OPTIMIZER)

static void
tfg_sgd_class_init (TfgSgdClass *klass)
{
  TfgOptimizerClass *optimizer_class = TFG_OPTIMIZER_CLASS (klass);

  optimizer_class->update_operator = &tfg_op_sgd_update;

  /**
   * TfgSgd:momentum:
   *
   * The share of the velocity that a step keeps, from 0 to 1.
   */
  tfg_optimizer_class_add_setting (optimizer_class, &tfg_op_sgd_update, "momentum");
}

static void
tfg_sgd_init (TfgSgd *self)
{
}

/**
 * tfg_sgd_new:
 * @learning_rate: the size of a step
 * @momentum: the share of the velocity that a step keeps; 0 for plain gradient descent
 *
 * Creates an optimizer with no weights.
 *
 * Returns: (transfer full): the optimizer
 */
TfgSgd *
tfg_sgd_new (double learning_rate, double momentum)
{
  return g_object_new (TFG_TYPE_SGD, "learning-rate", learning_rate, "momentum", momentum, NULL);
}
