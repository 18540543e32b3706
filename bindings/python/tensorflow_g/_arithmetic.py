"""Python's operators on arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._conversion import array, is_numpy
from ._introspected import Array, raw
from ._operators import NUMBERS
from ._shortcuts import shorten
from ._types import ArrayLike

_invoke = raw.invoke
_invoke_full = raw.invoke_full
_NDArray = raw.NDArray

Binary = Callable[[Array, Any], Array]


def _operands(name: str, self: Array, other: Any, reverse: bool) -> Any:
    """The inputs and parameters of `self ∘ other`, or None if other is no operand."""
    if not isinstance(other, _NDArray):
        # NumPy's scalars have a dtype, which takes part in promotion; Python's have only a kind.
        if isinstance(other, NUMBERS) and not is_numpy(other) and name != "matmul":
            number = other if type(other) in NUMBERS else other + 0
            return [self], [f"scalar={number}", f"reverse={reverse}"]
        if not (is_numpy(other) or isinstance(other, list | tuple)):
            return None
        other = array(other, None, self.get_context())
    return [other, self] if reverse else [self, other], None


def _general(name: str, reverse: bool) -> Binary:
    def method(self: Array, other: ArrayLike) -> Array:
        call = _operands(name, self, other, reverse)
        return NotImplemented if call is None else _invoke(name, *call)

    return method


def _binary(name: str) -> Binary:
    general = _general(name, False)
    # A typed method has no lists to marshal.
    typed = getattr(_NDArray, name, None) or (lambda a, b: _invoke(name, (a, b), None))

    def method(self: Array, other: ArrayLike) -> Array:
        kind = type(other)
        if kind is type(self):
            return typed(self, other)
        if (kind is float or kind is int) and name != "matmul":
            return _invoke(name, (self,), [f"scalar={other}"])
        return general(self, other)

    return shorten("binary", method, name, name != "matmul")


def _in_place(name: str) -> Binary:
    def method(self: Array, other: ArrayLike) -> Array:
        call = _operands(name, self, other, False)
        if call is None:
            return NotImplemented
        _invoke_full(name, call[0], call[1], (self,), None, 0)
        return self

    return shorten("in_place", method, name, name != "matmul")


def _all_forms(name: str) -> tuple[Binary, Binary, Binary]:
    reflected = shorten("reflected", _general(name, True), name, name != "matmul")
    return _binary(name), reflected, _in_place(name)


def _unary(name: str) -> Callable[[Array], Array]:
    def method(self: Array) -> Array:
        return _invoke(name, (self,), None)

    return shorten("function", method, name, 1, False, 1, frozenset(), ())


class ArithmeticMixin:
    # Makes SciPy's and pandas's operators leave `value + array` to us.
    __array_priority__ = 1000

    __add__, __radd__, __iadd__ = _all_forms("add")
    __sub__, __rsub__, __isub__ = _all_forms("subtract")
    __mul__, __rmul__, __imul__ = _all_forms("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _all_forms("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _all_forms("floor_divide")
    __mod__, __rmod__, __imod__ = _all_forms("remainder")
    __pow__, __rpow__, __ipow__ = _all_forms("power")
    __matmul__, __rmatmul__, __imatmul__ = _all_forms("matmul")
    __and__, __rand__, __iand__ = _all_forms("bitwise_and")
    __or__, __ror__, __ior__ = _all_forms("bitwise_or")
    __xor__, __rxor__, __ixor__ = _all_forms("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _all_forms("left_shift")
    __rshift__, __rrshift__, __irshift__ = _all_forms("right_shift")

    __eq__ = _binary("equal")
    __ne__ = _binary("not_equal")
    __lt__ = _binary("less")
    __le__ = _binary("less_equal")
    __gt__ = _binary("greater")
    __ge__ = _binary("greater_equal")
    __hash__ = object.__hash__

    __neg__ = _unary("negative")
    __pos__ = _unary("copy")
    __abs__ = _unary("abs")
    __invert__ = _unary("invert")
