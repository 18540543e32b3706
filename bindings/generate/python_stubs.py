"""Writes the stub of gi.repository.Tfg: python_stubs.py GIR OUTPUT DEPFILE.

The imported module says what exists. The package's annotations describe what it has written in
Python, the registry describes the operators, and the GIR the rest.
"""

import builtins
import inspect
import keyword
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gir
from python_annotations import IMPORTED, Annotations, Definition, is_ours
from tensorflow_g import Tfg, _operators

PREAMBLE = Path(__file__).with_name("Tfg.pyi.in")

SCALARS = {
    "GType": "GObject.GType",
    "filename": "str",
    "gboolean": "bool",
    "gdouble": "float",
    "gfloat": "float",
    "gpointer": "Any",
    "utf8": "str",
}
PARAMETER_KINDS = {
    "boolean": "bool",
    "dtype": "_DTypeLike",
    "float": "float",
    "integer": "SupportsIndex",
    "integers": "_Shape",
    "scalar": "float",
}
USER_DATA = "*user_data: Unpack[_Data]"


def identifier(name: str) -> str:
    return name.replace("-", "_") + "_" * keyword.iskeyword(name)


def describe(function: gir.Function) -> str:
    items = [(item.name, item.doc) for item in function.parameters]
    listed = [f"{name}: {' '.join(doc.split())}" for name, doc in items if doc]
    if function.result_doc and not (function.throws and function.result_doc.startswith("true on")):
        listed.append(f"Returns {' '.join(function.result_doc.split())}")
    return "\n".join([function.doc, "", *listed]).strip()


def define_operator(name: str, is_method: bool) -> Definition:
    operator = _operators.Operator(name)
    types = dict.fromkeys(operator.inputs, "_ArrayLike")
    for key, info in operator.parameters.items():
        choices = ", ".join(f'"{choice}"' for choice in info.get_choices())
        kind = PARAMETER_KINDS.get(info.get_kind().value_nick, "Any")
        types[key] = f"Literal[{choices}]" if choices else kind
    if name == "clip":
        types.update(min="_ArrayLike", max="_ArrayLike")
    types.update(context="Context", out="NDArray | Sequence[NDArray]", priority="int")

    parameters, has_defaults = [], False
    for key, parameter in operator.signature().parameters.items():
        default = parameter.default
        text = f"{key}: {types[key]}{' | None' * (default is None)}"
        # Python's syntax has no required parameter after an optional one.
        has_defaults |= default is not parameter.empty
        if has_defaults:
            text += " = ..." if default in (parameter.empty, float("inf")) else f" = {default!r}"
        if key not in operator.positional and "*" not in parameters:
            parameters.append("*")
        parameters.append(text)
    if is_method:
        parameters[0] = "self"

    count = operator.n_outputs
    results = {None: "list[NDArray]", 0: "None", 1: "NDArray"}
    result = results.get(count) or f"tuple[{', '.join(['NDArray'] * (count or 0))}]"
    return Definition(name, parameters, result, operator.describe())


def define_node(name: str) -> Definition:
    """A node also takes parameters of its own, such as the `units` that give a weight's shape."""
    parameters = ["self", "*inputs: Any", "name: str | None = None", "**parameters: Any"]
    return Definition(name, parameters, "Symbol", _operators.Operator(name).describe())


class Stub:
    def __init__(self, namespace: gir.Namespace) -> None:
        self.namespace = namespace
        self.annotations = Annotations(set(namespace.classes))
        self.operators = set(Tfg.OperatorInfo.list_names())

    def spell(self, kind: gir.Type, is_input: bool = False) -> str:
        name, items = kind.name, [self.spell(item, is_input) for item in kind.items]
        if name == "array" and kind.items[0].name == "guint8":
            text = "bytes"
        elif name == "array":
            # A str is a sequence of str too, but never the one that is meant.
            sequence = (
                "list[str] | tuple[str, ...]" if items == ["str"] else f"Sequence[{items[0]}]"
            )
            text = sequence if is_input else f"list[{items[0]}]"
        elif name == "GLib.HashTable":
            text = f"dict[{', '.join(items)}]"
        elif name == "Gio.AsyncReadyCallback":
            text = "_Callback"
        elif name in self.namespace.callbacks:
            callback = self.namespace.callbacks[name]
            taken = [*(self.spell(item.type) for item in callback.parameters), "Unpack[_Data]"]
            text = f"Callable[[{', '.join(taken)}], {self.spell_results(callback.results)}]"
        elif gir.INTEGERS.fullmatch(name):
            text = "int"
        elif name in self.namespace.classes or name.partition(".")[0] in IMPORTED:
            text = name
        else:
            text = SCALARS.get(name, "Any")
        return f"{text} | None" if kind.nullable and text != "Any" else text

    def spell_results(self, results: list[gir.Type]) -> str:
        texts = [self.spell(kind) for kind in results]
        return f"tuple[{', '.join(texts)}]" if len(texts) > 1 else "".join(texts) or "None"

    def define_introspected(self, function: gir.Function) -> Definition:
        parameters: list[str] = []
        optional = True
        for item in reversed(function.parameters):
            if item.has_user_data:
                is_typed = item.type.name in self.namespace.callbacks
                parameters.append(USER_DATA if is_typed else "*user_data: Any")
            optional &= item.type.nullable
            text = self.spell(item.type, is_input=True).replace("Gio.File", "_File")
            parameters.insert(0, f"{identifier(item.name)}: {text}{' = None' * optional}")
        return Definition(
            identifier(function.name),
            ["self"] * function.is_method + parameters,
            self.spell_results(function.results),
            describe(function),
        )

    def define(self, name: str, value: Any, function: gir.Function | None) -> Definition:
        """Takes a function or method, and the introspected one of the same name."""
        written = inspect.unwrap(value)
        if function is not None and not inspect.isfunction(written):
            return self.define_introspected(function)
        definition = self.annotations.define(name, written)
        if function is not None and not definition.doc:
            definition.doc = describe(function)
        return definition

    def write_function(self, owner: Any, name: str, functions: dict[str, gir.Function]) -> str:
        is_method = owner is not Tfg and not (
            isinstance(inspect.getattr_static(owner, name), staticmethod | classmethod)
            or (name in functions and not functions[name].is_method)
        )
        value = getattr(owner, name)
        if name in self.operators and hasattr(value, "__signature__"):
            return define_operator(name, is_method).write()

        definition = self.define(name, value, functions.get(name))
        if owner is not Tfg:
            self.spell_out_properties(definition, self.namespace.classes[owner.__name__])
        definition.decorators += ["staticmethod"] * (owner is not Tfg and not is_method)
        finish = name.removesuffix("async") + "finish"
        if name.endswith("_async") and finish in functions:
            result = self.define(finish, getattr(owner, finish), functions[finish]).result
            return "\n".join(item.write() for item in definition.split_awaitable(result))
        return definition.write()

    def write_properties(self, cls: gir.Class) -> Iterator[str]:
        lines = []
        for item in cls.properties.values():
            name, text = identifier(item.name), self.spell(item.type)
            if item.writable and not item.construct_only:
                lines.append(f"{name}: {text}")
            else:
                lines.append(Definition(name, ["self"], text, item.doc, ["property"]).write())
        yield "@type_check_only\n" + Definition.write_class(
            "Props", f"{cls.parent}.Props", "", lines
        )
        yield Definition("props", ["self"], "Props", "", ["property"]).write()

    def spell_setting(self, kind: gir.Type) -> str:
        """PyGObject sets a property from the nickname of an enumeration's value too."""
        text = self.spell(kind, is_input=True)
        if not self.namespace.is_enumeration(text) or self.namespace.classes[text].is_flags:
            return text
        values = (
            getattr(getattr(Tfg, text), name) for name in self.namespace.classes[text].members
        )
        return f"{text} | Literal[{', '.join(repr(value.value_nick) for value in values)}]"

    def list_keywords(self, cls: gir.Class) -> list[str]:
        """The parameters that set properties."""
        keywords = {
            identifier(item.name): self.spell_setting(item.type)
            for owner in reversed(self.namespace.lineage(cls))
            for item in owner.properties.values()
            if item.writable
        }
        return [f"{name}: {text} = ..." for name, text in keywords.items()]

    def write_constructor(self, cls: gir.Class) -> str:
        listed = self.list_keywords(cls)
        return Definition("__init__", ["self", *["*"] * bool(listed), *listed], "None", "").write()

    def spell_out_properties(self, definition: Definition, cls: gir.Class) -> None:
        if definition.parameters[-1:] == ["**properties: Any"]:
            listed = [text.replace(": DType ", ": _DTypeLike ") for text in self.list_keywords(cls)]
            has_star = any(text.startswith("*") for text in definition.parameters[:-1])
            definition.parameters[-1:] = ["*"] * (not has_star) + listed

    def write_signals(self, cls: gir.Class) -> Iterator[str]:
        lineage = self.namespace.lineage(cls)
        handlers = {
            f'Literal["{name}"]': [self.spell(item.type) for item in signal.parameters]
            for owner in lineage
            for name, signal in owner.signals.items()
        }
        notified = "".join(f', "notify::{name}"' for owner in lineage for name in owner.properties)
        handlers[f'Literal["notify"{notified}]'] = ["GObject.ParamSpec"]
        forms = {
            name: f"Callable[[{', '.join(['Self', *taken, 'Unpack[_Data]'])}], object]"
            for name, taken in handlers.items()
        }
        if cls.is_derivable:
            # A subclass may have signals of its own.
            forms["str"] = "Callable[..., object]"
        for method in "connect", "connect_after":
            for name, handler in forms.items():
                parameters = ["self", f"name: {name}", f"handler: {handler}", "/", USER_DATA]
                yield Definition(method, parameters, "int", "", ["overload"]).write()

    def write_members(self, cls: gir.Class) -> Iterator[str]:
        runtime = getattr(Tfg, cls.name)
        yield from (f"{name} = {value}" for name, value in cls.members.items())
        if cls.properties:
            yield from self.write_properties(cls)
        if cls.signals:
            yield from self.write_signals(cls)

        written = {
            name
            for base in runtime.__mro__
            if is_ours(base) and base not in getattr(Tfg, cls.parent or "", object).__mro__
            for name in vars(base)
        }
        if cls.parent and "__init__" not in written:
            yield self.write_constructor(cls)
        for name in sorted(written | set(map(identifier, cls.functions))):
            if name in cls.functions or inspect.isroutine(getattr(runtime, name, None)):
                if self.annotations.is_shown(name):
                    yield self.write_function(runtime, name, cls.functions)
            elif text := self.annotations.write_attribute(runtime, name):
                yield text

        for function in cls.virtuals.values():
            definition = self.define_introspected(function)
            definition.name = f"do_{definition.name}"
            if function.throws and definition.result == "bool":
                definition.result = "bool | None"
            yield definition.write()

    def write_class(self, cls: gir.Class) -> str:
        base = cls.parent or "GObject.GBoxed"
        if cls.members:
            base = "GObject.GFlags" if cls.is_flags else "GObject.GEnum"
        return Definition.write_class(cls.name, base, cls.doc, list(self.write_members(cls)))

    def write_exception(self, cls: type) -> str:
        if cls is Tfg.BaseError:
            constructor = Definition(
                "__init__",
                ["self", "message: str = ...", "domain: str = ...", "code: int | None = None"],
                "None",
                "",
            )
            return Definition.write_class(
                cls.__name__, "GLib.Error", cls.__doc__, [constructor.write()]
            )
        bases = [
            f"builtins.{base.__name__}" if base.__module__ == builtins.__name__ else base.__name__
            for base in cls.__bases__
        ]
        return Definition.write_class(cls.__name__, ", ".join(bases), cls.__doc__, [])

    def write(self) -> str:
        parts = []
        for name in dir(Tfg):
            if name in self.namespace.classes:
                parts.append(self.write_class(self.namespace.classes[name]))
            elif name in self.namespace.constants:
                parts.append(f"{name}: Final[{self.spell(self.namespace.constants[name])}]")
            elif name.startswith("_") or name.endswith("Class") or name in self.namespace.callbacks:
                continue
            elif inspect.isclass(getattr(Tfg, name)):
                parts.append(self.write_exception(getattr(Tfg, name)))
            elif name == "sym":
                nodes = [define_node(operator).write() for operator in sorted(self.operators)]
                parts.append(self.annotations.write_helper(type(Tfg.sym), nodes))
                parts.append("sym: Final[_Namespace]")
            else:
                parts.append(self.write_function(Tfg, name, self.namespace.functions))
        return "\n\n".join([PREAMBLE.read_text(), *self.annotations.write_private(), *parts]) + "\n"


def main(source: Path, output: Path, depfile: Path) -> None:
    output.write_text(Stub(gir.Namespace(source)).write())
    files = [module.__file__ or "" for module in list(sys.modules.values()) if is_ours(module)]
    names = (name.replace(" ", "\\ ") for name in files)
    depfile.write_text(f"{output}: {' '.join(names)}\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
