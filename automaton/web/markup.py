"""HTML as Markdown: what a person would see, with the page's main part first."""

from contextlib import suppress
from urllib.parse import urldefrag, urljoin

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from selectolax.lexbor import LexborHTMLParser, LexborNode

from automaton.hosts import Address

_MAIN = ("main", "[role=main]", "article")
_MARGINS = "nav, [role=navigation], body > header, body > footer, body > aside"
_UNSEEN = ["script", "style", "template", "svg", "iframe", "select", "canvas"]
_OPTIONS = ConversionOptions(
    skip_images=True,
    compact_tables=True,
    extract_metadata=False,
    preprocessing=PreprocessingOptions(enabled=False, remove_navigation=False, remove_forms=False),
)


def page(html: str | bytes, url: str) -> tuple[str, str]:
    """The main text, and everything else. Links are absolute in both."""
    tree = LexborHTMLParser(html, encoding=True)
    title = " ".join(node.text().split()) if (node := tree.css_first("head > title")) else ""
    _resolve_links(tree, url)
    feeds = tree.css("link[rel=alternate][type*=rss][href], link[rel=alternate][type*=atom][href]")
    foot = [f"Feed: {feed.attributes['href']}" for feed in feeds[:3]]
    tree.strip_tags(_UNSEEN)
    if main := _main_part(tree):
        text, margins = _take(main), _take(tree.body)
    else:
        margins = "\n\n".join(_take(node) for node in iter(lambda: tree.css_first(_MARGINS), None))
        text = _take(tree.body)
    if not text:
        text, margins = margins, ""
    heading = f"# {title}" if title and title not in text[:500] else ""
    text = text or "[The page has no text. It may need JavaScript, which does not run here.]"
    return "\n\n".join(filter(None, [heading, text, *foot])), margins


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


def _resolve_links(tree: LexborHTMLParser, url: str) -> None:
    """A link that leads nowhere else, or that cannot be fetched, becomes plain text."""
    base = url
    with suppress(ValueError):
        if declared := tree.css_first("base[href]"):
            base = urljoin(url, declared.attributes["href"] or "")
    for link in tree.css("a[href], link[href]"):
        href, address = (link.attributes["href"] or "").strip(), None
        with suppress(ValueError):
            if urldefrag(href).url:
                address = str(Address.parse(urljoin(base, href)))
        if address:
            link.attrs["href"] = address
        else:
            del link.attrs["href"]
        if "title" in link.attrs:
            del link.attrs["title"]


def _take(node: LexborNode | None) -> str:
    """Render a part of the page, and remove it from the rest."""
    if node is None:
        return ""
    html = node.html or ""
    node.decompose()
    return _markdown(html)


def _markdown(html: str) -> str:
    return (convert(html, _OPTIONS).content or "").strip()
