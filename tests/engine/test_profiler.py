"""The profiler and the log of waits. Python's json module is the judge of every trace."""

import json
import os
import threading
from collections import Counter

import pytest
from gi.repository import Gio, GLib
from support import ENGINE, PATIENCE, fails, fails_in_gio, output_of, push_deferred, run_python
from tensorflow_g import Tfg

PROFILER = Tfg.Profiler.get_default()


@pytest.fixture(autouse=True)
def stopped_afterwards():
    max_events = PROFILER.props.max_events
    yield
    PROFILER.stop()
    PROFILER.props.max_events = max_events


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.json"


def load(path):
    return json.loads(path.read_bytes().decode())


def events(path, **wanted):
    return [event for event in load(path)["traceEvents"] if wanted.items() <= event.items()]


def counts(category):
    rows = [row for row in PROFILER.get_table() if row["category"] == category]
    return {(row["parent"], row["name"]): row["count"] for row in rows}


def end_of(event):
    return event["ts"] + event["dur"]


def now():
    return GLib.get_monotonic_time()


def test_three_sleeping_operators_show_side_by_side(path):
    barrier = threading.Barrier(3)

    class Sleep(Tfg.CustomOp):
        def do_forward(self, call):
            barrier.wait(PATIENCE)
            call.assign(0, call.inputs[0])

    with Tfg.profile(path):
        for _ in range(3):
            Sleep()(Tfg.ones(2))

    calls = events(path, cat="custom")
    assert len({call["tid"] for call in calls}) == len(calls) == 3
    assert max(call["ts"] for call in calls) < min(map(end_of, calls))
    assert {call["tid"] for call in calls} <= {e["tid"] for e in events(path, name="thread_name")}


@pytest.mark.parametrize("size", [4, 1 << 18])
def test_each_operator_is_one_event_with_its_context(path, size):
    x = Tfg.ones(size, context=Tfg.cpu(1))
    with Tfg.profile(path):
        before = now()
        for _ in range(5):
            x = Tfg.exp(Tfg.negative(x))
    Tfg.exp(x).wait()

    operators = events(path, cat="operator")
    assert [event["name"] for event in operators] == ["negative", "exp"] * 5
    assert {event["args"]["context"] for event in operators} == {"cpu(1)"}
    assert before <= operators[0]["ts"] <= end_of(operators[-1]) <= now() + 1
    assert counts("operator") == {("", "negative"): 5, ("", "exp"): 5}

    row = next(r for r in PROFILER.get_table() if (r["category"], r["name"]) == ("operator", "exp"))
    durations = [event["dur"] for event in operators[1::2]]
    expected = sum(durations), sum(durations) / 5, min(durations), max(durations)
    assert (row["total"], row["mean"], row["min"], row["max"]) == pytest.approx(expected)


def test_time_queued_runs_from_the_push(path):
    variable = Tfg.Variable()
    with Tfg.profile(path):
        completion = push_deferred(writes=[variable])
        before = now()
        ENGINE.push_func("held", [variable], [], lambda _: None)
        after = now()
        completion.done()

    (held,) = events(path, name="held")
    assert before - 0.01 <= held["ts"] - held["args"]["queued"] <= after + 1.01
    (end,) = events(path, name="deferred", cat="span", ph="e")
    assert after <= end["ts"] <= held["ts"]


def test_inner_work_belongs_to_its_call_whoever_pushes_it_and_when(path):
    calls, entered = [], threading.Event()

    class Later(Tfg.CustomOp):
        def do_forward(self, call):
            Tfg.exp(call.inputs[0])
            call.defer()
            calls.append(call)
            entered.set()

    x = Tfg.ones(2)
    with Tfg.profile(path):
        Later()(x)
        assert entered.wait(PATIENCE)
        PROFILER.pause()
        Tfg.exp(x)
        Tfg.negative(calls[0].inputs[0], out=calls[0].outputs[0])
        calls[0].done()

    (call,) = events(path, cat="custom")
    assert counts("operator") == {(call["name"], "exp"): 1, (call["name"], "negative"): 1}
    inner = events(path, cat="operator")
    assert {event["args"]["parent_task"] for event in inner} == {call["args"]["task"]}
    assert events(path, cat="span", ph="e")[0]["ts"] >= end_of(inner[-1]) - 0.01


def test_failed_and_skipped_tasks_are_told_apart(path):
    variable = Tfg.Variable()
    with pytest.raises(GLib.Error, match="division"), Tfg.profile(path):
        ENGINE.push_func("broken", [], [variable], lambda _: 1 / 0)
        ENGINE.push_func("next", [variable], [], lambda _: None)

    assert events(path, name="broken", cat="task")[0]["args"]["failed"]
    assert counts("skipped") == {("", "next"): 1}
    assert PROFILER.props.state == Tfg.ProfilerState.STOPPED


def test_states_take_effect_in_push_order():
    variable = Tfg.Variable()
    completion = push_deferred(writes=[variable])
    steps = "start", "stop", "resume", "start", "pause", "resume", "stop", "pause", "resume"
    for number, step in enumerate(steps):
        getattr(PROFILER, step)()
        ENGINE.push_func(str(number), [variable], [], lambda _: None)
    completion.done()
    ENGINE.wait_all()
    assert counts("task") == {("", "3"): 1, ("", "5"): 1}


def test_states_take_effect_in_another_threads_bulk():
    def on_a_thread(step):
        thread = threading.Thread(target=step)
        thread.start()
        thread.join()

    x = Tfg.ones(4)
    with Tfg.bulk():
        Tfg.negative(x)
        on_a_thread(PROFILER.start)
        Tfg.exp(x)
        on_a_thread(PROFILER.stop)
        Tfg.sqrt(x)
    ENGINE.wait_all()
    assert counts("operator") == {("", "exp"): 1}


@pytest.mark.parametrize("bulk_size", [0, 64])
def test_a_bulk_hides_no_operator_and_no_failure(path, bulk_size):
    x, beyond = Tfg.ones(4), Tfg.array([4], "int32")
    with pytest.raises(GLib.Error, match="take"), Tfg.profile(path), Tfg.bulk(bulk_size):
        Tfg.exp(Tfg.take(Tfg.negative(x), beyond))

    assert counts("operator") == {("", "negative"): 1, ("", "take"): 1}
    assert counts("skipped") == {("", "exp"): 1}
    assert events(path, name="take")[0]["args"]["failed"]
    assert not events(path, name="negative")[0]["args"].get("failed")


def test_a_fused_pass_is_one_event_and_without_a_bulk_each_operator_is(path):
    if ENGINE.props.kind == Tfg.EngineKind.NAIVE:
        pytest.skip("the naive engine opens no bulks")
    x = Tfg.ones(1 << 12)
    with Tfg.profile(path), Tfg.bulk():
        Tfg.exp(Tfg.negative(x))
        with Tfg.bulk(0):
            Tfg.exp(Tfg.negative(x))

    assert counts("operator") == {("", "negative+exp"): 1, ("", "negative"): 1, ("", "exp"): 1}
    (bulk,), (fused,) = events(path, cat="bulk"), events(path, name="negative+exp")
    assert bulk["ts"] <= fused["ts"] <= end_of(bulk)


def test_a_scope_leaves_an_outer_recording_running():
    with Tfg.profile(), Tfg.profile_range("outer"):
        with Tfg.profile(), Tfg.profile_range("inner"):
            pass
        assert PROFILER.get_state() == Tfg.ProfilerState.RUNNING
    assert [row["name"] for row in PROFILER.get_table()] == ["outer", "inner"]
    assert [row["name"] for row in PROFILER.get_table("max", True)] == ["inner", "outer"]


def test_memory_in_use_is_a_counter(path):
    with Tfg.cpu(2), Tfg.profile(path):
        arrays = []
        for _ in range(3):
            arrays.append(Tfg.ones(1 << 18))
            arrays[-1].wait()
    samples = [event["args"]["bytes in use"] for event in events(path, ph="C", name="cpu(2)")]
    assert samples == [1 << 20, 2 << 20, 3 << 20]


def test_any_name_leaves_the_trace_and_the_table_valid(path):
    names = ['"},{"', "a\nb\r\t", "back\\", "\x01\x1b[2J\x7f", "%s%n", "naïve 😀\u2028", " "]
    with Tfg.profile(path):
        for name in [*names, "€" * 1000]:
            ENGINE.push_func(name, [], [], lambda _: None)
            PROFILER.add_range(name, 1, 2)

    # 256 bytes end inside a character.
    expected = Counter([*names, "€" * 85 + "\ufffd"])
    assert Counter(event["name"] for event in events(path, cat="task")) == expected
    assert Counter(event["name"] for event in events(path, cat="range", ph="b")) == expected
    assert PROFILER.format_table().count("\n") == 1 + 2 * len(expected)
    assert "\x1b" not in PROFILER.format_table()


@pytest.mark.parametrize("bound", [0, 1, 7, 100, 101])
def test_the_trace_keeps_the_latest_events_and_the_table_counts_all(path, bound):
    PROFILER.props.max_events = bound
    with Tfg.profile(path):
        for time in range(100):
            PROFILER.add_range("step", time, time + 2)

    assert [event["ts"] for event in events(path, ph="b")] == list(range(max(100 - bound, 0), 100))
    assert load(path)["otherData"]["droppedEvents"] == max(100 - bound, 0)
    assert [(row["count"], row["total"]) for row in PROFILER.get_table()] == [(100, 200)]
    PROFILER.reset_table()
    assert PROFILER.get_table() == []


def test_endless_names_share_a_row():
    with Tfg.profile():
        for number in range(9000):
            PROFILER.add_range(str(number), 0, 1)
    lines = PROFILER.format_table().splitlines()
    assert len(lines) == 1 + 8192 + 1
    assert lines[1].split()[0] == str(9000 - 8192)
    assert lines[1].endswith("(other names)")


def test_a_dump_replaces_a_file_whole_and_keeps_a_link(path, tmp_path):
    path.write_text("old")
    (tmp_path / "link").symlink_to(path)
    with path.open() as reader:
        PROFILER.dump(tmp_path / "link")
        assert reader.read() == "old"
    assert "traceEvents" in load(path)
    assert sorted(os.listdir(tmp_path)) == ["link", "trace.json"]


def test_bad_requests_are_errors(path, tmp_path):
    os.mkfifo(path)
    with fails("INVALID_ARGUMENT", "not a regular file"):
        PROFILER.dump(path)
    with pytest.raises(GLib.Error, match="missing"):
        PROFILER.dump(tmp_path / "missing" / "trace.json")
    with fails_in_gio("NOT_SUPPORTED"):
        PROFILER.dump(Gio.File.new_for_uri("resource:///trace.json"))
    with fails("NOT_FOUND", "speed"):
        PROFILER.format_table("speed")
    for times in (2, 1), (-1, 1), (0, 2**63 - 1):
        with fails("INVALID_ARGUMENT", "a range cannot"):
            PROFILER.add_range("range", *times)


def test_the_environment_profiles_an_unchanged_program(tmp_path):
    script = """
        import os, sys
        Tfg.exp(Tfg.ones(1 << 18))
        if os.fork() == 0:
            Tfg.negative(Tfg.ones(2))
            sys.exit()
        os.wait()
        print(os.getpid())
    """
    process = run_python(script, TFG_PROFILE=str(tmp_path / "%p.json"))
    (written,) = tmp_path.iterdir()
    assert (process.returncode, written.stem) == (0, process.stdout.strip())
    assert len(events(written, cat="operator", name="exp")) == 1
    assert process.stderr.count("operator  exp\n") == 1
    assert "negative" not in process.stderr


def test_mxnets_variable_writes_into_the_folder_of_the_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output_of("import os; Tfg.exp(Tfg.ones(2)); os.chdir('..')", MXNET_PROFILER_AUTOSTART="1")
    assert len(events(tmp_path / "profile.json", name="exp")) == 1


@pytest.mark.parametrize("variable", ["TFG_ENGINE_INFO", "MXNET_ENGINE_INFO", None])
def test_a_blocked_wait_logs_what_it_needs_once(variable):
    script = """
        from gi.repository import GLib
        from support import ENGINE, fails, push_deferred
        GLib.log_set_handler("Tfg", GLib.LogLevelFlags.LEVEL_MESSAGE, lambda *m: print(m[2]))
        first, second = Tfg.Variable(), Tfg.Variable()
        completions = push_deferred(writes=[first]), push_deferred()
        ENGINE.push_func("next", [first], [second], lambda _: None)
        for _ in range(2):
            with fails("TIMED_OUT"):
                second.wait_timed(Tfg.Access.READ, 1000)
        ENGINE.props.log_waits = False
        for completion in completions:
            completion.done()
    """
    lines = output_of(script, **({variable: "1"} if variable else {})).splitlines()
    if variable is None:
        assert lines == []
    else:
        assert lines[0] == "a wait is blocked on 2 tasks:"
        # Its function may not have returned yet.
        assert lines[1] in [
            f"  “deferred” on cpu(0) is {state}" for state in ("deferred", "running")
        ]
        assert lines[2:] == ["  “next” on cpu(0) waits for earlier tasks"]
