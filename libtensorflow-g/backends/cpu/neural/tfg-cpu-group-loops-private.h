#pragma once

#include "tfg-cpu-strided-private.h"
#include "tfg-neural-ops-private.h"

/* The neural kernels all reduce groups of elements (a channel, a sample, the classes of a sample)
 * to a few numbers, then map each element with its group's numbers. They cut their arrays into
 * tiles that stay in the cache, and run these loops over a tile, one after the other. */

#define TFG_MAX_GROUPS 512

/* Element j of run r of group g is at @offset + r * @run_stride + g * @run_length + j, in every
 * array given to a loop. Runs of one element are vectorized across the groups. */
typedef struct
{
  gint64 offset;
  gint64 n_groups;
  gint64 run_length;
  gint64 n_runs;
  gint64 run_stride;
} TfgTile;

/* One number for each group of a tile. */
typedef const double *TfgPerGroup;

extern const double tfg_group_zeros[TFG_MAX_GROUPS];
extern const double tfg_group_ones[TFG_MAX_GROUPS];

/* The loops for one dtype. An output may be the memory of an input. */
typedef struct
{
  /* Each of these sets one result for each group. The largest passes over NaN. */
  void (*largest) (TfgTile tile, gconstpointer x, double *results);
  void (*sum) (TfgTile tile, gconstpointer x, double *results);
  /* Taken about the group's first element, so that a large mean costs no digits; 0 if empty. */
  void (*mean) (TfgTile tile, gconstpointer x, double *results);
  /* Of (x - centre)². */
  void (*sum_squares) (TfgTile tile, gconstpointer x, TfgPerGroup centre, double *results);
  /* Of (x - centre) * y. */
  void (*sum_products) (TfgTile tile,
                        gconstpointer x,
                        TfgPerGroup centre,
                        gconstpointer y,
                        double *results);

  void (*exp) (TfgTile tile, gconstpointer x, gpointer out);
  /* exp (x - centre) */
  void (*centred_exp) (TfgTile tile, gconstpointer x, TfgPerGroup centre, gpointer out);
  /* (x - centre) * scale + shift */
  void (*affine) (TfgTile tile,
                  gconstpointer x,
                  TfgPerGroup centre,
                  TfgPerGroup scale,
                  TfgPerGroup shift,
                  gpointer out);
  /* (x - centre) * scale + shift + y * weight */
  void (*affine_plus) (TfgTile tile,
                       gconstpointer x,
                       TfgPerGroup centre,
                       TfgPerGroup scale,
                       TfgPerGroup shift,
                       gconstpointer y,
                       TfgPerGroup weight,
                       gpointer out);
  /* (x - centre) * y */
  void (
      *product) (TfgTile tile, gconstpointer x, TfgPerGroup centre, gconstpointer y, gpointer out);
  /* (x - y)² */
  void (*squared_difference) (TfgTile tile, gconstpointer x, gconstpointer y, gpointer out);
  /* x * scale where kept, and 0 elsewhere */
  void (*keep) (TfgTile tile, gconstpointer x, const guint8 *kept, double scale, gpointer out);

  /* These two take one run for each group; gamma, beta and the sums have an element for each place
   * in a run. (x - centre) * scale * gamma + beta */
  void (*affine_by_place) (TfgTile tile,
                           gconstpointer x,
                           TfgPerGroup centre,
                           TfgPerGroup scale,
                           gconstpointer gamma,
                           gconstpointer beta,
                           gpointer out);
  /* Its gradients: adds to those of gamma and beta, and writes head * gamma. */
  void (*affine_by_place_backward) (TfgTile tile,
                                    gconstpointer x,
                                    TfgPerGroup centre,
                                    TfgPerGroup scale,
                                    gconstpointer gamma,
                                    gconstpointer head,
                                    gpointer gamma_sums,
                                    gpointer beta_sums,
                                    gpointer out);
} TfgGroupLoops;

/* For float32 or float64, at the current level. */
const TfgGroupLoops *tfg_group_loops_get (TfgDType dtype);

/* Groups that are one run each, side by side. */
static inline TfgTile
tfg_tile_of_rows (gint64 offset, gint64 n_rows, gint64 row_length)
{
  return (TfgTile){ .offset = offset, .n_groups = n_rows, .run_length = row_length, .n_runs = 1 };
}

/* Access to single elements of any dtype, for what is too short to be worth a loop above. */
static inline double
tfg_tensor_get (const TfgTensor *tensor, gint64 index)
{
  if (tensor->dtype == TFG_DTYPE_FLOAT32)
    return ((const float *) tensor->data)[index];
  if (tensor->dtype == TFG_DTYPE_FLOAT64)
    return ((const double *) tensor->data)[index];
  return tfg_scalar_to_double (tfg_scalar_load (
      tensor->dtype, (const char *) tensor->data + index * tfg_dtype_size (tensor->dtype)));
}

/* Only for float32 and float64. */
static inline void
tfg_tensor_set (const TfgTensor *tensor, gint64 index, double value)
{
  if (tensor->dtype == TFG_DTYPE_FLOAT32)
    ((float *) tensor->data)[index] = (float) value;
  else
    ((double *) tensor->data)[index] = value;
}
