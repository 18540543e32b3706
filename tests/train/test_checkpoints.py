"""A run that resumes from a checkpoint equals an unbroken one, bit for bit."""

from pathlib import Path

import numpy as np
import pytest
from gi.repository import Gio, GLib
from networks import batches, classifier, cpus, new_module, sym
from support import assert_same, fails, output_of
from tensorflow_g import Tfg


def start(devices, seed, last_batch="PAD"):
    """A run with every kind of state."""
    Tfg.seed(seed)
    symbol = classifier(lambda hidden: sym.dropout(sym.batch_norm(hidden, name="bn"), rate=0.3))
    module = Tfg.Module(symbol, "data", "label", cpus(*devices))
    schedule = Tfg.Schedule.new_cosine(25, 0.001).with_warm_up(3, 0)
    module.set_optimizer(Tfg.Adam(learning_rate=0.05, schedule=schedule), "device")
    source = batches(38, 8, shuffle=True, last_batch=getattr(Tfg.LastBatch, last_batch))
    return module, source, Tfg.Checkpoint(module=module, batches=source)


def assert_identical(module, other):
    for name, array in other.parameters.items():
        assert_same(module.parameters[name], array.numpy())


@pytest.mark.parametrize("last_batch", ["KEEP", "ROLL_OVER"])
@pytest.mark.parametrize("devices", [[0], [1, 2]])
@pytest.mark.parametrize("moment", [("epoch-end", 1), ("batch-end", 1, 2)])
def test_module(devices, moment, last_batch, tmp_path):
    def save(module, *when):
        if when == moment[1:]:
            module.props.optimizer.set_learning_rate(0.02)
            checkpoint.save(tmp_path / "run")

    unbroken, source, checkpoint = start(devices, 1, last_batch)
    unbroken.connect(moment[0], save)
    unbroken.fit(source, batches(8, 4, shuffle=True), 4)

    resumed, source, checkpoint = start(devices, 2, last_batch)
    checkpoint.load(tmp_path / "run")
    resumed.fit(source, batches(8, 4, shuffle=True), 4 - resumed.props.n_epochs)
    assert_identical(resumed, unbroken)


def test_a_run_that_was_cancelled_resumes_in_another_process(tmp_path):
    module, source, checkpoint = start([0, 1], 1)
    cancellable = Gio.Cancellable()
    module.connect("batch-end", lambda _, *when: when == (1, 1) and cancellable.cancel())
    with pytest.raises(GLib.Error):
        module.fit(source, None, 3, cancellable)
    checkpoint.save(tmp_path / "run")
    output_of(f"""
        import sys
        sys.path.append({str(Path(__file__).parent)!r})
        from test_checkpoints import start
        module, source, checkpoint = start([0, 1], 2)
        checkpoint.load({str(tmp_path / "run")!r})
        module.fit(source, n_epochs=2)
        module.get_parameters().save({str(tmp_path / "end.npz")!r})
    """)

    unbroken, source, _ = start([0, 1], 1)
    unbroken.fit(source, n_epochs=3)
    for name, values in np.load(tmp_path / "end.npz").items():
        assert_same(unbroken.parameters[name], values)


def test_a_running_module_goes_back_and_other_contexts_will_do():
    module, source, checkpoint = start([0, 1], 1)
    module.fit(source)
    state, before = checkpoint.capture(), module.parameters
    module.fit(source)
    expected = module.parameters
    checkpoint.restore(state)
    module.fit(source)
    for name, array in module.parameters.items():
        assert_same(array, expected[name].numpy())

    other, source, checkpoint = start([3], 1)
    checkpoint.restore(state)
    for name, array in other.parameters.items():
        assert_same(array, before[name].numpy())
    other.fit(source)
    assert other.props.optimizer.props.n_steps == 10


def test_a_loop_of_ones_own(tmp_path):
    def run(seed, n_steps, action):
        Tfg.seed(seed)
        weight, best = Tfg.random_normal(shape=(4,)), Tfg.zeros(())
        optimizer = Tfg.Sgd(momentum=0.9, schedule=Tfg.Schedule.new_periodic(2, 0.5, 0))
        optimizer.add_weight(weight)
        checkpoint = Tfg.Checkpoint(optimizer=optimizer, best=best)
        if action == "load":
            checkpoint.load(tmp_path / "run")
        for _ in range(n_steps):
            with Tfg.record():
                loss = ((weight - Tfg.random_normal(shape=(4,))) ** 2).sum()
            loss.backward()
            optimizer.step()
            best += loss
        if action == "save":
            checkpoint.save(tmp_path / "run")
        return [*weight.numpy(), best.item()]

    run(1, 3, "save")
    assert run(2, 4, "load") == run(1, 7, None)


@pytest.mark.parametrize(
    ("name", "value", "code", "text"),
    [
        ("tensorflow-g/version", None, "FORMAT", "not a checkpoint"),
        ("tensorflow-g/version", [2], "NOT_SUPPORTED", "version 2"),
        ("module/parameters/fc2_bias", None, "NOT_FOUND", "“module/parameters/fc2_bias”"),
        ("module/parameters/fc2_bias", [1.0], "SHAPE", "“fc2_bias”"),
        ("module/optimizer/adam_update/learning_rate", None, "NOT_FOUND", "adam_update"),
        ("module/optimizer/n_steps", [-1], "FORMAT", "n_steps"),
        ("module/optimizer/variance/fc2_bias", [1.0], "FORMAT", "variance/fc2_bias"),
        ("module/n_epochs", [1.5], "DTYPE", "n_epochs"),
        ("batches/position", [39], "FORMAT", "position"),
        ("batches/order", [0, 1], "SHAPE", "order"),
        ("batches/carried", [*range(8)], "FORMAT", "carried"),
        ("batches/carried", [38], "FORMAT", "carried"),
        ("tensorflow-g/random/cpu(0)", [1], "DTYPE", "random"),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(name, value, code, text):
    module, source, checkpoint = start([0], 1)
    module.fit(source)
    arrays = checkpoint.capture().arrays
    arrays.pop(name, None)
    module.fit(source)
    before = checkpoint.capture().arrays

    with fails(code, text):
        checkpoint.restore(Tfg.Bundle.of(arrays | ({name: np.array(value)} if value else {})))
    for key, array in checkpoint.capture().arrays.items():
        assert_same(array, before[key].numpy())


@pytest.mark.parametrize("optimizer", [Tfg.Adam, Tfg.AdaGrad, lambda: Tfg.Sgd(momentum=0.9)])
def test_a_state_that_lacks_any_array_is_refused(optimizer):
    def make():
        module, source, checkpoint = start([0, 1], 1, "ROLL_OVER")
        module.set_optimizer(optimizer())
        return module, source, checkpoint

    module, source, checkpoint = make()
    module.fit(source)
    arrays, (_, _, fresh) = checkpoint.capture().arrays, make()
    assert "batches/carried" in arrays
    for lost in arrays.keys() - {"tensorflow-g/version", "tensorflow-g/contents"}:
        with fails("NOT_FOUND", f"“{lost}”"):
            fresh.restore(Tfg.Bundle.of({name: arrays[name] for name in arrays if name != lost}))


def test_arrays_can_be_left_out_on_purpose():
    module, source, checkpoint = start([0], 1)
    module.fit(source)
    arrays = checkpoint.capture().arrays
    for left_out, has_optimizer in (
        (("batches/",), True),
        (("module/optimizer/", "tensorflow-g/contents"), False),
    ):
        other, _, _ = start([0], 2)
        if not has_optimizer:
            other.set_optimizer(None)
        kept = {name: array for name, array in arrays.items() if not name.startswith(left_out)}
        Tfg.Checkpoint(module=other).restore(Tfg.Bundle.of(kept))
        assert_identical(other, module)


def test_an_order_with_a_stray_index_is_refused():
    module, source, checkpoint = start([0], 1)
    module.fit(source)
    stray = {"batches/position": np.array([8]), "batches/order": np.arange(38) - 1}
    with fails("FORMAT", "batches/order"):
        checkpoint.restore(Tfg.Bundle.of(checkpoint.capture().arrays | stray))


def test_mistakes():
    module = new_module()
    checkpoint = Tfg.Checkpoint(module=module)
    for name in "module", "a/b", "", "tensorflow-g":
        with fails("INVALID_ARGUMENT", "cannot name a part"):
            checkpoint.add(name, Tfg.zeros(1))
    with fails("NOT_SUPPORTED", "TfgLossMetric"):
        checkpoint.add("metric", Tfg.LossMetric())

    bare = Tfg.Checkpoint(module=Tfg.Module(classifier(), "data", "label"))
    with fails("INVALID_ARGUMENT", "has no value"):
        bare.capture()
    with fails("INVALID_ARGUMENT", "needs its optimizer"):
        bare.restore(checkpoint.capture())
