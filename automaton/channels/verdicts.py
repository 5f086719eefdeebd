"""What the owner's words on one decision amount to. Only a plain yes approves."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, field

from automaton.clock import durations_in, parse_duration
from automaton.owner.answers import Answer, NotAnswerable, Verdict
from automaton.text import one_line, quoted

_YES = re.compile(
    r"(?:i )?(?:approved?|yes|y|ok|okay|granted)(?:[ ,]+(?:approved?|once|please|thanks))?"
    r"(?:[ ,(-]+(?P<length>always|forever|(?:only )?for .+?)\)?)?",
    re.I,
)
_REMARK = r"(?: ?[,:;.!-]+ (?P<remark>.*))?"
_OTHERWISE = {
    Verdict.DENIED: re.compile(rf"(?:i )?(?:denied|deny|rejected|reject|no){_REMARK}", re.I),
    Verdict.NEEDS_MORE_INFO: re.compile(rf"(?:needs?[ -])?more[ -]info\w*{_REMARK}", re.I),
}
_FORM = "Write APPROVED, DENIED or NEEDS_MORE_INFO alone after **Decision**:"


@dataclass
class Block:
    """What stands under one heading."""

    verdicts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lengths: list[str] = field(default_factory=list)
    loose: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Said:
    verdict: Verdict
    more: str
    """The length of a yes, or the remark after anything else."""


def verdict_of(words: str) -> Said | None:
    words = words.strip(" .!'\u2018\u2019\u2705\u2714\U0001f44d")
    if yes := _YES.fullmatch(words):
        length = yes["length"] or ""
        return Said(Verdict.APPROVED, length) if not length or _seconds(length) else None
    for verdict, form in _OTHERWISE.items():
        if (found := form.fullmatch(words)) and not _YES.fullmatch(found["remark"] or ""):
            return Said(verdict, found["remark"] or "")
    return None


def understand(blocks: list[Block], grant_seconds: float | None) -> Answer:
    """The last block counts, unless there is both a yes and a no. Raise if it is unclear."""
    everything = filter(None, (verdict_of(words) for one in blocks for words in one.verdicts))
    if {Verdict.APPROVED, Verdict.DENIED} <= {said.verdict for said in everything}:
        raise NotAnswerable("It is both approved and denied. Remove one of the two.")
    block = blocks[-1]
    if not any(block.verdicts):
        raise NotAnswerable(f"There is no answer under its heading. {_FORM}")
    said, *others = {_clear(words) for words in block.verdicts}
    if others:
        raise NotAnswerable("It has two different answers. Remove one of them.")
    if said.verdict is not Verdict.APPROVED:
        return Answer(
            said.verdict, "\n".join(filter(None, [said.more, *block.notes, *block.loose]))
        )
    if block.loose:
        raise NotAnswerable(
            f"{_shown(block.loose[0])} stands beside the yes, and may qualify it. "
            "Remove it, or put it on a line that starts with **Notes**:"
        )
    notes = "\n".join(block.notes)
    lengths = list(filter(None, [said.more, *block.lengths]))
    return Answer(Verdict.APPROVED, notes, _length(lengths, notes, grant_seconds))


def _clear(words: str) -> Said:
    if said := verdict_of(words):
        return said
    raise NotAnswerable(f"{_shown(words)} is not a plain yes or no. {_FORM}")


def _length(stated: list[str], notes: str, default: float | None) -> float | None:
    """Where a yes lasts, a time in the notes must be neither ignored nor guessed at."""
    if (
        default
        and re.match(r"(?:only |just )?for |only |\d|always", notes, re.I)
        and _seconds(notes)
    ):
        stated = [*stated, notes]
    elif default and not stated and set(durations_in(notes)) - {default}:
        raise NotAnswerable(
            "Its notes name a length of time. To set how long it lasts, add a line such as "
            "**For**: 2 hours"
        )
    lengths = set(map(_seconds, stated))
    if None in lengths or len(lengths) > 1:
        raise NotAnswerable("It is unclear for how long. Give one time, such as **For**: 2 hours")
    return next(iter(lengths), None)


def _seconds(words: str) -> float | None:
    words = re.sub(r"\b(?:for|only|just)\b|[.!]$", " ", words.lower()).strip()
    with suppress(ValueError):
        return math.inf if words in ("always", "ever", "forever") else parse_duration(words)
    return None


def _shown(words: str) -> str:
    return quoted(one_line(words, 80))
