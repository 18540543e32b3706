#include <math.h>

#include "tensorflow-g.h"

#define SHAPE(...) (const gint64[]){ __VA_ARGS__ }, G_N_ELEMENTS (((const gint64[]){ __VA_ARGS__ }))
#define VALUES(...)                                                                                \
  (const double[]){ __VA_ARGS__ }, G_N_ELEMENTS (((const double[]){ __VA_ARGS__ }))

static TfgNDArray *
make (TfgDType dtype, const double *values, gsize n_values)
{
  return tfg_ndarray_new_from_values (values, n_values, SHAPE ((gint64) n_values), dtype, NULL,
                                      NULL);
}

/* Takes @array. */
static void
expect (TfgNDArray *array, TfgDType dtype, const double *expected, gsize n_expected)
{
  gsize n_values;

  g_assert_nonnull (array);
  g_assert_cmpint (tfg_ndarray_get_dtype (array), ==, dtype);

  g_autofree double *values = tfg_ndarray_to_values (array, &n_values, NULL);

  g_assert_cmpuint (n_values, ==, n_expected);
  for (gsize i = 0; i < n_expected; i++)
    g_assert_cmpfloat_with_epsilon (values[i], expected[i], 1e-12);
  g_object_unref (array);
}

static void
expect_error (gboolean succeeded, GError **error, TfgError code)
{
  g_assert_false (succeeded);
  g_assert_error (*error, TFG_ERROR, (int) code);
  g_clear_error (error);
}

static void
test_arithmetic (void)
{
  g_autoptr (TfgNDArray) a = make (TFG_DTYPE_INT16, VALUES (6, -3));
  g_autoptr (TfgNDArray) b = make (TFG_DTYPE_INT8, VALUES (2));

  expect (tfg_ndarray_add (a, b, NULL), TFG_DTYPE_INT16, VALUES (8, -1));
  expect (tfg_ndarray_subtract (a, b, NULL), TFG_DTYPE_INT16, VALUES (4, -5));
  expect (tfg_ndarray_multiply (a, b, NULL), TFG_DTYPE_INT16, VALUES (12, -6));
  expect (tfg_ndarray_divide (a, b, NULL), TFG_DTYPE_FLOAT64, VALUES (3, -1.5));
  expect (tfg_ndarray_power (a, b, NULL), TFG_DTYPE_INT16, VALUES (36, 9));
}

static void
test_scalars (void)
{
  g_autoptr (TfgNDArray) a = make (TFG_DTYPE_INT8, VALUES (4, 1));
  GError *error = NULL;

  expect (tfg_ndarray_add_scalar (a, 2, NULL), TFG_DTYPE_INT8, VALUES (6, 3));
  expect (tfg_ndarray_subtract_scalar (a, 0.5, NULL), TFG_DTYPE_FLOAT64, VALUES (3.5, 0.5));
  expect (tfg_ndarray_multiply_scalar (a, -3, NULL), TFG_DTYPE_INT8, VALUES (-12, -3));
  expect (tfg_ndarray_divide_scalar (a, 1000, NULL), TFG_DTYPE_FLOAT64, VALUES (0.004, 0.001));
  expect (tfg_ndarray_power_scalar (a, 3, NULL), TFG_DTYPE_INT8, VALUES (64, 1));
  expect_error (tfg_ndarray_add_scalar (a, 300, &error) != NULL, &error, TFG_ERROR_DTYPE);
}

static void
test_functions (void)
{
  g_autoptr (TfgNDArray) x = make (TFG_DTYPE_FLOAT64, VALUES (2));
  g_autoptr (TfgNDArray) mixed = make (TFG_DTYPE_FLOAT32, VALUES (2, -3));

  expect (tfg_ndarray_negative (mixed, NULL), TFG_DTYPE_FLOAT32, VALUES (-2, 3));
  expect (tfg_ndarray_relu (mixed, NULL), TFG_DTYPE_FLOAT32, VALUES (2, 0));
  expect (tfg_ndarray_exp (x, NULL), TFG_DTYPE_FLOAT64, VALUES (M_E * M_E));
  expect (tfg_ndarray_log (x, NULL), TFG_DTYPE_FLOAT64, VALUES (M_LN2));
  expect (tfg_ndarray_sqrt (x, NULL), TFG_DTYPE_FLOAT64, VALUES (M_SQRT2));
  expect (tfg_ndarray_sigmoid (x, NULL), TFG_DTYPE_FLOAT64, VALUES ((1 + tanh (1)) / 2));
  expect (tfg_ndarray_tanh (x, NULL), TFG_DTYPE_FLOAT64, VALUES (tanh (2)));
}

static void
test_copies (void)
{
  g_autoptr (TfgNDArray) x = make (TFG_DTYPE_FLOAT32, VALUES (2.5, -3.5));
  TfgContext *other = tfg_cpu (1, NULL);
  TfgNDArray *copy = tfg_ndarray_copy (x, NULL);
  TfgNDArray *moved = tfg_ndarray_copy_to_context (x, other, 5, NULL);
  TfgNDArray *destination = tfg_zeros (SHAPE (2), TFG_DTYPE_INT8, other, NULL);

  expect (tfg_ndarray_astype (x, TFG_DTYPE_INT32, NULL), TFG_DTYPE_INT32, VALUES (2, -3));
  g_assert_true (tfg_ndarray_copy_into (x, destination, -1, NULL));
  g_assert_true (tfg_ndarray_fill (x, 7, NULL));

  g_assert_true (tfg_ndarray_get_context (moved) == other);
  g_assert_true (tfg_ndarray_get_context (destination) == other);
  expect (g_object_ref (x), TFG_DTYPE_FLOAT32, VALUES (7, 7));
  expect (copy, TFG_DTYPE_FLOAT32, VALUES (2.5, -3.5));
  expect (moved, TFG_DTYPE_FLOAT32, VALUES (2.5, -3.5));
  expect (destination, TFG_DTYPE_INT8, VALUES (2, -3));
}

static void
test_creation (void)
{
  TfgDType dtype = TFG_DTYPE_FLOAT16;

  expect (tfg_zeros (SHAPE (1, 2), dtype, NULL, NULL), dtype, VALUES (0, 0));
  expect (tfg_ones (NULL, 0, dtype, NULL, NULL), dtype, VALUES (1));
  expect (tfg_full (SHAPE (2), 1.5, dtype, NULL, NULL), dtype, VALUES (1.5, 1.5));
  expect (tfg_arange (1, 2, 0.5, dtype, NULL, NULL), dtype, VALUES (1, 1.5));
  /* The interval holds one float16. */
  expect (tfg_random_uniform (SHAPE (2), 1024, 1025, dtype, NULL, NULL), dtype,
          VALUES (1024, 1024));
  expect (tfg_random_normal (SHAPE (2), 3, 0, dtype, NULL, NULL), dtype, VALUES (3, 3));
}

static void
test_refusals (void)
{
  g_autoptr (TfgNDArray) pair = make (TFG_DTYPE_UINT8, VALUES (1, 2));
  g_autoptr (TfgNDArray) triple = make (TFG_DTYPE_UINT8, VALUES (1, 2, 3));
  TfgDType unknown = TFG_DTYPE_BOOL + 1;
  GError *error = NULL;

  expect_error (tfg_ndarray_copy_into (pair, triple, 0, &error), &error, TFG_ERROR_SHAPE);
  expect_error (tfg_ndarray_fill (pair, -1, &error), &error, TFG_ERROR_DTYPE);
  expect_error (tfg_ndarray_astype (pair, unknown, &error) != NULL, &error, TFG_ERROR_DTYPE);
  expect_error (tfg_arange (0, 1, 1, unknown, NULL, &error) != NULL, &error, TFG_ERROR_DTYPE);
  expect_error (tfg_ones (SHAPE (1), unknown, NULL, &error) != NULL, &error, TFG_ERROR_DTYPE);
  expect_error (tfg_random_normal (SHAPE (1), 0, NAN, TFG_DTYPE_FLOAT32, NULL, &error) != NULL,
                &error, TFG_ERROR_INVALID_ARGUMENT);
  expect_error (tfg_ones (SHAPE (1, 1, 1, 1, 1, 1, 1, 1, 1), TFG_DTYPE_BOOL, NULL, &error) != NULL,
                &error, TFG_ERROR_SHAPE);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/math/arrays-broadcast-and-promote", test_arithmetic);
  g_test_add_func ("/math/whole-scalars-count-as-integers", test_scalars);
  g_test_add_func ("/math/functions-give-their-values", test_functions);
  g_test_add_func ("/math/copies-are-independent-of-their-source", test_copies);
  g_test_add_func ("/math/creation-functions-pass-their-arguments", test_creation);
  g_test_add_func ("/math/bad-arguments-are-errors", test_refusals);
  return g_test_run ();
}
