#include <math.h>
#include <sys/resource.h>

#include "command.h"

#define MAX_NDIM 8
#define MAX_RUNS 10000000
/* Without --runs: how long to go on, and the fewest runs that give a median. */
#define DEFAULT_MILLISECONDS 2000
#define DEFAULT_MIN_RUNS 5

static char **shape_options;
static char *runs_option;

static const GOptionEntry options[] = {
  { "shape", 's', 0, G_OPTION_ARG_STRING_ARRAY, &shape_options,
    N_ ("Make up an input of this shape, such as data=1,3,224,224"), N_ ("NAME=SHAPE") },
  { "runs", 'n', 0, G_OPTION_ARG_STRING, &runs_option,
    N_ ("Time this many runs, and not two seconds of them"), N_ ("COUNT") },
  { NULL },
};

/* Floats are random. Integers are 1, which is a valid token, and lets a mask pass everything. */
static gboolean
invent_input (TfgModel *model,
              TfgBundle *inputs,
              TfgPort *port,
              const gint64 *dims,
              gsize ndim,
              GError **error)
{
  TfgContext *context = tfg_model_get_context (model);
  TfgDType dtype = tfg_port_has_dtype (port) ? tfg_port_get_dtype (port) : TFG_DTYPE_FLOAT32;
  g_autoptr (TfgNDArray) array = is_float_dtype (dtype)
                                     ? tfg_random_uniform (dims, ndim, 0, 1, dtype, context, error)
                                     : tfg_ones (dims, ndim, dtype, context, error);

  return array != NULL && tfg_ndarray_wait (array, error) &&
         tfg_bundle_add (inputs, tfg_port_get_name (port), array, error);
}

static gboolean
invent_from_option (TfgModel *model, TfgBundle *inputs, const char *option, GError **error)
{
  const char *sign = strrchr (option, '=');
  g_autofree char *name = g_strndup (option, sign != NULL ? sign - option : 0);
  g_auto (GStrv) extents = g_strsplit_set (sign != NULL ? sign + 1 : "?", ",x", MAX_NDIM);
  gint64 dims[MAX_NDIM];
  gsize n_ports;
  TfgPort **ports = tfg_model_get_inputs (model, &n_ports);

  for (gsize i = 0; extents[i] != NULL; i++)
    if (!g_ascii_string_to_signed (extents[i], 10, 0, G_MAXINT64, &dims[i], NULL))
      return refuse_usage (error, _ ("--shape takes something like data=1,3,224,224, not “%s”"),
                           option);

  for (gsize i = 0; i < n_ports; i++)
    if (g_str_equal (tfg_port_get_name (ports[i]), name))
      return invent_input (model, inputs, ports[i], dims, g_strv_length (extents), error);
  return refuse_usage (error, _ ("the model has no input “%s”"), name);
}

/* The extent that another input has on an axis of this name, or -1. */
static gint64
find_extent (TfgModel *model, TfgBundle *inputs, const char *axis_name)
{
  gsize n_ports;
  TfgPort **ports = tfg_model_get_inputs (model, &n_ports);

  for (gsize i = 0; axis_name != NULL && i < n_ports; i++)
    {
      TfgNDArray *array = tfg_bundle_lookup (inputs, tfg_port_get_name (ports[i]));
      gsize ndim = 0;
      const gint64 *dims = array != NULL ? tfg_ndarray_get_shape (array, &ndim) : NULL;

      for (guint axis = 0; axis < ndim; axis++)
        if (g_strcmp0 (tfg_port_get_axis_name (ports[i], axis), axis_name) == 0)
          return dims[axis];
    }
  return -1;
}

/* Only the batch size has a default. A time for any other guess would mislead. */
static gboolean
invent_from_port (TfgModel *model, TfgBundle *inputs, TfgPort *port, GError **error)
{
  gboolean is_known = tfg_port_has_shape (port);
  gint64 dims[MAX_NDIM];
  gsize ndim;
  const gint64 *declared = tfg_port_get_shape (port, &ndim);

  for (guint i = 0; i < ndim; i++)
    {
      dims[i] = declared[i] >= 0 ? declared[i]
                                 : find_extent (model, inputs, tfg_port_get_axis_name (port, i));
      if (i == 0 && dims[i] < 0)
        dims[i] = 1;
      is_known &= dims[i] >= 0;
    }
  if (!is_known)
    return refuse_usage (error, _ ("the model leaves the shape of “%s” open; give it with --shape"),
                         tfg_port_get_name (port));
  return invent_input (model, inputs, port, dims, ndim, error);
}

static gboolean
complete_inputs (TfgModel *model, TfgBundle *inputs, GError **error)
{
  gsize n_ports;
  TfgPort **ports = tfg_model_get_inputs (model, &n_ports);

  for (char **option = shape_options; option != NULL && *option != NULL; option++)
    if (!invent_from_option (model, inputs, *option, error))
      return FALSE;
  for (gsize i = 0; i < n_ports; i++)
    if (tfg_bundle_lookup (inputs, tfg_port_get_name (ports[i])) == NULL &&
        !invent_from_port (model, inputs, ports[i], error))
      return FALSE;
  return TRUE;
}

static double
get_milliseconds (void)
{
  return (double) g_get_monotonic_time () / 1000;
}

static gboolean
time_run (TfgModel *model, TfgBundle *inputs, double *milliseconds, GError **error)
{
  double start = get_milliseconds ();
  g_autoptr (TfgBundle) outputs = run_model (model, inputs, error);

  *milliseconds = get_milliseconds () - start;
  return outputs != NULL;
}

static int
compare_times (gconstpointer a, gconstpointer b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

/* With @n_runs 0, for the default time. */
static gboolean
time_runs (TfgModel *model, TfgBundle *inputs, guint n_runs, GArray *times, GError **error)
{
  double end = get_milliseconds () + DEFAULT_MILLISECONDS;

  while (n_runs > 0 ? times->len < n_runs
                    : times->len < DEFAULT_MIN_RUNS || get_milliseconds () < end)
    {
      double time;

      if (!time_run (model, inputs, &time, error))
        return FALSE;
      g_array_append_val (times, time);
    }
  g_array_sort (times, compare_times);
  return TRUE;
}

static void
report_time (Report *report, const char *key, const char *label, double milliseconds)
{
  json_object_set_double_member (report->json, key, round (milliseconds * 1000) / 1000);
  report_line (report, _ ("%s\t%.3f ms"), label, milliseconds);
}

static void
report_setting (Report *report, TfgModel *model, TfgBundle *inputs, guint n_runs)
{
  const char *device = tfg_context_get_name (tfg_model_get_context (model));
  JsonArray *list = add_list (report->json, "inputs");
  gsize n_arrays;
  TfgNDArray **arrays = tfg_bundle_get_arrays (inputs, &n_arrays);
  guint n_workers;

  g_object_get (tfg_engine_get_default (), "workers", &n_workers, NULL);
  json_object_set_string_member (report->json, "device", device);
  json_object_set_int_member (report->json, "workers", n_workers);
  json_object_set_int_member (report->json, "runs", n_runs);

  report_line (report, _ ("Inputs:"));
  for (gsize i = 0; i < n_arrays; i++)
    report_array (report, list, tfg_bundle_get_names (inputs)[i], arrays[i]);
  report_blank_line (report);
  report_line (report, "%s\t%s", _ ("Device"), device);
  /* Translators: labels the number of worker threads. */
  report_line (report, "%s\t%u", _ ("Workers"), n_workers);
  /* Translators: labels how many times a model was run. */
  report_line (report, "%s\t%u", _ ("Runs"), n_runs);
}

static void
report_memory (Report *report)
{
  struct rusage usage = { 0 };

  getrusage (RUSAGE_SELF, &usage);

  gint64 peak = (gint64) usage.ru_maxrss * 1024;
  g_autofree char *text = g_format_size_full (peak, G_FORMAT_SIZE_IEC_UNITS);

  json_object_set_int_member (report->json, "peak_memory_bytes", peak);
  report_line (report, "%s\t%s", _ ("Peak memory"), text);
}

static gboolean
run (char **arguments, Report *report, GError **error)
{
  guint64 n_runs = 0;

  if (runs_option != NULL &&
      !g_ascii_string_to_unsigned (runs_option, 10, 1, MAX_RUNS, &n_runs, NULL))
    return refuse_usage (error, _ ("--runs takes a number from 1 to %d, not “%s”"), MAX_RUNS,
                         runs_option);

  double start = get_milliseconds ();
  g_autoptr (TfgModel) model = load_model (arguments[0], error);
  double loading = get_milliseconds () - start;
  g_autoptr (TfgBundle) inputs = model != NULL ? load_inputs (model, arguments + 1, error) : NULL;
  g_autoptr (GArray) times = g_array_new (FALSE, FALSE, sizeof (double));
  double first;

  if (inputs == NULL || !complete_inputs (model, inputs, error) ||
      !time_run (model, inputs, &first, error) || !time_runs (model, inputs, n_runs, times, error))
    return FALSE;

  const double *sorted = &g_array_index (times, double, 0);
  guint last = times->len - 1;

  report_setting (report, model, inputs, times->len);
  /* Translators: labels the time that loading a model took. */
  report_time (report, "load_ms", _ ("Loading"), loading);
  report_time (report, "first_ms", _ ("First run"), first);
  /* Translators: labels the time of the fastest run. */
  report_time (report, "min_ms", _ ("Fastest"), sorted[0]);
  report_time (report, "median_ms", _ ("Median"), (sorted[last / 2] + sorted[(last + 1) / 2]) / 2);
  /* Translators: labels the time of the slowest run. */
  report_time (report, "max_ms", _ ("Slowest"), sorted[last]);
  report_memory (report);
  return TRUE;
}

const Command bench_command = {
  .name = "bench",
  .synopsis = N_ ("MODEL [[NAME=]FILE…]"),
  .summary = N_ ("Time a model, on arrays from files or on made-up ones"),
  .min_arguments = 1,
  .max_arguments = G_MAXUINT,
  .options = { options, model_options },
  .run = run,
};
