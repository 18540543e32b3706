"""Runs scripts written for Apache MXNet 1.x: `import tensorflow_g.mxnet as mx`."""

import sys
from typing import NoReturn

from . import autograd, base, context, engine, ndarray, operator, profiler, random
from . import ndarray as nd
from .base import MXNetError
from .context import Context, cpu, cpu_pinned, current_context, gpu

__all__ = [
    "Context",
    "MXNetError",
    "autograd",
    "base",
    "context",
    "cpu",
    "cpu_pinned",
    "current_context",
    "engine",
    "gpu",
    "nd",
    "ndarray",
    "operator",
    "profiler",
    "random",
]

_MISSING = {
    "Gluon": "gluon",
    "Symbol": "sym symbol executor AttrScope name viz visualization",
    "Module": "mod module model callback monitor mon",
    "MXNet's optimizers": "optimizer lr_scheduler",
    "MXNet's initializers": "init initializer",
    "MXNet's metrics": "metric",
    "MXNet's data loaders": "io image img recordio",
    "KVStore": "kv kvstore",
    "the NumPy interface": "np npx numpy numpy_extension",
    "this part of MXNet": "contrib rnn rtc runtime test_utils util",
}

sys.modules[f"{__name__}.nd"] = nd


def __getattr__(name: str) -> NoReturn:
    # `from … import gluon` would replace the message of an AttributeError.
    for feature, names in _MISSING.items():
        if name in names.split():
            raise base.unsupported(f"{feature} (mx.{name})")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
