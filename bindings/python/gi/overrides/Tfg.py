"""Python's idioms for Tfg. This file only names them; they live in the package tensorflow_g."""

import sys

from gi.overrides import override
from tensorflow_g import (
    _custom,
    _data,
    _engine,
    _entry_points,
    _errors,
    _files,
    _graphs,
    _model,
    _module,
    _ndarray,
    _operators,
    _pictures,
    _process,
    _profiler,
    _shortcuts,
    _tables,
    _text,
    _training,
)
from tensorflow_g._autograd import backward, pause, record, training
from tensorflow_g._conversion import array
from tensorflow_g._dlpack import from_dlpack
from tensorflow_g._engine import bulk, cpu, gpu, with_bulk
from tensorflow_g._files import load, save
from tensorflow_g._graphs import sym
from tensorflow_g._introspected import raw
from tensorflow_g._operators import ones, zeros
from tensorflow_g._profiler import profile, profile_range
from tensorflow_g._sparse import csr_array, row_sparse_array
from tensorflow_g._tables import load_libsvm, load_libsvm_async, load_libsvm_finish

__all__ = [
    "Batch",
    "Bundle",
    "CachedOp",
    "Call",
    "Checkpoint",
    "Completion",
    "Context",
    "CustomOp",
    "Engine",
    "Executor",
    "FolderIterator",
    "Iterator",
    "KVStore",
    "Mapping",
    "Metric",
    "Model",
    "Module",
    "NDArray",
    "Optimizer",
    "PictureConverter",
    "Port",
    "PrefetchIterator",
    "Profiler",
    "Scaling",
    "Schedule",
    "Symbol",
    "Table",
    "Task",
    "Tokenizer",
    "Variable",
    "array",
    "backward",
    "bulk",
    "cpu",
    "csr_array",
    "from_dlpack",
    "gpu",
    "load",
    "load_libsvm",
    "load_libsvm_async",
    "load_libsvm_finish",
    "ones",
    "pause",
    "profile",
    "profile_range",
    "record",
    "row_sparse_array",
    "save",
    "sym",
    "training",
    "with_bulk",
    "zeros",
]


@override
class Completion(_engine.CompletionMixin, raw.Completion):
    pass


@override
class Context(_engine.ContextMixin, raw.Context):
    pass


@override
class Engine(_engine.EngineMixin, raw.Engine):
    pass


@override
class Profiler(_profiler.ProfilerMixin, raw.Profiler):
    pass


@override
class Task(_engine.TaskMixin, raw.Task):
    pass


@override
class Variable(_engine.VariableMixin, raw.Variable):
    pass


@override
class Mapping(_ndarray.MappingMixin, raw.Mapping):
    pass


@override
class NDArray(_ndarray.NDArrayMixin, raw.NDArray):
    pass


@override
class Call(_custom.CallMixin, raw.Call):
    pass


@override
class CustomOp(_custom.CustomOpMixin, raw.CustomOp):
    pass


@override
class Symbol(_graphs.SymbolMixin, raw.Symbol):
    pass


@override
class Executor(_graphs.ExecutorMixin, raw.Executor):
    pass


@override
class CachedOp(_graphs.CachedOpMixin, raw.CachedOp):
    pass


@override
class Bundle(_files.BundleMixin, raw.Bundle):
    pass


@override
class Model(_model.ModelMixin, raw.Model):
    pass


@override
class Port(_model.PortMixin, raw.Port):
    pass


@override
class Batch(_data.BatchMixin, raw.Batch):
    pass


@override
class Iterator(_data.IteratorMixin, raw.Iterator):
    pass


@override
class Table(_tables.TableMixin, raw.Table):
    pass


@override
class Tokenizer(_text.TokenizerMixin, raw.Tokenizer):
    pass


@override
class PrefetchIterator(_data.PrefetchIteratorMixin, raw.PrefetchIterator):
    pass


@override
class PictureConverter(_pictures.PictureConverterMixin, raw.PictureConverter):
    pass


@override
class FolderIterator(_pictures.FolderIteratorMixin, raw.FolderIterator):
    pass


@override
class Scaling(_data.ScalingMixin, raw.Scaling):
    pass


@override
class Metric(_data.MetricMixin, raw.Metric):
    pass


@override
class Optimizer(_training.OptimizerMixin, raw.Optimizer):
    pass


@override
class Schedule(_training.ScheduleMixin, raw.Schedule):
    pass


@override
class KVStore(_training.KVStoreMixin, raw.KVStore):
    pass


@override
class Module(_module.ModuleMixin, raw.Module):
    pass


@override
class Checkpoint(_module.CheckpointMixin, raw.Checkpoint):
    pass


_module_proxy = sys.modules["gi.repository.Tfg"]
# The name under which type checkers know this module.
sys.modules["tensorflow_g.Tfg"] = _module_proxy
_errors.register_classes(_module_proxy)
_operators.add_functions(_module_proxy)
_operators.add_methods(NDArray)
_entry_points.adapt_all(_module_proxy, globals())
_shortcuts.shorten_getters()
_process.make_classes()
_process.register_handlers()
