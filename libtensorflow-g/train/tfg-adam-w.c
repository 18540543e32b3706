#include "config.h"

#include "tfg-adam-w.h"
#include "tfg-optimizer-private.h"

/**
 * SECTION:tfg-adam-w
 * @title: TfgAdamW
 * @short_description: Adam with decoupled weight decay
 *
 * A step multiplies each weight by `1 - learning_rate * weight_decay`, then does what #TfgAdam
 * does without decay.
 */

struct _TfgAdamW
{
  TfgAdam parent_instance;
};

G_DEFINE_FINAL_TYPE (TfgAdamW, tfg_adam_w, TFG_TYPE_ADAM)

static void
tfg_adam_w_class_init (TfgAdamWClass *klass)
{
  TfgOptimizerClass *optimizer_class = TFG_OPTIMIZER_CLASS (klass);

  optimizer_class->update_operator = &tfg_op_adamw_update;

  /**
   * TfgAdamW:weight-decay:
   *
   * Times the learning rate, the share of a weight that a step takes away; 0.01 by default.
   */
  tfg_optimizer_class_add_setting (optimizer_class, &tfg_op_adamw_update, "weight_decay");
}

static void
tfg_adam_w_init (TfgAdamW *self)
{
}

/**
 * tfg_adam_w_new:
 * @learning_rate: the size of a step
 * @weight_decay: how strongly weights are pulled towards 0
 *
 * Creates an optimizer with no weights.
 *
 * Returns: (transfer full): the optimizer
 */
TfgAdamW *
tfg_adam_w_new (double learning_rate, double weight_decay)
{
  return g_object_new (TFG_TYPE_ADAM_W, "learning-rate", learning_rate, "weight-decay",
                       weight_decay, NULL);
}
