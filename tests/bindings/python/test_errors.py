"""Each kind of mistake is a GError, after which the engine goes on."""

import pytest
from gi.repository import Gio
from support import ENGINE, fails
from tensorflow_g import Tfg


@pytest.fixture
def x():
    x = Tfg.array([[1, 2, 3], [4, 5, 6]], "float32")
    yield x
    assert (x + x).sum().item() == 42
    assert ENGINE.wait_all()


@pytest.mark.parametrize(
    ("mistake", "code", "text"),
    [
        (lambda x: x @ x, "SHAPE", "(2, 3)"),
        (lambda x: x.reshape(4), "SHAPE", "(2, 3)"),
        (lambda x: x & x, "DTYPE", "float32"),
        (lambda x: x.sum(axis=2), "INDEX", "axis 2"),
        (lambda x: x[5], "INDEX", "5"),
        (lambda x: x[[0, 9]].numpy(), "INDEX", "9"),
        (lambda x: Tfg.pad(x, mode="sideways"), "INVALID_ARGUMENT", "sideways"),
        (lambda x: x + Tfg.array(x, context=Tfg.cpu(1)), "CONTEXT", "cpu(1)"),
        (lambda x: (Tfg.full(2**50, 1.0) + 1).wait(), "OUT_OF_MEMORY", ""),
        (lambda x: Tfg.NDArray.new([2**50], x.dtype, None).numpy(), "OUT_OF_MEMORY", ""),
    ],
)
def test_mistake(x, mistake, code, text):
    with fails(code, text):
        mistake(x)


def test_damaged_idx_file(x, tmp_path):
    path = tmp_path / "short.idx"
    path.write_bytes(bytes([0, 0, 8, 1, 0, 0, 0, 5, 1, 2]))
    with fails("FORMAT", "short.idx"):
        Tfg.load_idx(Gio.File.new_for_path(str(path)), None, None)


def test_every_read_of_a_failed_array_fails_until_it_is_overwritten(x):
    y = x[[9]][0, :1]
    for read in y.wait, y.numpy, y.numpy_view, y.item, y.to_bytes, y.to_values, y.tolist:
        with fails("INDEX", "9"):
            read()
    z = x[[9]]
    Tfg.copy(x[:1], out=z)
    assert z.tolist() == [[1, 2, 3]]
    with fails("INDEX", "9"):
        ENGINE.wait_all()
