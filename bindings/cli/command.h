#pragma once

#include "config.h"

#include <glib/gi18n-lib.h>
#include <json-glib/json-glib.h>

#include "tensorflow-g.h"

/* A subcommand's result in both its forms, of which one is printed. */
typedef struct
{
  JsonObject *json;
  GString *text;
  /* Which that is; for what is costly to make. */
  gboolean as_json;
  /* The result is printed, and the exit status is 1. */
  gboolean failed;
} Report;

typedef struct
{
  const char *name;
  /* For the help; marked with N_(). */
  const char *synopsis;
  const char *summary;
  guint min_arguments;
  guint max_arguments;
  /* Any of the two lists may be NULL. */
  const GOptionEntry *options[2];

  /* After a failure only the error is printed. The exit status is then 2 for a G_OPTION_ERROR, and
   * 1 for any other. */
  gboolean (*run) (char **arguments, Report *report, GError **error);
} Command;

extern const Command info_command;
extern const Command ops_command;
extern const Command inspect_command;
extern const Command convert_command;
extern const Command run_command;
extern const Command bench_command;
extern const Command check_command;
extern const Command gradients_command;

/* Sets a G_OPTION_ERROR, and is FALSE. */
#define refuse_usage(error, ...)                                                                   \
  (g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, __VA_ARGS__), FALSE)

/* report.c */

/* Valid UTF-8 with no control characters but the @allowed ones, so that text from a file cannot
 * steer the terminal. */
char *make_printable (const char *text, const char *allowed);

/* Adds a printable line. A tab starts a column, which is aligned with those of the neighbouring
 * lines. */
void report_line (Report *self, const char *format, ...) G_GNUC_PRINTF (2, 3);
void report_blank_line (Report *self);
char *report_to_string (Report *self);

/* These add to a JSON object or list, and give what they have added. */
JsonArray *add_list (JsonObject *object, const char *key);
JsonObject *add_object (JsonArray *list);
void add_strings (JsonObject *object, const char *key, const char *const *strings);

/* Adds an array's name, dtype, shape and storage type to a list, and a line to the text. */
JsonObject *report_array (Report *self, JsonArray *list, const char *name, TfgNDArray *array);
void report_arrays (Report *self, TfgBundle *bundle);

/* names.c */

const char *get_enum_nick (GType type, int value);
gboolean is_float_dtype (TfgDType dtype);
gboolean has_suffix (const char *path, const char *suffix);

/* "cpu", "gpu" or either with an index, as in "gpu:1". */
TfgContext *parse_device (const char *text, GError **error);

/* model.c */

/* --parameters */
extern const GOptionEntry file_options[];
/* The same, with --device and --workers. */
extern const GOptionEntry model_options[];

gboolean is_table (const char *path);
TfgModel *load_model (const char *path, GError **error);

/* Loads one of the two, whichever the file holds. */
gboolean
load_arrays_or_model (const char *path, TfgBundle **bundle, TfgModel **model, GError **error);

/* Each argument is NAME=FILE or FILE. Arrays without a name go to the model's inputs in order. A
 * CSV file or a picture is one such array. */
TfgBundle *load_inputs (TfgModel *model, char **arguments, GError **error);

/* Runs the model, and waits for its outputs. */
TfgBundle *run_model (TfgModel *model, TfgBundle *inputs, GError **error);
