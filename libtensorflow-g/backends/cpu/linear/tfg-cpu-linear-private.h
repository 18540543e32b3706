#pragma once

#include "tfg-cpu-kernel-private.h"
#include "tfg-linear-ops-private.h"

/* This family's kernels are compiled once. Their inner loops for float32 come from the
 * TfgLinearVectors of the current level, which is the call's kernel_data; the plain level has
 * none. */

/* Sums longer than this are taken in blocks, for the caches and for accuracy. */
#define TFG_DEPTH_BLOCK 256
/* So many columns of one block of depth stay in the second-level cache. */
#define TFG_COLUMN_BLOCK 256
/* The most terms, and the fewest and the most columns, of a block whose zeros are skipped. Its b
 * then fits the first-level cache, and a row has enough sums that they do not wait on one another.
 */
#define TFG_SKIPPING_DEPTH 64
#define TFG_SKIPPING_MIN_COLUMNS 33
#define TFG_SKIPPING_MAX_COLUMNS 96
/* So many rows can be read side by side at full speed. */
#define TFG_STREAMED_ROWS 8

/* @n_runs runs of @length floats, which begin @step apart. */
typedef struct
{
  const float *data;
  gint64 n_runs;
  gint64 length;
  gint64 step;
} TfgRuns;

/* c = a·b, on the calling thread.
 *
 * a (i, k) is at a[row (i) + depth (k)]. Each of the two offsets comes from a table if there is
 * one, or else from a step; tables let a convolution read its windows in place.
 *
 * b is cut into panels that are two vectors wide: (k, j) is at b[panel * @b_panel_step +
 * k * @b_step + column within the panel]. Its rows must be readable up to a whole vector. */
typedef struct
{
  gint64 rows;
  gint64 columns;
  gint64 depth;

  const float *a;
  gint64 a_row_step;
  gint64 a_depth_step;
  const gint64 *row_offsets;
  const gint64 *depth_offsets;

  const float *b;
  gint64 b_step;
  gint64 b_panel_step;

  float *c;
  gint64 c_step;

  /* Applied in this order. */
  gboolean accumulate;
  const float *bias;
  gboolean relu;

  /* What the caller reads next, and is fetched into the cache meanwhile. It may be empty. */
  TfgRuns ahead;
} TfgBlock;

/* Channels-last images cut into Winograd tiles of 4 × 4 outputs. The inputs are padded to whole
 * tiles. Transformed, they are 36 matrices of tiles × channels, which lie @plane_step apart. */
typedef struct
{
  gint64 n_images;
  gint64 height;
  gint64 width;
  gint64 channels;
  gint64 plane_step;
} TfgTiling;

typedef struct
{
  /* From the window's origin, in elements. */
  gint64 offset;
  /* Its number within the whole window. */
  gint64 place;
} TfgTap;

/* Neighbouring windows of a pool that meet the input with the same taps. A backward run reads
 * @output and adds to @x. All steps count elements. */
typedef struct
{
  gint64 n_windows;
  gint64 channels;
  const TfgTap *taps;
  gint64 n_taps;
  double divisor;
  /* No element of x is in two windows or in none, so a backward run overwrites. */
  gboolean partitions;
  gboolean relu;

  gpointer x;
  gint64 x_window_step;
  gint64 x_channel_step;
  gpointer output;
  gint64 output_window_step;
  gint64 output_channel_step;
  /* May be NULL. */
  gpointer places;
  gint64 place_window_step;
  gboolean wide_places;
} TfgPoolRun;

typedef void (*TfgPoolFunc) (const TfgPoolRun *run);

typedef enum
{
  TFG_POOL_MAX,
  TFG_POOL_AVERAGE,
  TFG_POOL_MAX_BACKWARD,
  TFG_POOL_AVERAGE_BACKWARD,
  TFG_N_POOL_KINDS,
} TfgPoolKind;

/* Each restore_ function is the transpose of the transform_ function of its name. */
typedef struct
{
  void (*transform_input) (const TfgTiling *tiling, const float *x, float *planes);
  /* Adds to @x. */
  void (*restore_input) (const TfgTiling *tiling, const float *planes, float *x);
  void (*transform_output) (const TfgTiling *tiling, const float *output, float *planes);
  void (*restore_output) (const TfgTiling *tiling,
                          const float *planes,
                          const float *bias,
                          gboolean relu,
                          float *output);
  /* These two take one vector of each of the 9 taps; the second adds to them. */
  void (*transform_weight) (const float *taps, gint64 tap_step, float *planes, gint64 plane_step);
  void (*restore_weight) (const float *planes, gint64 plane_step, float *taps, gint64 tap_step);
} TfgWinogradVectors;

typedef struct
{
  TfgCpuLevel level;
  /* Floats in a vector. */
  gint64 lanes;

  void (*multiply) (const TfgBlock *block);
  /* The same by dot products, without tables, bias or relu. Rows of a are contiguous and at least a
   * vector long; so are columns of b, which lie @b_step apart. */
  void (*multiply_narrow) (const TfgBlock *block);
  /* The same, skipping the zeros of a, whose rows are contiguous; without tables. b is one matrix,
   * whose rows are filled up with zeros to whole panels, and follow one another. NULL on the levels
   * where it is not known to be faster. */
  void (*multiply_skipping) (const TfgBlock *block);
  /* results[i * result_step] = the dot product of @x and row i. */
  void (*dot_rows) (const float *x,
                    const float *rows,
                    gint64 step,
                    gint64 n_rows,
                    gint64 depth,
                    float *results,
                    gint64 result_step);
  /* @from has @n_rows rows, and @to has @n_columns. */
  void (*transpose) (const float *from,
                     gint64 from_step,
                     gint64 n_rows,
                     gint64 n_columns,
                     float *to,
                     gint64 to_step);
  /* Copies rows into the panels of a TfgBlock, filling the last with zeros. */
  void (
      *pack_rows) (const float *rows, gint64 step, gint64 n_rows, gint64 n_columns, float *panels);
  /* Adds all the rows to @sums. */
  void (*add_rows) (const float *rows, gint64 step, gint64 n_rows, gint64 n_columns, float *sums);
  /* Adds row i to @sums + offsets[i], for one row after another. */
  void (*spread_rows) (const float *rows,
                       gint64 step,
                       gint64 n_rows,
                       gint64 n_columns,
                       const gint64 *offsets,
                       float *sums);
  /* Adds row i times scales[i * scale_step] to @sums, for all the rows. */
  void (*add_scaled_rows) (const float *scales,
                           gint64 scale_step,
                           const float *rows,
                           gint64 step,
                           gint64 n_rows,
                           gint64 n_columns,
                           float *sums);
  /* Adds @bias, which may be NULL, to each row, then applies the activation. */
  void (*activate) (float *rows,
                    gint64 step,
                    gint64 n_rows,
                    gint64 n_columns,
                    const float *bias,
                    gboolean relu);
  /* The gradient of a relu that gave @output. */
  void (*mask) (const float *gradient, const float *output, gint64 length, float *result);

  const TfgWinogradVectors *winograd;
  /* By TfgPoolKind, for contiguous channels and narrow places. */
  const TfgPoolFunc *pools;
} TfgLinearVectors;

/* NULL if the plain loops must serve. */
static inline const TfgLinearVectors *
tfg_linear_get_vectors (const TfgKernelCall *call)
{
  return call->inputs[0].dtype == TFG_DTYPE_FLOAT32 ? call->kernel_data : NULL;
}

static inline gint64
tfg_count_blocks (gint64 length, gint64 block)
{
  return (length + block - 1) / block;
}

static inline gint64
tfg_round_to_blocks (gint64 length, gint64 block)
{
  return tfg_count_blocks (length, block) * block;
}

/* Where part @index begins when @length is cut into @n_parts that differ by one at most. */
static inline gint64
tfg_cut_evenly (gint64 length, gint64 n_parts, gint64 index)
{
  return length / n_parts * index + MIN (length % n_parts, index);
}

/* Rounds a number of floats up to whole cache lines. */
static inline gint64
tfg_align_floats (gint64 n_floats)
{
  return tfg_round_to_blocks (n_floats, 16);
}

static inline float *
tfg_get_temp_floats (TfgKernelCall *call, gint64 n_floats, GError **error)
{
  return tfg_kernel_call_get_temp (call, (gsize) MAX (n_floats, 1) * sizeof (float), error);
}

/* For the plain loops, which serve float32 and float64 alike. */
static inline double
tfg_real_load (TfgDType dtype, gconstpointer data, gint64 index)
{
  return dtype == TFG_DTYPE_FLOAT64 ? ((const double *) data)[index]
                                    : ((const float *) data)[index];
}

static inline void
tfg_real_store (TfgDType dtype, gpointer data, gint64 index, double value)
{
  if (dtype == TFG_DTYPE_FLOAT64)
    ((double *) data)[index] = value;
  else
    ((float *) data)[index] = (float) value;
}

/* Adds @bias, which may be NULL, along @axis of @output and applies the activation, in place. */
void tfg_cpu_activate (const TfgKernelCall *call,
                       TfgTensor *output,
                       int axis,
                       gconstpointer bias,
                       TfgActivation activation);

TfgPoolFunc tfg_cpu_get_plain_pool (TfgPoolKind kind, TfgDType dtype);

gboolean tfg_cpu_matmul (TfgKernelCall *call, GError **error);
gboolean tfg_cpu_fully_connected (TfgKernelCall *call, GError **error);
gboolean tfg_cpu_bias_activation_backward (TfgKernelCall *call, GError **error);
gboolean tfg_cpu_convolution (TfgKernelCall *call, GError **error);
gboolean tfg_cpu_convolution_backward (TfgKernelCall *call, GError **error);
gboolean tfg_cpu_deconvolution (TfgKernelCall *call, GError **error);
gboolean tfg_cpu_max_pool (TfgKernelCall *call, GError **error);
gboolean tfg_cpu_max_pool_backward (TfgKernelCall *call, GError **error);
gboolean tfg_cpu_average_pool (TfgKernelCall *call, GError **error);
gboolean tfg_cpu_average_pool_backward (TfgKernelCall *call, GError **error);

#define TFG_DEFINE_LINEAR_KERNEL(name, vectors)                                                    \
  TFG_DEFINE_CPU_KERNEL (name, .func = tfg_cpu_##name, .flags = TFG_CPU_KERNEL_WIDEN_HALF,         \
                         .data = (vectors))

#define TFG_DEFINE_LINEAR_KERNELS(vectors)                                                         \
  TFG_DEFINE_LINEAR_KERNEL (matmul, vectors);                                                      \
  TFG_DEFINE_LINEAR_KERNEL (fully_connected, vectors);                                             \
  TFG_DEFINE_LINEAR_KERNEL (bias_activation_backward, vectors);                                    \
  TFG_DEFINE_LINEAR_KERNEL (convolution, vectors);                                                 \
  TFG_DEFINE_LINEAR_KERNEL (convolution_backward, vectors);                                        \
  TFG_DEFINE_LINEAR_KERNEL (deconvolution, vectors);                                               \
  TFG_DEFINE_LINEAR_KERNEL (max_pool, vectors);                                                    \
  TFG_DEFINE_LINEAR_KERNEL (max_pool_backward, vectors);                                           \
  TFG_DEFINE_LINEAR_KERNEL (average_pool, vectors);                                                \
  TFG_DEFINE_LINEAR_KERNEL (average_pool_backward, vectors)
