"""Functions that make arrays."""

from typing import Any

import numpy as np

from ... import Tfg
from ..._sparse import is_scipy
from .._errors import checked
from ..context import Context, _to_context, current_context
from . import sparse
from ._array import NDArray
from ._operators import invoke

Shape = int | tuple[int, ...] | list[int]


@checked
def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    """Copies values into a new array. Anything but an NDArray becomes float32 by default."""
    context = _to_context(ctx or current_context())
    if isinstance(source_array, NDArray):
        return NDArray(Tfg.array(source_array.handle, dtype, context))
    if is_scipy(source_array):
        return sparse.array(source_array, ctx, dtype)
    values = np.atleast_1d(source_array)
    return NDArray(Tfg.array(values, "float32" if dtype is None else dtype, context))


def zeros(
    shape: Shape,
    ctx: Context | None = None,
    dtype: Any = None,
    stype: str | None = None,
    out: NDArray | None = None,
) -> NDArray:
    if stype not in (None, "default"):
        result = sparse.zeros(stype, shape, ctx, dtype)
        return result if out is None else result.copyto(out)
    return invoke("_zeros", (), out, ctx, shape=shape, dtype=dtype)


empty = zeros


def ones(
    shape: Shape, ctx: Context | None = None, dtype: Any = None, out: NDArray | None = None
) -> NDArray:
    return invoke("_ones", (), out, ctx, shape=shape, dtype=dtype)


def full(
    shape: Shape,
    val: float,
    ctx: Context | None = None,
    dtype: Any = None,
    out: NDArray | None = None,
) -> NDArray:
    return invoke("_full", (), out, ctx, shape=shape, dtype=dtype, value=val)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool | None = None,
    ctx: Context | None = None,
    dtype: Any = None,
) -> NDArray:
    bounds = {"start": start, "stop": stop, "step": step, "infer_range": bool(infer_range)}
    return invoke("_arange", (), None, ctx, repeat=repeat, dtype=dtype, **bounds)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    ctx: Context | None = None,
    dtype: Any = None,
) -> NDArray:
    return invoke(
        "_linspace", (), None, ctx, start=start, stop=stop, num=num, endpoint=endpoint, dtype=dtype
    )


def eye(N: int, M: int = 0, k: int = 0, ctx: Context | None = None, dtype: Any = None) -> NDArray:
    return invoke("_eye", (), None, ctx, N=N, M=M, k=k, dtype=dtype)
