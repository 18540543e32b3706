#include "config.h"

#include "tfg-cpu-product-private.h"

/* Multiplications that are worth a slice. */
#define GRAIN (1 << 18)
/* A product with so few rows reads b once, and gains nothing from copying it. */
#define THIN 4
/* Of the depth of such a product. */
#define MAX_PARTS 8
/* Rows of b that lie so close together are as good as panels. */
#define COMPACT 64
/* Summing a vector across its lanes and storing the sum costs about so many multiplications. */
#define SUM_ACROSS 4
/* The most rows in a tile of a transposed a. */
#define TURNED_ROWS 192
/* So many floats of panels stay in the first-level cache. */
#define PANELS_IN_CACHE 4096
/* From this size in every direction, oneDNN's copies and calls are cheap beside the arithmetic. */
#define LARGE 256
/* Up to so many multiplications, setting up a block costs more than a matrix of a stack does. */
#define TINY 128

typedef enum
{
  /* Dot products of rows, for a thin product with both factors contiguous in depth. */
  FORM_DOTS,
  /* b is read where it is. */
  FORM_STREAMED,
  /* Dot products with a few columns of b, which would leave much of a panel empty. */
  FORM_NARROW,
  /* b is copied into panels, block by block. */
  FORM_PACKED,
} Form;

typedef struct
{
  const TfgLinearVectors *vectors;
  const TfgProduct *product;
  Form form;
  TfgGrid grid;
  gint64 n_tiles;
  gint64 n_slices;
  gint64 depth_block;

  /* A tile is counted once for each part of the depth. The scratch space has the sums of all parts
   * but the first. */
  gint64 n_parts;
  gint64 part_size;

  /* The packed and the narrow form have a Lane for each thread. */
  float *scratch;
  gint64 panels_size;
  gint64 lane_size;
} Job;

typedef struct
{
  /* Where the turned rows come from, or NULL. */
  _Alignas(64) const float *turned;
  /* The panels of b, and then the turned rows of a. */
  _Alignas(64) float data[];
} Lane;

void
tfg_pack_panels (const TfgLinearVectors *vectors,
                 const float *b,
                 gint64 depth_step,
                 gint64 column_step,
                 gint64 depth,
                 gint64 columns,
                 float *panels)
{
  gint64 panel = 2 * vectors->lanes;

  if (column_step == 1)
    {
      vectors->pack_rows (b, depth_step, depth, columns, panels);
      return;
    }

  for (gint64 j = 0; j < columns; j += panel)
    {
      if (columns - j < panel)
        memset (panels + j * depth, 0, panel * depth * sizeof (float));
      vectors->transpose (b + j * column_step, column_step, MIN (panel, columns - j), depth,
                          panels + j * depth, panel);
    }
}

void
tfg_multiply_in_blocks (const TfgLinearVectors *vectors, const TfgBlock *whole)
{
  gint64 panel = 2 * vectors->lanes;
  gint64 step = tfg_count_blocks (whole->depth, tfg_count_blocks (whole->depth, TFG_DEPTH_BLOCK));

  for (gint64 j = 0; j < whole->columns; j += TFG_COLUMN_BLOCK)
    for (gint64 k = 0; k < whole->depth; k += step)
      {
        TfgBlock block = *whole;
        gboolean is_last = k + step >= whole->depth;

        block.columns = MIN (TFG_COLUMN_BLOCK, whole->columns - j);
        block.depth = MIN (step, whole->depth - k);
        if (block.depth_offsets != NULL)
          block.depth_offsets += k;
        else
          block.a += k * block.a_depth_step;
        block.b += j / panel * block.b_panel_step + k * block.b_step;
        block.c += j;
        block.accumulate |= k > 0;
        block.bias = is_last && block.bias != NULL ? block.bias + j : NULL;
        block.relu &= is_last;
        vectors->multiply (&block);
      }
}

static void
multiply_by_dots (const Job *job, const TfgTile *tile)
{
  const TfgProduct *product = job->product;
  gint64 a_step = product->a.outer_step;
  gint64 b_step = product->b.outer_step;
  const float *a = tile->a, *b = tile->b;
  float *c = tile->c;

  /* A few rows of the long factor meet all of the thin one while they are in the cache. */
  if (product->rows <= product->columns)
    for (gint64 j = 0; j < tile->columns; j += 8)
      for (gint64 i = 0; i < tile->rows; i++)
        job->vectors->dot_rows (a + i * a_step, b + j * b_step, b_step, MIN (8, tile->columns - j),
                                product->depth, c + i * product->columns + j, 1);
  else
    for (gint64 i = 0; i < tile->rows; i += 8)
      for (gint64 j = 0; j < tile->columns; j++)
        job->vectors->dot_rows (b + j * b_step, a + i * a_step, a_step, MIN (8, tile->rows - i),
                                product->depth, c + i * product->columns + j, product->columns);

  job->vectors->activate (c, product->columns, tile->rows, tile->columns, tile->bias,
                          product->relu);
}

TfgBlock
tfg_product_get_block (const TfgProduct *product, const TfgTile *tile, gint64 first, gint64 depth)
{
  gboolean is_last = first + depth >= product->depth;

  return (TfgBlock){
    .rows = tile->rows,
    .columns = tile->columns,
    .depth = is_last ? product->depth - first : depth,
    .a = (const float *) tile->a + first * product->a.depth_step,
    .a_row_step = product->a.outer_step,
    .a_depth_step = product->a.depth_step,
    .b = (const float *) tile->b + first * product->b.depth_step,
    .b_step = product->b.depth_step,
    .c = tile->c,
    .c_step = product->columns,
    .accumulate = first > 0,
    .bias = is_last ? tile->bias : NULL,
    .relu = is_last && product->relu,
  };
}

/* Strips of a transposed a would touch a cache line for each term. The turned rows serve the lane's
 * next tile too, if that lies beside this one. */
static void
turn_rows (const Job *job, TfgBlock *block, Lane *lane)
{
  float *turned = lane->data + job->panels_size;
  gint64 step = job->depth_block + 4;

  if (lane->turned != block->a)
    job->vectors->transpose (block->a, block->a_depth_step, block->depth, block->rows, turned,
                             step);
  lane->turned = block->a;
  block->a = turned;
  block->a_row_step = step;
  block->a_depth_step = 1;
}

static gboolean
has_compact_b (const TfgProduct *product)
{
  return product->b.outer_step == 1 && product->b.depth_step <= COMPACT;
}

TfgRuns
tfg_product_locate_b (const TfgProduct *product, const TfgTile *tile, gint64 first, gint64 depth)
{
  const TfgFactor *b = &product->b;
  const float *data = (const float *) tile->b + first * b->depth_step;

  depth = MIN (depth, product->depth - first);
  return b->outer_step == 1 ? (TfgRuns){ data, depth, tile->columns, b->depth_step }
                            : (TfgRuns){ data, tile->columns, depth, b->outer_step };
}

/* @next is the tile that this lane will probably get after @tile, or NULL. */
static void
multiply_packed (const Job *job, const TfgTile *tile, const TfgTile *next, Lane *lane)
{
  const TfgProduct *product = job->product;
  gboolean is_compact = has_compact_b (product) && tile->columns % job->vectors->lanes == 0;

  for (gint64 first = 0; first < product->depth; first += job->depth_block)
    {
      TfgBlock block = tfg_product_get_block (product, tile, first, job->depth_block);

      block.b_panel_step = 2 * job->vectors->lanes;
      if (!is_compact)
        {
          tfg_pack_panels (job->vectors, block.b, block.b_step, product->b.outer_step, block.depth,
                           block.columns, lane->data);
          block.b = lane->data;
          block.b_step = 2 * job->vectors->lanes;
          block.b_panel_step = block.b_step * block.depth;
        }
      if (block.a_depth_step != 1)
        turn_rows (job, &block, lane);

      if (first + block.depth < product->depth)
        block.ahead = tfg_product_locate_b (product, tile, first + block.depth, job->depth_block);
      else if (next != NULL && next->b != tile->b)
        block.ahead = tfg_product_locate_b (product, next, 0, job->depth_block);
      job->vectors->multiply (&block);
    }
}

static void
multiply_narrow (const Job *job, const TfgTile *tile, float *scratch)
{
  const TfgProduct *product = job->product;
  gint64 n_blocks = tfg_count_blocks (product->depth, job->depth_block);

  for (gint64 i = 0; i < n_blocks; i++)
    {
      gint64 first = tfg_cut_evenly (product->depth, n_blocks, i);
      TfgBlock block = tfg_product_get_block (
          product, tile, first, tfg_cut_evenly (product->depth, n_blocks, i + 1) - first);

      block.b_step = product->b.outer_step;
      if (product->b.depth_step != 1)
        {
          job->vectors->transpose (block.b, product->b.depth_step, block.depth, block.columns,
                                   scratch, block.depth);
          block.b = scratch;
          block.b_step = block.depth;
        }
      job->vectors->multiply_narrow (&block);
    }

  job->vectors->activate (tile->c, product->columns, tile->rows, tile->columns, tile->bias,
                          product->relu);
}

static void
multiply_streamed (const Job *job, const TfgTile *tile, gint64 part)
{
  const TfgProduct *product = job->product;
  const float *a = tile->a, *b = tile->b;
  float *c = tile->c;
  gint64 end = tfg_cut_evenly (product->depth, job->n_parts, part + 1);

  if (part > 0)
    c = job->scratch + (part - 1) * job->part_size + (c - (float *) product->c);

  for (gint64 i = 0; i < tile->rows; i++)
    memset (c + i * product->columns, 0, tile->columns * sizeof (float));
  for (gint64 k = tfg_cut_evenly (product->depth, job->n_parts, part); k < end;
       k += TFG_STREAMED_ROWS)
    for (gint64 i = 0; i < tile->rows; i++)
      job->vectors->add_scaled_rows (a + i * product->a.outer_step + k * product->a.depth_step,
                                     product->a.depth_step, b + k * product->b.depth_step,
                                     product->b.depth_step, MIN (TFG_STREAMED_ROWS, end - k),
                                     tile->columns, c + i * product->columns);

  if (job->n_parts == 1)
    job->vectors->activate (c, product->columns, tile->rows, tile->columns, tile->bias,
                            product->relu);
}

static void
add_parts (const Job *job)
{
  const TfgProduct *product = job->product;

  job->vectors->add_rows (job->scratch, job->part_size, job->n_parts - 1,
                          product->rows * product->columns, product->c);
  job->vectors->activate (product->c, product->columns, product->rows, product->columns,
                          product->bias, product->relu);
}

static Lane *
get_lane (const Job *job, gint64 index)
{
  return (Lane *) (job->scratch + index * job->lane_size);
}

static void
run_slice (gint64 slice, guint lane, gpointer data)
{
  const Job *job = data;
  gint64 first = tfg_cut_evenly (job->n_tiles, job->n_slices, slice);
  gint64 end = tfg_cut_evenly (job->n_tiles, job->n_slices, slice + 1);
  TfgTile next = tfg_product_get_tile (job->product, &job->grid, first / job->n_parts);

  for (gint64 i = first; i < end; i++)
    {
      TfgTile tile = next;
      gboolean is_last = i + 1 == job->n_tiles;

      if (!is_last)
        next = tfg_product_get_tile (job->product, &job->grid, (i + 1) / job->n_parts);

      if (job->form == FORM_DOTS)
        multiply_by_dots (job, &tile);
      else if (job->form == FORM_STREAMED)
        multiply_streamed (job, &tile, i % job->n_parts);
      else if (job->form == FORM_NARROW)
        multiply_narrow (job, &tile, get_lane (job, lane)->data);
      else
        multiply_packed (job, &tile, is_last ? NULL : &next, get_lane (job, lane));
    }
}

static void
multiply_tiny (gint64 begin, gint64 end, gpointer data)
{
  const TfgProduct product = *(const TfgProduct *) data;
  const TfgGrid whole = { product.rows, product.columns, 1, 1 };
  int last = product.batch.ndim - 1;

  for (gint64 matrix = begin; matrix < end;)
    {
      TfgTile tile = tfg_product_get_tile (&product, &whole, matrix);
      gint64 count =
          MIN (end - matrix, product.batch.dims[last] - matrix % product.batch.dims[last]);
      float *c = tile.c;

      for (gint64 step = 0; step < count; step++, matrix++)
        for (gint64 i = 0; i < product.rows; i++)
          for (gint64 j = 0; j < product.columns; j++)
            {
              const float *a = (const float *) tile.a + step * product.a.batch_steps[last] +
                               i * product.a.outer_step;
              const float *b = (const float *) tile.b + step * product.b.batch_steps[last] +
                               j * product.b.outer_step;
              float sum = 0;

              for (gint64 k = 0; k < product.depth; k++)
                sum += a[k * product.a.depth_step] * b[k * product.b.depth_step];
              *c++ = sum;
            }
    }
}

static gboolean
is_tiny_stack (const TfgProduct *product)
{
  return product->batch.ndim > 0 && product->bias == NULL && !product->relu &&
         product->rows * product->columns <= TINY / product->depth;
}

/* Compares the vector multiplications for one row. */
static gboolean
is_narrow (const TfgProduct *product, gint64 lanes)
{
  gint64 depth = MIN (product->depth, TFG_DEPTH_BLOCK);

  return product->a.depth_step == 1 && product->columns <= COMPACT && depth >= lanes &&
         product->columns * (tfg_count_blocks (depth, lanes) + SUM_ACROSS) <
             tfg_count_blocks (product->columns, lanes) * depth;
}

static Form
choose_form (const TfgProduct *product, gint64 lanes)
{
  if (MIN (product->rows, product->columns) <= THIN && product->depth >= 32 &&
      product->a.depth_step == 1 && product->b.depth_step == 1)
    return FORM_DOTS;
  /* Its short blocks make one long chain of additions, so the depth is limited. */
  if (product->rows <= THIN && product->b.outer_step == 1 && product->columns > COMPACT &&
      product->depth <= 4 * (gint64) TFG_STREAMED_ROWS * TFG_DEPTH_BLOCK)
    return FORM_STREAMED;
  return is_narrow (product, lanes) ? FORM_NARROW : FORM_PACKED;
}

/* Workers stream b faster in whole rows than side by side. This cut orders the sums, so it follows
 * the shape alone. */
static gint64
count_parts (const TfgProduct *product)
{
  gint64 n_parts = 1;

  if (tfg_shape_size (&product->batch) == 1)
    while (n_parts < MAX_PARTS && product->depth >= 2 * n_parts * TFG_DEPTH_BLOCK)
      n_parts *= 2;
  return n_parts;
}

/* Equal blocks. Where b is read in place, a block of it fits the first-level cache. */
static gint64
choose_depth_block (const TfgProduct *product, Form form)
{
  gint64 most = TFG_DEPTH_BLOCK;

  if (form == FORM_PACKED && has_compact_b (product) && product->a.depth_step == 1)
    most = MIN (most, PANELS_IN_CACHE / product->b.depth_step);
  return tfg_count_blocks (product->depth, tfg_count_blocks (product->depth, most));
}

/* No element's sum depends on where tiles are cut, so the cut may follow the number of workers.
 * Columns are cut first: tiles above one another each pack the same part of b. */
static void
plan_tiles (Job *job, gint64 width)
{
  const TfgProduct *product = job->product;
  TfgGrid *grid = &job->grid;
  gint64 n_matrices = tfg_shape_size (&product->batch);
  double work = (double) n_matrices * (double) MAX (product->rows, THIN) *
                (double) MAX (product->columns, THIN) * (double) product->depth;
  /* Streams are fastest when they are long. */
  gint64 most = width > 1 && job->form != FORM_STREAMED ? 4 * width : width;
  gint64 n_slices = (gint64) CLAMP (work / GRAIN, 1, (double) most);
  gint64 wanted = tfg_count_blocks (n_slices, n_matrices * job->n_parts);
  gboolean turns = job->form == FORM_PACKED && product->a.depth_step != 1;
  /* Then a lane turns its rows once for all the tiles beside one another, which can be narrow. */
  gboolean turns_once = turns && product->depth == job->depth_block;

  grid->row_unit = turns ? 16 : 12;
  grid->column_unit = 2 * job->vectors->lanes;
  grid->n_across = CLAMP (product->columns / (product->a.depth_step == 1 ? 32 : 128), 1, wanted);
  /* Short sums are bound by the stores, which are faster in long runs. */
  if (turns_once && product->depth >= TFG_DEPTH_BLOCK / 4)
    grid->n_across = tfg_count_blocks (product->columns, 32);
  if (job->form == FORM_PACKED)
    grid->n_across = MAX (grid->n_across, tfg_count_blocks (product->columns, TFG_COLUMN_BLOCK));
  if (grid->n_across > width)
    grid->n_across = MIN (tfg_round_to_blocks (grid->n_across, width),
                          tfg_count_blocks (product->columns, grid->column_unit));
  grid->n_down = tfg_count_blocks (wanted, grid->n_across);
  /* Short tiles are better than idle workers, but not better than fewer slices. */
  grid->n_down = MIN (grid->n_down,
                      MAX (product->rows / 128,
                           tfg_count_blocks (width, n_matrices * job->n_parts * grid->n_across)));
  grid->n_down = MIN (grid->n_down, tfg_count_blocks (product->rows, grid->row_unit));
  if (turns)
    grid->n_down = MAX (grid->n_down, tfg_count_blocks (product->rows, TURNED_ROWS));
  /* Each worker then turns rows of its own. */
  if (turns_once)
    grid->n_down = MAX (grid->n_down, MIN (width / n_matrices, product->rows / 48));

  job->n_tiles = tfg_product_count_tiles (product, grid) * job->n_parts;
  job->n_slices = n_slices > 1 ? MIN (job->n_tiles, 8 * n_slices) : 1;
}

static gboolean
allocate (TfgKernelCall *call, Job *job, gint64 width, GError **error)
{
  const TfgProduct *product = job->product;
  gint64 columns = MIN (product->columns, TFG_COLUMN_BLOCK);

  if (job->form == FORM_PACKED || job->form == FORM_NARROW)
    {
      job->panels_size = tfg_align_floats (tfg_round_to_blocks (columns, job->grid.column_unit) *
                                           job->depth_block);
      job->lane_size = job->panels_size + (gint64) (sizeof (Lane) / sizeof (float));
      if (product->a.depth_step != 1)
        job->lane_size +=
            tfg_align_floats (MIN (product->rows, TURNED_ROWS) * (job->depth_block + 4));
    }
  else if (job->n_parts > 1)
    job->part_size = tfg_align_floats (product->rows * product->columns);
  else
    return TRUE;

  job->scratch = tfg_get_temp_floats (
      call, width * job->lane_size + (job->n_parts - 1) * job->part_size, error);
  for (gint64 i = 0; job->scratch != NULL && job->lane_size > 0 && i < width; i++)
    get_lane (job, i)->turned = NULL;
  return job->scratch != NULL;
}

gboolean
tfg_product_run_tuned (TfgKernelCall *call, const TfgProduct *product, GError **error)
{
  const TfgLinearVectors *vectors = call->kernel_data;
  Job job = { .vectors = vectors,
              .product = product,
              .form = choose_form (product, vectors->lanes) };
  gint64 width = tfg_parallel_get_width ();

  if (is_tiny_stack (product))
    {
      tfg_parallel_range (tfg_shape_size (&product->batch), TINY, multiply_tiny,
                          (gpointer) product);
      return TRUE;
    }

  if (tfg_product_suits_skipping (vectors, product))
    return tfg_product_run_skipping (call, product, error);

#if HAVE_ONEDNN
  if (MIN (MIN (product->rows, product->columns), product->depth) >= LARGE)
    {
      gboolean done = FALSE;
      gboolean success = tfg_product_run_onednn (call, product, &done, error);

      if (done || !success)
        return success;
    }
#endif

  job.n_parts = job.form == FORM_STREAMED ? count_parts (product) : 1;
  job.depth_block = choose_depth_block (product, job.form);
  plan_tiles (&job, width);
  width = MIN (width, job.n_slices);

  if (!allocate (call, &job, width, error))
    return FALSE;

  tfg_parallel_for (job.n_slices, (guint) width, run_slice, &job);
  if (job.n_parts > 1)
    add_parts (&job);
  return TRUE;
}
