"""Elementwise operators. test_promotion.py covers mixed dtypes and scalars."""

import math
import operator

import numpy as np
from table import (
    DTYPES,
    FLOATS,
    INTEGERS,
    NUMBERS,
    SIGNED,
    Fails,
    Input,
    Row,
    array,
    integers,
    normal,
    uniform,
)

WIDE_FLOATS = ("float32", "float64")
BITS = (*INTEGERS, "bool")
# Whole vectors of the widest kind, and a tail.
N = 83
# Past the size at which the cheapest loop is split over the workers.
LARGE = 70001
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 1e-30, 100.0, -100.0, 1e30, np.inf, -np.inf, np.nan]


def edge_values(dtype):
    if dtype in FLOATS:
        return np.array(SPECIAL)
    if dtype == "bool":
        return np.array([False, True])
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = [least, least + 1, -7, -1, 0, 1, 2, 7, 8, 33, 63, 64, most - 1, most]
    return np.array([value for value in values if value >= least], dtype)


# Together these give every pair of edge values.
EDGES = Input(lambda _, dtype: edge_values(dtype))
EDGE_COLUMN = Input(lambda _, dtype: edge_values(dtype)[:, None])


def as_float(function):
    """Computes in float64, and rounds to the float that NumPy's exp() would give."""
    return lambda x: np.asarray(function(x.astype(float))).astype(np.exp(x).dtype)


def whole(function):
    """NumPy keeps integers as they are only from version 2.1."""
    return lambda x: function(x) if x.dtype.kind == "f" else x


erf = np.vectorize(math.erf, otypes=[float])


def sweep(first, last):
    return np.linspace(first, last, LARGE, dtype="float32")


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(x))


def tanh_gelu(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


ANY = normal(N, deviation=2)
POSITIVE = uniform(N, low=1.1, high=9)
WITHIN_ONE = uniform(N, low=-0.95, high=0.95)

# The reference, and an input inside the domain.
FUNCTIONS = {
    "sqrt": (np.sqrt, POSITIVE),
    "rsqrt": (as_float(lambda x: 1 / np.sqrt(x)), POSITIVE),
    "exp": (np.exp, ANY),
    "expm1": (np.expm1, ANY),
    "log": (np.log, POSITIVE),
    "log1p": (np.log1p, POSITIVE),
    "log2": (np.log2, POSITIVE),
    "log10": (np.log10, POSITIVE),
    "erf": (as_float(erf), ANY),
    "sin": (np.sin, ANY),
    "cos": (np.cos, ANY),
    "tan": (np.tan, WITHIN_ONE),
    "arcsin": (np.arcsin, WITHIN_ONE),
    "arccos": (np.arccos, WITHIN_ONE),
    "arctan": (np.arctan, ANY),
    "sinh": (np.sinh, ANY),
    "cosh": (np.cosh, ANY),
    "tanh": (np.tanh, ANY),
    "arcsinh": (np.arcsinh, ANY),
    "arccosh": (np.arccosh, POSITIVE),
    "arctanh": (np.arctanh, WITHIN_ONE),
    "sigmoid": (as_float(sigmoid), ANY),
    "softplus": (as_float(lambda x: np.logaddexp(0, x)), ANY),
    "softsign": (as_float(lambda x: np.sign(x) / (1 + 1 / np.abs(x))), ANY),
    "silu": (as_float(lambda x: x * sigmoid(x)), ANY),
    "elu": (as_float(elu), ANY),
    "selu": (as_float(lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772)), ANY),
    "leaky_relu": (as_float(lambda x: np.where(x > 0, x, 0.01 * x)), ANY),
    "gelu": (as_float(lambda x: x / 2 * (1 + erf(x / math.sqrt(2)))), ANY),
}

EXACT_UNARY = {
    "negative": (np.negative, NUMBERS),
    "abs": (np.abs, DTYPES),
    "sign": (np.sign, NUMBERS),
    "square": (np.square, DTYPES),
    "relu": (lambda x: np.maximum(x, x.dtype.type(0)), DTYPES),
    "floor": (whole(np.floor), DTYPES),
    "ceil": (whole(np.ceil), DTYPES),
    "round": (whole(np.round), DTYPES),
    "trunc": (whole(np.trunc), DTYPES),
    "isnan": (np.isnan, DTYPES),
    "isinf": (np.isinf, DTYPES),
    "isfinite": (np.isfinite, DTYPES),
    "logical_not": (np.logical_not, DTYPES),
    "invert": (np.invert, BITS),
}

COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
BINARY_DTYPES = {
    **dict.fromkeys(("add", "multiply", "divide", "maximum", "minimum", "arctan2"), DTYPES),
    **dict.fromkeys(("floor_divide", "remainder", *COMPARISONS), DTYPES),
    **dict.fromkeys(("logical_and", "logical_or", "logical_xor"), DTYPES),
    **dict.fromkeys(
        ("bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift"), BITS
    ),
    "subtract": NUMBERS,
}
DIFFERENTIABLE = (
    *("add", "subtract", "multiply", "divide", "floor_divide", "remainder"),
    *("power", "maximum", "minimum", "arctan2"),
)

# Each reaches another way of cutting blocks, or of spreading an operand over one.
BROADCASTS = [
    ((), ()),
    ((1, 1), (1,)),
    ((0, 3), (3,)),
    ((2, 1), (0,)),
    ((), (LARGE,)),
    ((LARGE,), (LARGE,)),
    ((300, 256), (256,)),
    ((25000, 3), (3,)),
    ((25000, 3), (25000, 1)),
    ((70, 601), (601,)),
    ((3, 5001), (5001,)),
    ((3, 5001), (3, 1)),
    ((3, 1), (3, 4099)),
    ((4096 + 7,), ()),
    ((3001, 8), (3001, 1)),
    ((3001, 1), (3001, 11)),
    ((3, 1, 40, 1), (1, 5, 1, 9)),
    ((301, 1), (299,)),
    ((8, 33, 14, 14), (33, 1, 1)),
    ((900, 7, 3), (900, 1, 3)),
    ((5, 1, 700, 1), (3, 1, 9)),
    ((2, 1, 3, 1, 2, 1, 5, 1), (3, 1, 4, 1, 7, 1, 3)),
]


def unary_rows():
    for name, (reference, inside) in FUNCTIONS.items():
        yield Row(name, [inside], {}, reference, dtypes=(*FLOATS, "uint8", "int16", "int64"))
        yield Row(name, [EDGES], {}, reference, dtypes=WIDE_FLOATS, grad=False, scale=1e-30)
    for name, (reference, dtypes) in EXACT_UNARY.items():
        yield Row(name, [ANY], {}, reference, dtypes=dtypes, tolerance=0)
        yield Row(name, [EDGES], {}, reference, dtypes=dtypes, tolerance=0, grad=False)


def binary_rows():
    for name, dtypes in BINARY_DTYPES.items():
        reference = getattr(np, name)
        yield Row(name, [normal(N), normal(N)], {}, reference, dtypes=dtypes)
        yield Row(name, [EDGE_COLUMN, EDGES], {}, reference, dtypes=dtypes, grad=False, scale=0)
    for name in DIFFERENTIABLE:
        function = getattr(np, name)
        column, row = uniform(5, 1, low=0.5, high=4), uniform(19, low=0.5, high=4)
        yield Row(name, [column, row], {}, function, dtypes=FLOATS)
        yield Row(name, [row], {"scalar": 1.5}, lambda x, f=function: f(x, 1.5), dtypes=FLOATS)
        yield Row(name, [row], {"scalar": 3, "reverse": True}, lambda x, f=function: f(3, x))
    for a, b in BROADCASTS:
        pair = [normal(*a), normal(*b)]
        yield Row("subtract", pair, {}, np.subtract, dtypes=WIDE_FLOATS, tolerance=0)
        mixed = [normal(*b, dtype="int8"), normal(*a)]
        dtypes = ("int8", "float16", "int64")
        yield Row("subtract", mixed, {}, np.subtract, dtypes=dtypes, tolerance=0)


def power_rows():
    for exponent in (0, 1, 2, 3, 4, -1, 0.5, -0.5):
        yield Row(
            "power", [POSITIVE], {"scalar": exponent}, lambda x, p=exponent: x**p, dtypes=FLOATS
        )
    for exponent in (0, 2, 3, 5):
        yield Row("power", [ANY], {"scalar": exponent}, lambda x, p=exponent: x**p, dtypes=NUMBERS)
    yield Row("power", [EDGE_COLUMN, integers(N, high=99, dtype=None)], {}, np.power, dtypes=BITS)
    yield Row("power", [EDGE_COLUMN, EDGES], {}, np.power, dtypes=WIDE_FLOATS, grad=False, scale=0)
    # Every size of base and result, to one unit in the last place; and results that are exact.
    bases = np.float32(np.geomspace(1.3e-38, 3e38, 4001))
    exponents = np.float32(np.linspace(-125, 127, 17)[:, None] / np.log2(bases))
    yield Row("power", [bases, exponents], {}, np.power, grad=False, scale=0, tolerance=0.012)
    with_zero = np.float32(np.insert(np.linspace(0.5, 9, 400), 200, 0))
    yield Row("power", [with_zero], {"scalar": 1.7}, lambda x: x**1.7, grad=False)
    small = [np.arange(-15, 16, dtype="float32")[:, None], np.arange(7, dtype="float32")]
    yield Row("power", small, {}, np.power, grad=False, tolerance=0)
    yield Row("power", [array([0.0, 0.0]), array([2.0, 3.0])], {}, np.power, grad=[1])
    yield Row("power", [array([0.0, 2.0]), array([0.0, 0.0])], {}, np.power, grad=[0])


def exact_comparison_rows():
    """The expected values are those of Python's integers."""
    signed, unsigned = edge_values("int64")[:, None], edge_values("uint64")
    small = edge_values("int8")[:, None]
    functions = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
    for name, function in zip(COMPARISONS, functions, strict=True):
        exact = np.vectorize(lambda a, b, f=function: f(int(a), int(b)))
        for pair in ([signed, unsigned], [unsigned, signed], [small, unsigned]):
            yield Row(name, pair, {}, exact)
        for n in (-(2**63) - 1, -(2**63), -129, -1, 256, 2**63 - 1, 2**63, 2**64 - 2, 2**64):
            dtypes = ("int8", "uint8", "int64", "uint64", "bool")
            yield Row(name, [EDGES], {"scalar": n}, lambda x, f=exact, n=n: f(x, n), dtypes=dtypes)
        reverse = {"scalar": -1, "reverse": True}
        yield Row(name, [EDGES], reverse, lambda x, f=exact: f(-1, x), dtypes=("int8", "uint64"))


def copy_rows():
    # Numbers that int32 cannot hold, in some stretches only.
    mixed = array(np.arange(-150, 150) * np.where(np.arange(300) % 131 == 70, 2.0**33, 1.25))
    for_integers = {"dtypes": WIDE_FLOATS, "grad": False}
    yield Row("copy", [mixed], {"dtype": "int64"}, lambda x: x.astype("int64"), **for_integers)
    for dtype in DTYPES:
        values = uniform(1100, high=127)
        cast = np.float32 if dtype == "bfloat16" else dtype
        yield Row(
            "copy",
            [values],
            {"dtype": dtype},
            lambda x, d=cast: x.astype(d),
            dtypes=DTYPES,
            result=dtype,
            tolerance=0,
            grad=False,
        )
        yield Row(
            "copy",
            [EDGES],
            {"dtype": dtype},
            lambda x, d=cast: x.astype(d),
            dtypes=DTYPES if dtype in (*FLOATS, "bool") else BITS,
            result=dtype,
            tolerance=0,
            grad=False,
        )


CONDITION = normal(N, dtype="bool")
BEYOND_INT32 = [-2.9, 2.9, 2.0**31, -(2.0**40), 2.0**62, np.nan, -np.inf]
TRUNCATED = [-2, 2, 2**31, -(2**40), 2**62, 0, -(2**63)]

ROWS = [
    *unary_rows(),
    Row("exp", [normal(LARGE)], {}, np.exp, dtypes=("float32", "float16")),
    # Within 2 units in the last place, from results that are denormal to those that overflow.
    Row("exp", [sweep(-110, 90)], {}, np.exp, tolerance=0.024, scale=0, grad=False),
    # Within 2e-7, plus as much of the result.
    Row(
        "gelu",
        [sweep(-8, 8)],
        {},
        as_float(lambda x: x / 2 * (1 + erf(x / math.sqrt(2)))),
        tolerance=0.02,
        scale=1,
        grad=False,
    ),
    Row("exp", [normal()], {}, np.exp),
    Row("exp", [normal(2, 0)], {}, np.exp),
    Row("reciprocal", [POSITIVE], {}, np.reciprocal, dtypes=DTYPES),
    Row("reciprocal", [array([-2, -1, 0, 1, 2])], {}, lambda x: x * (abs(x) == 1), dtypes=SIGNED),
    Row("round", [array([-2.5, -1.5, 0.5, 1.5] * 9)], {}, np.round, dtypes=FLOATS, grad=False),
    Row("elu", [ANY], {"alpha": 0.3}, lambda x: elu(x, 0.3), dtypes=FLOATS),
    Row("leaky_relu", [ANY], {"alpha": 2}, lambda x: np.where(x > 0, x, 2 * x), dtypes=FLOATS),
    Row("gelu", [ANY], {"approximate": "tanh"}, tanh_gelu, dtypes=FLOATS),
    *binary_rows(),
    *power_rows(),
    *exact_comparison_rows(),
    Row(
        "floor_divide",
        [array([1.0]), array([0.1])],
        {},
        np.floor_divide,
        dtypes=WIDE_FLOATS,
        grad=False,
    ),
    # Central differences at a tie give half to each.
    Row("maximum", [array([1.0, 2.0]), array([1.0, 2.0])], {}, np.maximum),
    Row("minimum", [array([1.0, 2.0]), array([1.0, 2.0])], {}, np.minimum),
    Row("multiply", [normal(N), CONDITION], {}, np.multiply, dtypes=FLOATS),
    Row("where", [CONDITION, normal(N), normal(N)], {}, np.where, dtypes=DTYPES, tolerance=0),
    Row("where", [normal(40, 1, 1, dtype="bool"), normal(30, 1), normal(N)], {}, np.where),
    Row("where", [EDGES, normal(), normal(2, 1)], {}, np.where, grad=False),
    Row(
        "where",
        [CONDITION, normal(N)],
        {"scalar": 2},
        lambda c, x: np.where(c, x, x.dtype.type(2)),
        dtypes=NUMBERS,
    ),
    Row(
        "where",
        [CONDITION, normal(N)],
        {"scalar": 2, "reverse": True},
        lambda c, x: np.where(c, x.dtype.type(2), x),
    ),
    Row("clip", [ANY], {"min": 1, "max": 3}, lambda x: np.clip(x, 1, 3), dtypes=NUMBERS),
    Row(
        "clip",
        [normal(LARGE)],
        {"min": -0.5},
        lambda x: np.maximum(x, -0.5),
        dtypes=("float32", "int8"),
    ),
    Row("clip", [EDGES], {"max": 5}, lambda x: np.minimum(x, 5), dtypes=NUMBERS, grad=False),
    Row("clip", [EDGES], {}, lambda x: x, dtypes=DTYPES, grad=False),
    Row("clip", [EDGES], {"min": -300, "max": 300}, lambda x: x, dtypes=("int8", "uint8")),
    Row("clip", [EDGES], {"min": -(2**70), "max": 2**70}, lambda x: x, dtypes=("int64", "uint8")),
    Row("multiply", [ANY], {"scalar": 2**70}, lambda x: x * 2.0**70, grad=False),
    Row("divide", [integers(9)], {"scalar": 2**70}, lambda x: x / 2.0**70),
    Row("clip", [ANY], {"min": 2, "max": 1}, np.ones_like),
    *(
        Row(
            "clip",
            [EDGES],
            {"min": a, "max": b},
            lambda x, a=a, b=b: np.minimum(np.maximum(x, a), b),
            grad=False,
        )
        for a, b in ((2, 1), (np.nan, 1), (1, np.nan))
    ),
    *copy_rows(),
    Row("copy", [normal(LARGE)], {}, np.copy, dtypes=("float32", "uint8"), tolerance=0),
    Row(
        "copy",
        [array(BEYOND_INT32)],
        {"dtype": "int64"},
        lambda _: np.array(TRUNCATED),
        dtypes=WIDE_FLOATS,
    ),
    Row(
        "copy",
        [array([1 + 2**-11 + 2**-40], "float64")],
        {"dtype": "float16"},
        np.float16,
        tolerance=0,
        grad=False,
    ),
    Row(
        "copy",
        [np.arange(2**16, dtype=np.uint16).view(np.float16)],
        {"dtype": "float32"},
        np.float32,
        tolerance=0,
        grad=False,
    ),
    Fails("add", [normal(2, 3), normal(4)], {}, "SHAPE", "(2, 3) with (4,)"),
    Fails("add", [normal(2)], {}, "INVALID_ARGUMENT", "scalar"),
    Fails("add", [normal(2), normal(2)], {"scalar": 1}, "INVALID_ARGUMENT", "scalar"),
    Fails("add", [normal(2), normal(2)], {"reverse": True}, "INVALID_ARGUMENT", "reverse"),
    Fails(
        "add", [normal(2, dtype="uint8")], {"scalar": -1}, "DTYPE", "-1 is out of range for uint8"
    ),
    *(
        Fails(name, [integers(2, dtype=dtype)], {"scalar": n}, "DTYPE", "is out of range for")
        for name in ("add", "maximum")
        for dtype, n in (("int64", -(2**63) - 1), ("uint64", 2**64), ("bool", 10**400))
    ),
    Fails("clip", [integers(2)], {"min": 2**64}, "DTYPE", "out of range for int64"),
    Fails("subtract", [CONDITION, CONDITION], {}, "DTYPE", "bool"),
    Fails("negative", [CONDITION], {}, "DTYPE", "bool"),
    Fails("invert", [normal(2)], {}, "DTYPE", "float32"),
    Fails("bitwise_or", [integers(2), integers(2, dtype="uint64")], {}, "DTYPE", "float64"),
    Fails("power", [integers(2)], {"scalar": -2}, "INVALID_ARGUMENT", "power -2"),
    Fails(
        "power",
        [integers(2), array([1, -3], "int16")],
        {},
        "INVALID_ARGUMENT",
        "power -3",
        at_wait=True,
    ),
    Fails("where", [CONDITION, normal(N), normal(2)], {}, "SHAPE", "83 ≠ 2"),
    Fails("clip", [normal(2, dtype="int8")], {"min": 200}, "DTYPE", "200"),
    Fails("gelu", [normal(2)], {"approximate": "quick"}, "INVALID_ARGUMENT", "quick"),
]
