"""A GPU is a context like any other."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import ENGINE, PATIENCE, assert_same, fails, iterate_until, output_of, run_python
from tensorflow_g import Tfg

VALUES = np.arange(2400, dtype=np.float32).reshape(40, 60) / 8
COMMAND = Path(os.environ["TFG_BUILD_DIR"], "bindings/cli/tensorflow-g")

on_stand_in = pytest.mark.skipif(
    bool(os.environ.get("TFG_TEST_HARDWARE")), reason="it steers the stand-in"
)

ASK_FOR_A_GPU = """
    from gi.repository import GLib
    try:
        Tfg.gpu(0)
    except GLib.Error as error:
        print(Tfg.get_n_gpus(), error.matches(Tfg.error_quark(), Tfg.Error.CONTEXT), error.message)
"""


@on_stand_in
@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        ({"TFG_CUDA_MODULE": "/missing/module.so"}, "the CUDA module cannot be loaded"),
        ({"TFG_STAND_IN_LACKS": "driver"}, "the NVIDIA driver is not installed"),
        ({"TFG_STAND_IN_LACKS": "new-driver"}, "the NVIDIA driver is for CUDA 11.4, but CUDA 12"),
        ({"TFG_STAND_IN_LACKS": "device"}, "the NVIDIA driver finds no CUDA device"),
    ],
)
def test_asking_for_a_gpu_says_what_is_missing(gpu, environment, cause):
    assert output_of(ASK_FOR_A_GPU, **environment).startswith(f"0 True there is no gpu(0): {cause}")


@on_stand_in
def test_a_driver_that_hides_its_version_is_given_none(gpu):
    script = """
    import ctypes, os
    ctypes.CDLL(os.environ["TFG_CUDA_MODULE"]).stand_in_fail(b"cudaDriverGetVersion", 0, 1)
    """
    output = output_of(script + ASK_FOR_A_GPU, TFG_STAND_IN_LACKS="new-driver")
    assert output.startswith("0 True there is no gpu(0): cudaGetDeviceCount failed")


@on_stand_in
def test_a_device_that_is_too_old_is_refused(gpu):
    output = output_of(ASK_FOR_A_GPU, TFG_STAND_IN_LACKS="new-device")
    assert output.endswith("its compute capability is 6.2, but the CUDA module needs 7.5")


def test_contexts_have_names_and_a_bound(gpu):
    assert (gpu.get_name(), gpu.get_device_type(), gpu is Tfg.gpu(0)) == ("gpu(0)", "gpu", True)
    for index in -1, Tfg.get_n_gpus():
        with fails("CONTEXT", f"the index must be from 0 to {Tfg.get_n_gpus() - 1}"):
            Tfg.gpu(index)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int16", "bool"])
def test_copies_go_every_way_and_cast(gpus, dtype):
    array = Tfg.array(VALUES)
    for context in *gpus, Tfg.cpu(1):
        assert_same(Tfg.array(array, dtype, context), VALUES.astype(dtype))
        array = Tfg.array(array, context=context)
        assert array.get_context() is context
    assert_same(array, VALUES)


def test_views_and_new_arrays_behave_as_on_the_cpu(gpu):
    array, expected = Tfg.NDArray.new([40, 60], Tfg.DType.FLOAT32, gpu), np.zeros_like(VALUES)
    Tfg.array(VALUES[:3]).copy_into(array[5:8], 0)
    array[7:9] += 1
    expected[5:8] = VALUES[:3]
    expected[7:9] += 1
    assert_same(array, expected)
    assert array.to_bytes().get_data() == expected.tobytes()
    assert str(array).startswith(str(Tfg.array(expected))[:40])


def test_mapping_and_mixing_contexts_are_refused(gpu):
    array = Tfg.array(VALUES, context=gpu)
    with fails("CONTEXT", "an array on gpu(0) cannot be mapped"):
        array.map(Tfg.Access.READ)
    with fails("CONTEXT", "input 1 is on cpu(0), but the operation is on gpu(0)"):
        array + Tfg.array(VALUES)


def test_sparse_arrays_keep_their_storage_type(gpu):
    dense = np.where(VALUES % 7 == 0, VALUES, 0).astype(np.float32)
    sparse = Tfg.array(Tfg.array(dense).to_storage("csr"), context=gpu)
    assert (sparse.get_context(), sparse.get_storage_type()) == (gpu, Tfg.StorageType.CSR)
    assert_same(sparse, dense)
    assert_same(Tfg.array(dense, context=gpu).to_storage("row_sparse"), dense)
    assert_same(sparse @ Tfg.ones((60, 2), context=gpu), dense @ np.ones((60, 2), np.float32))


def test_an_operator_without_a_kernel_runs_on_the_cpu_and_says_so_once(gpu):
    process = run_python("""
        with Tfg.gpu(0):
            x = Tfg.array([[1, 2], [3, 4]])
            for _ in range(3):
                x = x @ x
        print(x.get_context().get_name(), x.numpy().tolist())
    """)
    expected = np.linalg.matrix_power([[1, 2], [3, 4]], 8).tolist()
    assert process.stdout == f"gpu(0) {expected}\n"
    assert process.stderr.count("matmul has no kernel for this call on gpu(0)") == 1


def test_a_bad_value_fails_what_depends_on_it_and_spares_the_weights(gpu):
    with gpu:
        weight = Tfg.ones(4)
        gradient = (Tfg.array([2, 2, 2, 2]) ** Tfg.array([1, -3, 1, 1])).astype("float32")
        Tfg.sgd_update(weight, gradient)
    with fails("INVALID_ARGUMENT", "power: cannot raise an integer to the negative power -3"):
        gpu.wait()
    with fails("INVALID_ARGUMENT", "negative power"):
        gradient.numpy()
    assert_same(weight, np.ones(4, np.float32))


def test_ready_comes_when_the_device_is_done(gpu):
    seen = []
    source = Tfg.array(VALUES, context=gpu)
    ENGINE.wait_all()
    result = source * 2
    result.connect("ready", lambda _: seen.append(gpu.get_pending_tasks()))
    iterate_until(lambda: seen)
    assert seen == [0]


def chain(x, row, half):
    scaled = x * row
    gate = Tfg.sigmoid(scaled / 100)
    rounded = (scaled + half).astype("float16")
    scaled += gate
    return Tfg.where(gate > 0.75, rounded * gate, scaled - x)


@pytest.mark.parametrize(
    "name", ["exp", "tanh", "gelu", "sqrt", "softplus", "subtract", "power", "maximum", "arctan2"]
)
def test_an_element_does_not_depend_on_which_kernel_takes_it(gpu, name):
    """Aligned arrays of whole vectors have kernels of their own."""
    x = Tfg.array(VALUES.ravel() / 100, context=gpu)
    x.attach_grad()
    results = []
    for start in 0, 1:
        with Tfg.record():
            part = x[start:]
            y = getattr(Tfg, name)(
                *[part, 3 - part][: len(Tfg.OperatorInfo.lookup(name).get_inputs())]
            )
        y.backward()
        results.append((y.numpy()[1 - start :], x.grad.numpy()[1:]))
    np.testing.assert_array_equal(*results)


def test_a_fused_run_gives_the_same_bits_in_one_kernel(gpu, tmp_path):
    with gpu:
        operands = Tfg.array(VALUES), Tfg.array(VALUES[1] - 9), Tfg.array(VALUES, "float16")
    expected = chain(*operands).numpy()
    names = [name for name, _ in device_events(tmp_path, lambda: check_fused(operands, expected))]
    assert max(name.count("+") for name in names) >= 9


def check_fused(operands, expected):
    with Tfg.bulk(32):
        result = chain(*operands)
    assert_same(result, expected)


def device_events(folder, work):
    """The name and context of each that the profiler records."""
    profiler = Tfg.Profiler.get_default()
    ENGINE.wait_all()
    profiler.start()
    work()
    profiler.stop()
    ENGINE.wait_all()
    profiler.dump(str(folder / "trace.json"))
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    spans = [event for event in events if event.get("cat") == "device"]
    assert all(begin["ts"] <= end["ts"] for begin, end in zip(spans[::2], spans[1::2], strict=True))
    return [(event["name"], event["args"]["context"]) for event in spans[::2]]


def test_the_profiler_times_the_device(gpu, tmp_path):
    events = device_events(tmp_path, lambda: Tfg.exp(Tfg.array(VALUES, context=gpu)).wait())
    assert sorted(events) == [("copy", "gpu(0)"), ("exp", "gpu(0)")]


def test_dlpack_shares_device_memory(gpus):
    source = Tfg.array(VALUES, context=gpus[1])
    assert source.__dlpack_device__() == (2, gpus[1].get_index())
    shared, copied = Tfg.from_dlpack(source[2:]), Tfg.from_dlpack(source, copy=True)
    copied.wait()
    shared += 1
    shared.wait()
    assert shared.get_context() is copied.get_context() is gpus[1]
    assert_same(source, np.concatenate([VALUES[:2], VALUES[2:] + 1]))
    assert_same(copied, VALUES)
    assert_same(Tfg.from_dlpack(copied.__dlpack__(dl_device=(1, 0))), VALUES)

    del source, shared, copied
    ENGINE.wait_all()
    assert gpus[1].get_memory_in_use() == 0


class Doubler(Tfg.CustomOp):
    """Forward goes through NumPy, and backward stays on the device."""

    def do_forward(self, call):
        self.seen = Tfg.Context.get_default()
        call.assign(0, Tfg.array(call.get_input(0).numpy() * 2))

    def do_backward(self, call):
        call.assign(0, call.get_output_grad(0) * 2)


def test_custom_operators_run_with_their_gpu_as_the_default(gpus):
    x, doubler = Tfg.array(VALUES, context=gpus[1]), Doubler()
    x.attach_grad()
    with Tfg.record():
        y = doubler(x) * x
    y.backward()
    assert_same(x.grad, 4 * VALUES)
    assert doubler.seen is gpus[1]


def test_the_check_command_covers_every_operator(gpu):
    process = subprocess.run(
        [COMMAND, "check", "--json", "gpu:0"],
        capture_output=True,
        check=False,
        timeout=5 * PATIENCE,
    )
    results = json.loads(process.stdout)["operators"]
    assert [result for result in results if not result["agrees"]] == []
    assert [result["name"] for result in results] == Tfg.OperatorInfo.list_names()
    assert [result["name"] for result in results if result["uses_cpu"]] == []
    assert process.returncode == 0


def test_the_check_command_reports_what_fails(gpu):
    process = subprocess.run([COMMAND, "check", "gpu:0", "exp", "absent"], capture_output=True)
    assert process.returncode == 1
    assert "there is no operator “absent”" in process.stdout.decode()
    assert "on gpu(0): 1 of 2" in process.stdout.decode()
