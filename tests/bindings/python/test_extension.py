"""The extension module. tests/run repeats this folder without it."""

import gc
import inspect
import math
import operator
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from gi.repository import GLib, GObject
from support import output_of
from tensorflow_g import Tfg, _shortcuts

IS_BUILT = any(Path(os.environ["TFG_BUILD_DIR"], "bindings", "python").glob("_tensorflow_g.*so"))
IS_ON = IS_BUILT and os.environ.get("TFG_PYTHON_EXTENSION") != "0"


def test_it_is_loaded_unless_turned_off():
    assert (_shortcuts.extension is not None) == IS_ON


def test_common_calls_run_python_code_only_without_it():
    a, total = Tfg.ones(3), Tfg.sum
    # A wait that outlasts its first slice goes on in Python.
    Tfg.Engine.get_default().wait_all()
    frames = []
    sys.setprofile(lambda frame, event, _: frames.append(frame) if event == "call" else None)
    try:
        a += 1
        result = total(-(2.5 - a * a), axis=(0,), keepdims=True)
        a.wait()
    finally:
        sys.setprofile(None)
    assert result.tolist() == [4.5]
    assert bool(frames) != IS_ON


def test_sequences_and_any_number_of_results_take_the_short_way():
    a, b = Tfg.array([3.0, 1.0]), Tfg.array([2.0, 4.0])
    join, best, update = Tfg.concatenate, Tfg.topk, Tfg.sgd_update
    frames = []
    sys.setprofile(lambda frame, event, _: frames.append(frame) if event == "call" else None)
    try:
        results = best(join([a, b], axis=0), k=2)
        nothing = update(a, b, learning_rate=0.5)
    finally:
        sys.setprofile(None)
    assert type(results) is tuple
    assert [result.tolist() for result in results] == [[4, 3], [3, 0]]
    assert (nothing, a.tolist()) == (None, [2, -1])
    assert bool(frames) != IS_ON
    assert join([b] * 9).tolist() == [2, 4] * 9
    assert join((b, [5.0])).tolist() == [2, 4, 5]


def test_slices_casts_and_parameters_by_position_take_the_short_way():
    values = np.arange(24, dtype="float32").reshape(2, 3, 4)
    a, full, total = Tfg.array(values), Tfg.full, Tfg.sum
    index = np.s_[-1, None, ..., 3:0:-2]
    frames = []
    sys.setprofile(lambda frame, event, _: frames.append(frame) if event == "call" else None)
    try:
        part = a[index].astype("int8")
        sevens = full((2,), 7, "int16", None)
        sums = total(a, 1, keepdims=True)
    finally:
        sys.setprofile(None)
    np.testing.assert_array_equal(part.numpy(), values[index].astype("int8"), strict=True)
    np.testing.assert_array_equal(sevens.numpy(), np.full(2, 7, "int16"), strict=True)
    np.testing.assert_array_equal(sums.numpy(), values.sum(1, keepdims=True), strict=True)
    assert bool(frames) != IS_ON
    assert a[: -(2**63)].shape == (0, 3, 4)
    with pytest.raises(TypeError, match="two values for 'axis'"):
        total(a, 1, axis=0)


@pytest.mark.parametrize(
    "number", [0.0, -0.0, 0.1, -1 / 3, 5e-324, sys.float_info.max, 2.0**70, math.inf, 2**70]
)
def test_a_number_keeps_every_bit(number):
    assert (Tfg.ones(1, "float64") * number).numpy().tobytes() == np.float64(number).tobytes()


@pytest.mark.parametrize(("dtype", "number"), [("int64", -(2**63)), ("uint64", 2**64 - 1)])
def test_extreme_integers_are_exact(dtype, number):
    assert (number + Tfg.zeros(1, dtype)).tolist() == [number]


def test_a_whole_float_is_still_a_float():
    assert (Tfg.ones(1, "int8") + 1.0).numpy().dtype == np.float64


@pytest.mark.parametrize("apply", [operator.add, operator.iadd])
def test_an_error_is_raised(apply):
    with pytest.raises(GLib.Error, match=r"add: .*\(3.*\(2"):
        apply(Tfg.ones(3), Tfg.ones(2))


def test_a_long_parameter_is_not_cut():
    with pytest.raises(GLib.Error, match="x" * 500):
        Tfg.sum(Tfg.ones(3), axis="x" * 500)


def test_a_result_is_an_ordinary_wrapper():
    result = Tfg.ones(3) + 1
    result.note = "kept"
    assert type(result) is Tfg.NDArray
    assert Tfg.invoke_full("negative", [result], None, [result], None, 0)[0] is result


def test_an_array_outlives_its_wrapper():
    a = Tfg.ones(3)
    holder = GObject.Value(Tfg.NDArray, a + a)
    # These take the dead wrapper's memory.
    others = [a + 5 for _ in range(10)]
    again = holder.get_object()
    assert type(again) is Tfg.NDArray
    assert not any(again is other for other in others)
    assert again.tolist() == [2, 2, 2]


def test_a_result_inherits_nothing_from_a_dropped_one():
    a, calls = Tfg.ones(3), []
    a.attach_grad()
    with Tfg.record():
        dropped = a * a
    dropped.handler_block(dropped.connect("ready", calls.append))
    del dropped
    with Tfg.record():
        a * a
    released = a + a
    released.release()
    del released

    result = a + 2
    while GLib.MainContext.default().iteration(False):
        pass
    assert (result.tolist(), calls) == ([3, 3, 3], [])
    with pytest.raises(GLib.Error):
        result.backward()


def test_a_dropped_result_is_freed():
    a, freed = Tfg.ones(3), []
    watch = (a + a).weak_ref(lambda: freed.append(True))
    gc.collect()
    Tfg.Engine.get_default().wait_all()
    assert (watch(), freed) == (None, [True])


def test_a_finalizer_in_a_cycle_can_use_an_array():
    seen = []

    class Cycle:
        def __del__(self):
            seen.append(self.array.tolist())

    array = Tfg.ones(2) + 1
    cycle = Cycle()
    cycle.array, cycle.itself = array, cycle
    del array, cycle
    gc.collect()
    assert seen == [[2, 2]]


def test_a_function_describes_itself():
    assert Tfg.sum.__name__ == "sum"
    assert "keepdims" in Tfg.sum.__doc__
    assert "keepdims" in inspect.signature(Tfg.ones(1).var).parameters


def test_tokenizing_is_a_process_s_first_use_of_arrays(tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\na\nab\n")
    script = f"""
        encode = Tfg.Tokenizer.load("{tmp_path}/vocab.txt").encode
        for texts in ["a é"], ["a\\0b"], ("a",), []:
            print(encode(texts)["input_ids"].tolist())
        for texts in ["a", 1], ["\\ud800"]:
            try:
                encode(texts)
            except (TypeError, UnicodeError):
                print("refused")
    """
    expected = ["[[2, 4, 1, 3]]", "[[2, 5, 3]]", "[[2, 4, 3]]", "[]", "refused", "refused"]
    assert output_of(script).splitlines() == expected


def test_getters_answer_as_introspection_does():
    seen = {}

    def compare(instance, name, *arguments):
        method = getattr(type(instance), name)
        ours, general = (
            f(instance, *arguments) for f in (method, getattr(method, "__wrapped__", method))
        )
        assert type(ours) is type(general)
        seen[name] = ours.tolist() if isinstance(ours, Tfg.NDArray) else ours

    class Looking(Tfg.CustomOp):
        def do_forward(self, call):
            compare(call, "get_input", 0)
            compare(call, "get_request", 0)
            compare(call, "is_training")
            for name in "get_shape", "get_dtype", "get_size", "get_ndim", "get_context":
                compare(call.get_output(0), name)
            compare(call.get_context(), "get_device_type")
            compare(call.get_context(), "get_index")
            with pytest.raises(GLib.Error, match="no such array at index 1"):
                call.get_input(1)
            with pytest.raises(OverflowError):
                call.get_input(2**32)
            assert call.get_input(index=0).shape == (1, 2)

    Looking()(Tfg.array([[3, 4]], "int16", Tfg.cpu(2))).wait()
    assert seen == {
        "get_input": [[3, 4]],
        "get_request": Tfg.WriteRequest.WRITE,
        "is_training": False,
        "get_shape": [1, 2],
        "get_dtype": Tfg.DType.INT16,
        "get_size": 2,
        "get_ndim": 2,
        "get_context": Tfg.cpu(2),
        "get_device_type": "cpu",
        "get_index": 2,
    }
    with pytest.raises(TypeError):
        Tfg.NDArray.get_shape(Tfg.cpu(0))
