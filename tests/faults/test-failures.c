#include <glib/gstdio.h>

#include "injection.h"
#include "trainer.h"

/* Each allocation and each file operation fails in turn. */

static gboolean
are_equal (TfgNDArray *a, TfgNDArray *b)
{
  g_autoptr (GBytes) first = tfg_ndarray_to_bytes (a, NULL);
  g_autoptr (GBytes) second = tfg_ndarray_to_bytes (b, NULL);

  return g_bytes_equal (first, second);
}

static void
assert_each_is_either (TfgBundle *weights, TfgBundle *one, TfgBundle *other)
{
  for (const char *const *name = tfg_bundle_get_names (one); *name != NULL; name++)
    {
      TfgNDArray *weight = tfg_bundle_lookup (weights, *name);

      /* These are the mean over the replicas, of which only some may have moved. */
      if (strstr (*name, "running") == NULL)
        g_assert_true (are_equal (weight, tfg_bundle_lookup (one, *name)) ||
                       are_equal (weight, tfg_bundle_lookup (other, *name)));
    }
}

static void
assert_nothing_is_in_use (void)
{
  assert_memory_gets_free (tfg_cpu (0, NULL));
  assert_memory_gets_free (tfg_cpu (1, NULL));
}

static Trainer *
train (TrainerKind kind, int n_steps)
{
  Trainer *trainer = trainer_new (kind);

  for (int i = 0; i < n_steps; i++)
    g_assert_true (trainer_step (trainer, NULL));
  return trainer;
}

/* Tells whether the step made that many allocations. */
static gboolean
fail_in_step (TrainerKind kind, int step, int n_passes)
{
  g_autoptr (Trainer) unhurt = train (kind, step + 1);
  g_autoptr (TfgBundle) after = trainer_get_weights (unhurt);
  g_autoptr (Trainer) trainer = train (kind, step);
  g_autoptr (TfgBundle) before = trainer_get_weights (trainer);
  g_autoptr (GError) error = NULL;

  fault_arm (FAULT_ALLOCATION, n_passes);
  gboolean ok = trainer_step (trainer, &error);
  gboolean failed = fault_disarm (FAULT_ALLOCATION);

  g_test_message ("step %d, allocation %d: %s", step, n_passes, ok ? "ok" : error->message);
  if (failed)
    g_assert_error (error, TFG_ERROR, TFG_ERROR_OUT_OF_MEMORY);

  g_autoptr (TfgBundle) weights = trainer_get_weights (trainer);
  assert_each_is_either (weights, after, ok ? after : before);

  g_clear_error (&error);
  trainer_step (trainer, &error);
  g_assert_no_error (error);
  return failed;
}

static void
test_step (gconstpointer kind)
{
  int n_failures = 0;

  /* The first step also makes the buffers and the optimizer's state. */
  for (int step = 0; step < 2; step++)
    for (int n_passes = 0; fail_in_step (GPOINTER_TO_INT (kind), step, n_passes); n_passes++)
      {
        assert_nothing_is_in_use ();
        n_failures++;
      }
  g_assert_cmpint (n_failures, >, 5);
}

static TfgNDArray *
infer (Trainer *trainer, GError **error)
{
  if (!tfg_module_forward (trainer->module, trainer->batch, FALSE, error))
    return NULL;

  g_autoptr (GPtrArray) outputs = tfg_module_get_outputs (trainer->module, error);
  if (outputs == NULL || !tfg_ndarray_wait (outputs->pdata[0], error))
    return NULL;
  return g_object_ref (outputs->pdata[0]);
}

/* Folded and packed weights are computed once, and must be computed again if that failed. */
static gboolean
fail_in_inference (int n_passes)
{
  g_autoptr (Trainer) unhurt = train (TRAINER_MODULE, 0);
  g_autoptr (TfgNDArray) expected = infer (unhurt, NULL);
  g_autoptr (Trainer) trainer = train (TRAINER_MODULE, 0);
  g_autoptr (GError) error = NULL;

  fault_arm (FAULT_ALLOCATION, n_passes);
  g_autoptr (TfgNDArray) first = infer (trainer, &error);
  while (!tfg_engine_wait_all (ENGINE, error == NULL ? &error : NULL))
    ;
  gboolean failed = fault_disarm (FAULT_ALLOCATION);

  if (failed)
    g_assert_error (error, TFG_ERROR, TFG_ERROR_OUT_OF_MEMORY);
  g_clear_error (&error);

  g_autoptr (TfgNDArray) second = infer (trainer, &error);
  g_assert_no_error (error);
  g_assert_true (are_equal (second, expected));
  return failed;
}

static void
test_inference (void)
{
  int n_passes = 0;

  for (; fail_in_inference (n_passes); n_passes++)
    assert_nothing_is_in_use ();
  g_assert_cmpint (n_passes, >, 5);
}

typedef struct
{
  const char *name;
  gboolean (*save) (Trainer *trainer, GFile *file, GError **error);
} Format;

typedef struct
{
  const Format *format;
  Fault fault;
} Save;

static gboolean
save_checkpoint (Trainer *trainer, GFile *file, GError **error)
{
  return tfg_checkpoint_save (trainer->checkpoint, file, NULL, error);
}

static gboolean
save_bundle (TfgBundle *taken, GFile *file, TfgBundleFormat format, GError **error)
{
  g_autoptr (TfgBundle) bundle = taken;
  Async async = { 0 };

  if (bundle == NULL)
    return FALSE;
  tfg_bundle_save_async (bundle, file, format, NULL, on_async_done, &async);

  g_autoptr (GAsyncResult) result = async_run (&async);
  return tfg_bundle_save_finish (bundle, result, error);
}

static gboolean
save_parameters (Trainer *trainer, GFile *file, GError **error)
{
  return save_bundle (tfg_module_get_parameters (trainer->module, error), file,
                      TFG_BUNDLE_FORMAT_AUTO, error);
}

static gboolean
save_compressed (Trainer *trainer, GFile *file, GError **error)
{
  return save_bundle (tfg_module_get_parameters (trainer->module, error), file,
                      TFG_BUNDLE_FORMAT_NPZ_COMPRESSED, error);
}

/* The first filter, which has the shape of a picture. */
static TfgNDArray *
get_filter (Trainer *trainer, GError **error)
{
  g_autoptr (TfgBundle) all = tfg_module_get_parameters (trainer->module, error);
  gsize n_arrays;

  if (all == NULL)
    return NULL;

  /* Another array's failure would otherwise go unseen. */
  TfgNDArray **arrays = tfg_bundle_get_arrays (all, &n_arrays);
  for (gsize i = 0; i < n_arrays; i++)
    if (!tfg_ndarray_wait (arrays[i], error))
      return NULL;
  return tfg_ndarray_slice (arrays[0], 0, 1, error);
}

static gboolean
save_array (Trainer *trainer, GFile *file, GError **error)
{
  g_autoptr (TfgNDArray) filter = get_filter (trainer, error);

  if (filter == NULL)
    return FALSE;

  TfgBundle *bundle = tfg_bundle_new ();
  g_assert_true (tfg_bundle_add (bundle, NULL, filter, NULL));
  return save_bundle (bundle, file, TFG_BUNDLE_FORMAT_AUTO, error);
}

static gboolean
save_picture (Trainer *trainer, GFile *file, GError **error)
{
  g_autoptr (TfgPictureConverter) converter = tfg_picture_converter_new ();
  g_autoptr (TfgNDArray) filter = get_filter (trainer, error);

  return filter != NULL && tfg_picture_converter_save (converter, filter, file, NULL, error);
}

static GFile *
get_symbol_file (GFile *file)
{
  g_autofree char *path = g_strconcat (g_file_peek_path (file), ".json", NULL);

  return g_file_new_for_path (path);
}

static gboolean
export_module (Trainer *trainer, GFile *file, GError **error)
{
  g_autoptr (GFile) symbol_file = get_symbol_file (file);

  return tfg_module_export (trainer->module, symbol_file, file, NULL, NULL, error);
}

static GBytes *
read_file (GFile *file)
{
  return g_file_load_bytes (file, NULL, NULL, NULL);
}

static guint
count_entries (const char *folder)
{
  g_autoptr (GDir) entries = g_dir_open (folder, 0, NULL);
  guint count = 0;

  while (g_dir_read_name (entries) != NULL)
    count++;
  return count;
}

static gboolean
fail_in_save (const Save *save, GFile *file, int n_passes)
{
  g_autoptr (Trainer) trainer = train (TRAINER_REPLICAS, 1);
  g_autofree char *folder = g_path_get_dirname (g_file_peek_path (file));
  g_autoptr (GError) error = NULL;

  g_assert_true (save->format->save (trainer, file, NULL));
  g_assert_true (trainer_step (trainer, NULL));

  g_autoptr (GBytes) old = read_file (file);
  g_autoptr (GFile) symbol_file = get_symbol_file (file);
  g_autoptr (GBytes) old_symbol = read_file (symbol_file);
  guint n_files = count_entries (folder);
  guint n_descriptors = count_entries ("/proc/self/fd");

  fault_arm (save->fault, n_passes);
  gboolean ok = save->format->save (trainer, file, &error);
  gboolean failed = fault_disarm (save->fault);
  g_autoptr (GBytes) left = read_file (file);
  g_autoptr (GBytes) symbol_left = read_file (symbol_file);

  g_test_message ("call %d: %s", n_passes, ok ? "ok" : error->message);
  g_assert_cmpuint (count_entries (folder), ==, n_files);
  g_assert_true (old_symbol == NULL || g_bytes_equal (symbol_left, old_symbol));
  g_assert_cmpuint (count_entries ("/proc/self/fd"), <=, n_descriptors);
  if (failed && save->fault == FAULT_ALLOCATION)
    g_assert_error (error, TFG_ERROR, TFG_ERROR_OUT_OF_MEMORY);
  else if (!ok || (failed && !fault_was_dispensable ()))
    g_assert_error (error, G_IO_ERROR, G_IO_ERROR_NO_SPACE);

  /* A save that did without a call is complete. */
  g_assert_true (save->format->save (trainer, file, NULL));
  g_autoptr (GBytes) new = read_file (file);
  g_assert_false (g_bytes_equal (old, new));
  g_assert_true (g_bytes_equal (left, ok ? new : old));
  return failed;
}

static void
test_save (gconstpointer data)
{
  const Save *save = data;
  g_autofree char *folder = g_dir_make_tmp (NULL, NULL);
  g_autoptr (GFile) file = g_file_new_build_filename (folder, save->format->name, NULL);
  g_autoptr (GFile) symbol_file = get_symbol_file (file);
  int n_passes = 0;

  for (; fail_in_save (save, file, n_passes); n_passes++)
    assert_nothing_is_in_use ();
  g_assert_cmpint (n_passes, >, 1);

  g_file_delete (symbol_file, NULL, NULL);
  g_file_delete (file, NULL, NULL);
  g_assert_no_errno (g_rmdir (folder));
}

int
main (int argc, char **argv)
{
  static const char *const trainers[] = { "autograd", "sparse", "module", "replicas" };
  static const Format formats[] = {
    { "checkpoint", save_checkpoint },
    { "weights.params", save_parameters },
    { "weights.npz", save_parameters },
    { "compressed.npz", save_compressed },
    { "weights.safetensors", save_parameters },
    { "filter.npy", save_array },
    { "filter.png", save_picture },
    { "export.params", export_module },
  };
  static Save saves[G_N_ELEMENTS (formats) * N_FAULTS];

  g_test_init (&argc, &argv, NULL);

  for (guint i = 0; i < G_N_ELEMENTS (trainers); i++)
    {
      g_autofree char *path = g_strconcat ("/failures/allocation/step/", trainers[i], NULL);

      g_test_add_data_func (path, GINT_TO_POINTER (i), test_step);
    }
  g_test_add_func ("/failures/allocation/inference", test_inference);
  for (guint i = 0; i < G_N_ELEMENTS (saves); i++)
    {
      saves[i] = (Save){ &formats[i / N_FAULTS], i % N_FAULTS };

      const char *kind = saves[i].fault == FAULT_FILE ? "file" : "allocation";
      g_autofree char *path = g_strdup_printf ("/failures/%s/save/%s", kind, saves[i].format->name);

      g_test_add_data_func (path, &saves[i], test_save);
    }
  return g_test_run ();
}
