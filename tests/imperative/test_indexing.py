"""Indexing and assignment against NumPy's, on seeded random indices."""

import numpy as np
import pytest
from gi.repository import GLib, Tfg
from support import fails

DTYPES = ("float32", "float64", "float16", "int64", "int16", "uint8", "bool")
SEEDS = range(8)
CASES_PER_SEED = 120


def spell(index):
    """The text and the arrays for a NumPy index."""

    def word(item):
        if isinstance(item, slice):
            return f"{item.start}:{item.stop}:{item.step}"
        return "?" if isinstance(item, np.ndarray) else "..." if item is ... else str(item)

    arrays = [Tfg.array(item) for item in index if isinstance(item, np.ndarray)]
    return ", ".join(map(word, index)), arrays


def random_slice(random, extent):
    begin, end = (
        None if random.random() < 0.6 else int(random.integers(-extent - 2, extent + 3))
        for _ in range(2)
    )
    return slice(begin, end, [None, None, None, 1, -1, 2, -2, 3][random.integers(8)])


def random_item(random, extents, length):
    """An item for the first of these axes, and how many of them it applies to."""
    kind = random.choice(["slice", "integer", "array", "mask"], p=[0.45, 0.25, 0.22, 0.08])
    if kind == "mask":
        n_axes = random.integers(min(len(extents), 2) + 1)
        return np.array(random.random(extents[:n_axes]) < 0.6), n_axes
    if kind == "slice" or extents[0] == 0:
        return random_slice(random, extents[0]), 1
    if kind == "integer":
        return int(random.integers(-extents[0], extents[0])), 1
    shape = [(length,), (length,), (2, 1), ()][random.integers(4)]
    return np.array(random.integers(-extents[0], extents[0], shape)), 1


def random_index(random, shape):
    index, rest, length = [], shape, random.integers(4)
    while rest and random.random() < 0.9:
        if random.random() < 0.15 and not any(item is ... for item in index):
            item, n_axes = ..., random.integers(len(rest) + 1)
        else:
            item, n_axes = random_item(random, rest, length)
        index.append(item)
        rest = rest[n_axes:]
    index += [slice(None)] * len(rest) * any(item is ... for item in index)
    for _ in range(random.choice(3, p=[0.7, 0.2, 0.1])):
        index.insert(random.integers(len(index) + 1), None)
    return tuple(index)


def random_cases(seed, dtypes):
    """Arrays, each with an index that NumPy accepts."""
    random = np.random.default_rng(seed)
    for _ in range(CASES_PER_SEED):
        extents = random.choice(6, random.integers(5), p=[0.03, 0.12, 0.25, 0.25, 0.2, 0.15])
        data = np.array(random.integers(100, size=tuple(extents)), random.choice(dtypes))
        index = random_index(random, data.shape)
        try:
            data[index]
        except IndexError:
            with pytest.raises(GLib.Error):
                Tfg.array(data).index_full(*spell(index))
        else:
            yield random, data, index


def random_values(random, shape, dtype):
    """Values that broadcast to this shape."""
    shape = [1 if random.random() < 0.2 else extent for extent in shape]
    kept = random.integers(len(shape) + 1) if random.random() < 0.3 else 0
    return np.array(random.uniform(0, 100, shape[kept:]), dtype)


def assert_same(actual, expected, index=None):
    actual = actual.numpy()
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), index
    np.testing.assert_array_equal(actual, expected, repr(index))


@pytest.mark.parametrize("seed", SEEDS)
def test_indexing_matches_numpy(seed):
    for _, data, index in random_cases(seed, DTYPES):
        assert_same(Tfg.array(data).index_full(*spell(index)), data[index], index)


@pytest.mark.parametrize("seed", SEEDS)
def test_assignment_matches_numpy(seed):
    for random, data, index in random_cases(seed, DTYPES):
        x = Tfg.array(data)
        values = random_values(random, data[index].shape, random.choice(DTYPES))
        x.assign_full(*spell(index), Tfg.array(values))
        data[index] = np.broadcast_to(values, data[index].shape)
        assert_same(x, data, index)


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_gradient_of_indexing_reaches_the_selected_elements(seed):
    for random, data, index in random_cases(seed, ["float64"]):
        x = Tfg.array(data)
        x.attach_grad()
        with Tfg.record():
            y = x.index_full(*spell(index))
        head = np.array(random.integers(1, 9, data[index].shape), float)
        Tfg.backward([y], [Tfg.array(head)])

        sources = np.arange(data.size).reshape(data.shape)[index]
        expected = np.bincount(np.ravel(sources), head.ravel(), data.size + 1)[:-1]
        assert_same(x.grad, expected.astype(float).reshape(data.shape), index)


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_gradient_of_assignment_reaches_the_elements_that_remain(seed):
    for random, data, index in random_cases(seed, ["float64"]):
        values = random_values(random, data[index].shape, float)
        leaves = [Tfg.array(data), Tfg.array(values)]
        for leaf in leaves:
            leaf.attach_grad()
        with Tfg.record():
            y = leaves[0] + 0
            y.assign_full(*spell(index), leaves[1])
        head = np.array(random.integers(1, 9, data.shape), float)
        Tfg.backward([y], [Tfg.array(head)])

        sources = np.arange(data.size).reshape(data.shape)
        origins = data.size + np.arange(values.size).reshape(values.shape)
        sources[index] = np.broadcast_to(origins, data[index].shape)
        expected = np.bincount(sources.ravel(), head.ravel(), data.size + values.size + 1)
        expected = expected.astype(float)
        assert_same(leaves[0].grad, expected[: data.size].reshape(data.shape), index)
        assert_same(leaves[1].grad, expected[data.size : -1].reshape(values.shape), index)


@pytest.mark.parametrize(
    ("to", "source"),
    [
        (np.s_[1:,], np.s_[:-1,]),
        (np.s_[:-1,], np.s_[1:,]),
        (np.s_[::-1,], (...,)),
        (np.s_[:, 1], np.s_[1, :4]),
        ((...,), (2,)),
        ((1,), (1,)),
    ],
)
def test_values_may_overlap_their_destination(to, source):
    data = np.arange(4 * 5000, dtype="int32").reshape(4, -1)
    x = Tfg.array(data)
    x.assign_full(*spell(to), x.index_full(*spell(source)))
    data[to] = data[source].copy()
    assert_same(x, data)


def test_an_array_can_index_itself_in_an_assignment():
    data = np.array([2, 0, 3, 1])
    x = Tfg.array(data)
    x.assign_full("?", [x], x.index("::-1"))
    data[data.copy()] = data[::-1].copy()
    assert_same(x, data)


def test_contiguous_selections_are_views_and_others_copies():
    x = Tfg.array(np.zeros((3, 4)))
    views = [x.at(-1), x.slice(1, 9), x.index("0, 1:3, None"), x.index("")]
    copies = [x.index(":, 0"), x.index("::-1"), x.index("::2")]
    x.assign_scalar("...", 1)
    assert all(view.numpy().all() for view in views)
    assert not any(copy.numpy().any() for copy in copies)


def test_values_may_be_on_another_context():
    x = Tfg.array(np.zeros((2, 2)))
    x.assign(":, 1", Tfg.array(np.array([3, 4]), context=Tfg.cpu(1)))
    assert_same(x, np.array([[0.0, 3], [0, 4]]))


def test_only_a_whole_assignment_clears_an_error():
    x = Tfg.array(np.zeros(3)).take(Tfg.array(np.array([0, 7])), 0)
    x.assign_scalar("0", 1)
    with fails("INDEX", "index 7"):
        x.wait()
    x.assign_scalar(":", 2)
    assert_same(x, np.array([2.0, 2]))


def test_a_scalar_is_truncated_and_must_fit():
    x = Tfg.array(np.zeros(2, "uint8"))
    x.assign_scalar("-1", 7.9)
    for value in (256, -1, np.nan):
        with pytest.raises(GLib.Error):
            x.assign_scalar("0", value)
    assert_same(x, np.array([0, 7], "uint8"))


@pytest.mark.parametrize(
    ("index", "arrays", "code", "message"),
    [
        ("2", [], "INDEX", "index 2 is out of range for axis 0 of (2, 3)"),
        ("0, -4", [], "INDEX", "index -4"),
        ("-" + "9" * 30, [], "INDEX", "out of range"),
        ("0, 0, 0", [], "INDEX", "too many indices"),
        ("..., ...", [], "INDEX", "one ellipsis"),
        ("None," * 7, [], "SHAPE", "too many axes"),
        ("None," * 99, [], "INDEX", "too many items"),
        ("::0", [], "INVALID_ARGUMENT", "zero"),
        ("0 1", [], "INVALID_ARGUMENT", "character 3"),
        ("0,,", [], "INVALID_ARGUMENT", "character 3"),
        ("1.5", [], "INVALID_ARGUMENT", "“1.5”"),
        (":::", [], "INVALID_ARGUMENT", "character 3"),
        ("?", [], "INVALID_ARGUMENT", "number of arrays"),
        ("0", [[0]], "INVALID_ARGUMENT", "number of arrays"),
        ("?", [[0.5]], "DTYPE", "must be integers"),
        ("?", [[True] * 3], "INDEX", "(3,) does not suit axes of shape (2,)"),
        ("?, ?", [[0, 1], [0, 1, 2]], "SHAPE", "2 ≠ 3"),
    ],
)
def test_a_bad_index_is_an_error_and_changes_nothing(index, arrays, code, message):
    x = Tfg.array(np.zeros((2, 3)))
    arrays = [Tfg.array(np.array(item)) for item in arrays]
    with fails(code, message):
        x.index_full(index, arrays)
    with fails(code, message):
        x.assign_full(index, arrays, Tfg.array(np.ones(())))
    assert_same(x, np.zeros((2, 3)))


def test_a_bad_position_in_an_assignment_loses_no_elements():
    x = Tfg.array(np.arange(3.0))
    x.assign_full("?", [Tfg.array(np.array([0, 3]))], Tfg.array(np.array(9.0)))
    with fails("INDEX", "index 3"):
        x.wait()
    x.clear_error()
    assert_same(x, np.arange(3.0))


@pytest.mark.parametrize("index", ["...", "0", "::-1"])
def test_a_released_array_is_an_error(index):
    x, released = Tfg.array(np.zeros(1)), Tfg.array(np.zeros(1))
    released.release()
    for call in (
        lambda: released.index(index),
        lambda: released.assign(index, released),
        lambda: released.assign(index, x),
        lambda: x.assign(index, released),
        lambda: x.index_full("?", [released]),
    ):
        with fails("RELEASED"):
            call()


def test_a_part_can_be_updated_in_place():
    data = np.arange(6.0).reshape(2, 3)
    x = Tfg.array(data)
    for index in (1, np.s_[:, ::2], [1, 1, 0], data > 2):
        x[index] += 1
        data[index] += 1
    assert_same(x, data)


def test_an_update_of_a_column_is_recorded():
    x = Tfg.array(np.ones((2, 3)))
    x.attach_grad()
    with Tfg.record():
        y = x * 2
        y[:, 1] += x[:, 2]
    y.backward()
    assert_same(x.grad, np.array([[2.0, 2, 3]] * 2))
