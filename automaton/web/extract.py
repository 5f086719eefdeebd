"""One part of a document, by CSS selector or JSON path. This runs in the worker."""

import json
import re
from typing import TYPE_CHECKING

from automaton.errors import AutomatonError

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode


def work(body: bytes, content_type: str, select: str | None, json_path: str | None) -> str:
    """One line for each match, if there is any."""
    from w3lib.encoding import html_to_unicode

    _, text = html_to_unicode(content_type, body)
    found = _by_selector(text, select) if select else _by_path(text, json_path or "")
    return "\n".join(found)


def check(select: str | None, json_path: str | None) -> None:
    """Raise if either is malformed."""
    if select is not None:
        _by_selector("", select)
    if json_path is not None:
        _by_path("{}", json_path)


def _by_selector(html: str, select: str) -> list[str]:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    tree = LexborHTMLParser(html)
    tree.strip_tags(["script", "style"])
    try:
        return list(map(_text_of, tree.css(select)))
    except SelectolaxError:
        raise AutomatonError(f"{select!r} is not a CSS selector, such as span.price.") from None


def _text_of(node: "LexborNode") -> str:
    """Digits of two elements stay apart, or the cents of $19<sup>99</sup> would become dollars."""
    text = re.sub(r"(?<=\d)\s*\0[\s\0]*(?=\d)", " | ", node.text(separator="\0")).replace("\0", "")
    text = text.strip() or node.attrs.get("content") or node.attrs.get("value") or f"<{node.tag}>"
    return " ".join(text.split())


def _by_path(text: str, path: str) -> list[str]:
    import jsonpath

    try:
        query = jsonpath.compile(path.removeprefix("."))
    except jsonpath.JSONPathError:
        raise AutomatonError(f"{path!r} is not a JSON path, such as $.data[0].price.") from None
    try:
        document = json.loads(text)
    except ValueError:
        raise AutomatonError("It is not JSON.") from None
    # Given a string, the library would parse it a second time.
    values = query.findall(document) if isinstance(document, dict | list) else [document]
    return [v if isinstance(v, str) and v else json.dumps(v, ensure_ascii=False) for v in values]
