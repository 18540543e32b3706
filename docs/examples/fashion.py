"""Trains a network on Fashion-MNIST while a GLib main loop stays live.

Pushing a step takes a fraction of a millisecond, and the engine's threads do the work. The loop
pushes another step whenever one signals that it is ready, so it never waits.
"""

import argparse
import itertools
import math
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

import gi

gi.require_version("Tfg", "1.0")
from gi.repository import GLib, Tfg

DATA = Path("/usr/share/datasets/fashion-mnist")
# Enough that the engine never runs dry; more would only hold memory.
STEPS_IN_FLIGHT = 4


class Network(Protocol):
    batch_size: int
    epochs: int
    layers: list["Layer"]

    def __call__(self, images: Tfg.NDArray) -> Tfg.NDArray:
        """Gives (batch, 10) logits for (batch, 28, 28) floats."""


Layer = tuple[Tfg.NDArray, Tfg.NDArray]


def new_layer(*shape: int) -> Layer:
    """A weight of this shape, outputs first, and its bias."""
    weight, bias = Tfg.zeros(shape), Tfg.zeros(shape[0])
    Tfg.Initializer.new_kaiming(Tfg.Distribution.UNIFORM, 0).fill(weight)
    return weight, bias


def load(part: str, batch_size: int, folder: Path = DATA) -> Tfg.ArrayIterator:
    """Batches of the uint8 images and labels of "train" or "t10k"."""
    paths = [folder / f"{part}-{name}-ubyte.gz" for name in ("images-idx3", "labels-idx1")]
    arrays = [Tfg.load_idx(path) for path in paths]
    return Tfg.ArrayIterator.new(arrays, batch_size)


def to_floats(images: Tfg.NDArray) -> Tfg.NDArray:
    return images.astype("float32") / 255


def new_optimizer(network: Network) -> Tfg.Optimizer:
    optimizer = Tfg.Adam.new(0.001)
    for weight in itertools.chain(*network.layers):
        optimizer.add_weight(weight)
    return optimizer


def training_steps(
    network: Network, optimizer: Tfg.Optimizer, batches: Tfg.Iterator
) -> Iterator[Tfg.NDArray]:
    """Pushes an epoch one step at a time, and yields each step's loss."""
    for images, labels in batches:
        x = to_floats(images)
        with Tfg.record():
            loss = Tfg.cross_entropy(network(x), labels)
        loss.backward()
        optimizer.step()
        yield loss


def testing_steps(
    network: Network, metric: Tfg.Metric, batches: Tfg.Iterator
) -> Iterator[Tfg.NDArray]:
    for images, labels in batches:
        logits = network(to_floats(images))
        metric.update(logits, labels)
        yield logits


def run_in_main_loop(
    steps: Iterator[Tfg.NDArray], on_ready: Callable[[Tfg.NDArray], None] = lambda _: None
) -> None:
    """Runs a main loop until every step is ready, and raises the first error."""
    loop = GLib.MainLoop()
    in_flight = 0
    errors: list[BaseException] = []

    def fail(_array: Tfg.NDArray | None, error: BaseException) -> None:
        errors.append(error)
        loop.quit()

    def advance(ready: Tfg.NDArray | None = None) -> None:
        nonlocal in_flight
        try:
            if ready is not None:
                in_flight -= 1
                on_ready(ready)
            for result in itertools.islice(steps, STEPS_IN_FLIGHT - in_flight):
                result.connect("ready", advance)
                result.connect("failed", fail)
                in_flight += 1
        except BaseException as error:  # PyGObject would only print it.
            fail(None, error)
        if in_flight == 0:
            loop.quit()

    GLib.idle_add(advance)
    loop.run()
    if errors:
        raise errors[0]


class ProgressBar:
    """Counts losses as they become ready. Without a terminal it prints only the full bar."""

    WIDTH = 30

    def __init__(self, title: str, total: int) -> None:
        self.title, self.total = title, total
        self.done = self.filled = 0
        self.loss = 0.0

    def advance(self, loss: Tfg.NDArray) -> None:
        self.done += 1
        self.loss += (loss.item() - self.loss) / self.done
        filled = math.floor(self.WIDTH * self.done / self.total)
        finished = self.done == self.total
        if finished or (filled > self.filled and sys.stdout.isatty()):
            self.filled = filled
            bar = "█" * filled + "░" * (self.WIDTH - filled)
            line = f"{self.title} {bar} {self.done}/{self.total}  loss {self.loss:.3f}"
            print(line, end="\n" if finished else "\r", flush=True)


def main(network_class: type[Network]) -> None:
    parser = argparse.ArgumentParser(description=network_class.__doc__)
    parser.add_argument("--epochs", type=int, default=network_class.epochs)
    parser.add_argument("--steps", type=int, help="end each epoch after this many batches")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of the IDX files")
    options = parser.parse_args()

    try:
        Tfg.seed(options.seed)
        network = network_class()
        optimizer = new_optimizer(network)
        batches = load("train", network.batch_size, options.data)
        n_steps = min(batches.get_n_batches(), max(options.steps or sys.maxsize, 1))

        start = time.perf_counter()
        for epoch in range(1, options.epochs + 1):
            bar = ProgressBar(f"Epoch {epoch:2}/{options.epochs}", n_steps)
            steps = itertools.islice(training_steps(network, optimizer, batches), n_steps)
            run_in_main_loop(steps, bar.advance)
        seconds = time.perf_counter() - start

        accuracy = Tfg.AccuracyMetric.new()
        batches = load("t10k", network.batch_size, options.data)
        run_in_main_loop(testing_steps(network, accuracy, batches))
        print(f"Test accuracy: {accuracy.get_value():.2%}")
        print(f"Training time: {seconds:.1f} s")
    except GLib.Error as error:
        sys.exit(error.message)
    except KeyboardInterrupt:
        sys.exit(130)
