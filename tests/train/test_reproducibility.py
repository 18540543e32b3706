import numpy as np
import pytest
from gi.repository import Tfg
from support import engine_with


def train(shape, n_workers):
    """Two steps through every neural operator, large enough to be split."""
    with engine_with(workers=n_workers):
        Tfg.seed(0)
        channels, classes = shape[1:2], shape[-1:]
        shapes = [shape, channels, channels, classes, classes]
        weights = [Tfg.random_normal(item) for item in shapes]
        running = [Tfg.random_uniform(channels) for _ in range(2)]
        labels = Tfg.random_integers(shape[:-1], high=shape[-1])
        optimizer = Tfg.AdamW.new(0.1, 0.1)
        for weight in weights:
            optimizer.add_weight(weight)

        for _ in range(2):
            with Tfg.record(), Tfg.training(True):
                x = Tfg.batch_norm(Tfg.dropout(weights[0]), *weights[1:3], *running)
                x = Tfg.layer_norm(x, *weights[3:])
                error = Tfg.squared_error(Tfg.softmax(x, axis=0), Tfg.log_softmax(x))
                loss = error + Tfg.cross_entropy(x, labels)
            loss.backward()
            optimizer.step()
        return [array.numpy() for array in [loss, *weights, *running]]


@pytest.mark.parametrize("shape", [(1501, 131), (37, 5, 1031)])
def test_every_bit_is_the_same_with_any_number_of_workers(shape):
    for alone, shared in zip(train(shape, 1), train(shape, 5), strict=True):
        assert np.isfinite(alone).all()
        np.testing.assert_array_equal(shared, alone)
