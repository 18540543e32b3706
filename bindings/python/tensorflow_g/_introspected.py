"""The library as introspection gives it, before any override."""

import itertools
from collections.abc import Iterable
from typing import Annotated, Any

from gi.module import get_introspection_module
from gi.repository import GLib

from ._messages import localize

raw: Any = get_introspection_module("Tfg")
_MOST_LISTED = 20

# Objects of introspected classes, which only the generated stubs describe: see _types.py.
Array = Annotated[Any, "NDArray"]
Context = Annotated[Any, "Context"]


def members_by_nick(enum: Any) -> dict[str, Any]:
    # Newer versions of PyGObject make enumerations of Python's own kind.
    members = enum.__members__ if hasattr(enum, "__members__") else enum.__enum_values__
    return {member.value_nick: member for member in members.values()}


def new_error(code: int, message: str) -> GLib.Error:
    return GLib.Error.new_literal(raw.error_quark(), message, code)


def to_member(enum: Any, value: Any) -> Any:
    """A value of an enumeration, for itself or for its nickname."""
    if not isinstance(value, str):
        return value
    members = members_by_nick(enum)
    if value not in members:
        raise new_error(raw.Error.INVALID_ARGUMENT, describe_unknown(value, members))
    return members[value]


def describe_unknown(name: object, known: Iterable[str]) -> str:
    names = list(itertools.islice(known, _MOST_LISTED + 1))
    names[_MOST_LISTED:] = ["…"] * len(names[_MOST_LISTED:])
    return localize("there is no %(name)r among: %(names)s", name=name, names=", ".join(names))
