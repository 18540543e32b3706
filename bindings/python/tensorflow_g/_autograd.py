"""Scopes for autograd's flags, which belong to the thread."""

from __future__ import annotations

from collections.abc import Sequence

from ._conversion import to_list
from ._introspected import Array, raw

_set_recording = raw.set_recording
_set_training = raw.set_training


class Scope:
    """Sets the flags for a `with` block; a recording flag of None is left alone."""

    __slots__ = ("_outer", "_recording", "_training")

    def __init__(self, recording: bool | None, training: bool) -> None:
        self._recording = recording
        self._training = training
        self._outer: list[tuple[bool | None, bool]] = []

    def __enter__(self) -> None:
        recording = None if self._recording is None else _set_recording(self._recording)
        self._outer.append((recording, _set_training(self._training)))

    def __exit__(self, *exception: object) -> None:
        recording, training = self._outer.pop()
        if recording is not None:
            _set_recording(recording)
        _set_training(training)


def record(training: bool = True) -> Scope:
    """A `with` scope that records operators for backward(), by default in training mode."""
    return Scope(True, training)


def pause(training: bool = False) -> Scope:
    """A `with` scope that records nothing, by default in inference mode."""
    return Scope(False, training)


def training(enabled: bool = True) -> Scope:
    """A `with` scope that sets the mode of dropout and batch normalization, and nothing else."""
    return Scope(None, enabled)


def backward(
    heads: Array | Sequence[Array],
    head_grads: Array | Sequence[Array] | None = None,
    retain_graph: bool = False,
) -> bool:
    """Computes the gradients of one recorded array or several. Head gradients default to ones."""
    return raw.backward(to_list(heads), to_list(head_grads), retain_graph)
