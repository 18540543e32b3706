#include "config.h"

#include <sys/wait.h>
#include <tensorflow-g.h>
#include <unistd.h>

#include "tfg-cpu-onednn-private.h"

/* Not zeros, which a kernel of our own would skip. */
static TfgNDArray *
make_operand (const gint64 *shape, gsize ndim)
{
  g_autoptr (GError) error = NULL;
  TfgNDArray *array = tfg_ones (shape, ndim, TFG_DTYPE_FLOAT32, NULL, &error);

  g_assert_no_error (error);
  tfg_ndarray_attach_grad (array, TFG_GRAD_REQUEST_WRITE, &error);
  g_assert_no_error (error);
  return array;
}

/* Runs an operator forward and backward, and returns how many primitives that made. oneDNN must
 * not have offered its reference code for any. */
static guint64
count_primitives (const char *name, const gint64 *a, const gint64 *b, gsize ndim, const char *text)
{
  TfgPrimitiveCounts before = tfg_primitive_get_counts ();
  g_auto (GStrv) parameters = g_strsplit (text, " ", 0);
  g_autoptr (TfgNDArray) x = make_operand (a, ndim);
  g_autoptr (TfgNDArray) y = make_operand (b, ndim);
  g_autoptr (GError) error = NULL;

  tfg_set_recording (TRUE);
  g_autoptr (TfgNDArray) result =
      tfg_invoke (name, (TfgNDArray *[]){ x, y }, 2, (const char *const *) parameters, &error);
  tfg_set_recording (FALSE);
  g_assert_no_error (error);
  tfg_ndarray_backward (result, &error);
  g_assert_no_error (error);
  tfg_engine_wait_all (tfg_engine_get_default (), &error);
  g_assert_no_error (error);

  TfgPrimitiveCounts after = tfg_primitive_get_counts ();

  g_assert_cmpuint (after.n_declined, ==, before.n_declined);
  return after.n_made - before.n_made;
}

static void
test_convolutions_avoid_reference_code (void)
{
  static const struct
  {
    gsize n_axes;
    gint64 size, inputs, outputs, kernel, groups, stride, padding, dilation;
  } cases[] = {
    { 2, 14, 12, 10, 3, 1, 1, 1, 1 },  { 2, 14, 64, 32, 1, 1, 1, 0, 1 },
    { 2, 15, 32, 64, 1, 1, 2, 0, 1 },  { 2, 41, 16, 24, 3, 1, 2, 1, 1 },
    { 2, 12, 21, 35, 5, 1, 1, 2, 1 },  { 2, 12, 16, 16, 3, 1, 1, 4, 4 },
    { 2, 12, 32, 32, 3, 32, 1, 1, 1 }, { 2, 12, 20, 40, 3, 20, 2, 1, 1 },
    { 2, 12, 32, 48, 3, 2, 1, 1, 1 },  { 2, 9, 9, 1, 7, 1, 1, 9, 1 },
    { 1, 99, 16, 16, 9, 1, 4, 2, 1 },  { 3, 7, 8, 16, 3, 1, 1, 1, 1 },
  };

  for (gsize i = 0; i < 2 * G_N_ELEMENTS (cases); i++)
    {
      const __typeof__ (cases[0]) *item = &cases[i / 2];
      gboolean last = i % 2 == 1;
      gint64 x[] = { 3, item->size, item->size, item->size, item->size };
      gint64 weight[] = { item->outputs, item->kernel, item->kernel, item->kernel, item->kernel };
      gsize axis = last ? item->n_axes + 1 : 1;
      g_autofree char *text = g_strdup_printf (
          "groups=%d stride=%d padding=%d dilation=%d layout=channels_%s", (int) item->groups,
          (int) item->stride, (int) item->padding, (int) item->dilation, last ? "last" : "first");

      x[axis] = item->inputs;
      weight[axis] = item->inputs / item->groups;
      g_test_message ("case %zu: %s", i / 2, text);

      guint64 n_made = count_primitives ("convolution", x, weight, item->n_axes + 2, text);

      /* Where the two layouts give the weight the same steps, they share primitives. */
      g_assert_cmpuint (n_made, >=, last ? 0 : 3);
    }
}

static void
test_products_avoid_reference_code (void)
{
  g_assert_cmpuint (count_primitives ("matmul", (gint64[]){ 600, 257 }, (gint64[]){ 257, 500 }, 2,
                                      "transpose_a=false"),
                    >=, 3);
}

/* Such tasks run inside the push, where making a primitive would take far too long. */
static void
test_tiny_tasks_make_no_primitive (void)
{
  g_assert_cmpuint (count_primitives ("matmul", (gint64[]){ 32, 32 }, (gint64[]){ 32, 32 }, 2,
                                      "transpose_a=false"),
                    ==, 0);
  g_assert_cmpuint (count_primitives ("convolution", (gint64[]){ 1, 8, 32 }, (gint64[]){ 8, 8, 1 },
                                      3, "stride=1"),
                    ==, 0);
}

static TfgPrimitive *
get_dot_product (gint64 length)
{
  return tfg_primitive_get (&(TfgPrimitiveKey){
      .kind = TFG_PRIMITIVE_MATMUL,
      .source = { 2, { 1, length }, { length, 1 } },
      .weight = { 2, { length, 1 }, { 1, 1 } },
      .target = { 2, { 1, 1 }, { 1, 1 } },
  });
}

static gboolean
multiplies_two_terms (TfgPrimitive *primitive)
{
  g_autofree float *scratch = g_new (float, tfg_primitive_get_scratch_size (primitive) + 1);
  float result = 0;

  return tfg_primitive_run (primitive, (float[]){ 2, 3 }, (float[]){ 5, 7 }, &result, NULL,
                            scratch) &&
         result == 31;
}

static void
test_reference_code_is_declined (void)
{
  /* No fast kernel writes a result that is contiguous along neither axis. */
  g_assert_null (tfg_primitive_get (&(TfgPrimitiveKey){
      .kind = TFG_PRIMITIVE_MATMUL,
      .source = { 2, { 8, 8 }, { 8, 1 } },
      .weight = { 2, { 8, 8 }, { 8, 1 } },
      .target = { 2, { 8, 8 }, { 16, 2 } },
  }));
  g_assert_cmpuint (tfg_primitive_get_counts ().n_declined, >, 0);
}

static void
test_eviction_spares_a_primitive_in_use (void)
{
  TfgPrimitive *held = get_dot_product (2);

  for (gint64 i = 0; i <= TFG_PRIMITIVE_CACHE_LIMIT; i++)
    tfg_primitive_unref (get_dot_product (3 + i));
  g_assert_cmpuint (tfg_primitive_get_counts ().n_cached, ==, TFG_PRIMITIVE_CACHE_LIMIT);
  g_assert_true (multiplies_two_terms (held));

  TfgPrimitive *remade = get_dot_product (2);

  g_assert_true (remade != held);
  tfg_primitive_unref (remade);
  tfg_primitive_unref (held);
}

static gpointer
make_primitives (gpointer stop)
{
  for (gint64 length = 1000; !g_atomic_int_get ((int *) stop); length++)
    tfg_primitive_unref (get_dot_product (length));
  return NULL;
}

static void
test_fork_while_primitives_are_made (void)
{
  int stop = FALSE;
  GThread *thread = g_thread_new ("maker", make_primitives, &stop);

  for (int i = 0; i < 5; i++)
    {
      pid_t child = fork ();
      int status;

      g_assert_cmpint (child, >=, 0);
      if (child == 0)
        {
          alarm (60);
          _exit (multiplies_two_terms (get_dot_product (2)) ? 0 : 1);
        }
      g_assert_cmpint (waitpid (child, &status, 0), ==, child);
      g_assert_cmpint (status, ==, 0);
    }
  g_atomic_int_set (&stop, TRUE);
  g_thread_join (thread);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/onednn/convolutions-avoid-reference-code",
                   test_convolutions_avoid_reference_code);
  g_test_add_func ("/onednn/products-avoid-reference-code", test_products_avoid_reference_code);
  g_test_add_func ("/onednn/tiny-tasks-make-no-primitive", test_tiny_tasks_make_no_primitive);
  g_test_add_func ("/onednn/reference-code-is-declined", test_reference_code_is_declined);
  g_test_add_func ("/onednn/eviction-spares-a-primitive-in-use",
                   test_eviction_spares_a_primitive_in_use);
  g_test_add_func ("/onednn/fork-while-primitives-are-made", test_fork_while_primitives_are_made);
  return g_test_run ();
}
