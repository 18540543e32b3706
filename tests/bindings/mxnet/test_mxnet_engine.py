"""mx.engine."""

import tensorflow_g.mxnet as mx


def test_a_bulk_of_ten_reads_4_and_then_104():
    with mx.engine.bulk(10):
        x = mx.nd.ones((10,))
        x *= 2
        x += 1
        x.wait_to_read()
        x += 1
        assert (x.asnumpy() == 4).all()
        for _ in range(100):
            x += 1
    assert (x.asnumpy() == 104).all()


def test_the_setter_gives_the_previous_size():
    assert [mx.engine.set_bulk_size(size) for size in (15, -1, 0)] == [0, 15, 0]
