"""Stores that sum gradients across devices and share the weights."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

from .. import Tfg
from .._messages import localize
from . import optimizer as optimizers
from ._errors import checked
from .base import MXNetError
from .ndarray import NDArray
from .ndarray._operators import to_handles

__all__ = ["KVStore", "create"]


class KVStore:
    """A shell around `handle`, a Tfg.KVStore. A call takes one key or a list of them."""

    def __init__(self, handle: Any, name: str | None = None) -> None:
        self.handle = handle
        self.type = name or handle.get_kind()
        self.rank: int = handle.get_rank()
        self.num_workers: int = handle.get_n_ranks()
        self._has_text_keys: bool | None = None

    def _pair(self, key: Any, arrays: Any) -> Iterator[tuple[Any, list[Any]]]:
        """Each key with its arrays. Those of a key that is named twice go together."""
        keys, lists = (key, arrays) if isinstance(key, list | tuple) else ([key], [arrays])
        if isinstance(lists, NDArray) or len(keys) != len(lists):
            raise ValueError(
                localize(
                    "expected an array or a list of arrays for each key; their number is "
                    "%(n_keys)s",
                    n_keys=len(keys),
                )
            )
        pairs: dict[Any, list[Any]] = {}
        for one, items in zip(keys, lists, strict=True):
            if self._has_text_keys not in (None, isinstance(one, str)):
                raise MXNetError(
                    localize(
                        "a store cannot mix integer and string keys, as %(key)r would", key=one
                    )
                )
            self._has_text_keys = isinstance(one, str)
            pairs.setdefault(one, []).extend(to_handles(items))
        return iter(pairs.items())

    @checked
    def init(self, key: Any, value: Any) -> None:
        for one, arrays in self._pair(key, value):
            for array in arrays:
                self.handle.init_key(one, array)

    @checked
    def push(self, key: Any, value: Any, priority: int = 0) -> None:
        for one, arrays in self._pair(key, value):
            self.handle.push(one, arrays, priority)

    @checked
    def pull(
        self, key: Any, out: Any = None, priority: int = 0, ignore_sparse: bool = True
    ) -> None:
        if out is None:
            raise ValueError(localize("pull needs arrays to write into"))
        for one, arrays in self._pair(key, out):
            wanted = [array for array in arrays if not (ignore_sparse and array.storage_type)]
            if len(wanted) < len(arrays):
                warnings.warn(
                    localize("pull skips sparse arrays; use row_sparse_pull"), stacklevel=3
                )
            self.handle.pull(one, wanted, priority)

    @checked
    def row_sparse_pull(
        self, key: Any, out: Any = None, priority: int = 0, row_ids: Any = None
    ) -> None:
        """Pulls some rows. There is one array of ids for all the outputs, or one for each."""
        if out is None or row_ids is None:
            raise ValueError(localize("row_sparse_pull needs arrays to write into, and row_ids"))
        if isinstance(row_ids, NDArray) and isinstance(key, list | tuple):
            row_ids = [row_ids] * len(key)
        rows = dict(self._pair(key, row_ids))
        for one, arrays in self._pair(key, out):
            ids = [r if r.dtype == Tfg.DType.INT64 else r.astype("int64") for r in rows[one]]
            self.handle.row_sparse_pull(one, arrays, ids, priority)

    def pushpull(self, key: Any, value: Any, out: Any = None, priority: int = 0) -> None:
        self.push(key, value, priority)
        self.pull(key, value if out is None else out, priority)

    def broadcast(self, key: Any, value: Any, out: Any, priority: int = 0) -> None:
        self.init(key, value)
        self.pull(key, out, priority)

    @checked
    def _barrier(self) -> None:
        self.handle.barrier()

    def set_optimizer(self, optimizer: optimizers.Optimizer) -> None:
        handle = optimizers._get_handle(optimizer)
        if handle is None:
            self._set_updater(optimizers.Updater(optimizer))
        else:
            self.handle.set_optimizer(handle)

    def _set_updater(self, updater: Callable[[Any, NDArray, NDArray], None]) -> None:
        def apply(key: Any, total: Any, value: Any) -> None:
            updater(key, NDArray(total), NDArray(value))

        self.handle.set_updater(apply)


@checked
def create(name: str = "local") -> KVStore:
    """Its kind follows from the words "dist", "_async", "device" and "nccl" in the name."""
    words = name.lower()
    if "dist" in words:
        return KVStore(Tfg.KVStore.new("dist_async" if "_async" in words else "dist_sync"), words)
    on_devices = "device" in words or "nccl" in words
    return KVStore(Tfg.KVStore.new("device" if on_devices else "local"), words)
