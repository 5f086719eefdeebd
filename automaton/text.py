"""Making text of any size and origin fit where it is going."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def shorten(text: str, limit: int) -> str:
    """Keep both ends, because commands put their verdict last."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half} characters cut …]\n{text[-half:]}"


def one_line(text: str, limit: int = 100) -> str:
    line = " ".join(text[: 8 * limit].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def hanging(text: str, indent: str = "  ") -> str:
    """Indent all but the first line, so that none of them can pass for a new entry."""
    return f"\n{indent}".join(text.splitlines())


def printable(text: str) -> str:
    """Disarm what a terminal would take as a command."""
    return _CONTROL.sub("\ufffd", well_formed(text).replace("\r\n", "\n"))


def well_formed(text: str) -> str:
    """Replace the lone surrogates that stand for undecodable bytes in names and arguments."""
    return text.encode(errors="replace").decode()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
