"""ONNX's conformance cases: each passes, or is refused with the name of what is missing."""

import os
import re
import subprocess
from pathlib import Path

import pytest

pytest.importorskip("onnx")
from node_cases import DEBIAN, run_cases

NAMES_WHAT_IS_MISSING = re.compile(r"not supported: \S|“.+” is not supported|takes like:")
needs_debian_cases = pytest.mark.skipif(not DEBIAN.exists(), reason="lacks libonnx-testdata")


def check(folder, at_least):
    passed, refused, wrong = run_cases(folder)
    assert wrong == {}
    assert [text for text in refused.values() if not NAMES_WHAT_IS_MISSING.search(text)] == []
    assert len(passed) >= at_least
    return passed, refused


@needs_debian_cases
def test_debians_node_cases():
    _, refused = check(DEBIAN / "node", 863)
    wanted = "resize|convtranspose|depthtospace|instancenorm|prelu|_pad$|top_k|test_shape|_reshape"
    assert [name for name in refused if re.search(wanted, name)] == [
        # ONNX has since changed what these two expect.
        "test_resize_downsample_scales_cubic_align_corners",
        "test_resize_downsample_scales_linear_align_corners",
    ]


@needs_debian_cases
@pytest.mark.parametrize(
    ("folder", "at_least"), [("pytorch-converted", 69), ("pytorch-operator", 28), ("simple", 7)]
)
def test_debians_small_models(folder, at_least):
    check(DEBIAN / folder, at_least)


@pytest.mark.full
def test_the_current_node_cases(tmp_path):
    writer = Path(__file__).with_name("write_node_cases.py")
    subprocess.run([os.environ["TFG_ONNX_PYTHON"], writer, tmp_path], check=True)
    check(tmp_path, 1856)
