"""Values on their way to and from Python and NumPy."""

import copy
import gc
import operator
import threading

import numpy as np
import pytest
from support import ENGINE, assert_same, fails
from tensorflow_g import Tfg

DTYPES = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
DTYPES += ["float16", "float32", "float64", "bool"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (5,), (2, 3, 4)])
def test_round_trip(dtype, shape):
    values = np.array(np.random.default_rng(0).integers(0, 100, shape), dtype)
    x = Tfg.array(values)
    assert (x.shape, x.ndim, x.size) == (shape, len(shape), values.size)
    assert x.dtype == getattr(Tfg.DType, dtype.upper())
    assert x.to_bytes().get_data() == values.tobytes()
    assert_same(x, values)


def test_any_layout_and_byte_order_comes_in():
    values = np.arange(24, dtype="int32").reshape(4, 6)
    for source in values.T, values[::-1, ::2], np.broadcast_to(values[0], (3, 6)):
        assert_same(Tfg.array(source), source)
    assert_same(Tfg.array(values.astype(">i4")), values)


@pytest.mark.parametrize("dtype", ["float64", np.float64, np.dtype("f8"), float, Tfg.DType.FLOAT64])
def test_every_spelling_of_a_dtype(dtype):
    assert_same(Tfg.array([1, 2], dtype), np.array([1.0, 2.0]))
    assert_same(Tfg.array([1, 2]).astype(dtype), np.array([1.0, 2.0]))
    assert_same(Tfg.full(2, 1, dtype=dtype), np.array([1.0, 1.0]))


def test_unknown_dtypes_are_errors():
    for values, dtype in ([1], "float128"), ([1j], None), (["a"], None), ([None], None):
        with fails("DTYPE"):
            Tfg.array(values, dtype)


def test_bfloat16_comes_out_as_float32():
    x = Tfg.array([1.0, 3.14159], "bfloat16")
    assert x.dtype == Tfg.DType.BFLOAT16
    assert_same(x, np.array([1, 3.140625], "float32"))
    with fails("DTYPE", "bfloat16"):
        x.numpy_view()


def test_copies_share_nothing():
    source = np.zeros(3)
    x = Tfg.array(source)
    copies = [Tfg.array(x), copy.copy(x), copy.deepcopy(x), +x, x.numpy(), np.asarray(x)]
    source += 1
    x += 2
    x.numpy()[:] = 9
    assert x.tolist() == [2, 2, 2]
    assert [item.tolist() for item in copies] == [[0, 0, 0]] * len(copies)


def test_array_copies_to_another_context_and_dtype():
    x = Tfg.array(Tfg.array([1.5]), "int8", Tfg.cpu(2))
    assert x.context is Tfg.cpu(2)
    assert_same(x, np.array([1], "int8"))


def test_view_shares_memory_and_keeps_it():
    x = Tfg.array(np.zeros((2, 1000))) + 1
    assert not x.numpy_view().flags.writeable
    view = x.numpy_view(writable=True)[1]
    view[:] = 5
    assert x.sum().item() == 6000
    x *= 2
    x.wait()
    x.release()
    del x
    gc.collect()
    others = [Tfg.array(np.zeros((2, 1000))) for _ in range(4)]
    assert view.tolist() == [10] * 1000
    assert all(other.sum().item() == 0 for other in others)


def test_array_protocol_follows_its_copy_argument():
    x = Tfg.array([1.0, 2.0])
    assert np.shares_memory(x.__array__(copy=False), x.numpy_view())
    assert not np.shares_memory(x.__array__(), x.numpy_view())
    assert np.asarray(x, "int8").tolist() == [1, 2]
    with pytest.raises(ValueError, match="copy"):
        x.__array__(np.dtype("int8"), copy=False)


def test_numpy_returns_its_memory_to_the_context():
    context = Tfg.cpu(3)
    x = Tfg.array(np.zeros(100_000), context=context)
    before = context.get_memory_in_use()
    values = x.numpy()
    assert context.get_memory_in_use() >= before + values.nbytes
    ENGINE.wait_all()
    del values
    assert context.get_memory_in_use() == before


def test_numpy_is_never_torn_by_another_thread():
    x = Tfg.array(np.zeros(200_000, "int32"))
    stop = threading.Event()

    def write():
        while not stop.is_set():
            operator.iadd(x, 1).wait()

    writer = threading.Thread(target=write)
    writer.start()
    seen = set()
    try:
        while len(seen) < 50 and writer.is_alive():
            values = x.numpy()
            assert values.min() == values.max()
            seen.add(values[0])
    finally:
        stop.set()
        writer.join()
    assert len(seen) == 50


def test_numbers():
    for value, dtype in (True, "bool"), (-5, "int8"), (2**64 - 1, "uint64"), (0.5, "bfloat16"):
        item = Tfg.array([[value]], dtype).item()
        assert (item, type(item)) == (value, type(value))
    assert (int(Tfg.array(2.9)), float(Tfg.array(2)), bool(Tfg.array(0.0))) == (2, 2.0, False)
    assert "abc"[Tfg.array(1)] == "b"
    assert f"{Tfg.array(0.25):.1%}" == "25.0%"
    for function in bool, int, float:
        with pytest.raises(ValueError, match=r"\(2,\)"):
            function(Tfg.array([1, 2]))
    with pytest.raises(TypeError):
        operator.index(Tfg.array(1.0))


def test_repr_shows_values_or_what_became_of_them():
    x = Tfg.array([12, 34])
    assert "[12, 34]" in repr(x)
    assert f"{x}" == str(x) == repr(x)
    assert "out of range" in repr(x.take(Tfg.array([5])))
    x.release()
    assert "released" in repr(x)
    assert repr(Tfg.cpu(1)) == "cpu(1)"


def test_any_byte_but_zero_is_a_true_of_one():
    flags = np.array([0, 1, 2, 255], np.uint8).view(bool)
    assert Tfg.array(flags).to_bytes().get_data() == bytes([0, 1, 1, 1])
    assert Tfg.array(flags, "float32").tolist() == [0, 1, 1, 1]
