"""Attributes for all the nodes that a block makes."""

from .. import Tfg
from .._messages import localize
from ._errors import checked

__all__ = ["AttrScope"]

# The library keeps these without the underscores that MXNet's files put around them.
SETTINGS = ("ctx_group", "lr_mult", "wd_mult", "force_mirroring", "mirror_stage")


class AttrScope:
    """`with AttrScope(ctx_group="dev1"):`. Inner scopes, and a node's own attributes, win."""

    def __init__(self, **attributes: str) -> None:
        if not all(isinstance(value, str) for value in attributes.values()):
            raise ValueError(localize("attributes must be strings"))
        self._texts = [
            f"{key.strip('_') if key.strip('_') in SETTINGS else key}={value}"
            for key, value in attributes.items()
        ]

    @checked
    def __enter__(self) -> "AttrScope":
        Tfg.Symbol.push_scope(self._texts, None)
        return self

    @checked
    def __exit__(self, *exception: object) -> None:
        Tfg.Symbol.pop_scope()
