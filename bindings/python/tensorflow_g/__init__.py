"""Tensors on a dependency engine.

Everything in `gi.repository.Tfg` is here too, and importing this needs no gi.require_version().
"""

import contextlib
import importlib
import os
from typing import Any

import gi
import gi.overrides

# Only an installation outside /usr has this module.
with contextlib.suppress(ModuleNotFoundError):
    importlib.import_module("_tensorflow_g_paths").add()

gi.require_version("Tfg", "1.0")

# PyGObject fixes its search path when it is imported, which may have been before we were on it.
_overrides = os.path.join(os.path.dirname(os.path.dirname(__file__)), "gi", "overrides")
if _overrides not in gi.overrides.__path__:
    gi.overrides.__path__.append(_overrides)

from gi.repository import Tfg

if not isinstance(Tfg, gi.overrides.OverridesProxyModule):
    raise ImportError("Tfg was loaded without its overrides; import tensorflow_g before it")


__all__ = ["Tfg"]


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(Tfg, name)


def __dir__() -> list[str]:
    return ["Tfg", *(name for name in dir(Tfg) if not name.startswith("_"))]
