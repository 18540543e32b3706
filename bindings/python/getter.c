/* Methods that only look something up. PyGObject gives up the interpreter's lock for every call,
 * and threads that run Python operators side by side then spend most of their time handing it
 * around. These never wait and call no user's code, so they keep it. */

#include "getter.h"

#define NO_IMPORT_PYGOBJECT
#include <pygobject.h>

#include "wrapper.h"

typedef PyObject *(*ReadFunc) (gpointer object, guint index);

struct _Getter
{
  const char *class_name;
  GType (*get_type) (void);
  const char *name;
  ReadFunc read;
  gboolean takes_index;
};

static PyObject *
from_array (TfgNDArray *array)
{
  return array != NULL ? wrapper_new (array) : NULL;
}

static PyObject *
from_context (TfgContext *context)
{
  return pygobject_new (G_OBJECT (context));
}

static PyObject *
from_dtype (TfgDType dtype)
{
  return pyg_enum_from_gtype (TFG_TYPE_DTYPE, (int) dtype);
}

static PyObject *
from_request (TfgWriteRequest request)
{
  return pyg_enum_from_gtype (TFG_TYPE_WRITE_REQUEST, (int) request);
}

static PyObject *
read_shape (TfgNDArray *array)
{
  gsize ndim;
  const gint64 *dims = tfg_ndarray_get_shape (array, &ndim);
  PyObject *list = PyList_New ((Py_ssize_t) ndim);

  for (gsize i = 0; list != NULL && i < ndim; i++)
    if (PyList_SetItem (list, (Py_ssize_t) i, PyLong_FromLongLong (dims[i])) < 0 ||
        PyList_GET_ITEM (list, i) == NULL)
      Py_CLEAR (list);
  return list;
}

/* The class, its prefix in C, the method, whether it takes an index, and its result. */
/* clang-format off */
#define GETTERS(X)                                                                                 \
  X (Call, call, get_input, TRUE, from_array (tfg_call_get_input (self, index, NULL)))             \
  X (Call, call, get_output, TRUE, from_array (tfg_call_get_output (self, index, NULL)))           \
  X (Call, call, get_auxiliary_state, TRUE,                                                        \
     from_array (tfg_call_get_auxiliary_state (self, index, NULL)))                                \
  X (Call, call, get_output_grad, TRUE, from_array (tfg_call_get_output_grad (self, index, NULL))) \
  X (Call, call, get_input_grad, TRUE, from_array (tfg_call_get_input_grad (self, index, NULL)))   \
  X (Call, call, get_request, TRUE, from_request (tfg_call_get_request (self, index)))             \
  X (Call, call, get_context, FALSE, from_context (tfg_call_get_context (self)))                   \
  X (Call, call, is_training, FALSE, PyBool_FromLong (tfg_call_is_training (self)))                \
  X (Context, context, get_device_type, FALSE,                                                     \
     PyUnicode_FromString (tfg_context_get_device_type (self)))                                    \
  X (Context, context, get_index, FALSE, PyLong_FromLong (tfg_context_get_index (self)))           \
  X (NDArray, ndarray, get_context, FALSE, from_context (tfg_ndarray_get_context (self)))          \
  X (NDArray, ndarray, get_dtype, FALSE, from_dtype (tfg_ndarray_get_dtype (self)))                \
  X (NDArray, ndarray, get_ndim, FALSE, PyLong_FromSize_t (tfg_ndarray_get_ndim (self)))           \
  X (NDArray, ndarray, get_shape, FALSE, read_shape (self))                                        \
  X (NDArray, ndarray, get_size, FALSE, PyLong_FromLongLong (tfg_ndarray_get_size (self)))

#define DEFINE(Class, prefix, name, takes_index, result)                                           \
  static PyObject *prefix##_##name (gpointer self, guint index) { return result; }

#define DESCRIBE(Class, prefix, name, takes_index, result)                                         \
  { #Class, tfg_##prefix##_get_type, #name, prefix##_##name, takes_index },
/* clang-format on */

GETTERS (DEFINE)

static const Getter getters[] = { GETTERS (DESCRIBE) };

PyObject *
getters_list (void)
{
  PyObject *list = PyTuple_New (G_N_ELEMENTS (getters));

  for (gsize i = 0; list != NULL && i < G_N_ELEMENTS (getters); i++)
    {
      PyObject *names = Py_BuildValue ("ss", getters[i].class_name, getters[i].name);

      if (names == NULL)
        Py_CLEAR (list);
      else
        PyTuple_SET_ITEM (list, i, names);
    }
  return list;
}

const Getter *
getter_at (Py_ssize_t index)
{
  return (gsize) index < G_N_ELEMENTS (getters) ? &getters[index] : NULL;
}

PyObject *
getter_call (const Getter *self, PyObject *const *values, Py_ssize_t n_values)
{
  long index = 0;
  int overflow;

  if (n_values != 1 + self->takes_index || !PyObject_TypeCheck (values[0], &PyGObject_Type) ||
      !G_TYPE_CHECK_INSTANCE_TYPE (pygobject_get (values[0]), self->get_type ()))
    return NULL;

  if (self->takes_index)
    index = PyLong_CheckExact (values[1]) ? PyLong_AsLongAndOverflow (values[1], &overflow) : -1;
  return index >= 0 && index <= G_MAXINT ? self->read (pygobject_get (values[0]), (guint) index)
                                         : NULL;
}
