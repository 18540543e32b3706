"""A graph that is called like one operator."""

from collections.abc import Sequence
from typing import Any

from ... import Tfg
from .._errors import checked
from ._array import NDArray
from ._operators import from_handles, to_handles


class CachedOp:
    """Takes arrays in the order of the symbol's list_inputs(). The flags change nothing."""

    @checked
    def __init__(self, sym: Any, flags: Sequence[tuple[str, Any]] = ()) -> None:
        self.handle = Tfg.CachedOp.new(sym.handle, None)

    @checked
    def __call__(self, *arrays: NDArray, out: Any = None) -> Any:
        results = self.handle.apply_all(to_handles(arrays))
        if out is None:
            return from_handles(results)
        for result, destination in zip(results, to_handles(out), strict=True):
            result.copy_into(destination, 0)
        return out
