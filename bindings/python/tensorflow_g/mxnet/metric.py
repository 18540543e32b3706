"""Running scores of predictions. The built-in ones only push work; `get` waits for it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import Tfg
from .._messages import localize
from . import ndarray as nd
from ._errors import checked
from ._registry import Registry
from .ndarray import NDArray

__all__ = [
    "MAE",
    "MSE",
    "RMSE",
    "Accuracy",
    "CompositeEvalMetric",
    "CrossEntropy",
    "CustomMetric",
    "EvalMetric",
    "Loss",
    "NegativeLogLikelihood",
    "Perplexity",
    "TopKAccuracy",
    "alias",
    "check_label_shapes",
    "create",
    "np",
    "register",
]

_registry = Registry("metric")
register, alias = _registry.register, _registry.alias

Names = Sequence[str] | None


def create(metric: Any, *arguments: Any, **keywords: Any) -> Any:
    """Takes a metric, its name, a function of NumPy labels and predictions, or a list of these."""
    if isinstance(metric, list):
        return CompositeEvalMetric([create(item, *arguments, **keywords) for item in metric])
    if callable(metric):
        return CustomMetric(metric, *arguments, **keywords)
    return _registry.create(metric, *arguments, **keywords)


def check_label_shapes(
    labels: Any, preds: Any, wrap: bool = False, shape: bool = False
) -> tuple[Any, Any]:
    """Checks that there are as many labels as predictions, or with `shape` the same shapes."""
    sizes = [item.shape if shape else len(item) for item in (labels, preds)]
    if sizes[0] != sizes[1]:
        raise ValueError(
            localize(
                "the labels do not match the predictions: %(labels)s and %(predictions)s",
                labels=sizes[0],
                predictions=sizes[1],
            )
        )
    return (_as_list(labels), _as_list(preds)) if wrap else (labels, preds)


def _as_list(arrays: Any) -> list[NDArray]:
    return [arrays] if isinstance(arrays, NDArray) else list(arrays)


def _select(arrays: Mapping[str, NDArray], names: Names) -> list[NDArray]:
    for name in names or ():
        if name not in arrays:
            raise KeyError(
                localize(
                    "the metric wants %(name)r, but there are only %(names)s",
                    name=name,
                    names=", ".join(arrays),
                )
            )
    return [arrays[name] for name in (arrays if names is None else names)]


class EvalMetric:
    """A subclass overrides `update`, which adds to `sum_metric` and `num_inst`."""

    def __init__(
        self, name: str, output_names: Names = None, label_names: Names = None, **keywords: Any
    ) -> None:
        self.name, self.output_names, self.label_names = str(name), output_names, label_names
        self.reset()

    def __str__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"

    def update_dict(self, label: Mapping[str, NDArray], pred: Mapping[str, NDArray]) -> None:
        self.update(_select(label, self.label_names), _select(pred, self.output_names))

    def update(self, labels: Any, preds: Any) -> None:
        raise NotImplementedError(
            localize("%(type)s does not define update", type=type(self).__name__)
        )

    def reset(self) -> None:
        self.sum_metric = self.global_sum_metric = 0.0
        self.num_inst = self.global_num_inst = 0

    def reset_local(self) -> None:
        """Restarts what `get` gives, but not `get_global`, where a metric keeps both."""
        self.reset()

    def get(self) -> tuple[Any, Any]:
        return self.name, self.sum_metric / self.num_inst if self.num_inst else math.nan

    def get_global(self) -> tuple[Any, Any]:
        return self.get()

    @staticmethod
    def _pair(names: Any, values: Any) -> list[tuple[str, Any]]:
        return [*zip(names, values, strict=True)] if isinstance(names, list) else [(names, values)]

    def get_name_value(self) -> list[tuple[str, Any]]:
        return self._pair(*self.get())

    def get_global_name_value(self) -> list[tuple[str, Any]]:
        return self._pair(*self.get_global())


@register
@alias("composite")
class CompositeEvalMetric(EvalMetric):
    def __init__(
        self,
        metrics: Sequence[Any] | None = None,
        name: str = "composite",
        *rest: Any,
        **named: Any,
    ) -> None:
        self.metrics = [*map(create, metrics or ())]
        super().__init__(name, *rest, **named)

    def add(self, metric: Any) -> None:
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> EvalMetric:
        return self.metrics[index]

    def update_dict(self, label: Mapping[str, NDArray], pred: Mapping[str, NDArray]) -> None:
        label, pred = (
            {key: value for key, value in arrays.items() if names is None or key in names}
            for arrays, names in ((label, self.label_names), (pred, self.output_names))
        )
        for metric in self.metrics:
            metric.update_dict(label, pred)

    def update(self, labels: Any, preds: Any) -> None:
        for metric in self.metrics:
            metric.update(labels, preds)

    def reset(self) -> None:
        for metric in self.metrics:
            metric.reset()

    def reset_local(self) -> None:
        for metric in self.metrics:
            metric.reset_local()

    def _gather(self, method: str) -> tuple[list[str], list[Any]]:
        pairs = [pair for metric in self.metrics for pair in getattr(metric, method)()]
        return [name for name, _ in pairs], [value for _, value in pairs]

    def get(self) -> tuple[Any, Any]:
        return self._gather("get_name_value")

    def get_global(self) -> tuple[Any, Any]:
        return self._gather("get_global_name_value")


class _Mean(EvalMetric):
    """The mean of what `_score` gives for each label and prediction, kept by the library."""

    _default_name = ""

    def __init__(self, name: str | None = None, *rest: Any, **named: Any) -> None:
        self._global = Tfg.LossMetric()
        self._local = Tfg.LossMetric()
        super().__init__(name or self._default_name, *rest, **named)

    def _score(self, label: NDArray, pred: NDArray) -> Any:
        raise NotImplementedError

    def _add(self, scores: Any) -> None:
        self._local.update(scores)
        self._global.update(scores)

    def _finish(self, mean: float) -> float:
        return mean

    @checked
    def update(self, labels: Any, preds: Any) -> None:
        labels, preds = check_label_shapes(_as_list(labels), _as_list(preds))
        with Tfg.pause():
            for label, pred in zip(labels, preds, strict=True):
                self._add(self._score(label.as_in_context(pred.context), pred))

    def reset(self) -> None:
        self._local.reset()
        self._global.reset()

    def reset_local(self) -> None:
        self._local.reset()

    @checked
    def get(self) -> tuple[Any, Any]:
        return self.name, self._finish(self._local.get_value())

    @checked
    def get_global(self) -> tuple[Any, Any]:
        return self.name, self._finish(self._global.get_value())


@register
@alias("acc")
class Accuracy(_Mean):
    """Predictions are scores along `axis`, or classes if they have the labels' shape."""

    _default_name = "accuracy"

    def __init__(self, axis: int = 1, *rest: Any, **named: Any) -> None:
        super().__init__(*rest, **named)
        self.axis = axis

    def _score(self, label: NDArray, pred: NDArray) -> Any:
        classes = pred.handle
        if pred.shape != label.shape:
            classes = Tfg.argmax(classes, axis=self.axis)
        if classes.get_size() != label.size:
            raise ValueError(
                localize(
                    "labels of shape %(labels)s do not match predictions %(predictions)s",
                    labels=label.shape,
                    predictions=pred.shape,
                )
            )
        return Tfg.equal(
            classes.astype("int32"), label.handle.astype("int32").reshape(classes.shape)
        )


@register
@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(_Mean):
    def __init__(
        self, top_k: int = 1, name: str = "top_k_accuracy", *rest: Any, **named: Any
    ) -> None:
        super().__init__(f"{name}_{top_k}", *rest, **named)
        self.top_k = top_k

    def _score(self, label: NDArray, pred: NDArray) -> Any:
        best = nd.topk(pred, k=min(self.top_k, pred.shape[-1]))
        return (best == label.astype(best.dtype).reshape(-1, 1)).sum(axis=-1).handle


@register
class Loss(_Mean):
    """The mean of the predictions, which are losses."""

    _default_name = "loss"

    @checked
    def update(self, labels: Any, preds: Any) -> None:
        for pred in _as_list(preds):
            self._add(pred.handle)


def _difference(label: NDArray, pred: NDArray) -> NDArray:
    label, pred = (item.reshape(-1, 1) if item.ndim == 1 else item for item in (label, pred))
    return label.astype("float64") - pred.astype("float64")


@register
class MAE(_Mean):
    """As in MXNet, this and the next two weigh every batch the same."""

    _default_name = "mae"

    def _score(self, label: NDArray, pred: NDArray) -> Any:
        return nd.abs(_difference(label, pred)).mean().handle


@register
class MSE(_Mean):
    _default_name = "mse"

    def _score(self, label: NDArray, pred: NDArray) -> Any:
        return nd.square(_difference(label, pred)).mean().handle


@register
class RMSE(MSE):
    _default_name = "rmse"

    def _score(self, label: NDArray, pred: NDArray) -> Any:
        return super()._score(label, pred).sqrt()


@register
@alias("ce")
class CrossEntropy(_Mean):
    """Predictions are probabilities."""

    _default_name = "cross-entropy"

    def __init__(self, eps: float = 1e-12, *rest: Any, **named: Any) -> None:
        super().__init__(*rest, **named)
        self.eps = eps

    def _score(self, label: NDArray, pred: NDArray) -> Any:
        return (-(nd.pick(pred, label.astype(pred.dtype).reshape(-1)) + self.eps).log()).handle


@register
@alias("nll_loss")
class NegativeLogLikelihood(CrossEntropy):
    _default_name = "nll-loss"


@register
class Perplexity(_Mean):
    _default_name = "perplexity"

    def __init__(self, ignore_label: int | None, axis: int = -1, *rest: Any, **named: Any) -> None:
        super().__init__(*rest, **named)
        self.ignore_label, self.axis = ignore_label, axis

    def _score(self, label: NDArray, pred: NDArray) -> Any:
        shape = [*pred.shape]
        del shape[self.axis]
        label = label.astype(pred.dtype).reshape(shape)
        scores = -nd.maximum(nd.pick(pred, label, axis=self.axis), 1e-10).log()
        if self.ignore_label is None:
            return scores.handle
        return scores.handle[Tfg.not_equal(label.handle, self.ignore_label)]

    def _finish(self, mean: float) -> float:
        return math.exp(mean)


@register
class CustomMetric(EvalMetric):
    """Calls feval(label, pred) on NumPy arrays. It gives a score, or a sum and a count."""

    def __init__(
        self,
        feval: Callable[[Any, Any], Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        *rest: Any,
        **named: Any,
    ) -> None:
        own = feval.__name__
        super().__init__(name or (f"custom({own})" if "<" in own else own), *rest, **named)
        self._feval, self._allow_extra_outputs = feval, allow_extra_outputs

    def update(self, labels: Any, preds: Any) -> None:
        pairs = zip(_as_list(labels), _as_list(preds), strict=not self._allow_extra_outputs)
        for label, pred in pairs:
            score = self._feval(label.asnumpy(), pred.asnumpy())
            total, count = score if isinstance(score, tuple) else (score, 1)
            self.sum_metric += total
            self.num_inst += count


np = CustomMetric
