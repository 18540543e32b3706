"""Everything at once, for a long time. tests/custom/programs.c asserts each result."""

import contextlib
import faulthandler
import os
import select
import statistics
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

import pytest
from support import PATIENCE

SOAK = Path(__file__).with_name("soak")
BUILT = Path(os.environ["TFG_BUILD_DIR"], "tests", "faults", "soak")
HOSTS = {"python": [sys.executable, SOAK / "soak.py"], "js": ["gjs", "-m", SOAK / "soak.js"]}
MIB = 2**20

Report = namedtuple("Report", ["n_tasks", "resident", "allocated"])


class Host:
    """A process of soak.py or soak.js."""

    def __init__(self, name, folder, stack):
        paths = {
            key: f"{BUILT}:{os.environ[key]}" for key in ["GI_TYPELIB_PATH", "LD_LIBRARY_PATH"]
        }
        self.name, self.reports, self.errors = name, [], folder / "errors"
        self.process = stack.enter_context(
            subprocess.Popen(
                [*HOSTS[name], "1", folder],
                bufsize=0,
                env=os.environ | paths,
                stderr=stack.enter_context(self.errors.open("w")),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        )
        stack.callback(self.process.kill)

    def start(self, n_runs):
        self.process.stdin.write(b"%d\n" % n_runs)

    def collect(self, n_runs):
        patience = (3 + n_runs) * PATIENCE
        assert select.select([self.process.stdout], [], [], patience)[0], f"{self.name} hangs"
        line = self.process.stdout.readline()
        assert line[:1].isdigit(), f"{self.name}: {line} {self.errors.read_text()}"
        self.reports.append(Report(*map(int, line.split())))

    def end(self):
        self.process.stdin.close()
        assert (self.process.wait(PATIENCE), self.errors.read_text()) == (0, "")


def soak(folders, seconds, n_tasks, n_runs, n_reports):
    """Runs both hosts side by side until each of these minimums is met, and gives their reports."""
    end = time.monotonic() + seconds
    with contextlib.ExitStack() as stack:
        hosts = [Host(name, folders.mktemp(name), stack) for name in HOSTS]
        while (
            len(hosts[0].reports) < n_reports
            or time.monotonic() < end
            or sum(host.reports[-1].n_tasks for host in hosts) < n_tasks
        ):
            for host in hosts:
                host.start(n_runs)
            for host in hosts:
                host.collect(n_runs)
        for host in hosts:
            host.end()
    return {host.name: host.reports for host in hosts}


def test_briefly(tmp_path_factory):
    for reports in soak(tmp_path_factory, 0, 0, n_runs=1, n_reports=1).values():
        assert reports[0].n_tasks > 10**5


def early_and_late(sizes):
    """The medians of the second quarter and of the last."""
    quarter = len(sizes) // 4
    return statistics.median(sizes[quarter : 2 * quarter]), statistics.median(sizes[-quarter:])


@pytest.mark.full
def test_at_length(tmp_path_factory):
    faulthandler.cancel_dump_traceback_later()
    minutes = int(os.environ.get("TFG_TEST_SOAK_MINUTES", 2))
    start = time.monotonic()
    hosts = soak(tmp_path_factory, 60 * minutes, 5 * 10**6 * minutes, min(2 * minutes, 20), 12)
    print(f"\n{(time.monotonic() - start) / 60:.1f} minutes")

    growing = []
    for name, reports in hosts.items():
        n_tasks, resident, allocated = zip(*reports, strict=True)
        print(f"{name}: {n_tasks[-1]} tasks")
        # Resident memory also has the allocators' free space, which follows the load.
        for what, sizes, factor, slack in [
            ("resident", resident, 1.1, 8 * MIB),
            ("allocated", allocated, 1, 2 * MIB),
        ]:
            early, late = early_and_late(sizes)
            print(f"{name}: {early / MIB:.1f} MiB {what} early, and {late / MIB:.1f} MiB late")
            if late >= factor * early + slack:
                growing.append(f"{name}, {what}: {[round(size / MIB, 1) for size in sizes]}")
    assert not growing
