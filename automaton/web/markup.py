"""HTML as Markdown: what a person would see, with the page's main part first."""

import re
from collections.abc import Iterator
from contextlib import suppress

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from selectolax.lexbor import LexborHTMLParser, LexborNode

from automaton.hosts import Address

_MAIN = ("main", "[role=main]", "article")
_MARGINS = "nav, [role=navigation], body > header, body > footer, body > aside"
_UNSEEN = ["script", "style", "template", "svg", "iframe", "select", "canvas"]
_POINTERS = 8
_OPTIONS = ConversionOptions(
    hidden_content="reachable",
    sup_symbol="^",
    sub_symbol="~",
    compact_tables=True,
    extract_metadata=False,
    preprocessing=PreprocessingOptions(enabled=False, remove_navigation=False, remove_forms=False),
)


def page(html: str, url: str) -> tuple[str, str]:
    """The main text, and everything else. Links are absolute in both."""
    tree = LexborHTMLParser(html)
    title = " ".join(node.text().split()) if (node := tree.css_first("head > title")) else ""
    base = _base(tree, url)
    foot = [f"{name}: <{link}>" for name, href in _pointers(tree) if (link := _link(href, base))]
    _simplify(tree, base)
    tree.strip_tags(_UNSEEN)
    if main := _main_part(tree):
        text, margins = _take(main), _take(tree.body)
    else:
        margins = "\n\n".join(_take(node) for node in iter(lambda: tree.css_first(_MARGINS), None))
        text = _take(tree.body)
    if not text:
        text, margins = margins, ""
    heading = f"# {title}" if title and title not in text[:500] else ""
    return "\n\n".join(filter(None, [heading, text, *foot[:_POINTERS]])), margins


def fragment(html: str) -> str:
    return _markdown(html) if "<" in html or "&" in html else html.strip()


def _main_part(tree: LexborHTMLParser) -> LexborNode | None:
    """An article counts only as most of the page: a lone teaser is marked up the same way."""
    whole = len(tree.body.text(strip=True)) if tree.body else 0
    for selector in _MAIN:
        if len(found := tree.css(selector)) == 1:
            size = len(found[0].text(strip=True))
            if size > (whole // 2 if selector == "article" else 0):
                return found[0]
    return None


def _base(tree: LexborHTMLParser, url: str) -> str:
    declared = tree.css_first("base[href]")
    return (_link(declared.attributes["href"], url) if declared else None) or url


def _pointers(tree: LexborHTMLParser) -> Iterator[tuple[str, str | None]]:
    """Where a page leads without a link that anybody could click."""
    for meta in tree.css("meta[http-equiv=refresh i][content]"):
        if found := re.search(r"url *= *['\"]?([^'\"]+)", meta.attributes["content"] or "", re.I):
            yield "It has moved to", found[1]
    for feed in tree.css("link[rel=alternate]:is([type*=rss], [type*=atom])"):
        yield "Feed", feed.attributes.get("href")
    for frame in tree.css("frame"):
        yield "Frame", frame.attributes.get("src")


def _simplify(tree: LexborHTMLParser, base: str) -> None:
    """Pictures become their descriptions, and links that cannot be fetched become plain text."""
    tree.unwrap_tags(["noscript"])
    for image in tree.css("img"):
        image.replace_with(image.attributes.get("alt") or "")
    for anchor in tree.css("a[href]"):
        href = anchor.attributes["href"] or ""
        if link := _link(href, base):
            anchor.attrs["href"] = link
        elif not href.startswith("mailto:"):
            del anchor.attrs["href"]
        if "title" in anchor.attrs:
            del anchor.attrs["title"]


def _link(href: str | None, base: str) -> str | None:
    with suppress(ValueError):
        if (href or "").partition("#")[0].strip():
            return str(Address.parse(href or "", base))
    return None


def _take(node: LexborNode | None) -> str:
    """Render a part of the page, and remove it from the rest."""
    if node is None:
        return ""
    html = node.html or ""
    node.decompose()
    return _markdown(html)


def _markdown(html: str) -> str:
    return (convert(html, _OPTIONS).content or "").strip()
