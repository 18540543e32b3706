"""MXNet's functions that only choose an operator."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._array import NDArray, combine
from ._operators import invoke

Binary = Callable[[Any, Any], Any]


def _either_order(
    stem: str, on_numbers: Binary, scalar: str = "", reversed_scalar: str = ""
) -> Binary:
    scalar = scalar or stem

    def function(lhs: Any, rhs: Any) -> Any:
        if isinstance(lhs, NDArray):
            return combine(f"broadcast_{stem}", f"_{scalar}_scalar", lhs, rhs)
        if isinstance(rhs, NDArray):
            return combine(
                f"broadcast_{stem}", f"_{reversed_scalar or scalar}_scalar", rhs, lhs, True
            )
        return on_numbers(lhs, rhs)

    return function


BINARY_FUNCTIONS = {
    "add": _either_order("add", operator.add, "plus"),
    "subtract": _either_order("sub", operator.sub, "minus", "rminus"),
    "multiply": _either_order("mul", operator.mul),
    "divide": _either_order("div", operator.truediv, "div", "rdiv"),
    "true_divide": _either_order("div", operator.truediv, "div", "rdiv"),
    "modulo": _either_order("mod", operator.mod, "mod", "rmod"),
    "power": _either_order("power", operator.pow, "power", "rpower"),
    "maximum": _either_order("maximum", max),
    "minimum": _either_order("minimum", min),
    "equal": _either_order("equal", operator.eq),
    "not_equal": _either_order("not_equal", operator.ne),
    "greater": _either_order("greater", operator.gt, "greater", "lesser"),
    "greater_equal": _either_order("greater_equal", operator.ge, "greater_equal", "lesser_equal"),
    "lesser": _either_order("lesser", operator.lt, "lesser", "greater"),
    "lesser_equal": _either_order("lesser_equal", operator.le, "lesser_equal", "greater_equal"),
    "logical_and": _either_order("logical_and", np.logical_and),
    "logical_or": _either_order("logical_or", np.logical_or),
    "logical_xor": _either_order("logical_xor", np.logical_xor),
}


def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> NDArray:
    if len(arrays) == 1 and not always_copy:
        return arrays[0]
    return invoke("Concat", arrays, dim=axis)


def moveaxis(tensor: NDArray, source: Any, destination: Any) -> NDArray:
    # NumPy works out the order, on an empty array whose extents number its axes.
    axes = np.moveaxis(np.empty(range(tensor.ndim)), source, destination).shape
    return invoke("transpose", (tensor,), axes=axes)
