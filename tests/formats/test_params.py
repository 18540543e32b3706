import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tensorflow_g.mxnet as mx
from support import assert_same, fails, finish
from tensorflow_g import Tfg

REAL_FILES = Path(os.environ["TFG_SOURCE_DIR"]).parent / "shared" / "files"
DTYPES = ["f4", "f8", "f2", "u1", "i4", "i1", "i8", "?", "i2", "u2", "u4", "u8"]
V1, V2, V3 = (struct.pack("<I", 0xF993FAC8 + version) for version in range(3))
ON_GPU = struct.pack("<ii", 2, 3)
ON_CPU = struct.pack("<ii", 1, 0)


def int32(*values):
    return struct.pack(f"<{len(values)}i", *values)


def shape(*dims, code="q"):
    return struct.pack(f"<i{len(dims)}{code}", len(dims), *dims)


def file(records, names=()):
    start = struct.pack("<QQQ", 0x112, 0, len(records))
    end = [struct.pack("<Q", len(name)) + name for name in names]
    return b"".join([start, *records, struct.pack("<Q", len(names)), *end])


@pytest.mark.parametrize("number, dtype", enumerate(DTYPES))
def test_every_version_and_dtype(number, dtype):
    values = np.arange(105).reshape(3, 35).astype(dtype)
    rest = int32(number) + values.tobytes()
    starts = [shape(3, 35, code="I"), V1 + shape(3, 35)]
    starts += [magic + int32(0) + shape(3, 35) for magic in [V2, V3]]
    arrays = Tfg.load(file([start + ON_GPU + rest for start in starts]))
    assert len(arrays) == 4
    for array in arrays:
        assert_same(array, values)

    written = Tfg.Bundle.of({"arg:w": values}).save_bytes("params").get_data()
    assert written == file([starts[2] + ON_CPU + rest], [b"arg:w"])


def test_handles_without_an_array_become_empty_arrays():
    records = [shape(), V1 + shape(), V2 + int32(-1) + shape(), V2 + int32(0) + shape()]
    records += [V3 + int32(0, -1), V3 + int32(0) + shape(2, -1)]
    assert [array.shape for array in Tfg.load(file(records))] == [(0,)] * 6


@pytest.mark.parametrize(
    "contents, text",
    [
        (
            struct.pack("<QQQ", 0x112, 0, 2**60),
            "at byte 16: the file declares 1152921504606846976 arrays",
        ),
        (file([V1 + int32(2**30)]), "at byte 28: the header declares 1073741824 axes"),
        (file([V1 + shape(2**40) + ON_CPU + int32(0)]), "declares 4398046511104 bytes"),
        (file([V1 + shape(2**40, 2**40)]), "no array can have"),
        (file([V1 + shape(-2)]), "the shape (-2,), which no array can have"),
        (file([V1 + shape(1) + ON_CPU + int32(13)]), "at byte 48: 13 is not the number of a dtype"),
        (file([V2 + int32(3)]), "at byte 28: 3 is not the number of a storage type"),
        (file([shape()] * 2, [b"a"]), "names is 1, but that of arrays is 2"),
        (file([shape()] * 2, [b"a", b"a"]), "two arrays are named “a”"),
        (file([shape()], [b"a\0b"]), "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_the_cause(contents, text):
    with fails("FORMAT", text):
        Tfg.load(contents)


@pytest.mark.skipif(not REAL_FILES.is_dir(), reason="needs MXNet's files in ../shared/files")
@pytest.mark.parametrize(
    "name, count, total",
    [
        ("legacy_ndarray.v0", 6, 6 * sum(range(128))),
        ("det1-0001.params", 13, -43.125317),
        ("cifar_resnet20_v2-0000.params", 103, -523.247496),
    ],
)
def test_real_files(name, count, total):
    bundle = Tfg.Bundle.load(REAL_FILES / name)
    sums = [array.numpy().sum(dtype="f8") for array in bundle.get_arrays()]
    assert (len(sums), sum(sums)) == (count, pytest.approx(total, abs=1e-5))
    if "v2" in name:
        assert bundle.save_bytes("params").get_size() == (REAL_FILES / name).stat().st_size


def test_nd_save_and_load(tmp_path):
    path = str(tmp_path / "any.npy")
    array = mx.nd.array([[1, 2]], ctx=mx.cpu(1))
    for data, kind in [(array, list), ([array, array], list), ({"a": array}, dict), ([], list)]:
        mx.nd.save(path, data)
        contents = Path(path).read_bytes()
        assert contents.startswith(b"\x12\1\0\0")
        for loaded in [mx.nd.load(path), mx.nd.load_frombuffer(contents)]:
            assert (type(loaded), len(loaded)) == (kind, len(data))
            for item in loaded.values() if kind is dict else loaded:
                assert (item.asnumpy().tolist(), item.context) == ([[1, 2]], mx.cpu(0))
    with pytest.raises(TypeError):
        mx.nd.save(path, [np.ones(2)])
    with pytest.raises(mx.base.MXNetError, match="missing"):
        mx.nd.load(str(tmp_path / "missing"))


def sparse_record(storage, values, dims, *indices):
    start = V2 + int32(storage) + shape(*values.shape) + shape(*dims) + ON_CPU + int32(0)
    descriptions = [int32(6) + shape(len(items)) for items in indices]
    contents = [values.astype("<f4").tobytes(), *(np.array(x, "<i8").tobytes() for x in indices)]
    return b"".join([start, *descriptions, *contents])


SPARSE = np.array([[0, 1, 0, 2], [0, 0, 0, 0], [3, 0, 0, 0]], "f4")
STORAGE_TYPES = [Tfg.StorageType.ROW_SPARSE, Tfg.StorageType.CSR]


def test_sparse_records():
    records = [
        sparse_record(1, SPARSE[::2], (3, 4), [0, 2]),
        sparse_record(2, np.array([1, 2, 3]), (3, 4), [0, 2, 2, 3], [1, 3, 0]),
    ]
    arrays = Tfg.load(file(records))
    assert [array.get_storage_type() for array in arrays] == STORAGE_TYPES
    for array in arrays:
        assert_same(array, SPARSE)
        assert_same(Tfg.load(Tfg.Bundle.of(array).save_bytes("npy")), SPARSE)
    assert Tfg.Bundle.of(arrays).save_bytes("params").get_data() == file(records)


def test_a_sparse_array_is_never_made_dense():
    huge = file([sparse_record(1, np.ones((1, 2)), (10**14, 2), [10**13])])
    bundle = Tfg.Bundle.load(huge)
    written = finish(
        lambda *rest: bundle.save_bytes_async(Tfg.BundleFormat.PARAMS, *rest),
        bundle.save_bytes_finish,
    )
    assert written.get_data() == huge


@pytest.mark.parametrize(
    "record",
    [
        sparse_record(1, SPARSE[::2], (3, 4), [0, 3]),
        sparse_record(1, SPARSE[::2], (3, 5), [0, 2]),
        sparse_record(2, np.ones(2), (1, 4), [0, 2], [1, 4]),
        sparse_record(2, np.ones(2), (1, 4), [0, 9], [1, 2]),
        sparse_record(2, np.ones(2), (10**12, 4), [0, 2], [1, 2]),
    ],
    ids=["row", "width", "column", "indptr", "rows"],
)
def test_bad_components_are_refused(record):
    with fails("FORMAT", "at byte 24: "):
        Tfg.load(file([record]))


def in_mxnet(script, directory):
    prelude = "import mxnet as mx, numpy as np\nif True:"
    subprocess.run(
        [os.environ["TFG_MXNET_PYTHON"], "-c", prelude + script], check=True, cwd=directory
    )


@pytest.mark.full
@pytest.mark.parametrize("shapes", [[(3, 5), (1,), (0, 2)], [(3, 5), (), (0, 2)]])
def test_mxnet_both_ways(tmp_path, shapes):
    # MXNet 1.9.1 has arrays of the first eight dtypes only.
    arrays = {
        f"é{dtype}{dims}": np.array(np.random.default_rng(0).integers(0, 99, dims), dtype)
        for dtype in DTYPES[:8]
        for dims in shapes
    }
    np.savez(tmp_path / "expected.npz", **arrays)
    Tfg.save(tmp_path / "ours.params", arrays)
    script = f"""
        expected = dict(np.load("expected.npz"))
        with mx.np_shape({() in shapes}):
            ours = mx.nd.load("ours.params")
            assert list(ours) == list(expected)
            for name, values in expected.items():
                assert (ours[name].shape, ours[name].dtype) == (values.shape, values.dtype)
                assert values.size == 0 or (ours[name].asnumpy() == values).all()
            theirs = {{name: mx.nd.array(x, dtype=x.dtype) for name, x in expected.items()}}
            mx.nd.save("theirs.params", theirs)
    """
    in_mxnet(script, tmp_path)
    theirs = Tfg.load(tmp_path / "theirs.params")
    assert list(theirs) == list(arrays)
    for name, values in arrays.items():
        assert_same(theirs[name], values)


@pytest.mark.full
def test_mxnet_both_ways_with_sparse_arrays(tmp_path):
    cases = [(values, kind) for values in [SPARSE, SPARSE * 0] for kind in STORAGE_TYPES]
    Tfg.save(tmp_path / "ours.params", [Tfg.array(x).to_storage(kind) for x, kind in cases])
    script = f"""
        dense = np.array({SPARSE.tolist()})
        cases = [(values, kind) for values in [dense, dense * 0] for kind in ["row_sparse", "csr"]]
        for array, (values, kind) in zip(mx.nd.load("ours.params"), cases, strict=True):
            array.check_format()
            assert array.stype == kind and (array.asnumpy() == values).all()
        theirs = [mx.nd.array(values).tostype(kind) for values, kind in cases]
        theirs += [mx.nd.sparse.zeros(kind, (3, 4)) for kind in ["row_sparse", "csr"]]
        mx.nd.save("theirs.params", theirs)
    """
    in_mxnet(script, tmp_path)
    theirs = Tfg.load(tmp_path / "theirs.params")
    for array, (values, kind) in zip(theirs, cases + cases[2:], strict=True):
        assert array.get_storage_type() == kind
        assert_same(array, values)


def test_a_later_version_is_named():
    with fails("FORMAT", "at byte 24: params version 4 is not supported"):
        Tfg.load(file([struct.pack("<I", 0xF993FACB) + bytes(40)]))
