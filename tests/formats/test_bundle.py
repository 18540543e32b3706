"""What all the formats of arrays share."""

import io
import os
import pickle
import signal
import stat
import threading

import numpy as np
import pytest
from gi.repository import Gio, GLib
from support import (
    Gate,
    assert_same,
    fails,
    fails_in_gio,
    finish,
    iterate_until,
    output_of,
    run_python,
)
from tensorflow_g import Tfg

NAMED_FORMATS = ["params", "npz", "npz-compressed", "safetensors"]
FORMATS = [*NAMED_FORMATS, "npy"]
DTYPES = ["f4", "f8", "f2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]
SHAPES = [(3, 50, 2), (7,), (), (0, 4), (1,) * 8]


def sample(shape, dtype):
    return np.array(np.random.default_rng(0).integers(0, 2 if dtype == "?" else 100, shape), dtype)


def encode(arrays, format):
    return Tfg.Bundle.of(arrays).save_bytes(format).get_data()


@pytest.mark.parametrize("format", NAMED_FORMATS)
def test_every_dtype_and_rank_comes_back_in_order(tmp_path, format):
    arrays = {f"{dtype} {shape}": sample(shape, dtype) for shape in SHAPES for dtype in DTYPES}
    Tfg.save(tmp_path / "no-suffix", arrays, format)
    bundle = Tfg.Bundle.load(tmp_path / "no-suffix")
    assert bundle.get_format().value_nick == format
    assert bundle.get_names() == list(arrays)
    for name, values in arrays.items():
        assert_same(bundle.lookup(name), values)
    assert (tmp_path / "no-suffix").read_bytes() == encode(arrays, format)


@pytest.mark.parametrize("format", NAMED_FORMATS)
def test_names_stay_text(format):
    names = ['a"b', "größe/名前😀", "", "\x1f\n\x7f", "x.npy", "../up", "data.pkl", "{}"]
    names += ["a\\b"] * ("npz" not in format)
    assert list(Tfg.load(encode({name: [1] for name in names}, format))) == names
    assert Tfg.load(encode({}, format)) == {}


def test_names_do_not_depend_on_the_locale(tmp_path):
    np.savez(tmp_path / "a.npz", größe=[1])
    script = f"""
        import locale
        locale.setlocale(locale.LC_ALL, "C")
        Tfg.save("{tmp_path}/b.npz", Tfg.load("{tmp_path}/a.npz"))
    """
    output_of(script)
    assert list(np.load(tmp_path / "b.npz")) == ["größe"]


def test_lists_get_names_only_where_they_need_them():
    assert [array.item() for array in Tfg.load(encode([1, 2], "params"))] == [1, 2]
    assert list(Tfg.load(encode([1, 2], "npz"))) == ["arr_0", "arr_1"]
    assert list(Tfg.load(encode([1, 2], "safetensors"))) == ["arr_0", "arr_1"]
    assert Tfg.load(encode({"a": 3}, "npy")).item() == 3


@pytest.mark.parametrize("suffix", ["params", "npy", "NPZ", "safetensors"])
def test_suffix_chooses_the_format(tmp_path, suffix):
    Tfg.save(tmp_path / f"a.{suffix}", [1])
    assert Tfg.Bundle.load(tmp_path / f"a.{suffix}").get_format().value_nick == suffix.lower()


def test_what_cannot_be_saved_is_refused(tmp_path):
    half = Tfg.array([1.5], "bfloat16")
    for code, text, name, arrays, options in [
        ("INVALID_ARGUMENT", "cannot tell a format", "a.bin", [1], {}),
        ("INVALID_ARGUMENT", "no 'hdf5' among: auto, params", "a.npz", [1], {"format": "hdf5"}),
        ("INVALID_ARGUMENT", "one array, not 2", "a.npy", [1, 2], {}),
        ("INVALID_ARGUMENT", "__metadata__", "a.safetensors", {"__metadata__": 1}, {}),
        ("INVALID_ARGUMENT", "all the arrays", "a.npz", {"a": 1, None: 2}, {}),
        ("INVALID_ARGUMENT", "at most 65531", "a.npz", {"a" * 70000: 1}, {}),
        ("INVALID_ARGUMENT", "backslash", "a.npz", {"a\\b": 1}, {}),
        ("NOT_SUPPORTED", "metadata", "a.npz", [1], {"metadata": {"a": "b"}}),
        ("DTYPE", "bfloat16", "a.npz", [1, half], {}),
    ]:
        with fails(code, text):
            Tfg.save(tmp_path / name, arrays, **options)
    assert os.listdir(tmp_path) == []
    for format in ["params", "safetensors"]:
        (loaded,) = Tfg.Bundle.load(encode(half, format)).get_arrays()
        assert (loaded.dtype, loaded.item()) == (half.dtype, 1.5)


@pytest.mark.parametrize("format", FORMATS)
def test_every_truncation_and_a_longer_file_are_refused(format):
    whole = encode({"a": np.arange(9.0)}, format)
    for size in range(len(whole)):
        with fails("FORMAT", "at byte"):
            Tfg.load(whole[:size])
    if "npz" not in format:
        with fails("FORMAT", f"at byte {len(whole)}: there is more data"):
            Tfg.load(whole + b"\0")


def test_pickles_and_strangers_are_refused_by_name(tmp_path):
    objects = io.BytesIO()
    np.save(objects, np.array([{}], object))
    for contents, text in [
        (pickle.dumps({}), "pickle"),
        (objects.getvalue(), "pickle"),
        (b"", "empty"),
        (b"\x1f\x8b\x08", "gzipped"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"a,b\n1,2\n3,4\n", "not a params, npy, npz or safetensors file"),
    ]:
        (tmp_path / "a").write_bytes(contents)
        with fails("FORMAT", text) as caught:
            Tfg.load(tmp_path / "a")
        assert caught.value.message.startswith(f"{tmp_path}/a, at byte ")
    for path, code in [(tmp_path / "b", "NOT_FOUND"), (tmp_path, "IS_DIRECTORY")]:
        with fails_in_gio(code):
            Tfg.load(path)


def is_mapped(path):
    with open("/proc/self/maps") as maps:
        return str(path) in maps.read()


@pytest.mark.parametrize("format", ["params", "npy", "safetensors", "npz"])
def test_large_files_are_mapped_and_never_written(tmp_path, format):
    # Nothing in a zip archive is aligned, so there only bytes are sure to be shared.
    values = sample(1 << 21, "u1" if format == "npz" else "f4")
    path = tmp_path / "a"
    Tfg.save(path, values, format)
    contents = path.read_bytes()
    (array,) = Tfg.Bundle.load(path).get_arrays()
    assert is_mapped(path)
    array += 1
    assert_same(array, values + 1)
    assert not is_mapped(path)
    assert path.read_bytes() == contents


def test_a_mapped_file_can_be_saved_over(tmp_path):
    values = sample(1 << 19, "f4")
    Tfg.save(tmp_path / "a.npy", values)
    array = Tfg.load(tmp_path / "a.npy")
    Tfg.save(tmp_path / "a.npy", array[:3])
    assert_same(array, values)
    assert_same(Tfg.load(tmp_path / "a.npy"), values[:3])


def test_pipes_work_both_ways(tmp_path):
    os.mkfifo(tmp_path / "a.npy")
    writer = threading.Thread(
        target=Tfg.save, args=(tmp_path / "a.npy", np.arange(50000)), daemon=True
    )
    writer.start()
    assert_same(Tfg.load(tmp_path / "a.npy"), np.arange(50000))
    writer.join()
    assert stat.S_ISFIFO(os.stat(tmp_path / "a.npy").st_mode)


@pytest.mark.parametrize("existed", [True, False])
@pytest.mark.parametrize("format", FORMATS)
def test_a_killed_save_leaves_the_old_file(tmp_path, format, existed):
    if existed:
        (tmp_path / "a").write_bytes(b"old")
    # The kernel kills the process at the write that passes the limit.
    script = f"""
        import numpy, resource, signal
        values = Tfg.array(numpy.random.rand(100000))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))
        Tfg.save("{tmp_path}/a", values, "{format}")
    """
    assert run_python(script).returncode == -signal.SIGXFSZ
    visible = [path for path in tmp_path.iterdir() if not path.name.startswith(".")]
    assert [path.read_bytes() for path in visible] == [b"old"] * existed


def test_a_full_disk_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    script = f"""
        import numpy, resource
        from gi.repository import GLib
        values = Tfg.array(numpy.random.rand(100000))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))
        for format in {FORMATS}:
            try:
                Tfg.save("{tmp_path}/a", values, format)
            except GLib.Error as error:
                print(error.message)
    """
    assert output_of(script).split("\n") == [f"cannot write {tmp_path}/a: File too large"] * 5
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_failed_array_leaves_the_old_file(tmp_path):
    (tmp_path / "a.params").write_bytes(b"old")
    bad = Tfg.array([1.0]).take(Tfg.array([5]), 0)
    with fails("INDEX"):
        Tfg.save(tmp_path / "a.params", [np.zeros(100000), bad])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_saving_keeps_links_and_the_mode(tmp_path):
    (tmp_path / "link.npy").symlink_to("real")
    Tfg.save(tmp_path / "link.npy", 1)
    (tmp_path / "real").chmod(0o640)
    Tfg.save(tmp_path / "link.npy", 2)
    assert (tmp_path / "link.npy").is_symlink()
    assert (np.load(tmp_path / "real"), (tmp_path / "real").stat().st_mode & 0o777) == (2, 0o640)


def test_async_save_has_the_values_of_its_call(tmp_path):
    gate, results = Gate(), []
    array = gate(Tfg.ones(1000))
    bundle = Tfg.Bundle.of({"a": array}, {"key": "value"})
    file = Gio.File.new_for_path(str(tmp_path / "a.safetensors"))
    bundle.save_async(file, Tfg.BundleFormat.AUTO, None, lambda _, result: results.append(result))
    array += 1
    gate.opened.set()
    iterate_until(lambda: results)
    assert bundle.save_finish(results[0])

    loaded = finish(
        lambda *rest: Tfg.Bundle.load_async(file, Tfg.cpu(1), *rest), Tfg.Bundle.load_finish
    )
    assert_same(loaded.lookup("a"), np.ones(1000, "f4"))
    assert (loaded.lookup("a").context, loaded.metadata) == (Tfg.cpu(1), {"key": "value"})


def test_async_bytes_signal_on_the_callers_main_context():
    bundle, results, ready = Tfg.Bundle.of([np.arange(99)]), [], []
    contents = finish(
        lambda *rest: bundle.save_bytes_async(Tfg.BundleFormat.NPY, *rest), bundle.save_bytes_finish
    )
    main_context = GLib.MainContext()
    main_context.push_thread_default()
    try:
        Tfg.Bundle.load_bytes_async(contents, None, None, lambda _, result: results.append(result))
        iterate_until(lambda: results, main_context)
        (array,) = Tfg.Bundle.load_bytes_finish(results[0]).get_arrays()
        array.connect("ready", ready.append)
        iterate_until(lambda: ready, main_context)
    finally:
        main_context.pop_thread_default()
    assert_same(array, np.arange(99))


def test_cancelled_calls_change_nothing(tmp_path):
    Tfg.save(tmp_path / "a.npy", 1)
    cancellable = Gio.Cancellable()
    cancellable.cancel()
    for call in [
        lambda: Tfg.Bundle.load(tmp_path / "a.npy", None, cancellable),
        lambda: Tfg.Bundle.of(2).save(tmp_path / "a.npy", None, cancellable),
    ]:
        with fails_in_gio("CANCELLED"):
            call()
    assert np.load(tmp_path / "a.npy") == 1
