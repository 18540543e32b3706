"""What each rank of a test's job runs: ranks.py FUNCTION [ARGUMENT...]."""

import atexit
import os
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
from gi.repository import Gio, GLib
from tensorflow_g import Tfg

sys.path.insert(0, str(Path(__file__).parents[1]))
import networks

close = np.testing.assert_allclose


def fails(action, code, text):
    try:
        action()
    except GLib.Error as error:
        assert error.code == code and text in error.message, error
    else:
        raise AssertionError(f"expected an error with {text!r}")


def wait_for_files(*paths):
    """Ranks meet through files where the store's own messages must stay out of it."""
    deadline = time.monotonic() + 100
    while not all(path.exists() for path in paths):
        assert time.monotonic() < deadline
        time.sleep(0.005)


def pulled(store, key, shape, dtype="float32"):
    output = Tfg.zeros(shape, dtype)
    store.pull(key, output)
    return output.numpy()


def of_all_ranks(store, key, array):
    """Stacks each rank's array, through a sum with zeros."""
    stacked = np.zeros((store.n_ranks, *array.shape), array.dtype)
    store.init_key(key, Tfg.array(stacked))
    stacked[store.rank] = array
    store.push(key, Tfg.array(stacked))
    return pulled(store, key, stacked.shape, stacked.dtype)


def assert_identical(arrays):
    store = Tfg.KVStore.new("dist_sync")
    for name, array in arrays.items():
        stacked = of_all_ranks(store, name, array.numpy())
        assert (stacked == stacked[0]).all(), name


def own_rows(store):
    return Tfg.row_sparse_array((np.ones((2, 3), "float32"), [0, store.rank + 1]), shape=(9, 3))


def expected_rows(n_ranks):
    return np.float32([n_ranks] + [1] * n_ranks + [0] * (8 - n_ranks))[:, None] * np.ones(3)


def check_sums(store):
    rank, total = store.rank, sum(range(1, store.n_ranks + 1))
    shapes = [(), (0,), (3, 2), (70_000,), *[(5,)] * 50]
    dtypes = ["float32", "float64", "float16", "int32", "uint8", "int64"]
    keys = [(i, shape, dtypes[i // 4 % 6]) for i, shape in enumerate(shapes)]

    for key, shape, dtype in keys:
        store.init_key(key, Tfg.full(shape, 7 + rank, dtype))
    assert all((pulled(store, *key) == 7).all() for key in keys)

    for key, shape, dtype in keys:
        parts = [Tfg.full(shape, value, dtype, Tfg.cpu(value % 2)) for value in (rank + 1, key % 5)]
        store.push(key, parts)
    for key in keys:
        assert (pulled(store, *key) == total + store.n_ranks * (key[0] % 5)).all(), key


def check_sparse(store):
    store.set_optimizer(Tfg.Sgd.new(1, 0))
    store.init_key("table", Tfg.full((9, 3), store.rank))
    store.push("table", own_rows(store))
    store.push("table", Tfg.zeros((9, 3)).to_storage("row_sparse"))
    store.barrier()
    close(pulled(store, "table", (9, 3)), -expected_rows(store.n_ranks))

    rows = Tfg.zeros((9, 3)).to_storage("row_sparse")
    store.row_sparse_pull("table", rows, Tfg.array([8, 0, 0]))
    assert rows.indices.tolist() == [0, 8]
    assert rows.numpy()[0, 0] == -store.n_ranks
    store.barrier()


def check_failed_gradient(store):
    """It is skipped on every rank, and the job goes on."""
    store.set_optimizer(Tfg.Sgd.new(1, 0))
    store.init_key("w", Tfg.zeros((1,)))
    store.push("w", Tfg.ones((1,)).take(Tfg.array([5 * (store.rank == 1)])))
    store.push("w", Tfg.ones((1,)))
    assert pulled(store, "w", (1,)) == -store.n_ranks
    text = "5" if store.rank == 1 else "rank 1 failed where it pushes “w”"
    code = Tfg.Error.INDEX if store.rank == 1 else Tfg.Error.NETWORK
    fails(Tfg.Engine.get_default().wait_all, code, text)


def check_overlap(store):
    """One key's sum arrives while the next key's gradient is still being computed."""
    go_on = threading.Event()
    store.set_optimizer(None)
    for key in "early", "late":
        store.init_key(key, Tfg.zeros((2,)))
    store.push("early", Tfg.ones((2,)))
    store.push("late", held_back(lambda: go_on.wait(100)))
    assert (pulled(store, "early", (2,)) == store.n_ranks).all()
    go_on.set()
    assert (pulled(store, "late", (2,)) == store.n_ranks).all()


def check_main_loop(store):
    """Rank 0's loop runs while it waits at a barrier: only then does it let the others come."""
    loop = GLib.MainLoop()
    signal_file = Path(sys.argv[2], "waiting")
    if store.rank == 0:
        GLib.idle_add(signal_file.touch)
    else:
        wait_for_files(signal_file)
    store.barrier_async(None, lambda _, result: (store.barrier_finish(result), loop.quit()))
    loop.run()


def sync_store(_folder):
    store = Tfg.KVStore.new("dist_sync")
    assert store.rank == int(os.environ["OMPI_COMM_WORLD_RANK"])
    assert store.n_ranks == int(os.environ["OMPI_COMM_WORLD_SIZE"])
    check_sums(store)
    check_sparse(store)
    check_failed_gradient(store)
    if os.environ.get("TFG_ENGINE_TYPE") != "naive":
        check_overlap(store)
    check_main_loop(store)


def async_store():
    store = Tfg.KVStore.new("dist_async")
    keys = range(8)
    applied = []

    def update(key, total, value):
        applied.append(key)
        value += total

    for key in keys:
        store.init_key(key, Tfg.full((4,), 10 + store.rank))
    fails(lambda: store.push(0, Tfg.ones((4,))), Tfg.Error.INVALID_ARGUMENT, "needs an optimizer")
    store.set_updater(update)

    # Only the last rank pushes, and sees the effect while the others wait.
    for key in keys if store.rank == store.n_ranks - 1 else ():
        store.push(key, Tfg.ones((4,)))
        assert (pulled(store, key, (4,)) == 11).all()
    store.barrier()
    assert len(applied) == len(keys) // store.n_ranks
    store.barrier()

    for key in [*keys] * (store.rank + 1):
        store.push(key, Tfg.ones((4,)))
    store.barrier()
    assert all((pulled(store, k, (4,)) == 11 + sum(range(store.n_ranks + 1))).all() for k in keys)
    check_sparse(store)

    # The others have ended by now, and still answer.
    for key in keys if store.rank == 0 else ():
        assert pulled(store, key, (4,))[0] > 11


def shard(source, store):
    return Tfg.ShardIterator.new(source, store.rank, store.n_ranks)


def new_module(store, symbol=None):
    module = networks.new_module(store=store, symbol=symbol)
    if store.rank > 0:
        module.set_parameter("fc1_bias", np.ones(8, "float32"))
    return module


def sync_training():
    store = Tfg.KVStore.new("dist_sync")
    # The last batch has one sample, for rank 0 alone.
    steps = networks.cut(29, 7)

    module = new_module(store)
    accuracy = module.add_metric(Tfg.AccuracyMetric.new(), "fc2_output", "label")
    batches = shard(networks.batches(29, 7), store)
    module.fit(batches, shard(networks.batches(29, 29), store), 2)
    expected = networks.reference_training(steps * 2)
    networks.assert_weights(module.parameters, expected)
    assert_identical(module.parameters)

    data, labels = networks.samples(29)
    logits = networks.reference_pass(expected, data, labels)[1]
    close(accuracy.get_value(), (logits.argmax(1) == labels).mean())

    module = new_module(Tfg.KVStore.new("dist_sync"))
    for batch in batches:
        module.forward(batch, True)
        module.backward()
        module.update()
    module.end_epoch()
    networks.assert_weights(module.parameters, networks.reference_training(steps))


def cancelled(event):
    """One rank cancels, and the job then goes on as if none had."""
    store = Tfg.KVStore.new("dist_sync")
    module, stop = new_module(store), Gio.Cancellable()
    batches, validation = (shard(networks.batches(29, 7), store) for _ in range(2))
    if store.rank == 1:
        module.connect(event, lambda *_: stop.cancel())
    fails(lambda: module.fit(batches, validation, 9, stop), Gio.IOErrorEnum.CANCELLED, "ancelled")
    assert_identical(module.parameters)

    module.fit(batches, validation, 2 - module.props.n_epochs)
    networks.assert_weights(module.parameters, networks.reference_training(networks.cut(29, 7) * 2))


def mxnet_training():
    import tensorflow_g.mxnet as mx

    def fit(kind, data, labels, size):
        net = mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=3, name="fc")
        module = mx.mod.Module(mx.sym.SoftmaxOutput(net, name="softmax"))
        batches = mx.io.NDArrayIter(data, labels, size)
        module.fit(batches, kvstore=kind, initializer=mx.init.Zero(), num_epoch=2)
        return module.get_params()[0]["fc_weight"].asnumpy()

    store = mx.kv.create("dist_sync")
    data, labels = networks.samples(24)
    own = slice(store.rank, None, store.num_workers)
    together = fit("dist_sync", data[own], labels[own], 8 // store.num_workers)
    close(together, fit("local", data, labels, 8), atol=1e-7)
    assert abs(together).max() > 1e-3


def training():
    sync_training()
    cancelled("batch-end")
    cancelled("epoch-end")
    mxnet_training()


def with_state(hidden):
    return Tfg.sym.dropout(Tfg.sym.batch_norm(hidden, name="norm"), rate=0.3)


def resumable(kind, path, n_epochs, dies_in=None):
    """Trains up to an epoch, from any checkpoint. tests/compatibility stores one."""
    store = Tfg.KVStore.new(kind)
    Tfg.seed(store.rank)
    module = new_module(store, networks.classifier(with_state))
    batches = shard(networks.batches(64, 16, shuffle=True, seed=3), store)
    checkpoint = Tfg.Checkpoint(module=module, batches=batches)

    def maybe_die(_module, epoch, batch):
        if (str(epoch), batch, store.rank) == (dies_in, 1, 1):
            os.kill(os.getpid(), signal.SIGKILL)

    module.connect("batch-end", maybe_die)
    if Path(path).exists():
        checkpoint.load(path)
    print(f"Starting after {module.props.n_epochs} epochs", flush=True)
    while module.props.n_epochs < int(n_epochs):
        module.fit(batches)
        checkpoint.save(path)
    assert_identical(module.parameters)
    fails(lambda: checkpoint.save(f"{path}/below"), *unwritable(store))


def unwritable(store):
    if store.rank > 0:
        return Tfg.Error.NETWORK, "rank 0 could not save the checkpoint"
    return Gio.IOErrorEnum.NOT_DIRECTORY, "below"


def stall(kind, timeout):
    store = Tfg.KVStore.new(kind)
    store.set_optimizer(Tfg.Sgd.new(1, 0))
    for key in "abc":
        store.init_key(key, Tfg.zeros((2,)))
    store.barrier()
    store.props.timeout = float(timeout)
    if store.rank == 1:
        os.kill(os.getpid(), signal.SIGSTOP)
    while True:
        store.push("b", Tfg.ones((2,)))
        pulled(store, "b", (2,))


def differing_shapes():
    store = Tfg.KVStore.new("dist_sync")
    store.init_key("w", Tfg.zeros((2 + store.rank,)))
    pulled(store, "w", (2 + store.rank,))


def early_end():
    store = Tfg.KVStore.new("dist_sync")
    if store.rank == 0:
        store.barrier()


def failing_task(bad_step):
    store = Tfg.KVStore.new("dist_sync")
    data, labels = networks.samples(8)
    batches = [
        (data, labels + 50 * (store.rank == 1 and step == int(bad_step))) for step in range(9)
    ]
    try:
        new_module(store).fit(batches)
    except GLib.Error as error:
        print(f"Rank {store.rank}: {error.message}", flush=True)
        store.barrier()
        sys.exit(1)


def resumed_on_one_rank():
    store = Tfg.KVStore.new("dist_sync")
    module = networks.new_module(store=store)
    if store.rank == 0:
        earlier = networks.new_module()
        earlier.fit(networks.batches(8, 4))
        Tfg.Checkpoint(module=module).restore(Tfg.Checkpoint(module=earlier).capture())
    module.fit(networks.batches(8, 4))


def held_back(go_on):
    """Ones, once go_on() has returned."""

    class Held(Tfg.CustomOp):
        def do_forward(self, call):
            assert go_on() is not False
            call.assign(0, 1)

    return Held()(Tfg.ones((2,)))


def pushes_at_exit(folder):
    """The pushes leave rank 0 after both scripts have ended, and need rank 1's interpreter."""
    store = Tfg.KVStore.new("dist_async")
    for key in "ab":
        store.init_key(key, Tfg.zeros((2,)))
    store.set_updater(lambda key, *_: print(f"Rank {store.rank} updates {key}", flush=True))
    store.barrier()
    ends = [Path(folder, f"end-of-{rank}") for rank in range(store.n_ranks)]
    atexit.register(ends[store.rank].touch)
    if store.rank == 0:
        gradient = held_back(lambda: wait_for_files(*ends))
        for _ in range(20):
            store.push("b", gradient)


def finalizes_before_its_first_call_is_ready():
    """The network's thread has slept since it began, and that is no time spent waiting."""
    from mpi4py import MPI

    store = Tfg.KVStore.new("dist_sync")
    value = Tfg.ones((400, 400))
    for _ in range(50):
        value = value @ Tfg.full((400, 400), 1 / 400)
    store.init_key("w", value)
    MPI.Finalize()


def finalizes_early():
    """Rank 1's push is not ready when the program finalizes MPI."""
    from mpi4py import MPI

    store = Tfg.KVStore.new("dist_sync")
    store.init_key("w", Tfg.zeros((1,)))
    term = Tfg.ones((400, 400))
    for _ in range(50 * store.rank):
        term = term @ Tfg.full((400, 400), 1 / 400)
    store.push("w", term.max().reshape((1,)))
    MPI.Finalize()
    close(pulled(store, "w", (1,)), 2, rtol=1e-3)


def foreign_launcher():
    del os.environ["OMPI_COMM_WORLD_SIZE"]
    os.environ["PMI_SIZE"] = "4"
    fails(lambda: Tfg.KVStore.new("dist_sync"), Tfg.Error.NETWORK, "started 4 processes")


def beside_mpi(order):
    """The program's own messages and ours, from either start."""
    store = Tfg.KVStore.new("dist_sync") if order == "after" else None
    from mpi4py import MPI

    store = store or Tfg.KVStore.new("dist_sync")
    store.init_key("w", Tfg.zeros((1000,)))
    for _ in range(20):
        store.push("w", Tfg.ones((1000,)))
        other = 1 - store.rank
        assert MPI.COMM_WORLD.sendrecv(store.rank, other, source=other) == other
        assert MPI.COMM_WORLD.allreduce(1) == 2
    assert (pulled(store, "w", (1000,)) == 2).all()


def without_threads():
    import mpi4py

    mpi4py.rc.thread_level = "single"
    from mpi4py import MPI

    assert MPI.Is_initialized()
    fails(lambda: Tfg.KVStore.new("dist_sync"), Tfg.Error.NETWORK, "MPI_THREAD_MULTIPLE")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    print("The rank is done", flush=True)
