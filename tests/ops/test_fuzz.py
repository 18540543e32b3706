"""Calls every operator with a row of the table that is bent at random.

A call may be refused, but it must not crash or hang, and what it gives must not depend on the CPU
level. `tests/run --full` repeats this under the sanitizers, with more calls.
"""

import contextlib
import math
import os
import random
from dataclasses import replace

import numpy as np
import pytest
from gi.repository import GLib, Tfg
from harness import ENGINE, convert, cpu_level, cpu_levels, invoke, make_inputs, noting, upload
from table import DTYPES, FLOATS
from test_table import ROWS

N_CALLS = 300 if os.environ.get("TFG_TEST_FULL") else 12
LARGEST_INPUT = 2000
MAX_AXES = 8
EXTENTS = (0, 1, 1, 2, 3, 5, 17)
# A huge one is too large for any memory, so that no call takes long.
INTEGERS = (0, 1, 2, 3, 7, -1, -2, -9, 2**50, 2**62, 2**63 - 1, -(2**62), 1 - 2**63)
REALS = (0.0, -0.0, 0.5, 1.0, -1.5, 1e300, -1e300, 1e-300, np.inf, -np.inf, np.nan)
SCALARS = (*INTEGERS, *REALS, True, -(2**63), 2**64 - 1, 2**70)


def choose_parameter(chance, parameter, current):
    kind = parameter.get_kind().value_nick
    if kind == "integers":
        if isinstance(current, tuple | list) and current and chance.random() < 0.7:
            items = list(current)
            items[chance.randrange(len(items))] = chance.choice(INTEGERS)
            return items
        return chance.choices(INTEGERS, k=chance.choice((0, 1, 1, 2, 3)))
    choices = {"integer": INTEGERS, "boolean": (False, True), "dtype": DTYPES, "float": REALS}
    return chance.choice(parameter.get_choices() or choices.get(kind, SCALARS))


def bend_shapes(chance, values):
    """Replaces one extent wherever it occurs, so that the inputs often still suit each other."""
    old = chance.choice([extent for value in values for extent in value.data.shape] or [1])
    new = chance.choice(EXTENTS)
    return [resize(value, [new if n == old else n for n in value.data.shape]) for value in values]


def resize(value, shape):
    if len(shape) > MAX_AXES or math.prod(shape) > max(EXTENTS) * LARGEST_INPUT:
        return value
    return convert(np.resize(value.data, shape), value.dtype)


def bend_input(chance, value):
    shape = list(value.data.shape)
    kind = chance.randrange(4)
    if kind == 0:
        return convert(value.data, chance.choice(DTYPES))
    if kind == 1:
        return resize(value, chance.choice([[], shape[1:], [1, *shape], [*shape, 0], shape[::-1]]))
    data = value.data.copy()
    if data.size > 0:
        odd = np.array(chance.choice(REALS if value.dtype in FLOATS else INTEGERS))
        data.flat[chance.randrange(data.size)] = odd.astype(data.dtype)
    return convert(data, value.dtype)


def bend(chance, row, values):
    parameters = dict(row.parameters)
    known = Tfg.OperatorInfo.lookup(row.operator).list_parameters()
    values = list(values)
    for _ in range(chance.randint(1, 3)):
        kind = chance.randrange(4)
        if known and (kind < 2 or not values):
            parameter = chance.choice(known)
            name = parameter.get_name()
            parameters[name] = choose_parameter(chance, parameter, parameters.get(name))
        elif kind % 2 == 0:
            values = bend_shapes(chance, values)
        elif values:
            index = chance.randrange(len(values))
            values[index] = bend_input(chance, values[index])
    return replace(row, parameters=parameters, training=chance.random() < 0.5), values


def run(row, values):
    """The types of the outputs and of the gradients, or else the code of the error."""
    arrays = upload(values)
    leaves = [
        array
        for index, array in enumerate(arrays)
        if values[index].dtype in FLOATS and index not in row.updated
    ]
    try:
        for leaf in leaves:
            leaf.attach_grad()
        with Tfg.record():
            results = invoke(row, arrays)
        for result in results:
            result.wait()
        # Not every result has a gradient.
        with contextlib.suppress(GLib.Error):
            Tfg.backward(results[:1])
        ENGINE.wait_all()
    except GLib.Error as error:
        assert error.matches(Tfg.error_quark(), error.code)
        with contextlib.suppress(GLib.Error):
            ENGINE.wait_all()
        return error.code
    return [(result.shape, result.dtype) for result in results]


def find_small_calls(operator):
    calls = [
        (row, make_inputs(row.inputs, row.dtypes[0]))
        for row in ROWS.values()
        if row.operator == operator
    ]
    calls.sort(key=lambda call: sum(value.data.size for value in call[1]))
    return [
        (row, values)
        for index, (row, values) in enumerate(calls)
        if index == 0 or all(value.data.size <= LARGEST_INPUT for value in values)
    ]


@pytest.mark.parametrize("operator", Tfg.OperatorInfo.list_names())
def test_bent_calls_end_alike_at_every_cpu_level(operator):
    chance = random.Random(operator)
    calls = find_small_calls(operator)
    for _ in range(N_CALLS):
        row, values = bend(chance, *chance.choice(calls))
        types = [(value.data.shape, value.dtype) for value in values]
        with noting(f"with {types} and the parameters {row.parameters}"):
            outcomes = []
            for level in cpu_levels():
                with cpu_level(level):
                    outcomes.append(run(row, values))
            assert outcomes == outcomes[:1] * len(outcomes)
