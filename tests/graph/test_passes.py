"""Folding, fusion and layout: each rule fires, near misses are left alone, and results are those of
the unchanged graph in float64."""

import itertools
import math
import re

import numpy as np
import pytest
from tensorflow_g import Tfg

sym = Tfg.sym
P = Tfg.Passes
REWRITING = [P.BATCH_NORM, P.FUSION, P.LAYOUT]
ALL = P.BATCH_NORM | P.FUSION | P.LAYOUT


def variable(name, *shape):
    return sym.variable(name, shape=shape)


def make_arrays(graph):
    types = graph.infer()
    generator = np.random.default_rng(0)
    arrays = {}
    for name in graph.list_variables():
        values = generator.standard_normal(types.get_shape(name), np.float32)
        if name.endswith("weight"):
            values /= math.sqrt(values[0].size)
        arrays[name] = np.abs(values) + 0.5 if name.endswith("variance") else values
    return arrays


def run(graph, disabled, dtype="float32", training=False):
    """The outputs, then in training the gradients and the state; and the forward operators."""
    arrays = {name: values.astype(dtype) for name, values in make_arrays(graph).items()}
    executor = graph.bind(arrays, grads=graph.list_arguments() if training else ())
    executor.props.disabled_passes = disabled
    results = list(executor.forward(training))
    if training:
        heads = [np.sin(np.arange(y.size), dtype=dtype).reshape(y.shape) for y in results]
        executor.backward([Tfg.array(head) for head in heads])
        results += executor.grads.values()
        results += [array for name, array in executor.arrays.items() if "running" in name]
    return [result.numpy() for result in results], list_steps(executor)


def list_steps(executor):
    return " ".join(re.findall(r"^forward \S+ (\w+)", executor.describe_plan(), re.M))


def assert_close(actual, expected):
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, 0, 2e-5 * max(np.abs(wanted).max(), 1))


def check(graph, disabled=P.NONE, training=False):
    """Compares every choice of passes, and returns the steps without the disabled ones."""
    expected, _ = run(graph, ALL, "float64", training)
    for choice in itertools.product(*([P.NONE, each] for each in REWRITING)):
        assert_close(run(graph, choice[0] | choice[1] | choice[2], training=training)[0], expected)
    assert_close(run(graph, P.CONSTANTS, training=training)[0], expected)
    return run(graph, disabled, training=training)[1]


def assert_unchanged(graph, training=False):
    assert check(graph, training=training) == run(graph, ALL, training=training)[1]


def convolve(x, filters, kernel=3, **parameters):
    return sym.convolution(x, filters=filters, kernel=(kernel, kernel), **parameters)


def residual_network():
    x = sym.relu(sym.batch_norm(convolve(variable("x", 2, 3, 19, 17), 32, use_bias=False)))
    x = sym.max_pool(x, kernel=3, stride=2, padding=1)
    y = sym.relu(sym.batch_norm(convolve(x, 32, padding=1)))
    x = sym.relu(sym.batch_norm(convolve(y, 32, padding=1, use_bias=False)) + x)
    return sym.fully_connected(sym.reshape(sym.average_pool(x), shape=(2, 32)), units=5)


@pytest.mark.parametrize(
    ("disabled", "steps"),
    [
        (P.NONE, "transpose P max_pool P P average_pool fully_connected"),
        (P.FUSION, "transpose P relu max_pool P relu P add relu average_pool fully_connected"),
        (P.LAYOUT, "C max_pool C C add relu average_pool fully_connected"),
        (
            P.BATCH_NORM,
            "transpose P N max_pool P N relu P N add relu average_pool fully_connected",
        ),
        (ALL, "C N relu max_pool C N relu C N add relu average_pool fully_connected"),
    ],
)
def test_each_pass_fires_and_can_be_turned_off(disabled, steps):
    names = {"P": "packed_convolution", "C": "convolution", "N": "batch_norm"}
    assert check(residual_network(), disabled) == " ".join(names.get(s, s) for s in steps.split())


def test_training_keeps_its_normalizations_and_the_layout():
    steps = check(residual_network(), training=True)
    layer = "transpose convolution batch_norm"
    assert steps.startswith(f"transpose {layer} max_pool {layer} relu {layer} add relu average")


def test_packed_and_folded_weights_follow_their_parameters():
    graph = residual_network()
    fast, plain = graph.bind(make_arrays(graph)), graph.bind(make_arrays(graph))
    plain.props.disabled_passes = ALL
    for name in graph.list_variables():
        before = fast.forward()[0].numpy()
        for executor in (fast, plain):
            executor.arrays[name][...] = executor.arrays[name] * 1.25
        after = fast.forward()[0].numpy()
        assert not np.array_equal(before, after)
        assert_close([after], [plain.forward()[0].numpy()])


@pytest.mark.parametrize(
    ("layer", "axis"),
    [
        (lambda x: sym.fully_connected(x, units=9), -1),
        (lambda x: convolve(x, 6, layout="channels_last"), 3),
        (lambda x: convolve(x, 6, groups=2), 1),
        (lambda x: sym.deconvolution(x, filters=6, kernel=(2, 2), stride=2), 1),
        (lambda x: sym.deconvolution(x, filters=6, kernel=(2, 2), layout="channels_last"), 3),
    ],
)
def test_batch_norm_folds_into_each_kind_of_layer(layer, axis):
    assert "batch_norm" not in check(sym.batch_norm(layer(variable("x", 2, 4, 5, 7)), axis=axis))


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: sym.fully_connected(x, units=4),
        lambda x: convolve(x, 6, activation="relu"),
        lambda x: sym.deconvolution(x, filters=4, kernel=(2, 2), groups=2),
    ],
)
def test_batch_norm_stays_where_it_cannot_fold(layer):
    assert "batch_norm" in check(sym.batch_norm(layer(variable("x", 2, 4, 5, 7)), axis=1))


def test_a_graph_that_reads_what_it_changes_stays():
    x, mean = variable("x", 5, 4), variable("running_mean", 4)
    before = sym.fully_connected(x, variable("weight", 4, 4), mean)
    changes = sym.batch_norm(x, running_mean=mean)
    graph = sym.group([before, sym.relu(sym.fully_connected(changes, units=3))])
    assert_unchanged(graph, training=True)


def test_a_value_with_another_reader_stays():
    sums = sym.fully_connected(variable("x", 5, 7), units=16)
    assert check(sym.group([sym.relu(sums), sums])) == "packed_product relu"
    assert check(sums + sums) == "packed_product add"


def test_bias_and_relu_fuse_in_training():
    x = convolve(variable("x", 2, 3, 6, 6), 4, use_bias=False) + variable("b", 4, 1, 1)
    x = sym.matmul(sym.relu(x), variable("weight", 5, 4), transpose_b=True)
    graph = sym.relu(variable("c", 1, 5) + x)
    assert check(graph, P.LAYOUT, training=True) == "convolution fully_connected"


def test_a_term_along_another_axis_is_no_bias():
    x = convolve(variable("x", 2, 3, 6, 6), 4, use_bias=False) + variable("b", 4)
    assert check(x).count("add") == 1
    x = sym.fully_connected(variable("x", 8, 3), units=8, use_bias=False)
    assert check(x + variable("b", 8, 1)) == "packed_product add"
    assert check(x + variable("b", 2, 1, 8)) == "packed_product add"


def tanh_gelu(x, cube):
    return 0.5 * x * (1 + sym.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * cube)))


SPELLINGS = [
    ("gelu", lambda x: x * (sym.erf(x / math.sqrt(2)) + 1) * 0.5),
    ("gelu", lambda x: (0.5 * x) * (1 + sym.erf(x * math.sqrt(0.5)))),
    ("gelu", lambda x: (1 + sym.erf(x / math.sqrt(2))) / 2 * x),
    ("gelu", lambda x: x * (sym.erf(x / math.sqrt(2)) + 1) * sym.full(shape=(1,), value=0.5)),
    ("gelu", lambda x: tanh_gelu(x, x**3)),
    ("gelu", lambda x: tanh_gelu(x, x * x * x)),
    ("silu", lambda x: sym.sigmoid(x) * x),
]


@pytest.mark.parametrize(("name", "spelling"), SPELLINGS)
def test_activations_are_recognized(name, spelling):
    assert check(spelling(variable("x", 4, 9)), training=True) == name
    assert check(spelling(sym.fully_connected(variable("x", 4, 9), units=20))) == "packed_product"


@pytest.mark.parametrize(
    "near_miss",
    [
        lambda x, y: x * (sym.erf(x / 1.414) + 1) * 0.5,
        lambda x, y: x * (sym.erf(math.sqrt(2) / x) + 1) * 0.5,
        lambda x, y: x * (sym.erf(y / math.sqrt(2)) + 1) * 0.5,
        lambda x, y: x * (sym.erf(x / math.sqrt(2)) + 2) * 0.5,
        lambda x, y: x * (sym.erf(x / math.sqrt(2)) + 1) * 0.25,
        lambda x, y: tanh_gelu(x, x**2),
        lambda x, y: sym.sigmoid(x) * y,
        lambda x, y: sym.sigmoid(sym.stop_gradient(x)) * x,
    ],
)
def test_what_only_resembles_an_activation_stays(near_miss):
    assert_unchanged(near_miss(variable("x", 4, 9), variable("y", 4, 9)), training=True)


@pytest.mark.parametrize(
    "function",
    [sym.relu, sym.sigmoid, lambda x: sym.leaky_relu(x, alpha=0.3), lambda x: sym.clip(x, max=1)],
)
def test_a_product_takes_in_its_bias_residual_and_function(function):
    x = variable("x", 2, 5, 24)
    sums = variable("b", 24) + sym.fully_connected(x, units=24, use_bias=False)
    assert check(function(x + sums)) == "packed_product"
    assert check(function(sums) + x) == "packed_product add"


def relu6(x):
    return sym.clip(x, min=0, max=6)


def expand(size=47, channels=64):
    x = variable("x", 1, 8, size, size)
    return x, convolve(x, channels, 1)


def project(inner, function=relu6, kernel=3, groups=64, padding=1, **window):
    inner = convolve(inner, groups, kernel, groups=groups, padding=padding, **window)
    return convolve(function(inner), 8, 1)


def test_a_bottleneck_is_one_step():
    x, inner = expand()
    first = convolve(variable("x", 1, 3, 95, 93), 64, stride=2, padding=1)
    for graph in [
        sym.sigmoid(project(relu6(inner)) + sym.tanh(convolve(x, 8, 1))),
        project(inner, lambda y: y, stride=2, padding=0, padding_after=1),
        project(sym.relu(first), sym.relu),
    ]:
        assert check(graph).endswith("packed_bottleneck transpose")


def test_what_a_bottleneck_cannot_do_or_gain_from_stays():
    x, inner = expand()
    clipped = relu6(inner)
    for graph in [
        project(relu6(expand(size=20)[1])),
        project(relu6(expand(channels=72)[1]), groups=72),
        project(clipped, sym.relu),
        project(sym.silu(inner), sym.silu),
        project(clipped, kernel=5),
        project(clipped, stride=(1, 2)),
        project(clipped, padding=2),
        project(clipped, dilation=2),
        project(relu6(inner + sym.tanh(convolve(x, 64, 1)))),
        sym.group([project(clipped), clipped]),
    ]:
        actual, steps = run(graph, P.NONE)
        assert "bottleneck" not in steps
        assert_close(actual, run(graph, ALL)[0])


def normalize(x, axis=-1, variance_axis=None, power=2):
    centred = x - sym.mean(x, axis=axis, keepdims=True)
    variance = sym.mean(centred**power, axis=variance_axis or axis, keepdims=True)
    return centred / sym.sqrt(variance + 1e-3)


@pytest.mark.parametrize("training", [False, True])
def test_layer_norm_is_recognized(training):
    x = variable("x", 3, 6, 6)
    gamma, beta = variable("gamma", 6), variable("beta", 1, 6)
    centred = x - sym.mean(x, axis=2, keepdims=True)
    inverse = sym.rsqrt(sym.mean(centred * centred, axis=2, keepdims=True) + 0.1)

    for graph in [normalize(x) * gamma + beta, normalize(x, (1, 2)), beta + inverse * centred]:
        assert check(graph, training=training) == "layer_norm"
    assert check((normalize(x) + beta) * gamma, training=training) == "layer_norm multiply"
    assert check(normalize(x) * variable("g", 6, 1), training=training) == "layer_norm multiply"
    assert check(normalize(x, (1, 2)) * gamma, training=training) == "layer_norm multiply"
    for graph in [normalize(x, 1), normalize(x, 2, (1, 2)), normalize(x, power=4)]:
        assert_unchanged(graph, training)


def heads(name, axes=(0, 2, 1, 3)):
    return sym.transpose(variable(name, 2, 9, 3, 8), axes=axes)


def attend(scores, axis=-1):
    return sym.transpose(sym.softmax(scores, axis=axis) @ heads("v"), axes=(0, 2, 1, 3))


def test_attention_is_recognized():
    query, key, mask = heads("q"), heads("k", (0, 2, 3, 1)), variable("mask", 2, 1, 1, 9)
    for scores in [
        query @ key / math.sqrt(8) + mask,
        variable("bias", 9, 9) + (query * 0.6) @ (0.6 * key),
        sym.matmul(query, heads("k"), transpose_b=True),
        query @ sym.transpose(heads("k"), axes=(0, 1, 3, 2)) * 0.5,
    ]:
        assert check(attend(scores)) == "attention"
    graph = attend(query @ key)
    assert check(sym.transpose(graph, axes=(1, 2, 0, 3))) == "attention"
    assert check(sym.transpose(graph, axes=(0, 1, 3, 2))) == "attention transpose"


def test_what_attention_cannot_do_stays():
    query, key = heads("q"), heads("k", (0, 2, 3, 1))
    assert_unchanged(attend(query @ key, axis=2))
    assert_unchanged(attend(query @ key + variable("mask", 9, 1)))
    assert_unchanged(attend(query @ variable("shared", 8, 9)))
    assert_unchanged(attend(query @ key), training=True)


@pytest.mark.parametrize(
    "between",
    [
        lambda x: sym.tanh(x) * variable("scale", 8, 1, 1) + variable("offset", 7),
        lambda x: x * sym.sigmoid(convolve(sym.mean(x, axis=(2, 3), keepdims=True), 8, 1)),
        lambda x: sym.concatenate([x, convolve(x, 5, 1)], axis=1),
        lambda x: sym.concatenate([x, x], axis=-1),
        lambda x: sym.pad(x, before=(0, 0, 1, 2), after=(0, 1, 0, 3), mode="edge"),
        lambda x: sym.batch_norm(sym.tanh(x), axis=2),
        lambda x: sym.average_pool(x, kernel=(2, 3), stride=1, padding=(1, 0)),
        lambda x: convolve(x, 8, groups=8, padding=1),
        lambda x: convolve(x, 6, groups=2, padding=1),
        lambda x: sym.deconvolution(x, filters=6, kernel=(2, 3), stride=2, groups=2),
    ],
)
def test_the_layout_is_kept_between_convolutions(between):
    graph = convolve(between(convolve(variable("x", 2, 3, 8, 9), 8)), 4)
    steps = check(graph).split()
    assert [i for i, step in enumerate(steps) if step == "transpose"] == [0, len(steps) - 1]


def test_other_steps_get_their_own_layout_back():
    x = convolve(variable("x", 2, 3, 8, 9), 8)
    graph = sym.group([convolve(sym.softmax(x, axis=1), 4), sym.sum(x, axis=2), x[0]])
    assert check(graph).count("transpose") == 4


def test_a_graph_with_its_channels_last_needs_no_transposition():
    x = sym.transpose(variable("x", 2, 8, 9, 3), axes=(0, 3, 1, 2))
    assert check(sym.transpose(convolve(x, 8), axes=(0, 2, 3, 1))) == "packed_convolution"


@pytest.mark.parametrize("shape", [(2, 4, 9), (2, 4, 3, 4, 5)])
def test_one_and_three_spatial_axes(shape):
    x = sym.convolution(variable("x", *shape), filters=5, kernel=(2,) * (len(shape) - 2))
    assert check(sym.max_pool(x, kernel=2)) == "transpose packed_convolution max_pool transpose"


def test_other_dtypes_are_not_packed():
    for dtype in ["float16", "float64"]:
        assert "packed" not in run(residual_network(), P.NONE, dtype)[1]


@pytest.mark.parametrize("training", [False, True])
def test_a_relu_on_either_side_of_a_max_pool_becomes_part_of_it(training):
    x = variable("x", 2, 9, 8, 6)
    assert check(sym.relu(sym.max_pool(x, kernel=2)), training=training) == "max_pool"
    assert check(sym.max_pool(sym.relu(x), kernel=3, padding=1), training=training) == "max_pool"

    rectified = sym.relu(x)
    assert_unchanged(sym.group([rectified, sym.max_pool(rectified, kernel=2)]), training)
    assert_unchanged(sym.max_pool(rectified, kernel=2, dilation=2), training)
    assert_unchanged(sym.average_pool(rectified, kernel=2), training)


def test_in_training_a_pool_takes_over_a_layers_relu():
    layer = convolve(variable("x", 2, 3, 10, 8), 8, use_bias=False)
    graph = sym.max_pool(sym.relu(layer), kernel=2)
    assert check(graph, P.LAYOUT, training=True) == "convolution max_pool"

    def describe(disabled):
        executor = graph.bind(make_arrays(graph), grads=graph.list_arguments())
        executor.props.disabled_passes = disabled
        executor.forward(True)
        executor.backward([Tfg.ones((2, 8, 4, 3))])
        return executor.describe_plan()

    assert "relu_backward" in describe(P.FUSION)
    assert not re.search("relu_backward|bias_activation_backward", describe(P.NONE))
