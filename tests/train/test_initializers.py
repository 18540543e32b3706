import numpy as np
import pytest
from gi.repository import GLib, Tfg

UNIFORM, NORMAL = Tfg.Distribution.UNIFORM, Tfg.Distribution.NORMAL
SHAPE = [200, 50, 3, 2]
FAN_IN, FAN_OUT = 300, 1200


def fill(initializer, shape=SHAPE, dtype=Tfg.DType.FLOAT32):
    array = Tfg.NDArray.new(shape, dtype, None)
    initializer.fill(array)
    return array.numpy()


@pytest.mark.parametrize(
    ("rule", "arguments", "distribution", "mean", "variance"),
    [
        ("uniform", (1, 4), UNIFORM, 2.5, 9 / 12),
        ("normal", (-1, 3), NORMAL, -1, 9),
        ("xavier", (UNIFORM, 1), UNIFORM, 0, 2 / (FAN_IN + FAN_OUT)),
        ("xavier", (NORMAL, 3), NORMAL, 0, 18 / (FAN_IN + FAN_OUT)),
        ("kaiming", (UNIFORM, 0.5), UNIFORM, 0, 2 / (1.25 * FAN_IN)),
        ("kaiming", (NORMAL, 0), NORMAL, 0, 2 / FAN_IN),
    ],
)
def test_values_have_their_distribution(rule, arguments, distribution, mean, variance):
    Tfg.seed(0)
    values = fill(getattr(Tfg.Initializer, f"new_{rule}")(*arguments))
    standard = (values.astype(float) - mean) / np.sqrt(variance)
    assert standard.mean() == pytest.approx(0, abs=0.02)
    assert standard.var() == pytest.approx(1, abs=0.03)
    assert (standard**4).mean() == pytest.approx(1.8 if distribution == UNIFORM else 3, rel=0.07)


def test_constants_fill_any_array():
    assert fill(Tfg.Initializer.new_constant(0.1), [], Tfg.DType.FLOAT64) == 0.1
    assert fill(Tfg.Initializer.new_constant(7), [2], Tfg.DType.INT8).tolist() == [7, 7]
    assert fill(Tfg.Initializer(), [2]).tolist() == [0, 0]


def test_the_seed_fixes_the_values():
    initializer = Tfg.Initializer.new_xavier(NORMAL, 1)
    Tfg.seed(5)
    first, second = fill(initializer), fill(initializer)
    Tfg.seed(5)
    np.testing.assert_array_equal(fill(initializer), first)
    assert not np.array_equal(first, second)


def test_a_weight_keeps_its_gradient():
    weight = Tfg.array(np.zeros(2))
    weight.attach_grad()
    with Tfg.record():
        Tfg.Initializer.new_constant(3).fill(weight)
        loss = (weight * weight).sum()
    loss.backward()
    assert weight.grad.numpy().tolist() == [6, 6]


def test_an_empty_weight_is_fine():
    assert fill(Tfg.Initializer.new_kaiming(UNIFORM, 0), [3, 0]).shape == (3, 0)


@pytest.mark.parametrize(
    ("rule", "arguments", "shape", "dtype", "message"),
    [
        ("xavier", (UNIFORM, 1), [3], "FLOAT32", r"\(3,\)"),
        ("kaiming", (NORMAL, np.nan), [3, 3], "FLOAT32", "nan"),
        ("normal", (0, -1), [3], "FLOAT32", "-1"),
        ("uniform", (2, 1), [3], "FLOAT32", "2"),
        ("uniform", (0, 1), [3], "INT32", "int32"),
        ("constant", (300,), [3], "UINT8", "300"),
    ],
)
def test_what_makes_no_sense_is_refused(rule, arguments, shape, dtype, message):
    initializer = getattr(Tfg.Initializer, f"new_{rule}")(*arguments)
    with pytest.raises(GLib.Error, match=message):
        fill(initializer, shape, getattr(Tfg.DType, dtype))
