"""Turns the figures of the rounds into ratios, for a terminal and for the manual's table."""

import os
import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from model import Benchmark, Case, Figure

COLUMNS = "{:46} {:>14} {:>14}  {:28} {:>7}  {}"
HEADING = COLUMNS.format("", "ours", "best peer", "", "ratio", "target")


@dataclass
class Row:
    benchmark: str
    case: str
    figure: str
    # Each contender's figure in each round.
    rounds: dict[str, list[float]]
    ours: float
    best_peer: str | None
    peer: float | None
    ratio: float | None
    target_ratio: float | None
    limit: float | None
    met: bool | None


@dataclass
class Line:
    """A row or a family of rows, in words."""

    benchmark: str
    title: str
    ours: str
    peer: str
    peer_name: str
    ratio: str
    target: str
    met: bool | None

    def __str__(self) -> str:
        verdict = {None: "", True: "met", False: "MISSED"}[self.met]
        title, target = f"{self.benchmark} {self.title}", f"{self.target} {verdict}"
        cells = title, self.ours, self.peer, self.peer_name, self.ratio, target
        return COLUMNS.format(*cells).rstrip()

    def to_markdown(self) -> str:
        peer = ", ".join(filter(None, [self.peer, self.peer_name]))
        target = self.target + (", **missed**" if self.met is False else "")
        cells = f"`{self.benchmark}`", self.title, self.ours, peer, self.ratio, target
        return f"| {' | '.join(cells)} |"


def summarize(benchmark: str, case: Case, figure: Figure, rounds: dict[str, list[float]]) -> Row:
    (_, ours), *others = rounds.items()
    peers = [item for item in others if item[0].startswith(figure.peers)]
    name = peer = ratio = met = None
    if peers:
        name, theirs = min(peers, key=lambda item: median(item[1]))
        peer = median(theirs)
        ratio = median(their / our for our, their in zip(ours, theirs, strict=True))
        if figure.ratio is not None:
            met = ratio >= figure.ratio
    if figure.limit is not None:
        met = median(ours) <= figure.limit
    summary = (median(ours), name, peer, ratio, figure.ratio, figure.limit, met)
    return Row(benchmark, case.name, figure.key, rounds, *summary)


def describe(row: Row, figure: Figure) -> Line:
    target = ""
    if row.met is not None:
        target = (
            f"≥ {figure.ratio:g}×" if figure.limit is None else f"≤ {figure.show(figure.limit)}"
        )
    return Line(
        row.benchmark,
        " ".join(filter(None, [row.case, figure.label])),
        figure.show(row.ours),
        "" if row.peer is None else figure.show(row.peer),
        row.best_peer or "",
        "" if row.ratio is None else f"{row.ratio:.2f}×",
        target,
        row.met,
    )


def describe_families(benchmark: Benchmark, rows: Sequence[Row]) -> Iterator[Line]:
    """The geometric mean of the ratios in each family, and in all."""
    family_of = {case.name: case.family for case in benchmark.cases}
    families: dict[str, list[float]] = {}
    for row in rows:
        if row.ratio is not None:
            families.setdefault(family_of[row.case], []).append(row.ratio)
    if len(families) > 1:
        families["all families"] = [ratio for ratios in families.values() for ratio in ratios]
    if benchmark.mean_ratio is None:
        return
    for name, ratios in families.items():
        mean = geometric_mean(ratios)
        title = f"{name}: mean of {len(ratios)}, least {min(ratios):.2f}×"
        target = f"≥ {benchmark.mean_ratio:g}×"
        met = mean >= benchmark.mean_ratio
        yield Line(benchmark.name, title, "", "", "", f"{mean:.2f}×", target, met)


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    facts = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    processor = facts.get("model name", platform.machine())
    if "cpu family" in facts:
        processor += f" (family {facts['cpu family']}, model {facts['model']})"
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{len(os.sched_getaffinity(0))} cores of {processor}, {system}"


def to_markdown(lines: Sequence[Line]) -> str:
    heading = "| Name | Row | Ours | Best peer | Ratio | Target |\n|---|---|--:|---|--:|---|"
    return "\n".join([describe_machine(), "", heading, *(x.to_markdown() for x in lines), ""])
