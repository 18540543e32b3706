"""NumPy is the oracle here, under the promotion rules of its version 2."""

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def _numpy_2_rules():
    if hasattr(np, "_set_promotion_state"):
        previous = np._get_promotion_state()
        np._set_promotion_state("weak")
    with np.errstate(all="ignore"):
        yield
    if hasattr(np, "_set_promotion_state"):
        np._set_promotion_state(previous)
