"""Turns Python's arguments into nodes of the library's MXNet dialect."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ... import Tfg
from ..._messages import localize
from ..._operators import name_arguments
from .._errors import checked
from ..ndarray._operators import list_arguments
from . import _symbol


def _format(value: Any) -> str:
    """As MXNet writes it into files."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, tuple | list | range):
        return f"({', '.join(map(_format, value))}{',' * (len(value) == 1)})"
    return np.dtype(value).name if isinstance(value, type) else str(value)


def format_attributes(attributes: Mapping[str, Any]) -> list[str]:
    return [f"{key}={_format(value)}" for key, value in attributes.items()]


def to_handles(symbols: Sequence[Any]) -> list[Any]:
    for symbol in symbols:
        if not isinstance(symbol, _symbol.Symbol):
            raise TypeError(localize("expected a Symbol, not %(type)s", type=type(symbol).__name__))
    return [symbol.handle for symbol in symbols]


@checked
def compose(
    operator: str,
    inputs: Sequence[Any],
    /,
    name: str | None = None,
    attr: Mapping[str, str] | None = None,
    **keywords: Any,
) -> Any:
    """Keywords that are symbols name inputs. The others are attributes."""
    named = {key: value for key, value in keywords.items() if isinstance(value, _symbol.Symbol)}
    attributes = {key: value for key, value in keywords.items() if key not in named}
    handles = to_handles([*inputs, *named.values()])
    texts = format_attributes({**(attr or {}), **attributes})
    return _symbol.Symbol(Tfg.mxnet_compose(operator, handles, [*named], texts, name))


def Custom(*data: Any, **keywords: Any) -> Any:
    """A node for the operator that is registered as `op_type`."""
    return compose("Custom", data, **keywords)


@cache
def function(name: str) -> Callable[..., Any]:
    inputs, positional = list_arguments(name)

    def call_variadic(*symbols: Any, **keywords: Any) -> Any:
        return compose(name, symbols, **keywords)

    def call(*arguments: Any, **keywords: Any) -> Any:
        name_arguments(name, positional, arguments, keywords)
        for key in (*inputs, "dtype", "ctx", "out"):
            if keywords.get(key) is None:
                keywords.pop(key, None)
        to_handles([keywords[key] for key in inputs if key in keywords])
        return compose(name, (), **keywords)

    result = call_variadic if inputs and inputs[0].startswith("*") else call
    result.__name__ = result.__qualname__ = name
    result.__doc__ = f"MXNet's {name}({', '.join([*positional, 'name', 'attr'])})."
    return result
