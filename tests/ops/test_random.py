"""The random operators' distributions. Seeds are fixed; limits are at a significance near 1e-4."""

import collections
import math

import numpy as np
import pytest
from gi.repository import Tfg
from support import engine_with

SIZE = 100_000
# Of the Kolmogorov-Smirnov statistic times the square root of the sample's size.
KOLMOGOROV_LIMIT = 2.2

normal_cdf = np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2)


@pytest.fixture(autouse=True)
def _seed():
    Tfg.seed(2)


def draw(name, *parameters, size=SIZE):
    return Tfg.invoke(name, [], [f"shape={size}", *parameters]).numpy()


def assert_uniform(values):
    size = len(values)
    distance = np.abs(np.sort(values) - (np.arange(size) + 0.5) / size).max()
    assert distance * math.sqrt(size) < KOLMOGOROV_LIMIT


def assert_uncorrelated(a, b):
    assert abs(np.corrcoef(a, b)[0, 1]) * math.sqrt(len(a)) < 4.5


def assert_equally_likely(counts):
    expected, freedom = np.mean(counts), len(counts) - 1
    chi_square = np.sum((np.array(counts) - expected) ** 2 / expected)
    assert chi_square < freedom + 5.5 * math.sqrt(2 * freedom)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_uniform(dtype):
    assert_uniform((draw("random_uniform", "low=-2", "high=6", f"dtype={dtype}") + 2) / 8)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normal(dtype):
    values = (draw("random_normal", "mean=1", "deviation=3", f"dtype={dtype}") - 1) / 3
    assert_uniform(normal_cdf(values))
    in_tails = SIZE * 2 * normal_cdf(-3)
    assert abs(np.count_nonzero(abs(values) > 3) - in_tails) < 4 * math.sqrt(in_tails)


def test_integers():
    assert_equally_likely(np.bincount(draw("random_integers", "low=-5", "high=45") + 5))


def test_integers_from_a_huge_range_have_no_bias():
    """Scaling 64 bits without a second draw would make multiples of 3 twice as likely."""
    values = draw("random_integers", f"high={3 * 2**62}", "dtype=uint64")
    assert_equally_likely(np.bincount((values % np.uint64(3)).astype(int)))
    assert_uniform(values / (3 * 2.0**62))


def test_permutations_are_equally_likely():
    orders = [Tfg.invoke("random_permutation", [], ["size=4"]) for _ in range(1200)]
    counts = collections.Counter(order.numpy().tobytes() for order in orders)
    assert len(counts) == math.factorial(4)
    assert_equally_likely(list(counts.values()))


@pytest.mark.parametrize("name", ["random_uniform", "random_normal"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_elements_and_calls_are_independent(name, dtype):
    first, second = (draw(name, f"dtype={dtype}") for _ in range(2))
    assert_uncorrelated(first, second)
    for lag in (1, 2, 4, 128, 256, 4096):
        assert_uncorrelated(first[lag:], first[:-lag])
        assert_uncorrelated(first[lag:] ** 2, first[:-lag] ** 2)


@pytest.mark.parametrize(
    "call", [["random_uniform"], ["random_normal"], ["random_integers", "high=99"]]
)
def test_a_seed_gives_the_same_numbers_with_any_number_of_workers(call):
    draws = []
    for n_workers in (1, 2, 5):
        with engine_with(workers=n_workers):
            Tfg.seed(7)
            draws.append(draw(*call).tobytes())
    assert len(set(draws)) == 1
    Tfg.seed(8)
    assert draw(*call).tobytes() != draws[0]
