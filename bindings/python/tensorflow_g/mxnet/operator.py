"""Operators written in Python."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from .. import Tfg
from .._messages import localize
from ._errors import checked, unsupported
from .context import Context
from .ndarray import NDArray, _custom

__all__ = ["CustomOp", "CustomOpProp", "get_all_registered_operators", "register"]

Shapes = Sequence[Sequence[int]]
_Prop = TypeVar("_Prop", bound="type[CustomOpProp]")

# Calls with the same attributes share a CustomOpProp.
_N_KEPT_PROPS = 64


class CustomOp:
    """Computes one call of an operator, and that call's gradients."""

    def forward(
        self,
        is_train: bool,
        req: list[str],
        in_data: list[NDArray],
        out_data: list[NDArray],
        aux: list[NDArray],
    ) -> None:
        """Writes out_data. What is left unwritten is zero."""

    def backward(
        self,
        req: list[str],
        out_grad: list[NDArray],
        in_data: list[NDArray],
        out_data: list[NDArray],
        in_grad: list[NDArray],
        aux: list[NDArray],
    ) -> None:
        """Writes in_grad. What is left unwritten is zero."""

    def assign(self, dst: NDArray, req: str, src: Any) -> None:
        """Writes an array or a number as the request asks."""
        if req == "add":
            dst[:] += src
        elif req != "null":
            dst[:] = src


class CustomOpProp:
    """Describes an operator. A subclass's constructor gets the call's attributes as strings."""

    need_top_grad_ = True

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> Sequence[str]:
        return ["data"]

    def list_outputs(self) -> Sequence[str]:
        return ["output"]

    def list_auxiliary_states(self) -> Sequence[str]:
        return []

    def infer_shape(self, in_shape: Shapes) -> Sequence[Shapes]:
        """The shapes of the arguments, of the outputs and, optionally, of the auxiliary states."""
        return in_shape, [in_shape[0]] * len(self.list_outputs()), []

    def infer_type(self, in_type: Sequence[Any]) -> Sequence[Sequence[Any]]:
        """As infer_shape, for dtypes."""
        n_outputs, n_states = len(self.list_outputs()), len(self.list_auxiliary_states())
        return in_type, [in_type[0]] * n_outputs, [in_type[0]] * n_states

    def infer_storage_type(self, in_stype: Sequence[str]) -> Sequence[Sequence[str]]:
        """As infer_shape, for storage types. By default the operator sees only dense arrays."""
        names = self.list_arguments(), self.list_outputs(), self.list_auxiliary_states()
        return [["default"] * len(group) for group in names]

    def infer_storage_type_backward(
        self,
        ograd_stype: Sequence[str],
        in_stype: Sequence[str],
        out_stype: Sequence[str],
        igrad_stype: Sequence[str],
        aux_stype: Sequence[str],
    ) -> Sequence[Sequence[str]]:
        """Gives the five lists back. Only what it says of igrad_stype has an effect."""
        return ograd_stype, in_stype, out_stype, ["default"] * len(igrad_stype), aux_stype

    def declare_backward_dependency(
        self, out_grad: list[int], in_data: list[int], out_data: list[int]
    ) -> Sequence[int]:
        """Picks the arrays that backward reads. It gets empty ones for the others."""
        return [*(out_grad if self.need_top_grad_ else ()), *in_data, *out_data]

    def create_operator(self, ctx: Context, in_shapes: Shapes, in_dtypes: Sequence[Any]) -> Any:
        return CustomOp()


def _overrides(prop: CustomOpProp, name: str) -> bool:
    return getattr(getattr(prop, name), "__func__", None) is not getattr(CustomOpProp, name)


def register(reg_name: str) -> Callable[[_Prop], _Prop]:
    """A decorator that makes a CustomOpProp available as nd.Custom(op_type=reg_name)."""

    @checked
    def register_class(prop_class: _Prop) -> _Prop:
        @lru_cache(_N_KEPT_PROPS)
        def create(**attributes: Any) -> Any:
            prop = prop_class(**attributes)
            if any(_overrides(prop, f"infer_storage_type{end}") for end in ("", "_backward")):
                return _custom.SparseAdapter(reg_name, prop)
            infers = any(_overrides(prop, name) for name in ("infer_shape", "infer_type"))
            return (_custom.InferringAdapter if infers else _custom.Adapter)(reg_name, prop)

        Tfg.CustomOp.register(_custom.PREFIX + reg_name, create, prop_class.__doc__)
        return prop_class

    return register_class


def get_all_registered_operators() -> list[str]:
    return Tfg.mxnet_list_operators()


def __getattr__(name: str) -> Any:
    if name in ("NDArrayOp", "NumpyOp", "PythonOp"):
        raise unsupported(localize("operator.%(name)s; use CustomOp", name=name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
