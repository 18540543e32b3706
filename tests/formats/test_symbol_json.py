"""Graphs as JSON. test_mxnet_models.py has MXNet on the other side."""

import json

import numpy as np
import pytest
import tensorflow_g.mxnet as mx
from gi.repository import Gio
from support import fails
from tensorflow_g import Tfg

Symbol = Tfg.Symbol
ODD_TEXT = 'é "quoted" \\ \n\x1f = 😀'


def node(op, name="n", inputs=(), **members):
    return {"op": op, "name": name, "inputs": [[i, 0] for i in inputs], **members}


def graph(*nodes, version=10901, **members):
    attrs = {"attrs": {"mxnet_version": ["int", version]}} if version else {}
    return json.dumps({"nodes": nodes, "heads": [[len(nodes) - 1, 0]], **attrs, **members})


X = node("null", "x")


def describe(symbol):
    internals = symbol.get_internals()
    return [
        (s.get_name(), s.get_operator_name(), s.list_parameters(), sorted(s.list_attributes()))
        for s in map(internals.get_output, range(internals.get_n_outputs()))
    ]


def test_our_nodes_come_back_as_they_were(tmp_path):
    x = Symbol.new_variable_full(ODD_TEXT, None, ["note=" + ODD_TEXT])
    attributes = ["ctx_group=a", "units=" + ODD_TEXT, "__hidden__=1"]
    layer = Symbol.new_operator_full("fully_connected", [x], None, ["units=2"], "fc", attributes)
    parts = Symbol.new_operator("split", [layer], ["sections=2", "axis=1"], "parts")
    net = Symbol.new_group([parts.get_output(1), x])
    net.save(file := Gio.File.new_for_path(str(tmp_path / "net.json")), None)
    loaded = Symbol.load(file, None)

    assert describe(loaded) == describe(net)
    assert loaded.list_outputs() == net.list_outputs()
    assert loaded.to_json() == net.to_json()
    saved = json.loads(net.to_json())["nodes"][3]
    assert saved["op"] == "_tfg_fully_connected"
    assert saved["attrs"] == {
        "units": "2",
        "__ctx_group__": "a",
        "__hidden__": "1",
        "__user_units__": ODD_TEXT,
    }


@pytest.mark.parametrize("shape", [[], [0, 2], [-1, 3], [-1, 0], [4]])
def test_declared_types_are_kept(shape):
    x = Symbol.new_variable_full("x", [f"shape={shape}", "dtype=uint16"], None)
    types = Tfg.SymbolTypes.new(Symbol.new_from_json(x.to_json()))
    types.infer_partly()
    assert (types.get_shape("x"), types.get_dtype("x")) == (shape, Tfg.DType.UINT16)


def test_variables_of_one_name_are_saved_once():
    assert len(json.loads((mx.sym.var("x") + mx.sym.var("x")).tojson())["nodes"]) == 2


def test_a_deep_graph_needs_no_recursion():
    text = graph(X, *(node("relu", f"n{i}", [i]) for i in range(20000)))
    assert len(json.loads(Symbol.new_from_json(text).to_json())["nodes"]) == 20001


def test_the_oldest_files_are_upgraded():
    settings = {"ctx_group": "a", "gamma_lr_mult": "0.5", "mood": "calm"}
    text = graph(
        node("null", "x", attr={"__shape__": "(2L, 3L)"}),
        node("null", "g"),
        node("BatchNorm", "bn", [0, 1], param={"eps": "0"}, attr=settings),
        node("argmax", "top", [2], param={"axis": "-1"}, backward_source_id=-1),
        version=None,
    )
    net = mx.sym.load_json("\ufeff" + text)
    assert net.list_inputs() == ["x", "g", "bn_beta", "bn_moving_mean", "bn_moving_var"]
    assert net.infer_shape()[1:] == ([(1,)], [(3,), (3,)])
    attributes = net.attr_dict()
    assert attributes["g"] == {"lr_mult": "0.5", "__lr_mult__": "0.5"}
    assert attributes["bn_moving_var"]["__init__"] == '["one", {}]'
    assert attributes["bn_beta"] == {"ctx_group": "a", "__ctx_group__": "a", "mood": "calm"}


class Negate(Tfg.CustomOp):
    def do_forward(self, call):
        call.get_output(0)[...] = -call.get_input(0)


def test_custom_operators_are_saved_by_their_registered_names():
    x = Symbol.new_variable("x")
    with fails("NOT_SUPPORTED", "registered name") as caught:
        Symbol.new_custom(Negate(), [x], "mine").to_json()
    assert "“mine”" in caught.value.message

    Tfg.CustomOp.register("negate", lambda **_: Negate())
    text = Symbol.new_operator("negate", [x], ["note=" + ODD_TEXT], None).to_json()
    loaded = mx.sym.load_json(text)
    assert loaded.attr("note") == ODD_TEXT
    np.testing.assert_array_equal(loaded.eval(x=mx.nd.ones(2))[0].asnumpy(), [-1, -1])
    Tfg.CustomOp.unregister("negate")
    with fails("NOT_SUPPORTED", ": negate"):
        Symbol.new_from_json(text)


def test_all_missing_operators_are_listed():
    names = ["Zeta", "_tfg_absent", "Alpha", "Zeta"]
    custom = node("Custom", attrs={"op_type": "mine"})
    with fails("NOT_SUPPORTED", ": Alpha, Custom (mine), Zeta, absent"):
        Symbol.new_from_json(graph(X, *(node(name, inputs=[0]) for name in names), custom))


WIDE = node("split", inputs=[0], attrs={"num_outputs": "65536"})
DAMAGED = {
    "must be a JSON object": "[]",
    "list called “nodes”": "{}",
    "nested more than 64": "[" * 100000,
    "at most 4194304 values": "[" + "0," * 2**22 + "0]",
    "node 1: a node must be": graph(X, 7),
    "“name” must be a string": graph(node("null", None)),
    "no inputs": graph(X, node("null", "y", [0])),
    "node 1 (“n”): entry 0 names node 1,": graph(X, node("relu", inputs=[1])),
    "cyclic": graph(node("relu", inputs=[1]), node("relu", inputs=[0])),
    "numbers of a node": graph(X, node("relu", inputs=[-1])),
    "heads: entry 0 names output 1 of node 0": graph(X, heads=[[0, 1]]),
    "heads: entry 0 names node 4294967296": graph(X, heads=[[2**32, 0]]),
    "“mxnet_version” must be written": graph(X, version="10901"),
    "must have an output": graph(X, heads=[]),
    "inputs must be 2, not 1": graph(X, node("dot", inputs=[0])),
    "inputs must be 1, not 2": graph(X, node("relu", inputs=[0, 0]), version=None),
    "“num_args” is 99999999": graph(X, node("Concat", "n", [0], attrs={"num_args": "99999999"})),
    "no parameter “slope”": graph(X, node("relu", inputs=[0], attrs={"slope": "1"})),
    "“axis” must be a string": graph(X, node("softmax", inputs=[0], attrs={"axis": 1})),
    "holds “=”": graph(node("null", attrs={"a=b": "c"})),
    "“__dtype__” must be at most 12": graph(node("null", attrs={"__dtype__": "13"})),
    "the limit is 8": graph(node("null", attrs={"__shape__": str((1,) * 9)})),
    "too large": graph(node("null", attrs={"__shape__": str((2**40, 2**40))})),
    "at most 2097152 outputs": graph(X, *[WIDE] * 1000),
}


@pytest.mark.parametrize("message", DAMAGED)
def test_damage_is_named(message):
    with fails("FORMAT", message):
        Symbol.new_from_json(DAMAGED[message])


def test_a_newer_format_is_refused():
    with fails("NOT_SUPPORTED", "format 2"):
        Symbol.new_from_json(graph(X, attrs={"tensorflow_g_format": ["int", 2]}))
    with fails("NOT_SUPPORTED", "format 2"):
        Symbol.new_from_json('{"attrs": {"tensorflow_g_format": ["int", 2]}, "layers": []}')


def test_a_layer_on_a_loaded_graph_gets_weights_of_its_own():
    def stack(top, n_layers):
        # The scope counts from 0, as another process does.
        Symbol.push_scope([], "")
        for _ in range(n_layers):
            top = Tfg.sym.relu(Tfg.sym.fully_connected(top, units=2, use_bias=False))
        Symbol.pop_scope()
        return top

    loaded = Symbol.new_from_json(stack(Tfg.sym.variable("x"), 2).to_json())
    weights = [f"fully_connected{i}_weight" for i in range(4)]
    assert stack(loaded * 2, 2).list_variables() == ["x", *weights]


def test_a_truncated_file_is_refused_with_its_name(tmp_path):
    text, path = graph(X, node("relu", inputs=[0])), tmp_path / "cut.json"
    for length in range(len(text)):
        path.write_text(text[:length])
        with fails("FORMAT", "cut.json") as caught:
            Symbol.load(path)
        assert "byte" in caught.value.message
