"""What the Python tests share."""

import contextlib
import os
import subprocess
import sys
import textwrap
import threading
import time

import numpy as np
import pytest
from gi.repository import Gio, GLib
from tensorflow_g import Tfg

ENGINE = Tfg.Engine.get_default()
# In seconds. Only a failing test waits this long.
PATIENCE = 30


@contextlib.contextmanager
def fails_with(domain, code, text):
    with pytest.raises(GLib.Error) as caught:
        yield caught
    assert caught.value.matches(domain, code), caught.value
    assert text in caught.value.message


def fails(code, text=""):
    """Expects an error of this Tfg.Error code, whose message holds the text."""
    return fails_with(Tfg.error_quark(), getattr(Tfg.Error, code), text)


def fails_in_gio(code, text=""):
    """The same for a Gio.IOErrorEnum code."""
    return fails_with(Gio.io_error_quark(), getattr(Gio.IOErrorEnum, code), text)


@contextlib.contextmanager
def engine_with(**properties):
    """Sets properties of the engine until the end of the block."""
    previous = {name: getattr(ENGINE.props, name) for name in properties}
    ENGINE.set_properties(**properties)
    try:
        yield
    finally:
        ENGINE.set_properties(**previous)


class Gate(Tfg.CustomOp):
    """Passes its input on once it is opened."""

    def __init__(self, is_open=False):
        super().__init__()
        self.entered, self.opened = threading.Event(), threading.Event()
        if is_open:
            self.opened.set()

    def do_forward(self, call):
        self.entered.set()
        assert self.opened.wait(PATIENCE)
        call.assign(0, call.inputs[0])


def assert_same(array, expected):
    """The same shape, dtype and values."""
    np.testing.assert_array_equal(array.numpy(), expected, strict=True)


def iterate_until(condition, main_context=None):
    main_context = main_context or GLib.MainContext.default()
    deadline = time.monotonic() + PATIENCE
    alarm = GLib.timeout_source_new(PATIENCE * 1000)
    alarm.set_callback(lambda *_: False)
    alarm.attach(main_context)
    while not condition():
        assert time.monotonic() < deadline
        main_context.iteration(True)
    alarm.destroy()


def finish(start, end):
    """Runs an _async call to its end."""
    results = []
    start(None, lambda _source, result: results.append(result))
    assert results == []
    iterate_until(lambda: results)
    return end(results[0])


def push_deferred(reads=(), writes=()):
    """Pushes a task that stays pending, and returns its completion once it has started."""
    completions, started = [], threading.Event()

    def defer(completion):
        completion.defer()
        completions.append(completion)
        started.set()

    ENGINE.push_func("deferred", reads, writes, defer)
    assert started.wait(PATIENCE)
    return completions[0]


def run_python(script, prelude="from tensorflow_g import Tfg\n", **environment):
    return subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(script)],
        capture_output=True,
        check=False,
        env=os.environ | environment,
        text=True,
        timeout=PATIENCE,
    )


def output_of(script, **options):
    """The output of a script that succeeds without a word on standard error."""
    process = run_python(script, **options)
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout.strip()
