"""The difference between two looks, as a reader would see it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

from automaton.hosts import MARKDOWN_DESTINATION

_LONG_LINE = 400
_SENTENCE_END = re.compile(r"(?<=[.!?]) +|(?<=\u3002)")
_CONTEXT = 2
_MOST_ALIGNED = 3_000
"""Aligning more changed lines than this could take minutes, so they are compared as sets."""

Line = tuple[str, str]
"""What is compared, and what is shown."""


def difference(old: str, new: str, *, is_page: bool = False, only_added: bool = False) -> str:
    """Each run of lines that came or went, under the lines before it.

    On a page, where a link leads is no change, since that is where session tokens are put.
    """
    before, after = list(_lines(old, is_page)), list(_lines(new, is_page))
    hunks = []
    for gone, came in _changed([key for key, _ in before], [key for key, _ in after]):
        removed = [] if only_added else [f"- {before[index][1]}" for index in gone]
        if lines := [*removed, *(f"+ {after[index][1]}" for index in came)]:
            start = came.start if isinstance(came, range) else 0
            context = after[max(start - _CONTEXT, 0) : start]
            hunks.append("\n".join([*(f"  {line[:_LONG_LINE]}" for _, line in context), *lines]))
    return "\n\n".join(hunks)


def _changed(old: list[str], new: list[str]) -> Iterator[tuple[Sequence[int], Sequence[int]]]:
    same = _common_start(old, new)
    same_end = _common_start(old[same:][::-1], new[same:][::-1])
    gone, came = range(same, len(old) - same_end), range(same, len(new) - same_end)
    if min(len(gone), len(came)) > _MOST_ALIGNED:
        had, has = set(old), set(new)
        yield [i for i in gone if old[i] not in has], [i for i in came if new[i] not in had]
        return
    matcher = SequenceMatcher(None, old[same : gone.stop], new[same : came.stop])
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            yield gone[old_start:old_end], range(same + new_start, same + new_end)


def _common_start(one: list[str], other: list[str]) -> int:
    differences = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _lines(text: str, is_page: bool) -> Iterator[Line]:
    with suppress(ValueError, RecursionError):
        if text.lstrip().startswith(("{", "[")):
            text, is_page = "\n".join(_records(json.loads(text))), False

    def compared(line: str) -> str:
        return " ".join((MARKDOWN_DESTINATION.sub("", line) if is_page else line).split())

    for whole in text.splitlines():
        for line in _SENTENCE_END.split(whole) if len(compared(whole)) > _LONG_LINE else [whole]:
            if key := compared(line):
                yield key, line.strip()


def _records(value: Any, path: str = "$") -> Iterator[str]:
    """An object's plain fields share a line, so that a changed one comes with its record's name."""
    if isinstance(value, list):
        for item in value:
            yield from _records(item, f"{path}[]")
    elif isinstance(value, dict):
        nested = sorted(key for key, item in value.items() if isinstance(item, dict | list))
        if plain := {key: item for key, item in value.items() if key not in nested}:
            yield f"{path} = {json.dumps(plain, ensure_ascii=False, sort_keys=True)}"
        for key in nested:
            yield from _records(value[key], f"{path}.{key}")
    else:
        yield f"{path} = {json.dumps(value, ensure_ascii=False)}"
