#include "config.h"

#include "tfg-cache-private.h"
#include "tfg-components-private.h"
#include "tfg-cpu-vector-private.h"
#include "tfg-update-math-private.h"

#define GRAIN 16384
/* How many rows ahead a lazy update asks for memory. */
#define PREFETCH_DISTANCE 10

/* The state of a weight that gets no gradient decays into denormal numbers, on which a processor
 * may need a hundred times as long. So the thread takes them for zero while it updates. */
#if defined(__x86_64__)

/* Flush to zero, and denormals are zero. */
#define FLUSH_DENORMALS 0x8040

static inline guint64
get_float_mode (void)
{
  return __builtin_ia32_stmxcsr ();
}

static inline void
set_float_mode (guint64 mode)
{
  __builtin_ia32_ldmxcsr ((guint32) mode);
}

#elif defined(__aarch64__)

#define FLUSH_DENORMALS (1 << 24)

static inline guint64
get_float_mode (void)
{
  guint64 mode;

  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

static inline void
set_float_mode (guint64 mode)
{
  __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else

#define FLUSH_DENORMALS 0
#define get_float_mode() 0
#define set_float_mode(mode) ((void) (mode))

#endif

typedef struct _Job Job;

typedef void (*LoopFunc) (const Job *job, gint64 begin, gint64 end);

struct _Job
{
  const TfgTensor *inputs;
  guint n_inputs;
  LoopFunc loop;
  TfgUpdateFactors factors;

  /* A loop covers elements, or for a row-sparse gradient some of its @rows. */
  gconstpointer gradient;
  const gint64 *rows;
  gint64 row_size;
};

static inline void
prefetch_row (const Job *job, gint64 row, gint64 element_size)
{
  gint64 size = job->row_size * element_size;

  for (guint i = 0; i < MIN (job->n_inputs, TFG_UPDATE_STEP); i++)
    for (gint64 byte = 0; i != TFG_UPDATE_GRADIENT && byte < MIN (size, 8 * TFG_CACHE_LINE);
         byte += TFG_CACHE_LINE)
      __builtin_prefetch ((const char *) job->inputs[i].data + row * size + byte, 1);
}

/* Defines NAME_f32 and NAME_f64. @body runs for each i, with the factors k, the weight w, which it
 * changes, and the prepared gradient g. Real is the type of an element. */
#define UPDATE_LOOP(name, setup, body)                                                             \
  UPDATE_LOOP_OF (name##_f32, float, setup, body)                                                  \
  UPDATE_LOOP_OF (name##_f64, double, setup, body)

#define UPDATE_LOOP_OF(name, Type, setup, body)                                                    \
  static void name (const Job *job, gint64 begin, gint64 end)                                      \
  {                                                                                                \
    typedef Type Real;                                                                             \
    Real *weight = job->inputs[TFG_UPDATE_WEIGHT].data;                                            \
    const struct                                                                                   \
    {                                                                                              \
      TFG_UPDATE_FACTORS (Real);                                                                   \
    } k = TFG_UPDATE_ROUND (Real, job->factors);                                                   \
    setup;                                                                                         \
                                                                                                   \
    for (gint64 run = begin; run < end; run += job->rows != NULL ? 1 : end - begin)                \
      {                                                                                            \
        gint64 first = job->rows != NULL ? job->rows[run] * job->row_size : begin;                 \
        gint64 length = job->rows != NULL ? job->row_size : end - begin;                           \
        const Real *gradient = (const Real *) job->gradient + run * job->row_size;                 \
                                                                                                   \
        if (job->rows != NULL && run + PREFETCH_DISTANCE < end)                                    \
          prefetch_row (job, job->rows[run + PREFETCH_DISTANCE], sizeof (Real));                   \
                                                                                                   \
        TFG_SIMD_LOOP for (gint64 j = 0; j < length; j++)                                          \
        {                                                                                          \
          gint64 i = first + j;                                                                    \
          Real w = weight[i];                                                                      \
          Real g = gradient[j];                                                                    \
                                                                                                   \
          TFG_UPDATE_PREPARE (k, w, g);                                                            \
          body;                                                                                    \
          weight[i] = w;                                                                           \
        }                                                                                          \
      }                                                                                            \
  }

/* clang-format off */

UPDATE_LOOP (descend, (void) 0, TFG_UPDATE_BY_DESCENT (k, w, g))

UPDATE_LOOP (momentum,
             Real *velocity = job->inputs[TFG_UPDATE_FIRST_MOMENT].data,
             TFG_UPDATE_BY_MOMENTUM (k, w, g, velocity[i]))

UPDATE_LOOP (adam,
             Real *mean = job->inputs[TFG_UPDATE_FIRST_MOMENT].data;
             Real *variance = job->inputs[TFG_UPDATE_SECOND_MOMENT].data,

             Real m = mean[i];
             Real v = variance[i];
             TFG_UPDATE_BY_ADAM (k, w, g, m, v);
             mean[i] = m;
             variance[i] = v)

UPDATE_LOOP (adagrad,
             Real *history = job->inputs[TFG_UPDATE_FIRST_MOMENT].data,
             TFG_UPDATE_BY_ADAGRAD (k, w, g, history[i]))

/* clang-format on */

static void
run_range (gint64 begin, gint64 end, gpointer data)
{
  const Job *job = data;
  guint64 mode = get_float_mode ();

  set_float_mode (mode | FLUSH_DENORMALS);
  job->loop (job, begin, end);
  set_float_mode (mode);
}

static gboolean
run_job (Job *job, LoopFunc for_float32, LoopFunc for_float64)
{
  const TfgTensor *weight = &job->inputs[TFG_UPDATE_WEIGHT];
  const TfgTensor *gradient = &job->inputs[TFG_UPDATE_GRADIENT];

  job->loop = weight->dtype == TFG_DTYPE_FLOAT64 ? for_float64 : for_float32;
  if (gradient->storage_type == TFG_STORAGE_TYPE_DENSE)
    {
      job->gradient = gradient->data;
      job->row_size = 1;
      tfg_parallel_range (weight->size, GRAIN, run_range, job);
      return TRUE;
    }

  const TfgComponents *components = gradient->data;

  job->gradient = components->values;
  job->rows = components->indices;
  job->row_size = tfg_tensor_get_entry_size (gradient);
  tfg_parallel_range (components->n_entries, GRAIN / (job->row_size + 1) + 1, run_range, job);
  return TRUE;
}

static Job
new_job (const TfgKernelCall *call, TfgUpdateMethod method)
{
  return (Job){ call->inputs, call->n_inputs,
                .factors = tfg_update_get_factors (method, call->params) };
}

static gboolean
run_sgd (TfgKernelCall *call, GError **error)
{
  Job job = new_job (call, TFG_UPDATE_SGD);

  if (call->n_inputs > TFG_UPDATE_FIRST_MOMENT)
    return run_job (&job, momentum_f32, momentum_f64);
  return run_job (&job, descend_f32, descend_f64);
}

static gboolean
step_adam (TfgKernelCall *call, TfgUpdateMethod method)
{
  const TfgUpdateParams *params = call->params;
  Job job = new_job (call, method);

  job.factors =
      tfg_update_count_step (job.factors, params->like_mxnet, call->inputs[TFG_UPDATE_STEP].data);
  return run_job (&job, adam_f32, adam_f64);
}

static gboolean
run_adam (TfgKernelCall *call, GError **error)
{
  return step_adam (call, TFG_UPDATE_ADAM);
}

static gboolean
run_adamw (TfgKernelCall *call, GError **error)
{
  return step_adam (call, TFG_UPDATE_ADAMW);
}

static gboolean
run_adagrad (TfgKernelCall *call, GError **error)
{
  Job job = new_job (call, TFG_UPDATE_ADAGRAD);

  return run_job (&job, adagrad_f32, adagrad_f64);
}

TFG_DEFINE_CPU_KERNEL (adagrad_update, .func = run_adagrad, .flags = TFG_CPU_KERNEL_WIDEN_HALF);
TFG_DEFINE_CPU_KERNEL (sgd_update, .func = run_sgd, .flags = TFG_CPU_KERNEL_WIDEN_HALF);
TFG_DEFINE_CPU_KERNEL (adam_update, .func = run_adam, .flags = TFG_CPU_KERNEL_WIDEN_HALF);
TFG_DEFINE_CPU_KERNEL (adamw_update, .func = run_adamw, .flags = TFG_CPU_KERNEL_WIDEN_HALF);
