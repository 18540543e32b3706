from functools import partial

import numpy as np
from table import DTYPES, FLOATS, Fails, Row, array, distinct, integers, normal, uniform

NAN, INF = np.nan, np.inf
WIDE = ("float32", "float64")
SPECIALS = array([[1, NAN, -INF, NAN], [-0.0, 0, INF, -2], [3, 3, -1, -1]])


def norm(x, ord=2, **axes):
    x = np.abs(x if x.dtype.kind == "f" else x.astype(float))
    if ord == INF:
        return np.max(x, initial=0, **axes)
    return np.sum(x, **axes) if ord == 1 else np.sqrt(np.sum(x * x, **axes))


def cumsum(x, axis=None, reverse=False):
    return np.flip(np.cumsum(np.flip(x, axis), axis), axis) if reverse else np.cumsum(x, axis)


def argsort(x, axis=-1, descending=False):
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def sort(x, axis=-1, descending=False):
    return np.take_along_axis(x, argsort(x, axis, descending), axis)


def topk(x, k, axis=-1, descending=True):
    positions = np.take(argsort(x, axis, descending), np.arange(k), axis)
    return np.take_along_axis(x, positions, axis), positions


def row(operator, x, parameters=None, **options):
    reference = globals().get(operator) or getattr(np, operator)
    return Row(operator, [x], parameters or {}, partial(reference, **parameters or {}), **options)


FOLDS = ("sum", "mean", "max", "min", "var", "std", "norm", "any", "all")

# A shape and axes for each way that the work is cut.
LAYOUTS = [
    ((), None),
    ((3, 4), ()),
    ((700, 10), 1),
    ((9, 171), -1),
    ((131, 77), 0),
    ((205, 3), 0),
    ((7001, 10), 0),
    ((135, 600), 0),
    ((70001,), None),
    ((2, 17001), 1),
    ((40, 37, 5), 1),
    ((5, 6, 7, 8), (0, 2, 3)),
    ((3, 4, 1, 5, 6), (3, 0)),
    ((0, 3), 1),
]

ROWS = [
    *(row(name, normal(5, 37), {"axis": 1}, dtypes=DTYPES, grad=False) for name in FOLDS),
    *(row(name, normal(3, 4, 5), {"axis": (0, -1), "keepdims": True}) for name in FOLDS),
    *(
        row(name, normal(*shape, mean=0.5), {"axis": axis})
        for name in ("sum", "var", "max")
        for shape, axis in LAYOUTS
    ),
    *(
        row(name, normal(*shape), {"axis": axis}, dtypes=("int8", "uint64", "bool"))
        for name in ("sum", "min")
        for shape, axis in [((70, 150), 0), ((70, 150), 1), ((9001,), None), ((900, 5), 0)]
    ),
    *(row(name, SPECIALS, {"axis": a}, dtypes=FLOATS) for name in FOLDS for a in (0, 1)),
    *(row(name, np.insert(np.ones(300), 77, NAN)) for name in ("max", "min", "argmax", "argmin")),
    *(
        row(name, normal(0, 3), {"axis": 0}, grad=False)
        for name in ("sum", "prod", "mean", "var", "norm", "any", "all")
    ),
    # A NaN in each place of a line whose last vector overlaps.
    *(
        row(name, np.where(np.eye(38, 37), NAN, 1).astype(dtype), {"axis": 1}, grad=False)
        for name in ("max", "min", "sum")
        for dtype in WIDE
    ),
    row("any", np.arange(40000) == 39000),
    row("all", np.arange(40000) != 39000),
    # One float32 total would be off by a hundredth here.
    row("sum", np.full(1 << 20, 0.1, "float32"), tolerance=0.3, grad=False),
    row("sum", np.full((1 << 15, 33), 0.1, "float32"), {"axis": 0}, tolerance=0.3, grad=False),
    row("mean", uniform(70000, low=1, high=2), dtypes=("float16",)),
    row("sum", np.array([2**63 - 1, 1, 5])),
    row("max", np.array([2**64 - 1, 3], "uint64")),
    row("var", normal(999, mean=1000), grad=False),
    row("var", normal(4, 5), {"axis": 0, "ddof": 1}, dtypes=WIDE),
    row("std", normal(4, 5), {"ddof": 1.5}),
    row("var", normal(2), {"ddof": 3}, grad=False),
    *(row("norm", normal(4, 50), {"axis": 1, "ord": order}, dtypes=WIDE) for order in (1, 2, INF)),
    row("norm", normal(20000), {"ord": 1}),
    row("norm", normal(20000), {"ord": INF}),
    row("prod", normal(3, 2), {"axis": 1}, dtypes=DTYPES),
    row("prod", uniform(70, 3, low=0.8, high=1.2), {"axis": 0}),
    row("prod", array([[2, 0, 3], [0, 5, 0], [1, 2, 3]]), {"axis": 1}),
    Row("sum_to", [normal(4, 3, 5)], {"shape": (3, 1)}, lambda x: x.sum((0, 2))[:, None]),
    Row("sum_to", [normal(4, 3)], {"shape": (1, 1, 3)}, lambda x: x.sum(0)[None, None]),
    Row("sum_to", [normal(1, 3)], {"shape": (3,)}, lambda x: x.sum(0), dtypes=DTYPES),
    Row("sum_to", [normal(0, 3)], {"shape": ()}, np.sum),
    *(
        row(name, x, parameters, **options)
        for name in ("argmax", "argmin")
        for x, parameters, options in [
            (normal(6, 7), {"axis": 1}, {"dtypes": DTYPES}),
            (normal(3, 1000), {"axis": -1}, {"dtypes": ("float32", "int64", "uint8")}),
            (normal(2, 30, 300), {"axis": 1, "keepdims": True}, {"dtypes": ("float64", "int8")}),
            (integers(19, 1101, high=4, dtype=None), {"axis": 0}, {"dtypes": WIDE}),
            (
                np.tile(np.float32([[1, NAN, -INF], [NAN, NAN, -INF], [2, 0, -INF]]), (6, 7)),
                {"axis": 0},
                {},
            ),
            (np.pad(np.full((2, 21), NAN), [(9, 9), (0, 0)]), {"axis": 0}, {}),
            (np.insert(np.ones((2, 99), "float32"), 37, [NAN, 2], 1), {"axis": 1}, {}),
            (normal(3, 4), {"keepdims": True}, {}),
            (normal(), {}, {}),
            (SPECIALS, {"axis": 0}, {"dtypes": FLOATS}),
            (SPECIALS, {"axis": 1}, {"dtypes": FLOATS}),
        ]
    ),
    row("cumsum", normal(3, 9), {"axis": 1}, dtypes=DTYPES),
    row("cumsum", normal(7, 9), {"axis": 1, "reverse": True}, dtypes=DTYPES),
    row("cumsum", normal(203, 171), {"axis": 1}),
    row("cumsum", normal(9, 2101), {"axis": 0}, dtypes=("float32", "int64")),
    row("cumsum", normal(3, 4)),
    row("cumsum", normal(3, 4), {"reverse": True}),
    row("cumsum", normal(2, 70, 300), {"axis": 1, "reverse": True}),
    row("cumsum", np.full(200000, 0.1, "float32"), grad=False),
    *(
        row(name, x, {**parameters, "descending": descending}, **options)
        for name in ("sort", "argsort")
        for descending in (False, True)
        for x, parameters, options in [
            (normal(2, 300), {}, {"dtypes": DTYPES, "grad": False}),
            *(
                (
                    integers(2, n, low=-9, dtype=None),
                    {},
                    {"dtypes": ("float32", "int32", "uint32"), "grad": False},
                )
                for n in (17, 256, 257)
            ),
            (
                np.float32(np.resize([NAN, 0.0, -INF, -0.0, INF, -NAN, 1e-40], 99)),
                {},
                {"grad": False},
            ),
            (distinct(3, 9, 4), {"axis": 1}, {}),
            (integers(200, 40, dtype="int16"), {}, {}),
            (distinct(70, 90), {"axis": 0}, {}),
            (SPECIALS, {}, {"dtypes": FLOATS}),
            (np.resize([NAN, 0.0, -INF, -0.0, INF, -NAN, 1e-310], 99), {}, {}),
            (normal(0, 3), {}, {}),
        ]
    ),
    row("topk", normal(4, 30), {"k": 5}, dtypes=DTYPES, grad=False),
    row("topk", distinct(9, 4), {"k": 2, "axis": 0, "descending": False}),
    row("topk", normal(3, 2000), {"k": 100}, dtypes=("float32", "int32", "uint8"), grad=False),
    row("topk", integers(4, 700, high=200, dtype="float32"), {"k": 6}, grad=False),
    row("topk", normal(3, 1001), {"k": 40}, dtypes=DTYPES, grad=False),
    row("topk", normal(333, 5), {"k": 7, "axis": 0}, dtypes=("float32", "int16"), grad=False),
    row("topk", np.arange(999, dtype="int32"), {"k": 9}),
    # Ties at the least key, and so many candidates that they go to the radix sort.
    row("topk", np.zeros(999, "uint8"), {"k": 3, "descending": False}),
    row("topk", np.where(np.arange(9600) % 32 == 0, np.arange(9600, dtype="int32"), 0), {"k": 16}),
    row("topk", SPECIALS, {"k": 3}),
    row("topk", normal(3), {"k": 0}),
    Fails("sum", [normal(2, 3)], {"axis": 2}, "INDEX", "axis 2 is out of range"),
    Fails("sum", [normal(2, 3)], {"axis": (1, -1)}, "INVALID_ARGUMENT", "axis 1 is named twice"),
    Fails("max", [normal(2, 0)], {}, "SHAPE", "axis 1 of (2, 0)"),
    Fails("argmin", [normal(0, 2)], {"axis": 0}, "SHAPE", "axis 0 of (0, 2)"),
    Fails("norm", [normal(2)], {"ord": 3}, "NOT_SUPPORTED", "not 3"),
    Fails("var", [normal(2)], {"ddof": -1}, "INVALID_ARGUMENT", "ddof"),
    Fails("sum_to", [normal(2, 3)], {"shape": (2,)}, "SHAPE", "2 ≠ 3"),
    Fails("cumsum", [normal(2)], {"axis": -2}, "INDEX", "axis -2"),
    Fails("sort", [normal()], {}, "INDEX", "rank 0"),
    Fails("topk", [normal(2, 3)], {"k": 4}, "SHAPE", "4 elements"),
    Fails("topk", [normal(2, 3)], {"k": -1}, "INVALID_ARGUMENT", "“k”"),
]
