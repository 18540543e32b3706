"""classify.py, train.py and predict.py."""

import functools
import json
import os
import re
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from applications import EXAMPLES
from picture_samples import COLOURS, PHOTO, spoil_folder, tinted, write_folder
from tensorflow_g import Tfg


def run(name, *arguments, succeeds=True, **variables):
    command = [sys.executable, EXAMPLES / f"{name}.py", *arguments]
    process = subprocess.run(
        command, capture_output=True, check=False, env=os.environ | variables, text=True
    )
    assert (process.returncode == 0) == succeeds and "Traceback" not in process.stderr, (
        process.stderr
    )
    return process


def predict(*arguments):
    return re.findall(r": (\S+) \(\d+%\)", run("predict", *arguments).stdout)


def test_an_untidy_folder_trains_and_a_new_process_predicts(tmp_path):
    write_folder(tmp_path / "data", 10)
    reasons = spoil_folder(tmp_path / "data")
    output = run("train", tmp_path / "data", tmp_path / "net", "--epochs=20").stdout
    assert "20: 100.0%\n" in output
    assert all(f"Skipped {tmp_path}/data/{name}: " in output for name in reasons)

    for name in COLOURS:
        tinted(name, 17).save(tmp_path / f"{name}.bmp")
    assert predict(tmp_path / "net", *(tmp_path / f"{name}.bmp" for name in COLOURS)) == list(
        COLOURS
    )


@pytest.mark.parametrize("names", [["short", "tall"], ["3", "7"]])
def test_a_table_trains_and_a_new_process_predicts(tmp_path, names):
    """Only a model that scales can tell these apart."""
    random = np.random.default_rng(0)
    rows = [
        f"{names[i % 2]},{1000 + i % 2 + random.normal() / 9},{random.normal() * 1e4}"
        for i in range(200)
    ]
    (tmp_path / "old.csv").write_text("\n".join(["kind,height,noise", *rows, f"{names[0]},,1"]))
    (tmp_path / "new.csv").write_text("noise,height\n5000,1001\n-5000,1000\n")
    output = run("train", tmp_path / "old.csv", tmp_path / "net", "--label=kind").stdout
    assert output.startswith("Skipped 1 rows") and output.endswith("30: 100.0%\n")
    assert predict(tmp_path / "net", tmp_path / "new.csv") == names[::-1]


def write_tiny_resnet(folder):
    """Its weights are zeros, so the last bias alone gives the chances."""
    weights = {"classifier.1.weight": np.zeros((2, 3)), "classifier.1.bias": np.log([1, 3])}
    block = "encoder.stages.0.layers.0.layer"
    for layer, size in [("embedder.embedder", 7), (f"{block}.0", 3), (f"{block}.1", 3)]:
        weights[f"resnet.{layer}.convolution.weight"] = np.zeros((3, 3, size, size))
        for name in ["weight", "bias", "running_mean", "running_var"]:
            weights[f"resnet.{layer}.normalization.{name}"] = np.ones(3)
    folder.mkdir(parents=True)
    Tfg.save(folder / "model.safetensors", {name: x.astype("f") for name, x in weights.items()})
    (folder / "config.json").write_text(json.dumps({"depths": [1], "id2label": {0: "a", 1: "b"}}))


def test_the_model_is_a_folder_or_is_fetched_once(tmp_path):
    folder, expected = tmp_path / "own" / "tiny" / "resolve" / "main", " 75.0%  b\n 25.0%  a\n"
    write_tiny_resnet(folder)
    assert run("classify", PHOTO, f"--model={folder}").stdout == expected

    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        classify = functools.partial(
            run,
            "classify",
            PHOTO,
            HF_ENDPOINT=f"http://127.0.0.1:{server.server_port}",
            XDG_CACHE_HOME=str(tmp_path / "cache"),
            no_proxy="*",
        )
        first, second = classify("--model=own/tiny"), classify("--model=own/tiny")
        missing = classify("--model=own/other", succeeds=False)
        server.shutdown()

    assert first.stdout == second.stdout == expected
    assert (
        re.search(r"own/tiny/model.safetensors: (.+) of \1\n", first.stderr) and not second.stderr
    )
    assert "own/other/resolve/main/config.json: HTTP Error 404" in missing.stderr
    assert len([path for path in (tmp_path / "cache").rglob("*") if path.is_file()]) == 2


@pytest.mark.full
def test_resnet_18_knows_a_cat():
    output = subprocess.check_output([EXAMPLES / "run", "classify", PHOTO], text=True)
    guesses = re.findall(r"([\d.]+)%  (.*)", output)
    assert len(guesses) == 5 and all(re.search(r"\bcat\b", name) for _, name in guesses[:3])
    assert sum(float(chance) for chance, _ in guesses[:3]) > 90
