from collections import Counter

import numpy as np
import pytest
from gi.repository import GLib, Tfg
from support import Gate


def make(length, batch_size, **properties):
    iterator = Tfg.ArrayIterator.new([Tfg.array(np.arange(length))], batch_size)
    iterator.set_properties(**properties)
    return iterator


def run_epoch(iterator):
    batches = [batch.get_arrays()[0].numpy().tolist() for batch in iter(iterator.next, None)]
    assert iterator.next() is None
    iterator.reset()
    return batches


@pytest.mark.parametrize(
    ("length", "batch_size", "drop_last", "expected"),
    [
        (5, 2, False, [[0, 1], [2, 3], [4]]),
        (5, 2, True, [[0, 1], [2, 3]]),
        (4, 2, True, [[0, 1], [2, 3]]),
        (2, 2**63 - 1, False, [[0, 1]]),
        (2, 3, True, []),
        (0, 3, False, []),
    ],
)
def test_batches_without_shuffling(length, batch_size, drop_last, expected):
    iterator = make(length, batch_size, shuffle=False, drop_last=drop_last)
    assert iterator.get_n_batches() == len(expected)
    assert run_epoch(iterator) == run_epoch(iterator) == expected


def test_arrays_stay_paired_and_keep_their_dtype_and_context():
    pictures = np.random.default_rng(0).integers(0, 256, (100, 3, 2), np.uint8)
    sources = [Tfg.array(data, context=Tfg.cpu(1)) for data in (pictures, np.arange(100))]
    seen = []
    for batch in iter(Tfg.ArrayIterator.new(sources, 32).next, None):
        rows, numbers = batch.get_arrays()
        assert (rows.dtype, rows.get_context()) == (Tfg.DType.UINT8, Tfg.cpu(1))
        np.testing.assert_array_equal(rows.numpy(), pictures[numbers.numpy()])
        seen += numbers.numpy().tolist()
    assert sorted(seen) == list(range(100)) != seen


def test_a_seed_fixes_each_epoch_and_epochs_differ():
    iterator = make(50, 8, seed=3)
    first, second = run_epoch(iterator), run_epoch(iterator)
    assert first != second
    assert run_epoch(make(50, 8, seed=4)) not in (first, second)
    iterator.props.seed = 3
    assert [run_epoch(iterator), run_epoch(iterator)] == [first, second]


def test_without_a_seed_the_context_decides():
    def shuffle(seed):
        Tfg.seed(seed)
        return run_epoch(make(50, 8))

    assert shuffle(1) == shuffle(1) != shuffle(2)


def test_all_orders_are_equally_likely():
    iterator = make(3, 3, seed=0)
    counts = Counter(tuple(run_epoch(iterator)[0]) for _ in range(1200))
    assert len(counts) == 6
    assert all(abs(count - 200) < 55 for count in counts.values())


def test_it_never_waits_and_old_batches_keep_their_order():
    gate = Gate()
    iterator = Tfg.ArrayIterator.new([gate(Tfg.array(np.arange(20)))], 20)
    iterator.props.seed = 1
    first = iterator.next()
    iterator.reset()
    second = iterator.next()
    gate.opened.set()

    twin = make(20, 20, seed=1)
    for batch in (first, second):
        assert [batch.get_arrays()[0].numpy().tolist()] == run_epoch(twin)


def test_changing_a_batch_leaves_the_source():
    iterator = make(2, 2, shuffle=False)
    iterator.next().get_arrays()[0][:] = 9
    iterator.reset()
    assert run_epoch(iterator) == [[0, 1]]


@pytest.mark.parametrize(
    ("shapes", "batch_size", "message"),
    [
        ([(3,), (4, 2)], 1, "array 1 has 4 samples, but array 0 has 3"),
        ([(3,), ()], 1, "array 1 has no axis"),
        ([], 1, "at least one array"),
        ([(3,)], 0, "at least 1, not 0"),
    ],
)
def test_what_cannot_be_cut_is_refused(shapes, batch_size, message):
    with pytest.raises(GLib.Error, match=message):
        Tfg.ArrayIterator.new([Tfg.array(np.zeros(shape)) for shape in shapes], batch_size)


def test_arrays_must_share_a_context():
    with pytest.raises(GLib.Error, match=r"cpu\(1\)"):
        Tfg.ArrayIterator.new([Tfg.array([1], context=Tfg.cpu(i)) for i in range(2)], 1)


def test_a_bare_iterator_is_empty():
    assert run_epoch(Tfg.ArrayIterator()) == []


def test_a_subclass_gives_its_own_batches():
    class Countdown(Tfg.Iterator):
        left = 2

        def do_fill_batch(self, batch):
            if self.left > 0:
                batch.add_array(Tfg.array([self.left]))
                self.left -= 1
            return True

        def do_reset(self):
            self.left = 1
            return True

    iterator = Countdown()
    assert iterator.get_n_batches() == -1
    assert [run_epoch(iterator), run_epoch(iterator)] == [[[2], [1]], [[1]]]


def test_a_failure_is_not_the_end_of_the_epoch():
    class Faulty(Tfg.Iterator):
        def do_fill_batch(self, batch):
            return False

    with pytest.raises(GLib.Error, match="fill_batch"):
        Faulty().next()
    with pytest.raises(GLib.Error, match="does not implement “reset”"):
        Faulty().reset()


def test_a_batch_far_larger_than_the_data_is_padded_at_once():
    batches = Tfg.ArrayIterator.new([Tfg.arange(3)], 1_000_000)
    batches.set_properties(shuffle=False, last_batch=Tfg.LastBatch.PAD)
    batch = batches.next()
    assert batch.get_padding() == 999_997
    np.testing.assert_array_equal(batch.get_arrays()[0].numpy(), np.arange(1_000_000) % 3)
