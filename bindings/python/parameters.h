#pragma once

#include <Python.h>
#include <glib.h>

#define MAX_PARAMETERS 12
#define PARAMETER_SIZE 96

/* Python's values as the strings that tfg_invoke() takes. */
typedef struct
{
  const char *items[MAX_PARAMETERS + 1];
  gsize length;
  char texts[MAX_PARAMETERS][PARAMETER_SIZE];
} Parameters;

void parameters_add_text (Parameters *self, const char *text);

/* These give FALSE, with no exception, for a value that is too long or of another type. */
gboolean parameters_add (Parameters *self, PyObject *name, PyObject *value);
gboolean parameters_add_scalar (Parameters *self, PyObject *value);
/* The text that tfg_ndarray_index() takes. */
gboolean parameters_add_index (Parameters *self, PyObject *index);
