"""CSR and row-sparse arrays. Every function of `nd` takes them, and is offered here too."""

from typing import Any

from ... import Tfg, _sparse
from ..._conversion import to_dtype
from ..._messages import localize
from .. import ndarray
from .._errors import checked
from ..context import Context, _to_context, current_context
from ._array import NDArray

__all__ = [
    "BaseSparseNDArray",
    "CSRNDArray",
    "RowSparseNDArray",
    "array",
    "csr_matrix",
    "empty",
    "row_sparse_array",
    "zeros",
]

INTERNAL_NAMES = {"retain": "_sparse_retain", "adagrad_update": "_sparse_adagrad_update"}


class _ByStorage(type):
    """One class wraps every array; those of this kind only tell the storage types apart."""

    stypes: tuple[str, ...]

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, NDArray) and value.stype in cls.stypes


class BaseSparseNDArray(NDArray, metaclass=_ByStorage):
    stypes: tuple[str, ...] = ("csr", "row_sparse")


class CSRNDArray(BaseSparseNDArray):
    stypes = ("csr",)


class RowSparseNDArray(BaseSparseNDArray):
    stypes = ("row_sparse",)


def _unwrap(value: Any) -> Any:
    return value.handle if isinstance(value, NDArray) else value


def _to_indices(value: Any, context: Any) -> Any:
    """MXNet's indices are often floats."""
    if isinstance(value, tuple) and value and hasattr(value[0], "__len__"):
        return tuple(_to_indices(item, context) for item in value)
    return Tfg.array(_unwrap(value), "int64", context)


def _make(constructor: Any, source: Any, shape: Any, ctx: Context | None, dtype: Any) -> NDArray:
    context = _to_context(ctx or current_context())
    has_components = isinstance(source, tuple) and hasattr(source[0], "__len__")
    values = source[0] if has_components else source
    if dtype is None and not hasattr(values, "dtype"):
        dtype = "float32"
    if has_components:
        source = (_unwrap(values), *(_to_indices(item, context) for item in source[1:]))
    return NDArray(constructor(_unwrap(source), shape, dtype, context))


@checked
def csr_matrix(
    arg1: Any, shape: Any = None, ctx: Context | None = None, dtype: Any = None
) -> NDArray:
    """From (data, indices, indptr), (data, (row, col)), a shape, or a dense or sparse matrix."""
    return _make(Tfg.csr_array, arg1, shape, ctx, dtype)


@checked
def row_sparse_array(
    arg1: Any, shape: Any = None, ctx: Context | None = None, dtype: Any = None
) -> NDArray:
    """From (data, indices), a shape, or a dense or sparse array."""
    return _make(Tfg.row_sparse_array, arg1, shape, ctx, dtype)


@checked
def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """Copies a sparse array of ours or of SciPy's."""
    if not isinstance(source_array, BaseSparseNDArray) and not _sparse.is_scipy(source_array):
        raise ValueError(localize("the source must be sparse; use tostype() to cast a dense array"))
    return NDArray(Tfg.array(_unwrap(source_array), dtype, _to_context(ctx or current_context())))


@checked
def zeros(stype: str, shape: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    handle = Tfg.NDArray.new_sparse(
        _sparse.to_storage_type(stype),
        shape if hasattr(shape, "__len__") else (shape,),
        to_dtype("float32" if dtype is None else dtype),
        _to_context(ctx or current_context()),
    )
    return NDArray(handle)


empty = zeros


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(ndarray, INTERNAL_NAMES.get(name, name))
