"""Building symbols, and inferring their types."""

import numpy as np
import pytest
from gi.repository import Tfg
from support import fails

sym = Tfg.sym


def mlp():
    hidden = sym.relu(sym.fully_connected(sym.variable("x"), units=8, name="a"), name="relu")
    normal = sym.batch_norm(hidden, name="bn")
    return sym.fully_connected(normal, units=3, use_bias=False, name="b")


def shapes_of(symbol, types):
    return {name: tuple(types.get_shape(name)) for name in symbol.list_variables()}


def test_missing_inputs_become_variables_in_depth_first_order():
    net = mlp()
    assert net.list_arguments() == ["x", "a_weight", "a_bias", "bn_gamma", "bn_beta", "b_weight"]
    assert net.list_auxiliary_states() == ["bn_running_mean", "bn_running_variance"]
    assert net.list_outputs() == ["b_output"]
    assert (net.name, net.get_operator_name()) == ("b", "fully_connected")
    assert net.list_parameters() == ["units=3", "use_bias=False"]


def test_an_input_can_be_given_by_name():
    net = sym.fully_connected(sym.variable("x"), bias=sym.variable("shared"), units=2, name="f")
    assert net.list_arguments() == ["x", "f_weight", "shared"]


def test_automatic_names_count_for_each_operator():
    x = sym.variable("x")
    with sym.scope(prefix="block_"):
        names = [sym.relu(x).name, sym.relu(x).name, sym.tanh(x).name, sym.tanh(x, name="t").name]
    assert names == ["block_relu0", "block_relu1", "block_tanh0", "block_t"]
    assert sym.relu(x).name != sym.relu(x).name


def test_scopes_nest_and_a_nodes_own_attributes_win():
    with sym.scope(ctx_group="outer", colour="red"), sym.scope(ctx_group="inner"):
        x = sym.variable("x")
        node = sym.fully_connected(x, units=1, name="f", attributes={"colour": "a=b"})
    assert sorted(x.list_attributes()) == ["colour=red", "ctx_group=inner"]
    assert node.get_attribute("colour") == "a=b"
    assert node.get_internals()["f_weight"].get_attribute("ctx_group") == "inner"
    assert sym.variable("y").list_attributes() == []


def test_groups_and_internals():
    net = mlp()
    cut = net.get_internals()["relu_output"]
    assert cut.list_arguments() == ["x", "a_weight", "a_bias"]
    both = sym.group([net, cut])
    assert [item.name for item in both] == ["b", "relu"]
    assert both.name is None
    assert both[-1].name == "relu"
    assert net.get_inputs().list_outputs() == ["bn_output", "b_weight"]


def test_substitution_composes_graphs_and_leaves_the_old_one():
    x, y = sym.variable("x"), sym.variable("y")
    inner = x * x + 1
    outer = inner(x=y - 2)
    assert (inner.list_arguments(), outer.list_arguments()) == (["x"], ["y"])
    assert Tfg.CachedOp(outer)(np.float32([5])).tolist() == [10]


def test_variables_of_one_name_are_one():
    net = sym.variable("x") * sym.variable("x")
    assert net.list_arguments() == ["x"]
    executor = net.bind({"x": np.float32([3])}, grads="x")
    executor.forward(True)
    executor.backward()
    assert executor.grads["x"].tolist() == [6]


def test_arithmetic_with_numbers_on_either_side():
    x = sym.variable("x")
    net = sym.group([2 - x, x / 4, 3**x, np.float32(2) * x, -x, abs(x), sym.sum(x, 0)])
    value = np.float32([1, -2])
    expected = [2 - value, value / 4, 3**value, 2 * value, -value, abs(value), value.sum(0)]
    for got, wanted in zip(Tfg.CachedOp(net)(value), expected, strict=True):
        np.testing.assert_allclose(got.numpy(), wanted, rtol=1e-6)


def test_weights_follow_from_the_data():
    net = sym.cross_entropy(mlp(), name="loss")
    types = net.infer({"x": (5, 7)}, {"x": "float64"})
    assert shapes_of(net, types) == {
        "x": (5, 7),
        "a_weight": (8, 7),
        "a_bias": (8,),
        "bn_gamma": (8,),
        "bn_beta": (8,),
        "bn_running_mean": (8,),
        "bn_running_variance": (8,),
        "b_weight": (3, 8),
        "loss_labels": (5,),
    }
    assert types.get_dtype("b_weight") == Tfg.DType.FLOAT64
    assert types.get_dtype("loss_labels") == Tfg.DType.INT64
    assert types.get_output_shape(0) == []


@pytest.mark.parametrize(
    ("layer", "settings", "shape", "weight", "output"),
    [
        ("convolution", {"kernel": 3, "groups": 2}, (1, 4, 8, 8), (6, 2, 3, 3), (1, 6, 6, 6)),
        ("convolution", {"kernel": 3, "layout": "channels_last"}, (1, 8, 4), (6, 3, 4), (1, 6, 6)),
        ("deconvolution", {"kernel": (2, 3)}, (1, 4, 5, 5), (4, 6, 2, 3), (1, 6, 6, 7)),
    ],
)
def test_filters_follow_from_the_data(layer, settings, shape, weight, output):
    net = getattr(sym, layer)(sym.variable("x"), filters=6, name="c", **settings)
    types = net.infer({"x": shape})
    assert shapes_of(net, types) == {"x": shape, "c_weight": weight, "c_bias": (6,)}
    assert tuple(types.get_output_shape(0)) == output


def test_the_data_follows_from_the_weight_and_the_targets():
    net = sym.tanh(sym.fully_connected(sym.relu(sym.variable("x")), sym.variable("w")))
    net = sym.squared_error(net, sym.variable("y"))
    assert net.infer({"w": (3, 7), "y": (5, 3)}).get_shape("x") == [5, 7]


def test_a_declared_type_serves_unless_another_is_given():
    net = sym.relu(sym.variable("x", shape=(-1, 4), dtype="int32"))
    assert net.infer({"x": (2, -1)}).get_output_shape(0) == [2, 4]
    assert net.infer({"x": (2, 4)}).get_output_dtype(0) == Tfg.DType.INT32
    assert net.infer({"x": (9,)}).get_output_shape(0) == [9]


def test_partial_inference_keeps_what_it_can():
    net = mlp()
    types = net.infer({"x": (-1, 7)}, partly=True)
    assert types.get_shape("a_weight") == [8, 7]
    assert types.get_output_shape(0) == [-1, 3]
    with fails("NOT_FOUND", "the shape of “x” is not known"):
        net.infer(partly=True).get_shape("x")
    with fails("SHAPE", "do not follow from what is given: x, a_weight"):
        net.infer()


def test_a_custom_operator_infers_its_own_weight():
    class Scale(Tfg.CustomOp):
        argument_names = ("x", "factors")

        def do_infer(self, call):
            call.set_input_shape(1, call.get_input_shape(0)[1:])

        def do_forward(self, call):
            call.assign(0, call.inputs[0] * call.inputs[1])

    net = sym.custom(Scale(), sym.variable("x"), name="s")
    assert shapes_of(net, net.infer({"x": (2, 5)})) == {"x": (2, 5), "s_factors": (5,)}


def test_a_custom_operators_complaint_is_reported():
    class Picky(Tfg.CustomOp):
        argument_names = ("x", "w")

        def do_infer(self, call):
            raise ValueError("only square inputs")

        def do_forward(self, call):
            pass

    with fails("FAILED", "only square inputs"):
        sym.custom(Picky(), sym.variable("x")).infer({"x": (2, 5)})


@pytest.mark.parametrize(
    ("shapes", "text"),
    [
        ({"x": (5, 7), "a_weight": (8, 6)}, "node “a” (fully_connected): input “weight”"),
        ({"x": (5, 7), "a_weight": (9, 7), "a_bias": (9,)}, "node “a” (fully_connected)"),
        ({"x": (5, 7), "bn_beta": (4,)}, "node “bn” (batch_norm): input “beta”"),
        ({"x": (5, -2)}, "variable “x”"),
    ],
)
def test_conflicts_name_the_node(shapes, text):
    with fails("SHAPE", text):
        mlp().infer(shapes)


def test_mistakes_are_errors():
    x = sym.variable("x")
    invalid = "INVALID_ARGUMENT"
    with fails("NOT_FOUND", "there is no variable “y”; there are: x"):
        x.infer({"y": (1,)})
    with fails(invalid, "has 2 outputs; choose one"):
        sym.relu(sym.group([x, x]))
    with fails(invalid, "too many inputs"):
        sym.relu(x, x)
    with fails(invalid, "there is no input “w”"):
        sym.fully_connected(x, w=x)
    with fails(invalid, "“x” is given twice"):
        sym.fully_connected(x, x=x)
    with fails(invalid, "there is no parameter “size”"):
        sym.relu(x, size=3)
    with fails(invalid, "not empty"):
        sym.variable("")
    with fails(invalid, "one or more symbols"):
        sym.group([])
    with fails(invalid, "no open scope"):
        Tfg.Symbol.pop_scope()
    with fails(invalid, "key=value"):
        Tfg.Symbol.push_scope(["plain"], None)
    with fails("NOT_FOUND", "no output “nothing”"):
        x["nothing"]


def test_the_drawing_has_nodes_shapes_and_quoted_names():
    net = sym.relu(sym.variable('a"]; \\N &lt;\nb'), name="r")
    dot = net.infer({net.list_arguments()[0]: (2, 3)}).to_dot()
    assert 'label="a\\"]; \\\\N &amp;lt; b\\n"' in dot
    assert 'n0 -> n1 [label="(2, 3)"]' in dot
    assert 'n0 -> n1 [label=""]' in net.to_dot()


def test_types_pass_through_wide_nodes():
    net, states = sym.variable("x"), []
    for _ in range(40):
        net = sym.transpose(sym.fully_connected(net, units=4))
        states.append(net)
    joined = sym.concatenate([*states, *(sym.variable(f"v{i}") for i in range(40))], axis=1)
    last = sym.fully_connected(sym.split(joined, 40, axis=1)[39], units=2, name="last")
    shapes = {"x": (4, 4), **{f"v{i}": (4, 1) for i in range(40)}}
    for dtypes, dtype in (None, Tfg.DType.FLOAT32), ({"x": "float64"}, Tfg.DType.FLOAT64):
        types = last.infer(shapes, dtypes)
        assert tuple(types.get_shape("last_weight")) == (2, 5)
        assert types.get_dtype("last_weight") == dtype
