#include "command.h"

static char *parameters_path;
static char *device_name;
static char *n_workers;

#define PARAMETERS_OPTION                                                                          \
  {                                                                                                \
    "parameters", 'p', 0, G_OPTION_ARG_FILENAME, &parameters_path,                                 \
        N_ ("Take the model’s parameters from this file"), N_ ("FILE")                             \
  }

const GOptionEntry file_options[] = { PARAMETERS_OPTION, { NULL } };

const GOptionEntry model_options[] = {
  PARAMETERS_OPTION,
  { "device", 'd', 0, G_OPTION_ARG_STRING, &device_name, N_ ("Run on cpu, gpu, or gpu:INDEX"),
    N_ ("DEVICE") },
  { "workers", 'w', 0, G_OPTION_ARG_STRING, &n_workers, N_ ("Use this many workers"),
    N_ ("COUNT") },
  { NULL },
};

static gboolean
set_workers (GError **error)
{
  TfgEngine *engine = tfg_engine_get_default ();
  GParamSpec *workers = g_object_class_find_property (G_OBJECT_GET_CLASS (engine), "workers");
  guint limit = G_PARAM_SPEC_UINT (workers)->maximum;
  guint64 count;

  if (!g_ascii_string_to_unsigned (n_workers, 10, 1, limit, &count, NULL))
    return refuse_usage (error, _ ("--workers takes a number from 1 to %u, not “%s”"), limit,
                         n_workers);
  g_object_set (engine, "workers", (guint) count, NULL);
  return TRUE;
}

TfgModel *
load_model (const char *path, GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_commandline_arg (path);
  g_autoptr (GFile) parameters =
      parameters_path != NULL ? g_file_new_for_commandline_arg (parameters_path) : NULL;
  TfgContext *context = n_workers == NULL || set_workers (error)
                            ? parse_device (device_name != NULL ? device_name : "cpu", error)
                            : NULL;

  return context != NULL ? tfg_model_load (file, parameters, context, NULL, error) : NULL;
}

gboolean
load_arrays_or_model (const char *path, TfgBundle **bundle, TfgModel **model, GError **error)
{
  if (parameters_path != NULL || has_suffix (path, ".onnx") || has_suffix (path, ".json"))
    return (*model = load_model (path, error)) != NULL;

  g_autoptr (GFile) file = g_file_new_for_commandline_arg (path);
  return (*bundle = tfg_bundle_load (file, NULL, NULL, error)) != NULL;
}

/* Gives the array to the first input that has none. */
static gboolean
add_in_order (TfgModel *model, TfgBundle *inputs, TfgNDArray *array, GError **error)
{
  gsize n_ports;
  TfgPort **ports = tfg_model_get_inputs (model, &n_ports);

  for (gsize i = 0; i < n_ports; i++)
    if (tfg_bundle_lookup (inputs, tfg_port_get_name (ports[i])) == NULL)
      return tfg_bundle_add (inputs, tfg_port_get_name (ports[i]), array, error);
  return refuse_usage (error,
                       g_dngettext (GETTEXT_PACKAGE,
                                    "there are more arrays than the model’s %zu input",
                                    "there are more arrays than the model’s %zu inputs", n_ports),
                       n_ports);
}

gboolean
is_table (const char *path)
{
  return has_suffix (path, ".csv") || has_suffix (path, ".tsv") || has_suffix (path, ".csv.gz");
}

static gboolean
is_picture (const char *path)
{
  return g_regex_match_simple ("\\.(jpe?g|jpe|jfif|png|gif|bmp|tiff?|p[nbgp]m|webp)$", path,
                               G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static TfgNDArray *
load_rows (TfgModel *model, GFile *file, GError **error)
{
  g_autoptr (TfgTable) table = tfg_table_load (file, NULL, error);

  return table != NULL
             ? tfg_table_read_numbers (table, tfg_model_get_features (model), TFG_DTYPE_FLOAT32,
                                       tfg_model_get_context (model), error)
             : NULL;
}

static TfgNDArray *
load_picture (TfgModel *model, GFile *file, GError **error)
{
  g_autoptr (TfgPictureConverter) converter = tfg_picture_converter_new_for_model (model, error);

  return converter != NULL ? tfg_picture_converter_load (converter, file, NULL, error) : NULL;
}

static gboolean
add_inputs (TfgModel *model, TfgBundle *inputs, const char *argument, GError **error)
{
  const char *sign = g_file_test (argument, G_FILE_TEST_EXISTS) ? NULL : strchr (argument, '=');
  g_autofree char *name = sign != NULL ? g_strndup (argument, sign - argument) : NULL;
  const char *path = sign != NULL ? sign + 1 : argument;
  g_autoptr (GFile) file = g_file_new_for_commandline_arg (path);

  if (is_table (path) || is_picture (path))
    {
      g_autoptr (TfgNDArray) array =
          (is_table (path) ? load_rows : load_picture) (model, file, error);

      return array != NULL && (name != NULL ? tfg_bundle_add (inputs, name, array, error)
                                            : add_in_order (model, inputs, array, error));
    }

  g_autoptr (TfgBundle) bundle = tfg_bundle_load (file, tfg_model_get_context (model), NULL, error);

  if (bundle == NULL)
    return FALSE;

  const char *const *names = tfg_bundle_get_names (bundle);
  gsize n_arrays;
  TfgNDArray **arrays = tfg_bundle_get_arrays (bundle, &n_arrays);

  if (name != NULL && n_arrays != 1)
    return refuse_usage (
        error,
        g_dngettext (GETTEXT_PACKAGE, "%s has %zu array, so it cannot be the input “%s”",
                     "%s has %zu arrays, so it cannot be the input “%s”", n_arrays),
        path, n_arrays, name);
  if (name != NULL)
    return tfg_bundle_add (inputs, name, arrays[0], error);

  for (gsize i = 0; i < n_arrays; i++)
    if (names[0] != NULL ? !tfg_bundle_add (inputs, names[i], arrays[i], error)
                         : !add_in_order (model, inputs, arrays[i], error))
      return FALSE;
  return TRUE;
}

TfgBundle *
load_inputs (TfgModel *model, char **arguments, GError **error)
{
  g_autoptr (TfgBundle) inputs = tfg_bundle_new ();

  for (; *arguments != NULL; arguments++)
    if (!add_inputs (model, inputs, *arguments, error))
      return NULL;
  return g_steal_pointer (&inputs);
}

TfgBundle *
run_model (TfgModel *model, TfgBundle *inputs, GError **error)
{
  gsize n_arrays;
  TfgNDArray **arrays = tfg_bundle_get_arrays (inputs, &n_arrays);
  g_autoptr (TfgBundle) outputs =
      tfg_model_run (model, arrays, n_arrays, tfg_bundle_get_names (inputs), error);

  if (outputs == NULL)
    return NULL;

  arrays = tfg_bundle_get_arrays (outputs, &n_arrays);
  for (gsize i = 0; i < n_arrays; i++)
    if (!tfg_ndarray_wait (arrays[i], error))
      return NULL;
  return g_steal_pointer (&outputs);
}
