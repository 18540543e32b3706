#pragma once

#include "tfg-cpu-linear-private.h"

/* An operand of a product. Steps count elements. One of the two within a matrix is 1, and a matrix
 * has no gaps. */
typedef struct
{
  gconstpointer data;
  /* Along the axis that the result keeps, and along the one that is summed over. */
  gint64 outer_step;
  gint64 depth_step;
  /* 0 where the operand is broadcast. */
  gint64 batch_steps[TFG_MAX_NDIM];
} TfgFactor;

/* A stack of matrix products, none of them empty, with a contiguous result. */
typedef struct
{
  TfgDType dtype;
  TfgShape batch;
  gint64 rows;
  gint64 columns;
  gint64 depth;
  TfgFactor a;
  TfgFactor b;
  gpointer c;

  /* The tuned paths apply these two; the plain one leaves them to its caller. */
  const float *bias;
  gboolean relu;
} TfgProduct;

/* A rectangle of one of the results, with the start of its rows in a and of its columns in b. */
typedef struct
{
  gint64 rows;
  gint64 columns;
  gconstpointer a;
  gconstpointer b;
  gpointer c;
  const float *bias;
} TfgTile;

/* How each result is cut. Tiles start at multiples of the units. */
typedef struct
{
  gint64 row_unit;
  gint64 column_unit;
  gint64 n_down;
  gint64 n_across;
} TfgGrid;

static inline gint64
tfg_product_count_tiles (const TfgProduct *product, const TfgGrid *grid)
{
  return tfg_shape_size (&product->batch) * grid->n_down * grid->n_across;
}

TfgTile tfg_product_get_tile (const TfgProduct *product, const TfgGrid *grid, gint64 index);

void tfg_product_run_plain (const TfgProduct *product);

/* For float32. */
gboolean tfg_product_run_tuned (TfgKernelCall *call, const TfgProduct *product, GError **error);

/* Whether so much of a is zero that skipping it pays, as is usual after a relu. */
gboolean tfg_product_suits_skipping (const TfgLinearVectors *vectors, const TfgProduct *product);
gboolean tfg_product_run_skipping (TfgKernelCall *call, const TfgProduct *product, GError **error);

/* The block of @tile for up to @depth terms from @first on, with a and b where they are. */
TfgBlock
tfg_product_get_block (const TfgProduct *product, const TfgTile *tile, gint64 first, gint64 depth);

/* The part of b in that block. */
TfgRuns
tfg_product_locate_b (const TfgProduct *product, const TfgTile *tile, gint64 first, gint64 depth);

/* Copies @depth × @columns elements of b into the panels of a TfgBlock, which lie
 * 2 × lanes × @depth apart. One of the two steps is 1. */
void tfg_pack_panels (const TfgLinearVectors *vectors,
                      const float *b,
                      gint64 depth_step,
                      gint64 column_step,
                      gint64 depth,
                      gint64 columns,
                      float *panels);

/* Multiplies a block of any depth and width, in blocks that fit the caches. */
void tfg_multiply_in_blocks (const TfgLinearVectors *vectors, const TfgBlock *whole);

#if HAVE_ONEDNN
/* Leaves @done FALSE if oneDNN has no fast way. */
gboolean tfg_product_run_onednn (TfgKernelCall *call,
                                 const TfgProduct *product,
                                 gboolean *done,
                                 GError **error);
#endif
