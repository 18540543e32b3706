"""Names for the nodes that a block makes."""

from .. import Tfg
from ._errors import checked

__all__ = ["NameManager", "Prefix"]


class NameManager:
    """In a `with` block, nodes without a name are numbered from 0 again."""

    _prefix = ""

    @checked
    def __enter__(self) -> "NameManager":
        Tfg.Symbol.push_scope(None, self._prefix)
        return self

    @checked
    def __exit__(self, *exception: object) -> None:
        Tfg.Symbol.pop_scope()


class Prefix(NameManager):
    """Also puts a prefix before the name of each operator's node."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
