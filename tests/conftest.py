"""The fixtures of every Python test, and what `tests/run --full` changes for each."""

import os
import re
from pathlib import Path

import installation
import pytest

FULL = bool(os.environ.get("TFG_TEST_FULL"))


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The build, installed outside the checkout. All tests share it, so none may change it."""
    build_dir = Path(os.environ["TFG_BUILD_DIR"])
    folder = Path(os.environ.get("TFG_TEST_RUN_DIR") or tmp_path_factory.mktemp("installed"))
    (folder / build_dir.name).mkdir(exist_ok=True)
    return installation.stage(build_dir, folder / build_dir.name)


def pytest_runtest_setup(item):
    if not FULL and item.get_closest_marker("full"):
        pytest.skip("runs only with --full")


@pytest.hookimpl(hookwrapper=True)
def fail_on_missing_oracle():
    """Fails the skip of pytest.importorskip(), and one whose reason starts with "lacks"."""
    report = (yield).get_result()
    if (
        FULL
        and report.skipped
        and re.search("could not import|Skipped: lacks ", str(report.longrepr))
    ):
        report.outcome = "failed"
        report.longrepr = f"--full needs every oracle: {report.longrepr[2]}"


pytest_make_collect_report = pytest_runtest_makereport = fail_on_missing_oracle
