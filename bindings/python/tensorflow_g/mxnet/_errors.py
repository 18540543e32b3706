"""Raises errors as MXNet does."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from gi.repository import GLib

from .._messages import localize
from .base import MXNetError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def unsupported(feature: str) -> MXNetError:
    return MXNetError(localize("tensorflow_g.mxnet does not support %(feature)s", feature=feature))


def checked(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Makes a function raise the library's errors as MXNetError."""

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        try:
            return function(*arguments, **keywords)
        except GLib.Error as error:
            raise MXNetError(error.message) from None

    return call
