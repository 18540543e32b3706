"""Values to and from Python and NumPy. NumPy is imported by the first call that needs it."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from ._introspected import Array, Context, members_by_nick, new_error, raw
from ._messages import localize
from ._types import ArraySource, DTypeLike, NumPyArray

_BFLOAT16 = raw.DType.BFLOAT16
_DTYPE_NAMES = {dtype: name for name, dtype in members_by_nick(raw.DType).items()}
DTYPES = {name: dtype for dtype, name in _DTYPE_NAMES.items()}
_PYTHON_DTYPES = {bool: "bool", int: "int64", float: "float64"}


def dtype_name(dtype: Any) -> str:
    """The name of a Tfg.DType, a NumPy dtype or type, or one of Python's number types."""
    if isinstance(dtype, str):
        return dtype
    if isinstance(dtype, raw.DType):
        return _DTYPE_NAMES[dtype]
    if isinstance(dtype, type) and dtype in _PYTHON_DTYPES:
        return _PYTHON_DTYPES[dtype]

    import numpy as np

    return np.dtype(dtype).name


def to_dtype(dtype: Any) -> Any:
    name = dtype_name(dtype)
    return DTYPES[name] if name in DTYPES else raw.DType.parse(name)[1]


def _to_numpy_dtype(dtype: Any) -> Any:
    if dtype == _BFLOAT16:
        raise AttributeError(localize("NumPy has no bfloat16"))

    import numpy as np

    return np.dtype(_DTYPE_NAMES[dtype])


# NumPy takes for a dtype whatever has one of these attributes.
raw.DType.dtype = raw.DType.__numpy_dtype__ = property(_to_numpy_dtype)


@cache
def _from_numpy_dtype(dtype: Any) -> Any:
    # NumPy takes microseconds to work out a dtype's name.
    return to_dtype(dtype.name)


def is_numpy(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray | numpy.generic)


class _Memory:
    """Lends a mapping to NumPy, which keeps this object for as long as any view needs it."""

    __slots__ = ("__array_interface__", "mapping")

    def __init__(self, source: Array, access: Any) -> None:
        import numpy as np

        self.mapping = raw.NDArray.map(source, access)
        self.__array_interface__ = {
            "version": 3,
            "shape": tuple(source.get_shape()),
            "typestr": np.dtype(_DTYPE_NAMES[source.get_dtype()]).str,
            "data": (self.mapping.get_address(), access == raw.Access.READ),
        }

    def view(self) -> NumPyArray:
        import numpy as np

        interface: dict[str, Any] = self.__array_interface__
        if 0 in interface["shape"]:
            return np.empty(interface["shape"], interface["typestr"])
        return np.asarray(self)


def _copy(source: Array, dtype: Any, context: Context | None) -> Array:
    parameters = None if dtype is None else [f"dtype={dtype_name(dtype)}"]
    return raw.invoke_full("copy", [source], parameters, (), context, 0)[0]


@cache
def _host_for(context: Context) -> Context | None:
    """Where NumPy meets the values of a context whose memory it cannot reach."""
    if not isinstance(context, raw.Context):
        raise TypeError(localize("expected a Context, not %(type)s", type=type(context).__name__))
    return None if context.get_device_type() == "cpu" else raw.cpu(0)


def array(
    values: ArraySource, dtype: DTypeLike | None = None, context: Context | None = None
) -> Array:
    """Copies an array, a NumPy or SciPy array, nested sequences or a number into a new array.

    The dtype defaults to the one that NumPy would give, and the context to the thread's, or to that
    of an array that is copied.
    """
    if isinstance(values, raw.NDArray):
        return _copy(values, dtype, context)

    if hasattr(values, "tocoo"):
        from ._sparse import from_scipy

        return from_scipy(values, dtype, context)

    import numpy as np

    target = None if dtype is None else to_dtype(dtype)
    if target == _BFLOAT16:
        return _copy(array(values, None, context), target, None)

    name = None if target is None else _DTYPE_NAMES[target]
    source = values if isinstance(values, np.ndarray) else np.asarray(values, name)
    if target is None:
        target = _from_numpy_dtype(source.dtype)
    if source.dtype.kind == "b" and _DTYPE_NAMES[target] == "bool":
        # A view of other bytes as bools is true where they are not 0, and ours must be 1 there.
        source = source.view(np.uint8)
    context = context or raw.Context.get_default()
    host = _host_for(context)
    result = raw.NDArray.new(source.shape, target, host or context)
    memory = _Memory(result, raw.Access.OVERWRITE)
    try:
        np.copyto(memory.view(), source, casting="unsafe")
    finally:
        memory.mapping.unmap()
    return result if host is None else _copy(result, None, context)


def to_array(values: ArraySource, context: Context | None = None) -> Array:
    """An array for itself, wherever it is, or a copy of anything else."""
    return values if isinstance(values, raw.NDArray) else array(values, None, context)


def to_arrays(values: Sequence[ArraySource], context: Context | None = None) -> list[Array]:
    """The same for each value. Copies go where the first array is, if there is one."""
    context = next((v.get_context() for v in values if isinstance(v, raw.NDArray)), context)
    return [to_array(value, context) for value in values]


def to_list(values: Any) -> list[Any]:
    """A list of several values, of one, or for None of none. An array of ours is one value."""
    if values is None:
        return []
    is_several = isinstance(values, Iterable) and not isinstance(values, raw.NDArray | str)
    return list(values) if is_several and getattr(values, "ndim", 1) > 0 else [values]


def to_numpy(source: Array) -> NumPyArray:
    # The engine orders the copy among other threads' writes, and NumPy then owns its memory.
    source.wait()
    recording = raw.set_recording(False)
    try:
        if source.get_storage_type():
            source = raw.NDArray.to_storage(source, raw.StorageType.DENSE)
        dtype = "float32" if source.get_dtype() == _BFLOAT16 else None
        private = _copy(source, dtype, _host_for(source.get_context()))
    finally:
        raw.set_recording(recording)
    private.wait()
    return _Memory(private, raw.Access.UPDATE).view()


def is_viewable(source: Array) -> bool:
    on_host = _host_for(source.get_context()) is None
    return on_host and not source.get_storage_type() and source.get_dtype() != _BFLOAT16


def to_numpy_view(source: Array, writable: bool) -> NumPyArray:
    if source.get_dtype() == _BFLOAT16:
        raise new_error(
            raw.Error.DTYPE, localize("NumPy has no bfloat16; numpy() gives a float32 copy")
        )
    if writable:
        source.wait_to_write()
    else:
        source.wait()
    return _Memory(source, raw.Access.UPDATE if writable else raw.Access.READ).view()


def to_number(source: Array) -> bool | int | float:
    name = _DTYPE_NAMES[source.get_dtype()]
    if source.get_size() != 1:
        raise ValueError(
            localize("an array of shape %(shape)s is not one number", shape=source.shape)
        )
    if "float" in name:
        return source.to_value()

    data = source.to_bytes().get_data()
    number = int.from_bytes(data, sys.byteorder, signed=name.startswith("int"))
    return bool(number) if name == "bool" else number
