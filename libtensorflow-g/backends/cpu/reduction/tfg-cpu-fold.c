#include "config.h"

#include "tfg-cpu-fold-private.h"
#include "tfg-cpu-vector-private.h"
#include "tfg-half-private.h"

/* A block narrower than this is read as if several of its rows were one, so that it too fills the
 * vectors. The number is the same at every level, and so is the order of the additions. */
#define LANES 32

#define AS_IS(x, center) (x)
#define SQUARED_DISTANCE(x, center) (((x) - (center)) * ((x) - (center)))
#define MAGNITUDE(x, center) _Generic((x), float : fabsf, double : fabs) (x)
#define TRUTH(x, center) ((x) != 0 ? (__typeof__ (x)) 1 : (__typeof__ (x)) 0)

#define ADD(a, b) ((a) + (b))
#define MULTIPLY(a, b) ((a) * (b))
#define LARGER_OR_NAN(a, b) (((a) > (b)) | ((a) != (a)) ? (a) : (b))
#define SMALLER_OR_NAN(a, b) (((a) < (b)) | ((a) != (a)) ? (a) : (b))

/* A fold maps each element, and combines the outcomes in any order. */
#define DEFINE_FOLD(name, Type, identity, MAP, COMBINE, centered)                                  \
  TFG_VECTOR_INLINE Type name##_map (Type x, const Type centers[], gint64 column)                  \
  {                                                                                                \
    return MAP (x, centers[column]);                                                               \
  }                                                                                                \
                                                                                                   \
  TFG_VECTOR_INLINE Type name##_combine (Type a, Type b)                                           \
  {                                                                                                \
    return COMBINE (a, b);                                                                         \
  }                                                                                                \
                                                                                                   \
  /* Four rows at a time, which spares loads and stores of the totals. */                          \
  TFG_VECTOR_INLINE void name##_add_rows (Type totals[restrict], const Type x[restrict],           \
                                          const Type centers[restrict], gint64 n_rows,             \
                                          gint64 width, gint64 stride)                             \
  {                                                                                                \
    gint64 row = 0;                                                                                \
                                                                                                   \
    for (; row + 4 <= n_rows; row += 4)                                                            \
      {                                                                                            \
        const Type *first = x + row * stride;                                                      \
                                                                                                   \
        TFG_SIMD_LOOP for (gint64 i = 0; i < width; i++)                                           \
        {                                                                                          \
          Type a = name##_map (first[i], centers, i);                                              \
          Type b = name##_map (first[i + stride], centers, i);                                     \
          Type c = name##_map (first[i + 2 * stride], centers, i);                                 \
          Type d = name##_map (first[i + 3 * stride], centers, i);                                 \
                                                                                                   \
          totals[i] = name##_combine (                                                             \
              totals[i], name##_combine (name##_combine (a, b), name##_combine (c, d)));           \
        }                                                                                          \
      }                                                                                            \
    for (; row < n_rows; row++)                                                                    \
      {                                                                                            \
        TFG_SIMD_LOOP for (gint64 i = 0; i < width; i++)                                           \
        {                                                                                          \
          totals[i] = name##_combine (totals[i], name##_map (x[row * stride + i], centers, i));    \
        }                                                                                          \
      }                                                                                            \
  }                                                                                                \
                                                                                                   \
  static void name##_columns (Type totals[], const Type x[], const Type centers[], gint64 n_rows,  \
                              gint64 width, gint64 stride)                                         \
  {                                                                                                \
    name##_add_rows (totals, x, centers, n_rows, width, stride);                                   \
  }                                                                                                \
                                                                                                   \
  static void name##_narrow (Type totals[], const Type x[], const Type centers[], gint64 n_rows,   \
                             gint64 width)                                                         \
  {                                                                                                \
    Type lanes[8 * LANES];                                                                         \
    Type lane_centers[8 * LANES];                                                                  \
    gint64 span = 8 * width;                                                                       \
                                                                                                   \
    while (span < LANES)                                                                           \
      span *= 2;                                                                                   \
    gint64 n_spans = n_rows * width / span;                                                        \
                                                                                                   \
    for (gint64 i = 0; i < span; i++)                                                              \
      {                                                                                            \
        lanes[i] = (identity);                                                                     \
        if (centered)                                                                              \
          lane_centers[i] = i < width ? centers[i] : lane_centers[i - width];                      \
      }                                                                                            \
    name##_columns (lanes, x, lane_centers, n_spans, span, span);                                  \
    name##_columns (lanes, x + n_spans * span, lane_centers, 1, n_rows * width % span, 0);         \
    for (gint64 start = 0; start < span; start += width)                                           \
      for (gint64 i = 0; i < width; i++)                                                           \
        totals[i] = name##_combine (totals[i], lanes[start + i]);                                  \
  }                                                                                                \
                                                                                                   \
  TFG_VECTOR_INLINE Type name##_line (const Type x[], const Type center[], gint64 length)          \
  {                                                                                                \
    Type total = (identity);                                                                       \
    gint64 whole = length / LANES * LANES;                                                         \
                                                                                                   \
    if (whole > 0)                                                                                 \
      {                                                                                            \
        Type lanes[LANES];                                                                         \
        Type lane_centers[LANES];                                                                  \
                                                                                                   \
        TFG_SIMD_LOOP for (int i = 0; i < LANES; i++)                                              \
        {                                                                                          \
          lanes[i] = (identity);                                                                   \
          lane_centers[i] = (centered) ? *center : 0;                                              \
        }                                                                                          \
        name##_add_rows (lanes, x, lane_centers, length / LANES, LANES, LANES);                    \
        TFG_SIMD_LOOP for (int i = 0; i < LANES / 4; i++)                                          \
        {                                                                                          \
          lanes[i] =                                                                               \
              name##_combine (name##_combine (lanes[i], lanes[i + LANES / 4]),                     \
                              name##_combine (lanes[i + LANES / 2], lanes[i + 3 * LANES / 4]));    \
        }                                                                                          \
        for (int i = 0; i < LANES / 4; i++)                                                        \
          total = name##_combine (total, lanes[i]);                                                \
      }                                                                                            \
                                                                                                   \
    for (gint64 i = whole; i < length; i++)                                                        \
      total = name##_combine (total, name##_map (x[i], center, 0));                                \
    return total;                                                                                  \
  }                                                                                                \
                                                                                                   \
  static void name (const TfgFold *given)                                                          \
  {                                                                                                \
    TfgFold fold = *given;                                                                         \
                                                                                                   \
    for (gint64 block = 0; block < fold.n_blocks; block++)                                         \
      {                                                                                            \
        const Type *x = (const Type *) fold.data + block * fold.n_rows * fold.stride;              \
        const Type *centers = (centered) ? (const Type *) fold.centers + block * fold.width : x;   \
        __auto_type totals = (Type *) fold.results + block * fold.width;                           \
                                                                                                   \
        if (fold.stride == 1)                                                                      \
          {                                                                                        \
            *totals = name##_line (x, centers, fold.n_rows);                                       \
            continue;                                                                              \
          }                                                                                        \
                                                                                                   \
        TFG_SIMD_LOOP for (gint64 i = 0; i < fold.width; i++)                                      \
        {                                                                                          \
          totals[i] = (identity);                                                                  \
        }                                                                                          \
        if (fold.width == fold.stride && fold.width < LANES && fold.n_rows >= LANES)               \
          name##_narrow (totals, x, centers, fold.n_rows, fold.width);                             \
        else                                                                                       \
          name##_columns (totals, x, centers, fold.n_rows, fold.width, fold.stride);               \
      }                                                                                            \
  }

#define DEFINE_COMMON_FOLDS(suffix, Type)                                                          \
  DEFINE_FOLD (sum_##suffix, Type, 0, AS_IS, ADD, FALSE)                                           \
  DEFINE_FOLD (product_##suffix, Type, 1, AS_IS, MULTIPLY, FALSE)                                  \
  DEFINE_FOLD (any_##suffix, Type, 0, TRUTH, MAX, FALSE)                                           \
  DEFINE_FOLD (all_##suffix, Type, 1, TRUTH, MIN, FALSE)

#define DEFINE_FLOAT_FOLDS(suffix, Type)                                                           \
  DEFINE_COMMON_FOLDS (suffix, Type)                                                               \
  DEFINE_FOLD (max_##suffix, Type, -INFINITY, AS_IS, LARGER_OR_NAN, FALSE)                         \
  DEFINE_FOLD (min_##suffix, Type, INFINITY, AS_IS, SMALLER_OR_NAN, FALSE)                         \
  DEFINE_FOLD (squares_##suffix, Type, 0, SQUARED_DISTANCE, ADD, TRUE)                             \
  DEFINE_FOLD (abs_sum_##suffix, Type, 0, MAGNITUDE, ADD, FALSE)                                   \
  DEFINE_FOLD (abs_max_##suffix, Type, 0, MAGNITUDE, LARGER_OR_NAN, FALSE)

DEFINE_FLOAT_FOLDS (f32, float)
DEFINE_FLOAT_FOLDS (f64, double)

/* Signed integers use these too, since sums and products must wrap. */
DEFINE_COMMON_FOLDS (u64, guint64)
DEFINE_FOLD (max_u64, guint64, 0, AS_IS, MAX, FALSE)
DEFINE_FOLD (min_u64, guint64, G_MAXUINT64, AS_IS, MIN, FALSE)
DEFINE_FOLD (max_i64, gint64, G_MININT64, AS_IS, MAX, FALSE)
DEFINE_FOLD (min_i64, gint64, G_MAXINT64, AS_IS, MIN, FALSE)

#define DEFINE_WIDEN(name, From, To, convert)                                                      \
  static void widen_##name (gpointer to, gconstpointer from, gint64 length)                        \
  {                                                                                                \
    TFG_SIMD_LOOP for (gint64 i = 0; i < length; i++)                                              \
    {                                                                                              \
      ((To *) to)[i] = (To) convert (((const From *) from)[i]);                                    \
    }                                                                                              \
  }

DEFINE_WIDEN (float16, guint16, float, tfg_float16_to_float)
DEFINE_WIDEN (bfloat16, guint16, float, tfg_bfloat16_to_float)
DEFINE_WIDEN (int8, gint8, gint64, )
DEFINE_WIDEN (int16, gint16, gint64, )
DEFINE_WIDEN (int32, gint32, gint64, )
DEFINE_WIDEN (uint8, guint8, gint64, )
DEFINE_WIDEN (uint16, guint16, gint64, )
DEFINE_WIDEN (uint32, guint32, gint64, )

#define FOLDS(suffix, ordered)                                                                     \
  [TFG_FOLD_SUM] = sum_##suffix, [TFG_FOLD_PRODUCT] = product_##suffix,                            \
  [TFG_FOLD_ANY] = any_##suffix, [TFG_FOLD_ALL] = all_##suffix, [TFG_FOLD_MAX] = max_##ordered,    \
  [TFG_FOLD_MIN] = min_##ordered

#define FLOAT_FOLDS(suffix)                                                                        \
  FOLDS (suffix, suffix), [TFG_FOLD_SQUARES] = squares_##suffix,                                   \
                          [TFG_FOLD_ABS_SUM] = abs_sum_##suffix,                                   \
                          [TFG_FOLD_ABS_MAX] = abs_max_##suffix

TFG_DEFINE_AT_LEVELS (TfgFoldLoops, tfg_fold_loops, {
  .fold = {
    [TFG_DTYPE_FLOAT32] = { FLOAT_FOLDS (f32) },
    [TFG_DTYPE_FLOAT64] = { FLOAT_FOLDS (f64) },
    [TFG_DTYPE_INT64] = { FOLDS (u64, i64) },
    [TFG_DTYPE_UINT64] = { FOLDS (u64, u64) },
  },
  .widen = {
    [TFG_DTYPE_FLOAT16] = widen_float16,
    [TFG_DTYPE_BFLOAT16] = widen_bfloat16,
    [TFG_DTYPE_INT8] = widen_int8,
    [TFG_DTYPE_INT16] = widen_int16,
    [TFG_DTYPE_INT32] = widen_int32,
    [TFG_DTYPE_UINT8] = widen_uint8,
    [TFG_DTYPE_UINT16] = widen_uint16,
    [TFG_DTYPE_UINT32] = widen_uint32,
    [TFG_DTYPE_BOOL] = widen_uint8,
  },
});

#ifndef TFG_VECTOR_BYTES
const TfgFoldLoops *
tfg_fold_get_loops (void)
{
  return &TFG_AT_CURRENT_LEVEL (tfg_fold_loops);
}
#endif
