#pragma once

#include "tfg-elementwise-ops-private.h"
#include "tfg-fused-ops-private.h"
#include "tfg-neural-ops-private.h"
#include "tfg-plan-private.h"
#include "tfg-reduction-ops-private.h"

/* The passes are sweeps of local rules over the steps. A rule looks back from one step at those
 * that feed it, and adds steps just before it. */
typedef struct
{
  TfgPlan *plan;
  TfgPlanCursor cursor;
  GError *error;
  /* For values with their channels first: the transposition that a rule has added for them. */
  GHashTable *with_channels_last;
  /* The values that rules have transposed back to channels first. */
  GHashTable *restored;
} TfgRewrite;

/* Returns what replaces the first output of @step, or NULL. */
typedef TfgPlanValue *(*TfgRule) (TfgRewrite *rewrite, TfgPlanStep *step);

TfgPlanValue *tfg_rule_activation_pattern (TfgRewrite *rewrite, TfgPlanStep *step);
TfgPlanValue *tfg_rule_layer_norm_pattern (TfgRewrite *rewrite, TfgPlanStep *step);
TfgPlanValue *tfg_rule_layer_norm_affine (TfgRewrite *rewrite, TfgPlanStep *step);
TfgPlanValue *tfg_rule_attention (TfgRewrite *rewrite, TfgPlanStep *step);
TfgPlanValue *tfg_rule_attention_output (TfgRewrite *rewrite, TfgPlanStep *step);

TfgPlanValue *tfg_rule_fold_batch_norm (TfgRewrite *rewrite, TfgPlanStep *step);
TfgPlanValue *tfg_rule_fuse_bias (TfgRewrite *rewrite, TfgPlanStep *step);
TfgPlanValue *tfg_rule_fuse_relu (TfgRewrite *rewrite, TfgPlanStep *step);
TfgPlanValue *tfg_rule_relu_after_pool (TfgRewrite *rewrite, TfgPlanStep *step);
TfgPlanValue *tfg_rule_relu_before_pool (TfgRewrite *rewrite, TfgPlanStep *step);

TfgPlanValue *tfg_rule_pack_product (TfgRewrite *rewrite, TfgPlanStep *step);
TfgPlanValue *tfg_rule_pack_convolution (TfgRewrite *rewrite, TfgPlanStep *step);
TfgPlanValue *tfg_rule_fuse_packed_sum (TfgRewrite *rewrite, TfgPlanStep *step);
TfgPlanValue *tfg_rule_fuse_packed_function (TfgRewrite *rewrite, TfgPlanStep *step);
TfgPlanValue *tfg_rule_fuse_bottleneck (TfgRewrite *rewrite, TfgPlanStep *step);

TfgPlanValue *tfg_rule_keep_layout (TfgRewrite *rewrite, TfgPlanStep *step);

/* Operators that no other code names. */
extern const TfgOp tfg_op_batch_norm;
extern const TfgOp tfg_op_clip;
extern const TfgOp tfg_op_erf;
extern const TfgOp tfg_op_gelu;
extern const TfgOp tfg_op_layer_norm;
extern const TfgOp tfg_op_leaky_relu;
extern const TfgOp tfg_op_rsqrt;
extern const TfgOp tfg_op_silu;
extern const TfgOp tfg_op_softmax;

/* Reading the plan. All of these take NULL for a value or a step, and then find nothing. */

static inline TfgPlanValue *
tfg_step_input (const TfgPlanStep *step, guint index)
{
  return step != NULL && index < step->n_inputs ? step->inputs[index].value : NULL;
}

/* Whether rules may take @step apart: it is on dense floats of one dtype, passes on any gradient,
 * and no more than its first output is used. */
gboolean tfg_step_is_plain (const TfgPlanStep *step);

/* The plain step of @op, on the cursor's context, that gives @value. */
TfgPlanStep *tfg_rewrite_find (TfgRewrite *self, TfgPlanValue *value, const TfgOp *op);

/* The same, if @value has only one use. */
TfgPlanStep *tfg_rewrite_find_sole (TfgRewrite *self, TfgPlanValue *value, const TfgOp *op);

/* If @step is binary and one operand is a constant number: gives it, and returns the other. For an
 * operator that does not commute, the number must be the second. */
TfgPlanValue *tfg_rewrite_split_number (TfgRewrite *self, TfgPlanStep *step, double *number);

/* If @value is another times or divided by a number, and has one use: multiplies @factor by that,
 * and returns the other. */
TfgPlanValue *tfg_rewrite_split_factor (TfgRewrite *self, TfgPlanValue *value, double *factor);

/* Whether tfg_rewrite_fill() made @value from @number. */
gboolean tfg_value_is_filled (const TfgPlanValue *value, double number);

/* Whether @value, broadcast to @shape, has all of @axis and is the same along the other axes. */
gboolean tfg_value_runs_along (const TfgPlanValue *value, const TfgShape *shape, int axis);

/* Adding steps. After a failure, or for an input that is NULL, these give NULL. */

#define TFG_REWRITE(self, op, params, ...)                                                         \
  tfg_rewrite_apply (self, op, params, (TfgPlanValue *const[]){ __VA_ARGS__ },                     \
                     sizeof ((TfgPlanValue *const[]){ __VA_ARGS__ }) / sizeof (TfgPlanValue *))

TfgPlanValue *tfg_rewrite_apply (TfgRewrite *self,
                                 const TfgOp *op,
                                 gconstpointer params,
                                 TfgPlanValue *const *inputs,
                                 guint n_inputs);
TfgPlanValue *
tfg_rewrite_fill (TfgRewrite *self, TfgDType dtype, const TfgShape *shape, double number);
TfgPlanValue *tfg_rewrite_reshape (TfgRewrite *self, TfgPlanValue *value, const TfgShape *shape);
TfgPlanValue *tfg_rewrite_flatten (TfgRewrite *self, TfgPlanValue *value);
TfgPlanValue *tfg_rewrite_transpose (TfgRewrite *self, TfgPlanValue *value, const TfgShape *axes);

/* Between the two layouts of images. Each undoes the other where it can. */
TfgPlanValue *tfg_rewrite_put_channels_last (TfgRewrite *self, TfgPlanValue *value);
TfgPlanValue *tfg_rewrite_put_channels_first (TfgRewrite *self, TfgPlanValue *value);

/* Whether the cursor's context has a kernel for @op, and @step could use an operator that serves
 * only inference in float32. */
gboolean tfg_rewrite_can_use (TfgRewrite *self, const TfgPlanStep *step, const TfgOp *op);
