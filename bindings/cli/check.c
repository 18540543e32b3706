#include <math.h>

#include "check-cases.h"

/* Runs every operator on the CPU and on a device, with the same inputs and seed, and compares the
 * outputs, the inputs afterwards and the gradients. */

/* Of the largest magnitude in an array. */
#define TOLERANCE 2e-4

static gboolean has_fallen_back;

/* The library tells of an operator that goes through the CPU in a message, and in no other way. */
static void
note_fallback (const char *domain, GLogLevelFlags level, const char *message, gpointer unused)
{
  has_fallen_back = TRUE;
}

static void
clear_some (double *values, gint64 n_rows, gint64 width, GRand *random)
{
  for (gint64 row = 0; row < n_rows; row++)
    {
      gboolean is_empty = g_rand_boolean (random);

      for (gint64 i = 0; i < width; i++)
        if (is_empty || g_rand_boolean (random))
          values[row * width + i] = 0;
    }
}

static TfgNDArray *
make_input (const char *text, GRand *random, TfgContext *context, GError **error)
{
  gint64 shape[8], size = 1;
  gsize ndim = 0;
  char *rest = (char *) text;

  while (*rest != '\0' && *rest != '<' && g_ascii_isdigit (rest[1]))
    size *= shape[ndim++] = g_ascii_strtoll (rest + 1, &rest, 10);

  gint32 limit = *rest == '<' ? (gint32) g_ascii_strtoll (rest + 1, NULL, 10) : 2;
  g_autofree double *values = g_new (double, size);

  for (gint64 i = 0; i < size; i++)
    values[i] = strchr ("fzcs", text[0]) ? g_rand_double_range (random, -2, 2)
                : text[0] == 'p'         ? g_rand_double_range (random, 0.1, 0.9)
                : text[0] == 'g'         ? g_rand_double_range (random, 1.1, 3)
                : text[0] == 'r'         ? (double) i
                                         : g_rand_int_range (random, 0, limit);
  if (strchr ("zcs", text[0]) && ndim == 2)
    clear_some (values, shape[0], shape[1], random);

  TfgDType dtype = text[0] == 'b'           ? TFG_DTYPE_BOOL
                   : text[0] == 'u'         ? TFG_DTYPE_UINT8
                   : strchr ("ir", text[0]) ? TFG_DTYPE_INT64
                                            : TFG_DTYPE_FLOAT32;
  g_autoptr (TfgNDArray) dense =
      tfg_ndarray_new_from_values (values, size, shape, ndim, dtype, context, error);

  if (dense == NULL || !strchr ("cs", text[0]))
    return g_steal_pointer (&dense);
  return tfg_ndarray_to_storage (
      dense, text[0] == 'c' ? TFG_STORAGE_TYPE_CSR : TFG_STORAGE_TYPE_ROW_SPARSE, error);
}

static gboolean
is_float (TfgNDArray *array)
{
  return tfg_ndarray_get_dtype (array) == TFG_DTYPE_FLOAT32;
}

/* Adds the gradients of the first output, under a random head gradient. */
static gboolean
differentiate (GPtrArray *inputs, GPtrArray *results, GRand *random, GError **error)
{
  TfgNDArray *head = results->pdata[0];
  gsize ndim, size = tfg_ndarray_get_size (head);
  const gint64 *shape = tfg_ndarray_get_shape (head, &ndim);
  g_autofree double *values = g_new (double, size);

  for (gsize i = 0; i < size; i++)
    values[i] = g_rand_double_range (random, -1, 1);

  g_autoptr (TfgNDArray) gradient = tfg_ndarray_new_from_values (
      values, size, shape, ndim, TFG_DTYPE_FLOAT32, tfg_ndarray_get_context (head), error);

  if (gradient == NULL || !tfg_backward (&head, 1, &gradient, 1, FALSE, error))
    return FALSE;

  for (guint i = 0; i < inputs->len; i++)
    if (tfg_ndarray_get_grad_request (inputs->pdata[i]) != TFG_GRAD_REQUEST_NULL)
      g_ptr_array_add (results, tfg_ndarray_get_grad (inputs->pdata[i]));
  return TRUE;
}

static GPtrArray *
call_instead (const CheckCase *check, GPtrArray *inputs, GError **error)
{
  TfgNDArray *result = check->call ((TfgNDArray **) inputs->pdata, error);
  GPtrArray *outputs = result != NULL ? g_ptr_array_new_with_free_func (g_object_unref) : NULL;

  if (outputs != NULL)
    g_ptr_array_add (outputs, result);
  return outputs;
}

static GPtrArray *
run_on (TfgOperatorInfo *info, const CheckCase *check, TfgContext *context, GError **error)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (0);
  g_auto (GStrv) texts = g_strsplit (check->inputs, " ", -1);
  g_auto (GStrv) parameters =
      g_strsplit (check->parameters != NULL ? check->parameters : "", " ", -1);
  g_autoptr (GPtrArray) inputs = g_ptr_array_new_with_free_func (g_object_unref);
  gboolean has_gradient = FALSE;

  for (guint i = 0; texts[i] != NULL; i++)
    {
      gboolean is_state = texts[i][0] == '=';
      TfgNDArray *input = make_input (texts[i] + is_state, random, context, error);

      if (input == NULL)
        return NULL;
      g_ptr_array_add (inputs, input);
      if (!is_state && is_float (input) && tfg_operator_info_is_differentiable (info))
        has_gradient = tfg_ndarray_attach_grad (input, TFG_GRAD_REQUEST_WRITE, NULL);
    }

  tfg_context_seed (context, 1);
  tfg_set_training (TRUE);
  tfg_set_recording (has_gradient);
  g_autoptr (GPtrArray) outputs =
      check->call != NULL
          ? call_instead (check, inputs, error)
          : tfg_invoke_full (tfg_operator_info_get_name (info), (TfgNDArray **) inputs->pdata,
                             inputs->len, (const char *const *) parameters, NULL, 0, context, 0,
                             error);
  tfg_set_recording (FALSE);

  if (outputs == NULL || (has_gradient && outputs->len > 0 && is_float (outputs->pdata[0]) &&
                          !differentiate (inputs, outputs, random, error)))
    return NULL;
  g_ptr_array_extend_and_steal (outputs, g_steal_pointer (&inputs));
  return g_steal_pointer (&outputs);
}

/* Raises @worst to the largest difference, as a share of the largest magnitude. */
static gboolean
compare (TfgNDArray *expected, TfgNDArray *actual, double *worst, GError **error)
{
  if (tfg_ndarray_get_size (expected) != tfg_ndarray_get_size (actual))
    {
      *worst = INFINITY;
      return TRUE;
    }

  gsize size = 0;
  g_autofree double *wanted = tfg_ndarray_to_values (expected, &size, error);
  g_autofree double *got = wanted != NULL ? tfg_ndarray_to_values (actual, &size, error) : NULL;
  double scale = 0;

  for (gsize i = 0; i < size; i++)
    scale = isfinite (wanted[i]) ? fmax (scale, fabs (wanted[i])) : scale;
  for (gsize i = 0; got != NULL && i < size; i++)
    if (got[i] != wanted[i] && !(isnan (got[i]) && isnan (wanted[i])))
      *worst = fmax (*worst, is_float (expected) && isfinite (got[i] - wanted[i])
                                 ? fabs (got[i] - wanted[i]) / scale
                                 : INFINITY);
  return got != NULL;
}

static gboolean
check_case (TfgOperatorInfo *info,
            const CheckCase *check,
            TfgContext *context,
            double *worst,
            GError **error)
{
  g_autoptr (GPtrArray) expected = run_on (info, check, tfg_cpu (0, NULL), error);
  g_autoptr (GPtrArray) actual = expected != NULL ? run_on (info, check, context, error) : NULL;

  for (guint i = 0; actual != NULL && i < actual->len; i++)
    if (!compare (expected->pdata[i], actual->pdata[i], worst, error))
      return FALSE;
  return actual != NULL;
}

static gboolean
check_operator (const char *name, TfgContext *context, double *worst, GError **error)
{
  g_autoptr (TfgOperatorInfo) info = tfg_operator_info_lookup (name, error);
  g_autoptr (GArray) cases = info != NULL ? check_cases_find (info) : NULL;

  has_fallen_back = FALSE;
  for (guint i = 0; cases != NULL && i < cases->len; i++)
    if (!check_case (info, &g_array_index (cases, CheckCase, i), context, worst, error))
      return FALSE;
  return cases != NULL;
}

static void
report_operator (Report *report, JsonArray *list, const char *name, TfgContext *context)
{
  JsonObject *object = add_object (list);
  g_autoptr (GError) error = NULL;
  double worst = 0;

  if (check_operator (name, context, &worst, &error) && worst > TOLERANCE)
    g_set_error (&error, TFG_ERROR, TFG_ERROR_FAILED,
                 _ ("it differs from the CPU by %.2g of the largest value"), worst);
  while (!tfg_engine_wait_all (tfg_engine_get_default (), error == NULL ? &error : NULL))
    ;

  json_object_set_string_member (object, "name", name);
  json_object_set_boolean_member (object, "agrees", error == NULL);
  json_object_set_boolean_member (object, "uses_cpu", has_fallen_back);
  if (error != NULL)
    {
      json_object_set_string_member (object, "error", error->message);
      report_line (report, "%s\t%s", name, error->message);
      report->failed = TRUE;
    }
}

static gboolean
run (char **arguments, Report *report, GError **error)
{
  TfgContext *context = parse_device (arguments[0], error);
  g_auto (GStrv) names =
      arguments[1] != NULL ? g_strdupv (arguments + 1) : tfg_operator_info_list_names ();
  g_autoptr (GString) through_cpu = g_string_new (NULL);
  guint n_agreeing = 0;

  if (context == NULL)
    return FALSE;

  json_object_set_string_member (report->json, "device", tfg_context_get_name (context));
  JsonArray *list = add_list (report->json, "operators");

  g_log_set_handler (G_LOG_DOMAIN, G_LOG_LEVEL_MESSAGE, note_fallback, NULL);
  for (guint i = 0; names[i] != NULL; i++)
    {
      report_operator (report, list, names[i], context);
      n_agreeing +=
          json_object_get_boolean_member (json_array_get_object_element (list, i), "agrees");
      if (has_fallen_back)
        g_string_append_printf (through_cpu, " %s", names[i]);
    }

  if (through_cpu->len > 0)
    report_line (report, _ ("These ran on the CPU, wholly or in part:%s"), through_cpu->str);
  report_line (report, _ ("Operators that agree with the CPU on %s: %u of %u"),
               tfg_context_get_name (context), n_agreeing, g_strv_length (names));
  return TRUE;
}

const Command check_command = {
  .name = "check",
  .synopsis = N_ ("DEVICE [OPERATOR…]"),
  .summary = N_ ("Compare the operators on a device, such as gpu:0, with the CPU"),
  .min_arguments = 1,
  .max_arguments = G_MAXUINT,
  .run = run,
};
