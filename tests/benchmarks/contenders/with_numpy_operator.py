"""Custom operators that spend their time in NumPy, which releases the interpreter's lock."""

import numpy as np
from contender import Request, serve
from tensorflow_g import Tfg

POINTS = np.linspace(0, 1, 200_000)


class Spin(Tfg.CustomOp):
    def do_forward(self, call: Tfg.Call) -> None:
        values = POINTS + call.get_input(0).item()
        call.assign(0, np.sinh(values, out=values).mean())


def scale(request: Request) -> None:
    inputs = [Tfg.array(value) for value in request.read("x", [request["calls"]])]
    spin = Spin()

    def step() -> np.ndarray:
        return Tfg.stack([spin(x) for x in inputs]).numpy()

    request.time(step)
    request.write("y", step())


serve(scale=scale)
