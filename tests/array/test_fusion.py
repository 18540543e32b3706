"""A fused run gives the very bits of the unfused one, which the operator table checks."""

import operator

import numpy as np
import pytest
from support import engine_with
from tensorflow_g import Tfg

UNARY = ["negative", "abs", "square", "sqrt", "exp", "log", "tanh", "sigmoid", "relu", "gelu"]
UNARY += ["floor", "isnan", "copy"]
BINARY = ["add", "subtract", "multiply", "divide", "maximum", "power", "remainder", "less"]
BINARY += ["equal", "logical_and"]
DTYPES = ["float32"] * 3 + ["float64", "float16", "bfloat16", "int32", "uint8"]


def run_program(seed, bulk_size):
    random = np.random.default_rng(seed)
    rows, columns = int(random.integers(30, 400)), int(random.integers(35, 120))

    def make(shape):
        return Tfg.array(random.uniform(0, 5, shape)).astype(str(random.choice(DTYPES)))

    def pick(items):
        return items[random.integers(len(items))]

    live = [make((rows, columns)) for _ in range(3)]
    broadcast = [make(shape) for shape in [(), (columns,), (1, columns), (rows, 1)]] + [2, 0.5]
    kept = []

    with Tfg.bulk(bulk_size):
        for _ in range(60):
            a, choice = pick(live), random.integers(20)
            if choice < 6:
                result = getattr(Tfg, pick(UNARY))(a)
            elif choice < 15:
                result = getattr(Tfg, pick(BINARY))(a, pick(live + broadcast))
            elif choice == 15:
                result = Tfg.where(a, pick(live), pick(live + broadcast))
            elif choice == 16:
                result = Tfg.maximum(a, 1, out=a)
            elif choice == 17:
                a[1:] = pick(live)[:-1]
                result = a
            else:
                result = a.astype(pick(DTYPES))
            if choice == 19:
                kept.append(result)
            if result.dtype == Tfg.DType.BOOL:
                result = result.astype("float32")
            live[random.integers(len(live))] = result
            del a, result

    return [(x.dtype, x.astype("float64").numpy()) for x in live + kept]


@pytest.mark.parametrize("seed", range(40))
def test_fused_equals_unfused(seed):
    expected = run_program(seed, 0)
    for bulk_size in 3, 16, 200:
        for (dtype, values), (expected_dtype, expected_values) in zip(
            run_program(seed, bulk_size), expected, strict=True
        ):
            assert dtype == expected_dtype
            np.testing.assert_array_equal(values, expected_values)


def run_simple_program(seed, size, library, make):
    """Float32 arithmetic, which a pass keeps in registers, with a sign now and then to break it."""
    random = np.random.default_rng(seed)
    inputs = random.standard_normal((3, size), np.float32)
    inputs[:, :4] = [0.0, -0.0, np.inf, np.nan]
    live = [make(values) for values in inputs]
    last = live[0]
    for _ in range(30):
        other = [*live, last, 1.5][random.integers(5)]
        choice = random.integers(11)
        if choice < 4:
            last = getattr(library, ["negative", "square", "abs", "sign"][choice])(last)
        elif choice == 4:
            last = Tfg.relu(last) if library is Tfg else np.where(last <= 0, np.float32(0), last)
        elif choice == 5:
            last -= other
        elif choice == 6:
            live[random.integers(3)], last = last, live[0] + live[1]
        else:
            apply = [operator.add, operator.sub, operator.mul, operator.truediv][choice - 7]
            last = apply(last, other) if random.integers(2) else apply(other, last)
    return [*live, last]


@pytest.mark.parametrize("level", ["plain", "portable", "best"])
@pytest.mark.parametrize("seed", range(20))
def test_simple_arithmetic_equals_numpys(seed, level):
    size = 1500 if seed > 0 else 140_001
    settings = {} if level == "best" else {"cpu_level": getattr(Tfg.CpuLevel, level.upper())}
    with np.errstate(all="ignore"):
        expected = run_simple_program(seed, size, np, np.copy)
    with engine_with(**settings):
        with Tfg.bulk(64):
            results = run_simple_program(seed, size, Tfg, Tfg.array)
        for result, values in zip(results, expected, strict=True):
            np.testing.assert_array_equal(result.numpy(), values)


def test_a_backward_pass_restores_the_callers_size():
    x = Tfg.full(5000, 3.0)
    x.attach_grad()
    for size in 0, 7:
        with Tfg.bulk(size):
            with Tfg.record():
                y = (x * x + 1) * x
            y.backward()
            assert Tfg.get_bulk_size() == size
        assert set(x.grad.tolist()) == {28}
