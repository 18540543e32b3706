#include "config.h"

#include "tfg-cpu-square-private.h"
#include "tfg-cpu-strided-private.h"

/* A copy is cut into tiles over its last two axes. A tile of a transposition is square, so that
 * both sides use whole cache lines; any other is as wide as it can be. */
#define TILE_BYTES 16384
#define SQUARE_TILE_SIDE 64
#define TILES_PER_SLICE 4

#define INLINE static inline __attribute__ ((always_inline))

typedef struct
{
  gint64 extent;
  gint64 to;
  gint64 from;
} Axis;

typedef struct
{
  char *to;
  const char *from;
  gint64 size;
  Axis rows;
  Axis columns;
} Tile;

typedef struct
{
  /* The last two axes, in full. */
  Tile plane;
  Axis outer[TFG_MAX_STRIDED_NDIM];
  int n_outer;
  gint64 tile_rows;
  gint64 tile_columns;
} Copy;

typedef guint32 Quad __attribute__ ((vector_size (16), aligned (1), may_alias));

TfgStrided
tfg_strided_new (gpointer data, gsize element_size, const gint64 *dims, int ndim)
{
  TfgStrided self = { .data = data, .element_size = (gint64) element_size, .ndim = ndim };
  gint64 stride = self.element_size;

  for (int i = ndim - 1; i >= 0; i--)
    {
      self.dims[i] = dims[i];
      self.strides[i] = stride;
      stride *= dims[i];
    }
  return self;
}

INLINE void
copy_elements (Tile tile, gint64 size)
{
  for (gint64 row = 0; row < tile.rows.extent; row++)
    {
      char *to = tile.to + row * tile.rows.to;
      const char *from = tile.from + row * tile.rows.from;

#pragma GCC unroll 4
      for (gint64 i = 0; i < tile.columns.extent; i++)
        memcpy (to + i * tile.columns.to, from + i * tile.columns.from, size);
    }
}

INLINE void
fill_rows (Tile tile, gint64 size)
{
  gint64 bytes = tile.columns.extent * size;

  for (gint64 row = 0; row < tile.rows.extent; row++)
    {
      char *to = tile.to + row * tile.rows.to;
      union
      {
        Quad quad;
        char bytes[sizeof (Quad)];
      } pattern;

#pragma GCC unroll 16
      for (gint64 i = 0; i < (gint64) sizeof pattern; i += size)
        memcpy (pattern.bytes + i, tile.from + row * tile.rows.from, size);

#pragma GCC unroll 4
      for (gint64 i = 0; i < bytes - (gint64) sizeof pattern; i += sizeof pattern)
        *(Quad *) (to + i) = pattern.quad;
      *(Quad *) (to + bytes - sizeof pattern) = pattern.quad;
    }
}

INLINE void
copy_sized_tile (const Tile *tile, gint64 size)
{
  if (tile->columns.from == 0 && tile->columns.to == size &&
      tile->columns.extent * size >= (gint64) sizeof (Quad))
    fill_rows (*tile, size);
  else
    copy_elements (*tile, size);
}

/* For 4-byte elements. The last square of a side that is no multiple of 4 overlaps its neighbour.
 */
static void
transpose_tile (Tile tile)
{
  for (gint64 i = 0; i < tile.rows.extent; i += 4)
    for (gint64 j = 0; j < tile.columns.extent; j += 4)
      {
        gint64 row = MIN (i, tile.rows.extent - 4);
        gint64 column = MIN (j, tile.columns.extent - 4);
        TfgSquare square = tfg_square_load_transposed (
            tile.from + row * 4 + column * tile.columns.from, tile.columns.from);

        tfg_square_store (square, tile.to + row * tile.rows.to + column * 4, tile.rows.to);
      }
}

static void
copy_tile (const Tile *tile)
{
  gint64 size = tile->size;

  if (tile->columns.to == size && tile->columns.from == size)
    tfg_copy_rows (tile->to, tile->rows.to, tile->from, tile->rows.from, tile->rows.extent,
                   tile->columns.extent * size);
  else if (size == 4 && tile->columns.to == 4 && tile->rows.from == 4 && tile->columns.from != 0 &&
           MIN (tile->rows.extent, tile->columns.extent) >= 4)
    transpose_tile (*tile);
  else if (size == 4 && tile->columns.to == 4 && tile->columns.from == 8)
    tfg_copy_alternate_words (tile->to, tile->rows.to, tile->from, tile->rows.from,
                              tile->rows.extent, tile->columns.extent);
  else if (size == 1)
    copy_sized_tile (tile, 1);
  else if (size == 2)
    copy_sized_tile (tile, 2);
  else if (size == 4)
    copy_sized_tile (tile, 4);
  else
    copy_sized_tile (tile, 8);
}

/* Takes the least significant digit off @number, and moves @tile that many parts along @axis. */
static gint64
step_along (Tile *tile, Axis axis, gint64 part, gint64 *number)
{
  gint64 n_parts = tfg_count_parts (axis.extent, part);
  gint64 begin = *number % n_parts * part;

  *number /= n_parts;
  tile->to += begin * axis.to;
  tile->from += begin * axis.from;
  return MIN (part, axis.extent - begin);
}

static void
copy_tiles (gint64 begin, gint64 end, gpointer data)
{
  const Copy *copy = data;

  for (gint64 i = begin; i < end; i++)
    {
      Tile tile = copy->plane;
      gint64 number = i;

      tile.columns.extent = step_along (&tile, tile.columns, copy->tile_columns, &number);
      tile.rows.extent = step_along (&tile, tile.rows, copy->tile_rows, &number);
      for (int axis = copy->n_outer - 1; number > 0; axis--)
        step_along (&tile, copy->outer[axis], 1, &number);
      copy_tile (&tile);
    }
}

/* Leaves out axes of extent 1, and merges those that step as one. FALSE if there is no element. */
static gboolean
collect_axes (Copy *copy, const TfgStrided *to, const TfgStrided *from)
{
  for (int i = 0; i < to->ndim; i++)
    {
      int source = i + from->ndim - to->ndim;
      gboolean broadcast = source < 0 || from->dims[source] == 1;
      Axis axis = { to->dims[i], to->strides[i], broadcast ? 0 : from->strides[source] };

      if (axis.extent == 0)
        return FALSE;
      if (axis.extent == 1)
        continue;

      const Axis *last = &copy->outer[MAX (copy->n_outer - 1, 0)];
      if (copy->n_outer > 0 && last->to == axis.to * axis.extent &&
          last->from == axis.from * axis.extent)
        {
          axis.extent *= last->extent;
          copy->n_outer--;
        }
      copy->outer[copy->n_outer++] = axis;
    }
  return TRUE;
}

static Axis
take_axis (Copy *copy, int position)
{
  if (position < 0)
    return (Axis){ 1, copy->plane.size, copy->plane.size };

  Axis axis = copy->outer[position];
  copy->n_outer--;
  memmove (&copy->outer[position], &copy->outer[position + 1],
           (copy->n_outer - position) * sizeof (Axis));
  return axis;
}

/* The axis along which the source is contiguous, if the columns jump over it; otherwise -1. */
static int
find_transposed_axis (const Copy *copy)
{
  if (ABS (copy->plane.columns.from) > copy->plane.size)
    for (int i = 0; i < copy->n_outer; i++)
      if (copy->outer[i].from == copy->plane.size)
        return i;
  return -1;
}

static void
choose_tiles (Copy *copy)
{
  Tile *plane = &copy->plane;
  gint64 elements = TILE_BYTES / plane->size;

  plane->columns = take_axis (copy, copy->n_outer - 1);

  int transposed = find_transposed_axis (copy);
  plane->rows = take_axis (copy, transposed >= 0 ? transposed : copy->n_outer - 1);

  /* A loop over so few columns costs more than it moves, so the rows become the inner loop. */
  if (plane->columns.extent < 4 && plane->rows.extent > plane->columns.extent)
    {
      Axis few = plane->columns;

      plane->columns = plane->rows;
      plane->rows = few;
      elements /= few.extent;
      copy->tile_columns = MIN (plane->columns.extent, elements);
      copy->tile_rows = few.extent;
      return;
    }

  gint64 widest =
      transposed >= 0 ? MAX (SQUARE_TILE_SIDE, elements / plane->rows.extent) : elements;
  copy->tile_columns = MIN (plane->columns.extent, widest);
  copy->tile_rows = MIN (plane->rows.extent, elements / copy->tile_columns);
}

void
tfg_strided_copy (const TfgStrided *to, const TfgStrided *from)
{
  Copy copy = { .plane = { .to = to->data, .from = from->data, .size = to->element_size } };

  if (!collect_axes (&copy, to, from))
    return;
  choose_tiles (&copy);

  gint64 tile_bytes = copy.tile_rows * copy.tile_columns * copy.plane.size;
  gint64 n_tiles = tfg_count_parts (copy.plane.rows.extent, copy.tile_rows) *
                   tfg_count_parts (copy.plane.columns.extent, copy.tile_columns);
  for (int i = 0; i < copy.n_outer; i++)
    n_tiles *= copy.outer[i].extent;

  tfg_parallel_range (n_tiles, (gint64) TILES_PER_SLICE * TILE_BYTES / MAX (tile_bytes, 256),
                      copy_tiles, &copy);
}

void
tfg_tensor_broadcast (const TfgTensor *to, const TfgTensor *from)
{
  if (to->data == from->data)
    return;

  TfgStrided target = tfg_strided_from_tensor (to);
  TfgStrided source = tfg_strided_from_tensor (from);
  tfg_strided_copy (&target, &source);
}

void
tfg_strided_fill (const TfgStrided *to, TfgDType dtype, TfgScalar value)
{
  guint64 element;
  TfgStrided source = tfg_strided_new (&element, tfg_dtype_size (dtype), NULL, 0);

  tfg_scalar_store (value, dtype, &element);
  tfg_strided_copy (to, &source);
}

gpointer
tfg_tensor_expand (TfgKernelCall *call,
                   const TfgTensor *tensor,
                   const TfgShape *shape,
                   GError **error)
{
  TfgTensor expanded = { .size = tfg_shape_size (shape), .dtype = tensor->dtype, .shape = *shape };

  if (expanded.size == tensor->size)
    return tensor->data;

  expanded.data =
      tfg_kernel_call_get_temp (call, expanded.size * tfg_dtype_size (tensor->dtype), error);
  if (expanded.data != NULL)
    tfg_tensor_broadcast (&expanded, tensor);
  return expanded.data;
}
