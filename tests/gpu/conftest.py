"""These tests use the stand-in's two devices, or real ones if TFG_TEST_HARDWARE is set."""

import os
import re
import sys
from pathlib import Path

import pytest

sys.path += [str(Path(__file__).parent.parent / folder) for folder in ("ops", "sparse")]
if not os.environ.get("TFG_TEST_HARDWARE"):
    os.environ["TFG_CUDA_MODULE"] = str(
        Path(os.environ["TFG_BUILD_DIR"], "tests/gpu/stand-in/libtfg-cuda-stand-in.so")
    )


@pytest.fixture
def gpu():
    from tensorflow_g import Tfg

    if not os.environ.get("TFG_TEST_HARDWARE") and not Path(os.environ["TFG_CUDA_MODULE"]).exists():
        pytest.skip("lacks the stand-in, which needs a C++ compiler")
    return Tfg.gpu(0)


@pytest.fixture
def gpus(gpu):
    """Two devices, or the only one twice."""
    from tensorflow_g import Tfg

    return [gpu, Tfg.gpu(min(Tfg.get_n_gpus(), 2) - 1)]


@pytest.fixture
def may_fall_back(capfd):
    """The operators that the test may run through the CPU. A process tells of each only once."""
    allowed = set()
    yield allowed
    assert set(re.findall(r"(\w+) has no kernel for this call", capfd.readouterr().err)) <= allowed
