"""Learning rates as functions of the number of updates."""

from collections.abc import Sequence
from typing import Any

from gi.repository import GLib

from .. import Tfg
from .._messages import localize
from ._errors import checked

__all__ = [
    "CosineScheduler",
    "FactorScheduler",
    "LRScheduler",
    "MultiFactorScheduler",
    "PolyScheduler",
]


class LRScheduler:
    """A subclass overrides __call__(num_update). An optimizer's learning rate sets `base_lr`."""

    def __init__(
        self,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        if warmup_mode not in ("linear", "constant"):
            raise ValueError(
                localize(
                    "warmup_mode must be linear or constant, not %(warmup_mode)r",
                    warmup_mode=warmup_mode,
                )
            )
        if warmup_steps < 0 or warmup_begin_lr > base_lr:
            raise ValueError(
                localize("a warm-up takes at least 0 steps, and may not begin above base_lr")
            )
        self.base_lr = self.warmup_final_lr = base_lr
        self.warmup_steps, self.warmup_begin_lr = warmup_steps, warmup_begin_lr
        self.warmup_mode = warmup_mode

    @checked
    def get_warmup_lr(self, num_update: int) -> float:
        schedule = Tfg.Schedule().with_warm_up(self.warmup_steps, self.warmup_begin_lr)
        return schedule.get_rate(self.warmup_final_lr, num_update * (self.warmup_mode == "linear"))

    def __call__(self, num_update: int) -> float:
        raise NotImplementedError(
            localize("%(type)s does not define __call__", type=type(self).__name__)
        )


class _BuiltIn(LRScheduler):
    # As in MXNet, a curve keeps the base rate that it was made with.
    _follows_base_lr = True

    def _set_up(self, create: Any, *arguments: Any) -> None:
        try:
            self.handle = create(*arguments).with_warm_up(self.warmup_steps, self.warmup_begin_lr)
        except GLib.Error as error:
            raise ValueError(error.message) from None

    @checked
    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        base = self.base_lr if self._follows_base_lr else self.warmup_final_lr
        return self.handle.get_rate(base, num_update)


class FactorScheduler(_BuiltIn):
    """Multiplies the rate by `factor` after every `step` updates."""

    def __init__(
        self, step: int, factor: float = 1, stop_factor_lr: float = 1e-8, *rest: Any, **named: Any
    ) -> None:
        super().__init__(*rest, **named)
        self.step, self.factor, self.stop_factor_lr = step, factor, stop_factor_lr
        self._set_up(Tfg.Schedule.new_periodic, step, factor, stop_factor_lr)


class MultiFactorScheduler(_BuiltIn):
    """Multiplies the rate by `factor` after each of the updates in `step`."""

    def __init__(self, step: Sequence[int], factor: float = 1, *rest: Any, **named: Any) -> None:
        super().__init__(*rest, **named)
        self.step, self.factor = step, factor
        self._set_up(Tfg.Schedule.new_milestones, list(step), factor)


class PolyScheduler(_BuiltIn):
    _follows_base_lr = False

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        pwr: float = 2,
        final_lr: float = 0,
        *rest: Any,
        **named: Any,
    ) -> None:
        super().__init__(base_lr, *rest, **named)
        self.max_update, self.power, self.final_lr = max_update, pwr, final_lr
        self._set_up(Tfg.Schedule.new_polynomial, max_update, pwr, final_lr)


class CosineScheduler(_BuiltIn):
    _follows_base_lr = False

    def __init__(
        self, max_update: int, base_lr: float = 0.01, final_lr: float = 0, *rest: Any, **named: Any
    ) -> None:
        super().__init__(base_lr, *rest, **named)
        self.max_update, self.final_lr = max_update, final_lr
        self._set_up(Tfg.Schedule.new_cosine, max_update, final_lr)
