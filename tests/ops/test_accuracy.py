"""The functions that the CPU computes itself keep the error bounds that the manual states."""

import numpy as np
from harness import cpu_level, cpu_levels
from tensorflow_g import Tfg

COUNT = 100003


def assert_within(units, function, inputs, exact):
    unit = np.spacing(exact.astype("float32")).astype("float64")
    # The plain level calls the C library.
    for level in cpu_levels()[1:]:
        with cpu_level(level):
            actual = function(*map(Tfg.array, inputs)).numpy()
        assert (np.abs(actual - exact) / unit).max() <= units, level


def test_exp():
    x = np.linspace(-103, 88.7, COUNT, dtype="float32")
    assert_within(1.5, Tfg.exp, [x], np.exp(x.astype("float64")))


def test_power():
    """Bases from very near 1 to very far, with powers over the whole range of float32."""
    random = np.random.default_rng(0)
    logarithms = random.choice([-1, 1], COUNT) * 10 ** random.uniform(-6, 2, COUNT)
    a = np.exp2(logarithms).astype("float32")
    b = (random.uniform(-120, 120, COUNT) / np.log2(a.astype("float64"))).astype("float32")
    assert_within(0.6, Tfg.power, [a, b], a.astype("float64") ** b)
