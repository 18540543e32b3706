import functools
import itertools

import numpy as np
from table import DTYPES, FLOATS, Fails, Row, array, distinct, integers, normal

FIRST, LAST = "channels_first", "channels_last"
NAN, INF = np.nan, np.inf

# Winograd's transforms cost a digit; docs/cpu-kernels.md states the bound.
WINOGRAD_TOLERANCE = 3


def matmul(a, b, transpose_a=False, transpose_b=False, **options):
    """The shapes are those of the factors; the inputs are stored transposed where asked."""

    def store(shape, transposed):
        return normal(*shape[:-2], *shape[:-3:-1]) if transposed else normal(*shape)

    def reference(x, y):
        x = x.swapaxes(-1, -2) if transpose_a and x.ndim > 1 else x
        y = y.swapaxes(-1, -2) if transpose_b and y.ndim > 1 else y
        return x @ y

    parameters = {"transpose_a": transpose_a, "transpose_b": transpose_b}
    inputs = [store(a, transpose_a), store(b, transpose_b)]
    return Row("matmul", inputs, parameters, reference, **options)


def every_transposition(a, b, **options):
    return [matmul(a, b, *flags, **options) for flags in itertools.product([False, True], repeat=2)]


def activate(y, activation):
    return np.maximum(y, 0) if activation == "relu" else y


def whole(*shape):
    """Values whose sums are exact."""
    return integers(*shape, low=-3, high=4, dtype=None)


def halves(size):
    """A bias that keeps sums of whole values off the kink of a relu."""
    return array(np.arange(size) % 5 - 2.5)


def fully_connected(x, outputs, bias=True, activation="none", **options):
    def reference(x, weight, bias=0):
        return activate(x @ weight.T + bias, activation)

    inputs = [normal(*x), normal(outputs, x[-1])] + [normal(outputs)] * bias
    return Row("fully_connected", inputs, {"activation": activation}, reference, **options)


def arrange(layout, shape):
    return shape if layout == FIRST else (shape[0], *shape[2:], shape[1])


def in_layout(layout, function):
    """Adapts a function of (x, weight, bias) that knows only channels_first."""
    if layout == FIRST:
        return function
    return lambda *inputs: np.moveaxis(
        function(*(np.moveaxis(a, -1, 1) if a.ndim > 1 else a for a in inputs)), 1, -1
    )


def get_lists(parameters, n_axes, default_stride=1):
    padding = parameters.get("padding", 0)
    values = [
        parameters.get("stride", default_stride),
        parameters.get("dilation", 1),
        padding,
        parameters.get("padding_after", padding),
    ]
    return [np.broadcast_to(value, n_axes) for value in values]


def each_tap(kernel, counts, stride, dilation):
    """Each tap, with the index that picks its element of every window from a padded array."""
    for tap in np.ndindex(*kernel):
        axes = zip(tap * dilation, counts, stride, strict=True)
        yield (..., *tap), (..., *(slice(at, at + n * step, step) for at, n, step in axes))


def pad(x, before, after, value=0):
    return np.pad(x, [(0, 0), (0, 0), *zip(before, after, strict=True)], constant_values=value)


def mix(weight, x, groups, transposed=False):
    """Multiplies each group of channels by its matrix."""
    weight = weight.reshape(groups, weight.shape[0] // groups, weight.shape[1])
    grouped = x.reshape(len(x), groups, x.shape[1] // groups, int(np.prod(x.shape[2:])))
    y = (weight.swapaxes(1, 2) if transposed else weight) @ grouped
    return y.reshape(len(x), groups * y.shape[2], *x.shape[2:])


def finish(y, bias, parameters):
    y = y if bias is None else y + bias.reshape(-1, *[1] * (y.ndim - 2))
    return activate(y, parameters.get("activation"))


def convolve(parameters, x, weight, bias=None):
    stride, dilation, before, after = get_lists(parameters, x.ndim - 2)
    kernel = np.array(weight.shape[2:])
    x = pad(x, before, after)
    counts = (x.shape[2:] - (kernel - 1) * dilation - 1) // stride + 1
    taps = each_tap(kernel, counts, stride, dilation)
    y = sum(mix(weight[tap], x[pick], parameters.get("groups", 1)) for tap, pick in taps)
    return finish(y, bias, parameters)


def deconvolve(parameters, x, weight, bias=None):
    stride, dilation, before, after = get_lists(parameters, x.ndim - 2)
    kernel, counts = np.array(weight.shape[2:]), np.array(x.shape[2:])
    groups = parameters.get("groups", 1)
    full = (counts - 1) * stride + (kernel - 1) * dilation + 1 + parameters.get("output_padding", 0)
    y = np.zeros((len(x), weight.shape[1] * groups, *full), np.result_type(x, weight))
    for tap, pick in each_tap(kernel, counts, stride, dilation):
        y[pick] += mix(weight[tap], x, groups, transposed=True)
    return finish(y[(..., *map(slice, before, full - after))], bias, parameters)


def filter_rows(operator, x, weight, bias=True, *, dtypes=("float32",), tolerance=1, **parameters):
    """A row for each layout; the shapes have their channels first."""
    transposed = operator == "deconvolution"
    channels = weight[1] * parameters.get("groups", 1) if transposed else weight[0]
    function = deconvolve if transposed else convolve
    values, offsets = (whole, halves) if "activation" in parameters else (normal, normal)
    return [
        Row(
            operator,
            [values(*arrange(layout, x)), values(*arrange(layout, weight))]
            + [offsets(channels)] * bias,
            parameters | {"layout": layout},
            in_layout(layout, lambda *inputs: function(parameters, *inputs)),
            dtypes=dtypes,
            tolerance=tolerance,
        )
        for layout in (FIRST, LAST)
    ]


def convolution(*arguments, **parameters):
    return filter_rows("convolution", *arguments, **parameters)


def deconvolution(*arguments, **parameters):
    return filter_rows("deconvolution", *arguments, **parameters)


def pool(operator, parameters, x):
    extents = np.array(x.shape[2:])
    kernel = np.broadcast_to(parameters.get("kernel", extents), len(extents))
    stride, dilation, before, after = get_lists(parameters, len(extents), kernel)
    room = extents + before + after - (kernel - 1) * dilation - 1
    counts = room // stride + 1
    if parameters.get("ceil_mode"):
        counts = np.minimum(-(-room // stride) + 1, -(-(extents + before) // stride))
    picks = [pick for _, pick in each_tap(kernel, counts, stride, dilation)]

    if operator == "max_pool":
        lowest = -INF if x.dtype.kind == "f" else x.min(initial=0)
        padded = pad(x, before, after + stride, lowest)
        maxima = np.max([padded[pick] for pick in picks], axis=0)
        floor = np.zeros_like(maxima)
        return np.maximum(maxima, floor) if parameters.get("activation") == "relu" else maxima
    padded = pad(x, before, after + stride)
    counted = pad(np.ones_like(x), before, after, int(parameters.get("count_padding", False)))
    counted = pad(counted, 0 * stride, stride)
    return sum(padded[pick] for pick in picks) / sum(counted[pick] for pick in picks)


def pool_rows(operator, values, x, dtypes, parameters):
    return [
        Row(
            operator,
            [values(*arrange(layout, x))],
            parameters | {"layout": layout},
            in_layout(layout, lambda x: pool(operator, parameters, x)),
            dtypes=dtypes,
        )
        for layout in (FIRST, LAST)
    ]


def max_pool(x, dtypes=("float32",), **parameters):
    values = distinct if len(dtypes) == 1 else normal
    return pool_rows("max_pool", values, x, dtypes, parameters)


def average_pool(x, dtypes=("float32",), **parameters):
    return pool_rows("average_pool", normal, x, dtypes, parameters)


def pools(x, **parameters):
    return max_pool(x, **parameters) + average_pool(x, **parameters)


def with_nan(*shape):
    values = np.ones(shape, np.float32)
    values.flat[0] = NAN
    return values


PRODUCTS = [
    matmul((5, 70), (70, 19), dtypes=DTYPES),
    matmul((7,), (7,), dtypes=("float32", "int32")),
    matmul((7,), (7, 3), transpose_a=True),
    matmul((3, 7), (7,), transpose_b=True),
    matmul((7,), (2, 7, 3)),
    matmul((2, 3, 7), (7,)),
    matmul((2, 3, 7), (7,), transpose_a=True),
    matmul((0, 4), (4, 3)),
    matmul((3, 0), (0, 2), dtypes=("float32", "int8")),
    matmul((0, 2, 3), (1, 3, 4)),
    *every_transposition((2, 1, 5, 4), (3, 4, 6)),
    *every_transposition((3, 5, 4), (4, 6)),
    *every_transposition((5, 4), (3, 4, 6)),
    # Stacks of tiny matrices: ranges that end inside the last axis, and stacks just too large.
    *every_transposition((3, 1, 3, 2), (101, 2, 4)),
    *every_transposition((2, 7, 4), (2, 4, 5)),
    # Thin: dot products, and b read in place with a ragged end.
    *every_transposition((1, 301), (301, 1003)),
    *every_transposition((3, 77), (77, 43)),
    *every_transposition((2051, 67), (67, 2)),
    matmul((2, 1101), (1101, 75)),
    matmul((2, 1, 600), (2, 600, 70)),
    # Narrow: every remainder of rows and columns, a ragged depth, and several blocks of it.
    *[matmul((rows, 131), (131, rows - 4)) for rows in (9, 10, 13, 14, 15)],
    *every_transposition((200, 601), (601, 10)),
    matmul((7, 128), (128, 3)),
    fully_connected((20, 300), 10, activation="relu"),
    # Packed: every height of a strip, several blocks of depth and of columns, both splits.
    *[matmul((rows, 9), (9, 21)) for rows in (2, 5, 6, 7, 11, 13)],
    *every_transposition((61, 515), (515, 291)),
    *every_transposition((700, 40), (40, 37)),
    matmul((40, 33, 20), (40, 20, 35)),
    # Three vectors at the end, whole and ragged, at each width of vector; short sums.
    *[matmul((19, 130), (130, columns)) for columns in (12, 40, 48, 83, 100, 112)],
    fully_connected((25, 300), 117, activation="relu"),
    *[fully_connected((rows, 33), 96, activation="relu") for rows in (6, 7, 31)],
    # Turned rows of a that serve several tiles: side by side, and of several matrices.
    *[matmul((rows, 70), (70, 131), transpose_a=True) for rows in (3, 97, 193, 401)],
    matmul((100, 30), (3, 30, 70), transpose_a=True),
    matmul((2, 100, 30), (30, 70), transpose_a=True, transpose_b=True),
    # oneDNN, with ragged tiles, unless rows would conflict in the cache.
    *every_transposition((530, 257), (257, 270), grad=False),
    matmul((2, 256, 256), (2, 256, 260), grad=False),
    matmul((256, 256), (256, 256), grad=False),
    Row(
        "matmul",
        [np.full((2, 1 << 20), 0.1, np.float32), np.ones(1 << 20, np.float32)],
        {},
        np.matmul,
        grad=False,
    ),
    Row("matmul", [normal(2, 3), integers(3, 2)], {}, np.matmul),
    Row("matmul", [array([[INF, 1], [NAN, 1]]), array([[0, 1], [1, 1]])], {}, np.matmul),
    fully_connected((4, 9), 5, dtypes=FLOATS),
    fully_connected((9,), 5, activation="relu"),
    fully_connected((2, 3, 9), 5, bias=False, activation="relu"),
    fully_connected((2, 130), 45, activation="relu"),
    fully_connected((5, 1), 21, activation="relu"),
    fully_connected((3, 1), 21, activation="relu"),
    fully_connected((37, 300), 75, activation="relu"),
    fully_connected((1500, 5), 45),
    fully_connected((256, 260), 259, activation="relu", grad=False),
    fully_connected((0, 9), 5, activation="relu"),
    fully_connected((4, 0), 5, activation="relu"),
    fully_connected((4, 9), 0),
    Row(
        "fully_connected",
        [with_nan(7, 3), normal(19, 3)],
        {"activation": "relu"},
        lambda x, weight: np.maximum(x @ weight.T, 0),
    ),
    Fails("matmul", [normal(64, 784), normal(256, 128)], {}, "SHAPE", "784 ≠ 256"),
    Fails("matmul", [normal(), normal(3)], {}, "SHAPE", "at least one axis"),
    Fails("matmul", [normal(2, 1, 3), normal(3, 3, 1)], {}, "SHAPE", "do not broadcast"),
    Fails("fully_connected", [normal(2, 3), normal(3, 4)], {}, "SHAPE", "(3, 4)"),
    Fails("fully_connected", [normal(), normal(3, 1)], {}, "SHAPE", "(3, 1)"),
    Fails("fully_connected", [normal(2, 3), normal(4, 3), normal(3)], {}, "SHAPE", "4 outputs"),
]

CONVOLUTIONS = [
    # Plain at every level: tiny, empty, or nearly all padding.
    *convolution((2, 2, 4, 5), (3, 2, 2, 3), padding=(1, 0), dtypes=FLOATS),
    *convolution((1, 2, 7), (2, 1, 3), groups=2, stride=2, activation="relu"),
    *convolution((0, 2, 4, 4), (3, 2, 3, 3), activation="relu"),
    *convolution((2, 0, 4, 4), (3, 0, 3, 3)),
    *convolution((2, 2, 4, 4), (0, 2, 3, 3)),
    *convolution((2, 2, 0), (3, 2, 3), padding=2),
    *convolution((2, 9, 5, 5), (9, 9, 3, 3), padding=98, stride=99),
    # Direct: few input channels; whole images and bands; several blocks of terms and outputs.
    *convolution((19, 1, 13, 14), (32, 1, 3, 3), padding=1, activation="relu"),
    *convolution((3, 3, 17, 15), (64, 3, 3, 3), False, stride=2),
    *convolution((2, 4, 11, 12), (64, 2, 2, 3), groups=2),
    *convolution((1, 3, 75, 62), (21, 3, 7, 5), padding=(3, 1), stride=2),
    *convolution((2, 2, 3001), (5, 2, 9), False, dilation=3, padding=4, padding_after=0),
    *convolution((2, 6, 6, 7, 8), (4, 3, 2, 3, 3), groups=2, stride=(1, 2, 3), padding=1),
    *convolution((1, 7, 300), (259, 7, 37)),
    *convolution((3, 4, 8, 8), (16, 4, 2, 2), stride=2),
    *convolution((3, 21, 9, 10), (19, 21, 5, 4), padding=2),
    *convolution((2, 9, 12, 11), (10, 9, 3, 3), stride=2, dilation=(1, 2)),
    # oneDNN, or direct without it.
    *convolution((5, 12, 9, 10), (10, 12, 3, 3), padding=1, activation="relu"),
    *convolution((1, 16, 50, 37), (24, 16, 3, 3), stride=2, padding_after=1),
    *convolution((1, 16, 40, 40), (16, 16, 5, 5)),
    *convolution((8, 8, 20, 19), (40, 8, 3, 3), padding=1),
    *convolution((7, 24, 10, 10), (40, 24, 1, 1), False),
    *convolution((3, 16, 9, 9), (16, 16, 1, 1), stride=2),
    *convolution((3, 16, 12, 11), (16, 16, 3, 3), dilation=2, padding=2),
    *convolution((3, 20, 12, 11), (20, 1, 3, 3), groups=20, padding=1, activation="relu"),
    *convolution((2, 32, 8, 9), (48, 16, 3, 2), groups=2, padding=3),
    *convolution((2, 9, 500), (17, 9, 5), stride=3, padding=2),
    *convolution((1, 8, 12, 9, 10), (8, 8, 3, 3, 3), padding=1),
    # Few pixels beside the weight: one matrix product.
    *convolution((1, 96, 5, 4), (130, 96, 3, 3), padding=1, activation="relu"),
    *convolution((2, 100, 6, 5), (120, 100, 2, 3), stride=2, dilation=(2, 1)),
    # Pointwise gradients: bands and several blocks of pixels, then of either kind of channels.
    *convolution((1, 19, 53, 47), (67, 19, 1, 1), activation="relu"),
    *convolution((2, 263, 131), (259, 263, 1)),
    # Winograd: ragged tiles and pieces, bands, and channels that fill half a panel.
    *convolution((11, 16, 14, 13), (32, 16, 3, 3), padding=1, tolerance=WINOGRAD_TOLERANCE),
    *convolution(
        (1, 32, 45, 30), (16, 32, 3, 3), padding=1, activation="relu", tolerance=WINOGRAD_TOLERANCE
    ),
    *convolution((40, 24, 6, 10), (40, 24, 3, 3), False, tolerance=WINOGRAD_TOLERANCE),
    *deconvolution((2, 3, 4, 3), (3, 2, 2, 3), stride=2, padding=(0, 1), dtypes=FLOATS),
    *deconvolution((2, 4, 5), (4, 3, 3), groups=2, stride=3, output_padding=2, activation="relu"),
    *deconvolution((0, 4, 5), (4, 3, 3)),
    *deconvolution((2, 0, 5), (0, 3, 3)),
    *deconvolution((1, 16, 30, 31), (16, 3, 4, 4), stride=2, padding=1, activation="relu"),
    *deconvolution((3, 10, 7, 6), (10, 12, 3, 3), stride=2, dilation=2, output_padding=(1, 0)),
    *deconvolution((2, 6, 3, 4, 5), (6, 4, 2, 3, 2), False, groups=2, stride=(3, 1, 2)),
    *deconvolution((2, 16, 20, 19), (16, 16, 3, 3), padding=1, tolerance=WINOGRAD_TOLERANCE),
    *[
        Row(
            "convolution",
            [with_nan(2, channels, 40), normal(20, channels, 3)],
            {"activation": "relu"},
            lambda x, weight: convolve({"activation": "relu"}, x, weight),
        )
        for channels in (2, 16)
    ],
    Row(
        "convolution",
        [integers(1, 2, 5, dtype="uint8"), integers(3, 2, 2, dtype="uint8")],
        {},
        lambda x, weight: convolve({}, x.astype(np.float32), weight),
    ),
    *[
        Fails(operator, [normal(*x), normal(*weight)], parameters, code, message)
        for operator, x, weight, parameters, code, message in [
            ("convolution", (2, 3), (4, 3), {}, "SHAPE", "1 to 3 spatial axes"),
            ("convolution", (), (), {}, "SHAPE", "1 to 3 spatial axes"),
            ("convolution", (1, 3, 5, 5), (4, 3, 3), {}, "SHAPE", "as many axes"),
            ("convolution", (1, 3, 5), (4, 2, 3), {}, "SHAPE", "has 3 channels"),
            ("convolution", (1, 4, 5), (3, 2, 3), {"groups": 2}, "SHAPE", "2 groups"),
            ("convolution", (1, 3, 5), (4, 3, 0), {}, "SHAPE", "is empty"),
            ("convolution", (1, 3, 5), (4, 3, 3), {"dilation": 3}, "SHAPE", "window of 7"),
            ("convolution", (1, 3, 5), (4, 3, 3), {"stride": 0}, "INVALID_ARGUMENT", "stride"),
            ("convolution", (1, 3, 5), (4, 3, 3), {"stride": (1, 1)}, "INVALID_ARGUMENT", "(1, 1)"),
            ("convolution", (1, 0, 5), (4, 0, 1 << 40), {"dilation": 1 << 30}, "SHAPE", "too long"),
            ("deconvolution", (1, 3, 5), (4, 3, 3), {}, "SHAPE", "has 3 channels"),
            ("deconvolution", (1, 3, 0), (3, 3, 3), {}, "SHAPE", "is empty"),
            ("deconvolution", (1, 3, 2), (3, 3, 3), {"padding": 3}, "SHAPE", "padding of 6"),
            (
                "deconvolution",
                (1, 3, 2),
                (3, 3, 3),
                {"output_padding": 1},
                "INVALID_ARGUMENT",
                "less than the stride",
            ),
        ]
    ],
    Fails("convolution", [normal(1, 3, 5), normal(4, 3, 3), normal(3)], {}, "SHAPE", "4 outputs"),
]

POOLS = [
    *max_pool((2, 5, 6, 7), DTYPES, kernel=(2, 3), padding=1),
    *average_pool((2, 5, 6, 7), FLOATS, kernel=(2, 3), padding=1),
    *pools((9, 32, 14, 14), kernel=2),
    *pools((2, 19, 9, 7), kernel=2),
    *pools((1, 37, 31, 30), kernel=3, stride=2, padding=1),
    *pools((2, 8, 7, 6), kernel=3, stride=2, ceil_mode=True),
    *pools((2, 8, 5, 5), kernel=2, padding=1, ceil_mode=True),
    *pools((2, 8, 2), kernel=3, ceil_mode=True),
    *pools((3, 1, 20), kernel=3, stride=5, padding=2, padding_after=1),
    *pools((2, 9, 5, 6, 7), kernel=(2, 3, 2), stride=(1, 2, 3), padding=(1, 1, 0)),
    *pools((2, 20, 7, 7)),
    *pools((2, 9, 16, 16)),
    *pools((2, 9, 17, 23)),
    *pools((0, 3, 4, 4), kernel=2),
    *pools((2, 0, 4, 4), kernel=2),
    *max_pool((2, 9, 11, 12), kernel=3, stride=(1, 2), dilation=(3, 2), padding=2),
    *max_pool((1, 4, 1), kernel=2, dilation=2, padding=1),
    *max_pool((2, 5, 6, 7), DTYPES, kernel=(1, 2), activation="relu"),
    *max_pool((3, 19, 9, 8), kernel=(2, 1), activation="relu"),
    *max_pool((2, 9, 12), kernel=3, stride=1, padding=1, activation="relu"),
    *average_pool((2, 9, 8, 6), kernel=3, stride=2, padding=1, ceil_mode=True, count_padding=True),
    *[
        Row(
            "max_pool",
            [array(np.tile([1, NAN, NAN, 2, -INF, -INF, INF, 0], (1, channels, 1)))],
            parameters,
            functools.partial(pool, "max_pool", parameters),
        )
        for channels in (1, 9)
        for parameters in ({"kernel": 2}, {"kernel": 2, "activation": "relu"})
    ],
    Row(
        "average_pool",
        [integers(1, 2, 4, high=256, dtype="uint8")],
        {},
        lambda x: x.mean(axis=2, keepdims=True, dtype=np.float32),
    ),
    Fails("max_pool", [normal(3, 4)], {}, "SHAPE", "1 to 3 spatial axes"),
    Fails("max_pool", [normal(1, 3, 0)], {}, "SHAPE", "is empty"),
    Fails("max_pool", [normal(1, 3, 4)], {"kernel": 5}, "SHAPE", "window of 5"),
    Fails("max_pool", [normal(1, 3, 4)], {"kernel": 0}, "INVALID_ARGUMENT", "kernel"),
    Fails("average_pool", [normal(1, 3, 4)], {"kernel": (2, 2)}, "INVALID_ARGUMENT", "(2, 2)"),
    Fails(
        "average_pool",
        [normal(1, 3, 4)],
        {"kernel": 2, "padding": 2},
        "INVALID_ARGUMENT",
        "holds a whole window",
    ),
]

ROWS = PRODUCTS + CONVOLUTIONS + POOLS
