"""The tests of sparse arrays, with a GPU as the default context."""

import numpy as np
import pytest
from tensorflow_g import Tfg

pytest.importorskip("scipy")

import test_sparse_operators as operators
import test_sparse_storage as storage
import test_sparse_training as training
from samples import SPARSE, check, stored, values


@pytest.fixture(autouse=True)
def _on_gpu(gpu, may_fall_back):
    # Making the samples is not what is tested.
    may_fall_back |= {"csr_from_components", "csr_from_coordinates"}
    with gpu:
        yield


@pytest.fixture
def _every_cpu_level():
    """A GPU has one."""


test_a_cast_drops_negative_zero_and_keeps_nan = (
    storage.test_a_cast_drops_negative_zero_and_keeps_nan
)
test_assignment = storage.test_assignment
test_retain = storage.test_retain
test_unique_merges_nans_and_zeros = storage.test_unique_merges_nans_and_zeros
test_csr_times_dense_of_every_width = operators.test_csr_times_dense_of_every_width
test_products = operators.test_products
test_products_with_vectors_halves_and_layers = (
    operators.test_products_with_vectors_halves_and_layers
)
test_the_transposed_product = operators.test_the_transposed_product_stores_only_the_columns_in_use
test_an_embeddings_gradient = training.test_an_embeddings_gradient
test_a_linear_models_gradient = training.test_a_linear_models_gradient_has_the_batchs_columns
test_a_bad_batch_leaves_the_table_alone = training.test_a_bad_batch_leaves_the_table_alone


@pytest.mark.parametrize("storage_type", SPARSE)
@pytest.mark.parametrize("dtype", ["float32", "float16", "uint64", "bool"])
def test_casts(storage_type, dtype):
    for dense in storage.matrices(0, dtype):
        sparse = Tfg.array(dense).to_storage(storage_type)
        check(sparse, storage_type, dense)
        check(sparse.to_storage("dense"), "dense", dense)
        is_stored = dense != 0 if storage_type == "csr" else dense.any(axis=1)
        assert sparse.count_entries() == is_stored.sum()


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("row_shape", [(), (2, 35), (0,)])
def test_duplicate_rows_are_added_up(dtype, row_shape):
    storage.test_duplicate_rows_are_added_up(dtype, row_shape)


@pytest.mark.parametrize("shape", [(), (0,), (70, 9)])
def test_unique(shape):
    storage.test_unique("int64", shape)


@pytest.mark.parametrize(("make", "formula"), training.OPTIMIZERS, ids=["sgd", "adam", "adagrad"])
@pytest.mark.parametrize(
    ("lazy", "weight_type"), [(True, "dense"), (False, "dense"), (True, "row_sparse")]
)
@pytest.mark.parametrize(
    ("dtype", "shape"), [("float32", (50, 37)), ("float64", (9,)), ("float16", (9, 2, 2))]
)
def test_updates(make, formula, lazy, weight_type, dtype, shape):
    training.test_updates(make, formula, lazy, weight_type, dtype, shape)


@pytest.mark.parametrize("storage_type", SPARSE)
def test_sums_with_dense_arrays(storage_type):
    random = np.random.default_rng(0)
    a, b = values(random, (7, 9), 0.3), values(random, (7, 9))
    sparse, total = stored(a, storage_type), Tfg.array(b)
    total += sparse
    check(total, "dense", a + b)
    check(sparse - Tfg.array(b[0], "float64"), "dense", a - b[0])
