#include "tfg-cuda-walk-private.h"
#include "tfg-linear-ops-private.h"

/* A thread takes one output, or in the backward pass one input, whose windows it looks up: no two
 * threads write to one place. The places of the maxima are laid out as the output is. */

struct Axis
{
  int input, output, kernel, dilation, padding, padding_after;
  TfgCudaDivisor stride, by_dilation;

  __device__ int
  get_origin (int window) const
  {
    return window * (int) stride.value - padding;
  }

  /* The taps of a window that lie within the input. */
  __device__ TfgCudaPair<int>
  get_taps (int window) const
  {
    int origin = get_origin (window);
    int end = (int) by_dilation.divide (MAX (input - origin, 0) + dilation - 1);

    return { (int) by_dilation.divide (MAX (-origin, 0) + dilation - 1), MIN (end, kernel) };
  }

  /* The windows that span a position. */
  __device__ TfgCudaPair<int>
  get_windows (int position) const
  {
    int excess = position + padding - (kernel - 1) * dilation;
    int end = (int) stride.divide (position + padding) + 1;

    return { (int) stride.divide (MAX (excess, 0) + stride.value - 1), MIN (end, output) };
  }

  /* The tap of such a window that falls on the position, or -1. */
  __device__ int
  find_tap (int window, int position) const
  {
    gint64 tap = position - get_origin (window);

    return dilation == 1 || by_dilation.peel (tap) == 0 ? (int) tap : -1;
  }

  /* This axis's factor of an average's divisor. */
  __device__ int
  count (int window, bool count_padding) const
  {
    if (count_padding)
      return MIN (kernel, input + padding_after - get_origin (window));

    TfgCudaPair<int> taps = get_taps (window);
    return MAX (taps.second - taps.first, 0);
  }
};

/* An element of an array of shape (planes, z, y, x, inner). */
struct Spot
{
  gint64 plane, column;
  int z, y, x;
};

/* The axes that a call lacks come first, with an extent of 1. Unless @is_deep, z is such an axis,
 * and costs nothing. */
template <bool is_deep> struct Pool
{
  Axis z, y, x;
  TfgCudaDivisor inner;
  /* Of the array that the threads are spread over. */
  TfgCudaDivisor extents[3];
  bool count_padding;

  Pool (const TfgKernelCall *call, bool backward)
  {
    const TfgWindowParams *params = (const TfgWindowParams *) call->params;
    const TfgShape *input = backward ? &call->outputs[0].shape : &call->inputs[0].shape;
    const TfgShape *output = backward ? &call->inputs[0].shape : &call->outputs[0].shape;
    int first = tfg_layout_spatial_axis (params->layout), n_axes = input->ndim - 2;
    Axis *axes[] = { &z, &y, &x };

    for (int i = 0, given = n_axes - 3; i < 3; i++, given++)
      {
        auto get = [given] (const gint64 *items, int filler) {
          return given < 0 ? filler : (int) items[given];
        };

        *axes[i] = { get (input->dims + first, 1),
                     get (output->dims + first, 1),
                     get (params->kernel.dims, 1),
                     get (params->dilation.dims, 1),
                     get (params->padding.dims, 0),
                     get (params->padding_after.dims, 0),
                     TfgCudaDivisor (get (params->stride.dims, 1)),
                     TfgCudaDivisor (get (params->dilation.dims, 1)) };
        extents[i] = TfgCudaDivisor (backward ? axes[i]->input : axes[i]->output);
      }
    inner = TfgCudaDivisor (tfg_shape_product (input, first + n_axes, input->ndim));
    count_padding = params->count_padding;
  }

  __device__ Spot
  locate (gint64 index) const
  {
    Spot spot;

    spot.column = inner.value == 1 ? 0 : inner.peel (index);
    spot.x = (int) extents[2].peel (index);
    spot.y = (int) extents[1].peel (index);
    spot.z = is_deep ? (int) extents[0].peel (index) : 0;
    spot.plane = index;
    return spot;
  }

  template <typename Real>
  __device__ Real
  get_divisor (int at_z, int at_y, int at_x) const
  {
    return (is_deep ? (Real) z.count (at_z, count_padding) : 1) *
           (Real) y.count (at_y, count_padding) * (Real) x.count (at_x, count_padding);
  }

  /* body (index in the input, place in the window), for an output's taps, from the last. */
  template <typename Body>
  __device__ void
  for_each_tap (Spot spot, Body body) const
  {
    TfgCudaPair<int> zs = is_deep ? z.get_taps (spot.z) : TfgCudaPair<int>{ 0, 1 };
    TfgCudaPair<int> ys = y.get_taps (spot.y), xs = x.get_taps (spot.x);

    for (int k = zs.second - 1; k >= zs.first; k--)
      for (int j = ys.second - 1; j >= ys.first; j--)
        {
          gint64 sheet = spot.plane * z.input + z.get_origin (spot.z) + k * z.dilation;
          gint64 line = sheet * y.input + y.get_origin (spot.y) + j * y.dilation;
          gint64 origin = line * x.input + x.get_origin (spot.x);

          for (int i = xs.second - 1; i >= xs.first; i--)
            body ((origin + i * x.dilation) * inner.value + spot.column,
                  (k * y.kernel + j) * x.kernel + i);
        }
  }

  /* body (index in the output, place in the window, z, y, x), for the windows that read an input.
   */
  template <typename Body>
  __device__ void
  for_each_window (Spot spot, Body body) const
  {
    TfgCudaPair<int> zs = is_deep ? z.get_windows (spot.z) : TfgCudaPair<int>{ 0, 1 };
    TfgCudaPair<int> ys = y.get_windows (spot.y), xs = x.get_windows (spot.x);

    for (int k = zs.first; k < zs.second; k++)
      for (int j = ys.first; j < ys.second; j++)
        {
          int tap_z = is_deep ? z.find_tap (k, spot.z) : 0, tap_y = y.find_tap (j, spot.y);
          gint64 line = ((spot.plane * z.output + k) * y.output + j) * x.output;

          for (int i = xs.first; i < xs.second; i++)
            {
              int tap_x = x.find_tap (i, spot.x);

              if ((tap_z | tap_y | tap_x) >= 0)
                body ((line + i) * inner.value + spot.column,
                      (tap_z * y.kernel + tap_y) * x.kernel + tap_x, k, j, i);
            }
        }
  }
};

/* Among equals and among NaNs the first tap wins. A dilated window can miss the input altogether.
 */
template <typename Real, bool is_deep>
static gboolean
take_maxima (TfgKernelCall *call, GError **error)
{
  Pool<is_deep> pool (call, false);
  const Real *x = (const Real *) call->inputs[0].data;
  Real *y = (Real *) call->outputs[0].data;
  gpointer places = call->outputs[1].size > 0 ? call->outputs[1].data : NULL;
  bool are_wide = call->outputs[1].dtype != TFG_DTYPE_UINT8;
  bool relu = ((const TfgWindowParams *) call->params)->activation == TFG_ACTIVATION_RELU;

  return tfg_cuda_for_each (call, error, call->outputs[0].size, [=] __device__ (gint64 i) {
    Real best = -INFINITY;
    int best_place = 0;

    pool.for_each_tap (pool.locate (i), [&] (gint64 index, int place) {
      Real value = x[index];
      bool wins = value >= best || TFG_ISNAN (value);

      best = wins ? value : best;
      best_place = wins ? place : best_place;
    });
    if (relu && best <= 0)
      {
        best = 0;
        best_place = -1;
      }
    y[i] = best;
    if (places != NULL && are_wide)
      ((gint64 *) places)[i] = best_place;
    else if (places != NULL)
      ((guint8 *) places)[i] = (guint8) best_place;
  });
}

template <typename Real, bool is_deep>
static gboolean
route_gradients (TfgKernelCall *call, GError **error)
{
  Pool<is_deep> pool (call, true);
  const Real *head = (const Real *) call->inputs[0].data;
  Real *gradient = (Real *) call->outputs[0].data;
  gconstpointer places = call->inputs[1].data;
  bool are_wide = call->inputs[1].dtype != TFG_DTYPE_UINT8;

  return tfg_cuda_for_each (call, error, call->outputs[0].size, [=] __device__ (gint64 i) {
    Real sum = 0;

    pool.for_each_window (pool.locate (i), [&] (gint64 index, int place, int, int, int) {
      Real value = head[index];
      int best =
          are_wide ? (int) ((const gint64 *) places)[index] : ((const guint8 *) places)[index];

      sum += best == place ? value : 0;
    });
    gradient[i] = sum;
  });
}

template <typename Real, bool is_deep>
static gboolean
take_averages (TfgKernelCall *call, GError **error)
{
  Pool<is_deep> pool (call, false);
  const Real *x = (const Real *) call->inputs[0].data;
  Real *y = (Real *) call->outputs[0].data;

  return tfg_cuda_for_each (call, error, call->outputs[0].size, [=] __device__ (gint64 i) {
    Spot spot = pool.locate (i);
    Real sum = 0;

    pool.for_each_tap (spot, [&] (gint64 index, int) { sum += x[index]; });
    y[i] = sum / pool.template get_divisor<Real> (spot.z, spot.y, spot.x);
  });
}

template <typename Real, bool is_deep>
static gboolean
share_gradients (TfgKernelCall *call, GError **error)
{
  Pool<is_deep> pool (call, true);
  const Real *head = (const Real *) call->inputs[0].data;
  Real *gradient = (Real *) call->outputs[0].data;

  return tfg_cuda_for_each (call, error, call->outputs[0].size, [=] __device__ (gint64 i) {
    Real sum = 0;

    pool.for_each_window (pool.locate (i), [&] (gint64 index, int, int z, int y, int x) {
      sum += head[index] / pool.template get_divisor<Real> (z, y, x);
    });
    gradient[i] = sum;
  });
}

/* Positions along an axis and places in a window must fit an int. A call and its backward call get
 * the same answer, as they must: the CPU lays its places out otherwise. */
static TfgSupport
get_support (const TfgKernelCall *call)
{
  const TfgWindowParams *params = (const TfgWindowParams *) call->params;
  int first = tfg_layout_spatial_axis (params->layout);
  double n_taps = 1;

  for (int i = 0; i < params->kernel.ndim; i++)
    {
      double reach =
          (double) params->kernel.dims[i] * (double) params->dilation.dims[i] +
          (double) params->stride.dims[i] + (double) params->padding.dims[i] +
          (double) params->padding_after.dims[i] +
          (double) (call->inputs[0].shape.dims[first + i] + call->outputs[0].shape.dims[first + i]);

      n_taps *= (double) params->kernel.dims[i];
      if (MAX (reach, n_taps) > G_MAXINT / 2)
        return TFG_SUPPORT_NONE;
    }

  /* Only `max_pool` has two outputs. */
  return call->n_outputs == 2 && tfg_dtype_size (call->outputs[0].dtype) <= 2
             ? TFG_SUPPORT_RUNS
             : tfg_cuda_support_floats (call);
}

#define DEFINE_RUN(name, func)                                                                     \
  template <typename Real> static gboolean run_##name (TfgKernelCall *call, GError **error)        \
  {                                                                                                \
    return call->inputs[0].shape.ndim == 5 ? func<Real, true> (call, error)                        \
                                           : func<Real, false> (call, error);                      \
  }

#define DEFINE(name, func)                                                                         \
  DEFINE_RUN (name, func)                                                                          \
  TFG_DEFINE_CUDA_REAL_KERNEL (name, run_##name, get_support)

DEFINE (max_pool_backward, route_gradients);
DEFINE (average_pool, take_averages);
DEFINE (average_pool_backward, share_gradients);

DEFINE_RUN (maxima, take_maxima)

/* float32 holds integers of up to 16 bits exactly. A window of only padding gives the lowest. */
static gboolean
pool_integers (TfgKernelCall *call, GError **error)
{
  TfgTensor x = call->inputs[0], outputs[] = { call->outputs[0], call->outputs[1] };
  TfgDType dtype = x.dtype;
  float lowest = dtype == TFG_DTYPE_INT8 ? G_MININT8 : dtype == TFG_DTYPE_INT16 ? G_MININT16 : 0;
  gpointer y = outputs[0].data;

  x.dtype = outputs[0].dtype = TFG_DTYPE_FLOAT32;
  if ((x.data = tfg_cuda_new_temp<float> (call, x.size, error)) == NULL ||
      (outputs[0].data = tfg_cuda_new_temp<float> (call, outputs[0].size, error)) == NULL ||
      !tfg_cuda_run_step (call, "copy", NULL, call->inputs, 1, &x, 1, error) ||
      !tfg_cuda_run_step (call, "max_pool", call->params, &x, 1, outputs, 2, error))
    return FALSE;

  const float *maxima = (const float *) outputs[0].data;

  return tfg_cuda_for_each (call, error, outputs[0].size, [=] __device__ (gint64 i) {
    tfg_cuda_store (y, dtype, i, MAX (maxima[i], lowest));
  });
}

static gboolean
run_max_pool (TfgKernelCall *call, GError **error)
{
  TfgDType dtype = call->inputs[0].dtype;

  return tfg_dtype_is_float (dtype) ? TFG_CUDA_BY_PRECISION (run_maxima, dtype) (call, error)
                                    : pool_integers (call, error);
}

TFG_DEFINE_CUDA_KERNEL (max_pool, run_max_pool, get_support, TFG_CUDA_KERNEL_WIDEN_HALF);
