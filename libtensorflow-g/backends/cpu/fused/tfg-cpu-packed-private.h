#pragma once

#include "tfg-cpu-lanes-private.h"
#include "tfg-cpu-share-private.h"
#include "tfg-cpu-window-private.h"
#include "tfg-fused-ops-private.h"

/* Every kernel here keeps a tile of sums in registers: up to TILE_ROWS rows of one or two vectors.
 */
#define TILE_ROWS 6
#define WIDTH ((gint64) TFG_PACKED_WIDTH)
/* The fewest columns that are whole tiles and whole panels of a packed weight. */
#define SPAN MAX (PANEL, WIDTH)

#define splat tfg_vector_splat_f32

typedef Floats Sums[TILE_ROWS][2];

#define FOR_EACH_SUM                                                                               \
  UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int v = 0; v < vectors; v++)

/* Runs `call (rows)` with a constant. */
#define SWITCH_ON_ROWS(rows, call)                                                                 \
  switch (rows)                                                                                    \
    {                                                                                              \
    case 1:                                                                                        \
      call (1);                                                                                    \
      break;                                                                                       \
    case 2:                                                                                        \
      call (2);                                                                                    \
      break;                                                                                       \
    case 3:                                                                                        \
      call (3);                                                                                    \
      break;                                                                                       \
    case 4:                                                                                        \
      call (4);                                                                                    \
      break;                                                                                       \
    case 5:                                                                                        \
      call (5);                                                                                    \
      break;                                                                                       \
    default:                                                                                       \
      call (6);                                                                                    \
    }

/* The rows of the next tile when @left remain. The last few tiles share theirs, because a short one
 * would wait on its own sums. */
SPECIALIZED gint64
count_tile_rows (gint64 left)
{
  static const guint8 last[] = { 0, 1, 2, 3, 4, 5, 6, 4, 4, 5, 5, 6, 6, 5, 5, 5, 6, 6, 6, 5, 5 };

  return left < (gint64) G_N_ELEMENTS (last) ? last[left] : TILE_ROWS;
}

/* Left to itself, GCC moves the sums between registers in an unrolled loop, and runs out of them.
 */
SPECIALIZED Floats
add_product (Floats sum, Floats a, Floats b)
{
#if defined(INTRINSIC) && defined(__FMA__)
  __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#else
  return sum + a * b;
#endif
}

/* 2^x for x from -126 to 127, with a relative error below 2.5e-7. NaN stays NaN. */
SPECIALIZED Floats
raise_two (Floats x)
{
  /* The sum has x, rounded and biased as an exponent is, in its lowest bits. */
  const float shifter = 0x1.8p23f + 127;
  Floats shifted = x + shifter;
  Floats rest = x - (shifted - shifter);
  Floats power = 1.326474997e-3f * rest + 9.671520641e-3f;
  typedef guint32 Bits __attribute__ ((vector_size (TFG_VECTOR_BYTES)));

  power = power * rest + 5.550733763e-2f;
  power = power * rest + 2.402224196e-1f;
  power = power * rest + 6.931469775e-1f;
  return (power * rest + 1) * (Floats) ((Bits) shifted << 23);
}

/* A matrix of results, and what is done to a sum on its way there. @bias and @residual may be NULL.
 */
typedef struct
{
  float *data;
  gint64 columns;
  gint64 step;
  const float *bias;
  const float *residual;
  gint64 residual_step;

  TfgFinishFunction function;
  float low;
  float high;
  float alpha;
} TfgTarget;

/* Columns @first_column to before @end_column of a·b, in @rows rows of the target from @first_row
 * on. @a is the first of those rows, and @b a whole packed weight. */
typedef struct
{
  const float *a;
  gint64 a_step;
  const float *b;
  gint64 depth;
  gint64 first_row;
  gint64 rows;
  gint64 first_column;
  gint64 end_column;
  /* Whether to fetch as many of b's next columns into the cache meanwhile. */
  gboolean looks_ahead;
} TfgPackedBlock;

/* A call of packed_convolution. A product is one whose pixels are its rows. */
typedef struct
{
  TfgWindow window;
  const float *x;
  const float *weight;
  gint64 n_pixels;
  gint64 depth;
  TfgTarget target;
} TfgPacked;

#define tfg_packed_describe TFG_LEVEL_NAME (tfg_packed_describe)
#define tfg_packed_unfold TFG_LEVEL_NAME (tfg_packed_unfold)
#define tfg_packed_slide_line TFG_LEVEL_NAME (tfg_packed_slide_line)
#define tfg_packed_finish TFG_LEVEL_NAME (tfg_packed_finish)
#define tfg_packed_multiply TFG_LEVEL_NAME (tfg_packed_multiply)
#define tfg_packed_fill_panel TFG_LEVEL_NAME (tfg_packed_fill_panel)
#define tfg_packed_run_depthwise TFG_LEVEL_NAME (tfg_packed_run_depthwise)
#define tfg_packed_suits_sliding TFG_LEVEL_NAME (tfg_packed_suits_sliding)
#define tfg_packed_run_sliding TFG_LEVEL_NAME (tfg_packed_run_sliding)
#define tfg_packed_suits_winograd TFG_LEVEL_NAME (tfg_packed_suits_winograd)
#define tfg_packed_run_winograd TFG_LEVEL_NAME (tfg_packed_run_winograd)

/* All but the window of a layer. @operands are its weight, its bias and, if there are three, its
 * residual. */
TfgPacked tfg_packed_describe (const float *x,
                               const TfgTensor *operands,
                               guint n_operands,
                               const TfgFinish *finish,
                               const TfgTensor *output);

/* Writes out the windows of @count output pixels, from @first on, as rows. */
void tfg_packed_unfold (const TfgPacked *packed, gint64 first, gint64 count, float *to);

/* One line of a convolution that suits sliding, from three lines of input that are in the cache. */
void tfg_packed_slide_line (const TfgPacked *packed, const float *const lines[3], float *to);

/* finish_tile for any function and any number of columns. It overwrites @sums. */
void tfg_packed_finish (const TfgTarget *target, Sums sums, gint64 row, gint64 column, int rows);

void tfg_packed_multiply (const TfgPackedBlock *block, const TfgTarget *target);

/* Fills @depth lines of a panel from up to WIDTH columns of a matrix, times @scale. */
void tfg_packed_fill_panel (float *panel,
                            const float *from,
                            gint64 columns,
                            gint64 column_step,
                            gint64 depth,
                            gint64 depth_step,
                            float scale);

gboolean tfg_packed_run_depthwise (TfgKernelCall *call, const TfgPacked *packed, GError **error);
gboolean tfg_packed_suits_sliding (const TfgPacked *packed);
gboolean tfg_packed_run_sliding (TfgKernelCall *call, const TfgPacked *packed, GError **error);
gboolean tfg_packed_suits_winograd (const TfgPacked *packed);
gboolean tfg_packed_run_winograd (TfgKernelCall *call, const TfgPacked *packed, GError **error);

/* The first line of @column in a packed weight. */
SPECIALIZED const float *
locate_column (const float *weight, gint64 depth, gint64 column)
{
  return weight + (gsize) column / WIDTH * depth * WIDTH + (gsize) column % WIDTH;
}

/* From the first vector of a tile's columns to the second. */
SPECIALIZED gint64
get_vector_step (gint64 depth)
{
  return LANES < WIDTH ? LANES : depth * WIDTH;
}

SPECIALIZED void
finish_tile (const TfgTarget *target, Sums sums, gint64 row, gint64 column, int rows, int vectors)
{
  gint64 step = target->step;
  float *to = target->data + row * step + column;

  if (target->function > TFG_FINISH_CLIP || column + vectors * LANES > target->columns)
    {
      Sums spilled;

      FOR_EACH_SUM spilled[i][v] = sums[i][v];
      tfg_packed_finish (target, spilled, row, column, rows);
      return;
    }

  if (target->bias != NULL)
    FOR_EACH_SUM sums[i][v] += load (target->bias + column + v * LANES);
  if (target->residual != NULL)
    FOR_EACH_SUM sums[i][v] +=
        load (target->residual + (row + i) * target->residual_step + column + v * LANES);
  if (target->function == TFG_FINISH_CLIP)
    FOR_EACH_SUM sums[i][v] =
        at_most (splat (target->high), at_least (splat (target->low), sums[i][v]));
  FOR_EACH_SUM store (to + i * step + v * LANES, sums[i][v]);
}

/* Walks the output pixels of a convolution. */
typedef struct
{
  gint64 image;
  gint64 at[3];
} Pixel;

SPECIALIZED Pixel
find_pixel (const TfgWindow *window, gint64 index)
{
  Pixel pixel = { index / tfg_volume (window->output) };

  tfg_unflatten (window->output, index % tfg_volume (window->output), pixel.at);
  return pixel;
}

SPECIALIZED void
advance_pixel (const TfgWindow *window, Pixel *pixel)
{
  UNROLLED
  for (int axis = 2; axis >= 0; axis--)
    {
      if (++pixel->at[axis] < window->output[axis])
        return;
      pixel->at[axis] = 0;
    }
  pixel->image++;
}

/* Gives the place of the window's first tap, and returns whether all taps lie within the input. */
SPECIALIZED gboolean
place_window (const TfgWindow *window, const Pixel *pixel, gint64 origin[3])
{
  gboolean inside = TRUE;

  UNROLLED
  for (int axis = 0; axis < 3; axis++)
    {
      origin[axis] = pixel->at[axis] * window->stride[axis] - window->padding[axis];
      inside &= (origin[axis] >= 0) &
                (origin[axis] + tfg_window_span (window, axis) <= window->input[axis]);
    }
  return inside;
}

/* The channels of an input pixel, or NULL in the padding. */
SPECIALIZED const float *
locate_input (const TfgPacked *packed, gint64 image, gint64 z, gint64 y, gint64 x)
{
  const gint64 *input = packed->window.input;

  if ((guint64) z >= (guint64) input[0] || (guint64) y >= (guint64) input[1] ||
      (guint64) x >= (guint64) input[2])
    return NULL;
  return packed->x + tfg_flatten (input, image * input[0] + z, y, x) * packed->window.in_channels;
}
