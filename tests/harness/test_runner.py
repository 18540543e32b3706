"""The runner counts as a failure every way in which a test can end early."""

import pytest
from runner import Job, run


def run_script(script, tmp_path, timeout=60):
    job = Job("script", "c", ["sh", "-c", script], {}, tmp_path, timeout, tmp_path, [])
    return run(job, timeout_factor=1)


def test_cases_are_counted(tmp_path):
    tap = "1..4\nok 1 /a\nnot ok 2 /b\nok 3 /c # SKIP no GPU\n# note\nok 4 - d"
    result = run_script(f"echo '{tap}'; exit 1", tmp_path)
    assert (result.passed, result.failures, result.skip_reasons) == (2, ["/b"], ["no GPU"])


@pytest.mark.parametrize(
    ("script", "failure"),
    [
        ("echo 1..1; echo ok 1; kill -KILL $$", "killed by SIGKILL"),
        ("echo 1..1; echo ok 1; exit 66", "exit status 66"),
        ("echo 1..2; echo ok 1", "ran 1 cases, but planned 2"),
        ("echo ok 1", "ran 1 cases, but planned None"),
        ("echo 1..0", "ran no case"),
        ("echo 1..1; echo 'ok 1 /a # SKIP'", "/a was skipped without a reason"),
    ],
)
def test_bad_ending_fails(script, failure, tmp_path):
    assert run_script(script, tmp_path).failures == [failure]


def test_timeout_fails(tmp_path):
    assert run_script("sleep 600", tmp_path, timeout=0.05).failures == ["timed out"]
