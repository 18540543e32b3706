"""A function for each operator of the registry, made when it is first used."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from types import MethodType, ModuleType
from typing import TYPE_CHECKING, Any

from ._conversion import dtype_name, is_numpy, to_arrays
from ._introspected import Array, Context, raw
from ._messages import localize, localize_count
from ._shortcuts import shorten
from ._types import DTypeLike, Shape

if TYPE_CHECKING:
    import inspect

NUMBERS = (int, float, bool)

_PRINTS_AS_C_READS = frozenset([*NUMBERS, str, type(None)])
_NUMPY_METHODS = {
    *("all", "any", "argsort", "clip", "cumsum", "flatten", "prod", "repeat", "round", "squeeze"),
    *("std", "var"),
}
# Their functions replace typed ones, whose last argument is the context.
_LIKE_C = {"arange", "full", "random_normal", "random_uniform"}

_invoke = raw.invoke
_invoke_full = raw.invoke_full
_NDArray = raw.NDArray
_built_in_functions: dict[str, Callable[..., Any]] = {}


def _format_value(value: Any) -> str:
    if isinstance(value, tuple | list | range):
        items = [str(v) if type(v) in _PRINTS_AS_C_READS else _format_value(v) for v in value]
        return f"({','.join(items)})"
    if isinstance(value, raw.DType | type):
        return dtype_name(value)
    if isinstance(value, _NDArray) or is_numpy(value):
        return _format_value(value.tolist())
    return getattr(value, "value_nick", None) or str(value)


def format_parameters(parameters: Mapping[str, Any]) -> list[str]:
    """The strings that Tfg.invoke() takes."""
    return [
        f"{name}={value if type(value) in _PRINTS_AS_C_READS else _format_value(value)}"
        for name, value in parameters.items()
    ]


def _to_outputs(out: Any) -> Sequence[Array]:
    if isinstance(out, _NDArray):
        return [out]
    if out is None or isinstance(out, tuple | list):
        return out or ()
    raise TypeError(
        localize(
            "out must be a Tfg.NDArray or a list of them, not %(type)s", type=type(out).__name__
        )
    )


def _parse_default(text: str) -> Any:
    words = {"none": None, "true": True, "false": False}
    if text in words:
        return words[text]
    for number in int, float:
        try:
            return number(text)
        except ValueError:
            pass
    return text


def name_arguments(
    function: str, names: Sequence[str], arguments: Sequence[Any], keywords: dict[str, Any]
) -> None:
    """Adds the positional arguments to the keywords, under these names."""
    if len(arguments) > len(names):
        raise TypeError(
            localize_count(
                "%(function)s() takes at most %(count)d positional argument",
                "%(function)s() takes at most %(count)d positional arguments",
                len(names),
                function=function,
            )
        )
    for name, value in zip(names, arguments, strict=False):
        if name in keywords:
            raise TypeError(
                localize("%(function)s() got two values for %(name)r", function=function, name=name)
            )
        keywords[name] = value


class Operator:
    """Turns Python's arguments into a call: inputs, then parameters."""

    def __init__(self, name: str) -> None:
        self.info = raw.OperatorInfo.lookup(name)
        self.name = name
        self.inputs: list[str] = self.info.get_inputs()
        self.variadic: bool = self.info.repeats_last_input()
        # As in NumPy, one array stands for the sequence of its rows.
        self.joins = self.variadic and len(self.inputs) == 1
        self.parameters = {item.get_name(): item for item in self.info.list_parameters()}
        # Otherwise the context goes by name, so that an operator can gain a parameter.
        self.positional = [*self.inputs, *self.parameters, *["context"] * (name in _LIKE_C)]
        self.takes_scalar = {"scalar", "reverse"} <= self.parameters.keys()
        self.n_outputs = len(self.info.get_outputs()) if self.info.has_fixed_outputs() else None

    def align(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Sequence[Any]:
        """As with range(), a lone argument of arange() is the end."""
        is_end = self.name == "arange" and len(arguments) == 1 and "stop" not in keywords
        return (None, *arguments) if is_end else arguments

    def call(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        name_arguments(self.name, self.positional, self.align(arguments, keywords), keywords)

        out = keywords.pop("out", None)
        context = keywords.pop("context", None)
        priority = keywords.pop("priority", 0)
        inputs = self._take_inputs(keywords, context)
        # NumPy's axis=None means all axes, so it must not stand for a default that is one axis.
        parameters = {k: v for k, v in keywords.items() if v is not None or k == "axis"}
        outputs = _invoke_full(
            self.name, inputs, format_parameters(parameters), _to_outputs(out), context, priority
        )
        if self.n_outputs is None:
            return outputs
        return outputs[0] if self.n_outputs == 1 else tuple(outputs) or None

    def _take_inputs(self, keywords: dict[str, Any], context: Context | None) -> list[Array]:
        values = [keywords.pop(name, None) for name in self.inputs]
        while values and values[-1] is None:
            values.pop()
        for name, value in zip(self.inputs, values, strict=False):
            if value is None:
                raise TypeError(
                    localize(
                        "%(function)s() needs %(name)r, since a later input is given",
                        function=self.name,
                        name=name,
                    )
                )

        if len(values) == len(self.inputs):
            if self.joins or (self.variadic and isinstance(values[-1], tuple | list)):
                values[-1:] = values[-1]
            elif self.takes_scalar and type(values[-1]) in NUMBERS:
                keywords["scalar"] = values.pop()
            elif self.takes_scalar and type(values[-2]) in NUMBERS:
                keywords.update(scalar=values.pop(-2), reverse=True)

        arrays = [value for value in values if isinstance(value, _NDArray)]
        return arrays if len(arrays) == len(values) else to_arrays(values, context)

    def signature(self) -> inspect.Signature:
        import inspect

        required = self.info.get_n_required_inputs()
        empty = inspect.Parameter.empty
        defaults: dict[str, Any] = {
            name: empty if index < required else None for index, name in enumerate(self.inputs)
        }
        for name, parameter in self.parameters.items():
            text = parameter.get_default_value()
            defaults[name] = empty if text is None else _parse_default(text)
        defaults.update(context=None, out=None, priority=0)
        either, by_name = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
        items = [
            inspect.Parameter(name, either if name in self.positional else by_name, default=value)
            for name, value in defaults.items()
        ]
        # A required parameter may follow an optional one.
        return inspect.Signature(items, __validate_parameters__=False)

    def describe(self) -> str:
        import textwrap

        lines = []
        if self.variadic:
            lines.append(f"{self.inputs[-1]}: " + localize("A sequence of arrays."))
        for name, parameter in self.parameters.items():
            kind = " | ".join(parameter.get_choices()) or parameter.get_kind().value_nick
            lines.append(f"{name} ({kind}): {parameter.get_description()}")
        if self.n_outputs is None:
            lines.append("Returns a list of arrays.")
        elif self.n_outputs > 1:
            lines.append(f"Returns ({', '.join(self.info.get_outputs())}).")
        details = [textwrap.fill(line, 88, subsequent_indent="    ") for line in lines]
        return "\n".join([textwrap.fill(self.info.get_description(), 88), "", *details]).strip()


def _custom_function(name: str, description: str) -> Callable[..., Any]:
    def invoke(
        *inputs: Any, out: Any = None, context: Any = None, priority: int = 0, **parameters: Any
    ) -> Any:
        arrays = to_arrays(inputs, context)
        given = _to_outputs(out)
        outputs = _invoke_full(
            name, arrays, format_parameters(parameters), given, context, priority
        )
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    invoke.__name__ = invoke.__qualname__ = name
    invoke.__doc__ = description
    return invoke


def function(name: str) -> Callable[..., Any]:
    """The function of an operator. Only those of built-in ones are kept: the others may change."""
    if name not in _built_in_functions:
        info = raw.OperatorInfo.lookup(name)
        if info.is_custom():
            return _custom_function(name, info.get_description())
        _built_in_functions[name] = _built_in_function(name)
    return _built_in_functions[name]


def forget(name: str) -> None:
    """For a name that has just been registered, and so hides any built-in operator."""
    if _built_in_functions.pop(name, None) is not None:
        vars(sys.modules["gi.repository.Tfg"]).pop(name, None)


def _built_in_function(name: str) -> Callable[..., Any]:
    operator = Operator(name)
    n_inputs = len(operator.inputs) if operator.n_outputs == 1 and not operator.joins else -1
    is_parameter = frozenset(operator.parameters).issuperset
    call = operator.call

    def invoke(*arguments: Any, **keywords: Any) -> Any:
        # The common call, arrays by position and parameters by keyword, skips all sorting out.
        if len(arguments) > n_inputs or not is_parameter(keywords):
            return call(arguments, keywords)
        for argument in arguments:
            if not isinstance(argument, _NDArray):
                return call(arguments, keywords)
        parameters = []
        for key, value in keywords.items():
            if value is not None or key == "axis":
                text = value if type(value) in _PRINTS_AS_C_READS else _format_value(value)
                parameters.append(f"{key}={text}")
        return _invoke(name, arguments, parameters)

    result = _with_array_bounds(invoke) if name == "clip" else invoke
    result.__name__ = result.__qualname__ = name
    result.__module__ = "gi.repository.Tfg"
    result.__doc__ = operator.describe()
    vars(result)["__signature__"] = operator.signature()
    if operator.n_outputs is None:
        return result
    form = len(operator.inputs), operator.variadic, operator.n_outputs
    # What the first argument of arange() means depends on the others.
    positional = () if name == "arange" else tuple(operator.positional[len(operator.inputs) :])
    return shorten("function", result, name, *form, frozenset(operator.parameters), positional)


def _with_array_bounds(clip: Callable[..., Array]) -> Callable[..., Array]:
    """The operator's bounds are parameters, so arrays go to maximum and minimum."""

    def invoke(
        x: Any, min: Any = None, max: Any = None, *, context: Any = None, **rest: Any
    ) -> Array:
        if all(bound is None or type(bound) in NUMBERS for bound in (min, max)):
            return clip(x, min=min, max=max, context=context, **rest)
        if max is None:
            return function("maximum")(x, min, context=context, **rest)
        if min is not None:
            x = function("maximum")(x, min, context=context, priority=rest.get("priority", 0))
        return function("minimum")(x, max, context=context, **rest)

    return invoke


def add_functions(module: ModuleType) -> None:
    """Makes the module find operators, ahead of the typed C functions that they extend."""

    def find(self: ModuleType, name: str) -> Any:
        # PyGObject looks classes up here, also in the middle of asking the registry.
        is_operator = name.islower() and name in raw.OperatorInfo.list_names()
        value = function(name) if is_operator else getattr(raw, name)
        if not is_operator or name in _built_in_functions:
            setattr(self, name, value)
        return value

    def list_names(self: ModuleType) -> list[str]:
        return sorted({*vars(self), *dir(raw), *raw.OperatorInfo.list_names()})

    # Newer PyGObjects give all namespaces one module type, which must stay as it is.
    members = {"__getattr__": find, "__dir__": list_names}
    module.__class__ = type(type(module).__name__, (type(module),), members)


class _Method:
    """Stands for an operator's function until it is first used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        found = function(self._name)
        if self._name in _built_in_functions:
            setattr(owner, self._name, found)
        return found if instance is None else MethodType(found, instance)


def add_methods(cls: type) -> None:
    """Adds NumPy's methods, and gives keywords and defaults to the typed ones of operators."""
    typed = vars(_NDArray).keys() & raw.OperatorInfo.list_names()
    for name in (typed | _NUMPY_METHODS) - {"reshape", "slice", "transpose"}:
        setattr(cls, name, _Method(name))


def zeros(shape: Shape, dtype: DTypeLike = "float32", context: Context | None = None) -> Array:
    """An array of zeros."""
    return function("full")(shape, 0, dtype, context)


def ones(shape: Shape, dtype: DTypeLike = "float32", context: Context | None = None) -> Array:
    """An array of ones."""
    return function("full")(shape, 1, dtype, context)
