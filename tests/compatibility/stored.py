"""Writes a small file of each format into stored/, unless it is there: those never change.

A new version of a format gets a new file, and test_stored.py a case for it.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import tensorflow_g.mxnet as mx
from tensorflow_g import Tfg

STORED = Path(__file__).with_name("stored")
DTYPES = ["float16", "float32", "float64", "int8", "int32", "int64", "uint8", "bool"]
ARRAYS = {dtype: np.arange(6).reshape(2, 3).astype(dtype) for dtype in DTYPES}
WEIGHT = np.array([[1, -2], [0.5, 3]], "float32")
ROWS = np.array([[1, 10], [3, 30], [5, 20], [7, 20]], "float32")
LABELS = np.array([0, 1, 1, 0])


def make_training():
    """A checkpoint of a module that has done nothing yet, with the module and its batches."""
    logits = Tfg.sym.fully_connected(Tfg.sym.variable("data"), units=2, use_bias=False, name="fc")
    module = Tfg.Module(Tfg.sym.cross_entropy(logits, Tfg.sym.variable("label")), "data", "label")
    module.set_optimizer(Tfg.Adam(learning_rate=0.1))
    batches = Tfg.ArrayIterator.new([Tfg.array(ROWS), Tfg.array(LABELS)], 4)
    return Tfg.Checkpoint(module=module, batches=batches), module, batches, logits


def write_checkpoint(path):
    checkpoint, module, batches, _ = make_training()
    module.set_parameter("fc_weight", Tfg.array(WEIGHT))
    module.fit(batches, n_epochs=2)
    checkpoint.save(path)


def write_classifier(path):
    _, module, batches, logits = make_training()
    batches.set_classes(["cat", "dög"])
    batches.set_features(["weight", "height"])
    module.fit(Tfg.Scaling.measure(batches, 1).wrap(batches))
    module.set_parameter("fc_weight", Tfg.array(WEIGHT))
    module.export(path, str(path).replace("symbol.json", "0000.params"), logits)


def write_converted(path):
    sys.path.append(str(Path(__file__).parents[1] / "formats" / "onnx"))
    from graphs import load, node, port

    nodes = [node("MatMul", "x w", "product"), node("Relu", "product", "y")]
    model = load(nodes, [port("x", ["batch", 2])], [port("y", ["batch", 2])], w=WEIGHT)
    model.save(path, str(path).replace("symbol.json", "0000.params"))


def write_sparse(path):
    dense = Tfg.array(np.diag([1, 0, 2]), "float32")
    Tfg.save(path, {kind: dense.to_storage(kind) for kind in ["csr", "row_sparse"]})


def write_pickle(path):
    """A pickle names the package's private functions that rebuild its objects."""
    matrix = mx.nd.array(WEIGHT, mx.cpu(1))
    symbol = mx.sym.relu(mx.sym.var("x"))
    path.write_bytes(pickle.dumps([matrix, matrix.tostype("csr"), symbol]))


WRITERS = {
    "arrays-1.npz": lambda path: Tfg.save(path, ARRAYS),
    "arrays-1.params": lambda path: Tfg.save(path, ARRAYS),
    "arrays-1.safetensors": lambda path: Tfg.save(path, ARRAYS, metadata={"note": "é"}),
    "checkpoint-1.safetensors": write_checkpoint,
    "classifier-1-symbol.json": write_classifier,
    "compressed-1.npz": lambda path: Tfg.save(path, ARRAYS, format="npz-compressed"),
    "converted-1-symbol.json": write_converted,
    "mxnet-1.pickle": write_pickle,
    "scalar-1.npy": lambda path: Tfg.save(path, [np.float32(2.5)]),
    "scalar-1.params": lambda path: Tfg.save(path, [np.float32(2.5)]),
    "sparse-1.params": write_sparse,
}

if __name__ == "__main__":
    for name, write in WRITERS.items():
        if not (STORED / name).exists():
            write(STORED / name)
