import numpy as np
from table import DTYPES, INTEGERS, Fails, Row, array, integers, normal

# One of each element size.
SIZES = ("float32", "float64", "int16", "uint8")
HUGE = 2**63 - 1


def exact(operator, inputs, parameters, reference, **options):
    return Row(operator, inputs, parameters, reference, tolerance=0, **options)


def like_numpy(operator, shape, parameters, **options):
    def reference(x):
        return getattr(np, operator)(x, *parameters.values())

    return exact(operator, [normal(*shape)], parameters, reference, **options)


def bounds(slices):
    return {
        "begin": tuple(item.start for item in slices),
        "end": tuple(item.stop for item in slices),
        "step": tuple(item.step for item in slices),
    }


def assigned(x, index, values):
    x[index] = values
    return x


def added(shape, index, values):
    total = np.zeros(shape, values.dtype)
    np.add.at(total, index, values)
    return total


def slice_row(shape, *slices, **options):
    return exact("slice", [normal(*shape)], bounds(slices), lambda x: x[slices], **options)


def assign_row(shape, values, *slices, **options):
    inputs = [normal(*shape), values]
    return exact(
        "slice_assign", inputs, bounds(slices), lambda x, v: assigned(x, slices, v), **options
    )


def join_row(operator, inputs, axis, **options):
    return exact(
        operator, inputs, {"axis": axis}, lambda *xs: getattr(np, operator)(xs, axis), **options
    )


def pad_row(shape, before, after, mode, **options):
    widths = list(zip(before, after, strict=True))
    parameters = {"before": before, "after": after, "mode": mode}
    return exact("pad", [normal(*shape)], parameters, lambda x: np.pad(x, widths, mode), **options)


def take_row(shape, indices, axis, **options):
    def reference(x, indices):
        return np.take(x, indices.astype(int), axis)

    return exact("take", [normal(*shape), indices], {"axis": axis}, reference, **options)


def along_row(shape, indices, axis, **options):
    inputs = [normal(*shape), indices]
    return exact(
        "take_along_axis",
        inputs,
        {"axis": axis},
        lambda x, i: np.take_along_axis(x, i, axis),
        **options,
    )


def bad_index(operator, inputs, parameters, message):
    return Fails(operator, inputs, parameters, "INDEX", message, at_wait=True)


s = np.s_

VIEWS = [
    like_numpy("reshape", (2, 3, 4), {"shape": (4, -1)}, dtypes=DTYPES),
    like_numpy("reshape", (1, 1), {"shape": ()}),
    like_numpy("reshape", (0, 3), {"shape": (-1, 2)}),
    like_numpy("squeeze", (1, 3, 1), {}),
    like_numpy("squeeze", (1, 3, 1), {"axis": -1}),
    like_numpy("expand_dims", (2, 3), {"axis": (-1, 0, 2)}),
    exact("flatten", [normal(2, 3, 4)], {}, np.ravel),
    exact("flatten", [normal()], {}, np.ravel),
    exact("flatten", [normal(2, 3, 4)], {"start_axis": 1}, lambda x: x.reshape(2, 12)),
    exact("flatten", [normal(2, 3, 0)], {"end_axis": -2}, lambda x: x.reshape(6, 0)),
    Fails("reshape", [normal(2, 3)], {"shape": (4, -1)}, "SHAPE", "(2, 3), of size 6, to (4, -1)"),
    Fails("reshape", [normal(2, 3)], {"shape": (-1, -1)}, "SHAPE", "one extent of -1"),
    Fails("reshape", [normal(0)], {"shape": (0, -1)}, "SHAPE", "(0, -1)"),
    Fails("reshape", [normal(0)], {"shape": (2**32, 2**32)}, "SHAPE", "cannot reshape"),
    Fails("squeeze", [normal(2, 1)], {"axis": 0}, "SHAPE", "axis 0 of (2, 1)"),
    Fails("expand_dims", [normal(2)], {"axis": tuple(range(8))}, "SHAPE", "too many axes"),
    Fails("flatten", [normal(2, 3)], {"start_axis": 1, "end_axis": 0}, "INVALID_ARGUMENT", "after"),
]

MOVES = [
    like_numpy("broadcast_to", (3, 1), {"shape": (2, 3, 37)}, dtypes=SIZES),
    like_numpy("broadcast_to", (), {"shape": (300, 301)}),
    like_numpy("broadcast_to", (3,), {"shape": (5000, 3)}),
    like_numpy("broadcast_to", (3,), {"shape": (1, 3)}),
    like_numpy("broadcast_to", (1,), {"shape": (0,)}),
    like_numpy("transpose", (67, 131), {}, dtypes=SIZES),
    like_numpy("transpose", (257, 259), {}),
    like_numpy("transpose", (3, 9, 10, 3), {"axes": (0, 3, 1, 2)}),
    like_numpy("transpose", (3, 3, 9, 10), {"axes": (0, 2, -1, 1)}),
    like_numpy("transpose", (4, 5, 6, 7), {"axes": (0, 2, 1, 3)}),
    like_numpy("transpose", (2, 3, 2, 3, 2, 3, 2, 3), {}),
    like_numpy("transpose", (3, 1, 4), {"axes": (1, 0, 2)}),
    like_numpy("transpose", (), {}),
    like_numpy("flip", (3, 4, 5), {}, dtypes=SIZES),
    like_numpy("flip", (3, 4, 5), {"axis": (0, -1)}),
    like_numpy("tile", (2, 3), {"reps": (2, 1, 3)}, dtypes=SIZES),
    like_numpy("tile", (2, 3), {"reps": 2}),
    like_numpy("tile", (2, 1, 2, 1, 2, 2), {"reps": (2,) * 6}),
    like_numpy("tile", (2, 3), {"reps": (0, 2)}),
    like_numpy("repeat", (2, 3, 4), {"repeats": 3, "axis": -2}, dtypes=SIZES),
    like_numpy("repeat", (2, 3), {"repeats": 5}),
    like_numpy("repeat", (2, 3), {"repeats": 0, "axis": 0}),
    Fails("broadcast_to", [normal(2)], {"shape": (3,)}, "SHAPE", "2 ≠ 3"),
    Fails("broadcast_to", [normal(1, 2)], {"shape": (2,)}, "SHAPE", "fewer axes"),
    Fails("broadcast_to", [normal()], {"shape": (HUGE, HUGE)}, "OUT_OF_MEMORY", "too large"),
    Fails("transpose", [normal(2, 3)], {"axes": (0,)}, "INVALID_ARGUMENT", "rank 2"),
    Fails("transpose", [normal(2, 3)], {"axes": (1, 1)}, "INVALID_ARGUMENT", "twice"),
    Fails("tile", [normal(3)], {"reps": HUGE}, "OUT_OF_MEMORY", "axis 0"),
    Fails("repeat", [normal(3)], {"repeats": HUGE}, "OUT_OF_MEMORY", "axis 0"),
    Fails("repeat", [normal(3)], {"repeats": -1}, "INVALID_ARGUMENT", "repeats"),
]

SLICES = [
    slice_row((5, 6, 7), s[1:4], s[::-2], s[-5::3], dtypes=SIZES),
    slice_row((5, 6), s[2:3], s[1:4]),
    slice_row((5, 6), s[4:1]),
    slice_row((5, 6), s[-HUGE:HUGE:HUGE], s[HUGE:-HUGE:-1]),
    slice_row((300, 400), s[1:], s[3:-2]),
    slice_row((37, 101), s[:], s[::2]),
    slice_row((70002,), s[1::2]),
    # Each length of row is copied in pieces of another size.
    *(
        slice_row((3, 140), s[:], s[1 : 1 + n], dtypes=("uint8",))
        for n in (5, 8, 15, 16, 31, 32, 64, 65, 129)
    ),
    exact("slice", [normal(3, 5)], {"begin": 1, "end": 3, "axes": -1}, lambda x: x[:, 1:3]),
    assign_row((5, 6), normal(2, 3), s[1:3], s[::-2], dtypes=SIZES),
    assign_row((5, 6), normal(1, 1, 4, 1), s[1:], s[1:]),
    assign_row((5, 6), normal(dtype="int8"), s[::2]),
    assign_row((5, 6), normal(6), s[3:3]),
    *(pad_row((3, 4), (1, 2), (2, 0), m, dtypes=SIZES) for m in ("constant", "edge", "reflect")),
    pad_row((3, 1, 2), (11, 2, 5), (8, 3, 6), "reflect"),
    pad_row((0, 2), (1, 0), (1, 3), "constant"),
    exact(
        "pad",
        [normal(2, 3)],
        {"before": 1, "value": 7},
        lambda x: np.pad(x, (1, 0), constant_values=7),
    ),
    Fails("slice", [normal(3)], {"step": 0}, "INVALID_ARGUMENT", "axis 0 is zero"),
    Fails("slice", [normal(3)], {"begin": (0, 0)}, "INDEX", "too many"),
    Fails("slice_assign", [normal(5), normal(3)], {"end": 2}, "SHAPE", "(3,) to (2,)"),
    Fails("pad", [normal(2, 2, 2)], {"before": (1, 1)}, "INVALID_ARGUMENT", "rank 3"),
    Fails("pad", [normal(2)], {"after": -1}, "INVALID_ARGUMENT", "after"),
    Fails("pad", [normal(0)], {"after": 1, "mode": "edge"}, "SHAPE", "no elements"),
    Fails("pad", [normal(2)], {"before": 10**18, "after": 10**18}, "OUT_OF_MEMORY", "too large"),
]

JOINS = [
    join_row("concatenate", [normal(2, 3), normal(2, 0), normal(2, 5)], -1, dtypes=SIZES),
    join_row("concatenate", [normal(300, 200), normal(1, 200)], 0),
    join_row("concatenate", [normal(7, n) for n in (0, 4096, 1, 0, 5000, 3)], 1, grad=[1, 4]),
    join_row("concatenate", [normal(9001, n) for n in (1, 3, 2)], 1, dtypes=("float32", "uint8")),
    join_row("concatenate", [normal(2, dtype="uint8"), normal(3, dtype="int8")], 0),
    join_row("concatenate", [normal(2)] * 40, 0, grad=[0, 39]),
    join_row("stack", [normal(2, 3)] * 3, 1, dtypes=SIZES),
    join_row("stack", [normal(2, 3)] * 2, -1),
    join_row("stack", [normal(), normal(dtype="int8")], 0),
    like_numpy("split", (2, 6), {"sections": 3, "axis": 1}, dtypes=SIZES),
    like_numpy("split", (7, 2), {"positions": (2, 2, -1, 9)}),
    Fails("concatenate", [normal(2, 3), normal(2, 4)], {}, "SHAPE", "(2, 3) and (2, 4)"),
    Fails("concatenate", [normal(2, 3), normal(2)], {"axis": 1}, "SHAPE", "(2, 3) and (2,)"),
    Fails("concatenate", [], {}, "INVALID_ARGUMENT", "too few"),
    Fails("stack", [normal(2), normal(3)], {}, "SHAPE", "(2,) and (3,)"),
    Fails("split", [normal(5)], {"sections": 2}, "SHAPE", "2 equal parts"),
    Fails("split", [normal(5)], {"sections": 2**40}, "INVALID_ARGUMENT", "sections"),
    Fails("split", [normal(5)], {"positions": (3, 1)}, "INVALID_ARGUMENT", "(3, 1)"),
    Fails("split", [normal(5)], {}, "INVALID_ARGUMENT", "either"),
]

GATHERS = [
    take_row((3, 5, 4), integers(2, 6, low=-5, high=5), 1, dtypes=DTYPES),
    *(take_row((5, 2), integers(7, high=5, dtype=dtype), 0, grad=False) for dtype in INTEGERS),
    take_row((3, 4), integers(9, low=-12, high=12), None),
    take_row((100, 301), integers(250, high=100), 0),
    take_row((70, 301), integers(300, high=301), -1),
    take_row((3, 4), integers(high=3), 0),
    take_row((3, 4), integers(0), 1),
    along_row((3, 5, 4), integers(3, 7, 4, low=-5, high=5), 1),
    # Without broadcasting: ranges that end inside a line, along the last axis and across it.
    along_row((131, 70), integers(131, 301, low=-70, high=70), 1),
    along_row((3, 9, 1001), integers(3, 13, 1001, low=-9, high=9), 1),
    along_row((7, 5), integers(3, 5, high=7), 0, dtypes=DTYPES),
    along_row((7, 5), integers(7, 3, high=5), 1, dtypes=DTYPES),
    *(take_row((9, width), integers(21, high=9), 0) for width in (4, 5, 9, 16, 17)),
    along_row((1, 5, 4), integers(2, 1, 3, high=4, dtype="int32"), -1),
    exact(
        "gather",
        [normal(2, 3, 4, 5), integers(6, 1, high=3), integers(2, low=-4, high=4)],
        {"axis": 1},
        lambda x, i, j: x[:, i, j],
    ),
    exact(
        "scatter",
        [normal(2, 4, 3), normal(9, 3), integers(9, low=-4, high=4)],
        {"axis": 1},
        lambda x, v, i: assigned(x, s[:, i], v),
        dtypes=SIZES,
    ),
    exact(
        "scatter",
        [normal(3, 4), normal(), integers(5, high=3), integers(5, high=4)],
        {},
        lambda x, v, i, j: assigned(x, (i, j), v),
    ),
    exact("embedding", [integers(4, 9, high=6), normal(6, 11)], {}, lambda i, w: w[i]),
    exact("one_hot", [integers(2, 3, high=4)], {"depth": 4}, lambda i: np.eye(4, dtype="f")[i]),
    exact(
        "one_hot",
        [integers(5, high=3, dtype="uint8")],
        {"depth": 3, "on_value": 7, "off_value": -1, "dtype": "int16"},
        lambda i: np.where(np.eye(3)[i], 7, -1).astype("int16"),
    ),
    Row(
        "gather_backward",
        [normal(9, 5), integers(9, high=3)],
        {"shape": (4, 5)},
        lambda g, i: added((4, 5), i, g),
        dtypes=("float32", "float16"),
        grad=[0],
    ),
    Row(
        "take_along_axis_backward",
        [normal(9), integers(9, high=3)],
        {"shape": (4,)},
        lambda g, i: added(4, i, g),
        grad=[0],
    ),
    exact(
        "scatter_backward",
        [normal(3), array([2, 0, 2], "int64")],
        {},
        lambda g, i: g[i] * (np.arange(3) > 0),
    ),
    exact("check_indices", [integers(2, 9, low=-5, high=5)], {"extent": 5}, lambda i: i % 5),
    exact("mask_indices", [np.eye(3, 4, 1, bool)], {"count": 3}, lambda m: np.array(m.nonzero())),
    bad_index("take", [normal(5), array([1, 5], "int64")], {}, "index 5 is out of range"),
    bad_index("take", [normal(5), array([-6], "int8")], {}, "index -6"),
    bad_index("take", [normal(5), np.array([2**64 - 1], "uint64")], {}, str(2**64 - 1)),
    bad_index("take", [normal(5), np.array([-(2**63)])], {}, str(-(2**63))),
    bad_index("take", [normal(0), array([0], "int64")], {}, "extent 0"),
    *(
        bad_index(
            name, [normal(3), np.insert(np.zeros(40000, "int64"), place, index)], {}, str(index)
        )
        for name in ("take", "take_along_axis")
        for place, index in [(0, -4), (35001, 2**63 - 1), (35002, -(2**63)), (40000, 3)]
    ),
    # The gradient has long rows, of which some get no index and some get several.
    take_row((2, 300, 131), integers(280, high=300), 1, dtypes=("float32", "float64")),
    bad_index("take_along_axis", [normal(9), np.insert(np.full(40000, -9), 39000, -10)], {}, "-10"),
    bad_index("take_along_axis", [normal(2, 3), array([[0], [3]], "int64")], {}, "index 3"),
    bad_index("scatter", [normal(3), normal(), array([3], "int64")], {}, "index 3"),
    bad_index("embedding", [array([-1], "int64"), normal(3, 2)], {}, "index -1"),
    bad_index("take", [normal(2, 0), array([2], "int64")], {"axis": 0}, "index 2"),
    bad_index("gather", [normal(0, 2), array([2], "int64")], {"axis": 1}, "index 2"),
    bad_index("embedding", [array([3], "int64"), normal(3, 0)], {}, "index 3"),
    bad_index("scatter", [normal(0), normal(), array([0], "int64")], {}, "extent 0"),
    bad_index("one_hot", [array([0, 4], "int64")], {"depth": 4}, "index 4"),
    Fails("take", [normal(5), normal(2)], {}, "DTYPE", "float32"),
    Fails("take_along_axis", [normal(2, 3), integers(3, 1)], {}, "SHAPE", "(3, 1)"),
    Fails("gather", [normal(2), integers(1), integers(1)], {}, "INDEX", "too many"),
    Fails("gather", [normal(2, 2), integers(2), integers(3)], {}, "SHAPE", "2 ≠ 3"),
    Fails("scatter", [normal(3), normal(3), integers(2)], {}, "SHAPE", "(3,) to (2,)"),
    Fails("embedding", [integers(2), normal(3)], {}, "SHAPE", "(3,)"),
    Fails("gather_backward", [normal(2), integers(3)], {"shape": (4,)}, "SHAPE", "(2,), not (3,)"),
    Fails("mask_indices", [np.ones(3, bool)], {"count": 2}, "SHAPE", "3 true", at_wait=True),
]

ROWS = VIEWS + MOVES + SLICES + JOINS + GATHERS
