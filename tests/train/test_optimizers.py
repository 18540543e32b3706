import numpy as np
import pytest
from gi.repository import GLib, Tfg
from support import ENGINE

COMMON = {"learning_rate": 0.05, "weight_decay": 0.1, "gradient_scale": 0.5, "gradient_clip": 0.7}
OPTIMIZERS = [
    lambda: Tfg.Sgd.new(0.1, 0.9),
    lambda: Tfg.Adam.new(0.1),
    lambda: Tfg.AdamW.new(0.1, 0.1),
]


def follow_formulas(optimizer, weight, gradients, rates):
    settings = optimizer.props
    first = second = 0
    for step, (gradient, rate) in enumerate(zip(gradients, rates, strict=True), 1):
        clip = settings.gradient_clip
        gradient = np.clip(gradient * settings.gradient_scale, -clip, clip)
        if isinstance(optimizer, Tfg.AdamW):
            weight = weight * (1 - rate * settings.weight_decay)
        else:
            gradient = gradient + settings.weight_decay * weight
        if isinstance(optimizer, Tfg.Sgd):
            first = settings.momentum * first + gradient
            weight = weight - rate * first
            continue
        first = settings.beta1 * first + (1 - settings.beta1) * gradient
        second = settings.beta2 * second + (1 - settings.beta2) * gradient**2
        root = np.sqrt(second / (1 - settings.beta2**step)) + settings.epsilon
        weight = weight - rate * first / (1 - settings.beta1**step) / root
    return weight


def set_gradient(weight, gradient):
    with Tfg.record():
        loss = (weight * Tfg.array(gradient, dtype=weight.dtype)).sum()
    loss.backward()


@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-12), ("f4", 1e-5), ("f2", 2e-2)])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("Sgd", {"learning_rate": 0.1}),
        ("Sgd", {"momentum": 0.9, **COMMON}),
        ("Adam", {}),
        ("Adam", {"beta1": 0.8, "beta2": 0.9, "epsilon": 0.01, **COMMON}),
        ("AdamW", COMMON),
    ],
)
def test_steps_follow_the_formulas(kind, settings, dtype, tolerance):
    optimizer = getattr(Tfg, kind)(**settings)
    assert {name: getattr(optimizer.props, name) for name in settings} == settings
    generator = np.random.default_rng(0)
    rates = optimizer.get_learning_rate() * 0.8 ** np.arange(8)
    draws = [generator.normal(size=(9, *shape)).astype(dtype) for shape in [(5, 7), (3,), ()]]
    weights = [Tfg.array(np.asarray(draw[0])) for draw in draws]
    for weight in weights:
        optimizer.add_weight(weight)

    for step, rate in enumerate(rates, 1):
        for weight, draw in zip(weights, draws, strict=True):
            set_gradient(weight, np.asarray(draw[step]))
        optimizer.set_learning_rate(rate)
        optimizer.step()

    for weight, draw in zip(weights, draws, strict=True):
        expected = follow_formulas(optimizer, np.float64(draw[0]), np.float64(draw[1:]), rates)
        np.testing.assert_allclose(weight.numpy(), expected, rtol=0, atol=tolerance)


def test_defaults_are_the_usual_ones():
    adam = Tfg.Adam().props
    assert (adam.learning_rate, adam.beta1, adam.beta2, adam.epsilon) == (1e-3, 0.9, 0.999, 1e-8)
    assert (adam.weight_decay, adam.gradient_scale, adam.gradient_clip) == (0, 1, np.inf)
    assert Tfg.AdamW().props.weight_decay == 0.01
    assert Tfg.Sgd().props.momentum == 0


def train(optimizer, batches):
    """Two layers, so that the failure has to travel through the backward pass."""
    generator = np.random.default_rng(0)
    x, *weights = (Tfg.array(np.float32(generator.normal(size=(3, 3)))) for _ in range(3))
    for weight in weights:
        optimizer.add_weight(weight)
    for labels in batches:
        with Tfg.record():
            logits = x * weights[0] + weights[1]
            loss = Tfg.invoke("cross_entropy", [logits, Tfg.array(np.array(labels))], None)
        loss.backward()
        optimizer.step()
    return weights


@pytest.mark.parametrize("make", OPTIMIZERS)
@pytest.mark.parametrize("position", [0, 1, 3])
def test_a_bad_batch_changes_nothing_and_is_reported_once(make, position):
    good = [[0, 1, 2], [2, 2, 0], [1, 0, 1]]
    expected = train(make(), good)
    weights = train(make(), [*good[:position], [0, 7, 2], *good[position:]])

    with pytest.raises(GLib.Error, match="label 7 at position 1") as caught:
        ENGINE.wait_all()
    assert caught.value.code == Tfg.Error.INDEX
    ENGINE.wait_all()
    for weight, twin in zip(weights, expected, strict=True):
        np.testing.assert_array_equal(weight.numpy(), twin.numpy())


def test_a_step_is_not_recorded():
    weight, optimizer = Tfg.array(np.float32([1])), Tfg.Sgd.new(0.25, 0.5)
    optimizer.add_weight(weight)
    set_gradient(weight, [2])
    with Tfg.record():
        optimizer.step()
        assert Tfg.is_recording()
    set_gradient(weight, [3])
    assert (weight.numpy(), weight.grad.numpy()) == (0.5, 3)


def test_a_frozen_weight_is_left_alone():
    weight, optimizer = Tfg.array(np.float32([1])), Tfg.AdamW.new(0.5, 0.5)
    optimizer.add_weight(weight)
    weight.attach_grad(Tfg.GradRequest.NULL)
    optimizer.step()
    assert weight.numpy() == 1


def test_an_accumulating_gradient_stays_attached():
    weight, optimizer = Tfg.array(np.float32([1])), Tfg.Sgd.new(1, 0)
    weight.attach_grad(Tfg.GradRequest.ADD)
    optimizer.add_weight(weight)
    set_gradient(weight, [2])
    set_gradient(weight, [3])
    optimizer.step()
    assert weight.numpy() == -4


@pytest.mark.parametrize("size", [1, 70001])
def test_decaying_moments_become_zero_rather_than_denormal(size):
    tiny = np.finfo(np.float32).tiny
    inputs = [Tfg.array(np.full(size, value, np.float32)) for value in (1, 0, tiny, tiny)]
    Tfg.invoke_full("adam_update", [*inputs, Tfg.array(np.array(0))], None, [], None, 0)
    assert not inputs[2].numpy().any()
    assert not inputs[3].numpy().any()
    # The threads that ran it have their denormals back.
    assert (Tfg.array(np.full(size, tiny)) / 2).numpy().all()


@pytest.mark.parametrize(
    ("name", "value"),
    [("learning_rate", -1), ("learning_rate", np.nan), ("beta1", 1), ("gradient_clip", -2)],
)
def test_a_setting_out_of_range_fails_the_step(name, value):
    optimizer = Tfg.Adam()
    optimizer.step()
    optimizer.set_property(name, value)
    with pytest.raises(GLib.Error, match=f"{name}.*{value}"):
        optimizer.step()
    optimizer.set_property(name, 0.5)
    optimizer.step()


def test_bad_weights_are_refused():
    first, second, optimizer = Tfg.array(np.ones(1)), Tfg.array(np.ones(1)), Tfg.Sgd.new(1, 0)
    with pytest.raises(GLib.Error, match="int64"):
        optimizer.add_weight(Tfg.array(np.arange(3)))
    optimizer.add_weight(first)
    with pytest.raises(GLib.Error, match="already"):
        optimizer.add_weight(first)

    optimizer.add_weight(second)
    set_gradient(first, [1])
    second.release()
    with pytest.raises(GLib.Error, match="weight 1 has been released"):
        optimizer.step()
    assert first.numpy() == 1


def test_a_subclass_without_a_rule_is_an_error():
    class Ruleless(Tfg.Optimizer):
        pass

    with pytest.raises(GLib.Error, match="no rule"):
        Ruleless().step()
