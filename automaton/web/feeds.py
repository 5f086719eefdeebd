"""RSS and Atom as a list of items."""

import io
import re
from typing import Any

import feedparser

from automaton.text import one_line
from automaton.web import markup

_SUMMARY_CHARACTERS = 600


def text_of(body: bytes, url: str, content_type: str) -> str | None:
    """`None` if it is no feed after all."""
    # Given anything but a stream, feedparser would try it as a URL and as a file's name.
    headers = {"content-location": url, "content-type": content_type}
    feed = feedparser.parse(io.BytesIO(body), response_headers=headers, sanitize_html=False)
    if not (feed.entries or (feed.get("version") and feed.feed.get("title"))):
        return None
    items = list(map(_item, feed.entries)) or ["[It has no items.]"]
    return "\n\n".join([f"# {_field(feed.feed, 'title') or 'Feed'}", *items])


def _item(entry: Any) -> str:
    links = [entry.get("link"), *(one.get("href") for one in entry.get("enclosures", ()))]
    lines = (
        f"## {one_line(_field(entry, 'title'), 300)}",
        entry.get("published") or entry.get("updated"),
        *(f"<{link}>" for link in links if link),
        _brief(_field(entry, "summary")),
    )
    return "\n".join(filter(None, lines))


def _field(holder: Any, name: str) -> str:
    """Atom says which of its fields are plain text, in which `a<b` is no tag."""
    text: str = holder.get(name, "")
    is_plain = holder.get(f"{name}_detail", {}).get("type") == "text/plain"
    return " ".join((text if is_plain else markup.fragment(text)).split())


def _brief(summary: str) -> str:
    """Half of a link would lead somewhere else, so none is left at the cut."""
    if len(summary) <= _SUMMARY_CHARACTERS:
        return summary
    return re.sub(r"\S*://\S*$", "", summary[:_SUMMARY_CHARACTERS]) + " …"
