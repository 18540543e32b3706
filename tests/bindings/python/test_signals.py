"""From a push to its signal, and the _async calls."""

import gc
import threading

import pytest
from gi.repository import Gio, GLib
from support import ENGINE, fails, finish, iterate_until, push_deferred
from tensorflow_g import Tfg


@pytest.fixture
def connect():
    """Gives the list of a signal's emissions, until the test ends."""
    handlers = []

    def connect(source, name):
        seen = []
        handlers.append((source, source.connect(name, lambda _, *values: seen.append(values))))
        return seen

    yield connect
    for source, handler in handlers:
        source.disconnect(handler)


def failing_array():
    return Tfg.array([1.0]).take(Tfg.array([7]))


@pytest.mark.parametrize("size", [1, 1_000_000])
def test_result_that_nobody_keeps_is_ready_on_the_main_loop(size):
    a, seen = Tfg.full(size, 2.0), []
    (a + a).connect("ready", lambda c: seen.append((c[-1].item(), threading.current_thread())))
    gc.collect()
    ENGINE.wait_all()
    assert seen == []
    iterate_until(lambda: seen)
    assert seen == [(4, threading.main_thread())]


def test_array_signals_on_the_main_context_where_it_was_made():
    main_context, seen = GLib.MainContext(), []
    main_context.push_thread_default()
    x = Tfg.array([1]) + 1
    main_context.pop_thread_default()
    x.connect("ready", seen.append)
    x.wait()
    while GLib.MainContext.default().iteration(False):
        pass
    assert seen == []
    iterate_until(lambda: seen, main_context)


def test_failure_is_signalled_on_the_array_and_the_engine(connect):
    task_failures = connect(ENGINE, "task-failed")
    x = failing_array()
    ready, failures = connect(x, "ready"), connect(x, "failed")
    iterate_until(lambda: failures and task_failures)
    assert ready == []
    assert failures[0][0].matches(Tfg.error_quark(), Tfg.Error.INDEX)
    assert (task_failures[0][0], task_failures[0][1].message) == ("take", failures[0][0].message)
    with fails("INDEX"):
        ENGINE.wait_all()


def test_engine_counts_completed_tasks(connect):
    x = Tfg.array([1.0])
    completed = connect(ENGINE, "task-completed")
    for _ in range(5):
        Tfg.exp(x)
    iterate_until(lambda: sum(count for name, count in completed if name == "exp") == 5)


def test_engine_and_context_become_idle(connect):
    completion = push_deferred()
    while GLib.MainContext.default().iteration(False):
        pass
    engine_idle, context_idle = connect(ENGINE, "idle"), connect(Tfg.cpu(1), "idle")
    Tfg.full(3, 1.0, context=Tfg.cpu(1))
    iterate_until(lambda: context_idle)
    assert (engine_idle, ENGINE.props.pending_tasks) == ([], 1)
    completion.done()
    iterate_until(lambda: engine_idle)


def test_async_waits_succeed():
    x = Tfg.full(100_000, 1.0) * 2
    variable = Tfg.Variable.new()
    assert finish(x.wait_async, x.wait_finish)
    assert finish(x.context.wait_async, x.context.wait_finish)
    assert finish(variable.wait_async, variable.wait_finish)
    assert finish(ENGINE.wait_all_async, ENGINE.wait_all_finish)
    assert finish(ENGINE.wait_for_room_async, ENGINE.wait_for_room_finish)


def test_async_waits_report_errors():
    x = failing_array()
    with fails("INDEX"):
        finish(ENGINE.wait_all_async, ENGINE.wait_all_finish)
    with fails("INDEX"):
        finish(x.wait_async, x.wait_finish)
    assert finish(ENGINE.wait_all_async, ENGINE.wait_all_finish)


def test_cancelled_wait_leaves_the_work_alone():
    variable, cancellable, results = Tfg.Variable.new(), Gio.Cancellable(), []
    completion = push_deferred(writes=[variable])
    variable.wait_async(cancellable, lambda _, result: results.append(result))
    cancellable.cancel()
    iterate_until(lambda: results)
    with pytest.raises(GLib.Error) as caught:
        variable.wait_finish(results[0])
    assert caught.value.matches(Gio.io_error_quark(), Gio.IOErrorEnum.CANCELLED)
    completion.done()
    assert variable.wait()
