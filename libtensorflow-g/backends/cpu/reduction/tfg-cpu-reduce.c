#include "config.h"

#include <math.h>

#include "tfg-cpu-fold-private.h"
#include "tfg-cpu-strided-private.h"
#include "tfg-reduction-ops-private.h"

/* A reduction is a series of passes. Each takes the last run of reduced axes and folds chunks of
 * it, which are short enough for float32 sums to stay accurate. The chunks' results are kept in
 * 64 bits, and are the next pass's input. Only the shapes decide where chunks are cut. */

#define TILE_ELEMENTS 16384
#define TILE_MIN_ROWS 128
/* A dtype without loops of its own is widened on the stack, in smaller tiles. */
#define WIDENED_TILE_ELEMENTS 4096
#define WIDENED_TILE_WIDTH 128
#define SLICE_ELEMENTS 65536

typedef struct
{
  TfgFoldKind kind;
  /* For TFG_FOLD_SQUARES: in the folds' dtype, with 1 for each reduced axis. NULL means zeros. */
  const TfgTensor *centers;
  /* Float results are divided, if @averaged, and then their root is taken, if @root. */
  gboolean averaged;
  double divisor;
  gboolean root;
} Recipe;

typedef struct
{
  const Recipe *recipe;
  TfgFoldKind kind;
  gboolean last;

  const char *from;
  TfgDType from_dtype;
  TfgAxisExtents extents;
  const char *centers;
  /* Of shape (outer, n_chunks, inner). */
  char *to;
  TfgDType to_dtype;

  gint64 tile_blocks;
  gint64 tile_rows;
  gint64 tile_width;
  gint64 n_chunks;
} Pass;

typedef union
{
  float f32[TFG_FOLD_MAX_RESULTS];
  double f64[TFG_FOLD_MAX_RESULTS];
  gint64 i64[TFG_FOLD_MAX_RESULTS];
} Results;

static gboolean
changes_results (const Pass *pass)
{
  return pass->last && (pass->recipe->averaged || pass->recipe->root);
}

static void
store_floats (const Pass *pass, const Results *results, TfgDType dtype, gint64 count, char *to)
{
  gboolean averaged = pass->last && pass->recipe->averaged;
  gboolean root = pass->last && pass->recipe->root;

  for (gint64 i = 0; i < count; i++)
    {
      double value = dtype == TFG_DTYPE_FLOAT32 ? results->f32[i] : results->f64[i];

      value = averaged ? value / pass->recipe->divisor : value;
      value = root ? sqrt (value) : value;
      if (pass->to_dtype == TFG_DTYPE_FLOAT32)
        ((float *) to)[i] = (float) value;
      else if (pass->to_dtype == TFG_DTYPE_FLOAT64)
        ((double *) to)[i] = value;
      else
        tfg_scalar_store (TFG_SCALAR_FLOAT (value), pass->to_dtype,
                          to + i * tfg_dtype_size (pass->to_dtype));
    }
}

static void
store_results (const Pass *pass, const Results *results, TfgDType dtype, gint64 count, char *to)
{
  if (tfg_dtype_is_float (dtype))
    store_floats (pass, results, dtype, count, to);
  else
    for (gint64 i = 0; i < count; i++)
      tfg_scalar_store (TFG_SCALAR_INT (results->i64[i]), pass->to_dtype,
                        to + i * tfg_dtype_size (pass->to_dtype));
}

static void
widen_and_fold (TfgFold fold, TfgFoldFunc func, TfgDType dtype)
{
  TfgWidenFunc widen = tfg_fold_get_loops ()->widen[dtype];
  gint64 wide_size = (gint64) tfg_dtype_size (tfg_fold_get_dtype (dtype));
  gint64 n_rows = fold.n_blocks * fold.n_rows;
  gint64 buffer[WIDENED_TILE_ELEMENTS];

  if (fold.width == fold.stride)
    widen (buffer, fold.data, n_rows * fold.width);
  else
    for (gint64 row = 0; row < n_rows; row++)
      widen ((char *) buffer + row * fold.width * wide_size,
             (const char *) fold.data + row * fold.stride * tfg_dtype_size (dtype), fold.width);

  fold.data = buffer;
  fold.stride = fold.width;
  func (&fold);
}

static void
fold_tile (const Pass *pass, gint64 block, gint64 chunk, gint64 column)
{
  static const Results zeros;
  const TfgAxisExtents *extents = &pass->extents;
  TfgDType dtype = tfg_fold_get_dtype (pass->from_dtype);
  TfgFoldFunc func = tfg_fold_get_loops ()->fold[dtype][pass->kind];
  gboolean direct = dtype == pass->to_dtype && !changes_results (pass);
  gint64 row = chunk * pass->tile_rows;
  gint64 first = (block * extents->length + row) * extents->inner + column;
  char *to = pass->to + ((block * pass->n_chunks + chunk) * extents->inner + column) *
                            tfg_dtype_size (pass->to_dtype);
  Results results;
  TfgFold fold = {
    .data = pass->from + first * tfg_dtype_size (pass->from_dtype),
    .n_blocks = MIN (pass->tile_blocks, extents->outer - block),
    .n_rows = MIN (pass->tile_rows, extents->length - row),
    .width = MIN (pass->tile_width, extents->inner - column),
    .stride = extents->inner,
    .centers = &zeros,
    .results = direct ? (gpointer) to : &results,
  };

  if (pass->centers != NULL)
    fold.centers = pass->centers + (block * extents->inner + column) * tfg_dtype_size (dtype);

  if (dtype == pass->from_dtype)
    func (&fold);
  else
    widen_and_fold (fold, func, pass->from_dtype);

  if (!direct)
    store_results (pass, &results, dtype, fold.n_blocks * fold.width, to);
}

static void
fold_tiles (gint64 begin, gint64 end, gpointer data)
{
  const Pass *pass = data;
  gint64 across = tfg_count_parts (pass->extents.inner, pass->tile_width);

  for (gint64 i = begin; i < end; i++)
    fold_tile (pass, i / across / pass->n_chunks * pass->tile_blocks, i / across % pass->n_chunks,
               i % across * pass->tile_width);
}

/* Several blocks share a tile only if each fits whole. */
static void
choose_tiles (Pass *pass)
{
  const TfgAxisExtents *extents = &pass->extents;
  gboolean widened = tfg_fold_get_dtype (pass->from_dtype) != pass->from_dtype;
  gint64 elements = widened ? WIDENED_TILE_ELEMENTS : TILE_ELEMENTS;
  gint64 length = MAX (extents->length, 1);

  pass->tile_width = MIN (extents->inner, widened ? WIDENED_TILE_WIDTH : TFG_FOLD_MAX_RESULTS);
  pass->tile_rows = MIN (length, MAX (elements / pass->tile_width, widened ? 1 : TILE_MIN_ROWS));
  pass->n_chunks = tfg_count_parts (length, pass->tile_rows);
  pass->tile_blocks = 1;
  if (pass->n_chunks == 1 && pass->tile_width == extents->inner)
    pass->tile_blocks =
        CLAMP (elements / (length * extents->inner), 1, TFG_FOLD_MAX_RESULTS / extents->inner);
}

static void
run_pass (Pass *pass)
{
  gint64 n_tiles = tfg_count_parts (pass->extents.outer, pass->tile_blocks) * pass->n_chunks *
                   tfg_count_parts (pass->extents.inner, pass->tile_width);
  gint64 tile_size = pass->tile_blocks * pass->tile_rows * pass->tile_width;

  tfg_parallel_range (n_tiles, tfg_count_parts (SLICE_ELEMENTS, tile_size), fold_tiles, pass);
}

/* Finds the last run of axes that @kept has reduced to 1, and merges it in @shape into the axis
 * that is returned. With no such axis left, the run is one row long, and the result is -1. */
static int
merge_last_run (TfgShape *shape, const TfgShape *kept, TfgAxisExtents *extents)
{
  int last = shape->ndim - 1;

  while (last >= 0 && shape->dims[last] == kept->dims[last])
    last--;

  int first = last + 1;
  while (first > 0 && kept->dims[first - 1] == 1)
    first--;

  *extents = (TfgAxisExtents){ tfg_shape_product (shape, 0, first),
                               tfg_shape_product (shape, first, last + 1),
                               tfg_shape_product (shape, last + 1, shape->ndim) };
  for (int i = first; i <= last; i++)
    shape->dims[i] = 1;
  return last;
}

static TfgFoldKind
get_kind_for_partials (TfgFoldKind kind)
{
  if (kind == TFG_FOLD_SQUARES || kind == TFG_FOLD_ABS_SUM)
    return TFG_FOLD_SUM;
  return kind;
}

/* @kept is the input's shape with 1 for each reduced axis. */
static gboolean
reduce (TfgKernelCall *call,
        const Recipe *recipe,
        const TfgShape *kept,
        const TfgTensor *output,
        GError **error)
{
  const TfgTensor *input = &call->inputs[0];
  TfgShape shape = input->shape;
  /* An empty input may have no memory, and none of it is read. */
  Pass pass = { .recipe = recipe,
                .kind = recipe->kind,
                .from = input->size > 0 ? input->data : output->data,
                .from_dtype = input->dtype };

  for (const TfgTensor *centers = recipe->centers; !pass.last; centers = NULL)
    {
      int axis = merge_last_run (&shape, kept, &pass.extents);

      if (input->size == 0)
        {
          shape = *kept;
          pass.extents = (TfgAxisExtents){ 1, 0, output->size };
        }

      pass.centers = centers != NULL ? tfg_tensor_expand (call, centers, &shape, error) : NULL;
      if (centers != NULL && pass.centers == NULL)
        return FALSE;

      choose_tiles (&pass);
      if (pass.n_chunks > 1)
        shape.dims[axis] = pass.n_chunks;

      pass.last = tfg_shape_equal (&shape, kept);
      pass.to_dtype = pass.last                           ? output->dtype
                      : tfg_dtype_is_float (input->dtype) ? TFG_DTYPE_FLOAT64
                                                          : tfg_fold_get_dtype (input->dtype);
      pass.to =
          pass.last
              ? output->data
              : tfg_kernel_call_get_temp (call, tfg_shape_size (&shape) * sizeof (double), error);
      if (pass.to == NULL)
        return FALSE;

      run_pass (&pass);
      pass.from = pass.to;
      pass.from_dtype = pass.to_dtype;
      pass.kind = get_kind_for_partials (pass.kind);
    }
  return TRUE;
}

static TfgShape
get_kept_shape (const TfgKernelCall *call)
{
  return tfg_shape_collapse (&call->inputs[0].shape,
                             &((const TfgReduceParams *) call->params)->axis);
}

static double
count_reduced (const TfgKernelCall *call)
{
  return (double) call->inputs[0].size / (double) call->outputs[0].size;
}

static gboolean
reduce_to_output (TfgKernelCall *call, const Recipe *recipe, GError **error)
{
  TfgShape kept = get_kept_shape (call);

  return reduce (call, recipe, &kept, &call->outputs[0], error);
}

static gboolean
run_recipe (TfgKernelCall *call, GError **error)
{
  return reduce_to_output (call, call->kernel_data, error);
}

#define DEFINE_FOLD_KERNEL(name, kind_)                                                            \
  TFG_DEFINE_CPU_KERNEL (name, .func = run_recipe, .data = &(const Recipe){ .kind = (kind_) })

DEFINE_FOLD_KERNEL (sum, TFG_FOLD_SUM);
DEFINE_FOLD_KERNEL (prod, TFG_FOLD_PRODUCT);
DEFINE_FOLD_KERNEL (max, TFG_FOLD_MAX);
DEFINE_FOLD_KERNEL (min, TFG_FOLD_MIN);

/* On bools, any is the maximum and all the minimum. One result needs only a search. */
static gboolean
run_truth (TfgKernelCall *call, GError **error)
{
  const Recipe *recipe = call->kernel_data;
  const guint8 *flags = call->inputs[0].data;
  gsize size = call->inputs[0].size;
  guint8 *result = call->outputs[0].data;

  if (call->outputs[0].size > 1 || size == 0)
    return reduce_to_output (call, recipe, error);

  if (recipe->kind == TFG_FOLD_MIN)
    *result = memchr (flags, FALSE, size) == NULL;
  else
    *result = flags[0] || memcmp (flags, flags + 1, size - 1) != 0;
  return TRUE;
}

TFG_DEFINE_CPU_KERNEL (any, .func = run_truth, .data = &(const Recipe){ .kind = TFG_FOLD_MAX });
TFG_DEFINE_CPU_KERNEL (all, .func = run_truth, .data = &(const Recipe){ .kind = TFG_FOLD_MIN });

static gboolean
run_sum_to (TfgKernelCall *call, GError **error)
{
  TfgShape kept = tfg_shape_with_ndim (&call->outputs[0].shape, call->inputs[0].shape.ndim);

  return reduce (call, &(Recipe){ .kind = TFG_FOLD_SUM }, &kept, &call->outputs[0], error);
}

TFG_DEFINE_CPU_KERNEL (sum_to, .func = run_sum_to);

static Recipe
get_mean_recipe (const TfgKernelCall *call)
{
  return (Recipe){ .kind = TFG_FOLD_SUM, .averaged = TRUE, .divisor = count_reduced (call) };
}

static gboolean
run_mean (TfgKernelCall *call, GError **error)
{
  Recipe recipe = get_mean_recipe (call);

  return reduce_to_output (call, &recipe, error);
}

TFG_DEFINE_CPU_KERNEL (mean, .func = run_mean);

/* The means come first: a sum of squares less a squared sum would cancel. */
static gboolean
reduce_deviations (TfgKernelCall *call, gboolean root, GError **error)
{
  const TfgReduceParams *params = call->params;
  TfgTensor means = {
    .size = call->outputs[0].size,
    .dtype = tfg_fold_get_dtype (call->inputs[0].dtype),
    .shape = get_kept_shape (call),
  };
  Recipe averaging = get_mean_recipe (call);
  Recipe squaring = {
    .kind = TFG_FOLD_SQUARES,
    .centers = &means,
    .averaged = TRUE,
    .divisor = MAX (count_reduced (call) - params->ddof, 0),
    .root = root,
  };

  means.data = tfg_kernel_call_get_temp (call, means.size * tfg_dtype_size (means.dtype), error);
  return means.data != NULL && reduce (call, &averaging, &means.shape, &means, error) &&
         reduce_to_output (call, &squaring, error);
}

static gboolean
run_var (TfgKernelCall *call, GError **error)
{
  return reduce_deviations (call, FALSE, error);
}

TFG_DEFINE_CPU_KERNEL (var, .func = run_var);

static gboolean
run_std (TfgKernelCall *call, GError **error)
{
  return reduce_deviations (call, TRUE, error);
}

TFG_DEFINE_CPU_KERNEL (std, .func = run_std);

static gboolean
run_norm (TfgKernelCall *call, GError **error)
{
  double ord = ((const TfgReduceParams *) call->params)->ord;
  Recipe recipe = { .kind = ord == 1 ? TFG_FOLD_ABS_SUM : TFG_FOLD_ABS_MAX };

  if (ord == 2)
    recipe = (Recipe){ .kind = TFG_FOLD_SQUARES, .root = TRUE };
  return reduce_to_output (call, &recipe, error);
}

TFG_DEFINE_CPU_KERNEL (norm, .func = run_norm);
