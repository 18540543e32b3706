#pragma once

#include "tfg-basic-ops-private.h"
#include "tfg-linear-ops-private.h"

/* What the rules of this family share. */

#define TFG_NO_ELEMENTS(dtype_) ((TfgArrayType){ (dtype_), { 1, { 0 } } })

#define TFG_ACTIVATION_PARAM(Struct)                                                               \
  TFG_PARAM (Struct, activation, CHOICE, "none", N_ ("The function applied to the result."),       \
             .choices = TFG_NAMES ("none", "relu"))

#define TFG_WINDOW_LIST(field, fallback, minimum_, description)                                    \
  TFG_PARAM (TfgWindowParams, field, INTS, fallback, description, .minimum = (minimum_),           \
             .maximum = G_MAXINT32)

#define TFG_PADDING_PARAMS                                                                         \
  TFG_WINDOW_LIST (padding, "0", 0, N_ ("The padding at both ends of each spatial axis.")),        \
      TFG_WINDOW_LIST (padding_after, "none", 0,                                                   \
                       N_ ("The padding at the far end of each spatial axis, if it differs."))

#define TFG_DILATION_PARAM                                                                         \
  TFG_WINDOW_LIST (dilation, "1", 1, N_ ("The distance between the elements of a window."))

#define TFG_LAYOUT_PARAM                                                                           \
  TFG_PARAM (TfgWindowParams, layout, CHOICE, "channels_first",                                    \
             N_ ("Whether the channel axis comes before or after the spatial axes."),              \
             .choices = TFG_NAMES ("channels_first", "channels_last"))

/* Casts all inputs to their common dtype, a float one if @to_float, and returns it. */
TfgDType tfg_affine_promote (TfgInference *inference, gboolean to_float);

gboolean tfg_affine_check_bias (const TfgInference *inference, gint64 n_channels, GError **error);

/* Sets the cost of @n_products multiplications, each worth @weight additions. */
void tfg_affine_set_cost (TfgInference *inference, double n_products, double weight);

/* x is kept for the weight's gradient, the weight for that of x, the output for an activation. */
void tfg_affine_choose_saved (TfgActivation activation,
                              guint32 wanted,
                              guint32 *inputs,
                              guint32 *outputs);

/* Sets the bias's gradient if it is wanted, and returns the gradient before the activation. */
TfgValue *tfg_affine_undo_activation (TfgGradient *gradient, TfgActivation activation, int axis);

/* Checks that @x has 1 to 3 spatial axes, and gives every list in @params an item for each. The
 * kernel must be set. */
gboolean tfg_window_normalize (TfgWindowParams *params, const TfgShape *x, GError **error);

/* The extents of @shape's spatial axes. */
TfgShape tfg_window_get_extents (TfgLayout layout, const TfgShape *shape);

/* Replaces the spatial extents of @shape by the number of windows along each. */
gboolean tfg_window_slide (const TfgWindowParams *params, TfgShape *shape, GError **error);

/* The reverse: replaces numbers of windows by the extents that they cover. */
gboolean tfg_window_spread (const TfgWindowParams *params, TfgShape *shape, GError **error);
