"""Starts a function of ranks.py as a job on this machine, over shared memory."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
MODULE = Path(os.environ["TFG_BUILD_DIR"], "libtensorflow-g/train/dist/libtfg-mpi.so")
MPIRUN = ["mpirun", "--oversubscribe", "--allow-run-as-root", "--bind-to", "none"]
MPIRUN += ["--mca", "odls_base_sigkill_timeout", "0", "--timeout", "150"]
SHARED_MEMORY = ["--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]

needs_mpi = pytest.mark.skipif(
    not (MODULE.exists() and shutil.which("mpirun")), reason="lacks mpirun or the MPI module"
)


def command(name, *arguments):
    return [sys.executable, str(HERE / "ranks.py"), name, *map(str, arguments)]


def launch(n_ranks, name, *arguments, succeeds=True, **variables):
    """Gives all that the ranks printed."""
    process = subprocess.run(
        [*MPIRUN, *SHARED_MEMORY, "-n", str(n_ranks), *command(name, *arguments)],
        env={**os.environ, "TFG_DIST_TIMEOUT": "100", **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert (process.returncode == 0) == succeeds, process.stdout
    assert "CRITICAL" not in process.stdout
    assert "time limit" not in process.stdout
    if succeeds:
        assert process.stdout.count("The rank is done") == n_ranks, process.stdout
    return process.stdout
