"""Arrays, and a function for each MXNet operator that the library translates."""

import sys
from typing import Any

from ... import Tfg
from ..._messages import localize
from .._errors import checked, unsupported
from . import _operators, contrib, random, sparse
from ._array import NDArray
from ._cached_op import CachedOp
from ._creation import arange, array, empty, eye, full, linspace, ones, zeros
from ._custom import Custom
from ._files import (
    from_dlpack,
    load,
    load_frombuffer,
    save,
    to_dlpack_for_read,
    to_dlpack_for_write,
)
from ._functions import BINARY_FUNCTIONS, concatenate, moveaxis

__all__ = [
    "CachedOp",
    "Custom",
    "NDArray",
    "arange",
    "array",
    "concatenate",
    "contrib",
    "empty",
    "eye",
    "from_dlpack",
    "full",
    "linspace",
    "load",
    "load_frombuffer",
    "moveaxis",
    "ones",
    "random",
    "save",
    "sparse",
    "to_dlpack_for_read",
    "to_dlpack_for_write",
    "waitall",
    "zeros",
]

# Where MXNet keeps the operators whose names start with an underscore.
_internal = op = sys.modules[__name__]
_MISSING = ("image", "linalg")


@checked
def waitall() -> None:
    """Waits for all work pushed so far, and raises the first error not yet reported."""
    Tfg.Engine.get_default().wait_all()


def __getattr__(name: str) -> Any:
    if name in _MISSING:
        raise unsupported(f"nd.{name}")
    if name not in BINARY_FUNCTIONS and name not in _operators.NAMES:
        raise AttributeError(
            localize("tensorflow_g.mxnet does not support %(feature)s", feature=f"nd.{name}")
        )
    globals()[name] = BINARY_FUNCTIONS.get(name) or _operators.function(name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*__all__, *BINARY_FUNCTIONS, *_operators.NAMES})
