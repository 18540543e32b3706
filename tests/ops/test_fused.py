"""The operators that the graph passes introduce, against NumPy in float64."""

import itertools
import math

import numpy as np
import pytest
from gi.repository import GLib, Tfg
from harness import cpu_level, cpu_levels, name_to_invoke
from tensorflow_g._operators import format_parameters


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


FUNCTIONS = {
    "none": lambda x: x,
    "clip": lambda x: np.clip(x, -0.5, 1.25),
    "leaky_relu": lambda x: np.where(x > 0, x, 0.2 * x),
    "gelu": lambda x: x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2,
    "tanh_gelu": lambda x: x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
    "sigmoid": sigmoid,
    "silu": lambda x: x * sigmoid(x),
}
FINISH = {"low": -0.5, "high": 1.25, "alpha": 0.2}


def call(name, *inputs, **parameters):
    arrays = [Tfg.array(np.asarray(x, np.float32)) for x in inputs if x is not None]
    return Tfg.invoke(name_to_invoke(name), arrays, format_parameters(parameters)).numpy()


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32).astype(np.float64)


def check(expected, bound, name, *inputs, **parameters):
    for level in cpu_levels()[1:]:
        with cpu_level(level):
            actual = call(name, *inputs, **parameters)
            assert actual.shape == expected.shape
            np.testing.assert_allclose(actual, expected, 0, bound)


@pytest.mark.parametrize(
    "shape", [(1, 1), (16, 8), (37, 21), (5, 3, 3, 3), (33, 7, 2, 5), (20, 48, 3)]
)
def test_every_order_of_a_weight_packs_alike(shape):
    weight = random(*shape)
    last = np.moveaxis(weight, 1, -1)
    run = shape[1] if shape[1] % 16 else 16
    runs = last.reshape(len(last), -1, shape[1] // run, run).swapaxes(1, 2)
    rows = np.pad(runs.reshape(len(last), -1), [(0, -len(last) % 16), (0, 0)])
    expected = rows.reshape(-1, 16, rows.shape[1]).transpose(0, 2, 1)

    check(expected, 0, "pack_weight", weight, order="channels_first")
    check(expected, 0, "pack_weight", last, order="channels_last")
    check(expected, 0, "pack_weight", np.moveaxis(last, 0, -1), order="outputs_last")

    scale = 2.0 ** (np.arange(len(weight)) % 5)
    scaled = expected * np.pad(scale, (0, -len(scale) % 16)).reshape(-1, 1, 16)
    check(scaled, 0, "pack_weight", weight, scale)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_products(function):
    shapes = [(rows, 7, 16 + 3 * rows) for rows in range(1, 15)]
    for rows, depth, columns in [*shapes, (1, 1, 1), (21, 3, 8), (200, 300, 72), (50, 1100, 33)]:
        x, weight = random(rows, depth), random(columns, depth) / math.sqrt(depth)
        bias, residual = random(columns), random(rows, columns) if rows % 3 else None
        sums = x @ weight.T + bias + (0 if residual is None else residual)
        inputs = x, call("pack_weight", weight), bias, residual
        expected = FUNCTIONS[function](sums)
        check(expected, 1e-5, "packed_product", *inputs, function=function, **FINISH)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_functions_keep_their_error_bound_and_nan(function):
    x = np.float32([*np.linspace(-9, 9, 4001), -1e9, -200, -88, 88, 200, 1e9, np.nan])
    x = np.float64(x)[:, None]
    inputs = x, call("pack_weight", np.ones((32, 1))), np.zeros(32)
    expected = np.tile(FUNCTIONS[function](x), 32)
    for level in cpu_levels()[1:]:
        with cpu_level(level):
            actual = call("packed_product", *inputs, function=function, **FINISH)
            np.testing.assert_allclose(actual, expected, 3e-7, 2e-7)


def convolve(x, weight, stride, padding, padding_after, dilation, groups):
    """x has its channels last, and the weight has them first."""
    kernel = weight.shape[2:]
    x = np.pad(x, [(0, 0), *[(padding, padding_after)] * len(kernel), (0, 0)])
    room = [size - (k - 1) * dilation for size, k in zip(x.shape[1:-1], kernel, strict=True)]
    total = 0
    for tap in itertools.product(*map(range, kernel)):
        cuts = [
            slice(t * dilation, t * dilation + r, stride) for t, r in zip(tap, room, strict=True)
        ]
        pixels, factors = x[(slice(None), *cuts)], weight[(..., *tap)]
        total = total + (pixels * factors[:, 0] if groups > 1 else pixels @ factors.T)
    return total


# x, outputs (0 for one group a channel), kernel, stride, padding, padding_after, dilation
CONVOLUTIONS = [
    ((2, 9, 11, 5), 7, (1, 1), 1, 0, 0, 1),
    ((1, 9, 11, 24), 40, (1, 1), 2, 0, 0, 1),
    ((1, 3, 3, 4), 16, (1, 1), 2, 1, 1, 1),
    ((1, 40, 37, 3), 32, (7, 7), 2, 3, 3, 1),
    ((3, 12, 10, 20), 19, (3, 2), 1, 0, 2, 2),
    ((1, 15, 15, 32), 48, (3, 3), 2, 1, 0, 1),
    ((2, 50, 6), 9, (5,), 3, 2, 2, 1),
    ((2, 5, 6, 7, 4), 17, (2, 3, 3), 1, 1, 1, 1),
    ((1, 2, 2, 16), 16, (3, 3), 1, 4, 4, 4),
    # Winograd
    ((1, 7, 7, 208), 48, (3, 3), 1, 1, 1, 1),
    ((1, 14, 14, 64), 35, (3, 3), 1, 1, 1, 1),
    ((3, 21, 18, 48), 24, (3, 3), 1, 0, 0, 1),
    ((1, 30, 41, 16), 64, (3, 3), 1, 3, 2, 1),
    # depthwise
    ((1, 14, 14, 96), 0, (3, 3), 1, 1, 1, 1),
    ((2, 13, 11, 24), 0, (3, 3), 2, 1, 0, 1),
    ((2, 5, 37, 16), 0, (3, 3), 1, 4, 0, 1),
    ((1, 6, 70, 32), 0, (3, 3), 2, 0, 3, 1),
    ((1, 9, 9, 45), 0, (5, 5), 1, 4, 4, 2),
    ((1, 2, 3, 3), 0, (7, 7), 1, 3, 3, 1),
    ((2, 31, 18), 0, (4,), 1, 1, 2, 1),
    ((1, 4, 5, 6, 16), 0, (3, 3, 3), 1, 1, 1, 1),
]


@pytest.mark.parametrize("case", CONVOLUTIONS, ids=str)
def test_convolutions(case):
    shape, outputs, kernel, *rest = case
    window = dict(zip(["stride", "padding", "padding_after", "dilation"], rest, strict=True))
    window["groups"] = 1 if outputs else shape[-1]
    x = random(*shape)
    weight = random(outputs or shape[-1], shape[-1] // window["groups"], *kernel)
    weight /= math.sqrt(weight[0].size)
    bias = random(len(weight))
    sums = convolve(x, weight, **window) + bias
    residual = random(*sums.shape) / 2
    bound = 1e-5 * np.abs(sums).max()
    inputs = "packed_convolution", x, call("pack_weight", weight), bias

    check(sums, bound, *inputs, kernel=kernel, **window)
    check(
        FUNCTIONS["clip"](sums), bound, *inputs, kernel=kernel, function="clip", **window, **FINISH
    )
    for function in ["clip", "silu"]:
        expected = FUNCTIONS[function](sums + residual)
        check(
            expected, bound, *inputs, residual, kernel=kernel, function=function, **window, **FINISH
        )


# x, inner channels, outputs; the first kernel, stride and padding; the inner stride and paddings
BOTTLENECKS = [
    ((1, 28, 28, 24), 96, 24, 1, 1, 0, 1, 1, 1),
    ((3, 23, 35, 5), 48, 19, 1, 1, 0, 2, 1, 1),
    ((2, 30, 18, 16), 32, 8, 1, 1, 0, 2, 0, 1),
    ((2, 41, 37, 3), 32, 16, 3, 2, 1, 1, 1, 1),
    ((1, 13, 9, 7), 16, 40, 5, 1, 3, 1, 0, 0),
    ((2, 8, 10, 20), 16, 3, 1, 2, 0, 2, 1, 0),
    ((4, 1, 1, 2), 16, 1, 1, 1, 0, 1, 1, 1),
]


@pytest.mark.parametrize("case", BOTTLENECKS, ids=str)
def test_bottlenecks(case):
    shape, channels, outputs, kernel, stride, padding, *inner = case
    shapes = (channels, shape[-1], kernel, kernel), (channels, 1, 3, 3), (outputs, channels, 1, 1)
    windows = (stride, padding, padding, 1, 1), (*inner, 1, channels), (1, 0, 0, 1, 1)
    sums = random(*shape)
    inputs = ["packed_bottleneck", sums]
    for number, (weight_shape, window) in enumerate(zip(shapes, windows, strict=True)):
        weight = random(*weight_shape) / math.sqrt(math.prod(weight_shape[1:]))
        bias = random(3, len(weight))[number]
        sums = convolve(np.clip(sums, -1, 1.5) if number else sums, weight, *window) + bias
        inputs += call("pack_weight", weight), bias

    names = "kernel", "stride", "padding", "inner_stride", "inner_padding", "inner_padding_after"
    parameters = dict(zip(names, case[3:], strict=True), inner_low=-1, inner_high=1.5)
    residual = random(*sums.shape)
    bound = 1e-5 * np.abs(sums).max()
    check(sums, bound, *inputs, **parameters)
    check(
        FUNCTIONS["silu"](sums + residual), bound, *inputs, residual, function="silu", **parameters
    )


def attend(query, key, value, mask, scale):
    scores = scale * query @ key.swapaxes(-1, -2) + (0 if mask is None else mask)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True) @ value


@pytest.mark.parametrize(
    ("batch", "queries", "keys", "features", "values", "mask"),
    [
        ((), 1, 1, 1, 1, None),
        ((3,), 5, 19, 7, 21, (19,)),
        ((2, 3), 50, 64, 32, 32, (2, 1, 1, 64)),
        ((2, 2), 33, 33, 18, 8, (33, 33)),
        ((1, 4), 70, 130, 64, 48, (1, 4, 70, 130)),
    ],
)
def test_attention(batch, queries, keys, features, values, mask):
    query, key = random(*batch, queries, features), random(*batch, keys, features)[..., ::-1]
    value = random(*batch, keys, values)
    if mask is not None:
        mask = random(*mask)
        mask[..., 1::3] = -np.inf
        mask[..., 2::5] = np.finfo(np.float32).min
    expected = attend(query, key, value, mask, 0.3)
    check(expected, 1e-5, "attention", query, key, value, mask, scale=0.3)

    if len(batch) == 2:
        swap, turn = (0, 2, 1, 3), (3, 0, 1, 2)
        axes = {"query_axes": swap, "key_axes": turn, "value_axes": turn, "output_axes": swap}
        key, value = (np.transpose(x, np.argsort(turn)) for x in (key, value))
        inputs = query.transpose(swap), key, value, mask
        check(expected.transpose(swap), 1e-5, "attention", *inputs, scale=0.3, **axes)


def test_attention_spreads_nan_over_its_own_row_only():
    query, key, mask = random(4, 8), random(20, 8), np.zeros((4, 20))
    mask[1, 13] = np.nan
    mask[2] = -np.inf
    check(attend(query, key, key, mask, 1), 1e-5, "attention", query, key, key, mask)


LAYERS = [(1, 4, 16), (16,), (1, 9, 16), (16,), (1, 16, 16), (3,)]


@pytest.mark.parametrize(
    ("name", "shapes", "parameters", "message"),
    [
        ("pack_weight", [(4,)], {}, "cannot pack"),
        ("pack_weight", [(4, 0)], {}, "cannot pack"),
        ("pack_weight", [(4, 2), (2,)], {}, "the scale"),
        ("packed_product", [(), (1, 1, 16), (3,)], {}, "does not take"),
        ("packed_product", [(2, 5), (1, 4, 16), (3,)], {}, "does not take"),
        ("packed_product", [(2, 4), (1, 4, 16), (17,)], {}, "does not take"),
        ("packed_product", [(2, 4), (1, 4, 16), (3,), (3,)], {}, "the residual"),
        ("packed_convolution", [(1, 5, 4), (1, 4, 16), (3,)], {"kernel": 2}, "does not take"),
        ("packed_convolution", [(1, 5, 4), (1, 2, 16), (4,)], {"groups": 2}, "groups"),
        ("packed_bottleneck", [(1, 5, 4), *LAYERS], {}, "two spatial axes"),
        ("packed_bottleneck", [(1, 5, 5, 4), (1, 4, 16), (8,), *LAYERS[2:]], {}, "multiple of 16"),
        ("packed_bottleneck", [(1, 5, 5, 3), *LAYERS], {}, "does not take"),
        ("packed_bottleneck", [(1, 5, 5, 4), *LAYERS[:3], (9,), *LAYERS[4:]], {}, "groups"),
        ("packed_bottleneck", [(1, 5, 5, 4), *LAYERS[:5], (17,)], {}, "does not take"),
        ("packed_bottleneck", [(1, 5, 5, 4), *LAYERS, (1, 5, 5, 4)], {}, "the residual"),
        ("packed_bottleneck", [(1, 0, 5, 4), *LAYERS], {}, "does not fit"),
        ("packed_bottleneck", [(1, 5, 5, 4), *LAYERS], {"inner_stride": 3}, "inner_stride"),
        ("attention", [(2, 3), (2, 4), (2, 3)], {}, "do not match"),
        ("attention", [(2, 3), (2, 3), (2, 3)], {"key_axes": (1, 1)}, "axes"),
        ("attention", [(2, 3), (2, 3), (2, 3), (2, 1)], {}, "the mask"),
    ],
)
def test_operands_that_do_not_fit_are_refused(name, shapes, parameters, message):
    with pytest.raises(GLib.Error, match=message):
        call(name, *map(np.zeros, shapes), **parameters)
