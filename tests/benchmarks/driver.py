"""Runs our library and its peers in turn, checks that they agree, and prints the ratios."""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from model import Benchmark, Case, Contender, Figure
from report import HEADING, Line, Row, describe, describe_families, summarize, to_markdown
from rows import BENCHMARKS

N_THREADS = 2
# Benchmarks with different contenders may share a name.
NAMES = list(dict.fromkeys(benchmark.name for benchmark in BENCHMARKS))
CONTENDERS = Path(__file__).resolve().parent / "contenders"
THREAD_VARIABLES = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"]


class BenchmarkError(Exception):
    pass


def build_target(contender: Contender) -> str | None:
    return None if contender.program.endswith(".py") else f"tests/benchmarks/{contender.program}"


def command_of(contender: Contender) -> list[str]:
    if target := build_target(contender):
        return [f"{os.environ['TFG_BUILD_DIR']}/{target}", *contender.arguments]
    python = sys.executable
    if contender.environment:
        python = f"{os.environ['TFG_CACHE_DIR']}/{contender.environment}/bin/python"
    return [python, str(CONTENDERS / contender.program), *contender.arguments]


class Process:
    """A running contender. It is stopped between requests, so that its threads cannot spin."""

    def __init__(self, contender: Contender, directory: Path) -> None:
        self.name = contender.name
        self.directory = Path(tempfile.mkdtemp(dir=directory))
        threads = dict.fromkeys(THREAD_VARIABLES, str(N_THREADS))
        self.child = subprocess.Popen(
            command_of(contender),
            cwd=self.directory,
            env={**os.environ, **threads, **contender.variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.child.send_signal(signal.SIGSTOP)

    def close(self) -> None:
        self.child.kill()
        self.child.wait()

    def ask(self, command: str, parameters: Mapping[str, object]) -> dict[str, float]:
        assert self.child.stdin and self.child.stdout
        words = [f"{key}={value}" for key, value in parameters.items()]
        self.child.send_signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):
            print(command, *words, file=self.child.stdin, flush=True)
        reply = self.child.stdout.readline()
        if not reply:
            raise BenchmarkError(f"{self.name} ended with status {self.child.wait()} in {command}")
        self.child.send_signal(signal.SIGSTOP)
        figures = {key: float(value) for key, value in (word.split("=") for word in reply.split())}
        return figures | {"peak_bytes": self.peak_bytes()}

    def peak_bytes(self) -> float:
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        return 1024 * float(status.partition("VmHWM:")[2].split()[0])

    def compute(self, case: Case) -> dict[str, np.ndarray]:
        """Runs the case for its outputs alone."""
        self.ask(case.command, {**case.parameters, "check": 1, "fraction": 1})
        outputs = {}
        for path in self.directory.glob("*.out"):
            outputs[path.stem] = np.fromfile(path, np.float32)
            path.unlink()
        return outputs


def check_agreement(case: Case, processes: list[Process]) -> None:
    ours = processes[0].compute(case)
    for peer in processes[1:]:
        theirs = peer.compute(case)
        if not ours or {n: a.size for n, a in ours.items()} != {
            n: a.size for n, a in theirs.items()
        }:
            raise BenchmarkError(f"{case.name}: {peer.name} has other outputs than we have")
        for name, expected in theirs.items():
            difference = np.abs(ours[name] - expected).max() / np.abs(expected).max()
            if not difference <= case.tolerance:
                raise BenchmarkError(
                    f"{case.name}: {name} differs from that of {peer.name} by {difference:.2g}, "
                    f"which is over {case.tolerance:g}\nours: {ours[name]}\ntheirs: {expected}"
                )


def write_inputs(case: Case, directory: Path) -> None:
    generator = np.random.default_rng(0)
    for name, (shape, deviation) in case.inputs.items():
        values = generator.standard_normal(shape, np.float32) * np.float32(deviation)
        values.tofile(directory / f"{name}.in")


def measure(benchmark: Benchmark, fraction: float) -> Iterator[tuple[Row, Figure]]:
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ours, *peers = [
            stack.enter_context(contextlib.closing(Process(contender, directory)))
            for contender in [benchmark.ours, *benchmark.peers]
        ]
        for case in benchmark.cases:
            compared = tuple(figure.peers for figure in case.figures)
            processes = [ours, *(peer for peer in peers if peer.name.startswith(compared))]
            write_inputs(case, directory)
            check_agreement(case, processes)
            parameters = {**case.parameters, "check": 0, "fraction": fraction * benchmark.fraction}
            replies: dict[str, list[dict[str, float]]] = {each.name: [] for each in processes}
            for number in range(benchmark.rounds):
                first = number % len(processes)
                for process in processes[first:] + processes[:first]:
                    replies[process.name].append(process.ask(case.command, parameters))
            for figure in case.figures:
                rounds = {name: [one[figure.key] for one in own] for name, own in replies.items()}
                yield summarize(benchmark.name, case, figure, rounds), figure


def pin_to_cores() -> None:
    """Keeps this process and its children on N_THREADS processors, each on a core of its own."""
    cores: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    cpus = list(cores.values()) if len(cores) >= N_THREADS else sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cpus[:N_THREADS])


def choose(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> list[Benchmark]:
    chosen = []
    for text in arguments.names or NAMES:
        name, _, part = text.partition(":")
        matches = [
            (benchmark, cases)
            for benchmark in BENCHMARKS
            if benchmark.name == name
            if (cases := [case for case in benchmark.cases if part in case.name])
        ]
        if not matches:
            parser.error(f"no benchmark matches {text}; there are {', '.join(NAMES)}")
        for benchmark, cases in matches:
            peers = [one for one in benchmark.peers if arguments.peers.lower() in one.name.lower()]
            rounds = benchmark.rounds if arguments.rounds is None else arguments.rounds
            chosen.append(replace(benchmark, cases=cases, peers=peers, rounds=rounds))
    return chosen


def list_needs(benchmarks: list[Benchmark], kind: str) -> list[str]:
    contenders = [each for benchmark in benchmarks for each in [benchmark.ours, *benchmark.peers]]
    needs = {
        "packages": [package for each in contenders for package in each.packages],
        "environments": [each.environment for each in contenders if each.environment],
        "targets": list(filter(None, map(build_target, contenders))),
    }
    return sorted(set(needs[kind]))


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tests/benchmarks/run", description=__doc__)
    names = ", ".join(NAMES)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"{names}; NAME:TEXT picks the cases with TEXT")
    add("--json", action="store_true", help="print every round's figures as JSON")
    add("--markdown", type=Path, metavar="FILE", help="write the manual's table to FILE")
    add("--rounds", type=int, help="how often each contender runs; 0 only installs and builds")
    add("--fraction", type=float, default=1, help="the share of an epoch or of the time to run")
    add("--peers", default="", metavar="TEXT", help="only peers with TEXT in their name, or none")
    add("--print", choices=["packages", "environments", "targets"], help=argparse.SUPPRESS)
    return parser


def main() -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    parser = make_parser()
    arguments = parser.parse_intermixed_args()
    if not arguments.fraction > 0:
        parser.error("--fraction must be over 0")
    benchmarks = choose(parser, arguments)
    if arguments.print:
        print(*list_needs(benchmarks, arguments.print))
        return 0

    pin_to_cores()
    table = sys.stderr if arguments.json else sys.stdout
    print(HEADING, file=table, flush=True)
    rows: list[dict[str, object]] = []
    lines: list[Line] = []
    status = 0
    for benchmark in benchmarks:
        measured = []
        try:
            for row, figure in measure(benchmark, arguments.fraction) if benchmark.rounds else []:
                line = describe(row, figure)
                print(line, file=table, flush=True)
                measured.append(row)
                # A family's mean stands for those of its cases that meet their target.
                if benchmark.mean_ratio is None or not row.met:
                    lines.append(line)
            for line in describe_families(benchmark, measured):
                print(line, file=table, flush=True)
                lines.append(line)
        except BenchmarkError as error:
            print(f"{benchmark.name}: {error}", file=sys.stderr)
            status = 1
        rows += map(asdict, measured)
    if arguments.markdown:
        arguments.markdown.write_text(to_markdown(lines))
    if arguments.json:
        print(json.dumps({"threads": N_THREADS, "fraction": arguments.fraction, "rows": rows}))
    return status


if __name__ == "__main__":
    sys.exit(main())
