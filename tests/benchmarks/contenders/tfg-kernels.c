/* Our operators, through the public API. No two calls overlap, because no peer's do. */

#include <tensorflow-g.h>

#include "problems.h"

typedef struct
{
  const char *name;
  TfgNDArray **inputs;
  gsize n_inputs;
  const char *const *parameters;
  TfgNDArray *output;
  TfgNDArray *head;
} Call;

static TfgNDArray *
upload (const float *values, const gint64 *shape, gsize ndim)
{
  g_autoptr (GError) error = NULL;
  TfgNDArray *array = tfg_ndarray_new (shape, ndim, TFG_DTYPE_FLOAT32, NULL, &error);
  g_assert_no_error (error);
  g_autoptr (TfgMapping) mapping = tfg_ndarray_map (array, TFG_ACCESS_OVERWRITE, &error);
  g_assert_no_error (error);

  memcpy (tfg_mapping_get_memory (mapping), values, tfg_mapping_get_size (mapping));
  tfg_mapping_unmap (mapping);
  return array;
}

static TfgNDArray *
upload_matrix (const float *values, int n_rows, int n_columns, gboolean transposed)
{
  const gint64 shape[] = { transposed ? n_columns : n_rows, transposed ? n_rows : n_columns };

  return upload (values, shape, 2);
}

static TfgNDArray *
upload_stack (const Stack *stack, gboolean channels_last)
{
  gint64 shape[] = { stack->count, stack->size, stack->size, stack->size };

  shape[channels_last ? 3 : 1] = stack->channels;
  return upload (stack->values, shape, 4);
}

static void
write_array (Request *request, const char *name, TfgNDArray *array)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) bytes = tfg_ndarray_to_bytes (array, &error);

  g_assert_no_error (error);
  request_write (request, name, g_bytes_get_data (bytes, NULL), tfg_ndarray_get_size (array));
}

static void
wait_for_all (gpointer data)
{
  g_autoptr (GError) error = NULL;

  tfg_engine_wait_all (tfg_engine_get_default (), &error);
  g_assert_no_error (error);
}

/* Calls write the same output, so the engine runs them one after another. */
static void
invoke (gpointer data)
{
  Call *call = data;
  g_autoptr (GError) error = NULL;
  g_autoptr (GPtrArray) outputs =
      tfg_invoke_full (call->name, call->inputs, call->n_inputs, call->parameters, &call->output, 1,
                       NULL, 0, &error);

  g_assert_no_error (error);
}

/* Two passes share no output until their last tasks, so each is waited for. */
static void
differentiate (gpointer data)
{
  Call *call = data;
  g_autoptr (GError) error = NULL;

  tfg_backward (&call->output, 1, &call->head, 1, TRUE, &error);
  g_assert_no_error (error);
  wait_for_all (NULL);
}

static void
run_gemm (Request *request)
{
  Gemm gemm = gemm_read (request);
  g_autoptr (TfgNDArray) a = upload_matrix (gemm.a, gemm.m, gemm.k, gemm.transpose_a);
  g_autoptr (TfgNDArray) b = upload_matrix (gemm.b, gemm.k, gemm.n, gemm.transpose_b);
  g_autoptr (TfgNDArray) c = upload_matrix (gemm.c, gemm.m, gemm.n, FALSE);
  const char *parameters[3] = { NULL };

  if (gemm.transpose_a)
    parameters[0] = "transpose_a=true";
  if (gemm.transpose_b)
    parameters[gemm.transpose_a] = "transpose_b=true";

  request_time (request, invoke, wait_for_all,
                &(Call){ "matmul", (TfgNDArray *[]){ a, b }, 2, parameters, c });
  write_array (request, "c", c);
}

static void
time_backward (Request *request, Call *call)
{
  static const char *const names[] = { "x_gradient", "weight_gradient", "bias_gradient" };
  g_autoptr (GError) error = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    {
      tfg_ndarray_attach_grad (call->inputs[i], TFG_GRAD_REQUEST_WRITE, &error);
      g_assert_no_error (error);
    }

  tfg_set_recording (TRUE);
  g_autoptr (TfgNDArray) y =
      tfg_invoke (call->name, call->inputs, call->n_inputs, call->parameters, &error);
  tfg_set_recording (FALSE);
  g_assert_no_error (error);

  call->output = y;
  request_time (request, differentiate, NULL, call);
  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    write_array (request, names[i], tfg_ndarray_get_grad (call->inputs[i]));
}

static void
run_convolution (Request *request)
{
  Convolution problem = convolution_read (request);
  g_autoptr (TfgNDArray) x = upload_stack (&problem.x, problem.channels_last);
  g_autoptr (TfgNDArray) weight = upload_stack (&problem.weight, problem.channels_last);
  g_autoptr (TfgNDArray) bias = upload (problem.bias, (gint64[]){ problem.weight.count }, 1);
  g_autoptr (TfgNDArray) head = upload_stack (&problem.head, problem.channels_last);
  g_autofree char *stride = g_strdup_printf ("stride=%d", problem.stride);
  g_autofree char *padding = g_strdup_printf ("padding=%d", problem.padding);
  const char *layout = problem.channels_last ? "layout=channels_last" : "layout=channels_first";
  const char *parameters[] = { stride, padding, layout, NULL };
  Call call = { "convolution", (TfgNDArray *[]){ x, weight, bias }, 3, parameters };

  if (problem.backward)
    {
      call.head = head;
      time_backward (request, &call);
    }
  else
    {
      /* The head has the output's shape. */
      call.output = head;
      request_time (request, invoke, wait_for_all, &call);
      write_array (request, "y", call.output);
    }
}

int
main (void)
{
  const Command commands[] = { { "gemm", run_gemm }, { "convolution", run_convolution }, { NULL } };

  return contender_serve (commands);
}
