#include "config.h"

#include "tfg-cpu-group-loops-private.h"
#include "tfg-cpu-vector-private.h"

/* Elements are reduced in their own precision, in pieces so short that the error stays small. */
#define PIECE 1024
#define PIECE_OF_RUNS 64

/* The bodies below see the element's index as i, its group as g and its place in the run as j.
 * They work on a Value, which is an element or a vector of them from there on. */

#define EACH_RUN                                                                                   \
  for (gint64 r = 0; r < tile.n_runs; r++)                                                         \
    for (gint64 g = 0, start = tile.offset + r * tile.run_stride; g < tile.n_groups;               \
         g++, start += tile.run_length)

#define ALONG_RUNS(...)                                                                            \
  EACH_RUN TFG_SIMD_LOOP for (gint64 j = 0; j < tile.run_length; j++)                              \
  {                                                                                                \
    typedef Real Value;                                                                            \
    gint64 i = start + j;                                                                          \
    __VA_ARGS__;                                                                                   \
  }

#define ACROSS_GROUPS(begin, end, ...)                                                             \
  for (gint64 r = (begin); r < (end); r++)                                                         \
    TFG_SIMD_LOOP for (gint64 g = 0; g < tile.n_groups; g++)                                       \
    {                                                                                              \
      typedef Real Value;                                                                          \
      gint64 i = tile.offset + r * tile.run_stride + g;                                            \
      __VA_ARGS__;                                                                                 \
    }

#define EACH_GROUP TFG_SIMD_LOOP for (gint64 g = 0; g < tile.n_groups; g++)

#define N_LANES ((gint64) (sizeof (Lanes) / sizeof (Real)))

/* @value for the vector at a place in the run. */
#define VECTOR_AT(place, value)                                                                    \
  ({                                                                                               \
    typedef Lanes Value;                                                                           \
    gint64 j = (place), i = start + j;                                                             \
    (value);                                                                                       \
  })

/* The last vector overlaps its neighbour. It is computed first, since @out may be an input. */
#define MAP_SPAN(length, value)                                                                    \
  {                                                                                                \
    gint64 last = (length) -N_LANES;                                                               \
    Lanes tail = VECTOR_AT (last, value);                                                          \
                                                                                                   \
    for (gint64 done = 0; done < last; done += N_LANES)                                            \
      *(Lanes *) ((Real *) out + start + done) = VECTOR_AT (done, value);                          \
    *(Lanes *) ((Real *) out + start + last) = tail;                                               \
  }

#define MAP_BY_VECTORS(value) EACH_RUN MAP_SPAN (tile.run_length, value)

/* For runs of one element; j is the group. */
#define MAP_GROUPS_BY_VECTORS(value)                                                               \
  for (gint64 r = 0, start = tile.offset; r < tile.n_runs; r++, start += tile.run_stride)          \
  MAP_SPAN (tile.n_groups, value)

#define MAP_ALONG_RUNS(value)                                                                      \
  if (tile.run_length < N_LANES)                                                                   \
    ALONG_RUNS (((Real *) out)[i] = (value))                                                       \
  else                                                                                             \
    MAP_BY_VECTORS (value)

#define MAP(value)                                                                                 \
  if (tile.run_length == 1)                                                                        \
    ACROSS_GROUPS (0, tile.n_runs, ((Real *) out)[i] = (value))                                    \
  else                                                                                             \
    MAP_ALONG_RUNS (value)

#define REDUCE_ACROSS_GROUPS(combine, identity, value)                                             \
  for (gint64 first = 0; first < tile.n_runs; first += PIECE_OF_RUNS)                              \
    {                                                                                              \
      Real partials[TFG_MAX_GROUPS];                                                               \
                                                                                                   \
      EACH_GROUP partials[g] = (identity);                                                         \
      ACROSS_GROUPS (first, MIN (first + PIECE_OF_RUNS, tile.n_runs),                              \
                     partials[g] = combine ((value), partials[g]))                                 \
      EACH_GROUP results[g] = combine ((double) partials[g], results[g]);                          \
    }

#define REDUCE_SHORT_RUNS(combine, identity, value)                                                \
  EACH_RUN                                                                                         \
  {                                                                                                \
    typedef Real Value;                                                                            \
    Real partial = (identity);                                                                     \
                                                                                                   \
    for (gint64 i = start; i < start + tile.run_length; i++)                                       \
      partial = combine ((value), partial);                                                        \
    results[g] = combine ((double) partial, results[g]);                                           \
  }

/* Four totals hide the latency. The run's last vector overlaps, and only its new lanes count. */
#define REDUCE_ALONG_RUNS(combine, identity, value)                                                \
  EACH_RUN for (gint64 done = 0; done < tile.run_length;)                                          \
  {                                                                                                \
    const Vector none = (Real) (identity) - (Vector){ 0 };                                         \
    gint64 end = MIN (done + PIECE, tile.run_length);                                              \
    Vector total = none;                                                                           \
                                                                                                   \
    if (done + 4 * N_LANES <= end)                                                                 \
      {                                                                                            \
        Vector totals[4] = { none, none, none, none };                                             \
                                                                                                   \
        for (; done + 4 * N_LANES <= end; done += 4 * N_LANES)                                     \
          _Pragma ("GCC unroll 4") for (int k = 0; k < 4; k++) totals[k] =                         \
              combine##_VECTOR (VECTOR_AT (done + k * N_LANES, value), totals[k]);                 \
        total = combine##_VECTOR (combine##_VECTOR (totals[0], totals[1]),                         \
                                  combine##_VECTOR (totals[2], totals[3]));                        \
      }                                                                                            \
    for (; done + N_LANES <= end; done += N_LANES)                                                 \
      total = combine##_VECTOR (VECTOR_AT (done, value), total);                                   \
    if (done < end)                                                                                \
      total = combine##_VECTOR (                                                                   \
          TFG_VECTOR_KEEP_LAST (VECTOR_AT (end - N_LANES, value), end - done, none), total);       \
    done = end;                                                                                    \
    TFG_VECTOR_FOLD_LANES (combine##_VECTOR, total);                                               \
    results[g] = combine ((double) total[0], results[g]);                                          \
  }

#define REDUCE(combine, identity, value)                                                           \
  EACH_GROUP results[g] = (identity);                                                              \
  if (tile.run_length == 1)                                                                        \
    REDUCE_ACROSS_GROUPS (combine, identity, value)                                                \
  else if (tile.run_length < N_LANES)                                                              \
    REDUCE_SHORT_RUNS (combine, identity, value)                                                   \
  else                                                                                             \
    REDUCE_ALONG_RUNS (combine, identity, value)

#define ADD(a, b) ((a) + (b))
#define ADD_VECTOR ADD
#define LARGER(a, b) MAX (a, b)
#define LARGER_VECTOR(a, b) TFG_VECTOR (larger, (Vector) (a), b)
#define SUM(value) REDUCE (ADD, 0, value)
#define SQUARE(value) ((value) * (value))

#define AT(array) (*(const Value *) ((const Real *) (array) + i))
#define AT_PLACE(array) (*(const Value *) ((const Real *) (array) + j))
#define OF_GROUP(numbers) (narrow_##numbers[g])
#define CENTRED (AT (x) - OF_GROUP (centre))

/* Converts the groups' numbers once, for OF_GROUP. */
#define NARROW(numbers)                                                                            \
  Real narrow_##numbers[TFG_MAX_GROUPS];                                                           \
  EACH_GROUP narrow_##numbers[g] = (Real) (numbers)[g]

/* Lanes is a vector anywhere in an array. */
#define TYPES(Element, Vector_)                                                                    \
  typedef Element Real;                                                                            \
  typedef Vector_ Vector G_GNUC_UNUSED;                                                            \
  typedef Element Lanes __attribute__ ((vector_size (TFG_VECTOR_SIZE), aligned (sizeof (Element)), \
                                        may_alias, unused))

/* Defines NAME_f32 and NAME_f64, in whose bodies Real is the type of an element. */
#define LOOP(name, parameters, ...)                                                                \
  static void name##_f32 parameters                                                                \
  {                                                                                                \
    TYPES (float, TfgVectorF32);                                                                   \
    __VA_ARGS__                                                                                    \
  }                                                                                                \
  static void name##_f64 parameters                                                                \
  {                                                                                                \
    TYPES (double, TfgVectorF64);                                                                  \
    __VA_ARGS__                                                                                    \
  }

/* clang-format off */

LOOP (largest, (TfgTile tile, gconstpointer x, double *results),
      REDUCE (LARGER, -INFINITY, AT (x)))

LOOP (sum, (TfgTile tile, gconstpointer x, double *results),
      SUM (AT (x)))

LOOP (mean, (TfgTile tile, gconstpointer x, double *results),
      double count = (double) (tile.n_runs * tile.run_length);
      Real narrow_centre[TFG_MAX_GROUPS];

      EACH_GROUP
        OF_GROUP (centre) = count > 0 ? ((const Real *) x)[tile.offset + g * tile.run_length] : 0;
      SUM (CENTRED)
      EACH_GROUP
        results[g] = OF_GROUP (centre) + results[g] / MAX (count, 1);)

LOOP (sum_squares, (TfgTile tile, gconstpointer x, TfgPerGroup centre, double *results),
      NARROW (centre);
      SUM (SQUARE (CENTRED)))

LOOP (sum_products,
      (TfgTile tile, gconstpointer x, TfgPerGroup centre, gconstpointer y, double *results),
      NARROW (centre);
      SUM (CENTRED * AT (y)))

LOOP (affine,
      (TfgTile tile, gconstpointer x, TfgPerGroup centre, TfgPerGroup scale, TfgPerGroup shift,
       gpointer out),
      NARROW (centre); NARROW (scale); NARROW (shift);
      MAP (CENTRED * OF_GROUP (scale) + OF_GROUP (shift)))

LOOP (affine_plus,
      (TfgTile tile, gconstpointer x, TfgPerGroup centre, TfgPerGroup scale, TfgPerGroup shift,
       gconstpointer y, TfgPerGroup weight, gpointer out),
      NARROW (centre); NARROW (scale); NARROW (shift); NARROW (weight);
      MAP (CENTRED * OF_GROUP (scale) + OF_GROUP (shift) + AT (y) * OF_GROUP (weight)))

LOOP (product, (TfgTile tile, gconstpointer x, TfgPerGroup centre, gconstpointer y, gpointer out),
      NARROW (centre);
      MAP (CENTRED * AT (y)))

LOOP (squared_difference, (TfgTile tile, gconstpointer x, gconstpointer y, gpointer out),
      ALONG_RUNS (((Real *) out)[i] = SQUARE (AT (x) - AT (y))))

LOOP (keep, (TfgTile tile, gconstpointer x, const guint8 *kept, double scale, gpointer out),
      ALONG_RUNS (Real value = AT (x);
                  ((Real *) out)[i] = (kept[i] ? value : 0) * (Real) scale))

LOOP (affine_by_place,
      (TfgTile tile, gconstpointer x, TfgPerGroup centre, TfgPerGroup scale, gconstpointer gamma,
       gconstpointer beta, gpointer out),
      NARROW (centre); NARROW (scale);
      MAP_ALONG_RUNS (CENTRED * OF_GROUP (scale) * AT_PLACE (gamma) + AT_PLACE (beta)))

LOOP (affine_by_place_backward,
      (TfgTile tile, gconstpointer x, TfgPerGroup centre, TfgPerGroup scale, gconstpointer gamma,
       gconstpointer head, gpointer gamma_sums, gpointer beta_sums, gpointer out),
      NARROW (centre); NARROW (scale);
      ALONG_RUNS (Real slope = AT (head);
                  ((Real *) gamma_sums)[j] += CENTRED * OF_GROUP (scale) * slope;
                  ((Real *) beta_sums)[j] += slope;
                  ((Real *) out)[i] = slope * AT_PLACE (gamma)))

/* clang-format on */

/* The groups' runs lie side by side, so even short ones fill the vectors. */
#define DEFINE_EXP(suffix, Type, lanes)                                                            \
  static void exp_##suffix (TfgTile tile, gconstpointer x, gpointer out)                           \
  {                                                                                                \
    gboolean is_whole = tile.run_stride == tile.n_groups * tile.run_length;                        \
                                                                                                   \
    for (gint64 r = 0; r < (is_whole ? 1 : tile.n_runs); r++)                                      \
      {                                                                                            \
        gint64 i = tile.offset + r * tile.run_stride;                                              \
        gint64 end = i + tile.n_groups * tile.run_length * (is_whole ? tile.n_runs : 1);           \
                                                                                                   \
        for (; i + (lanes) <= end; i += (lanes))                                                   \
          tfg_vector_store_##suffix (                                                              \
              (Type *) out + i,                                                                    \
              tfg_vector_exp_##suffix (tfg_vector_load_##suffix ((const Type *) x + i)));          \
        if (i < end)                                                                               \
          tfg_vector_store_part_##suffix ((Type *) out + i, end - i,                               \
                                          tfg_vector_exp_##suffix (tfg_vector_load_part_##suffix ( \
                                              (const Type *) x + i, end - i, 0)));                 \
      }                                                                                            \
  }

DEFINE_EXP (f32, float, TFG_LANES_F32)
DEFINE_EXP (f64, double, TFG_LANES_F64)

/* A long run takes one pass, which hides the wait for @out, and for the next tile of @x. */
#define DEFINE_CENTRED_EXP(suffix, Element, Vector_)                                               \
  static void centred_exp_##suffix (TfgTile tile, gconstpointer x, TfgPerGroup centre,             \
                                    gpointer out)                                                  \
  {                                                                                                \
    TYPES (Element, Vector_);                                                                      \
    gint64 ahead = tile.n_groups * tile.run_length;                                                \
                                                                                                   \
    if (tile.run_length == 1 && tile.n_groups >= 4 * N_LANES)                                      \
      {                                                                                            \
        NARROW (centre);                                                                           \
        MAP_GROUPS_BY_VECTORS (tfg_vector_exp_##suffix (AT (x) - AT_PLACE (narrow_centre)))        \
        return;                                                                                    \
      }                                                                                            \
    if (tile.run_length < 4 * N_LANES)                                                             \
      {                                                                                            \
        affine_##suffix (tile, x, centre, tfg_group_ones, tfg_group_zeros, out);                   \
        exp_##suffix (tile, out, out);                                                             \
        return;                                                                                    \
      }                                                                                            \
                                                                                                   \
    NARROW (centre);                                                                               \
    MAP_BY_VECTORS (                                                                               \
        tfg_vector_exp_##suffix ((__builtin_prefetch ((const Real *) x + i + ahead), CENTRED)))    \
  }

DEFINE_CENTRED_EXP (f32, float, TfgVectorF32)
DEFINE_CENTRED_EXP (f64, double, TfgVectorF64)

#define LOOPS(suffix)                                                                              \
  {                                                                                                \
    largest_##suffix, sum_##suffix, mean_##suffix, sum_squares_##suffix, sum_products_##suffix,    \
        exp_##suffix, centred_exp_##suffix, affine_##suffix, affine_plus_##suffix,                 \
        product_##suffix, squared_difference_##suffix, keep_##suffix, affine_by_place_##suffix,    \
        affine_by_place_backward_##suffix                                                          \
  }

TFG_DEFINE_AT_LEVELS (TfgGroupLoops, tfg_group_loops_f32, LOOPS (f32));
TFG_DEFINE_AT_LEVELS (TfgGroupLoops, tfg_group_loops_f64, LOOPS (f64));

#ifndef TFG_VECTOR_BYTES

const double tfg_group_zeros[TFG_MAX_GROUPS] = { 0 };
const double tfg_group_ones[TFG_MAX_GROUPS] = { [0 ... TFG_MAX_GROUPS - 1] = 1 };

const TfgGroupLoops *
tfg_group_loops_get (TfgDType dtype)
{
  return dtype == TFG_DTYPE_FLOAT64 ? &TFG_AT_CURRENT_LEVEL (tfg_group_loops_f64)
                                    : &TFG_AT_CURRENT_LEVEL (tfg_group_loops_f32);
}

#endif
