#include "parameters.h"

void
parameters_add_text (Parameters *self, const char *text)
{
  self->items[self->length++] = text;
  self->items[self->length] = NULL;
}

/* The writers give the new end of the text. They give NULL, and pass it on, if the text would pass
 * @limit or the value is not one of theirs. */

static char *
write_text (char *end, const char *limit, const char *text, gsize length)
{
  return end != NULL && length < (gsize) (limit - end) ? mempcpy (end, text, length) : NULL;
}

static char *
write_integer (char *end, const char *limit, gint64 value, guint base)
{
  char digits[24];
  char *first = digits + sizeof digits;
  guint64 rest = value < 0 ? -(guint64) value : (guint64) value;

  do
    *--first = "0123456789abcdef"[rest % base];
  while ((rest /= base) > 0);
  if (value < 0)
    *--first = '-';
  return write_text (end, limit, first, digits + sizeof digits - first);
}

/* In hexadecimal, which is exact, and several times cheaper to write and read than decimal. */
static char *
write_finite (char *end, const char *limit, double value)
{
  int exponent;
  gint64 mantissa = (gint64) (frexp (fabs (value), &exponent) * 0x1p53);

  end = signbit (value) ? write_text (end, limit, "-0x", 3) : write_text (end, limit, "0x", 2);
  end = write_text (write_integer (end, limit, mantissa, 16), limit, "p", 1);
  return write_integer (end, limit, exponent - 53, 10);
}

static char *
write_int (char *end, const char *limit, PyObject *value)
{
  int overflow = 1;
  gint64 number = PyLong_CheckExact (value) ? PyLong_AsLongLongAndOverflow (value, &overflow) : 0;

  return overflow == 0 ? write_integer (end, limit, number, 10) : NULL;
}

static char *
write_ints (char *end, const char *limit, PyObject *tuple)
{
  end = write_text (end, limit, "(", 1);
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE (tuple); i++)
    end = write_int (write_text (end, limit, ",", i > 0), limit, PyTuple_GET_ITEM (tuple, i));
  return write_text (end, limit, ")", 1);
}

static char *
write_str (char *end, const char *limit, PyObject *value)
{
  PyObject *text = PyObject_Str (value);
  Py_ssize_t length = 0;
  const char *bytes = text != NULL ? PyUnicode_AsUTF8AndSize (text, &length) : NULL;

  if (bytes == NULL)
    PyErr_Clear ();
  end = bytes != NULL && strlen (bytes) == (gsize) length ? write_text (end, limit, bytes, length)
                                                          : NULL;
  Py_XDECREF (text);
  return end;
}

static gboolean
finish_text (Parameters *self, char *end)
{
  if (end == NULL)
    return FALSE;
  *end = '\0';
  parameters_add_text (self, self->texts[self->length]);
  return TRUE;
}

gboolean
parameters_add (Parameters *self, PyObject *name, PyObject *value)
{
  char *end = self->texts[self->length];
  const char *limit = end + PARAMETER_SIZE;

  end = write_text (write_str (end, limit, name), limit, "=", 1);
  /* Floats are in decimal here, since an error may quote them. */
  if (PyUnicode_CheckExact (value) || PyBool_Check (value) || PyFloat_CheckExact (value))
    return finish_text (self, write_str (end, limit, value));
  if (PyTuple_CheckExact (value))
    return finish_text (self, write_ints (end, limit, value));
  return finish_text (self, write_int (end, limit, value));
}

gboolean
parameters_add_scalar (Parameters *self, PyObject *value)
{
  char *end = self->texts[self->length];
  const char *limit = end + PARAMETER_SIZE;

  end = write_text (end, limit, "scalar=", strlen ("scalar="));
  if (PyFloat_CheckExact (value) && isfinite (PyFloat_AS_DOUBLE (value)))
    return finish_text (self, write_finite (end, limit, PyFloat_AS_DOUBLE (value)));
  return finish_text (self, write_int (end, limit, value));
}

/* The most negative number stands for a missing bound in the library. */
static char *
write_bound (char *end, const char *limit, PyObject *bound)
{
  if (bound == Py_None)
    return end;
  end = write_int (end, limit, bound);
  return end != NULL && PyLong_AsLongLong (bound) != G_MININT64 ? end : NULL;
}

static char *
write_index_item (char *end, const char *limit, PyObject *item)
{
  if (item == Py_None)
    return write_text (end, limit, "None", 4);
  if (item == Py_Ellipsis)
    return write_text (end, limit, "...", 3);
  if (!PySlice_Check (item))
    return write_int (end, limit, item);

  const PySliceObject *slice = (const PySliceObject *) item;

  end = write_text (write_bound (end, limit, slice->start), limit, ":", 1);
  end = write_text (write_bound (end, limit, slice->stop), limit, ":", 1);
  return write_bound (end, limit, slice->step);
}

gboolean
parameters_add_index (Parameters *self, PyObject *index)
{
  char *end = self->texts[self->length];
  const char *limit = end + PARAMETER_SIZE;

  if (!PyTuple_CheckExact (index))
    return finish_text (self, write_index_item (end, limit, index));
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE (index); i++)
    end =
        write_index_item (write_text (end, limit, ",", i > 0), limit, PyTuple_GET_ITEM (index, i));
  return PyTuple_GET_SIZE (index) > 0 && finish_text (self, end);
}
