"""Sources of batches."""

from collections import namedtuple
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import Tfg
from .._messages import localize
from ._errors import checked
from ._text_files import read_csv, read_libsvm
from .base import MXNetError
from .ndarray import NDArray, array

__all__ = [
    "CSVIter",
    "DataBatch",
    "DataDesc",
    "DataIter",
    "LibSVMIter",
    "NDArrayIter",
    "PrefetchingIter",
    "ResizeIter",
]

_LAST_BATCHES = {
    "pad": Tfg.LastBatch.PAD,
    "discard": Tfg.LastBatch.DROP,
    "roll_over": Tfg.LastBatch.ROLL_OVER,
}


class DataDesc(namedtuple("DataDesc", ["name", "shape"])):
    """The name and shape of an input, as a pair; `dtype` and `layout` are attributes."""

    dtype: Any
    layout: str | None

    def __new__(
        cls, name: str, shape: Sequence[int], dtype: Any = np.float32, layout: str | None = "NCHW"
    ) -> "DataDesc":
        self = super().__new__(cls, name, shape)
        self.dtype, self.layout = dtype, layout
        return self

    def __repr__(self) -> str:
        return f"DataDesc[{self.name},{self.shape},{self.dtype},{self.layout}]"

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        return 0 if layout is None else layout.find("N")


def _to_descriptions(inputs: Sequence[Any] | None) -> list[DataDesc]:
    """Scripts give plain pairs too."""
    return [item if isinstance(item, DataDesc) else DataDesc(*item) for item in inputs or ()]


class DataBatch:
    """Lists of data and of labels. The last `pad` samples only fill the batch up."""

    def __init__(
        self,
        data: Sequence[NDArray] | None,
        label: Sequence[NDArray] | None = None,
        pad: int | None = None,
        index: Any = None,
        bucket_key: Any = None,
        provide_data: Any = None,
        provide_label: Any = None,
    ) -> None:
        if not all(arrays is None or isinstance(arrays, list | tuple) for arrays in (data, label)):
            raise TypeError(localize("the data and the labels of a batch are lists of arrays"))
        self.data, self.label, self.pad, self.index = data, label, pad, index
        self.bucket_key = bucket_key
        self.provide_data, self.provide_label = provide_data, provide_label

    def __str__(self) -> str:
        data, labels = ([a.shape for a in arrays or ()] for arrays in (self.data, self.label))
        return f"{type(self).__name__}: data shapes: {data} label shapes: {labels}"


def _to_array(item: Any) -> Any:
    """Scripts put NumPy's arrays in batches too."""
    return (item if isinstance(item, NDArray) else array(item)).handle


class DataIter:
    """A subclass has `provide_data` and `provide_label`, and overrides `reset` and `next`.

    In place of `next` it may override `iter_next` and the getters.
    """

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> "DataIter":
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def reset(self) -> None:
        """Starts a new epoch."""

    def next(self) -> DataBatch:
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def iter_next(self) -> bool:
        """Moves to the next batch, and tells whether there is one."""
        return False

    def getdata(self) -> Any:
        return None

    def getlabel(self) -> Any:
        return None

    def getindex(self) -> Any:
        return None

    def getpad(self) -> int | None:
        return None


class _CurrentBatchIter(DataIter):
    """For a subclass whose `iter_next` sets `current_batch`."""

    current_batch: Any = None

    def getdata(self) -> Any:
        return self.current_batch.data

    def getlabel(self) -> Any:
        return self.current_batch.label

    def getindex(self) -> Any:
        return self.current_batch.index

    def getpad(self) -> int | None:
        return self.current_batch.pad


class _HandleIter(_CurrentBatchIter):
    """Wraps a Tfg.Iterator, whose batches hold the data and then the labels."""

    def __init__(
        self, handle: Any, provide_data: Sequence[Any], provide_label: Sequence[Any] | None = None
    ) -> None:
        self.handle = handle
        self.provide_data = _to_descriptions(provide_data)
        self.provide_label = _to_descriptions(provide_label)
        super().__init__(self.provide_data[0].shape[0])

    @checked
    def reset(self) -> None:
        self.handle.reset()

    @checked
    def iter_next(self) -> bool:
        batch = self.handle.next()
        if batch is not None:
            arrays, n_data = [*map(NDArray, batch.get_arrays())], len(self.provide_data)
            self.current_batch = DataBatch(arrays[:n_data], arrays[n_data:], batch.get_padding())
        return batch is not None


def _name_arrays(source: Any, name: str) -> list[tuple[str, NDArray]]:
    if source is None:
        return []
    if isinstance(source, list | tuple):
        names = [name] if len(source) == 1 else [f"_{i}_{name}" for i in range(len(source))]
        source = dict(zip(names, source, strict=True))
    elif not isinstance(source, Mapping):
        source = {name: source}
    return [
        (key, source[key] if isinstance(source[key], NDArray) else array(source[key]))
        for key in sorted(source)
    ]


class NDArrayIter(_HandleIter):
    """Batches of an array, a list of arrays or a dict of them. mx.random.seed fixes the order."""

    @checked
    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
    ) -> None:
        if last_batch_handle not in _LAST_BATCHES:
            raise ValueError(
                localize(
                    "last_batch_handle must be pad, discard or roll_over, not "
                    "%(last_batch_handle)r",
                    last_batch_handle=last_batch_handle,
                )
            )
        self.data, self.label = _name_arrays(data, data_name), _name_arrays(label, label_name)
        if not self.data:
            raise ValueError(localize("an NDArrayIter needs data"))

        first = self.data[0][1]
        arrays = [item.as_in_context(first.context).handle for _, item in self.data + self.label]
        handle = Tfg.ArrayIterator.new(arrays, batch_size)
        handle.set_properties(shuffle=shuffle, last_batch=_LAST_BATCHES[last_batch_handle])
        described = (
            [DataDesc(name, (batch_size, *item.shape[1:]), item.dtype) for name, item in named]
            for named in (self.data, self.label)
        )
        super().__init__(handle, *described)
        self.num_data = first.shape[0]
        self.shuffle, self.last_batch_handle = shuffle, last_batch_handle

    def hard_reset(self) -> None:
        """Starts an epoch without what was rolled over."""
        self.handle.props.last_batch = Tfg.LastBatch.KEEP
        self.reset()
        self.handle.next()
        self.handle.props.last_batch = _LAST_BATCHES[self.last_batch_handle]
        self.reset()


class ResizeIter(_CurrentBatchIter):
    """Epochs of `size` batches, for which the source starts again as often as need be."""

    def __init__(self, data_iter: Any, size: int, reset_internal: bool = True) -> None:
        super().__init__(data_iter.batch_size)
        self.data_iter, self.size, self.reset_internal = data_iter, size, reset_internal
        self.provide_data, self.provide_label = data_iter.provide_data, data_iter.provide_label
        self.cur = 0

    def reset(self) -> None:
        self.cur = 0
        if self.reset_internal:
            self.data_iter.reset()

    def iter_next(self) -> bool:
        if self.cur >= self.size:
            return False
        self.cur += 1
        self.current_batch = next(self.data_iter, None)
        if self.current_batch is None:
            self.data_iter.reset()
            self.current_batch = next(self.data_iter, None)
        return self.current_batch is not None


class _Source(Tfg.Iterator):
    """Some of a script's iterators as one Tfg.Iterator: all their data, then all their labels."""

    def __init__(self, *sources: Any) -> None:
        super().__init__()
        self.sources = sources
        self.running: list[Any] = []

    def do_reset(self) -> None:
        # MXNet resets after an epoch, and we before one; a source's first epoch needs none.
        if self.running:
            for source in self.sources:
                source.reset()
            self.running = []

    def do_fill_batch(self, handle: Any) -> None:
        self.running = self.running or [*map(iter, self.sources)]
        batches: list[Any] = [next(source, None) for source in self.running]
        if all(batch is None for batch in batches):
            return
        if any(batch is None for batch in batches):
            raise ValueError(localize("the iterators differ in their number of batches"))
        data = [item for batch in batches for item in batch.data]
        labels = [item for batch in batches for item in getattr(batch, "label", None) or ()]
        for item in data + labels:
            handle.add_array(_to_array(item))
        handle.set_padding(getattr(batches[0], "pad", None) or 0)


def _rename(lists: Sequence[Any], renamings: Sequence[Mapping[str, str]] | None) -> list[DataDesc]:
    return [
        DataDesc(renamings[i][item.name] if renamings else item.name, item.shape, item.dtype)
        for i, inputs in enumerate(lists)
        for item in _to_descriptions(inputs)
    ]


class PrefetchingIter(_HandleIter):
    """Reads an iterator, or several side by side, ahead on another thread."""

    def __init__(self, iters: Any, rename_data: Any = None, rename_label: Any = None) -> None:
        self.iters = iters if isinstance(iters, list) else [iters]
        super().__init__(
            Tfg.PrefetchIterator.new(_Source(*self.iters), 2),
            _rename([source.provide_data for source in self.iters], rename_data),
            _rename([source.provide_label for source in self.iters], rename_label),
        )


class _FileIter(_HandleIter):
    def __init__(
        self, data: Any, label: Any, batch_size: int, data_name: str, label_name: str
    ) -> None:
        handle = Tfg.ArrayIterator.new([data, label], batch_size)
        handle.set_properties(shuffle=False, last_batch=Tfg.LastBatch.PAD)
        described = (
            [DataDesc(name, (batch_size, *array.shape[1:]), NDArray(array).dtype)]
            for name, array in [(data_name, data), (label_name, label)]
        )
        super().__init__(handle, *described)


class CSVIter(_FileIter):
    """Batches of a CSV file's rows, each in `data_shape`. Without `label_csv` the labels are 0."""

    @checked
    def __init__(
        self,
        *,
        data_csv: Any,
        data_shape: int | Sequence[int],
        batch_size: int,
        label_csv: Any = "NULL",
        label_shape: int | Sequence[int] = (1,),
        round_batch: bool = True,
        prefetch_buffer: int = 4,
        ctx: str = "cpu",
        dtype: Any = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
    ) -> None:
        data = read_csv(data_csv, data_shape, dtype)
        if label_csv == "NULL":
            label = Tfg.zeros(data.shape[0], data.dtype, data.context)
        else:
            label = read_csv(label_csv, label_shape, dtype)
            label = label.reshape(-1) if label.shape[1:] == (1,) else label
        super().__init__(data, label, batch_size, data_name, label_name)


class LibSVMIter(_FileIter):
    """CSR batches of a LibSVM file whose indices start at 0."""

    @checked
    def __init__(
        self,
        *,
        data_libsvm: Any,
        data_shape: int | Sequence[int],
        batch_size: int,
        label_libsvm: Any = "NULL",
        label_shape: int | Sequence[int] = (1,),
        num_parts: int = 1,
        part_index: int = 0,
        round_batch: bool = True,
        prefetch_buffer: int = 4,
        ctx: str = "cpu",
        data_name: str = "data",
        label_name: str = "softmax_label",
    ) -> None:
        if not 0 <= part_index < num_parts:
            raise MXNetError(
                localize(
                    "there is no part %(part_index)s of %(num_parts)s",
                    part_index=part_index,
                    num_parts=num_parts,
                )
            )
        data, label = read_libsvm(data_libsvm, data_shape)
        if label_libsvm != "NULL":
            label, _ = read_libsvm(label_libsvm, label_shape)
        if num_parts > 1:
            part = slice(*(data.shape[0] * i // num_parts for i in (part_index, part_index + 1)))
            data, label = data[part], label[part]
        super().__init__(data, label, batch_size, data_name, label_name)
