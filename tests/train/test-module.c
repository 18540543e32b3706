#include "support.h"

#include "tfg-param-private.h"
#include "tfg-storage-count-private.h"

#define N_SAMPLES 96
#define BATCH_SIZE 32
#define WIDTH 40
#define N_CLASSES 20
#define N_CONTEXTS 2

typedef struct
{
  TfgModule *module;
  TfgIterator *batches;
  TfgMetric *loss;
} Fixture;

static TfgSymbol *
add_node (TfgSymbol *input, const char *operator_name, const char *parameter)
{
  g_autoptr (TfgSymbol) taken = input;

  return tfg_symbol_new_operator (operator_name, &taken, 1, TFG_NAMES (parameter), NULL, NULL);
}

static TfgSymbol *
build_network (void)
{
  TfgSymbol *x = tfg_symbol_new_variable ("data", NULL);

  g_assert_true (tfg_symbol_push_scope (NULL, "", NULL));
  x = add_node (add_node (x, "fully_connected", "units=64"), "batch_norm", NULL);
  x = add_node (add_node (x, "relu", NULL), "dropout", "rate=0.1");

  g_autoptr (TfgSymbol) logits = add_node (x, "fully_connected", "units=" G_STRINGIFY (N_CLASSES));
  g_autoptr (TfgSymbol) labels = tfg_symbol_new_variable ("label", NULL);

  g_assert_true (tfg_symbol_pop_scope (NULL));
  return tfg_symbol_new_operator ("cross_entropy", (TfgSymbol *[]){ logits, labels }, 2, NULL,
                                  "loss", NULL);
}

static void
set_up (Fixture *self, gconstpointer n_replicas)
{
  tfg_seed (1);

  TfgContext *contexts[N_CONTEXTS] = { tfg_cpu (0, NULL), tfg_cpu (1, NULL) };
  g_autoptr (TfgSymbol) symbol = build_network ();
  g_autoptr (TfgAdam) optimizer = tfg_adam_new (0.02);
  g_autoptr (TfgNDArray) data = tfg_random_normal ((const gint64[]){ N_SAMPLES, WIDTH }, 2, 0, 1,
                                                   TFG_DTYPE_FLOAT32, NULL, NULL);
  g_autoptr (TfgNDArray) scores = tfg_ndarray_index (data, ":, :" G_STRINGIFY (N_CLASSES), NULL);
  g_autoptr (TfgNDArray) labels = tfg_invoke ("argmax", &scores, 1, TFG_NAMES ("axis=1"), NULL);

  self->batches =
      TFG_ITERATOR (tfg_array_iterator_new ((TfgNDArray *[]){ data, labels }, 2, BATCH_SIZE, NULL));
  self->module = tfg_module_new (symbol, TFG_NAMES ("data"), TFG_NAMES ("label"), contexts,
                                 GPOINTER_TO_SIZE (n_replicas), NULL);
  self->loss = TFG_METRIC (tfg_loss_metric_new ());
  g_assert_true (tfg_module_set_optimizer (self->module, TFG_OPTIMIZER (optimizer), NULL, NULL));
  g_assert_true (tfg_module_add_metric (self->module, self->loss, NULL, NULL, NULL));
}

static void
tear_down (Fixture *self, gconstpointer data)
{
  g_assert_true (tfg_engine_wait_all (tfg_engine_get_default (), NULL));
  g_object_unref (self->module);
  g_object_unref (self->batches);
  g_object_unref (self->loss);
}

static void
run_steps (TfgModule *module, TfgBatch *batch, int n_steps)
{
  for (int i = 0; i < n_steps; i++)
    {
      g_assert_true (tfg_module_forward (module, batch, TRUE, NULL));
      g_assert_true (tfg_module_backward (module, NULL, 0, NULL));
      g_assert_true (tfg_module_update (module, NULL));
    }
  g_assert_true (tfg_engine_wait_all (tfg_engine_get_default (), NULL));
}

static void
test_steady_step_allocates_nothing (Fixture *self, gconstpointer data)
{
  g_autoptr (TfgBatch) batch = tfg_iterator_next (self->batches, NULL);
  guint64 at_first = tfg_storage_count_allocations ();

  g_assert_true (tfg_module_init_parameters (self->module, NULL, NULL));
  run_steps (self->module, batch, 2);

  guint64 once_warm = tfg_storage_count_allocations ();
  g_assert_cmpuint (once_warm, >, at_first);
  run_steps (self->module, batch, 20);
  g_assert_cmpuint (tfg_storage_count_allocations (), ==, once_warm);
}

static gboolean
fit_beside_main_loop (Fixture *self,
                      TfgIterator *batches,
                      guint n_epochs,
                      GCancellable *cancellable,
                      GError **error)
{
  Async async = { 0 };

  tfg_module_fit_async (self->module, batches, NULL, n_epochs, cancellable, on_async_done, &async);

  g_autoptr (GAsyncResult) result = async_run (&async);

  return tfg_module_fit_finish (self->module, result, error);
}

static void
cancel_at_third_epoch (TfgModule *module, guint epoch, gint64 batch, gpointer cancellable)
{
  if (epoch == 2)
    g_cancellable_cancel (cancellable);
}

static void
count_epoch (TfgModule *module, guint epoch, gpointer n_epochs)
{
  g_autoptr (TfgBundle) parameters = tfg_module_get_parameters (module, NULL);

  g_assert_nonnull (parameters);
  g_assert_cmpuint (epoch, ==, (*(guint *) n_epochs)++);
}

static void
test_fit_async_is_cancelled_and_goes_on (Fixture *self, gconstpointer data)
{
  g_autoptr (TfgPrefetchIterator) ahead = tfg_prefetch_iterator_new (self->batches, 2, NULL);
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GError) error = NULL;
  guint n_epochs = 0;

  g_signal_connect (self->module, "batch-end", G_CALLBACK (cancel_at_third_epoch), cancellable);
  g_signal_connect (self->module, "epoch-end", G_CALLBACK (count_epoch), &n_epochs);
  g_assert_false (fit_beside_main_loop (self, TFG_ITERATOR (ahead), 1000, cancellable, &error));
  g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
  g_assert_cmpuint (n_epochs, <=, 3);

  g_assert_true (fit_beside_main_loop (self, TFG_ITERATOR (ahead), 25 - n_epochs, NULL, NULL));
  g_assert_cmpuint (n_epochs, ==, 25);
  /* Guessing scores 3. */
  g_assert_cmpfloat (tfg_metric_get_value (self->loss, NULL), <, 0.5);
}

static void
test_checkpoint_repeats_an_epoch (Fixture *self, gconstpointer data)
{
  g_autoptr (TfgCheckpoint) checkpoint = tfg_checkpoint_new ();

  g_assert_true (tfg_checkpoint_add (checkpoint, "module", G_OBJECT (self->module), NULL));
  g_assert_true (tfg_checkpoint_add (checkpoint, "batches", G_OBJECT (self->batches), NULL));
  g_assert_true (tfg_module_fit (self->module, self->batches, NULL, 1, NULL, NULL));

  g_autoptr (TfgBundle) state = tfg_checkpoint_capture (checkpoint, NULL);
  g_assert_true (tfg_module_fit (self->module, self->batches, NULL, 2, NULL, NULL));
  double unbroken = tfg_metric_get_value (self->loss, NULL);

  g_assert_true (tfg_checkpoint_restore (checkpoint, state, NULL));
  g_assert_true (fit_beside_main_loop (self, self->batches, 2, NULL, NULL));
  g_assert_cmpfloat (tfg_metric_get_value (self->loss, NULL), ==, unbroken);
}

static void
add_test (const char *name, void (*test) (Fixture *, gconstpointer))
{
  for (gsize n_replicas = 1; n_replicas <= N_CONTEXTS; n_replicas++)
    {
      g_autofree char *path = g_strdup_printf ("/module/%s/%zu", name, n_replicas);

      g_test_add (path, Fixture, GSIZE_TO_POINTER (n_replicas), set_up, test, tear_down);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  add_test ("steady-step-allocates-nothing", test_steady_step_allocates_nothing);
  add_test ("fit-async-is-cancelled-and-goes-on", test_fit_async_is_cancelled_and_goes_on);
  add_test ("checkpoint-repeats-an-epoch", test_checkpoint_repeats_an_epoch);
  return g_test_run ();
}
