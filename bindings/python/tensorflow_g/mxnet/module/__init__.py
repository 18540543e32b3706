"""A symbol with its parameters and its optimizer, on one context or several."""

from typing import NoReturn

from ..._messages import localize
from .._errors import unsupported
from ._loops import BaseModule
from ._module import Module

__all__ = ["BaseModule", "Module"]


def __getattr__(name: str) -> NoReturn:
    if name in ("BucketingModule", "SequentialModule", "PythonModule", "PythonLossModule"):
        raise unsupported(localize("other kinds of module (mx.mod.%(name)s)", name=name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
