#include "config.h"

#include "tfg-cpu-product-private.h"

static gint64
cut_in_units (gint64 length, gint64 unit, gint64 n_parts, gint64 index)
{
  return MIN (length, tfg_cut_evenly (tfg_count_blocks (length, unit), n_parts, index) * unit);
}

TfgTile
tfg_product_get_tile (const TfgProduct *product, const TfgGrid *grid, gint64 index)
{
  gint64 size = (gint64) tfg_dtype_size (product->dtype);
  gint64 across = index % grid->n_across;
  gint64 down = index / grid->n_across % grid->n_down;
  gint64 matrix = index / grid->n_across / grid->n_down;
  gint64 row = cut_in_units (product->rows, grid->row_unit, grid->n_down, down);
  gint64 column = cut_in_units (product->columns, grid->column_unit, grid->n_across, across);
  gint64 a = row * product->a.outer_step;
  gint64 b = column * product->b.outer_step;
  gint64 c = (matrix * product->rows + row) * product->columns + column;

  for (int axis = product->batch.ndim - 1; axis >= 0; axis--)
    {
      a += matrix % product->batch.dims[axis] * product->a.batch_steps[axis];
      b += matrix % product->batch.dims[axis] * product->b.batch_steps[axis];
      matrix /= product->batch.dims[axis];
    }

  return (TfgTile){
    .rows = cut_in_units (product->rows, grid->row_unit, grid->n_down, down + 1) - row,
    .columns =
        cut_in_units (product->columns, grid->column_unit, grid->n_across, across + 1) - column,
    .a = (const char *) product->a.data + a * size,
    .b = (const char *) product->b.data + b * size,
    .c = (char *) product->c + c * size,
    .bias = product->bias != NULL ? product->bias + column : NULL,
  };
}

/* Returns the extent that the result keeps. */
static gint64
describe_factor (const TfgTensor *tensor,
                 gboolean depth_is_last,
                 TfgProduct *product,
                 TfgFactor *factor)
{
  const TfgShape *shape = &tensor->shape;
  gint64 last = shape->dims[shape->ndim - 1];
  gint64 before = shape->ndim > 1 ? shape->dims[shape->ndim - 2] : 1;
  gint64 step = last * before;

  depth_is_last = depth_is_last || shape->ndim == 1;
  product->depth = depth_is_last ? last : before;
  factor->data = tensor->data;
  factor->outer_step = depth_is_last ? last : 1;
  factor->depth_step = depth_is_last ? 1 : last;

  for (int axis = shape->ndim - 3, to = product->batch.ndim - 1; axis >= 0; axis--, to--)
    {
      factor->batch_steps[to] = shape->dims[axis] > 1 ? step : 0;
      step *= shape->dims[axis];
    }
  return depth_is_last ? before : last;
}

static gboolean
multiply (TfgKernelCall *call,
          const TfgMatmulParams *params,
          gconstpointer bias,
          TfgActivation activation,
          GError **error)
{
  const TfgTensor *a = &call->inputs[0];
  const TfgTensor *b = &call->inputs[1];
  TfgTensor *c = &call->outputs[0];
  TfgProduct product = { .dtype = c->dtype, .batch = c->shape, .c = c->data };

  product.batch.ndim = MAX (MAX (a->shape.ndim, b->shape.ndim) - 2, 0);
  product.rows = describe_factor (a, !params->transpose_a, &product, &product.a);
  product.columns = describe_factor (b, params->transpose_b, &product, &product.b);

  /* A stack of matrices times one matrix is one tall product. */
  if (b->shape.ndim <= 2 && !params->transpose_a)
    {
      product.rows *= tfg_shape_size (&product.batch);
      product.batch.ndim = 0;
    }

  if (product.depth == 0)
    memset (c->data, 0, c->size * tfg_dtype_size (c->dtype));
  else if (tfg_linear_get_vectors (call) == NULL)
    tfg_product_run_plain (&product);
  else
    {
      product.bias = bias;
      product.relu = activation == TFG_ACTIVATION_RELU;
      return tfg_product_run_tuned (call, &product, error);
    }

  if (bias != NULL || activation != TFG_ACTIVATION_NONE)
    tfg_cpu_activate (call, c, c->shape.ndim - 1, bias, activation);
  return TRUE;
}

gboolean
tfg_cpu_matmul (TfgKernelCall *call, GError **error)
{
  return multiply (call, call->params, NULL, TFG_ACTIVATION_NONE, error);
}

gboolean
tfg_cpu_fully_connected (TfgKernelCall *call, GError **error)
{
  const TfgFullyConnectedParams *params = call->params;

  return multiply (call, &(TfgMatmulParams){ .transpose_b = TRUE },
                   call->n_inputs > TFG_AFFINE_BIAS ? call->inputs[TFG_AFFINE_BIAS].data : NULL,
                   params->activation, error);
}
