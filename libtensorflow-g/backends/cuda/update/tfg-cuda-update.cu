#include "tfg-cuda-sparse-private.h"
#include "tfg-update-math-private.h"

/* The optimizers' steps, and a metric's totals. */

template <typename Real> struct Element
{
  Real weight, gradient, first, second;
};

template <typename Real> struct Factors
{
  TFG_UPDATE_FACTORS (Real);
};

/* The moments that a call lacks are NULL. */
template <typename Real> struct Update
{
  TfgUpdateMethod method;
  Factors<Real> factors;
  /* Adam's rate and epsilon for this step. */
  Real *corrected;
  Real *first, *second;

  /* Writes the moments of element @i, and returns its weight. */
  __device__ Real
  apply (gint64 i, Element<Real> e) const
  {
    Factors<Real> k = factors;

    TFG_UPDATE_PREPARE (k, e.weight, e.gradient);
    if (second != NULL)
      {
        k.rate = corrected[0];
        k.epsilon = corrected[1];
        TFG_UPDATE_BY_ADAM (k, e.weight, e.gradient, e.first, e.second);
        second[i] = e.second;
      }
    else if (method == TFG_UPDATE_ADAGRAD)
      TFG_UPDATE_BY_ADAGRAD (k, e.weight, e.gradient, e.first);
    else if (first != NULL)
      TFG_UPDATE_BY_MOMENTUM (k, e.weight, e.gradient, e.first);
    else
      TFG_UPDATE_BY_DESCENT (k, e.weight, e.gradient);

    if (first != NULL)
      first[i] = e.first;
    return e.weight;
  }

  __device__ Element<Real>
  load (gint64 i, Real weight, Real gradient) const
  {
    return { weight, gradient, first != NULL ? first[i] : 0, second != NULL ? second[i] : 0 };
  }
};

/* The count of steps lives on the device, so one thread there works out the bias corrections. */
template <typename Real>
static gboolean
count_step (TfgKernelCall *call, TfgUpdateFactors factors, Real *corrected, GError **error)
{
  gboolean like_mxnet = ((const TfgUpdateParams *) call->params)->like_mxnet;
  gint64 *step = (gint64 *) call->inputs[TFG_UPDATE_STEP].data;

  return tfg_cuda_for_each (call, error, 1, [=] __device__ (gint64) {
    TfgUpdateFactors k = tfg_update_count_step (factors, like_mxnet, step);

    corrected[0] = (Real) k.rate;
    corrected[1] = (Real) k.epsilon;
  });
}

template <typename Real>
static gboolean
update_all (TfgKernelCall *call, Update<Real> update, GError **error)
{
  Real *weight = (Real *) call->inputs[TFG_UPDATE_WEIGHT].data;
  const Real *gradient = (const Real *) call->inputs[TFG_UPDATE_GRADIENT].data;

  return tfg_cuda_transform<Element<Real>> (
      call, error, call->inputs[TFG_UPDATE_WEIGHT].size,
      [=] __device__ (gint64 i) { return update.load (i, weight[i], gradient[i]); },
      [=] __device__ (gint64 i, Element<Real> element) { weight[i] = update.apply (i, element); });
}

/* Only the rows that the gradient stores. The weight may have 16 bits. If it is sparse it has just
 * those rows, and their new values are the output. */
template <typename Real>
static gboolean
update_rows (TfgKernelCall *call, Update<Real> update, GError **error)
{
  const TfgTensor *weight = &call->inputs[TFG_UPDATE_WEIGHT];
  bool is_whole = tfg_tensor_is_dense (weight);
  gconstpointer from = is_whole ? weight->data : tfg_components_of (weight)->values;
  gpointer to = is_whole ? weight->data : tfg_components_of (call->outputs)->values;
  TfgDType dtype = weight->dtype;
  TfgComponents gradient = *tfg_components_of (&call->inputs[TFG_UPDATE_GRADIENT]);
  gint64 width = tfg_tensor_get_entry_size (weight);
  TfgCudaDivisor by_width (width);

  return tfg_cuda_for_each (call, error, gradient.n_entries * width, [=] __device__ (gint64 j) {
    gint64 entry = j, column = by_width.peel (entry), i = gradient.indices[entry] * width + column;
    gint64 place = is_whole ? i : j;
    Element<Real> element = update.load (i, tfg_cuda_load<Real> (from, dtype, place),
                                         ((const Real *) gradient.values)[j]);

    tfg_cuda_store (to, dtype, place, update.apply (i, element));
  });
}

template <typename Real>
static Real *
get_moment (const TfgKernelCall *call, guint input)
{
  return input < call->n_inputs ? (Real *) call->inputs[input].data : NULL;
}

static TfgUpdateMethod
get_method (const TfgKernelCall *call)
{
  return g_str_equal (call->name, "sgd_update")     ? TFG_UPDATE_SGD
         : g_str_equal (call->name, "adam_update")  ? TFG_UPDATE_ADAM
         : g_str_equal (call->name, "adamw_update") ? TFG_UPDATE_ADAMW
                                                    : TFG_UPDATE_ADAGRAD;
}

template <typename Real>
static gboolean
update_as (TfgKernelCall *call, GError **error)
{
  TfgUpdateMethod method = get_method (call);
  TfgUpdateFactors factors =
      tfg_update_get_factors (method, (const TfgUpdateParams *) call->params);
  Update<Real> update = {
    method,
    TFG_UPDATE_ROUND (Real, factors),
    NULL,
    get_moment<Real> (call, TFG_UPDATE_FIRST_MOMENT),
    get_moment<Real> (call, TFG_UPDATE_SECOND_MOMENT),
  };

  if (call->n_inputs > TFG_UPDATE_STEP &&
      ((update.corrected = tfg_cuda_new_temp<Real> (call, 2, error)) == NULL ||
       !count_step (call, factors, update.corrected, error)))
    return FALSE;

  return tfg_tensor_is_dense (&call->inputs[TFG_UPDATE_GRADIENT])
             ? update_all (call, update, error)
             : update_rows (call, update, error);
}

static gboolean
run_update (TfgKernelCall *call, GError **error)
{
  return TFG_CUDA_BY_PRECISION (update_as, call->inputs[TFG_UPDATE_WEIGHT].dtype) (call, error);
}

TFG_DEFINE_CUDA_KERNEL (sgd_update, run_update, NULL, TFG_CUDA_KERNEL_WIDEN_HALF);
TFG_DEFINE_CUDA_KERNEL (adam_update, run_update, NULL, TFG_CUDA_KERNEL_WIDEN_HALF);
TFG_DEFINE_CUDA_KERNEL (adamw_update, run_update, NULL, TFG_CUDA_KERNEL_WIDEN_HALF);
TFG_DEFINE_CUDA_KERNEL (adagrad_update, run_update, NULL, TFG_CUDA_KERNEL_WIDEN_HALF);

static gboolean
run_sparse_update (TfgKernelCall *call, GError **error)
{
  if (((const TfgUpdateParams *) call->params)->lazy_update)
    return run_update (call, error);

  TfgTensor *gradient = &call->inputs[TFG_UPDATE_GRADIENT], given = *gradient;
  gboolean success =
      tfg_cuda_densify (call, gradient, error) && tfg_cuda_run_widened (call, run_update, error);

  *gradient = given;
  return success;
}

static gboolean
run_update_of_rows (TfgKernelCall *call, GError **error)
{
  const TfgComponents *gradient = tfg_components_of (&call->inputs[TFG_UPDATE_GRADIENT]);

  if (tfg_components_of (&call->inputs[TFG_UPDATE_WEIGHT])->n_entries != gradient->n_entries)
    return tfg_fail (error, TFG_ERROR_SHAPE,
                     _ ("the array was written while its components were being read"));
  return tfg_cuda_reserve_entries_like (call, gradient, error) && run_update (call, error);
}

static bool
has_dense_state (const TfgKernelCall *call)
{
  for (guint i = TFG_UPDATE_FIRST_MOMENT; i < call->n_inputs; i++)
    if (!tfg_tensor_is_dense (&call->inputs[i]))
      return false;
  return true;
}

static TfgSupport
support_sparse_update (const TfgKernelCall *call)
{
  return tfg_tensor_is_dense (&call->inputs[TFG_UPDATE_WEIGHT]) && has_dense_state (call)
             ? TFG_SUPPORT_RUNS
             : TFG_SUPPORT_NONE;
}

/* Without state, nothing that the update needs is on the device. */
static TfgSupport
support_update_of_rows (const TfgKernelCall *call)
{
  const TfgTensor *gradient = &call->inputs[TFG_UPDATE_GRADIENT];

  return ((const TfgUpdateParams *) call->params)->lazy_update && !tfg_tensor_is_dense (gradient) &&
                 gradient->size > 0 && call->n_inputs > TFG_UPDATE_FIRST_MOMENT &&
                 has_dense_state (call)
             ? TFG_SUPPORT_RUNS
             : TFG_SUPPORT_NONE;
}

TFG_DEFINE_CUDA_KERNEL (sparse_update, run_sparse_update, support_sparse_update);
TFG_DEFINE_CUDA_KERNEL (sparse_update_of_rows, run_update_of_rows, support_update_of_rows);

static gboolean
run_accumulate (TfgKernelCall *call, GError **error)
{
  TfgTensor scores = call->inputs[1];
  double *totals = (double *) call->inputs[0].data, *zero = (double *) call->outputs[0].data;

  return tfg_cuda_sum<double> (
      call, error, tfg_cuda_one_group (scores.size),
      [=] __device__ (gint64 i, gint64, gint64) {
        return tfg_cuda_load<double> (scores.data, scores.dtype, i);
      },
      [=] __device__ (gint64, double sum) {
        totals[0] += sum;
        totals[1] += (double) scores.size;
        *zero = 0;
      });
}

TFG_DEFINE_CUDA_KERNEL (accumulate, run_accumulate);
