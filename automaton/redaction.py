"""Taking known secrets out of text, also when they are cut short or encoded."""

import json
import re
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar
from urllib.parse import quote

T = TypeVar("T")

SHORTEST_SECRET = 8
_ANCHOR = 12
_SHORTEST_PIECE = 20
"""Shorter than this, a piece may be only the prefix that all of a vendor's keys share."""


class Redactor:
    """Replaces a secret, or any 23 characters of it in a row, with its name."""

    def __init__(self) -> None:
        self._anchors: dict[tuple[str, int, str], str] = {}
        """By a piece of a spelling, its offset in that spelling, and the spelling: the mark."""

    def learn(self, name: str, secret: str) -> None:
        # All of a JSON Web Token but its signature is public, and much the same in every token.
        secret = re.sub(r"^eyJ[\w-]+\.[\w-]+\.(?=[\w-]{20})", "", secret)
        if len(secret) >= SHORTEST_SECRET:
            for form in _spellings(secret):
                last = max(len(form) - _ANCHOR, 0)
                for offset in (*range(0, last, _ANCHOR), last):
                    key = (form[offset : offset + _ANCHOR], offset, form)
                    self._anchors.setdefault(key, f"[redacted {name}]")

    def __call__(self, text: str) -> str:
        if len(text) < SHORTEST_SECRET:
            return text
        spans = [
            (*span, mark)
            for (anchor, offset, form), mark in tuple(self._anchors.items())
            if anchor in text
            for span in _spans(text, anchor, offset, form)
        ]
        parts, position = [], 0
        for start, end, mark in sorted(spans):
            if start >= position:
                parts += [text[position:start], mark]
            position = max(position, end)
        return "".join([*parts, text[position:]])

    def in_bytes(self, data: bytes) -> bytes:
        return self(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def within(self, value: T) -> T:
        """A copy of a value with every string in it redacted."""
        return self._within(value)  # type: ignore[no-any-return]

    def is_marked(self, text: str) -> bool:
        """Whether text holds the mark that stands for one of the secrets."""
        return any(mark in text for mark in set(self._anchors.values()))

    def _within(self, value: Any) -> Any:
        if type(value) is str:
            return self(value)
        if type(value) in (tuple, list):
            return type(value)(map(self._within, value))
        if type(value) is dict:
            return {self._within(key): self._within(item) for key, item in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            inner = {f.name: self._within(getattr(value, f.name)) for f in fields(value)}
            return replace(value, **inner)
        return value


def _spellings(secret: str) -> set[str]:
    data = secret.encode(errors="surrogateescape")
    forms = {secret, quote(data, safe=""), json.dumps(secret)[1:-1], data.hex()}
    if re.fullmatch("[0-9a-fA-F]+", secret):
        forms |= {secret.lower(), secret.upper()}
    # Base64 has three alignments. In each, only whole groups are free of the neighbouring bytes.
    for skipped in range(3):
        groups = data[skipped:]
        forms.add(b64encode(groups[: len(groups) // 3 * 3]).decode())
    return forms


def _spans(text: str, anchor: str, offset: int, form: str) -> Iterator[tuple[int, int]]:
    """Where the text agrees with a spelling, for long enough, around each copy of the anchor."""
    at = text.find(anchor)
    while at >= 0:
        origin, start, end = at - offset, at, at + len(anchor)
        while start > max(origin, 0) and text[start - 1] == form[start - 1 - origin]:
            start -= 1
        while end < min(origin + len(form), len(text)) and text[end] == form[end - origin]:
            end += 1
        if end - start >= min(_SHORTEST_PIECE, len(form)):
            yield start, end
        at = text.find(anchor, at + 1)
