/* Pushes a sum and its gradient, waits for them and prints both. */

#include <tensorflow-g.h>

static TfgNDArray *
record_sum_of_squares (TfgNDArray *x, GError **error)
{
  gboolean recording = tfg_set_recording (TRUE);
  g_autoptr (TfgNDArray) squares = tfg_ndarray_multiply (x, x, error);
  TfgNDArray *sum = squares != NULL ? tfg_ndarray_sum (squares, NULL, 0, FALSE, error) : NULL;

  tfg_set_recording (recording);
  return sum;
}

static gboolean
differentiate (GError **error)
{
  const double values[] = { 1, 2, 3 };
  const gint64 shape[] = { 3 };
  g_autoptr (TfgNDArray) x =
      tfg_ndarray_new_from_values (values, 3, shape, 1, TFG_DTYPE_FLOAT32, NULL, error);

  if (x == NULL || !tfg_ndarray_attach_grad (x, TFG_GRAD_REQUEST_WRITE, error))
    return FALSE;

  g_autoptr (TfgNDArray) y = record_sum_of_squares (x, error);
  g_autoptr (TfgNDArray) x_grad = tfg_ndarray_get_grad (x);
  if (y == NULL || !tfg_ndarray_backward (y, error) || !tfg_ndarray_wait (x_grad, error))
    return FALSE;

  g_autofree char *gradient = tfg_ndarray_to_string (x_grad);
  g_print ("y = %g, dy/dx = %s\n", tfg_ndarray_to_value (y, NULL), gradient);
  return TRUE;
}

int
main (void)
{
  g_autoptr (GError) error = NULL;

  if (differentiate (&error))
    return 0;
  g_printerr ("%s\n", error->message);
  return 1;
}
