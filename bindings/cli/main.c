#include <errno.h>
#include <locale.h>
#include <stdio.h>

#include "command.h"

#define PROGRAM "tensorflow-g"
#define EXIT_USAGE 2

static const Command *const commands[] = {
  &info_command, &ops_command,   &inspect_command, &convert_command,
  &run_command,  &bench_command, &check_command,   &gradients_command,
};

static void
report_help (Report *report)
{
  report_line (report, _ ("Usage: %s COMMAND [OPTION…] [ARGUMENT…]"), PROGRAM);
  report_blank_line (report);
  for (gsize i = 0; i < G_N_ELEMENTS (commands); i++)
    report_line (report, "  %s\t%s", commands[i]->name, _ (commands[i]->summary));
  report_blank_line (report);
  report_line (report,
               _ ("Each command takes --help and --json. “%s --version” gives the version."),
               PROGRAM);
}

static gboolean
run_subcommand (const Command *command, char ***arguments, Report *report, GError **error)
{
  g_autofree char *name = g_strconcat (PROGRAM, " ", command->name, NULL);
  g_autoptr (GOptionContext) context = g_option_context_new (command->synopsis);
  const GOptionEntry common_options[] = {
    { "json", 0, 0, G_OPTION_ARG_NONE, &report->as_json, N_ ("Print the result as JSON") },
    { NULL },
  };

  g_set_prgname (name);
  g_option_context_set_translation_domain (context, GETTEXT_PACKAGE);
  g_option_context_set_summary (context, command->summary);
  for (gsize i = 0; i < G_N_ELEMENTS (command->options); i++)
    if (command->options[i] != NULL)
      g_option_context_add_main_entries (context, command->options[i], GETTEXT_PACKAGE);
  g_option_context_add_main_entries (context, common_options, GETTEXT_PACKAGE);
  if (!g_option_context_parse_strv (context, arguments, error))
    return FALSE;

  /* GLib keeps the “--” if anything that looks like an option follows it. */
  g_autoptr (GPtrArray) rest = g_ptr_array_new_null_terminated (1, NULL, TRUE);
  gboolean has_passed_dashes = FALSE;

  for (char **argument = *arguments + 1; *argument != NULL; argument++)
    if (has_passed_dashes || !g_str_equal (*argument, "--"))
      g_ptr_array_add (rest, *argument);
    else
      has_passed_dashes = TRUE;

  if (rest->len < command->min_arguments)
    return refuse_usage (error, _ ("an argument is missing; the command takes %s"),
                         _ (command->synopsis));
  if (rest->len > command->max_arguments)
    return refuse_usage (error, _ ("there are too many arguments"));
  return command->run ((char **) rest->pdata, report, error);
}

static gboolean
dispatch (char ***arguments, Report *report, GError **error)
{
  const char *name = **arguments;

  if (name == NULL)
    return refuse_usage (error, _ ("a command is missing"));
  for (gsize i = 0; i < G_N_ELEMENTS (commands); i++)
    if (g_str_equal (name, commands[i]->name))
      return run_subcommand (commands[i], arguments, report, error);

  if (g_str_equal (name, "--help") || g_str_equal (name, "-h") || g_str_equal (name, "help"))
    report_help (report);
  else if (g_str_equal (name, "--version"))
    report_line (report, "%s %s", PROGRAM, tfg_get_version ());
  else
    return refuse_usage (error, _ ("“%s” is not a command"), name);
  return TRUE;
}

static gboolean
print_report (Report *report, GError **error)
{
  g_autofree char *output = report_to_string (report);

  /* JSON is UTF-8 in every locale. */
  if (report->as_json)
    (void) fputs (output, stdout);
  else
    g_print ("%s", output);
  if (fflush (stdout) == 0 && !ferror (stdout))
    return TRUE;

  g_set_error (error, G_IO_ERROR, G_IO_ERROR_FAILED, _ ("cannot print the result: %s"),
               g_strerror (errno));
  return FALSE;
}

int
main (int argc, char **argv)
{
  g_auto (GStrv) arguments = g_strdupv (argv + (argc > 0));
  g_autoptr (JsonObject) json = json_object_new ();
  g_autoptr (GString) text = g_string_new (NULL);
  g_autoptr (GError) error = NULL;
  Report report = { json, text };

  (void) setlocale (LC_ALL, "");
  /* Numbers are printed as they are read. */
  (void) setlocale (LC_NUMERIC, "C");
  g_set_prgname (PROGRAM);
  if (dispatch (&arguments, &report, &error) && print_report (&report, &error))
    return report.failed ? EXIT_FAILURE : EXIT_SUCCESS;

  g_autofree char *message = make_printable (error->message, "\t\n");
  g_printerr ("%s: %s\n", g_get_prgname (), message);
  if (error->domain != G_OPTION_ERROR)
    return EXIT_FAILURE;
  g_printerr (_ ("Try “%s --help”.\n"), g_get_prgname ());
  return EXIT_USAGE;
}
