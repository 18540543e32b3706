"""NDArray, contexts and autograd."""

import copy
import pickle

import numpy as np
import tensorflow_g.mxnet as mx

nd, autograd = mx.nd, mx.autograd
results = {}


def case(function):
    results[function.__name__] = function()


def grid():
    return nd.arange(12).reshape((3, 4))


@case
def conversion():
    integers = nd.array([1, 2], dtype="int32")
    arrays = [nd.array([[1, 2]]), nd.array(np.arange(3)), nd.array(np.ones(2)), nd.array(integers)]
    arrays += [
        integers.astype(np.float16),
        copy.deepcopy(integers),
        pickle.loads(pickle.dumps(integers)),
    ]
    return [array.asnumpy() for array in arrays]


@case
def attributes():
    x = grid()
    return [
        x.shape,
        x.size,
        x.ndim,
        len(x),
        x.dtype,
        x.stype,
        str(x.context),
        repr(x),
        x.grad,
        x.sum().asscalar(),
        bool(x[0, 1]),
        bool(x[0, 0]),
    ]


@case
def indexing():
    x = grid()
    keys = [
        1,
        -1,
        (1, 2),
        slice(1, None),
        (slice(None), 1),
        (..., slice(None, None, -2)),
        (None, 1),
        [2, 0],
        ([0, 1], [3, 2]),
        nd.array([1, 1]),
        np.array([2]),
    ]
    return [part.asnumpy() for part in [*(x[key] for key in keys), x[1][2], *x, *x[0]]]


@case
def assignment():
    x, states = grid(), []
    for key, value in [
        (0, 5), ((1, 2), nd.array([9])), ((slice(None), 1), [7, 8, 9]), (slice(1, 3), np.ones(4)),
        (nd.array([0, 2]), -1), (slice(None), nd.array([1, 2, 3, 4])), (slice(None), 2.5),
        (slice(None), nd.ones((3, 4), mx.cpu(1))), (slice(None), nd.zeros((3, 4), dtype="int32")),
    ]:  # fmt: skip
        x[key] = value
        states.append(x.asnumpy())
    return states


@case
def which_results_share_memory():
    x = grid()
    parts = [
        x[1],
        x[1:],
        x[1][2],
        x.reshape(-1),
        x.detach(),
        x.as_in_context(mx.cpu()),
        x.astype("float32", False),
    ]
    parts += [
        x.copy(),
        x.T,
        x[:, 1],
        x.flatten(),
        x.expand_dims(0),
        nd.reshape(x, (4, 3)),
        x.slice_axis(0, 0, 1),
        *nd.split(x, 3, 0),
        nd.BlockGrad(x),
    ]
    parts += [x.flatten(inplace=True), x.expand_dims(0, True).squeeze(inplace=True)]
    x += 100
    return [part.asnumpy() for part in parts]


@case
def writing_in_place():
    x = alias = grid()
    x += 1
    x *= nd.array([1, 2, 3, 4])
    x -= x[0].copy()
    x /= 2
    x %= 7
    x[1] += 10
    out = nd.empty((4,))
    return [alias.asnumpy(), nd.sum(x, axis=0, out=out) is out, out.asnumpy()]


@case
def contexts():
    with mx.cpu(1):
        inner = [mx.current_context(), nd.ones(1).context, nd.array([1]).context]
    moved = grid().as_in_context(mx.Context("cpu", 2))
    others = [
        mx.current_context(),
        moved[1].context,
        nd.one_hot(moved, 2).context,
        mx.gpu(1),
        mx.cpu_pinned(),
    ]
    return [
        *map(str, inner + others),
        mx.cpu() == mx.cpu(0),
        mx.cpu() == mx.gpu(),
        moved.copyto(nd.zeros((3, 4))).asnumpy(),
    ]


@case
def flags():
    states = []
    for scope in (
        autograd.record(),
        autograd.record(False),
        autograd.pause(),
        autograd.train_mode(),
        autograd.predict_mode(),
    ):
        with scope:
            states.append((autograd.is_recording(), autograd.is_training()))
    return states


@case
def gradients():
    x, y, z, z_grad = grid(), grid(), grid(), nd.ones((3, 4))
    x.attach_grad()
    y.attach_grad("add")
    autograd.mark_variables([z], [z_grad], "add")
    with autograd.record():
        result = x * y * z + x.detach() * x
    result.backward(retain_graph=True)
    result.backward(grid())
    return [x.grad.asnumpy(), y.grad.asnumpy(), z_grad.asnumpy()]


@case
def training():
    random = np.random.RandomState(0)
    images, labels = nd.array(random.randn(8, 1, 6, 6)), nd.array(random.randint(0, 3, 8))
    weights = [
        nd.array(random.randn(*shape) / 3) for shape in [(4, 1, 3, 3), (4,), (4,), (3, 16), (3,)]
    ]
    velocities = [nd.zeros_like(weight) for weight in weights]
    mean, variance = nd.zeros(4), nd.ones(4)
    for weight in weights:
        weight.attach_grad()

    for _ in range(5):
        with autograd.record():
            x = nd.Convolution(images, weights[0], kernel=(3, 3), num_filter=4, no_bias=True)
            x = nd.BatchNorm(x, *weights[1:3], mean, variance, fix_gamma=False)
            x = nd.Pooling(nd.tanh(x), kernel=(2, 2), stride=(2, 2))
            x = nd.FullyConnected(x, *weights[3:], num_hidden=3)
            loss = -nd.pick(nd.log_softmax(x), labels).mean()
        loss.backward()
        for weight, velocity in zip(weights, velocities, strict=True):
            nd.sgd_mom_update(weight, weight.grad, velocity, lr=0.1, momentum=0.9, out=weight)
    return [array.asnumpy() for array in [loss, mean, variance, *weights]]
