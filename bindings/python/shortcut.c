/* The module _tensorflow_g. A Shortcut wraps a function of the package tensorflow_g. It hands the
 * commonest arguments straight to the library, and all others to that function. */

#include <Python.h>
#include <pygobject.h>

#include "capsule.h"
#include "getter.h"
#include "parameters.h"
#include "wrapper.h"

#define MAX_INPUTS 8

typedef TfgNDArray *(*BinaryFunc) (TfgNDArray *self, TfgNDArray *other, GError **error);

typedef struct
{
  PyObject ob_base;
  vectorcallfunc call;
  PyObject *dict;
  PyObject *general;
  char *name;

  /* For a function: the keywords that are parameters, the names of the arguments that may follow
   * the inputs, and the number of inputs. */
  PyObject *keywords;
  PyObject *positional;
  Py_ssize_t n_inputs;
  /* The last input is a sequence of arrays. */
  gboolean is_variadic;
  Py_ssize_t n_outputs;

  /* For arithmetic. */
  gboolean takes_scalar;
  BinaryFunc typed;

  /* For a wait. */
  long long slice_us;

  const Getter *getter;
} Shortcut;

typedef struct
{
  TfgNDArray *inputs[MAX_INPUTS];
  gsize n_inputs;
  Parameters parameters;
} Call;

static void
call_init (Call *call)
{
  call->n_inputs = call->parameters.length = 0;
  call->parameters.items[0] = NULL;
}

static gboolean
add_input (Call *call, PyObject *value)
{
  TfgNDArray *array = wrapper_get_array (value);

  if (array != NULL)
    call->inputs[call->n_inputs++] = array;
  return array != NULL;
}

static PyObject *
raise_error (GError *error)
{
  pyg_error_check (&error);
  return NULL;
}

/* A push can wait for tasks that need the interpreter, so it never holds the interpreter's lock. */
static PyObject *
invoke (const Shortcut *self, Call *call)
{
  GError *error = NULL;
  PyThreadState *state = PyEval_SaveThread ();
  TfgNDArray *result =
      self->typed != NULL && call->n_inputs == 2
          ? self->typed (call->inputs[0], call->inputs[1], &error)
          : tfg_invoke (self->name, call->inputs, call->n_inputs, call->parameters.items, &error);

  PyEval_RestoreThread (state);
  return result != NULL ? wrapper_new (result) : raise_error (error);
}

static gboolean
read_operands (const Shortcut *self, Call *call, PyObject *const *values, size_t n, PyObject *names)
{
  call_init (call);
  return PyVectorcall_NARGS (n) == 2 && names == NULL && add_input (call, values[0]) &&
         ((self->takes_scalar && parameters_add_scalar (&call->parameters, values[1])) ||
          add_input (call, values[1]));
}

static PyObject *
call_binary (PyObject *object, PyObject *const *values, size_t n, PyObject *names)
{
  Shortcut *self = (Shortcut *) object;
  Call call;

  if (!read_operands (self, &call, values, n, names))
    return PyObject_Vectorcall (self->general, values, n, names);
  return invoke (self, &call);
}

static PyObject *
call_reflected (PyObject *object, PyObject *const *values, size_t n, PyObject *names)
{
  Shortcut *self = (Shortcut *) object;
  Call call;

  if (!read_operands (self, &call, values, n, names) || call.n_inputs != 1)
    return PyObject_Vectorcall (self->general, values, n, names);
  parameters_add_text (&call.parameters, "reverse=true");
  return invoke (self, &call);
}

static PyObject *
call_in_place (PyObject *object, PyObject *const *values, size_t n, PyObject *names)
{
  Shortcut *self = (Shortcut *) object;
  GError *error = NULL;
  Call call;

  if (!read_operands (self, &call, values, n, names))
    return PyObject_Vectorcall (self->general, values, n, names);

  PyThreadState *state = PyEval_SaveThread ();
  GPtrArray *outputs = tfg_invoke_full (self->name, call.inputs, call.n_inputs,
                                        call.parameters.items, call.inputs, 1, NULL, 0, &error);

  g_clear_pointer (&outputs, g_ptr_array_unref);
  PyEval_RestoreThread (state);
  return error == NULL ? Py_NewRef (values[0]) : raise_error (error);
}

/* Gives None for no outputs, and otherwise a tuple. */
static PyObject *
invoke_for_all (const Shortcut *self, Call *call)
{
  GError *error = NULL;
  PyThreadState *state = PyEval_SaveThread ();
  g_autoptr (GPtrArray) outputs = tfg_invoke_full (
      self->name, call->inputs, call->n_inputs, call->parameters.items, NULL, 0, NULL, 0, &error);

  PyEval_RestoreThread (state);
  if (outputs == NULL)
    return raise_error (error);
  if (outputs->len == 0)
    Py_RETURN_NONE;

  PyObject *tuple = PyTuple_New (outputs->len);
  for (guint i = 0; tuple != NULL && i < outputs->len; i++)
    {
      PyObject *wrapper = wrapper_new (g_object_ref (outputs->pdata[i]));

      if (wrapper == NULL)
        Py_CLEAR (tuple);
      else
        PyTuple_SET_ITEM (tuple, i, wrapper);
    }
  return tuple;
}

/* @held keeps the arrays alive, even if another thread changes a list during the push. */
static gboolean
add_sequence (Call *call, PyObject *sequence, PyObject **held)
{
  if ((!PyTuple_CheckExact (sequence) && !PyList_CheckExact (sequence)) || Py_SIZE (sequence) == 0)
    return FALSE;

  *held = PySequence_Tuple (sequence);
  if (*held == NULL)
    PyErr_Clear ();
  if (*held == NULL || call->n_inputs + PyTuple_GET_SIZE (*held) > MAX_INPUTS)
    return FALSE;

  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE (*held); i++)
    if (!add_input (call, PyTuple_GET_ITEM (*held, i)))
      return FALSE;
  return TRUE;
}

static gboolean
add_parameter (const Shortcut *self, Call *call, PyObject *name, PyObject *value)
{
  /* None leaves out any parameter but the axis. */
  if (value == Py_None)
    return PyUnicode_CompareWithASCIIString (name, "axis") != 0;
  return PySet_Contains (self->keywords, name) == 1 &&
         parameters_add (&call->parameters, name, value);
}

static gboolean
read_arguments (const Shortcut *self,
                Call *call,
                PyObject *const *values,
                size_t n,
                PyObject *names,
                PyObject **held)
{
  Py_ssize_t n_inputs = MIN (PyVectorcall_NARGS (n), self->n_inputs);
  Py_ssize_t n_unnamed = PyVectorcall_NARGS (n) - n_inputs;
  Py_ssize_t n_names = names != NULL ? PyTuple_GET_SIZE (names) : 0;

  call_init (call);
  if ((n_inputs == 0 && self->n_inputs > 0) || n_inputs > MAX_INPUTS ||
      n_unnamed > PyTuple_GET_SIZE (self->positional) || n_unnamed + n_names > MAX_PARAMETERS)
    return FALSE;

  for (Py_ssize_t i = 0; i < n_inputs; i++)
    if (self->is_variadic && i == self->n_inputs - 1 ? !add_sequence (call, values[i], held)
                                                     : !add_input (call, values[i]))
      return FALSE;

  for (Py_ssize_t i = 0; i < n_unnamed; i++)
    if (!add_parameter (self, call, PyTuple_GET_ITEM (self->positional, i), values[n_inputs + i]))
      return FALSE;

  for (Py_ssize_t i = 0; i < n_names; i++)
    {
      PyObject *name = PyTuple_GET_ITEM (names, i);

      if (!PyUnicode_CheckExact (name) || PySet_Contains (self->keywords, name) != 1 ||
          !add_parameter (self, call, name, values[n_inputs + n_unnamed + i]))
        return FALSE;
      for (Py_ssize_t j = 0; j < n_unnamed; j++)
        if (PyUnicode_Compare (name, PyTuple_GET_ITEM (self->positional, j)) == 0)
          return FALSE;
    }
  return TRUE;
}

static PyObject *
call_function (PyObject *object, PyObject *const *values, size_t n, PyObject *names)
{
  Shortcut *self = (Shortcut *) object;
  PyObject *held = NULL;
  PyObject *result;
  Call call;

  if (!read_arguments (self, &call, values, n, names, &held))
    result = PyObject_Vectorcall (self->general, values, n, names);
  else
    result = self->n_outputs == 1 ? invoke (self, &call) : invoke_for_all (self, &call);
  Py_XDECREF (held);
  return result;
}

static PyObject *
call_index (PyObject *object, PyObject *const *values, size_t n, PyObject *names)
{
  GError *error = NULL;
  Call call;

  call_init (&call);
  if (PyVectorcall_NARGS (n) != 2 || names != NULL || !add_input (&call, values[0]) ||
      !parameters_add_index (&call.parameters, values[1]))
    return PyObject_Vectorcall (((Shortcut *) object)->general, values, n, names);

  PyThreadState *state = PyEval_SaveThread ();
  TfgNDArray *result = tfg_ndarray_index (call.inputs[0], call.parameters.items[0], &error);

  PyEval_RestoreThread (state);
  return result != NULL ? wrapper_new (result) : raise_error (error);
}

static gboolean
read_dtype (PyObject *value, TfgDType *dtype)
{
  Py_ssize_t size;
  const char *name = PyUnicode_CheckExact (value) ? PyUnicode_AsUTF8AndSize (value, &size) : NULL;

  if (name == NULL)
    PyErr_Clear ();
  return name != NULL && strlen (name) == (size_t) size && tfg_dtype_parse (name, dtype, NULL);
}

static PyObject *
call_astype (PyObject *object, PyObject *const *values, size_t n, PyObject *names)
{
  GError *error = NULL;
  TfgDType dtype;
  Call call;

  call_init (&call);
  if (PyVectorcall_NARGS (n) != 2 || names != NULL || !add_input (&call, values[0]) ||
      !read_dtype (values[1], &dtype))
    return PyObject_Vectorcall (((Shortcut *) object)->general, values, n, names);

  PyThreadState *state = PyEval_SaveThread ();
  TfgNDArray *result = tfg_ndarray_astype (call.inputs[0], dtype, &error);

  PyEval_RestoreThread (state);
  return result != NULL ? wrapper_new (result) : raise_error (error);
}

/* Most waits end within their first slice. An array keeps its error, so if the time-out was that of
 * a task, the general function meets it again. */
static PyObject *
call_wait (PyObject *object, PyObject *const *values, size_t n, PyObject *names)
{
  Shortcut *self = (Shortcut *) object;
  GError *error = NULL;
  Call call;

  call_init (&call);
  if (PyVectorcall_NARGS (n) != 1 || names != NULL || !add_input (&call, values[0]))
    return PyObject_Vectorcall (self->general, values, n, names);

  PyThreadState *state = PyEval_SaveThread ();
  gboolean ended = tfg_ndarray_wait_timed (call.inputs[0], TFG_ACCESS_READ, self->slice_us, &error);

  PyEval_RestoreThread (state);
  if (ended)
    Py_RETURN_TRUE;
  if (PyErr_CheckSignals () == 0 && !g_error_matches (error, TFG_ERROR, TFG_ERROR_TIMED_OUT))
    return raise_error (error);
  g_error_free (error);
  return PyErr_Occurred () == NULL ? PyObject_Vectorcall (self->general, values, n, names) : NULL;
}

static PyObject *
call_getter (PyObject *object, PyObject *const *values, size_t n, PyObject *names)
{
  Shortcut *self = (Shortcut *) object;
  PyObject *result =
      names == NULL ? getter_call (self->getter, values, PyVectorcall_NARGS (n)) : NULL;

  if (result != NULL || PyErr_Occurred () != NULL)
    return result;
  return PyObject_Vectorcall (self->general, values, n, names);
}

/* Points into the strings of a tuple, unless one is no plain string, or C cannot take it. */
static const char **
read_texts (PyObject *tuple)
{
  g_autofree const char **texts = g_new0 (const char *, PyTuple_GET_SIZE (tuple) + 1);

  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE (tuple); i++)
    {
      PyObject *text = PyTuple_GET_ITEM (tuple, i);
      Py_ssize_t size;

      texts[i] = PyUnicode_CheckExact (text) ? PyUnicode_AsUTF8AndSize (text, &size) : NULL;
      if (texts[i] == NULL || strlen (texts[i]) != (size_t) size)
        {
          PyErr_Clear ();
          return NULL;
        }
    }
  return g_steal_pointer (&texts);
}

static PyObject *
bundle_to_dict (TfgBundle *bundle)
{
  PyObject *dict = PyDict_New ();
  gsize n_arrays;
  TfgNDArray **arrays = tfg_bundle_get_arrays (bundle, &n_arrays);

  for (gsize i = 0; dict != NULL && i < n_arrays; i++)
    {
      PyObject *array = wrapper_new (g_object_ref (arrays[i]));

      if (array == NULL || PyDict_SetItemString (dict, tfg_bundle_get_names (bundle)[i], array) < 0)
        Py_CLEAR (dict);
      Py_XDECREF (array);
    }
  return dict;
}

static PyObject *
call_encode (PyObject *object, PyObject *const *values, size_t n, PyObject *names)
{
  gboolean is_plain = PyVectorcall_NARGS (n) == 2 && names == NULL &&
                      PyList_CheckExact (values[1]) &&
                      PyObject_TypeCheck (values[0], &PyGObject_Type) &&
                      TFG_IS_TOKENIZER (pygobject_get (values[0]));
  /* Another thread may change the list while the interpreter's lock is free. */
  PyObject *tuple = is_plain ? PyList_AsTuple (values[1]) : NULL;
  g_autofree const char **texts = tuple != NULL ? read_texts (tuple) : NULL;
  GError *error = NULL;

  if (texts == NULL)
    {
      Py_XDECREF (tuple);
      PyErr_Clear ();
      return PyObject_Vectorcall (((Shortcut *) object)->general, values, n, names);
    }

  TfgTokenizer *tokenizer = TFG_TOKENIZER (pygobject_get (values[0]));
  PyThreadState *state = PyEval_SaveThread ();
  g_autoptr (TfgBundle) fields = tfg_tokenizer_encode (tokenizer, texts, NULL, &error);

  PyEval_RestoreThread (state);
  Py_DECREF (tuple);
  return fields != NULL ? bundle_to_dict (fields) : raise_error (error);
}

static PyObject *
shortcut_bind (PyObject *self, PyObject *instance, PyObject *type)
{
  return instance == NULL || instance == Py_None ? Py_NewRef (self) : PyMethod_New (self, instance);
}

static int
shortcut_traverse (PyObject *object, visitproc visit, void *arg)
{
  Py_VISIT (((Shortcut *) object)->dict);
  Py_VISIT (((Shortcut *) object)->general);
  return 0;
}

static void
shortcut_free (PyObject *object)
{
  Shortcut *self = (Shortcut *) object;

  PyObject_GC_UnTrack (object);
  Py_XDECREF (self->dict);
  Py_XDECREF (self->general);
  Py_XDECREF (self->keywords);
  Py_XDECREF (self->positional);
  g_free (self->name);
  Py_TYPE (object)->tp_free (object);
}

static PyTypeObject shortcut_type = {
  .ob_base = { .ob_base = { .ob_refcnt = 1 } },
  .tp_name = "_tensorflow_g.Shortcut",
  .tp_basicsize = sizeof (Shortcut),
  .tp_flags = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
  .tp_vectorcall_offset = offsetof (Shortcut, call),
  .tp_dictoffset = offsetof (Shortcut, dict),
  .tp_getset = (PyGetSetDef[]){ { "__dict__", PyObject_GenericGetDict }, { NULL } },
  .tp_call = PyVectorcall_Call,
  .tp_descr_get = shortcut_bind,
  .tp_traverse = shortcut_traverse,
  .tp_dealloc = shortcut_free,
};

static Shortcut *
shortcut_new (vectorcallfunc call, PyObject *general, const char *name, PyObject *keywords)
{
  Shortcut *self = (Shortcut *) PyType_GenericAlloc (&shortcut_type, 0);

  if (self != NULL)
    {
      self->call = call;
      self->general = Py_NewRef (general);
      self->keywords = Py_XNewRef (keywords);
      self->name = g_strdup (name);
    }
  return self;
}

static BinaryFunc
find_typed (const char *name)
{
  static const struct
  {
    const char *name;
    BinaryFunc func;
  } methods[] = {
    { "add", tfg_ndarray_add },           { "subtract", tfg_ndarray_subtract },
    { "multiply", tfg_ndarray_multiply }, { "divide", tfg_ndarray_divide },
    { "power", tfg_ndarray_power },       { "matmul", tfg_ndarray_matmul },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (methods); i++)
    if (g_str_equal (name, methods[i].name))
      return methods[i].func;
  return NULL;
}

static PyObject *
new_arithmetic (vectorcallfunc call, PyObject *arguments)
{
  PyObject *general;
  const char *name;
  int takes_scalar;

  if (!PyArg_ParseTuple (arguments, "Osp", &general, &name, &takes_scalar))
    return NULL;

  Shortcut *self = shortcut_new (call, general, name, NULL);

  if (self != NULL)
    {
      self->takes_scalar = takes_scalar;
      self->typed = find_typed (name);
    }
  return (PyObject *) self;
}

static PyObject *
new_binary (PyObject *module, PyObject *arguments)
{
  return new_arithmetic (call_binary, arguments);
}

static PyObject *
new_reflected (PyObject *module, PyObject *arguments)
{
  return new_arithmetic (call_reflected, arguments);
}

static PyObject *
new_in_place (PyObject *module, PyObject *arguments)
{
  return new_arithmetic (call_in_place, arguments);
}

static PyObject *
new_function (PyObject *module, PyObject *arguments)
{
  PyObject *general;
  PyObject *keywords, *positional;
  const char *name;
  Py_ssize_t n_inputs, n_outputs;
  int is_variadic;

  if (!PyArg_ParseTuple (arguments, "OsnpnO!O!", &general, &name, &n_inputs, &is_variadic,
                         &n_outputs, &PyFrozenSet_Type, &keywords, &PyTuple_Type, &positional))
    return NULL;

  Shortcut *self = shortcut_new (call_function, general, name, keywords);

  if (self != NULL)
    {
      self->positional = Py_NewRef (positional);
      self->n_inputs = n_inputs;
      self->is_variadic = is_variadic;
      self->n_outputs = n_outputs;
    }
  return (PyObject *) self;
}

static PyObject *
new_wait (PyObject *module, PyObject *arguments)
{
  PyObject *general;
  long long slice_us;

  if (!PyArg_ParseTuple (arguments, "OL", &general, &slice_us))
    return NULL;

  Shortcut *self = shortcut_new (call_wait, general, NULL, NULL);

  if (self != NULL)
    self->slice_us = slice_us;
  return (PyObject *) self;
}

static PyObject *
new_getter (PyObject *module, PyObject *arguments)
{
  PyObject *general;
  Py_ssize_t index;

  if (!PyArg_ParseTuple (arguments, "On", &general, &index))
    return NULL;
  if (getter_at (index) == NULL)
    return PyErr_Format (PyExc_IndexError, "%zd", index);

  Shortcut *self = shortcut_new (call_getter, general, NULL, NULL);

  if (self != NULL)
    self->getter = getter_at (index);
  return (PyObject *) self;
}

static PyObject *
list_getters (PyObject *module, PyObject *unused)
{
  return getters_list ();
}

static PyObject *
new_index (PyObject *module, PyObject *general)
{
  return (PyObject *) shortcut_new (call_index, general, NULL, NULL);
}

static PyObject *
new_astype (PyObject *module, PyObject *general)
{
  return (PyObject *) shortcut_new (call_astype, general, NULL, NULL);
}

static PyObject *
new_encode (PyObject *module, PyObject *general)
{
  return (PyObject *) shortcut_new (call_encode, general, NULL, NULL);
}

/* Python fixes this name. */
PyMODINIT_FUNC PyInit__tensorflow_g (void);

PyMODINIT_FUNC
PyInit__tensorflow_g (void)
{
  static PyMethodDef functions[] = {
    { "binary", new_binary, METH_VARARGS, "binary(general, name, takes_scalar)" },
    { "reflected", new_reflected, METH_VARARGS, "reflected(general, name, takes_scalar)" },
    { "in_place", new_in_place, METH_VARARGS, "in_place(general, name, takes_scalar)" },
    { "function", new_function, METH_VARARGS,
      "function(general, name, n_inputs, is_variadic, n_outputs, keywords, positional)" },
    { "wait", new_wait, METH_VARARGS, "wait(general, slice_us)" },
    { "getter", new_getter, METH_VARARGS, "getter(general, index)" },
    { "list_getters", list_getters, METH_NOARGS, "list_getters()" },
    { "index", new_index, METH_O, "index(general)" },
    { "astype", new_astype, METH_O, "astype(general)" },
    { "encode", new_encode, METH_O, "encode(general)" },
    { "to_capsule", capsule_new, METH_VARARGS, "to_capsule(array, flags)" },
    { "from_capsule", capsule_consume, METH_VARARGS, "from_capsule(capsule, flags)" },
    { NULL },
  };
  static PyModuleDef module = { PyModuleDef_HEAD_INIT, "_tensorflow_g", NULL, -1, functions };

  if (pygobject_init (3, 0, 0) == NULL || PyType_Ready (&shortcut_type) < 0)
    return NULL;
  return PyModule_Create (&module);
}
