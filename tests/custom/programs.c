#include "programs.h"

#define N_ARRAYS 6
#define MODULUS 1009

typedef struct
{
  TfgNDArray *array;
  guint32 *model;
  gboolean failed;
} Slot;

typedef struct
{
  const ProgramSettings *settings;
  GRand *random;
  gint64 size;
  guint bulk_size;
  Slot *shared;
  Slot slots[N_ARRAYS];
  guint64 n_tasks;
} Program;

static TfgContext *
pick_context (Program *program)
{
  const ProgramSettings *settings = program->settings;

  return settings->contexts[g_rand_int_range (program->random, 0, settings->n_contexts)];
}

static Slot *
pick (Program *program, gboolean may_be_shared)
{
  int index = g_rand_int_range (program->random, 0, N_ARRAYS + may_be_shared);

  return index < N_ARRAYS ? &program->slots[index] : program->shared;
}

static void
slot_init (Slot *slot, const ProgramSettings *settings, guint32 value, TfgContext *context)
{
  gint64 size = settings->size;
  g_autoptr (TfgNDArray) on_cpu = tfg_full (&size, 1, value, settings->dtype, NULL, NULL);

  *slot = (Slot){ value == 0 ? tfg_ndarray_new (&size, 1, settings->dtype, context, NULL)
                             : copy_to (on_cpu, context),
                  g_new (guint32, size) };
  for (gint64 i = 0; i < size; i++)
    slot->model[i] = value;
}

static void
slot_clear (Slot *slot)
{
  g_object_unref (slot->array);
  g_free (slot->model);
}

static void
check (Program *program, Slot *slot)
{
  g_autoptr (GBytes) bytes = tfg_ndarray_to_bytes (slot->array, NULL);

  g_assert_cmpint (bytes == NULL, ==, slot->failed);
  if (bytes == NULL)
    return;

  g_autofree float *reals = NULL;

  if (program->settings->dtype == TFG_DTYPE_FLOAT32)
    reals = g_new (float, program->size);
  for (gint64 i = 0; reals != NULL && i < program->size; i++)
    reals[i] = (float) slot->model[i];
  g_assert_cmpmem (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes),
                   reals != NULL ? (gpointer) reals : slot->model,
                   program->size * sizeof (guint32));
}

/* Does for floats what wrapping around does for integers. @model has the elements of @array. */
static void
keep_exact (Program *program, TfgNDArray *array, guint32 *model)
{
  if (program->settings->dtype != TFG_DTYPE_FLOAT32)
    return;

  g_autoptr (GPtrArray) outputs = tfg_invoke_full (
      "remainder", &array, 1, NAMES ("scalar=" G_STRINGIFY (MODULUS)), &array, 1, NULL, 0, NULL);

  g_assert_nonnull (outputs);
  for (gint64 i = 0; i < tfg_ndarray_get_size (array); i++)
    model[i] %= MODULUS;
}

static TfgNDArray *
bring (TfgNDArray *array, TfgContext *context)
{
  return tfg_ndarray_get_context (array) == context ? g_object_ref (array)
                                                    : copy_to (array, context);
}

/* target = 3a + b + 3a, as a new array on any context. */
static void
replace (Program *program, Slot *target, Slot *a, Slot *b)
{
  TfgContext *context = pick_context (program);
  g_autoptr (TfgNDArray) x = bring (a->array, context);
  g_autoptr (TfgNDArray) y = bring (b->array, context);
  g_autoptr (TfgNDArray) tripled = tfg_ndarray_multiply_scalar (x, 3, NULL);
  g_autoptr (TfgNDArray) previous = target->array;

  target->array = tfg_ndarray_add (tripled, y, NULL);
  add_in_place (target->array, tripled);
  program->n_tasks += 2;
  target->failed = a->failed || b->failed;
  for (gint64 i = 0; i < program->size; i++)
    target->model[i] = 6 * a->model[i] + b->model[i];
  keep_exact (program, target->array, target->model);
}

/* Views of one length in two arrays, which may overlap. */
typedef struct
{
  int to, from;
  TfgNDArray *written;
  TfgNDArray *read;
} Ranges;

static void
ranges_clear (Ranges *ranges)
{
  g_object_unref (ranges->written);
  g_object_unref (ranges->read);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Ranges, ranges_clear)

static Ranges
pick_ranges (Program *program, Slot *target, Slot *source, int length)
{
  int to = g_rand_int_range (program->random, 0, (int) program->size - length + 1);
  int from = g_rand_int_range (program->random, 0, (int) program->size - length + 1);

  return (Ranges){ to, from, tfg_ndarray_slice (target->array, to, to + length, NULL),
                   tfg_ndarray_slice (source->array, from, from + length, NULL) };
}

static void
add_range (Program *program, Slot *target, Slot *source)
{
  int length = g_rand_int_range (program->random, 1, (int) program->size + 1);
  g_auto (Ranges) ranges = pick_ranges (program, target, source, length);
  g_autoptr (TfgNDArray) read = bring (ranges.read, tfg_ndarray_get_context (target->array));
  g_autofree guint32 *terms = g_memdup2 (source->model + ranges.from, length * sizeof (guint32));

  add_in_place (ranges.written, read);
  target->failed |= source->failed;
  for (int i = 0; i < length; i++)
    target->model[ranges.to + i] += terms[i];
  keep_exact (program, ranges.written, target->model + ranges.to);
}

static void
overwrite (Program *program, Slot *target, Slot *source, gboolean whole)
{
  int size = (int) program->size;
  int length = whole ? size : g_rand_int_range (program->random, 1, size);
  g_auto (Ranges) ranges = pick_ranges (program, target, source, length);

  g_assert_true (tfg_ndarray_copy_into (ranges.read, ranges.written,
                                        g_rand_int_range (program->random, -2, 3), NULL));
  target->failed = source->failed || (target->failed && !whole);
  memmove (target->model + ranges.to, source->model + ranges.from, length * sizeof (guint32));
}

/* Through another dtype, and perhaps storage type, on another context. */
static void
overwrite_with_casts (Program *program, Slot *target, Slot *source)
{
  TfgContext *context = pick_context (program);
  g_autoptr (TfgNDArray) between =
      g_rand_boolean (program->random)
          ? tfg_ndarray_new (&program->size, 1, TFG_DTYPE_FLOAT64, context, NULL)
          : tfg_ndarray_new_sparse (TFG_STORAGE_TYPE_ROW_SPARSE, &program->size, 1,
                                    TFG_DTYPE_FLOAT64, context, NULL);

  g_assert_true (tfg_ndarray_copy_into (source->array, between, 0, NULL));
  g_assert_true (tfg_ndarray_copy_into (between, target->array, 0, NULL));
  target->failed = source->failed;
  memmove (target->model, source->model, program->size * sizeof (guint32));
}

static void
copy_by_custom_operator (Program *program, Slot *target, Slot *source)
{
  g_autoptr (TfgCustomOp) op = function_op_new (copy_forward, NULL, NULL, NULL);
  g_autoptr (TfgNDArray) previous = target->array;
  const char *const *names = program->settings->copiers;
  int n_names = names != NULL ? (int) g_strv_length ((char **) names) : 0;
  int choice = g_rand_int_range (program->random, 0, n_names + 1);

  target->array = choice < n_names ? tfg_invoke (names[choice], &source->array, 1, NULL, NULL)
                                   : apply (op, source->array);
  target->failed = source->failed;
  memmove (target->model, source->model, program->size * sizeof (guint32));
}

/* With a value that only the kernel can find to be bad. */
static void
spoil (Program *program, Slot *target)
{
  g_autoptr (TfgNDArray) negative =
      tfg_full (&program->size, 1, -1, TFG_DTYPE_INT32, pick_context (program), NULL);
  g_autoptr (TfgNDArray) bad =
      tfg_invoke ("power", (TfgNDArray *[]){ negative, negative }, 2, NULL, NULL);

  g_assert_true (tfg_ndarray_copy_into (bad, target->array, 0, NULL));
  target->failed = TRUE;
}

/* A cancelled wait leaves the work alone, which later reads show. */
static void
wait_and_cancel (Program *program, Slot *slot)
{
  g_autoptr (GCancellable) cancellable = g_cancellable_new ();
  g_autoptr (GError) error = NULL;
  Async async = { 0 };

  tfg_ndarray_wait_async (slot->array, cancellable, on_async_done, &async);
  g_cancellable_cancel (cancellable);

  g_autoptr (GAsyncResult) result = async_run (&async);
  if (!tfg_ndarray_wait_finish (slot->array, result, &error) && !slot->failed)
    g_assert_error (error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

/* An asynchronous call that is cancelled before it starts, at a random moment, or never. */
typedef struct
{
  GCancellable *cancellable;
  /* In microseconds, or negative for no cancellation after the start. */
  int delay;
  Async async;
  GError *error;
} Job;

#define JOB_ARGUMENTS(job) (job).cancellable, on_async_done, &(job).async

static Job
job_new (Program *program)
{
  int moment = g_rand_int_range (program->random, -2, 13);
  Job job = { g_cancellable_new (),
              moment < 0 ? -1 : g_rand_int_range (program->random, 0, 1 << moment) };

  if (moment == -2)
    g_cancellable_cancel (job.cancellable);
  return job;
}

static GAsyncResult *
job_run (Job *job)
{
  gint64 moment = g_get_monotonic_time () + job->delay;

  while (g_get_monotonic_time () < moment && counter_get (&job->async.done) == 0)
    if (!g_main_context_iteration (g_main_context_get_thread_default (), FALSE))
      g_usleep (10);
  if (job->delay >= 0 && counter_get (&job->async.done) == 0)
    g_cancellable_cancel (job->cancellable);
  iterate_until (&job->async.done, 1);
  return job->async.result;
}

static void
job_assert_outcome (Job *job, gboolean success, gboolean has_failed_input)
{
  g_assert_cmpint (success, ==, job->error == NULL);
  if (has_failed_input)
    g_assert_false (success);
  else if (!g_cancellable_is_cancelled (job->cancellable))
    g_assert_no_error (job->error);
  else if (!success)
    g_assert_error (job->error, G_IO_ERROR, G_IO_ERROR_CANCELLED);
}

static void
count_finalized (gpointer counter)
{
  counter_add (counter);
}

/* A cancelled job's thread may outlive the callback, but must end. */
static void
job_clear (Job *job)
{
  Counter gone = { 0 };

  g_object_set_data_full (G_OBJECT (job->async.result), "gone", &gone, count_finalized);
  g_object_unref (job->async.result);
  ASSERT_EVENTUALLY ((iterate_while_due (), counter_get (&gone) > 0));
  g_object_unref (job->cancellable);
  g_clear_error (&job->error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Job, job_clear)

static void
load_and_cancel (Program *program, GFile *file, guint32 *model)
{
  g_auto (Job) job = job_new (program);

  tfg_bundle_load_async (file, pick_context (program), JOB_ARGUMENTS (job));

  g_autoptr (TfgBundle) loaded = tfg_bundle_load_finish (job_run (&job), &job.error);
  job_assert_outcome (&job, loaded != NULL, FALSE);
  if (loaded == NULL)
    loaded = tfg_bundle_load (file, NULL, NULL, NULL);
  g_assert_nonnull (loaded);
  check (program, &(Slot){ tfg_bundle_lookup (loaded, "x"), model });
}

/* The file has the values as of the call, or else is what it was before. */
static void
save_and_cancel (Program *program, Slot *slot, Slot *source)
{
  static const char *const suffixes[] = { "params", "npz", "safetensors" };
  g_autofree char *name = g_strdup_printf ("%p.%s", (gpointer) program,
                                           suffixes[g_rand_int_range (program->random, 0, 3)]);
  g_autoptr (GFile) file = g_file_new_build_filename (program->settings->folder, name, NULL);
  g_autoptr (TfgBundle) bundle = tfg_bundle_new ();
  g_autofree guint32 *model = g_memdup2 (slot->model, program->size * sizeof (guint32));
  gboolean had_failed = slot->failed;
  g_auto (Job) job = job_new (program);

  g_assert_true (g_file_set_contents_full (g_file_peek_path (file), "the old file", -1,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  g_assert_true (tfg_bundle_add (bundle, "x", slot->array, NULL));
  tfg_bundle_save_async (bundle, file, TFG_BUNDLE_FORMAT_AUTO, JOB_ARGUMENTS (job));
  add_range (program, slot, source);

  gboolean success = tfg_bundle_save_finish (bundle, job_run (&job), &job.error);
  job_assert_outcome (&job, success, had_failed);
  if (success)
    load_and_cancel (program, file, model);
  else
    {
      g_autofree char *left = NULL;

      g_assert_true (g_file_get_contents (g_file_peek_path (file), &left, NULL, NULL));
      g_assert_cmpstr (left, ==, "the old file");
    }
  g_assert_true (g_file_delete (file, NULL, NULL));
}

/* The model adds its weight, the shared array, which later reads show to be unharmed. */
static void
run_model_and_cancel (Program *program, Slot *slot, Slot *source)
{
  g_autoptr (TfgSymbol) x = tfg_symbol_new_variable ("x", NULL);
  g_autoptr (TfgSymbol) weight = tfg_symbol_new_variable ("weight", NULL);
  g_autoptr (TfgSymbol) sum =
      tfg_symbol_new_operator ("add", (TfgSymbol *[]){ x, weight }, 2, NULL, "sum", NULL);
  g_autoptr (TfgBundle) parameters = tfg_bundle_new ();
  g_autofree guint32 *expected = g_new (guint32, program->size);
  gboolean had_failed = slot->failed;
  g_auto (Job) job = job_new (program);

  g_assert_true (tfg_bundle_add (parameters, "weight", program->shared->array, NULL));
  for (gint64 i = 0; i < program->size; i++)
    expected[i] = slot->model[i] + program->shared->model[i];

  g_autoptr (TfgModel) model = tfg_model_new (sum, parameters, pick_context (program), NULL);
  tfg_model_run_async (model, &slot->array, 1, NULL, JOB_ARGUMENTS (job));
  add_range (program, slot, source);

  g_autoptr (TfgBundle) outputs = tfg_model_run_finish (model, job_run (&job), &job.error);
  job_assert_outcome (&job, outputs != NULL, had_failed);
  if (outputs != NULL)
    check (program, &(Slot){ tfg_bundle_lookup (outputs, "sum_output"), expected });
}

static float
read_parameter (TfgBundle *parameters, const char *name)
{
  g_autoptr (GBytes) bytes = tfg_ndarray_to_bytes (tfg_bundle_lookup (parameters, name), NULL);

  g_assert_nonnull (bytes);
  return *(const float *) g_bytes_get_data (bytes, NULL);
}

/* The loss is weight × 1 + bias, so each step takes 1 from both, and they count the steps. */
static void
fit_and_cancel (Program *program)
{
  const int n_batches = 3, n_epochs = 2;
  TfgContext *context = pick_context (program);
  g_autoptr (TfgSymbol) x = tfg_symbol_new_variable ("x", NULL);
  g_autoptr (TfgSymbol) loss =
      tfg_symbol_new_operator ("fully_connected", &x, 1, NAMES ("units=1"), "fc", NULL);
  g_autoptr (TfgModule) module = tfg_module_new (loss, NAMES ("x"), NULL, &context, 1, NULL);
  g_autoptr (TfgOptimizer) sgd = TFG_OPTIMIZER (tfg_sgd_new (1, 0));
  g_autoptr (TfgSymbolTypes) types = tfg_symbol_types_new (loss);
  g_autoptr (TfgInitializer) zero = tfg_initializer_new_constant (0);
  g_autoptr (TfgNDArray) ones =
      tfg_full ((gint64[]){ n_batches, 1 }, 2, 1, TFG_DTYPE_FLOAT32, NULL, NULL);
  g_autoptr (TfgIterator) batches = TFG_ITERATOR (tfg_array_iterator_new (&ones, 1, 1, NULL));
  g_auto (Job) job = job_new (program);

  g_assert_true (tfg_module_set_optimizer (module, sgd, NULL, NULL));
  g_assert_true (tfg_symbol_types_set_shape (types, "x", (gint64[]){ 1, 1 }, 2, NULL));
  g_assert_true (tfg_module_bind (module, types, TFG_BIND_FLAGS_TRAINING, NULL));
  g_assert_true (tfg_module_init_parameters (module, zero, NULL));
  tfg_module_fit_async (module, batches, NULL, n_epochs, JOB_ARGUMENTS (job));

  gboolean success = tfg_module_fit_finish (module, job_run (&job), &job.error);
  job_assert_outcome (&job, success, FALSE);

  g_autoptr (TfgBundle) parameters = tfg_module_get_parameters (module, NULL);
  int n_steps = (int) -read_parameter (parameters, "fc_weight");

  g_assert_cmpfloat (read_parameter (parameters, "fc_weight"), ==, -n_steps);
  g_assert_cmpfloat (read_parameter (parameters, "fc_bias"), ==, -n_steps);
  g_assert_cmpint (n_steps, >=, success ? n_epochs * n_batches : 0);
  g_assert_cmpint (n_steps, <=, n_epochs * n_batches);
}

static void
cancel_a_job (Program *program, Slot *slot, Slot *source)
{
  int choice = g_rand_int_range (program->random, 0, 4);

  if (choice < 2)
    save_and_cancel (program, slot, source);
  else if (choice < 3)
    run_model_and_cancel (program, slot, source);
  else
    fit_and_cancel (program);
}

static gpointer
run_program (gpointer data)
{
  Program *program = data;
  g_autoptr (GMainContext) main_context = g_main_context_new ();
  g_autoptr (GMainContextPusher) pusher = g_main_context_pusher_new (main_context);

  tfg_set_bulk_size (program->bulk_size);
  for (guint i = 0; i < N_ARRAYS; i++)
    slot_init (&program->slots[i], program->settings, i, pick_context (program));

  for (guint step = 0; step < program->settings->n_steps; step++)
    {
      int choice = g_rand_int_range (program->random, 0, 100);
      Slot *target = pick (program, FALSE);
      Slot *a = pick (program, TRUE);
      Slot *b = pick (program, TRUE);

      program->n_tasks += choice < 88;
      if (choice < 25)
        replace (program, target, a, b);
      else if (choice < 47)
        add_range (program, target, a);
      else if (choice < 59)
        overwrite (program, target, a, FALSE);
      else if (choice < 77)
        overwrite (program, target, a->failed ? program->shared : a, TRUE);
      else if (choice < 83)
        overwrite_with_casts (program, target, a);
      else if (choice < 84)
        spoil (program, target);
      else if (choice < 88)
        copy_by_custom_operator (program, target, a);
      else if (choice < 89)
        wait_and_cancel (program, a);
      else if (choice < 90 && program->settings->folder != NULL && step % 40 == 0)
        cancel_a_job (program, target, a);
      else
        check (program, a);
    }

  for (guint i = 0; i < N_ARRAYS; i++)
    {
      check (program, &program->slots[i]);
      slot_clear (&program->slots[i]);
    }
  return NULL;
}

guint64
check_random_programs (const ProgramSettings *settings)
{
  g_auto (Setting) workers = set_for_now ("workers", 3);
  g_autofree Program *programs = g_new (Program, settings->n_threads);
  g_autofree GThread **threads = g_new (GThread *, settings->n_threads);
  guint64 n_tasks = 0;
  Slot shared;

  slot_init (&shared, settings, 7, settings->contexts[0]);
  for (guint i = 0; i < settings->n_threads; i++)
    {
      guint32 seed =
          settings->random != NULL ? g_rand_int (settings->random) : (guint32) g_test_rand_int ();

      programs[i] = (Program){ settings, g_rand_new_with_seed (seed), settings->size,
                               settings->bulk_sizes[i], &shared };
      threads[i] = g_thread_new ("program", run_program, &programs[i]);
    }
  for (guint i = 0; i < settings->n_threads; i++)
    {
      g_thread_join (threads[i]);
      g_rand_free (programs[i].random);
      n_tasks += programs[i].n_tasks;
    }
  slot_clear (&shared);

  assert_memory_gets_free (tfg_cpu (0, NULL));
  for (int i = 0; i < settings->n_contexts; i++)
    assert_memory_gets_free (settings->contexts[i]);
  return n_tasks;
}
