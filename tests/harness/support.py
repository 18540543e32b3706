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
from gi.repository import GLib
from tensorflow_g import Tfg

ENGINE = Tfg.Engine.get_default()
# In seconds. Only a failing test waits this long.
PATIENCE = 30


@contextlib.contextmanager
def fails(code, text=""):
    """Expects an error of this Tfg.Error code, whose message holds the text."""
    with pytest.raises(GLib.Error) as caught:
        yield caught
    assert caught.value.matches(Tfg.error_quark(), getattr(Tfg.Error, code)), caught.value
    assert text in caught.value.message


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
