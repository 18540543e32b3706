import contextlib
import gzip
import os
import struct
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from gi.repository import Gio, Tfg
from support import fails, fails_in_gio, finish

CODES = {"u1": 0x08, "i1": 0x09, "i2": 0x0B, "i4": 0x0C, "f4": 0x0D, "f8": 0x0E}
FASHION = Path("/usr/share/datasets/fashion-mnist")


def header(*shape, dtype="u1"):
    return struct.pack(f">xxBB{len(shape)}I", CODES[dtype], len(shape), *shape)


def load(path, context=None, cancellable=None):
    return Tfg.load_idx(Gio.File.new_for_path(str(path)), context, cancellable)


def load_async(path, context=None, cancellable=None):
    file = Gio.File.new_for_path(str(path))
    return finish(
        lambda _, done: Tfg.load_idx_async(file, context, cancellable, done), Tfg.load_idx_finish
    )


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.idx"


def in_two_members(contents):
    return gzip.compress(contents[:5], 1) + gzip.compress(contents[5:], 1)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, in_two_members])
@pytest.mark.parametrize("dtype", CODES)
def test_every_element_type_and_rank(path, dtype, pack):
    for shape in [(3, 300, 2), (7,), (), (0, 4), (1,) * 8]:
        values = np.array(np.random.default_rng(0).uniform(-1e6, 1e6, shape)).astype(dtype)
        path.write_bytes(pack(header(*shape, dtype=dtype) + values.astype(">" + dtype).tobytes()))
        np.testing.assert_array_equal(load(path).numpy(), values, strict=True)


@pytest.mark.parametrize("loader", [load, load_async])
def test_the_array_is_on_its_context_and_can_be_written(path, loader):
    path.write_bytes(header(2) + b"\1\2")
    array = loader(path, Tfg.cpu(1))
    array += 1
    assert (array.get_context(), array.numpy().tolist()) == (Tfg.cpu(1), [2, 3])


def test_fashion_mnist_matches_a_reading_by_numpy():
    images = FASHION / "t10k-images-idx3-ubyte.gz"
    expected = np.frombuffer(gzip.decompress(images.read_bytes()), np.uint8, offset=16)
    assert np.array_equal(load_async(images).numpy(), expected.reshape(10000, 28, 28))


GOOD = gzip.compress(header(4) + b"abcd")
DAMAGED = {
    "empty": (b"", "at byte 0: the file is truncated in its header"),
    "short header": (header(2, 2)[:9], "at byte 9: the file is truncated in its header"),
    "foreign": (b"\x89PNG\r\n\x1a\n", "at byte 0: this is not an IDX file: it starts with 89 50"),
    "foreign in gzip": (gzip.compress(b"<html>"), "decompressed byte 0: this is not an IDX file"),
    "unknown type": (b"\0\0\x0a\0\0", "00 00 0a 00"),
    "many axes": (header(*[1] * 9) + b"a", "at byte 3: the header declares 9 axes"),
    "overflow": (header(*[2**32 - 1] * 3), "at byte 4: the header declares the shape (4294967295,"),
    "short data": (header(4) + b"abc", "at byte 11: the file is truncated"),
    "lie": (header(2**20, 2**20) + b"abc", "declares 1099511627776 bytes of data, but only 3"),
    "lie in gzip": (gzip.compress(header(2**24) + b"abc"), "but only 3 follow"),
    "huge lie in gzip": (gzip.compress(header(2**20, 2**20)), "would expand to 1099511627776"),
    "extra data": (header(4) + b"abcde", "at byte 12: there is more data"),
    "extra member": (GOOD + GOOD, "decompressed byte 12: there is more data"),
    "short gzip": (GOOD[:-3], "the gzip stream is truncated"),
    "wrong checksum": (GOOD[:-8] + bytes(4) + GOOD[-4:], "the gzip stream is damaged"),
    "junk after gzip": (GOOD + b"junk", "the gzip stream is damaged"),
}


@contextlib.contextmanager
def refusal(path, message):
    with fails("FORMAT", message) as caught:
        yield
    assert caught.value.message.startswith(str(path))


@pytest.mark.parametrize("loader", [load, load_async])
@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_refused_with_its_place_and_cause(path, name, loader):
    contents, message = DAMAGED[name]
    path.write_bytes(contents)
    with refusal(path, message):
        loader(path)


def make_bomb():
    return gzip.compress(header(2**30)) + gzip.compress(bytes(2**22)) * 2**8


def test_a_bomb_is_refused_at_its_header(path):
    path.write_bytes(make_bomb())
    with refusal(path, "at decompressed byte 8: "):
        load(path)


def load_through_pipe(path, contents):
    def write():
        with contextlib.suppress(BrokenPipeError):
            path.write_bytes(contents)

    os.mkfifo(path)
    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    try:
        return load(path)
    finally:
        writer.join(60)
        path.unlink()


def test_a_pipe_has_no_size_to_go_by(path):
    assert load_through_pipe(path, GOOD).numpy().tobytes() == b"abcd"
    with refusal(path, "but only 3 follow"):
        load_through_pipe(path, header(2**20, 2**20) + b"abc")
    with refusal(path, "over 100 times"):
        load_through_pipe(path, make_bomb())


MEASURE_PEAK = """
import re, sys, gi
gi.require_version("Tfg", "1.0")
from gi.repository import Gio, Tfg
def load_and_measure(path):
    Tfg.load_idx(Gio.File.new_for_path(path), None, None).wait()
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
before = load_and_measure(sys.argv[1])
print(load_and_measure(sys.argv[2]) - before)
"""


def test_loading_holds_one_copy():
    paths = [FASHION / "t10k-labels-idx1-ubyte.gz", FASHION / "train-images-idx3-ubyte.gz"]
    growth = int(subprocess.check_output([sys.executable, "-c", MEASURE_PEAK, *paths], timeout=60))
    assert 0.8 < growth / (60000 * 28 * 28) < 1.2


@pytest.mark.parametrize("loader", [load, load_async])
def test_errors_of_gio_keep_their_codes(path, loader):
    with fails_in_gio("NOT_FOUND"):
        loader(path)

    path.write_bytes(GOOD)
    cancellable = Gio.Cancellable()
    cancellable.cancel()
    with fails_in_gio("CANCELLED"):
        loader(path, None, cancellable)
