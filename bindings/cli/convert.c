#include "command.h"

#define SYMBOL_SUFFIX "-symbol.json"

static char *format_name;
static char *dtype_name;

static const GOptionEntry options[] = {
  { "format", 'f', 0, G_OPTION_ARG_STRING, &format_name,
    N_ ("Write params, npy, npz, npz-compressed or safetensors, whatever the name"),
    N_ ("FORMAT") },
  { "dtype", 0, 0, G_OPTION_ARG_STRING, &dtype_name, N_ ("Cast the arrays of floats to this dtype"),
    N_ ("DTYPE") },
  { NULL },
};

static gboolean
parse_options (TfgBundleFormat *format, TfgDType *dtype, GError **error)
{
  g_autoptr (GEnumClass) formats = g_type_class_ref (TFG_TYPE_BUNDLE_FORMAT);
  GEnumValue *value =
      g_enum_get_value_by_nick (formats, format_name != NULL ? format_name : "auto");

  if (value == NULL)
    return refuse_usage (error, _ ("“%s” is not a format"), format_name);
  *format = value->value;
  if (dtype_name != NULL &&
      (!tfg_dtype_parse (dtype_name, dtype, NULL) || !is_float_dtype (*dtype)))
    return refuse_usage (error, _ ("“%s” is not a dtype of floats"), dtype_name);
  return TRUE;
}

/* It has no metadata yet. */
static TfgBundle *
cast_arrays (TfgBundle *source, TfgDType dtype, GError **error)
{
  g_autoptr (TfgBundle) result = tfg_bundle_new ();
  const char *const *names = tfg_bundle_get_names (source);
  gsize n_arrays;
  TfgNDArray **arrays = tfg_bundle_get_arrays (source, &n_arrays);

  for (gsize i = 0; i < n_arrays; i++)
    {
      g_autoptr (TfgNDArray) array =
          dtype_name != NULL && is_float_dtype (tfg_ndarray_get_dtype (arrays[i]))
              ? tfg_ndarray_astype (arrays[i], dtype, error)
              : g_object_ref (arrays[i]);

      if (array == NULL ||
          !tfg_bundle_add (result, names[0] != NULL ? names[i] : NULL, array, error))
        return NULL;
    }
  return g_steal_pointer (&result);
}

static void
report_written (Report *report, const char *const *paths)
{
  add_strings (report->json, "written", paths);
  for (; *paths != NULL; paths++)
    report_line (report, _ ("Wrote %s"), *paths);
}

static gboolean
write_arrays (Report *report,
              TfgBundle *source,
              const char *path,
              TfgBundleFormat format,
              TfgDType dtype,
              GError **error)
{
  g_autoptr (GFile) file = g_file_new_for_commandline_arg (path);
  g_autoptr (TfgBundle) result = cast_arrays (source, dtype, error);
  g_auto (GStrv) keys = tfg_bundle_list_metadata (source);
  gboolean keeps_metadata = format == TFG_BUNDLE_FORMAT_AUTO
                                ? has_suffix (path, ".safetensors")
                                : format == TFG_BUNDLE_FORMAT_SAFETENSORS;

  if (result == NULL)
    return FALSE;
  for (char **key = keys; keeps_metadata && *key != NULL; key++)
    tfg_bundle_set_metadata (result, *key, tfg_bundle_get_metadata (source, *key));
  if (!tfg_bundle_save (result, file, format, NULL, error))
    return FALSE;

  report_written (report, (const char *[]){ path, NULL });
  add_strings (report->json, "dropped_metadata", keeps_metadata ? NULL : (const char **) keys);
  for (char **key = keys; !keeps_metadata && *key != NULL; key++)
    report_line (report, _ ("Left out the metadata “%s”, which only safetensors holds"), *key);
  return TRUE;
}

static gboolean
write_model (Report *report, TfgModel *model, const char *path, GError **error)
{
  if (model == NULL)
    return refuse_usage (error, _ ("a file of arrays has no graph to write"));
  if (!g_str_has_suffix (path, SYMBOL_SUFFIX) || format_name != NULL || dtype_name != NULL)
    return refuse_usage (error,
                         _ ("a model is written as PREFIX%s, and takes no --format or --dtype"),
                         SYMBOL_SUFFIX);

  g_autofree char *parameters_path =
      g_strdup_printf ("%.*s-0000.params", (int) (strlen (path) - strlen (SYMBOL_SUFFIX)), path);
  g_autoptr (GFile) file = g_file_new_for_commandline_arg (path);
  g_autoptr (GFile) parameters = g_file_new_for_commandline_arg (parameters_path);

  if (!tfg_model_save (model, file, parameters, NULL, error))
    return FALSE;
  report_written (report, (const char *[]){ path, parameters_path, NULL });
  return TRUE;
}

static gboolean
run (char **arguments, Report *report, GError **error)
{
  g_autoptr (TfgBundle) bundle = NULL;
  g_autoptr (TfgModel) model = NULL;
  TfgBundleFormat format;
  TfgDType dtype = TFG_DTYPE_FLOAT32;

  if (!parse_options (&format, &dtype, error) ||
      !load_arrays_or_model (arguments[0], &bundle, &model, error))
    return FALSE;
  if (has_suffix (arguments[1], ".json"))
    return write_model (report, model, arguments[1], error);
  if (model != NULL)
    bundle = tfg_model_get_parameters (model);
  return write_arrays (report, bundle, arguments[1], format, dtype, error);
}

const Command convert_command = {
  .name = "convert",
  .synopsis = N_ ("SOURCE DESTINATION"),
  .summary = N_ ("Write arrays or a model in another format"),
  .min_arguments = 2,
  .max_arguments = 2,
  .options = { options, file_options },
  .run = run,
};
