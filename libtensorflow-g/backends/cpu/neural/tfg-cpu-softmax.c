#include "config.h"

#include <math.h>

#include "tfg-cpu-fold-private.h"
#include "tfg-cpu-group-loops-private.h"

/* Softmax, its logarithm and cross-entropy. A group is a sample: the classes along the axis. */

#define TILE_ELEMENTS 2048

typedef struct _Job Job;

/* @sample numbers the tile's first group. */
typedef void (*TileFunc) (const Job *job, TfgTile tile, gint64 sample);

struct _Job
{
  const TfgKernelCall *call;
  const TfgGroupLoops *loops;
  TileFunc func;
  gint64 n_classes;
  /* The distance between two classes of a sample. */
  gint64 inner;
  /* The samples of a line are evenly spaced, and a tile never leaves its line. */
  gint64 line_length;
  gint64 tile_length;

  /* For cross-entropy. An ignored label is -1 here. */
  const gint64 *labels;
  double *losses;
  double weight;
};

static void
run_tiles (gint64 begin, gint64 end, gpointer data)
{
  const Job *job = data;
  gint64 tiles_per_line = tfg_count_parts (job->line_length, job->tile_length);

  for (gint64 i = begin; i < end; i++)
    {
      gint64 line = i / tiles_per_line;
      gint64 first = i % tiles_per_line * job->tile_length;
      gint64 count = MIN (job->tile_length, job->line_length - first);
      TfgTile columns = { line * job->n_classes * job->inner + first, count, 1, job->n_classes,
                          job->inner };

      job->func (job,
                 job->inner == 1 ? tfg_tile_of_rows (first * job->n_classes, count, job->n_classes)
                                 : columns,
                 line * job->line_length + first);
    }
}

/* Input 0 must have elements. */
static void
run_job (Job *job, gint64 axis)
{
  const TfgTensor *x = &job->call->inputs[0];

  job->loops = tfg_group_loops_get (x->dtype);
  job->n_classes = x->shape.dims[axis];
  job->inner = tfg_shape_product (&x->shape, (int) axis + 1, x->shape.ndim);

  gint64 n_samples = x->size / job->n_classes;
  job->line_length = job->inner == 1 ? n_samples : job->inner;
  job->tile_length = CLAMP (TILE_ELEMENTS / job->n_classes, 1, TFG_MAX_GROUPS);
  /* Memory is fast only in long stretches, so strips of columns are as wide as they can be. */
  if (job->inner > 1)
    job->tile_length =
        MAX (job->tile_length,
             tfg_choose_strip_width (tfg_shape_around_axis (&x->shape, axis), TFG_MAX_GROUPS));

  gint64 tile_elements = MIN (job->tile_length, job->line_length) * job->n_classes;
  tfg_parallel_range (n_samples / job->line_length *
                          tfg_count_parts (job->line_length, job->tile_length),
                      tfg_count_parts (2 * (gint64) TILE_ELEMENTS, tile_elements), run_tiles, job);
}

/* Writes exp (x - largest), which cannot overflow. */
static void
exponentiate (const Job *job, TfgTile tile, gpointer out, double *largest, double *sums)
{
  gconstpointer x = job->call->inputs[0].data;

  job->loops->largest (tile, x, largest);
  job->loops->centred_exp (tile, x, largest, out);
  job->loops->sum (tile, out, sums);
}

static void
softmax_tile (const Job *job, TfgTile tile, gint64 sample)
{
  gpointer out = job->call->outputs[0].data;
  double largest[TFG_MAX_GROUPS];
  double scales[TFG_MAX_GROUPS];

  exponentiate (job, tile, out, largest, scales);
  for (gint64 g = 0; g < tile.n_groups; g++)
    scales[g] = 1 / scales[g];
  job->loops->affine (tile, out, tfg_group_zeros, scales, tfg_group_zeros, out);
}

/* Where one class has nearly all of @sum, adding the others to its 1 has lost their digits. */
static double
log_of_sum (const Job *job, TfgTile tile, gint64 group, double sum)
{
  gint64 first = tile.offset + group * tile.run_length;
  double others = 0;

  if (!(sum < 1.001))
    return log (sum);
  for (gint64 i = 0; i < job->n_classes; i++)
    {
      double term = tfg_tensor_get (&job->call->outputs[0], first + i * job->inner);

      others += term < 0.5 ? term : 0;
    }
  return log1p (others);
}

static void
log_softmax_tile (const Job *job, TfgTile tile, gint64 sample)
{
  gpointer out = job->call->outputs[0].data;
  double largest[TFG_MAX_GROUPS];
  double shifts[TFG_MAX_GROUPS];

  exponentiate (job, tile, out, largest, shifts);
  for (gint64 g = 0; g < tile.n_groups; g++)
    shifts[g] = -log_of_sum (job, tile, g, shifts[g]);
  job->loops->affine (tile, job->call->inputs[0].data, largest, tfg_group_ones, shifts, out);
}

/* y * (head - sum (head * y)) */
static void
softmax_backward_tile (const Job *job, TfgTile tile, gint64 sample)
{
  gconstpointer y = job->call->inputs[0].data;
  gconstpointer head = job->call->inputs[1].data;
  double sums[TFG_MAX_GROUPS];

  job->loops->sum_products (tile, head, tfg_group_zeros, y, sums);
  job->loops->product (tile, head, sums, y, job->call->outputs[0].data);
}

/* head - exp (y) * sum (head) */
static void
log_softmax_backward_tile (const Job *job, TfgTile tile, gint64 sample)
{
  gconstpointer head = job->call->inputs[1].data;
  gpointer out = job->call->outputs[0].data;
  double scales[TFG_MAX_GROUPS];

  job->loops->sum (tile, head, scales);
  for (gint64 g = 0; g < tile.n_groups; g++)
    scales[g] = -scales[g];
  job->loops->exp (tile, job->call->inputs[0].data, out);
  job->loops->affine_plus (tile, out, tfg_group_zeros, scales, tfg_group_zeros, head,
                           tfg_group_ones, out);
}

static gboolean
run_softmax (TfgKernelCall *call, GError **error)
{
  Job job = { .call = call, .func = *(const TileFunc *) call->kernel_data };

  run_job (&job, ((const TfgSoftmaxParams *) call->params)->axis);
  return TRUE;
}

#define DEFINE_SOFTMAX_KERNEL(name)                                                                \
  TFG_DEFINE_CPU_KERNEL (name, .func = run_softmax, .flags = TFG_CPU_KERNEL_WIDEN_HALF,            \
                         .data = &(const TileFunc){ name##_tile })

DEFINE_SOFTMAX_KERNEL (softmax);
DEFINE_SOFTMAX_KERNEL (log_softmax);
DEFINE_SOFTMAX_KERNEL (softmax_backward);
DEFINE_SOFTMAX_KERNEL (log_softmax_backward);

static gint64
locate_class (const Job *job, TfgTile tile, gint64 group, gint64 label)
{
  return tile.offset + group * tile.run_length + label * job->inner;
}

/* Gives the losses, and the slopes: (probabilities - targets) * weight. */
static void
cross_entropy_tile (const Job *job, TfgTile tile, gint64 sample)
{
  const TfgTensor *logits = &job->call->inputs[0];
  const TfgTensor *slopes = &job->call->outputs[1];
  double smoothing = ((const TfgCrossEntropyParams *) job->call->params)->label_smoothing;
  double n_classes = (double) job->n_classes;
  double largest[TFG_MAX_GROUPS], sums[TFG_MAX_GROUPS], logit_sums[TFG_MAX_GROUPS];
  double scales[TFG_MAX_GROUPS], shifts[TFG_MAX_GROUPS];

  exponentiate (job, tile, slopes->data, largest, sums);
  for (gint64 g = 0; g < tile.n_groups; g++)
    {
      scales[g] = job->weight / sums[g];
      shifts[g] = -job->weight * smoothing / n_classes;
    }
  job->loops->affine (tile, slopes->data, tfg_group_zeros, scales, shifts, slopes->data);
  if (smoothing > 0)
    job->loops->sum (tile, logits->data, logit_sums);

  for (gint64 g = 0; g < tile.n_groups; g++)
    {
      gint64 label = job->labels[sample + g];

      if (label < 0)
        {
          for (gint64 other = 0; other < job->n_classes; other++)
            tfg_tensor_set (slopes, locate_class (job, tile, g, other), 0);
          continue;
        }

      gint64 place = locate_class (job, tile, g, label);
      double loss = log (sums[g]);

      /* A term with no share is left out, because a masked logit makes it infinite. */
      if (smoothing < 1)
        loss += (1 - smoothing) * (largest[g] - tfg_tensor_get (logits, place));
      if (smoothing > 0)
        loss += smoothing * (largest[g] - logit_sums[g] / n_classes);
      job->losses[sample + g] = loss;
      tfg_tensor_set (slopes, place,
                      tfg_tensor_get (slopes, place) - (1 - smoothing) * job->weight);
    }
}

static gboolean
refuse_label (TfgScalar label,
              gint64 index,
              const TfgShape *shape,
              gint64 n_classes,
              GError **error)
{
  g_autofree char *text = label.kind == TFG_KIND_UNSIGNED
                              ? g_strdup_printf ("%" G_GUINT64_FORMAT, label.natural)
                              : g_strdup_printf ("%" G_GINT64_FORMAT, label.integer);
  g_autofree char *flat = g_strdup_printf ("%" G_GINT64_FORMAT, index);
  TfgShape position = *shape;

  for (int i = shape->ndim - 1; i >= 0; i--)
    {
      position.dims[i] = index % shape->dims[i];
      index /= shape->dims[i];
    }
  return tfg_fail (
      error, TFG_ERROR_INDEX,
      g_dngettext (GETTEXT_PACKAGE, "the label %s at position %s is out of range for %lld class",
                   "the label %s at position %s is out of range for %lld classes", n_classes),
      text, shape->ndim > 1 ? TFG_SHAPE_TEXT (&position) : flat, (long long) n_classes);
}

static gboolean
read_labels (const TfgKernelCall *call, gint64 *labels, gint64 *n_counted, GError **error)
{
  const TfgCrossEntropyParams *params = call->params;
  const TfgTensor *given = &call->inputs[1];
  gint64 n_classes = call->inputs[0].shape.dims[params->axis];

  *n_counted = 0;
  for (gint64 i = 0; i < given->size; i++)
    {
      TfgScalar label = given->dtype == TFG_DTYPE_INT64
                            ? TFG_SCALAR_INT (((const gint64 *) given->data)[i])
                            : tfg_scalar_load (given->dtype, (const char *) given->data +
                                                                 i * tfg_dtype_size (given->dtype));
      gboolean ignored = params->ignored_label != TFG_INT_NONE && label.kind != TFG_KIND_UNSIGNED &&
                         label.integer == params->ignored_label;

      if (!ignored && label.natural >= (guint64) n_classes)
        return refuse_label (label, i, &given->shape, n_classes, error);
      labels[i] = ignored ? -1 : label.integer;
      *n_counted += !ignored;
    }
  return TRUE;
}

static gboolean
run_cross_entropy (TfgKernelCall *call, GError **error)
{
  const TfgCrossEntropyParams *params = call->params;
  gint64 n_samples = call->inputs[1].size;
  gint64 *labels = tfg_kernel_call_get_temp (
      call, MAX (n_samples, 1) * (sizeof (gint64) + sizeof (double)), error);
  gint64 n_counted;

  if (labels == NULL || !read_labels (call, labels, &n_counted, error))
    return FALSE;

  double divisor = params->reduction == TFG_LOSS_MEAN ? (double) n_counted : 1;
  double total = 0;
  Job job = {
    .call = call,
    .func = cross_entropy_tile,
    .labels = labels,
    .losses = (double *) (labels + n_samples),
    .weight = 1 / MAX (divisor, 1),
  };

  memset (job.losses, 0, n_samples * sizeof (double));
  if (call->inputs[0].size > 0)
    run_job (&job, params->axis);

  for (gint64 i = 0; i < n_samples; i++)
    if (params->reduction == TFG_LOSS_NONE)
      tfg_tensor_set (&call->outputs[0], i, job.losses[i]);
    else
      total += job.losses[i];
  if (params->reduction != TFG_LOSS_NONE)
    tfg_tensor_set (&call->outputs[0], 0, divisor > 0 ? total / divisor : NAN);
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (cross_entropy,
                       .func = run_cross_entropy,
                       .flags = TFG_CPU_KERNEL_WIDEN_HALF);
