"""Python functions as tasks."""

import sys
import threading

import pytest
from gi.repository import Gio, GLib
from support import ENGINE, PATIENCE, fails, iterate_until, push_deferred
from tensorflow_g import Tfg


def test_writers_run_in_push_order_and_need_not_return_true():
    variable, order = Tfg.Variable.new(), []
    for index in range(100):
        ENGINE.push_func("append", None, [variable], lambda _, item: order.append(item), index)
    variable.wait()
    assert order == list(range(100))


def test_readers_overlap():
    variable, barrier = Tfg.Variable.new(), threading.Barrier(3, timeout=PATIENCE)
    for _ in range(3):
        ENGINE.push_func("meet", [variable], [], lambda _: barrier.wait())
    variable.wait_to_write()
    assert ENGINE.wait_all()


def test_task_can_be_pushed_again_and_can_compute():
    variable, sums = Tfg.Variable.new(), []
    task = Tfg.Task.new("sum", lambda _: sums.append(Tfg.array([len(sums), 10]).sum().item()))
    task.add_variable(variable, Tfg.Access.UPDATE)
    for _ in range(3):
        ENGINE.push(task)
    variable.wait()
    assert sums == [10, 11, 12]


def divide_by_zero(_completion):
    return 1 / 0


def raise_unprintable(_completion):
    raise ValueError("a\0b\udc80")


async def never_awaited(_completion):
    pass


@pytest.mark.parametrize(
    ("function", "texts"),
    [
        (divide_by_zero, ["Traceback", "in divide_by_zero", "ZeroDivisionError"]),
        (lambda _: sys.exit(3), ["SystemExit: 3"]),
        (raise_unprintable, [r"a\0b\udc80"]),
        (never_awaited, ["coroutine"]),
        (lambda _: False, []),
    ],
)
def test_exception_becomes_the_error_of_the_task(function, texts, capfd):
    variable = Tfg.Variable.new()
    ENGINE.push_func("failing", [], [variable], function)
    with fails("FAILED") as caught:
        variable.wait()
    assert all(text in caught.value.message for text in texts)
    assert ENGINE.wait_all()
    assert capfd.readouterr().err == ""


def test_glib_error_keeps_its_domain_and_code():
    def refuse(_completion):
        raise GLib.Error.new_literal(Gio.io_error_quark(), "no", Gio.IOErrorEnum.BUSY)

    ENGINE.push(Tfg.Task.new("refuse", refuse))
    with pytest.raises(GLib.Error) as caught:
        ENGINE.wait_all()
    assert caught.value.matches(Gio.io_error_quark(), Gio.IOErrorEnum.BUSY)


def test_only_a_function_can_be_a_task():
    with pytest.raises(TypeError):
        ENGINE.push_func("number", [], [], 3)


def test_deferred_task_ends_when_it_is_told_to():
    variable = Tfg.Variable.new()
    completion = push_deferred(writes=[variable])
    with fails("TIMED_OUT"):
        variable.wait_timed(Tfg.Access.READ, 1000)
    completion.fail(KeyError("late"))
    with fails("FAILED", "KeyError: 'late'"):
        variable.wait()
    with fails("RELEASED"):
        completion.done()


def test_task_that_timed_out_itself_does_not_prolong_the_wait():
    cause = GLib.Error.new_literal(Tfg.error_quark(), "inner wait", Tfg.Error.TIMED_OUT)
    for wait in Tfg.Variable.wait, lambda _: ENGINE.wait_all():
        variable = Tfg.Variable.new()
        push_deferred(writes=[variable]).fail(cause)
        with pytest.raises(GLib.Error, match="inner wait"):
            wait(variable)


@pytest.mark.parametrize("blocking", [False, True])
def test_main_context_task_runs_from_the_loop_or_from_a_wait(blocking):
    threads = []
    task = Tfg.Task.new("here", lambda _: threads.append(threading.current_thread()))
    task.set_affinity(Tfg.Affinity.MAIN_CONTEXT)
    ENGINE.push(task)
    ENGINE.wait_all() if blocking else iterate_until(lambda: threads)
    assert threads == [threading.main_thread()]


def test_wait_ends_while_another_thread_keeps_work_pending():
    pending, stop = [push_deferred()], threading.Event()

    def relay():
        while not stop.wait(0.12):
            pending.append(push_deferred())
            pending.pop(0).done()
            if len(rounds) > 100:
                break
            rounds.append(None)
        pending.pop().done()

    rounds, thread = [], threading.Thread(target=relay)
    thread.start()
    ENGINE.wait_all()
    stop.set()
    thread.join()
    assert len(rounds) < 100
