"""A dense sum over the ranks: through the store, or with the argument "mpi" by MPI_Allreduce."""

import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
from contender import Request, serve

Work = tuple[Callable[[], object], Callable[[], np.ndarray]]


def with_mpi(term: np.ndarray) -> Work:
    from mpi4py import MPI

    total = np.empty_like(term)
    return lambda: MPI.COMM_WORLD.Allreduce(term, total), lambda: total


def with_store(term: np.ndarray) -> Work:
    from tensorflow_g import Tfg

    store = Tfg.KVStore.new("dist_sync")
    array, total = Tfg.array(term), Tfg.zeros(term.shape)
    store.init_key("sum", total)

    def step() -> None:
        store.push("sum", array)
        store.pull("sum", total)
        total.wait()

    return step, total.numpy


def all_reduce(request: Request) -> None:
    term = request.read("x", [request["size"]])
    step, get_total = (with_mpi if sys.argv[1:] == ["mpi"] else with_store)(term)
    times = []
    for _ in range(10 + 2**25 // len(term)):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    request.add_figure("seconds", statistics.median(times))
    request.write("y", get_total())


serve(all_reduce=all_reduce)
