"""Usage: misuse.py PLAN FIRST. Makes the plan's calls; misuse.js is its twin.

It prints "call N" before each call, and "ok N" if that did not raise. Without arguments it lists
the binding's functions, for Plan.calls_of_additions().
"""

import contextlib
import functools
import inspect
import json
import sys
from math import inf, nan  # noqa: F401
from pathlib import Path

from gi.repository import Gio, GLib
from tensorflow_g import Tfg
from tensorflow_g._introspected import raw

null, true, false = None, True, False
LOOP = GLib.MainContext.default()
ENGINE = Tfg.Engine.get_default()
deferred, awaited = [], []


class Copy(Tfg.CustomOp):
    affinity = Tfg.Affinity.MAIN_CONTEXT
    defers = None

    def do_forward(self, call):
        self.serve(call, "forward")

    def do_backward(self, call):
        self.serve(call, "backward")

    def serve(self, call, direction):
        if self.defers == direction:
            defer(call)


def defer(completion):
    completion.defer()
    deferred.append(completion)


def next_deferred():
    count = len(deferred)
    while len(deferred) == count:
        LOOP.iteration(True)
    return deferred[-1]


def pending_call(is_backward):
    operator, x = Copy(), Tfg.ones((2, 2))
    operator.defers = "backward" if is_backward else "forward"
    operator.set_auxiliary_names(["state"])
    x.attach_grad()
    with Tfg.record():
        operator(x, Tfg.ones((2, 2))).backward()
    return next_deferred()


def pending_completion():
    task = Tfg.Task.new("x", defer)
    task.set_affinity(Tfg.Affinity.MAIN_CONTEXT)
    ENGINE.push(task)
    return next_deferred()


def recorded(weight):
    with Tfg.record():
        return weight * weight


def then(target, method, *arguments):
    kind = next(kind for kind in reversed(type(target).__mro__) if method in vars(kind))
    getattr(kind, method)(target, *arguments)
    return target


def with_property(target, key, value):
    target.set_property(key, value)
    return target


def find(name, namespace=raw):
    return functools.reduce(getattr, name.split("."), namespace)


def finish(name):
    """A callback that finishes its call, twice."""

    def callback(source, result, *_):
        awaited.remove(callback)
        for _ in range(2):
            with contextlib.suppress(Exception):
                find(name)(*[source] * (source is not None), result)

    awaited.append(callback)
    return callback


def foreign_result():
    task = unfinished_result()
    task.return_boolean(True)
    return task


def explode(*_):
    raise RuntimeError("as asked")


HELPERS = {
    "an_error": lambda: GLib.Error("as asked"),
    "cancelled": lambda: then(Gio.Cancellable(), "cancel"),
    "contents": lambda name: GLib.Bytes.new(Path(name).read_bytes()),
    "file": Gio.File.new_for_path,
    "first": {}.setdefault,
    "giving": lambda value: lambda: value,
    "make": lambda kind, *pair: kind(**dict([pair] if pair else [])),
    "many": lambda value: [value] * 300,
    "refuse": lambda *_: False,
    "repeat": lambda count: "x" * count,
    "succeed": lambda *_: True,
    "twice": lambda value: [value] * 2,
}
unfinished_result = functools.partial(Gio.Task.new, ENGINE, None, None, None)


@functools.cache
def compiled(expression):
    return compile(expression, "<argument>", "eval")


def try_property(name, target, value):
    key = name.partition(".")[2]
    old = target.get_property(key)
    with contextlib.suppress(GLib.Error):
        target.set_property(key, value)
        Tfg.ones((300, 300)).sum().wait()
    target.set_property(key, old)


def call(name, kind, namespace, arguments):
    if kind == "property":
        return try_property(name, *arguments)
    if name == "Symbol.pop_scope":
        raw.Symbol.push_scope(None, None)
    function = find(name, namespace)
    if kind.startswith("added"):
        result = getattr(function, "fget", function)(*arguments)
        with result if hasattr(result, "__enter__") else contextlib.nullcontext():
            return result
    # An override may take fewer arguments than the C function.
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is not None and not code.co_flags & inspect.CO_VARARGS:
        arguments = arguments[: code.co_argcount]
    return function(*arguments)


def misuse(name, kind, namespace, row):
    try:
        arguments = [eval(compiled(expression), NAMES) for expression in row]
    except Exception:
        # Only the language's own ways to make and change an object may refuse.
        if "make(Tfg." not in str(row) and "with_property" not in str(row):
            raise
        awaited.clear()
        return False
    try:
        call(name, kind, namespace, arguments)
    except Exception:
        awaited[:] = [callback for callback in awaited if not any(callback is x for x in arguments)]
        return False
    return True


def settle():
    """Lets all that a call began come to its end, and puts the thread's state back."""
    while deferred:
        with contextlib.suppress(GLib.Error):
            deferred.pop().done()
    while LOOP.iteration(bool(awaited)) or awaited:
        pass
    with contextlib.suppress(GLib.Error):
        ENGINE.wait_all()
    Tfg.set_recording(False)
    Tfg.set_bulk_size(0)
    Tfg.cpu(0).make_default()
    with contextlib.suppress(GLib.Error):
        Tfg.Symbol.pop_scope()


def namespaces_of(name, kind):
    if kind.startswith("added"):
        return [Tfg]
    return [raw, Tfg] if kind != "property" and find(name, Tfg) is not find(name) else [raw]


def describe(name, function, is_method):
    """With the least and the most arguments to give it, the instance aside."""
    parameters = inspect.signature(getattr(function, "fget", function)).parameters.values()
    listed = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD][is_method:]
    least = sum(each.default is each.empty for each in listed)
    n_more = 3 * any(each.kind == each.VAR_POSITIONAL for each in parameters)
    return name, "method" if is_method else "function", least, len(listed) + n_more


def is_written_here(value):
    function = inspect.unwrap(getattr(value, "fget", value))
    return hasattr(function, "__code__") and not function.__module__.startswith(
        ("gi.overrides.GObject", "gi._")
    )


def list_functions():
    for prefix, namespace in ("", Tfg), ("sym.", Tfg.sym):
        for name in dir(namespace):
            if not name.startswith("_") and is_written_here(value := getattr(namespace, name)):
                yield describe(prefix + name, value, False)
    for owner, kind in inspect.getmembers(Tfg, lambda value: hasattr(value, "__gtype__")):
        for name, value in inspect.getmembers(kind, is_written_here):
            is_private = name.startswith("_") and not name.endswith("__")
            is_inherited = hasattr(kind.__mro__[1], name) and kind.__module__ != "gi.overrides.Tfg"
            if not is_private and not is_inherited and not name.startswith(("__init", "__new")):
                static = inspect.getattr_static(kind, name)
                is_method = not isinstance(static, staticmethod | classmethod)
                yield describe(f"{owner}.{name}", value, is_method)


def main(plan, first):
    Tfg.CustomOp.register("misuse.copy", Copy)
    for number, (name, kind, *rows) in list(enumerate(json.loads(Path(plan).read_text())))[first:]:
        print("call", number, flush=True)
        for namespace, row in zip(namespaces_of(name, kind), rows, strict=False):
            if misuse(name, kind, namespace, row):
                print("ok", number)
            settle()


NAMES = globals() | HELPERS

if __name__ == "__main__" and len(sys.argv) > 1:
    main(sys.argv[1], int(sys.argv[2]))
elif __name__ == "__main__":
    print(json.dumps(list(list_functions())))
