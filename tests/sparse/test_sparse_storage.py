"""Making, reading, copying and slicing sparse arrays."""

import itertools

import numpy as np
import pytest
import scipy.sparse
from samples import SPARSE, STORAGE_TYPES, check, matrices, name_of, stored, values
from support import ENGINE, assert_same, fails, output_of, run_python
from tensorflow_g import Tfg

PAIRS = list(itertools.product(STORAGE_TYPES, repeat=2))
HUGE = (2**20, 2**30)


def assert_components(array, expected):
    assert_same(array.data, expected.data)
    assert_same(array.indices, expected.indices.astype("int64"))
    assert_same(array.indptr, expected.indptr.astype("int64"))


@pytest.mark.parametrize(("source", "target"), PAIRS)
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int8", "uint64", "bool"])
def test_every_cast(source, target, dtype):
    for dense in matrices(1, dtype):
        result = stored(dense, source).to_storage(target)
        check(result, target, dense)
        assert result.numpy().dtype == dtype
        if target != "dense":
            assert result.count_entries() == stored(dense, target).count_entries()


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_a_copy_changes_storage_dtype_and_context_at_once(source, target):
    for dense, old in zip(matrices(2), matrices(3, "int16"), strict=True):
        destination = stored(old, target, Tfg.cpu(1))
        stored(dense, source).copy_into(destination, 0)
        check(destination, target, dense)
        assert destination.context == Tfg.cpu(1)


def test_a_cast_drops_negative_zero_and_keeps_nan():
    matrix = Tfg.array([[-0.0, np.nan], [-0.0, 0]])
    assert matrix.to_storage("csr").indices.tolist() == [1]
    assert matrix.to_storage("row_sparse").indices.tolist() == [0]


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "bool"])
@pytest.mark.parametrize(("shape", "count"), [((5, 6), 40), ((3000, 70001), 30000), ((2, 2), 0)])
def test_unsorted_and_duplicate_entries_are_read_as_scipy_reads_them(dtype, shape, count):
    generator = np.random.default_rng(4)
    rows, columns = (generator.integers(0, extent, count) for extent in shape)
    data = values(generator, (count,), 1, dtype)
    expected = scipy.sparse.coo_array((data, (rows, columns)), shape).tocsr()
    assert_components(Tfg.csr_array((data, (rows, columns)), shape), expected)

    order = np.argsort(rows, kind="stable")
    indptr = np.searchsorted(rows[order], np.arange(shape[0] + 1))
    assert_components(Tfg.csr_array((data[order], columns[order], indptr), shape), expected)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32"])
@pytest.mark.parametrize("row_shape", [(), (3,), (2, 35), (0,)])
def test_duplicate_rows_are_added_up(dtype, row_shape):
    generator = np.random.default_rng(5)
    rows = generator.integers(0, 5000, 3000).astype("int32")
    data = values(generator, (3000, *row_shape), 1, dtype)
    expected = np.zeros((5000, *row_shape), dtype)
    np.add.at(expected, rows, data)
    check(Tfg.row_sparse_array((data, rows), expected.shape), "row_sparse", expected)


def test_shapes_are_inferred():
    assert Tfg.csr_array(([1, 2], [4, 0], [0, 1, 1, 2])).shape == (3, 5)
    assert Tfg.csr_array(([1, 2], ([6, 0], [1, 2]))).shape == (7, 3)
    assert Tfg.csr_array(([], [], [0, 0])).shape == (1, 0)
    assert Tfg.row_sparse_array((np.ones((2, 3, 4)), [8, 1])).shape == (9, 3, 4)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok"])
def test_scipy_round_trip(form):
    expected = scipy.sparse.csr_array(matrices(6)[0])
    for make in Tfg.array, Tfg.csr_array:
        assert_components(make(expected.asformat(form)), expected)
    for storage_type in STORAGE_TYPES:
        assert (stored(expected.toarray(), storage_type).to_scipy() != expected).nnz == 0
    check(Tfg.row_sparse_array(expected), "row_sparse", expected)


def csr(data, indices, indptr, shape=(2, 10)):
    return lambda: Tfg.csr_array((data, indices, indptr), shape)


MALFORMED = [
    (csr([2], [6], [0, 1]), "SHAPE", "“indptr” has length 2, but must have one more than the 2"),
    (csr([2], [6], [1, 1, 1]), "INDEX", "indptr[0] is 1, but must be 0"),
    (csr([2], [6], [0, 1, 2]), "INDEX", "indptr[2] is 2, but the last must be the number of"),
    (csr([2], [6], [0, 5, 1]), "INDEX", "indptr[2] is 1 after 5, but indptr must never decrease"),
    (csr([2], [6], [0, -1, 1]), "INDEX", "indptr[1] is -1 after 0"),
    (csr([2, 3], [6, 10], [0, 1, 2]), "INDEX", "indices[1] is 10, but must be at least 0 and less"),
    (csr([2], [-1], [0, 1, 1], None), "INDEX", "indices[0] is -1"),
    (csr([2], [0], [0, 1, 1], (2, 0)), "INDEX", "indices[0] is 0"),
    (csr([2], np.uint64([2**63]), [0, 1, 1]), "INDEX", "indices[0] is"),
    (csr([2, 3], [6], [0, 1, 1]), "SHAPE", "“indices” has length 1, but must have that of “data”"),
    (csr([2], [6.5], [0, 1, 1]), "DTYPE", "“indices” must hold integers, not float64"),
    (csr([[2]], [6], [0, 1, 1]), "SHAPE", "“data” must have one axis"),
    (csr([2], [6], [0, 1, 1], (2, 10, 1)), "SHAPE", "two axes"),
    (csr([2], [6], [0, 1, 1], (2, -1)), "SHAPE", "negative"),
    (lambda: Tfg.csr_array(([1, 2], ([0, 3], [0, 0])), (3, 1)), "INDEX", "rows[1] is 3"),
    (lambda: Tfg.csr_array(([1, 2], ([0, 1], [0]))), "SHAPE", "“columns” has length 1"),
    (lambda: Tfg.row_sparse_array(([[1], [2]], [0, 4]), (4, 1)), "INDEX", "indices[1] is 4"),
    (lambda: Tfg.row_sparse_array(([[1], [2]], [0])), "SHAPE", "a row for each index: (1, 1)"),
    (lambda: Tfg.row_sparse_array(([[1]], [0]), (4, 2)), "SHAPE", "a row for each index: (1, 2)"),
    (lambda: Tfg.row_sparse_array(([[1]], [[0]])), "SHAPE", "“indices” must have one axis"),
    (lambda: Tfg.row_sparse_array(()), "SHAPE", "at least one axis"),
    (lambda: Tfg.ones(2).to_storage("coo"), "INVALID_ARGUMENT", "“coo” is not a storage type"),
    (lambda: Tfg.ones(2).indices, "INVALID_ARGUMENT", "the array is dense"),
    (lambda: Tfg.row_sparse_array((2, 2)).indptr, "INVALID_ARGUMENT", "no indptr"),
    (lambda: Tfg.csr_array((2, 2)).numpy_view(), "NOT_SUPPORTED", "cannot be mapped"),
    (lambda: Tfg.ones((3, 2)).retain([0, 3]).wait(), "INDEX", "rows[1] is 3"),
]


@pytest.mark.parametrize(("make", "code", "text"), MALFORMED, ids=[row[2] for row in MALFORMED])
def test_malformed_components_are_refused(make, code, text):
    with fails(code, text):
        make()
    ENGINE.wait_all()


def test_the_mended_components_multiply():
    assert (csr([2.0], [6], [0, 1, 1])() @ Tfg.ones((10, 2))).tolist() == [[2, 2], [0, 0]]


def test_an_all_zero_matrix_has_a_whole_indptr():
    zeros = Tfg.csr_array((3, 4))
    for matrix in zeros, zeros + zeros, zeros * zeros, -zeros:
        assert matrix.indptr.tolist() == [0] * 4


def test_components_are_copies():
    matrix = Tfg.csr_array(([1, 2], [0, 1], [0, 2]))
    matrix.indices[...] = 7
    check(matrix, "csr", [[1, 2]])


SLICES = np.s_[:, 1:, :-1, 2:5, 5:2, ::2, ::-1, 4:0:-3, 100:700:7]


@pytest.mark.parametrize("storage_type", SPARSE)
def test_slices(storage_type):
    for dense in matrices(7):
        array, reference = stored(dense, storage_type), scipy.sparse.csr_array(dense)
        for index in itertools.product(SLICES, SLICES[:: 1 if dense.size < 1000 else 4]):
            check(array[index], storage_type, dense[index])
        if dense.size > 0:
            check(array[1:5, :3], storage_type, reference[1:5, :3])
            check(array[-1], "dense", dense[-1])
            check(array[0, -1], "dense", dense[0, -1])
            rows = [0, -1, 0, len(dense) // 2]
            check(array[rows], "csr" if storage_type == "csr" else "dense", reference[rows])


@pytest.mark.parametrize("storage_type", SPARSE)
def test_assignment(storage_type):
    dense, other = matrices(8)[0], matrices(9)[0]
    array = stored(dense, storage_type)
    for index, value in [(np.s_[2:4], 5), (1, other[0]), (np.s_[:, 3], 0), ([0, 6], 2)]:
        dense[index] = array[index] = value
        check(array, storage_type, dense)
    for source in STORAGE_TYPES:
        array[...] = 0
        array[:] = stored(other, source)
        check(array, storage_type, other)


@pytest.mark.parametrize("storage_type", STORAGE_TYPES)
def test_retain(storage_type):
    generator = np.random.default_rng(10)
    for dense in matrices(10):
        for count in 0, len(dense) // 2, 3 * len(dense):
            rows = generator.integers(0, max(len(dense), 1), count)
            result = stored(dense, storage_type).retain(rows)
            check(result, "row_sparse", dense * np.isin(np.arange(len(dense)), rows)[:, None])
            if dense.size > 0:
                assert_same(result.indices, np.unique(rows))


@pytest.mark.parametrize("dtype", ["int64", "uint8", "float32", "bool"])
@pytest.mark.parametrize("shape", [(), (0,), (5, 4), (50000,)])
def test_unique(dtype, shape):
    numbers = np.asarray(np.random.default_rng(11).integers(-300, 300, shape)).astype(dtype)
    assert_same(Tfg.array(numbers).unique(), np.unique(numbers))


def test_unique_merges_nans_and_zeros():
    assert_same(Tfg.array([np.nan, 0.0, -0.0, np.nan, -1]).unique(), np.array([-1, 0, np.nan]))


def test_a_huge_matrix_works_until_it_would_have_to_be_dense():
    matrix = Tfg.csr_array(([2.0, 3.0], ([5, 5], [2**30 - 1, 0])), HUGE)
    assert (matrix * matrix + abs(matrix)).sum().item() == 18
    assert matrix[5:6, 1:].indices.tolist() == [2**30 - 2]
    assert repr(matrix) == f"[...]\n<NDArray csr float64 {HUGE} cpu(0)>"
    for action in matrix.numpy, matrix.to_bytes, lambda: Tfg.exp(matrix), lambda: matrix + 1:
        with fails("OUT_OF_MEMORY", f"the dense form of a sparse array of shape {HUGE}"):
            action()


@pytest.mark.parametrize("storage_type", SPARSE)
def test_a_huge_array_is_emptied_but_not_filled(storage_type):
    shape = (2**20, 2**20)
    for index in ..., np.s_[:], np.s_[0:, :]:
        array = Tfg.csr_array(([2.0], ([5], [7])), shape).to_storage(storage_type)
        with fails("OUT_OF_MEMORY", f"the dense form of a sparse array of shape {shape}"):
            array[index] = 1
        assert array.sum().item() == 2
        array[index] = 0
        assert array.count_entries() == 0


FALLBACKS = """
    x = Tfg.csr_array([[0.0, 1.0]])
    for _ in range(3):
        results = Tfg.exp(x), Tfg.exp(x.to_storage("row_sparse")), Tfg.sin(x), x[0], x * x
    print(results[0].storage_type.value_nick, results[0].tolist()[0][0])
"""


def test_the_fallback_warns_once_for_each_signature():
    process = run_python(FALLBACKS)
    warnings = [line for line in process.stderr.splitlines() if line]
    assert process.stdout == "dense 1.0\n" and len(warnings) == 2
    assert "exp has no sparse kernel for this call on (csr)" in warnings[0]
    assert "(row_sparse)" in warnings[1]
    assert output_of(FALLBACKS, TFG_FALLBACK_WARNINGS="0") == "dense 1.0"


def test_a_program_turns_the_fallback_warnings_off_and_on():
    process = run_python("""
        settings, x = Tfg.Engine.get_default().props, Tfg.csr_array([[0.0, 1.0]])
        settings.fallback_warnings = False
        Tfg.exp(x), Tfg.cos(x)
        settings.fallback_warnings = True
        Tfg.exp(x)
    """)
    assert process.stderr.count("no sparse kernel") == process.stderr.count("exp has no") == 1


def test_memory_goes_back_to_the_pool():
    context = Tfg.cpu(5)
    matrix = stored(matrices(12)[-1], "csr", context)
    ENGINE.wait_all()
    before = context.props.memory_in_use
    assert before >= matrix.count_entries() * 12
    for storage_type in STORAGE_TYPES:
        assert name_of(matrix.to_storage(storage_type) * 2) == storage_type
    ENGINE.wait_all()
    assert context.props.memory_in_use == before
