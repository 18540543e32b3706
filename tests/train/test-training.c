#include <tensorflow-g.h>

/* Enough for the kernels to split their work, and odd enough to leave vector tails. */
#define N_SAMPLES 1501
#define N_CLASSES 47
#define N_STEPS 12

#define ARRAYS(...)                                                                                \
  (TfgNDArray *[]){ __VA_ARGS__ }, sizeof ((TfgNDArray *[]){ __VA_ARGS__ }) / sizeof (gpointer)

/* The model learns a row of scores for each sample, through every neural operator. */
typedef struct
{
  TfgNDArray *scores;
  TfgNDArray *gamma;
  TfgNDArray *beta;
  TfgNDArray *mean;
  TfgNDArray *variance;
  /* Holds all of the above. */
  GPtrArray *arrays;
} Model;

static TfgNDArray *
add_array (Model *model, gsize ndim, TfgInitializer *initializer)
{
  static const gint64 shape[] = { N_SAMPLES, N_CLASSES };
  TfgNDArray *array = tfg_ndarray_new (shape + 2 - ndim, ndim, TFG_DTYPE_FLOAT32, NULL, NULL);

  g_assert_true (tfg_initializer_fill (initializer, array, NULL));
  g_object_unref (initializer);
  g_ptr_array_add (model->arrays, array);
  return array;
}

static void
set_up (Model *model, gconstpointer data)
{
  tfg_seed (1);
  model->arrays = g_ptr_array_new_with_free_func (g_object_unref);
  model->scores = add_array (model, 2, tfg_initializer_new_kaiming (TFG_DISTRIBUTION_NORMAL, 0));
  model->gamma = add_array (model, 1, tfg_initializer_new_uniform (1, 1.1));
  model->beta = add_array (model, 1, tfg_initializer_new_constant (0));
  model->mean = add_array (model, 1, tfg_initializer_new_constant (0));
  model->variance = add_array (model, 1, tfg_initializer_new_constant (1));
}

static void
tear_down (Model *model, gconstpointer data)
{
  g_ptr_array_unref (model->arrays);
}

static TfgNDArray *
make_labels (int n_classes)
{
  double labels[N_SAMPLES];

  for (int i = 0; i < N_SAMPLES; i++)
    labels[i] = i % n_classes;
  return tfg_ndarray_new_from_values (labels, N_SAMPLES, (const gint64[]){ N_SAMPLES }, 1,
                                      TFG_DTYPE_UINT8, NULL, NULL);
}

static TfgNDArray *
predict (Model *model)
{
  g_autoptr (TfgNDArray) thinned =
      tfg_invoke ("dropout", ARRAYS (model->scores), (const char *[]){ "rate=0.1", NULL }, NULL);
  g_autoptr (TfgNDArray) by_class = tfg_invoke (
      "batch_norm", ARRAYS (thinned, model->gamma, model->beta, model->mean, model->variance), NULL,
      NULL);
  g_autoptr (TfgNDArray) by_sample =
      tfg_invoke ("layer_norm", ARRAYS (by_class, model->gamma, model->beta), NULL, NULL);

  return tfg_invoke ("log_softmax", ARRAYS (by_sample), NULL, NULL);
}

static void
train (Model *model, TfgOptimizer *optimizer, TfgNDArray *labels)
{
  tfg_set_recording (TRUE);
  tfg_set_training (TRUE);
  g_autoptr (TfgNDArray) logits = predict (model);
  g_autoptr (TfgNDArray) loss = tfg_invoke ("cross_entropy", ARRAYS (logits, labels),
                                            (const char *[]){ "reduction=sum", NULL }, NULL);
  tfg_set_recording (FALSE);
  tfg_set_training (FALSE);

  g_assert_true (tfg_ndarray_backward (loss, NULL));
  g_assert_true (tfg_optimizer_step (optimizer, NULL));
}

static double
measure_accuracy (Model *model, TfgNDArray *labels)
{
  g_autoptr (TfgMetric) metric = TFG_METRIC (tfg_accuracy_metric_new ());
  g_autoptr (TfgNDArray) logits = predict (model);

  g_assert_true (tfg_metric_update (metric, logits, labels, NULL));
  return tfg_metric_get_value (metric, NULL);
}

static void
test_learns_despite_a_bad_batch (Model *model, gconstpointer type)
{
  g_autoptr (TfgOptimizer) optimizer =
      g_object_new (GPOINTER_TO_SIZE (type), "learning-rate", 0.2, NULL);
  g_autoptr (TfgNDArray) labels = make_labels (N_CLASSES);
  g_autoptr (TfgNDArray) bad_labels = make_labels (N_CLASSES + 1);
  g_autoptr (GError) error = NULL;

  g_assert_true (tfg_optimizer_add_weight (optimizer, model->scores, NULL));
  g_assert_cmpfloat (measure_accuracy (model, labels), <, 0.1);

  for (int step = 0; step < N_STEPS; step++)
    train (model, optimizer, step == 1 ? bad_labels : labels);

  g_assert_false (tfg_engine_wait_all (tfg_engine_get_default (), &error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_INDEX);
  g_assert_true (tfg_engine_wait_all (tfg_engine_get_default (), NULL));
  g_assert_cmpfloat (measure_accuracy (model, labels), >, 0.95);
}

static void
add_test (const char *path, GType type)
{
  g_test_add (path, Model, GSIZE_TO_POINTER (type), set_up, test_learns_despite_a_bad_batch,
              tear_down);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_test ("/training/sgd/learns-despite-a-bad-batch", TFG_TYPE_SGD);
  add_test ("/training/adam/learns-despite-a-bad-batch", TFG_TYPE_ADAM);
  add_test ("/training/adam-w/learns-despite-a-bad-batch", TFG_TYPE_ADAM_W);
  return g_test_run ();
}
