"""Optimizers, schedules and stores. A key may be an integer, which stands for its digits."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

from ._callbacks import guard
from ._conversion import to_list
from ._introspected import Array, raw
from ._messages import localize

Key = str | int


def _key_text(key: Key) -> str:
    return key if isinstance(key, str) else str(operator.index(key))


class OptimizerMixin:
    def update(self, key: Key, weight: Array, gradient: Array, priority: int = 0) -> bool:
        """Updates one weight, with the state that is kept under the key."""
        return raw.Optimizer.update(self, _key_text(key), weight, gradient, priority)

    def set_multipliers(self, key: Key, learning_rate: float = 1, weight_decay: float = 1) -> bool:
        """Makes one weight learn or decay faster or slower than the others."""
        return raw.Optimizer.set_multipliers(self, _key_text(key), learning_rate, weight_decay)


class ScheduleMixin:
    @staticmethod
    def new_from_func(func: Callable[..., float], *user_data: Any) -> raw.Schedule:
        """A schedule that calls func(base_rate, step, *user_data)."""
        if not callable(func):
            raise TypeError(localize("expected a function, not %(type)s", type=type(func).__name__))
        rate = guard(lambda *arguments: (True, float(func(*arguments))), True)
        return raw.Schedule.new_from_func(rate, *user_data)


class KVStoreMixin:
    @property
    def rank(self: Any) -> int:
        return self.get_rank()

    @property
    def n_ranks(self: Any) -> int:
        return self.get_n_ranks()

    def init_key(self: Any, key: Key, value: Array) -> bool:
        """Adds a key, with a copy of the value."""
        raw.KVStore.init_key(self, _key_text(key), value)
        # The updater gets the key as it was given.
        self.__dict__.setdefault("_keys", {})[_key_text(key)] = key
        return True

    def push(self, key: Key, values: Array | Iterable[Array], priority: int = 0) -> bool:
        """Sums an array or several, and applies the sum to the key's value."""
        return raw.KVStore.push(self, _key_text(key), to_list(values), priority)

    def pull(self, key: Key, outputs: Array | Iterable[Array], priority: int = 0) -> bool:
        """Copies the key's value into an array or several."""
        return raw.KVStore.pull(self, _key_text(key), to_list(outputs), priority)

    def row_sparse_pull(
        self,
        key: Key,
        outputs: Array | Iterable[Array],
        rows: Array | Iterable[Array],
        priority: int = 0,
    ) -> bool:
        """Copies some rows of the key's value: the same for every output, or each its own."""
        return raw.KVStore.row_sparse_pull(
            self, _key_text(key), to_list(outputs), to_list(rows), priority
        )

    def set_updater(self, func: Callable[..., object], *user_data: Any) -> None:
        """Has each push call func(key, sum, value, *user_data), to change the value in place."""
        keys = self.__dict__.setdefault("_keys", {})
        guarded = guard(func)
        raw.KVStore.set_updater(
            self, lambda key, *rest: guarded(keys.get(key, key), *rest), *user_data
        )
