"""Modules and checkpoints."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gi.repository import Gio, GObject

from ._conversion import to_array, to_list
from ._data import to_batch, to_iterator
from ._files import BundleMixin
from ._graphs import set_types
from ._introspected import Array, Context, new_error, raw
from ._messages import localize
from ._types import ArrayLike, Batches, Callback, DTypeLike, Shape

Names = str | Sequence[str] | None


def _lists_by_group(groups: Any, n_replicas: int) -> dict[str, list[Context]]:
    if isinstance(groups, Mapping):
        return {group: to_list(contexts) for group, contexts in groups.items()}
    if len(groups) != n_replicas:
        message = localize(
            "the number of maps of groups is %(n_groups)s, but that of replicas is %(n_replicas)s",
            n_groups=len(groups),
            n_replicas=n_replicas,
        )
        raise new_error(raw.Error.INVALID_ARGUMENT, message)
    return {group: [own.get(group) for own in groups] for one in groups for group in one}


@contextlib.contextmanager
def _interruptible(module: Any, cancellable: Any) -> Iterator[Any]:
    """Turns Ctrl-C into a cancellation, and raises it once the call has stopped."""
    cancellable = cancellable or Gio.Cancellable()
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        # A daemon thread may still be in the call when the interpreter has gone. PyGObject would
        # crash at the next change between one and two references, so there are always more.
        references = [GObject.Value(GObject.Object, value) for value in (module, cancellable)]
        yield cancellable
        del references
        return

    interruptions = []

    def interrupt(*_: Any) -> None:
        interruptions.append(KeyboardInterrupt())
        cancellable.cancel()
        # A second one may cut into whatever is stuck.
        signal.signal(signal.SIGINT, signal.default_int_handler)

    # Python looks at signals only while it runs something.
    handlers = [module.connect(name, lambda *_: None) for name in ("batch-end", "progress")]
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield cancellable
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for handler in handlers:
            module.disconnect(handler)
        if interruptions:
            raise interruptions[0] from None


def _training_iterator(module: Any, source: Any) -> Any:
    """For an iterable, the same Iterator as last time, so that an unfinished epoch goes on."""
    last_source, iterator = getattr(module, "_last_training", None) or (None, None)
    if source is not last_source:
        iterator = to_iterator(source)
        module._last_training = None if iterator is source else (source, iterator)
    return iterator


class ModuleMixin:
    """Batches may be an Iterator, or any iterable of lists of arrays, NumPy's too."""

    @staticmethod
    def new(
        symbol: raw.Symbol,
        data_names: Names = "data",
        label_names: Names = None,
        contexts: Context | Sequence[Context] | None = None,
        groups: Any = None,
    ) -> raw.Module:
        """`groups` maps each ctx_group to a context or a list of them, or is a map per replica."""
        module = raw.Module.new(symbol, *map(to_list, (data_names, label_names, contexts)))
        if groups is not None:
            for group, listed in _lists_by_group(groups, module.props.n_replicas).items():
                module.set_group_contexts(group, listed)
        return module

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        return ModuleMixin.new(*arguments, **keywords)

    def __init__(
        self,
        symbol: raw.Symbol,
        data_names: Names = "data",
        label_names: Names = None,
        contexts: Context | Sequence[Context] | None = None,
        groups: Any = None,
    ) -> None:
        """Takes what `new` takes."""

    def bind(
        self: Any,
        types: raw.SymbolTypes | Mapping[str, Shape],
        flags: raw.BindFlags | None = None,
        dtypes: Mapping[str, DTypeLike] | None = None,
    ) -> bool:
        """Takes SymbolTypes, or maps from names to shapes and dtypes. The default is TRAINING."""
        shapes = None
        if isinstance(types, Mapping):
            shapes, types = types, raw.SymbolTypes.new(self.props.symbol)
        set_types(types, shapes, dtypes)
        return raw.Module.bind(self, types, raw.BindFlags.TRAINING if flags is None else flags)

    def set_optimizer(
        self, optimizer: raw.Optimizer | None, store: raw.KVStore | str | None = None
    ) -> bool:
        """The store may be a KVStore or the name of a kind."""
        store = raw.KVStore.new(store) if isinstance(store, str) else store
        return raw.Module.set_optimizer(self, optimizer, store)

    def add_metric(
        self, metric: raw.Metric, output_name: str | None = None, label_name: str | None = None
    ) -> raw.Metric:
        """Has fit and score update the metric, and returns it."""
        raw.Module.add_metric(self, metric, output_name, label_name)
        return metric

    def init_parameters(self, initializer: raw.Initializer | None = None) -> bool:
        """Fills the parameters that have no value."""
        return raw.Module.init_parameters(self, initializer)

    def set_parameter(self, name: str, value: ArrayLike) -> bool:
        """Copies an array, or anything that Tfg.array() takes, into a parameter."""
        return raw.Module.set_parameter(self, name, to_array(value))

    def set_parameters(
        self, values: raw.Bundle | Mapping[str, ArrayLike], ignore_unknown: bool = False
    ) -> bool:
        """Copies a Bundle or a dict of arrays into the parameters of those names."""
        bundle = BundleMixin.of(values) if isinstance(values, Mapping) else values
        return raw.Module.set_parameters(self, bundle, ignore_unknown)

    @property
    def parameters(self: Any) -> dict[str, Array]:
        """A new dict of copies of the parameters."""
        return self.get_parameters().arrays

    def forward(self, batch: raw.Batch | ArrayLike, training: bool = False) -> bool:
        """Takes a Batch, one array, or a list of the data and then the labels."""
        return raw.Module.forward(self, to_batch(batch), training)

    def backward(self, output_grads: Array | Sequence[Array] | None = None) -> bool:
        """Takes a gradient for each output, or none if the outputs are losses."""
        return raw.Module.backward(self, to_list(output_grads))

    def fit(
        self,
        batches: Batches,
        validation: Batches | None = None,
        n_epochs: int = 1,
        cancellable: Gio.Cancellable | None = None,
    ) -> bool:
        """Trains for some more epochs. Ctrl-C stops it between two steps."""
        iterators = _training_iterator(self, batches), to_iterator(validation)
        with _interruptible(self, cancellable) as stop:
            raw.Module.fit(self, *iterators, n_epochs, stop)
        self._last_training = None
        return True

    def fit_async(
        self,
        batches: Batches,
        validation: Batches | None = None,
        n_epochs: int = 1,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
    ) -> None:
        """Trains on another thread. Cancelling stops it between two steps."""
        iterators = _training_iterator(self, batches), to_iterator(validation)
        raw.Module.fit_async(self, *iterators, n_epochs, cancellable, callback, *data)

    def score(self, batches: Batches, cancellable: Gio.Cancellable | None = None) -> bool:
        """Gives the metrics an epoch of batches."""
        with _interruptible(self, cancellable) as stop:
            return raw.Module.score(self, to_iterator(batches), stop)

    def score_async(
        self,
        batches: Batches,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
    ) -> None:
        """Scores on another thread."""
        raw.Module.score_async(self, to_iterator(batches), cancellable, callback, *data)

    def predict(self, batches: Batches, cancellable: Gio.Cancellable | None = None) -> list[Array]:
        """Gives each output for an epoch of batches."""
        with _interruptible(self, cancellable) as stop:
            return raw.Module.predict(self, to_iterator(batches), stop)

    def predict_async(
        self,
        batches: Batches,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
    ) -> None:
        """Predicts on another thread."""
        raw.Module.predict_async(self, to_iterator(batches), cancellable, callback, *data)


class CheckpointMixin:
    def __init__(self: Any, /, **parts: Any) -> None:
        """Adds each keyword's value as a part of that name."""
        raw.Checkpoint.__init__(self)
        for name, part in parts.items():
            self.add(name, part)
