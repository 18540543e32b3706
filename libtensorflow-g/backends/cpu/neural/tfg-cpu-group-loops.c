#include "config.h"

#include "tfg-cpu-group-loops-private.h"
#include "tfg-cpu-vector-private.h"

#ifdef TFG_VECTOR_BYTES
#define SIMD_REDUCTION(sign) _Pragma (G_STRINGIFY (omp simd reduction (sign : partial)))
#else
#define SIMD_REDUCTION(sign)
#endif

/* Elements are reduced in their own precision, in pieces so short that the error stays small. */
#define PIECE 1024
#define PIECE_OF_RUNS 64

/* The bodies below see the element's index as i, its group as g and its place in the run as j. */

#define EACH_RUN                                                                                   \
  for (gint64 r = 0; r < tile.n_runs; r++)                                                         \
    for (gint64 g = 0, start = tile.offset + r * tile.run_stride; g < tile.n_groups;               \
         g++, start += tile.run_length)

#define ALONG_RUNS(...)                                                                            \
  EACH_RUN TFG_SIMD_LOOP for (gint64 j = 0; j < tile.run_length; j++)                              \
  {                                                                                                \
    gint64 i = start + j;                                                                          \
    __VA_ARGS__;                                                                                   \
  }

#define ACROSS_GROUPS(begin, end, ...)                                                             \
  for (gint64 r = (begin); r < (end); r++)                                                         \
    TFG_SIMD_LOOP for (gint64 g = 0; g < tile.n_groups; g++)                                       \
    {                                                                                              \
      gint64 i = tile.offset + r * tile.run_stride + g;                                            \
      __VA_ARGS__;                                                                                 \
    }

#define EACH_GROUP TFG_SIMD_LOOP for (gint64 g = 0; g < tile.n_groups; g++)

#define MAP(value)                                                                                 \
  if (tile.run_length == 1)                                                                        \
    ACROSS_GROUPS (0, tile.n_runs, ((Real *) out)[i] = (value))                                    \
  else                                                                                             \
    ALONG_RUNS (((Real *) out)[i] = (value))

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

#define REDUCE_ALONG_RUNS(sign, combine, identity, value)                                          \
  EACH_RUN for (gint64 first = start; first < start + tile.run_length; first += PIECE)             \
  {                                                                                                \
    gint64 end = MIN (first + PIECE, start + tile.run_length);                                     \
    Real partial = (identity);                                                                     \
                                                                                                   \
    SIMD_REDUCTION (sign)                                                                          \
    for (gint64 i = first; i < end; i++)                                                           \
      partial = combine ((value), partial);                                                        \
    results[g] = combine ((double) partial, results[g]);                                           \
  }

#define REDUCE(sign, combine, identity, value)                                                     \
  EACH_GROUP results[g] = (identity);                                                              \
  if (tile.run_length == 1)                                                                        \
    REDUCE_ACROSS_GROUPS (combine, identity, value)                                                \
  else                                                                                             \
    REDUCE_ALONG_RUNS (sign, combine, identity, value)

#define ADD(a, b) ((a) + (b))
#define SUM(value) REDUCE (+, ADD, 0, value)
#define SQUARE(value) ((value) * (value))

#define AT(array) (((const Real *) (array))[i])
#define AT_PLACE(array) (((const Real *) (array))[j])
#define OF_GROUP(numbers) (narrow_##numbers[g])
#define CENTRED (AT (x) - OF_GROUP (centre))

/* Converts the groups' numbers once, for OF_GROUP. */
#define NARROW(numbers)                                                                            \
  Real narrow_##numbers[TFG_MAX_GROUPS];                                                           \
  EACH_GROUP narrow_##numbers[g] = (Real) (numbers)[g]

/* Defines NAME_f32 and NAME_f64, in whose bodies Real is the type of an element. */
#define LOOP(name, parameters, ...)                                                                \
  static void name##_f32 parameters                                                                \
  {                                                                                                \
    typedef float Real;                                                                            \
    __VA_ARGS__                                                                                    \
  }                                                                                                \
  static void name##_f64 parameters                                                                \
  {                                                                                                \
    typedef double Real;                                                                           \
    __VA_ARGS__                                                                                    \
  }

/* clang-format off */

LOOP (largest, (TfgTile tile, gconstpointer x, double *results),
      REDUCE (max, MAX, -INFINITY, AT (x)))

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
      ALONG_RUNS (((Real *) out)[i] =
                      CENTRED * OF_GROUP (scale) * AT_PLACE (gamma) + AT_PLACE (beta)))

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
    for (gint64 r = 0; r < tile.n_runs; r++)                                                       \
      {                                                                                            \
        gint64 i = tile.offset + r * tile.run_stride;                                              \
        gint64 end = i + tile.n_groups * tile.run_length;                                          \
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

#define LOOPS(suffix)                                                                              \
  {                                                                                                \
    largest_##suffix, sum_##suffix, mean_##suffix, sum_squares_##suffix, sum_products_##suffix,    \
        exp_##suffix, affine_##suffix, affine_plus_##suffix, product_##suffix,                     \
        squared_difference_##suffix, keep_##suffix, affine_by_place_##suffix,                      \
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
