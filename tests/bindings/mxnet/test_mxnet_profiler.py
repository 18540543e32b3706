"""mx.profiler. Each script has a process of its own, since runs add up until exit."""

import json

import pytest
import tensorflow_g.mxnet as mx
from support import output_of


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prelude = "import tensorflow_g.mxnet as mx\nfrom tensorflow_g.mxnet import profiler\n"
    return lambda script, **environment: output_of(script, prelude=prelude, **environment)


def names_in(path):
    events = json.loads(path.read_text())["traceEvents"]
    return [event["name"] for event in events if event["ph"] in "Xb"]


def test_runs_add_up_without_what_was_paused(run, tmp_path):
    output = run("""
        x = mx.nd.ones(3)
        profiler.set_config(profile_all=True, aggregate_stats=True, filename="out.json")
        for _ in range(2):
            profiler.set_state("run")
            task = profiler.Domain("data").new_task("load")
            task.start()
            mx.nd.exp(x)
            task.stop()
            profiler.pause()
            mx.nd.tanh(x)
            profiler.resume()
            profiler.set_state("stop")
        mx.nd.waitall()
        assert "operator  exp" in profiler.dumps(sort_by="avg")
        print(profiler.dumps(reset=True, format="json"))
        assert "exp" not in profiler.dumps()
        profiler.dump()
    """)
    times = json.loads(output)["Time"]
    assert {domain: list(rows) for domain, rows in times.items()} == {
        "operator": ["exp"],
        "data": ["load"],
    }
    row = times["operator"]["exp"]
    assert row["Count"] == 2
    assert row["Total"] == pytest.approx(row["Min"] + row["Max"]) == 2 * row["Avg"]
    assert sorted(names_in(tmp_path / "out.json")) == ["data::load"] * 2 + ["exp"] * 2


@pytest.mark.parametrize(("start", "autostart"), [("profiler.set_state('run')", "0"), ("", "1")])
def test_a_run_without_a_dump_is_written_at_exit(run, tmp_path, start, autostart):
    script = f"profiler.set_config(filename='out.json')\n{start}\n"
    run(script + "profiler.Domain('d').new_marker('m').mark()", MXNET_PROFILER_AUTOSTART=autostart)
    assert [names_in(path) for path in tmp_path.iterdir()] == [["d::m"]]
    assert (tmp_path / "out.json").exists()


def test_mistakes_are_named():
    for error, text, call in [
        (mx.MXNetError, "profile_al'", lambda: mx.profiler.set_config(profile_al=True)),
        (mx.MXNetError, "server", lambda: mx.profiler.pause("server")),
        (mx.MXNetError, "not been started", mx.profiler.Event("event").stop),
        (ValueError, "go", lambda: mx.profiler.set_state("go")),
        (ValueError, "xml", lambda: mx.profiler.dumps(format="xml")),
        (ValueError, "name", lambda: mx.profiler.dumps(sort_by="name")),
    ]:
        with pytest.raises(error, match=text):
            call()
