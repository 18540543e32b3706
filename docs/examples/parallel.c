/* Three operators that each sleep, by default for 5 s, finish together.
 * With TFG_CUSTOM_OP_NUM_THREADS=1 they run in turn. */

#include <tensorflow-g.h>

static double seconds = 5;

G_DECLARE_FINAL_TYPE (SlowCopy, slow_copy, SLOW, COPY, TfgCustomOp)

struct _SlowCopy
{
  TfgCustomOp parent_instance;
};

G_DEFINE_FINAL_TYPE (SlowCopy, slow_copy, TFG_TYPE_CUSTOM_OP)

static gboolean
slow_copy_forward (TfgCustomOp *op, TfgCall *call, GError **error)
{
  g_autofree char *name = tfg_custom_op_get_name (op);
  g_autoptr (TfgNDArray) x = tfg_call_get_input (call, 0, error);

  if (x == NULL)
    return FALSE;

  g_print ("%s starts\n", name);
  g_usleep ((gulong) (seconds * G_USEC_PER_SEC));
  g_print ("%s ends\n", name);
  return tfg_call_assign (call, 0, x, error);
}

static void
slow_copy_class_init (SlowCopyClass *klass)
{
  TFG_CUSTOM_OP_CLASS (klass)->forward = slow_copy_forward;
}

static void
slow_copy_init (SlowCopy *self)
{
}

static TfgNDArray *
stack_copies (TfgNDArray *x, GError **error)
{
  const char *names[] = { "A", "B", "C" };
  g_autoptr (GPtrArray) copies = g_ptr_array_new_with_free_func (g_object_unref);

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    {
      g_autoptr (TfgCustomOp) op = g_object_new (slow_copy_get_type (), "name", names[i], NULL);
      TfgNDArray *copy = tfg_custom_op_apply (op, &x, 1, error);

      if (copy == NULL)
        return NULL;
      g_ptr_array_add (copies, copy);
    }
  return tfg_stack ((TfgNDArray **) copies->pdata, copies->len, 0, error);
}

int
main (int argc, char **argv)
{
  if (argc > 1)
    seconds = g_ascii_strtod (argv[1], NULL);

  g_autoptr (GError) error = NULL;
  g_autoptr (GTimer) timer = g_timer_new ();
  g_autoptr (TfgNDArray) x = tfg_arange (1, 4, 1, TFG_DTYPE_FLOAT32, NULL, &error);
  g_autoptr (TfgNDArray) copies = x != NULL ? stack_copies (x, &error) : NULL;
  g_autoptr (TfgNDArray) total =
      copies != NULL ? tfg_ndarray_sum (copies, NULL, 0, FALSE, &error) : NULL;

  if (total == NULL || !tfg_ndarray_wait (total, &error))
    {
      g_printerr ("%s\n", error->message);
      return 1;
    }

  g_print ("The copies add up to %g, after %.1f s\n", tfg_ndarray_to_value (total, NULL),
           g_timer_elapsed (timer, NULL));
  return 0;
}
