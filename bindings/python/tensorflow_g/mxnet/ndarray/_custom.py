"""Runs a CustomOpProp and its operators as a Tfg.CustomOp."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from gi.repository import GLib, GObject

from ... import Tfg
from ..._conversion import to_dtype
from ..._messages import localize
from ..._sparse import to_storage_type
from ..base import MXNetError
from ..context import _from_context
from ._array import NUMPY_TYPES, STYPES, NDArray
from ._operators import from_handles, to_handles

# Keeps names such as "softmax" from hiding the library's own operators.
PREFIX = "mxnet."

_REQUESTS = ("null", "write", "inplace", "add")
# create_operator gets dtypes by MXNet's numbers.
_DTYPE_NAMES = "float32 float64 float16 uint8 int32 int8 int64 bool int16 uint16 uint32 uint64"
DTYPE_FLAGS = {to_dtype(name): flag for flag, name in enumerate(_DTYPE_NAMES.split())}
_invoke_full = Tfg.invoke_full


@cache
def _undeclared() -> Any:
    return Tfg.zeros(0)


def _fetch(getter: Callable[[int], Any], declared: Sequence[bool]) -> list[NDArray]:
    return [NDArray(getter(i) if wanted else _undeclared()) for i, wanted in enumerate(declared)]


class Adapter(Tfg.CustomOp):
    """Serves any number of calls at once; each gets an operator of its own from the Prop."""

    def __init__(self, name: str, prop: Any) -> None:
        super().__init__()
        self.prop = prop
        arguments, outputs = [*prop.list_arguments()], [*prop.list_outputs()]
        states = [*prop.list_auxiliary_states()]
        self.arguments, self.outputs = range(len(arguments)), range(len(outputs))
        self.states = range(len(states))
        self.inputs = range(len(arguments) + len(states))

        # MXNet numbers the output gradients, the arguments and the outputs in one run.
        numbers = iter(range(len(arguments) + 2 * len(outputs)))
        groups = [[next(numbers) for _ in names] for names in (outputs, arguments, outputs)]
        declared = set(prop.declare_backward_dependency(*map(list, groups)))
        self.declared = [[number in declared for number in group] for group in groups]
        needs = zip(arguments + outputs, self.declared[1] + self.declared[2], strict=True)

        self.set_name(name)
        self.set_argument_names(arguments)
        self.set_output_names(outputs)
        self.set_auxiliary_names(states)
        self.set_backward_needs([name for name, wanted in needs if wanted])
        self.set_needs_output_grad(any(self.declared[0]))

    def do_forward(self, call: Any) -> None:
        in_data = [NDArray(call.get_input(i)) for i in self.arguments]
        out_data = [NDArray(call.get_output(i)) for i in self.outputs]
        aux = [NDArray(call.get_auxiliary_state(i)) for i in self.states]
        inputs = [array.handle for array in in_data + aux]
        holder = GObject.Object()
        holder.operator = operator = self.prop.create_operator(
            _from_context(call.get_context()),
            [array.get_shape() for array in inputs],
            [DTYPE_FLAGS[array.get_dtype()] for array in inputs],
        )
        call.save("operator", holder)
        requests = [_REQUESTS[call.get_request(i)] for i in self.outputs]
        operator.forward(
            is_train=call.is_training(), req=requests, in_data=in_data, out_data=out_data, aux=aux
        )

    def do_backward(self, call: Any) -> None:
        call.get_saved("operator").operator.backward(
            req=[_REQUESTS[call.get_request(i)] for i in self.arguments],
            out_grad=_fetch(call.get_output_grad, self.declared[0]),
            in_data=_fetch(call.get_input, self.declared[1]),
            out_data=_fetch(call.get_output, self.declared[2]),
            in_grad=[NDArray(call.get_input_grad(i)) for i in self.arguments],
            aux=[NDArray(call.get_auxiliary_state(i)) for i in self.states],
        )


class InferringAdapter(Adapter):
    """For a Prop with inference of its own. The default one is the library's too."""

    def _split_answer(self, method: str, answer: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """What a method of inference says of the inputs and of the outputs."""
        lengths = [len(self.arguments), len(self.outputs), len(self.states)]
        lists = [*answer, ()] if len(answer) == 2 else answer
        if [*map(len, lists)] != lengths:
            raise ValueError(
                localize(
                    "%(method)s must describe %(lengths)s arguments, outputs and auxiliary "
                    "states, not %(found)s",
                    method=method,
                    lengths=lengths,
                    found=[*map(len, answer)],
                )
            )
        return [*lists[0], *lists[2]], [*lists[1]]

    def do_infer(self, call: Any) -> None:
        # Only what differs from the library's own answer is passed on.
        n_arguments = len(self.arguments)
        # In a graph some inputs are still unknown, and come as MXNet gives them.
        shapes: list[Any] = [
            call.get_input_shape(i) if call.has_input_shape(i) else [] for i in self.inputs
        ]
        answer = self.prop.infer_shape([[*shape] for shape in shapes[:n_arguments]])
        inputs, outputs = self._split_answer("infer_shape", answer)
        for i, shape in enumerate(inputs):
            if [*shape] != shapes[i]:
                call.set_input_shape(i, shape)
        for i, shape in enumerate(outputs):
            if not shapes or [*shape] != shapes[0]:
                call.set_output_shape(i, shape)

        dtypes = [
            NUMPY_TYPES[call.get_input_dtype(i)] if call.has_input_dtype(i) else None
            for i in self.inputs
        ]
        answer = self.prop.infer_type(dtypes[:n_arguments])
        inputs, outputs = self._split_answer("infer_type", answer)
        for i, dtype in enumerate(inputs):
            if dtype is not None and dtype is not dtypes[i]:
                call.set_input_dtype(i, to_dtype(dtype))
        for i, dtype in enumerate(outputs):
            if not dtypes or dtype is not dtypes[0]:
                call.set_output_dtype(i, to_dtype(dtype))


class SparseAdapter(InferringAdapter):
    """For a Prop that infers storage types too."""

    def do_infer(self, call: Any) -> None:
        super().do_infer(call)
        n_arguments = len(self.arguments)
        given = [STYPES[call.get_input_storage_type(i)] for i in self.arguments]
        answer = self.prop.infer_storage_type(given)
        inputs, outputs = self._split_answer("infer_storage_type", answer)
        gradients = self.prop.infer_storage_type_backward(
            ["default"] * len(outputs),
            inputs[:n_arguments],
            outputs,
            ["undefined"] * n_arguments,
            inputs[n_arguments:],
        )[3]
        for setter, names in (
            (call.set_input_storage_type, inputs),
            (call.set_output_storage_type, outputs),
            (call.set_input_grad_storage_type, gradients),
        ):
            for i, name in enumerate(names):
                setter(i, to_storage_type("default" if name == "undefined" else name))


def _is_registered(name: str) -> bool:
    try:
        return Tfg.OperatorInfo.lookup(name).is_custom()
    except GLib.Error:
        return False


def Custom(
    *data: NDArray, op_type: str, out: Any = None, name: Any = None, **attributes: Any
) -> Any:
    """Calls an operator from mx.operator.register, or else one from Tfg.CustomOp.register."""
    texts = [f"{key}={value}" for key, value in attributes.items()]
    call = (to_handles(data), texts, to_handles(out), None, 0)
    try:
        try:
            results = _invoke_full(PREFIX + op_type, *call)
        except GLib.Error:
            if _is_registered(PREFIX + op_type):
                raise
            if not _is_registered(op_type):
                raise MXNetError(
                    localize("no custom operator is registered as %(name)r", name=op_type)
                ) from None
            results = _invoke_full(op_type, *call)
    except GLib.Error as error:
        raise MXNetError(error.message) from None
    return from_handles(results) if out is None else out
