"""NDArray's attributes, reads and NumPy interface."""

from __future__ import annotations

import contextlib
import operator
from typing import Any

from gi.repository import GLib

from . import _autograd, _conversion, _waits
from ._arithmetic import ArithmeticMixin
from ._dlpack import DLPackMixin
from ._engine import WaitMixin
from ._indexing import IndexingMixin
from ._introspected import Array, Context, raw, to_member
from ._messages import localize
from ._shortcuts import shorten
from ._sparse import SparseMixin, to_storage_type
from ._types import DTypeLike, NumPyArray, Shape

_NDArray = raw.NDArray


def _as_sequence(arguments: tuple[Any, ...]) -> Any:
    """Reads f(2, 3) as f((2, 3))."""
    if len(arguments) != 1 or getattr(arguments[0], "ndim", 1) == 0:
        return arguments
    return arguments[0] if arguments[0] is None or hasattr(arguments[0], "__len__") else arguments


class NDArrayMixin(ArithmeticMixin, DLPackMixin, IndexingMixin, SparseMixin, WaitMixin):
    wait = shorten("wait", WaitMixin.wait, _waits.SLICE_US)

    @property
    def shape(self: Array) -> tuple[int, ...]:
        return tuple(self.get_shape())

    @property
    def ndim(self: Array) -> int:
        return self.get_ndim()

    @property
    def size(self: Array) -> int:
        return self.get_size()

    @property
    def dtype(self: Array) -> raw.DType:
        return self.get_dtype()

    @property
    def context(self: Array) -> Context:
        return self.get_context()

    @property
    def grad(self: Array) -> Array | Any:
        """The gradient, or None before attach_grad()."""
        # Any in place of None spares typed programs a check at every use.
        return self.get_grad()

    @grad.setter
    def grad(self: Array, values: Any) -> None:
        # `x.grad *= 2` ends by assigning the gradient to itself.
        if values is not self.get_grad():
            raise AttributeError(localize("a gradient cannot be replaced; assign to grad[...]"))

    @property
    def T(self: Array) -> Array:
        return self.transpose()

    def reshape(self, *shape: Shape) -> Array:
        """A view with another shape, given as one sequence or as integers; one may be -1."""
        return _NDArray.reshape(self, _as_sequence(shape))

    def transpose(self, *axes: Shape | None) -> Array:
        """Permutes the axes, given as one sequence or as integers; by default reverses them."""
        return _NDArray.transpose(self, _as_sequence(axes))

    def astype(self, dtype: DTypeLike) -> Array:
        """A copy in another dtype."""
        return _NDArray.astype(self, _conversion.to_dtype(dtype))

    astype = shorten("astype", astype)

    def attach_grad(
        self,
        request: raw.GradRequest | str = raw.GradRequest.WRITE,
        storage_type: raw.StorageType | str | None = None,
    ) -> bool:
        """Makes backward() compute this array's gradient, by default in its own storage type."""
        request = to_member(raw.GradRequest, request)
        if storage_type is not None:
            return _NDArray.attach_grad_as(self, request, to_storage_type(storage_type))
        return _NDArray.attach_grad(self, request)

    def backward(self, head_grad: Array | None = None, retain_graph: bool = False) -> bool:
        """Computes the gradients of this recorded array. The head gradient defaults to ones."""
        if head_grad is None and not retain_graph:
            return _NDArray.backward(self)
        return _autograd.backward(self, head_grad, retain_graph)

    def numpy(self) -> NumPyArray:
        """Waits, and copies the values into a NumPy array; bfloat16 becomes float32."""
        return _conversion.to_numpy(self)

    def numpy_view(self, writable: bool = False) -> NumPyArray:
        """Waits, and gives NumPy this very memory. The engine does not order NumPy's accesses."""
        return _conversion.to_numpy_view(self, writable)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NumPyArray:
        if copy is False and not _conversion.is_viewable(self):
            raise ValueError(
                localize("a sparse, bfloat16 or GPU array cannot reach NumPy without a copy")
            )
        values = self.numpy_view() if copy is False else self.numpy()
        if dtype is None or dtype == values.dtype:
            return values
        if copy is False:
            raise ValueError(
                localize(
                    "cannot turn %(source)s into %(dtype)s without a copy",
                    source=values.dtype,
                    dtype=dtype,
                )
            )
        return values.astype(dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        from ._numpy import call_ufunc

        return call_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        from ._numpy import call_function

        return call_function(func, types, args, kwargs)

    def tolist(self) -> Any:
        """Waits, and gives the values as nested lists."""
        return self.numpy().tolist()

    def item(self) -> bool | int | float:
        """Waits, and gives the only element as a Python number."""
        return _conversion.to_number(self)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self: Array) -> int:
        if self.get_ndim() != 0 or "int" not in _conversion.dtype_name(self.get_dtype()):
            raise TypeError(localize("only a 0-d array of integers is an index"))
        return operator.index(self.item())

    def __format__(self: Array, specification: str) -> str:
        return format(self.item(), specification) if specification else str(self)

    def __repr__(self) -> str:
        return self.to_string()

    def __copy__(self) -> Array:
        return _conversion.array(self)

    def __deepcopy__(self, memo: object) -> Array:
        return _conversion.array(self)

    # The C reads would wait too, but not so that Ctrl-C ends it.

    def to_bytes(self) -> GLib.Bytes:
        self.wait()
        return _NDArray.to_bytes(self)

    def to_value(self) -> float:
        self.wait()
        return _NDArray.to_value(self)

    def to_values(self) -> list[float]:
        self.wait()
        return _NDArray.to_values(self)

    def to_string(self) -> str:
        # The text tells of any error.
        with contextlib.suppress(GLib.Error):
            self.wait()
        return _NDArray.to_string(self)

    def map(self, access: raw.Access) -> raw.Mapping:
        # An overwrite clears the array's error; any other access meets it again below.
        with contextlib.suppress(GLib.Error):
            self.wait() if access == raw.Access.READ else self.wait_to_write()
        return _NDArray.map(self, access)


class MappingMixin:
    def __enter__(self) -> raw.Mapping:
        return self

    def __exit__(self: Any, *exception: object) -> None:
        self.unmap()
