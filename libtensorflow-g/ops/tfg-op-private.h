#pragma once

#include "tfg-backend-private.h"
#include "tfg-error-private.h"
#include "tfg-param-private.h"
#include "tfg-section-private.h"

/* CUDA C++ needs the operators' parameters, and cannot have C's atomics. */
#ifndef __cplusplus
#include "tfg-mask-private.h"
#include "tfg-shared-private.h"
#endif

typedef struct _TfgOp TfgOp;
typedef struct _TfgGradient TfgGradient;
struct _TfgRawCall;

/* What an operator's rule is asked, and what it answers. The caller prefixes errors with the
 * operator's name, has checked the number of inputs, and checks the outputs' sizes. */
typedef struct
{
  const TfgOp *op;
  /* A copy that the rule may normalize (axes, "none"); kernel and gradient see the result. */
  gpointer params;
  gboolean training;
  /* Whether a gradient may be asked for. If not, hidden outputs can be given no elements. */
  gboolean recording;

  /* Changing an input's dtype asks the caller to cast it: this is how promotion happens. The same
   * goes for its storage type, which is how an operator falls back on its dense kernel. */
  TfgArrayType *inputs;
  guint n_inputs;
  TfgArrayType *outputs;
  guint n_outputs;

  /* Bit i: the kernel changes input i (weights, running statistics). Such state stays valid when
   * the task is skipped. It cannot be cast. */
  guint32 updated_inputs;

  /* Bit i: output i may be the very memory of an input that allows it. It starts as bit 0. */
  guint32 in_place_outputs;

  /* Roughly the float additions that the kernel's time would pay for; cheap tasks run inside the
   * push. Left at 0, it is the elements read and written, times the operator's @element_cost. */
  gint64 cost;

  /* No kernel runs: the only output is input 0's own memory, from this element on. */
  gboolean is_view;
  gint64 view_offset;

  /* For sparse inputs, the kernel that runs in place of the operator's own; or NULL. */
  const char *sparse_kernel;
} TfgInference;

typedef enum
{
  /* The call gets a random stream. */
  TFG_OP_RANDOM = 1 << 0,
  /* Serves gradients or the library itself: users can neither list nor call it. */
  TFG_OP_INTERNAL = 1 << 1,
  /* Outputs are constants to autograd, as comparisons are. Without this flag and without a
   * gradient rule, a backward pass through the operator is an error. */
  TFG_OP_CONSTANT = 1 << 2,
  /* The last input may repeat any number of times. */
  TFG_OP_VARIADIC = 1 << 3,
  /* The output may be on another context than the input. */
  TFG_OP_CROSS_CONTEXT = 1 << 4,
  /* The parameters begin with a pointer to a TfgShared, which whoever keeps them has to keep. */
  TFG_OP_SHARED_PARAMS = 1 << 5,
  /* The rule deals with storage types. Any other sees dense inputs, and tfg-storage-rules.c then
   * decides what sparse ones mean. */
  TFG_OP_INFERS_STORAGE = 1 << 6,
} TfgOpFlags;

/* The one declaration of an operator. */
struct _TfgOp
{
  const char *name;
  /* Marked with N_(). */
  const char *description;
  TfgOpFlags flags;

  /* NULL means no inputs. The last @n_optional_inputs may be left out. */
  const char *const *inputs;
  guint n_optional_inputs;

  /* NULL means one, named "output". The last @n_hidden_outputs serve only the gradient. */
  const char *const *outputs;
  guint n_hidden_outputs;
  /* For an operator whose parameters decide; it must stay within reason. */
  guint (*count_outputs) (gconstpointer params);

  const TfgParam *params;
  gsize params_size;

  gboolean (*infer) (TfgInference *inference, GError **error);
  /* See TfgInference.cost; 0 counts as 1. */
  guint element_cost;
  /* Bit i: the kernel works when output 0 is the very memory of input i. That serves in-place
   * calls, and lets a result take over the memory of an input that nobody else holds. */
  guint32 in_place_inputs;

  void (*gradient) (TfgGradient *gradient);
  /* Bit i: the gradient rule reads that input or output. Nothing else is kept for it. */
  guint32 saved_inputs;
  guint32 saved_outputs;
  /* Replaces the two masks where they depend on the parameters or on which inputs want a
   * gradient (bit i of @wanted). */
  void (*choose_saved) (gconstpointer params, guint32 wanted, guint32 *inputs, guint32 *outputs);

  /* For an operator that has no kernel: pushes the task of a call. */
  gboolean (*push) (struct _TfgRawCall *call, GError **error);

  /* For rules that several operators share. */
  gconstpointer data;

  /*< private >*/
  struct _TfgOpCache *cache;
};

#ifndef __cplusplus

/* What the registry works out once for each operator. */
typedef struct _TfgOpCache
{
  guint n_inputs;
  guint n_outputs;
  _Atomic (const TfgKernel *) kernels[TFG_N_BACKENDS];
  _Atomic guint32 warned_signatures;
} TfgOpCache;

/* Defines `const TfgOp tfg_op_NAME` and enters it in the registry:
 *
 *   TFG_DEFINE_OP (sort, .description = N_("…"), .inputs = TFG_NAMES ("x"), .infer = …);
 */
#define TFG_DEFINE_OP(name_, ...)                                                                  \
  static TfgOpCache tfg_op_cache_##name_;                                                          \
  const TfgOp tfg_op_##name_ = { .name = #name_, .cache = &tfg_op_cache_##name_, __VA_ARGS__ };    \
  TFG_SECTION_ENTRY (tfg_ops, TfgOp, tfg_op_##name_)

/* For an operator that has no outputs, such as an optimizer's update. */
#define TFG_NO_OUTPUTS ((const char *const[]){ NULL })

static inline TfgShared *
tfg_op_get_shared_params (const TfgOp *op, gconstpointer params)
{
  return op->flags & TFG_OP_SHARED_PARAMS ? *(TfgShared *const *) params : NULL;
}

#endif

/* Finds a built-in operator, or fails with TFG_ERROR_NOT_FOUND. */
const TfgOp *tfg_op_find (const char *name, GError **error);
/* The same for a name that a user or a file gives, to which internal operators do not exist. */
const TfgOp *tfg_op_find_public (const char *name, GError **error);

/* Every built-in operator; free the container. */
GPtrArray *tfg_op_list (void);

guint tfg_op_count_outputs (const TfgOp *op, gconstpointer params);
gboolean tfg_op_check_n_inputs (const TfgOp *op, gsize n_inputs, GError **error);

/* Runs the operator's rule and checks what it answered. */
gboolean tfg_op_infer (TfgInference *inference, GError **error);
