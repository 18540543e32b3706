"""mx.operator and nd.Custom."""

import threading

import numpy as np
import pytest
import tensorflow_g.mxnet as mx
from support import PATIENCE, assert_same
from tensorflow_g import Tfg
from tensorflow_g.mxnet import autograd, nd


def copy(self, is_train, req, in_data, out_data, aux):
    out_data[0][:] = in_data[0]


def register(name, forward=copy, backward=mx.operator.CustomOp.backward, **methods):
    operator = type("Operator", (mx.operator.CustomOp,), {"forward": forward, "backward": backward})
    methods["create_operator"] = lambda *_: operator()
    mx.operator.register(name)(type("Prop", (mx.operator.CustomOpProp,), methods))


def differentiate(name, values, **attributes):
    x = nd.array(values)
    x.attach_grad()
    x.grad[:] = 7
    with autograd.record():
        y = nd.Custom(x, op_type=name, **attributes)
    y.backward()
    return y.asnumpy().tolist(), x.grad.asnumpy().tolist()


def test_independent_calls_overlap_and_see_their_contexts():
    barrier, contexts = threading.Barrier(3, timeout=PATIENCE), set()

    def forward(self, is_train, req, in_data, out_data, aux):
        barrier.wait()
        contexts.add((mx.current_context(), in_data[0][0].context, out_data[0].context))
        out_data[0][:] = in_data[0]

    register("meet", forward)
    x = nd.array([1, 2])
    results = [nd.Custom(each, op_type="meet") for each in (x, x, x.copyto(mx.cpu(1)))]
    assert [result.asnumpy().tolist() for result in results] == [[1, 2]] * 3
    assert contexts == {(mx.cpu(0),) * 3, (mx.cpu(1),) * 3}


def test_an_empty_backward_gives_zeros():
    register("copy")
    assert differentiate("copy", [1, 2]) == ([1, 2], [0, 0])


def test_backward_gets_its_own_operator_and_only_declared_arrays():
    sizes = []

    def forward(self, is_train, req, in_data, out_data, aux):
        self.twice = 2 * in_data[0]
        self.assign(out_data[0], req[0], in_data[0] ** 2)

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        sizes.extend(array.size for array in out_grad + in_data + out_data)
        self.assign(in_grad[0], req[0], self.twice * out_grad[0])

    register("square", forward, backward, declare_backward_dependency=lambda _, heads, *__: heads)
    assert differentiate("square", [3, -1]) == ([9, 1], [6, -2])
    assert sizes == [2, 0, 0]


def test_attributes_are_strings_and_infer_shape_may_give_two_lists():
    def remember(self, size):
        self.size = size

    def infer_shape(self, in_shape):
        assert (self.size, in_shape) == ("3", [[1]])
        return in_shape, [(int(self.size),)]

    register("spread", __init__=remember, infer_shape=infer_shape)
    assert nd.Custom(nd.array([5]), op_type="spread", size=3).asnumpy().tolist() == [5, 5, 5]


@pytest.mark.parametrize(
    ("request_", "expected"), [("null", 1), ("write", 2), ("inplace", 2), ("add", 3)]
)
def test_assign_follows_the_request(request_, expected):
    x = nd.ones(1)
    mx.operator.CustomOp().assign(x, request_, 2)
    assert x.asscalar() == expected


def test_names_hide_no_built_in_operator():
    register("softmax")
    assert_same(Tfg.invoke("softmax", [Tfg.ones(2)], None), np.float32([0.5, 0.5]))
    assert_same(Tfg.invoke("mxnet.softmax", [Tfg.ones(2)], None), np.float32([1, 1]))
    with pytest.raises(mx.MXNetError, match="no custom operator is registered as 'exp'"):
        nd.Custom(nd.ones(1), op_type="exp")


def test_a_native_operator_is_found_too():
    class Seven(Tfg.CustomOp):
        def do_forward(self, call):
            call.assign(0, 7)

    Tfg.CustomOp.register("seven", Seven)
    assert nd.Custom(nd.ones(1), op_type="seven").asscalar() == 7
    Tfg.CustomOp.unregister("seven")


def test_an_exception_reaches_the_reader():
    register("broken", lambda *_, **__: 1 / 0)
    result = nd.Custom(nd.ones(1), op_type="broken") + 1
    with pytest.raises(mx.MXNetError, match="ZeroDivisionError"):
        result.asnumpy()


@pytest.mark.parametrize(
    ("answer", "message"),
    [(([(5,)], [(1,)]), r"\(5,\)"), (([(1,)], []), "infer_shape must describe")],
)
def test_a_wrong_shape_fails_at_the_call(answer, message):
    register("shaped", infer_shape=lambda *_: answer)
    with pytest.raises(mx.MXNetError, match=message):
        nd.Custom(nd.ones(1), op_type="shaped")
