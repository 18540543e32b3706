"""Arrays to and from files and other libraries."""

from typing import Any

from ... import Tfg
from ..._messages import localize
from .._errors import checked
from ._array import NDArray


def _to_handle(array: Any) -> Any:
    if not isinstance(array, NDArray):
        raise TypeError(localize("save takes NDArrays, not %(type)s", type=type(array).__name__))
    return array.handle


@checked
def save(fname: Any, data: Any) -> None:
    """Writes an array, a list or a dict of arrays in MXNet's format, whatever the file's name."""
    if isinstance(data, dict):
        if not all(isinstance(name, str) for name in data):
            raise TypeError(localize("the names of saved arrays must be strings"))
        Tfg.save(fname, {name: _to_handle(array) for name, array in data.items()}, "params")
    elif isinstance(data, list | NDArray):
        Tfg.save(fname, [*map(_to_handle, data if isinstance(data, list) else [data])], "params")
    else:
        raise ValueError(
            localize("save takes an NDArray, a list of them, or a dict from names to them")
        )


@checked
def load(fname: Any) -> list[NDArray] | dict[str, NDArray]:
    """Reads a file's arrays onto cpu(0): a dict, or a list if they have no names."""
    arrays = Tfg.Bundle.load(fname, Tfg.cpu(0)).arrays
    if isinstance(arrays, dict) and arrays:
        return {name: NDArray(array) for name, array in arrays.items()}
    return [NDArray(array) for array in arrays]


def load_frombuffer(buf: bytes) -> list[NDArray] | dict[str, NDArray]:
    """Does what load() does, for a file's contents."""
    if not isinstance(buf, bytes | bytearray | memoryview):
        raise TypeError(
            localize("load_frombuffer takes bytes, not %(type)s", type=type(buf).__name__)
        )
    return load(buf)


def from_dlpack(dlpack: Any) -> NDArray:
    """An array with the memory of a DLPack capsule."""
    return NDArray(Tfg.from_dlpack(dlpack))


to_dlpack_for_read = to_dlpack_for_write = NDArray.to_dlpack_for_write
