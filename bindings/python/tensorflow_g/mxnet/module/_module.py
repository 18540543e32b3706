"""MXNet's Module, as a shell around ours."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from ... import Tfg
from ..._messages import localize, localize_count
from .. import kvstore as stores
from .. import model
from .. import optimizer as optimizers
from .._errors import checked, unsupported
from ..base import MXNetError
from ..context import Context, _to_context, cpu
from ..initializer import InitDesc
from ..io import DataDesc, _to_array, _to_descriptions
from ..ndarray import NDArray
from ..ndarray._operators import to_handles
from ._loops import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, BaseModule

Params = Mapping[str, NDArray]


def _to_contexts(nested: Any) -> Any:
    if isinstance(nested, Mapping):
        return {key: _to_contexts(value) for key, value in nested.items()}
    return [*map(_to_contexts, nested)] if isinstance(nested, list | tuple) else _to_context(nested)


class Module(BaseModule):
    """`handle` is the Tfg.Module."""

    @checked
    def __init__(
        self,
        symbol: Any,
        data_names: Sequence[str] = ("data",),
        label_names: Sequence[str] | None = ("softmax_label",),
        logger: Any = logging,
        context: Context | Sequence[Context] | None = None,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        super().__init__(logger)
        if state_names or compression_params:
            raise unsupported(localize("a module's state_names and compression_params"))

        self.symbol, self.output_names = symbol, symbol.list_outputs()
        self.data_names, self.label_names = [*data_names], [*(label_names or ())]
        self.data_shapes: list[DataDesc] = []
        self.label_shapes: list[DataDesc] | None = None
        self._optimizer: Any = None
        self._states_to_load: str | None = None

        # A loss head's label is no parameter, even where a script for inference leaves it unnamed.
        others = [name for name in symbol.list_arguments() if name not in self.data_names]
        self._labels = [name for name in self.label_names if name in others]
        self._labels += [n for n in others if n.endswith("_label") and n not in self._labels]
        self._aux_names = symbol.list_auxiliary_states()
        self._param_names = [name for name in others if name not in self._labels]

        self._contexts = _to_contexts(
            [context or cpu()] if not isinstance(context, list | tuple) else context
        )
        self.handle = Tfg.Module.new(
            symbol.handle, self.data_names, self._labels, self._contexts, _to_contexts(group2ctxs)
        )
        if work_load_list is not None:
            self.handle.set_workloads(work_load_list)
        for name in fixed_param_names or ():
            self.handle.fix_parameter(name)

    @classmethod
    @checked
    def load(
        cls, prefix: str, epoch: int, load_optimizer_states: bool = False, **keywords: Any
    ) -> "Module":
        """A module for a checkpoint, which has its parameters once it is bound."""
        symbol, arg_params, aux_params = model.load_checkpoint(prefix, epoch)
        module = cls(symbol, **keywords)
        values = {name: array.handle for name, array in (arg_params | aux_params).items()}
        module.handle.set_parameters(values, True)
        module.params_initialized = True
        if load_optimizer_states:
            module._states_to_load = f"{prefix}-{epoch:04d}.states"
        return module

    def save_checkpoint(
        self,
        prefix: str,
        epoch: int,
        save_optimizer_states: bool = False,
        remove_amp_cast: bool = True,
    ) -> None:
        model.save_checkpoint(prefix, epoch, self.symbol, *self.get_params())
        if save_optimizer_states:
            self.save_optimizer_states(f"{prefix}-{epoch:04d}.states")

    def _describe(self, data_shapes: Any, label_shapes: Any) -> list[DataDesc]:
        data, labels = _to_descriptions(data_shapes), _to_descriptions(label_shapes)
        for what, names, given in (
            ("data", self.data_names, data),
            ("label", self.label_names, labels),
        ):
            found = [item.name for item in given]
            if sorted(found) != sorted(names) and (what == "data" or (found and names)):
                message = localize(
                    "%(what)s_shapes has %(found)s, where %(what)s_names has %(names)s",
                    what=what,
                    found=found,
                    names=names,
                )
                if what == "data":
                    raise ValueError(message)
                warnings.warn(message, stacklevel=3)

        if len(self._contexts) > 1 and any(
            DataDesc.get_batch_axis(d.layout) for d in data + labels
        ):
            raise unsupported(localize("splitting a batch along any axis but the first"))
        self.data_shapes, self.label_shapes = data, labels or None
        return data + [item for item in labels if item.name in self._labels]

    @checked
    def bind(
        self,
        data_shapes: Any,
        label_shapes: Any = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: str = "write",
    ) -> None:
        if self.binded and not force_rebind:
            self.logger.warning(localize("The module is bound already, and stays as it is"))
            return
        if shared_module is not None or grad_req not in ("write", "add", "null"):
            raise unsupported(
                localize("shared_module, or a grad_req other than write, add or null")
            )

        flags = Tfg.BindFlags
        self._flags = flags.NONE
        for flag, wanted in [
            (flags.TRAINING, for_training and grad_req != "null"),
            (flags.INPUT_GRADS, inputs_need_grad),
            (flags.ACCUMULATE, grad_req == "add"),
        ]:
            self._flags |= flag if wanted else flags.NONE
        self.reshape(data_shapes, label_shapes)
        self.binded, self.for_training, self.inputs_need_grad = True, for_training, inputs_need_grad

    @checked
    def reshape(self, data_shapes: Any, label_shapes: Any = None) -> None:
        """Binds for other shapes. `forward` does that by itself."""
        inputs = self._describe(data_shapes, label_shapes)
        shapes = {item.name: tuple(item.shape) for item in inputs}
        self.handle.bind(shapes, self._flags, {item.name: item.dtype for item in inputs})

    def _executors(self) -> list[Any]:
        return [*map(self.handle.get_executor, range(len(self._contexts)))]

    @property
    @checked
    def output_shapes(self) -> list[tuple[str, tuple[int, ...]]]:
        outputs = zip(*(executor.get_outputs() for executor in self._executors()), strict=True)
        shapes = [(sum(map(len, parts)), *parts[0].shape[1:]) for parts in outputs]
        return [*zip(self.output_names, shapes, strict=True)]

    @checked
    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: Params | None = None,
        aux_params: Params | None = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Copies the given values, and has the initializer fill the others."""
        if self.params_initialized and not force_init:
            warnings.warn(
                localize("the parameters have values, and force_init is off"), stacklevel=3
            )
            return

        executor, attributes = self.handle.get_executor(0), self.symbol.attr_dict()
        kinds = [(self._param_names, arg_params), (self._aux_names, aux_params)]
        missing = [
            n for names, given in kinds if given is not None for n in names if n not in given
        ]
        if missing and not allow_missing:
            raise MXNetError(localize("no value is given for %(names)s", names=", ".join(missing)))

        for names, given in kinds:
            for name in sorted(names):
                if given is not None and name in given:
                    self.handle.set_parameter(name, _to_array(given[name]))
                elif initializer is not None or not self.params_initialized:
                    array = executor.get_array(name)
                    if initializer is not None:
                        initializer(
                            InitDesc(name, attributes.get(name), initializer), NDArray(array)
                        )
                    self.handle.set_parameter(name, array)
        self.params_initialized = True

    def set_params(
        self,
        arg_params: Params | None,
        aux_params: Params | None,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        # With nothing missing, MXNet lets extra names pass.
        known = {*self._param_names, *self._aux_names, *self._labels, *self.data_names}
        extra = [name for name in [*(arg_params or ()), *(aux_params or ())] if name not in known]
        if extra and allow_missing and not allow_extra:
            raise ValueError(
                localize("the module has no parameters named %(names)s", names=", ".join(extra))
            )
        self.init_params(None, arg_params, aux_params, allow_missing, force_init)

    @checked
    def get_params(self) -> tuple[dict[str, NDArray], dict[str, NDArray]]:
        """Copies of the arguments and of the auxiliary states, on cpu(0)."""
        values = {n: NDArray(a).as_in_context(cpu()) for n, a in self.handle.parameters.items()}
        return {n: values[n] for n in self._param_names}, {n: values[n] for n in self._aux_names}

    @checked
    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """An optimizer that is given by name divides the gradients by the batch's size."""
        if self.optimizer_initialized and not force_init:
            self.logger.warning(localize("The module has an optimizer already, and keeps it"))
            return
        if not self.binded:
            raise MXNetError(localize("the module has not been bound"))

        store = (
            kvstore if isinstance(kvstore, stores.KVStore) else stores.create(kvstore or "local")
        )
        names = dict(enumerate(self._param_names))
        if isinstance(optimizer, str):
            first = self.data_shapes[0]
            size = first.shape[max(DataDesc.get_batch_axis(first.layout), 0)]
            size *= store.num_workers if store.handle.get_kind() == "dist_sync" else 1
            settings = {"rescale_grad": 1 / size, **dict(optimizer_params)}
            optimizer = optimizers.create(
                optimizer, sym=self.symbol, param_idx2name=names, **settings
            )
        optimizer.idx2name = optimizer.idx2name or names

        handle = optimizers._get_handle(optimizer)
        if handle is None:
            updater = optimizers.Updater(optimizer)
            indices = {name: index for index, name in names.items()}
            store._set_updater(lambda name, grad, weight: updater(indices[name], grad, weight))
        needs_store = (
            handle is None or store is kvstore or len(self._contexts) * store.num_workers > 1
        )
        self.handle.set_optimizer(handle, store.handle if needs_store else None)
        if handle is not None:
            optimizer._pass_settings()
        self._optimizer, self.optimizer_initialized = optimizer, True

        if self._states_to_load is not None:
            self.load_optimizer_states(self._states_to_load)
            self._states_to_load = None

    def _random_streams(self) -> Any:
        # Groups put the parameters, and the operators around them, on other contexts too.
        arrays = [array for executor in self._executors() for array in executor.arrays.values()]
        contexts = [*self._contexts, *(array.get_context() for array in arrays)]
        return Tfg.Checkpoint(**{context.get_name(): context for context in contexts})

    def _checkpoint(self) -> Any:
        if self.handle.props.optimizer is None:
            raise MXNetError(
                localize("only the state of a built-in optimizer in use can be saved or loaded")
            )
        checkpoint = self._random_streams()
        checkpoint.add("optimizer", self.handle.props.optimizer)
        return checkpoint

    @checked
    def save_optimizer_states(self, fname: str) -> None:
        """Writes a Tfg.Checkpoint of the optimizer and the random streams, and not a pickle."""
        self._checkpoint().save(fname)

    @checked
    def load_optimizer_states(self, fname: str) -> None:
        """The script's settings stay, so it may resume with another learning rate."""
        self._checkpoint().load(fname)
        self._optimizer._pass_settings()

    @checked
    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        if not self.binded:
            raise MXNetError(localize("the module has not been bound"))
        if len(data_batch.data) != len(self.data_shapes):
            raise ValueError(
                localize_count(
                    "the batch has %(count)d array for %(names)s",
                    "the batch has %(count)d arrays for %(names)s",
                    len(data_batch.data),
                    names=self.data_names,
                )
            )

        # A batch is in the order of the shapes, which need not be that of the names.
        described = [*self.data_shapes, *(self.label_shapes or ())]
        given = [*data_batch.data, *(getattr(data_batch, "label", None) or ())]
        arrays = {item.name: array for item, array in zip(described, given, strict=False)}
        batch = Tfg.Batch.new()
        for name in self.data_names + self._labels:
            if name not in arrays:
                break
            batch.add_array(_to_array(arrays[name]))
        self.handle.forward(batch, self.for_training if is_train is None else bool(is_train))

    @checked
    def backward(self, out_grads: Any = None) -> None:
        self.handle.backward(to_handles(out_grads))

    @checked
    def update(self) -> None:
        self.handle.update()

    @checked
    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        if merge_multi_context:
            return [*map(NDArray, self.handle.get_outputs())]
        outputs = zip(*(executor.get_outputs() for executor in self._executors()), strict=True)
        return [[*map(NDArray, parts)] for parts in outputs]

    @checked
    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        merged = dict(zip(self.data_names, self.handle.get_input_grads(), strict=True))
        names = [item.name for item in self.data_shapes]
        if merge_multi_context:
            return [NDArray(merged[name]) for name in names]
        return [[NDArray(one.get_grad(name)) for one in self._executors()] for name in names]

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        if pre_sliced:
            raise unsupported(localize("labels that are split already"))
        names = [item.name for item in self.label_shapes or ()] or self.label_names
        given = {name: NDArray(_to_array(a)) for name, a in zip(names, labels or (), strict=False)}
        eval_metric.update_dict(
            given, dict(zip(self.output_names, self.get_outputs(), strict=True))
        )
