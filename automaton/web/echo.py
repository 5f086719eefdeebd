"""Telling whether a server has only repeated the model's own words back to it.

Otherwise any page that quotes its query, and any open redirect, would turn an address that the
model made up into one that came from outside.
"""

import html
import re
import unicodedata
from urllib.parse import unquote

_LAYERS_OF_ESCAPING = 3


class Echo:
    def __init__(self, said: str) -> None:
        self._said = _letters(said)

    def repeats(self, text: str) -> bool:
        return bool(self._said) and _letters(text) in self._said


def _letters(text: str) -> str:
    for _ in range(_LAYERS_OF_ESCAPING):
        text = html.unescape(unquote(text))
    text = re.sub(r"\\u00([0-7][0-9a-f])", lambda m: chr(int(m[1], 16)), text, flags=re.I)
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())
