"""What the package tensorflow_g adds to introspection."""

import inspect
import pkgutil
import re
from importlib import import_module

from facts import list_call
from tensorflow_g import Tfg, _custom, _operators, mxnet

PUBLIC = re.compile(r"[a-zA-Z]\w*|__(?!init_subclass|new|setattr|getattr|dir|weakref)\w+__")
# MXNet's scripts call or override these.
HOOKS = re.compile(r"_(init_\w+|get_lr|get_wd|update_count|barrier|set_updater)")
# Users meet their instances, but have no name for them.
NAMELESS = {"Tfg.sym": type(Tfg.sym), "Tfg.Call.inputs": _custom._CallArrays}


def is_ours(value):
    module = str(getattr(value, "__module__", ""))
    is_error = inspect.isclass(value) and issubclass(value, Tfg.BaseError)
    return is_error or module.startswith(("tensorflow_g", "gi.overrides.Tfg"))


def list_signature(name, function):
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    positional = [
        p.name + "/" * (p.kind is p.POSITIONAL_ONLY) for p in named if p.kind is not p.KEYWORD_ONLY
    ]

    yield from list_call(name, positional, [p.name for p in named if p.default is p.empty])
    for parameter in parameters:
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield f"{name} takes more arguments after {len(positional)}"
        elif parameter.kind is parameter.VAR_KEYWORD:
            yield f"{name} takes more keywords"
        elif parameter.default is not parameter.empty:
            default = re.sub(r" (of type|at) [^>]*", "", repr(parameter.default))
            yield f"{name} takes {parameter.name}={default}"
        elif parameter.kind is parameter.KEYWORD_ONLY:
            yield f"{name} takes {parameter.name}"


def list_class(name, cls):
    for base in cls.__mro__[1:]:
        # The GIR has the bases that come from introspection.
        is_known = is_ours(base) or base.__module__ == "builtins" or issubclass(base, Exception)
        if is_known and not re.match(r"_|\w*Mixin$|object$", base.__name__):
            yield f"{name} is a {base.__name__}"
    for key in {key for base in cls.__mro__ if is_ours(base) for key in vars(base)}:
        value = getattr(cls, key, None) if PUBLIC.fullmatch(key) or HOOKS.fullmatch(key) else None
        if inspect.isdatadescriptor(value) and not key.startswith("_"):
            yield f"{name}.{key} can be read"
            if getattr(value, "fset", True):
                yield f"{name}.{key} can be set"
        elif callable(value) and not inspect.isclass(value):
            yield from list_value(f"{name}.{key}", value)


def list_value(name, value):
    if inspect.isclass(value) and is_ours(value):
        yield f"{name} is a class"
        yield from list_class(name, value)
    elif is_operator(value):
        yield f"{name} exists"
    elif callable(value) and is_ours(inspect.unwrap(value)):
        yield from list_signature(name, value)
    elif not is_introspected(value) or name.startswith("mx"):
        yield f"{name} exists"


def is_operator(value):
    """The library's facts say what such a function or method takes."""
    return hasattr(value, "__signature__") or "_method." in getattr(value, "__qualname__", "")


def is_introspected(value):
    return type(inspect.unwrap(value)).__module__.startswith("gi") or inspect.isclass(value)


def list_dialect_modules():
    names = [each.name for each in pkgutil.walk_packages(mxnet.__path__, f"{mxnet.__name__}.")]
    return [mxnet, *(import_module(name) for name in names if "._" not in name)]


def list_python():
    operators = Tfg.OperatorInfo.list_names()
    for name in dir(Tfg):
        if name in operators:
            if "context" in _operators.Operator(name).positional:
                yield from list_signature(f"Tfg.{name}", getattr(Tfg, name))
        elif not name.startswith("_"):
            yield from list_value(f"Tfg.{name}", getattr(Tfg, name))
    for name, cls in NAMELESS.items():
        yield from list_class(name, cls)


def list_mxnet():
    for module in list_dialect_modules():
        prefix = module.__name__.replace(mxnet.__name__, "mx")
        # The dialect's operators are among the library's facts.
        names = {*getattr(module, "__all__", ()), *vars(module).get("BINARY_FUNCTIONS", ())}
        for name in names:
            yield from list_value(f"{prefix}.{name}", getattr(module, name))
