"""Pictures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gi.repository import Gio, GLib

from ._conversion import to_array, to_dtype, to_list
from ._files import is_bytes, to_bytes, to_file
from ._introspected import Array, raw, to_member
from ._types import ArrayLike, BytesLike, Callback, File


def _settle(array: Any) -> Array:
    # Converting would wait too, but not so that Ctrl-C ends it.
    array = to_array(array)
    array.wait()
    return array


class PictureConverterMixin:
    def __init__(
        self: Any,
        *,
        mean: float | Sequence[float] = (),
        deviation: float | Sequence[float] = (),
        crop: tuple[int, int, int, int] = (0, 0, 0, 0),
        **properties: Any,
    ) -> None:
        """Takes the properties, and the arguments of set_normalization() and set_crop()."""
        if "dtype" in properties:
            properties["dtype"] = to_dtype(properties["dtype"])
        raw.PictureConverter.__init__(self, **properties)
        self.set_normalization(to_list(mean), to_list(deviation))
        self.set_crop(*crop)

    def load(self, source: File | BytesLike, cancellable: Gio.Cancellable | None = None) -> Array:
        """Reads a path, a Gio.File, or a file's contents as bytes."""
        if is_bytes(source):
            return self.load_bytes(source, cancellable)
        return raw.PictureConverter.load(self, to_file(source), cancellable)

    def load_bytes(self, bytes: BytesLike, cancellable: Gio.Cancellable | None = None) -> Array:
        """Reads a file's contents."""
        return raw.PictureConverter.load_bytes(self, to_bytes(bytes), cancellable)

    def load_bytes_async(
        self,
        bytes: BytesLike,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
    ) -> None:
        """Reads a file's contents on another thread."""
        raw.PictureConverter.load_bytes_async(self, to_bytes(bytes), cancellable, callback, *data)

    def from_pixels(
        self, pixels: BytesLike, width: int, height: int, stride: int, channels: raw.Channels | str
    ) -> Array:
        """Converts rows of pixels that are `stride` bytes apart."""
        return raw.PictureConverter.from_pixels(
            self, to_bytes(pixels), width, height, stride, to_member(raw.Channels, channels)
        )

    def save(
        self, array: ArrayLike, file: File, cancellable: Gio.Cancellable | None = None
    ) -> bool:
        """Writes a picture atomically, in the format of the file's suffix."""
        return raw.PictureConverter.save(self, _settle(array), to_file(file), cancellable)

    def to_pixels(
        self, array: ArrayLike, channels: raw.Channels | str
    ) -> tuple[GLib.Bytes, int, int, int]:
        """Gives the rows of pixels, their width, their height and their stride."""
        return raw.PictureConverter.to_pixels(
            self, _settle(array), to_member(raw.Channels, channels)
        )

    def to_pixels_async(
        self,
        array: ArrayLike,
        channels: raw.Channels | str,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
    ) -> None:
        """Converts the array's present values without blocking."""
        raw.PictureConverter.to_pixels_async(
            self, to_array(array), to_member(raw.Channels, channels), cancellable, callback, *data
        )


class FolderIteratorMixin:
    @staticmethod
    def load(
        folder: File,
        converter: raw.PictureConverter,
        batch_size: int,
        classes: Sequence[str] | None = None,
        cancellable: Gio.Cancellable | None = None,
        **properties: Any,
    ) -> raw.FolderIterator:
        """Lists a folder that has a subfolder for each class, and sets these properties."""
        batches = raw.FolderIterator.load(
            to_file(folder), converter, batch_size, classes, cancellable
        )
        batches.set_properties(**properties)
        return batches

    @staticmethod
    def load_async(
        folder: File,
        converter: raw.PictureConverter,
        batch_size: int,
        classes: Sequence[str] | None = None,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
        **properties: Any,
    ) -> None:
        """Lists the folder on another thread."""
        # A wrong property is the caller's mistake, and so is raised here.
        raw.FolderIterator().set_properties(**properties)

        def on_listed(source: Any, result: Any) -> None:
            result.folder_properties = properties
            if callback is not None:
                callback(source, result, *data)

        raw.FolderIterator.load_async(
            to_file(folder), converter, batch_size, classes, cancellable, on_listed
        )

    @staticmethod
    def load_finish(result: Gio.AsyncResult) -> raw.FolderIterator:
        """Gives the iterator."""
        batches = raw.FolderIterator.load_finish(result)
        batches.set_properties(**getattr(result, "folder_properties", {}))
        return batches
