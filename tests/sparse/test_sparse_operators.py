"""Operators on sparse arrays, against SciPy and against our dense kernels."""

import itertools
import operator

import numpy as np
import pytest
from gi.repository import GLib
from samples import SPARSE, STORAGE_TYPES, check, check_operation, matrices, stored, values
from scipy.sparse import csr_array
from support import ENGINE, engine_with, output_of
from tensorflow_g import Tfg

BOTH_WAYS = list(itertools.product([False, True], repeat=2))


@pytest.fixture(params=range(ENGINE.props.cpu_level + 1))
def _every_cpu_level(request):
    with engine_with(cpu_level=Tfg.CpuLevel(request.param)):
        yield


@pytest.mark.parametrize("storage_type", SPARSE)
@pytest.mark.parametrize(
    "name",
    [
        "arcsin",
        "arcsinh",
        "arctan",
        "arctanh",
        "ceil",
        "expm1",
        "floor",
        "log1p",
        "sign",
        "sin",
        "sinh",
        "sqrt",
        "tan",
        "tanh",
        "trunc",
    ],
)
def test_maps_that_scipy_has(storage_type, name):
    for dense in matrices(1):
        dense = (abs(dense) if name == "sqrt" else dense) / np.float32(5)
        expected = getattr(csr_array(dense), name)()
        check_operation(getattr(Tfg, name), [dense], [storage_type], storage_type, expected, 1e-5)


@pytest.mark.parametrize("storage_type", SPARSE)
def test_no_function_of_one_array_changes_its_values_for_sparse_storage(storage_type):
    dense = matrices(2)[0] / np.float32(5)
    kept = set()
    for name in Tfg.OperatorInfo.list_names():
        info = Tfg.OperatorInfo.lookup(name)
        if info.get_inputs() != ["x"]:
            continue
        try:
            expected = Tfg.invoke(name, [Tfg.array(dense)], None).numpy()
        except GLib.Error:
            continue
        result = Tfg.invoke(name, [stored(dense, storage_type)], None)
        check(result, storage_type if result.storage_type else "dense", expected, 1e-5)
        kept |= {name} if result.storage_type else set()
    assert kept >= {"abs", "negative", "relu", "square", "erf", "gelu", "round", "isnan", "copy"}


def clip(x, low, high):
    return x.clip(low, high) if isinstance(x, np.ndarray) else Tfg.clip(x, min=low, max=high)


WITH_NUMBERS = [
    (lambda x: x * 3, True),
    (lambda x: -2.5 * x, True),
    (lambda x: x / 4, True),
    (lambda x: x**2, True),
    (lambda x: x + 0, True),
    (lambda x: clip(x, -1, 2), True),
    (lambda x: x.astype("int16"), True),
    (lambda x: x + 1, False),
    (lambda x: x**0, False),
    (lambda x: clip(x, 1, 2), False),
    (lambda x: x * np.inf, False),
    (lambda x: x / 0, False),
    (lambda x: 1 / x, False),
]


@pytest.mark.parametrize("storage_type", SPARSE)
@pytest.mark.parametrize(("function", "keeps"), WITH_NUMBERS)
def test_numbers_keep_the_storage_only_if_they_keep_zero(storage_type, function, keeps):
    for dense in matrices(3):
        with np.errstate(all="ignore"):
            expected = function(dense)
        result_type = storage_type if keeps else "dense"
        check_operation(function, [dense], [storage_type], result_type, expected)


BINARY = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": csr_array.multiply,
    "maximum": csr_array.maximum,
    "minimum": csr_array.minimum,
}


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize("types", list(itertools.product(STORAGE_TYPES, repeat=2))[1:])
def test_two_arrays(name, types):
    if "dense" not in types:
        result_type = types[0]
    else:
        result_type = max(types, key="dense".__ne__) if name == "multiply" else "dense"
    for a, b in zip(matrices(4), matrices(5, "int16"), strict=True):
        for left, right in (a, b), (b, a), (a, a), (a, a * 0), (b * 0, b):
            expected = BINARY[name](csr_array(left), csr_array(right))
            check_operation(getattr(Tfg, name), [left, right], types, result_type, expected)


@pytest.mark.parametrize("storage_type", SPARSE)
def test_a_dense_operand_broadcasts(storage_type):
    generator = np.random.default_rng(6)
    for a in matrices(6):
        for shape in (), a.shape[1:], (1, a.shape[1]), (a.shape[0], 1):
            b = np.asarray(generator.integers(-3, 4, shape), "float32")
            types = [storage_type, "dense"]
            check_operation(operator.mul, [a, b], types, storage_type, a * b)
            check_operation(operator.sub, [a, b], types, "dense", a - b)
            check_operation(operator.sub, [b, a], types[::-1], "dense", b - a)


@pytest.mark.parametrize("types", list(itertools.product(STORAGE_TYPES, repeat=2))[1:])
def test_in_place(types):
    for a, b in zip(matrices(7), matrices(8), strict=True):
        x, y = stored(a, types[0]), stored(b, types[1])
        x += y
        x *= x
        x -= y
        x /= 2
        check(x, types[0], ((a + b) ** 2 - b) / 2)
        check(y, types[1], b)


def test_zero_times_infinity_is_nan_between_sparse_arrays():
    a, b = csr_array([[np.inf, 1, 0]]), csr_array([[0.0, 0, 2]])
    product = Tfg.array(a) * Tfg.array(b)
    check(product, "csr", a.multiply(b))
    assert product.count_entries() == 1


def multiply(turn_a=False, turn_b=False):
    return lambda a, b: Tfg.matmul(a, b, transpose_a=turn_a, transpose_b=turn_b)


@pytest.mark.usefixtures("_every_cpu_level")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_csr_times_dense_of_every_width(dtype):
    generator = np.random.default_rng(9)
    a = values(generator, (23, 31), 0.3, dtype)
    for width in [*range(1, 20), 31, 32, 33, 64, 100, 128, 255, 300]:
        b = values(generator, (31, width), 1, dtype)
        check(stored(a, "csr") @ Tfg.array(b), "dense", csr_array(a) @ b)

    # A table beyond the cache, whose rows are prefetched.
    a, b = values(generator, (50, 3000), 0.05, dtype), values(generator, (3000, 70), 1, dtype)
    check(stored(a, "csr") @ Tfg.array(b), "dense", csr_array(a) @ b)


@pytest.mark.parametrize(("turn_a", "turn_b"), BOTH_WAYS)
@pytest.mark.parametrize("other_type", STORAGE_TYPES)
def test_products(turn_a, turn_b, other_type):
    generator = np.random.default_rng(10)
    for matrix in matrices(10):
        a = csr_array(matrix).T if turn_a else csr_array(matrix)
        b = values(generator, (a.shape[1], 5), 0.7)
        operands = [matrix, b.T.copy() if turn_b else b]
        result_type = "row_sparse" if turn_a else "dense"
        check_operation(multiply(turn_a, turn_b), operands, ["csr", other_type], result_type, a @ b)
        check_operation(
            multiply(not turn_b, not turn_a), operands[::-1], ["dense", "csr"], "dense", (a @ b).T
        )


def test_products_with_vectors_halves_and_layers():
    generator = np.random.default_rng(11)
    for a in matrices(11)[:-1]:
        row, column = (values(generator, (extent,)) for extent in a.shape)
        reference = csr_array(a)
        check_operation(multiply(), [a, column], ["csr", "dense"], "dense", reference @ column)
        check_operation(multiply(), [row, a], ["dense", "csr"], "dense", reference.T @ row)
        check_operation(multiply(True), [a, row], ["csr", "dense"], "row_sparse", reference.T @ row)
        halves = [a.astype("float16"), column.astype("float16")]
        check_operation(multiply(), halves, ["csr", "dense"], "dense", reference @ column)

        weight, bias = values(generator, (3, a.shape[1])), values(generator, (3,))
        types = ["csr", "dense", "dense"]
        expected = reference @ weight.T + bias
        check_operation(Tfg.fully_connected, [a, weight, bias], types, "dense", expected)


def test_the_transposed_product_stores_only_the_columns_in_use():
    matrix = Tfg.csr_array(([1.0, 2.0, 3.0], ([0, 1, 1], [2**32, 7, 2**32])), (2, 2**33))
    product = Tfg.matmul(matrix, Tfg.array([[1.0], [10.0]]), transpose_a=True)
    assert (product.indices.tolist(), product.data.tolist()) == ([7, 2**32], [[20], [31]])


def test_transpose():
    for dense in matrices(12):
        check_operation(lambda x: x.T, [dense], ["csr"], "csr", csr_array(dense).T)


@pytest.mark.parametrize("storage_type", SPARSE)
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "uint8", "bool"])
@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_sums(storage_type, dtype, axis):
    samples = [*matrices(13, dtype), values(np.random.default_rng(13), (700, 200), 1, dtype)]
    for dense, keepdims in itertools.product(samples, [False, True]):
        sums = csr_array(dense.astype("float64")).sum(axis)
        sums = np.reshape(sums, dense.sum(axis, keepdims=keepdims).shape)
        for name in "sum", "mean":
            with np.errstate(all="ignore"):
                count = dense.size if axis is None else dense.shape[axis]
                expected = sums / np.float64(count) if name == "mean" else sums

            def reduce(x, name=name, keepdims=keepdims):
                return getattr(Tfg, name)(x, axis=axis, keepdims=keepdims)

            tolerance = 1e-3 if dtype == "float16" else 1e-6
            check_operation(reduce, [dense], [storage_type], "dense", expected, tolerance)


@pytest.mark.parametrize("storage_type", SPARSE)
def test_norm(storage_type):
    for dense in matrices(14):
        expected = np.sqrt(csr_array(dense).power(2).sum())
        check_operation(Tfg.norm, [dense], [storage_type], "dense", expected, 1e-5)


def test_rows_may_have_any_rank():
    dense = values(np.random.default_rng(15), (9, 3, 4), 0.8)
    array = stored(dense, "row_sparse")
    for axis in 0, 1, (0, 2), (1, 2):
        check(Tfg.sum(array, axis=axis), "dense", dense.sum(axis))
    check(array[1::2, ::-1, 1:3], "row_sparse", dense[1::2, ::-1, 1:3])
    check(array * Tfg.array(dense[:, :1]), "row_sparse", dense * dense[:, :1])
    check(array + array, "row_sparse", dense * 2)


@pytest.mark.parametrize("storage_type", SPARSE)
@pytest.mark.parametrize("request_", [Tfg.GradRequest.WRITE, Tfg.GradRequest.ADD])
def test_gradients_pass_through_sparse_arrays(storage_type, request_):
    dense = matrices(16)[0]
    x = stored(dense, storage_type)
    x.attach_grad(request_)
    for _ in range(2):
        with Tfg.record():
            y = Tfg.square(x * 3)[1:] + x[1:]
        y.backward()
    expected = (18 * dense + 1) * (np.arange(7) > 0)[:, None]
    check(x.grad, storage_type, expected * (2 if request_ == Tfg.GradRequest.ADD else 1))


def test_calls_with_dense_results_have_kernels_too():
    """The fallback would give the same values, and a warning."""
    script = """
        dense, rows = Tfg.ones((3, 3)), Tfg.array([0, 2])
        csr, row_sparse = dense.to_storage("csr"), dense.to_storage("row_sparse")
        results = [csr @ dense, dense @ csr, csr @ row_sparse, Tfg.fully_connected(csr, dense)]
        results += [Tfg.embedding(rows, row_sparse), row_sparse[rows]]
        for x in csr, row_sparse:
            results += [x + dense, dense - x, x.sum(axis=0), x.mean(axis=1), Tfg.norm(x)]
            Tfg.Adam().update("w", dense, x)
        print(all(result.wait() for result in results))
    """
    assert output_of(script) == "True"
