"""Runs scripts written for Apache MXNet 1.x: `import tensorflow_g.mxnet as mx`."""

import sys
from typing import NoReturn

from .._messages import localize
from . import (
    attribute,
    autograd,
    base,
    callback,
    context,
    engine,
    executor,
    initializer,
    io,
    kvstore,
    lr_scheduler,
    metric,
    model,
    module,
    name,
    ndarray,
    operator,
    optimizer,
    profiler,
    random,
    symbol,
    visualization,
)
from . import initializer as init
from . import kvstore as kv
from . import module as mod
from . import ndarray as nd
from . import symbol as sym
from . import visualization as viz
from ._errors import unsupported
from .attribute import AttrScope
from .base import MXNetError
from .context import Context, cpu, cpu_pinned, current_context, gpu

__all__ = [
    "AttrScope",
    "Context",
    "MXNetError",
    "attribute",
    "autograd",
    "base",
    "callback",
    "context",
    "cpu",
    "cpu_pinned",
    "current_context",
    "engine",
    "executor",
    "gpu",
    "init",
    "initializer",
    "io",
    "kv",
    "kvstore",
    "lr_scheduler",
    "metric",
    "mod",
    "model",
    "module",
    "name",
    "nd",
    "ndarray",
    "operator",
    "optimizer",
    "profiler",
    "random",
    "sym",
    "symbol",
    "visualization",
    "viz",
]

sys.modules[f"{__name__}.init"] = init
sys.modules[f"{__name__}.kv"] = kv
sys.modules[f"{__name__}.mod"] = mod
sys.modules[f"{__name__}.nd"] = nd
sys.modules[f"{__name__}.sym"] = sym


def __getattr__(name: str) -> NoReturn:
    missing = {
        "Gluon": "gluon",
        "Monitor": "monitor mon",
        # Translators: this and similar phrases follow “tensorflow_g.mxnet does not support”.
        localize("MXNet's picture loaders"): "image img recordio",
        localize("the NumPy interface"): "np npx numpy numpy_extension",
        localize("this part of MXNet"): "contrib rnn rtc runtime test_utils util",
    }
    # `from … import gluon` would replace the message of an AttributeError.
    for feature, names in missing.items():
        if name in names.split():
            raise unsupported(f"{feature} (mx.{name})")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
