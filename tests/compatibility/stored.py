"""Writes a small file of each format into stored/, unless it is there: those never change.

A new version of a format gets a new file, and test_stored.py a case for it.
"""

import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow_g.mxnet as mx
from tensorflow_g import Tfg

TESTS = Path(__file__).parents[1]
sys.path += [str(TESTS / folder) for folder in ["formats/onnx", "harness", "train/dist"]]

import jobs
from graphs import BOOL, graph, load, node, port
from picture_samples import write_folder

STORED = Path(__file__).with_name("stored")
DTYPES = ["float16", "float32", "float64", "int8", "int32", "int64", "uint8", "bool"]
ARRAYS = {dtype: np.arange(6).reshape(2, 3).astype(dtype) for dtype in DTYPES}
WEIGHT = np.array([[1, -2], [0.5, 3]], "float32")
ROWS = np.array([[1, 10], [3, 30], [5, 20], [7, 20]], "float32")
LABELS = np.array([0, 1, 1, 0])
CONVERTER = {
    "width": 3,
    "height": 2,
    "layout": "nhwc",
    "channels": "bgr",
    "fit": "fill",
    "filter": "lanczos",
    "flip_vertically": True,
    "crop": (1, 2, 20, 25),
    "mean": [0.25, 0.5, 0.75],
    "deviation": 0.5,
}


def find_params(path):
    return str(path).replace("symbol.json", "0000.params")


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
    module.export(path, find_params(path), logits)


def write_converted(path):
    nodes = [node("MatMul", "x w", "product"), node("Relu", "product", "y")]
    model = load(nodes, [port("x", ["batch", 2])], [port("y", ["batch", 2])], w=WEIGHT)
    model.save(path, find_params(path))


def write_branches(path):
    branches = {
        "then_branch": graph([node("Clip", "x _ top", "low")], "", "low", top=np.float32(4)),
        "else_branch": graph([node("MatMul", "x w", "product")], "", "product"),
    }
    inputs = [port("x", ["batch", 2]), port("clips", [], BOOL)]
    load([node("If", "clips", "y", **branches)], inputs, w=WEIGHT).save(path, find_params(path))


def write_dialects(path):
    x = Tfg.Symbol.new_variable_full("x", ["shape=[-1, 2]", "dtype=float32"], None)
    scale = Tfg.Symbol.new_variable_full("scale", ["shape=[]"], None)
    with Tfg.sym.scope(ctx_group="first", note="é"):
        scaled = Tfg.sym.multiply(x, scale, name="scaled")
    data = mx.sym.load_json(scaled.to_json())
    mx.sym.FullyConnected(data, num_hidden=2, no_bias=True, name="fc").save(str(path))


def load_pictures(folder):
    write_folder(Path(folder), 1)
    return Tfg.FolderIterator.load(folder, Tfg.PictureConverter(**CONVERTER), 1)


def write_pictures(path):
    with tempfile.TemporaryDirectory() as folder:
        model = Tfg.Model.new(Tfg.sym.relu(Tfg.sym.variable("data")))
        load_pictures(folder).adapt_model(model).save(path, find_params(path))


def make_parts(folder):
    """The parts that make_training() lacks, and the weight of each optimizer."""
    optimizers = {
        "sgd": Tfg.Sgd(learning_rate=0.1, momentum=0.9),
        "ada_grad": Tfg.AdaGrad(learning_rate=0.1),
        "adam_w": Tfg.AdamW(learning_rate=0.1),
    }
    weights = {name: Tfg.array(WEIGHT) for name in optimizers}
    for name, optimizer in optimizers.items():
        optimizer.add_weight(weights[name])
    store = Tfg.KVStore.new("local")
    store.init_key("sum", Tfg.zeros((2, 2)))
    others = {"store": store, "best": Tfg.zeros((2, 2)), "pictures": load_pictures(folder)}
    return optimizers | others, weights


def take_step(parts, weights):
    for name, weight in weights.items():
        with Tfg.record():
            loss = (weight * weight).sum()
        loss.backward()
        parts[name].step()


def write_parts(path):
    with tempfile.TemporaryDirectory() as folder:
        parts, weights = make_parts(folder)
        take_step(parts, weights)
        parts["store"].push("sum", Tfg.array(WEIGHT))
        parts["best"][...] = WEIGHT.T
        next(iter(parts["pictures"]))
        Tfg.Checkpoint(**parts).save(path)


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
    "branches-1-symbol.json": write_branches,
    "checkpoint-1.safetensors": write_checkpoint,
    "classifier-1-symbol.json": write_classifier,
    "compressed-1.npz": lambda path: Tfg.save(path, ARRAYS, format="npz-compressed"),
    "converted-1-symbol.json": write_converted,
    "dialects-1-symbol.json": write_dialects,
    "job-1.safetensors": lambda path: jobs.launch(2, "resumable", "dist_async", path, 2),
    "mxnet-1.pickle": write_pickle,
    "parts-1.safetensors": write_parts,
    "pictures-1-symbol.json": write_pictures,
    "scalar-1.npy": lambda path: Tfg.save(path, [np.float32(2.5)]),
    "scalar-1.params": lambda path: Tfg.save(path, [np.float32(2.5)]),
    "sparse-1.params": write_sparse,
}

if __name__ == "__main__":
    for name, write in WRITERS.items():
        if not (STORED / name).exists():
            write(STORED / name)
