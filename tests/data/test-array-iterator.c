#include <tensorflow-g.h>

#define N_SAMPLES 1000
#define N_EPOCHS 3

static TfgIterator *
make_iterator (void)
{
  double numbers[N_SAMPLES];

  for (int i = 0; i < N_SAMPLES; i++)
    numbers[i] = i;

  g_autoptr (TfgNDArray) source = tfg_ndarray_new_from_values (
      numbers, N_SAMPLES, (const gint64[]){ N_SAMPLES }, 1, TFG_DTYPE_INT16, NULL, NULL);
  return TFG_ITERATOR (tfg_array_iterator_new (&source, 1, 64, NULL));
}

static void
test_batches_outlive_their_iterator (void)
{
  g_autoptr (TfgIterator) iterator = make_iterator ();
  g_autoptr (GPtrArray) batches = g_ptr_array_new_with_free_func (g_object_unref);
  int visits[N_SAMPLES] = { 0 };

  for (int epoch = 0; epoch < N_EPOCHS; epoch++)
    {
      for (TfgBatch *batch; (batch = tfg_iterator_next (iterator, NULL)) != NULL;)
        g_ptr_array_add (batches, batch);
      g_assert_true (tfg_iterator_reset (iterator, NULL));
    }
  g_clear_object (&iterator);

  for (guint i = 0; i < batches->len; i++)
    {
      gsize count;
      TfgNDArray *array = tfg_batch_get_arrays (batches->pdata[i], &count)[0];
      g_autofree double *numbers = tfg_ndarray_to_values (array, &count, NULL);

      for (gsize j = 0; j < count; j++)
        visits[(int) numbers[j]]++;
    }
  for (int i = 0; i < N_SAMPLES; i++)
    g_assert_cmpint (visits[i], ==, N_EPOCHS);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/array-iterator/batches-outlive-their-iterator",
                   test_batches_outlive_their_iterator);
  return g_test_run ();
}
