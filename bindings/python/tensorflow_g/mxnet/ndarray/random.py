"""Random arrays. The shape, dtype and context default to those of `out`."""

from typing import Any

from ..._messages import localize
from .._errors import unsupported
from ..context import Context
from ._array import NDArray
from ._operators import invoke

__all__ = ["normal", "randint", "randn", "shuffle", "uniform"]


def _draw(
    name: str, shape: Any, dtype: Any, ctx: Context | None, out: NDArray | None, **parameters: Any
) -> NDArray:
    if any(isinstance(value, NDArray) for value in parameters.values()):
        raise unsupported(localize("arrays as the parameters of a distribution"))
    if out is not None:
        shape = out.shape if shape is None else shape
        dtype = out.dtype if dtype is None else dtype
    return invoke(name, (), out, ctx, shape=shape, dtype=dtype, **parameters)


def uniform(
    low: float = 0,
    high: float = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> NDArray:
    return _draw("_random_uniform", shape, dtype, ctx, out, low=low, high=high)


def normal(
    loc: float = 0,
    scale: float = 1,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> NDArray:
    return _draw("_random_normal", shape, dtype, ctx, out, loc=loc, scale=scale)


def randn(*shape: int, **keywords: Any) -> NDArray:
    return normal(shape=shape, **keywords)


def randint(
    low: int,
    high: int,
    shape: Any = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
) -> NDArray:
    return _draw("_random_randint", shape, dtype, ctx, out, low=low, high=high)


def shuffle(data: NDArray, out: NDArray | None = None) -> NDArray:
    """Puts the first axis in a random order."""
    return invoke("_shuffle", (data,), out)


def __getattr__(name: str) -> Any:
    raise AttributeError(
        localize("tensorflow_g.mxnet does not support %(feature)s", feature=f"nd.random.{name}")
    )
