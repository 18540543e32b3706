"""Custom operators."""

import numpy as np
import tensorflow_g.mxnet as mx

nd, autograd = mx.nd, mx.autograd
results = {}
seen = []


class Softmax(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        scores = np.exp(in_data[0].asnumpy())
        self.assign(out_data[0], req[0], nd.array(scores / scores.sum(1, keepdims=True)))

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], out_data[0] - nd.one_hot(in_data[1], 3))


@mx.operator.register("softmax")
class SoftmaxProp(mx.operator.CustomOpProp):
    def __init__(self):
        super().__init__(need_top_grad=False)

    def list_arguments(self):
        return ["data", "label"]

    def infer_shape(self, in_shape):
        return [in_shape[0], (in_shape[0][0],)], [in_shape[0]]

    def create_operator(self, ctx, shapes, dtypes):
        return Softmax()


class Moments(mx.operator.CustomOp):
    def __init__(self, factor):
        self.factor = factor

    def forward(self, is_train, req, in_data, out_data, aux):
        seen.append(
            [
                bool(is_train),
                req,
                autograd.is_recording(),
                str(mx.current_context()),
            ]
        )
        self.kept = in_data[0].copy()
        self.assign(out_data[0], req[0], in_data[0].sum(axis=1) * self.factor)
        self.assign(out_data[1], req[1], (in_data[0] ** 2).astype("float64"))
        aux[0][:] += 1

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        seen.append([len(arrays) for arrays in (req, out_grad, in_data, out_data, in_grad, aux)])
        linear = out_grad[0].expand_dims(1) * self.factor
        self.assign(in_grad[0], req[0], linear + 2 * self.kept * out_grad[1].astype("float32"))


@mx.operator.register("moments")
class MomentsProp(mx.operator.CustomOpProp):
    def __init__(self, factor, sizes="()"):
        super().__init__()
        seen.append([factor, sizes])
        self.factor = float(factor)

    def list_outputs(self):
        return ["sums", "squares"]

    def list_auxiliary_states(self):
        return ["count"]

    def infer_shape(self, in_shape):
        return in_shape, [in_shape[0][:1], in_shape[0]], [(1,)]

    def infer_type(self, in_type):
        return in_type, [in_type[0], np.float64], [np.int32]

    def declare_backward_dependency(self, out_grad, in_data, out_data):
        return out_grad

    def create_operator(self, ctx, shapes, dtypes):
        seen.append([str(ctx), shapes, dtypes])
        return Moments(self.factor)


def variable(ctx=None, grad_req="write"):
    array = nd.array([[1, 2, 3], [0, -1, 0.5]], ctx)
    array.attach_grad(grad_req)
    return array


x = variable()
with autograd.record():
    y = nd.Custom(x, nd.array([2, 0]), op_type="softmax", name="head")
y.backward()
results["loss head"] = [y.asnumpy(), x.grad.asnumpy(), nd.softmax(x).asnumpy()]

x, count = variable(mx.cpu(1), "add"), nd.zeros(1, mx.cpu(1), "int32")
for factor in 2, 0.5:
    with autograd.record():
        sums, squares = nd.Custom(x, count, op_type="moments", factor=factor, sizes=(1, 2))
        total = (sums * sums).sum() + squares.sum().astype("float32")
    total.backward()
    nd.waitall()
results["state"] = [array.asnumpy() for array in (sums, squares, count, x.grad)]

out = [nd.zeros(2, mx.cpu(1)), nd.zeros((2, 3), mx.cpu(1), "float64")]
nd.Custom(x, count, op_type="moments", factor=3, out=out)
nd.waitall()
results["given outputs"] = [array.asnumpy() for array in out]
results["what the callbacks saw"] = seen
