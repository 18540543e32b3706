"""Optimizers with MXNet's formulas. The built-in ones are the library's, and keep their state."""

from collections.abc import Mapping
from typing import Any, ClassVar

from .. import Tfg
from .._messages import localize
from ._errors import checked
from ._registry import Registry
from .ndarray import NDArray

__all__ = ["SGD", "AdaGrad", "Adam", "Optimizer", "Updater", "create", "get_updater", "register"]

_registry = Registry("optimizer")
register, create = _registry.register, _registry.create

Index = int | str


class Optimizer:
    """A subclass overrides `update`, and `create_state` if it has state."""

    register = staticmethod(register)
    create_optimizer = staticmethod(create)
    _default_lr = 0.01

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: Mapping[int, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: Any = None,
        sym: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
    ) -> None:
        self.rescale_grad, self.wd, self.clip_gradient = rescale_grad, wd, clip_gradient
        self.lr_scheduler = lr_scheduler
        if lr_scheduler is not None and learning_rate is not None:
            lr_scheduler.base_lr = learning_rate
        self.lr = self._default_lr if learning_rate is None else learning_rate
        self.num_update = self.begin_num_update = begin_num_update
        self.multi_precision = multi_precision
        self.idx2name = dict(param_idx2name or {})
        self._index_update_count: dict[Index, int] = {}
        self._attributes = {} if sym is None else sym.attr_dict()
        self.lr_mult: dict[Index, float] = {}
        self.wd_mult: dict[Index, float] = {}
        self.set_lr_mult({})
        self.set_wd_mult({})

    @property
    def learning_rate(self) -> float:
        return self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        if self.lr_scheduler is not None:
            raise UserWarning(
                localize("the learning rate cannot be set while a scheduler decides it")
            )
        self.lr = lr

    def _declared(self, key: str) -> dict[Index, float]:
        return {name: float(own[key]) for name, own in self._attributes.items() if key in own}

    def set_lr_mult(self, args_lr_mult: Mapping[Index, float]) -> None:
        """Multiplies the learning rate of some parameters, over what the symbol says."""
        self.lr_mult = {**self._declared("__lr_mult__"), **args_lr_mult}

    def set_wd_mult(self, args_wd_mult: Mapping[Index, float]) -> None:
        """The same for weight decay, which only weights and gammas have by default."""
        exempt = [n for n in self.idx2name.values() if not n.endswith(("_weight", "_gamma"))]
        self.wd_mult = {
            **dict.fromkeys(exempt, 0.0),
            **self._declared("__wd_mult__"),
            **args_wd_mult,
        }

    def _multiplier(self, table: Mapping[Any, float], index: Index) -> float:
        return table.get(index, table.get(self.idx2name.get(index), 1.0))  # type: ignore[arg-type]

    def _update_count(self, index: Index) -> None:
        count = self._index_update_count.get(index, self.begin_num_update) + 1
        self._index_update_count[index] = count
        self.num_update = max(count, self.num_update)

    def _get_lr(self, index: Index) -> float:
        return self.learning_rate * self._multiplier(self.lr_mult, index)

    def _get_wd(self, index: Index) -> float:
        return self.wd * self._multiplier(self.wd_mult, index)

    def create_state(self, index: Index, weight: NDArray) -> Any:
        return None

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        raise NotImplementedError(
            localize("%(type)s does not define update", type=type(self).__name__)
        )


class _BuiltIn(Optimizer):
    """A shell around `handle`, a Tfg.Optimizer, to which assignments are passed on."""

    # The handle's property for each attribute.
    _properties: ClassVar[dict[str, str]] = {
        "lr": "learning-rate",
        "wd": "weight-decay",
        "rescale_grad": "gradient-scale",
        "momentum": "momentum",
        "beta1": "beta1",
        "beta2": "beta2",
        "epsilon": "epsilon",
        "float_stable_eps": "epsilon",
        "lazy_update": "lazy-update",
    }

    def __init__(self, handle: Any, **keywords: Any) -> None:
        self.handle = handle
        self._keys: set[Index] = set()
        handle.props.like_mxnet = True
        super().__init__(**keywords)

    @property
    def num_update(self) -> int:
        return self.handle.props.n_steps

    @num_update.setter
    def num_update(self, count: int) -> None:
        self.handle.props.n_steps = count

    @checked
    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in self._properties and self.handle.find_property(self._properties[name]):
            self.handle.set_property(self._properties[name], value)
        elif name == "clip_gradient":
            self.handle.props.gradient_clip = value if value and value > 0 else float("inf")
        elif name == "lr_scheduler":
            schedule = value and Tfg.Schedule.new_from_func(lambda _base, step: value(step))
            self.handle.props.schedule = schedule
        elif name in ("lr_mult", "wd_mult") and hasattr(self, "wd_mult"):
            self._pass_multipliers()

    def _pass_settings(self) -> None:
        """Gives the handle the script's settings again, after something else has changed it."""
        for name in [*self._properties, "clip_gradient", "lr_mult"]:
            if hasattr(self, name):
                setattr(self, name, getattr(self, name))

    def _pass_multipliers(self) -> None:
        self._keys.update(self.lr_mult, self.wd_mult, self.idx2name, self.idx2name.values())
        indices = {name: index for index, name in self.idx2name.items()}
        for key in self._keys:
            index = indices.get(key, key)  # type: ignore[arg-type]
            self.handle.set_multipliers(
                key, self._multiplier(self.lr_mult, index), self._multiplier(self.wd_mult, index)
            )

    @checked
    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any = None) -> None:
        self.handle.update(index, weight.handle, grad.handle)


def _get_handle(optimizer: Optimizer) -> Any:
    """The Tfg.Optimizer that does all of an optimizer's work, or None."""
    is_plain = isinstance(optimizer, _BuiltIn) and type(optimizer).update is _BuiltIn.update
    return optimizer.handle if is_plain else None  # type: ignore[attr-defined]


@register
class SGD(_BuiltIn):
    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **keywords: Any) -> None:
        super().__init__(Tfg.Sgd(), **keywords)
        self.momentum, self.lazy_update = momentum, lazy_update


@register
class Adam(_BuiltIn):
    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_update: bool = True,
        **keywords: Any,
    ) -> None:
        super().__init__(Tfg.Adam(), learning_rate=learning_rate, **keywords)
        self.beta1, self.beta2, self.epsilon, self.lazy_update = beta1, beta2, epsilon, lazy_update


@register
class AdaGrad(_BuiltIn):
    def __init__(self, eps: float = 1e-7, **keywords: Any) -> None:
        super().__init__(Tfg.AdaGrad(), **keywords)
        self.float_stable_eps = eps


class Updater:
    """An optimizer as a function of (index, grad, weight), with the states that it creates."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Index, Any] = {}

    def __call__(self, index: Index, grad: NDArray, weight: NDArray) -> None:
        if index not in self.states:
            self.states[index] = self.optimizer.create_state(index, weight)
        self.optimizer.update(index, weight, grad, self.states[index])


get_updater = Updater
