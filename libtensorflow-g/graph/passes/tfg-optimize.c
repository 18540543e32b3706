#include "config.h"

#include "tfg-rewrite-private.h"

typedef struct
{
  TfgPasses pass;
  TfgRule rule;
} Entry;

#define SWEEP(...) ((const Entry[]){ __VA_ARGS__, { TFG_PASSES_NONE, NULL } })

/* A step gets the first rule of a sweep that fits it. */
static const Entry *const sweeps[] = {
  SWEEP ({ TFG_PASSES_FUSION, tfg_rule_activation_pattern },
         { TFG_PASSES_FUSION, tfg_rule_layer_norm_pattern },
         { TFG_PASSES_FUSION, tfg_rule_layer_norm_affine },
         { TFG_PASSES_FUSION, tfg_rule_attention },
         { TFG_PASSES_FUSION, tfg_rule_attention_output }),
  SWEEP ({ TFG_PASSES_BATCH_NORM, tfg_rule_fold_batch_norm },
         { TFG_PASSES_FUSION, tfg_rule_fuse_bias },
         { TFG_PASSES_FUSION, tfg_rule_fuse_relu },
         { TFG_PASSES_FUSION, tfg_rule_relu_after_pool },
         { TFG_PASSES_FUSION, tfg_rule_relu_before_pool }),
  SWEEP ({ TFG_PASSES_LAYOUT, tfg_rule_pack_product },
         { TFG_PASSES_LAYOUT, tfg_rule_pack_convolution },
         { TFG_PASSES_LAYOUT, tfg_rule_keep_layout }),
  SWEEP ({ TFG_PASSES_FUSION, tfg_rule_fuse_packed_sum },
         { TFG_PASSES_FUSION, tfg_rule_fuse_packed_function }),
  SWEEP ({ TFG_PASSES_FUSION, tfg_rule_fuse_bottleneck }),
};

static gboolean
updates (const TfgPlanUse *use)
{
  gsize index = use->step != NULL ? (gsize) (use - use->step->inputs) : G_MAXSIZE;

  return index < 32 && (use->step->updated_inputs & TFG_BIT (index));
}

/* Rules move reads to a later place. That is wrong if a step between the two changes what is read.
 */
static gboolean
reads_what_it_changes (TfgPlan *plan)
{
  TFG_PLAN_FOREACH (step, plan)
  if (step->assigned != NULL && step->assigned->n_uses > 0)
    return TRUE;

  for (guint i = 0; i < plan->values->len; i++)
    {
      TfgPlanValue *value = g_ptr_array_index (plan->values, i);
      gboolean is_changed = FALSE, is_read = FALSE;

      TFG_LIST_FOREACH (link, &value->uses)
        {
          const TfgPlanUse *use = TFG_CONTAINER_OF (link, TfgPlanUse, link);

          is_changed |= updates (use);
          is_read |= use->step != NULL && use->step->updated_inputs == 0;
        }
      if (is_changed && is_read)
        return TRUE;
    }
  return FALSE;
}

static void
rewrite_step (TfgRewrite *rewrite, const Entry *entry, TfgPlanStep *step)
{
  rewrite->cursor = tfg_plan_cursor_before (step);

  for (; entry->rule != NULL && rewrite->error == NULL; entry++)
    {
      TfgPlanValue *value =
          rewrite->plan->passes & entry->pass ? entry->rule (rewrite, step) : NULL;

      if (value != NULL && tfg_array_type_equal (&value->type, &step->outputs[0]->type))
        {
          /* Whatever state it changed, its replacement does. */
          step->updated_inputs = 0;
          tfg_plan_replace (rewrite->plan, step->outputs[0], value);
          return;
        }
    }
}

gboolean
tfg_plan_optimize (TfgPlan *self, GError **error)
{
  g_autoptr (GHashTable) with_channels_last = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) restored = g_hash_table_new (NULL, NULL);
  TfgRewrite rewrite = { self, .with_channels_last = with_channels_last, .restored = restored };

  tfg_plan_prune (self);
  if (reads_what_it_changes (self))
    return TRUE;

  for (guint i = 0; i < G_N_ELEMENTS (sweeps); i++)
    TFG_PLAN_FOREACH (step, self)
  if (!step->invariant && tfg_step_is_plain (step))
    rewrite_step (&rewrite, sweeps[i], step);

  if (rewrite.error != NULL)
    {
      g_propagate_error (error, rewrite.error);
      return FALSE;
    }
  tfg_plan_prune (self);
  return TRUE;
}
