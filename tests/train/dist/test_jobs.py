"""Jobs of several ranks on this machine. ranks.py has what each rank checks."""

import os
import re
import subprocess

import numpy as np
import pytest
from gi.repository import GLib
from jobs import command, launch, needs_mpi
from support import fails
from tensorflow_g import Tfg

FOUR = pytest.param(4, marks=pytest.mark.full)


@pytest.mark.parametrize("kind", ["dist_sync", "dist_async"])
def test_without_a_launcher_it_is_a_job_of_one(kind):
    store = Tfg.KVStore.new(kind)
    store.set_optimizer(Tfg.Sgd.new(1, 0))
    store.init_key(0, Tfg.ones((2,)))
    store.push(0, Tfg.full((2,), 3))
    store.barrier()
    store.pull(0, output := Tfg.zeros((2,)))
    assert (store.rank, store.n_ranks, store.get_kind(), output.tolist()) == (0, 1, kind, [-2, -2])
    with open("/proc/self/maps") as maps:
        assert "libmpi" not in maps.read()


def test_a_launcher_without_the_module_is_an_error(tmp_path):
    variables = {"OMPI_COMM_WORLD_SIZE": "2", "TFG_MPI_MODULE": str(tmp_path / "none.so")}
    process = subprocess.run(
        command("early_end"),
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "the MPI module cannot be loaded" in process.stderr


def test_shards_cover_each_batch_once():
    def shard(rank):
        source = Tfg.ArrayIterator.new([Tfg.arange(8)], 7)
        source.set_properties(shuffle=False, last_batch=last_batch)
        batches = Tfg.ShardIterator.new(source, rank, 3)
        return [(b.get_arrays()[0].tolist(), b.get_padding()) for b in iter(batches.next, None)]

    last_batch = Tfg.LastBatch.KEEP
    assert [shard(rank) for rank in range(3)] == [
        [([0, 1, 2], 0), ([7], 0)],
        [([3, 4], 0)],
        [([5, 6], 0)],
    ]
    last_batch = Tfg.LastBatch.PAD
    assert [shard(rank)[1][1] for rank in range(3)] == [2, 2, 2]


def test_a_shard_needs_a_rank_and_a_seed():
    source = Tfg.ArrayIterator.new([Tfg.arange(8)], 4)
    with pytest.raises(GLib.Error, match="needs a seed"):
        Tfg.ShardIterator.new(source, 0, 2)
    with pytest.raises(GLib.Error, match="no rank 2 among 2"):
        Tfg.ShardIterator.new(source, 2, 2)


@needs_mpi
@pytest.mark.parametrize(("n_ranks", "engine"), [(3, "threaded"), (2, "naive")])
def test_the_synchronous_store(n_ranks, engine, tmp_path):
    launch(n_ranks, "sync_store", tmp_path, TFG_ENGINE_TYPE=engine)


@needs_mpi
@pytest.mark.parametrize("n_ranks", [2, FOUR])
def test_the_asynchronous_store(n_ranks):
    launch(n_ranks, "async_store")


@needs_mpi
@pytest.mark.parametrize("n_ranks", [2, 4])
def test_ranks_train_like_one_process_on_the_whole_batch(n_ranks):
    launch(n_ranks, "training")


def saved_parameters(path):
    return {k: v.numpy() for k, v in Tfg.load(path).items() if k.startswith("module/parameters/")}


@needs_mpi
def test_a_killed_rank_ends_the_job_and_the_run_resumes_exactly(tmp_path):
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    launch(2, "resumable", "dist_sync", whole, 4)
    assert re.search(
        "rank 1 .* signal 9", launch(2, "resumable", "dist_sync", cut, 4, 2, succeeds=False)
    )
    assert "Starting after 2 epochs" in launch(2, "resumable", "dist_sync", cut, 4)
    assert len(saved_parameters(whole)) == 8
    np.testing.assert_equal(saved_parameters(cut), saved_parameters(whole))


@needs_mpi
def test_an_asynchronous_run_resumes_with_other_ranks(tmp_path):
    path = tmp_path / "run"
    launch(2, "resumable", "dist_async", path, 2)
    moments = {re.sub(r".*/lag/", "", name) for name in Tfg.load(path) if "/lag/" in name}
    assert len(moments) == 6
    arrays = Tfg.load(path)
    del arrays[lost := "tensorflow-g/ranks/1/tensorflow-g/random/cpu(0)"]
    with fails("NOT_FOUND", lost):
        Tfg.Checkpoint().restore(Tfg.Bundle.of(arrays))
    assert "Starting after 2 epochs" in launch(3, "resumable", "dist_async", path, 3)


@needs_mpi
@pytest.mark.parametrize(
    ("kind", "text"),
    [("dist_sync", "0.5 s in vain for these ranks: 1"), ("dist_async", "0.5 s in vain for rank")],
)
def test_a_stalled_rank_is_named(kind, text):
    assert text in launch(2, "stall", kind, 0.5, succeeds=False)


@needs_mpi
def test_differing_shapes_are_named():
    text = "rank 0 initializes “w” (dense float32 (2,)), "
    text += "while rank 1 initializes “w” (dense float32 (3,))"
    assert text in launch(2, "differing_shapes", succeeds=False)


@needs_mpi
def test_a_rank_that_ends_early_is_named():
    text = "rank 0 is at a barrier, while rank 1 is at its end"
    assert text in launch(2, "early_end", succeeds=False)


@needs_mpi
@pytest.mark.parametrize("step", [1, 8])
def test_a_failed_task_stops_every_rank(step):
    output = launch(2, "failing_task", step, succeeds=False)
    assert "Rank 0: the training has failed on another rank" in output
    assert re.search(r"Rank 1: .*label", output)


@needs_mpi
@pytest.mark.parametrize("order", ["before", "after"])
def test_it_lives_beside_a_program_that_uses_mpi(order):
    pytest.importorskip("mpi4py")
    launch(2, "beside_mpi", order)


@needs_mpi
def test_mpi_without_threads_is_refused():
    pytest.importorskip("mpi4py")
    launch(1, "without_threads")


@needs_mpi
def test_a_checkpoint_that_only_one_rank_loaded_is_noticed():
    output = launch(2, "resumed_on_one_rank", succeeds=False)
    assert re.search("rank 0 pushes “step 2”.*rank 1 pushes “step 0”", output)


@needs_mpi
def test_pushes_that_are_pending_at_exit_are_applied(tmp_path):
    assert launch(2, "pushes_at_exit", tmp_path).count("Rank 1 updates b") == 20


@needs_mpi
@pytest.mark.parametrize("job", ["finalizes_early", "finalizes_before_its_first_call_is_ready"])
def test_finalizing_mpi_waits_for_pending_pushes(job):
    pytest.importorskip("mpi4py")
    launch(2, job)


@needs_mpi
def test_a_launcher_that_mpi_does_not_know_is_refused():
    launch(1, "foreign_launcher")
