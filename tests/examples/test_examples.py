"""Every example runs through docs/examples/run, as it does for a user."""

import os
import re
import subprocess

import pytest
from applications import EXAMPLES

FIRST = ["first.c", "first.js", "first.py", "first.vala"]
PARALLEL = [name.replace("first", "parallel") for name in FIRST]
WITH_PICTURES = ["classify.py", "hub.py", "predict.py", "resnet.py", "train.py"]
WITH_MODULE = ["factorization.py", "fit.js", "fit.vala", "replicas-mxnet.py", "replicas.py"]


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
    others = [
        "cnn.py",
        "distributed.py",
        "fashion.py",
        "hub.js",
        "meson.build",
        "mlp.py",
        "parallel-mxnet.py",
        "search.js",
    ]
    assert names == {*FIRST, *PARALLEL, *WITH_MODULE, *WITH_PICTURES, *others}


@pytest.mark.parametrize("name", FIRST)
def test_first_example(name):
    output = run(name).stdout
    assert output.startswith("y = 14, dy/dx = [2.0, 4.0, 6.0]\n")


def parallel_events(language):
    *events, summary = run(f"parallel-{language}", "0.05").stdout.splitlines()
    assert re.fullmatch(r"The copies add up to 18, after [\d.]+ s", summary)
    return events


@pytest.mark.parametrize("language", ["c", "js", "python", "vala"])
def test_parallel_example(language):
    expected = [f"{name} {event}" for name in "ABC" for event in ["ends", "starts"]]
    assert sorted(parallel_events(language)) == expected


@pytest.mark.parametrize("language", ["c", "python", "vala"])
def test_parallel_example_takes_turns_on_one_thread(language, monkeypatch):
    monkeypatch.setenv("TFG_CUSTOM_OP_NUM_THREADS", "1")
    assert [event.split()[1] for event in parallel_events(language)] == ["starts", "ends"] * 3


def test_mxnet_example():
    assert run("parallel-mxnet", "0").stdout.startswith(
        "The sum of the copies is [3.0, 6.0, 9.0]\n"
    )


@pytest.mark.parametrize("name", ["mlp", "cnn"])
def test_network_starts_to_learn(name):
    assert accuracy(name, "--epochs=1", "--steps=40") > 60


@pytest.mark.full
@pytest.mark.parametrize(("arguments", "goal"), [([], 87), (["cnn"], 89)])
def test_network_reaches_its_accuracy(arguments, goal):
    assert accuracy(*arguments) >= goal


@pytest.mark.parametrize("name", ["replicas", "replicas-mxnet"])
def test_replicas_example(name):
    assert re.fullmatch(r"The loss is 0, and a step took [\d.]+ s\n", run(name, "0.001").stdout)


@pytest.mark.parametrize("options", [[], ["--sparse"]], ids=["dense", "sparse"])
def test_factorization_recovers_the_planted_matrix(options):
    process = run("factorization", *options)
    deviation, error = map(float, re.findall(r": ([\d.]+)", process.stdout))
    assert error < 0.05 * deviation and "sparse kernel" not in process.stderr


def test_factorization_reads_ratings(tmp_path):
    rows = [
        f"{3 + (user % 5 - 2) * (item % 3 - 1)};film {item};u{user}"
        for user in range(120)
        for item in range(60)
    ]
    path = tmp_path / "ratings.csv"
    path.write_text("\ufeffstars;title;who\r\n" + "\r\n".join([*rows, ";film 0;u0"]))
    output = run("factorization", path, "--sparse", "--columns", "who", "title", "stars").stdout
    assert "7200 ratings (stars) of 60 items (title) by 120 users (who); 1 incomplete" in output
    deviation, error = map(float, re.findall(r": ([\d.]+)", output))
    assert error < 0.05 * deviation
    assert "“u0”" in run("factorization", path, succeeds=False).stderr


@pytest.mark.parametrize("name", ["fit-js", "fit-vala"])
def test_fit_example_learns_and_is_cancelled(name):
    *progress, end = run(name, "10", "11").stdout.splitlines()
    assert progress[0] == "10%"
    assert float(re.fullmatch(r"Test accuracy after epoch 1: ([\d.]+)%", progress[1])[1]) > 80
    assert 469 < int(re.fullmatch(r"Cancelled after (\d+) steps", end)[1]) < 4690


@pytest.mark.full
@pytest.mark.parametrize(("name", "option"), [("tiles", "--margin"), ("wardrobe", "--data")])
def test_application_builds_without_an_installation(name, option):
    assert option in run(name, "--help").stdout


def test_mistakes_get_one_clear_line(tmp_path):
    assert "no example named rnn" in run("rnn", succeeds=False).stderr
    errors = run("mlp", f"--data={tmp_path}", succeeds=False).stderr
    assert "train-images-idx3-ubyte.gz" in errors
    assert "Traceback" not in errors
