"""Writes through views while recording. The reference is finite differences of NumPy's run."""

import numpy as np
import pytest
from support import fails
from tensorflow_g import Tfg

X = np.arange(1.0, 7.0).reshape(3, 2) / 4
W = np.array([0.5, 1.5])


def add_to_a_row(y, w):
    y[1] += w
    return y


def multiply_rows(y, w):
    y[1:] *= w
    y[0] /= w
    return y


def raise_a_row(y, w):
    y[2] **= w
    return y


def combine_two_rows(y, w):
    y[0] *= y[2]
    y[1, 1] -= w[0]
    return y


def change_a_column(y, w):
    y[:, 1] *= w[1]
    return y


def write_a_view_of_a_view(y, w):
    y[1:].reshape((4,))[1:3][...] = w
    return y


def write_a_constant(y, w):
    y[1][...] = 0
    return y * w


def read_an_earlier_view(y, w):
    flat, row = y.reshape((6,)), y[1]
    row *= w
    return flat.reshape((3, 2))


def fill_a_constant(y, w):
    table = (y > 0) * 1.0
    flat = table.reshape((6,))
    table[0] += w
    table[2] = y[1]
    return flat.reshape((3, 2))


def assign_a_row_to_another(y, w):
    y[0] = y[1]
    return y * w


PROGRAMS = [
    add_to_a_row,
    multiply_rows,
    raise_a_row,
    combine_two_rows,
    change_a_column,
    write_a_view_of_a_view,
    write_a_constant,
    read_an_earlier_view,
    fill_a_constant,
    assign_a_row_to_another,
]


def leaf(values):
    x = Tfg.array(values)
    x.attach_grad()
    return x


@pytest.mark.parametrize("program", PROGRAMS)
def test_gradients_follow_writes_through_views(program):
    weights = np.arange(6.0).reshape(3, 2) + 1

    def loss(point):
        return (program(point[:6].reshape(3, 2) * 2, point[6:]) * weights).sum()

    point = np.concatenate([X.ravel(), W])
    expected = [(loss(point + step) - loss(point - step)) / 2e-6 for step in np.eye(8) * 1e-6]

    x, w = leaf(X), leaf(W)
    with Tfg.record():
        result = program(x * 2, w)
    result.backward(Tfg.array(weights))
    np.testing.assert_allclose(result.numpy(), program(X * 2, W))
    np.testing.assert_allclose([*x.grad.numpy().ravel(), *w.grad.numpy()], expected, atol=1e-6)


def test_view_of_a_leaf_cannot_be_written():
    x = leaf(X)
    with Tfg.record(), fails("GRADIENT", "attached"):
        x[1][...] = 0
    assert x.tolist() == X.tolist()


def test_view_that_is_a_constant_takes_no_recorded_result():
    w, table = leaf(W), Tfg.array(X)
    earlier = table[0]
    with Tfg.record():
        for view in (earlier, table.detach()[0]):
            with fails("GRADIENT", "view"):
                view += w


def test_detached_values_cut_the_gradient_of_their_own_place():
    x = leaf(X)
    with Tfg.record():
        y = x * 2
        y[1] = y.detach()[1]
    y.backward()
    assert x.grad.tolist() == [[2, 2], [0, 0], [2, 2]]


def test_write_through_a_view_cannot_spoil_a_saved_value():
    with Tfg.record():
        y = Tfg.exp(leaf(X))
        y[1] += 1
    with fails("GRADIENT", "exp"):
        y.backward()


def test_released_view_lets_go_of_its_parent():
    context = Tfg.cpu(5)
    with Tfg.record():
        view = Tfg.array(np.ones((100, 100)), context=context)[1]
    view.wait_to_write()
    assert context.get_memory_in_use() > 0
    view.release()
    assert context.get_memory_in_use() == 0
