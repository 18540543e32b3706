"""Text files as mx.io's iterators take them."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import Tfg
from .._messages import localize, localize_count
from ._errors import unsupported
from .base import MXNetError


def _to_shape(shape: int | Sequence[int]) -> tuple[int, ...]:
    return (shape,) if isinstance(shape, int) else tuple(shape)


def _list_files(path: Any) -> list[Any]:
    """A folder stands for the files in it."""
    files = sorted(Path(path).glob("[!.]*")) if os.path.isdir(path) else [path]
    if not files:
        raise MXNetError(localize("the folder %(path)s has no files", path=path))
    return files


def read_csv(path: Any, extents: int | Sequence[int], dtype: Any) -> Any:
    shape, parts = _to_shape(extents), []
    for file in _list_files(path):
        rows = Tfg.Table.load(file).read_numbers(None, dtype or "float32", Tfg.cpu(0))
        if rows.shape[1] != math.prod(shape):
            raise MXNetError(
                localize_count(
                    "%(file)s has %(count)d column, which does not fit shape %(shape)s",
                    "%(file)s has %(count)d columns, which do not fit shape %(shape)s",
                    rows.shape[1],
                    file=file,
                    shape=shape,
                )
            )
        parts.append(rows.reshape(-1, *shape))
    return parts[0] if len(parts) == 1 else Tfg.concatenate(parts, 0)


def read_libsvm(path: Any, extents: int | Sequence[int]) -> tuple[Any, Any]:
    shape = _to_shape(extents)
    if len(shape) != 1:
        raise MXNetError(
            localize("a sample of a LibSVM file has one axis, not the shape %(shape)s", shape=shape)
        )
    if os.path.isdir(path):
        raise unsupported(localize("a folder of LibSVM files"))
    with Tfg.cpu(0):
        return Tfg.load_libsvm(path, shape[0], zero_based=True)
