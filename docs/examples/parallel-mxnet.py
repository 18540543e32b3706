"""Three independent operators sleep at the same time. Apart from its import, this is MXNet code."""

import argparse
import time
from typing import Any

import tensorflow_g.mxnet as mx


class Sleep(mx.operator.CustomOp):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def forward(self, is_train: bool, req: Any, in_data: Any, out_data: Any, aux: Any) -> None:
        time.sleep(self.seconds)
        out_data[0][:] = in_data[0]


@mx.operator.register("sleep")
class SleepProp(mx.operator.CustomOpProp):
    def __init__(self, seconds: str) -> None:
        super().__init__()
        self.seconds = float(seconds)

    def create_operator(self, ctx: mx.Context, in_shapes: Any, in_dtypes: Any) -> Sleep:
        return Sleep(self.seconds)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("seconds", nargs="?", type=float, default=5, help="how long each one sleeps")
seconds = parser.parse_args().seconds

x = mx.nd.array([1, 2, 3])
start = time.monotonic()
copies = [mx.nd.Custom(x, op_type="sleep", seconds=seconds) for _ in range(3)]
print("The sum of the copies is", mx.nd.add_n(*copies).asnumpy().tolist())
print(f"Three operators of {seconds:g} s each took {time.monotonic() - start:.1f} s")
