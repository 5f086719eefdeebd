"""From a response to text that a model can read, with its links. This runs in the worker."""

import codecs
import io
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from automaton import hosts
from automaton.errors import AutomatonError
from automaton.hosts import Address
from automaton.text import one_line
from automaton.web.echo import Echo

MAX_LINKS = 5_000
MAX_CHARACTERS = 8_000_000
_SUMMARY_CHARACTERS = 600
_FEED = re.compile(rb"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*+<(?:rss|feed|rdf:RDF)\b", re.S)
_HTML = re.compile(rb"\s*<(?:!doctype\s+html|html|head|body)\b", re.I)


class Reading(NamedTuple):
    text: str
    margins: str = ""
    """A page's menus and footers, which are seldom worth their cost."""
    links: list[str] = []  # noqa: RUF012


def work(body: bytes, url: str, content_type: str, said: str) -> Reading:
    text, margins, _ = _convert(body, url, content_type.lower())
    if len(text) + len(margins) > MAX_CHARACTERS:
        raise AutomatonError(f"It is over {MAX_CHARACTERS:,} characters. Fetch it with save=true.")
    return Reading(text, margins, _foreign(hosts.links_in(f"{text}\n{margins}"), url, Echo(said)))


def _convert(body: bytes, url: str, content_type: str) -> Reading:
    """What a file starts with counts for more than its label, which servers often get wrong."""
    kind, start = content_type.partition(";")[0].strip(), body[:2048].removeprefix(codecs.BOM_UTF8)
    charset = _charset(content_type)
    if start.lstrip().startswith(b"%PDF-"):
        return Reading(_pdf(body))
    if _FEED.match(start) or kind in ("application/rss+xml", "application/atom+xml"):
        return Reading(_feed(body, url, content_type))
    if start.lstrip().startswith((b"{", b"[")) and kind != "text/plain":
        with suppress(ValueError):
            return Reading(_json(body))
    if "html" in kind or (kind != "text/plain" and _HTML.match(start)):
        from automaton.web import markup

        return Reading(*markup.page(body.decode(charset, "replace") if charset else body, url))
    text = body.decode(charset or "utf-8-sig", "replace")
    if "\0" in text[:2048] or re.match("(image/(?!svg)|audio/|video/)", kind):
        raise AutomatonError(f"It is not text ({len(body):,} bytes). Fetch it with save=true.")
    return Reading(text)


def _charset(content_type: str) -> str | None:
    """Browsers read Latin-1 as Windows-1252, and pages count on it."""
    with suppress(LookupError, ValueError):
        if found := re.search(r"charset=[\"']?([\w:.-]+)", content_type):
            name = codecs.lookup(found[1]).name
            b" ".decode(name, "replace")  # Some codecs, such as zlib, are not for text.
            return {"iso8859-1": "cp1252", "ascii": "cp1252", "utf-8": "utf-8-sig"}.get(name, name)
    return None


def _pdf(body: bytes) -> str:
    import pypdfium2

    try:
        pages = [page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(body)]
    except pypdfium2.PdfiumError as error:
        raise AutomatonError(f"The PDF cannot be read: {error}") from None
    if not any(page.strip() for page in pages):
        raise AutomatonError("The PDF has no text, only pictures. Fetch it with save=true.")
    text = "\n\n".join(f"[Page {n}]\n{page.strip()}" for n, page in enumerate(pages, 1))
    # PDFium marks a word that was hyphenated at the end of a line with U+0002.
    return text.replace("\r\n", "\n").replace("\x02", "")


def _feed(body: bytes, url: str, content_type: str) -> str:
    import feedparser

    from automaton.web import markup

    # Given anything but a stream, feedparser would try it as a URL and as a file's name.
    headers = {"content-location": url, "content-type": content_type}
    feed = feedparser.parse(io.BytesIO(body), response_headers=headers, sanitize_html=False)
    items = [f"# {markup.fragment(feed.feed.get('title', 'Feed'))}"]
    for entry in feed.entries:
        lines = (
            f"## {one_line(markup.fragment(entry.get('title', '')), 300)}",
            " ".join(
                filter(None, (entry.get("link"), entry.get("published") or entry.get("updated")))
            ),
            *(enclosure.get("href") for enclosure in entry.get("enclosures", ())),
            _brief(markup.fragment(entry.get("summary", ""))),
        )
        items.append("\n".join(filter(None, lines)))
    return "\n\n".join(items)


def _brief(summary: str) -> str:
    """Cut between words, since half of a link would lead somewhere else."""
    line = " ".join(summary.split())
    if len(line) <= _SUMMARY_CHARACTERS:
        return line
    return re.sub(r"\S*://\S*$", "", line[:_SUMMARY_CHARACTERS]) + " …"


def _json(body: bytes) -> str:
    """Without indentation or needless escapes. Numbers stay exactly as they were written."""
    json.loads(text := body.decode("utf-8-sig"), parse_float=str, parse_int=str)

    def lean(token: re.Match[str]) -> str:
        if not token[1] or "\\" not in token[1]:
            return token[1] or ""
        return json.dumps(json.loads(token[1]), ensure_ascii=False)

    return re.sub(r'("(?:[^"\\]++|\\.)*+")|\s+', lean, text)


def _foreign(links: Iterable[Address], url: str, echo: Echo) -> list[str]:
    here = Address.parse(url)
    kept = (link for link in links if link.host == here.host or not echo.repeats(link.host))
    return list(dict.fromkeys(map(str, islice(kept, MAX_LINKS))))
