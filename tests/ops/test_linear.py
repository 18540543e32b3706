"""What the operator table cannot say of products, convolutions and pools."""

import itertools

import numpy as np
import pytest
from cases.linear import FIRST, LAST, convolve
from gi.repository import Tfg
from harness import cpu_level, cpu_levels
from support import engine_with
from tensorflow_g._operators import format_parameters


def differentiate(operator, inputs, parameters):
    """The output, and then the gradients for a head of normal values."""
    arrays = [Tfg.array(values) for values in inputs]
    for array in arrays:
        array.attach_grad()
    with Tfg.record():
        output = Tfg.invoke(operator, arrays, format_parameters(parameters))
    head = np.random.default_rng(1).normal(size=output.shape).astype(np.float32)
    Tfg.backward([output], [Tfg.array(head, dtype=output.dtype)])
    return [output.numpy(), *(array.grad.numpy() for array in arrays)]


def make_inputs(*shapes):
    generator = np.random.default_rng(0)
    return [generator.normal(size=shape).astype(np.float32) for shape in shapes]


def test_the_matmul_method_multiplies():
    a, b = np.arange(6).reshape(2, 3), np.arange(12).reshape(3, 4)
    np.testing.assert_array_equal(Tfg.array(a).matmul(Tfg.array(b)).numpy(), a @ b)


@pytest.mark.parametrize("layout", [FIRST, LAST])
@pytest.mark.parametrize("window", [4, 300])
def test_the_gradient_goes_to_the_first_maximum(layout, window):
    x = np.zeros((1, 9, window), np.float32)
    x[0, :, 1::2] = 1
    x[0, 0, 2:] = np.nan
    x[0, 1] = -np.inf
    expected = np.zeros(x.shape, bool)
    expected[0, range(9), [2, 0] + [1] * 7] = True

    axes = (0, 1, 2) if layout == FIRST else (0, 2, 1)
    for level in cpu_levels():
        with cpu_level(level):
            _, gradient = differentiate("max_pool", [x.transpose(axes)], {"layout": layout})
        np.testing.assert_array_equal(gradient != 0, expected.transpose(axes))


@pytest.mark.parametrize(
    ("operator", "shapes"),
    [("fully_connected", [(7, 3), (19, 3)]), ("convolution", [(2, 3, 70), (19, 3, 3)])],
)
def test_a_fused_relu_passes_the_gradient_of_a_nan_as_relu_does(operator, shapes):
    inputs = [*make_inputs(*shapes), np.full(19, np.nan, np.float32)]
    for level in cpu_levels():
        with cpu_level(level):
            output, *_, gradient = differentiate(operator, inputs, {"activation": "relu"})
        head = np.random.default_rng(1).normal(size=output.shape)
        np.testing.assert_allclose(gradient, head.swapaxes(0, 1).reshape(19, -1).sum(1), 0, 1e-4)


def make_sparse_factors(rows, depth, columns):
    """Three quarters of a are zero, among them a whole row, while another row has no zero."""
    a, b = make_inputs((rows, depth), (depth, columns))
    a[1:] *= a[1:] > 0.67
    a[5] = 0
    return a, b


def multiply_every_way(a, b):
    for turn_a, turn_b in itertools.product([False, True], repeat=2):
        factors = Tfg.array(a.T if turn_a else a), Tfg.array(b.T if turn_b else b)
        yield Tfg.matmul(*factors, transpose_a=turn_a, transpose_b=turn_b).numpy()


# Tiles of 3 to 6 panels, whole and ragged; last blocks of one term and of 64; a turned twice.
SPARSE_SHAPES = [(260, 64, 64), (401, 65, 97), (33, 603, 71), (70, 256, 90), (45, 139, 384)]


@pytest.mark.parametrize("shape", [*SPARSE_SHAPES, (32, 16384, 80)], ids=str)
def test_skipping_zeros_keeps_its_error_bound(shape):
    a, b = make_sparse_factors(*shape)
    expected = a.astype(np.float64) @ b
    bias = np.linspace(-3, 3, shape[2], dtype=np.float32)
    bound = 1e-6 * np.abs(expected).max()
    for level in cpu_levels()[1:]:
        with cpu_level(level):
            for actual in multiply_every_way(a, b):
                np.testing.assert_allclose(actual, expected, 0, bound)
            layer = Tfg.fully_connected(*map(Tfg.array, (a, b.T, bias)), activation="relu")
            np.testing.assert_allclose(layer.numpy(), np.maximum(expected + bias, 0), 0, bound)


def test_a_zero_times_an_infinity_is_not_skipped():
    a, b = make_sparse_factors(70, 150, 200)
    a[9, 100], a[11, 149] = np.nan, np.inf
    b[0, 0], b[70, 117], b[149, 199] = np.inf, np.nan, -np.inf
    with np.errstate(invalid="ignore"):
        expected = (a.astype(np.float64)[:, :, None] * b).sum(axis=1)
    for level in cpu_levels()[1:]:
        with cpu_level(level):
            for actual in multiply_every_way(a, b):
                np.testing.assert_allclose(actual, expected, 0, 1e-4)


@pytest.mark.parametrize("wanted", [0, 1])
def test_a_pointwise_convolution_gives_one_gradient_alone(wanted):
    x, weight, head = make_inputs((3, 150, 21), (67, 1, 21), (3, 150, 67))
    arrays = [Tfg.array(x), Tfg.array(weight)]
    arrays[wanted].attach_grad()
    with Tfg.record():
        output = Tfg.invoke("convolution", arrays, format_parameters({"layout": LAST}))
    Tfg.backward([output], [Tfg.array(head)])

    expected = np.einsum("npo,npi->oi", head, x)[:, None] if wanted else head @ weight[:, 0]
    np.testing.assert_allclose(arrays[wanted].grad.numpy(), expected, 0, 1e-4)


@pytest.mark.parametrize("channels", [16, 64])
@pytest.mark.parametrize("mean", [0, 3])
def test_winograd_keeps_its_error_bound(channels, mean):
    x, weight = make_inputs((2, channels, 16, 16), (channels, channels, 3, 3))
    inputs = [x + mean, weight]
    wide = [values.astype(np.float64) for values in inputs]
    _, *gradients = differentiate("convolution", wide, {"padding": 1})
    expected = [convolve({"padding": 1}, *wide), *gradients]

    for got, wanted in zip(
        differentiate("convolution", inputs, {"padding": 1}), expected, strict=True
    ):
        assert np.abs(got - wanted).max() <= 1e-5 * np.abs(wanted).max()


@pytest.mark.parametrize(
    ("operator", "shapes", "parameters"),
    [
        ("fully_connected", [(150, 300), (203, 300), (203,)], {"activation": "relu"}),
        ("fully_connected", [(2, 700), (1003, 700), (1003,)], {}),
        ("matmul", [(3, 700), (700, 1003)], {}),
        ("matmul", [(1, 2100), (2100, 333)], {}),
        ("fully_connected", [(500, 301), (10, 301), (10,)], {}),
        ("convolution", [(5, 20, 20, 13), (19, 3, 3, 13), (19,)], {"layout": LAST}),
        ("matmul", [(600, 260), (260, 300)], {}),
        ("convolution", [(9, 3, 30, 30), (8, 3, 3, 3), (8,)], {"activation": "relu"}),
        ("convolution", [(1, 16, 40, 40), (16, 16, 3, 3), (16,)], {"padding": 1}),
        ("convolution", [(1, 12, 60, 60), (12, 12, 3, 3), (12,)], {"stride": 2}),
        ("convolution", [(7, 33, 31, 24), (72, 1, 1, 24), (72,)], {"layout": LAST}),
        ("average_pool", [(9, 20, 20, 40)], {"kernel": 3, "stride": 1, "layout": LAST}),
    ],
)
def test_results_do_not_depend_on_the_number_of_workers(operator, shapes, parameters):
    assert_same_with_any_workers(operator, make_inputs(*shapes), parameters)


@pytest.mark.parametrize("shape", SPARSE_SHAPES, ids=str)
def test_skipping_zeros_does_not_depend_on_the_number_of_workers(shape):
    a, b = make_sparse_factors(*shape)
    b[3, 7] = np.inf
    assert_same_with_any_workers("matmul", [a, b], {})
    assert_same_with_any_workers("matmul", [a.T, b], {"transpose_a": True})


def assert_same_with_any_workers(operator, inputs, parameters):
    with engine_with(workers=1):
        expected = differentiate(operator, inputs, parameters)
    for workers in (2, 7):
        with engine_with(workers=workers):
            actual = differentiate(operator, inputs, parameters)
        for got, wanted in zip(actual, expected, strict=True):
            np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("n_taps", [2, 255, 256, 257])
@pytest.mark.parametrize("channels", [1, 9])
def test_no_gradient_passes_a_maximum_that_relu_cuts_off(channels, n_taps):
    # The maximum is each window's last element: negative, zero, positive and NaN.
    x = np.full((1, channels, 4, n_taps), -2, np.float32)
    x[..., -1] = [-1, 0, 3, np.nan]
    expected = np.zeros_like(x)
    expected[..., 2:, -1] = 1
    for level in cpu_levels():
        with cpu_level(level):
            array = Tfg.array(x)
            array.attach_grad()
            with Tfg.record():
                y = Tfg.max_pool(array, kernel=(1, n_taps), activation="relu")
            y.backward()
            np.testing.assert_array_equal(y.numpy()[0, -1, :, 0], [0, 0, 3, np.nan])
            np.testing.assert_array_equal(array.grad.numpy(), expected)
