"""What the reader makes of sound, damaged and lying files."""

import os
from pathlib import Path

import numpy as np
import pytest
from gi.repository import GLib
from support import assert_same, fails, fails_in_gio
from tensorflow_g import Tfg

onnx = pytest.importorskip("onnx")
from graphs import graph, load, model, node, port
from onnx import helper, numpy_helper

WEIGHT = np.arange(100, dtype="float32")
ADD = [node("Add", "x w", "y")]


def load_proto(proto):
    return Tfg.Model.load(proto.SerializeToString())


def weight_of(loaded):
    return loaded.run(np.zeros(100, "float32"))["y"]


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "dtype",
    ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"],
    ids=lambda code: np.dtype(code).name,
)
def test_tensors_of_each_dtype_and_encoding(dtype, raw):
    kind = np.dtype(dtype).kind
    limits = np.finfo(dtype) if kind == "f" else np.iinfo(dtype) if kind != "b" else None
    values = np.array([limits.min, 1, limits.max] if limits else [0, 1, 1], dtype)
    tensor = numpy_helper.from_array(values, "w")
    if not raw:
        listed = values if kind == "f" else values.tolist()
        tensor = helper.make_tensor("w", tensor.data_type, [3], listed)
    proto = model([node("Identity", "w", "y")], "")
    proto.graph.initializer.append(tensor)
    assert_same(load_proto(proto).run([])["y"], values)


def test_a_file_cut_anywhere_is_refused_with_the_place():
    data = model(ADD, w=WEIGHT).SerializeToString()
    for length in range(len(data)):
        with fails("FORMAT", "at byte "):
            Tfg.Model.load(data[:length])


def test_no_damaged_byte_does_harm():
    nodes = [node("Conv", "x w", "c", pads=[1] * 4), node("Reshape", "c shape", "y")]
    data = model(nodes, w=np.ones((1, 1, 2, 2), "f4"), shape=[-1]).SerializeToString()
    n_refused = 0
    for position in range(len(data)):
        for flip in (1, 0x80):
            damaged = bytearray(data)
            damaged[position] ^= flip
            try:
                Tfg.Model.load(damaged).run(np.ones((1, 1, 3, 3), "f4")).popitem()[1].wait()
            except GLib.Error as error:
                assert error.domain == GLib.quark_to_string(Tfg.error_quark())
                n_refused += 1
    assert n_refused > len(data)


@pytest.mark.parametrize(
    ("dims", "raw", "cause"),
    [
        ([1 << 40], True, "takes 4398046511104 bytes, but there are 400"),
        ([1 << 40], False, "has the shape (1099511627776,), but 100 elements"),
        ([1 << 62, 1 << 62], True, "the tensor “w”"),
        ([-100], True, "the tensor “w”"),
        ([1] * 8 + [100], True, "more than 8 axes"),
    ],
)
def test_a_lying_tensor(dims, raw, cause):
    proto = model(ADD)
    proto.graph.initializer.append(
        helper.make_tensor("w", 1, [100], WEIGHT.tobytes() if raw else WEIGHT, raw)
    )
    proto.graph.initializer[0].dims[:] = dims
    with fails("FORMAT", cause):
        load_proto(proto)


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("Add", "x b", "y"), node("Relu", "y", "b")], "“b”: there is a cycle through “y”"),
        ([node("Relu", "y", "y")], "cycle through “y”"),
        ([node("Relu", "z", "y")], "the Relu node “y”: nothing defines “z”"),
        ([node("Relu", "x", "z")], "nothing defines “y”"),
        ([node("Relu", "x", "y"), node("Abs", "x", "y")], "“y” is defined twice"),
        ([node("Add", "x", "y")], "the number of inputs cannot be 1"),
        ([node("Add", "_ x", "y")], "input 0 cannot be left out"),
        ([node("Relu", "x", "y", opset=3)], "“opset” is given twice"),
    ],
)
def test_an_unsound_graph(nodes, cause):
    with fails("FORMAT", cause):
        load(nodes)


def test_nodes_in_any_order_and_a_long_chain():
    nodes = [node("Neg", f"v{i}", f"v{i + 1}") for i in reversed(range(20001))]
    assert_same(load(nodes, "v0", "v20001").run(np.float32([2]))["v20001"], np.float32([-2]))


def test_nesting_has_a_limit():
    def nest(depth):
        if depth == 0:
            return node("Neg", "x", "y0")
        inner = graph([nest(depth - 1)], "", f"y{depth - 1}")
        return node("If", "c", f"y{depth}", then_branch=inner, else_branch=graph([], "", "x"))

    assert_same(load([nest(8)], "c x", "y8").run([True, 2])["y8"], np.int64(-2))
    with fails("FORMAT", "nested more than 8 deep"):
        load([nest(9)], "c x", "y9")


def test_all_that_is_missing_is_listed_at_once():
    branch = graph([node("Det", "x", "d")], "", "d")
    nodes = [
        node("Frobnicate", "x", "a", domain="org.example"),
        node("If", "a", "b", then_branch=branch, else_branch=branch),
        node("Cast", "b", "c", to=8),
        node("Relu", "c", "e", leak=1),
        node("Frobnicate", "e", "y", domain="org.example"),
    ]
    with fails("NOT_SUPPORTED", "Det, Relu with “leak”, org.example.Frobnicate, the dtype string"):
        load(nodes)


def test_a_quantization_that_we_lack_gets_advice():
    with fails("NOT_SUPPORTED", "com.microsoft.MatMulNBits; use its float32 or float16 version"):
        load([node("MatMulNBits", "x", "y", domain="com.microsoft")])


def test_opsets_that_may_mean_something_else():
    with fails("NOT_SUPPORTED", "opset 99"):
        load([node("Relu", "x", "y")], opset=99)
    with fails("NOT_SUPPORTED", "PRelu of opset 6"):
        load([node("PRelu", "x x", "y")], opset=6)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"PK\3\4" + bytes(30), "export the model to ONNX"),
        (b"\x80\x02}q\0.", "export the model to ONNX"),
        (b"\x08" + b"\xff" * 11, "at byte 0: a number has more than 64 bits"),
        (b"\x3a\xff\xff\xff\xff\x7f", "claims 34359738367 bytes, but only 0 are left"),
    ],
)
def test_other_files(data, cause):
    with fails("FORMAT", cause):
        Tfg.Model.load(data)


def test_arrays_are_no_model():
    with fails("FORMAT", "arrays but no graph"):
        Tfg.Model.load(Tfg.Bundle.of({"w": WEIGHT}).save_bytes("params"))


def write_external(folder, **entries):
    proto = model(ADD)
    tensor = proto.graph.initializer.add(name="w", data_type=1, dims=[100], data_location=1)
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(proto.SerializeToString())
    return folder / "model.onnx"


def test_external_data_as_onnx_writes_it(tmp_path):
    options = {"save_as_external_data": True, "size_threshold": 0, "location": "data"}
    proto = model([node("Add", "x v", "a"), node("Add", "a w", "y")], v=WEIGHT, w=2 * WEIGHT)
    onnx.save(proto, str(tmp_path / "model.onnx"), **options)
    assert_same(weight_of(Tfg.Model.load(tmp_path / "model.onnx")), 3 * WEIGHT)
    with fails("NOT_SUPPORTED", "external data “data”"):
        Tfg.Model.load((tmp_path / "model.onnx").read_bytes())


def test_external_data_in_a_cache_of_links(tmp_path):
    path = write_external(tmp_path / "blobs", location="data", offset=3)
    (tmp_path / "blobs" / "0123").write_bytes(b"abc" + WEIGHT.tobytes())
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot" / "model.onnx").symlink_to(path)
    (tmp_path / "snapshot" / "data").symlink_to("../blobs/0123")
    assert_same(weight_of(Tfg.Model.load(tmp_path / "snapshot" / "model.onnx")), WEIGHT)


@pytest.mark.parametrize("location", ["../outside", "sub/../../outside", "link", "absolute", ""])
def test_external_data_from_elsewhere(tmp_path, location):
    (tmp_path / "outside").write_bytes(WEIGHT.tobytes())
    location = tmp_path / "outside" if location == "absolute" else location
    path = write_external(tmp_path / "model", location=location)
    (path.parent / "sub").mkdir()
    (path.parent / "link").symlink_to("../outside")
    with fails("FORMAT", "is not beside the model"):
        Tfg.Model.load(path)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "absent"}, "is missing"),
        ({"location": "pipe"}, "not a regular file"),
        ({"location": "data", "offset": 401}, "has 400 bytes"),
        ({"location": "data", "offset": 4, "length": 2**63 - 1}, "has 400 bytes"),
        ({"location": "data", "offset": -1}, "cannot be “-1”"),
        ({"location": "data", "length": 8}, "takes 400 bytes, but there are 8"),
    ],
)
def test_lying_external_data(tmp_path, entries, cause):
    (tmp_path / "data").write_bytes(WEIGHT.tobytes())
    os.mkfifo(tmp_path / "pipe")
    with fails("FORMAT", cause):
        Tfg.Model.load(write_external(tmp_path, **entries))


def test_aligned_weights_are_mapped_and_the_file_never_changes(tmp_path):
    weight, n_mapped = np.arange(1 << 19, dtype="float32"), 0
    for padding in range(4):
        path = tmp_path / f"{padding}.onnx"
        proto = model(ADD, w=weight)
        proto.producer_name = "p" * (1 + padding)
        path.write_bytes(data := proto.SerializeToString())

        loaded = Tfg.Model.load(path)
        is_mapped = str(path) in Path("/proc/self/maps").read_text()
        assert is_mapped == (data.index(weight.tobytes()) % 4 == 0)
        n_mapped += is_mapped

        assert_same(loaded.run(weight)["y"], 2 * weight)
        loaded.parameters["w"][:] = 1
        assert_same(loaded.run(weight)["y"], weight + 1)
        assert path.read_bytes() == data
    assert n_mapped == 1


def test_an_old_file_lists_its_initializers_as_inputs():
    assert list(load(ADD, [port("x", [100]), port("w", [100])], w=WEIGHT).inputs) == ["x"]


def test_a_missing_file_keeps_its_error(tmp_path):
    with fails_in_gio("NOT_FOUND"):
        Tfg.Model.load(tmp_path / "absent.onnx")
