"""The registry, and the functions that are made from it."""

import inspect
import math
import operator
import types

import numpy as np
import pytest
import tensorflow_g
from support import assert_same, fails, output_of
from tensorflow_g import Tfg, _operators
from tensorflow_g._introspected import raw

NAMES = Tfg.OperatorInfo.list_names()
X = np.arange(6, dtype="float32").reshape(2, 3)


def test_registry_describes_an_operator():
    info = Tfg.OperatorInfo.lookup("convolution")
    assert (info.get_name(), info.get_inputs()) == ("convolution", ["x", "weight", "bias"])
    assert (info.get_n_required_inputs(), info.get_outputs()) == (2, ["output"])
    assert info.is_differentiable() and info.has_fixed_outputs()
    assert not info.is_random() and not info.repeats_last_input()

    parameters = {parameter.get_name(): parameter for parameter in info.list_parameters()}
    layout, groups = parameters["layout"], parameters["groups"]
    assert layout.get_kind() == Tfg.ParameterKind.CHOICE
    assert layout.get_choices() == ["channels_first", "channels_last"]
    assert (layout.get_minimum(), layout.get_maximum()) == (-math.inf, math.inf)
    assert groups.get_kind() == Tfg.ParameterKind.INTEGER
    assert (groups.get_default_value(), groups.get_minimum(), groups.get_choices()) == ("1", 1, [])


def test_registry_tells_the_unusual_operators():
    lookup = Tfg.OperatorInfo.lookup
    assert lookup("concatenate").repeats_last_input()
    assert not lookup("split").has_fixed_outputs()
    assert lookup("dropout").is_random()
    assert lookup("max_pool").get_outputs() == ["output"]
    assert lookup("sgd_update").get_outputs() == []
    assert lookup("full").get_inputs() == []
    assert lookup("reshape").list_parameters()[0].get_default_value() is None
    assert not lookup("less").is_differentiable()


def test_registry_lists_only_public_operators():
    assert sorted(NAMES) == NAMES
    for name in "max_pool_backward", "no_such":
        assert name not in NAMES
        assert not hasattr(Tfg, name)
        with fails("NOT_FOUND", name):
            Tfg.OperatorInfo.lookup(name)


@pytest.mark.parametrize(
    "name", ["exp_backward", "max_pool_backward", "_max_pool_backward", "_add"]
)
def test_internal_operators_cannot_be_invoked(name):
    with fails("NOT_FOUND", name):
        Tfg.invoke_full(name, 2 * [Tfg.ones((1, 1, 2, 2))], [], [], None, 0)


def test_every_operator_has_a_documented_function():
    assert set(NAMES) <= set(dir(Tfg)) & set(dir(tensorflow_g))
    for name in NAMES:
        info, function = Tfg.OperatorInfo.lookup(name), getattr(Tfg, name)
        arguments = info.get_inputs() + [item.get_name() for item in info.list_parameters()]
        expected = [*arguments, "context", "out", "priority"]
        assert list(inspect.signature(function).parameters) == expected
        assert getattr(tensorflow_g, name) is function
        for item in info, *info.list_parameters():
            assert item.get_description()
            assert "".join(item.get_description().split()) in "".join(function.__doc__.split())


def test_arguments_go_by_position_or_by_name():
    x, expected = Tfg.array(X), X.sum(1, keepdims=True)
    assert_same(Tfg.sum(x, 1, True), expected)
    assert_same(Tfg.sum(x, axis=1, keepdims=True), expected)
    assert_same(Tfg.sum(keepdims=np.True_, x=x, axis=[np.int64(1)]), expected)
    assert_same(x.sum(axis=1, keepdims=True), expected)
    assert_same(x.sum(axis=None), np.array(X.sum()))
    assert_same(Tfg.sum(X, np.array([0, 1])), np.array(X.sum()))


def test_numbers_stand_in_for_operands():
    x = Tfg.array(X)
    assert_same(Tfg.subtract(x, 1), X - 1)
    assert_same(Tfg.subtract(1, x), 1 - X)
    assert_same(Tfg.where(x > 2, x, 0.5), np.where(X > 2, X, np.float32(0.5)))
    assert_same(Tfg.where(x > 2, 0.5, x), np.where(X > 2, np.float32(0.5), X))


def test_optional_and_repeated_inputs():
    x = Tfg.array(X)
    assert_same(Tfg.fully_connected(x, x, None), X @ X.T)
    assert_same(Tfg.fully_connected(x, x, bias=x[0, :2]), X @ X.T + X[0, :2])
    assert_same(Tfg.concatenate([x, x, X], 1), np.concatenate([X, X, X], 1))
    assert_same(Tfg.stack((x, x), axis=2), np.stack((X, X), 2))


def test_results_are_an_array_a_tuple_or_a_list():
    x = Tfg.array(X)
    values, indices = Tfg.topk(x, k=1)
    assert (values.tolist(), indices.tolist()) == ([[2], [5]], [[2], [2]])
    assert [part.tolist() for part in Tfg.split(x, 1)] == [X.tolist()]


def test_out_and_context():
    out = Tfg.array(np.zeros(3))
    assert Tfg.sum(Tfg.array(X), axis=0, out=out) is out
    assert out.tolist() == [3, 5, 7]
    assert Tfg.full((2,), 1.0, context=Tfg.cpu(1)).context is Tfg.cpu(1)
    assert Tfg.copy(out, context=Tfg.cpu(1), priority=5).context is Tfg.cpu(1)


def test_shapes_and_axes_go_as_a_sequence_or_as_integers():
    x = Tfg.array(X)
    for result in x.reshape(3, 2), x.reshape((3, -1)), x.reshape([3, 2]):
        assert_same(result, X.reshape(3, 2))
    for result in x.T, x.transpose(), x.transpose(1, 0), x.transpose([1, 0]):
        assert_same(result, X.T)
    assert_same(x.reshape(-1), X.ravel())


def test_misused_functions_say_why():
    x = Tfg.array(X)
    with pytest.raises(TypeError, match="two values for 'axis'"):
        Tfg.sum(x, 0, axis=1)
    with pytest.raises(TypeError, match="at most"):
        Tfg.relu(x, None, 1)
    with pytest.raises(TypeError, match="needs 'weight'"):
        Tfg.fully_connected(x, bias=x)
    with fails("INVALID_ARGUMENT", "axes"):
        Tfg.sum(x, axes=0)
    with fails("INVALID_ARGUMENT", "too few inputs"):
        Tfg.matmul(x)


def typed_calls():
    x, where = Tfg.array(X + 1), (Tfg.DType.FLOAT64, Tfg.cpu(1))
    yield "zeros", ([2, 3], *where)
    yield "ones", ([2, 3], *where)
    yield "full", ([2], 1.5, *where)
    yield "arange", (1, 7, 2, *where)
    yield "random_uniform", ([4], 2, 3, *where)
    yield "random_normal", ([4], 2, 3, *where)
    yield "concatenate", ([x, x], 1)
    yield "stack", ([x, x], 1)
    yield "NDArray.reshape", (x, [3, 2])
    yield "NDArray.transpose", (x, [1, 0])
    yield "NDArray.transpose", (x, [])
    yield "NDArray.take", (x, Tfg.array([2, 0]), 1)
    yield "NDArray.slice", (x, 1, 2)
    yield "NDArray.retain", (x, Tfg.array([1]))
    for name in "sum", "mean", "max", "min":
        yield f"NDArray.{name}", (x, [1], True)
        yield f"NDArray.{name}", (x, None, False)
    for name in "argmax", "argmin":
        yield f"NDArray.{name}", (x, 1, True)
    for name in "add", "subtract", "multiply", "divide", "power", "matmul":
        yield f"NDArray.{name}", (x[:, :2], x[:, 1:])
    for name in "negative", "exp", "log", "sqrt", "relu", "sigmoid", "tanh", "copy":
        yield f"NDArray.{name}", (x,)


def test_functions_agree_with_the_typed_ones_that_they_replace():
    replaced = {f"NDArray.{name}" for name in NAMES if hasattr(raw.NDArray, name)}
    replaced |= {name for name in NAMES if hasattr(raw, name)}
    assert replaced <= {name for name, _ in typed_calls()}

    for name, arguments in typed_calls():
        if name == "NDArray.matmul" and name not in replaced:
            continue
        results = []
        for module in Tfg, raw:
            Tfg.seed(5)
            results.append(operator.attrgetter(name)(module)(*arguments))
        assert results[0].context is results[1].context
        assert_same(results[0], results[1].numpy())


def test_creation_has_defaults():
    assert_same(Tfg.zeros(2), np.zeros(2, "float32"))
    assert_same(Tfg.ones((1, 2), "int8"), np.ones((1, 2), "int8"))
    assert Tfg.arange(3).tolist() == Tfg.arange(0, stop=3).tolist() == [0, 1, 2]


@pytest.mark.parametrize("low", [None, 1, np.float32([3, 0, 1])])
@pytest.mark.parametrize("high", [4, np.float64([[2], [4.5]])])
def test_clip_takes_numbers_and_arrays_as_bounds(low, high):
    expected = np.clip(X, low, high)
    assert_same(Tfg.array(X).clip(low, high), expected)
    out = Tfg.zeros(X.shape, expected.dtype)
    assert Tfg.clip(X, min=low, max=high, out=out) is out
    assert_same(out, expected)


def test_clip_passes_a_gradient_to_an_array_bound():
    low = Tfg.array(2.5, "float32")
    low.attach_grad()
    with Tfg.record():
        y = Tfg.array(X).clip(low)
    y.backward()
    assert low.grad.item() == (X < 2.5).sum()


@pytest.mark.parametrize("name", ["stack", "concatenate"])
def test_one_array_is_joined_as_the_sequence_of_its_rows(name):
    for values in X, Tfg.array(X):
        assert_same(getattr(Tfg, name)(values), getattr(np, name)(X))


def test_axis_none_never_stands_for_one_axis():
    x = Tfg.array(X)
    assert x.sum(axis=None).item() == X.sum()
    with fails("INVALID_ARGUMENT", "axis"):
        Tfg.sort(x, axis=None)
    with fails("INVALID_ARGUMENT", "axis"):
        Tfg.concatenate([x, x], axis=None)


def test_out_refuses_a_numpy_array():
    with pytest.raises(TypeError, match="out must be"):
        Tfg.relu(Tfg.ones(1), out=np.zeros(1))


def test_invoke_names_the_call_for_several_outputs():
    with fails("INVALID_ARGUMENT", "topk: it has 2 outputs, so call it with invoke_full"):
        Tfg.invoke("topk", [Tfg.array(X)], ["k=1"])


def test_operators_appear_in_no_other_namespace():
    # As in newer PyGObjects, where all namespaces have one type.
    namespace = type("Namespace", (types.ModuleType,), {})
    ours, other = namespace("Tfg"), namespace("Gio")
    _operators.add_functions(ours)

    assert ours.relu(Tfg.array([-1, 2])).tolist() == [0, 2]
    assert not hasattr(other, "relu")


def test_a_wrong_context_is_named():
    with pytest.raises(TypeError, match="expected a Context, not int"):
        Tfg.sqrt(1, context=2)


def test_the_context_goes_by_name_unless_c_has_it_by_position():
    assert Tfg.full((2,), 1, "int8", Tfg.cpu(1)).context == Tfg.cpu(1)
    assert Tfg.eye(2, context=Tfg.cpu(1)).context == Tfg.cpu(1)
    for call in lambda: Tfg.exp(X, Tfg.cpu(1)), lambda: Tfg.clip(X, 0, 1, Tfg.cpu(1)):
        with pytest.raises(TypeError, match="positional"):
            call()


def test_a_method_is_whole_again_once_a_custom_operator_no_longer_hides_it():
    script = """
        class Seven(Tfg.CustomOp):
            def do_forward(self, call):
                call.assign(0, 7)

        Tfg.CustomOp.register("cumsum", Seven)
        print(Tfg.ones(2).cumsum().tolist())
        Tfg.CustomOp.unregister("cumsum")
        print(Tfg.ones(2).cumsum(0).tolist())
    """
    assert output_of(script) == "[7.0, 7.0]\n[1.0, 2.0]"
