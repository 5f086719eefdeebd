"""The difference between two looks, as a reader would see it. Its time grows only with length."""

import re
from collections import Counter
from collections.abc import Iterator

_LONG_LINE = 400
_BREAKS = re.compile(r"(?<=[.!?\u3002]) +|(?<=,)(?=[\"{\[])")
_DESTINATION = re.compile(r"(?<=\])\(<?https?://\S{1,2001}\)|(?<=: )<https?://\S{1,2001}>")


def difference(old: str, new: str, *, is_page: bool) -> str:
    """Lines that came and went, each addition under the line before it. Order is no change.

    On a page, nor is where a link leads, since that is where session tokens are put.
    """
    before, after = list(_lines(old, is_page)), list(_lines(new, is_page))
    gone, fresh = Counter(key for key, _ in before), []
    context = ""
    for key, line in after:
        if gone[key] > 0:
            gone[key] -= 1
            context = f"  {line[:_LONG_LINE]}"
        else:
            fresh += [context, f"+ {line}"]
            context = ""
    removed = []
    for key, line in before:
        if gone[key] > 0:
            gone[key] -= 1
            removed.append(f"- {line}")
    return "\n".join(filter(None, [*fresh, *removed]))


def _lines(text: str, is_page: bool) -> Iterator[tuple[str, str]]:
    for whole in text.splitlines():
        for line in _BREAKS.split(whole) if len(whole) > _LONG_LINE else [whole]:
            if key := " ".join((_DESTINATION.sub("", line) if is_page else line).split()):
                yield key, line.strip()
