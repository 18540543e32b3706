"""Sparse arrays on GPUs, and what crosses the bus for them. These tests need no SciPy."""

import contextlib
import ctypes
import os

import numpy as np
import pytest
from support import ENGINE, assert_same, fails
from tensorflow_g import Tfg

N_ROWS, WIDTH = 2000, 16
TABLE_BYTES = N_ROWS * WIDTH * 4


@pytest.fixture(autouse=True)
def _on_gpu(gpu, may_fall_back):
    with gpu:
        yield


@contextlib.contextmanager
def copying_less_than_a_table():
    """Only the stand-in counts."""
    if os.environ.get("TFG_TEST_HARDWARE"):
        yield
        return

    count = ctypes.CDLL(os.environ["TFG_CUDA_MODULE"]).stand_in_count_bytes_copied
    count.restype = ctypes.c_long
    ENGINE.wait_all()
    before = count()
    yield
    ENGINE.wait_all()
    assert 0 < count() - before < TABLE_BYTES / 8


@pytest.mark.parametrize("storage_type", ["row_sparse", "csr"])
@pytest.mark.parametrize("home", ["cpu", "same", "other"])
def test_a_copy_with_casts_moves_only_the_components(gpus, storage_type, home):
    table = np.zeros((N_ROWS, WIDTH), "f")
    table[[3, 700, 1999]] = np.random.default_rng(0).integers(-4, 5, (3, WIDTH)) / 2
    # Wide, since a CSR matrix has a number for each row.
    table = table.T if storage_type == "csr" else table
    context = {"cpu": Tfg.cpu(1), "same": gpus[0], "other": gpus[1]}[home]
    sparse = Tfg.zeros(table.shape, dtype="int16", context=context).to_storage(storage_type)
    source, back = Tfg.array(table), Tfg.ones(table.shape, dtype="float64")
    with copying_less_than_a_table():
        source.copy_into(sparse, 0)
        sparse.copy_into(back, 0)
    assert_same(sparse, table.astype("int16"))
    assert_same(back, np.trunc(table, dtype="d"))


@pytest.mark.parametrize("kind", ["embedding", "csr"])
@pytest.mark.parametrize("weight_type", ["dense", "row_sparse"])
@pytest.mark.parametrize(("n_replicas", "store"), [(1, None), (2, "local"), (2, "device")])
def test_a_lazy_step_moves_only_the_rows_of_the_batch(gpus, kind, weight_type, n_replicas, store):
    sym, random = Tfg.sym, np.random.default_rng(1)
    x, weight = sym.variable("x"), sym.variable("weight", storage_type=weight_type)
    scores = x @ weight if kind == "csr" else sym.embedding(x, weight, sparse_gradient=True)
    loss = sym.squared_error(scores, sym.variable("label"))
    expected, velocity = random.random((N_ROWS, WIDTH), "f"), np.zeros((N_ROWS, WIDTH))
    module = Tfg.Module(loss, "x", "label", gpus[:n_replicas])
    module.set_parameters({"weight": expected})
    module.set_optimizer(Tfg.Sgd(learning_rate=0.1, momentum=0.5, weight_decay=2), store)

    for step in range(3):
        ids, labels = random.integers(0, 9, 6) * 200, random.random((6, WIDTH), "f")
        matrix = (ids[:, None] == np.arange(N_ROWS)).astype("f")
        with Tfg.cpu(0):
            data = Tfg.array(matrix).to_storage("csr") if kind == "csr" else Tfg.array(ids)
            batch = [data, Tfg.array(labels)]
        # The first step binds the module, which uploads the table.
        with copying_less_than_a_table() if step > 0 else contextlib.nullcontext():
            module.forward(batch, True)
            module.backward()
            module.update()

        rows = matrix.any(axis=0)
        gradient = matrix.T @ (matrix @ expected - labels) * 2 / labels.size + 2 * expected
        velocity[rows] = 0.5 * velocity[rows] + gradient[rows]
        expected[rows] -= 0.1 * velocity[rows]

    for executor in map(module.get_executor, range(n_replicas)):
        np.testing.assert_allclose(executor.get_array("weight").numpy(), expected, atol=1e-5)


def test_a_store_on_a_gpu_moves_only_the_rows_that_are_pulled(gpus):
    table = np.random.default_rng(2).random((N_ROWS, WIDTH), "f")
    store, pulled = Tfg.KVStore.new("device"), Tfg.zeros(table.shape, context=gpus[1])
    store.init_key("table", Tfg.array(table))
    with copying_less_than_a_table():
        store.row_sparse_pull("table", [pulled], [Tfg.array([[1999, 4], [4, 0]])])
    table[np.setdiff1d(range(N_ROWS), [0, 4, 1999])] = 0
    assert_same(pulled, table)


@pytest.mark.parametrize(("n_rows", "row"), [(4, 4), (4, -1), (0, 0)])
def test_a_row_out_of_range_fails_the_result(n_rows, row):
    bounds = f"[0] is {row}, but must be at least 0 and less than {n_rows}"
    with fails("INDEX", f"indices{bounds}"):
        Tfg.row_sparse_array((np.ones((1, 2), "f"), [row]), (n_rows, 2))
    with fails("INDEX", f"rows{bounds}"):
        Tfg.ones((n_rows, 2)).retain([row]).wait()
