"""The library as introspection gives it, before any override."""

from typing import Any

from gi.module import get_introspection_module
from gi.repository import GLib

raw: Any = get_introspection_module("Tfg")

# Objects of the introspected classes, about which mypy can know nothing.
Array = Any
Context = Any


def new_error(code: int, message: str) -> GLib.Error:
    return GLib.Error.new_literal(raw.error_quark(), message, code)
