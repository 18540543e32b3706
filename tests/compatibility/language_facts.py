"""What JavaScript's module and Vala's vapi add to introspection."""

import re
import subprocess
from pathlib import Path

from facts import list_call
from library_facts import SOURCE

DECLARATIONS = SOURCE / "bindings/generate/Tfg.d.ts.in"
METADATA = SOURCE / "introspection/Tfg-1.0.metadata"
SYNTAX = SOURCE / "bindings/vala/syntax.vapi"


def read_arguments(text):
    """What lies at the top level of the brackets that have just opened, and all that is in them."""
    depth, top = 1, ""
    for position, character in enumerate(text.replace("=>", "  ")):
        depth += (character in "([{<") - (character in ")]}>")
        if depth == 0:
            return top, text[:position]
        top += character * (depth == 1)
    raise ValueError(f"brackets do not close: {text[:80]}")


def list_declared(text):
    """The forms of the functions. tests/bindings/types/ holds the declarations to the module."""
    text = re.sub(r"(?s)/\*.*?\*/|//[^\n]*", "", text)
    owners = r"^(?:class|const|interface|type) (\w+)"
    functions = r"^(?:function |    (?:static )?)(\w+)(?:<[^(]*>)?\("
    owner = ""
    for found in re.finditer(f"(?m){owners}|{functions}", text):
        if found[1]:
            owner = found[1] * found[0].startswith(("class", "const"))
        elif owner or found[0].startswith("function"):
            name = f"{'Tfg' if found[0].startswith('function') else owner}.{found[2]}"
            top, whole = read_arguments(text[found.end() :])
            parameters = re.findall(r"(\w+)(\??):", top)
            # Each overload has facts of its own.
            name += " with a callback" * ("callback:" in top) + " with properties" * (
                "properties:" in top
            )
            required = [key for key, optional in parameters if not optional]
            yield from list_call(name, [key for key, _ in parameters], required)
            for options in re.findall(r"\{[^{}]*\}", whole):
                yield from (f"{name} has the option {k}" for k in re.findall(r"(\w+)\?:", options))


def list_javascript(declarations=None):
    script = Path(__file__).with_name("list-additions.js")
    yield from subprocess.check_output(["gjs", "-m", script], text=True).splitlines()
    yield from list_declared(declarations or DECLARATIONS.read_text())


def list_vala(metadata=None, syntax=None):
    yield from re.findall(r"(?m)^[^/\n].*", metadata or METADATA.read_text())
    members = r"(?m)^ +public (?:class (\w+)|(?:new )?([^;{]*[^;{ ]))"
    for found in re.finditer(members, syntax or SYNTAX.read_text()):
        if found[1]:
            owner = found[1]
        else:
            yield f"{owner} has {' '.join(found[2].split())}"
