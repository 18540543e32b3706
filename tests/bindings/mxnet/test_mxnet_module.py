"""mx.mod, where there is no MXNet to compare with: overlap, resuming, logs and errors."""

import logging
import re
import threading

import numpy as np
import pytest
import tensorflow_g.mxnet as mx
from support import PATIENCE

DATA = np.random.default_rng(0).normal(size=(40, 5))
LABELS = DATA[:, :3].argmax(1)
barrier, calls = threading.Barrier(2, timeout=PATIENCE), []


class Meeting(mx.operator.CustomOp):
    """A call ends only when the other replica's has begun."""

    def forward(self, is_train, req, in_data, out_data, aux):
        calls.append(barrier.wait())
        self.assign(out_data[0], req[0], 0)

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        calls.append(barrier.wait())


@mx.operator.register("meeting")
class MeetingProp(mx.operator.CustomOpProp):
    def __init__(self):
        super().__init__(need_top_grad=False)

    def infer_shape(self, in_shape):
        return in_shape, [(1,)], []

    def create_operator(self, ctx, in_shapes, in_dtypes):
        return Meeting()


@pytest.mark.parametrize("contexts", [[mx.cpu(0), mx.cpu(1)], [mx.cpu()] * 2])
def test_replicas_overlap_in_every_step(contexts):
    calls.clear()
    hidden = mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=1)
    output = mx.sym.Custom(hidden, op_type="meeting", name="meet")
    module = mx.mod.Module(
        mx.sym.Group([output, mx.sym.Variable("softmax_label")]), context=contexts
    )
    batches = mx.io.NDArrayIter(DATA[:10], LABELS[:10] + 1, batch_size=2)
    metric = mx.metric.Loss(output_names=["meet_output"])

    module.bind(batches.provide_data, batches.provide_label)
    executor = module.handle.get_executor(1)
    module.fit(batches, eval_metric=metric, num_epoch=1)
    assert sorted(calls) == [0] * 10 + [1] * 10
    assert metric.get() == ("loss", 0)
    assert module.handle.get_executor(1) is executor


def classifier():
    with mx.AttrScope(ctx_group="dev1"):
        x = mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=8, name="fc1")
    with mx.AttrScope(ctx_group="dev2"):
        x = mx.sym.Dropout(mx.sym.BatchNorm(x, name="bn"), p=0.2)
        return mx.sym.SoftmaxOutput(
            mx.sym.FullyConnected(x, num_hidden=3, name="fc2"), name="softmax"
        )


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    def fit(module, **keywords):
        schedule = mx.lr_scheduler.FactorScheduler(3, 0.8)
        module.fit(
            mx.io.NDArrayIter(DATA, LABELS, 8, shuffle=True),
            mx.io.NDArrayIter(DATA, LABELS, 8),
            optimizer="adam",
            optimizer_params={"learning_rate": 0.05, "lr_scheduler": schedule},
            num_epoch=4,
            **keywords,
        )
        return {
            name: a.asnumpy().tolist() for own in module.get_params() for name, a in own.items()
        }

    prefix, contexts = str(tmp_path / "net"), [mx.cpu(1), mx.cpu(2)]
    module = mx.mod.Module(classifier(), context=contexts)
    unbroken = fit(
        module, epoch_end_callback=mx.callback.module_checkpoint(module, prefix, 2, True)
    )
    assert len([*tmp_path.iterdir()]) == 5
    assert fit(mx.mod.Module.load(prefix, 2, True, context=contexts), begin_epoch=2) == unbroken


class Stream(mx.io.DataIter):
    provide_data = (mx.io.DataDesc("data", (8, 5)),)
    provide_label = (("softmax_label", (8,)),)
    start = 0

    def reset(self):
        self.start = 0

    def next(self):
        if self.start == len(DATA):
            raise StopIteration
        rows = slice(self.start, self.start + 8)
        self.start += 8
        return mx.io.DataBatch([mx.nd.array(DATA[rows])], [mx.nd.array(LABELS[rows])])


@pytest.mark.parametrize("wrap", [lambda batches: batches, mx.io.PrefetchingIter])
def test_a_scripts_iterator_and_the_logs(wrap, caplog):
    caplog.set_level(logging.INFO)
    mx.random.seed(0)
    module = mx.mod.Module(classifier())
    module.fit(
        wrap(Stream()),
        wrap(Stream()),
        optimizer_params={"learning_rate": 0.3},
        batch_end_callback=mx.callback.Speedometer(8, 2),
        num_epoch=12,
    )
    assert [re.sub(r"\d+\.\d+", "N", line) for line in caplog.messages[-5:]] == [
        "Epoch[11] Batch [0-2]\tSpeed: N samples/sec\taccuracy=N",
        "Epoch[11] Batch [2-4]\tSpeed: N samples/sec\taccuracy=N",
        "Epoch[11] Train-accuracy=N",
        "Epoch[11] Time cost=N",
        "Epoch[11] Validation-accuracy=N",
    ]
    accuracy = (module.predict(DATA).asnumpy().argmax(1) == LABELS).mean()
    assert accuracy > 0.8
    assert caplog.messages[-1].endswith(f"={accuracy:f}")


def bind(shape=(4, 5), **keywords):
    module = mx.mod.Module(classifier(), context=[mx.cpu(0), mx.cpu(1)], **keywords)
    module.bind([("data", shape)], [("softmax_label", shape[:1])])
    return module


def mix_keys():
    store = mx.kv.create()
    store.init(1, mx.nd.ones(1))
    store.init("a", mx.nd.ones(1))


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: bind(group2ctxs={"dev1": mx.cpu()}), "“dev2”"),
        (lambda: bind(group2ctxs={"dev1": [mx.cpu()] * 3}), "“dev1” has 3 contexts"),
        (lambda: bind(group2ctxs=[{}] * 3), "groups is 3, but that of replicas is 2"),
        (lambda: bind((1, 5)), "too small for 2 replicas"),
        (lambda: bind().init_params(arg_params={"fc1_bias": mx.nd.ones(2)}), "for fc1_weight, "),
        (lambda: bind().set_params({"fc1_bias": mx.nd.ones(2)}, {}, True), r"shape \(8,\)"),
        (lambda: bind(fixed_param_names=["fc9_bias"]), "“fc9_bias”"),
        (lambda: bind(data_names=["image"]), "“image”"),
        (lambda: bind().forward(Stream().next()), "has no value"),
        (lambda: bind().update(), "no optimizer"),
        (lambda: mx.kv.create().pull(3, mx.nd.ones(1)), "no key “3”"),
        (mix_keys, "cannot mix"),
        (lambda: mx.mod.BucketingModule, "does not support other kinds of module"),
    ],
)
def test_mistakes(action, message):
    with pytest.raises(mx.MXNetError, match=message):
        action()


def test_a_hard_reset_forgets_what_was_rolled_over():
    """The batches are those of MXNet 1.9.1."""
    batches = mx.io.NDArrayIter(np.arange(5.0), batch_size=2, last_batch_handle="roll_over")
    epochs = []
    for reset in batches.hard_reset, batches.reset, batches.reset:
        epochs.append([batch.data[0].asnumpy().tolist() for batch in batches])
        reset()
    assert epochs == [[[0, 1], [2, 3]], [[0, 1], [2, 3]], [[4, 0], [1, 2], [3, 4]]]


def test_parameters_come_back_from_their_file(tmp_path):
    net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, name="fc")
    module, path = mx.mod.Module(net, label_names=None), str(tmp_path / "fc.params")
    module.bind([("data", (1, 3))])
    module.init_params(mx.init.One())
    module.save_params(path)
    module.init_params(mx.init.Zero(), force_init=True)
    module.load_params(path)
    assert sorted(mx.nd.load(path)) == ["arg:fc_bias", "arg:fc_weight"]
    assert module.get_params()[0]["fc_weight"].asnumpy().tolist() == [[1, 1, 1]]
