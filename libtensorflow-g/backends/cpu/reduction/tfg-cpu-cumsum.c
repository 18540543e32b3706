#include "config.h"

#include "tfg-cpu-strided-private.h"
#include "tfg-reduction-ops-private.h"

/* Neighbouring lines are summed together, so that each row is read in order. */
#define STRIP_WIDTH 256
#define SLICE_ELEMENTS 16384

/* Sums @width lines, whose elements are @stride apart, from element @first on. */
typedef void (*ScanFunc) (gpointer to,
                          gconstpointer from,
                          gint64 first,
                          gint64 length,
                          gint64 stride,
                          gint64 width);

/* The totals are in 64 bits, which keeps long float32 sums accurate. */
#define DEFINE_SCAN(name, Type, Total)                                                             \
  static void name (gpointer to, gconstpointer from, gint64 first, gint64 length, gint64 stride,   \
                    gint64 width)                                                                  \
  {                                                                                                \
    Total totals[STRIP_WIDTH];                                                                     \
    Total total = 0;                                                                               \
                                                                                                   \
    if (width == 1)                                                                                \
      {                                                                                            \
        for (gint64 row = 0; row < length; row++, first += stride)                                 \
          ((Type *) to)[first] = (Type) (total += ((const Type *) from)[first]);                   \
        return;                                                                                    \
      }                                                                                            \
                                                                                                   \
    memset (totals, 0, width * sizeof (Total));                                                    \
    for (gint64 row = 0; row < length; row++, first += stride)                                     \
      for (gint64 i = 0; i < width; i++)                                                           \
        ((Type *) to)[first + i] = (Type) (totals[i] += ((const Type *) from)[first + i]);         \
  }

DEFINE_SCAN (scan_f32, float, double)
DEFINE_SCAN (scan_f64, double, double)
DEFINE_SCAN (scan_integers, guint64, guint64)

static TfgAxisExtents
get_extents (const TfgKernelCall *call)
{
  return tfg_shape_around_axis (&call->inputs[0].shape,
                                ((const TfgCumsumParams *) call->params)->axis);
}

static void
scan_strips (gint64 begin, gint64 end, gpointer data)
{
  const TfgKernelCall *call = data;
  gboolean reverse = ((const TfgCumsumParams *) call->params)->reverse;
  TfgAxisExtents extents = get_extents (call);
  TfgDType dtype = call->inputs[0].dtype;
  ScanFunc scan = dtype == TFG_DTYPE_FLOAT32   ? scan_f32
                  : dtype == TFG_DTYPE_FLOAT64 ? scan_f64
                                               : scan_integers;
  gint64 across = tfg_count_parts (extents.inner, STRIP_WIDTH);

  for (gint64 i = begin; i < end; i++)
    {
      gint64 row = i / across * extents.length + (reverse ? extents.length - 1 : 0);
      gint64 column = i % across * STRIP_WIDTH;

      scan (call->outputs[0].data, call->inputs[0].data, row * extents.inner + column,
            extents.length, reverse ? -extents.inner : extents.inner,
            MIN (STRIP_WIDTH, extents.inner - column));
    }
}

static gboolean
run_cumsum (TfgKernelCall *call, GError **error)
{
  TfgAxisExtents extents = get_extents (call);
  gint64 strip_size = extents.length * MIN (extents.inner, STRIP_WIDTH);

  tfg_parallel_range (extents.outer * tfg_count_parts (extents.inner, STRIP_WIDTH),
                      tfg_count_parts (SLICE_ELEMENTS, strip_size), scan_strips, call);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (cumsum, .func = run_cumsum, .flags = TFG_CPU_KERNEL_WIDEN_HALF);
