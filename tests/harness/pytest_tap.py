"""A pytest plugin: TAP goes to standard output, and the usual report to standard error."""

import os

import pytest

# Taken at import, before pytest starts to capture.
tap = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)

reports = []
written = 0


def write(name, phases):
    global written
    written += 1
    verdict = "not ok" if any(report.failed for report in phases) else "ok"
    line = f"{verdict} {written} {name.replace('#', '_')}"
    skipped = [report for report in phases if report.skipped]
    if skipped and verdict == "ok":
        reason = getattr(skipped[0], "wasxfail", None)
        if reason is None:
            reason = skipped[0].longrepr[2].removeprefix("Skipped: ")
        line += f" # SKIP {reason}"
    print(" ".join(line.splitlines()), file=tap)


def pytest_collectreport(report):
    if not report.passed:
        write(report.nodeid, [report])


def pytest_runtest_logreport(report):
    reports.append(report)
    if report.when == "teardown":
        write(report.nodeid, reports)
        reports.clear()


def pytest_sessionfinish(session, exitstatus):
    print(f"1..{written}", file=tap)
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and written > 0:
        session.exitstatus = pytest.ExitCode.OK
