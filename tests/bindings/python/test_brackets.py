"""Indexing, assignment and the sequence protocol agree with NumPy's."""

import numpy as np
import pytest
from numpy import s_
from support import assert_same, fails
from tensorflow_g import Tfg

X = np.arange(60).reshape(3, 4, 5)
INDICES = [
    s_[1], s_[-1], s_[np.int32(2)], s_[1, 2, 3], s_[()], s_[...], s_[:], s_[1:], s_[::-1],
    s_[:, 1:3, ::2], s_[..., -2], s_[None, 1, ..., None], s_[2:1], s_[-(10**30) : 10**30],
    s_[[2, 0]], s_[[]], s_[:, [0, 3], [1, 4]], s_[[0, 2], :, [1, 4]], s_[np.array([[0], [1]]), 1],
    s_[X % 7 == 0], s_[[True, False, True]], s_[range(2)],
]  # fmt: skip


@pytest.mark.parametrize("index", INDICES, ids=range(len(INDICES)))
def test_reading_and_assigning(index):
    assert_same(Tfg.array(X)[index], X[index])

    block = -np.array(X[index])
    for values, plain in (-1, -1), (np.int8(-2), -2), (block, block), (Tfg.array(block), block):
        x, expected = Tfg.array(X), X.copy()
        x[index] = values
        expected[index] = plain
        assert_same(x, expected)


def test_arrays_as_indices():
    x = Tfg.array(X)
    assert_same(x[Tfg.array([2, 0]), 1], X[[2, 0], 1])
    assert_same(x[x > 50], X[X > 50])
    assert_same(x[: Tfg.array(2)], X[:2])


def test_augmented_assignment():
    x, expected = Tfg.array(X), X.copy()
    for target in x, expected:
        target[1] += 100
        target[:, ::2] *= 2
    assert_same(x, expected)


def test_assigned_integers_stay_exact():
    x = Tfg.array([0, 0], "uint64")
    x[1] = 2**64 - 1
    assert x.tolist() == [0, 2**64 - 1]


def test_bad_indices():
    x = Tfg.array(X)
    for index in 3, -4, 10**30, (0, 0, 0, 0):
        with fails("INDEX"):
            x[index]
    for index in 1.0, "1", s_[0.5:]:
        with pytest.raises(TypeError):
            x[index]


def test_length_iteration_and_membership():
    x = Tfg.array(X)
    assert len(x) == 3
    assert [row.tolist() for row in x] == X.tolist()
    assert [row.tolist() for row in reversed(x)] == X[::-1].tolist()
    assert 59 in x
    assert 60 not in x
    for function in len, iter:
        with pytest.raises(TypeError):
            function(Tfg.array(1))


def test_nested_empty_lists_select_nothing():
    assert Tfg.zeros((2, 3))[[[], []]].shape == np.zeros((2, 3))[[[], []]].shape
