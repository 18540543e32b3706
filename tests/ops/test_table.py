"""Runs the operator table; table.py explains its rows."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from gi.repository import Tfg
from gradients import check_gradients, inputs_to_differentiate
from harness import (
    ENGINE,
    assert_all_close,
    convert,
    cpu_level,
    cpu_levels,
    download,
    expected_values,
    invoke,
    make_inputs,
    noting,
    upload,
)
from support import fails
from table import Fails, Row

TABLE = {
    f"{path.stem}-{index}-{row.operator}": row
    for path in sorted(Path(__file__).with_name("cases").glob("*.py"))
    for index, row in enumerate(importlib.import_module(f"cases.{path.stem}").ROWS)
}
ROWS = {name: row for name, row in TABLE.items() if isinstance(row, Row)}
FAILURES = {name: row for name, row in TABLE.items() if isinstance(row, Fails)}


def run(row, inputs):
    """The outputs and then the updated inputs."""
    arrays = upload(inputs)
    outputs = download(invoke(row, arrays))
    after = download(arrays)
    kept = [index for index in range(len(inputs)) if index not in row.updated]
    with noting("in the inputs that must not change"):
        assert_all_close([after[i] for i in kept], [inputs[i] for i in kept])
    return outputs + [after[index] for index in row.updated]


def check_given_outputs(row, inputs, outputs):
    given = upload([convert(np.full(value.data.shape, 77), value.dtype) for value in outputs])
    with noting("with given outputs"):
        assert invoke(row, upload(inputs), given) == given
        assert_all_close(download(given), outputs, row.tolerance, row.scale)


def check_in_place(row, inputs, output):
    for index, value in enumerate(inputs):
        fits = (value.dtype, value.data.shape) == (output.dtype, output.data.shape)
        if fits and index not in row.updated:
            arrays = upload(inputs)
            with noting(f"in place on input {index}"):
                invoke(row, arrays, [arrays[index]])
                assert_all_close(download([arrays[index]]), [output], row.tolerance, row.scale)


def check_values(row, dtype):
    inputs = make_inputs(row.inputs, dtype)
    expected = expected_values(row, dtype, inputs) if row.reference else None
    plain = None
    for level in cpu_levels():
        with cpu_level(level):
            results = run(row, inputs)
            outputs = results[: len(results) - len(row.updated)]
            if expected is not None:
                assert_all_close(results, expected, row.tolerance, row.scale)
            if row.check is not None:
                verdict = row.check(*(value.data for value in outputs + inputs))
                assert verdict is None or np.all(verdict)
            if plain is None:
                plain = results
            else:
                with noting("against the plain kernel"):
                    assert_all_close(results, plain, 2 * row.tolerance, row.scale)
            if outputs:
                check_given_outputs(row, inputs, outputs)
            if len(outputs) == 1:
                check_in_place(row, inputs, outputs[0])


def check_row(row, dtypes):
    assert row.reference or row.check
    for dtype in dtypes:
        with noting(f"with {dtype} and the parameters {row.parameters}"):
            check_values(row, dtype)
    if wanted := inputs_to_differentiate(row):
        with noting(f"with the parameters {row.parameters}"):
            check_gradients(row, wanted)


@pytest.mark.parametrize("name", ROWS)
def test_values_and_gradients(name):
    check_row(ROWS[name], ROWS[name].dtypes)


@pytest.mark.parametrize("name", FAILURES)
def test_errors(name):
    row = FAILURES[name]
    for level in cpu_levels():
        inputs = upload(make_inputs(row.inputs, "float32"))
        given = upload(make_inputs(row.outputs, "float32"))
        with cpu_level(level):
            if not row.at_wait:
                with fails(row.code, row.message):
                    invoke(row, inputs, given)
                continue
            for waitable in invoke(row, inputs, given) or [None]:
                with fails(row.code, row.message):
                    waitable.wait() if waitable is not None else ENGINE.wait_all()


def test_every_operator_has_a_row():
    assert set(Tfg.OperatorInfo.list_names()) - {row.operator for row in ROWS.values()} == set()


def test_every_differentiable_operator_has_a_gradient_row():
    unchecked = [
        name
        for name in Tfg.OperatorInfo.list_names()
        if Tfg.OperatorInfo.lookup(name).is_differentiable()
        and not any(row.operator == name and inputs_to_differentiate(row) for row in ROWS.values())
    ]
    assert unchecked == []
