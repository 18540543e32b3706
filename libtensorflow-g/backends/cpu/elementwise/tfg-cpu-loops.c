#include "config.h"

#include "tfg-cpu-loops-private.h"

#define WIDEST_VECTOR 64

/* Inside the domain of nearly every function: outside, the maths library is slow. */
#define PADDING 0.5

static inline TfgDType
widen_half (TfgDType dtype)
{
  return tfg_dtype_is_half (dtype) ? TFG_DTYPE_FLOAT32 : dtype;
}

static inline void
begin_map (TfgCpuMap *map, const TfgKernelCall *call, const TfgCpuLoops *loops, TfgDType dtype)
{
  map->loop = loops->by_dtype[widen_half (dtype)];
  map->row_loop = loops->rows_by_dtype[widen_half (dtype)];
  map->cost = MAX (loops->cost, 1);
  map->output = &call->outputs[0];
  map->loop_dtype = widen_half (map->output->dtype);
  map->n_operands = 0;
}

static inline void
add_array (TfgCpuMap *map, const TfgTensor *tensor, TfgDType dtype)
{
  map->operands[map->n_operands++] = (TfgCpuOperand){
    .tensor = tensor,
    .data = tensor->data,
    .size = tensor->size,
    .shape = &tensor->shape,
    .dtype = tensor->dtype,
    .loop_dtype = widen_half (dtype),
  };
}

/* The scalar is rounded to @dtype, even if the loop is more precise. */
static inline void
add_scalar (TfgCpuMap *map, TfgScalar scalar, TfgDType dtype)
{
  TfgCpuOperand *operand = &map->operands[map->n_operands++];

  *operand = (TfgCpuOperand){
    .data = &operand->element, .size = 1, .dtype = dtype, .loop_dtype = widen_half (dtype)
  };
  tfg_scalar_store (scalar, dtype, &operand->element);
}

static inline void
begin_with_inputs (TfgCpuMap *map,
                   const TfgKernelCall *call,
                   const TfgCpuLoops *loops,
                   TfgDType dtype)
{
  begin_map (map, call, loops, dtype);
  for (guint i = 0; i < call->n_inputs; i++)
    add_array (map, &call->inputs[i], dtype);
}

/* Adds the operands of TfgBinaryParams, as the dtypes of input a and of the other one. */
static inline void
add_pair (TfgCpuMap *map,
          const TfgKernelCall *call,
          gboolean reverse,
          TfgDType a_dtype,
          TfgDType b_dtype)
{
  const TfgBinaryParams *params = call->params;
  const TfgTensor *a = &call->inputs[map->n_operands];

  if (!reverse)
    add_array (map, a, a_dtype);
  if (params->scalar.kind == TFG_KIND_NONE)
    add_array (map, a + 1, b_dtype);
  else
    add_scalar (map, params->scalar, b_dtype);
  if (reverse)
    add_array (map, a, a_dtype);
}

static inline gboolean
run (const TfgKernelCall *call, const TfgCpuMap *map)
{
  if (G_UNLIKELY (call->description != NULL))
    *(TfgCpuMap *) call->description = *map;
  else
    tfg_cpu_map_run (map);
  return TRUE;
}

void
tfg_cpu_describe_copy (const TfgKernelCall *call)
{
  TfgCpuMap *map = call->description;
  const TfgTensor *input = &call->inputs[0];

  *map =
      (TfgCpuMap){ .cost = 1, .output = &call->outputs[0], .loop_dtype = call->outputs[0].dtype };
  add_array (map, input, input->dtype);
  map->operands[0].loop_dtype = input->dtype;
}

gboolean
tfg_cpu_run_loops (TfgKernelCall *call, const TfgCpuLoops *loops)
{
  TfgCpuMap map;

  begin_with_inputs (&map, call, loops, call->outputs[0].dtype);
  if (map.loop == NULL && call->description == NULL)
    return tfg_cpu_run_step (call, "copy", NULL, call->inputs, 1, call->outputs, 1, NULL);
  if (map.loop != NULL)
    return run (call, &map);

  tfg_cpu_describe_copy (call);
  return TRUE;
}

gboolean
tfg_cpu_run_arrays (TfgKernelCall *call, GError **error)
{
  return tfg_cpu_run_loops (call, call->kernel_data);
}

gboolean
tfg_cpu_run_binary (TfgKernelCall *call, GError **error)
{
  const TfgBinaryParams *params = call->params;
  TfgDType dtype = call->outputs[0].dtype;
  TfgCpuMap map;

  begin_map (&map, call, call->kernel_data, dtype);
  add_pair (&map, call, params->reverse, dtype, dtype);
  return run (call, &map);
}

gboolean
tfg_cpu_run_where (TfgKernelCall *call, GError **error)
{
  const TfgBinaryParams *params = call->params;
  TfgDType dtype = call->outputs[0].dtype;
  TfgCpuMap map;

  begin_map (&map, call, call->kernel_data, dtype);
  add_array (&map, &call->inputs[0], TFG_DTYPE_BOOL);
  add_pair (&map, call, params->reverse, dtype, dtype);
  return run (call, &map);
}

gboolean
tfg_cpu_run_with_alpha (TfgKernelCall *call, GError **error)
{
  const TfgAlphaParams *params = call->params;
  TfgCpuMap map;

  begin_with_inputs (&map, call, call->kernel_data, call->outputs[0].dtype);
  add_scalar (&map, TFG_SCALAR_FLOAT (params->alpha), map.loop_dtype);
  return run (call, &map);
}

static void
add_bound (TfgCpuMap *map, TfgScalar bound, gboolean is_lower)
{
  TfgDType dtype = map->output->dtype;
  gint64 largest = G_MAXINT64 >> (64 - 8 * tfg_dtype_size (dtype));

  if (bound.kind != TFG_KIND_NONE)
    add_scalar (map, bound, dtype);
  else if (tfg_dtype_is_float (dtype))
    add_scalar (map, TFG_SCALAR_FLOAT (is_lower ? -INFINITY : INFINITY), dtype);
  else if (tfg_dtype_kind (dtype) == TFG_KIND_SIGNED)
    add_scalar (map, TFG_SCALAR_INT (is_lower ? -largest - 1 : largest), dtype);
  else /* -1 wraps around to the largest value. */
    add_scalar (map, TFG_SCALAR_INT (is_lower ? 0 : -1), dtype);
}

gboolean
tfg_cpu_run_with_bounds (TfgKernelCall *call, GError **error)
{
  const TfgClipParams *params = call->params;
  TfgCpuMap map;

  begin_with_inputs (&map, call, call->kernel_data, call->outputs[0].dtype);
  add_bound (&map, params->min, TRUE);
  add_bound (&map, params->max, FALSE);
  return run (call, &map);
}

gboolean
tfg_cpu_run_float_test (TfgKernelCall *call, GError **error)
{
  TfgDType dtype = call->inputs[0].dtype;
  TfgCpuMap map;

  begin_with_inputs (&map, call, call->kernel_data,
                     dtype == TFG_DTYPE_FLOAT64 ? dtype : TFG_DTYPE_FLOAT32);
  return run (call, &map);
}

/* An integer that the array's dtype cannot hold is compared in 64 bits. */
static TfgDType
choose_scalar_dtype (TfgScalar scalar, TfgDType array_dtype)
{
  TfgDType dtype = tfg_scalar_promote (scalar, array_dtype);

  if (tfg_scalar_check_range (scalar, dtype, NULL))
    return dtype;
  return scalar.kind == TFG_KIND_UNSIGNED ? TFG_DTYPE_UINT64 : TFG_DTYPE_INT64;
}

static TfgDType
widen_signed (TfgDType dtype)
{
  return dtype == TFG_DTYPE_UINT64 ? dtype : TFG_DTYPE_INT64;
}

gboolean
tfg_cpu_run_comparison (TfgKernelCall *call, GError **error)
{
  const TfgCpuLoops *loops = call->kernel_data;
  const TfgBinaryParams *params = call->params;
  gboolean reverse = !params->reverse != !loops->swap;
  TfgDType a = call->inputs[0].dtype;
  TfgDType b =
      call->n_inputs == 2 ? call->inputs[1].dtype : choose_scalar_dtype (params->scalar, a);
  TfgDType common = tfg_dtype_promote (a, b);
  TfgCpuMap map;

  begin_map (&map, call, loops, common);
  if (tfg_dtype_is_float (a) || tfg_dtype_is_float (b) || !tfg_dtype_is_float (common))
    add_pair (&map, call, reverse, common, common);
  else
    {
      add_pair (&map, call, reverse, widen_signed (a), widen_signed (b));
      map.loop = map.operands[0].loop_dtype == TFG_DTYPE_INT64 ? loops->int64_with_uint64
                                                               : loops->uint64_with_int64;
    }
  return run (call, &map);
}

void
tfg_cpu_run_tail (TfgCpuLoop loop,
                  TfgDType dtype,
                  gsize lanes,
                  guint arity,
                  gsize begin,
                  gsize end,
                  gpointer output,
                  const gconstpointer *inputs)
{
  static const union Vector
  {
    float f32[WIDEST_VECTOR / sizeof (float)];
    double f64[WIDEST_VECTOR / sizeof (double)];
  } padding[] = {
    [TFG_DTYPE_FLOAT32] = { .f32 = { [0 ... WIDEST_VECTOR / sizeof (float) - 1] = PADDING } },
    [TFG_DTYPE_FLOAT64] = { .f64 = { [0 ... WIDEST_VECTOR / sizeof (double) - 1] = PADDING } },
  };
  gsize size = tfg_dtype_size (dtype);
  union Vector vectors[TFG_MAX_OPERANDS], result;
  gconstpointer padded[TFG_MAX_OPERANDS];

  for (guint i = 0; i < arity; i++)
    {
      vectors[i] = padding[dtype];
      padded[i] =
          memcpy (&vectors[i], (const char *) inputs[i] + begin * size, (end - begin) * size);
    }
  loop (lanes, &result, padded);
  memcpy ((char *) output + begin * size, &result, (end - begin) * size);
}
