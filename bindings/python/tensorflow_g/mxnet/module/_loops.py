"""The loops over batches. Scripts override their steps, and their callbacks see their state."""

import itertools
import logging
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ... import Tfg
from ..._messages import localize
from .. import initializer as initializers
from .. import metric, model, ndarray
from .._errors import checked, unsupported
from ..io import DataBatch
from ..ndarray import NDArray

DEFAULT_INITIALIZER = initializers.Uniform(0.01)
DEFAULT_OPTIMIZER_PARAMS = (("learning_rate", 0.01),)


def _call_all(callbacks: Any, *arguments: Any) -> None:
    for callback in callbacks if isinstance(callbacks, list | tuple) else [callbacks]:
        if callback is not None:
            callback(*arguments)


class BaseModule:
    """A subclass has bind, init_params, init_optimizer, forward, backward, update and the rest."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(self, logger: Any = logging) -> None:
        self.logger = logger
        self.binded = self.params_initialized = self.optimizer_initialized = False
        self.for_training = self.inputs_need_grad = False

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Does nothing: every replica has every row of its parameters."""

    def forward_backward(self, data_batch: Any) -> None:
        self.forward(data_batch, is_train=True)
        self.backward()

    def _evaluate(self, batches: Any, count: int | None, reset: bool) -> Iterator[tuple[int, Any]]:
        if reset:
            batches.reset()
        for number, batch in enumerate(itertools.islice(batches, count)):
            self.forward(batch, is_train=False)
            yield number, batch

    def score(
        self,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        score_end_callback: Any = None,
        reset: bool = True,
        epoch: int = 0,
        sparse_row_id_fn: Any = None,
    ) -> list[tuple[str, Any]]:
        """As in MXNet, the samples that pad a batch count too."""
        eval_metric = metric.create(eval_metric)
        eval_metric.reset()
        nbatch = -1
        for nbatch, eval_batch in self._evaluate(eval_data, num_batch, reset):
            self.update_metric(eval_metric, eval_batch.label)
            _call_all(batch_end_callback, model.BatchEndParam(epoch, nbatch, eval_metric, locals()))
        _call_all(score_end_callback, model.BatchEndParam(epoch, nbatch + 1, eval_metric, locals()))
        return eval_metric.get_name_value()

    def iter_predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        reset: bool = True,
        sparse_row_id_fn: Any = None,
    ) -> Iterator[tuple[list[NDArray], int, Any]]:
        """Yields each batch's outputs without their padding, its number, and the batch."""
        for number, batch in self._evaluate(eval_data, num_batch, reset):
            pad = getattr(batch, "pad", None)
            yield [out[:-pad] if pad else out for out in self.get_outputs()], number, batch

    def predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
        sparse_row_id_fn: Any = None,
    ) -> Any:
        """Takes an iterator, or one array for which it gives the first output."""
        if hasattr(eval_data, "shape"):
            self.forward(DataBatch([eval_data]), is_train=False)
            return self.get_outputs()[0]

        batches = [outputs for outputs, *_ in self.iter_predict(eval_data, num_batch, reset)]
        if not batches or not merge_batches:
            return batches
        merged = [ndarray.concatenate([*pieces]) for pieces in zip(*batches, strict=True)]
        return merged[0] if len(merged) == 1 and not always_output_list else merged

    def _random_streams(self) -> Any:
        return Tfg.Checkpoint()

    def _fit_epoch(self, train_data: Any, eval_metric: Any, epoch: int, callbacks: Any) -> None:
        earlier = None
        for nbatch, data_batch in enumerate(train_data):
            self.forward_backward(data_batch)
            self.update()
            self.update_metric(eval_metric, getattr(data_batch, "label", None))

            # Callbacks come after the batch's outputs. Without any, a step is pushed meanwhile.
            output = self.get_outputs()[0]
            awaited, earlier = output if callbacks else earlier, output
            if awaited is not None:
                awaited.wait_to_read()
            _call_all(callbacks, model.BatchEndParam(epoch, nbatch, eval_metric, locals()))
        ndarray.waitall()

    def fit(
        self,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Any = None,
        aux_params: Any = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: int | None = None,
        validation_metric: Any = None,
        monitor: Any = None,
        sparse_row_id_fn: Any = None,
    ) -> None:
        """Trains up to the epoch `num_epoch`. It keeps a binding, parameters and an optimizer."""
        if num_epoch is None:
            raise ValueError(localize("fit needs num_epoch"))
        if monitor is not None:
            raise unsupported("Monitor")

        if force_rebind or not self.binded:
            labels = getattr(train_data, "provide_label", None)
            self.bind(train_data.provide_data, labels, force_rebind=force_rebind)
        if force_init or not self.params_initialized:
            self.init_params(initializer, arg_params, aux_params, allow_missing, force_init)
        if not self.optimizer_initialized:
            self.init_optimizer(kvstore, optimizer, optimizer_params)
        eval_metric = metric.create(eval_metric)

        for epoch in range(begin_epoch, num_epoch):
            start = time.perf_counter()
            eval_metric.reset()
            self._fit_epoch(train_data, eval_metric, epoch, batch_end_callback)
            for score in eval_metric.get_global_name_value():
                self.logger.info("Epoch[%d] Train-%s=%f", epoch, *score)
            self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.perf_counter() - start)

            self._end_epoch()
            params = self.get_params()
            _call_all(epoch_end_callback, epoch, self.symbol, *params)

            if eval_data is not None:
                scoring = validation_metric or eval_metric
                callbacks = eval_batch_end_callback, eval_end_callback
                # A run that resumes from this epoch's checkpoint leaves the scoring out.
                streams = self._random_streams()
                state = streams.capture()
                scores = self.score(eval_data, scoring, None, *callbacks, epoch=epoch)
                streams.restore(state)
                for score in scores:
                    self.logger.info("Epoch[%d] Validation-%s=%f", epoch, *score)
            train_data.reset()

    @checked
    def _end_epoch(self) -> None:
        self.handle.end_epoch()

    def save_params(self, fname: str) -> None:
        model._write_params(fname, *self.get_params())

    def load_params(self, fname: str) -> None:
        self.set_params(*model._read_params(fname))
