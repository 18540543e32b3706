"""Batches, iterators and metrics."""

import contextlib
from collections.abc import Iterator
from typing import Any

from gi.repository import GLib

from . import _waits
from ._callbacks import guard_vfunc
from ._introspected import Array, raw


class BatchMixin:
    def __len__(self: Any) -> int:
        return len(self.get_arrays())

    def __iter__(self: Any) -> Iterator[Array]:
        return iter(self.get_arrays())

    def __getitem__(self: Any, index: int) -> Array:
        return self.get_arrays()[index]


class IteratorMixin:
    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        guard_vfunc(cls, "do_fill_batch")
        guard_vfunc(cls, "do_reset")

    def __iter__(self: Any) -> Iterator[Any]:
        """Starts an epoch and yields its batches."""
        self.reset()
        while (batch := self.next()) is not None:
            yield batch


class MetricMixin:
    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        guard_vfunc(cls, "do_measure", returns_value=True)

    def update(self, predictions: Array, labels: Array | None = None) -> bool:
        """Adds a batch's scores."""
        return raw.Metric.update(self, predictions, labels)

    def get_value(self: Any) -> float:
        """Waits for the batches given so far, and gives the mean of their scores."""
        # Only the reading may report an error, because it reports each one once.
        with contextlib.suppress(GLib.Error):
            _waits.wait(self.wait_timed)
        return raw.Metric.get_value(self)
