"""What a shell script may rely on: commands, options, and the members of the JSON."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from library_facts import BUILD, SOURCE
from stored import ROWS, STORED
from tensorflow_g import Tfg

MODEL = STORED / "classifier-1-symbol.json"
# Between them, their results have every member.
CALLS = {
    "bench": ["bench", MODEL, "--runs=1"],
    "check": ["check", "cpu:1", "add", "no-such-operator"],
    "convert": ["convert", STORED / "arrays-1.safetensors", "converted.npz"],
    "gradients": ["gradients", SOURCE / "tests/bindings/cli/operators/mixed.py"],
    "info": ["info"],
    "inspect arrays": ["inspect", STORED / "arrays-1.safetensors"],
    "inspect model": ["inspect", MODEL],
    "inspect table": ["inspect", "table.csv"],
    "ops": ["ops", "gelu"],
    "run": ["run", MODEL, "rows.npy"],
}


def run(*arguments, **options):
    command = [BUILD / "bindings/cli/tensorflow-g", *arguments]
    return subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True, **options).stdout


def list_options(command, usage):
    for short, long, value in re.findall(r"(?m)^ +(?:(-\w), )?(--[\w-]+)(=?)", usage):
        yield f"{command} takes {long}{value}"
        if short:
            yield f"{command} takes {short} for {long}"


def list_members(path, value):
    if isinstance(value, dict):
        for key, member in value.items():
            is_name = path.endswith((".metadata", ".operators"))
            yield from list_members(f"{path}.{'NAME' if is_name else key}", member)
    elif isinstance(value, list):
        for item in value:
            yield from list_members(f"{path}[]", item)
    elif value is not None:
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"


def list_command():
    for command in re.findall(r"(?m)^  ([a-z]+) ", run("--help")):
        yield from list_options(command, run(command, "--help"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "table.csv").write_text("weight,height\n1,2\n")
        Tfg.save(Path(folder, "rows.npy"), ROWS)
        for name, arguments in CALLS.items():
            result = json.loads(run(*arguments, "--json", cwd=folder))
            yield from list_members(f"{name} prints ", result)
