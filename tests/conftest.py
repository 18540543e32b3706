"""What `tests/run --full` changes for every Python test."""

import os

import pytest

FULL = bool(os.environ.get("TFG_TEST_FULL"))


def pytest_runtest_setup(item):
    if not FULL and item.get_closest_marker("full"):
        pytest.skip("runs only with --full")


@pytest.hookimpl(hookwrapper=True)
def fail_on_missing_oracle():
    """Turns the skip of pytest.importorskip() into a failure."""
    report = (yield).get_result()
    if FULL and report.skipped and "could not import" in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"--full needs every oracle: {report.longrepr[2]}"


pytest_make_collect_report = pytest_runtest_makereport = fail_on_missing_oracle
