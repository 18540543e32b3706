"""No call from a script, however wrong, crashes, logs a critical or hangs."""

import json
import os
import resource
import select
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from misuse_plan import Plan
from support import PATIENCE
from tensorflow_g import Tfg

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "formats" / "onnx"))
RUNNERS = {"python": [sys.executable, HERE / "misuse.py"], "js": ["gjs", "-m", HERE / "misuse.js"]}
MAX_FAULTS = 10
# These need what the plan cannot make: a GPU or a pointer.
ONLY_REFUSED = {"NDArray.new_from_dlpack", "dlpack_free", "gpu"}


def write_files(folder):
    from graphs import FLOAT, INT64, model, node, port

    np.savez(folder / "x.npz", x=np.ones((2, 2), "float32"))
    (folder / "x.csv").write_text("x,y\n1,2\n3,4\n")
    (folder / "x.svm").write_text("1 1:2\n")
    (folder / "x.idx").write_bytes(bytes([0, 0, 8, 1, 0, 0, 0, 1, 7]))
    (folder / "x.onnx").write_bytes(model([node("Relu", "x", "y")]).SerializeToString())
    Tfg.sym.relu(Tfg.sym.variable("x")).save(folder / "x-symbol.json")
    graph = json.loads((folder / "x-symbol.json").read_text())
    graph["tensorflow_g_pictures"] = {"width": 2, "height": 2}
    (folder / "pictures-symbol.json").write_text(json.dumps(graph))
    nodes = [
        node("Mul", "input_ids attention_mask", "ids"),
        node("Cast", "ids", "reals", to=FLOAT),
        node("Unsqueeze", "reals axes", "y"),
    ]
    ports = [port(name, ["rows", "length"], INT64) for name in ["input_ids", "attention_mask"]]
    (folder / "encoder.onnx").write_bytes(model(nodes, ports, axes=[2]).SerializeToString())
    checkpoint = Tfg.Checkpoint()
    checkpoint.add("x", Tfg.ones((2, 2)))
    checkpoint.save(folder / "x.checkpoint")
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\nx\n")
    Tfg.PictureConverter().save(Tfg.ones((1, 3, 2, 2)), folder / "x.png")
    (folder / "photos" / "cats").mkdir(parents=True)
    (folder / "photos" / "cats" / "x.png").hardlink_to(folder / "x.png")
    (folder / "sixteen").write_bytes(bytes(16))
    (folder / "empty").touch()


def limit_memory():
    # Huge arrays then fail at once, as they would on a small machine.
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))


def run(command, folder):
    """Gives the runner's lines, and what went wrong after the last of them, if anything did."""
    with (
        open(folder / "errors", "w+", errors="replace") as errors,
        subprocess.Popen(
            command,
            cwd=folder / "files",
            preexec_fn=limit_memory,
            stderr=errors,
            stdout=subprocess.PIPE,
        ) as process,
    ):
        output = b""
        while select.select([process.stdout], [], [], PATIENCE)[0]:
            if not (more := os.read(process.stdout.fileno(), 1 << 16)):
                break
            output += more
        else:
            process.kill()
        errors.seek(0)
        fault = process.wait() and f"status {process.returncode}: {errors.read().strip()[-300:]}"
    return [line.split() for line in output.decode().splitlines()], fault


@pytest.mark.parametrize("n_random", [3, pytest.param(300, marks=pytest.mark.full)])
@pytest.mark.parametrize("language", RUNNERS)
def test_every_function_survives_misuse(language, n_random, tmp_path):
    plan = Plan(Path(os.environ["TFG_BUILD_DIR"], "introspection", "Tfg-1.0.gir"))
    functions = json.loads(subprocess.check_output(RUNNERS[language], timeout=PATIENCE))
    added = list(plan.calls_of_additions(functions, n_random))
    calls = [*plan.calls(n_random), *added]
    (tmp_path / "plan.json").write_text(json.dumps(calls))
    (tmp_path / "files").mkdir()
    write_files(tmp_path / "files")

    first, faults, succeeded = 0, [], set()
    while first < len(calls) and len(faults) < MAX_FAULTS:
        lines, fault = run([*RUNNERS[language], tmp_path / "plan.json", str(first)], tmp_path)
        assert lines, fault
        succeeded |= {calls[int(number)][0] for word, number in lines if word == "ok"}
        last = int(lines[-1][1])
        if fault:
            name, _, arguments, _ = calls[last]
            faults.append(f"{name}({', '.join(arguments)[:600]})\n    {fault}")
        # One fault is enough for a function.
        first = next(
            (i for i in range(last, len(calls)) if calls[i][0] != calls[last][0]), len(calls)
        )
    assert not faults, "\n".join(faults)

    # Each function was also called in a way that it accepts, so the bad values got past its door.
    # A _finish function gets its own result in the callback.
    called = {name for name, *_ in calls if not name.endswith("_finish")}
    untyped = {name for name, *_ in added}
    assert called - untyped - succeeded - ONLY_REFUSED == set()
    assert {"array", "record", "sym.fully_connected"} <= untyped
    assert len(untyped & succeeded) > len(untyped) / 2


@pytest.mark.parametrize("n_calls", [10, pytest.param(100, marks=pytest.mark.full)])
def test_the_mxnet_dialect_survives_misuse(n_calls, tmp_path):
    (tmp_path / "files").mkdir()
    lines, fault = run([sys.executable, HERE / "misuse_mxnet.py", str(n_calls)], tmp_path)
    assert not fault, " ".join(lines[-1] if lines else [])
    assert len({tuple(words) for word, *words in lines if word == "ok"}) > 100
