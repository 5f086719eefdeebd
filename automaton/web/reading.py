"""From a response to text that a model can read, with its links. This runs in the worker.

Each format's library is imported only for a response in that format.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from automaton import hosts
from automaton.errors import AutomatonError
from automaton.hosts import Address
from automaton.web.echo import Echo

MAX_LINKS = 5_000
MAX_CHARACTERS = 8_000_000
_FEED = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*+<(?:rss|feed|rdf:RDF)\b", re.S)
_HTML = re.compile(r"\s*<(?:!doctype\s+html|html|head|body)\b", re.I)
_JSON_STRING_OR_SPACE = re.compile(r'("(?:[^"\\]++|\\.)*+")|\s+')


class Item(NamedTuple):
    """One entry of a feed."""

    key: str
    link: str
    text: str


class Reading(NamedTuple):
    text: str
    """For a feed, only its heading."""
    margins: str = ""
    """A page's menus and footers, which are seldom worth their cost."""
    items: Sequence[Item] | None = None
    links: Sequence[str] = ()

    @property
    def body(self) -> str:
        return "\n\n".join([self.text, *(item.text for item in self.items or ())])


def work(body: bytes, url: str, content_type: str, said: str) -> Reading:
    reading = _convert(body, url, content_type.lower())
    if len(whole := f"{reading.body}\n{reading.margins}") > MAX_CHARACTERS:
        raise AutomatonError(f"It is over {MAX_CHARACTERS:,} characters. Fetch it with save=true.")
    return reading._replace(links=_links(whole, Address.parse(url), Echo(said)))


def _convert(body: bytes, url: str, content_type: str) -> Reading:
    """What a file starts with counts for more than its label, which servers often get wrong."""
    from w3lib.encoding import html_to_unicode

    if body[:1024].lstrip().startswith(b"%PDF-"):
        from automaton.web import pdf

        return Reading(pdf.text_of(body))
    kind, (_, text) = content_type.partition(";")[0].strip(), html_to_unicode(content_type, body)
    start = text[:2048]
    if "\0" in start or re.match("image/(?!svg)|audio/|video/", kind):
        raise AutomatonError(f"It is not text ({len(body):,} bytes). Fetch it with save=true.")
    if _FEED.match(start) or kind in ("application/rss+xml", "application/atom+xml"):
        from automaton.web import feeds

        if feed := feeds.read(body, url, content_type):
            return feed
    if start.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return Reading(_json(text))
    if "html" in kind or (kind != "text/plain" and _HTML.match(start)):
        from automaton.web import markup

        return Reading(*markup.page(text, url))
    return Reading(text)


def _json(text: str) -> str:
    """Without indentation or needless escapes. Numbers stay exactly as they were written."""
    json.loads(text, parse_float=str, parse_int=str)

    def lean(token: re.Match[str]) -> str:
        if not token[1] or "\\" not in token[1]:
            return token[1] or ""
        return json.dumps(json.loads(token[1]), ensure_ascii=False)

    return _JSON_STRING_OR_SPACE.sub(lean, text)


def _links(text: str, here: Address, echo: Echo) -> list[str]:
    """As a reader would copy them, out of XML and lines of JSON too."""
    text = text.replace("&amp;", "&").replace("\\u0026", "&").replace("\\/", "/")
    found = hosts.links_in(text)
    foreign = (link for link in found if link.host == here.host or not echo.is_in_link(link))
    return list(dict.fromkeys(map(str, islice(foreign, MAX_LINKS))))
