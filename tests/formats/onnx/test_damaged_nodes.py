"""Nodes with senseless attributes and inputs give a result or an error, and never do harm."""

import contextlib
import os
import random

import numpy as np
import pytest
from gi.repository import GLib
from tensorflow_g import Tfg

onnx = pytest.importorskip("onnx")
from node_cases import DEBIAN
from onnx import numpy_helper

SEED = int(os.environ.get("TFG_TEST_SEED", "0"))
INTEGERS = [0, 1, -1, 2, 3, -3, 7, 9, 2**40, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0, -1, 0.3, 1e-30, 1e30, np.inf, -np.inf, np.nan]
DTYPES = ["bool", "uint8", "int8", "int32", "int64", "uint64", "float16", "float32", "float64"]


def damage_attribute(node, chance):
    known = onnx.defs.get_schema(node.op_type).attributes if onnx.defs.has(node.op_type) else {}
    if not known:
        return
    name = chance.choice(sorted(known))
    found = [attribute for attribute in node.attribute if attribute.name == name]
    attribute = found[0] if found else node.attribute.add(name=name, type=int(known[name].type))
    if chance.random() < 0.15:
        node.attribute.remove(attribute)
    elif attribute.type == attribute.INT:
        attribute.i = chance.choice(INTEGERS)
    elif attribute.type == attribute.FLOAT:
        attribute.f = chance.choice(FLOATS)
    elif attribute.type == attribute.STRING:
        attribute.s = bytes(chance.choices(attribute.s + b".,i", k=chance.randrange(9)))
    elif attribute.type == attribute.INTS:
        if not attribute.ints or chance.random() < 0.3:
            attribute.ints[:] = [1] * chance.randrange(1, 10)
        attribute.ints[chance.randrange(len(attribute.ints))] = chance.choice(INTEGERS)


def damage_array(array, chance):
    kind = chance.randrange(5)
    if kind == 0:
        return array.astype(chance.choice(DTYPES))
    if kind == 1 or array.size == 0:
        shape = chance.choices([0, 1, 1, 2, 3], k=chance.choice([0, 1, 2, 3, 4, 5, 8]))
        return np.ones(shape, array.dtype)
    if kind == 2 and array.ndim > 0:
        return array.take(np.zeros(chance.randrange(3), int), chance.randrange(array.ndim))
    array = array.copy()
    value = chance.choice(FLOATS if array.dtype.kind == "f" else INTEGERS)
    array.flat[chance.randrange(array.size)] = np.array(value).astype(array.dtype)
    return array


def damage(case, chance):
    model = onnx.load(str(case / "model.onnx"))
    paths = sorted(case.glob("test_data_set_0/input_*.pb"))
    inputs = [numpy_helper.to_array(onnx.load_tensor(str(path))) for path in paths]
    for port in model.graph.input:
        port.ClearField("type")

    for _ in range(chance.randrange(1, 4)):
        node, kind = chance.choice(model.graph.node), chance.randrange(10)
        if kind < 4:
            damage_attribute(node, chance)
        elif kind == 4 and node.input:
            node.input[chance.randrange(len(node.input))] = chance.choice(["", node.input[0]])
        elif inputs:
            index = chance.randrange(len(inputs))
            inputs[index] = damage_array(inputs[index], chance)
    return model.SerializeToString(), inputs


@pytest.mark.skipif(not DEBIAN.exists(), reason="lacks libonnx-testdata")
@pytest.mark.parametrize("rounds", [10, pytest.param(200, marks=pytest.mark.full)])
def test_damaged_nodes(rounds):
    cases_by_operator = {}
    for case in sorted(DEBIAN.glob("node/*")):
        with contextlib.suppress(GLib.Error):
            operator = Tfg.Model.load(case / "model.onnx").symbol[0].get_operator_name()
            cases_by_operator.setdefault(operator, []).append(case)

    outcomes = set()
    for turn in range(rounds):
        for operator, cases in cases_by_operator.items():
            chance = random.Random(f"{SEED} {turn} {operator}")
            with np.errstate(all="ignore"):
                data, inputs = damage(chance.choice(cases), chance)
            try:
                for output in Tfg.Model.load(data).run(inputs).values():
                    output.wait()
                outcomes.add("result")
            except GLib.Error as error:
                outcomes.add(error.domain)
    assert outcomes == {"result", GLib.quark_to_string(Tfg.error_quark())}
    with contextlib.suppress(GLib.Error):
        Tfg.Engine.get_default().wait_all()
