"""Functions that make symbols from something else than one operator's arguments."""

import operator
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ... import Tfg
from ..._conversion import to_dtype
from ..._messages import localize
from .._errors import checked
from ..ndarray._custom import DTYPE_FLAGS
from ._operators import compose, format_attributes, to_handles
from ._symbol import Symbol, combine

_STORAGE_FLAGS = {"default": 0, "row_sparse": 1, "csr": 2}


@checked
def var(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Sequence[int] | None = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: Any = None,
    init: Any = None,
    stype: str | None = None,
    **others: Any,
) -> Symbol:
    """An input of a graph. In the shape, 0 is an extent that is left to inference."""
    if not isinstance(name, str):
        raise TypeError(
            localize("a variable's name is a string, not %(type)s", type=type(name).__name__)
        )
    for key in others:
        if not (key.startswith("__") and key.endswith("__")):
            raise ValueError(
                localize("the attribute %(key)r must be written '__%(key)s__'", key=key)
            )
    declared = {
        "__shape__": shape,
        "__lr_mult__": lr_mult,
        "__wd_mult__": wd_mult,
        "__dtype__": None if dtype is None else DTYPE_FLAGS[to_dtype(dtype)],
        "__init__": init if init is None or isinstance(init, str) else init.dumps(),
        "__storage_type__": None if stype is None else _STORAGE_FLAGS[stype],
    }
    given = {key: value for key, value in declared.items() if value is not None}
    return Symbol(Tfg.mxnet_declare(name, format_attributes({**(attr or {}), **given, **others})))


Variable = var


@checked
def Group(symbols: Sequence[Symbol]) -> Symbol:
    """One symbol with the outputs of several."""
    return Symbol(Tfg.Symbol.new_group(to_handles([*symbols])))


@checked
def load(fname: "str | os.PathLike[str]") -> Symbol:
    return Symbol(Tfg.Symbol.load(fname))


@checked
def load_json(json_str: str) -> Symbol:
    return Symbol(Tfg.Symbol.new_from_json(json_str))


fromjson = load_json


def _create(name: str, dtype: Any, /, **keywords: Any) -> Symbol:
    return compose(name, (), dtype="float32" if dtype is None else dtype, **keywords)


def zeros(shape: Any, dtype: Any = None, **keywords: Any) -> Symbol:
    return _create("_zeros", dtype, shape=shape, **keywords)


def ones(shape: Any, dtype: Any = None, **keywords: Any) -> Symbol:
    return _create("_ones", dtype, shape=shape, **keywords)


def full(shape: Any, val: float, dtype: Any = None, **keywords: Any) -> Symbol:
    return _create("_full", dtype, shape=shape, value=float(val), **keywords)


def eye(N: int, M: int = 0, k: int = 0, dtype: Any = None, **keywords: Any) -> Symbol:
    return _create("_eye", dtype, N=N, M=M, k=k, **keywords)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    name: str | None = None,
    dtype: Any = None,
) -> Symbol:
    bounds = {"start": start, "stop": stop, "step": step, "infer_range": infer_range}
    return _create("_arange", dtype, repeat=repeat, name=name, **bounds)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    name: str | None = None,
    dtype: Any = None,
) -> Symbol:
    return _create(
        "_linspace", dtype, start=start, stop=stop, num=num, endpoint=endpoint, name=name
    )


Binary = Callable[[Any, Any], Any]


def _either_order(name: str, reversed_name: str, on_numbers: Binary) -> Binary:
    def function(left: Any, right: Any) -> Any:
        if isinstance(left, Symbol):
            return combine(name, f"{name}Scalar", left, right)
        if isinstance(right, Symbol):
            return combine(name, f"{reversed_name}Scalar", right, left)
        return on_numbers(left, right)

    return function


BINARY_FUNCTIONS = {
    "pow": _either_order("_Power", "_RPower", operator.pow),
    "power": _either_order("_Power", "_RPower", operator.pow),
    "maximum": _either_order("_Maximum", "_Maximum", max),
    "minimum": _either_order("_Minimum", "_Minimum", min),
}
