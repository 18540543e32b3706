"""Symbols, executors and cached operators. `Tfg.sym` has a function for each operator."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any

from ._callbacks import guard
from ._conversion import is_numpy, to_array, to_arrays, to_dtype, to_list
from ._errors import ByName
from ._introspected import Array, Context, raw, to_member
from ._messages import localize
from ._operators import NUMBERS, Operator, format_parameters
from ._types import ArrayLike, DTypeLike, Operand, Shape

Symbol = Annotated[Any, "Symbol"]
Shapes = Mapping[str, Shape] | None
DTypes = Mapping[str, DTypeLike] | None


def _new_node(name: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> Symbol:
    node_name = keywords.pop("name", None)
    attributes = format_parameters(keywords.pop("attributes", None) or {})
    values = [v.item() if is_numpy(v) and v.ndim == 0 else v for v in arguments]
    if values and isinstance(values[-1], list | tuple) and _all_symbols(values[-1]):
        values[-1:] = values[-1]

    inputs = [v for v in values if isinstance(v, raw.Symbol)]
    if len(inputs) < len(values):
        op = Operator(name)
        _name_parameters(op, op.align(values, keywords), keywords)

    named = {k: v for k, v in keywords.items() if isinstance(v, raw.Symbol)}
    parameters = {
        k: v for k, v in keywords.items() if k not in named and (v is not None or k == "axis")
    }
    return raw.Symbol.new_operator_full(
        name,
        [*inputs, *named.values()],
        list(named),
        format_parameters(parameters),
        node_name,
        attributes,
    )


def _all_symbols(values: Sequence[Any]) -> bool:
    return len(values) > 0 and all(isinstance(v, raw.Symbol) for v in values)


def _name_parameters(op: Operator, values: Sequence[Any], keywords: dict[str, Any]) -> None:
    """Moves positional arguments that are no symbols to the keywords."""
    names = iter(op.parameters)
    for index, value in enumerate(values):
        if isinstance(value, raw.Symbol):
            continue
        if index >= len(op.inputs):
            name = next(names, None)
        elif op.takes_scalar and type(value) in NUMBERS and "scalar" not in keywords:
            name = "scalar"
            keywords["reverse"] = index < len(op.inputs) - 1
        else:
            raise TypeError(
                localize(
                    "%(function)s() needs a symbol as %(input)r, not %(value)r",
                    function=op.name,
                    input=op.inputs[index],
                    value=value,
                )
            )
        if name is None or name in keywords:
            raise TypeError(localize("%(function)s() got too many arguments", function=op.name))
        keywords[name] = value


class _Namespace:
    """Makes symbols: Tfg.sym.variable("x"), Tfg.sym.fully_connected(x, units=10, name="fc")."""

    @staticmethod
    def variable(
        name: str, attributes: Mapping[str, Any] | None = None, **parameters: Any
    ) -> Symbol:
        """A placeholder. Its shape, dtype and storage_type may be given as keywords."""
        given = {key: value for key, value in parameters.items() if value is not None}
        return raw.Symbol.new_variable_full(
            name, format_parameters(given), format_parameters(attributes or {})
        )

    @staticmethod
    def group(symbols: Iterable[Symbol]) -> Symbol:
        """A symbol with the outputs of all these."""
        return raw.Symbol.new_group(list(symbols))

    @staticmethod
    def custom(op: raw.CustomOp, *inputs: Symbol, name: str | None = None) -> Symbol:
        """A node that calls this instance of a Tfg.CustomOp."""
        return raw.Symbol.new_custom(op, list(inputs), name)

    @staticmethod
    @contextlib.contextmanager
    def scope(prefix: str | None = None, **attributes: Any) -> Iterator[None]:
        """A `with` scope whose nodes get these attributes, and names that start with the prefix."""
        raw.Symbol.push_scope(format_parameters(attributes), prefix)
        try:
            yield
        finally:
            raw.Symbol.pop_scope()

    def __getattr__(self, name: str) -> Callable[..., Symbol]:
        if name not in raw.OperatorInfo.list_names():
            raise AttributeError(localize("there is no operator %(name)r", name=name))

        def make(*arguments: Any, **keywords: Any) -> Symbol:
            return _new_node(name, arguments, keywords)

        make.__name__ = make.__qualname__ = name
        make.__doc__ = Operator(name).describe()
        return make

    def __dir__(self) -> list[str]:
        return sorted({"custom", "group", "scope", "variable", *raw.OperatorInfo.list_names()})


sym = _Namespace()


def _binary(name: str, reflected: bool = False) -> Callable[[Symbol, Any], Any]:
    def method(self: Symbol, other: Operand) -> Symbol:
        is_number = type(other) in NUMBERS or (is_numpy(other) and other.ndim == 0)
        if not is_number and not isinstance(other, raw.Symbol):
            return NotImplemented
        return _new_node(name, (other, self) if reflected else (self, other), {})

    return method


def set_types(types: Any, shapes: Shapes, dtypes: DTypes) -> Any:
    for name, shape in (shapes or {}).items():
        types.set_shape(name, to_list(shape))
    for name, dtype in (dtypes or {}).items():
        types.set_dtype(name, to_dtype(dtype))
    return types


def _new_types(symbol: Symbol, shapes: Shapes, dtypes: DTypes) -> Any:
    return set_types(raw.SymbolTypes.new(symbol), shapes, dtypes)


class SymbolMixin:
    # NumPy's scalars then leave `number * symbol` to us.
    __array_ufunc__ = None

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", True)
    __pow__, __rpow__ = _binary("power"), _binary("power", True)
    __matmul__ = _binary("matmul")

    def __neg__(self) -> Symbol:
        return _new_node("negative", (self,), {})

    def __abs__(self) -> Symbol:
        return _new_node("abs", (self,), {})

    @property
    def name(self: Any) -> str | None:
        return self.get_name()

    def __repr__(self: Any) -> str:
        return f"<Tfg.Symbol {self.get_name() or f'group of {len(self)}'}>"

    def __len__(self: Any) -> int:
        return self.get_n_outputs()

    def __iter__(self: Any) -> Iterator[Symbol]:
        return map(self.get_output, range(len(self)))

    def __getitem__(self: Any, key: int | str) -> Symbol:
        """An output, by its position or its name."""
        if isinstance(key, str):
            return self.find_output(key)
        return self.get_output(range(len(self))[operator.index(key)])

    def __call__(self: Any, **replacements: Symbol) -> Symbol:
        """A copy that reads these symbols in place of its variables of those names."""
        return self.substitute(list(replacements), list(replacements.values()))

    def infer(
        self, shapes: Shapes = None, dtypes: DTypes = None, partly: bool = False
    ) -> raw.SymbolTypes:
        """The Tfg.SymbolTypes that follow from these of some variables."""
        types = _new_types(self, shapes, dtypes)
        (types.infer_partly if partly else types.infer)()
        return types

    def bind(
        self,
        arrays: Mapping[str, ArrayLike] | None = None,
        *,
        shapes: Shapes = None,
        dtypes: DTypes = None,
        grads: Iterable[str] | Mapping[str, raw.GradRequest | str] = (),
        context: Context | None = None,
        groups: Mapping[str, Context] | None = None,
    ) -> raw.Executor:
        """A bound Tfg.Executor. `grads` names variables, or maps them to "write" or "add"."""
        executor = raw.Executor.new(self, context)
        for group, place in (groups or {}).items():
            executor.set_group_context(group, place)
        for name, value in (arrays or {}).items():
            executor.set_array(name, to_array(value, context))
        if not isinstance(grads, Mapping):
            grads = dict.fromkeys(to_list(grads), "write")
        for name, request in grads.items():
            executor.request_grad(name, to_member(raw.GradRequest, request), None)
        executor.bind(_new_types(self, shapes, dtypes))
        return executor


class ExecutorMixin:
    @property
    def arrays(self: Any) -> dict[str, Array]:
        return ByName((name, self.get_array(name)) for name in self.get_symbol().list_variables())

    @property
    def grads(self: Any) -> dict[str, Array]:
        grads = {name: self.get_grad(name) for name in self.get_symbol().list_arguments()}
        return ByName((name, grad) for name, grad in grads.items() if grad is not None)

    @property
    def outputs(self: Any) -> list[Array]:
        return self.get_outputs()

    def forward(self: Any, training: bool = False) -> list[Array]:
        """Pushes a forward pass, and gives the outputs, which the next one overwrites."""
        raw.Executor.forward(self, training)
        return self.get_outputs()

    def backward(self: Any, output_grads: Array | Sequence[Array] | None = None) -> bool:
        """Pushes a backward pass. The outputs' gradients default to ones."""
        return raw.Executor.backward(self, to_list(output_grads))

    def set_monitor(self, func: Callable[..., Any] | None, *user_data: Any) -> None:
        """Has forward() call func(name, array, *user_data) for each node's outputs.

        What the function raises becomes the error of forward().
        """
        raw.Executor.set_monitor(self, None if func is None else guard(func), *user_data)

    def reshape(
        self: Any, shapes: Shapes | raw.SymbolTypes = None, dtypes: DTypes = None
    ) -> raw.Executor:
        """An executor for other types of some variables, which shares the remaining arrays."""
        if not isinstance(shapes, raw.SymbolTypes):
            shapes = _new_types(self.get_symbol(), shapes, dtypes)
        return raw.Executor.reshape(self, shapes)


class CachedOpMixin:
    def __new__(cls, symbol: Symbol, parameter_names: Iterable[str] | None = None) -> Any:
        return raw.CachedOp.new(
            symbol, None if parameter_names is None else to_list(parameter_names)
        )

    def __init__(self, symbol: Symbol, parameter_names: Iterable[str] | None = None) -> None:
        pass

    def __call__(self: Any, *inputs: ArrayLike, **named: ArrayLike) -> Any:
        """Takes an array for each variable, in order or by name; gives the output, or a tuple."""
        values = list(inputs)
        if named:
            rest = self.get_symbol().list_variables()[len(inputs) :]
            if named.keys() != set(rest):
                wrong = sorted(named.keys() ^ set(rest))
                raise TypeError(
                    localize("missing or unexpected variables: %(names)s", names=", ".join(wrong))
                )
            values += [named[name] for name in rest]
        outputs = self.apply_all(to_arrays(values))
        return outputs[0] if len(outputs) == 1 else tuple(outputs)
