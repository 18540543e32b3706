"""The typed shape and reduction functions, called as C declares them."""

import numpy as np
import pytest
from gi.repository import GLib, Tfg
from support import assert_same
from tensorflow_g._introspected import raw

DATA = np.random.default_rng(0).permutation(24).reshape(2, 3, 4).astype(float)
POSITIONS = np.array([2, -3])


@pytest.mark.parametrize(
    ("method", "arguments", "expected"),
    [
        ("reshape", ([-1, 8],), DATA.reshape(-1, 8)),
        ("transpose", (None,), DATA.T),
        ("transpose", ([1, -1, 0],), DATA.transpose(1, 2, 0)),
        ("sum", (None, False), DATA.sum()),
        ("sum", ([0, -1], True), DATA.sum((0, 2), keepdims=True)),
        ("mean", ([2], False), DATA.mean(2)),
        ("max", ([1], False), DATA.max(1)),
        ("min", ([], True), DATA.min(keepdims=True)),
        ("argmax", (-1, False), DATA.argmax(-1)),
        ("argmin", (1, True), DATA.argmin(1, keepdims=True)),
        ("at", (-1,), DATA[-1]),
        ("slice", (-(2**63), -1), DATA[:-1]),
        ("slice", (1, -(2**63)), DATA[:0]),
    ],
)
def test_a_method_matches_numpy(method, arguments, expected):
    assert_same(getattr(raw.NDArray, method)(Tfg.array(DATA), *arguments), expected)


def test_take_matches_numpy():
    assert_same(raw.NDArray.take(Tfg.array(DATA), Tfg.array(POSITIONS), -2), DATA[:, POSITIONS])


@pytest.mark.parametrize("name", ["concatenate", "stack"])
def test_joining_matches_numpy(name):
    joined = getattr(raw, name)([Tfg.array(DATA), Tfg.array(-DATA)], -2)
    assert_same(joined, getattr(np, name)([DATA, -DATA], -2))


def test_joining_ignores_a_registered_operator_of_its_name():
    Tfg.CustomOp.register("stack", Tfg.CustomOp)
    try:
        assert_same(raw.stack([Tfg.array(DATA)], 0), DATA[None])
    finally:
        Tfg.CustomOp.unregister("stack")


@pytest.mark.parametrize(("method", "rest"), [("reshape", ()), ("transpose", ()), ("sum", (True,))])
def test_too_many_axes_are_an_error(method, rest):
    with pytest.raises(GLib.Error, match="too many axes"):
        getattr(raw.NDArray, method)(Tfg.array(DATA), [1] * 9, *rest)
