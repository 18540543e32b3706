"""The same Python for every library. The argument names it: tfg, torch, mxnet or numpy."""

import contextlib
import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from contender import Request, serve

# As in rows.py.
N_OPERATIONS = 1000
CHAIN_LENGTH = 100
BULK_SIZE = 16


@dataclass
class Library:
    array: Callable[[Any], Any]
    to_numpy: Callable[[Any], Any] = lambda array: array
    wait_all: Callable[[], object] = lambda: None
    attach_grad: Callable[[Any], object] = lambda array: array.attach_grad()
    # Makes the next backward pass write the gradient, and not add to it.
    reset_grad: Callable[[Any], object] = lambda array: None
    record: Callable[[], Any] = contextlib.nullcontext


NAME = sys.argv[1]
module = importlib.import_module("tensorflow_g" if NAME == "tfg" else NAME)


def describe() -> Library:
    if NAME == "tfg":
        wait_all = module.Engine.get_default().wait_all
        return Library(module.array, module.NDArray.numpy, wait_all, record=module.record)
    if NAME == "mxnet":
        nd = module.nd
        return Library(nd.array, nd.NDArray.asnumpy, nd.waitall, record=module.autograd.record)
    if NAME == "torch":
        return Library(
            module.tensor,
            attach_grad=module.Tensor.requires_grad_,
            reset_grad=lambda tensor: setattr(tensor, "grad", None),
        )
    return Library(module.array)


library = describe()


def add(a: Any, b: Any) -> Any:
    for _ in range(N_OPERATIONS):
        result = a + b
    return result


def increment(a: Any, _b: Any) -> Any:
    for _ in range(N_OPERATIONS):
        a += 1
    return a


def differentiate(a: Any, b: Any) -> Any:
    for _ in range(N_OPERATIONS // CHAIN_LENGTH):
        library.reset_grad(a)
        with library.record():
            y = a
            for _ in range(CHAIN_LENGTH // 2):
                y = y * b + b
        y.backward(b)
    return a.grad


def measure(request: Request, name: str, compute: Callable[[], Any]) -> None:
    def step() -> None:
        compute()
        library.wait_all()

    if request.is_check:
        request.write(name, library.to_numpy(compute()))
    else:
        request.time(step)


def small_ops(request: Request) -> None:
    work = {each.__name__: each for each in [add, increment, differentiate]}[request.texts["work"]]
    # Near 1, so that a long product neither overflows nor becomes denormal.
    a, b = (library.array(1 + request.read(name, [request["size"]])) for name in "ab")
    if work is differentiate:
        library.attach_grad(a)
    measure(request, "result", lambda: work(a, b))


def fusion(request: Request) -> None:
    x, a, b, y = (library.array(request.read(name, [request["size"]])) for name in "xabx")

    def in_bulk() -> Any:
        with module.bulk(BULK_SIZE):
            return module.relu(((x * a + b) * 1.5 - 0.25) * x + a) * 0.5

    def in_place() -> Any:
        module.mul(x, a, out=y)
        return y.add_(b).mul_(1.5).sub_(0.25).mul_(x).add_(a).relu_().mul_(0.5)

    measure(request, "y", in_bulk if NAME == "tfg" else in_place)


serve(small_ops=small_ops, fusion=fusion)
