"""The check passes what is right by calculus, and catches each planted mistake."""

import numpy as np
import pytest
from gi.repository import Gio, GLib
from support import assert_same, fails, fails_in_gio, finish
from tensorflow_g import Tfg


class Formula(Tfg.CustomOp):
    """forward(*inputs) gives the output, and backward(gradient, *inputs) a tuple of gradients."""

    def __init__(self, forward, backward, infer=None, **properties):
        super().__init__(**properties)
        self.functions = forward, backward, infer

    def do_infer(self, call):
        if self.functions[2]:
            self.functions[2](call)

    def do_forward(self, call):
        with np.errstate(all="ignore"):
            call.assign(0, self.functions[0](*(x.numpy() for x in call.inputs)))

    def do_backward(self, call):
        arrays = (x.numpy() for x in (call.get_output_grad(0), *call.inputs))
        for index, gradient in enumerate(self.functions[1](*arrays)):
            call.assign(index, gradient)


def infer_product(call):
    rows, inner = call.get_input_shape(0)
    call.set_input_shape(1, [inner, 2])
    call.set_output_shape(0, [rows, 2])


def infer_single(call):
    call.set_input_dtype(0, Tfg.DType.FLOAT32)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def softmax_gradient(g, x):
    return softmax(x) * (g - (g * softmax(x)).sum(-1, keepdims=True))


PAIR = {"argument_names": ["a", "b"]}
RIGHT = {
    "square": (np.square, lambda g, x: [2 * x * g], {}),
    "relu": (lambda x: np.maximum(x, 0), lambda g, x: [g * (x > 0)], {}),
    "log": (np.log, lambda g, x: [g / x], {}),
    "softmax": (softmax, lambda g, x: [softmax_gradient(g, x)], {}),
    "steep": (lambda x: np.sin(200 * x), lambda g, x: [200 * np.cos(200 * x) * g], {}),
    "tiny": (lambda x: 1e-4 * x**2, lambda g, x: [2e-4 * x * g], {}),
    "single inside": (lambda x: np.exp(x.astype("f4")), lambda g, x: [np.exp(x) * g], {}),
    "single only": (softmax, lambda g, x: [softmax_gradient(g, x)], {"infer": infer_single}),
    "square matrix": (lambda x: x @ x, lambda g, x: [g @ x.T + x.T @ g], {}),
    "pair": (np.multiply, lambda g, a, b: [g * b, g * a], PAIR),
    "product": (np.matmul, lambda g, a, b: [g @ b.T, a.T @ g], PAIR | {"infer": infer_product}),
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_gradients_pass_and_an_error_of_one_percent_does_not(name):
    forward, backward, options = RIGHT[name]
    assert Formula(forward, backward, **options).check_gradients([])

    def spoilt(*arrays):
        *others, last = backward(*arrays)
        return [*others, last * 1.01]

    with fails("GRADIENT", "b[" if "argument_names" in options else "data["):
        Formula(forward, spoilt, **options).check_gradients([])


@pytest.mark.parametrize(
    ("forward", "backward"),
    [
        (np.square, lambda g, x: [2 * x]),
        (np.square, lambda g, x: []),
        (np.abs, lambda g, x: [g]),
        (np.square, lambda g, x: [np.where(x == x.min(), np.nan, 2 * x * g)]),
        (np.square, lambda g, x: [np.where(x == x.min(), np.inf, 2 * x * g)]),
        (lambda x: x[::-1].copy(), lambda g, x: [g]),
    ],
    ids=["no chain rule", "unwritten", "sign", "nan", "infinity", "order"],
)
def test_common_mistakes_are_caught(forward, backward):
    with fails("GRADIENT"):
        Formula(forward, backward).check_gradients([])


def test_message_names_the_element_and_both_values():
    weights = []

    def backward(g, x):
        weights.append(g[1, 0])
        return [g * [[2, 2], [7, 2]]]

    with fails("GRADIENT") as caught:
        Formula(lambda x: 2 * x, backward).check_gradients([Tfg.array([[1.0, 2], [3, 4]])])
    assert caught.value.message == (
        f"for data[1, 0] = 3 and random gradients of the outputs, "
        f"backward gives {7 * weights[0]:.4g}, but finite differences give {2 * weights[0]:.4g}"
    )


def test_large_input_costs_few_calls_and_is_left_as_it_was():
    calls, values = [], np.linspace(1, 2, 100_000)
    x = Tfg.array(values, dtype="float64")
    operator = Formula(lambda x: calls.append(1) or x * x, lambda g, x: [2 * x * g])
    assert operator.check_gradients([x])
    assert len(calls) < 200
    assert_same(x, values)
    assert x.get_grad() is None
    assert not Tfg.is_recording()
    assert not Tfg.is_training()


class Noisy(Tfg.CustomOp):
    """Multiplies by random numbers and by a count of its calls, and also gives an index."""

    auxiliary_names = ("count",)
    output_names = ("product", "index")

    def do_infer(self, call):
        call.set_output_dtype(1, Tfg.DType.INT64)

    def do_forward(self, call):
        count = call.get_auxiliary_state(0)
        count += 1
        call.state.factor = count * Tfg.invoke("random_uniform", [], ["shape=(3,4)"])
        call.assign(0, call.get_input(0) * call.state.factor)

    def do_backward(self, call):
        call.assign(0, call.get_output_grad(0) * call.state.factor)


def test_each_call_gets_the_same_states_and_random_numbers():
    assert Noisy().check_gradients([])


def test_what_cannot_be_checked_is_not_called_right():
    class Forward(Tfg.CustomOp):
        def do_forward(self, call):
            call.assign(0, 1.0)

    identity = (np.copy, lambda g, x: [g])
    for operator, inputs, text in [
        (Forward(), [], "no backward"),
        (Formula(*identity, needs_output_grad=False), [], "loss"),
        (Formula(*identity), [Tfg.ones(3, dtype="float16")], "float16"),
        (Formula(*identity), [Tfg.ones(3, dtype="int32")], "needs floats"),
        (Formula(lambda x: x + np.random.default_rng().random(), identity[1]), [], "different"),
    ]:
        with fails("NOT_SUPPORTED", text):
            operator.check_gradients(inputs)


def test_failures_are_not_verdicts():
    def refuse(*_):
        raise GLib.Error.new_literal(Tfg.error_quark(), "refused", Tfg.Error.NOT_SUPPORTED)

    with fails("FAILED", "refused"):
        Formula(np.copy, refuse).check_gradients([])
    with fails("INVALID_ARGUMENT", "none of the made-up inputs"):
        Formula(refuse, refuse).check_gradients([])
    with fails("INVALID_ARGUMENT", "the number of inputs is 1, not 2"):
        Formula(np.copy, refuse).check_gradients([Tfg.ones(1), Tfg.ones(1)])
    assert Tfg.Engine.get_default().wait_all()


def test_cancelling_stops_between_calls():
    cancellable, calls = Gio.Cancellable(), []

    def forward(x):
        calls.append(1)
        if len(calls) == 5:
            cancellable.cancel()
        return x

    operator = Formula(forward, lambda g, x: [g])
    with fails_in_gio("CANCELLED"):
        finish(
            lambda _, done: operator.check_gradients_async([], cancellable, done),
            operator.check_gradients_finish,
        )
    assert len(calls) == 5


def test_create_runs_the_factory_of_a_name():
    Tfg.CustomOp.register("test.scale", lambda by: Formula(lambda x: float(by) * x, None))
    operator = Tfg.CustomOp.create("test.scale", ["by=3"])
    Tfg.CustomOp.unregister("test.scale")
    assert operator(Tfg.array([2.0])).numpy().tolist() == [6]
    with fails("NOT_FOUND", "test.scale"):
        Tfg.CustomOp.create("test.scale", None)
