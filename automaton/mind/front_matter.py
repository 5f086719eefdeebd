"""The `---` block at the top of a Markdown file."""

import re

_FRONT_MATTER = re.compile(r"\s*-{3,}[ \t]*\n(.*?)^[ \t]*-{3,}[ \t]*$", re.S | re.M)


def split(text: str) -> tuple[str, str]:
    """Return what is between the dashes, and what follows them."""
    found = _FRONT_MATTER.match(text)
    return (found[1], text[found.end() :].strip()) if found else ("", text.strip())
