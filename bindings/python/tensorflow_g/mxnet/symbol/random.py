"""Nodes that draw new random numbers in each pass."""

from typing import Any

from ._operators import function

__all__ = ["normal", "randint", "randn", "shuffle", "uniform"]

uniform = function("_random_uniform")
normal = function("_random_normal")
randint = function("_random_randint")
shuffle = function("_shuffle")


def randn(*shape: int, **keywords: Any) -> Any:
    return normal(shape=shape, **keywords)
