"""Softmax, losses, normalizations and dropout."""

import numpy as np
from table import FLOATS, Fails, Row, array, integers, normal, uniform

WIDE = ("float32", "float64")


def log_softmax(x, axis=-1):
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def softmax_rows(x, axis=-1, **options):
    parameters = {"axis": axis}
    return [
        Row("softmax", [x], parameters, lambda x: np.exp(log_softmax(x, axis)), **options),
        Row("log_softmax", [x], parameters, lambda x: log_softmax(x, axis), **options),
    ]


def reduce(losses, reduction, count):
    if reduction == "none":
        return losses
    return losses.sum() / (np.float64(count) if reduction == "mean" else 1)


def cross_entropy(inputs, dtypes=WIDE, grad=None, **parameters):
    def reference(logits, labels):
        log_p = np.moveaxis(log_softmax(logits, axis := parameters.get("axis", -1)), axis, -1)
        smoothing = parameters.get("label_smoothing", 0)
        counted = labels != parameters.get("ignored_label")
        targets = (labels[..., None] == np.arange(log_p.shape[-1])) * (1.0 - smoothing)
        targets = targets + smoothing / max(log_p.shape[-1], 1)
        losses = np.where(counted, -np.where(targets > 0, targets * log_p, 0).sum(-1), 0)
        return reduce(losses, parameters.get("reduction", "mean"), counted.sum())

    options = {"dtypes": dtypes, "result": "same", "grad": grad}
    return Row("cross_entropy", inputs, parameters, reference, **options)


def squared_error(shape, reduction, dtypes=WIDE):
    def reference(a, b):
        return reduce((a - b) ** 2, reduction, a.size)

    inputs = [normal(*shape), normal(*shape)]
    parameters = {"reduction": reduction}
    return Row("squared_error", inputs, parameters, reference, dtypes=dtypes, result="same")


def batch_norm_rows(shape, dtypes=WIDE, mean=1.0, tolerance=1, **parameters):
    axis = parameters.get("axis", 1) % len(shape)
    epsilon, momentum = parameters.get("epsilon", 1e-5), parameters.get("momentum", 0.9)
    others = tuple(i for i in range(len(shape)) if i != axis)
    n = shape[axis]
    inputs = [normal(*shape, mean=mean), normal(n), normal(n), normal(n), uniform(n, low=0.5)]

    def infer(x, *vectors):
        gamma, beta, centre, variance = (np.expand_dims(vector, others) for vector in vectors)
        return (x - centre) / np.sqrt(variance + epsilon) * gamma + beta

    def train(x, gamma, beta, *running):
        if x.size == 0:
            return x, *running
        batch = x.mean(others), x.var(others)
        moved = [momentum * r + (1 - momentum) * b for r, b in zip(running, batch, strict=True)]
        return infer(x, gamma, beta, *batch), *moved

    options = {"dtypes": dtypes, "result": "same", "grad": (0, 1, 2), "tolerance": tolerance}
    return [
        Row("batch_norm", inputs, parameters, infer, **options),
        Row("batch_norm", inputs, parameters, train, training=True, updated=(3, 4), **options),
    ]


def layer_norm(shape, dtypes=WIDE, mean=1.0, tolerance=1, **parameters):
    axis = parameters.get("axis", -1) % len(shape)
    axes = tuple(range(axis, len(shape)))

    def reference(x, gamma, beta):
        if x.size == 0:
            return x
        variance = x.var(axes, keepdims=True) + parameters.get("epsilon", 1e-5)
        return (x - x.mean(axes, keepdims=True)) / np.sqrt(variance) * gamma + beta

    inputs = [normal(*shape, mean=mean), normal(*shape[axis:]), normal(*shape[axis:])]
    options = {"dtypes": dtypes, "result": "same", "tolerance": tolerance}
    return Row("layer_norm", inputs, parameters, reference, **options)


def dropout(size, rate):
    def check(y, x):
        kept = y != 0
        np.testing.assert_allclose(y[kept], x[kept] / (1 - rate), rtol=1e-6)
        spread = 5 * np.sqrt(rate * (1 - rate) / size)
        assert abs(kept.mean() - (1 - rate)) <= spread
        # Neighbours, vectors, pieces and ranges each get draws of their own.
        for lag in (1, 4, 1024, 8192):
            assert abs((kept[lag:] & kept[:-lag]).mean() - (1 - rate) ** 2) <= 2 * spread

    inputs = [uniform(size, low=1, high=2)]
    return Row("dropout", inputs, {"rate": rate}, check=check, training=True, dtypes=WIDE)


def bad_label(logits, labels, message, **parameters):
    return Fails("cross_entropy", [logits, labels], parameters, "INDEX", message, at_wait=True)


EXTREMES = [[1000, 999, -1000], [-np.inf, 0, 1], [np.nan, 0, 1], [np.inf, 0, 1], [-np.inf] * 3]
CHANNELS = [normal(3), normal(3), normal(3), uniform(3)]

ROWS = [
    *softmax_rows(normal(4, 10), dtypes=FLOATS),
    *softmax_rows(normal(3, 5, 7), 1, dtypes=WIDE),
    *softmax_rows(normal(5, 901), 0),
    *softmax_rows(normal(1031, 11)),
    *softmax_rows(normal(1031, 11), 0),
    *softmax_rows(normal(9, 1101), 0, dtypes=WIDE),
    *softmax_rows(normal(5, 4099, deviation=3)),
    *softmax_rows(normal(3, 70, 131), -2),
    # Rows that end just before, with and just after a vector, or a piece of the sum.
    *(
        row
        for n in (3, 8, 15, 16, 17, 65, 1025)
        for row in softmax_rows(normal(3, n, mean=-9), dtypes=WIDE, grad=n < 20)
    ),
    *softmax_rows(normal(300, 1)),
    *softmax_rows(normal(0, 3)),
    *softmax_rows(normal(3, 0)),
    *softmax_rows(array(EXTREMES), dtypes=WIDE, grad=False),
    *softmax_rows(array(np.transpose(EXTREMES)), 0, grad=False),
    Row("softmax", [array([1, 1], "int32")], {}, lambda x: x / 2),
    Fails("softmax", [normal(2, 3)], {"axis": 2}, "INDEX", "axis 2"),
    Fails("log_softmax", [normal()], {}, "INDEX", "rank 0"),
    cross_entropy([normal(6, 10), integers(6)], FLOATS),
    cross_entropy([normal(10), integers()]),
    cross_entropy([normal(1031, 10), integers(1031, dtype="uint8")], reduction="sum"),
    cross_entropy([normal(5, 3001), integers(5, high=3001, dtype="int16")], label_smoothing=0.1),
    cross_entropy([normal(2, 7, 5), integers(2, 7, high=5)], reduction="none"),
    cross_entropy([normal(3, 5, 131), integers(3, 131, high=5)], axis=1, reduction="none"),
    cross_entropy([normal(3, 5, 9), integers(3, 9, high=5)], axis=1, ignored_label=2),
    cross_entropy([normal(40, 4), integers(40, low=-1, high=4)], ignored_label=-1),
    cross_entropy([normal(9, 4), integers(9, high=5)], ignored_label=4, label_smoothing=0.3),
    cross_entropy([normal(2, 4), array([1, 1], "int64")], ignored_label=1),
    cross_entropy([normal(0, 4), integers(0)], reduction="sum"),
    cross_entropy([normal(0, 4), integers(0)]),
    cross_entropy([array(EXTREMES[:3]), array([2, 1, 1], "int64")], reduction="none"),
    cross_entropy([array(EXTREMES[:3]), array([1, 1, 9], "int64")], ignored_label=9),
    bad_label(normal(3, 10), array([0, 9, 10], "uint8"), "label 10 at position 2 "),
    bad_label(normal(2, 2, 4), array([[0, 1], [-1, 0]], "int32"), "label -1 at position (1, 0)"),
    bad_label(normal(1, 4), array([2**64 - 1], "uint64"), str(2**64 - 1), ignored_label=-1),
    bad_label(normal(1, 4), array([-(2**63)], "int64"), str(-(2**63))),
    bad_label(normal(2, 0), array([0, 0], "int64"), "0 classes"),
    Fails("cross_entropy", [normal(3, 4), normal(3)], {}, "DTYPE", "float32"),
    Fails("cross_entropy", [normal(3, 4), integers(3, 1)], {}, "SHAPE", "(3,), not (3, 1)"),
    Fails(
        "cross_entropy",
        [normal(3, 4), integers(3)],
        {"label_smoothing": 2},
        "INVALID_ARGUMENT",
        "at most 1",
    ),
    *(squared_error((5, 7), reduction, FLOATS) for reduction in ("mean", "sum", "none")),
    *(squared_error((70001,), reduction) for reduction in ("mean", "none")),
    *(squared_error(shape, "mean") for shape in ((), (0, 3))),
    Fails("squared_error", [normal(3, 1), normal(3)], {}, "SHAPE", "(3, 1), not (3,)"),
    *batch_norm_rows((6, 3, 5), FLOATS),
    *batch_norm_rows((131, 531), momentum=0.5, epsilon=1e-3),
    *batch_norm_rows((23, 3, 29, 29)),
    *batch_norm_rows((4, 9, 9, 5), axis=-1),
    *batch_norm_rows((3, 20011), axis=0),
    *batch_norm_rows((2000, 3, 7), mean=1000.0, tolerance=20),
    *batch_norm_rows((0, 3)),
    *batch_norm_rows((2, 0, 4)),
    Fails("batch_norm", [normal(2, 4), *CHANNELS], {}, "SHAPE", "“gamma” must have the shape (4,)"),
    Fails("batch_norm", [normal(3), *CHANNELS], {}, "INDEX", "axis 1"),
    Fails("batch_norm", [normal(2, 3), *CHANNELS[:3], integers(3)], {}, "DTYPE", "int64"),
    layer_norm((4, 10), FLOATS),
    layer_norm((19,)),
    layer_norm((2, 3, 4, 5), axis=2, epsilon=0.1),
    layer_norm((601, 131)),
    layer_norm((20, 4099)),
    layer_norm((3, 500), mean=1000.0, tolerance=20),
    layer_norm((0, 3)),
    layer_norm((3, 0)),
    Fails("layer_norm", [normal(2, 3), normal(3), normal(2)], {}, "SHAPE", "“beta”"),
    dropout(40001, 0.5),
    dropout(40001, 0.1),
    Row("dropout", [normal(3, 37)], {}, lambda x: x, dtypes=FLOATS, tolerance=0),
    Row("dropout", [normal(37)], {"rate": 0}, lambda x: x, training=True, dtypes=FLOATS),
    Row("dropout", [array([1, np.inf, np.nan])], {"rate": 1}, np.zeros_like, training=True),
    Fails("dropout", [normal(3)], {"rate": 1.5}, "INVALID_ARGUMENT", "at most 1"),
]
