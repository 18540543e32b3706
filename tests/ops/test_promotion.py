"""Result dtypes and values for every pair of dtypes, and for scalars, against NumPy."""

import itertools

import numpy as np
import pytest
from gi.repository import GLib, Tfg
from harness import assert_close, convert, download, noting, upload
from table import DTYPES

NUMPY_DTYPES = [dtype for dtype in DTYPES if dtype != "bfloat16"]
# One operator for each rule of promotion.
OPERATORS = (
    *("add", "subtract", "divide", "floor_divide", "power", "arctan2"),
    *("less", "logical_xor", "bitwise_and", "left_shift"),
)
HAS_NUMPY_2 = np.lib.NumpyVersion(np.__version__) >= "2.0.0"


def check(name, values, parameters, operands):
    with noting(f"with {operands} and {parameters}"):
        try:
            expected = getattr(np, name)(*operands)
        except (TypeError, OverflowError):
            with pytest.raises(GLib.Error) as caught:
                Tfg.invoke(name, upload(values), parameters)
            assert caught.value.matches(Tfg.error_quark(), Tfg.Error.DTYPE)
        else:
            [actual] = download([Tfg.invoke(name, upload(values), parameters)])
            assert_close(actual, convert(expected, expected.dtype.name), 1)


def check_scalar(name, scalar):
    for dtype in NUMPY_DTYPES:
        value = convert([0, 1, 5], dtype)
        check(name, [value], [f"scalar={scalar}"], (value.data, scalar))
        check(name, [value], [f"scalar={scalar}", "reverse=true"], (scalar, value.data))


@pytest.mark.parametrize("name", OPERATORS)
def test_pairs_of_dtypes(name):
    for left, right in itertools.product(NUMPY_DTYPES, repeat=2):
        values = [convert([7, 0, 3], left), convert([2, 1, 3], right)]
        check(name, values, [], [value.data for value in values])


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("scalar", [True, 3, 2.0, 0.1])
def test_scalars_are_weak(name, scalar):
    check_scalar(name, scalar)


@pytest.mark.parametrize("name", ["add", "divide"] if HAS_NUMPY_2 else ["add"])
@pytest.mark.parametrize("scalar", [-1, 300, 2**40, 2**63])
def test_scalars_beyond_a_dtype(name, scalar):
    """NumPy 1 refuses these in a division. The table checks comparisons, against Python's."""
    check_scalar(name, scalar)


def test_arrays_without_axes_are_not_weak():
    result = Tfg.invoke("add", upload([convert([1], "float32"), convert(1, "float64")]), [])
    assert result.dtype == Tfg.DType.FLOAT64


@pytest.mark.parametrize("name", ["add", "divide", "arctan2"])
@pytest.mark.parametrize("other", DTYPES)
def test_bfloat16_promotes_as_float16_does(name, other):
    if other in ("float16", "bfloat16"):
        expected = "float32" if other == "float16" else other
    else:
        expected = np.result_type("float16", other).name.replace("float16", "bfloat16")
    result = Tfg.invoke(name, upload([convert([1], "bfloat16"), convert([1], other)]), [])
    assert Tfg.DType.get_name(result.dtype) == expected


@pytest.mark.parametrize("narrow", ["float16", "bfloat16", "float32"])
def test_gradients_return_to_the_dtypes_of_mixed_inputs(narrow):
    a, b = upload([convert([[1, 2], [3, 4]], narrow), convert([5, 6], "float64")])
    a.attach_grad()
    b.attach_grad()
    with Tfg.record():
        # The array a gets gradients of two dtypes, which must add up.
        result = Tfg.invoke("relu", [a], []) + a * b + a
    result.backward()
    of_a, of_b = download([a.grad, b.grad])
    assert_close(of_a, convert([[7, 8], [7, 8]], narrow))
    assert_close(of_b, convert([4, 6], "float64"))
