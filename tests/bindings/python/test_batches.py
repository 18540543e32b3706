"""Iterators and metrics in Python's idiom."""

import pytest
from support import fails
from tensorflow_g import Tfg


def test_each_loop_is_a_whole_epoch():
    batches = Tfg.ArrayIterator.new([Tfg.arange(0, 10, 1, "int64"), Tfg.array(range(0, 20, 2))], 4)
    first = next(iter(batches))
    assert (len(first), first[1].shape) == (2, (4,))
    for _ in range(2):
        pairs = [pair for x, y in batches for pair in zip(x.tolist(), y.tolist(), strict=True)]
        assert sorted(pairs) == [(index, 2 * index) for index in range(10)]


class Countdown:
    def do_reset(self):
        self.left = 2

    def do_fill_batch(self, batch):
        batch.add_array(Tfg.array(2 // self.left))
        self.left -= 1


def test_iterator_of_a_user_need_not_return_true_and_may_raise():
    class Batches(Countdown, Tfg.Iterator):
        pass

    seen = []
    with fails("FAILED", "ZeroDivisionError"):
        for (x,) in Batches():
            seen.append(x.item())
    assert seen == [1, 2]


def test_metric_of_a_user_may_raise():
    class AbsoluteError(Tfg.Metric):
        def do_measure(self, predictions, labels):
            return abs(predictions - labels)

    metric = AbsoluteError()
    metric.update(Tfg.array([1.0, 5.0]), Tfg.array([2.0, 2.0]))
    with fails("FAILED", "TypeError"):
        metric.update(Tfg.array([1.0]))
    assert metric.get_value() == pytest.approx(2)
