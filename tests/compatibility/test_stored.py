"""What a release has stored opens, whole, for ever. NumPy gives the expected values."""

import pickle
import shutil

import numpy as np
import pytest
from picture_samples import COLOURS, PHOTO
from stored import (
    ARRAYS,
    CONVERTER,
    LABELS,
    ROWS,
    STORED,
    WEIGHT,
    jobs,
    make_parts,
    make_training,
    take_step,
)
from support import assert_same
from tensorflow_g import Tfg


@pytest.mark.parametrize(
    "name", ["arrays-1.npz", "arrays-1.params", "arrays-1.safetensors", "compressed-1.npz"]
)
def test_arrays(name):
    bundle = Tfg.Bundle.load(STORED / name)
    assert list(bundle.arrays) == list(ARRAYS)
    for key, array in bundle.arrays.items():
        assert_same(array, ARRAYS[key])
    assert bundle.metadata == ({"note": "é"} if "safetensors" in name else {})


@pytest.mark.parametrize("name", ["scalar-1.npy", "scalar-1.params"])
def test_scalar(name):
    (array,) = Tfg.Bundle.load(STORED / name).get_arrays()
    assert_same(array, np.float32(2.5))


def test_sparse_arrays():
    arrays = Tfg.load(STORED / "sparse-1.params")
    assert [x.storage_type for x in arrays.values()] == [
        Tfg.StorageType.CSR,
        Tfg.StorageType.ROW_SPARSE,
    ]
    for array in arrays.values():
        assert_same(array, np.diag([1, 0, 2]).astype("float32"))


def test_pickles_of_the_mxnet_dialect():
    dense, sparse, symbol = pickle.loads((STORED / "mxnet-1.pickle").read_bytes())
    assert (str(dense.context), sparse.stype) == ("cpu(1)", "csr")
    assert_same(sparse.handle, WEIGHT)
    assert_same(symbol.eval(dense.context, x=dense)[0].handle, np.maximum(WEIGHT, 0))


def test_classifier():
    model = Tfg.Model.load(STORED / "classifier-1-symbol.json")
    assert (model.get_classes(), model.get_features()) == (["cat", "dög"], ["weight", "height"])
    (logits,) = model.run(ROWS).values()
    expected = (ROWS - ROWS.mean(0)) / ROWS.std(0) @ WEIGHT.T
    np.testing.assert_allclose(logits.numpy(), expected, atol=1e-5)


def test_model_from_onnx():
    model = Tfg.Model.load(STORED / "converted-1-symbol.json")
    assert model.inputs["x"].get_axis_name(0) == "batch"
    assert_same(model.run({"x": -ROWS})["y"], np.maximum(-ROWS @ WEIGHT, 0))
    assert_same(model.run({"x": ROWS})["y"], np.maximum(ROWS @ WEIGHT, 0))


def test_model_with_branches():
    model = Tfg.Model.load(STORED / "branches-1-symbol.json")
    assert_same(model.run({"x": ROWS, "clips": np.bool_(True)})["y"], np.minimum(ROWS, 4))
    assert_same(model.run({"x": ROWS, "clips": np.bool_(False)})["y"], ROWS @ WEIGHT)


def test_graph_of_two_dialects():
    net = Tfg.Symbol.load(STORED / "dialects-1-symbol.json")
    inputs = {"x": ROWS, "scale": np.float32(2), "fc_weight": WEIGHT}
    assert_same(Tfg.Model.new(net).run(inputs)["fc_output"], 2 * ROWS @ WEIGHT.T)
    assert sorted(net.get_internals()["scaled_output"].list_attributes()) == [
        "ctx_group=first",
        "note=é",
    ]
    types = Tfg.SymbolTypes.new(net)
    types.infer_partly()
    assert (types.get_shape("x"), types.get_shape("scale")) == ([-1, 2], [])


def test_model_of_pictures():
    model = Tfg.Model.load(STORED / "pictures-1-symbol.json")
    assert model.get_classes() == list(COLOURS)
    expected = Tfg.PictureConverter(**CONVERTER).load(PHOTO).numpy()
    assert_same(Tfg.PictureConverter.new_for_model(model).load(PHOTO), expected)


def test_checkpoint_resumes_adam():
    weight, mean, variance = WEIGHT.astype("float64"), 0, 0
    for step in 1, 2, 3:
        logits = ROWS @ weight.T
        shares = np.exp(logits - logits.max(1, keepdims=True))
        gradient = (shares / shares.sum(1, keepdims=True) - np.eye(2)[LABELS]).T @ ROWS / len(ROWS)
        mean, variance = 0.9 * mean + 0.1 * gradient, 0.999 * variance + 0.001 * gradient**2
        weight -= 0.1 * mean / (1 - 0.9**step) / (np.sqrt(variance / (1 - 0.999**step)) + 1e-8)

    checkpoint, module, batches, _ = make_training()
    checkpoint.load(STORED / "checkpoint-1.safetensors")
    module.fit(batches)
    assert module.props.n_epochs == 3
    np.testing.assert_allclose(module.parameters["fc_weight"].numpy(), weight, atol=1e-5)


def test_checkpoint_resumes_the_other_parts(tmp_path):
    unbroken, expected = make_parts(tmp_path / "unbroken")
    take_step(unbroken, expected)
    take_step(unbroken, expected)

    parts, weights = make_parts(tmp_path / "resumed")
    Tfg.Checkpoint(**parts).load(STORED / "parts-1.safetensors")
    take_step(parts, weights)
    for name, weight in weights.items():
        np.testing.assert_allclose(weight.numpy(), expected[name].numpy(), atol=1e-6)
    assert_same(parts["best"], WEIGHT.T)
    parts["store"].pull("sum", pulled := Tfg.zeros((2, 2)))
    assert_same(pulled, WEIGHT)
    assert [parts["pictures"].next() is None for _ in range(3)] == [False, False, True]


@jobs.needs_mpi
def test_checkpoint_resumes_a_job(tmp_path):
    path = shutil.copy(STORED / "job-1.safetensors", tmp_path)
    assert jobs.launch(2, "resumable", "dist_async", path, 3).count("after 2 epochs") == 2
