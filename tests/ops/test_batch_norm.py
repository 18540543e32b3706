"""What batch normalization does over several calls, which the table cannot show."""

import numpy as np
import pytest
from gi.repository import GLib, Tfg

X = np.arange(12, dtype=np.float32).reshape(1, 3, 2, 2)


def make_inputs(gamma=(1, 1, 1), variance=(1, 1, 1)):
    return [Tfg.array(np.float32(item)) for item in (X, gamma, [0] * 3, [0] * 3, variance)]


def normalize(inputs, training):
    with Tfg.record(), Tfg.training(training):
        return Tfg.invoke("batch_norm", inputs, None)


def test_running_variance_is_the_same_each_time_it_is_read():
    inputs = make_inputs()
    inputs[0].attach_grad()
    output = normalize(inputs, training=True)
    first = inputs[4].numpy()
    output.backward()
    np.testing.assert_allclose(first, 0.9 + 0.1 * X.var((0, 2, 3)), rtol=1e-6)
    np.testing.assert_array_equal(inputs[4].numpy(), first)


def test_backward_sees_the_mode_and_statistics_of_its_forward():
    gamma, variance = np.array([1, 2, 3]), np.array([4, 9, 16])
    inputs = make_inputs(gamma, variance)
    inputs[0].attach_grad()
    output = normalize(inputs, training=False)
    normalize(inputs, training=True)
    with Tfg.training(True):
        output.backward()
    expected = (gamma / np.sqrt(variance + 1e-5)).reshape(3, 1, 1) * np.ones_like(X)
    np.testing.assert_allclose(inputs[0].grad.numpy(), expected, rtol=1e-6)


def test_gradients_accumulate():
    inputs = make_inputs()
    inputs[1].attach_grad(Tfg.GradRequest.ADD)
    for _ in range(3):
        output = normalize(inputs, training=True)
        with Tfg.record():
            loss = (output * output).sum()
        loss.backward()
    variance = X.var((0, 2, 3), dtype=float)
    expected = 3 * 2 * X[0, 0].size * variance / (variance + 1e-5)
    np.testing.assert_allclose(inputs[1].grad.numpy(), expected, atol=2e-5)


def test_a_failed_batch_leaves_the_running_statistics():
    inputs = make_inputs()
    inputs[0] = Tfg.invoke("take", [inputs[0], Tfg.array(np.array([5]))], ["axis=0"])
    with pytest.raises(GLib.Error, match="5"):
        normalize(inputs, training=True).wait()
    assert [array.numpy().tolist() for array in inputs[3:]] == [[0, 0, 0], [1, 1, 1]]
