"""What a release has stored opens, whole, for ever. NumPy gives the expected values."""

import pickle

import numpy as np
import pytest
from stored import ARRAYS, LABELS, ROWS, STORED, WEIGHT, make_training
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
