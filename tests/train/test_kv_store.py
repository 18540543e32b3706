"""Stores: what a push and a pull give, and how the engine orders them."""

import threading

import numpy as np
import pytest
from support import ENGINE, Gate, assert_same, fails
from tensorflow_g import Tfg

pytestmark = pytest.mark.parametrize("kind", ["local", "device"])


def full(value, device=0):
    return Tfg.array(np.full((2, 3), value, np.float32), None, Tfg.cpu(device))


def pulled(store, key, device=0):
    result = full(-1, device)
    store.pull(key, result)
    return result


class Broken(Tfg.CustomOp):
    def do_forward(self, call):
        raise ValueError("a bad batch")


@pytest.mark.parametrize("devices", [[0], [2], [1, 1], [0, 0, 0], [0, 1, 2, 3], [3, 1, 0, 1]])
def test_a_push_replaces_the_value_by_its_sum(kind, devices):
    store, first = Tfg.KVStore.new(kind), full(100, 1)
    store.init_key(3, first)
    first.fill(0)
    assert_same(pulled(store, "3"), full(100).numpy())

    values = [full(2**i, device) for i, device in enumerate(devices)]
    for _ in range(2):
        store.push(3, values)
    outputs = [full(0, device) for device in range(3)]
    store.pull(3, outputs)
    assert [array.numpy().mean() for array in outputs] == [2 ** len(devices) - 1] * 3
    assert [array.numpy().mean() for array in values] == [2**i for i in range(len(devices))]


def test_where_the_value_lives(kind):
    store, seen = Tfg.KVStore.new(kind), []
    store.init_key("w", full(1, 2))
    store.set_updater(lambda key, total, value: seen.append((key, value.context)))
    store.push("w", full(1, 3))
    ENGINE.wait_all()
    assert seen == [("w", Tfg.cpu(2 if kind == "device" else 0))]


def test_an_optimizer_updates_from_the_sum(kind):
    store = Tfg.KVStore.new(kind)
    store.set_optimizer(Tfg.Sgd.new(0.5, 0.5))
    store.init_key("w", full(10, 1))
    with Tfg.record():
        for _ in range(2):
            gradients = [full(1, 0), full(3, 1)]
            store.push("w", gradients, -1)
            store.pull("w", gradients)
    assert_same(gradients[1], full(10 - 2 - 3).numpy())


def test_updaters_take_turns_in_push_order_and_may_wait(kind):
    store, calls, gate = Tfg.KVStore.new(kind), [], Gate()

    def update(key, total, value):
        calls.append(key)
        value += total.numpy().mean() * 2

    store.set_updater(update)
    for key in range(3):
        store.init_key(key, full(1, key))
    store.push(0, gate(full(5)))
    store.push(1, [full(1), full(2, 1)])
    store.push(2, full(4))
    gate.opened.set()
    assert [pulled(store, key).numpy().mean() for key in range(3)] == [11, 7, 9]
    assert calls == [0, 1, 2]


def test_the_affinity_says_where_the_updater_runs(kind):
    store, calls = Tfg.KVStore.new(kind), []
    store.init_key("w", full(0))
    store.props.affinity = Tfg.Affinity.MAIN_CONTEXT
    store.set_updater(lambda _, __, ___, seen: seen.append(threading.current_thread()), calls)
    store.push("w", full(1))
    ENGINE.wait_all()
    assert calls == [threading.current_thread()]

    store.props.affinity = Tfg.Affinity.POOL
    store.push("w", full(1))
    ENGINE.wait_all()
    assert len(calls) == 2
    assert calls[1] is not threading.current_thread() or ENGINE.props.kind == Tfg.EngineKind.NAIVE


def test_one_key_is_reduced_while_another_gradient_is_pending(kind):
    store, gate = Tfg.KVStore.new(kind), Gate()
    store.set_optimizer(Tfg.Sgd.new(1, 0))
    for key in "early", "late":
        store.init_key(key, full(0))
    store.push("late", [gate(full(1)), full(1, 1)])
    store.push("early", [full(2), full(2, 1)])
    late = pulled(store, "late")
    assert pulled(store, "early").numpy().mean() == -4
    gate.opened.set()
    assert late.numpy().mean() == -2


@pytest.mark.parametrize("rule", ["none", "optimizer", "updater"])
def test_a_failed_push_leaves_the_value(kind, rule):
    store = Tfg.KVStore.new(kind)
    store.init_key("w", full(7, 1))
    if rule == "optimizer":
        store.set_optimizer(Tfg.Sgd.new(1, 0))
    elif rule == "updater":
        store.set_updater(lambda _, total, value: value.__isub__(total))
    store.push("w", [full(1), Broken()(full(1, 2))])
    assert pulled(store, "w").numpy().mean() == 7
    with fails("FAILED", "a bad batch"):
        ENGINE.wait_all()

    store.push("w", [full(1), full(1, 2)])
    assert pulled(store, "w").numpy().mean() == (2 if rule == "none" else 5)


def test_mistakes(kind):
    store = Tfg.KVStore.new(kind)
    store.init_key("w", full(1))
    with fails("NOT_FOUND", "“remote”; the kinds are local, device"):
        Tfg.KVStore.new("remote")
    with fails("INVALID_ARGUMENT", "“w” already"):
        store.init_key("w", full(2))
    with fails("INVALID_ARGUMENT", "at least one array"):
        store.push("w", [])
    for transfer in store.push, store.pull:
        with fails("NOT_FOUND", "no key “9”"):
            transfer(9, full(1))
        with fails("SHAPE", "“w” holds the shape (2, 3), not (3,)"):
            transfer("w", [full(1), Tfg.ones(3)])
        with fails("DTYPE", "“w” holds float32, not float64"):
            transfer("w", full(1).astype("float64"))
        with fails("INVALID_ARGUMENT", "array 0 is missing"):
            transfer("w", [None])
    assert_same(pulled(store, "w"), full(1).numpy())
