"""Usage: misuse_mxnet.py N_CALLS. Calls all of tensorflow_g.mxnet with arguments drawn at random.

It prints "call TEXT" before each call, and "ok NAME" if that did not raise.
"""

import contextlib
import inspect
import io
import random
import sys
from math import inf, nan  # noqa: F401

import numpy as np  # noqa: F401
import tensorflow_g.mxnet as mx
from tensorflow_g import Tfg

ARRAYS = [
    "mx.nd.ones((2, 2))",
    "mx.nd.ones((1, 2, 2, 2))",
    "mx.nd.ones(2, dtype='int32')",
    "mx.nd.ones((0, 2))",
    "mx.nd.array([nan, -1e30])",
    "mx.nd.ones((2, 2)).tostype('csr')",
    "mx.nd.ones((2, 2)).tostype('row_sparse')",
    "released()",
]
SYMBOLS = ["mx.sym.var('data')", "mx.sym.var('x', shape=(2, 2))", "network()"]
OTHERS = [
    *["None", "0", "1", "2", "-1", "2**40", "-2**63", "nan", "inf", "True", "''", "'data'"],
    *["'\\0'", "()", "(2, 2)", "(0, -1)", "(2**31, 2**31)", "(1,) * 9", "[None]", "{}", "{1: 2}"],
    *["[mx.nd.ones(2)] * 2", "np.ones((2, 2))", "mx.cpu(1)", "mx.gpu(99)", "batches()", "print"],
]
KEYWORDS = [
    "axis",
    "axes",
    "begin",
    "depth",
    "dim",
    "dtype",
    "end",
    "k",
    "kernel",
    "num_filter",
    "num_hidden",
    "num_outputs",
    "out",
    "pad",
    "repeats",
    "reps",
    "shape",
    "stride",
]
INSTANCES = [
    *ARRAYS[::2],
    *SYMBOLS[1:],
    "network().simple_bind(mx.cpu(), data=(2, 2))",
    "mx.mod.Module(network())",
    "bound_module()",
    "batches()",
    "store()",
    "mx.metric.Accuracy()",
    "mx.optimizer.Adam()",
    "mx.init.Xavier()",
]


def released():
    array = mx.nd.ones((2, 2))
    array.handle.release()
    return array


def network():
    return mx.sym.SoftmaxOutput(
        mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2), name="softmax"
    )


def batches():
    return mx.io.NDArrayIter(mx.nd.ones((2, 2)), mx.nd.zeros(2), 2)


def bound_module():
    module = mx.mod.Module(network())
    module.fit(batches(), num_epoch=1)
    return module


def store():
    result = mx.kv.create()
    result.init("data", mx.nd.ones((2, 2)))
    return result


def list_in_module(module, prefix, seen):
    seen.add(module)
    # A module of operators makes its functions when they are asked for.
    for name in dir(module) if "__dir__" in vars(module) else getattr(module, "__all__", ()):
        value = getattr(module, name)
        if inspect.ismodule(value) and value.__name__.startswith(mx.__name__) and value not in seen:
            yield from list_in_module(value, f"{prefix}.{name}", seen)
        elif callable(value) and not name.startswith("_"):
            yield f"{prefix}.{name}"


def list_functions():
    yield from list_in_module(mx, "mx", set())
    for instance in INSTANCES:
        for name, _ in inspect.getmembers(type(eval(instance)), inspect.isfunction):
            if not name.startswith("_") or name.endswith("item__"):
                yield f"{instance}.{name}"


def draw_arguments(chance, name):
    likely = SYMBOLS if "sym" in name else ARRAYS
    pools = chance.choices([likely, OTHERS], k=chance.randrange(4))
    keywords = chance.sample(KEYWORDS, chance.choice([0, 0, 1]))
    return [*map(chance.choice, pools), *(f"{key}={chance.choice(OTHERS)}" for key in keywords)]


def main(n_calls):
    for name in list_functions():
        chance = random.Random(name)
        for _ in range(n_calls):
            text = f"{name}({', '.join(draw_arguments(chance, name))})"
            print("call", text, flush=True)
            with contextlib.suppress(Exception):
                with contextlib.redirect_stdout(io.StringIO()):
                    eval(text)
                print("ok", name)
            with contextlib.suppress(Exception):
                mx.nd.waitall()
            Tfg.set_recording(False)
            Tfg.set_bulk_size(0)


main(int(sys.argv[1]))
