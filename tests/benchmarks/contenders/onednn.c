/* oneDNN 2 on its own OpenMP threads. Primitives are made beforehand; the timed work takes and
 * gives plain arrays, so it includes the reorders that a primitive asks for. */

#include <dnnl.h>

#include "problems.h"

#define CHECK(call) g_assert_cmpint (call, ==, dnnl_success)

typedef struct
{
  dnnl_primitive_t primitive;
  dnnl_exec_arg_t arguments[4];
  int n_arguments;
} Step;

typedef struct
{
  GArray *steps;
  GPtrArray *memories;
} Plan;

/* An array in the caller's layout, and its place in a primitive. */
typedef struct
{
  int argument;
  dnnl_memory_desc_t layout;
  float *values;
  gboolean written;
} Operand;

static dnnl_engine_t engine;
static dnnl_stream_t stream;

static void
clear_step (gpointer step)
{
  dnnl_primitive_destroy (((Step *) step)->primitive);
}

static void
free_memory (gpointer memory)
{
  dnnl_memory_destroy (memory);
}

static Plan
plan_new (void)
{
  Plan plan = {
    g_array_new (FALSE, FALSE, sizeof (Step)),
    g_ptr_array_new_with_free_func (free_memory),
  };

  g_array_set_clear_func (plan.steps, clear_step);
  return plan;
}

static dnnl_memory_t
plan_add_memory (Plan *plan, const dnnl_memory_desc_t *layout, void *values)
{
  dnnl_memory_t memory;

  CHECK (dnnl_memory_create (&memory, layout, engine, values));
  g_ptr_array_add (plan->memories, memory);
  return memory;
}

static Step
make_reorder (dnnl_memory_t from, dnnl_memory_t to)
{
  Step step = { NULL, { { DNNL_ARG_FROM, from }, { DNNL_ARG_TO, to } }, 2 };
  const dnnl_memory_desc_t *from_layout, *to_layout;
  dnnl_primitive_desc_t description;

  CHECK (dnnl_memory_get_memory_desc (from, &from_layout));
  CHECK (dnnl_memory_get_memory_desc (to, &to_layout));
  CHECK (dnnl_reorder_primitive_desc_create (&description, from_layout, engine, to_layout, engine,
                                             NULL));
  CHECK (dnnl_primitive_create (&step.primitive, description));
  dnnl_primitive_desc_destroy (description);
  return step;
}

/* Appends the primitive with the reorders around it. An operand without values ends @operands. */
static void
plan_add (Plan *plan,
          const_dnnl_op_desc_t operation,
          const_dnnl_primitive_desc_t forward,
          const Operand *operands)
{
  dnnl_primitive_desc_t description;
  guint place = plan->steps->len;
  Step step = { NULL };

  CHECK (dnnl_primitive_desc_create (&description, operation, NULL, engine, forward));
  CHECK (dnnl_primitive_create (&step.primitive, description));

  for (const Operand *operand = operands; operand->values != NULL; operand++)
    {
      const dnnl_memory_desc_t *wanted =
          dnnl_primitive_desc_query_md (description, dnnl_query_exec_arg_md, operand->argument);
      dnnl_memory_t plain = plan_add_memory (plan, &operand->layout, operand->values);
      dnnl_memory_t used = plain;

      if (!dnnl_memory_desc_equal (wanted, &operand->layout))
        {
          used = plan_add_memory (plan, wanted, DNNL_MEMORY_ALLOCATE);
          Step reorder = operand->written ? make_reorder (used, plain) : make_reorder (plain, used);

          g_array_insert_val (plan->steps, place, reorder);
          place += !operand->written;
        }
      step.arguments[step.n_arguments++] = (dnnl_exec_arg_t){ operand->argument, used };
    }

  g_array_insert_val (plan->steps, place, step);
  dnnl_primitive_desc_destroy (description);
}

static void
execute (gpointer data)
{
  const Plan *plan = data;

  for (guint i = 0; i < plan->steps->len; i++)
    {
      const Step *step = &g_array_index (plan->steps, Step, i);

      CHECK (dnnl_primitive_execute (step->primitive, stream, step->n_arguments, step->arguments));
    }
  CHECK (dnnl_stream_wait (stream));
}

static void
plan_time_and_free (Plan *plan, Request *request)
{
  request_time (request, execute, NULL, plan);
  g_array_unref (plan->steps);
  g_ptr_array_unref (plan->memories);
}

static dnnl_memory_desc_t
describe (int ndim, const dnnl_dims_t dims, dnnl_format_tag_t tag)
{
  dnnl_memory_desc_t layout;

  CHECK (dnnl_memory_desc_init_by_tag (&layout, ndim, dims, dnnl_f32, tag));
  return layout;
}

static dnnl_memory_desc_t
describe_matrix (int n_rows, int n_columns, gboolean transposed)
{
  return describe (2, (dnnl_dims_t){ n_rows, n_columns }, transposed ? dnnl_ba : dnnl_ab);
}

static dnnl_memory_desc_t
describe_stack (const Stack *stack, dnnl_format_tag_t tag)
{
  return describe (4, (dnnl_dims_t){ stack->count, stack->channels, stack->size, stack->size },
                   tag);
}

static void
run_matmul (Request *request)
{
  Gemm gemm = gemm_read (request);
  const Operand operands[] = {
    { DNNL_ARG_SRC, describe_matrix (gemm.m, gemm.k, gemm.transpose_a), gemm.a },
    { DNNL_ARG_WEIGHTS, describe_matrix (gemm.k, gemm.n, gemm.transpose_b), gemm.b },
    { DNNL_ARG_DST, describe_matrix (gemm.m, gemm.n, FALSE), gemm.c, TRUE },
    { 0 },
  };
  dnnl_matmul_desc_t matmul;
  Plan plan = plan_new ();

  CHECK (dnnl_matmul_desc_init (&matmul, &operands[0].layout, &operands[1].layout, NULL,
                                &operands[2].layout));
  plan_add (&plan, &matmul, NULL, operands);
  plan_time_and_free (&plan, request);
  request_write (request, "c", gemm.c, (gsize) gemm.m * gemm.n);
}

static void
call_sgemm (gpointer data)
{
  const Gemm *gemm = data;

  CHECK (dnnl_sgemm (gemm->transpose_a ? 'T' : 'N', gemm->transpose_b ? 'T' : 'N', gemm->m, gemm->n,
                     gemm->k, 1, gemm->a, gemm->a_stride, gemm->b, gemm->b_stride, 0, gemm->c,
                     gemm->n));
}

static void
run_sgemm (Request *request)
{
  Gemm gemm = gemm_read (request);

  request_time (request, call_sgemm, NULL, &gemm);
  request_write (request, "c", gemm.c, (gsize) gemm.m * gemm.n);
}

/* The layouts of the caller's arrays. */
typedef struct
{
  dnnl_memory_desc_t x, weight, bias, y;
} Layouts;

static void
time_backward (Request *request,
               const Convolution *problem,
               const Layouts *plain,
               const dnnl_convolution_desc_t *forward)
{
  float *x_gradient = request_allocate (request, problem->x.n_floats);
  float *weight_gradient = request_allocate (request, problem->weight.n_floats);
  float *bias_gradient = request_allocate (request, problem->weight.count);
  const Operand head = { DNNL_ARG_DIFF_DST, plain->y, problem->head.values };
  const Operand for_x[] = {
    head,
    { DNNL_ARG_WEIGHTS, plain->weight, problem->weight.values },
    { DNNL_ARG_DIFF_SRC, plain->x, x_gradient, TRUE },
    { 0 },
  };
  const Operand for_weight[] = {
    head,
    { DNNL_ARG_SRC, plain->x, problem->x.values },
    { DNNL_ARG_DIFF_WEIGHTS, plain->weight, weight_gradient, TRUE },
    { DNNL_ARG_DIFF_BIAS, plain->bias, bias_gradient, TRUE },
    { 0 },
  };
  dnnl_convolution_desc_t backward;
  dnnl_primitive_desc_t hint;
  Plan plan = plan_new ();

  CHECK (dnnl_primitive_desc_create (&hint, forward, NULL, engine, NULL));
  CHECK (dnnl_convolution_backward_data_desc_init (
      &backward, dnnl_convolution_direct, &forward->src_desc, &forward->weights_desc,
      &forward->dst_desc, forward->strides, forward->padding[0], forward->padding[1]));
  plan_add (&plan, &backward, hint, for_x);
  CHECK (dnnl_convolution_backward_weights_desc_init (
      &backward, dnnl_convolution_direct, &forward->src_desc, &forward->weights_desc, &plain->bias,
      &forward->dst_desc, forward->strides, forward->padding[0], forward->padding[1]));
  plan_add (&plan, &backward, hint, for_weight);
  dnnl_primitive_desc_destroy (hint);

  plan_time_and_free (&plan, request);
  request_write (request, "x_gradient", x_gradient, problem->x.n_floats);
  request_write (request, "weight_gradient", weight_gradient, problem->weight.n_floats);
  request_write (request, "bias_gradient", bias_gradient, problem->weight.count);
}

static void
time_forward (Request *request,
              const Convolution *problem,
              const Layouts *plain,
              const dnnl_convolution_desc_t *forward)
{
  float *y = request_allocate (request, problem->head.n_floats);
  const Operand operands[] = {
    { DNNL_ARG_SRC, plain->x, problem->x.values },
    { DNNL_ARG_WEIGHTS, plain->weight, problem->weight.values },
    { DNNL_ARG_BIAS, plain->bias, problem->bias },
    { DNNL_ARG_DST, plain->y, y, TRUE },
    { 0 },
  };
  Plan plan = plan_new ();

  plan_add (&plan, forward, NULL, operands);
  plan_time_and_free (&plan, request);
  request_write (request, "y", y, problem->head.n_floats);
}

static void
run_convolution (Request *request)
{
  Convolution problem = convolution_read (request);
  dnnl_format_tag_t tag = problem.channels_last ? dnnl_acdb : dnnl_abcd;
  const Layouts plain = {
    describe_stack (&problem.x, tag),
    describe_stack (&problem.weight, tag),
    describe (1, (dnnl_dims_t){ problem.weight.count }, dnnl_a),
    describe_stack (&problem.head, tag),
  };

  /* Channels-last pictures are fastest as they are, and channels-first ones after a reorder. */
  dnnl_format_tag_t offer = problem.channels_last ? tag : dnnl_format_tag_any;
  dnnl_memory_desc_t x = describe_stack (&problem.x, offer);
  dnnl_memory_desc_t weight = describe_stack (&problem.weight, dnnl_format_tag_any);
  dnnl_memory_desc_t y = describe_stack (&problem.head, offer);
  const dnnl_dims_t stride = { problem.stride, problem.stride };
  const dnnl_dims_t padding = { problem.padding, problem.padding };
  dnnl_convolution_desc_t forward;

  CHECK (dnnl_convolution_forward_desc_init (&forward, dnnl_forward_training,
                                             dnnl_convolution_direct, &x, &weight, &plain.bias, &y,
                                             stride, padding, padding));
  (problem.backward ? time_backward : time_forward) (request, &problem, &plain, &forward);
}

int
main (int argc, char **argv)
{
  const Command commands[] = {
    { "gemm", g_strcmp0 (argv[1], "sgemm") == 0 ? run_sgemm : run_matmul },
    { "convolution", run_convolution },
    { NULL },
  };

  CHECK (dnnl_engine_create (&engine, dnnl_cpu, 0));
  CHECK (dnnl_stream_create (&stream, engine, dnnl_stream_default_flags));
  return contender_serve (commands);
}
