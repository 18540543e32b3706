"""Tfg.Model."""

import gc
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gi.repository import Gio, GLib
from support import ENGINE, PATIENCE, Gate, assert_same, fails, fails_in_gio, finish, iterate_until
from tensorflow_g import Tfg

pytest.importorskip("onnx")
from graphs import BOOL, FLOAT16, INT64, graph, load, model, node, port

sym = Tfg.sym
RANDOM = np.random.default_rng(0)
WEIGHT, BIAS = RANDOM.normal(size=(2, 3)).astype("f4"), np.float32([1, -1])
X = RANDOM.normal(size=(5, 3)).astype("f4")
DENSE = model(
    [node("Gemm", "x w b", "sums", transB=1), node("Relu", "sums", "y")],
    [port("x", ["batch", 3])],
    [port("y", ["batch", 2]), port("sums", [None, 2])],
    w=WEIGHT,
    b=BIAS,
).SerializeToString()


def assert_close(array, expected, tolerance=1e-5):
    np.testing.assert_allclose(array.numpy(), expected, rtol=tolerance, atol=tolerance)


def dense(x):
    return np.maximum(x @ WEIGHT.T + BIAS, 0)


def test_it_describes_itself():
    loaded = Tfg.Model.load(DENSE)
    assert [p.to_string() for p in loaded.get_inputs()] == ["x: float32 (batch, 3)"]
    assert [(name, p.shape) for name, p in loaded.outputs.items()] == [
        ("y", ("batch", 2)),
        ("sums", (None, 2)),
    ]
    assert list(loaded.parameters) == ["w", "b"]
    assert loaded.props.context == Tfg.cpu()
    unknown = load([node("Neg", "x", "y")]).inputs["x"]
    assert (unknown.dtype, unknown.shape, repr(unknown)) == (None, None, "<Tfg.Port x: ? (…)>")


def test_inputs_by_name_in_order_or_alone_and_of_any_batch():
    loaded = Tfg.Model.load(DENSE)
    for size, wrap in [(5, lambda x: {"x": x}), (1, lambda x: [x.tolist()]), (0, Tfg.array)]:
        outputs = loaded.run(wrap(X[:size]))
        assert list(outputs) == ["y", "sums"]
        assert outputs["y"].numpy().dtype == np.float32
        assert_close(outputs["y"], dense(X[:size]))


@pytest.mark.parametrize(
    ("inputs", "code", "cause"),
    [
        ({"image": X}, "NOT_FOUND", "no input “image”; it has: x"),
        ({}, "INVALID_ARGUMENT", "the input “x” is missing"),
        ([X, X], "INVALID_ARGUMENT", "must be 1 (x), not 2"),
        (X.T, "SHAPE", "takes x: float32 (batch, 3), not float32 (3, 5)"),
        (X[0], "SHAPE", "not float32 (3,)"),
        (X.astype("uint8"), "DTYPE", "not uint8 (5, 3)"),
    ],
)
def test_wrong_inputs(inputs, code, cause):
    loaded = Tfg.Model.load(DENSE)
    with fails(code, cause):
        loaded.run(inputs)
    with fails(code, cause):
        finish(lambda *rest: loaded.run_async(inputs, *rest), loaded.run_finish)


def test_a_failure_names_the_node():
    with fails("SHAPE", "node “y” (MatMul)"):
        load([node("MatMul", "x x", "y")]).run(X)
    gather = load([node("Gather", "w x", "y")], w=WEIGHT)
    with fails("INDEX", "7"):
        finish(lambda *rest: gather.run_async([[7]], *rest), gather.run_finish)


def test_a_model_from_nowhere_is_empty():
    assert Tfg.Model().run([]) == {}


def test_outputs_share_no_memory_with_inputs_or_constants():
    nodes = [node("Identity", "x", "y"), node("Identity", "w", "v"), node("Shape", "x", "s")]
    loaded, x = load(nodes, "x", "y v s", w=WEIGHT), Tfg.array(X)
    for _ in range(2):
        outputs = loaded.run(x)
        for array, expected in zip(outputs.values(), [X, WEIGHT, np.int64([5, 3])], strict=True):
            assert_same(array, expected)
            array[:] = 0


def test_shapes_that_depend_on_elements_follow_each_run():
    nodes = [node("Reshape", "x shape", "r"), node("NonZero", "r", "y")]
    loaded, x = load(nodes, "x shape"), Tfg.zeros((600,))
    for index, shape in [(3, [600]), (400, [600]), (77, [20, 30]), (78, [30, 20])]:
        x[index] = 1
        expected = np.array(np.nonzero(x.numpy().reshape(shape)))
        assert_same(loaded.run([x, shape])["y"], expected)


def test_a_shape_may_depend_on_random_numbers():
    nodes = [
        node("Bernoulli", "x", "drawn"),
        node("NonZero", "drawn", "places"),
        node("Mul", "drawn x", "kept"),
    ]
    loaded, x, seen = load(nodes, "x", "places kept"), Tfg.array(np.full(200, 0.5)), set()
    for _ in range(3):
        places, kept = loaded.run(x).values()
        assert_same(places, np.array(np.nonzero(kept.numpy())))
        seen.add(places.numpy().tobytes())
    assert len(seen) == 3


def test_what_a_plan_has_read_is_not_seen_through_an_older_input():
    nodes = [node("Reshape", "x flat", "r"), node("Neg", "r", "n"), node("NonZero", "n", "places")]
    loaded, first = load(nodes, "x", "r n places", flat=[-1]), Tfg.array([[1, 0]])
    for array in loaded.run(first).values():
        array[:] = 7
    first[:] = 7
    outputs = loaded.run(Tfg.array([[1, 0]]))
    assert [array.numpy().tolist() for array in outputs.values()] == [[1, 0], [-1, 0], [[0]]]


def test_a_loop_runs_while_its_condition_holds_and_cannot_run_for_ever():
    body = [node("Mul", "value factor", "next"), node("Less", "next limit", "again")]
    loop = node("Loop", "_ go x", "y", body=graph(body, "i c value", "again next"))
    loaded = load([loop], "x factor", go=True, limit=100)
    assert_same(loaded.run([1, 3])["y"], np.int64(243))
    assert_same(loaded.run([1, 2])["y"], np.int64(128))

    endless = node("Loop", "_ _ x", "y", body=graph([], "i c value", "c value"))
    with fails("NOT_SUPPORTED", "more than 500000 steps"):
        load([endless]).run(1)


@pytest.mark.parametrize(
    ("nodes", "constants"),
    [
        # Each turn's table is within the limit of one.
        (
            [
                node(
                    "Loop",
                    "turns _ x",
                    "y",
                    body=graph(
                        [node("NonMaxSuppression", "boxes scores", "kept")], "i c value", "c value"
                    ),
                )
            ],
            {"turns": 1000, "boxes": np.zeros((0, 2**24, 4)), "scores": np.zeros((0, 1, 2**24))},
        ),
        (
            [node("ScatterND", "row places updates", "y", reduction="mul")],
            {"row": [1], "places": np.zeros((400_000, 1), int), "updates": np.ones(400_000, int)},
        ),
        (
            [node("Resize", "row _ _ sizes", "y", mode="cubic", antialias=1)],
            {"row": np.zeros((2**20, 0), "float32"), "sizes": [1, 0]},
        ),
    ],
    ids=["tables", "rounds", "taps"],
)
def test_all_the_work_of_planning_a_node_is_bounded(nodes, constants):
    with fails("NOT_SUPPORTED", "more than 500000 steps"):
        load(nodes, **constants).run(1)


def test_float16():
    nodes = [node("Gemm", "x w b", "sums", transB=1), node("Softmax", "sums", "y")]
    ports = [port("x", [None, 3], FLOAT16)]
    y = load(nodes, ports, w=WEIGHT.astype("f2"), b=BIAS.astype("f2")).run(X)["y"]
    scores = np.exp(X @ WEIGHT.T + BIAS)
    assert y.numpy().dtype == np.float16
    assert_close(y, scores / scores.sum(1, keepdims=True), 2e-3)


def test_integer_products_are_exact_beyond_float32():
    a, b = RANDOM.integers(200, 256, (3, 1001), "u1"), RANDOM.integers(200, 256, (1001, 4), "u1")
    product = load([node("MatMulInteger", "x b", "y")], b=b).run(a)["y"]
    assert_same(product, a.astype("i4") @ b.astype("i4"))


@pytest.mark.parametrize(
    ("x", "weight", "window"),
    [
        ((2, 160, 6, 7), (8, 160, 3, 3), {"pads": [1, 1, 1, 1]}),
        ((1, 6, 7, 8), (4, 3, 2, 3), {"group": 2, "strides": [2, 3], "pads": [3, 0, 1, 4]}),
        ((1, 4, 5, 1), (4, 1, 3, 2), {"group": 4, "dilations": [3, 2], "pads": [2, 2, 4, 1]}),
        ((1, 2, 1, 3), (1, 2, 3, 1), {"strides": [2, 1], "pads": [4, 0, 4, 0]}),
        ((1, 1, 7, 7), (1, 1, 1, 1), {"pads": [2**16, 1, 1, 1]}),
        ((0, 1, 3, 3), (2, 1, 2, 2), {"pads": [0, 0, 0, 0]}),
    ],
)
def test_integer_convolutions_are_exact_products(x, weight, window):
    random = np.random.default_rng(0)
    x, weight = (random.integers(200, 256, shape, "uint8") for shape in (x, weight))
    (top, left, bottom, right), n_groups = window["pads"], window.get("group", 1)
    (down, across), (tall, wide) = (window.get(key, [1, 1]) for key in ("strides", "dilations"))
    padded = np.pad(x.astype("int32") - 3, [(0, 0), (0, 0), (top, bottom), (left, right)])
    span = (weight.shape[2] - 1) * tall + 1, (weight.shape[3] - 1) * wide + 1
    windows = np.lib.stride_tricks.sliding_window_view(padded, span, (2, 3))
    groups = np.split(windows[:, :, ::down, ::across, ::tall, ::wide], n_groups, 1)
    filters = np.split(weight.astype("int32"), n_groups)
    sums = [np.einsum("nchwij,mcij->nmhw", *pair) for pair in zip(groups, filters, strict=True)]

    convolution = load([node("ConvInteger", "x w z", "y", **window)], w=weight, z=np.uint8(3))
    assert_same(convolution.run(x)["y"], np.concatenate(sums, 1))
    plan = convolution.symbol.bind({"x": x, **convolution.get_parameters().arrays})
    assert "convolution" not in plan.describe_plan()


def test_loading_and_running_asynchronously(tmp_path):
    (path := tmp_path / "dense.onnx").write_bytes(DENSE)
    loaded = finish(
        lambda *rest: Tfg.Model.load_async(path, None, None, *rest), Tfg.Model.load_finish
    )
    x, results = Tfg.array(X), []
    loaded.run_async(x, None, lambda _, result: results.append(loaded.run_finish(result)))
    x[:] = 0
    iterate_until(lambda: results)
    assert_close(results[0]["y"], dense(X))

    data = GLib.Bytes.new(DENSE[:-9])
    with fails("FORMAT", "at byte"):
        finish(
            lambda *rest: Tfg.Model.load_bytes_async(data, None, None, *rest),
            Tfg.Model.load_bytes_finish,
        )


def test_the_main_loop_turns_during_a_run():
    gate, loaded, results, ticks = Gate(), Tfg.Model.load(DENSE), [], []
    loaded.run_async(gate(Tfg.array(X)), None, lambda _, result: results.append(result))
    GLib.timeout_add(1, lambda: ticks.append(None) or len(ticks) < 3)
    iterate_until(lambda: len(ticks) == 3)
    assert results == []
    gate.opened.set()
    iterate_until(lambda: results)
    assert_close(loaded.run_finish(results[0])["y"], dense(X))


def test_cancelling_drops_what_has_not_started():
    first, last = Gate(), Gate(is_open=True)
    net = sym.custom(first, sym.variable("x"))
    for _ in range(40):
        net = sym.matmul(net, net)
    loaded, cancellable, results = Tfg.Model.new(sym.custom(last, net)), Gio.Cancellable(), []
    x = np.eye(512, dtype="f4")

    loaded.run_async(x, cancellable, lambda _, result: results.append(result))
    assert first.entered.wait(PATIENCE)
    cancellable.cancel()
    iterate_until(lambda: results)
    with fails_in_gio("CANCELLED"):
        loaded.run_finish(results[0])

    # The task lives until its thread has ended.
    ended = []
    results.pop().weak_ref(lambda: ended.append(True))
    gc.collect()
    first.opened.set()
    ticker = GLib.timeout_add(1, lambda: True)
    iterate_until(lambda: ended)
    GLib.source_remove(ticker)
    ENGINE.wait_all()
    assert not last.entered.is_set()
    assert_same(loaded.run(x).popitem()[1], x)


def test_threads_run_one_model_at_once():
    barrier = threading.Barrier(3)

    class Meet(Tfg.CustomOp):
        def do_forward(self, call):
            barrier.wait(PATIENCE)
            call.assign(0, call.get_input(0))

    loaded = Tfg.Model.load(DENSE)
    loaded = Tfg.Model.new(sym.custom(Meet(), loaded.symbol[0], name="met"), loaded.parameters)

    def work(size):
        for scale in range(5):
            assert_close(loaded.run(scale * X[:size])["met_output"], dense(scale * X[:size]))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [5, 5, 2]))


def test_a_recorded_run_has_gradients():
    loaded = Tfg.Model.load(DENSE)
    loaded.parameters["w"].attach_grad()
    with Tfg.record():
        loss = loaded.run(X)["y"].sum()
    loss.backward()
    assert_close(loaded.parameters["w"].grad, (dense(X) > 0).T @ X)


def test_a_module_trains_an_imported_graph():
    loaded = Tfg.Model.load(DENSE)
    loss = sym.sum(loaded.symbol[0] * sym.variable("label"))
    module, labels = Tfg.Module(loss, "x", "label"), RANDOM.normal(size=(5, 2)).astype("f4")
    module.set_parameters(loaded.parameters)
    module.set_optimizer(Tfg.Sgd.new(0.1, 0), None)
    module.fit([[Tfg.array(X), Tfg.array(labels)]], None, 1)
    assert_close(module.parameters["w"], WEIGHT - 0.1 * ((dense(X) > 0) * labels).T @ X)


def test_only_weights_are_trained():
    nodes = [
        node("BatchNormalization", "x gamma beta mean variance", "n"),
        node("Resize", "n _ scales", "r"),
        node("Mul", "r half", "y"),
    ]
    ones = {name: np.ones(3, "f4") for name in ["gamma", "beta", "mean", "variance"]}
    symbol = load(nodes, scales=np.float32([1, 2]), half=np.float32(0.5), **ones).symbol
    assert symbol.list_arguments() == ["x", "gamma", "beta"]
    assert symbol.list_auxiliary_states() == ["mean", "variance"]
    assert symbol.infer({"x": (4, 3)}).get_output_shape(0) == [4, 6]


@pytest.mark.parametrize("suffix", ["params", "safetensors"])
def test_an_imported_model_is_saved_and_reopened(tmp_path, suffix):
    branches = {
        "then_branch": graph([node("MatMul", "x w", "p"), node("Clip", "p _ top", "t")], "", "t"),
        "else_branch": graph([node("Gather", "x rows", "e")], "", "e", rows=[2, 0]),
    }
    ports = [port("x", ["batch", 3]), port("c", [], BOOL), port("unused", [], INT64)]
    loaded = load(
        [node("If", "c", 'y"\\', **branches)], ports, 'y"\\', w=WEIGHT.T, top=np.float32(0.1)
    )
    loaded.save(tmp_path / "net.json", tmp_path / f"net.{suffix}")

    reopened = Tfg.Model.load(tmp_path / "net.json", tmp_path / f"net.{suffix}")
    assert reopened.inputs["x"].shape == ("batch", 3)
    for each in (loaded, reopened):
        assert_close(each.run({"x": X, "c": True})['y"\\'], np.minimum(X @ WEIGHT.T, 0.1))
        assert_close(each.run({"x": X, "c": False})['y"\\'], X[[2, 0]])


def save_with_ports(folder):
    load(
        [node("Sub", "b a", "d"), node("Mul", "d w", "p"), node("Split", "p", "left right")],
        [port("a", ["n"]), port("unused", [], INT64), port("b", [None])],
        [port("right", ["half"]), port("left", dtype=0)],
        w=BIAS,
    ).save(folder / "net-symbol.json", folder / "net-0000.params")
    return folder / "net-symbol.json"


def test_a_saved_model_keeps_its_ports(tmp_path):
    path = save_with_ports(tmp_path)
    reopened = Tfg.Model.load(path)
    assert [p.to_string() for p in reopened.get_inputs() + reopened.get_outputs()] == [
        "a: float32 (n,)",
        "unused: int64 ()",
        "b: float32 (?,)",
        "right: float32 (half,)",
        "left: ? (…)",
    ]
    outputs = reopened.run([np.float32([1, 2]), 0, np.float32([10, 30])])
    assert {name: x.item() for name, x in outputs.items()} == {"left": 9, "right": -28}
    assert list(Tfg.Model.load(path.read_bytes()).inputs) == ["a", "unused", "b", "w"]
    assert Tfg.Symbol.load(path).list_arguments() == ["b", "a", "w"]

    Tfg.save(tmp_path / "net-0001.params", {"other": BIAS})
    with fails("NOT_FOUND", "net-0001.params: none of the parameters"):
        Tfg.Model.load(path)


@pytest.mark.parametrize(
    ("outputs", "text"),
    [
        (None, "a list called “outputs”"),
        ([{"name": "y"}], "must be 2, not 1"),
        ([{"name": "y"}, {"name": "y"}], "item 1 of “outputs”"),
        ([None], "item 0"),
        ([{"name": 1}], "item 0"),
        ([{"name": "y", "dtype": "text"}], "item 0"),
        ([{"name": "y", "shape": [-2]}], "item 0"),
        ([{"name": "y", "shape": [None]}], "item 0"),
        ([{"name": "y", "shape": [1] * 9}], "item 0"),
    ],
)
def test_damaged_ports(tmp_path, outputs, text):
    saved = json.loads(save_with_ports(tmp_path).read_text())
    saved["tensorflow_g_ports"]["outputs"] = outputs
    with fails("FORMAT", text):
        Tfg.Model.load(json.dumps(saved).encode())


@pytest.mark.parametrize("saver", ["model", "module"])
def test_a_failed_save_leaves_both_old_files(tmp_path, saver):
    loaded = Tfg.Model.load(DENSE)
    module = Tfg.Module(loaded.symbol, "x", [])
    module.set_parameters(loaded.parameters)
    save = loaded.save if saver == "model" else module.export
    old = [tmp_path / "net.json", tmp_path / "net.params"]
    for path in old:
        path.write_text("old")

    for pair in (old[0], tmp_path / "no/net.params"), (tmp_path / "no/net.json", old[1]):
        with pytest.raises(GLib.Error, match="cannot write"):
            save(*pair)
    with fails("INVALID_ARGUMENT", "a file each"):
        save(old[1], old[1])
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == dict.fromkeys(old, b"old")


def test_parameters_replace_those_of_an_onnx_file():
    loaded = Tfg.Model.load(DENSE, Tfg.Bundle.of({"b": 0 * BIAS}).save_bytes("npz"))
    assert_close(loaded.run(X)["sums"], X @ WEIGHT.T)
    with fails("SHAPE", "“b” must have the shape (2,), not (1,)"):
        Tfg.Model.load(DENSE, Tfg.Bundle.of({"b": BIAS[:1]}).save_bytes("npz"))
    with fails("NOT_FOUND", "none of the parameters"):
        Tfg.Model.load(DENSE, Tfg.Bundle.of({"other": BIAS}).save_bytes("npz"))


def test_an_mxnet_checkpoint_needs_no_labels_and_finds_its_last_epoch(tmp_path):
    import tensorflow_g.mxnet as mx

    net = mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=2, name="fc")
    mx.sym.SoftmaxOutput(net, name="softmax").save(str(tmp_path / "net-symbol.json"))
    for name, scale in [("net-0009", 0), ("net-0010", 1), ("net-best", 0), ("other-0011", 0)]:
        Tfg.save(
            tmp_path / f"{name}.params", {"arg:fc_weight": scale * WEIGHT, "arg:fc_bias": BIAS}
        )

    loaded = Tfg.Model.load(tmp_path / "net-symbol.json")
    scores = np.exp(X @ WEIGHT.T + BIAS)
    assert list(loaded.inputs) == ["data"]
    assert_close(loaded.run(X)["softmax_output"], scores / scores.sum(1, keepdims=True))


def test_a_registered_operator_is_saved_and_an_instance_is_not(tmp_path):
    paths = tmp_path / "net.json", tmp_path / "net.params"
    with pytest.raises(GLib.Error, match="regist"):
        Tfg.Model.new(sym.custom(Gate(), sym.variable("x"))).save(*paths)
    assert list(tmp_path.iterdir()) == []

    Tfg.CustomOp.register("test_gate", lambda: Gate(is_open=True))
    try:
        Tfg.Model.new(sym.test_gate(sym.variable("x"), name="gate")).save(*paths)
        assert_same(Tfg.Model.load(*paths).run(X)["gate_output"], X)
    finally:
        Tfg.CustomOp.unregister("test_gate")
    with fails("NOT_SUPPORTED", "test_gate"):
        Tfg.Model.load(*paths)
