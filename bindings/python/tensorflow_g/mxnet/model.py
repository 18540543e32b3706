"""Checkpoints: PREFIX-symbol.json beside PREFIX-EPOCH.params."""

import logging
from collections import namedtuple
from collections.abc import Mapping
from typing import Any

from .._messages import localize
from . import ndarray, symbol
from .ndarray import NDArray

__all__ = ["BatchEndParam", "load_checkpoint", "load_params", "save_checkpoint"]

BatchEndParam = namedtuple("BatchEndParam", ["epoch", "nbatch", "eval_metric", "locals"])

Params = dict[str, NDArray]


def _write_params(
    path: str, arg_params: Mapping[str, NDArray], aux_params: Mapping[str, NDArray]
) -> None:
    kinds = {"arg": arg_params, "aux": aux_params}
    ndarray.save(path, {f"{k}:{name}": a for k, own in kinds.items() for name, a in own.items()})


def _read_params(path: str) -> tuple[Params, Params]:
    kinds: dict[str, Params] = {"arg": {}, "aux": {}}
    named = ndarray.load(path) or {}
    if not isinstance(named, dict):
        raise ValueError(localize("%(path)s: the arrays have no names", path=path))
    for key, array in named.items():
        kind, _, name = key.partition(":")
        if kind not in kinds:
            raise ValueError(
                localize(
                    "%(path)s: the name %(key)r begins with neither arg: nor aux:",
                    path=path,
                    key=key,
                )
            )
        kinds[kind][name] = array
    return kinds["arg"], kinds["aux"]


def save_checkpoint(
    prefix: str,
    epoch: int,
    symbol: Any,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    remove_amp_cast: bool = True,
) -> None:
    """Writes each file atomically. With no symbol, it writes the parameters alone."""
    path = f"{prefix}-{epoch:04d}.params"
    if symbol is not None:
        symbol.save(f"{prefix}-symbol.json")
    _write_params(path, arg_params, aux_params)
    logging.info('Saved checkpoint to "%s"', path)


def load_params(prefix: str, epoch: int) -> tuple[Params, Params]:
    return _read_params(f"{prefix}-{epoch:04d}.params")


def load_checkpoint(prefix: str, epoch: int) -> tuple[Any, Params, Params]:
    """Gives the symbol, its arguments' values and its auxiliary states."""
    return symbol.load(f"{prefix}-symbol.json"), *load_params(prefix, epoch)
