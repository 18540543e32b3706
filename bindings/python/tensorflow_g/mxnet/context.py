"""Devices. The thread's default is the library's own, so that it reaches into custom operators."""

from functools import cache
from typing import Any

from .. import Tfg
from .._messages import localize
from ._errors import checked

__all__ = ["Context", "cpu", "cpu_pinned", "current_context", "gpu", "num_gpus"]

_DEVICE_TYPES = {"cpu": 1, "gpu": 2, "cpu_pinned": 3, "cpu_shared": 5}


class Context:
    """A device. In a `with` block it is the thread's default."""

    def __init__(self, device_type: "str | Context", device_id: int = 0) -> None:
        if isinstance(device_type, Context):
            device_id = device_type.device_id
            device_type = device_type.device_type
        self.device_typeid = _DEVICE_TYPES[device_type]
        self.device_type: str = device_type
        self.device_id: int = device_id

    @property
    @checked
    def handle(self) -> Any:
        """The Tfg.Context. Pinned and shared memory are ordinary memory."""
        return (Tfg.gpu if self.device_type == "gpu" else Tfg.cpu)(self.device_id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Context) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __enter__(self) -> "Context":
        self.handle.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self.handle.__exit__(*exception)


@cache
def _from_context(handle: Any) -> Context:
    return Context(handle.get_device_type(), handle.get_index())


def _to_context(ctx: Context | None) -> Any:
    if ctx is not None and not isinstance(ctx, Context):
        raise TypeError(localize("expected a Context, not %(type)s", type=type(ctx).__name__))
    return None if ctx is None else ctx.handle


def cpu(device_id: int = 0) -> Context:
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    return Context("gpu", device_id)


def num_gpus() -> int:
    return int(Tfg.get_n_gpus())


def current_context() -> Context:
    return _from_context(Tfg.Context.get_default())
