"""Tokenizers and sentence embeddings."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from gi.repository import Gio

from ._files import to_file
from ._introspected import Array, raw
from ._messages import localize
from ._shortcuts import shorten
from ._types import Callback, File


def _to_list(texts: Iterable[str]) -> list[str]:
    listed = [texts] if isinstance(texts, str) else list(texts)
    try:
        has_nul = "\0" in "".join(listed)
    except TypeError as error:
        raise TypeError(localize("texts must be strings: %(error)s", error=error)) from None
    # A NUL would end the text in C. Any other control character is treated as it would be.
    return [text.replace("\0", "\1") for text in listed] if has_nul else listed


def _to_pairs(
    texts: Iterable[str], second_texts: Iterable[str] | None
) -> tuple[list[str], list[str] | None]:
    return _to_list(texts), None if second_texts is None else _to_list(second_texts)


class TokenizerMixin:
    @staticmethod
    def load(
        file: File, cancellable: Gio.Cancellable | None = None, **properties: Any
    ) -> raw.Tokenizer:
        """Reads tokenizer.json or vocab.txt from a path or a Gio.File, and sets the properties."""
        tokenizer = raw.Tokenizer.load(to_file(file), cancellable)
        tokenizer.set_properties(**properties)
        return tokenizer

    def encode(
        self, texts: Iterable[str], second_texts: Iterable[str] | None = None
    ) -> dict[str, Array]:
        """Gives input_ids, attention_mask and token_type_ids, with a row for each text or pair."""
        return dict(raw.Tokenizer.encode(self, *_to_pairs(texts, second_texts)).arrays)

    encode = shorten("encode", encode)

    def encode_async(
        self,
        texts: Iterable[str],
        second_texts: Iterable[str] | None = None,
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
    ) -> None:
        """Encodes on another thread."""
        pairs = _to_pairs(texts, second_texts)
        raw.Tokenizer.encode_async(self, *pairs, cancellable, callback, *data)

    def encode_finish(self, result: Gio.AsyncResult) -> dict[str, Array]:
        return raw.Tokenizer.encode_finish(self, result).arrays

    def embed(
        self, model: raw.Model, texts: Iterable[str], cancellable: Gio.Cancellable | None = None
    ) -> Array:
        """Gives a matrix with a row of unit length for each text."""
        return raw.Tokenizer.embed(self, model, _to_list(texts), cancellable)

    def embed_async(
        self,
        model: raw.Model,
        texts: Iterable[str],
        cancellable: Gio.Cancellable | None = None,
        callback: Callback | None = None,
        *data: Any,
    ) -> None:
        """Embeds on another thread."""
        raw.Tokenizer.embed_async(self, model, _to_list(texts), cancellable, callback, *data)
