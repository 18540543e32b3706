#include "config.h"

#include <string.h>

#include "tfg-cpu-map-private.h"

/* The buffers of one block fit the first-level cache together. */
#define BLOCK_BYTES 4096
/* Of a block that needs no buffer. */
#define DIRECT_BLOCK_BYTES 16384
/* Below this, finding a block costs more than a row loop saves. */
#define SMALLEST_PLANE 256
/* Fills write this much at a time, and inside a buffer they may run over by less than that. */
#define STRIDE_BYTES 32

typedef struct
{
  _Alignas(TFG_ALIGNMENT) char bytes[BLOCK_BYTES + STRIDE_BYTES];
} Buffer;

/* The output's axes, innermost first, with neighbours merged where no operand tells them apart. A
 * block spans all the axes below @split, and @rows steps of that one. */
typedef struct
{
  const TfgCpuMap *map;
  int ndim;
  gint64 dims[TFG_MAX_NDIM];
  /* In elements; 0 along a broadcast axis. */
  gint64 strides[TFG_MAX_OPERANDS][TFG_MAX_NDIM];
  int split;
  gint64 rows;
  gint64 row_size;
  gint64 blocks_per_axis;
  /* The row loop runs, on blocks of at most two axes. */
  gboolean goes_by_rows;
} Plan;

/* An operand's part of a block, if it cannot be read where it is. */
typedef struct
{
  Buffer buffer;
  /* What the buffer holds. A scalar or a bias is thus spread out once for all blocks. */
  gint64 offset;
  gint64 rows;
} Stage;

static inline guint64
make_pattern (gconstpointer element, gsize size)
{
  switch (size)
    {
    case 1:
      return *(const guint8 *) element * G_GUINT64_CONSTANT (0x0101010101010101);
    case 2:
      {
        guint16 bits;

        memcpy (&bits, element, sizeof bits);
        return bits * G_GUINT64_CONSTANT (0x0001000100010001);
      }
    case 4:
      {
        guint32 bits;

        memcpy (&bits, element, sizeof bits);
        return bits * G_GUINT64_CONSTANT (0x0000000100000001);
      }
    default:
      {
        guint64 bits;

        memcpy (&bits, element, sizeof bits);
        return bits;
      }
    }
}

/* Rounds @n_bytes up to whole strides. */
static inline void
fill_strides (char *to, guint64 pattern, gsize n_bytes)
{
  guint64 __attribute__ ((vector_size (STRIDE_BYTES / 2))) half = { pattern, pattern };

  for (gsize i = 0; i < n_bytes; i += STRIDE_BYTES)
    {
      memcpy (to + i, &half, sizeof half);
      memcpy (to + i + sizeof half, &half, sizeof half);
    }
}

void
tfg_cpu_fill (gpointer to, gconstpointer element, gsize size, gsize count)
{
  guint64 pattern = make_pattern (element, size);
  gsize rest = size * count % STRIDE_BYTES;
  gsize whole = size * count - rest;
  char last[STRIDE_BYTES];

  if (pattern == make_pattern (element, 1))
    {
      memset (to, (guint8) pattern, whole + rest);
      return;
    }

  fill_strides (to, pattern, whole);
  fill_strides (last, pattern, sizeof last);
  memcpy ((char *) to + whole, last, rest);
}

static gboolean
is_broadcast (const TfgCpuOperand *operand, int axis_from_end)
{
  return operand->size == 1 || axis_from_end > operand->shape->ndim ||
         operand->shape->dims[operand->shape->ndim - axis_from_end] == 1;
}

static void
merge_axes (Plan *plan)
{
  const TfgCpuMap *map = plan->map;
  const TfgShape *shape = &map->output->shape;
  gint64 passed[TFG_MAX_OPERANDS] = { 1, 1, 1, 1 };
  guint previous = G_MAXUINT;

  plan->ndim = 0;
  for (int axis = 1; axis <= shape->ndim; axis++)
    {
      gint64 extent = shape->dims[shape->ndim - axis];
      guint broadcast = 0;

      if (extent == 1)
        continue;
      for (guint i = 0; i < map->n_operands; i++)
        broadcast |= (guint) is_broadcast (&map->operands[i], axis) << i;

      if (broadcast != previous)
        {
          for (guint i = 0; i < map->n_operands; i++)
            plan->strides[i][plan->ndim] = broadcast & (1u << i) ? 0 : passed[i];
          plan->dims[plan->ndim++] = 1;
        }
      plan->dims[plan->ndim - 1] *= extent;
      for (guint i = 0; i < map->n_operands; i++)
        passed[i] *= broadcast & (1u << i) ? 1 : extent;
      previous = broadcast;
    }

  if (plan->ndim == 0)
    plan->dims[plan->ndim++] = 1;
}

static gboolean
has_casts (const TfgCpuMap *map)
{
  for (guint i = 0; i < map->n_operands; i++)
    if (map->operands[i].dtype != map->operands[i].loop_dtype)
      return TRUE;
  return map->loop_dtype != map->output->dtype;
}

static gboolean
can_go_by_rows (const Plan *plan)
{
  const TfgCpuMap *map = plan->map;

  return map->row_loop != NULL && !has_casts (map) && plan->strides[0][0] != plan->strides[1][0] &&
         plan->dims[0] * tfg_dtype_size (map->loop_dtype) >= TFG_SHORTEST_ROW &&
         (plan->ndim <= 2 || plan->dims[0] * plan->dims[1] >= SMALLEST_PLANE);
}

static gboolean
needs_buffers (const Plan *plan)
{
  for (guint i = 0; !plan->goes_by_rows && i < plan->map->n_operands; i++)
    if (plan->map->operands[i].size != plan->map->output->size)
      return TRUE;
  return has_casts (plan->map);
}

/* Returns the number of blocks. */
static gint64
cut_blocks (Plan *plan)
{
  const TfgCpuMap *map = plan->map;
  gsize widest = tfg_dtype_size (map->loop_dtype);

  for (guint i = 0; i < map->n_operands; i++)
    widest = MAX (widest, tfg_dtype_size (map->operands[i].loop_dtype));

  gsize bytes = needs_buffers (plan) ? BLOCK_BYTES : DIRECT_BLOCK_BYTES / MIN (map->cost, 4);
  gint64 capacity = (gint64) (bytes / widest);
  int n_axes = plan->goes_by_rows ? MIN (plan->ndim, 2) : plan->ndim;

  plan->row_size = 1;
  for (plan->split = 0; plan->split + 1 < n_axes; plan->split++)
    {
      if (plan->row_size * plan->dims[plan->split] > capacity)
        break;
      plan->row_size *= plan->dims[plan->split];
    }

  gint64 extent = plan->dims[plan->split];

  plan->rows = MIN (extent, capacity / plan->row_size);
  plan->blocks_per_axis = (extent + plan->rows - 1) / plan->rows;
  /* A last piece that is too short for the row loop joins the one before it. */
  if (plan->goes_by_rows && plan->split == 0 &&
      (extent - (plan->blocks_per_axis - 1) * plan->rows) * widest < TFG_SHORTEST_ROW)
    plan->blocks_per_axis--;
  return map->output->size / (plan->row_size * extent) * plan->blocks_per_axis;
}

/* Spreads out @extent steps of @axis. Returns the number of bytes written. */
static gsize
expand (const Plan *plan, guint index, int axis, gsize extent, char *to, const char *from)
{
  const gint64 *strides = plan->strides[index];
  gsize size = tfg_dtype_size (plan->map->operands[index].loop_dtype);
  gsize step = size * strides[axis];

  if (axis == 0)
    {
      if (step == 0)
        fill_strides (to, make_pattern (from, size), extent * size);
      else
        memcpy (to, from, extent * size);
      return extent * size;
    }

  gsize inner = plan->dims[axis - 1];
  gsize length = expand (plan, index, axis - 1, inner, to, from);

  if (step == 0)
    for (gsize done = 1; done < extent; done *= 2)
      memcpy (to + done * length, to, MIN (done, extent - done) * length);
  else if (axis == 1 && strides[0] == 0)
    for (gsize i = 1; i < extent; i++)
      fill_strides (to + i * length, make_pattern (from + i * step, size), length);
  else
    for (gsize i = 1; i < extent; i++)
      expand (plan, index, axis - 1, inner, to + i * length, from + i * step);
  return extent * length;
}

/* Gives an operand's elements for the block of @rows whose first is at @offset in that operand. */
static gconstpointer
fetch (const Plan *plan, guint index, gint64 offset, gint64 rows, Stage *stage, Buffer *spare)
{
  const TfgCpuOperand *operand = &plan->map->operands[index];
  const char *from = (const char *) operand->data + offset * tfg_dtype_size (operand->dtype);
  gint64 n_distinct = 1;

  if (stage->offset == offset && stage->rows >= rows)
    return stage->buffer.bytes;

  for (int axis = 0; axis <= plan->split; axis++)
    if (plan->strides[index][axis] != 0)
      n_distinct *= axis == plan->split ? rows : plan->dims[axis];

  gboolean is_dense = n_distinct == rows * plan->row_size;

  if (operand->dtype != operand->loop_dtype)
    {
      char *converted = is_dense ? stage->buffer.bytes : spare->bytes;

      tfg_cpu_cast (converted, operand->loop_dtype, from, operand->dtype, n_distinct);
      from = converted;
    }
  else if (is_dense)
    return from;

  if (!is_dense)
    expand (plan, index, plan->split, rows, stage->buffer.bytes, from);
  stage->offset = offset;
  stage->rows = rows;
  return stage->buffer.bytes;
}

static void
run_block (const Plan *plan, const gint64 *position, gint64 start, gint64 rows, Stage *stages)
{
  const TfgCpuMap *map = plan->map;
  char *to = (char *) map->output->data + start * tfg_dtype_size (map->output->dtype);
  gsize count = rows * plan->row_size;
  gconstpointer inputs[TFG_MAX_OPERANDS];
  Buffer spare;

  for (guint i = 0; i < map->n_operands; i++)
    {
      gint64 offset = 0;

      for (int axis = plan->split; axis < plan->ndim; axis++)
        offset += position[axis] * plan->strides[i][axis];
      inputs[i] = plan->goes_by_rows ? (const char *) map->operands[i].data +
                                           offset * tfg_dtype_size (map->loop_dtype)
                                     : fetch (plan, i, offset, rows, &stages[i], &spare);
    }

  if (plan->goes_by_rows)
    {
      TfgCpuRows block = { .n_rows = plan->split == 0 ? 1 : rows,
                           .length = plan->split == 0 ? rows : plan->row_size,
                           .single = plan->strides[1][0] == 0,
                           .strides = { plan->strides[0][1], plan->strides[1][1] } };

      map->row_loop (block, to, inputs);
      return;
    }

  map->loop (count, map->loop_dtype == map->output->dtype ? to : spare.bytes, inputs);
  if (map->loop_dtype != map->output->dtype)
    tfg_cpu_cast (to, map->output->dtype, spare.bytes, map->loop_dtype, count);
}

static void
run_blocks (gint64 begin, gint64 end, gpointer data)
{
  const Plan *plan = data;
  gint64 position[TFG_MAX_NDIM] = { 0 };
  gint64 extent = plan->dims[plan->split];
  gint64 last = (plan->blocks_per_axis - 1) * plan->rows;
  gint64 outer = begin / plan->blocks_per_axis;
  Stage stages[TFG_MAX_OPERANDS];

  for (guint i = 0; i < TFG_MAX_OPERANDS; i++)
    stages[i].offset = stages[i].rows = -1;

  position[plan->split] = begin % plan->blocks_per_axis * plan->rows;
  gint64 start = (outer * extent + position[plan->split]) * plan->row_size;
  for (int axis = plan->split + 1; axis < plan->ndim; axis++)
    {
      position[axis] = outer % plan->dims[axis];
      outer /= plan->dims[axis];
    }

  for (gint64 block = begin; block < end; block++)
    {
      gint64 rows = position[plan->split] < last ? plan->rows : extent - last;

      run_block (plan, position, start, rows, stages);
      start += rows * plan->row_size;
      position[plan->split] += rows;
      for (int axis = plan->split; axis + 1 < plan->ndim && position[axis] == plan->dims[axis];
           axis++)
        {
          position[axis] = 0;
          position[axis + 1]++;
        }
    }
}

static G_GNUC_NO_INLINE void
run_planned (const TfgCpuMap *map)
{
  Plan plan = { .map = map };

  merge_axes (&plan);
  plan.goes_by_rows = can_go_by_rows (&plan);

  gint64 n_blocks = cut_blocks (&plan);
  gint64 grain = TFG_MAP_GRAIN / map->cost / (plan.rows * plan.row_size);

  if (n_blocks <= grain)
    run_blocks (0, n_blocks, &plan);
  else
    tfg_parallel_range (n_blocks, grain / TFG_MAP_SLICES_PER_GRAIN, run_blocks, &plan);
}

/* Small calls with no casts, on scalars and arrays of the output's size, need no plan. */
static gboolean
try_at_once (const TfgCpuMap *map)
{
  gint64 count = map->output->size;
  gconstpointer inputs[TFG_MAX_OPERANDS];
  Buffer buffers[TFG_MAX_OPERANDS];

  if (count > TFG_MAP_GRAIN || count * map->cost > TFG_MAP_GRAIN || has_casts (map))
    return FALSE;

  for (guint i = 0; i < map->n_operands; i++)
    {
      const TfgCpuOperand *operand = &map->operands[i];
      gsize size = tfg_dtype_size (operand->dtype);

      inputs[i] = operand->data;
      if (operand->size == count)
        continue;
      if (operand->size != 1 || count * size > BLOCK_BYTES)
        return FALSE;

      fill_strides (buffers[i].bytes, make_pattern (operand->data, size), count * size);
      inputs[i] = buffers[i].bytes;
    }

  map->loop (count, map->output->data, inputs);
  return TRUE;
}

void
tfg_cpu_map_run (const TfgCpuMap *map)
{
  if (!try_at_once (map))
    run_planned (map);
}
