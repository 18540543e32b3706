"""Row-sparse gradients, lazy updates, stores and custom operators."""

import numpy as np
import pytest
from samples import STORAGE_TYPES, check, matrices, name_of, stored, values
from support import ENGINE, fails
from tensorflow_g import Tfg


@pytest.mark.parametrize("weight_type", ["dense", "row_sparse"])
@pytest.mark.parametrize("gradient_type", ["dense", "row_sparse"])
@pytest.mark.parametrize("request_", [Tfg.GradRequest.WRITE, Tfg.GradRequest.ADD])
def test_an_embeddings_gradient(weight_type, gradient_type, request_):
    generator = np.random.default_rng(1)
    table = values(generator, (5000, 24), 0.9)
    weight = stored(table, weight_type)
    weight.attach_grad(request_, gradient_type)
    expected = np.zeros_like(table)
    for shape in (40, 30), (3,), (0,), (5,):
        indices = generator.integers(0, 5000, (2, *shape))
        head = values(generator, (*shape, 24))
        with Tfg.record():
            a, b = (Tfg.embedding(Tfg.array(i), weight, sparse_gradient=True) for i in indices)
            difference = a - b
        difference.backward(Tfg.array(head))

        expected *= request_ == Tfg.GradRequest.ADD
        np.add.at(expected, indices[0], head)
        np.add.at(expected, indices[1], -head)
        check(difference, "dense", table[indices[0]] - table[indices[1]])
        check(weight.grad, gradient_type, expected)
        if (gradient_type, request_) == ("row_sparse", Tfg.GradRequest.WRITE):
            assert weight.grad.indices.tolist() == np.unique(indices).tolist()


def test_a_linear_models_gradient_has_the_batchs_columns():
    batch = matrices(2)[0] * (np.arange(9) % 2).astype("float32")
    weight = Tfg.ones((9, 2))
    weight.attach_grad(storage_type="row_sparse")
    with Tfg.record():
        scores = stored(batch, "csr") @ weight
    scores.backward()
    check(weight.grad, "row_sparse", batch.T @ np.ones((7, 2)))
    assert weight.grad.indices.tolist() == np.flatnonzero(batch.any(axis=0)).tolist()


def sgd(weight, gradient, state, _step):
    state[0] = 0.5 * state[0] + gradient
    return weight - 0.1 * state[0]


def adam(weight, gradient, state, step):
    state[0] = 0.9 * state[0] + 0.1 * gradient
    state[1] = 0.999 * state[1] + 0.001 * gradient**2
    root = np.sqrt(state[1] / (1 - 0.999**step)) + 1e-8
    return weight - 0.1 * state[0] / (1 - 0.9**step) / root


def adagrad(weight, gradient, state, _step):
    state[0] += gradient**2
    return weight - 0.1 * gradient / (np.sqrt(state[0]) + 1e-10)


OPTIMIZERS = [
    (lambda **settings: Tfg.Sgd(momentum=0.5, **settings), sgd),
    (Tfg.Adam, adam),
    (Tfg.AdaGrad, adagrad),
]


@pytest.mark.parametrize(("make", "formula"), OPTIMIZERS, ids=["sgd", "adam", "adagrad"])
@pytest.mark.parametrize("lazy", [True, False])
@pytest.mark.parametrize("weight_type", ["dense", "row_sparse"])
@pytest.mark.parametrize(
    ("dtype", "shape"), [("float32", (2000, 37)), ("float64", (9,)), ("float16", (9, 2, 2))]
)
def test_updates(make, formula, lazy, weight_type, dtype, shape):
    generator = np.random.default_rng(3)
    expected = values(generator, shape, 0.9, "float64")
    weight = stored(expected.astype(dtype), weight_type)
    optimizer = make(learning_rate=0.1, weight_decay=0.125, lazy_update=lazy)
    states = np.zeros((2, *shape))
    for step, density in enumerate([0.9, 0, 0.9, 0.9], 1):
        gradient = values(generator, shape, density, dtype)
        optimizer.update("w", weight, stored(gradient, "row_sparse"))

        rows = gradient.reshape(shape[0], -1).any(axis=1) | (not lazy)
        state = states[:, rows]
        expected[rows] = formula(expected[rows], gradient[rows] + expected[rows] / 8, state, step)
        states[:, rows] = state
    check(weight, weight_type, expected, 1e-2 if dtype == "float16" else 1e-4)


def test_a_bad_batch_leaves_the_table_alone():
    weight = Tfg.ones((4, 2))
    weight.attach_grad(storage_type="row_sparse")
    optimizer = Tfg.Sgd(learning_rate=1)
    optimizer.add_weight(weight)
    for index in 9, 2:
        with Tfg.record():
            loss = Tfg.embedding(Tfg.array([index]), weight, sparse_gradient=True).sum()
        loss.backward()
        optimizer.step()
    with fails("INDEX", "9"):
        ENGINE.wait_all()
    assert weight.tolist() == [[1, 1], [1, 1], [0, 0], [1, 1]]


@pytest.mark.parametrize("value_type", ["dense", "row_sparse"])
@pytest.mark.parametrize("kind", ["local", "device"])
def test_a_store_sums_rows_across_contexts(value_type, kind):
    generator = np.random.default_rng(4)
    store = Tfg.KVStore.new(kind)
    store.init_key("w", stored(values(generator, (300, 5)), value_type, Tfg.cpu(1)))
    mixes = ["row_sparse"] * 3, ["row_sparse"], STORAGE_TYPES[::-1], ["row_sparse"] * 2
    for types in mixes:
        terms = [values(generator, (300, 5), 0.5) for _ in types]
        store.push("w", [stored(terms[i], name, Tfg.cpu(i)) for i, name in enumerate(types)])

        rows = [generator.integers(0, 300, shape) for shape in [(20, 9), (0,), (2000,)]]
        outputs = [Tfg.row_sparse_array((300, 5), context=Tfg.cpu(i)) for i in range(3)]
        store.row_sparse_pull("w", outputs, [Tfg.array(ids, None, Tfg.cpu(2)) for ids in rows])
        for output, ids in zip(outputs, rows, strict=True):
            check(output, "row_sparse", sum(terms) * np.isin(np.arange(300), ids)[:, None])
            assert output.indices.tolist() == np.unique(ids).tolist()


def test_rows_are_pulled_into_the_array_that_was_pushed():
    store = Tfg.KVStore.new("local")
    store.init_key("w", Tfg.ones((4, 1)).to_storage("row_sparse"))
    store.set_optimizer(Tfg.Sgd(learning_rate=1, weight_decay=0.5))
    array = Tfg.row_sparse_array(([[2], [3]], [0, 3]), (4, 1), "float32")
    store.push("w", [array, array])
    store.row_sparse_pull("w", array, Tfg.array([3, 1, 3]))
    check(array, "row_sparse", [[0], [1], [0], [-5.5]])


def test_a_store_refuses_bad_rows():
    store = Tfg.KVStore.new("local")
    store.init_key("w", Tfg.ones((4, 1)))
    output, rows = Tfg.row_sparse_array((4, 1)), Tfg.array([4])
    with fails("INVALID_ARGUMENT", "not 2"):
        store.row_sparse_pull("w", output, [rows, rows])
    with fails("DTYPE", "integers"):
        store.row_sparse_pull("w", output, Tfg.ones(1))
    store.row_sparse_pull("w", output, rows)
    with fails("INDEX", "rows[0] is 4"):
        output.wait()


class Doubler(Tfg.CustomOp):
    def do_forward(self, call):
        self.seen = [name_of(call.inputs[0]), name_of(call.outputs[0])]
        call.assign(0, call.inputs[0] * 2)

    def do_backward(self, call):
        self.seen += [name_of(call.output_grads[0]), name_of(call.input_grads[0])]
        call.assign(0, call.output_grads[0] * 2)


class SparseDoubler(Doubler):
    def do_infer(self, call):
        storage_type = call.get_input_storage_type(0)
        call.set_input_storage_type(0, storage_type)
        call.set_output_storage_type(0, storage_type)
        call.set_input_grad_storage_type(0, Tfg.StorageType.ROW_SPARSE)


@pytest.mark.parametrize("storage_type", STORAGE_TYPES)
@pytest.mark.parametrize("kind", [Doubler, SparseDoubler])
def test_a_custom_operator_sees_dense_arrays_unless_it_infers_others(storage_type, kind):
    dense, head = matrices(5)[0], matrices(6)[0]
    operator, x = kind(), stored(dense, storage_type)
    x.attach_grad()
    with Tfg.record():
        y = operator(x)
    y.backward(stored(head, "csr"))

    seen, gradient = ("dense", "dense") if kind is Doubler else (storage_type, "row_sparse")
    check(y, seen, dense * 2)
    check(x.grad, storage_type, head * 2)
    assert operator.seen == [seen, seen, "dense", gradient]
