"""Recording and gradients."""

from collections.abc import Sequence
from typing import NoReturn

from .. import Tfg
from .._autograd import Scope
from ._errors import checked, unsupported
from .ndarray import NDArray, ones

__all__ = [
    "backward",
    "is_recording",
    "is_training",
    "mark_variables",
    "pause",
    "predict_mode",
    "record",
    "set_recording",
    "set_training",
    "train_mode",
]

Arrays = NDArray | Sequence[NDArray]

is_recording = Tfg.is_recording
is_training = Tfg.is_training
set_recording = Tfg.set_recording
set_training = Tfg.set_training


def record(train_mode: bool = True) -> Scope:
    return Tfg.record(train_mode)


def pause(train_mode: bool = False) -> Scope:
    return Tfg.pause(train_mode)


def train_mode() -> Scope:
    return Tfg.training(True)


def predict_mode() -> Scope:
    return Tfg.training(False)


def _as_list(arrays: Arrays) -> Sequence[NDArray]:
    return [arrays] if isinstance(arrays, NDArray) else arrays


def mark_variables(
    variables: Arrays, gradients: Arrays, grad_reqs: str | Sequence[str] = "write"
) -> None:
    """Attaches gradients. Each of `gradients` then stands for the attached one, with its values."""
    variables, gradients = _as_list(variables), _as_list(gradients)
    requests = [grad_reqs] * len(variables) if isinstance(grad_reqs, str) else grad_reqs
    for variable, gradient, request in zip(variables, gradients, requests, strict=True):
        variable.attach_grad(request)
        if (attached := variable.grad) is not None:
            with pause():
                gradient.handle = gradient.copyto(attached).handle


@checked
def backward(
    heads: Arrays,
    head_grads: NDArray | Sequence[NDArray | None] | None = None,
    retain_graph: bool = False,
    train_mode: bool = True,
) -> None:
    """Computes gradients. Each operator keeps the mode of its forward pass."""
    heads = _as_list(heads)
    given = [head_grads] if isinstance(head_grads, NDArray) else head_grads
    gradients = given and [
        (ones(head.shape, head.context, head.dtype) if gradient is None else gradient).handle
        for head, gradient in zip(heads, given, strict=True)
    ]
    Tfg.backward([head.handle for head in heads], gradients, retain_graph)


def __getattr__(name: str) -> NoReturn:
    if name in ("Function", "get_symbol", "grad"):
        raise unsupported(f"autograd.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
