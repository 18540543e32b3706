"""Custom operators written in Python."""

import gc
import sys
import threading
import weakref

import numpy as np
import pytest
from gi.repository import GLib
from support import ENGINE, PATIENCE, engine_with, output_of
from tensorflow_g import Tfg


class Copy(Tfg.CustomOp):
    def do_forward(self, call):
        call.outputs[0][:] = call.inputs[0]


class Scale(Tfg.CustomOp):
    """Multiplies by a factor."""

    backward_needs = ()

    def __init__(self, factor="1"):
        super().__init__()
        self.factor = float(factor)

    def do_forward(self, call):
        call.assign(0, call.inputs[0] * self.factor)

    def do_backward(self, call):
        call.assign(0, call.output_grads[0] * self.factor)


class Dense(Tfg.CustomOp):
    """A fully connected layer with a rectifier, in NumPy."""

    argument_names = ("data", "weight")
    backward_needs = argument_names

    def do_infer(self, call):
        call.set_output_shape(0, [call.get_input_shape(0)[0], call.get_input_shape(1)[0]])

    def do_forward(self, call):
        x, weight = (array.numpy() for array in call.inputs)
        call.state.mask = x @ weight.T > 0
        call.assign(0, x @ weight.T * call.state.mask)

    def do_backward(self, call):
        x, weight = (array.numpy() for array in call.inputs)
        gradient = call.output_grads[0].numpy() * call.state.mask
        call.assign(0, gradient @ weight)
        call.assign(1, gradient.T @ x)


@pytest.fixture
def one_thread_each():
    with engine_with(workers=1, user_threads=1):
        yield


def iterate_while_due():
    while GLib.MainContext.default().iteration(False):
        pass


def test_three_calls_on_one_input_overlap():
    barrier = threading.Barrier(3, timeout=PATIENCE)

    class Meet(Copy):
        def do_forward(self, call):
            barrier.wait()
            super().do_forward(call)

    x = Tfg.array([1.0, 2.0])
    outputs = [Meet()(x) for _ in range(3)]
    assert [output.tolist() for output in outputs] == [[1, 2]] * 3


def test_a_numpy_layer_trains_like_the_built_in_one(one_thread_each):
    def train(layer):
        random = np.random.default_rng(0)
        shapes = (32, 6), (32, 2), (16, 6), (2, 16)
        x, target, *weights = (Tfg.array(random.normal(size=shape)) for shape in shapes)
        optimizer = Tfg.Sgd(learning_rate=0.02)
        for weight in weights:
            weight.attach_grad()
            optimizer.add_weight(weight)
        initial = weights[0].numpy()
        for _ in range(30):
            with Tfg.record():
                loss = Tfg.squared_error(layer(x, weights[0]) @ weights[1].T, target)
            loss.backward()
            optimizer.step()
        return weights[0].numpy() - initial

    expected = train(lambda x, weight: Tfg.fully_connected(x, weight, activation="relu"))
    assert np.abs(expected).max() > 0.1
    np.testing.assert_allclose(train(Dense()), expected, atol=1e-12)


def test_two_outstanding_forwards_keep_their_own_state():
    layer, weight = Dense(), Tfg.array([[1.0]])
    inputs = [Tfg.array([[value]]) for value in (2.0, -2.0)]
    for x in inputs:
        x.attach_grad()
    with Tfg.record():
        outputs = [layer(x, weight) for x in inputs]
    for output in outputs:
        output.backward()
    assert [x.grad.item() for x in inputs] == [1, 0]


def test_a_registered_name_is_an_operator():
    Tfg.CustomOp.register("scale", Scale)
    x = Tfg.array([1.0, 2.0])
    x.attach_grad()
    with Tfg.record():
        y = Tfg.scale(x, factor=3)
    y.backward()
    assert (y.tolist(), x.grad.tolist()) == ([3, 6], [3, 3])
    assert Tfg.scale.__doc__ == "Multiplies by a factor."
    with pytest.raises(GLib.Error, match=r"(?s)scale: .*unexpected keyword argument 'fcator'"):
        Tfg.scale(x, fcator=3)

    Tfg.CustomOp.unregister("scale")
    assert not hasattr(Tfg, "scale")
    with pytest.raises(GLib.Error, match="there is no operator “scale”"):
        Tfg.invoke("scale", [x], None)


def test_a_registered_name_hides_a_built_in_one_only_while_it_lasts():
    assert Tfg.cosh([0.0]).item() == 1
    Tfg.CustomOp.register("cosh", Scale)
    assert Tfg.cosh([2.0], factor=4).item() == 8
    Tfg.CustomOp.unregister("cosh")
    assert Tfg.cosh([0.0]).item() == 1


@pytest.mark.parametrize("exception", [ValueError("no good"), SystemExit("no good")])
def test_an_exception_reaches_the_wait_and_the_signals(exception):
    class Broken(Tfg.CustomOp):
        def do_forward(self, call):
            raise exception

    operator, told = Broken(), []
    output = operator(Tfg.ones(2))
    for source in operator, output:
        source.connect("failed", lambda _, error: told.append(error.message))

    with pytest.raises(GLib.Error, match=r"(?s)Traceback.*in do_forward.*no good") as raised:
        output.numpy()
    iterate_while_due()
    assert told == [raised.value.message] * 2
    assert Copy()(Tfg.ones(1)).item() == 1


def test_mistakes_are_clear_errors():
    class Nothing(Tfg.CustomOp):
        pass

    class Greedy(Scale):
        def do_backward(self, call):
            call.inputs[0]

    class Fussy(Copy):
        def do_infer(self, call):
            raise ValueError("not that shape")

    x = Tfg.ones(2)
    x.attach_grad()
    for operator, inputs, message in [
        (Nothing(), [x], "Nothing: the class .* has no forward function"),
        (Copy(), [x, x], r"Copy: the number of inputs is 1 \(data\), not 2"),
        (Fussy(), [x], "not that shape"),
    ]:
        with pytest.raises(GLib.Error, match=message):
            operator(*inputs)

    with Tfg.record():
        y = Greedy()(x)
    y.backward()
    with pytest.raises(GLib.Error, match="Greedy: backward has no “data”"):
        x.grad.wait()


def test_a_function_from_a_plain_mixin_is_found():
    class Doubling:
        def do_forward(self, call):
            call.assign(0, call.inputs[0].numpy() * 2)

    class Double(Doubling, Tfg.CustomOp):
        pass

    assert Double()([1.5]).item() == 3


def test_outputs_auxiliary_states_and_requests():
    class Tally(Tfg.CustomOp):
        output_names = ("copy", "one")
        auxiliary_names = ("total",)

        def do_forward(self, call):
            (total,) = call.auxiliary_states
            total += call.inputs[0]
            call.assign(0, call.inputs[0])
            call.assign(1, 1)

    x, total = Tfg.full(1, 2.0), Tfg.zeros(1)
    outputs = Tally()(x, total)
    Tally()(x, total, out=outputs, requests=[Tfg.WriteRequest.ADD, Tfg.WriteRequest.NULL])
    assert [array.item() for array in (*outputs, total)] == [4, 1, 4]


@pytest.mark.parametrize(("request_name", "expected"), [("WRITE", 1), ("ADD", 6)])
@pytest.mark.parametrize(("shape", "index"), [((1, 2), 0), ((1,), 1)])
def test_every_request_takes_what_an_assignment_does(request_name, expected, shape, index):
    class Ones(Tfg.CustomOp):
        def do_forward(self, call):
            call.assign(0, Tfg.ones(shape, context=Tfg.cpu(index)))

    output = Tfg.full(2, 5.0)
    Ones().apply_into([Tfg.zeros(2)], [output], [getattr(Tfg.WriteRequest, request_name)])
    assert output.tolist() == [expected, expected]


def test_a_call_inherits_inner_errors_however_many_others_are_unreported():
    table = Tfg.ones(3)

    class Careless(Copy):
        def do_forward(self, call):
            Tfg.take(table, [9])

    for _ in range(1100):
        Tfg.take(table, [7])
    for _ in range(3):
        with pytest.raises(GLib.Error, match="index 9"):
            Careless()(table).wait()
    for _ in range(1024):
        with pytest.raises(GLib.Error, match="index 7"):
            ENGINE.wait_all()
    ENGINE.wait_all()


def test_a_deferred_call_ends_from_another_thread_once():
    calls, entered = [], threading.Event()

    class Later(Tfg.CustomOp):
        def do_forward(self, call):
            call.defer()
            calls.append(call)
            entered.set()

    output = Later()(Tfg.ones(2))
    assert entered.wait(PATIENCE)
    kept = calls[0].outputs[0]
    calls[0].assign(0, 5)
    calls[0].done()
    assert output.tolist() == [5, 5]

    kept += 1
    assert output.tolist() == [6, 6]
    for late in calls[0].done, lambda: calls[0].inputs[0], lambda: calls[0].state:
        with pytest.raises(GLib.Error, match=r"completed already|has ended"):
            late()


def test_one_worker_serves_a_forward_that_goes_through_the_host(one_thread_each):
    class ThroughHost(Tfg.CustomOp):
        def do_forward(self, call):
            call.assign(0, Tfg.array(call.inputs[0].numpy() + 1))

    # Too large for the copies to run inside their pushes.
    assert set(ThroughHost()(Tfg.ones(1 << 18) * 2).numpy()) == {3}


def test_the_limit_starts_at_16_or_the_cores(monkeypatch):
    for name in "TFG_CUSTOM_OP_NUM_THREADS", "MXNET_CUSTOM_OP_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    script = """
        from tensorflow_g import Tfg
        settings = Tfg.Engine.get_default().props
        print(settings.user_threads == max(16, settings.workers))
    """
    assert output_of(script, prelude="") == "True"


def test_nested_a_hundred_deep(one_thread_each):
    class CountDown(Tfg.CustomOp):
        def do_forward(self, call):
            depth = call.inputs[0].item()
            call.assign(0, depth and self(Tfg.full(1, depth - 1)).item() + 1)

    assert CountDown()(Tfg.full(1, 100.0)).item() == 100


def test_waits_inside_a_call_work_or_fail_at_once():
    outputs, pushed = [], threading.Event()

    class Impatient(Tfg.CustomOp):
        def do_forward(self, call):
            assert pushed.wait(PATIENCE)
            ENGINE.wait_all()
            outputs[0].wait()

    outputs.append(Impatient()(Tfg.ones(1)))
    pushed.set()
    with pytest.raises(GLib.Error, match="this wait would never end") as raised:
        outputs[0].wait()
    assert raised.value.code == Tfg.Error.WOULD_DEADLOCK


def test_thousands_of_operators_come_and_go_while_others_run():
    alive = weakref.WeakSet()

    class Token:
        pass

    class Tracked(Copy):
        def __init__(self):
            super().__init__()
            self.token = Token()
            alive.add(self.token)

    def churn(totals):
        x = Tfg.ones(32)
        for _ in range(750):
            x = Tracked()(x) + 1
        totals.append(x[0].item())

    totals, interval = [], sys.getswitchinterval()
    threads = [threading.Thread(target=churn, args=[totals], daemon=True) for _ in range(4)]
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(2 * PATIENCE)
    finally:
        sys.setswitchinterval(interval)

    assert totals == [751] * 4
    ENGINE.wait_all()
    gc.collect()
    assert len(alive) == 0


SCALE = """
from tensorflow_g import Tfg

class Triple(Tfg.CustomOp):
    def do_forward(self, call):
        call.assign(0, call.inputs[0].numpy() * 3)

    def do_backward(self, call):
        call.assign(0, call.output_grads[0] * 3)

def run():
    x = Tfg.ones(100_000)
    x.attach_grad()
    with Tfg.record():
        y = Triple()(x)
    y.backward()
    return y.max().item(), x.grad.min().item()
"""


@pytest.mark.parametrize("engine", ["threaded", "naive"])
def test_a_forked_child_runs_forward_and_backward(engine):
    script = """
        import os, signal
        print(*run(), flush=True)
        if os.fork() == 0:
            signal.alarm(30)
            print(*run())
        else:
            print(os.wait()[1])
    """
    assert output_of(script, prelude=SCALE, TFG_ENGINE_TYPE=engine) == "3.0 3.0\n3.0 3.0\n0"


def test_a_call_that_is_running_at_exit_finishes():
    script = """
        import atexit, threading
        exiting = threading.Event()
        atexit.register(exiting.set)

        class Slow(Tfg.CustomOp):
            def do_forward(self, call):
                assert exiting.wait(30)
                print("finished", (call.inputs[0] + 1).item())

        Slow()(Tfg.ones(1))
    """
    assert output_of(script, prelude=SCALE) == "finished 2.0"


class Cube(Tfg.CustomOp):
    """Has autograd work out its backward."""

    def do_forward(self, call):
        x = call.state.x = call.inputs[0]
        x.attach_grad()
        with Tfg.record():
            call.state.y = x * x * x
        call.assign(0, call.state.y)

    def do_backward(self, call):
        call.state.y.backward(call.output_grads[0])
        call.assign(0, call.state.x.grad)


def test_graph_recorded_in_forward_serves_backward():
    x = Tfg.array([1.0, 2.0])
    x.attach_grad()
    with Tfg.record():
        y = Cube().apply([x * 2])
    y.backward()
    assert x.grad.tolist() == [24, 96]


def test_kept_graph_sees_a_write_that_was_pushed_during_its_call():
    kept, written = [], threading.Event()

    class Keep(Tfg.CustomOp):
        def do_forward(self, call):
            assert ENGINE.props.kind == Tfg.EngineKind.NAIVE or written.wait(PATIENCE)
            x = call.inputs[0]
            x.attach_grad()
            with Tfg.record():
                kept.append(x * x)

    x = Tfg.array([1.0, 2.0])
    Keep().apply([x])
    x += 1
    written.set()
    ENGINE.wait_all()
    with pytest.raises(GLib.Error, match="overwritten"):
        kept[0].backward()


def test_adding_a_constant_to_a_recorded_output_is_refused():
    x = Tfg.array([1.0, 2.0])
    x.attach_grad()
    with Tfg.record(), pytest.raises(GLib.Error, match="adding"):
        Scale().apply_into([x.detach()], [x * 2], [Tfg.WriteRequest.ADD])


@pytest.mark.parametrize("result", [lambda x: x * 2, lambda x: (x, x), lambda x: x.numpy()])
def test_returning_the_result_is_an_error(result):
    class Returning(Tfg.CustomOp):
        def do_forward(self, call):
            return result(call.inputs[0])

    with pytest.raises(GLib.Error, match=r"call\.assign"):
        Returning()(Tfg.ones((2,))).wait()


def test_calling_an_operator_on_a_symbol_makes_a_node():
    net = Scale("3")(Tfg.sym.variable("x"))
    assert Tfg.CachedOp(net)(Tfg.ones((2,))).tolist() == [3, 3]
