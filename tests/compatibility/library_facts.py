"""What the library promises to every language."""

import json
import os
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from facts import list_call, list_range
from gi.repository import GObject
from tensorflow_g import Tfg

BUILD = Path(os.environ["TFG_BUILD_DIR"])
SOURCE = Path(__file__).resolve().parents[2]
FUNCTIONS = {"function", "constructor", "method"}
CALLABLES = FUNCTIONS | {"virtual-method", "callback", "signal"}
ANNOTATIONS = ["direction", "transfer-ownership", "nullable", "scope", "caller-allocates"]


def read_gir():
    """Its tags and attributes, but for c:type, without their prefixes."""
    text = (BUILD / "introspection" / "Tfg-1.0.gir").read_text().replace(" c:type=", " ctype=")
    text = re.sub(r' xmlns(:\w+)?="[^"]*"', "", text).replace(" glib:name=", " glibname=")
    return ElementTree.fromstring(re.sub(r"(</?|\s)(c|glib):(?=[a-z])", r"\1", text))


def type_of(element):
    return next(child for child in element if child.tag in ("type", "array", "callback"))


def c_signature(function):
    types = [type_of(parameter).get("ctype") for parameter in function.findall("parameters/*")]
    types += ["GError**"] * bool(function.get("throws"))
    return f"{type_of(function.find('return-value')).get('ctype')} ({', '.join(types)})"


def list_slots(name, struct):
    slot = 0
    for field in struct.findall("field"):
        content = type_of(field)
        if content.tag == "callback":
            yield f"{name} slot {slot}: {field.get('name')} {c_signature(content)}"
        elif slot == 0:
            yield f"{name} starts with {content.get('name')}"
        slot += int(content.get("fixed-size", 1))
    yield f"{name} has {slot} slots"


def list_macros():
    library = SOURCE / "libtensorflow-g"
    included = re.findall(r'#include "(.*)"', (library / "tensorflow-g.h").read_text())
    for path in library.rglob("*.h*"):
        if path.name.removesuffix(".in") in included:
            text = path.read_text()
            yield from (f"{name} is a macro" for name in re.findall(r"#define (TFG_\w+)", text))
            cleaned = re.findall(r"G_DEFINE_AUTOPTR_CLEANUP_FUNC \((\w+)", text)
            yield from (f"{name} works with g_autoptr" for name in cleaned)


def list_abi(gir=None):
    """Exported functions, macros, values of enumerations, and the structs that users derive."""
    gir = read_gir() if gir is None else gir
    namespace = gir.find("namespace")
    library = namespace.get("shared-library")
    command = ["nm", "--dynamic", "--defined-only", BUILD / "libtensorflow-g" / library]
    exported = set(subprocess.check_output(command, text=True).split())
    derivable = {
        name
        for cls in namespace.findall("class")
        if not cls.get("final")
        for name in (cls.get("name"), cls.get("type-struct"))
    }

    yield f"the library is {library}"
    yield f"pkg-config knows it as {gir.find('package').get('name')}"
    yield from list_macros()
    for element in namespace.iter():
        name = element.get("identifier") or element.get("ctype")
        if element.get("get-type") in exported:
            yield f"{element.get('get-type')} gives the type {element.get('type-name')}"
        if element.tag == "member":
            yield f"{name} = {element.get('value')}"
        elif name in exported or (name and element.tag == "callback"):
            yield f"{name}: {c_signature(element)}"
        elif element.tag in ("record", "class") and element.get("name") in derivable:
            yield from list_slots(name, element)


def describe(value, annotations=ANNOTATIONS):
    names = [
        each.get("name", "array") + f"[{each.get('length')}]" * ("length" in each.attrib)
        for each in type_of(value).iter()
    ]
    notes = [f"{k}={value.get(k)}" for k in annotations if value.get(k) not in (None, "none", "0")]
    return " ".join([" of ".join(names), *notes])


def list_callable(name, function):
    listed = []
    for parameter in function.findall("parameters/*"):
        key, annotations = parameter.get("name"), ANNOTATIONS
        # A function may come to accept null, but no caller of users' code may come to pass it.
        if function.tag in FUNCTIONS and parameter.get("direction", "in") == "in":
            annotations = [each for each in ANNOTATIONS if each != "nullable"]
            if parameter.get("nullable"):
                yield f"{name} accepts null for {key}"
        listed.append(f"{key}: {describe(parameter, annotations)}")
    result = describe(function.find("return-value")) + " throws" * bool(function.get("throws"))
    yield f"{name} {function.tag} ({', '.join(listed)}) -> {result}"


def list_property(name, element):
    yield f"{name} property {describe(element)}"
    if element.get("readable") != "0":
        yield f"{name} can be read"
    if element.get("writable"):
        yield f"{name} can be set at construction"
    if element.get("writable") and not element.get("construct-only"):
        yield f"{name} can be set later"


def list_class(cls, namespace):
    name = cls.get("name")
    if not cls.get("abstract"):
        yield f"{name} can be made"
    while cls is not None:
        yield f"{name} is a {cls.get('parent')}"
        cls = namespace.find(f"class[@name='{cls.get('parent')}']")


def list_gir(gir=None):
    namespace = (read_gir() if gir is None else gir).find("namespace")
    for owner in [namespace, *namespace]:
        if owner.tag == "class":
            yield from list_class(owner, namespace)
        if owner.get("error-domain"):
            yield f"{owner.get('name')} has the domain {owner.get('error-domain')}"
        for member in owner:
            name = f"{owner.get('name')}.{member.get('name')}"
            if member.get("introspectable") == "0":
                continue
            if member.tag in CALLABLES:
                yield from list_callable(name, member)
            elif member.tag == "property":
                yield from list_property(name, member)
            elif member.tag == "member":
                yield f"{name} is called {member.get('nick')}"
            elif member.tag == "constant":
                yield f"{name} constant {describe(member)}"


def list_settings():
    """The defaults and ranges of properties, the environment's variables, the build's options."""
    for cls in read_gir().findall("namespace/class"):
        for element in cls.findall("property[@writable]"):
            name = f"{cls.get('name')}.{element.get('name')}"
            spec = getattr(getattr(Tfg, cls.get("name")).props, element.get("name"))
            default = getattr(spec, "default_value", None)
            # The engine's numbers depend on the machine, and may be tuned.
            if cls.get("name") != "Engine" or isinstance(default, bool):
                shown = int(default) if isinstance(default, GObject.GFlags) else default
                yield f"{name} defaults to {getattr(shown, 'value_nick', shown)}"
            if hasattr(spec, "minimum"):
                yield from list_range(name, spec.minimum, spec.maximum)

    # A test of the manual holds this page to the sources.
    variables = re.findall(r"`((?:TFG|MXNET)_\w+)`", (SOURCE / "docs/environment.md").read_text())
    yield from (f"{name} is read from the environment" for name in variables)
    for option in json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text()):
        if option["section"] == "user":
            yield f"meson takes -D{option['name']}"


def list_operator(info):
    name, inputs, parameters = info.get_name(), info.get_inputs(), info.list_parameters()
    required = inputs[: info.get_n_required_inputs()]
    required += [each.get_name() for each in parameters if each.get_default_value() is None]

    # Python takes the parameters by position too, after the inputs.
    yield from list_call(name, inputs + [each.get_name() for each in parameters], required)
    yield f"{name} gives ({', '.join(info.get_outputs())})"
    if info.repeats_last_input():
        yield f"{name} repeats its last input"
    if info.is_differentiable():
        yield f"{name} has a gradient"
    for parameter in parameters:
        key, kind = f"{name}.{parameter.get_name()}", parameter.get_kind().value_nick
        yield f"{key} is of the kind {kind}"
        yield from (f"{key} accepts {choice}" for choice in parameter.get_choices())
        if parameter.get_default_value() is not None:
            yield f"{key} defaults to {parameter.get_default_value()}"
        if kind in ("float", "integer", "integers"):
            yield from list_range(key, parameter.get_minimum(), parameter.get_maximum())


def list_operators():
    for info in map(Tfg.OperatorInfo.lookup, Tfg.OperatorInfo.list_names()):
        if not info.is_custom():
            yield from list_operator(info)
    for name in Tfg.mxnet_list_operators():
        _, inputs, attributes = Tfg.mxnet_describe_operator(name)
        yield f"MXNet's {name} begins with ({', '.join(inputs + attributes)})"
