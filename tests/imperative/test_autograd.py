"""How autograd behaves. Each operator's own gradient is a row of the operator table."""

import gc
import threading

import numpy as np
import pytest
from support import ENGINE, PATIENCE, assert_same, fails
from tensorflow_g import Tfg


def leaf(values=(1.0, 2.0, 3.0), request=Tfg.GradRequest.WRITE, **options):
    x = Tfg.array(values, **options)
    x.attach_grad(request)
    return x


def square(x):
    with Tfg.record():
        return x * x


def test_gradient_starts_as_zeros_of_the_same_type():
    assert Tfg.array([1.0]).grad is None
    assert_same(leaf(dtype="float16").grad, np.zeros(3, "float16"))


@pytest.mark.parametrize(("request_name", "factor"), [("WRITE", 2), ("ADD", 6)])
def test_three_passes_write_or_add(request_name, factor):
    x = leaf(request=getattr(Tfg.GradRequest, request_name))
    gradient = x.grad
    for _ in range(3):
        square(x).backward()
    assert x.grad is gradient
    assert gradient.tolist() == [factor, 2 * factor, 3 * factor]


def test_null_request_gets_no_gradient():
    x, frozen = leaf(), leaf([4.0, 5.0, 6.0])
    frozen.attach_grad(Tfg.GradRequest.NULL)
    with Tfg.record():
        y = x * frozen
    y.backward()
    assert (x.grad.tolist(), frozen.grad) == ([4, 5, 6], None)


def test_gradient_can_be_changed_in_place():
    x = leaf(request=Tfg.GradRequest.ADD)
    square(x).backward()
    x.grad *= 10
    square(x).backward()
    assert x.grad.tolist() == [22, 44, 66]
    with pytest.raises(AttributeError):
        x.grad = None


def test_paths_that_meet_add_up():
    x = leaf()
    with Tfg.record():
        shared = x * 2
        y = shared * shared + shared + x
    y.backward()
    assert x.grad.tolist() == [11, 19, 27]


def test_head_gradients_weigh_each_head():
    x = leaf()
    with Tfg.record():
        heads = [x * x, x.sum()]
    weights = Tfg.array([1.0, 10.0, 100.0])
    Tfg.backward(heads, [weights, Tfg.array(0.5)])
    assert x.grad.tolist() == [2.5, 40.5, 600.5]
    assert weights.tolist() == [1, 10, 100]


def test_head_gradients_must_fit_their_heads():
    x = leaf()
    with fails("SHAPE", "(2,)"):
        square(x).backward(Tfg.array([1.0, 1.0]))
    with fails("INVALID_ARGUMENT"):
        Tfg.backward([square(x), square(x)], [x])


def test_gradients_of_two_leaves_share_no_memory():
    a, b = leaf(), leaf()
    with Tfg.record():
        y = a + b
    y.backward()
    a.grad[...] = 7
    assert b.grad.tolist() == [1, 1, 1]


def test_graph_serves_again_only_if_retained():
    x = leaf(request=Tfg.GradRequest.ADD)
    y = square(x)
    y.backward(retain_graph=True)
    y.backward()
    with fails("GRADIENT", "retain"):
        y.backward()
    assert x.grad.tolist() == [4, 8, 12]


def test_array_that_was_not_recorded_has_no_backward():
    with fails("GRADIENT"):
        (leaf() * 2).backward()


def test_pause_and_detach_make_constants():
    x = leaf()
    with Tfg.record():
        with Tfg.pause():
            paused = x * x
        y = x * paused + x * x.detach()
    y.backward()
    assert x.grad.tolist() == [2, 6, 12]


def test_integers_have_no_gradient():
    with fails("DTYPE", "int64"):
        leaf([1, 2])


@pytest.mark.parametrize("through_view", [False, True])
def test_overwritten_value_that_is_needed_is_an_error(through_view):
    x, factor = leaf(), Tfg.array([4.0, 5.0, 6.0])
    with Tfg.record():
        y = x * factor
    target = factor[1:] if through_view else factor
    target += 1
    with fails("GRADIENT", "multiply"):
        y.backward()
    assert x.grad.tolist() == [0, 0, 0]


def test_overwritten_value_that_is_not_needed_is_harmless():
    x, term = leaf(), Tfg.array([4.0, 5.0, 6.0])
    with Tfg.record():
        y = (x + term) * 3
    term += 1
    y.backward()
    assert x.grad.tolist() == [3, 3, 3]


def test_in_place_operators_are_recorded():
    x = leaf()
    with Tfg.record():
        y = x * 2
        y += x
        y *= 5
        total = Tfg.array([1.0, 1.0, 1.0])
        total -= y
    total.backward()
    assert x.grad.tolist() == [-15, -15, -15]


def test_in_place_operator_cannot_spoil_a_saved_output():
    x = leaf()
    with Tfg.record():
        y = Tfg.exp(x)
        y += 1
    with fails("GRADIENT", "exp"):
        y.backward()


def test_leaf_cannot_be_written_while_recording():
    x = leaf()
    with Tfg.record(), fails("GRADIENT"):
        x += 1
    x += 1
    assert x.tolist() == [2, 3, 4]


def test_gradient_takes_no_recorded_result():
    x = leaf()
    with Tfg.record():
        x.grad += 1
        for target in x.grad, x.grad[:]:
            with fails("GRADIENT", "into a gradient"):
                target += x * x
    assert x.grad.tolist() == [1, 1, 1]


def test_gradient_returns_across_contexts_and_dtypes():
    x = leaf(dtype="float32")
    with Tfg.record():
        far = Tfg.array(x, "float64", Tfg.cpu(1))
        y = far * far
    y.backward()
    assert x.grad.context is Tfg.cpu(0)
    assert_same(x.grad, np.array([2, 4, 6], "float32"))


def test_backward_sees_the_mode_of_its_forward():
    x = leaf(np.ones(100))
    with Tfg.record(training=False):
        kept = Tfg.dropout(x)
    with Tfg.training():
        kept.backward()
    assert_same(x.grad, np.ones(100))

    with Tfg.record():
        dropped = Tfg.dropout(x)
    dropped.backward()
    assert 0 in dropped
    assert_same(x.grad, dropped.numpy())


def test_failed_forward_fails_the_gradient_until_the_next_pass():
    x = leaf()
    with Tfg.record():
        y = x[[7]] * x[:1]
    y.backward()
    with fails("INDEX", "7"):
        x.grad.wait()
    ENGINE.wait_all()
    square(x).backward()
    assert x.grad.tolist() == [2, 4, 6]


@pytest.mark.parametrize("weighted", [False, True])
def test_failed_head_fails_every_gradient_with_its_one_error(weighted):
    x, bias = leaf(), leaf([1.0])
    with Tfg.record():
        y = x[[7]] + bias
    y.backward(Tfg.array([2.0]) if weighted else None)
    with fails("INDEX", "7"):
        ENGINE.wait_all()
    ENGINE.wait_all()
    with fails("INDEX", "7"):
        bias.grad.wait()


@pytest.mark.parametrize("is_mapped", [False, True])
def test_gradients_and_a_large_head_gradient_are_written_apart(is_mapped):
    values = np.arange(5000, dtype="float32")
    x, y, head_grad = leaf(values), leaf(values), Tfg.array(values) + 1
    mapping = head_grad.map(Tfg.Access.READ) if is_mapped else None
    with Tfg.record():
        head = x + 2 * y
    head.backward(head_grad)
    head_grad *= 0
    assert_same(x.grad, values + 1)
    assert_same(y.grad, 2 * (values + 1))
    x.grad += 1
    assert_same(head_grad, 0 * values)
    if mapping is not None:
        mapping.unmap()


def test_a_mapped_head_gradient_stays_where_it_is():
    views = []

    class Look(Tfg.CustomOp):
        def do_forward(self, call):
            views.append(call.get_input(0).numpy_view())
            call.assign(0, 0)

    values = np.arange(5000, dtype="float32")
    head_grad = Tfg.array(values) + 1
    view = head_grad.numpy_view(writable=True)
    x = leaf(values)
    square(x).backward(head_grad)
    assert_same(x.grad, 2 * values * (values + 1))
    Look()(head_grad).wait()
    head_grad += 1
    head_grad.wait()
    np.testing.assert_array_equal(view, values + 2)


def test_head_gradient_may_be_a_gradient_that_the_pass_writes():
    a, b = leaf(), leaf()
    b.grad[...] = 1
    with Tfg.record():
        y = a + b * 2
    y.backward(b.grad)
    assert (a.grad.tolist(), b.grad.tolist()) == ([1, 1, 1], [2, 2, 2])


def test_threads_record_on_their_own():
    shared, barrier, results = Tfg.array([1.0, 2.0]), threading.Barrier(4, timeout=PATIENCE), {}

    def work(index):
        x = leaf([index, index], dtype="float64")
        with Tfg.record() if index % 2 else Tfg.pause():
            barrier.wait()
            y = x * x * shared
            recording = Tfg.is_recording()
            barrier.wait()
        if recording:
            y.backward()
        results[index] = x.grad.tolist()

    threads = [threading.Thread(target=work, args=[index]) for index in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {0: [0, 0], 1: [2, 4], 2: [0, 0], 3: [6, 12]}


@pytest.mark.parametrize("differentiate", [True, False])
def test_very_long_chain_needs_no_deep_stack(differentiate):
    gradients = []

    def work():
        x = y = leaf([1.0])
        with Tfg.record():
            for _ in range(30_000):
                y = y + x
        if differentiate:
            y.backward()
        del y
        gradients.append(x.grad.item())

    previous = threading.stack_size(256 * 1024)
    thread = threading.Thread(target=work)
    thread.start()
    threading.stack_size(previous)
    thread.join()
    assert gradients == [30_001 if differentiate else 0]


@pytest.mark.parametrize("differentiate", [True, False])
def test_graph_frees_what_it_saved(differentiate):
    context = Tfg.cpu(4)

    def memory():
        gc.collect()
        ENGINE.wait_all()
        return context.get_memory_in_use()

    x = leaf(np.ones(100_000), context=context)
    x.grad.numpy_view()
    before = memory()
    with Tfg.record():
        y = Tfg.tanh(Tfg.exp(x)).sum()
    assert memory() >= before + 800_000
    if differentiate:
        y.backward()
    else:
        del y
    assert memory() < before + 80_000
