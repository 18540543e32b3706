"""An argument of one kind is read alike wherever it is taken."""

import numpy as np
import pytest
from support import assert_same, fails
from tensorflow_g import Tfg


@pytest.fixture
def net():
    return Tfg.sym.multiply(Tfg.sym.variable("data"), 2, name="twice")


@pytest.mark.parametrize("shape", [3, (3,), [3], np.array([3]), np.array(3), np.int8(3)], ids=repr)
def test_shape(net, shape):
    assert Tfg.ones((1, 3)).reshape(shape).shape == (3,)
    assert net.infer({"data": shape}).get_output_shape(0) == [3]
    module = Tfg.Module(net)
    module.bind({"data": shape}, Tfg.BindFlags.NONE)
    assert module.get_executor(0).arrays["data"].shape == (3,)


def test_gradient_request(net):
    x = Tfg.ones(2)
    x.attach_grad("add")
    assert x.get_grad_request() == Tfg.GradRequest.ADD
    for ask in x.attach_grad, lambda word: net.bind({"data": x}, grads={"data": word}):
        with fails("INVALID_ARGUMENT", "no 'sum' among: null, write, add"):
            ask("sum")


def test_one_name_is_a_list_of_one(net):
    assert Tfg.CachedOp(net, "data")(Tfg.ones(1)).tolist() == [2]


def test_the_lone_argument_of_arange_is_its_end():
    assert_same(Tfg.CachedOp(Tfg.sym.arange(3))(), np.arange(3))


def test_a_wrong_name_lists_the_right_ones(net):
    model, executor = Tfg.Model.new(net), net.bind(shapes={"data": 2}, grads="data")
    for named, right in [
        (model.run(Tfg.ones(2)), "twice_output"),
        (model.outputs, "twice_output"),
        (model.inputs, "data"),
        (executor.arrays, "data"),
        (executor.grads, "data"),
    ]:
        assert list(named) == [right] and named.get("y") is None
        with pytest.raises(KeyError, match=f"^there is no 'y' among: {right}$") as caught:
            named["y"]
        assert isinstance(caught.value, Tfg.NotFoundError)

    with pytest.raises(KeyError, match=r"among: 0, 1, .*, 19, …$"):
        Tfg.Bundle.of({str(i): [i] for i in range(99)}).arrays["y"]
