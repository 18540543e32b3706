"""In a German locale, the library, the command and the bindings speak German."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from translations import generate_locale

COMMAND = Path(os.environ["TFG_BUILD_DIR"], "bindings", "cli", "tensorflow-g")
PYTHON = """
import locale
locale.setlocale(locale.LC_ALL, "")
import tensorflow_g as Tfg
import tensorflow_g.mxnet as mx

def report(action):
    try:
        action()
    except Exception as error:
        print(error)

report(lambda: Tfg.zeros((2, 3)) @ Tfg.zeros((4, 5)))
report(lambda: Tfg.topk(Tfg.zeros((0,)), k=1))
report(lambda: Tfg.topk(Tfg.zeros((1,)), k=2))
report(lambda: len(Tfg.zeros(())))
report(lambda: Tfg.sqrt(*range(9)))
report(lambda: Tfg.maximum(*range(9)))
report(lambda: mx.gluon)
report(lambda: mx.profiler.set_state("100%"))
print(Tfg.OperatorInfo.lookup("sqrt").get_description())
"""
JAVASCRIPT = """
const {default: Tfg} = await import(imports.tensorflowG.uri);
Tfg.array([[1], [2, 3]]);
"""


@pytest.fixture(scope="module")
def in_german(tmp_path_factory):
    environment = os.environ | generate_locale(tmp_path_factory.mktemp("locale"), "de_DE.UTF-8")

    def run(*command):
        result = subprocess.run(
            command,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=60,
        )
        return result.stdout

    return run


@pytest.fixture(scope="module")
def from_python(in_german):
    return in_german(sys.executable, "-c", PYTHON).splitlines()


def test_an_error_of_the_library_is_german_in_python(from_python):
    assert "matmul: (2, 3) kann nicht mit (4, 5) multipliziert werden: 3 ≠ 4" in from_python


def test_a_count_chooses_its_form_and_arguments_change_places(from_python):
    assert "topk: der Achse 0 von (0,) kann nicht 1 Element entnommen werden" in from_python
    assert "topk: der Achse 0 von (1,) können nicht 2 Elemente entnommen werden" in from_python


def test_a_description_is_german_in_python(from_python):
    assert "Die Quadratwurzel jedes Elements." in from_python


def test_the_errors_of_the_python_binding_are_german(from_python):
    assert "ein nulldimensionales Array hat keine Länge" in from_python
    assert "sqrt() erwartet höchstens 1 Positionsargument" in from_python
    assert "maximum() erwartet höchstens 4 Positionsargumente" in from_python


def test_the_errors_of_the_mxnet_package_are_german(from_python):
    assert "von tensorflow_g.mxnet nicht unterstützt: Gluon (mx.gluon)" in from_python
    assert "state muss 'run' oder 'stop' sein, nicht '100%'" in from_python


def test_the_errors_of_the_javascript_binding_are_german(in_german, tmp_path):
    script = tmp_path / "script.js"
    script.write_text(JAVASCRIPT)
    assert "die Listen in der Tiefe 1 sind verschieden lang" in in_german("gjs", "-m", script)


def test_the_commands_errors_are_german(in_german):
    assert in_german(COMMAND, "fly").splitlines() == [
        "tensorflow-g: »fly« ist kein Befehl",
        "Versuchen Sie »tensorflow-g --help«.",
    ]


def test_the_commands_help_is_german(in_german):
    text = in_german(COMMAND, "bench", "--help")
    assert "Die Laufzeit eines Modells messen" in text
    assert "MODELL [[NAME=]DATEI …]" in text
    assert "--runs=ANZAHL" in text
    assert "Das Ergebnis als JSON ausgeben" in text


def test_the_command_describes_an_operator_and_its_parameters_in_german(in_german):
    text = in_german(COMMAND, "ops", "sort")
    assert "Sortiert entlang einer Achse." in text
    assert "Ob die größten zuerst kommen." in text
