"""Fitting beside a main loop: signals, cancellation, and Ctrl-C."""

import threading

import pytest
from gi.repository import Gio, GLib
from networks import (
    assert_close,
    assert_weights,
    batches,
    classifier,
    cpus,
    cut,
    first_weights,
    new_module,
    reference_pass,
    reference_training,
    samples,
    sym,
)
from support import ENGINE, PATIENCE, fails, fails_in_gio, finish, iterate_until, output_of
from tensorflow_g import Tfg

SIGNALS = ["batch-end", "epoch-end", "validation-end", "progress"]


def listen(module):
    events = []
    for name in SIGNALS:
        module.connect(
            name,
            lambda _, *values, name=name: events.append((name, *values, threading.get_ident())),
        )
    return events


@pytest.mark.parametrize("asynchronous", [False, True])
def test_signals(asynchronous):
    module, scores, results = new_module(cpus(0, 1)), [], []
    loss = module.add_metric(Tfg.LossMetric())
    arguments = batches(12, 4), [samples(6, 9)], 2, None
    if asynchronous:
        module.fit_async(*arguments, lambda _, result: results.append(result))
    events = listen(module)
    module.connect(
        "validation-end", lambda *_: scores.append((loss.get_value(), module.parameters))
    )
    if asynchronous:
        iterate_until(lambda: results)
        assert module.fit_finish(*results)
    else:
        module.fit(*arguments)

    assert {event[-1] for event in events} == {threading.get_ident()}
    assert [event[:-1] for event in events if event[0] != "progress"] == [
        event
        for epoch in range(2)
        for event in [
            *(("batch-end", epoch, i) for i in range(3)),
            *((n, epoch) for n in SIGNALS[1:3]),
        ]
    ]
    fractions = [event[1] for event in events if event[0] == "progress"]
    assert fractions == sorted(set(fractions))
    assert {0.5, 1} <= {*fractions}
    assert asynchronous or fractions == pytest.approx([i / 6 for i in range(1, 7)])

    for epoch, (score, parameters) in enumerate(scores):
        weights = reference_training(cut(12, 4) * (epoch + 1))
        assert_weights(parameters, weights)
        assert score == pytest.approx(reference_pass(weights, *samples(6, 9))[0], rel=1e-4)
    assert module.props.n_epochs == len(scores) == 2


class Turnstile(Tfg.CustomOp):
    """Each forward call waits for the main loop to let it through."""

    def do_forward(self, call):
        opened = threading.Event()
        GLib.idle_add(opened.set)
        assert opened.wait(PATIENCE)
        call.assign(0, call.inputs[0])

    def do_backward(self, call):
        call.assign(0, call.output_grads[0])


def test_the_main_loop_runs_while_steps_and_the_iterator_wait_for_it():
    def slow_batches():
        for batch in cut(12, 4):
            opened = threading.Event()
            GLib.idle_add(opened.set)
            assert opened.wait(PATIENCE)
            yield batch

    module = new_module(symbol=classifier(lambda hidden: sym.custom(Turnstile(), hidden)))
    source = Tfg.PrefetchIterator.new(slow_batches())
    assert finish(lambda *rest: module.fit_async(source, None, 1, *rest), module.fit_finish)
    assert_weights(module.parameters, reference_training(cut(12, 4)))


def test_validation_waits_for_the_signals_of_the_batches():
    class Validation(Tfg.Iterator):
        def do_reset(self):
            started.set()
            self.rest = iter(cut(4, 4))

        def do_fill_batch(self, batch):
            for array in next(self.rest, ()):
                batch.add_array(Tfg.array(array))

    def on_batch_end(_module, _epoch, batch):
        # The last one gives a validation that did not wait the time to show it.
        seen.append(started.wait(0.3 if batch == 2 else 0))

    module, started, seen = new_module(), threading.Event(), []
    module.connect("batch-end", on_batch_end)
    source, validation = Tfg.PrefetchIterator.new(cut(12, 4)), Validation()
    assert finish(lambda *rest: module.fit_async(source, validation, 1, *rest), module.fit_finish)
    assert seen == [False] * 3 and started.is_set()


def test_a_cancelled_fit_stops_between_steps_and_can_go_on():
    class Batches(Tfg.Iterator):
        def do_reset(self):
            self.rest = iter(cut(40, 4))

        def do_fill_batch(self, batch):
            for array in next(self.rest, ()):
                batch.add_array(Tfg.array(array))
            if module.props.optimizer.props.n_steps == 3:
                cancellable.cancel()

    module, cancellable, source = new_module(cpus(0, 1)), Gio.Cancellable(), Batches()
    with fails_in_gio("CANCELLED"):
        finish(
            lambda _, done: module.fit_async(source, None, 100, cancellable, done),
            module.fit_finish,
        )
    assert ENGINE.props.pending_tasks == 0
    assert_weights(module.parameters, reference_training(cut(40, 4)[:4]))

    module.fit(source)
    assert_weights(module.parameters, reference_training(cut(40, 4)))


def test_a_busy_module_refuses_other_calls():
    module, results = new_module(), []
    module.fit_async(batches(8, 4), None, 1, None, lambda _, result: results.append(result))
    with fails_in_gio("PENDING"):
        module.forward(samples(4))
    module.predict_async(batches(8, 4), None, lambda _, result: results.append(result))
    iterate_until(lambda: len(results) == 2)
    with pytest.raises(GLib.Error, match="busy"):
        module.predict_finish(results[0])
    assert module.fit_finish(results[1])


def test_errors_reach_the_callback():
    def broken():
        yield samples(4)
        raise OSError("the disk is gone")

    module = new_module()
    with fails("FAILED", "the disk is gone"):
        finish(lambda *rest: module.fit_async(broken(), None, 1, *rest), module.fit_finish)
    assert_weights(module.parameters, reference_training([samples(4)]))


def test_score_and_predict():
    module = new_module()
    loss, expected = (
        module.add_metric(Tfg.LossMetric()),
        reference_pass(first_weights(), *samples(8)),
    )
    assert finish(lambda *rest: module.score_async(batches(8, 4), *rest), module.score_finish)
    assert loss.get_value() == pytest.approx(expected[0])
    outputs = finish(
        lambda *rest: module.predict_async(batches(8, 4), *rest), module.predict_finish
    )
    assert_close(outputs[1], expected[1])


PRELUDE = """
import os, signal
from gi.repository import GLib
from tensorflow_g import Tfg
module = Tfg.Module(Tfg.sym.fully_connected(Tfg.sym.variable("data"), units=1))
module.set_optimizer(Tfg.Sgd())
batches = Tfg.ArrayIterator.new([Tfg.ones((100, 2))], 2)
"""


def test_ctrl_c_stops_fit():
    script = """
        module.connect("epoch-end", lambda *_: os.kill(os.getpid(), signal.SIGINT))
        try:
            module.fit(batches, n_epochs=10**9)
        except KeyboardInterrupt:
            print(module.props.n_epochs, signal.getsignal(signal.SIGINT).__name__)
    """
    assert output_of(script, prelude=PRELUDE) == "1 default_int_handler"


def test_a_program_may_end_during_a_fit():
    script = """
        loop = GLib.MainLoop()
        module.fit_async(batches, None, 10**9, None, None)
        module.connect("batch-end", lambda *_: loop.quit())
        loop.run()
        print("done")
    """
    assert output_of(script, prelude=PRELUDE) == "done"
