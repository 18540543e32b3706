from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gi.repository import Gio, GLib, Tfg
from support import Gate, fails_in_gio, iterate_until


def array(values):
    return Tfg.array(np.array(values))


def failed_loss():
    return Tfg.invoke("cross_entropy", [array([[0.0, 1.0]]), array([9])], None)


def start_reading(metric, cancellable=None):
    """Returns a function that runs the main loop until it has the value."""
    results = []
    metric.get_value_async(cancellable, lambda _metric, result: results.append(result))

    def finish():
        iterate_until(lambda: results)
        return metric.get_value_finish(results[0])

    return finish


def test_accuracy_weighs_each_sample_the_same():
    generator = np.random.default_rng(0)
    logits, labels = generator.normal(size=(107, 2, 4)), generator.integers(0, 4, (107, 2))
    metric = Tfg.AccuracyMetric.new()
    for part in (slice(100), slice(100, None)):
        metric.update(array(logits[part]), array(np.uint8(labels[part])))
    assert metric.get_value() == (logits.argmax(-1) == labels).mean()


def test_mse_is_the_mean_over_all_elements():
    a, b = np.float32(np.random.default_rng(0).normal(size=(2, 5003, 3)))
    metric = Tfg.MseMetric.new()
    for part in (slice(5000), slice(5000, None)):
        metric.update(array(a[part]), array(b[part]))
    assert metric.get_value() == pytest.approx(((np.float64(a) - b) ** 2).mean(), rel=1e-6)


@pytest.mark.parametrize(("dtype", "label"), [("float16", 2000), ("uint8", 255), ("bfloat16", 255)])
def test_mse_of_narrow_dtypes_neither_overflows_nor_rounds(dtype, label):
    metric = Tfg.MseMetric.new()
    metric.update(Tfg.zeros(1, dtype), Tfg.full(1, label, dtype))
    assert metric.get_value() == label**2


def test_loss_takes_any_shape_dtype_and_context():
    metric = Tfg.LossMetric.new()
    for losses in (array(1.0), array(np.float16([2, 3])), Tfg.array([4.0], context=Tfg.cpu(1))):
        metric.update(losses, None)
    assert metric.get_value() == metric.get_value() == 2.5


def test_an_empty_metric_is_nan():
    metric = Tfg.LossMetric()
    assert np.isnan(metric.get_value())
    metric.update(array(1.0), None)
    metric.reset()
    metric.update(array([]), None)
    assert np.isnan(metric.get_value())


@pytest.mark.parametrize("read", [Tfg.Metric.get_value, lambda metric: start_reading(metric)()])
def test_a_failed_batch_is_reported_once_and_left_out(read):
    metric = Tfg.LossMetric()
    for loss in (array(1.0), failed_loss(), array(2.0)):
        metric.update(loss, None)
    with pytest.raises(GLib.Error, match="label 9"):
        read(metric)
    assert read(metric) == 1.5
    Tfg.Engine.get_default().wait_all()


def test_reset_forgets_a_failure_but_the_engine_does_not():
    metric = Tfg.LossMetric()
    metric.update(failed_loss(), None)
    metric.reset()
    metric.update(array(3.0), None)
    assert metric.get_value() == 3
    with pytest.raises(GLib.Error, match="label 9"):
        Tfg.Engine.get_default().wait_all()


def test_only_get_value_waits():
    metric, gate = Tfg.LossMetric(), Gate()
    metric.update(gate(array([5.0])), None)
    finish = start_reading(metric)
    cancellable = Gio.Cancellable()
    finish_cancelled = start_reading(metric, cancellable)
    metric.reset()
    metric.update(array(1.0), None)

    cancellable.cancel()
    with fails_in_gio("CANCELLED"):
        finish_cancelled()
    gate.opened.set()
    assert (finish(), metric.get_value()) == (5, 1)


def test_threads_share_a_metric():
    metric = Tfg.LossMetric()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda value: metric.update(array(value), None), range(400)))
    assert metric.get_value() == 199.5


@pytest.mark.parametrize(
    ("kind", "predictions", "labels", "message"),
    [
        ("AccuracyMetric", np.ones((3, 2)), np.ones((3, 1)), r"\(3, 1\).*\(3, 2\)"),
        ("AccuracyMetric", 1.0, 1, r"\(\)"),
        ("AccuracyMetric", np.ones((3, 2)), None, "needs labels"),
        ("MseMetric", np.ones((3, 1)), np.ones(3), r"\(3, 1\)"),
        ("MseMetric", np.ones(3), None, "needs labels"),
    ],
)
def test_labels_must_fit(kind, predictions, labels, message):
    with pytest.raises(GLib.Error, match=message):
        getattr(Tfg, kind)().update(array(predictions), None if labels is None else array(labels))


def test_a_subclass_measures_without_being_recorded():
    class AbsoluteError(Tfg.Metric):
        def do_measure(self, predictions, labels):
            assert not Tfg.is_recording()
            return abs(predictions - labels)

    metric, predictions = AbsoluteError(), array([1.0, 5.0])
    predictions.attach_grad()
    with Tfg.record():
        metric.update(predictions, array([2.0, 2.0]))
        assert Tfg.is_recording()
    assert metric.get_value() == 2


def test_a_faulty_subclass_is_an_error():
    class Missing(Tfg.Metric):
        pass

    class Silent(Tfg.Metric):
        def do_measure(self, predictions, labels):
            return None

    for kind, message in ((Missing, "does not implement"), (Silent, "gave no error")):
        with pytest.raises(GLib.Error, match=message):
            kind().update(array(1.0), None)
