"""MXNet's symbol, as a shell around ours."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gi.repository import GLib

from ... import Tfg
from ..._messages import localize
from .._errors import checked
from ..attribute import SETTINGS
from ..base import numeric_types
from ..context import Context, current_context
from ..executor import Executor
from ..ndarray._array import METHODS
from . import _binding, _inference, _operators

Method = Callable[..., Any]


def combine(for_symbols: str, for_number: str, symbol: "Symbol", other: Any) -> Any:
    if isinstance(other, Symbol):
        return _operators.compose(for_symbols, (symbol, other))
    if isinstance(other, numeric_types):
        return _operators.compose(for_number, (symbol,), scalar=other)
    raise TypeError(localize("cannot combine a Symbol with %(type)s", type=type(other).__name__))


def _binary(name: str, for_number: str = "") -> Method:
    return lambda self, other: combine(name, for_number or f"{name}Scalar", self, other)


def _comparison(name: str) -> Method:
    return _binary(name, f"{name}_scalar")


def _list_attributes(handle: Any) -> dict[str, str]:
    """MXNet reports the settings in both spellings."""
    texts = handle.list_parameters() + handle.list_attributes()
    attributes = dict(text.split("=", 1) for text in texts)
    for key in SETTINGS:
        if (value := attributes.get(key, attributes.get(f"__{key}__"))) is not None:
            attributes[key] = attributes[f"__{key}__"] = value
    return attributes


class Symbol:
    """Outputs of a graph. Symbol(symbol) wraps a Tfg.Symbol, and `handle` gives it."""

    __slots__ = ("__weakref__", "handle")
    __array_priority__ = 1000.0

    def __init__(self, handle: Any) -> None:
        self.handle = handle

    @property
    def name(self) -> str | None:
        """None for a group of several nodes."""
        return self.handle.get_name()

    def list_arguments(self) -> list[str]:
        return self.handle.list_arguments()

    def list_auxiliary_states(self) -> list[str]:
        return self.handle.list_auxiliary_states()

    def list_inputs(self) -> list[str]:
        return self.handle.list_variables()

    def list_outputs(self) -> list[str]:
        return self.handle.list_outputs()

    def get_internals(self) -> "Symbol":
        return Symbol(self.handle.get_internals())

    def get_children(self) -> "Symbol | None":
        inputs = self.handle.get_inputs()
        return None if inputs is None else Symbol(inputs)

    def attr(self, key: str) -> str | None:
        return _list_attributes(self.handle).get(key)

    def list_attr(self) -> dict[str, str]:
        return _list_attributes(self.handle)

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """The attributes of each node that has any."""
        nodes = {node.name: node for node in self.get_internals()}
        return {
            name: attributes
            for name, node in nodes.items()
            if name is not None and (attributes := node.list_attr())
        }

    @checked
    def infer_shape(self, /, *shapes: Any, **named: Any) -> _inference.Lists:
        """The shapes of the arguments, outputs and auxiliary states, or three times None."""
        return _inference.infer_shapes(self.handle, shapes, named, False)

    @checked
    def infer_shape_partial(self, /, *shapes: Any, **named: Any) -> _inference.Lists:
        """As infer_shape, with () for an unknown shape and 0 for an unknown extent."""
        return _inference.infer_shapes(self.handle, shapes, named, True)

    @checked
    def infer_type(self, /, *dtypes: Any, **named: Any) -> _inference.Lists:
        """As infer_shape, for dtypes."""
        return _inference.infer_dtypes(self.handle, dtypes, named, False)

    @checked
    def infer_type_partial(self, /, *dtypes: Any, **named: Any) -> _inference.Lists:
        return _inference.infer_dtypes(self.handle, dtypes, named, True)

    @checked
    def bind(
        self,
        ctx: Context,
        args: Any,
        args_grad: Any = None,
        grad_req: Any = "write",
        aux_states: Any = None,
        group2ctx: Mapping[str, Context] | None = None,
        shared_exec: Any = None,
    ) -> Executor:
        """An executor on the given arrays, each kind in a list or a dict."""
        return _binding.bind(self.handle, ctx, args, args_grad, grad_req, aux_states, group2ctx)

    @checked
    def simple_bind(
        self,
        /,
        ctx: Context,
        grad_req: Any = "write",
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: Mapping[str, Context] | None = None,
        **shapes: Any,
    ) -> Executor:
        """An executor on new arrays of zeros, whose shapes follow from the given ones."""
        types = _inference.describe(self.handle, shapes, type_dict or {})
        return _binding.simple_bind(self.handle, ctx, grad_req, types, stype_dict or {}, group2ctx)

    def eval(self, /, ctx: Context | None = None, **arrays: Any) -> list[Any]:
        return self.bind(ctx or current_context(), arrays).forward()

    @checked
    def tojson(self, remove_amp_cast: bool = True) -> str:
        return self.handle.to_json()

    @checked
    def save(self, fname: "str | os.PathLike[str]", remove_amp_cast: bool = True) -> None:
        self.handle.save(fname)

    @checked
    def __call__(
        self, /, *symbols: "Symbol", name: str | None = None, **named: "Symbol"
    ) -> "Symbol":
        """A copy of the graph with other symbols in place of its arguments."""
        names = self.list_arguments()
        if len(symbols) > len(names):
            raise TypeError(
                localize(
                    "the number of symbols is %(n_symbols)s, but that of arguments is %(n_names)s",
                    n_symbols=len(symbols),
                    n_names=len(names),
                )
            )
        named = {**dict(zip(names, symbols, strict=False)), **named}
        handle = self.handle.substitute([*named], _operators.to_handles([*named.values()]))
        if name is None:
            return Symbol(handle)
        if handle.get_operator_name() is None:
            raise ValueError(localize("a group or a variable cannot be given a name"))
        children = Symbol(handle).get_children()
        inputs = [] if children is None else [*children]
        attributes = Symbol(handle).list_attr()
        return _operators.compose(handle.get_operator_name(), inputs, name, attributes)

    def __len__(self) -> int:
        return self.handle.get_n_outputs()

    def __iter__(self) -> Iterator["Symbol"]:
        return (Symbol(self.handle.get_output(index)) for index in range(len(self)))

    def __getitem__(self, key: int | str | slice) -> "Symbol":
        if isinstance(key, slice):
            return Symbol(Tfg.Symbol.new_group([output.handle for output in self][key]))
        if not isinstance(key, str):
            return Symbol(self.handle.get_output(range(len(self))[key]))
        try:
            return Symbol(self.handle.find_output(key))
        except GLib.Error as error:
            raise ValueError(error.message) from None

    def __bool__(self) -> bool:
        raise TypeError(localize("a Symbol is neither true nor false"))

    def __repr__(self) -> str:
        if self.name is not None:
            return f"<Symbol {self.name}>"
        return f"<Symbol group [{', '.join(str(output.name) for output in self)}]>"

    def __copy__(self) -> "Symbol":
        return Symbol(self.handle)

    def __deepcopy__(self, memo: Any) -> "Symbol":
        return Symbol(self.handle)

    def __reduce__(self) -> Any:
        return _restore, (self.tojson(),)

    __add__ = __radd__ = _binary("_Plus")
    __mul__ = __rmul__ = _binary("_Mul")
    __sub__, __rsub__ = _binary("_Minus"), _binary("_Minus", "_RMinusScalar")
    __truediv__, __rtruediv__ = _binary("_Div"), _binary("_Div", "_RDivScalar")
    __mod__, __rmod__ = _binary("_Mod"), _binary("_Mod", "_RModScalar")
    __pow__, __rpow__ = _binary("_Power"), _binary("_Power", "_RPowerScalar")

    __eq__, __ne__ = _comparison("_equal"), _comparison("_not_equal")
    __lt__, __le__ = _comparison("_lesser"), _comparison("_lesser_equal")
    __gt__, __ge__ = _comparison("_greater"), _comparison("_greater_equal")
    __hash__ = object.__hash__

    def __neg__(self) -> "Symbol":
        return self * -1.0

    def __abs__(self) -> "Symbol":
        return _operators.compose("abs", (self,))


def _restore(json: str) -> Symbol:
    return Symbol(Tfg.Symbol.new_from_json(json))


def _method(name: str) -> Method:
    return lambda *arguments, **keywords: _operators.function(name)(*arguments, **keywords)


for _name in [*METHODS.split(), "expand_dims", "flatten", "reshape", "squeeze"]:
    setattr(Symbol, _name, _method(_name))
Symbol.astype = _method("cast")  # type: ignore[attr-defined]
