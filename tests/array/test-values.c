#include <math.h>

#include "arrays.h"
#include "tfg-ndarray-private.h"

static void
assert_text (const double *values,
             const gint64 *shape,
             gsize ndim,
             TfgDType dtype,
             const char *expected)
{
  gsize size = 1;

  for (gsize i = 0; i < ndim; i++)
    size *= shape[i];

  g_autoptr (TfgNDArray) array =
      tfg_ndarray_new_from_values (values, size, shape, ndim, dtype, NULL, NULL);
  g_autofree char *text = tfg_ndarray_to_string (array);
  g_assert_cmpstr (text, ==, expected);
}

static void
test_printing (void)
{
  const double reals[] = { 0.1, -20, 1e20, NAN };
  double counting[2000];

  for (guint i = 0; i < G_N_ELEMENTS (counting); i++)
    counting[i] = i;

  assert_text (reals, (gint64[]){ 2, 2 }, 2, TFG_DTYPE_FLOAT32,
               "[[  0.1, -20.0],\n [1e+20,   nan]]\n<NDArray float32 (2, 2) cpu(0)>");
  assert_text (reals, NULL, 0, TFG_DTYPE_FLOAT16, "0.1\n<NDArray float16 () cpu(0)>");
  assert_text (counting, (gint64[]){ 2, 1, 1 }, 3, TFG_DTYPE_BOOL,
               "[[[false]],\n\n [[ true]]]\n<NDArray bool (2, 1, 1) cpu(0)>");
  assert_text (counting, (gint64[]){ 0, 3 }, 2, TFG_DTYPE_INT8, "[]\n<NDArray int8 (0, 3) cpu(0)>");
  assert_text (counting, (gint64[]){ 2000 }, 1, TFG_DTYPE_INT16,
               "[   0,    1,    2, ..., 1997, 1998, 1999]\n<NDArray int16 (2000,) cpu(0)>");
}

static void
test_every_dtype_round_trips (void)
{
  const double values[] = { 0, 1, 1, 0 };
  const gint64 shape[] = { 2, 2 };

  for (TfgDType dtype = 0; dtype <= TFG_DTYPE_BOOL; dtype++)
    {
      g_autoptr (TfgNDArray) array =
          tfg_ndarray_new_from_values (values, 4, shape, 2, dtype, NULL, NULL);
      g_autoptr (GBytes) bytes = tfg_ndarray_to_bytes (array, NULL);
      g_autoptr (TfgNDArray) again =
          tfg_ndarray_new_from_bytes (bytes, shape, 2, dtype, NULL, NULL);
      gsize size;
      g_autofree double *read = tfg_ndarray_to_values (again, &size, NULL);
      TfgDType parsed;

      g_assert_cmpuint (g_bytes_get_size (bytes), ==, 4 * tfg_dtype_get_size (dtype));
      g_assert_cmpmem (read, size * sizeof (double), values, sizeof values);
      g_assert_true (tfg_dtype_parse (tfg_dtype_get_name (dtype), &parsed, NULL));
      g_assert_cmpint (parsed, ==, dtype);
    }
}

static void
assert_refused (TfgNDArray *array, GError **error, TfgError code, const char *message)
{
  g_assert_null (array);
  g_assert_error (*error, TFG_ERROR, (int) code);
  g_assert_cmpstr ((*error)->message, ==, message);
  g_clear_error (error);
}

static void
test_bad_input_is_refused (void)
{
  g_autoptr (GBytes) bytes = g_bytes_new_static ("\0\1\2", 3);
  const gint64 shape[9] = { 3, -1 };
  GError *error = NULL;

  assert_refused (tfg_ndarray_new (shape, 2, TFG_DTYPE_INT8, NULL, &error), &error, TFG_ERROR_SHAPE,
                  "the shape (3, -1) has a negative extent");
  assert_refused (tfg_ndarray_new (shape, 9, TFG_DTYPE_INT8, NULL, &error), &error, TFG_ERROR_SHAPE,
                  "too many axes: 9, where the limit is 8");
  assert_refused (tfg_ndarray_new (shape, 1, 99, NULL, &error), &error, TFG_ERROR_DTYPE,
                  "99 is not a dtype");
  assert_refused (tfg_ndarray_new_from_bytes (bytes, shape, 1, TFG_DTYPE_FLOAT32, NULL, &error),
                  &error, TFG_ERROR_SHAPE, "a float32 array of shape (3,) takes 12 bytes, not 3");
  assert_refused (tfg_ndarray_new_from_bytes (bytes, shape, 1, TFG_DTYPE_BOOL, NULL, &error),
                  &error, TFG_ERROR_DTYPE, "byte 2 is 2, but a bool is 0 or 1");
  assert_refused (
      tfg_ndarray_new_from_values ((double[]){ 256 }, 1, NULL, 0, TFG_DTYPE_UINT8, NULL, &error),
      &error, TFG_ERROR_DTYPE, "256 is out of range for uint8");
}

static void
test_a_failure_lasts_until_the_whole_is_overwritten (void)
{
  g_autoptr (TfgNDArray) array = doomed (4);
  g_autoptr (TfgNDArray) part = tfg_ndarray_slice (array, 0, 2, NULL);

  g_assert_true (tfg_ndarray_fill (part, 1, NULL));
  g_assert_null (tfg_ndarray_to_bytes (part, NULL));
  g_assert_null (tfg_ndarray_map (array, TFG_ACCESS_READ, NULL));
  g_assert_true (tfg_ndarray_fill (array, 5, NULL));
  assert_all (part, 5);
}

static void
test_a_skipped_write_can_be_undone (void)
{
  g_autoptr (TfgNDArray) array = filled (4, 3);
  g_autoptr (TfgNDArray) bad = doomed (4);

  add_in_place (array, bad);
  g_assert_false (tfg_ndarray_wait (array, NULL));
  g_assert_true (tfg_ndarray_clear_error (array, NULL));
  assert_all (array, 3);
}

static void
test_an_output_may_overlap_its_input (void)
{
  g_autoptr (TfgNDArray) array = tfg_ndarray_new_from_values (
      (double[]){ 1, 2, 3, 4 }, 4, (gint64[]){ 4 }, 1, TFG_DTYPE_FLOAT64, NULL, NULL);
  g_autoptr (TfgNDArray) head = tfg_ndarray_slice (array, 0, 3, NULL);
  g_autoptr (TfgNDArray) tail = tfg_ndarray_slice (array, 1, 4, NULL);
  const double expected[] = { 1, 3, 5, 7 };
  gsize size;

  add_in_place (tail, head);
  g_autofree double *values = tfg_ndarray_to_values (array, &size, NULL);
  g_assert_cmpmem (values, size * sizeof (double), expected, sizeof expected);
}

typedef struct
{
  TfgNDArray *needed;
  Counter n_calls;
} Lender;

/* If it had the only worker, this would never end. */
static void
wait_for_a_worker (gpointer data)
{
  Lender *lender = data;

  add_in_place (lender->needed, lender->needed);
  g_assert_true (tfg_ndarray_wait_timed (lender->needed, TFG_ACCESS_READ, PATIENCE_US, NULL));
  counter_add (&lender->n_calls);
}

static void
test_a_free_function_may_block (void)
{
  if (skip_if_naive ())
    return;

  static const float zeros[100000];
  const gint64 size = G_N_ELEMENTS (zeros);
  g_auto (Setting) workers = set_for_now ("workers", 1);
  g_autoptr (TfgNDArray) needed = filled (size, 1);
  g_autoptr (TfgNDArray) sum = filled (size, 0);
  Lender lender = { needed };
  GBytes *bytes = g_bytes_new_with_free_func (zeros, sizeof zeros, wait_for_a_worker, &lender);
  TfgNDArray *lent = tfg_ndarray_new_from_bytes (bytes, &size, 1, TFG_DTYPE_FLOAT32, NULL, NULL);

  wait_all ();
  TfgCompletion *holder = hold_array (sum);
  add_in_place (sum, lent);
  g_object_unref (lent);
  g_bytes_unref (bytes);
  let_go (holder);

  wait_all ();
  g_assert_cmpuint (counter_get (&lender.n_calls), ==, 1);
  assert_all (needed, 2);
}

/* A wait that follows its push at once runs the task itself in most rounds. */
static void
test_a_free_function_may_wait_for_the_last_reader (void)
{
  if (skip_if_naive ())
    return;

  static const float zeros[100000];
  const gint64 size = G_N_ELEMENTS (zeros);
  g_auto (Setting) workers = set_for_now ("workers", 2);
  g_autoptr (TfgNDArray) sum = filled (size, 0);
  Lender lender = { sum };

  for (guint round = 1; round <= 200; round++)
    {
      GBytes *bytes = g_bytes_new_with_free_func (zeros, sizeof zeros, wait_for_a_worker, &lender);
      TfgNDArray *lent =
          tfg_ndarray_new_from_bytes (bytes, &size, 1, TFG_DTYPE_FLOAT32, NULL, NULL);

      g_bytes_unref (bytes);
      add_in_place (sum, lent);
      g_object_unref (lent);
      wait_all ();
      g_assert_cmpuint (counter_get (&lender.n_calls), ==, round);
    }
}

static void
test_a_refused_write_keeps_the_version (void)
{
  g_autoptr (TfgNDArray) array = filled (100, 1);
  g_autoptr (GError) error = NULL;
  TfgRawArray raw = { tfg_storage_new_alias (array->raw.storage, TRUE), 0, array->raw.type };
  g_autoptr (TfgNDArray) read_only = tfg_ndarray_wrap (&raw, FALSE);
  guint version = tfg_storage_get_version (read_only->raw.storage);

  g_assert_false (tfg_ndarray_fill (read_only, 2, &error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_READ_ONLY);
  g_assert_cmpuint (tfg_storage_get_version (read_only->raw.storage), ==, version);
  assert_all (array, 1);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/values/printing", test_printing);
  g_test_add_func ("/values/every-dtype-round-trips", test_every_dtype_round_trips);
  g_test_add_func ("/values/bad-input-is-refused", test_bad_input_is_refused);
  g_test_add_func ("/values/a-failure-lasts-until-the-whole-is-overwritten",
                   test_a_failure_lasts_until_the_whole_is_overwritten);
  g_test_add_func ("/values/a-skipped-write-can-be-undone", test_a_skipped_write_can_be_undone);
  g_test_add_func ("/values/an-output-may-overlap-its-input", test_an_output_may_overlap_its_input);
  g_test_add_func ("/values/a-free-function-may-block", test_a_free_function_may_block);
  g_test_add_func ("/values/a-free-function-may-wait-for-the-last-reader",
                   test_a_free_function_may_wait_for_the_last_reader);
  g_test_add_func ("/values/a-refused-write-keeps-the-version",
                   test_a_refused_write_keeps_the_version);
  return g_test_run ();
}
