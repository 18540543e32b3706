/* Custom operators in C and Vala: the cost of a call, and how CPU-bound ones share the cores. */

#include "contender.h"
#include "tensorflow-g.h"

#define N_SPINS 500000

typedef gboolean (*Body) (TfgCall *call, GError **error);

typedef struct
{
  TfgCustomOp parent_instance;
  Body body;
} Operator;

typedef TfgCustomOpClass OperatorClass;

typedef struct
{
  TfgCustomOp *op;
  GPtrArray *inputs;
  float *results;
} Run;

GType operator_get_type (void);
GType vala_spin_get_type (void);

G_DEFINE_TYPE (Operator, operator, TFG_TYPE_CUSTOM_OP)

static gboolean
operator_forward (TfgCustomOp *op, TfgCall *call, GError **error)
{
  return ((Operator *) op)->body (call, error);
}

static void
operator_class_init (OperatorClass *klass)
{
  klass->forward = operator_forward;
}

static void
operator_init (Operator *self)
{
}

static TfgCustomOp *
operator_new (Body body)
{
  Operator *self = g_object_new (operator_get_type (), NULL);

  self->body = body;
  return TFG_CUSTOM_OP (self);
}

static gboolean
do_nothing (TfgCall *call, GError **error)
{
  return TRUE;
}

static gboolean
copy (TfgCall *call, GError **error)
{
  g_autoptr (TfgNDArray) x = tfg_call_get_input (call, 0, error);

  return x != NULL && tfg_call_assign (call, 0, x, error);
}

static gboolean
spin (TfgCall *call, GError **error)
{
  g_autoptr (TfgNDArray) x = tfg_call_get_input (call, 0, error);

  if (x == NULL)
    return FALSE;

  double start = tfg_ndarray_to_value (x, NULL);
  double value = start;

  for (int i = 0; i < N_SPINS; i++)
    value = start + 1 / (1 + value * value);
  return tfg_call_assign_scalar (call, 0, value, error);
}

static GPtrArray *
new_inputs (const float *values, int n_values)
{
  GPtrArray *inputs = g_ptr_array_new_with_free_func (g_object_unref);

  for (int i = 0; i < n_values; i++)
    g_ptr_array_add (inputs, tfg_full (NULL, 0, values[i], TFG_DTYPE_FLOAT32, NULL, NULL));
  return inputs;
}

static TfgNDArray *
apply (Run *run, guint index)
{
  g_autoptr (GError) error = NULL;
  TfgNDArray *y =
      tfg_custom_op_apply (run->op, (TfgNDArray **) &run->inputs->pdata[index], 1, &error);

  g_assert_no_error (error);
  return y;
}

static void
apply_and_drop (gpointer run)
{
  g_object_unref (apply (run, 0));
}

static void
wait_for_all (gpointer run)
{
  g_autoptr (GError) error = NULL;

  tfg_engine_wait_all (tfg_engine_get_default (), &error);
  g_assert_no_error (error);
}

static void
apply_to_each_and_read (gpointer data)
{
  Run *run = data;
  g_autoptr (GPtrArray) outputs = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; i < run->inputs->len; i++)
    g_ptr_array_add (outputs, apply (run, i));
  wait_for_all (run);
  for (guint i = 0; i < outputs->len; i++)
    run->results[i] = (float) tfg_ndarray_to_value (outputs->pdata[i], NULL);
}

static void
run_call (Request *request)
{
  gboolean copies = g_str_equal (request_get_text (request, "body"), "copy");
  g_autoptr (TfgCustomOp) op = operator_new (copies ? copy : do_nothing);
  g_autoptr (GPtrArray) inputs = new_inputs ((float[]){ 1 }, 1);

  request_time (request, apply_and_drop, wait_for_all, &(Run){ op, inputs });
}

static void
run_scale (Request *request)
{
  int n_calls = request_get_int (request, "calls");
  g_autoptr (TfgCustomOp) op = g_str_equal (request_get_text (request, "language"), "Vala")
                                   ? g_object_new (vala_spin_get_type (), NULL)
                                   : operator_new (spin);
  g_autoptr (GPtrArray) inputs = new_inputs (request_read (request, "x", n_calls), n_calls);
  Run run = { op, inputs, request_allocate (request, n_calls) };

  request_time (request, apply_to_each_and_read, NULL, &run);
  request_write (request, "y", run.results, n_calls);
}

int
main (void)
{
  return contender_serve (
      (const Command[]){ { "call", run_call }, { "scale", run_scale }, { NULL } });
}
