"""Creation operators. test_random.py tests the distributions."""

import numpy as np
from table import DTYPES, FLOATS, INTEGERS, NUMBERS, Fails, Row

LARGE = 140001


def row(name, parameters, expected, dtype, tolerance=0):
    parameters = {**parameters, "dtype": dtype}
    return Row(name, [], parameters, lambda: expected, result=dtype, tolerance=tolerance)


def arange(start, stop, step, dtype):
    is_whole = all(isinstance(number, int) for number in (start, stop, step))
    values = list(range(start, stop, step)) if is_whole else np.arange(start, stop, step)
    expected = np.array(values, dtype if dtype in INTEGERS else float)
    return row("arange", {"start": start, "stop": stop, "step": step}, expected, dtype, 0.1)


def linspace(dtype, **parameters):
    expected = np.linspace(**parameters, dtype=dtype if dtype in INTEGERS else float)
    return row("linspace", parameters, expected, dtype, 0.1)


def eye(rows, columns, offset, dtype="float32"):
    expected = np.equal(np.arange(columns) - np.arange(rows)[:, None], offset)
    return row("eye", {"rows": rows, "columns": columns, "offset": offset}, expected, dtype)


def within(low, high, **parameters):
    def check(values):
        return low <= float(values.min()) and float(values.max()) < high

    parameters = {"shape": (9001,), "low": low, "high": high, **parameters}
    return Row("random_uniform", [], parameters, check=check, tolerance=0)


def covers(low, high, dtype):
    parameters = {"shape": (5001,), "low": low, "high": high, "dtype": dtype}
    return Row(
        "random_integers", [], parameters, check=lambda y: set(y.tolist()) == set(range(low, high))
    )


def permutes(size, dtype):
    parameters = {"size": size, "dtype": dtype}
    return Row(
        "random_permutation",
        [],
        parameters,
        check=lambda y: sorted(y.tolist()) == list(range(size)),
    )


def normal(dtype):
    def check(values):
        values = values.astype(float)
        return abs(values.mean() - 3) < 0.1 and abs(values.std() - 2) < 0.1

    parameters = {"shape": (9001,), "mean": 3, "deviation": 2, "dtype": dtype}
    return Row("random_normal", [], parameters, check=check)


def fails(name, code, message, **parameters):
    return Fails(name, [], parameters, code, message)


ROWS = [
    *(row("full", {"shape": (7, 5), "value": 3}, np.full((7, 5), 3), dtype) for dtype in DTYPES),
    *(
        row("full", {"shape": shape, "value": -0.1}, np.full(shape, -0.1), "float32")
        for shape in ((), (0, 2), (LARGE,))
    ),
    row("full", {"shape": (3,), "value": 2**64 - 2}, np.full(3, 2**64 - 2, np.uint64), "uint64"),
    row("full", {"shape": (3,), "value": np.nan}, np.full(3, np.nan), "float16"),
    Row("full", [], {"shape": (2,), "value": 0}, lambda: np.zeros(2, np.float32)),
    fails("full", "DTYPE", "300 is out of range for uint8", shape=(1,), value=300, dtype="uint8"),
    fails("full", "DTYPE", "nan", shape=(1,), value=np.nan, dtype="int32"),
    fails("full", "SHAPE", "(2, -1)", shape=(2, -1), value=0),
    fails("full", "OUT_OF_MEMORY", "too large", shape=(2**40, 2**40), value=0),
    *(arange(2, 100, 7, dtype) for dtype in NUMBERS),
    arange(0, LARGE, 1, "int32"),
    arange(5, -6, -2, "int8"),
    arange(255, -1, -1, "uint8"),
    arange(3, 3, 1, "int64"),
    arange(3, 9, -1, "int64"),
    arange(-(2**63), 2**63 - 1, 2**62, "int64"),
    arange(2**63 - 1, -(2**63), -(2**63), "int64"),
    arange(2**63 - 2, 2**63 + 2, 1, "uint64"),
    arange(2**64 - 1, 0, -(2**62), "uint64"),
    arange(0, 2**64 - 1, 2**62, "float64"),
    arange(0.0, 1.0, 0.1, "float64"),
    arange(1.5, -700.0, -0.25, "float32"),
    Row("arange", [], {"stop": 4}, lambda: np.arange(4, dtype=np.int64)),
    Row("arange", [], {"stop": 3.5}, lambda: np.arange(3.5, dtype=np.float32)),
    fails("arange", "INVALID_ARGUMENT", "step", stop=3, step=0),
    fails("arange", "INVALID_ARGUMENT", "inf", stop=np.inf),
    fails("arange", "INVALID_ARGUMENT", "64 bits", start=-5, stop=2**64 - 1),
    fails("arange", "DTYPE", "out of range for int64", stop=2**70, step=2**69),
    fails("full", "DTYPE", "out of range for int64", shape=(), value=-(2**63) - 1, dtype="int64"),
    fails("arange", "OUT_OF_MEMORY", "too large", stop=1, step=1e-300),
    fails("arange", "OUT_OF_MEMORY", "too large", start=-(2**63), stop=2**63 - 1),
    fails("arange", "DTYPE", "128 is out of range for int8", stop=129, dtype="int8"),
    fails("arange", "DTYPE", "bool", stop=2, dtype="bool"),
    *(linspace(dtype, start=-1, stop=2.3, num=700) for dtype in FLOATS),
    *(linspace("float64", start=1, stop=2, num=num) for num in (0, 1, 2, 256, 257)),
    linspace("float64", start=3, stop=-1, num=8, endpoint=False),
    linspace("int8", start=-5, stop=5, num=4),
    linspace("uint8", start=0, stop=256, num=4, endpoint=False),
    fails("linspace", "INVALID_ARGUMENT", "-1", start=0, stop=1, num=-1),
    fails("linspace", "INVALID_ARGUMENT", "nan", start=np.nan, stop=1),
    fails("linspace", "DTYPE", "300", start=0, stop=300, dtype="uint8"),
    *(eye(3, 5, 1, dtype) for dtype in DTYPES),
    *(eye(4, 3, offset) for offset in (-(2**63) + 1, -4, -3, -1, 0, 2, 3, 2**63 - 1)),
    eye(0, 3, 0),
    Row("eye", [], {"rows": 3}, lambda: np.eye(3, dtype=np.float32)),
    fails("eye", "SHAPE", "(-1, -1)", rows=-1),
    *(within(low, high, dtype=dtype) for dtype in FLOATS for low, high in ((0, 1), (-3, 0))),
    # So narrow that many values round to the upper limit.
    within(1, 1 + 2**-22),
    within(1, 1 + 2**-51, dtype="float64"),
    within(-(2.0**127), 2.0**127),
    row("random_uniform", {"shape": (3,), "low": 2, "high": 2}, np.full(3, 2), "float32"),
    fails("random_uniform", "INVALID_ARGUMENT", "2 > 1", shape=(1,), low=2),
    fails("random_uniform", "INVALID_ARGUMENT", "float16", shape=(1,), high=1e5, dtype="float16"),
    fails("random_uniform", "DTYPE", "int32", shape=(1,), dtype="int32"),
    *(normal(dtype) for dtype in FLOATS),
    row("random_normal", {"shape": (), "mean": 2, "deviation": 0}, np.array(2), "float32"),
    fails("random_normal", "INVALID_ARGUMENT", "-1", shape=(1,), deviation=-1),
    fails("random_normal", "INVALID_ARGUMENT", "inf", shape=(1,), mean=np.inf),
    *(covers(3, 10, dtype) for dtype in INTEGERS),
    covers(-128, 128, "int8"),
    covers(2**63 - 3, 2**63, "int64"),
    covers(2**63 - 3, 2**63 + 3, "uint64"),
    fails("random_integers", "INVALID_ARGUMENT", "5 ≥ 5", shape=(1,), low=5, high=5),
    fails("random_integers", "INVALID_ARGUMENT", "2.5", shape=(1,), high=2.5),
    fails("random_integers", "DTYPE", "256 is out of range", shape=(1,), high=257, dtype="uint8"),
    fails("random_integers", "DTYPE", "float32", shape=(1,), high=2, dtype="float32"),
    *(permutes(size, "int64") for size in (0, 1, 1001)),
    permutes(256, "uint8"),
    fails("random_permutation", "DTYPE", "256 is out of range", size=257, dtype="uint8"),
    fails("random_permutation", "SHAPE", "negative", size=-1),
]
