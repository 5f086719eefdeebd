"""Understanding `human_responses.md`, however it was typed. Only a plain yes approves."""

import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field, replace

from automaton.clock import durations_in, parse_duration
from automaton.owner.answers import Answer, NotAnswerable, Verdict
from automaton.text import INVISIBLE, one_line, quoted

_ID = r"decision[ -]*(?P<number>\d{1,9})\b"
_HEADERS = (
    rf"(?:(?:response|answer|reply|re)\b[ :]*(?:to|for|on)?|decision ?:|id ?:)?[ :(]*{_ID}"
    r"[ ):.,=>-]*(?P<said>.*)",
    r"(?:response|answer|reply) (?:to|for)[ :]*(?P<number>\d{1,9})\b[ :.-]*(?P<said>.*)",
    rf"(?:automaton )?(?P<said>approved?|deny|denied)[ :]+{_ID}[.!]?",
)
_FIELD = re.compile(r"([a-z]+(?: [a-z]+)?) ?(?:[:=]| - ) ?(.*)", re.I)
_VERDICT_FIELDS = ("decision", "answer", "response", "verdict", "status")
_NOTES_FIELDS = ("notes", "note", "comment", "comments", "feedback")
_LENGTH_FIELDS = ("for", "duration")
_COPIED_FIELDS = (
    *("type", "created", "expires", "summary", "reasoning", "counterarguments considered"),
    *("confidence", "conviction cycles", "problem", "your notes"),
)
"""Pasted from `pending_decisions.md`. Some are the model's words, so none is ever read."""
_YES = r"(?:i )?(?:approved?|yes|y|ok|okay|granted)(?:[ ,]+(?:approved?|please|thanks|thank you))?"
_NO = r"(?:i )?(?:denied|deny|rejected|reject|declined)|no|n"
_MORE = r"(?:needs?[ -])?more[ -]info(?:rmation)?"
_HEDGE = re.compile(
    r"\b(?:if|unless|but|only|not?|never|wait|maybe|actually|cancel|stop|den[iy]\w*)\b|n't|\?", re.I
)
_FORM = "Write APPROVED, DENIED or NEEDS_MORE_INFO alone after **Decision**:"


@dataclass
class Block:
    """What stands under one decision's heading."""

    verdicts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lengths: list[str] = field(default_factory=list)
    loose: list[str] = field(default_factory=list)
    """Lines with no label, after the verdict."""


@dataclass
class Responses:
    blocks: dict[int, list[Block]] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)
    """Lines that look meant for a decision, and are under none."""


def parse(text: str) -> Responses:
    found, unplaced = Responses(), []
    block: Block | None = None
    under: list[str] | None = None
    is_copied = False
    for raw in _lines(text):
        line = _bare(raw)
        is_copied = is_copied and bool(raw) and not raw.startswith(("#", "**"))
        if is_copied or raw.startswith(">") or not any(map(str.isalnum, line)):
            continue
        label, value = _labelled(line)
        if header := _header(raw, line):
            block, under = Block([header["said"]] if header.get("said") else []), None
            found.blocks.setdefault(int(header["number"]), []).append(block)
        elif label in _COPIED_FIELDS or (label, value.lower()) == ("status", "pending"):
            is_copied = True
        elif block is None or (raw.startswith("#") and not label and not _verdict(line)):
            block = None
            unplaced += [] if raw.startswith("#") and not re.search(_ID, line, re.I) else [line]
        else:
            under = _add(block, under, raw, line)
    found.strays = [line for line in unplaced if not found.blocks or _is_meant(line)]
    return found


def understand(blocks: list[Block], grant_seconds: float | None) -> Answer:
    """The last answer counts, unless there is both a yes and a no. Raise if it is unclear."""
    verdicts = {_verdict(said) for block in blocks for said in block.verdicts}
    if {Verdict.APPROVED, Verdict.DENIED} <= verdicts:
        raise NotAnswerable("It is both approved and denied. Remove one of the two.")
    block = blocks[-1]
    if not block.verdicts:
        raise NotAnswerable(f"Its heading has no answer under it. {_FORM}")
    if unclear := [said for said in block.verdicts if not _verdict(said)]:
        raise NotAnswerable(f"{_shown(unclear[0])} is not a plain yes or no. {_FORM}")
    verdict, *others = {_verdict(said) for said in block.verdicts}
    if others:
        raise NotAnswerable("It has two different answers. Remove one of them.")
    assert verdict
    remarks = [_remark(said) for said in block.verdicts] if verdict is not Verdict.APPROVED else []
    answer = Answer(verdict, "\n".join(filter(None, [*remarks, *block.loose, *block.notes])))
    if verdict is not Verdict.APPROVED:
        return answer
    if hedges := list(filter(_HEDGE.search, block.loose)):
        raise NotAnswerable(
            f"{_shown(hedges[0])} may take the yes back. Remove it, or put it after **Notes**:"
        )
    return replace(answer, seconds=_length(block, answer.notes, grant_seconds))


def _add(block: Block, under: list[str] | None, raw: str, line: str) -> list[str] | None:
    """File one line, and return where a following line with no label belongs."""
    label, value = _labelled(line)
    if label in _NOTES_FIELDS:
        note = re.split(r"[:=]| - ", raw, maxsplit=1)[-1].lstrip("*_ ")
        block.notes += [note] if value.lower() not in ("", "optional feedback") else []
        return block.notes
    if label:
        place = block.verdicts if label in _VERDICT_FIELDS else block.lengths
        place += [value] if value else []
        return None if value else place
    if under is block.notes:
        block.notes.append(raw)
        return under
    is_verdict = not block.verdicts or _verdict(line)
    (under if under is not None else block.verdicts if is_verdict else block.loose).append(line)
    return None


def _lines(text: str) -> list[str]:
    text = INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    text = re.sub(r"<!--.*?(?:-->|\Z)", "", text, flags=re.S)
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [line for line in lines if not re.fullmatch(r"(```|~~~)\w*", line)]


def _bare(raw: str) -> str:
    """Without Markdown's dress. Strike-through and an empty tick box stay: they mean something."""
    line = (
        re.sub("[\u2010-\u2015\u2212]", "-", raw).replace("[ ]", "\u2610").replace("[]", "\u2610")
    )
    line = re.sub(r"^(?:[-+\u2022]|\d{1,2}[.)]) ", "", line).replace("_", " ")
    return " ".join(re.sub(r"[*`#\[\]\\\"\u201c\u201d]", "", line).split())


def _header(raw: str, line: str) -> dict[str, str] | None:
    misspelt = (rf"\w+ to {_ID}",) if raw.startswith("#") else ()
    matches = (re.fullmatch(form, line, re.I) for form in (*_HEADERS, *misspelt))
    return next((match.groupdict() for match in matches if match), None)


def _labelled(line: str) -> tuple[str, str]:
    known = (*_VERDICT_FIELDS, *_NOTES_FIELDS, *_LENGTH_FIELDS, *_COPIED_FIELDS)
    found = _FIELD.fullmatch(line)
    return (found[1].lower(), found[2]) if found and found[1].lower() in known else ("", line)


def _verdict(said: str) -> Verdict | None:
    said = _trimmed(said)
    if (yes := re.match(_YES + r"\b", said, re.I)) and (
        yes.end() == len(said) or _as_length(said[yes.end() :])
    ):
        return Verdict.APPROVED
    for verdict, form in ((Verdict.DENIED, _NO), (Verdict.NEEDS_MORE_INFO, _MORE)):
        if re.fullmatch(rf"(?:{form})(?: ?(?:[,:;.]|- )[^|/]*)?", said, re.I):
            return None if re.search(r"\b(approved?|yes)\b", said, re.I) else verdict
    return None


def _remark(said: str) -> str:
    """The words after a no, or after a request for more."""
    return "".join(re.split(r"[,:;.]|- ", said, maxsplit=1)[1:]).strip()


def _length(block: Block, notes: str, default: float | None) -> float | None:
    """A time in the notes must not be ignored, and must not be guessed at either."""
    beside = (re.sub(rf"^{_YES}\b", "", _trimmed(said), flags=re.I) for said in block.verdicts)
    stated = [*block.lengths, *filter(None, beside)]
    if default and _as_length(notes):
        stated.append(notes)
    elif default and not stated and set(durations_in(notes)) - {default}:
        raise NotAnswerable(
            "Its notes name a length of time. To set how long it lasts, add a line such as "
            "**For**: 2 hours"
        )
    lengths = {_as_length(words) for words in stated}
    if None in lengths or len(lengths) > 1:
        raise NotAnswerable("It is unclear for how long. Give one time, such as **For**: 2 hours")
    return next(iter(lengths), None)


def _as_length(words: str) -> float | None:
    words = re.sub(r"\b(?:for|only|just|but)\b|[(),!]|\.$|^[ -]+", " ", words.lower()).strip()
    with suppress(ValueError):
        return math.inf if words in ("always", "ever", "forever") else parse_duration(words)
    return None


def _is_meant(line: str) -> bool:
    label, value = _labelled(line)
    return bool(label in _VERDICT_FIELDS or _verdict(value) or re.search(_ID, line, re.I))


def _trimmed(said: str) -> str:
    return said.strip(" .!'\u2018\u2019\u2705\u2714\U0001f44d")


def _shown(words: str) -> str:
    return quoted(one_line(words, 80))
