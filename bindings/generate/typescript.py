"""Writes the declarations of gi://Tfg: typescript.py GIR TEMPLATE ARGUMENTS.JS Tfg.d.ts index.d.ts.

The template declares what the JavaScript module adds. Its functions, and the members of its
classes, replace the introspected ones of the same name.
"""

import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gir
from gi.module import get_introspection_module

SCALARS = {
    "GLib.Bytes": "Bytes",
    "GLib.Error": "GError",
    "Gio.AsyncResult": "AsyncResult",
    "Gio.Cancellable": "Cancellable",
    "filename": "string",
    "gboolean": "boolean",
    "gdouble": "number",
    "gfloat": "number",
    "utf8": "string",
}
INPUTS = {
    "GLib.Bytes": "Bytes | Uint8Array",
    "GObject.Object": "object",
    "GdkPixbuf.Pixbuf": "Pixbuf",
    "Gio.File": "File",
    "gint64": "number | bigint",
    "guint64": "number | bigint",
}
PARAMETER_KINDS = {
    "boolean": "boolean",
    "dtype": "DTypeLike",
    "float": "number",
    "integer": "number | bigint",
    "integers": "Integers",
    "scalar": "number | bigint | boolean",
}
RESERVED = {"arguments", "class", "default", "delete", "function", "in", "new", "var", "with"}

MODULE = """// Generated from Tfg-1.0.gir and the registry of operators.

/** Merge into this the parameters of the operators that you register. */
interface TfgCustomOperators {{}}

declare module 'gi://Tfg' {{
    namespace Tfg {{
{}
    }}

    export default Tfg;
}}

declare module 'gi://Tfg?version=1.0' {{
    export {{default}} from 'gi://Tfg';
}}
"""
INDEX = """/// <reference path="Tfg.d.ts" />

export {default} from 'gi://Tfg';
"""


def comment(*parts: str) -> str:
    lines = "\n".join(filter(None, parts)).replace("*/", "*\\/").splitlines()
    return "".join(["/**\n", *(f" * {line}".rstrip() + "\n" for line in lines), " */\n"]) * bool(
        lines
    )


def block(head: str, members: Iterable[str]) -> str:
    return "\n".join([f"{head} {{", *(textwrap.indent(item, "    ") for item in members), "}"])


def spellings(name: str) -> list[str]:
    """GJS gives a property both."""
    camel = re.sub(r"-(\w)", lambda match: match[1].upper(), name)
    return list(dict.fromkeys([name.replace("-", "_"), camel]))


def write_operators(registry: Any) -> str:
    def write_parameter(info: Any) -> str:
        choices = " | ".join(f"'{choice}'" for choice in info.get_choices())
        kind = choices or PARAMETER_KINDS.get(info.get_kind().value_nick, "unknown")
        default = info.get_default_value()
        if default is None:
            return f"{comment(info.get_description())}{info.get_name()}: {kind};"
        doc = comment(info.get_description(), f"@defaultValue {default}")
        return f"{doc}{info.get_name()}?: {kind} | null;"

    members = []
    for info in map(registry.lookup, registry.list_names()):
        parameters = [write_parameter(item) for item in info.list_parameters()]
        doc = comment(info.get_description(), f"Inputs: {', '.join(info.get_inputs()) or 'none'}.")
        members.append(doc + block(f"{info.get_name()}:", parameters or ["[name: string]: never;"]))
    doc = comment("The parameters of each operator.")
    return doc + block("interface Operators extends TfgCustomOperators", members)


class Declarations:
    def __init__(self, namespace: gir.Namespace, template: str, arguments: str) -> None:
        self.namespace = namespace
        classes = re.compile(r"^class (\w+) \{\n(.*?)\n\}\n\n?", re.DOTALL | re.MULTILINE)
        self.additions = {
            m[1]: m[2] for m in classes.finditer(template) if m[1] in namespace.classes
        }
        self.top = classes.sub(lambda m: "" if m[1] in self.additions else m[0], template)
        self.defaults = dict(re.findall(r"^    (\w+): (\S+),$", arguments, re.MULTILINE))
        self.file = re.compile(re.findall(r"^const FILE = /(.*)/;$", arguments, re.MULTILINE)[0])

    def spell(self, kind: gir.Type, is_input: bool = False) -> str:
        name, items = kind.name, [self.spell(item, is_input) for item in kind.items]
        if name == "array" and kind.items[0].name == "guint8":
            text = "Uint8Array"
        elif name == "array":
            text = "readonly " * is_input + (
                f"({items[0]})[]" if " " in items[0] else f"{items[0]}[]"
            )
        elif name == "GLib.HashTable":
            text = f"Record<{', '.join(items)}>"
        elif name in self.namespace.callbacks:
            callback = self.namespace.callbacks[name]
            text = f"(({self.spell_received(callback)}) => {self.spell_results(callback.results)})"
        elif is_input and name in INPUTS:
            text = INPUTS[name]
        elif gir.INTEGERS.fullmatch(name):
            text = "number"
        else:
            text = name if name in self.namespace.classes else SCALARS.get(name, "any")
        return f"{text} | null" if kind.nullable and text != "any" else text

    def spell_results(self, results: list[gir.Type]) -> str:
        texts = [self.spell(kind) for kind in results]
        return f"[{', '.join(texts)}]" if len(texts) > 1 else "".join(texts) or "void"

    def spell_received(self, function: gir.Function, *first: str) -> str:
        """The parameters of a function that the library calls."""
        return ", ".join(
            [*first, *(f"{p.name}: {self.spell(p.type)}" for p in function.parameters)]
        )

    def spell_parameters(
        self, function: gir.Function, parameters: list[gir.Parameter], omits: bool
    ) -> list[str]:
        texts: list[str] = []
        for index, item in reversed(list(enumerate(parameters))):
            text = self.spell(item.type, is_input=True)
            if item.name == "dtype":
                text = "DTypeLike"
            elif item.type.name == "Gio.File" and self.file.search(item.name):
                text = f"string | {text}"
            default = self.defaults.get(item.name)
            omits &= default is not None and (item.type.nullable or default != "null")
            omits &= index > 0 or not function.name.startswith("set_")
            omits &= item.name != "dtype" or any(other.name == "context" for other in parameters)
            texts.insert(0, f"{item.name}{'_' * (item.name in RESERVED)}{'?' * omits}: {text}")
        return texts

    def write_function(
        self, prefix: str, function: gir.Function, siblings: dict[str, gir.Function]
    ) -> str:
        tags = [f"@param {item.name} {item.doc}" for item in function.parameters if item.doc]
        doc = comment(
            function.doc, *tags, function.result_doc and f"@returns {function.result_doc}"
        )
        head = f"{prefix}{function.name}"
        finish = siblings.get(function.name.removesuffix("async") + "finish")
        if finish is None or not function.name.endswith("_async"):
            parameters = ", ".join(self.spell_parameters(function, function.parameters, True))
            return f"{doc}{head}({parameters}): {self.spell_results(function.results)};"

        short, full = (
            ", ".join(self.spell_parameters(function, function.parameters[:-1], omits))
            for omits in (True, False)
        )
        callback = f"callback: Callback<{'this' if function.is_method else 'null'}>"
        promise = f"Promise<{self.spell_results(finish.results)}>"
        return f"{doc}{head}({short}): {promise};\n{head}({full}, {callback}): void;"

    def write_signals(self, cls: gir.Class) -> Iterator[str]:
        handlers = {
            f"'{name}'": f"({self.spell_received(signal, 'source: this')}) => unknown"
            for owner in self.namespace.lineage(cls)
            for name, signal in owner.signals.items()
        }
        handlers["'notify' | `notify::${string}`"] = "(source: this, property: any) => unknown"
        if cls.is_derivable:
            # A subclass may have signals of its own.
            handlers["string"] = "(...values: any[]) => unknown"
        for method in "connect", "connect_after":
            for name, handler in handlers.items():
                yield f"{method}(signal: {name}, handler: {handler}): number;"

    def write_members(self, cls: gir.Class) -> Iterator[str]:
        # It keeps classes of the same shape apart.
        yield "#private;"
        keywords = {
            f"{name}?: {self.spell(item.type, is_input=True)};": None
            for owner in self.namespace.lineage(cls)
            for item in owner.properties.values()
            for name in spellings(item.name) * item.writable
        }
        if cls.parent is None:
            yield "private constructor();"
        else:
            yield block("constructor(properties?:", keywords or ["[name: string]: never;"]) + ");"
        for item in cls.properties.values():
            fixed = "readonly " * (item.construct_only or not item.writable)
            for name in spellings(item.name):
                yield f"{comment(item.doc)}{fixed}{name}: {self.spell(item.type)};"
        if cls.signals or cls.parent == "GObject.Object":
            yield from self.write_signals(cls)

        added = textwrap.dedent(self.additions.get(cls.name, ""))
        replaced = set(re.findall(r"^(?:static )?(\w+)[(<]", added, re.MULTILINE))
        for function in cls.functions.values():
            if function.name not in replaced:
                yield self.write_function(
                    "static " * (not function.is_method), function, cls.functions
                )
        for name, function in cls.virtuals.items():
            if f"vfunc_{name}" not in replaced:
                result = self.spell_results(function.results)
                result += " | void" * (function.throws and result == "boolean")
                head = f"vfunc_{name}({self.spell_received(function)})"
                yield f"{comment(function.doc)}{head}: {result};"
        if added:
            yield added

    def write_class(self, cls: gir.Class) -> str:
        doc = comment(cls.doc)
        if cls.is_error:
            codes = [f"static readonly {name}: {value};" for name, value in cls.members.items()]
            constructor = "constructor(properties: {code: number; message: string});"
            merged = f"\ninterface {cls.name} extends GError {{}}"
            return doc + block(f"class {cls.name}", [*codes, constructor]) + merged
        if cls.members:
            return doc + block(f"enum {cls.name}", [f"{k} = {v}," for k, v in cls.members.items()])

        ancestors = self.namespace.lineage(cls)[1:]
        if any(cls.functions.keys() & owner.functions.keys() for owner in ancestors):
            doc += "// @ts-ignore: a constructor function may differ from that of the parent.\n"
        parent = ancestors[0].name if ancestors else "GObject"
        head = "abstract " * cls.is_abstract + f"class {cls.name}"
        head += f" extends {parent}" * bool(cls.parent)
        return doc + block(head, self.write_members(cls))

    def write(self, registry: Any) -> str:
        namespace = self.namespace
        replaced = set(re.findall(r"^function (\w+)", self.top, re.MULTILINE))
        dtypes = [repr(name.lower()) for name in namespace.classes["DType"].members]
        parts = [
            self.top.strip(),
            f"type DTypeName = {' | '.join(dtypes)};",
            write_operators(registry),
            *(f"const {name}: {self.spell(kind)};" for name, kind in namespace.constants.items()),
            *map(self.write_class, namespace.classes.values()),
            *(
                self.write_function("function ", function, namespace.functions)
                for function in namespace.functions.values()
                if function.name not in replaced
            ),
        ]
        return MODULE.format(textwrap.indent("\n\n".join(parts), 8 * " "))


def main(source: Path, template: Path, arguments: Path, output: Path, index: Path) -> None:
    declarations = Declarations(gir.Namespace(source), template.read_text(), arguments.read_text())
    output.write_text(declarations.write(get_introspection_module("Tfg").OperatorInfo))
    index.write_text(INDEX)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
