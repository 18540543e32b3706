"""What a benchmark is made of. rows.py holds the benchmarks; driver.py runs them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Contender:
    """A process that answers requests; contenders/contender.h describes how."""

    name: str
    # In contenders/: a Python file, or the name of a program that meson.build lists.
    program: str
    arguments: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    # What `run` must install: Debian packages, and the environment whose Python runs the file.
    packages: Sequence[str] = ()
    environment: str | None = None


@dataclass(frozen=True)
class Figure:
    """A number in a reply, for which less is better."""

    key: str
    show: Callable[[float], str]
    label: str = ""
    # The best peer's figure divided by ours must reach this.
    ratio: float | None = None
    # Our own figure must not exceed this.
    limit: float | None = None
    # Only peers whose names start with this are compared. A case runs no other peers.
    peers: str = ""


@dataclass(frozen=True)
class Case:
    name: str
    command: str
    parameters: Mapping[str, object]
    figures: Sequence[Figure]
    # The shape and standard deviation of each random float32 input.
    inputs: Mapping[str, tuple[Sequence[int], float]] = field(default_factory=dict)
    # How far a peer's output may be from ours, as a share of its largest element.
    tolerance: float = 0
    # The cases of one family are summed up together.
    family: str = ""


@dataclass(frozen=True)
class Benchmark:
    name: str
    ours: Contender
    peers: Sequence[Contender]
    cases: Sequence[Case]
    rounds: int
    # Scales the time of a round, for a benchmark of many cases.
    fraction: float = 1
    # The geometric mean of the ratios must reach this, in each family and overall.
    mean_ratio: float | None = None
