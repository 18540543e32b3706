#include "check-cases.h"

static TfgNDArray *
find_distinct (TfgNDArray **inputs, GError **error)
{
  return tfg_ndarray_unique (inputs[0], error);
}

static TfgNDArray *
select_by_mask (TfgNDArray **inputs, GError **error)
{
  return tfg_ndarray_index_full (inputs[0], "?", inputs + 1, 1, error);
}

static TfgNDArray *
add_up_rows (TfgNDArray **inputs, GError **error)
{
  return tfg_ndarray_new_row_sparse (inputs[0], inputs[1], (gint64[]){ 37, 67 }, 2, error);
}

/* Extents are odd, and large enough for several blocks of a kernel. */
static const CheckCase cases[] = {
  { "arccos arcsin arctanh log log10 log1p log2 reciprocal rsqrt sqrt tan", "p37x67" },
  { "arccosh", "g37x67" },
  { "divide floor_divide power remainder", "p37x67 g67" },
  { "bitwise_and bitwise_or bitwise_xor left_shift right_shift", "i37x67<99 i67<9" },
  { "logical_and logical_or logical_xor", "b37x67 b67" },
  { "equal not_equal", "i37x67<3 i67<3" },
  { "invert", "i37x67<99" },
  { "logical_not", "b37x67" },
  { "where", "b37x67 f37x67 f67" },
  { "clip", "f37x67", "min=-1 max=0.5" },
  { "all any", "b37x3", "axis=1" },
  { "argmax argmin cumsum max mean min norm std sum var", "f7x37x67", "axis=1" },
  { "prod", "g37x7", "axis=1" },
  { "cumsum", "f4999", "reverse=true" },
  { "topk", "f37x67", "k=5" },
  { "argsort sort", "f37x68" },
  { "argsort sort", "i331x3<19", "axis=0 descending=true" },
  { "sort", "i37x19<99", .call = find_distinct },

  { "arange", "", "stop=999" },
  { "eye", "", "rows=37" },
  { "full", "", "shape=(37,67) value=1.5" },
  { "linspace", "", "start=-1 stop=3" },
  { "random_integers", "", "shape=(37,67) high=99" },
  { "random_normal random_uniform", "", "shape=(37,67)" },
  { "random_permutation", "", "size=999" },

  { "broadcast_to", "f37x1", "shape=(3,37,67)" },
  { "concatenate stack", "f37x67 f37x67", "axis=1" },
  { "expand_dims", "f37x67", "axis=1" },
  { "pad", "f37x67", "before=(1,2) after=(3,0)" },
  { "repeat", "f37x67", "repeats=3 axis=1" },
  { "reshape", "f37x67", "shape=(67,37)" },
  { "slice", "f37x67", "begin=(1,2) end=(30,60) step=(2,3)" },
  { "slice_assign", "f37x67 f5x7", "begin=(1,2) end=(6,9)" },
  { "split", "f37x66", "sections=3 axis=1" },
  { "sum_to", "f3x37x67", "shape=(37,1)" },
  { "tile", "f37x67", "reps=(2,3)" },
  { "embedding", "i9x11<37 f37x67" },
  { "gather retain take", "f37x67 r19" },
  { "one_hot", "i67<37", "depth=37" },
  { "gather", "f37x67 b37x67", .call = select_by_mask },
  { "scatter", "f37x67 f19x67 r19" },
  { "scatter", "f37x3 f299x3 i299<37" },
  { "take_along_axis", "f37x67 i37x9<67", "axis=1" },

  { "matmul", "f3x37x67 f3x67x71" },
  { "matmul", "f7x11 f3x11x5" },
  { "fully_connected", "f37x67 f71x67 f71" },
  { "convolution", "f3x5x13x11 f7x5x3x3 f7", "padding=1 stride=(2,1)" },
  { "deconvolution", "f3x5x7x6 f5x7x3x3 f7", "padding=1 stride=(2,1)" },
  { "average_pool max_pool", "f3x5x13x11", "kernel=3 stride=2 padding=1" },
  { "max_pool", "f2x5x8x6", "kernel=2 activation=relu" },
  { "max_pool", "u3x5x13x11<256", "kernel=3 stride=2 padding=1" },
  { "batch_norm", "f7x5x13x11 f5 f5 =f5 =g5" },
  { "layer_norm", "f37x67 f67 f67" },
  { "cross_entropy softmax_head", "f37x67 i37<67" },
  { "regression_head squared_error", "f37x67 =f37x67" },
  { "suppress_boxes", "=p1x37x4 =p1x37" },

  { "sgd_update", "=f37x67 =f37x67 =f37x67", "momentum=0.9" },
  { "adagrad_update", "=f37x67 =f37x67 =g37x67" },
  { "adam_update adamw_update", "=f37x67 =f37x67 =f37x67 =g37x67 =r" },

  { "cast_storage", "z37x67", "storage_type=csr" },
  { "cast_storage", "z37x67", "storage_type=row_sparse" },
  { "cast_storage", "=c37x67", "storage_type=dense" },
  { "cast_storage", "=s37x67", "storage_type=dense" },
  { "retain", "=f19x67 i19<37", .call = add_up_rows },
  { "add subtract", "f37x67 f67" },
  { "add subtract", "=c37x67 =f67" },
  { "embedding", "i9x11<37 f37x67", "sparse_gradient=true" },
  { "matmul", "=c37x67 f67x11" },
  { "matmul", "=c37x67 f37x11", "transpose_a=true" },
  { "matmul", "f11x37 =c37x67" },
  { "fully_connected", "=c37x67 f11x67 f11" },
  { "sgd_update", "=f37x67 =s37x67 =f37x67", "momentum=0.9" },
  { "sgd_update", "=f37x67 =s37x67 =f37x67", "momentum=0.9 lazy_update=false" },
  { "adagrad_update", "=s37x67 =s37x67 =g37x67" },
  { "adam_update adamw_update", "=f37x67 =s37x67 =f37x67 =g37x67 =r" },
};

GArray *
check_cases_find (TfgOperatorInfo *info)
{
  GArray *found = g_array_new (FALSE, FALSE, sizeof (CheckCase));

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_auto (GStrv) names = g_strsplit (cases[i].names, " ", -1);

      if (g_strv_contains ((const char *const *) names, tfg_operator_info_get_name (info)))
        g_array_append_val (found, cases[i]);
    }
  if (found->len > 0)
    return found;

  const char *const *inputs = tfg_operator_info_get_inputs (info);
  gboolean is_binary = inputs[0] != NULL && g_str_equal (inputs[0], "a");
  CheckCase plain = { .inputs = is_binary ? "f37x67 f67" : "f37x68" };

  return g_array_append_val (found, plain);
}
