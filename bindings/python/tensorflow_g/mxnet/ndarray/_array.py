"""MXNet's array, as a shell around ours."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gi.repository import GLib

from ... import Tfg
from ..._conversion import dtype_name
from ..._introspected import members_by_nick
from ..._messages import localize
from .._errors import checked
from ..base import MXNetError, numeric_types
from ..context import Context, _from_context
from . import _operators

Method = Callable[..., Any]

NUMPY_TYPES = {
    dtype: getattr(np, "bool_" if dtype == Tfg.DType.BOOL else dtype_name(dtype))
    for dtype in members_by_nick(Tfg.DType).values()
    if dtype != Tfg.DType.BFLOAT16
}

STYPES = ("default", "row_sparse", "csr")
_CLASS_NAMES = ("NDArray", "RowSparseNDArray", "CSRNDArray")

_EVERYTHING = slice(None)
GRAD_REQUESTS = members_by_nick(Tfg.GradRequest)
# The operators that are methods too, with the array as their first input.
METHODS = """
    abs arccos arccosh arcsin arcsinh arctan arctanh argmax argmax_channel argmin argsort
    broadcast_axes broadcast_like broadcast_to ceil clip cos cosh degrees exp expm1 fix flip floor
    log log10 log1p log2 log_softmax max mean min norm one_hot ones_like pad pick prod radians
    reciprocal relu repeat reshape_like rint round rsqrt sigmoid sign sin sinh slice slice_axis
    slice_like softmax softmin sort split sqrt square sum swapaxes take tan tanh tile topk transpose
    trunc zeros_like
"""


def combine(
    broadcast: str, scalar: str, array: Any, other: Any, reverse: bool = False, out: Any = None
) -> Any:
    """Applies the operator for two arrays, or the one for an array and a number."""
    if isinstance(other, NDArray):
        return _operators.invoke(broadcast, (other, array) if reverse else (array, other), out)
    if isinstance(other, numeric_types):
        return _operators.invoke(scalar, (array,), out, scalar=other)
    raise TypeError(localize("cannot combine an NDArray with %(type)s", type=type(other).__name__))


def _binary(broadcast: str, scalar: str, reverse: bool = False) -> Method:
    return lambda self, other: combine(broadcast, scalar, self, other, reverse)


def _arithmetic(broadcast: str, scalar: str, reversed_scalar: str) -> tuple[Method, Method, Method]:
    def in_place(self: Any, other: Any) -> Any:
        return combine(broadcast, scalar, self, other, out=self)

    return _binary(broadcast, scalar), _binary(broadcast, reversed_scalar, True), in_place


def _to_index(key: Any) -> Any:
    """MXNet's arrays of indices are usually floats."""
    if isinstance(key, tuple):
        return tuple(map(_to_index, key))
    if isinstance(key, NDArray):
        return key.handle if key.dtype is np.bool_ else key.handle.astype("int64")
    if isinstance(key, np.ndarray) and key.dtype.kind == "f":
        return key.astype(np.int64)
    return key


def _indexing_error(error: GLib.Error) -> Exception:
    is_index = error.matches(Tfg.error_quark(), Tfg.Error.INDEX)
    return (IndexError if is_index else MXNetError)(error.message)


class NDArray:
    """An array with MXNet's methods. NDArray(array) wraps a Tfg.NDArray, and `handle` gives it."""

    __slots__ = ("__weakref__", "handle")
    __array_priority__ = 1000.0

    def __init__(self, handle: Any) -> None:
        self.handle = handle

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.handle.get_shape())

    @property
    def ndim(self) -> int:
        return self.handle.get_ndim()

    @property
    def size(self) -> int:
        return self.handle.get_size()

    @property
    def dtype(self) -> Any:
        dtype = self.handle.get_dtype()
        return NUMPY_TYPES.get(dtype) or dtype_name(dtype)

    @property
    def context(self) -> Context:
        return _from_context(self.handle.get_context())

    ctx = context

    @property
    def stype(self) -> str:
        return STYPES[self.handle.get_storage_type()]

    def _get_component(self, name: str, *stypes: str) -> "NDArray":
        if self.stype not in stypes:
            raise AttributeError(
                localize(
                    "an array of storage type %(stype)s has no %(name)s",
                    stype=self.stype,
                    name=name,
                )
            )
        return NDArray(checked(getattr)(self.handle, name))

    @property
    def data(self) -> "NDArray":
        return self._get_component("data", "csr", "row_sparse")

    @property
    def indices(self) -> "NDArray":
        return self._get_component("indices", "csr", "row_sparse")

    @property
    def indptr(self) -> "NDArray":
        return self._get_component("indptr", "csr")

    @checked
    def check_format(self, full_check: bool = True) -> None:
        self.handle.check_format(full_check)

    @checked
    def asscipy(self) -> Any:
        import scipy.sparse

        return scipy.sparse.csr_matrix(self.handle.to_scipy())

    def retain(self, indices: "NDArray") -> "NDArray":
        return _operators.invoke("_sparse_retain", (self, indices))

    @property
    def T(self) -> "NDArray":
        return self if self.ndim < 2 else _operators.invoke("transpose", (self,))

    @property
    def grad(self) -> "NDArray | None":
        handle = self.handle.get_grad()
        return None if handle is None else NDArray(handle)

    @checked
    def wait_to_read(self) -> None:
        self.handle.wait()

    @checked
    def asnumpy(self) -> Any:
        return self.handle.numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError(localize("NumPy can only copy an NDArray"))
        return np.asarray(self.asnumpy(), dtype)

    @checked
    def to_dlpack_for_write(self) -> Any:
        """Waits, and gives a DLPack capsule with this very memory."""
        return self.handle.__dlpack__()

    to_dlpack_for_read = to_dlpack_for_write

    def asscalar(self) -> Any:
        if self.size != 1:
            raise ValueError(
                localize("an array of shape %(shape)s is not one number", shape=self.shape)
            )
        return self.asnumpy().reshape(-1)[0]

    def astype(self, dtype: Any, copy: bool = True) -> "NDArray":
        if not copy and dtype_name(dtype) == dtype_name(self.dtype):
            return self
        return _operators.invoke("Cast", (self,), dtype=dtype_name(dtype))

    def copy(self) -> "NDArray":
        return _operators.invoke("_copy", (self,))

    @checked
    def copyto(self, other: "NDArray | Context") -> "NDArray":
        if isinstance(other, Context):
            return NDArray(self.handle.copy_to_context(other.handle, 0))
        self.handle.copy_into(*_operators.to_handles([other]), 0)
        return other

    def as_in_context(self, context: Context) -> "NDArray":
        return self if context == self.context else self.copyto(context)

    def tostype(self, stype: str) -> "NDArray":
        return _operators.invoke("cast_storage", (self,), stype=stype)

    def reshape(self, *shape: Any, **keywords: Any) -> "NDArray":
        """A view. The shape, one sequence or integers, may hold MXNet's codes from 0 to -4."""
        if shape:
            keywords["shape"] = shape[0] if len(shape) == 1 else shape
        return _operators.invoke("NDArray.reshape", (self,), **keywords)

    def _reshaped(self, name: str, inplace: bool, **attributes: Any) -> "NDArray":
        result = _operators.invoke(name, (self,), **attributes)
        return self.reshape(result.shape) if inplace else result

    def flatten(self, inplace: bool = False) -> "NDArray":
        return self._reshaped("Flatten", inplace)

    def expand_dims(self, axis: int, inplace: bool = False) -> "NDArray":
        return self._reshaped("expand_dims", inplace, axis=axis)

    def squeeze(self, axis: Any = None, inplace: bool = False) -> "NDArray":
        return self._reshaped("squeeze", inplace, axis=axis)

    @checked
    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        if grad_req not in GRAD_REQUESTS:
            raise ValueError(
                localize("grad_req must be write, add or null, not %(value)r", value=grad_req)
            )
        self.handle.attach_grad(GRAD_REQUESTS[grad_req], stype)

    @checked
    def detach(self) -> "NDArray":
        return NDArray(self.handle.detach())

    @checked
    def backward(
        self, out_grad: "NDArray | None" = None, retain_graph: bool = False, train_mode: bool = True
    ) -> None:
        """Computes gradients. Each operator keeps the mode of its forward pass."""
        Tfg.backward(self.handle, _operators.to_handles(out_grad), retain_graph)

    def __getitem__(self, key: Any) -> "NDArray":
        try:
            if type(key) is int and self.stype == "csr":
                row = range(len(self))[key]
                key = slice(row, row + 1)
            part = self.handle[_to_index(key)]
            return NDArray(part if part.get_ndim() > 0 else part.reshape(1))
        except GLib.Error as error:
            raise _indexing_error(error) from None

    def __setitem__(self, key: Any, value: Any) -> None:
        handle = self.handle
        try:
            if not isinstance(value, NDArray):
                handle[_to_index(key)] = value
            elif type(key) is slice and key == _EVERYTHING:
                handle.assign("...", value.handle)
            else:
                handle[_to_index(key)] = value.handle
        except GLib.Error as error:
            if not isinstance(value, NDArray) or value.context == self.context:
                raise _indexing_error(error) from None
            self[key] = value.copyto(self.context)

    def __len__(self) -> int:
        return len(self.handle)

    def __iter__(self) -> Iterator["NDArray"]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> bool:
        return self.size > 0 and bool(self.asscalar())

    def __repr__(self) -> str:
        kind = self.handle.get_storage_type()
        values = "" if kind else f"\n{self.asnumpy()}"
        return f"{values}\n<{_CLASS_NAMES[kind]} {'x'.join(map(str, self.shape))} @{self.context}>"

    def __reduce__(self) -> Any:
        if self.stype == "default":
            return _restore, (self.asnumpy(), self.context)
        parts = [self.data, self.indices, *([self.indptr] if self.stype == "csr" else ())]
        return _restore_sparse, (tuple(part.asnumpy() for part in parts), self.shape, self.context)

    __add__, __radd__, __iadd__ = _arithmetic("broadcast_add", "_plus_scalar", "_plus_scalar")
    __sub__, __rsub__, __isub__ = _arithmetic("broadcast_sub", "_minus_scalar", "_rminus_scalar")
    __mul__, __rmul__, __imul__ = _arithmetic("broadcast_mul", "_mul_scalar", "_mul_scalar")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(
        "broadcast_div", "_div_scalar", "_rdiv_scalar"
    )
    __mod__, __rmod__, __imod__ = _arithmetic("broadcast_mod", "_mod_scalar", "_rmod_scalar")
    __pow__ = _binary("broadcast_power", "_power_scalar")
    __rpow__ = _binary("broadcast_power", "_rpower_scalar", True)

    __eq__ = _binary("broadcast_equal", "_equal_scalar")
    __ne__ = _binary("broadcast_not_equal", "_not_equal_scalar")
    __lt__ = _binary("broadcast_lesser", "_lesser_scalar")
    __le__ = _binary("broadcast_lesser_equal", "_lesser_equal_scalar")
    __gt__ = _binary("broadcast_greater", "_greater_scalar")
    __ge__ = _binary("broadcast_greater_equal", "_greater_equal_scalar")
    __hash__ = object.__hash__

    def __neg__(self) -> "NDArray":
        return _operators.invoke("negative", (self,))

    def __abs__(self) -> "NDArray":
        return _operators.invoke("abs", (self,))


def _restore(values: Any, ctx: Context) -> NDArray:
    return NDArray(Tfg.array(values, None, ctx.handle))


def _restore_sparse(parts: tuple[Any, ...], shape: tuple[int, ...], ctx: Context) -> NDArray:
    constructor = Tfg.csr_array if len(parts) == 3 else Tfg.row_sparse_array
    return NDArray(constructor(parts, shape, None, ctx.handle))


def _method(name: str) -> Method:
    return lambda *arguments, **keywords: _operators.function(name)(*arguments, **keywords)


for _name in METHODS.split():
    setattr(NDArray, _name, _method(_name))
