"""First values of parameters, chosen by the end of their names."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import Tfg
from .._messages import localize
from . import ndarray
from ._errors import checked
from ._registry import Registry
from .ndarray import NDArray

__all__ = [
    "Constant",
    "InitDesc",
    "Initializer",
    "Load",
    "MSRAPrelu",
    "Mixed",
    "Normal",
    "One",
    "Uniform",
    "Xavier",
    "Zero",
    "alias",
    "create",
    "register",
]

_registry = Registry("initializer")
register, alias, create = _registry.register, _registry.alias, _registry.create

_METHODS_BY_SUFFIX = {
    "weight": "_init_weight",
    "bias": "_init_bias",
    "gamma": "_init_gamma",
    "beta": "_init_beta",
    "moving_mean": "_init_zero",
    "moving_var": "_init_one",
    "running_mean": "_init_zero",
    "running_var": "_init_one",
}


class InitDesc(str):
    """A parameter's name, with the attributes of its variable."""

    __slots__ = ("attrs", "global_init")
    attrs: Mapping[str, str]
    global_init: Any

    def __new__(
        cls, name: str, attrs: Mapping[str, str] | None = None, global_init: Any = None
    ) -> "InitDesc":
        self = super().__new__(cls, name)
        self.attrs, self.global_init = attrs or {}, global_init
        return self


class Initializer:
    """A subclass overrides _init_weight(name, arr)."""

    def __init__(self, **keywords: Any) -> None:
        self._kwargs = keywords

    def dumps(self) -> str:
        """The text that `create` and a variable's `init` take."""
        return json.dumps([type(self).__name__.lower(), self._kwargs])

    @checked
    def __call__(self, desc: str, arr: NDArray) -> None:
        declared = getattr(desc, "attrs", {}).get("__init__")
        if declared:
            create(declared)._init_weight(desc, arr)
            return
        methods = (name for end, name in _METHODS_BY_SUFFIX.items() if desc.endswith(end))
        getattr(self, next(methods, "_init_default"))(desc, arr)

    def _init_zero(self, name: str, arr: NDArray) -> None:
        arr[:] = 0

    def _init_one(self, name: str, arr: NDArray) -> None:
        arr[:] = 1

    _init_bias = _init_beta = _init_zero
    _init_gamma = _init_one

    def _init_weight(self, name: str, arr: NDArray) -> None:
        raise NotImplementedError(
            localize("%(type)s does not define _init_weight", type=type(self).__name__)
        )

    def _init_default(self, name: str, arr: NDArray) -> None:
        raise ValueError(
            localize(
                "cannot initialize %(name)r: its name ends in none of %(names)s, and its "
                "variable has no init",
                name=str(name),
                names=", ".join(_METHODS_BY_SUFFIX),
            )
        )


@register
@alias("zeros")
class Zero(Initializer):
    _init_weight = Initializer._init_zero


@register
@alias("ones")
class One(Initializer):
    _init_weight = Initializer._init_one


@register
class Constant(Initializer):
    def __init__(self, value: Any) -> None:
        super().__init__()
        self.value = value

    def dumps(self) -> str:
        return json.dumps(["constant", {"value": np.asarray(self.value).tolist()}])

    def _init_weight(self, name: str, arr: NDArray) -> None:
        arr[:] = self.value


@register
class Uniform(Initializer):
    def __init__(self, scale: float = 0.07) -> None:
        super().__init__(scale=scale)
        self.scale = scale

    def _init_weight(self, name: str, arr: NDArray) -> None:
        Tfg.Initializer.new_uniform(-self.scale, self.scale).fill(arr.handle)


@register
class Normal(Initializer):
    def __init__(self, sigma: float = 0.01) -> None:
        super().__init__(sigma=sigma)
        self.sigma = sigma

    def _init_weight(self, name: str, arr: NDArray) -> None:
        Tfg.Initializer.new_normal(0, self.sigma).fill(arr.handle)


@register
class Xavier(Initializer):
    """Uniform within ±s or normal with deviation s, where s² = magnitude / fan."""

    def __init__(
        self, rnd_type: str = "uniform", factor_type: str = "avg", magnitude: float = 3
    ) -> None:
        if rnd_type not in ("uniform", "gaussian") or factor_type not in ("avg", "in", "out"):
            raise ValueError(
                localize(
                    "rnd_type must be uniform or gaussian and factor_type avg, in or out, "
                    "not %(rnd_type)r and %(factor_type)r",
                    rnd_type=rnd_type,
                    factor_type=factor_type,
                )
            )
        super().__init__(rnd_type=rnd_type, factor_type=factor_type, magnitude=magnitude)
        self.rnd_type, self.factor_type, self.magnitude = rnd_type, factor_type, magnitude

    def _init_weight(self, name: str, arr: NDArray) -> None:
        if arr.ndim < 2:
            raise ValueError(
                localize(
                    "Xavier needs 2 axes or more, and %(name)r has %(ndim)s",
                    name=str(name),
                    ndim=arr.ndim,
                )
            )
        outputs, inputs, *kernel = arr.shape
        fans = {"in": inputs, "out": outputs, "avg": (inputs + outputs) / 2}
        scale = math.sqrt(self.magnitude / max(fans[self.factor_type] * math.prod(kernel), 1))
        (Uniform if self.rnd_type == "uniform" else Normal)(scale)._init_weight(name, arr)


@register
class MSRAPrelu(Xavier):
    def __init__(self, factor_type: str = "avg", slope: float = 0.25) -> None:
        super().__init__("gaussian", factor_type, 2 / (1 + slope**2))
        self._kwargs = {"factor_type": factor_type, "slope": slope}


class Mixed:
    """Uses the initializer of the first regular expression that matches the start of a name."""

    def __init__(self, patterns: Sequence[str], initializers: Sequence[Any]) -> None:
        self.map = [*zip(map(re.compile, patterns), initializers, strict=True)]

    def __call__(self, name: str, arr: NDArray) -> None:
        for pattern, initializer in self.map:
            if pattern.match(name):
                initializer(name, arr)
                return
        raise ValueError(
            localize("no pattern matches %(name)r; end the list with '.*'", name=str(name))
        )


class Load:
    """Copies from a dict or a .params file, and leaves other parameters to `default_init`."""

    def __init__(self, param: Any, default_init: Any = None, verbose: bool = False) -> None:
        named: Any = ndarray.load(param) if isinstance(param, str) else param
        self.param = {re.sub("^(arg|aux):", "", name): value for name, value in named.items()}
        self.default_init = default_init

    def __call__(self, name: str, arr: NDArray) -> None:
        if name in self.param and self.param[name].shape == arr.shape:
            arr[:] = self.param[name]
        elif name in self.param:
            raise ValueError(
                localize(
                    "%(name)r has the shape %(shape)s, not %(expected)s",
                    name=str(name),
                    shape=arr.shape,
                    expected=self.param[name].shape,
                )
            )
        elif self.default_init is not None:
            self.default_init(name, arr)
        else:
            raise ValueError(
                localize("there is no value for %(name)r, and no default_init", name=str(name))
            )
