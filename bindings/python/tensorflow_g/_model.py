"""Trained models."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gi.repository import Gio

from ._conversion import to_array
from ._errors import ByName
from ._files import BundleMixin, is_bytes, to_bytes, to_file
from ._introspected import Array, Context, raw
from ._messages import localize
from ._types import ArrayLike, Arrays, BytesLike, Callback, File


def _to_sources(source: Any, parameters: Any) -> tuple[Any, Any]:
    if parameters is not None and is_bytes(parameters) != is_bytes(source):
        raise TypeError(localize("a model and its parameters are both files, or both bytes"))
    convert = to_bytes if is_bytes(source) else to_file
    return convert(source), None if parameters is None else convert(parameters)


def _to_inputs(inputs: Any) -> tuple[list[Array], list[str] | None]:
    names = None
    if isinstance(inputs, Mapping):
        names, inputs = list(inputs), list(inputs.values())
    elif not isinstance(inputs, list | tuple):
        inputs = [inputs]
    return [to_array(x) for x in inputs], names


class PortMixin:
    @property
    def name(self: Any) -> str:
        return self.get_name()

    @property
    def dtype(self: Any) -> raw.DType | None:
        """None if it is not known."""
        return self.get_dtype() if self.has_dtype() else None

    @property
    def shape(self: Any) -> tuple[int | str | None, ...] | None:
        """A dynamic extent is its name, or None. None if not even the rank is known."""
        if not self.has_shape():
            return None
        extents = enumerate(self.get_shape())
        return tuple(n if n >= 0 else self.get_axis_name(axis) for axis, n in extents)

    def __repr__(self: Any) -> str:
        return f"<Tfg.Port {self.to_string()}>"


class ModelMixin:
    @staticmethod
    def new(
        symbol: raw.Symbol,
        parameters: raw.Bundle | Mapping[str, ArrayLike] | None = None,
        context: Context | None = None,
    ) -> raw.Model:
        """Makes a model of a symbol and a dict or Tfg.Bundle of arrays."""
        if isinstance(parameters, Mapping):
            parameters = BundleMixin.of(parameters)
        return raw.Model.new(symbol, parameters, context)

    @staticmethod
    def load(
        source: File | BytesLike,
        parameters: File | BytesLike | None = None,
        context: Context | None = None,
        cancellable: Gio.Cancellable | None = None,
    ) -> raw.Model:
        """Reads an ONNX file, or a symbol's JSON and its parameters: paths, Gio.Files or bytes."""
        load = raw.Model.load_bytes if is_bytes(source) else raw.Model.load
        return load(*_to_sources(source, parameters), context, cancellable)

    @staticmethod
    def load_async(
        file: File,
        parameters: File | None = None,
        context: Context | None = None,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
    ) -> None:
        """Reads paths or Gio.Files on another thread."""
        parameters = None if parameters is None else to_file(parameters)
        raw.Model.load_async(to_file(file), parameters, context, cancellable, callback, *data)

    @staticmethod
    def load_bytes(
        bytes: BytesLike,
        parameters: BytesLike | None = None,
        context: Context | None = None,
        cancellable: Gio.Cancellable | None = None,
    ) -> raw.Model:
        """Reads the contents of an ONNX file, or of a symbol's JSON and its parameters."""
        return raw.Model.load_bytes(*_to_sources(to_bytes(bytes), parameters), context, cancellable)

    @staticmethod
    def load_bytes_async(
        bytes: BytesLike,
        parameters: BytesLike | None = None,
        context: Context | None = None,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
    ) -> None:
        """Reads such contents on another thread."""
        sources = _to_sources(to_bytes(bytes), parameters)
        raw.Model.load_bytes_async(*sources, context, cancellable, callback, *data)

    def run(self, inputs: Arrays) -> dict[str, Array]:
        """Takes a dict of arrays, a list of them in order, or one. NumPy's arrays are copied."""
        return raw.Model.run(self, *_to_inputs(inputs)).arrays

    def run_async(
        self,
        inputs: Arrays,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
    ) -> None:
        """Runs on another thread."""
        raw.Model.run_async(self, *_to_inputs(inputs), cancellable, callback, *data)

    def run_finish(self, result: Gio.AsyncResult) -> dict[str, Array]:
        return raw.Model.run_finish(self, result).arrays

    @property
    def inputs(self: Any) -> dict[str, raw.Port]:
        """A Tfg.Port for each name."""
        return ByName((port.name, port) for port in self.get_inputs())

    @property
    def outputs(self: Any) -> dict[str, raw.Port]:
        """A Tfg.Port for each name."""
        return ByName((port.name, port) for port in self.get_outputs())

    @property
    def parameters(self: Any) -> dict[str, Array]:
        """A new dict of the model's own arrays."""
        return self.get_parameters().arrays

    @property
    def symbol(self: Any) -> raw.Symbol:
        return self.get_symbol()
