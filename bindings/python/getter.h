#pragma once

#include <Python.h>

typedef struct _Getter Getter;

/* Python's names of the class and of the method, as a tuple of pairs. A getter's index is its place
 * there. */
PyObject *getters_list (void);
const Getter *getter_at (Py_ssize_t index);

/* Gives NULL with no exception for unusual arguments, and for a call that fails. */
PyObject *getter_call (const Getter *self, PyObject *const *values, Py_ssize_t n_values);
