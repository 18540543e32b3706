"""A graph that is bound to arrays."""

from collections.abc import Callable, Mapping
from typing import Any

from .. import Tfg
from .._messages import localize
from ._errors import checked
from .ndarray import NDArray
from .ndarray._operators import to_handles

__all__ = ["Executor"]


class Executor:
    """Executor(executor) wraps a bound Tfg.Executor, and `handle` gives it."""

    def __init__(self, handle: Any) -> None:
        self.handle = handle
        symbol = handle.get_symbol()
        self.arg_dict = {name: NDArray(handle.get_array(name)) for name in symbol.list_arguments()}
        self.aux_dict = {
            name: NDArray(handle.get_array(name)) for name in symbol.list_auxiliary_states()
        }
        grads = {name: handle.get_grad(name) for name in self.arg_dict}
        self.grad_dict = {
            name: grad if grad is None else NDArray(grad) for name, grad in grads.items()
        }
        self.outputs = [*map(NDArray, handle.get_outputs())]
        self.arg_arrays = [*self.arg_dict.values()]
        self.aux_arrays = [*self.aux_dict.values()]
        self.grad_arrays = [*self.grad_dict.values()]

    @property
    def output_dict(self) -> dict[str, NDArray]:
        return dict(zip(self.handle.get_symbol().list_outputs(), self.outputs, strict=True))

    @checked
    def forward(self, /, is_train: bool = False, **arrays: Any) -> list[NDArray]:
        """Copies any given values into the arguments of those names, and computes the outputs."""
        for name, array in arrays.items():
            if name not in self.arg_dict:
                raise TypeError(localize("there is no argument %(name)r", name=name))
            if tuple(array.shape) != self.arg_dict[name].shape:
                raise ValueError(
                    localize(
                        "%(name)r must have the shape %(expected)s, not %(shape)s",
                        name=name,
                        expected=self.arg_dict[name].shape,
                        shape=array.shape,
                    )
                )
            self.arg_dict[name][:] = array
        self.handle.forward(bool(is_train))
        return self.outputs

    @checked
    def backward(self, out_grads: Any = None, is_train: bool = True) -> None:
        """Computes the gradients. Those of the outputs default to ones; loss heads need none."""
        if isinstance(out_grads, Mapping):
            out_grads = [out_grads[name] for name in self.output_dict]
        self.handle.backward(to_handles(out_grads))

    def copy_params_from(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        for given, own in (arg_params, self.arg_dict), (aux_params or {}, self.aux_dict):
            for name, array in given.items():
                if name in own:
                    array.copyto(own[name])
                elif not allow_extra_params:
                    raise ValueError(localize("the graph has no %(name)r to copy into", name=name))

    @checked
    def reshape(
        self, /, partial_shaping: bool = False, allow_up_sizing: bool = False, **shapes: Any
    ) -> "Executor":
        """An executor for other shapes, which shares the arrays whose shapes stay."""
        types = Tfg.SymbolTypes.new(self.handle.get_symbol())
        for name, shape in shapes.items():
            types.set_shape(name, shape)
        return Executor(self.handle.reshape(types))

    def set_monitor_callback(
        self, callback: Callable[[str, NDArray], None], monitor_all: bool = False
    ) -> None:
        """Has each pass call back with the name and the value of each node's output."""
        self.handle.set_monitor(lambda name, array: callback(name, NDArray(array)))

    def debug_str(self) -> str:
        return self.handle.describe_plan()
