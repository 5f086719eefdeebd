"""RSS and Atom as a list of items."""

import io
import re
from typing import Any

import feedparser

from automaton import hosts
from automaton.text import one_line
from automaton.web import markup
from automaton.web.reading import Item, Reading

_SUMMARY_CHARACTERS = 600


def read(body: bytes, url: str, content_type: str) -> Reading | None:
    """`None` if it is no feed after all."""
    # Given anything but a stream, feedparser would try it as a URL and as a file's name.
    headers = {"content-location": url, "content-type": content_type}
    feed = feedparser.parse(io.BytesIO(body), response_headers=headers, sanitize_html=False)
    if not (feed.entries or (feed.get("version") and feed.feed.get("title"))):
        return None
    heading = f"# {_field(feed.feed, 'title') or 'Feed'}"
    return Reading(heading, items=list(map(_item, feed.entries)))


def _item(entry: Any) -> Item:
    links = [entry.get("link"), *(one.get("href") for one in entry.get("enclosures", ()))]
    lines = (
        f"## {one_line(_field(entry, 'title'), 300)}",
        entry.get("published") or entry.get("updated"),
        *(f"<{link}>" for link in links if link),
        _brief(_field(entry, "summary")),
    )
    link = entry.get("link", "")
    key = entry.get("id") or f"{lines[0]} {hosts.identity(link) if link else lines[-1]}"
    return Item(key, link, "\n".join(filter(None, lines)))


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
