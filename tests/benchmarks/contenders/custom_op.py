"""A Python operator that copies its input, in the interface that the argument names."""

import importlib
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from contender import Request, serve


class Interface(NamedTuple):
    to_array: Callable[[Any], Any]
    apply: Callable[[Any], Any]
    wait_all: Callable[[], Any]
    to_numpy: Callable[[Any], Any]


def with_mxnet(mx: Any) -> Interface:
    class Copy(mx.operator.CustomOp):
        def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
            self.assign(out_data[0], req[0], in_data[0])

    @mx.operator.register("copy")
    class CopyProp(mx.operator.CustomOpProp):
        def create_operator(self, ctx: Any, in_shapes: Any, in_dtypes: Any) -> Copy:
            return Copy()

    nd = mx.nd
    return Interface(
        nd.array, lambda x: nd.Custom(x, op_type="copy"), nd.waitall, nd.NDArray.asnumpy
    )


def with_tfg(tfg: Any) -> Interface:
    class Copy(tfg.CustomOp):
        def do_forward(self, call: Any) -> None:
            call.assign(0, call.get_input(0))

    return Interface(tfg.array, Copy(), tfg.Engine.get_default().wait_all, tfg.NDArray.numpy)


adapt = with_tfg if sys.argv[1] == "tensorflow_g" else with_mxnet
to_array, apply, wait_all, to_numpy = adapt(importlib.import_module(sys.argv[1]))


def copy(request: Request) -> None:
    x = to_array(request.read("x", [request["size"]]))
    n_calls, chained = request["calls"], request["chained"]

    def step() -> Any:
        y = x
        for _ in range(n_calls):
            y = apply(y if chained else x)
        wait_all()
        return y

    request.write("y", to_numpy(step()))
    request.time(step)


serve(copy=copy)
