"""Makes a row's inputs, calls its operator and compares what comes out."""

import contextlib
from typing import NamedTuple

import numpy as np
from gi.repository import Tfg
from support import ENGINE, engine_with
from table import FLOATS, TOLERANCES, Input
from tensorflow_g._operators import format_parameters

PUBLIC_OPERATORS = frozenset(Tfg.OperatorInfo.list_names())


class Value(NamedTuple):
    """An array's contents and its dtype, which NumPy cannot carry for bfloat16."""

    data: np.ndarray
    dtype: str


def convert(data, dtype):
    if dtype != "bfloat16":
        return Value(np.array(data, dtype), dtype)
    single = np.array(data, np.float32)
    bits = single.view(np.uint32).astype(np.int64)
    nearest = ((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16 << 16).astype(np.uint32)
    return Value(np.where(np.isnan(single), single, nearest.view(np.float32)), dtype)


def make_inputs(specifications, dtype):
    generator = np.random.default_rng(0)
    values = []
    for item in specifications:
        if isinstance(item, Input):
            chosen = item.dtype or dtype
            values.append(convert(item.make(generator, chosen), chosen))
        else:
            values.append(convert(item, item.dtype.name))
    return values


def upload(values):
    return [Tfg.array(value.data, dtype=value.dtype) for value in values]


def download(arrays):
    return [Value(array.numpy(), Tfg.DType.get_name(array.dtype)) for array in arrays]


def name_to_invoke(operator):
    """An internal operator answers only to its name with an underscore."""
    return operator if operator in PUBLIC_OPERATORS else f"_{operator}"


def invoke(row, inputs, outputs=()):
    Tfg.seed(1)
    with Tfg.training(row.training):
        parameters = format_parameters(row.parameters)
        return Tfg.invoke_full(
            name_to_invoke(row.operator), inputs, parameters, list(outputs), None, 0
        )


@contextlib.contextmanager
def cpu_level(level):
    with engine_with(cpu_level=level), noting(f"at the CPU level {level.value_nick}"):
        yield


def cpu_levels():
    """The levels up to the one in use, plain first. A device has no levels, and needs one turn."""
    if Tfg.Context.get_default().get_device_type() != "cpu":
        return [ENGINE.props.cpu_level]
    return [Tfg.CpuLevel(level) for level in range(ENGINE.props.cpu_level + 1)]


@contextlib.contextmanager
def numpy_2_rules():
    if hasattr(np, "_set_promotion_state"):
        previous = np._get_promotion_state()
        np._set_promotion_state("weak")
    with np.errstate(all="ignore"):
        yield
    if hasattr(np, "_set_promotion_state"):
        np._set_promotion_state(previous)


@contextlib.contextmanager
def noting(circumstance):
    try:
        yield
    except Exception as error:
        error.add_note(circumstance)
        raise


def call_reference(row, inputs):
    results = row.reference(*(data.copy() for data in inputs))
    return [np.asarray(r) for r in (results if isinstance(results, tuple | list) else [results])]


def expected_dtypes(row, dtype, inputs, results):
    n_outputs = len(results) - len(row.updated)
    present = {value.dtype for value in inputs}
    if row.result is not None:
        names = [row.result] * n_outputs if isinstance(row.result, str) else row.result
        names = [dtype if name == "same" else name for name in names]
    else:
        names = [result.dtype.name for result in results[:n_outputs]]
        if "bfloat16" in present and not present & {"float16", "float32", "int16", "uint16"}:
            names = ["bfloat16" if name == "float32" else name for name in names]
    return names + [inputs[index].dtype for index in row.updated]


def expected_values(row, dtype, inputs):
    """The outputs and then the updated inputs, by the row's reference."""
    native = [value.data for value in inputs]
    wide = [data.astype(np.float64) if data.dtype.kind == "f" else data for data in native]
    results = call_reference(row, wide if row.widen and row.result is not None else native)
    names = expected_dtypes(row, dtype, inputs, results)
    if row.widen and row.result is None and any(n in FLOATS and n != "float64" for n in names):
        precise = call_reference(row, wide)
        results = [p if n in FLOATS else r for p, r, n in zip(precise, results, names, strict=True)]
    return [convert(result, name) for result, name in zip(results, names, strict=True)]


def typical_size(data):
    sizes = np.abs(data[np.isfinite(data) & (data != 0)])
    return float(np.median(sizes)) if sizes.size else 0.0


def assert_close(actual, expected, tolerance=0, scale=None):
    assert actual.dtype == expected.dtype
    assert actual.data.shape == expected.data.shape
    if np.array_equal(actual.data, expected.data):
        return
    if expected.dtype not in FLOATS or tolerance == 0:
        np.testing.assert_array_equal(actual.data, expected.data)
        return

    got, wanted = actual.data.astype(np.float64), expected.data.astype(np.float64)
    relative = tolerance * TOLERANCES[expected.dtype]
    scale = typical_size(wanted) if scale is None else scale
    # Below the smallest normal number, precision is absolute.
    absolute = relative * (scale + float(np.finfo(expected.data.dtype).tiny))
    if not np.isclose(got, wanted, relative, absolute, equal_nan=True).all():
        np.testing.assert_allclose(got, wanted, relative, absolute)


def assert_all_close(actual, expected, tolerance=0, scale=None):
    assert len(actual) == len(expected)
    for index, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        with noting(f"in result {index}"):
            assert_close(got, wanted, tolerance, scale)
