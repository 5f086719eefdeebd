"""Searching without a key, through whichever public engines answer. This runs in the worker."""

from ddgs import DDGS
from ddgs.exceptions import DDGSException

from automaton.errors import AutomatonError


def work(
    _: bytes, query: str, count: int, proxy: str | None, authorities: str | None
) -> list[tuple[str, str, str]]:
    engines = DDGS(proxy, verify=authorities or True)
    try:
        found = engines.text(query, max_results=count)
    except DDGSException:
        raise AutomatonError(
            "No search engine gave results: there are none, or none could be reached. Try other "
            "words, or later. Your owner can set web.search to a steadier service."
        ) from None
    return [(hit.get("title", ""), hit.get("href", ""), hit.get("body", "")) for hit in found]
