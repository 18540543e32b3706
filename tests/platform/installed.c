/* test_install.py builds this against an installed library. */

#include <tensorflow-g.h>

int
main (void)
{
  const double values[] = { 1, 2, 3 };
  const gint64 shape[] = { 3 };
  g_autoptr (GError) error = NULL;
  g_autoptr (TfgNDArray) array =
      tfg_ndarray_new_from_values (values, 3, shape, 1, TFG_DTYPE_FLOAT32, NULL, &error);
  g_assert_no_error (error);

  TfgNDArray *inputs[] = { array, array };
  g_autoptr (TfgNDArray) sum = tfg_invoke ("add", inputs, 2, NULL, &error);
  g_assert_no_error (error);

  gsize n_results;
  g_autofree double *results = tfg_ndarray_to_values (sum, &n_results, &error);
  g_assert_no_error (error);

  g_print ("%s", tfg_get_version ());
  for (gsize i = 0; i < n_results; i++)
    g_print (" %g", results[i]);
  return 0;
}
