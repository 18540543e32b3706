"""Brackets on arrays. C parses an index as text, in which "?" stands for an array."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

from ._conversion import array, is_numpy
from ._introspected import Array, raw
from ._messages import localize
from ._operators import NUMBERS, function
from ._shortcuts import shorten
from ._types import ArrayLike, Index

_NDArray = raw.NDArray
_LARGEST = 2**63 - 1


def _format_bound(bound: Any) -> str:
    return "" if bound is None else str(max(-_LARGEST, min(operator.index(bound), _LARGEST)))


def _to_index_array(self: Array, item: Any) -> Array:
    if isinstance(item, _NDArray):
        return item
    indices = array(item, None, self.get_context())
    # A list without numbers would be of floats.
    return indices.astype("int64") if indices.size == 0 and not is_numpy(item) else indices


def _format_index(self: Array, index: Any) -> tuple[str, list[Array]]:
    parts, arrays = [], []
    for item in index if isinstance(index, tuple) else (index,):
        if isinstance(item, slice):
            parts.append(":".join(map(_format_bound, (item.start, item.stop, item.step))))
        elif item is None or item is Ellipsis:
            parts.append("None" if item is None else "...")
        elif isinstance(item, _NDArray | list | tuple | range | bool) or (
            is_numpy(item) and (item.ndim > 0 or item.dtype.kind == "b")
        ):
            parts.append("?")
            arrays.append(_to_index_array(self, item))
        else:
            parts.append(str(operator.index(item)))
    return ",".join(parts) or "...", arrays


class IndexingMixin:
    def __len__(self: Array) -> int:
        shape = self.get_shape()
        if not shape:
            raise TypeError(localize("a 0-d array has no length"))
        return shape[0]

    def __iter__(self: Array) -> Iterator[Array]:
        return map(self.at, range(len(self)))

    def __contains__(self: Array, value: Any) -> bool:
        return bool(function("any")(function("equal")(self, value)))

    def __getitem__(self: Array, index: Index) -> Array:
        if type(index) is int and abs(index) <= _LARGEST:
            return self.at(index)
        return self.index_full(*_format_index(self, index))

    __getitem__ = shorten("index", __getitem__)

    def __setitem__(self: Array, index: Index, values: ArrayLike) -> None:
        text, arrays = _format_index(self, index)
        if type(values) in NUMBERS:
            # Only here does C see that a sparse array is emptied.
            if values == 0 and not arrays and self.get_storage_type():
                self.assign_scalar(text, 0)
                return
            values = function("full")((), values, self.get_dtype(), self.get_context())
        elif not isinstance(values, _NDArray):
            values = array(values, self.get_dtype(), self.get_context())
        self.assign_full(text, arrays, values)
