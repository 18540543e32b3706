#include "config.h"

#include "tfg-cpu-product-private.h"

/* Tiles are small enough for their sums, and a block of b, to stay on the stack. */
#define ROWS 64
#define COLUMNS 16
#define DEPTH 64

/* Multiplications that are worth a slice. */
#define GRAIN 32768

typedef void (*TileFunc) (const TfgProduct *product, const TfgTile *tile);

typedef struct
{
  const TfgProduct *product;
  TfgGrid grid;
  TileFunc func;
} Job;

/* Floats are summed as doubles. Integers wrap, so the unsigned forms serve the signed too. */
#define DEFINE_TILE(name, Element, Sum, narrow)                                                    \
  static void multiply_##name (const TfgProduct *product, const TfgTile *tile)                     \
  {                                                                                                \
    const Element *a = tile->a, *b = tile->b;                                                      \
    Sum sums[ROWS][COLUMNS], block[DEPTH][COLUMNS];                                                \
                                                                                                   \
    memset (sums, 0, tile->rows * sizeof sums[0]);                                                 \
    for (gint64 first = 0; first < product->depth; first += DEPTH)                                 \
      {                                                                                            \
        gint64 depth = MIN (DEPTH, product->depth - first);                                        \
                                                                                                   \
        for (gint64 k = 0; k < depth; k++)                                                         \
          for (gint64 j = 0; j < COLUMNS; j++)                                                     \
            block[k][j] = j < tile->columns                                                        \
                              ? b[(first + k) * product->b.depth_step + j * product->b.outer_step] \
                              : 0;                                                                 \
                                                                                                   \
        for (gint64 i = 0; i < tile->rows; i++)                                                    \
          for (gint64 k = 0; k < depth; k++)                                                       \
            {                                                                                      \
              Sum value = a[i * product->a.outer_step + (first + k) * product->a.depth_step];      \
                                                                                                   \
              _Pragma ("GCC unroll 8") for (gint64 j = 0; j < COLUMNS; j++) sums[i][j] +=          \
                  value * block[k][j];                                                             \
            }                                                                                      \
      }                                                                                            \
                                                                                                   \
    for (gint64 i = 0; i < tile->rows; i++)                                                        \
      for (gint64 j = 0; j < tile->columns; j++)                                                   \
        ((Element *) tile->c)[i * product->columns + j] = (narrow) sums[i][j];                     \
  }

DEFINE_TILE (float32, float, double, float)
DEFINE_TILE (float64, double, double, double)
DEFINE_TILE (8_bits, guint8, guint32, guint8)
DEFINE_TILE (16_bits, guint16, guint32, guint16)
DEFINE_TILE (32_bits, guint32, guint32, guint32)
DEFINE_TILE (64_bits, guint64, guint64, guint64)
DEFINE_TILE (bool, guint8, guint64, _Bool)

static void
multiply_tiles (gint64 begin, gint64 end, gpointer data)
{
  const Job *job = data;

  for (gint64 i = begin; i < end; i++)
    {
      TfgTile tile = tfg_product_get_tile (job->product, &job->grid, i);

      job->func (job->product, &tile);
    }
}

void
tfg_product_run_plain (const TfgProduct *product)
{
  static const TileFunc funcs[TFG_N_DTYPES] = {
    [TFG_DTYPE_FLOAT32] = multiply_float32, [TFG_DTYPE_FLOAT64] = multiply_float64,
    [TFG_DTYPE_INT8] = multiply_8_bits,     [TFG_DTYPE_UINT8] = multiply_8_bits,
    [TFG_DTYPE_INT16] = multiply_16_bits,   [TFG_DTYPE_UINT16] = multiply_16_bits,
    [TFG_DTYPE_INT32] = multiply_32_bits,   [TFG_DTYPE_UINT32] = multiply_32_bits,
    [TFG_DTYPE_INT64] = multiply_64_bits,   [TFG_DTYPE_UINT64] = multiply_64_bits,
    [TFG_DTYPE_BOOL] = multiply_bool,
  };
  Job job = {
    .product = product,
    .grid = { ROWS, COLUMNS, tfg_count_blocks (product->rows, ROWS),
              tfg_count_blocks (product->columns, COLUMNS) },
    .func = funcs[product->dtype],
  };
  gint64 tile_work = MIN (product->rows, ROWS) * COLUMNS * MIN (product->depth, GRAIN);

  tfg_parallel_range (tfg_product_count_tiles (product, &job.grid),
                      tfg_count_blocks (GRAIN, tile_work), multiply_tiles, &job);
}
