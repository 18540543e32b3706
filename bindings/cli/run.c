#include <math.h>

#include "command.h"

static char *output_path;

static const GOptionEntry options[] = {
  { "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path,
    N_ ("Save the outputs in this file, and do not print their values"), N_ ("FILE") },
  { NULL },
};

/* In row-major order. JSON has no number for NaN and the infinities. */
static gboolean
add_values (JsonObject *object, TfgNDArray *array, GError **error)
{
  TfgDType dtype = tfg_ndarray_get_dtype (array);
  gboolean is_exact = !is_float_dtype (dtype) && dtype != TFG_DTYPE_UINT64;
  g_autoptr (TfgNDArray) wide =
      tfg_ndarray_astype (array, is_exact ? TFG_DTYPE_INT64 : TFG_DTYPE_FLOAT64, error);
  g_autoptr (GBytes) bytes = wide != NULL ? tfg_ndarray_to_bytes (wide, error) : NULL;

  if (bytes == NULL)
    return FALSE;

  JsonArray *values = add_list (object, "values");
  const gint64 *integers = g_bytes_get_data (bytes, NULL);
  const double *reals = g_bytes_get_data (bytes, NULL);

  for (gint64 i = 0; i < tfg_ndarray_get_size (array); i++)
    if (is_exact)
      json_array_add_int_element (values, integers[i]);
    else if (isfinite (reals[i]))
      json_array_add_double_element (values, reals[i]);
    else if (isnan (reals[i]))
      json_array_add_string_element (values, "nan");
    else
      json_array_add_string_element (values, reals[i] > 0 ? "inf" : "-inf");
  return TRUE;
}

static gboolean
report_values (Report *report, JsonObject *object, TfgNDArray *array, GError **error)
{
  if (report->as_json)
    return add_values (object, array, error);

  g_autofree char *text = tfg_ndarray_to_string (array);
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);

  for (char **line = lines; *line != NULL; line++)
    report_line (report, "    %s", *line);
  return TRUE;
}

/* Names each row's best, if the array has a score for each class. */
static gboolean
report_classes (Report *report,
                JsonObject *object,
                const char *const *classes,
                TfgNDArray *array,
                GError **error)
{
  gsize ndim, n_rows;
  const gint64 *shape = tfg_ndarray_get_shape (array, &ndim);

  if (ndim != 2 || shape[1] < 2 || shape[1] != g_strv_length ((char **) classes))
    return TRUE;

  g_autoptr (TfgNDArray) best = tfg_ndarray_argmax (array, 1, FALSE, error);
  g_autofree double *labels = best != NULL ? tfg_ndarray_to_values (best, &n_rows, error) : NULL;

  if (labels == NULL)
    return FALSE;

  JsonArray *list = add_list (object, "classes");

  report_line (report, "    %s", _ ("Classes:"));
  for (gsize i = 0; i < n_rows; i++)
    {
      json_array_add_string_element (list, classes[(gsize) labels[i]]);
      report_line (report, "      %s", classes[(gsize) labels[i]]);
    }
  return TRUE;
}

static gboolean
run (char **arguments, Report *report, GError **error)
{
  g_autoptr (TfgModel) model = load_model (arguments[0], error);
  g_autoptr (TfgBundle) inputs = model != NULL ? load_inputs (model, arguments + 1, error) : NULL;
  g_autoptr (TfgBundle) outputs = inputs != NULL ? run_model (model, inputs, error) : NULL;
  g_autoptr (GFile) file =
      output_path != NULL ? g_file_new_for_commandline_arg (output_path) : NULL;

  if (outputs == NULL ||
      (file != NULL && !tfg_bundle_save (outputs, file, TFG_BUNDLE_FORMAT_AUTO, NULL, error)))
    return FALSE;

  JsonArray *list = add_list (report->json, "outputs");
  gsize n_arrays;
  TfgNDArray **arrays = tfg_bundle_get_arrays (outputs, &n_arrays);

  report_line (report, _ ("Outputs:"));
  for (gsize i = 0; i < n_arrays; i++)
    {
      JsonObject *object =
          report_array (report, list, tfg_bundle_get_names (outputs)[i], arrays[i]);

      if (file == NULL &&
          !(report_values (report, object, arrays[i], error) &&
            report_classes (report, object, tfg_model_get_classes (model), arrays[i], error)))
        return FALSE;
    }
  return TRUE;
}

const Command run_command = {
  .name = "run",
  .synopsis = N_ ("MODEL [[NAME=]FILE…]"),
  .summary = N_ ("Run a model on arrays, a CSV file or a picture"),
  .min_arguments = 1,
  .max_arguments = G_MAXUINT,
  .options = { options, model_options },
  .run = run,
};
