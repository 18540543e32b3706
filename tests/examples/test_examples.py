"""Every example runs through docs/examples/run, as it does for a user."""

import os
import re
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
FIRST = ["first.c", "first.js", "first.py", "first.vala"]


def run(*arguments, succeeds=True):
    # The script must find everything itself.
    hidden = ("GI_TYPELIB_PATH", "GJS_PATH", "LD_LIBRARY_PATH", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    process = subprocess.run(
        [EXAMPLES / "run", *arguments], capture_output=True, check=False, env=environment, text=True
    )
    assert (process.returncode == 0) == succeeds, process.stderr
    return process


def accuracy(*arguments):
    output = run(*arguments).stdout
    assert re.search(r"█ (\d+)/\1 .*\n.*\nTraining time: [\d.]+ s\n$", output)
    return float(re.search(r"Test accuracy: ([\d.]+)%", output)[1])


def test_no_example_is_left_out():
    names = {path.name for path in EXAMPLES.glob("[a-z]*.*")}
    assert names == {*FIRST, "cnn.py", "fashion.py", "meson.build", "mlp.py"}


@pytest.mark.parametrize("name", FIRST)
def test_first_example(name):
    output = run(name).stdout
    assert output.startswith("y = 14, dy/dx = [2.0, 4.0, 6.0]\n")


@pytest.mark.parametrize("name", ["mlp", "cnn"])
def test_network_starts_to_learn(name):
    assert accuracy(name, "--epochs=1", "--steps=40") > 60


@pytest.mark.full
@pytest.mark.parametrize(("arguments", "goal"), [([], 87), (["cnn"], 89)])
def test_network_reaches_its_accuracy(arguments, goal):
    assert accuracy(*arguments) >= goal


def test_mistakes_get_one_clear_line(tmp_path):
    assert "no example named rnn" in run("rnn", succeeds=False).stderr
    errors = run("mlp", f"--data={tmp_path}", succeeds=False).stderr
    assert "train-images-idx3-ubyte.gz" in errors
    assert "Traceback" not in errors
