import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tensorflow_g.mxnet as mx
from picture_samples import write_folder
from support import ENGINE, assert_same
from tensorflow_g import Tfg

PROGRAM = Path(os.environ["TFG_BUILD_DIR"]) / "bindings" / "cli" / "tensorflow-g"
MANUAL = Path(os.environ["TFG_SOURCE_DIR"]) / "bindings" / "cli" / "tensorflow-g.1"


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start(*arguments, **options):
    options.setdefault("stdout", subprocess.PIPE)
    return subprocess.run(
        [PROGRAM, *arguments], check=False, stderr=subprocess.PIPE, text=True, **options
    )


def text_of(*arguments, **options):
    process = start(*arguments, **options)
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout


def json_of(command, *arguments, **options):
    return json.loads(text_of(command, "--json", *arguments, **options), parse_constant=pytest.fail)


def assert_fails(status, text, *arguments):
    process = start(*arguments)
    assert (process.returncode, process.stdout) == (status, "")
    assert text in process.stderr


def test_help_and_the_manual_name_every_command_and_option():
    manual = MANUAL.read_text().replace("\\-", "-")
    commands = re.findall(r"(?m)^  (\w+) ", text_of("--help"))
    assert commands == re.findall(r"(?m)^\.SS (\w+)", manual)
    options = {"--version"}
    for command in commands:
        options |= set(re.findall(r"--[a-z-]+", text_of(command, "--help")))
    assert options == set(re.findall(r"--[a-z-]+", manual))
    assert text_of("--version") == f"tensorflow-g {Tfg.get_version()}\n"


def test_an_error_cannot_steer_the_terminal():
    assert_fails(1, "\ufffd[2Jgone.npy", "inspect", "\x1b[2Jgone.npy")


def test_exit_status_tells_a_wrong_command_line_from_a_failure():
    assert_fails(2, "a command is missing")
    assert_fails(2, "“train” is not a command", "train")
    assert_fails(2, "--fast", "info", "--fast")
    assert_fails(2, "too many arguments", "info", "more")
    assert_fails(2, "takes SOURCE DESTINATION", "convert", "a")
    assert_fails(1, "-absent", "inspect", "--json", "--", "-absent")
    with open("/dev/full", "w") as full:
        for arguments in [["info"], ["ops", "--json"]]:
            process = start(*arguments, stdout=full)
            assert process.returncode == 1
            assert "cannot print" in process.stderr


def test_info():
    info = json_of("info", env=os.environ | {"TFG_ENGINE_TYPE": "naive"})
    assert (info["version"], info["engine"]) == (Tfg.get_version(), "naive")
    assert info["cpu_level"] == ENGINE.props.cpu_level.value_nick
    assert re.search(rf"(?m)^Workers +{ENGINE.props.workers}$", text_of("info"))


def test_ops():
    operators = {operator["name"]: operator for operator in json_of("ops")["operators"]}
    assert len(operators) == len(text_of("ops").splitlines()) == json_of("info")["operators"]
    assert json_of("ops", "clip")["operators"] == [operators["clip"]]
    assert [parameter["name"] for parameter in operators["clip"]["parameters"]] == ["min", "max"]
    assert text_of("ops", "fully_connected").startswith("fully_connected (x, weight, [bias])\n")
    assert_fails(1, "frobnicate", "ops", "add", "frobnicate")


def test_inspect_arrays():
    name = 'é"\x1b[2J\x1f\n'
    Tfg.save("a.safetensors", {name: np.ones((2, 3), "f2"), "n": 1}, metadata={"key": name})
    assert json_of("inspect", "a.safetensors", env=os.environ | {"LC_ALL": "C"}) == {
        "format": "safetensors",
        "arrays": [
            {"name": name, "dtype": "float16", "storage_type": "dense", "shape": [2, 3]},
            {"name": "n", "dtype": "int64", "storage_type": "dense", "shape": []},
        ],
        "metadata": {"key": name},
    }
    assert text_of("inspect", "a.safetensors").splitlines()[2:4] == [
        '  é"\ufffd[2J\ufffd\ufffd  float16  (2, 3)',
        "  n         int64    ()",
    ]
    os.truncate("a.safetensors", 20)
    assert_fails(1, "at byte 20: the file is truncated", "inspect", "a.safetensors")


def test_inspect_table():
    Path("a.CSV").write_text("x;y\n1;\n2;3\n")
    expected = {"format": "csv", "rows": 2, "rows_with_missing_values": 1, "columns": ["x", "y"]}
    assert json_of("inspect", "a.CSV") == expected


def test_convert_arrays():
    weight, steps = np.linspace(0, 1, 50), np.arange(3)
    Tfg.save("a.safetensors", {"weight": weight, "steps": steps}, metadata={"key": "value"})
    text_of("convert", "a.safetensors", "a.safetensors", "--dtype=float16")
    assert Tfg.Bundle.load("a.safetensors").metadata == {"key": "value"}
    result = json_of("convert", "a.safetensors", "b.params")
    assert result == {"written": ["b.params"], "dropped_metadata": ["key"]}
    text_of("convert", "b.params", "c", "--format=npz-compressed")
    np.testing.assert_array_equal(np.load("c")["weight"], weight.astype("f2"), strict=True)
    assert_same(Tfg.load("c")["steps"], steps)

    assert_fails(1, "one array, not 2", "convert", "c", "d.npy")
    assert_fails(2, "“hdf5” is not a format", "convert", "c", "d", "--format=hdf5")
    assert_fails(2, "not a dtype of floats", "convert", "c", "d.npz", "--dtype=int8")
    assert sorted(os.listdir()) == ["a.safetensors", "b.params", "c"]


WEIGHT = np.arange(6, dtype="f4").reshape(2, 3)
X, SHIFT = np.float32([[1, 0, -2], [0.5, 1, 1]]), np.float32([[10, np.inf], [np.nan, 20]])
SUMS = X @ WEIGHT.T


@pytest.fixture
def onnx_file():
    helper = pytest.importorskip("onnx.helper")

    def port(name, *shape, dtype=1):
        return helper.make_tensor_value_info(name, dtype, shape)

    nodes = [
        helper.make_node("Gemm", ["x", "w"], ["sums"], transB=1),
        helper.make_node("Add", ["sums", "shift"], ["y"]),
        helper.make_node("ArgMax", ["sums"], ["best"], axis=1, keepdims=0),
    ]
    inputs = [port("x", "batch", 3), port("shift", "batch", 2)]
    outputs = [port("y", "batch", 2), port("best", None, dtype=7)]
    weight = helper.make_tensor("w", 1, WEIGHT.shape, WEIGHT.ravel())
    graph = helper.make_graph(nodes, "test", inputs, outputs, [weight])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    Path("a.onnx").write_bytes(model.SerializeToString())
    np.save("x.npy", X)
    np.save("shift.npy", SHIFT)
    np.savez("both.npz", shift=SHIFT, x=X)
    return "a.onnx"


def test_inspect_model(onnx_file):
    result = json_of("inspect", onnx_file)
    assert result["inputs"][0] == {"name": "x", "dtype": "float32", "shape": ["batch", 3]}
    assert result["outputs"][1] == {"name": "best", "dtype": "int64", "shape": [None]}
    assert (result["parameters"], sorted(result["operators"].values())) == (6, [1, 1, 1])
    assert "  x: float32 (batch, 3)\n" in text_of("inspect", onnx_file)


def test_run_takes_inputs_by_name_or_in_order(onnx_file):
    for inputs in [["both.npz"], ["x.npy", "shift.npy"], ["x=x.npy", "shift.npy"]]:
        y, best = json_of("run", onnx_file, *inputs)["outputs"]
        assert (y["name"], y["shape"], y["values"]) == ("y", [2, 2], [6, "inf", "nan", 30.5])
        assert best["values"] == SUMS.argmax(1).tolist()
    assert "30.5" in text_of("run", onnx_file, "both.npz")
    assert "30.5" not in text_of("run", onnx_file, "both.npz", "--output=out.npz", "--workers=1")
    np.testing.assert_array_equal(np.load("out.npz")["y"], SUMS + SHIFT, strict=True)


def test_run_fails_with_the_cause(onnx_file):
    assert_fails(1, "shift", "run", onnx_file, "x.npy")
    assert_fails(1, "(2, 2)", "run", onnx_file, "shift.npy", "shift.npy")
    assert_fails(1, "cannot write", "run", onnx_file, "both.npz", "--output=no/out.npz")
    assert_fails(1, "gpu", "run", onnx_file, "both.npz", "--device=gpu:99")
    assert_fails(2, "more arrays", "run", onnx_file, "both.npz", "x.npy")
    assert_fails(2, "has 2 arrays", "run", onnx_file, "x=both.npz")
    assert_fails(2, "“tpu” is not a device", "run", onnx_file, "--device=tpu")
    assert_fails(2, "--workers", "run", onnx_file, "--workers=0")


def test_convert_model(onnx_file):
    text_of("convert", onnx_file, "w.npz")
    np.testing.assert_array_equal(np.load("w.npz")["w"], WEIGHT, strict=True)
    written = json_of("convert", onnx_file, "b-symbol.json")["written"]
    assert written == ["b-symbol.json", "b-0000.params"]
    assert json_of("run", "b-symbol.json", "both.npz") == json_of("run", onnx_file, "both.npz")
    assert_fails(2, "PREFIX-symbol.json", "convert", onnx_file, "b.json")
    assert_fails(2, "no graph", "convert", "w.npz", "c-symbol.json")


def test_bench(onnx_file):
    result = json_of("bench", onnx_file, "--shape=x=7,3", "--runs=4", "--workers=3")
    assert [array["shape"] for array in result["inputs"]] == [[7, 3], [7, 2]]
    assert (result["runs"], result["workers"], result["device"]) == (4, 3, "cpu(0)")
    assert 0 < result["min_ms"] <= result["median_ms"] <= result["max_ms"]
    assert re.search(r"(?m)^  x +float32  \(1, 3\)$", text_of("bench", onnx_file, "--runs=1"))
    assert_fails(2, "no input “z”", "bench", onnx_file, "--shape=z=1")
    assert_fails(2, "--shape takes", "bench", onnx_file, "--shape=x=1,-3")
    assert_fails(2, "--runs", "bench", onnx_file, "--runs=0")


def test_mxnet_checkpoint():
    layer = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, no_bias=True, name="fc")
    layer.save("net.json")
    Tfg.save("weights.params", {"arg:fc_weight": WEIGHT})
    np.save("x.npy", X)
    (output,) = json_of("run", "net.json", "x.npy", "--parameters=weights.params")["outputs"]
    assert output["values"] == SUMS.ravel().tolist()
    assert_fails(2, "give it with --shape", "bench", "net.json", "-p", "weights.params")


@pytest.mark.parametrize("kind", ["table", "pictures"])
def test_a_model_runs_on_files_like_those_that_trained_it(tmp_path, kind):
    if kind == "table":
        path = tmp_path / "pets.csv"
        path.write_text("weight,kind,age\n4,cat,2\n20,dog,3\n")
        batches, inputs = Tfg.Table.load(path).create_iterator(label="kind"), [[4.0, 2], [20, 3]]
    else:
        path = write_folder(tmp_path / "pictures", 1)[0][0]
        converter = Tfg.PictureConverter(width=2, height=2)
        batches, inputs = Tfg.FolderIterator.load("pictures", converter, 1), converter.load(path)
    classes, sym = batches.get_classes(), Tfg.sym
    rows = sym.flatten(sym.variable("data"), start_axis=1)
    scores = sym.fully_connected(rows, units=len(classes), name="scores")
    module = Tfg.Module(sym.cross_entropy(scores, sym.variable("label")), "data", "label")
    module.set_optimizer(Tfg.Sgd())
    module.fit(batches)
    module.export("net.json", "net.params")

    assert json_of("inspect", "net.json")["classes"] == classes
    expected = Tfg.Model.load("net.json").run(Tfg.array(inputs))["scores_output"].numpy()
    [output] = json_of("run", "net.json", path)["outputs"]
    np.testing.assert_allclose(output["values"], expected.ravel(), rtol=1e-5)
    assert output["classes"] == [classes[best] for best in expected.argmax(1)]
    assert output["classes"][0] in text_of("run", "net.json", f"data={path}")
