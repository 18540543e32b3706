"""Python's operators on arrays agree with NumPy 2's."""

import enum
import operator

import numpy as np
import pytest
from support import assert_same, fails
from tensorflow_g import Tfg

A = np.array([[7, -3, 2], [5, 1, 4]])
B = np.array([2, 3, 1])
ARITHMETIC = ["add", "sub", "mul", "floordiv", "mod", "and_", "or_", "xor", "lshift", "rshift"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]


@pytest.mark.parametrize("name", [*ARITHMETIC, *COMPARISONS, "truediv", "pow"])
def test_binary_operators_take_every_kind_of_operand_on_either_side(name):
    function = getattr(operator, name)
    for other in 3, np.int64(3), B, B.tolist():
        assert_same(function(Tfg.array(A), other), function(A, other))
        assert_same(function(other, Tfg.array(abs(A))), function(other, abs(A)))
    assert_same(function(Tfg.array(A), Tfg.array(B)), function(A, B))


@pytest.mark.parametrize("name", [*ARITHMETIC, "pow", "truediv"])
def test_in_place_operators_write_into_the_array(name):
    function = getattr(operator, "i" + name.rstrip("_"))
    start = A.astype("float64" if name == "truediv" else "int64")
    for other, plain in (2, 2), (Tfg.array(B), B), (B, B):
        x = Tfg.array(start)
        row = x[1]
        assert function(x, other) is x
        assert_same(x, function(start.copy(), plain))
        assert_same(row, function(start.copy(), plain)[1])


def test_in_place_operator_refuses_a_lower_kind():
    x = Tfg.array(A)
    with fails("DTYPE"):
        x += 0.5
    assert_same(x, A)


def test_unary_operators():
    for function in operator.neg, operator.pos, operator.abs, operator.invert:
        assert_same(function(Tfg.array(A)), function(A))


def test_matrix_product():
    a, b = A.astype("float32"), B.astype("float32")
    assert_same(Tfg.array(a) @ Tfg.array(b), a @ b)
    assert_same(a @ Tfg.array(a).T, a @ a.T)
    with pytest.raises(TypeError):
        Tfg.array(a) @ 2


@pytest.mark.parametrize(
    ("dtype", "scalar", "expected"),
    [
        ("float32", 2.5, "float32"),
        ("float32", np.float64(2.5), "float64"),
        ("float16", np.float32(2.5), "float32"),
        ("int8", 2, "int8"),
        ("int8", True, "int8"),
        ("int8", enum.IntEnum("Size", "ONE TWO").TWO, "int8"),
        ("int8", 2.0, "float64"),
        ("int8", np.int32(2), "int32"),
        ("uint8", np.int8(2), "int16"),
        ("bool", 2, "int64"),
        ("bool", True, "bool"),
    ],
)
def test_python_scalars_are_weak_and_numpy_scalars_are_not(dtype, scalar, expected):
    x = Tfg.array([1], dtype)
    assert_same(x * scalar, np.array([scalar], expected))
    assert_same(scalar * x, np.array([scalar], expected))


def test_64_bit_integers_stay_exact():
    assert (Tfg.array(1) + (2**62 + 2)).item() == 2**62 + 3
    assert (2**64 - 1 - Tfg.array(1, "uint64")).item() == 2**64 - 2
    assert (Tfg.array(-(2**63)) + np.int64(1)).item() == 1 - 2**63
    assert (Tfg.array([2**53, 2**53 + 1]) == 2**53 + 1).tolist() == [False, True]


@pytest.mark.parametrize(("dtype", "scalar"), [("uint8", 256), ("uint8", -1), ("int64", 2**63)])
def test_integer_that_the_dtype_cannot_hold_is_an_error(dtype, scalar):
    with fails("DTYPE", dtype):
        Tfg.array([1], dtype) + scalar


def test_floats_keep_every_digit():
    for scalar in 0.1, 5e-324, -np.inf, np.nan:
        assert_same(Tfg.array([0.0]) + scalar, np.array([scalar]))


def test_foreign_operands_are_left_to_python():
    x = Tfg.array(A)
    with pytest.raises(TypeError):
        x + "1"
    with pytest.raises(TypeError):
        x += None
    assert (x == "x") is False
    assert {x: 1}[x] == 1


def test_operand_joins_the_context_of_the_array():
    assert (Tfg.array(A, context=Tfg.cpu(1)) + B).context is Tfg.cpu(1)
