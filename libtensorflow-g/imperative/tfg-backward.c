#include "config.h"

#include "tfg-basic-ops-private.h"
#include "tfg-bulk-private.h"
#include "tfg-eager-gradient-private.h"
#include "tfg-launch-private.h"
#include "tfg-parallel-private.h"

/* What one pass knows of a record. It is kept apart, since threads may share records. */
typedef struct
{
  TfgRecord *record;
  /* For a leaf, its gradient array. */
  TfgRawArray grad;
  /* The sum so far for each output; without a storage while there is none. */
  TfgRawArray gradients[];
} Visit;

typedef struct
{
  GHashTable *by_record;
  GPtrArray *visits;
} Pass;

static void
free_visit (gpointer data)
{
  Visit *visit = data;

  for (guint i = 0; i < visit->record->n_outputs; i++)
    tfg_raw_array_clear (&visit->gradients[i]);
  tfg_raw_array_clear (&visit->grad);
  tfg_record_unref (visit->record);
  g_free (visit);
}

static void
pass_clear (Pass *pass)
{
  g_hash_table_unref (pass->by_record);
  g_ptr_array_unref (pass->visits);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Pass, pass_clear)

static Visit *
get_visit (Pass *pass, TfgRecord *record)
{
  Visit *visit = g_hash_table_lookup (pass->by_record, record);

  if (visit == NULL)
    {
      visit = g_malloc0 (sizeof *visit + record->n_outputs * sizeof (TfgRawArray));
      visit->record = tfg_record_ref (record);
      g_hash_table_insert (pass->by_record, record, visit);
      g_ptr_array_add (pass->visits, visit);
    }
  return visit;
}

/* Takes the hold of @gradient. */
static gboolean
accumulate (Pass *pass, TfgRecord *record, guint output, TfgRawArray *gradient, GError **error)
{
  TfgRawArray *sum = &get_visit (pass, record)->gradients[output];
  TfgDType dtype = record->types[record->n_inputs + output].dtype;
  g_auto (TfgRawArray) term = *gradient;

  gradient->storage = NULL;

  /* They differ for a result that was written into a wider array. */
  if ((term.type.dtype != dtype || term.storage->context != record->context) &&
      !tfg_raw_array_convert (&term, dtype, record->context, 0, error))
    return FALSE;

  if (sum->storage == NULL)
    {
      *sum = term;
      term.storage = NULL;
      return TRUE;
    }

  g_auto (TfgRawArray) earlier = *sum;
  sum->storage = NULL;
  return tfg_raw_invoke (&tfg_op_add, TFG_TWO_ARRAYS, (const TfgRawArray *[]){ &earlier, &term }, 2,
                         NULL, sum, error);
}

typedef struct
{
  TfgStorage *given;
  TfgStorage *gradient;
} Sharing;

static gboolean
run_sharing (TfgRawTask *task, GError **error)
{
  const Sharing *sharing = task->payload;
  const guint8 *from = tfg_storage_prepare (sharing->given, TFG_USE_READ, error);

  if (from == NULL || tfg_storage_share (sharing->gradient, sharing->given))
    return from != NULL;

  guint8 *to = tfg_storage_prepare (sharing->gradient, TFG_USE_OVERWRITE, error);

  if (to != NULL)
    tfg_parallel_copy (to, from, (gint64) sharing->gradient->size);
  return to != NULL;
}

static void
clear_sharing (TfgRawTask *task)
{
  const Sharing *sharing = task->payload;

  tfg_storage_unhold (sharing->given);
  tfg_storage_unhold (sharing->gradient);
}

static gboolean
can_share (const TfgRawArray *head, const TfgRawArray *given, const TfgRawArray *gradient)
{
  TfgContext *context = gradient->storage->context;

  return given->storage != NULL && context->streams == NULL && given->storage->context == context &&
         head->storage->context == context && given->type.dtype == gradient->type.dtype &&
         !tfg_raw_array_is_sparse (given) && tfg_raw_array_is_whole (given);
}

/* As push_head_gradient(), but the copy is made only if one of the two arrays is written. */
static gboolean
share_head_gradient (const TfgRawArray *head,
                     const TfgRawArray *given,
                     const TfgRawArray *gradient,
                     GError **error)
{
  static const TfgRawTaskClass klass = { run_sharing, clear_sharing };
  TfgRawTask *task =
      tfg_raw_task_new (&klass, "head_gradient", gradient->storage->context, 3, sizeof (Sharing));

  task->cost = 2 * tfg_shape_size (&head->type.shape);
  tfg_raw_task_use (task, head->storage->variable, TFG_USE_READ);
  tfg_raw_task_use (task, given->storage->variable, TFG_USE_READ);
  tfg_raw_task_use (task, gradient->storage->variable, TFG_USE_OVERWRITE);
  *(Sharing *) task->payload =
      (Sharing){ tfg_storage_hold (given->storage), tfg_storage_hold (gradient->storage) };
  return tfg_raw_task_push (task, error);
}

/* Writes ones, or a copy of the given gradient, since that may be an array that the pass writes.
 * The kernel ignores the head; as an input, it has the whole pass skipped if it has failed. */
static gboolean
push_head_gradient (const TfgRawArray *head,
                    const TfgRawArray *given,
                    const TfgRawArray *gradient,
                    GError **error)
{
  TfgContext *context = gradient->storage->context;
  TfgFullParams ones = { head->type.shape, TFG_SCALAR_INT (1), gradient->type.dtype };
  gboolean copies = given->storage != NULL;
  const char *copy = tfg_raw_array_is_sparse (gradient) ? "sparse_copy" : "copy";
  TfgLaunch launch = {
    .name = "head_gradient",
    .context = context,
    .kernel = tfg_device_get_backend (context->device)->find_kernel (copies ? copy : "full"),
    .params = &ones,
    .params_size = sizeof ones,
    .inputs = copies ? (const TfgRawArray[]){ *given, *head } : head,
    .outputs = gradient,
    .n_inputs = copies ? 2 : 1,
    .n_outputs = 1,
    .cost = 2 * tfg_shape_size (&head->type.shape),
  };

  return tfg_launch_push (&launch, NULL, error);
}

static gboolean
add_head (Pass *pass, TfgNDArray *head, TfgNDArray *head_grad, GError **error)
{
  g_auto (TfgRawArray) array = { 0 };
  g_auto (TfgRawArray) given = { 0 };
  g_auto (TfgRawArray) gradient = { 0 };
  g_autoptr (TfgRecord) record = NULL;
  guint output;

  if (!tfg_ndarray_acquire (head, &array, error) ||
      !tfg_ndarray_get_record (head, &record, &output, error))
    return FALSE;
  if (record == NULL)
    return tfg_fail (
        error, TFG_ERROR_GRADIENT,
        _ ("the array was not computed, while recording, from any array with a gradient attached"));

  if (head_grad != NULL && !tfg_ndarray_acquire (head_grad, &given, error))
    return FALSE;
  if (head_grad != NULL && !tfg_shape_equal (&given.type.shape, &array.type.shape))
    return tfg_fail (error, TFG_ERROR_SHAPE,
                     /* Translators: a head is an array from which a backward pass starts. */
                     _ ("the head has shape %s, but its gradient has shape %s"),
                     TFG_SHAPE_TEXT (&array.type.shape), TFG_SHAPE_TEXT (&given.type.shape));

  TfgArrayType type = { record->types[record->n_inputs + output].dtype, array.type.shape };

  if (given.storage != NULL)
    type.storage_type = given.type.storage_type;
  else if (tfg_raw_array_is_sparse (&array) && !tfg_dense_form_check (&type, error))
    return FALSE;

  tfg_raw_array_init (&gradient, &type, record->context);
  return (can_share (&array, &given, &gradient) ? share_head_gradient : push_head_gradient) (
             &array, &given, &gradient, error) &&
         accumulate (pass, record, output, &gradient, error);
}

static int
compare_latest_first (gconstpointer a, gconstpointer b)
{
  guint64 first = (*(Visit *const *) a)->record->sequence;
  guint64 second = (*(Visit *const *) b)->record->sequence;

  return (first < second) - (first > second);
}

/* Finds and checks the whole graph, so that an error leaves it and every gradient as they were. */
static gboolean
collect (Pass *pass, GError **error)
{
  for (guint i = 0; i < pass->visits->len; i++)
    {
      Visit *visit = g_ptr_array_index (pass->visits, i);
      TfgRecord *record = visit->record;

      if (record->op != NULL ? !tfg_record_check (record, error)
                             : !tfg_ndarray_acquire (record->grad, &visit->grad, error))
        return FALSE;
      for (guint j = 0; j < record->n_inputs; j++)
        if (record->edges[j].source != NULL)
          get_visit (pass, record->edges[j].source);
    }

  g_ptr_array_sort (pass->visits, compare_latest_first);
  return TRUE;
}

static gboolean
pass_through (Pass *pass, Visit *visit, gboolean retain, GError **error)
{
  TfgRecord *record = visit->record;
  TfgRawArray few[TFG_FEW_OPERANDS];
  g_autofree TfgRawArray *many =
      record->n_inputs > G_N_ELEMENTS (few) ? g_new (TfgRawArray, record->n_inputs) : NULL;
  TfgRawArray *gradients = many != NULL ? many : few;

  for (guint i = 0; i < record->n_inputs; i++)
    gradients[i].storage = NULL;

  gboolean success = tfg_record_differentiate (record, visit->gradients, gradients, retain, error);

  for (guint i = 0; i < record->n_inputs; i++)
    {
      if (success && gradients[i].storage != NULL)
        success = accumulate (pass, record->edges[i].source, record->edges[i].output, &gradients[i],
                              error);
      tfg_raw_array_clear (&gradients[i]);
    }
  return success;
}

static gboolean
deliver_to_leaf (Visit *visit, GError **error)
{
  TfgRawArray *gradient = &visit->gradients[0];
  TfgRecord *leaf = visit->record;

  if (leaf->request == TFG_GRAD_REQUEST_ADD)
    return gradient->storage == NULL ||
           tfg_raw_invoke (&tfg_op_add, TFG_TWO_ARRAYS,
                           (const TfgRawArray *[]){ &visit->grad, gradient }, 2, NULL, &visit->grad,
                           error);

  return (gradient->storage != NULL ||
          tfg_raw_array_init_full (gradient, &visit->grad.type, 0, leaf->context, error)) &&
         tfg_raw_array_move (gradient, &visit->grad, error);
}

static gboolean
run_pass (Pass *pass, gboolean retain, GError **error)
{
  if (!collect (pass, error))
    return FALSE;

  for (guint i = 0; i < pass->visits->len; i++)
    {
      Visit *visit = g_ptr_array_index (pass->visits, i);

      if (visit->record->op != NULL && !pass_through (pass, visit, retain, error))
        return FALSE;
    }

  /* Last, because a gradient array may itself be a value that the pass reads. */
  for (guint i = 0; i < pass->visits->len; i++)
    {
      Visit *visit = g_ptr_array_index (pass->visits, i);

      if (visit->record->op == NULL && !deliver_to_leaf (visit, error))
        return FALSE;
    }
  return TRUE;
}

/**
 * tfg_backward:
 * @heads: (array length=n_heads): recorded arrays
 * @n_heads: the length of @heads
 * @head_grads: (array length=n_head_grads) (nullable): a gradient for each head; none means ones
 * @n_head_grads: the length of @head_grads
 * @retain_graph: whether to keep the saved values for another pass
 * @error: where to store an error
 *
 * Pushes the computation of the gradients of the heads' sum, each weighted by its gradient, with
 * respect to every array that they were computed from and that has a gradient attached. Each
 * operator's gradient sees the training flag that the operator was called with. If a head fails,
 * the gradients that depend on it fail with that same error.
 *
 * Returns: %FALSE, with no gradient changed, if a value that is needed has been overwritten or
 *   freed, or if an operator has no gradient
 */
gboolean
tfg_backward (TfgNDArray **heads,
              gsize n_heads,
              TfgNDArray **head_grads,
              gsize n_head_grads,
              gboolean retain_graph,
              GError **error)
{
  g_return_val_if_fail (heads != NULL || n_heads == 0, FALSE);
  g_return_val_if_fail (head_grads != NULL || n_head_grads == 0, FALSE);

  g_auto (Pass)
      pass = { g_hash_table_new (NULL, NULL), g_ptr_array_new_with_free_func (free_visit) };
  gboolean success = TRUE;

  if (n_heads == 0)
    /* Translators: a head is an array from which a backward pass starts. */
    success = tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("there is no head to start from"));
  else if (n_head_grads != 0 && n_head_grads != n_heads)
    success = tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT,
                        _ ("the number of head gradients is %zu, but that of heads is %zu"),
                        n_head_grads, n_heads);

  for (gsize i = 0; success && i < n_heads; i++)
    success = add_head (&pass, heads[i], n_head_grads > 0 ? head_grads[i] : NULL, error);

  guint bulk_size = tfg_bulk_begin_automatic ();
  success = success && run_pass (&pass, retain_graph, error);
  tfg_bulk_end_automatic (bulk_size);

  if (success)
    return TRUE;
  g_prefix_error_literal (error, "backward: ");
  return FALSE;
}

/**
 * tfg_ndarray_backward:
 * @self: a recorded array, usually a loss
 * @error: where to store an error
 *
 * Calls tfg_backward() with this one head, a head gradient of ones, and no retained graph.
 *
 * Returns: whether the pass was pushed
 */
gboolean
tfg_ndarray_backward (TfgNDArray *self, GError **error)
{
  g_return_val_if_fail (TFG_IS_NDARRAY (self), FALSE);

  return tfg_backward (&self, 1, NULL, 0, FALSE, error);
}
