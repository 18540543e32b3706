"""Arrays in files."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping
from typing import Any

from gi.repository import Gio, GLib

from ._conversion import to_array
from ._errors import ByName
from ._introspected import Array, Context, raw, to_member
from ._types import Arrays, BytesLike, Callback, File


def to_file(file: Any) -> Gio.File:
    """A Gio.File for itself or for a path."""
    return file if isinstance(file, Gio.File) else Gio.File.new_for_path(os.fspath(file))


def is_bytes(source: Any) -> bool:
    return isinstance(source, GLib.Bytes | bytes | bytearray | memoryview)


def to_bytes(source: Any) -> GLib.Bytes:
    return source if isinstance(source, GLib.Bytes) else GLib.Bytes.new(bytes(source))


def _to_format(format: Any) -> Any:
    return to_member(raw.BundleFormat, "auto" if format is None else format)


class BundleMixin:
    @staticmethod
    def of(arrays: Arrays, metadata: Mapping[str, str] | None = None) -> raw.Bundle:
        """Bundles a dict of arrays, a list of them, or one. NumPy's arrays are copied."""
        pairs: Iterable[tuple[str | None, Any]]
        if isinstance(arrays, Mapping):
            pairs = arrays.items()
        else:
            pairs = (
                (None, array)
                for array in (arrays if isinstance(arrays, list | tuple) else [arrays])
            )

        bundle = raw.Bundle.new()
        for name, array in pairs:
            bundle.add(name, to_array(array))
        for key, value in (metadata or {}).items():
            bundle.set_metadata(key, value)
        return bundle

    @staticmethod
    def load(
        source: File | BytesLike,
        context: Context | None = None,
        cancellable: Gio.Cancellable | None = None,
    ) -> raw.Bundle:
        """Reads a path, a Gio.File, or a file's contents as bytes."""
        if is_bytes(source):
            return BundleMixin.load_bytes(source, context, cancellable)
        return raw.Bundle.load(to_file(source), context, cancellable)

    @staticmethod
    def load_bytes(
        bytes: BytesLike, context: Context | None = None, cancellable: Gio.Cancellable | None = None
    ) -> raw.Bundle:
        """Reads a file's contents."""
        return raw.Bundle.load_bytes(to_bytes(bytes), context, cancellable)

    @staticmethod
    def load_bytes_async(
        bytes: BytesLike,
        context: Context | None = None,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
    ) -> None:
        """Reads a file's contents on another thread."""
        raw.Bundle.load_bytes_async(to_bytes(bytes), context, cancellable, callback, *data)

    def _settle(self: Any) -> None:
        # Saving would wait too, but not so that Ctrl-C ends it. It meets any error again.
        with contextlib.suppress(GLib.Error):
            for array in self.get_arrays():
                array.wait()

    def save(
        self,
        file: File,
        format: raw.BundleFormat | str | None = None,
        cancellable: Gio.Cancellable | None = None,
    ) -> bool:
        """Writes a path or a Gio.File atomically. The format defaults to that of its suffix."""
        self._settle()
        return raw.Bundle.save(self, to_file(file), _to_format(format), cancellable)

    def save_bytes(
        self, format: raw.BundleFormat | str, cancellable: Gio.Cancellable | None = None
    ) -> GLib.Bytes:
        """Gives what a file would hold."""
        self._settle()
        return raw.Bundle.save_bytes(self, _to_format(format), cancellable)

    def save_async(
        self,
        file: File,
        format: raw.BundleFormat | str | None = None,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
    ) -> None:
        """Writes the arrays' present values on another thread."""
        raw.Bundle.save_async(self, to_file(file), _to_format(format), cancellable, callback, *data)

    def save_bytes_async(
        self,
        format: raw.BundleFormat | str,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
    ) -> None:
        """Makes on another thread what a file would hold."""
        raw.Bundle.save_bytes_async(self, _to_format(format), cancellable, callback, *data)

    @property
    def arrays(self: Any) -> dict[str, Array] | list[Array]:
        """A new dict of the arrays, or a list if they have no names."""
        names, arrays = self.get_names(), self.get_arrays()
        return ByName(zip(names, arrays, strict=True)) if names or not arrays else arrays

    @property
    def metadata(self: Any) -> dict[str, str]:
        """A new dict of the metadata."""
        return {key: self.get_metadata(key) for key in self.list_metadata()}


def load(source: File | BytesLike, context: Context | None = None) -> Any:
    """Reads a params, npy, npz or safetensors file from a path, a Gio.File or bytes.

    It gives a dict of arrays; a list, if they have no names; or the one array of an npy file.
    """
    bundle = BundleMixin.load(source, context)
    return bundle.arrays[0] if bundle.get_format() == raw.BundleFormat.NPY else bundle.arrays


def save(
    file: File,
    arrays: Arrays,
    format: raw.BundleFormat | str | None = None,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Writes a dict of arrays, a list of them, or one, atomically.

    The format is "params", "npy", "npz", "npz-compressed" or "safetensors", and defaults to that of
    the file's suffix. Only safetensors holds metadata.
    """
    BundleMixin.of(arrays, metadata).save(file, format)
