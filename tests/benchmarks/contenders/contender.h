#pragma once

#include <glib.h>

/* A contender reads requests from standard input, one a line: a command, then KEY=VALUE words. It
 * answers each with a line of KEY=VALUE figures. Inputs are raw float32 files, ../NAME.in.
 *
 * With check=1 it does the work once and writes its outputs to NAME.out. With check=0 it times the
 * work, scaled by `fraction`. */

G_BEGIN_DECLS

typedef struct _Request Request;

typedef struct
{
  const char *name;
  void (*run) (Request *request);
} Command;

typedef void (*WorkFunc) (gpointer data);

/* Answers requests until the input ends. A command without a name ends @commands. */
int contender_serve (const Command *commands);

const char *request_get_text (Request *request, const char *key);
int request_get_int (Request *request, const char *key);
double request_get_fraction (Request *request);
gboolean request_is_check (Request *request);

/* These give memory that is aligned, on huge pages if large, and lives as long as the request. */
float *request_allocate (Request *request, gsize n_floats);
float *request_read (Request *request, const char *name, gsize n_floats);

/* Does nothing unless the request is a check. */
void request_write (Request *request, const char *name, const float *values, gsize n_floats);

void request_add_figure (Request *request, const char *key, double value);

/* Gives the mean time of @step in seconds. @finish, if not NULL, waits for the steps. */
double request_measure (Request *request, WorkFunc step, WorkFunc finish, gpointer data);

/* Adds that time as the figure `seconds`. */
void request_time (Request *request, WorkFunc step, WorkFunc finish, gpointer data);

G_END_DECLS
