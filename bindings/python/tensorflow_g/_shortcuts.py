"""The optional extension module, which makes the commonest calls without introspection."""

import functools
import importlib
import os
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar, cast

from ._introspected import raw

Function = TypeVar("Function", bound=Callable[..., Any])


def _load() -> ModuleType | None:
    if os.environ.get("TFG_PYTHON_EXTENSION") == "0":
        return None
    # Introspection knows where the library is, and the dynamic linker may not.
    raw.get_version()
    try:
        return importlib.import_module("_tensorflow_g")
    except ModuleNotFoundError:
        return None


extension = _load()


def shorten(form: str, general: Function, *details: object) -> Function:
    """A function that does what `general` does, and calls it for all but the simplest arguments."""
    if extension is None:
        return general
    shortcut = getattr(extension, form)(general, *details)
    return cast(Function, functools.update_wrapper(shortcut, general))


def shorten_getters() -> None:
    """Replaces the introspected methods that only look something up."""
    for index, (class_name, name) in enumerate(extension.list_getters() if extension else ()):
        cls = getattr(raw, class_name)
        setattr(cls, name, shorten("getter", getattr(cls, name), index))
