"""Turns Python's arguments into calls of the library's MXNet dialect."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from gi.repository import GLib

from ... import Tfg
from ..._messages import localize
from ..._operators import format_parameters, name_arguments
from ..base import MXNetError
from ..context import _to_context
from . import _array

NAMES = frozenset(name for name in Tfg.mxnet_list_operators() if name.isidentifier())

_invoke = Tfg.mxnet_invoke


def to_handles(arrays: Any) -> list[Any]:
    """For one array, several or None."""
    if not isinstance(arrays, list | tuple):
        arrays = () if arrays is None else (arrays,)
    for array in arrays:
        if not isinstance(array, _array.NDArray):
            raise TypeError(
                localize("expected an NDArray, not %(type)s", type=type(array).__name__)
            )
    return [array.handle for array in arrays]


def from_handles(handles: Sequence[Any]) -> Any:
    """One array, or a list of several."""
    return _array.NDArray(handles[0]) if len(handles) == 1 else [*map(_array.NDArray, handles)]


def invoke(
    name: str, inputs: Sequence[Any], /, out: Any = None, ctx: Any = None, **attributes: Any
) -> Any:
    texts = format_parameters(attributes)
    try:
        results = _invoke(name, to_handles(inputs), texts, to_handles(out), _to_context(ctx))
    except GLib.Error as error:
        raise MXNetError(error.message) from None
    return from_handles(results) if out is None else out


def list_arguments(name: str) -> tuple[list[str], list[str]]:
    """An operator's inputs, and all that it takes by position."""
    _, inputs, attributes = Tfg.mxnet_describe_operator(name)
    positional = [*inputs, *attributes]
    if not inputs:
        positional.insert(positional.index("dtype"), "ctx")
    return inputs, positional


@cache
def function(name: str) -> Callable[..., Any]:
    inputs, positional = list_arguments(name)

    def call_variadic(*arrays: Any, **keywords: Any) -> Any:
        keywords.pop("name", None)
        return invoke(name, arrays, **keywords)

    def call(*arguments: Any, **keywords: Any) -> Any:
        name_arguments(name, positional, arguments, keywords)
        arrays = [keywords.pop(key, None) for key in inputs]
        while arrays and arrays[-1] is None:
            arrays.pop()
        keywords.pop("name", None)
        return invoke(name, arrays, **keywords)

    result = call_variadic if inputs and inputs[0].startswith("*") else call
    result.__name__ = result.__qualname__ = name
    result.__doc__ = f"MXNet's {name}({', '.join([*positional, 'out'])})."
    return result
