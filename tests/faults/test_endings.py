"""A busy process that exits, is interrupted or forks at a random moment ends as it should."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import PATIENCE
from tensorflow_g import Tfg

HERE = Path(__file__).parent
STATUSES = {"return": 0, "exit": 3, "raise": 1, "interrupt": -signal.SIGINT, "fork": 7}


def check_endings(program, ending, n_runs, folder):
    for seed in range(n_runs):
        process = subprocess.run(
            [*program, ending, str(seed), folder],
            capture_output=True,
            check=False,
            # GJS reports an uncaught exception as a critical.
            env=os.environ | ({"G_DEBUG": ""} if ending == "raise" else {}),
            text=True,
            timeout=PATIENCE,
        )
        report = f"seed {seed}: {process.stderr}"
        assert process.returncode == STATUSES[ending], report
        assert ("as asked" in process.stderr) == (ending == "raise"), report
        for line in process.stderr.splitlines():
            assert "CRITICAL" not in line or line.endswith(("as asked", "an exception")), report
        if (saved := folder / "x.safetensors").exists():
            assert Tfg.load(saved)["x"].shape == (200, 200)


@pytest.mark.parametrize("n_runs", [5, pytest.param(250, marks=pytest.mark.full)])
@pytest.mark.parametrize("ending", ["exit", "raise", "interrupt", "fork"])
def test_python(ending, n_runs, tmp_path):
    check_endings([sys.executable, HERE / "busy.py"], ending, n_runs, tmp_path)


@pytest.mark.parametrize("n_runs", [3, pytest.param(50, marks=pytest.mark.full)])
@pytest.mark.parametrize("ending", ["return", "exit", "raise"])
def test_javascript(ending, n_runs, tmp_path):
    check_endings(["gjs", "-m", HERE / "busy.js"], ending, n_runs, tmp_path)
