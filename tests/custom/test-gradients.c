#include "function-op.h"

/* A rectifier that saves its mask, and needs none of its arrays. */
static gboolean
rectify (TfgCall *call, gpointer freed_masks, GError **error)
{
  g_autoptr (TfgNDArray) input = tfg_call_get_input (call, 0, NULL);
  g_autoptr (TfgNDArray) mask = tfg_invoke ("greater", &input, 1, NAMES ("scalar=0"), NULL);
  g_autoptr (TfgNDArray) output = tfg_ndarray_multiply (input, mask, NULL);

  /* Tells when the saved state is dropped. */
  g_autoptr (GObject) witness = g_object_new (G_TYPE_OBJECT, NULL);

  g_assert_false (tfg_is_recording ());
  g_object_set_data_full (witness, "end", freed_masks, (GDestroyNotify) count_signal);
  return tfg_call_save (call, "witness", witness, error) &&
         tfg_call_save (call, "mask", G_OBJECT (mask), error) &&
         tfg_call_assign (call, 0, output, error);
}

static gboolean
rectify_backward (TfgCall *call, gpointer data, GError **error)
{
  g_autoptr (GObject) mask = tfg_call_get_saved (call, "mask", NULL);
  g_autoptr (TfgNDArray) gradient = tfg_call_get_output_grad (call, 0, NULL);
  g_autoptr (TfgNDArray) masked = tfg_ndarray_multiply (gradient, TFG_NDARRAY (mask), NULL);

  g_assert_null (tfg_call_get_input (call, 0, NULL));
  g_assert_null (tfg_call_get_saved (call, "other", NULL));
  return tfg_call_assign (call, 0, masked, error);
}

static TfgCustomOp *
rectifier_new (Counter *freed_masks)
{
  TfgCustomOp *op = function_op_new (rectify, rectify_backward, NULL, freed_masks);

  tfg_custom_op_set_backward_needs (op, (const char *const[]){ NULL });
  return op;
}

static TfgNDArray *
leaf (gint64 size, double value)
{
  TfgNDArray *array = filled (size, value);

  g_assert_true (tfg_ndarray_attach_grad (array, TFG_GRAD_REQUEST_ADD, NULL));
  return array;
}

static void
assert_grad (TfgNDArray *array, double value)
{
  g_autoptr (TfgNDArray) grad = tfg_ndarray_get_grad (array);

  assert_all (grad, value);
}

static void
test_each_backward_gets_its_own_state (void)
{
  Counter freed_masks = { 0 };
  g_autoptr (TfgCustomOp) op = rectifier_new (&freed_masks);
  g_autoptr (TfgNDArray) positive = leaf (4, 2);
  g_autoptr (TfgNDArray) negative = leaf (4, -2);
  TfgCompletion *holder = hold_array (positive);

  tfg_set_recording (TRUE);
  g_autoptr (TfgNDArray) first = apply (op, positive);
  g_autoptr (TfgNDArray) second = apply (op, negative);
  tfg_set_recording (FALSE);

  /* Pushed while the forward call has not even started. */
  g_assert_true (tfg_backward (&first, 1, NULL, 0, TRUE, NULL));
  g_assert_true (tfg_ndarray_backward (second, NULL));
  let_go (holder);
  wait_all ();
  g_assert_cmpuint (counter_get (&freed_masks), ==, 1);

  g_assert_true (tfg_ndarray_backward (first, NULL));
  assert_grad (positive, 2);
  assert_grad (negative, 0);
  g_assert_cmpuint (counter_get (&freed_masks), ==, 2);
}

static gboolean
loss_backward (TfgCall *call, gpointer data, GError **error)
{
  g_autoptr (TfgNDArray) label = tfg_call_get_input (call, 1, NULL);
  g_autoptr (GError) undeclared = NULL;

  g_assert_true (tfg_call_is_training (call));
  g_assert_null (tfg_call_get_output_grad (call, 0, &undeclared));
  g_assert_cmpstr (
      undeclared->message, ==,
      "FunctionOp: backward has no output gradients, because needs-output-grad is off");
  g_assert_cmpint (tfg_call_get_request (call, 0), ==, TFG_WRITE_REQUEST_WRITE);
  g_assert_cmpint (tfg_call_get_request (call, 1), ==, TFG_WRITE_REQUEST_NULL);
  return tfg_call_assign (call, 0, label, error) && tfg_call_assign_scalar (call, 1, 9, error);
}

static void
test_a_loss_needs_no_output_gradient (void)
{
  g_autoptr (TfgCustomOp) op = function_op_new (copy_forward, loss_backward, NULL, NULL);
  g_autoptr (TfgNDArray) x = leaf (4, 1);
  g_autoptr (TfgNDArray) label = filled (4, 3);

  g_object_set (op, "argument-names", NAMES ("data", "label"), "needs-output-grad", FALSE, NULL);
  tfg_set_recording (TRUE);
  tfg_set_training (TRUE);
  g_autoptr (TfgNDArray) loss = tfg_custom_op_apply (op, (TfgNDArray *[]){ x, label }, 2, NULL);
  tfg_set_recording (FALSE);
  tfg_set_training (FALSE);

  g_assert_true (tfg_ndarray_backward (loss, NULL));
  assert_grad (x, 3);
}

static void
test_a_missing_backward_is_an_error (void)
{
  g_autoptr (TfgCustomOp) op = function_op_new (copy_forward, NULL, NULL, NULL);
  g_autoptr (TfgNDArray) x = leaf (4, 1);
  g_autoptr (GError) error = NULL;

  tfg_set_recording (TRUE);
  g_autoptr (TfgNDArray) y = apply (op, x);
  tfg_set_recording (FALSE);

  g_assert_false (tfg_ndarray_backward (y, &error));
  g_assert_cmpstr (error->message, ==, "backward: ForwardOp has no gradient");
}

/* Fits two layers to random data, with @op or the built-in rectifier between them. */
static GBytes *
train (TfgCustomOp *op)
{
  static const char *const shapes[] = { "shape=32,6", "shape=32,2", "shape=6,16", "shape=16,2" };
  g_autoptr (GPtrArray) all = g_ptr_array_new_with_free_func (g_object_unref);
  g_autoptr (TfgOptimizer) optimizer = g_object_new (TFG_TYPE_SGD, "learning-rate", 0.02, NULL);

  tfg_seed (1);
  for (guint i = 0; i < G_N_ELEMENTS (shapes); i++)
    g_ptr_array_add (all, tfg_invoke ("random_normal", NULL, 0, NAMES (shapes[i]), NULL));

  TfgNDArray **arrays = (TfgNDArray **) all->pdata;
  g_autoptr (GBytes) initial = tfg_ndarray_to_bytes (arrays[2], NULL);

  for (guint i = 2; i < 4; i++)
    g_assert_true (tfg_ndarray_attach_grad (arrays[i], TFG_GRAD_REQUEST_WRITE, NULL) &&
                   tfg_optimizer_add_weight (optimizer, arrays[i], NULL));

  for (guint step = 0; step < 30; step++)
    {
      tfg_set_recording (TRUE);
      g_autoptr (TfgNDArray) linear = tfg_ndarray_matmul (arrays[0], arrays[2], NULL);
      g_autoptr (TfgNDArray) hidden =
          op != NULL ? apply (op, linear) : tfg_ndarray_relu (linear, NULL);
      g_autoptr (TfgNDArray) output = tfg_ndarray_matmul (hidden, arrays[3], NULL);
      g_autoptr (TfgNDArray) loss =
          tfg_invoke ("squared_error", (TfgNDArray *[]){ output, arrays[1] }, 2, NULL, NULL);
      tfg_set_recording (FALSE);

      g_assert_true (tfg_ndarray_backward (loss, NULL) && tfg_optimizer_step (optimizer, NULL));
    }

  GBytes *trained = tfg_ndarray_to_bytes (arrays[2], NULL);
  g_assert_false (g_bytes_equal (initial, trained));
  return trained;
}

static void
test_trains_like_the_built_in_layer (void)
{
  Counter freed_masks = { 0 };
  g_autoptr (TfgCustomOp) op = rectifier_new (&freed_masks);
  g_autoptr (GBytes) custom = train (op);
  g_autoptr (GBytes) built_in = train (NULL);

  wait_all ();
  g_assert_true (g_bytes_equal (custom, built_in));
  g_assert_cmpuint (counter_get (&freed_masks), ==, 30);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/custom/each-backward-gets-its-own-state",
                   test_each_backward_gets_its_own_state);
  g_test_add_func ("/custom/a-loss-needs-no-output-gradient", test_a_loss_needs_no_output_gradient);
  g_test_add_func ("/custom/a-missing-backward-is-an-error", test_a_missing_backward_is_an_error);
  g_test_add_func ("/custom/trains-like-the-built-in-layer", test_trains_like_the_built_in_layer);
  return g_test_run ();
}
