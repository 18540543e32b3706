"""Imports, Ctrl-C, exit and fork, each in a process of its own."""

import os
import signal

import pytest
from support import output_of, run_python

GI_IMPORT = "import gi; gi.require_version('Tfg', '1.0'); from gi.repository import Tfg\n"


@pytest.mark.parametrize(
    "imports", [GI_IMPORT + "import tensorflow_g\n", "import tensorflow_g\n" + GI_IMPORT]
)
def test_imports_work_in_either_order_and_leave_numpy_out(imports):
    script = """
        import sys
        x = tensorflow_g.full((2, 2), 3, "int64")
        x[0] = 1
        print(tensorflow_g.Tfg is Tfg, (x * 2).sum(axis=(0, 1)).item(), "numpy" in sys.modules)
    """
    assert output_of(script, prelude=imports) == "True 16 False"


def test_package_finds_its_overrides_when_gi_was_imported_first():
    script = f"""
        import sys, gi.overrides
        sys.path += {os.environ["PYTHONPATH"].split(":")}
        import tensorflow_g
        print(tensorflow_g.full(3, 1.0).shape)
    """
    assert output_of(script, prelude="", PYTHONPATH="") == "(3,)"


def test_ctrl_c_interrupts_every_wait():
    # The only worker is busy for as long as the script lives, so no wait can end by itself.
    script = """
        import os, signal, threading, numpy
        engine, variable, metric = Tfg.Engine.get_default(), Tfg.Variable.new(), Tfg.LossMetric()
        engine.push_func("never", [], [variable], lambda _: threading.Event().wait())
        x = Tfg.full((1000, 1000), 0.0, "float64")
        for _ in range(400):
            Tfg.matmul(x, x, out=x)
        metric.update(x)
        y = x[0, 0]
        for wait in (
            variable.wait, variable.wait_to_write, engine.wait_all, x.context.wait, x.wait,
            x.wait_to_write, x.numpy, x.numpy_view, x.to_bytes, x.to_values, x.__repr__, y.item,
            lambda: x.map(Tfg.Access.READ), metric.get_value,
        ):
            threading.Timer(0.06, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                wait()
            except KeyboardInterrupt:
                continue
            print("not interrupted:", wait)
        print("interrupted", flush=True)
        os._exit(0)
    """
    settings = {"TFG_CPU_WORKER_NTHREADS": "1", "TFG_MAX_PENDING_BYTES": str(2**40)}
    assert output_of(script, **settings) == "interrupted"


def test_ctrl_c_ends_the_drain_at_exit():
    script = """
        import os, signal, time
        def interrupt(completion):
            while signal.getsignal(signal.SIGINT) != signal.SIG_DFL:
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(60)
        Tfg.Engine.get_default().push_func("interrupt", [], [], interrupt)
    """
    assert run_python(script).returncode == -signal.SIGINT


def test_pending_work_is_done_at_exit():
    script = """
        import atexit, threading
        exiting, variable = threading.Event(), Tfg.Variable.new()
        atexit.register(exiting.set)
        def work(completion, index):
            exiting.wait()
            print((Tfg.full(100_000, index, "int64") + 1).max().item(), end=" ")
        for index in range(8):
            Tfg.Engine.get_default().push_func("work", [], [variable], work, index)
    """
    assert output_of(script) == "1 2 3 4 5 6 7 8"


@pytest.mark.parametrize(
    ("script", "text"),
    [
        ("Tfg.array([1.0])[[77]]", "77"),
        (
            "engine.push_func('lost', [], [], lambda c: (kept.append(c), c.defer()))",
            "lost",
        ),
    ],
)
def test_error_that_nobody_saw_is_printed_at_exit(script, text):
    process = run_python("engine, kept = Tfg.Engine.get_default(), []\n" + script)
    assert process.returncode == 0
    assert text in process.stderr
    assert "Traceback" not in process.stderr


@pytest.mark.parametrize("kind", ["threaded", "naive"])
def test_exit_while_ten_threads_compute(kind):
    script = """
        import threading
        weight, started = Tfg.full((128, 128), 0.01, "float32"), threading.Barrier(11)
        def infer():
            (weight @ weight).wait()
            started.wait()
            while True:
                Tfg.relu(weight @ weight).sum().item()
        for _ in range(10):
            threading.Thread(target=infer, daemon=True).start()
        started.wait()
    """
    assert output_of(script, TFG_ENGINE_TYPE=kind) == ""


def test_work_of_a_later_exit_handler_ends_before_the_interpreter():
    script = """
        import atexit, threading
        class Late(Tfg.CustomOp):
            def do_forward(self, call):
                print(threading.current_thread().name, call.get_input(0)[0, 0].item())
        def push():
            x = Tfg.ones((500, 500))
            Late()(x @ x)
    """
    prelude = "import atexit; atexit.register(lambda: push())\n" + GI_IMPORT
    assert output_of(script, prelude=prelude) == "MainThread 500.0"


def test_no_call_makes_a_class_that_ctrl_c_could_interrupt(tmp_path):
    script = f"""
        import gi.module
        from gi.repository import GLib
        made = []
        def note(original):
            return lambda owner, name, *rest: (made.append(name), original(owner, name, *rest))[1]
        gi.module.GObjectMeta.__init__ = note(gi.module.GObjectMeta.__init__)
        gi.module.StructMeta.__init__ = note(gi.module.StructMeta.__init__)
        x = Tfg.ones(2)
        Tfg.save("{tmp_path}/x.npz", dict(x=x))
        x.to_bytes(), Tfg.OperatorInfo.lookup("sum").list_parameters()
        Tfg.SymbolTypes.new(Tfg.sym.variable("x")), Tfg.Sgd.new(0.1, 0)
        results = []
        x.wait_async(None, lambda _, result: results.append(result))
        while not results:
            GLib.main_context_default().iteration(True)
        print([name for name in made if name != "MainContext"])
    """
    assert output_of(script) == "[]"


def test_child_of_a_fork_sees_pending_results_and_computes():
    script = """
        import os, sys
        x = Tfg.full((300, 300), 1.0, "float32")
        x.attach_grad()
        y = x @ x @ x
        def compute():
            engine, seen = Tfg.Engine.get_default(), []
            engine.push_func("user", [], [], lambda _: seen.append(y[0, 0].item()))
            with Tfg.record():
                z = (x @ x).sum()
            z.backward()
            engine.wait_all()
            print(seen[0], x.grad[0, 0].item(), flush=True)
        for _ in range(2):
            if os.fork() == 0:
                compute()
                sys.exit()
            assert os.wait()[1] == 0
            compute()
    """
    assert output_of(script).splitlines() == ["90000.0 600.0"] * 4


def test_any_signal_handler_can_end_a_wait():
    script = """
        import signal, sys, threading
        release, hook = threading.Event(), sys.excepthook
        Tfg.Engine.get_default().push_func("held", [], [], lambda _: release.wait())
        signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        try:
            Tfg.Engine.get_default().wait_all()
        except ZeroDivisionError:
            release.set()
        print(Tfg.Engine.get_default().wait_all(), sys.excepthook is hook)
    """
    assert output_of(script) == "True True"
